//! Finds mistakes and risks in CronJobs.
//!
//! [`findings`] needs only a report, so it serves a cluster too. [`review`] adds what only a manifest's text or the
//! other CronJobs can show, and the line of each finding.

mod annotations;
mod crowding;
mod fields;
mod ids;
mod manifest;
mod review;
mod runs;
mod schedule;
mod shape;
mod sidecar;

pub use self::ids::{Check, Level};
pub(crate) use self::review::{Located, Note, Place, Review, Subject, review};
use crate::report::Report;
use crate::time::Time;

#[derive(Clone, Debug, serde::Serialize)]
pub struct Finding {
    pub id: Check,
    pub level: Level,
    pub reason: String,
    pub fix: String,
    /// The path of the field that it is about, which may be absent.
    #[serde(skip)]
    field: Vec<String>,
}

impl Finding {
    pub(crate) fn new(id: Check, reason: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { id, level: id.level(), reason: reason.into(), fix: fix.into(), field: Vec::new() }
    }

    /// Each call goes further down.
    fn at(mut self, path: &[impl AsRef<str>]) -> Self {
        self.field.extend(path.iter().map(|key| key.as_ref().into()));
        self
    }

    fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }
}

/// Worst first, and less those that the CronJob's settings ignore.
pub fn findings(report: &Report, now: Time) -> Vec<Finding> {
    let groups = [schedule::findings(report, now), runs::findings(report, now), annotations::findings(report)];
    let mut found: Vec<Finding> = groups.into_iter().flatten().filter(|found| !ignores(report, found.id)).collect();
    found.sort_by_key(|finding| (finding.level, finding.id));
    found
}

fn ignores(report: &Report, check: Check) -> bool {
    report.cronjob.settings.ignored_checks.iter().any(|id| id == check.name())
}
