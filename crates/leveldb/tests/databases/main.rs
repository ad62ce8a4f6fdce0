//! Real databases: Debian's LevelDB from C and from C++, and `rusty-leveldb`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use rusty_leveldb::{BloomPolicy, DB, FilterPolicy, Options};
use tempfile::tempdir;

/// The even ids below this are stored, as in `driver.h`.
const IDS: u32 = 20_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Policy {
    None,
    BuiltIn,
    Ours,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Puts each even id twice, out of order, over several tables.
    Write,
    /// Gets every id, and checks the answer.
    Check,
    /// Rewrites every table, as `docs/leveldb.md` says to.
    Compact,
    /// Gets some odd ids, and prints the bytes in the block cache.
    Probe,
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Cargo puts the static and the shared library beside the test.
fn library(extension: &str) -> PathBuf {
    std::env::current_exe()
        .unwrap()
        .with_file_name("libbloomline_leveldb")
        .with_extension(extension)
}

/// Compiles a driver, and returns a way to run it.
fn driver(
    compiler: &str,
    source: &str,
    library: PathBuf,
) -> impl Fn(&Path, Policy, Step) -> String {
    let (home, mut words) = (tempdir().unwrap(), compiler.split(' '));
    run(Command::new(words.next().unwrap())
        .args(words)
        .args(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Iinclude"])
        .arg(format!("tests/databases/{source}"))
        .arg(library)
        .args(["-lleveldb", "-lpthread", "-ldl", "-lm", "-o"])
        .arg(home.path().join("driver")));
    move |db, policy, step| {
        let mut driver = Command::new(home.path().join("driver"));
        run(driver.arg(db).arg(format!("{policy:?}")).arg(format!("{step:?}")))
    }
}

/// `rusty-leveldb` always has a policy, so none is one that filters nothing. Its name sorts after the
/// built-in one, and its filters end in a byte that ours could.
struct Unfiltered;

impl FilterPolicy for Unfiltered {
    fn name(&self) -> &'static str {
        "none"
    }
    fn create_filter(&self, _: &[u8], _: &[usize]) -> Vec<u8> {
        vec![150; 20]
    }
    fn key_may_match(&self, _: &[u8], _: &[u8]) -> bool {
        true
    }
}

fn rusty(db: &Path, policy: Policy, step: Step) -> String {
    let policy: Box<dyn FilterPolicy> = match policy {
        Policy::None => Box::new(Unfiltered),
        Policy::BuiltIn => Box::new(BloomPolicy::new(10)),
        Policy::Ours => Box::new(bloomline_leveldb::Policy::new(10)),
    };
    let (filter_policy, write_buffer_size) = (Rc::new(policy), 1 << 18);
    let options = Options { filter_policy, write_buffer_size, ..Options::default() };
    let mut db = DB::open(db, options).unwrap();
    let record = |id: u32| format!("{id:016}{id:084}").into_bytes();
    match step {
        Step::Write => (0..IDS)
            .map(|n| record(n * 7919 % IDS / 2 * 2))
            .for_each(|record| db.put(&record[..16], &record).unwrap()),
        Step::Compact => db.compact_range(b"", b"\xff").unwrap(),
        Step::Check | Step::Probe => (0..IDS).for_each(|id| {
            let value = db.get(&record(id)[..16]).map(|value| value.to_vec());
            assert_eq!(value, (id % 2 == 0).then(|| record(id)));
        }),
    }
    db.close().unwrap();
    String::new()
}

/// For each table, whether it has our filters. The end of the name is looked for, since the index
/// that holds it may be compressed.
fn tables_with_ours(db: &Path) -> Vec<bool> {
    let name = &bloomline_leveldb::NAME.as_bytes()[1..];
    let paths = fs::read_dir(db).unwrap().map(|entry| entry.unwrap().path());
    let tables = paths.filter(|path| path.extension().is_some_and(|extension| extension == "ldb"));
    tables.map(|path| fs::read(path).unwrap().windows(name.len()).any(|at| at == name)).collect()
}

fn every_switch_finds_every_key(engine: impl Fn(&Path, Policy, Step) -> String) {
    use Policy::*;
    for (writer, reader) in [
        (Ours, Ours),
        (Ours, BuiltIn),
        (Ours, None),
        (BuiltIn, Ours),
        (BuiltIn, None),
        (None, Ours),
    ] {
        let db = tempdir().unwrap();
        engine(db.path(), writer, Step::Write);
        assert_eq!(tables_with_ours(db.path()).contains(&true), writer == Ours);
        for step in [Step::Check, Step::Compact, Step::Check] {
            engine(db.path(), reader, step);
        }
        let tables = tables_with_ours(db.path());
        assert!(tables.iter().all(|&ours| ours == (reader == Ours)), "{writer:?} to {reader:?}");
    }
}

/// Also opens the driver's database with `rusty-leveldb`, and the other way round.
fn our_filters_spare_reads_and_cross_over(driver: impl Fn(&Path, Policy, Step) -> String) {
    let db = tempdir().unwrap();
    driver(db.path(), Policy::Ours, Step::Write);
    driver(db.path(), Policy::Ours, Step::Compact);
    let [none, ours] = [Policy::None, Policy::Ours]
        .map(|policy| driver(db.path(), policy, Step::Probe).trim().parse::<u64>().unwrap());
    assert!(ours < none / 30, "{ours} bytes of blocks were read, against {none}");
    rusty(db.path(), Policy::Ours, Step::Check);

    let db = tempdir().unwrap();
    rusty(db.path(), Policy::Ours, Step::Write);
    driver(db.path(), Policy::Ours, Step::Check);
}

#[test]
fn c_with_the_static_library() {
    let driver = driver("cc -std=c99", "driver.c", library("a"));
    every_switch_finds_every_key(&driver);
    our_filters_spare_reads_and_cross_over(&driver);
}

#[test]
fn cpp_with_the_shared_library() {
    let driver = driver("c++ -std=c++11", "driver.cc", library("so"));
    every_switch_finds_every_key(&driver);
    our_filters_spare_reads_and_cross_over(&driver);
}

#[test]
fn rusty_leveldb() {
    every_switch_finds_every_key(rusty);
}

#[test]
fn the_shared_library_does_not_link_against_leveldb() {
    let needed = run(Command::new("nm").args(["-D", "--undefined-only"]).arg(library("so")));
    assert!(needed.contains("malloc") && !needed.contains("leveldb"), "{needed}");
}

#[test]
fn the_manuals_programs_build_as_shown_and_switch_every_table() {
    let page = fs::read_to_string("../../docs/leveldb.md").unwrap();
    let blocks = |language: &str| -> Vec<&str> {
        let fence = format!("```{language}\n");
        page.split(&fence).skip(1).map(|rest| rest.split_once("```").unwrap().0).collect()
    };
    let home = tempdir().unwrap();
    let at = |name: &str| home.path().join(name);
    fs::write(at("app.c"), blocks("c").concat()).unwrap();
    fs::write(at("switch.cc"), blocks("cpp").concat()).unwrap();
    fs::create_dir(at("target")).unwrap();
    symlink(library("a").parent().unwrap(), at("target/release")).unwrap();
    symlink(fs::canonicalize("..").unwrap(), at("crates")).unwrap();

    rusty(&at("users"), Policy::BuiltIn, Step::Write);
    for script in blocks("sh") {
        run(Command::new("bash").args(["-c", script]).current_dir(&home));
    }
    let tables = tables_with_ours(&at("users"));
    assert!(at("app").exists() && tables.contains(&true) && !tables.contains(&false));
    rusty(&at("users"), Policy::Ours, Step::Check);
}
