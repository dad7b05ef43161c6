//! What the ledger concludes about one CronJob. Plain data, shown by the metrics, the page and the commands.

use std::collections::BTreeMap;
use std::sync::Arc;

use compact_str::CompactString;
use jiff::tz::TimeZone;

use crate::history::{Entry, History, RECENT_LENGTH};
pub use crate::model::Outcome;
use crate::model::{Annotation, Cause, CronJob, Disruption, FailureReason, Fault, Pod, Uid, Wait, WaitReason, named};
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
    /// The earlier of the usual deadline and that of `complete-by`.
    pub success_deadline: Option<Time>,
    pub last_duration: Option<Seconds>,
    pub last_start_delay: Option<Seconds>,
    pub usual_duration: Option<Seconds>,
    /// succeeded ÷ (succeeded + failed + missed) over the last 30 days.
    pub success_ratio: Option<f64>,
    /// How long the run of the slot that sets the success deadline may take.
    pub run_limit: Option<RunLimit>,
    /// The newest of the skipped and missed slots.
    pub newest_unstarted: Option<Time>,
    pub skipped: u64,
    pub missed: u64,
    pub consecutive_failures: u64,
    /// Jobs that are not over, oldest first.
    pub active: Box<[ActiveRun]>,
    /// What a healthy, running CronJob does not have. Most share one empty value.
    pub notes: Arc<Notes>,
    pub counters: Arc<Counters>,
    pub history: Arc<History>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notes {
    /// When each of the problems began, in their order, as far as the evidence dates it.
    pub problems_since: Box<[Time]>,
    /// The newest failed run, scheduled or manual, if nothing has succeeded since.
    pub failure: Option<Entry>,
    /// The Pod of that run that failed, if it is known to exist. Only then can its logs be read.
    pub failed_pod: Option<FailedPod>,
    pub orphaned_pods: Box<[CompactString]>,
    /// The acknowledgement that is in force. It stays when its annotation goes.
    pub acknowledged: Option<Time>,
    /// No run has ended since then.
    pub awaits_run_after_acknowledgement: bool,
    /// The annotated acknowledgement was in the future when it was first seen.
    pub unusable_acknowledgement: bool,
    pub suspended_since: Option<Time>,
    /// The first of the slots that suspensions have taken, if they have taken every slot since.
    pub lost_to_suspension_since: Option<Time>,
    /// When the CronJob was deleted. Of such a report only the history, the spec and the last times mean anything.
    pub deleted: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FailedPod {
    pub name: CompactString,
    pub container: CompactString,
    /// The container has been restarted since.
    pub previous: bool,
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
    /// It has failed, and waits for its Pods to go.
    pub failed: bool,
    /// `Forbid` starts no other slot until it is over.
    pub blocks: bool,
    pub failed_pods: u16,
    pub attempts: u16,
    /// What holds it up now: why it waits, or the init container that runs.
    pub hold: Option<Fault>,
    /// What ended its newest attempt that went wrong.
    pub last_fault: Option<Fault>,
    pub disruption: Option<Disruption>,
    /// A few of its Pods that are known to exist, newest first.
    pub pods: Box<[Arc<Pod>]>,
    /// For telling their work from their sidecars.
    pub containers: crate::model::ContainerNames,
}

impl ActiveRun {
    /// Also for a run that a later success has superseded, which has no problem of its own.
    pub fn exceeded_limit(&self, now: Time) -> Option<RunLimit> {
        self.limit.filter(|limit| !self.suspended && !self.failed && now - self.since > limit.seconds)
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
        /// Tightened to what a week or more of successes took.
        Learnt = "learnt",
        UsualDuration = "usual-duration",
        Gap = "gap",
        NoHistory = "no-history",
        ActiveDeadline = "active-deadline",
    }
}

/// What has happened since this process first synced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Indexed by [`Outcome`].
    pub scheduled: [u64; Outcome::ALL.len()],
    pub manual: BTreeMap<Outcome, u64>,
    pub disruptions: BTreeMap<Disruption, u64>,
    pub retries: u64,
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
        CreateFailed = "CreateFailed",
        StartingDeadlineTooShort = "StartingDeadlineTooShort",
        NotStarted = "NotStarted",
    }
}

named! {
    OverdueReason {
        NoSuccess = "NoSuccess",
        OutcomeUnknown = "OutcomeUnknown",
        CompleteBy = "CompleteBy",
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

/// A CronJob in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// Its worst.
    Problem(ProblemKind),
    Acknowledged,
    Healthy,
    Suspended,
    Deleted,
}

impl State {
    /// Worst first.
    pub fn all() -> impl Iterator<Item = Self> {
        let problems = ProblemKind::ALL.iter().map(|&kind| Self::Problem(kind));
        problems.chain([Self::Acknowledged, Self::Healthy, Self::Suspended, Self::Deleted])
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|state| state.name() == name)
    }

    /// Problems before health, critical CronJobs first among them, and suspended ones last.
    pub fn rank(self, severity: &str, is_suspended: bool) -> impl Ord + Copy + use<> {
        let is_urgent = matches!(self, Self::Problem(_)) && severity == "critical";
        (!is_urgent, self, is_suspended)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Problem(kind) => kind.name(),
            Self::Acknowledged => "acknowledged",
            Self::Healthy => "healthy",
            Self::Suspended => "suspended",
            Self::Deleted => "deleted",
        }
    }
}

impl Report {
    pub fn is_healthy(&self) -> bool {
        self.problems.is_empty()
    }

    pub fn has(&self, kind: ProblemKind) -> bool {
        self.problems.iter().any(|problem| problem.kind() == kind)
    }

    pub fn state(&self) -> State {
        match self.problems.first() {
            Some(problem) => State::Problem(problem.kind()),
            None if self.notes.deleted.is_some() => State::Deleted,
            None if self.cronjob.suspended => State::Suspended,
            None if self.notes.awaits_run_after_acknowledgement => State::Acknowledged,
            None => State::Healthy,
        }
    }

    /// When one of its problems began.
    pub fn since(&self, problem: Problem) -> Option<Time> {
        let index = self.problems.iter().position(|&other| other == problem)?;
        self.notes.problems_since.get(index).copied()
    }

    /// What is behind one of its problems, if that was seen.
    pub fn fault(&self, problem: Problem) -> Option<&Fault> {
        let run = || self.active.iter().find(|run| run.problem == Some(problem));
        match problem {
            Problem::Failing(_) => self.notes.failure.as_ref()?.fault(),
            Problem::Stuck(_) => run()?.hold.as_ref(),
            Problem::Overrunning => run()?.hold.as_ref().or(run()?.last_fault.as_ref()),
            Problem::Missed(_) | Problem::Invalid(_) | Problem::Overdue(_) => None,
        }
    }

    pub fn cause(&self, problem: Problem) -> Option<Cause> {
        self.fault(problem).map(|fault| fault.cause)
    }

    /// Every problem with its reason, and its cause where that says more, or else the state.
    pub fn verdict(&self) -> String {
        let problems = self.problems.iter().map(|&problem| {
            let fault = self.fault(problem).filter(|fault| fault.cause.name() != problem.reason());
            let cause = fault.map(|fault| format!(": {}", fault.cause));
            let exit_code = fault.and_then(|fault| fault.exit_code).map(|code| format!(", exit {code}"));
            let (cause, exit_code) = (cause.unwrap_or_default(), exit_code.unwrap_or_default());
            format!("{} ({}{cause}{exit_code})", problem.kind(), problem.reason())
        });
        problems.reduce(|all, next| format!("{all}, {next}")).unwrap_or_else(|| self.state().name().into())
    }

    pub fn schedule_in_english(&self) -> String {
        self.schedule.as_ref().map_or_else(|_| "unusable".into(), Schedule::to_string)
    }

    /// The zone of its slots and its days.
    pub fn zone(&self) -> &TimeZone {
        static UTC: TimeZone = TimeZone::UTC;
        self.schedule.as_ref().map_or(&UTC, |schedule| &schedule.zone)
    }

    /// The annotations whose value is unusable.
    pub fn invalid_annotations(&self) -> impl Iterator<Item = Annotation> {
        let acknowledgement = self.notes.unusable_acknowledgement.then_some(Annotation::Acknowledged);
        self.cronjob.settings.invalid.iter().copied().chain(acknowledgement)
    }

    /// The newest slot without a run, if the gauges count it and the history does not yet.
    pub fn unsettled_slot(&self) -> Option<Entry> {
        let entries = self.history.recent.all();
        let slot =
            self.newest_unstarted.filter(|&slot| entries.iter().all(|entry| entry.manual || entry.time < slot))?;
        Some(Entry::of_slot(slot, if self.missed > 0 { Outcome::Missed } else { Outcome::Skipped }))
    }

    /// The last slots and runs, with [`Self::unsettled_slot`], oldest first.
    pub fn recent(&self) -> Vec<Entry> {
        let mut entries = self.history.recent.latest().to_vec();
        entries.extend(self.unsettled_slot());
        entries.sort_by_key(|entry| entry.time);
        entries.split_off(entries.len().saturating_sub(RECENT_LENGTH))
    }

    pub fn rank(&self) -> impl Ord + Copy + use<> {
        self.state().rank(&self.cronjob.settings.severity, self.cronjob.suspended)
    }
}

/// Reports of equal rank keep their order.
pub fn sort_worst_first(reports: &mut [Arc<Report>]) {
    reports.sort_by_cached_key(|report| report.rank());
}
