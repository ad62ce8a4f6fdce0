//! Which node to ask about a key. A server that is no cluster is one node with every slot.

use std::sync::Arc;

use redis::{RedisResult, Value, from_redis_value_ref};

use super::node::Node;

pub(crate) const SLOTS: usize = 16384;

/// A key's slot, by the cluster specification: only its first `{tag}` counts, if it has one.
pub(crate) fn slot_of(key: &str) -> usize {
    let tag = key.split_once('{').and_then(|(_, rest)| Some(rest.split_once('}')?.0));
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(key);
    usize::from(crc16::State::<crc16::XMODEM>::calculate(hashed.as_bytes())) % SLOTS
}

/// A best guess at each slot's owner. Any node corrects a wrong guess with a redirection.
pub(super) struct Slots {
    nodes: Vec<Arc<Node>>,
    owners: Vec<u16>,
}

impl Slots {
    pub(super) fn new(seed: Arc<Node>) -> Self {
        Self { nodes: vec![seed], owners: vec![0; SLOTS] }
    }

    pub(super) fn unconnected(&self) -> Self {
        let nodes = self.nodes.iter().map(|node| Arc::new(node.unconnected()));
        Self { nodes: nodes.collect(), owners: self.owners.clone() }
    }

    /// Takes in the reply to `CLUSTER SLOTS`: ranges, each with its primary and then its replicas.
    pub(super) fn learn(&mut self, ranges: &[Vec<Value>]) -> RedisResult<()> {
        let seed = Arc::clone(&self.nodes[0]);
        for range in ranges {
            let [first, last, servers @ ..] = &range[..] else { continue };
            let slots = from_redis_value_ref::<usize>(first)?..=from_redis_value_ref(last)?;
            for server in servers.iter().rev() {
                let Some([host, port, ..]) = server.as_sequence() else { continue };
                let host = from_redis_value_ref::<Option<String>>(host)?.unwrap_or_default();
                let index = self.index_of(seed.neighbour(&host, from_redis_value_ref(port)?)?);
                self.owners.get_mut(slots.clone()).unwrap_or_default().fill(index);
            }
        }
        Ok(())
    }

    pub(super) fn owner(&self, slot: usize) -> Arc<Node> {
        Arc::clone(&self.nodes[usize::from(self.owners[slot])])
    }

    /// The node that a redirection names, which now owns `slot` if one is given.
    pub(super) fn follow(&mut self, node: Node, slot: Option<usize>) -> Arc<Node> {
        let index = self.index_of(node);
        slot.inspect(|&slot| self.owners[slot] = index);
        Arc::clone(&self.nodes[usize::from(index)])
    }

    /// After a node has failed, turns to any other, which knows if a replica has taken over.
    pub(super) fn avoid(&mut self, failed: &Arc<Node>, slot: usize) {
        let others = (0..self.nodes.len()).filter(|&at| !Arc::ptr_eq(&self.nodes[at], failed));
        if let Some(other) = others.min_by_key(|_| crate::random()) {
            self.owners[slot] = other as u16;
        }
    }

    fn index_of(&mut self, node: Node) -> u16 {
        let known = self.nodes.iter().position(|known| known.address() == node.address());
        known.unwrap_or_else(|| {
            self.nodes.push(Arc::new(node));
            self.nodes.len() - 1
        }) as u16
    }
}
