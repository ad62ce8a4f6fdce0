//! `--format`, with the real Guava and the real `bloom` on the other side.

use std::ops::Range;

use crate::support::{Sandbox, addresses};

const COMPAT_TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../compat/tests");
const KINDS: [&str; 2] = ["--format guava --codec utf8", "--format dcso"];
/// What `add` and `merge` need to fill each kind to its capacity.
const FILLING: [&str; 2] = ["--format guava --codec utf8 -p 1%", "--format dcso"];

fn keys(codec: &str, numbers: Range<i64>) -> String {
    let key = |number: i64| match codec {
        "long" => format!("{}\n", (number - 2000) * 1_000_000_007),
        "int" => format!("{}\n", (number - 2000) * 1009),
        _ => format!("{}{number}\n", ["user", "布隆", "😀", "é "][number as usize % 4]),
    };
    numbers.map(key).collect()
}

#[test]
fn files_go_both_ways_with_the_real_guava() {
    let (sandbox, codecs) = (Sandbox::new(), ["utf8", "bytes", "utf16", "long", "int"]);
    for codec in codecs {
        sandbox.write(&format!("{codec}.txt"), keys(codec, 0..5000));
        sandbox.write(&format!("{codec}.probes"), keys(codec, 0..20_000));
        let ours = format!("{codec}.ours --format guava --codec {codec}");
        sandbox.feed(&format!("build {ours} -n 5000"), keys(codec, 0..2000)).ok();
        sandbox.feed(&format!("add {ours} -p 1%"), keys(codec, 2000..5000)).ok();
    }
    let java = format!("java -cp /usr/share/java/guava.jar '{COMPAT_TESTS}/GuavaPeer.java'");
    sandbox.shell(&java).ok();
    for codec in codecs {
        let file = |end| sandbox.read(&format!("{codec}.{end}"));
        assert!(file("ours") == file("theirs"), "{codec}");
        let check = format!("check {codec}.theirs {codec}.probes --format guava --codec {codec}");
        let found = sandbox.run(&check).ok();
        assert!(found.as_bytes() == file("found") && found.starts_with(&keys(codec, 0..5000)));
    }
}

#[test]
fn files_go_both_ways_with_the_real_bloom() {
    let sandbox = Sandbox::new();
    sandbox.write("keys", keys("", 0..5000));
    sandbox.write("more", keys("", 5000..6000));
    sandbox.write("probes", keys("", 0..20_000));
    for (gzip, end, cat) in [("", "bloom", "cat"), ("--gzip", "gz", "zcat")] {
        let found = sandbox.shell(&format!(
            "set -e
             bloom {gzip} create -n 6000 -p 0.01 theirs.{end} < keys
             bloomline build ours.{end} keys -n 6000 --format dcso
             cmp <({cat} ours.{end}) <({cat} theirs.{end})
             for file in ours theirs; do echo note | bloom {gzip} set-data $file.{end}; done
             bloom {gzip} insert theirs.{end} < more
             bloomline add ours.{end} more --format dcso
             cmp <({cat} ours.{end}) <({cat} theirs.{end})
             bloom {gzip} get-data ours.{end} | grep -qx note
             bloom {gzip} check ours.{end} < probes > found
             bloomline check theirs.{end} probes --format dcso | cmp - found
             cat found"
        ));
        assert!(found.ok().starts_with(&keys("", 0..6000)));
    }
}

#[test]
fn an_add_past_the_capacity_is_refused_and_changes_nothing() {
    for kind in FILLING {
        let sandbox = Sandbox::new();
        sandbox.feed(&format!("build f -n 100 {kind}"), addresses(0..200)).fails("is full");
        assert!(sandbox.names().is_empty());
        sandbox.feed(&format!("build f {kind}"), addresses(0..5000).repeat(2)).ok();
        sandbox.feed(&format!("build sized -n 5000 {kind}"), addresses(0..5000)).ok();
        let before = sandbox.read("f");
        assert!(before == sandbox.read("sized"));
        sandbox.feed(&format!("add f {kind}"), addresses(0..5000)).ok();
        sandbox.feed(&format!("add f {kind}"), addresses(5000..5300)).fails("is full");
        assert!(sandbox.read("f") == before);
    }
}

#[test]
fn a_guava_filter_asks_for_its_rate_before_it_might_pass_it() {
    let (sandbox, kind) = (Sandbox::new(), KINDS[0]);
    sandbox.feed(&format!("build f -n 20k -p 0.006 {kind}"), addresses(0..10_000)).ok();
    sandbox.feed(&format!("build g -n 20k -p 0.006 {kind}"), addresses(10_000..21_000)).ok();
    sandbox.feed(&format!("add f {kind}"), addresses(10_000..19_000)).ok();
    sandbox.feed(&format!("add f {kind}"), addresses(19_000..21_000)).fails("give -p");
    sandbox.run(&format!("merge out f g {kind}")).fails("give -p");
    sandbox.feed(&format!("add f -p 0.006 {kind}"), addresses(19_000..20_000)).ok();
    sandbox.feed(&format!("add f -p 0.006 {kind}"), addresses(20_000..21_000)).fails("is full");
    sandbox.feed(&format!("add f -p 5% {kind}"), addresses(20_000..28_000)).ok();
    sandbox.run("add f -p 5% --format dcso -k x").fails("only for --format guava");
}

#[test]
fn like_filters_merge_while_the_union_fits() {
    for (kind, filling) in KINDS.into_iter().zip(FILLING) {
        let sandbox = Sandbox::new();
        for (name, numbers) in [("a", 0..600), ("b", 400..900), ("c", 2000..2900)] {
            sandbox.feed(&format!("build {name} -n 1000 {kind}"), addresses(numbers)).ok();
        }
        sandbox.feed(&format!("build small -n 10 {kind}"), "x").ok();
        let count = |name: &str, numbers| -> u32 {
            let ran = sandbox.feed(&format!("check -c {name} {kind}"), addresses(numbers));
            ran.ok().trim().parse().unwrap()
        };
        sandbox.run(&format!("merge both a b --intersect {kind}")).ok();
        assert!(count("both", 400..600) == 200 && count("both", 0..900) < 210);
        sandbox.run(&format!("merge a a b {filling}")).ok();
        assert_eq!(count("a", 0..900), 900);
        sandbox.run(&format!("merge out a c {filling}")).fails("would break the rate");
        sandbox.run(&format!("merge out a small {kind}")).fails("the filters differ in");
    }
}

#[test]
fn what_a_format_cannot_hold_is_refused_by_name() {
    let sandbox = Sandbox::new();
    for kind in KINDS {
        for (command, name) in [
            ("remove f -k x", "remove"),
            ("allow f -k x", "allow"),
            ("allow f --list", "allow"),
            ("rebuild f -k x", "rebuild"),
            ("dedupe --state f", "dedupe --state"),
            ("verify f", "verify"),
            ("build f --keys mail", "--keys"),
            ("build f --window 1h", "--window"),
            ("build f --layout blocked", "--layout"),
            ("build f --seed 1", "--seed"),
        ] {
            sandbox.run(&format!("{command} {kind}")).fails(&format!("cannot be used with {name}"));
        }
    }
    assert!(sandbox.names().is_empty());
}

#[test]
fn the_codec_must_be_named_and_must_fit_the_keys() {
    let sandbox = Sandbox::new();
    for command in ["build", "add", "check"] {
        sandbox.run(&format!("{command} f -k x --format guava")).fails("needs --codec");
    }
    sandbox.run("build f -k x --format guava --codec kryo5").fails("one of utf8, bytes");
    sandbox.run("build f -k x --format dcso --codec long").fails("needs no --codec");
    sandbox.write("list", "1\nx\n");
    sandbox.run("build f list --format guava --codec int").fails("list:2: \"x\"");
    sandbox.run("build f list --format guava --codec int --skip-invalid").ok();
    assert_eq!(sandbox.run("check f list --format guava --codec int").ok(), "1\n");
}

#[test]
fn a_file_of_another_kind_gets_advice() {
    let sandbox = Sandbox::new();
    sandbox.run("build own -k x").ok();
    for (vector, advice, wrong) in [
        ("guava/utf8-s0.bin", "try --format guava", KINDS[1]),
        ("dcso/n300-p0.01.bloom", "try --format dcso", KINDS[0]),
        ("dcso/n300-p0.01.bloom.gz", "try --format dcso", KINDS[0]),
    ] {
        sandbox.write("f", std::fs::read(format!("{COMPAT_TESTS}/vectors/{vector}")).unwrap());
        for command in ["check f", "check f -k x", "add f -k x", "info f", "merge out f f"] {
            sandbox.run(command).fails(advice);
        }
        sandbox.run(&format!("check f {wrong}")).fails(advice);
        sandbox.run(&format!("check own {wrong}")).fails("leave out --format");
    }
}

#[test]
fn a_cut_file_or_an_absurd_header_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write("huge", b"\x01\x07\x7f\xff\xff\xff12345678");
    sandbox.run("info huge --format guava").fails("huge: the file is damaged: it is cut short");
    sandbox
        .write("huge", [1, 100, 0.01f64.to_bits(), 7, 1 << 60, 0].map(u64::to_le_bytes).concat());
    sandbox.run("info huge --format dcso").fails("huge: the file is damaged: the size");
    for name in ["f", "f.gz"] {
        sandbox.feed(&format!("build {name} --format dcso"), addresses(0..100)).ok();
        sandbox.write("cut", sandbox.read(name).split_last().unwrap().1);
        sandbox.run("check cut -k x --format dcso").fails("is cut short");
    }
    sandbox.write("object", b"\xac\xed\x00\x05sr\x00");
    sandbox.run("info object --format guava").fails("not what writeTo writes");
}
