//! One CronJob under a model of the CronJob controller, the Job controller and a kubelet.

use std::sync::Arc;

use cronjob_exporter::model::*;
use cronjob_exporter::schedule::{Schedule, Zones};
use cronjob_exporter::time::{HOUR, MINUTE, Seconds, Time};
use fastrand::Rng;
use jiff::tz::TimeZone;

use super::job::{Job, Odds};
use super::truth::Truth;

const SCHEDULES: [&str; 7] =
    ["7 */2 * * *", "30 2 * * *", "0 9 * * 1-5", "0,25 0-3 * * *", "15 */6 * * *", "0 0 1,15 * 3", "@every 167m"];
const ZONES: [&str; 5] = ["UTC", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"];
pub const MAX_DURATION: Seconds = 2 * HOUR;

pub struct Workload {
    pub cronjob: CronJob,
    pub jobs: Vec<Job>,
    pub truth: Truth,
    pub controller_up: bool,
    /// What has changed since the simulation last took it, in order.
    pub changes: Vec<Observation>,
    history_limit: usize,
    failure_percent: u8,
    /// The newest slot that has come, owed or not, if it has no run.
    due: Option<Time>,
    /// The controller searches from slot to slot.
    searched_from: Time,
    now: Time,
    random: Rng,
}

impl Workload {
    pub fn new(name: &str, mut random: Rng, now: Time, healthy: bool) -> Self {
        let (uid, name, zone) = (Uid(random.u64(..)), Name::new("default", name), random.choice(ZONES));
        let mut cronjob = CronJob::new(uid, name, now, "@daily", zone, &Zones::default());
        cronjob.concurrency = random.choice(Concurrency::ALL).copied().unwrap();
        let settings = Arc::make_mut(&mut cronjob.settings);
        (settings.tolerate, settings.max_duration) = (random.choice([0, 0, 0, 2]).unwrap(), Some(MAX_DURATION));
        let mut workload = Self {
            cronjob,
            jobs: Vec::new(),
            truth: Truth { owed_since: now, ..Truth::default() },
            controller_up: true,
            changes: Vec::new(),
            history_limit: random.choice([0, 0, 1, 3]).unwrap(),
            failure_percent: if healthy { 0 } else { random.choice([5, 40, 95]).unwrap() },
            due: None,
            searched_from: now,
            now,
            random,
        };
        workload.choose_schedule();
        workload.publish_cronjob();
        workload
    }

    fn choose_schedule(&mut self) {
        let others = SCHEDULES.into_iter().filter(|text| self.cronjob.schedule_text != text);
        let text = self.random.choice(others.collect::<Vec<_>>()).unwrap();
        self.cronjob.schedule_text = text.into();
        self.cronjob.pattern = Zones::default().resolve(text, self.cronjob.zone_text.as_deref());
        self.cronjob.starting_deadline =
            self.random.choice([None, None, Some(200)]).unwrap().filter(|_| !text.starts_with('@'));
    }

    pub fn schedule(&self) -> Schedule {
        self.cronjob.schedule(&TimeZone::UTC, self.cronjob.last_schedule.unwrap_or(self.cronjob.created)).unwrap()
    }

    pub fn active_jobs(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|job| job.is_active())
    }

    pub fn is_idle(&self) -> bool {
        self.active_jobs().next().is_none()
    }

    pub fn owner(&self) -> CronJobRef {
        CronJobRef::Uid(self.cronjob.uid)
    }

    pub fn next_event(&self) -> Time {
        let changes = self.active_jobs().flat_map(Job::changes).filter(|&time| time > self.now);
        changes.chain(self.schedule().next(self.searched_from)).min().unwrap()
    }

    /// `time` must not be past [`Self::next_event`].
    pub fn run_until(&mut self, time: Time) {
        let slot = self.schedule().next(self.searched_from).filter(|&slot| slot == time);
        self.now = time;
        let owner = self.owner();
        for job in self.jobs.iter_mut().filter(|job| job.is_active() && job.changes().contains(&time)) {
            self.changes.push(Observation::Pod(job.pod(time)));
            if job.ends == time {
                (job.run.ending, job.run.activity) = (Some(job.ending()), None);
                self.truth.note_ending(job, job.ending());
                self.changes.push(Observation::PodDeleted(job.pod(time)));
                self.changes.push(Observation::Run(owner.clone(), job.run.clone()));
            }
        }
        if let Some(slot) = slot {
            (self.due, self.searched_from) = (Some(slot), slot);
            let is_busy = self.blocker().is_some() || self.truth.busy_until >= slot;
            let is_held_back = self.cronjob.concurrency == Concurrency::Forbid && is_busy;
            if !self.cronjob.suspended {
                self.truth.unstarted.push((slot, if is_held_back { Outcome::Skipped } else { Outcome::Missed }));
            }
        }
        self.reconcile();
    }

    fn blocker(&self) -> Option<usize> {
        self.jobs.iter().position(|job| job.slot.is_some() && job.is_active())
    }

    fn reconcile(&mut self) {
        if !self.controller_up {
            return;
        }
        let status = |cronjob: &CronJob| (cronjob.last_schedule, cronjob.last_success, cronjob.active.clone());
        let before = status(&self.cronjob);
        self.cronjob.last_success = self.truth.last_success;
        for outcome in [Outcome::Succeeded, Outcome::Failed] {
            let of_kind = |job: &Job| job.run.ending.is_some_and(|ending| ending.outcome() == outcome);
            while self.jobs.iter().filter(|job| of_kind(job)).count() > self.history_limit {
                self.delete(self.jobs.iter().position(of_kind).unwrap());
            }
        }
        let in_time = |slot: &Time| self.cronjob.starting_deadline.is_none_or(|deadline| self.now <= *slot + deadline);
        let held_back = self.cronjob.concurrency == Concurrency::Forbid && self.blocker().is_some();
        if let Some(slot) = self.due.filter(in_time).filter(|_| !self.cronjob.suspended && !held_back) {
            self.start_slot(slot);
        }
        self.cronjob.active = self.active_jobs().filter(|job| job.slot.is_some()).map(|job| job.run.uid).collect();
        if before != status(&self.cronjob) {
            self.publish_cronjob();
        }
    }

    fn start_slot(&mut self, slot: Time) {
        if let Some(index) = self.blocker().filter(|_| self.cronjob.concurrency == Concurrency::Replace) {
            self.truth.note_ending(&self.jobs[index], Ending::Failed(self.now, FailureReason::Replaced));
            self.changes.push(Observation::PodDeleted(self.jobs[index].pod(self.now)));
            self.delete(index);
        }
        self.truth.give_up_unstarted();
        self.truth.past.lost.remove(&slot);
        (self.due, self.cronjob.last_schedule) = (None, Some(slot));
        self.start_job(Some(slot));
    }

    pub fn start_job(&mut self, slot: Option<Time>) {
        let (healthy, replaces) = (self.failure_percent == 0, self.cronjob.concurrency == Concurrency::Replace);
        let longest = match (healthy, replaces) {
            (true, true) => (self.schedule().next(self.searched_from).unwrap() - self.now).min(10 * MINUTE),
            (true, false) => 50 * MINUTE,
            (false, _) => self.random.choice([MINUTE, 30 * MINUTE, 5 * HOUR]).unwrap(),
        };
        let odds = Odds { failure_percent: self.failure_percent, longest, may_be_held: !healthy && !replaces };
        let job = Job::new(slot, self.now, &odds, &mut self.random);
        self.changes.extend([Observation::Run(self.owner(), job.run.clone()), Observation::Pod(job.pod(self.now))]);
        self.jobs.push(job);
    }

    fn delete(&mut self, index: usize) {
        self.changes.push(Observation::RunDeleted(self.owner(), self.jobs.remove(index).run));
    }

    /// Suspends, resumes or reschedules.
    pub fn edit(&mut self, reschedule: bool) {
        if self.cronjob.suspended || !reschedule {
            self.cronjob.suspended = !self.cronjob.suspended;
        } else {
            self.choose_schedule();
            self.due = self.schedule().span(self.cronjob.last_schedule.unwrap_or(self.cronjob.created), self.now).last;
        }
        self.truth.give_up_unstarted();
        (self.searched_from, self.truth.owed_since) = (self.now, self.now);
        self.cronjob.generation += 1;
        self.cronjob.timing_edited = Some(self.now);
        self.publish_cronjob();
        self.reconcile();
    }

    /// Deletes it with its Jobs, and makes another of the same name.
    pub fn recreate(&mut self) {
        self.changes.push(Observation::CronJobDeleted(self.cronjob.uid));
        while !self.jobs.is_empty() {
            self.delete(0);
        }
        self.truth.give_up_unstarted();
        self.truth = Truth { owed_since: self.now, past: std::mem::take(&mut self.truth.past), ..Truth::default() };
        let cronjob = &mut self.cronjob;
        (cronjob.uid, cronjob.created, cronjob.generation) = (Uid(self.random.u64(..)), self.now, 1);
        (cronjob.last_schedule, cronjob.last_success, cronjob.timing_edited) = (None, None, None);
        (self.due, self.searched_from) = (None, self.now);
        self.publish_cronjob();
    }

    fn publish_cronjob(&mut self) {
        self.changes.push(Observation::CronJob(Box::new(self.cronjob.clone())));
    }
}
