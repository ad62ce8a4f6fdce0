//! `spell` against aspell and hunspell, on the text of Python's manual.

use std::fs::{self, File};
use std::path::Path;

use harness::shell::{command, output, run, scratch};
use harness::{best_of, header};

const SOURCES: &str = "/usr/share/doc/python3.11/html/_sources";
const BYTES: usize = 10_000_000;
const TYPOS: [&str; 3] = ["recieve", "definately", "seperate"];

fn gather(path: &Path, text: &mut String) {
    let Ok(entries) = fs::read_dir(path) else {
        return text.push_str(&fs::read_to_string(path).expect("python3.11-doc is installed"));
    };
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().for_each(|path| gather(path, text));
}

pub(crate) fn race() {
    let mut text = String::new();
    gather(SOURCES.as_ref(), &mut text);
    let end = text.as_bytes()[..BYTES].iter().rposition(|&byte| byte == b'\n').unwrap();
    let prose = scratch().join("keys-prose");
    fs::write(&prose, format!("{}\n{}\n", &text[..end], TYPOS.join(" "))).unwrap();
    let words = "/usr/share/dict/american-english";
    run(&mut command(&format!("bloomline build keys-words.bloom {words} --keys word --force")));

    let lines = [
        "bloomline spell keys-words.bloom",
        "aspell list --lang=en_US --encoding=utf-8",
        "hunspell -l -d en_US -i utf-8",
    ];
    let mut reported = [0; 3];
    let mut slots = reported.iter_mut();
    let [mut ours, mut aspell, mut hunspell] = lines.map(|line| {
        let (prose, reported) = (&prose, slots.next().unwrap());
        move || {
            let found = output(command(line).stdin(File::open(prose).unwrap()));
            let last = String::from_utf8_lossy(&found[found.len() - 200..]);
            assert!(TYPOS.iter().all(|typo| last.contains(typo)), "{line} missed a typo");
            *reported = found.iter().filter(|&&byte| byte == b'\n').count();
        }
    });
    // hunspell is too far behind for more rounds to matter.
    let times =
        [best_of(5, &mut [&mut ours, &mut aspell]), best_of(1, &mut [&mut hunspell])].concat();
    header("Spelling 10 MB", &["Command", "Seconds", "Times bloomline's", "Words reported"]);
    for ((line, seconds), reported) in lines.iter().zip(&times).zip(reported) {
        println!("| `{line}` | {seconds:.3} | {:.1} | {reported} |", seconds / times[0]);
    }
}
