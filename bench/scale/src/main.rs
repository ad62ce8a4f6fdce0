//! The command line at billions of keys:  bench/run scale [builds|commands]

mod measure;
mod stream;

use std::fs;

use harness::header;
use harness::shell::scratch;

use crate::measure::{Run, measure};
use crate::stream::{BLOCK, blocks};

const MILLION: u64 = 1_000_000;
/// No build has a key from here up.
const STRANGERS: u64 = 10_000 * MILLION;

fn main() {
    let part = std::env::args().nth(1);
    if part.as_deref() != Some("commands") {
        builds();
    }
    if part.as_deref() != Some("builds") {
        commands();
    }
    for name in ["scale", "copy", "state"] {
        let _ = fs::remove_file(scratch().join(format!("{name}.bloom")));
    }
}

fn builds() {
    let columns = ["Keys", "Options", "Seconds", "ns a key", "CPU ns a key", "Peak MB", "File MB"];
    header("`build`", &[&columns[..], &["Bits a key", "Rate", "`check`, ns a key"]].concat());
    let builds = [(100, " -n 100M"), (2000, " -n 2B"), (100, ""), (1000, "")];
    let compact = [(100, " --layout compact"), (1000, " --layout compact")];
    for (millions, options) in builds.into_iter().chain(compact) {
        let keys = millions * MILLION;
        let Run { seconds, cpu_seconds, peak_mb, .. } =
            measure(&format!("build scale.bloom --force{options}"), blocks(0..keys));
        let bytes = fs::metadata(scratch().join("scale.bloom")).unwrap().len() as f64;

        let sample = blocks(0..keys).step_by(millions as usize / 20);
        let members = measure("check scale.bloom -c", sample.clone());
        assert_eq!(members.count, Some(sample.count() as u64 * BLOCK), "a member was missed");
        let strangers =
            measure("check scale.bloom -c", blocks(STRANGERS..STRANGERS + 100 * MILLION));
        let percent = strangers.count.unwrap() as f64 / MILLION as f64;
        assert!(percent <= 1.0, "{percent}% of strangers passed");

        let [ns, cpu_ns] = [seconds, cpu_seconds].map(|seconds| seconds * 1e9 / keys as f64);
        println!(
            "| {millions}M |{options} | {seconds:.1} | {ns:.1} | {cpu_ns:.1} | {peak_mb:.0} | {:.0} | \
             {:.2} | {percent:.3}% | {:.1} |",
            bytes / 1e6,
            bytes * 8.0 / keys as f64,
            strangers.seconds * 10.0,
        );
    }
}

/// In order, each with the hundredths of the keys that it is given.
const COMMANDS: [(&str, u64); 19] = [
    ("cat", 100),
    ("plan -n KEYS", 0),
    ("build scale.bloom --force -n KEYS", 50),
    ("add scale.bloom", 100),
    ("check scale.bloom", 100),
    ("check scale.bloom -k a", 0),
    ("info scale.bloom", 0),
    ("verify scale.bloom", 0),
    ("merge copy.bloom scale.bloom scale.bloom --force", 0),
    ("remove scale.bloom", 5),
    ("allow scale.bloom", 1),
    ("allow scale.bloom --list", 0),
    ("check scale.bloom -v", 100),
    ("rebuild scale.bloom -", 100),
    ("dedupe -n KEYS", 100),
    ("dedupe", 100),
    ("dedupe --state state.bloom", 100),
    ("build copy.bloom --force --keys word", 100),
    ("spell copy.bloom", 100),
];

/// Every command once, since each leaves the file that the next one needs.
fn round(keys: u64) -> [Run; COMMANDS.len()] {
    let _ = fs::remove_file(scratch().join("state.bloom"));
    COMMANDS.map(|(arguments, hundredths)| {
        measure(&arguments.replace("KEYS", &keys.to_string()), blocks(0..keys * hundredths / 100))
    })
}

fn commands() {
    let [small, large] = [10, 100].map(|millions| {
        let rounds = [(); 3].map(|()| round(millions * MILLION));
        let runs = |at| rounds.iter().map(move |round: &[Run; COMMANDS.len()]| round[at]);
        let fastest = |at| runs(at).min_by(|a: &Run, b| a.seconds.total_cmp(&b.seconds)).unwrap();
        Vec::from_iter((0..COMMANDS.len()).map(fastest))
    });
    header(
        "Each command at 10M and 100M keys",
        &["Command", "Keys read", "Seconds", "Growth", "Peak MB", "Growth"],
    );
    for (((arguments, hundredths), small), large) in COMMANDS.iter().zip(small).zip(large) {
        let pair = |of: fn(&Run) -> f64, digits: usize| {
            let (small, large) = (of(&small), of(&large));
            format!("{small:.digits$}, {large:.digits$} | {:.1}x", large / small)
        };
        let (time, memory) = (pair(|run| run.seconds, 3), pair(|run| run.peak_mb, 0));
        println!("| `{arguments}` | {hundredths}% | {time} | {memory} |");
    }
}
