//! Where each slot and run is written down: the counters, the history, and the event that the log and alerts follow.

use std::sync::{Arc, LazyLock};

use jiff::tz::TimeZone;
use tracing::debug;

use super::events::{Event, Settled};
use crate::history::{Day, Entry, History, RECENT_LENGTH};
use crate::model::{CronJob, Disruption, Outcome};
use crate::report::Counters;
use crate::schedule::{Schedule, Span};
use crate::time::{Date, Time};

/// More slots than this that are settled together make one event.
const LONGEST_TOLD_APART: u64 = 10;

/// It does not know what is new: [`super::slots::Slots`] does, and the caller settles each thing once.
pub(super) struct Tally {
    counters: Arc<Counters>,
    history: Arc<History>,
    /// False until the CronJob's first sync, so that nothing from before it is counted.
    counting: bool,
}

/// What settling needs besides the thing itself.
pub(super) struct Settling<'a> {
    pub cronjob: &'a Arc<CronJob>,
    pub zone: &'a TimeZone,
    pub first_day_kept: Date,
    /// None for what was over before the CronJob was first seen.
    pub events: Option<&'a mut Vec<Event>>,
}

impl Settling<'_> {
    fn announce(&mut self, entry: Entry, first: Time, count: u64, corrects: bool) {
        let Some(events) = &mut self.events else { return };
        debug!(cronjob = %self.cronjob.name, slot = %entry.time, count, outcome = ?entry.outcome, "settled");
        events.push(Event::Settled(Settled { cronjob: self.cronjob.clone(), entry, first, count, corrects }));
    }
}

impl Tally {
    pub fn new(history: Arc<History>, counting: bool) -> Self {
        static ZEROS: LazyLock<Arc<Counters>> = LazyLock::new(Arc::default);
        Self { counters: ZEROS.clone(), history, counting }
    }

    pub fn counters(&self) -> &Arc<Counters> {
        &self.counters
    }

    pub fn history(&self) -> &Arc<History> {
        &self.history
    }

    pub fn is_counting(&self) -> bool {
        self.counting
    }

    pub fn start_counting(&mut self) {
        self.counting = true;
    }

    fn count(&mut self, add: impl FnOnce(&mut Counters)) {
        if self.counting {
            add(Arc::make_mut(&mut self.counters));
        }
    }

    pub fn count_outcome(&mut self, outcome: Outcome, manual: bool) {
        self.count(|counters| match manual {
            true => *counters.manual.entry(outcome).or_default() += 1,
            false => counters.scheduled[outcome as usize] += 1,
        });
    }

    pub fn count_retries(&mut self, retries: u16) {
        self.count(|counters| counters.retries += u64::from(retries));
    }

    pub fn count_disruption(&mut self, disruption: Disruption) {
        self.count(|counters| *counters.disruptions.entry(disruption).or_default() += 1);
    }

    /// Brings the record of a slot or run up to date, settled or not.
    pub fn show(&mut self, entry: Entry) {
        if !self.history.recent.has(&entry) {
            Arc::make_mut(&mut self.history).recent.record(entry);
        }
    }

    pub fn acknowledge(&mut self, time: Time) {
        if self.history.recent.has_unacknowledged(time) {
            Arc::make_mut(&mut self.history).recent.acknowledge(time);
        }
    }

    /// Settles a run, or a started slot whose run was never seen.
    pub fn settle(&mut self, entry: Entry, corrects: bool, settling: &mut Settling) {
        debug_assert!(entry.outcome.is_some());
        let entry = self.history.recent.find(&entry).map_or(entry.clone(), |known| known.joined(&entry));
        let date = Date::of(entry.time, settling.zone);
        if date >= settling.first_day_kept {
            Arc::make_mut(&mut self.history).days.add([(date, Day::of_entry(&entry))]);
        }
        self.show(entry.clone());
        let time = entry.time;
        settling.announce(entry, time, 1, corrects);
    }

    /// Takes back what was settled of a slot, since its run has turned up after all. A counter cannot go back.
    pub fn unsettle(&mut self, entry: &Entry, zone: &TimeZone) {
        let history = Arc::make_mut(&mut self.history);
        history.days.subtract(Date::of(entry.time, zone), Day::of_entry(entry));
        history.recent.remove(entry);
    }

    /// Settles the slots of `span`, which follow `after` and got no run. With no outcome, a suspension took them.
    pub fn settle_unstarted(
        &mut self,
        schedule: &Schedule,
        (after, span): (Time, Span),
        outcome: Option<Outcome>,
        settling: &mut Settling,
    ) {
        let (Some(first), Some(last)) = (schedule.next(after), span.last) else { return };
        let zone = settling.zone;
        let dates = (Date::of(first, zone).max(settling.first_day_kept).0..=Date::of(last, zone).0).map(Date);
        let days = dates.map(|date| {
            let mut day = Day::default();
            let count = match outcome {
                Some(outcome) => day.count_mut(outcome),
                None => &mut day.suspended,
            };
            *count = schedule.span(after.max(date.start(zone) - 1), last.min((date + 1).start(zone) - 1)).count;
            (date, day)
        });
        Arc::make_mut(&mut self.history).days.add(days);

        let Some(outcome) = outcome else { return };
        self.count(|counters| counters.scheduled[outcome as usize] += span.count);
        for slot in schedule.newest(after, last, RECENT_LENGTH as u64) {
            self.show(Entry::of_slot(slot, outcome));
            if span.count <= LONGEST_TOLD_APART {
                settling.announce(Entry::of_slot(slot, outcome), slot, 1, false);
            }
        }
        if span.count > LONGEST_TOLD_APART {
            settling.announce(Entry::of_slot(last, outcome), first, span.count, false);
        }
    }

    /// Keeps the days from `first_kept` on, and notes that those from `observed` on are being watched.
    pub fn keep_days(&mut self, first_kept: Date, observed: Date) {
        if self.history.days.observed_from().is_none() {
            Arc::make_mut(&mut self.history).days.observe_from(observed);
        }
        if self.history.days.reaches_before(first_kept) {
            Arc::make_mut(&mut self.history).days.drop_before(first_kept);
        }
    }

    /// Takes what another replica has settled before `open`, from when on it may have settled what this one has not.
    pub fn merge(&mut self, other: &History, open: Time, zone: &TimeZone) {
        let days = self.history.days.merged(&other.days, Date::of(open, zone));
        if days != self.history.days {
            Arc::make_mut(&mut self.history).days = days;
        }
        for entry in other.recent.all().iter().filter(|entry| entry.outcome.is_some() && entry.time < open) {
            // Where they are level, this replica's own account stays, so that two do not swap theirs for ever.
            self.show(self.history.recent.find(entry).map_or(entry.clone(), |own| entry.joined(own)));
        }
    }
}
