//! Wasted block reads and times in real LevelDB databases, which `database.cc` makes and measures.
//!
//! `bench/run leveldb [KEYS] [random|decimal|big-endian]...`. The databases go under `TMPDIR`.
//! `bench/run leveldb width` times the policies alone.

mod policies;

use std::path::Path;
use std::process::Command;

use harness::{header, shell, sizes};

const KINDS: [&str; 3] = ["random", "decimal", "big-endian"];
const VALUE_BYTES: [u32; 3] = [0, 100, 1000];

/// One policy's figures.
struct Figures {
    bits_per_key: f64,
    wasted_percent: f64,
    load_seconds: f64,
    filter_seconds: f64,
    present_ns: f64,
    absent_ns: f64,
}

fn compile(program: &str) {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let race = std::env::current_exe().expect("a race has a path");
    let mut compiler = shell::command(&format!("c++ -O2 -std=c++17 -o bin/leveldb-{program} -I"));
    compiler.arg(here.join("../../crates/leveldb/include")).arg(here.join(format!("{program}.cc")));
    compiler.arg(race.with_file_name("deps/libbloomline_leveldb.a"));
    let status = compiler.args(["-lleveldb", "-lpthread", "-ldl"]).status();
    assert!(status.is_ok_and(|status| status.success()), "{compiler:?} failed");
}

/// Runs a command, and returns a way to take the numbers that it printed, one by one.
fn figures(command: &mut Command) -> impl FnMut() -> f64 + use<> {
    let output = String::from_utf8(shell::output(command)).expect("it is text");
    let numbers: Vec<f64> = output.split_whitespace().map_while(|it| it.parse().ok()).collect();
    let mut numbers = numbers.into_iter();
    move || numbers.next().expect("a figure")
}

/// With no filter, the built-in one, ours, and ours at 7 bits a key. Then our time over the
/// built-in one's for a load, a present Get and an absent one.
fn measure(keys: u64, kind: &str, value_bytes: u32) -> ([Figures; 4], [f64; 3]) {
    let home = tempfile::tempdir().expect("a temporary directory");
    let line = format!("leveldb-database . {keys} {kind} {value_bytes}");
    let mut next = figures(shell::command(&line).current_dir(&home));
    let figures = [(); 4].map(|()| Figures {
        bits_per_key: next(),
        wasted_percent: 100.0 * next(),
        load_seconds: next(),
        filter_seconds: next(),
        present_ns: next(),
        absent_ns: next(),
    });
    (figures, [(); 3].map(|()| next()))
}

fn main() {
    let is_named = |word: &&str| std::env::args().any(|arg| arg == *word);
    if is_named(&"width") {
        compile("filters");
        return policies::race();
    }
    compile("database");
    let kinds = KINDS.into_iter().filter(|kind| is_named(kind) || !KINDS.iter().any(is_named));
    let keys = sizes(&[1_000_000])[0];
    let rows: Vec<_> = kinds
        .flat_map(|kind| VALUE_BYTES.map(|bytes| (kind, bytes, measure(keys, kind, bytes))))
        .collect();

    let columns = ["keys", "value bytes", "no filter", "built-in, 10", "ours, 10", "ours, 7"];
    header("Absent keys that read a block (and filter bits a key)", &columns);
    for (kind, value_bytes, (figures, _)) in &rows {
        let cell = |it: &Figures| format!("{:.3}% ({:.2})", it.wasted_percent, it.bits_per_key);
        println!("| {kind} | {value_bytes} | {} |", figures.each_ref().map(cell).join(" | "));
    }

    let columns = [
        "keys",
        "value bytes",
        "load and compact, s",
        "of which filters, s",
        "present Get, ns",
        "absent Get, ns",
    ];
    header("Times at 10 bits a key: built-in / ours (median ratio of a slice)", &columns);
    for (kind, value_bytes, ([_, built_in, ours, _], [load, present, absent])) in &rows {
        let cell = |decimals: usize, time: fn(&Figures) -> f64| {
            format!("{:.decimals$} / {:.decimals$}", time(built_in), time(ours))
        };
        let load = format!("{} ({load:.2})", cell(2, |it| it.load_seconds));
        let filters = cell(3, |it| it.filter_seconds);
        let present = format!("{} ({present:.3})", cell(0, |it| it.present_ns));
        let absent = format!("{} ({absent:.3})", cell(0, |it| it.absent_ns));
        println!("| {kind} | {value_bytes} | {load} | {filters} | {present} | {absent} |");
    }
}
