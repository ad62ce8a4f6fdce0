mod words;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use bloomline::{Filter, KeyRule};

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
        let job = Lists::of(self.texts).start(rule, false, move |batch, turn| {
            let text = utf8(batch)?;
            let unknown = unknown_words(&dictionary, text);
            *turn.take() |= !unknown.is_empty();
            output::write(&report(batch, text, &unknown, turn.lines_before())?)
        })?;
        Ok(ExitCode::from(u8::from(job.finish()?)))
    }
}

fn utf8<'a>(batch: &'a Batch<'_>) -> Result<&'a str, Refused> {
    str::from_utf8(batch.text()).map_err(|error| Refused {
        index: batch.keys.partition_point(|line| batch.offset(line) <= error.valid_up_to()) - 1,
        reason: "it is not UTF-8",
    })
}

fn unknown_words<'a>(dictionary: &Filter, text: &'a str) -> Vec<&'a str> {
    let words = words::split(text);
    let mut known = vec![false; words.len()];
    dictionary.contains_many(&words, &mut known);

    let is_known = |word: &str| {
        dictionary.contains(word)
            || words::owner(word).is_some_and(|owner| dictionary.contains(owner))
    };
    // Few words get this far, so only they pay for a look at their surroundings.
    let (mut token, mut compound) = (words::Around::default(), words::Around::default());
    let unknown = words.into_iter().zip(known).filter(|&(word, known)| {
        !(known
            || words::is_exempt(word)
            || is_known(word)
            || token.test(text, word, words::is_in_token, words::is_locator)
            || compound.test(text, word, words::is_in_compound, is_known))
    });
    unknown.map(|(word, _)| word).collect()
}

/// Columns count characters, from 1.
fn report(batch: &Batch<'_>, text: &str, unknown: &[&str], lines_before: u64) -> Result<Vec<u8>> {
    let (mut lines, mut line, mut column, mut done) = (Vec::new(), lines_before + 1, 1, 0);
    for word in unknown {
        let start = batch.offset(word.as_bytes());
        let passed = &text[std::mem::replace(&mut done, start)..start];
        line += count_lines(passed.as_bytes());
        column = match passed.rsplit_once('\n') {
            Some((_, on_line)) => 1 + on_line.chars().count(),
            None => column + passed.chars().count(),
        };
        writeln!(lines, "{}:{line}:{column}: {word}", batch.name)?;
    }
    Ok(lines)
}
