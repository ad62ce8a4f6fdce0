//! Cutting the lists into runs of whole lines.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::{io, vec};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use memchr::{memchr, memrchr};

use super::decode::{Reader, check_start, decode, read};
use super::is_stdin;
use super::table::{Table, Tables};

/// A chunk, its keys and their hashes fit a core's second-level cache.
const CHUNK_BYTES: usize = 256 << 10;
const MAX_LINE_BYTES: usize = 16 << 20;

/// A part of the input. Its buffer is used again for the next.
#[derive(Default)]
pub(super) struct Chunk {
    /// The list, as messages call it.
    pub(super) name: Arc<str>,
    pub(super) starts_list: bool,
    /// With `--column`, the list's layout.
    pub(super) table: Option<Arc<Table>>,
    buffer: Vec<u8>,
    len: usize,
    /// Keys from the command line, which unlike lines may hold any byte.
    pub(super) arguments: Vec<OsString>,
}

impl Chunk {
    /// Whole lines, or whole records of a table, each with its line feed.
    pub(super) fn text(&self) -> &[u8] {
        &self.buffer[..self.len]
    }
}

pub(super) struct Chunks {
    paths: vec::IntoIter<PathBuf>,
    arguments: Vec<OsString>,
    tables: Option<Tables>,
    list: Option<List>,
    pub(super) progress: ProgressBar,
}

struct List {
    name: Arc<str>,
    reader: Reader,
    /// The start of a line or a record that the last read ended in.
    partial: Vec<u8>,
    table: Option<Arc<Table>>,
    has_line_feed: bool,
    is_started: bool,
    is_over: bool,
}

/// The next line is over the limit. Only the job knows its number.
#[derive(Debug, thiserror::Error)]
#[error("the line is over the limit of {} MiB", MAX_LINE_BYTES >> 20)]
pub(super) struct LongLine;

impl Chunks {
    pub(super) fn new(
        paths: Vec<PathBuf>,
        arguments: Vec<OsString>,
        tables: Option<Tables>,
        progress: ProgressBar,
    ) -> Self {
        Self { paths: paths.into_iter(), arguments, tables, list: None, progress }
    }

    /// Whether the keys are on the command line, and so make one chunk.
    pub(super) fn are_arguments(&self) -> bool {
        !self.arguments.is_empty()
    }

    /// Fills `chunk` with whatever whole lines have come, without waiting for more. False at the end.
    pub(super) fn next(&mut self, chunk: &mut Chunk) -> Result<bool> {
        chunk.len = 0;
        chunk.arguments = std::mem::take(&mut self.arguments);
        while chunk.arguments.is_empty() && chunk.len == 0 {
            let list = match &mut self.list {
                Some(list) if !list.is_over => list,
                over => match self.paths.next() {
                    Some(path) => over.insert(List::open(path, &self.progress)?),
                    None => return Ok(false),
                },
            };
            chunk.name = Arc::clone(&list.name);
            chunk.starts_list = !list.is_started;
            let filled = list.fill(chunk);
            if chunk.starts_list {
                check_start(&[chunk.text(), &list.partial].concat())
                    .context(Arc::clone(&list.name))?;
            }
            match (filled, &mut self.tables) {
                (Ok(()), Some(tables)) => list.keep_whole_records(chunk, tables)?,
                (Err(error), Some(_)) if error.is::<LongLine>() => {
                    return Err(error.context("a quote may not be closed"));
                }
                (filled, _) => filled?,
            }
            list.is_started |= chunk.len > 0;
        }
        Ok(true)
    }
}

impl List {
    fn open(path: PathBuf, progress: &ProgressBar) -> Result<Self> {
        let name: Arc<str> =
            if is_stdin(&path) { "standard input".into() } else { path.to_string_lossy().into() };
        // In a pipe of a few chunks, the writer and the readers seldom wait for each other.
        #[cfg(target_os = "linux")]
        if is_stdin(&path) {
            let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 4 * CHUNK_BYTES);
        }
        let open = || {
            let raw: Reader =
                if is_stdin(&path) { Box::new(io::stdin()) } else { Box::new(File::open(&path)?) };
            decode(Box::new(progress.wrap_read(raw)))
        };
        let reader = open().context(Arc::clone(&name))?;
        let (partial, table) = (Vec::new(), None);
        Ok(Self {
            name,
            reader,
            partial,
            table,
            has_line_feed: false,
            is_started: false,
            is_over: false,
        })
    }

    /// Takes back the lines of a record that is still open, or all if the header is yet to come.
    fn keep_whole_records(&mut self, chunk: &mut Chunk, tables: &mut Tables) -> Result<()> {
        let text = &chunk.buffer[..std::mem::take(&mut chunk.len)];
        if self.table.is_none() {
            self.table = tables.find(&self.name, text, self.is_over)?;
        }
        chunk.table.clone_from(&self.table);
        chunk.len = match &self.table {
            None => 0,
            Some(_) if self.is_over => text.len(),
            Some(table) => super::csv::whole_records_len(text, table.delimiter),
        };
        self.partial.splice(..0, text[chunk.len..].iter().copied());
        Ok(())
    }

    fn fill(&mut self, chunk: &mut Chunk) -> Result<()> {
        let (buffer, mut len) = (&mut chunk.buffer, self.partial.len());
        buffer.resize(buffer.len().max(len), 0);
        buffer[..len].copy_from_slice(&self.partial);
        loop {
            buffer.resize(buffer.len().max(len + CHUNK_BYTES), 0);
            let fresh = len..len
                + read(&mut self.reader, &mut buffer[len..][..CHUNK_BYTES])
                    .context(Arc::clone(&self.name))?;
            let first_end =
                memchr(b'\n', &buffer[fresh.clone()]).map_or(fresh.end, |at| fresh.start + at);
            if first_end > MAX_LINE_BYTES + usize::from(buffer[..first_end].ends_with(b"\r")) {
                bail!(LongLine);
            }
            len = fresh.end;
            if fresh.is_empty() {
                self.is_over = true;
                // A whole list without a line feed ends its lines as old Macs did, if at all.
                for byte in
                    buffer[..len].iter_mut().filter(|byte| !self.has_line_feed && **byte == b'\r')
                {
                    *byte = b'\n';
                }
                buffer[len] = b'\n';
                chunk.len = len + usize::from(len > 0);
                return Ok(());
            }
            if let Some(last_end) = memrchr(b'\n', &buffer[first_end..len]) {
                chunk.len = first_end + last_end + 1;
                self.has_line_feed = true;
                self.partial.clear();
                self.partial.extend_from_slice(&buffer[chunk.len..len]);
                return Ok(());
            }
        }
    }
}
