//! Lists as people really save them.

use std::io::{BufRead, BufReader, Write};

use crate::support::{Sandbox, addresses, finish};

#[test]
fn every_form_of_a_list_gives_the_same_filter() {
    let (dir, list) = (Sandbox::new(), format!("BZ.first\nné\n{}", addresses(0..40_000)));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{list}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    dir.write("plain", &list);
    dir.write("crlf", list.replace('\n', "\r\n"));
    dir.write("cr", list.replace('\n', "\r"));
    dir.write("bom", format!("\u{feff}{list}"));
    dir.write("unended", list.trim_end());
    dir.write("gaps", list.replace('\n', "\n\n \t\r\n"));
    dir.write("le", utf16(u16::to_le_bytes));
    dir.write("be", utf16(u16::to_be_bytes));
    dir.shell(
        "gzip <le >gz; zstd <bom >zst; pzstd -qc plain >pzst; (head -9 plain | gzip; tail -n +10 plain | gzip) >gzgz",
    )
    .ok();

    dir.run("build expected plain").ok();
    for form in ["crlf", "cr", "bom", "unended", "gaps", "le", "be", "gz", "zst", "pzst", "gzgz"] {
        dir.run(&format!("build from-file {form} --force")).ok();
        dir.feed("build from-pipe --force", dir.read(form)).ok();
        assert!(dir.read("from-file") == dir.read("expected"), "{form}");
        assert!(dir.read("from-pipe") == dir.read("expected"), "{form}, piped");
    }
}

#[test]
fn lists_shorter_than_any_magic_are_read() {
    for (list, expected) in
        [("a", "a\n"), ("a\n", "a\n"), ("\u{feff}a", "a\n"), ("é", "é\n"), ("\u{feff}", "")]
    {
        assert_eq!(Sandbox::new().feed("dedupe", list).ok(), expected, "{list:?}");
    }
}

#[test]
fn lines_are_printed_byte_for_byte() {
    let (dir, list) = (Sandbox::new(), b"caf\xe9\r\n\xff\x00\x01\n a \nx\ry\n");
    dir.feed("build f -p 1e-9", list).ok();
    assert_eq!(dir.feed("check f", list).stdout, list);
    dir.feed("check f", b"caf\xe8\na\nx\n").exits(1);
}

#[test]
fn a_list_without_a_last_line_end_does_not_run_into_the_next() {
    let dir = Sandbox::new();
    dir.write("one", "a\nb");
    dir.write("two", "c");
    assert_eq!(dir.feed("dedupe one - two", "d").ok(), "a\nb\nd\nc\n");
}

#[test]
fn a_line_of_16_mib_is_a_key_and_a_longer_one_is_refused_by_number() {
    let dir = Sandbox::new();
    let list = |len| format!("{}\n{}\r\nlast\n", addresses(0..50_000), "x".repeat(len));
    dir.write("first", "a\nb\n");
    dir.write("fits", list(16 << 20));
    dir.write("long", list((16 << 20) + 1));
    dir.run("build f fits").ok();
    assert_eq!(dir.run("check f fits -c").ok(), "50002\n");
    dir.run("build g first long").fails("long:50002: the line is over the limit of 16 MiB");
    dir.run("check f /dev/zero").fails("/dev/zero:1: the line is over");
    assert!(!dir.path("g").exists());
}

#[test]
fn what_is_not_a_whole_list_is_refused() {
    let dir = Sandbox::new();
    dir.write("list", addresses(0..50_000));
    dir.shell("gzip <list | head -c 9000 >cut.gz; zstd <list | head -c 2000 >cut.zst; bloomline build f list").ok();
    dir.write("list.bz2", "BZh91AY&SY");
    dir.run("build g cut.gz").fails("cut.gz: ");
    dir.run("build g cut.zst").fails("cut.zst: ");
    dir.run("build g list.bz2").fails("only gzip and zstd");
    dir.feed("build g", b"PK\x03\x04\x14\0").fails("only gzip and zstd");
    dir.feed("build g", b"\xff\xfe\0\0a\0\0\0").fails("UTF-32");
    dir.feed("build g", b"\x04\x22\x4d\x18\x64\x40").fails("lz4cat");
    dir.feed("build g", b"\x5d\0\0\x80\0").fails("xzcat");
    dir.feed("build g", "one\0two\0").fails("tr '\\0' '\\n'");
    let texts = ["ab", "Иван\nПётр\n", "Иванов Иван Иванович\nПётр", "上海市\n北京市\n"];
    for (text, order) in texts.map(|text| [(text, "le"), (text, "be")]).concat() {
        dir.shell(&format!(
            "printf '{text}' | iconv -f utf-8 -t utf-16{order} | bloomline build g"
        ))
        .fails("standard input: it has zero bytes, as UTF-16");
    }
    dir.shell("gzip <f | bloomline build g").fails("it is a filter");
    dir.shell("gzip <list | gzip | bloomline build g").fails("compressed twice");
    dir.shell("tar -cz list | bloomline build g").fails("it is a tar archive");
    dir.run("build g f").fails("f: it is a filter");
    dir.run("build g .").fails("Is a directory");
    dir.run("check list f").fails("list: not a bloomline filter");
    assert!(!dir.path("g").exists());
}

#[test]
fn a_live_pipe_is_answered_line_by_line() {
    let dir = Sandbox::new();
    dir.feed("build f", "é\nb\n").ok();
    for command in ["check f", "dedupe"] {
        let mut child = dir.spawn(command);
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        for key in ["é", "b"] {
            writeln!(child.stdin.as_mut().unwrap(), "{key}").unwrap();
            assert_eq!(answers.next().unwrap().unwrap(), key);
        }
        finish(child, b"").ok();
    }
}

#[test]
fn an_error_or_a_quiet_match_does_not_wait_for_a_live_pipe() {
    let dir = Sandbox::new();
    dir.feed("build f --keys int", "1\n").ok();
    for (command, line, code) in [("check f -q", "1\n", 0), ("add f", "one\n", 2)] {
        let mut child = dir.spawn(command);
        let mut still_open = child.stdin.take().unwrap();
        still_open.write_all(line.as_bytes()).unwrap();
        finish(child, b"").exits(code);
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_an_error() {
    let dir = Sandbox::new();
    dir.write("list", addresses(0..100_000));
    let ran = dir.shell("set -o pipefail; bloomline dedupe list | head -1");
    assert_eq!(ran.stderr, "");
    assert_eq!(ran.ok(), "user0@example.org\n");
    dir.shell("bloomline dedupe list >/dev/full").fails("No space left");
    dir.shell("bloomline dedupe list >>list").fails("standard output is also one of the lists");
}

#[test]
fn control_characters_do_not_reach_a_terminal() {
    let dir = Sandbox::new();
    dir.write("list", "\x1b[2Jx\n");
    let shown = dir.shell("script -qec 'bloomline dedupe list' /dev/null").ok();
    assert_eq!(shown.trim(), "\\u{1b}[2Jx");
    dir.run("build f list --keys int").fails("list:1: \"\\u{1b}[2Jx\"");
}
