//! Wasted block reads and times in real LevelDB databases, which `database.cc` makes and measures.
//!
//! `bench/run leveldb [KEYS] [random|decimal|big-endian]...`. The databases go under `TMPDIR`.

use std::path::Path;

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

/// With no filter, the built-in one, ours, and ours at 7 bits a key. Then our time over the
/// built-in one's for a load, a present Get and an absent one.
fn measure(keys: u64, kind: &str, value_bytes: u32) -> ([Figures; 4], [f64; 3]) {
    let home = tempfile::tempdir().expect("a temporary directory");
    let line = format!("leveldb-database . {keys} {kind} {value_bytes}");
    let output = String::from_utf8(shell::output(shell::command(&line).current_dir(&home)))
        .expect("it is text");
    let mut numbers = output.split_whitespace().map(|number| number.parse::<f64>().ok());
    let mut next = || numbers.next().flatten().expect("a figure");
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
    ["filters", "database"].into_iter().for_each(compile);
    let columns = ["keys in a filter", "making it", "present key", "absent key"];
    header("The policies alone, ns a key: built-in / ours", &columns);
    print!("{}", String::from_utf8_lossy(&shell::output(&mut shell::command("leveldb-filters"))));

    let is_named = |kind: &&str| std::env::args().any(|arg| arg == *kind);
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
