//! Where keys come from: files, pipes and arguments, read in batches on several threads.

mod batch;
mod chunks;
mod csv;
mod decode;
mod heading;
mod job;
mod json;
mod records;
mod table;
mod volume;

use std::ffi::OsString;
use std::io::{IsTerminal, stdin, stdout};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use bloomline::KeyRule;
use indicatif::{ProgressBar, ProgressStyle};
use same_file::Handle;

use self::batch::Splitter;
pub(crate) use self::batch::{Batch, count_lines, push_each};
use self::chunks::Chunks;
pub(crate) use self::job::{Job, Refused, Turn};
use self::table::{Column, Tables};
pub(crate) use self::volume::Volume;

/// The keys of a command.
#[derive(clap::Args, Default)]
pub(crate) struct Lists {
    /// Files with one key a line: plain, gzip or zstd. With none, or -, standard input
    #[arg(value_name = "LIST")]
    paths: Vec<PathBuf>,

    /// A key, in place of a list. May be repeated
    #[arg(
        short,
        long = "key",
        value_name = "KEY",
        conflicts_with = "paths",
        allow_hyphen_values = true
    )]
    keys: Vec<OsString>,

    /// Take the keys from this column of CSV or TSV. A name is looked for in the header; numbers
    /// count from 1
    #[arg(long, value_name = "NAME|NUMBER", conflicts_with = "keys")]
    column: Option<Column>,

    /// With --column NUMBER, the first record is a header and not a key
    #[arg(long, requires = "column")]
    header: bool,

    /// What separates the columns, such as ';' or tab, if the table leaves that in doubt
    #[arg(long, value_name = "CHARACTER", requires = "column", value_parser = table::delimiter)]
    delimiter: Option<u8>,

    /// Take the keys from this field of JSON Lines
    #[arg(long, value_name = "NAME", conflicts_with_all = ["keys", "column"])]
    field: Option<Arc<str>>,
}

/// The keys of a command that stores them, and so must refuse or skip invalid ones.
#[derive(clap::Args)]
pub(crate) struct Entries {
    #[command(flatten)]
    pub(crate) lists: Lists,

    /// Pass over lines that do not fit the key rule, and report how many
    #[arg(long)]
    skip_invalid: bool,
}

/// What a command does with its keys.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Print,
    Store,
    /// Stores those that fit the rule, and counts the rest.
    StoreValid,
}

impl Lists {
    /// These files, or with none standard input, as lines.
    pub(crate) fn of(paths: Vec<PathBuf>) -> Self {
        Self { paths, ..Self::default() }
    }

    /// Whether no list and no key was named.
    pub(crate) fn are_implicit(&self) -> bool {
        self.paths.is_empty() && self.keys.is_empty()
    }

    /// Refuses to go on if writing `path` would destroy one of the lists.
    pub(crate) fn protect_from(&self, path: &Path) -> Result<()> {
        Handle::from_path(path)
            .map_or(Ok(()), |target| self.protect_from_handle(&target, &path.display()))
    }

    fn protect_from_handle(&self, target: &Handle, name: &dyn std::fmt::Display) -> Result<()> {
        // Opening anything but a regular file may block, or take data from it.
        let is_target = |path: &PathBuf| match is_stdin(path) {
            true => Handle::stdin().is_ok_and(|list| list == *target),
            false => path.is_file() && Handle::from_path(path).is_ok_and(|list| list == *target),
        };
        let is_file = target.as_file().metadata()?.is_file();
        ensure!(
            !(is_file && self.paths().iter().any(is_target)),
            "{name} is also one of the lists"
        );
        Ok(())
    }

    /// Starts to read for a command that prints lines. `work` gets each batch: see [`Job`].
    pub(crate) fn start<S: Send + 'static>(
        self,
        rule: KeyRule,
        state: S,
        work: impl Fn(&Batch<'_>, &mut Turn<'_, S>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Job<S>> {
        // With `>> list`, the command would read what it writes.
        self.protect_from_handle(&Handle::stdout()?, &"standard output")?;
        let splitter = self.splitter(rule, Purpose::Print);
        let chunks = self.chunks(Purpose::Print)?;
        Job::start(chunks, splitter, state, work)
    }

    fn splitter(&self, rule: KeyRule, purpose: Purpose) -> Splitter {
        Splitter { rule, purpose, field: self.field.clone() }
    }

    fn paths(&self) -> Vec<PathBuf> {
        if self.are_implicit() { vec!["-".into()] } else { self.paths.clone() }
    }

    fn chunks(self, purpose: Purpose) -> Result<Chunks> {
        let may_show_progress = purpose != Purpose::Print || !stdout().is_terminal();
        let paths = self.paths();
        let is_typed = paths.iter().any(|path| is_stdin(path)) && stdin().is_terminal();
        let progress = match self.volume()? {
            _ if !may_show_progress || is_typed => ProgressBar::hidden(),
            Volume::Arguments => ProgressBar::hidden(),
            Volume::Files(total) => styled(
                ProgressBar::new(total),
                "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            ),
            Volume::Stream => styled(
                ProgressBar::no_length(),
                "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}",
            ),
        };
        let (delimiter, has_header) = (self.delimiter, self.header);
        let tables = self.column.map(|column| Tables {
            column,
            delimiter,
            has_header,
            purpose,
            first: None,
        });
        Ok(Chunks::new(paths, self.keys, tables, progress))
    }
}

impl Entries {
    /// Reads all the keys into `state`, and gives it back. `work` gets each batch: see [`Job`].
    pub(crate) fn read<S: Send + 'static>(
        self,
        rule: KeyRule,
        state: S,
        work: impl Fn(&Batch<'_>, &mut Turn<'_, S>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<S> {
        let purpose = if self.skip_invalid { Purpose::StoreValid } else { Purpose::Store };
        let splitter = self.lists.splitter(rule, purpose);
        Job::start(self.lists.chunks(purpose)?, splitter, state, work)?.finish()
    }
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"))
}
