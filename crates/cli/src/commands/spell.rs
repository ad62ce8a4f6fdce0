mod familiar;
mod words;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use bloomline::{Filter, KeyRule};

use self::familiar::Familiar;
use crate::input::{Batch, Lists, Refused, count_lines};
use crate::{filter_file, output};

/// Print each word of a text that is not in a dictionary, as file:line:column: word
///
/// It passes over numbers, URLs, addresses and file names. It exits 0 if it knew every word, 1 if
/// not, and 2 on an error.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  bloomline build words.bloom /usr/share/dict/american-english --keys word
  bloomline spell words.bloom essay.txt")]
pub(crate) struct Spell {
    /// The dictionary: a filter built with --keys word
    filter: PathBuf,

    /// Files of prose: plain, gzip or zstd. With none, or -, standard input
    #[arg(value_name = "TEXT")]
    texts: Vec<PathBuf>,
}

impl Spell {
    pub(super) fn run(self) -> Result<ExitCode> {
        let dictionary = filter_file::open(&self.filter)?;
        let (name, rule) = (self.filter.display(), dictionary.hasher().rule());
        ensure!(rule == KeyRule::Word, "spell needs --keys word, and {name} has --keys {rule}");
        let familiar = Familiar::new();
        let job = Lists::of(self.texts).start(rule, false, move |batch, turn| {
            let text = utf8(batch)?;
            let unknown = unknown_words(&dictionary, &familiar, text);
            let places = places(batch, text, &unknown);
            *turn.take() |= !unknown.is_empty();
            output::write(&report(batch.name, turn.lines_before() + 1, &unknown, &places))
        })?;
        Ok(ExitCode::from(u8::from(job.finish()?)))
    }
}

fn utf8<'a>(batch: &'a Batch<'_>) -> Result<&'a str, Refused> {
    let refuse = |at: usize, reason| Refused {
        index: batch.keys.partition_point(|line| batch.offset(line) <= at) - 1,
        reason,
    };
    // UTF-16 would read as single letters, all of which pass.
    if let Some(zero) = memchr::memchr(0, batch.text()) {
        return Err(refuse(zero, "it has a zero byte, as UTF-16 does; save it as UTF-8"));
    }
    str::from_utf8(batch.text()).map_err(|error| refuse(error.valid_up_to(), "it is not UTF-8"))
}

fn unknown_words<'a>(dictionary: &Filter, familiar: &Familiar, text: &'a str) -> Vec<&'a str> {
    let mut edges = words::edges(text);
    let words = words::split(text, familiar.sift(text, edges.as_chunks_mut().0));
    let mut known = vec![false; words.len()];
    dictionary.contains_many(&words, &mut known);

    let is_possessive =
        |word: &str| words::owner(word).is_some_and(|owner| dictionary.contains(owner));
    let is_compound =
        |word: &str| word.contains('-') && (dictionary.contains(word) || is_possessive(word));
    // Few words get as far as these, so only they pay for a look at their surroundings.
    let (mut token, mut compound) = (words::Around::default(), words::Around::default());
    let unknown = words.into_iter().zip(known).filter(|&(word, known)| {
        if known || words::is_exempt(word) || is_possessive(word) {
            familiar.insert(text, word);
            return false;
        }
        !token.test(text, word, words::is_in_token, words::is_locator)
            && !compound.test(text, word, words::is_in_compound, is_compound)
    });
    unknown.map(|(word, _)| word).collect()
}

/// Each word's line in the text, from 0, and its column in characters, from 1.
fn places(batch: &Batch<'_>, text: &str, words: &[&str]) -> Vec<(u64, usize)> {
    let (mut line, mut column, mut done) = (0, 1, 0);
    let place = |word: &&str| {
        let start = batch.offset(word.as_bytes());
        let mut passed = &text[std::mem::replace(&mut done, start)..start];
        if let Some(feed) = memchr::memrchr(b'\n', passed.as_bytes()) {
            line += count_lines(passed.as_bytes());
            (column, passed) = (1, &passed[feed + 1..]);
        }
        column += if passed.is_ascii() { passed.len() } else { passed.chars().count() };
        (line, column)
    };
    words.iter().map(place).collect()
}

/// Other threads wait for this, and `write!` would take several times as long.
fn report(name: &str, first_line: u64, words: &[&str], places: &[(u64, usize)]) -> Vec<u8> {
    let mut report = Vec::with_capacity(words.len() * (name.len() + 32));
    for (word, &(line, column)) in words.iter().zip(places) {
        report.extend_from_slice(name.as_bytes());
        for mut number in [first_line + line, column as u64] {
            report.push(b':');
            let start = report.len();
            while number > 0 {
                report.push(b'0' + (number % 10) as u8);
                number /= 10;
            }
            report[start..].reverse();
        }
        report.extend_from_slice(b": ");
        report.extend_from_slice(word.as_bytes());
        report.push(b'\n');
    }
    report
}
