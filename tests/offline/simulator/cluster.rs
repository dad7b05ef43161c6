//! One CronJob under a model of the CronJob and Job controllers, with its own account of what happened.

use std::collections::VecDeque;
use std::sync::Arc;

use cronjob_exporter::model::{Concurrency, CronJob, Ending, FailureReason, Observation, Run, SlotHint, Uid};
use cronjob_exporter::schedule::{Schedule, Zones};
use cronjob_exporter::time::{HOUR, MINUTE, Time};
use fastrand::Rng;
use jiff::tz::TimeZone;

use crate::story::{deleted, seen};

const SCHEDULES: [&str; 8] = [
    "*/20 * * * *",
    "7 * * * *",
    "30 2 * * *",
    "0 9 * * 1-5",
    "0,25 0-3 * * *",
    "15 */6 * * *",
    "0 0 1,15 * 3",
    "@every 47m",
];
const ZONES: [&str; 5] = ["UTC", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"];

pub struct Job {
    pub run: Run,
    pub slot: Option<Time>,
    due: Ending,
}

#[derive(Default)]
pub struct Truth {
    /// Owed slots after the newest started one, and whether `Forbid` held each back.
    pub unstarted: Vec<(Time, bool)>,
    /// Those that can no longer start.
    pub lost: Vec<(Time, bool)>,
    /// Slots that were final once the CronJob was edited, and that the controller then started all the same.
    pub started_after_all: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub last_success: Option<Time>,
    /// The creation and end of each failed scheduled run that no success has superseded.
    pub streak: Vec<(Time, Time)>,
    success_created: Time,
    busy_until: Time,
}

pub struct Cluster {
    pub cronjob: CronJob,
    pub jobs: Vec<Job>,
    pub truth: Truth,
    pub controller_up: bool,
    /// The CronJob stream and the Job stream, with the time of each change.
    pub streams: [VecDeque<(Observation, Time)>; 2],
    history_limit: usize,
    failure_percent: u8,
    /// The newest slot that has come, owed or not, if it has no run.
    due: Option<Time>,
    /// The controller searches from slot to slot.
    searched_from: Time,
    pub now: Time,
    random: Rng,
}

impl Cluster {
    pub fn new(mut random: Rng, now: Time, healthy: bool) -> Self {
        let mut cronjob = crate::story::cronjob("* * * * *", now);
        cronjob.concurrency = random.choice(Concurrency::ALL).copied().unwrap();
        Arc::make_mut(&mut cronjob.settings).tolerate = random.choice([0, 0, 0, 2]).unwrap();
        let mut cluster = Self {
            cronjob,
            jobs: Vec::new(),
            truth: Truth::default(),
            controller_up: true,
            streams: Default::default(),
            history_limit: random.choice([0, 0, 1, 3]).unwrap(),
            failure_percent: if healthy { 0 } else { random.choice([5, 40, 95]).unwrap() },
            due: None,
            searched_from: now,
            now,
            random,
        };
        cluster.choose_schedule();
        cluster.publish_cronjob();
        cluster
    }

    fn choose_schedule(&mut self) {
        let (text, zone) = (self.random.choice(SCHEDULES).unwrap(), self.random.choice(ZONES).unwrap());
        (self.cronjob.schedule_text, self.cronjob.zone_text) = (text.into(), Some(zone.into()));
        self.cronjob.pattern = Zones::default().resolve(text, Some(zone));
        self.cronjob.starting_deadline =
            self.random.choice([None, None, Some(200)]).unwrap().filter(|_| !text.starts_with('@'));
    }

    fn schedule(&self) -> Schedule {
        self.cronjob.schedule(&TimeZone::UTC, self.cronjob.last_schedule.unwrap_or(self.cronjob.created)).unwrap()
    }

    pub fn next_event(&self) -> Time {
        let ends = self.jobs.iter().filter(|job| job.run.ending.is_none()).map(|job| job.due.time());
        ends.chain(self.schedule().next(self.searched_from)).min().unwrap()
    }

    /// `time` must not be past [`Self::next_event`].
    pub fn run_until(&mut self, time: Time) {
        let slot = self.schedule().next(self.searched_from).filter(|&slot| slot == time);
        self.now = time;
        for index in 0..self.jobs.len() {
            if self.jobs[index].run.ending.is_none() && self.jobs[index].due.time() == time {
                (self.jobs[index].run.ending, self.jobs[index].run.activity) = (Some(self.jobs[index].due), None);
                self.note_ending(index, self.jobs[index].due);
                self.streams[1].push_back((seen(self.jobs[index].run.clone()), time));
            }
        }
        if let Some(slot) = slot {
            (self.due, self.searched_from) = (Some(slot), slot);
            let blocked = self.cronjob.concurrency == Concurrency::Forbid
                && (self.blocker().is_some() || self.truth.busy_until >= slot);
            self.truth.unstarted.extend((!self.cronjob.suspended).then_some((slot, blocked)));
        }
        self.reconcile();
    }

    fn blocker(&self) -> Option<usize> {
        self.jobs.iter().position(|job| job.slot.is_some() && job.run.ending.is_none())
    }

    fn note_ending(&mut self, index: usize, ending: Ending) {
        let (job, truth) = (&self.jobs[index], &mut self.truth);
        if let Ending::Succeeded(time) = ending {
            (truth.last_success, truth.success_created) = (Some(time), truth.success_created.max(job.run.created));
        }
        if job.slot.is_some() {
            truth.busy_until = ending.time();
            truth.succeeded += u64::from(matches!(ending, Ending::Succeeded(_)));
            truth.failed += u64::from(matches!(ending, Ending::Failed(..)));
            truth.streak.extend(matches!(ending, Ending::Failed(..)).then_some((job.run.created, ending.time())));
        }
        truth.streak.retain(|&failure| failure >= (truth.success_created, truth.last_success.unwrap_or_default()));
    }

    fn reconcile(&mut self) {
        if !self.controller_up {
            return;
        }
        let before = (self.cronjob.last_schedule, self.cronjob.last_success, self.cronjob.active.clone());
        self.cronjob.last_success = self.truth.last_success;
        for succeeded in [true, false] {
            let of_kind =
                |job: &Job| job.run.ending.is_some_and(|ending| matches!(ending, Ending::Succeeded(_)) == succeeded);
            while self.jobs.iter().filter(|job| of_kind(job)).count() > self.history_limit {
                self.delete(self.jobs.iter().position(of_kind).unwrap());
            }
        }
        let in_time = |slot: &Time| self.cronjob.starting_deadline.is_none_or(|deadline| self.now <= *slot + deadline);
        let held_back = self.cronjob.concurrency == Concurrency::Forbid && self.blocker().is_some();
        if let Some(slot) = self.due.filter(in_time).filter(|_| !self.cronjob.suspended && !held_back) {
            self.start_slot(slot);
        }
        self.cronjob.active = self
            .jobs
            .iter()
            .filter(|job| job.slot.is_some() && job.run.ending.is_none())
            .map(|job| job.run.uid)
            .collect();
        if before != (self.cronjob.last_schedule, self.cronjob.last_success, self.cronjob.active.clone()) {
            self.publish_cronjob();
        }
    }

    fn start_slot(&mut self, slot: Time) {
        if let Some(index) = self.blocker().filter(|_| self.cronjob.concurrency == Concurrency::Replace) {
            self.note_ending(index, Ending::Failed(self.now, FailureReason::Replaced));
            self.delete(index);
        }
        let truth = &mut self.truth;
        truth.started_after_all += u64::from(truth.lost.last().is_some_and(|&(lost, _)| lost == slot));
        truth.lost.extend(truth.unstarted.drain(..).filter(|&(other, _)| other != slot));
        (self.due, self.cronjob.last_schedule) = (None, Some(slot));
        self.start_job(Some(slot));
    }

    pub fn start_job(&mut self, slot: Option<Time>) {
        let next_slot = self.schedule().next(self.searched_from).unwrap();
        let longest = match self.cronjob.concurrency {
            Concurrency::Replace if self.failure_percent == 0 => (next_slot - self.now).min(10 * MINUTE),
            _ if self.failure_percent == 0 => 50 * MINUTE,
            _ => self.random.choice([MINUTE, 30 * MINUTE, 3 * HOUR]).unwrap(),
        };
        let end = self.now + self.random.i64(1..=longest);
        let fails = self.random.u8(..100) < self.failure_percent;
        let run = Run {
            uid: Uid(self.random.u64(..)),
            created: self.now,
            active_since: self.now,
            slot_hint: slot.map_or(SlotHint::None, SlotHint::Annotation),
            activity: Some(Box::default()),
            ..Run::default()
        };
        self.streams[1].push_back((seen(run.clone()), self.now));
        let due = if fails { Ending::Failed(end, FailureReason::BackoffLimitExceeded) } else { Ending::Succeeded(end) };
        self.jobs.push(Job { run, slot, due });
    }

    fn delete(&mut self, index: usize) {
        self.streams[1].push_back((deleted(self.jobs.remove(index).run), self.now));
    }

    /// Suspends, resumes or reschedules.
    pub fn edit(&mut self, reschedule: bool) {
        let before = self.cronjob.timing_fingerprint();
        if self.cronjob.suspended || !reschedule {
            self.cronjob.suspended = !self.cronjob.suspended;
        } else {
            let deadline = self.cronjob.starting_deadline;
            self.choose_schedule();
            if self.cronjob.timing_fingerprint() == before {
                self.cronjob.starting_deadline = deadline;
                return;
            }
            self.due = self.schedule().span(self.cronjob.last_schedule.unwrap_or(self.cronjob.created), self.now).last;
        }
        self.truth.lost.append(&mut self.truth.unstarted);
        self.searched_from = self.now;
        self.cronjob.generation += 1;
        self.cronjob.timing_edited = Some(self.now);
        self.publish_cronjob();
        self.reconcile();
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.iter().all(|job| job.run.ending.is_some())
    }

    fn publish_cronjob(&mut self) {
        self.streams[0].push_back((Observation::CronJob(Box::new(self.cronjob.clone())), self.now));
    }
}
