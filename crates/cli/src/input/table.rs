//! `--column`: finding a table's delimiter, header and key column, and reading its records.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::csv::{Cells, value};
use super::records::{Records, Span};
use super::{Purpose, count_lines};

const DELIMITERS: &[u8] = b",\t;|";
/// The header is one of the first so many records.
const TOP_RECORDS: usize = 30;

#[derive(Clone)]
pub(super) enum Column {
    Name(String),
    /// From 0.
    Index(usize),
}

impl FromStr for Column {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse::<usize>() {
            Ok(number) => number.checked_sub(1).map(Self::Index).ok_or("columns count from 1"),
            Err(_) if text.trim().is_empty() => Err("expected a name or a number"),
            Err(_) => Ok(Self::Name(text.trim().into())),
        }
    }
}

pub(super) fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" | b"\t" => Ok(b'\t'),
        &[byte] if byte.is_ascii_punctuation() && byte != b'"' => Ok(byte),
        _ => Err("expected one punctuation mark, or tab"),
    }
}

/// The layout of one list.
pub(super) struct Table {
    pub(super) delimiter: u8,
    /// As it was written.
    pub(super) header: Option<Vec<u8>>,
    /// In the list's first chunk, where the title and the header end.
    body_start: u32,
    index: usize,
    width: usize,
}

/// Finds the layout of each list in turn.
pub(super) struct Tables {
    column: Column,
    delimiter: Option<u8>,
    purpose: Purpose,
    /// The first list's name, delimiter and column names.
    first: Option<(String, u8, Vec<String>)>,
}

/// One of a list's first records, as it would be under one delimiter.
struct Row {
    delimiter: u8,
    span: Span,
    cells: Vec<String>,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The columns of this very name, or else of this name in any case.
    fn named(&self, name: &str) -> Vec<usize> {
        let such_that = |is_it: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.cells.len()).filter(|&index| is_it(&self.cells[index])).collect()
        };
        let exact = such_that(&|cell| cell == name);
        if exact.is_empty() {
            such_that(&|cell| cell.to_lowercase() == name.to_lowercase())
        } else {
            exact
        }
    }
}

impl Tables {
    pub(super) fn new(column: Column, delimiter: Option<u8>, purpose: Purpose) -> Self {
        Self { column, delimiter, purpose, first: None }
    }

    /// The layout of a list that starts with `text`, or `None` if more must come to tell.
    pub(super) fn find(
        &mut self,
        list: &str,
        text: &[u8],
        is_all: bool,
    ) -> Result<Option<Arc<Table>>> {
        let delimiters = self.delimiter.as_ref().map_or(DELIMITERS, std::slice::from_ref);
        let mut rows: Vec<Row> =
            delimiters.iter().flat_map(|&delimiter| top_rows(text, delimiter)).collect();
        // Of the readings of one record, the widest comes first.
        rows.sort_by_key(|row| (row.span.start, std::cmp::Reverse(row.cells.len())));
        if rows.is_empty() {
            ensure!(!is_all || text.trim_ascii().is_empty(), "{list}: a quote is not closed");
            return Ok(None);
        }
        let place =
            |row: &Row| format!("{list}:{}", count_lines(&text[..row.span.start as usize]) + 1);
        let name = match &self.column {
            Column::Name(name) => name,
            &Column::Index(index) => return Ok(Some(headless(&rows, index, place)?.into())),
        };

        let Some(header) = rows.iter().find(|row| !row.named(name).is_empty()) else {
            if !is_all && rows.len() < TOP_RECORDS * delimiters.len() {
                return Ok(None);
            }
            let likely =
                rows.iter().min_by_key(|row| std::cmp::Reverse(row.filled())).unwrap_or(&rows[0]);
            let names: String = format!("{:?}", likely.cells).chars().take(400).collect();
            bail!("{}: no column is named {name:?} among {names}", place(likely));
        };
        let [index] = header.named(name)[..] else {
            bail!("{}: several columns are named {name:?}", place(header));
        };
        // Otherwise a value that happens to be the name would hide the records above it.
        let mut above = rows.iter().filter(|row| row.span.start < header.span.start);
        let is_title =
            |row: &Row| row.delimiter != header.delimiter || row.filled() < header.filled();
        if let Some(row) = above.find(|row| !is_title(row)) {
            bail!(
                "{}: this is as wide as the header at {}, so it may be no title; remove it, or \
                 name one of its columns",
                place(row),
                place(header)
            );
        }

        let names: Vec<String> = header.cells.iter().map(|cell| cell.to_lowercase()).collect();
        let first =
            self.first.get_or_insert_with(|| (list.into(), header.delimiter, names.clone()));
        ensure!(
            self.purpose != Purpose::Print || (first.1, &first.2) == (header.delimiter, &names),
            "{}: the header differs from that of {}, so the records cannot be printed as one table",
            place(header),
            first.0
        );
        let (delimiter, body_start, width) = (header.delimiter, header.span.end, names.len());
        let header = Some(text[header.span.range()].to_vec());
        Ok(Some(Arc::new(Table { delimiter, header, body_start, index, width })))
    }
}

/// Without a name to look for, the first record must show the delimiter.
fn headless(rows: &[Row], index: usize, place: impl Fn(&Row) -> String) -> Result<Table> {
    let first = &rows[0];
    let split: Vec<&Row> = rows
        .iter()
        .filter(|row| row.span.start == first.span.start && row.cells.len() > 1)
        .collect();
    let row = match (split.iter().find(|row| row.delimiter == b'\t'), &split[..]) {
        (Some(row), _) | (None, [row]) => row,
        // A title has no delimiter. A later record's makes that record too wide, and so tells.
        (None, []) => {
            let later = rows.iter().find(|row| row.cells.len() > 1).unwrap_or(first);
            &Row { delimiter: later.delimiter, span: first.span, cells: first.cells.clone() }
        }
        (None, [one, other, ..]) => bail!(
            "{}: both {:?} and {:?} could separate the columns; choose with --delimiter",
            place(first),
            char::from(one.delimiter),
            char::from(other.delimiter)
        ),
    };
    let width = row.cells.len();
    ensure!(index < width, "{}: there is no column {}, only {width}", place(row), index + 1);
    Ok(Table { delimiter: row.delimiter, header: None, body_start: 0, index, width })
}

fn top_rows(text: &[u8], delimiter: u8) -> Vec<Row> {
    let row = |(start, ends): (u32, &[u32])| {
        let cell = |index| String::from_utf8_lossy(&value(text, start, ends, index)).trim().into();
        let span = Span { start, end: ends[ends.len() - 1] + 1 };
        Row { delimiter, span, cells: (0..ends.len()).map(cell).collect() }
    };
    let cells = Cells::of(text, delimiter);
    cells.records().map(row).filter(|row| row.filled() > 0).take(TOP_RECORDS).collect()
}

impl Table {
    pub(super) fn read(&self, records: &mut Records<'_>, starts_list: bool) {
        let text = records.text;
        let cells = Cells::of(text, self.delimiter);
        let body_start = if starts_list { self.body_start } else { 0 };
        let after_quote = cells.after_quote.unwrap_or(usize::MAX);
        records.reserve(cells.last_cells.len());
        let mut end = 0;
        for (start, ends) in cells.records() {
            end = ends[ends.len() - 1] + 1;
            if after_quote < end as usize {
                // A quote that was never closed has swallowed records up to the next one.
                let reason =
                    "text follows a closing quote; a quote in a quoted cell is written twice";
                return records.fail(start as usize, reason);
            }
            if start < body_start {
                continue;
            }
            let record = Span { start, end };
            if ends.len() == self.width
                && let Cow::Borrowed(key @ [_, ..]) = value(text, start, ends, self.index)
            {
                records.push(record, key);
            } else if self.read_unusual(records, record, ends).is_break() {
                return;
            }
        }
        if (end as usize) < text.len() {
            records.fail(end as usize, "a quote is not closed");
        }
    }

    fn read_unusual(
        &self,
        records: &mut Records<'_>,
        record: Span,
        ends: &[u32],
    ) -> ControlFlow<()> {
        let text = records.text;
        let cell = |index| value(text, record.start, ends, index);
        let Some(last_filled) = (0..ends.len()).rfind(|&index| !cell(index).is_empty()) else {
            return ControlFlow::Continue(());
        };
        // Exports add or omit empty cells at the end, but a further value has shifted the rest.
        let (found, width) = (ends.len(), self.width);
        if last_filled >= width || found < width && (found <= self.index || self.header.is_none()) {
            let model = if self.header.is_some() { "header" } else { "first record" };
            return records.refuse(
                record,
                format_args!("the {model} has {width} columns, and this record has {found}"),
            );
        }
        match cell(self.index) {
            key if key.is_empty() => records.push_keyless(record, "the key's cell is empty"),
            key => {
                records.push_copy(record, &key);
                ControlFlow::Continue(())
            }
        }
    }
}
