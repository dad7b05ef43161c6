//! What `runs`, `report` and `schedule` share: where the rows come from, and how they are printed.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use tracing::warn;

use super::args::Common;
use super::input::Input;
use super::terminal::printable;
use crate::views::answer::{Answer, Head, Paging, Query};
use crate::views::table::is_unprintable;

const COLUMN_GAP: usize = 2;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum TableFormat {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Csv,
}

/// From the cluster or the files, with the checkpoint if one is named.
pub async fn answer_here<Q: Query>(query: &Q, flags: Common) -> Result<Answer<Q::Row>> {
    let input = Input::open(flags).await?;
    input.read_for_verdicts().await?;
    let selection = input.monitor.selection().unwrap_or_default();
    query.rows(selection, input.monitor.site().clone(), Paging::ALL).map_err(|error| anyhow!(error))
}

/// Notices follow the text. Beside JSON and CSV they go to stderr, where whoever redirects the rows still sees them.
pub fn print<Q: Query, W: Write>(
    query: &Q,
    answer: Answer<Q::Row>,
    format: TableFormat,
    out: &mut W,
    print_text: impl FnOnce(Answer<Q::Row>, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    let head = answer.head.clone();
    let mut chunks = match format {
        TableFormat::Json => query.json(answer),
        TableFormat::Csv => query.csv(answer),
        TableFormat::Text => {
            print_text(answer, out)?;
            return head.notices.iter().try_for_each(|notice| writeln!(out, "Note: {}", printable(notice)));
        }
    };
    warn_of_notices(&head);
    chunks.try_for_each(|chunk| out.write_all(&chunk))
}

pub fn warn_of_notices(head: &Head) {
    head.notices.iter().for_each(|notice| warn!("{}", printable(notice)));
}

/// Text in aligned columns. All its cells share one buffer, since there may be millions.
pub struct TextTable {
    header: &'static [&'static str],
    text: String,
    ends: Vec<usize>,
    /// Of the cells below the header.
    widths: Vec<usize>,
}

impl TextTable {
    pub fn new(header: &'static [&'static str]) -> Self {
        Self { header, text: String::new(), ends: Vec::new(), widths: vec![0; header.len()] }
    }

    /// Cells fill each row from the left.
    pub fn cell(&mut self, value: impl Display) -> &mut Self {
        let start = self.text.len();
        write!(self.text, "{value}").expect("a String takes any write");
        if self.text[start..].contains(is_unprintable) {
            let safe = printable(&self.text.split_off(start));
            self.text.push_str(&safe);
        }
        let width = &mut self.widths[self.ends.len() % self.header.len()];
        *width = self.text[start..].chars().count().max(*width);
        self.ends.push(self.text.len());
        self
    }

    pub fn maybe(&mut self, value: Option<impl Display>) -> &mut Self {
        match value {
            Some(value) => self.cell(value),
            None => self.cell(""),
        }
    }

    /// Without the columns that are empty in every row. With no rows it prints nothing.
    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        debug_assert!(self.ends.len().is_multiple_of(self.header.len()), "the last row is whole");
        if self.ends.is_empty() {
            return Ok(());
        }
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        let cells = starts.zip(&self.ends).map(|(start, &end)| &self.text[start..end]);
        let mut line = String::new();
        for (cell, column) in self.header.iter().copied().chain(cells).zip((0..self.header.len()).cycle()) {
            if self.widths[column] > 0 {
                let width = self.widths[column].max(self.header[column].len()) + COLUMN_GAP;
                line.push_str(cell);
                line.extend(std::iter::repeat_n(' ', width - cell.chars().count()));
            }
            if column + 1 == self.header.len() {
                writeln!(out, "{}", line.trim_end())?;
                line.clear();
            }
        }
        writeln!(out)
    }
}

/// `2027-01-12 10:30:00`, under a header that says UTC.
pub fn clock(time: jiff::Timestamp) -> impl Display {
    time.strftime("%F %T")
}

/// `1 slot` or `2 slots`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
