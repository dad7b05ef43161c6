//! What an alert says, and what a checkpoint keeps of it. Plain data.

use compact_str::CompactString;

use crate::model::{Cause, Name, named};
use crate::report::ProblemKind;
use crate::time::Time;

/// The severities that mean something here. A CronJob may have any other.
pub(super) const CRITICAL: &str = "critical";
pub(super) const WARNING: &str = "warning";
pub(super) const INFO: &str = "info";

named! {
    /// The `problem` label of `cronjob_alert`. Each has a rule in the chart's `files/alerts.yaml`.
    AlertKind {
        Failing = "failing",
        Missed = "missed",
        Stuck = "stuck",
        Invalid = "invalid",
        Overdue = "overdue",
        Overrunning = "overrunning",
        Flaky = "flaky",
        UnusuallyFast = "unusually-fast",
        Suspended = "suspended",
        CriticalSuspended = "critical-suspended",
        CriticalVanished = "critical-vanished",
        InvalidAnnotation = "invalid-annotation",
        PodDisrupted = "pod-disrupted",
        OrphanedPods = "orphaned-pods",
        ControllerStalled = "controller-stalled",
    }
}

impl From<ProblemKind> for AlertKind {
    fn from(problem: ProblemKind) -> Self {
        match problem {
            ProblemKind::Failing => Self::Failing,
            ProblemKind::Missed => Self::Missed,
            ProblemKind::Stuck => Self::Stuck,
            ProblemKind::Invalid => Self::Invalid,
            ProblemKind::Overdue => Self::Overdue,
            ProblemKind::Overrunning => Self::Overrunning,
        }
    }
}

/// The labels of one series, but for the CronJob's name. None may change with every run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Alert {
    pub kind: AlertKind,
    pub severity: CompactString,
    /// Copied labels, under their Prometheus names.
    pub labels: Box<[(CompactString, CompactString)]>,
    /// A problem's reason, or the annotation that is unusable.
    pub reason: CompactString,
    pub cause: Option<Cause>,
    pub exit_code: Option<i32>,
    /// Only for a problem, since a notice outlasts successes.
    pub last_success: Option<Time>,
    pub runbook_url: Option<Box<str>>,
}

impl Alert {
    pub(super) fn new(kind: AlertKind, severity: &str) -> Self {
        Self {
            kind,
            severity: severity.into(),
            labels: Box::default(),
            reason: CompactString::default(),
            cause: None,
            exit_code: None,
            last_success: None,
            runbook_url: None,
        }
    }
}

/// One series of `cronjob_alert`: 1 until it has ended, and then 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Series {
    pub alert: Alert,
    pub ended: Option<Time>,
}

impl Series {
    pub fn is_firing(&self) -> bool {
        self.ended.is_none()
    }
}

/// What it takes to say that a critical CronJob has vanished, even if it went while the exporter was away.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Critical {
    pub created: Time,
    pub labels: Box<[(CompactString, CompactString)]>,
    pub runbook_url: Option<Box<str>>,
    pub gone_since: Option<Time>,
}

/// What a checkpoint keeps for one name. It leaves out alerts that still wait, which the evidence dates again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Snapshot {
    /// The default, which no CronJob has, stands for the cluster.
    pub name: Name,
    pub series: Vec<Series>,
    pub critical: Option<Critical>,
    /// When it last lost a Pod, if that is still news.
    pub disrupted_at: Option<Time>,
}
