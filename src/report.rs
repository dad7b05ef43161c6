//! What the ledger concludes about one CronJob. Plain data, shown by the metrics, the page and the commands.

use std::collections::BTreeMap;
use std::sync::Arc;

use compact_str::CompactString;

use crate::ledger::{HISTORY_LENGTH, History, HistoryEntry};
use crate::model::{CronJob, Disruption, FailureReason, Uid, Wait, WaitReason, named};
use crate::schedule::{Schedule, ScheduleError};
use crate::time::{Seconds, Time};

#[derive(Clone, Debug)]
pub struct Report {
    pub cronjob: Arc<CronJob>,
    pub schedule: Result<Schedule, ScheduleError>,
    /// Worst first.
    pub problems: Box<[Problem]>,
    pub owed_since: Time,
    pub last_success: Option<Time>,
    pub last_failure: Option<Time>,
    pub last_schedule: Option<Time>,
    pub next_schedule: Option<Time>,
    pub success_deadline: Option<Time>,
    pub last_duration: Option<Seconds>,
    pub last_start_delay: Option<Seconds>,
    pub usual_duration: Option<Seconds>,
    /// The limit of the slot that sets the success deadline.
    pub run_limit: Option<RunLimit>,
    /// The newest of the skipped and missed slots.
    pub newest_unstarted: Option<Time>,
    pub skipped: u64,
    pub missed: u64,
    pub consecutive_failures: u64,
    /// Oldest first.
    pub active: Box<[ActiveRun]>,
    pub orphaned_pods: Box<[CompactString]>,
    pub counters: Arc<Counters>,
    pub history: Arc<History>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ActiveRun {
    pub uid: Uid,
    pub name: CompactString,
    /// None for a manual run.
    pub slot: Option<Time>,
    pub since: Time,
    pub limit: Option<RunLimit>,
    pub waiting: Option<Wait>,
    /// Whether it is stuck or overrunning.
    pub problem: Option<Problem>,
    pub suspended: bool,
    pub failed_pods: u16,
    pub disruption: Option<Disruption>,
}

impl ActiveRun {
    /// Also for a run that a later success has superseded, which has no problem but can still hold back slots.
    pub fn exceeded_limit(&self, now: Time) -> Option<RunLimit> {
        self.limit.filter(|limit| !self.suspended && now - self.since > limit.seconds)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunLimit {
    pub seconds: Seconds,
    pub source: LimitSource,
}

named! {
    LimitSource {
        Annotation = "annotation",
        UsualDuration = "usual-duration",
        Gap = "gap",
        NoHistory = "no-history",
        ActiveDeadline = "active-deadline",
    }
}

named! {
    Outcome {
        Succeeded = "succeeded",
        Failed = "failed",
        Missed = "missed",
        Skipped = "skipped",
        Unknown = "unknown",
    }
}

/// What has been settled since this process first synced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Indexed by [`Outcome`].
    pub scheduled: [u64; Outcome::ALL.len()],
    pub manual: BTreeMap<Outcome, u64>,
    pub disruptions: BTreeMap<Disruption, u64>,
}

named! {
    /// Worst first.
    ProblemKind {
        Failing = "failing",
        Missed = "missed",
        Stuck = "stuck",
        Invalid = "invalid",
        Overdue = "overdue",
        Overrunning = "overrunning",
    }
}

named! {
    MissReason {
        CreateRefused = "CreateRefused",
        StartingDeadlineTooShort = "StartingDeadlineTooShort",
        NotStarted = "NotStarted",
    }
}

named! {
    OverdueReason {
        NoSuccess = "NoSuccess",
        OutcomeUnknown = "OutcomeUnknown",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    Failing(FailureReason),
    Missed(MissReason),
    Stuck(WaitReason),
    Invalid(ScheduleError),
    Overdue(OverdueReason),
    Overrunning,
}

impl Problem {
    pub fn kind(self) -> ProblemKind {
        match self {
            Self::Failing(_) => ProblemKind::Failing,
            Self::Missed(_) => ProblemKind::Missed,
            Self::Stuck(_) => ProblemKind::Stuck,
            Self::Invalid(_) => ProblemKind::Invalid,
            Self::Overdue(_) => ProblemKind::Overdue,
            Self::Overrunning => ProblemKind::Overrunning,
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Failing(reason) => reason.name(),
            Self::Missed(reason) => reason.name(),
            Self::Stuck(reason) => reason.name(),
            Self::Invalid(ScheduleError::Zone) => "TimeZone",
            Self::Invalid(_) => "Schedule",
            Self::Overdue(reason) => reason.name(),
            Self::Overrunning => "RunLimit",
        }
    }
}

impl Report {
    pub fn is_healthy(&self) -> bool {
        self.problems.is_empty()
    }

    /// One word: the worst problem, `suspended` or `healthy`.
    pub fn state(&self) -> &'static str {
        match self.problems.first() {
            Some(problem) => problem.kind().name(),
            None if self.cronjob.suspended => "suspended",
            None => "healthy",
        }
    }

    /// Every problem with its reason, or the state.
    pub fn verdict(&self) -> String {
        let problems = self.problems.iter().map(|problem| format!("{} ({})", problem.kind(), problem.reason()));
        problems.reduce(|all, next| format!("{all}, {next}")).unwrap_or_else(|| self.state().into())
    }

    pub fn schedule_in_english(&self) -> String {
        self.schedule.as_ref().map_or_else(|_| "unusable".into(), Schedule::to_string)
    }

    /// The history, and the newest slot without a run if the gauges count it and the counter does not yet.
    pub fn recent(&self) -> Vec<HistoryEntry> {
        let mut entries = self.history.entries().to_vec();
        let unsettled =
            self.newest_unstarted.filter(|&slot| entries.iter().all(|entry| entry.manual || entry.time < slot));
        let outcome = if self.missed > 0 { Outcome::Missed } else { Outcome::Skipped };
        entries.extend(unsettled.map(|slot| HistoryEntry::slot(slot, outcome)));
        entries.sort_by_key(|entry| entry.time);
        entries.split_off(entries.len().saturating_sub(HISTORY_LENGTH))
    }

    pub fn newest_failure(&self) -> Option<&HistoryEntry> {
        self.history.entries().iter().rfind(|entry| !entry.manual && entry.failure.is_some())
    }

    /// Problems before health, critical CronJobs first among them, and suspended ones last.
    fn rank(&self) -> impl Ord + use<> {
        let worst = self.problems.first().map(|problem| (self.cronjob.settings.severity != "critical", problem.kind()));
        (worst.is_none(), worst, self.cronjob.suspended)
    }
}

/// Reports of equal rank keep their order.
pub fn sort_worst_first(reports: &mut [Arc<Report>]) {
    reports.sort_by_cached_key(|report| report.rank());
}
