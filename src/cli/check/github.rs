//! Findings as the workflow commands that GitHub Actions turns into annotations.

use std::io::{self, Write};

use super::{message, write_summary};
use crate::check::{Level, Review};
use crate::cli::terminal::printable;

pub(super) fn write(review: &Review, out: &mut impl Write) -> io::Result<()> {
    for found in &review.findings {
        let command = match found.finding.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Advice => "notice",
        };
        // A line with no file would be taken for one of the workflow.
        let place = found.place.file.as_ref().map(|file| {
            let file = escape(&printable(file)).replace(':', "%3A").replace(',', "%2C");
            format!("file={file},line={},", found.place.line.unwrap_or(1))
        });
        let (place, id) = (place.unwrap_or_default(), found.finding.id);
        writeln!(out, "::{command} {place}title={id}::{}", escape(&message(found)))?;
    }
    // The runner obeys its older `##[command]` anywhere in a line that is no command itself.
    let mut summary = Vec::new();
    write_summary(review, &mut summary)?;
    out.write_all(String::from_utf8_lossy(&summary).replace("##[", "## [").as_bytes())
}

/// For text that has no line breaks.
fn escape(text: &str) -> String {
    text.replace('%', "%25")
}
