//! The simulator's own account of one CronJob, kept with none of the ledger's code.

use std::collections::BTreeMap;

use cronjob_exporter::history::Day;
use cronjob_exporter::model::{Cause, Ending, Outcome};
use cronjob_exporter::time::{Date, Time};
use jiff::tz::TimeZone;

use super::job::Job;

#[derive(Default)]
pub struct Truth {
    /// Owed slots after the newest started one, each with the outcome that it has if it never starts.
    pub unstarted: Vec<(Time, Outcome)>,
    pub owed_since: Time,
    pub last_success: Option<Time>,
    pub success_created: Time,
    /// The creation, end and cause of each failed scheduled run that no success has superseded.
    pub streak: Vec<(Time, Time, Option<Cause>)>,
    pub busy_until: Time,
    pub past: Past,
}

/// What belongs to the name, and so outlives the CronJob.
#[derive(Default)]
pub struct Past {
    /// Slots that got no run.
    pub lost: BTreeMap<Time, Outcome>,
    /// What each run adds to its day, with its slot or creation.
    pub runs: Vec<(Time, Day)>,
}

impl Truth {
    pub fn note_ending(&mut self, job: &Job, ending: Ending) {
        let (created, ended, succeeded) = (job.run.created, ending.time(), ending.reason().is_none());
        let mut day = Day { retries: u64::from(job.retries), ..Day::default() };
        match (job.slot.is_some(), succeeded) {
            (true, true) => {
                let seconds = (ended - created) as u64;
                day = Day { succeeded: 1, total_seconds: seconds, longest_seconds: seconds, ..day };
            }
            (true, false) => {
                day.failed = 1;
                self.streak.push((created, ended, job.cause.filter(|_| ended == job.ends)));
            }
            (false, true) => day.manual_succeeded = 1,
            (false, false) => day.manual_failed = 1,
        }
        self.past.runs.push((job.slot.unwrap_or(created), day));
        if succeeded {
            (self.last_success, self.success_created) = (Some(ended), self.success_created.max(created));
        }
        if job.slot.is_some() {
            self.busy_until = ended;
        }
        let success = (self.success_created, self.last_success.unwrap_or_default());
        self.streak.retain(|&(created, ended, _)| (created, ended) >= success);
    }

    pub fn give_up_unstarted(&mut self) {
        self.past.lost.extend(self.unstarted.drain(..));
    }
}

impl Past {
    pub fn days(&self, zone: &TimeZone) -> BTreeMap<Date, Day> {
        let mut days: BTreeMap<Date, Day> = BTreeMap::new();
        for &(time, day) in &self.runs {
            *days.entry(Date::of(time, zone)).or_default() += day;
        }
        for (&slot, &outcome) in &self.lost {
            *days.entry(Date::of(slot, zone)).or_default().count_mut(outcome) += 1;
        }
        days
    }
}
