//! Whenever a writer is killed, and wherever its disk fills, the old file or the new one is whole.

use std::fs::{self, File};
use std::time::Instant;

use bloomline::Filter;

use crate::support::{Sandbox, addresses};

const KILLS: usize = 200;
const COMMANDS: [&str; 4] =
    ["build f list -n 300k --force", "add f list", "rebuild f list", "dedupe list --state f"];

/// A command's folder, with the filter as it is before the command and after it.
struct Trial {
    dir: Sandbox,
    old: Vec<u8>,
    new: Vec<u8>,
}

impl Trial {
    /// The filter is far larger than the list, so that much of a run is spent saving.
    fn of(command: &str) -> Self {
        let dir = Sandbox::new();
        dir.write("list", addresses(0..20_000));
        dir.feed("build f -n 200k -p 1e-9 --fixed", addresses(10_000..30_000)).ok();
        let old = dir.read("f");
        dir.run(command).ok();
        Self { new: dir.read("f"), old, dir }
    }

    /// Runs the command on the old filter, and returns the seconds until it ended or was killed.
    fn run(&self, command: &str, kill_after: Option<f64>) -> f64 {
        self.dir.write("f", &self.old);
        let printed = File::create(self.dir.path("printed")).unwrap();
        let mut child = self.dir.command(command).stdout(printed).spawn().unwrap();
        let start = Instant::now();
        if let Some(seconds) = kill_after {
            std::thread::sleep(std::time::Duration::from_secs_f64(seconds));
            child.kill().unwrap();
        }
        assert!(matches!(child.wait().unwrap().code(), Some(0) | None), "{command}");
        start.elapsed().as_secs_f64()
    }
}

#[test]
fn a_writer_killed_at_any_moment_leaves_a_whole_file() {
    let mut rng = fastrand::Rng::with_seed(1);
    for command in COMMANDS {
        let trial = Trial::of(command);
        let (mut span, mut outcomes) = (trial.run(command, None), [0; 2]);
        for _ in 0..KILLS {
            trial.run(command, Some(span * rng.f64()));
            let found = trial.dir.read("f");
            let is_new = found == trial.new;
            assert!(is_new || found == trial.old, "{command} left a third file");
            if is_new && command.starts_with("dedupe") {
                assert!(trial.dir.read("printed") == addresses(0..10_000).as_bytes());
            }
            // However busy the machine, this keeps about one kill in five after the save.
            span *= if is_new { 0.88 } else { 1.03 };
            outcomes[usize::from(is_new)] += 1;
        }
        assert!(outcomes.iter().all(|&count| count > 0), "{command}: {outcomes:?}");
        // What the killed ones left blocks nothing, and goes.
        trial.run(command, None);
        assert!(trial.dir.read("f") == trial.new);
        assert_eq!(trial.dir.names(), ["f", "list", "printed"]);
    }
}

/// `script` runs `$1` on a copy of the filter with `$2` KiB to write in, and leaves the result in f.
fn run_out_of_room(script: &str, cause: &str) {
    for command in COMMANDS {
        let trial = Trial::of(command);
        trial.dir.write("script", script);
        let needed_kib = trial.new.len() / 1024;
        for kib in [0, 4, needed_kib / 2, needed_kib - 4, needed_kib + 64] {
            fs::write(trial.dir.path("f"), &trial.old).unwrap();
            let ran = trial.dir.shell(&format!("bash script '{command}' {kib}"));
            if kib < needed_kib {
                ran.fails(&format!("f: cannot save: {cause}"));
                assert!(trial.dir.read("f") == trial.old, "{command} with {kib} KiB");
            } else {
                ran.ok();
                assert!(Filter::open(trial.dir.path("f")).unwrap().to_bytes() == trial.new);
            }
            assert_eq!(trial.dir.names(), ["f", "list", "script"]);
        }
    }
}

#[test]
fn a_writer_that_reaches_a_size_limit_leaves_the_old_file() {
    run_out_of_room("ulimit -f $2; trap '' XFSZ; bloomline $1", "File too large");
}

#[test]
#[ignore = "mounts a small disk, which needs user namespaces"]
fn a_writer_whose_disk_fills_leaves_the_old_file() {
    let script = r#"exec unshare --map-root-user --mount bash -ec '
        home=$PWD disk=$(mktemp -d)
        mount -t tmpfs -o size=$(( ($(stat -c %s f) + 4095) / 4096 * 4 + $1 ))k none $disk
        cp f $disk; ln -s $home/list $disk; cd $disk
        bloomline $0 || status=$?
        cp -a . $home --no-clobber; cp f $home; cd $home; umount $disk; rmdir $disk
        exit $status' "$@""#;
    run_out_of_room(script, "No space left");
}
