//! `--column` and `--field`.

use std::io::{BufRead, BufReader, Write};

use super::with_samples;
use crate::support::*;

fn with_filter() -> Sandbox {
    let sandbox = with_samples();
    sandbox.run("build f samples/blocklist.txt --keys mail -p 1e-9").ok();
    sandbox
}

#[test]
fn whole_records_come_out_under_one_header() {
    let sandbox = with_filter();
    let table = String::from_utf8(sandbox.read("samples/signups.csv")).unwrap();
    let lines = |numbers: &[usize]| -> String {
        numbers.iter().map(|&number| table.split_inclusive('\n').nth(number).unwrap()).collect()
    };
    let run = |command| {
        sandbox.run(&format!("{command} samples/signups.csv samples/signups.csv --column email"))
    };
    assert_eq!(run("check f").ok(), lines(&[0, 2, 6, 2, 6]));
    assert_eq!(run("dedupe --keys mail").ok(), lines(&[0, 1, 2, 3, 4, 6]));
    let by_number =
        |option| sandbox.run(&format!("check f samples/signups.csv --column 3{option}"));
    assert_eq!(by_number(" --header").ok(), lines(&[0, 2, 6]));
    assert_eq!(by_number("").ok(), lines(&[2, 6]));
    assert_eq!(run("check -c f").ok(), "4\n");
    assert_eq!(run("check -q f").ok(), "");
    for command in ["check f --column email", "check -q f --column email"] {
        assert_eq!(sandbox.feed(command, "email\nann@example.org\n").exits(1), "");
    }
}

#[test]
fn every_command_that_stores_keys_takes_a_column() {
    let sandbox = Sandbox::new();
    sandbox.write("t", "a,b,c\n1,2,3\n");
    let held = || String::from_utf8(sandbox.feed("check f", "a\n1\n2\n3\n").stdout).unwrap();
    for (command, expected) in [
        ("build f t -p 1e-9 --column a", "1\n"),
        ("add f t --column b", "1\n2\n"),
        ("remove f t --column a", "2\n"),
        ("rebuild f t --column c", "3\n"),
        ("allow f t --column c", ""),
    ] {
        sandbox.run(command).ok();
        assert_eq!(held(), expected, "{command}");
    }
}

#[test]
fn a_table_as_people_save_it_gives_the_same_keys() {
    let tables = [
        "id;E-Mail;sum\r\n1;\"a\"\"b\";1,5\r\n2;c;2,5",
        "id\te-mail\n1\ta\"b\n2\tc\n",
        "\u{feff}Sign-ups,\n,\n\n\"id\nnumber\",\" E-MAIL \"\n1,\"a\"\"b\",\n,\n2, c \n",
        "id|e-mail|note\r1|a\"b\r2|c|x\r",
        "sep=;\ne-mail;x\na\"b;\nc;\n",
        "e-mail\na\"b\nc\n",
    ];
    let sandbox = Sandbox::new();
    sandbox.feed("build clean", "a\"b\nc\n").ok();
    for table in tables {
        sandbox.feed("build f --force --column e-mail", table).ok();
        assert_eq!(sandbox.read("f"), sandbox.read("clean"), "{table:?}");
    }
    sandbox.feed("build f --force --column 2 --delimiter ;", "1,5;a\"b\n2,5;c\n").ok();
    assert_eq!(sandbox.read("f"), sandbox.read("clean"));
}

#[test]
fn a_table_that_could_be_misread_is_refused_with_its_line() {
    let cases = [
        ("k", "a,b\n1,2\n", ":1: no column is named \"k\" among [\"a\", \"b\"]"),
        ("k", "k,k\n1,2\n", ":1: several columns"),
        ("k", "a,b\n1,2\n3,k\n", ":1: this is as wide as the header"),
        (
            "k",
            "a,k\n\"1\n\",2\nDoe, Bob,3\n",
            ":4: the header has 2 columns, and this record has 3",
        ),
        ("k", "a,k\n1,2\ntotal\n", ":3: the header has 2"),
        ("k", "a,k\n1,2\n\"3,4\n5,6\n", ":3: a quote is not closed"),
        ("k", "a,k\n\"1,2\n\"3\",4\n", ":2: text follows a closing quote"),
        ("k", "k,a\n1,\"x\n2,y\n3,5\" disk\n", ":2: text follows a closing quote"),
        ("k", "a,k\n1,\n", ":2: the key's cell is empty"),
        ("k", "a,k\r\"1\n\",2\r", ":1: some lines end in a carriage return"),
        ("3", "1,2\n", ":1: there is no column 3"),
        ("1", "1,5;2\n", "--delimiter"),
        ("1", "Title\n1;2\n", ":2: the first record has 1"),
        ("0", "1\n", "count from 1"),
    ];
    let sandbox = Sandbox::new();
    for (column, table, cause) in cases {
        sandbox.feed(&format!("build f --column {column}"), table).fails(cause);
    }
    sandbox.write("a", "k,x\n1,2\n");
    sandbox.write("b", "x,k\n3,4\n");
    sandbox.run("dedupe a b --column k").fails("b:1: the header differs from that of a");
    sandbox.run("build f a b --column k -p 1e-9").ok();
    assert_eq!(sandbox.feed("check f", "1\n2\n3\n4\n").ok(), "1\n4\n");
}

#[test]
fn a_record_without_a_key_is_counted_or_kept() {
    let (sandbox, table) = (with_filter(), "id,k\n1,\n2,\n2,\n3,x@spam.example\n");
    let built = sandbox.feed("build g --column k --skip-invalid", table);
    assert!(built.stderr.contains("skipped: 3"), "{built:?}");
    assert_eq!(sandbox.feed("check -v f --column k", table).ok(), "id,k\n1,\n2,\n2,\n");
    assert_eq!(sandbox.feed("dedupe --column k", table).ok(), "id,k\n1,\n2,\n3,x@spam.example\n");
    sandbox.feed("check f --column k", "k,note\n,Eve <x@spam.example> #1\n").exits(1);
}

#[test]
fn quoted_line_breaks_cross_chunks_and_count_as_lines() {
    let sandbox = with_filter();
    let rows: String =
        (0..60_000).map(|n| format!("\"one\ntwo,\"\"\nthree\",u{n}@example.org\n")).collect();
    let table = format!("note,k\n{rows}last,x@spam.example\n");
    sandbox.write("t", format!("Title\n{table}"));
    assert!(sandbox.run("dedupe t --column k").ok() == table);
    assert_eq!(sandbox.run("check f t --column k").ok(), "note,k\nlast,x@spam.example\n");
    sandbox.feed("add f --column k", table + "\"a\nb\",bad\n").fails("input:180003: \"bad\"");
}

#[test]
fn a_live_pipe_is_answered_record_by_record() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.spawn("dedupe --column k");
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let exchanges: [(&str, &[&str]); 4] = [
        ("Title\n", &[]),
        ("k,x\n1,a\n2,\"b\n", &["k,x", "1,a"]),
        ("c\"\n", &["2,\"b", "c\""]),
        ("1,d\n3,e\n", &["3,e"]),
    ];
    for (input, answers) in exchanges {
        child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
        answers.iter().for_each(|answer| assert_eq!(output.next().unwrap().unwrap(), *answer));
    }
    finish(child, b"").ok();
}

#[test]
fn a_field_is_its_text_or_its_number() {
    let sandbox = Sandbox::new();
    let records = [
        r#"{"k": "é", "n": {"k": 1}}"#,
        r#"{"n": [1, "k"], "\u006b": "\u00e9"}"#,
        r#"{"k": 18446744073709551615}"#,
        r#"{"k": "18446744073709551615"}"#,
        r#"{"k": null}"#,
        r#"{"other": 1}"#,
    ];
    sandbox.write("j", records.join("\r\n\n"));
    let unique = sandbox.run("dedupe j --field k").ok();
    assert_eq!(unique.lines().collect::<Vec<_>>(), [0, 2, 4, 5].map(|at| records[at]));
    sandbox.run("build f j --field k").fails("j:9: \"k\" is empty");
    sandbox.run("build f j --field k --skip-invalid -p 1e-9").ok();
    assert_eq!(sandbox.feed("check -c f", "é\n18446744073709551615\nnull\n").ok(), "2\n");

    sandbox.run("check f j --field K").fails("no record has a field \"K\"");
    sandbox
        .feed("check f --field k", "{\"k\": 1}\n[{\"k\": 1}]\n")
        .fails(":2: not one JSON object");
    sandbox.feed("check f --field k", "{\"k\": [1]}\n").fails("not a string or a number");
}
