//! The command line against poppy and huniq:  bench/run shell [LINES]

use std::fs::{self, File};

use harness::shell::{command, lines_printed, output, run, scratch};
use harness::{best_of, header, keys, sizes};

fn main() {
    let lines = sizes(&[10_000_000])[0];
    let distinct_urls = lines * 7 / 10;
    let name = |list: &str| format!("{list}-{lines}.txt");
    let (members, strangers, urls) = (name("members"), name("strangers"), name("urls"));
    write_list(&members, 0..lines, keys::address);
    write_list(&strangers, lines..2 * lines, keys::address);
    // Three lines in ten repeat an earlier one.
    let url = |at: u64| {
        if at % 10 < 7 { at / 10 * 7 + at % 10 } else { keys::integer(at) % (at / 10 * 7 + 7) }
    };
    write_list(&urls, (0..lines).map(url), keys::url);

    header(&format!("{lines} lines, seconds"), &["", "bloomline", "peer", "ratio", "result"]);
    let ours = format!("bloomline build ours.bloom {members} --force");
    let times = race(&ours, &format!("poppy create theirs.poppy {members}"), None);
    let bits = |file| fs::metadata(scratch().join(file)).unwrap().len() as f64 * 8.0 / lines as f64;
    row(
        "`build`, against poppy",
        times,
        format!("{:.2} and {:.2} bits a key", bits("ours.bloom"), bits("theirs.poppy")),
    );

    let checks = |list: &str| {
        [format!("bloomline check ours.bloom {list}"), format!("poppy check theirs.poppy {list}")]
    };
    let printed = |list| checks(list).map(|check| lines_printed(&mut command(&check)));
    assert_eq!(printed(&members), [lines as usize; 2], "a member was missed");
    let [ours, theirs] = printed(&strangers).map(|passed| passed as f64 * 100.0 / lines as f64);
    let [check, peer] = checks(&strangers);
    row(
        "`check` of strangers, against poppy",
        race(&check, &peer, None),
        format!("{ours:.2}% and {theirs:.2}% pass"),
    );

    let dedupe =
        |program| output(command(program).stdin(File::open(scratch().join(&urls)).unwrap()));
    let kept = dedupe("bloomline dedupe");
    assert!(kept == dedupe("huniq") && keys::split(&kept).len() as u64 == distinct_urls);
    drop(kept);
    row(
        "`dedupe`, against huniq",
        race("bloomline dedupe", "huniq", Some(&urls)),
        "the same output".into(),
    );

    one_key(&members);
}

/// Lists are kept between runs.
fn write_list(name: &str, numbers: impl Iterator<Item = u64>, key: fn(u64, &mut Vec<u8>)) {
    if !scratch().join(name).exists() {
        fs::write(scratch().join("partial"), keys::lines(numbers, key)).unwrap();
        fs::rename(scratch().join("partial"), scratch().join(name)).unwrap();
    }
}

fn race(ours: &str, theirs: &str, stdin: Option<&str>) -> Vec<f64> {
    let runner = |line| {
        move || {
            let mut command = command(line);
            stdin.inspect(|list| _ = command.stdin(File::open(scratch().join(list)).unwrap()));
            run(&mut command);
        }
    };
    best_of(3, &mut [&mut runner(ours), &mut runner(theirs)])
}

fn row(name: &str, times: Vec<f64>, result: String) {
    println!(
        "| {name} | {:.3} | {:.3} | {:.1}x | {result} |",
        times[0],
        times[1],
        times[1] / times[0]
    );
}

/// One lookup in a filter sized for a billion keys, against starting the program.
fn one_key(members: &str) {
    if !scratch().join("billion.bloom").exists() {
        run(&mut command(&format!("bloomline build billion.bloom {members} -n 1B")));
    }
    let key = String::from_utf8(keys::lines([0], keys::address)).unwrap();
    let check = format!("bloomline check billion.bloom -k {}", key.trim());
    assert_eq!(lines_printed(&mut command(&check)), 1);
    let times = best_of(
        100,
        &mut [&mut || run(&mut command(&check)), &mut || run(&mut command("bloomline --version"))],
    );
    run(&mut command(&format!("time -f %M -o resident {check}")));
    let resident_kb: f64 =
        fs::read_to_string(scratch().join("resident")).unwrap().trim().parse().unwrap();
    println!(
        "\n`check -k` on 1.29 GB: {:.2} ms, {:.1}x the {:.2} ms of `--version`, {:.1} MB resident",
        times[0] * 1e3,
        times[0] / times[1],
        times[1] * 1e3,
        resident_kb / 1e3
    );
}
