//! The record of one slot or run.

use std::sync::Arc;

use compact_str::CompactString;

use crate::model::{CronJob, Disruption, FailureReason, Fault, Name, Outcome, Uid};
use crate::time::Time;

/// Each CronJob has up to 30 of these, so they are kept small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Entry {
    /// The slot, or a manual run's creation.
    pub time: Time,
    /// The default if no Job was seen.
    pub run: Uid,
    pub manual: bool,
    /// None while it is active.
    pub outcome: Option<Outcome>,
    pub reason: Option<FailureReason>,
    /// It did not succeed, and someone has acknowledged that.
    pub acknowledged: bool,
    /// Seconds from `time` to its start.
    pub start_delay: Option<u32>,
    /// Seconds from its start to its end.
    pub duration: Option<u32>,
    /// 1, plus each new Pod or restart that followed a failure. 0 if that is not known, as with no Job.
    pub attempts: u16,
    pub detail: Option<Arc<Detail>>,
}

/// What few entries have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Detail {
    /// The Job's name, unless it is the one that the controller gives the slot.
    pub job: Option<CompactString>,
    pub fault: Option<Fault>,
    pub disruption: Option<Disruption>,
}

impl Detail {
    /// Nothing, if there is nothing to say.
    pub fn shared(self) -> Option<Arc<Self>> {
        (self != Self::default()).then(|| Arc::new(self))
    }
}

impl Entry {
    /// A slot for which no Job was seen.
    pub fn of_slot(time: Time, outcome: Outcome) -> Self {
        Self { time, outcome: Some(outcome), ..Self::default() }
    }

    pub fn has_run(&self) -> bool {
        self.run != Uid::default()
    }

    /// The same in every replica and after every restart.
    pub fn id(&self, cronjob: &Name) -> String {
        match self.slot() {
            Some(slot) => format!("{cronjob}/{}", slot.unix()),
            None => format!("{cronjob}/manual-{:016x}", self.run.0),
        }
    }

    pub fn slot(&self) -> Option<Time> {
        (!self.manual).then_some(self.time)
    }

    pub fn job(&self, cronjob: &CronJob) -> Option<CompactString> {
        let odd_name = self.detail.as_ref().and_then(|detail| detail.job.clone());
        odd_name.or_else(|| self.slot().filter(|_| self.has_run()).map(|slot| cronjob.job_name(slot)))
    }

    pub fn started(&self) -> Option<Time> {
        Some(self.time + i64::from(self.start_delay?))
    }

    pub fn ended(&self) -> Option<Time> {
        Some(self.started()? + i64::from(self.duration?))
    }

    pub fn fault(&self) -> Option<&Fault> {
        self.detail.as_ref()?.fault.as_ref()
    }

    pub fn disruption(&self) -> Option<Disruption> {
        self.detail.as_ref()?.disruption
    }

    pub fn retries(&self) -> u16 {
        self.attempts.saturating_sub(1)
    }

    /// It is over, and did not succeed.
    pub fn is_trouble(&self) -> bool {
        self.outcome.is_some_and(|outcome| outcome != Outcome::Succeeded)
    }

    /// Whether both tell of one slot or run.
    pub fn is_same(&self, other: &Self) -> bool {
        if self.manual || other.manual { self.run == other.run } else { self.time == other.time }
    }

    /// One account from two. The more certain leads, `newer` if they are level, and the other fills its gaps.
    pub fn joined(&self, newer: &Self) -> Self {
        let (lead, other) = if self.certainty() > newer.certainty() { (self, newer) } else { (newer, self) };
        // What went wrong while a run was active need not be what it failed of.
        let other_fault = other.fault().filter(|_| other.outcome.is_some() || lead.reason.is_none());
        let detail = if lead.detail == other.detail || other.detail.is_none() {
            lead.detail.clone()
        } else {
            let job = [lead, other].into_iter().find_map(|entry| entry.detail.as_ref()?.job.clone());
            let fault = lead.fault().or(other_fault).cloned();
            Detail { job, fault, disruption: lead.disruption().or(other.disruption()) }.shared()
        };
        Self {
            acknowledged: lead.acknowledged || other.acknowledged && lead.is_trouble(),
            start_delay: lead.start_delay.or(other.start_delay),
            attempts: lead.attempts.max(other.attempts),
            detail,
            ..*lead
        }
    }

    fn certainty(&self) -> (bool, bool, bool) {
        let is_definite = self.outcome.is_some_and(|outcome| outcome != Outcome::Unknown);
        (self.has_run(), is_definite, self.outcome.is_some())
    }
}
