//! Patterns in the last runs that no single verdict shows.

use super::WAIT;
use crate::history::{Entry, RECENT_LENGTH};
use crate::model::Outcome;
use crate::report::Report;
use crate::time::{MINUTE, Seconds, Time};

const FLAKY_FROM: usize = RECENT_LENGTH / 2;
const FLAKY_DOWN_TO: usize = RECENT_LENGTH / 4;
/// How many earlier successes it takes to know what is usual.
const USUAL_SUCCESSES: usize = 7;
/// Shorter runs vary too much for their duration to mean anything.
const SHORTEST_USUAL: Seconds = 5 * MINUTE;
const UNUSUAL_FACTOR: Seconds = 10;

/// When its runs came to be flaky, if they are.
pub(super) fn flaky_since(report: &Report, was_flaky: bool) -> Option<Time> {
    let entries = report.history.recent.latest();
    if report.cronjob.suspended || entries.iter().filter(|entry| is_failure(entry)).count() < FLAKY_DOWN_TO {
        return None;
    }
    let tolerated = report.cronjob.settings.tolerate as usize;
    let (mut untolerated, mut unnoticed, mut since) = (0, 0, None);
    for spell in entries.split_inclusive(is_success) {
        let failures: Vec<&Entry> = spell.iter().filter(|entry| is_failure(entry)).collect();
        let Some(first_untolerated) = failures.get(tolerated) else { continue };
        untolerated += failures.len();
        let recovered = spell.last().filter(|entry| is_success(entry)).map(end_of);
        if recovered.is_some_and(|recovered| recovered - end_of(first_untolerated) < WAIT) {
            unnoticed += failures.len();
        }
        if unnoticed >= FLAKY_FROM {
            since = since.or(recovered);
        }
    }
    // Spells of any length keep it up, since getting worse is no recovery.
    if was_flaky && untolerated >= FLAKY_DOWN_TO { since.or(report.last_failure) } else { since }
}

/// When the newest scheduled success ended, if it took a fraction of what every one before it did.
pub(super) fn unusually_fast_since(report: &Report) -> Option<Time> {
    let successes = report.history.recent.latest().iter().filter(|entry| is_success(entry) && !entry.manual);
    let mut newest_first = successes.rev().filter_map(|entry| Some((end_of(entry), Seconds::from(entry.duration?))));
    let (ended, duration) = newest_first.next()?;
    let earlier = newest_first.map(|(_, duration)| duration);
    let shortest = earlier.clone().min()?;
    let is_unusual =
        shortest >= SHORTEST_USUAL && duration * UNUSUAL_FACTOR < shortest && earlier.count() >= USUAL_SUCCESSES;
    let is_acknowledged = report.notes.acknowledged.is_some_and(|acknowledged| ended <= acknowledged);
    (is_unusual && !is_acknowledged).then_some(ended)
}

fn is_success(entry: &Entry) -> bool {
    entry.outcome == Some(Outcome::Succeeded)
}

fn is_failure(entry: &Entry) -> bool {
    entry.outcome == Some(Outcome::Failed) && !entry.manual && !entry.acknowledged
}

fn end_of(entry: &Entry) -> Time {
    entry.ended().unwrap_or(entry.time)
}
