//! Wasted block reads and times in real LevelDB databases, which `database.cc` makes and measures.
//!
//! `bench/run leveldb [KEYS] [random|decimal|big-endian]...`. The databases go under `TMPDIR`.

use std::path::Path;

use harness::{header, shell, sizes};

const KINDS: [&str; 3] = ["random", "decimal", "big-endian"];
/// The bytes in a value, and the loads of which the best counts.
const VALUES: [(u32, u32); 3] = [(0, 3), (100, 2), (1000, 1)];

/// One policy's figures.
struct Figures {
    bits_per_key: f64,
    wasted_percent: f64,
    load_seconds: f64,
    filter_seconds: f64,
    present_ns: f64,
    absent_ns: f64,
}

fn compile() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let race = std::env::current_exe().expect("a race has a path");
    let mut compiler = shell::command("c++ -O2 -std=c++17 -o bin/leveldb-database -I");
    compiler.arg(here.join("../../crates/leveldb/include")).arg(here.join("database.cc"));
    compiler.arg(race.with_file_name("deps/libbloomline_leveldb.a"));
    let status = compiler.args(["-lleveldb", "-lpthread", "-ldl"]).status();
    assert!(status.is_ok_and(|status| status.success()), "{compiler:?} failed");
}

/// With no filter, the built-in one, ours, and ours at 7 bits a key.
fn measure(keys: u64, kind: &str, (value_bytes, rounds): (u32, u32)) -> [Figures; 4] {
    let home = tempfile::tempdir().expect("a temporary directory");
    let line = format!("leveldb-database . {keys} {kind} {value_bytes} {rounds}");
    let output = String::from_utf8(shell::output(shell::command(&line).current_dir(&home)))
        .expect("it is text");
    let mut numbers = output.split_whitespace().map(|number| number.parse::<f64>().ok());
    let mut next = || numbers.next().flatten().expect("a figure");
    [(); 4].map(|()| Figures {
        bits_per_key: next(),
        wasted_percent: 100.0 * next(),
        load_seconds: next(),
        filter_seconds: next(),
        present_ns: next(),
        absent_ns: next(),
    })
}

fn main() {
    compile();
    let is_named = |kind: &&str| std::env::args().any(|arg| arg == *kind);
    let kinds = KINDS.into_iter().filter(|kind| is_named(kind) || !KINDS.iter().any(is_named));
    let keys = sizes(&[1_000_000])[0];
    let rows: Vec<_> = kinds
        .flat_map(|kind| VALUES.map(|value| (kind, value.0, measure(keys, kind, value))))
        .collect();

    let columns = ["keys", "value bytes", "no filter", "built-in, 10", "ours, 10", "ours, 7"];
    header("Absent keys that read a block (and filter bits a key)", &columns);
    for (kind, value_bytes, figures) in &rows {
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
    header("Times at 10 bits a key: built-in / ours (ours over built-in)", &columns);
    for (kind, value_bytes, [_, built_in, ours, _]) in &rows {
        let cell = |decimals: usize, time: fn(&Figures) -> f64| {
            let (theirs, ours) = (time(built_in), time(ours));
            format!("{theirs:.decimals$} / {ours:.decimals$} ({:.2})", ours / theirs)
        };
        let load = cell(2, |it| it.load_seconds);
        let filters = cell(3, |it| it.filter_seconds);
        let (present, absent) = (cell(0, |it| it.present_ns), cell(0, |it| it.absent_ns));
        println!("| {kind} | {value_bytes} | {load} | {filters} | {present} | {absent} |");
    }
}
