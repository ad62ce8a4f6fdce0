//! `--column`: finding a table's delimiter, header and key column, and reading its records.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::csv::Cells;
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
    pub(super) column: Column,
    pub(super) delimiter: Option<u8>,
    /// Whether a table has a header although its column is given by number.
    pub(super) has_header: bool,
    pub(super) purpose: Purpose,
    /// The first list's name, delimiter and column names.
    pub(super) first: Option<(String, u8, Vec<String>)>,
}

/// One of a list's first records, as it would be under one delimiter.
#[derive(Clone)]
struct Row {
    /// The file and line.
    place: String,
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
    /// The layout of a list that starts with `text`, or `None` if more must come to tell.
    pub(super) fn find(
        &mut self,
        list: &str,
        text: &[u8],
        is_all: bool,
    ) -> Result<Option<Arc<Table>>> {
        let first_line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
        ensure!(
            !first_line.trim_ascii().contains(&b'\r'),
            "{list}:1: some lines end in a carriage return alone, and some in a line feed"
        );
        let delimiters = self.delimiter.as_ref().map_or(DELIMITERS, std::slice::from_ref);
        let mut rows: Vec<Row> =
            delimiters.iter().flat_map(|&delimiter| top_rows(list, text, delimiter)).collect();
        // Of the readings of one record, the widest comes first.
        rows.sort_by_key(|row| (row.span.start, Reverse(row.cells.len())));
        if rows.is_empty() {
            ensure!(!is_all || text.trim_ascii().is_empty(), "{list}: a quote is not closed");
            return Ok(None);
        }
        let may_wait = !is_all && rows.len() < TOP_RECORDS * delimiters.len();
        let ((row, index), is_header) = match &self.column {
            Column::Name(name) if may_wait && rows.iter().all(|row| row.named(name).is_empty()) => {
                return Ok(None);
            }
            Column::Name(name) => (by_name(&rows, name)?, true),
            &Column::Index(index) => ((by_number(&rows, index)?, index), self.has_header),
        };
        if is_header && self.purpose == Purpose::Print {
            self.check_like_the_first(list, &row)?;
        }
        Ok(Some(Arc::new(Table {
            delimiter: row.delimiter,
            header: is_header.then(|| text[row.span.range()].to_vec()),
            body_start: if is_header { row.span.end } else { 0 },
            index,
            width: row.cells.len(),
        })))
    }

    fn check_like_the_first(&mut self, list: &str, header: &Row) -> Result<()> {
        let names: Vec<String> = header.cells.iter().map(|cell| cell.to_lowercase()).collect();
        let (first, delimiter, first_names) =
            self.first.get_or_insert_with(|| (list.into(), header.delimiter, names.clone()));
        ensure!(
            *delimiter == header.delimiter && *first_names == names,
            "{}: the header differs from that of {first}, so the records make no one table",
            header.place
        );
        Ok(())
    }
}

/// The header, which is the first record to have the name, and the name's column.
fn by_name(rows: &[Row], name: &str) -> Result<(Row, usize)> {
    let Some(header) = rows.iter().find(|row| !row.named(name).is_empty()) else {
        let likely = rows.iter().min_by_key(|row| Reverse(row.filled())).unwrap_or(&rows[0]);
        let names: String = format!("{:?}", likely.cells).chars().take(400).collect();
        bail!("{}: no column is named {name:?} among {names}", likely.place);
    };
    let [index] = header.named(name)[..] else {
        bail!("{}: several columns are named {name:?}", header.place);
    };
    // Otherwise a value that happens to be the name would hide the records above it.
    let mut above = rows.iter().filter(|row| row.span.start < header.span.start);
    let is_title = |row: &Row| row.delimiter != header.delimiter || row.filled() < header.filled();
    if let Some(row) = above.find(|row| !is_title(row)) {
        bail!(
            "{}: this is as wide as the header at {}, so it may be no title; remove it, or name \
             one of its columns",
            row.place,
            header.place
        );
    }
    Ok((header.clone(), index))
}

/// The first record, which must show the delimiter since there is no name to look for.
fn by_number(rows: &[Row], index: usize) -> Result<Row> {
    let (first, is_split) = (&rows[0], |row: &&Row| row.cells.len() > 1);
    let readings: Vec<&Row> =
        rows.iter().filter(is_split).filter(|row| row.span.start == first.span.start).collect();
    let row = match (readings.iter().find(|row| row.delimiter == b'\t'), &readings[..]) {
        (Some(&row), _) | (None, &[row]) => row.clone(),
        // A title has no delimiter. A later record's makes that record too wide, and so tells.
        (None, []) => Row {
            delimiter: rows.iter().find(is_split).unwrap_or(first).delimiter,
            ..first.clone()
        },
        (None, [one, other, ..]) => bail!(
            "{}: both {:?} and {:?} could separate the columns; choose with --delimiter",
            first.place,
            char::from(one.delimiter),
            char::from(other.delimiter)
        ),
    };
    ensure!(
        index < row.cells.len(),
        "{}: there is no column {}, only {}; if this is a title, give the column's name",
        row.place,
        index + 1,
        row.cells.len()
    );
    Ok(row)
}

fn top_rows(list: &str, text: &[u8], delimiter: u8) -> Vec<Row> {
    let cells = Cells::of(text, delimiter);
    let is_filled = |&(start, ends): &(u32, &[u32])| {
        (0..ends.len()).any(|index| !cells.value(text, start, ends, index).is_empty())
    };
    let row = |(start, ends): (u32, &[u32])| {
        let cell =
            |index| String::from_utf8_lossy(&cells.value(text, start, ends, index)).trim().into();
        let place = format!("{list}:{}", count_lines(&text[..start as usize]) + 1);
        let span = Span { start, end: ends[ends.len() - 1] + 1 };
        Row { place, delimiter, span, cells: (0..ends.len()).map(cell).collect() }
    };
    cells.records().filter(is_filled).take(TOP_RECORDS).map(row).collect()
}

impl Table {
    /// Returns the number of lines.
    pub(super) fn read(&self, records: &mut Records<'_>, starts_list: bool) -> u64 {
        let cells = Cells::of(records.text, self.delimiter);
        self.read_cells(records, &cells, starts_list);
        cells.lines
    }

    fn read_cells(&self, records: &mut Records<'_>, cells: &Cells, starts_list: bool) {
        let text = records.text;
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
                && let Cow::Borrowed(key @ [_, ..]) = cells.value(text, start, ends, self.index)
            {
                records.push(record, key);
            } else if self.read_unusual(records, cells, record, ends).is_break() {
                return;
            }
        }
        if (end as usize) < text.len() {
            records.fail(end as usize, "a quote is not closed");
        }
    }

    #[cold]
    fn read_unusual(
        &self,
        records: &mut Records<'_>,
        cells: &Cells,
        record: Span,
        ends: &[u32],
    ) -> ControlFlow<()> {
        let text = records.text;
        let cell = |index| cells.value(text, record.start, ends, index);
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
