//! A CronJob's record. Facts that change together share a piece, so that a run rewrites few bytes.

use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::codes::Code;
use super::history::{DayNumber, Days, Entry};
use super::runs::{Failures, OpenRun};
use super::values::{Hash, Instant, Labels, Length, Name, Offset};
use crate::history::{self, History};
use crate::ledger::{self, SavedPeriod, SavedResults, SavedSlots, SavedTiming, Snapshot};
use crate::model::{Wait, WaitReason};

/// Which CronJob it is, and how it is set up.
#[derive(Serialize, Deserialize)]
pub(super) struct Subject {
    uid: Hash,
    identity: Option<Identity>,
    generation: u32,
    timing_fingerprint: Hash,
    owed_since: Instant,
    forbade_until: Option<Instant>,
    suspended_since: Option<Instant>,
    past: Vec<Period>,
}

#[derive(Serialize, Deserialize)]
struct Identity {
    name: Name,
    schedule: CompactString,
    zone: Option<CompactString>,
    severity: CompactString,
    labels: Labels,
    deleted: Option<Instant>,
    created: Instant,
}

#[derive(Serialize, Deserialize)]
struct Period {
    schedule: CompactString,
    zone: Option<CompactString>,
    suspended: bool,
    from: Instant,
    until: Instant,
}

/// Each piece after the first.
#[derive(Serialize, Deserialize)]
pub(super) enum Fact {
    Notes(Notes),
    Failures(Failures),
    /// When a success that no later one outlasted ended, and its duration.
    Longest(Instant, Length),
    Starts(Starts),
    Ends(Ends),
    OpenRun(OpenRun),
    Entry(Entry),
    Days(Days),
}

/// What the start of a run changes.
#[derive(Serialize, Deserialize)]
pub(super) struct Starts {
    settled_through: Instant,
    started_through: Option<Offset>,
    newest_started: Option<Offset>,
    last_start: Option<(Offset, Length)>,
    claims: Vec<Offset>,
}

/// What the end of a run changes.
#[derive(Serialize, Deserialize)]
pub(super) struct Ends {
    base: Instant,
    last_run: Option<(Offset, Length)>,
    success_created: Option<Offset>,
    success_ended: Option<Offset>,
    reported_success: Option<Offset>,
    busy_until: Option<Offset>,
}

/// What most runs leave as it is.
#[derive(Serialize, Deserialize)]
pub(super) struct Notes {
    last_failure: Option<Instant>,
    manual_through: Option<Instant>,
    manual_success: Option<Instant>,
    too_short: Option<Instant>,
    lost_slot: Option<Instant>,
    lost_to_suspension_since: Option<Instant>,
    carried_wait: Option<(Instant, Code<WaitReason>)>,
    acknowledged: Option<Instant>,
    refused_acknowledgement: Option<Instant>,
    successes: u8,
    first_success: Option<Instant>,
    observed_from: Option<DayNumber>,
}

impl Subject {
    pub fn new(snapshot: &Snapshot) -> Self {
        let SavedTiming { generation, fingerprint, owed_since, forbade_until, suspended_since, ref past } =
            snapshot.timing;
        let identity = |ledger::Identity { name, created, deleted, schedule, zone, severity, labels }| Identity {
            name: Name::new(&name),
            schedule,
            zone,
            severity,
            labels,
            deleted: deleted.map(Instant::new),
            created: Instant::new(created),
        };
        let period = |SavedPeriod { schedule, zone, suspended, from, until }| Period {
            schedule,
            zone,
            suspended,
            from: Instant::new(from),
            until: Instant::new(until),
        };
        Self {
            uid: Hash::new(snapshot.uid.0),
            identity: snapshot.identity.clone().map(identity),
            generation: generation.clamp(0, u32::MAX.into()) as u32,
            timing_fingerprint: Hash::new(fingerprint),
            owed_since: Instant::new(owed_since),
            forbade_until: forbade_until.map(Instant::new),
            suspended_since: suspended_since.map(Instant::new),
            past: past.iter().cloned().map(period).collect(),
        }
    }

    fn get(self) -> Snapshot {
        let identity = |Identity { name, schedule, zone, severity, labels, deleted, created }| ledger::Identity {
            name: name.get(),
            created: created.get(),
            deleted: deleted.map(Instant::get),
            schedule,
            zone,
            severity,
            labels,
        };
        let period = |Period { schedule, zone, suspended, from, until }| SavedPeriod {
            schedule,
            zone,
            suspended,
            from: from.get(),
            until: until.get(),
        };
        let timing = SavedTiming {
            generation: self.generation.into(),
            fingerprint: self.timing_fingerprint.get(),
            owed_since: self.owed_since.get(),
            forbade_until: self.forbade_until.map(Instant::get),
            suspended_since: self.suspended_since.map(Instant::get),
            past: self.past.into_iter().map(period).collect(),
        };
        Snapshot { uid: self.uid.uid(), identity: self.identity.map(identity), timing, ..Snapshot::default() }
    }
}

/// Those that a run changes are next to one another, so that a delta has few steps.
pub(super) fn facts(snapshot: &Snapshot) -> Vec<Fact> {
    // Every field is named, so that a new one cannot be left out unnoticed.
    let Snapshot { uid: _, identity: _, timing: _, slots, results, open_runs, history } = snapshot;
    let SavedSlots {
        settled_through,
        started_through,
        newest_started,
        manual_through,
        ref claims,
        busy_until,
        lost_to_suspension_since,
    } = *slots;
    let SavedResults {
        reported_success,
        success_created,
        success_ended,
        manual_success,
        too_short,
        last_failure,
        last_run,
        last_start,
        lost_slot,
        carried_wait,
        acknowledged,
        refused_acknowledgement,
        ref streak,
        ref longest,
        successes,
        first_success,
    } = *results;
    let notes = Notes {
        last_failure: last_failure.map(Instant::new),
        manual_through: manual_through.map(Instant::new),
        manual_success: manual_success.map(Instant::new),
        too_short: too_short.map(Instant::new),
        lost_slot: lost_slot.map(Instant::new),
        lost_to_suspension_since: lost_to_suspension_since.map(Instant::new),
        carried_wait: carried_wait.map(|wait| (Instant::new(wait.since), Code(wait.reason))),
        acknowledged: acknowledged.map(Instant::new),
        refused_acknowledgement: refused_acknowledgement.map(Instant::new),
        successes,
        first_success: first_success.map(Instant::new),
        observed_from: history.days.observed_from().map(DayNumber::new),
    };
    let base = Instant::new(settled_through);
    let starts = Starts {
        settled_through: base,
        started_through: started_through.map(|time| base.offset_to(time)),
        newest_started: newest_started.map(|time| base.offset_to(time)),
        last_start: last_start.map(|(slot, delay)| (base.offset_to(slot), Length::new(delay))),
        claims: claims.iter().map(|&slot| base.offset_to(slot)).collect(),
    };
    let base = Instant::new(last_run.map(|(ended, _)| ended).unwrap_or_default());
    let ends = Ends {
        base,
        last_run: last_run.map(|(ended, duration)| (base.offset_to(ended), Length::new(duration))),
        success_created: success_created.map(|time| base.offset_to(time)),
        success_ended: success_ended.map(|time| base.offset_to(time)),
        reported_success: reported_success.map(|time| base.offset_to(time)),
        busy_until: busy_until.map(|time| base.offset_to(time)),
    };

    let mut facts = vec![Fact::Notes(notes)];
    facts.extend(streak.iter().map(Failures::new).map(Fact::Failures));
    facts.extend(longest.iter().map(|&(ended, duration)| Fact::Longest(Instant::new(ended), Length::new(duration))));
    facts.extend([Fact::Ends(ends), Fact::Starts(starts)]);
    facts.extend(open_runs.iter().map(OpenRun::new).map(Fact::OpenRun));
    facts.extend(history.recent.all().iter().map(Entry::new).map(Fact::Entry));
    facts.extend(Days::pieces(&history.days).into_iter().map(Fact::Days));
    facts
}

/// None if any fact is.
pub(super) fn snapshot(subject: Subject, facts: impl Iterator<Item = Option<Fact>>) -> Option<Snapshot> {
    let mut snapshot = subject.get();
    let (slots, results) = (&mut snapshot.slots, &mut snapshot.results);
    let (mut entries, mut days, mut observed_from) = (Vec::new(), Vec::new(), None);
    for fact in facts {
        match fact? {
            Fact::Notes(notes) => {
                observed_from = notes.observed_from.map(DayNumber::get);
                notes.fill(slots, results);
            }
            Fact::Failures(failures) => results.streak.push(failures.get()),
            Fact::Longest(ended, duration) => results.longest.push((ended.get(), duration.get())),
            Fact::Starts(starts) => starts.fill(slots, results),
            Fact::Ends(ends) => ends.fill(slots, results),
            Fact::OpenRun(run) => snapshot.open_runs.push(run.get()),
            Fact::Entry(entry) => entries.push(entry.get()),
            Fact::Days(piece) => days.extend(piece.get()),
        }
    }
    // The ledger keeps these as they come.
    results.streak.shrink_to_fit();
    results.longest.shrink_to_fit();
    let days = history::Days::new(observed_from, days);
    snapshot.history = Arc::new(History { recent: entries.into_iter().collect(), days });
    Some(snapshot)
}

impl Starts {
    fn fill(self, slots: &mut SavedSlots, results: &mut SavedResults) {
        let time = |offset| self.settled_through.plus(offset);
        slots.settled_through = self.settled_through.get();
        slots.started_through = self.started_through.map(time);
        slots.newest_started = self.newest_started.map(time);
        slots.claims = self.claims.iter().copied().map(time).collect();
        results.last_start = self.last_start.map(|(slot, delay)| (time(slot), delay.get()));
    }
}

impl Ends {
    fn fill(self, slots: &mut SavedSlots, results: &mut SavedResults) {
        let time = |offset| self.base.plus(offset);
        results.last_run = self.last_run.map(|(ended, duration)| (time(ended), duration.get()));
        results.success_created = self.success_created.map(time);
        results.success_ended = self.success_ended.map(time);
        results.reported_success = self.reported_success.map(time);
        slots.busy_until = self.busy_until.map(time);
    }
}

impl Notes {
    fn fill(self, slots: &mut SavedSlots, results: &mut SavedResults) {
        slots.manual_through = self.manual_through.map(Instant::get);
        slots.lost_to_suspension_since = self.lost_to_suspension_since.map(Instant::get);
        results.last_failure = self.last_failure.map(Instant::get);
        results.manual_success = self.manual_success.map(Instant::get);
        results.too_short = self.too_short.map(Instant::get);
        results.lost_slot = self.lost_slot.map(Instant::get);
        results.carried_wait = self.carried_wait.map(|(since, reason)| Wait { since: since.get(), reason: reason.0 });
        results.acknowledged = self.acknowledged.map(Instant::get);
        results.refused_acknowledgement = self.refused_acknowledgement.map(Instant::get);
        results.successes = self.successes;
        results.first_success = self.first_success.map(Instant::get);
    }
}
