//! Servers joined into a cluster.

use crate::{Launcher, Server, free_port, wait_until};

const SLOTS: usize = 16384;

/// A running cluster. It gives up on a silent node after three seconds.
#[derive(Debug)]
pub struct Cluster {
    /// The first primaries, then their replicas: of `p` primaries, node `i` copies node `i % p`.
    pub nodes: Vec<Server>,
    primaries: usize,
}

impl Cluster {
    pub(crate) fn start(launcher: &Launcher, primaries: usize, replicas_each: usize) -> Self {
        let settings = |_| {
            let settings = format!(
                "--cluster-enabled yes --cluster-node-timeout 3000 --cluster-port {} \
                 --cluster-allow-replica-migration no --repl-ping-replica-period 1",
                free_port()
            );
            settings.split_whitespace().map(String::from).collect()
        };
        let nodes: Vec<_> = (0..primaries * (1 + replicas_each))
            .map(|_| Server::start(launcher, settings))
            .collect();
        for (at, node) in nodes.iter().enumerate() {
            node.call::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &(at + 1).to_string()]);
            if at < primaries {
                let range = [at * SLOTS / primaries, (at + 1) * SLOTS / primaries - 1];
                let [first, last] = range.map(|slot| slot.to_string());
                node.call::<()>(&["CLUSTER", "ADDSLOTSRANGE", &first, &last]);
            }
        }
        for (at, node) in nodes.iter().enumerate() {
            let (_, bus): (String, String) = node.call(&["CONFIG", "GET", "cluster-port"]);
            for other in &nodes[..at] {
                other.call::<()>(&["CLUSTER", "MEET", "127.0.0.1", &node.port().to_string(), &bus]);
            }
        }
        for (at, replica) in nodes.iter().enumerate().skip(primaries) {
            let primary = id(&nodes[at % primaries]);
            wait_until("a replica knows its primary", || {
                replica.try_call::<()>(&["CLUSTER", "REPLICATE", &primary]).is_ok()
            });
        }
        let cluster = Self { nodes, primaries };
        cluster.catch_up();
        for node in &cluster.nodes {
            wait_until("the cluster has formed", || {
                let known: String = node.call(&["CLUSTER", "NODES"]);
                known.matches("slave").count() == primaries * replicas_each
                    && node.call::<String>(&["CLUSTER", "INFO"]).contains("cluster_state:ok")
            });
        }
        cluster
    }

    /// The URL of the first node.
    pub fn url(&self) -> String {
        self.nodes[0].url()
    }

    /// The nodes that began as primaries.
    pub fn primaries(&self) -> &[Server] {
        &self.nodes[..self.primaries]
    }

    /// The slot of a key.
    pub fn slot(&self, key: &str) -> u16 {
        self.nodes[0].call(&["CLUSTER", "KEYSLOT", key])
    }

    /// Waits until every replica has applied all that its first primary has written so far.
    pub fn catch_up(&self) {
        for (at, replica) in self.nodes.iter().enumerate().skip(self.primaries) {
            replica.catch_up_with(&self.nodes[at % self.primaries]);
        }
    }

    /// Moves a slot between two primaries, one key at a time, calling `between` before each key
    /// and after the last.
    pub fn move_slot(&self, slot: u16, from: usize, to: usize, mut between: impl FnMut()) {
        let (source, target, slot) = (&self.nodes[from], &self.nodes[to], &slot.to_string());
        target.call::<()>(&["CLUSTER", "SETSLOT", slot, "IMPORTING", &id(source)]);
        source.call::<()>(&["CLUSTER", "SETSLOT", slot, "MIGRATING", &id(target)]);
        loop {
            between();
            let keys: Vec<String> = source.call(&["CLUSTER", "GETKEYSINSLOT", slot, "1"]);
            let Some(key) = keys.first() else { break };
            let port = target.port().to_string();
            source.call::<()>(&["MIGRATE", "127.0.0.1", &port, key, "0", "30000"]);
        }
        for node in [target, source].into_iter().chain(self.primaries()) {
            node.call::<()>(&["CLUSTER", "SETSLOT", slot, "NODE", &id(target)]);
        }
    }

    /// Kills a primary, and waits until its replica has taken over and every node agrees.
    pub fn fail_over(&mut self, primary: usize) {
        self.nodes[primary].kill();
        let heir = &self.nodes[primary + self.primaries];
        wait_until("the replica has taken over", || heir.info("role").as_deref() == Some("master"));
        let promoted = id(heir);
        for node in &mut self.nodes {
            wait_until("the cluster has recovered", || {
                let serves = |line: &str| line.starts_with(&promoted) && line.contains("master");
                !node.is_running()
                    || node.call::<String>(&["CLUSTER", "NODES"]).lines().any(serves)
                        && node.call::<String>(&["CLUSTER", "INFO"]).contains("cluster_state:ok")
            });
        }
    }
}

fn id(node: &Server) -> String {
    node.call(&["CLUSTER", "MYID"])
}
