//! Writes the per-CronJob families in Prometheus' text format. `prometheus::TextEncoder` alone would take the whole
//! time budget of a scrape, since it needs every label of every series allocated first.

use std::io::Write;
use std::sync::Arc;

use compact_str::{CompactString, format_compact};

use super::families::{FAMILIES, Family, Series};
use crate::report::Report;

/// A chunk has one family's samples of this many CronJobs, so that a change to one leaves the others as they were.
const CRONJOBS_IN_CHUNK: usize = 16 * BATCH;
const USUAL_CHUNK_BYTES: usize = 64 << 10;
const BATCH: usize = 32;

/// Yields the text in chunks, so that a scrape never holds all of it.
pub(super) struct Chunks {
    reports: Vec<Arc<Report>>,
    /// Each CronJob's `{namespace="…",cronjob="…"`, escaped once and laid end to end.
    identities: Vec<u8>,
    bounds: Vec<usize>,
    family: usize,
    report: usize,
    announced: bool,
}

impl Chunks {
    pub fn new(reports: Vec<Arc<Report>>) -> Self {
        let lengths = reports.iter().map(|report| report.cronjob.name.namespace.len() + report.cronjob.name.name.len());
        let mut identities =
            Vec::with_capacity(lengths.map(|length| length + r#"{namespace="",cronjob="""#.len()).sum());
        let mut bounds = vec![0];
        for report in &reports {
            write_label(&mut identities, b'{', "namespace", &report.cronjob.name.namespace);
            write_label(&mut identities, b',', "cronjob", &report.cronjob.name.name);
            bounds.push(identities.len());
        }
        Self { reports, identities, bounds, family: 0, report: 0, announced: false }
    }
}

impl Iterator for Chunks {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        let mut text = Vec::with_capacity(USUAL_CHUNK_BYTES);
        while let Some(family) = FAMILIES.get(self.family) {
            let batch = &self.reports[self.report..self.reports.len().min(self.report + BATCH)];
            let identities = self.bounds[self.report..].array_windows().map(|&[from, to]| &self.identities[from..to]);
            let mut out = Samples { text: &mut text, family, identity: &[], announced: &mut self.announced };
            match family.series {
                Series::Single(read) => {
                    // Read together, so that their cache misses can overlap.
                    let values: [_; BATCH] = std::array::from_fn(|index| read(batch.get(index)?));
                    for (value, identity) in values.into_iter().zip(identities) {
                        out.identity = identity;
                        value.into_iter().for_each(|value| out.labelled(&[], value));
                    }
                }
                Series::Labelled(write) => {
                    for (report, identity) in batch.iter().zip(identities) {
                        out.identity = identity;
                        write(report, &mut out);
                    }
                }
            }
            self.report += batch.len();
            if self.report == self.reports.len() {
                (self.family, self.report, self.announced) = (self.family + 1, 0, false);
            }
            if self.report.is_multiple_of(CRONJOBS_IN_CHUNK) && !text.is_empty() {
                break;
            }
        }
        Some(text).filter(|text| !text.is_empty())
    }
}

/// Where one CronJob's samples of one family go.
pub(super) struct Samples<'a> {
    text: &'a mut Vec<u8>,
    family: &'a Family,
    identity: &'a [u8],
    announced: &'a mut bool,
}

impl Samples<'_> {
    /// `labels` are the values of the family's labels, in order.
    pub fn labelled(&mut self, labels: &[&str], value: impl itoa::Integer) {
        self.labelled_and(labels, &[], value);
    }

    pub fn labelled_and(
        &mut self,
        labels: &[&str],
        more: &[(CompactString, CompactString)],
        value: impl itoa::Integer,
    ) {
        self.write(labels, more, itoa::Buffer::new().format(value));
    }

    pub fn ratio(&mut self, value: f64) {
        // Most are 1, and writing a float takes longer than all the rest of a line.
        if value == 1.0 { self.write(&[], &[], "1") } else { self.write(&[], &[], &format_compact!("{value}")) }
    }

    fn write(&mut self, labels: &[&str], more: &[(CompactString, CompactString)], value: &str) {
        let Family { name, help, .. } = self.family;
        if !std::mem::replace(self.announced, true) {
            writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {}", self.family.kind())
                .expect("a Vec takes any write");
        }
        self.text.extend_from_slice(name.as_bytes());
        self.text.extend_from_slice(self.identity);
        self.family.labels.iter().zip(labels).for_each(|(name, value)| write_label(self.text, b',', name, value));
        more.iter().for_each(|(name, value)| write_label(self.text, b',', name, value));
        self.text.extend_from_slice(b"} ");
        self.text.extend_from_slice(value.as_bytes());
        self.text.push(b'\n');
    }
}

pub(super) fn write_label(text: &mut Vec<u8>, separator: u8, name: &str, value: &str) {
    text.push(separator);
    text.extend_from_slice(name.as_bytes());
    text.extend_from_slice(b"=\"");
    if value.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\') {
        text.extend_from_slice(value.as_bytes());
    } else {
        // The format allows other control characters, but `metrics` prints to terminals.
        let escaped =
            value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace(char::is_control, "\u{fffd}");
        text.extend_from_slice(escaped.as_bytes());
    }
    text.push(b'"');
}
