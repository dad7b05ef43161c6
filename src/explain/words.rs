//! Small phrases.

use crate::history::Entry;
use crate::model::{Container, ContainerState, Outcome};
use crate::time::brief;

const MESSAGE_CHARS: usize = 300;
const MOST_NAMES: usize = 3;

pub(super) fn count(number: impl Into<u64>, noun: &str) -> String {
    let number = number.into();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b, c and 16 more`.
pub(super) fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<&str> = names.into_iter().collect();
    match names.split_at_checked(MOST_NAMES).filter(|(_, others)| !others.is_empty()) {
        Some((first, others)) => format!("{} and {} more", first.join(", "), others.len()),
        None => names.join(", "),
    }
}

pub(super) fn quote(reason: &str, message: &str) -> String {
    if message.is_empty() { reason.into() } else { format!("{reason}: {:.MESSAGE_CHARS$}", message.trim()) }
}

/// Joins those that are present.
pub(super) fn sentences(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub(super) fn is_running(container: &Container) -> bool {
    container.state == ContainerState::Running
}

/// What became of a slot or run, such as `failed after 2m (BackoffLimitExceeded), OOMKilled in main, exit code 137`.
pub fn describe_entry(entry: &Entry) -> String {
    let mut text = match entry.outcome {
        None => "active",
        Some(Outcome::Missed) => "missed: no Job was made",
        Some(Outcome::Skipped) => "skipped: an earlier run was still active",
        Some(Outcome::Unknown) => "unknown: no outcome was seen",
        Some(outcome) => outcome.name(),
    }
    .to_string();
    let fault = entry.fault();
    let details = [
        entry.duration.map(|duration| format!(" after {}", brief(duration.into()))),
        entry.reason.map(|reason| format!(" ({reason})")),
        fault.map(|fault| format!(", {}", fault.cause)),
        fault.and_then(|fault| fault.container.as_ref()).map(|container| format!(" in {container}")),
        fault.and_then(|fault| fault.exit_code).map(|code| format!(", exit code {code}")),
        (entry.attempts > 1).then(|| format!(", {} attempts", entry.attempts)),
        entry.disruption().map(|reason| format!(", lost a Pod ({reason})")),
        entry.manual.then(|| ", started by hand".into()),
        entry.acknowledged.then(|| ", acknowledged".into()),
    ];
    text.extend(details.into_iter().flatten());
    text
}
