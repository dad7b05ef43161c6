//! The record of a CronJob's alerts. Few have one, so it is a single piece.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::codes::Code;
use super::values::{Instant, Labels, Name};
use crate::alerting::{self, Alert, AlertKind, Snapshot};
use crate::model::Cause;

#[derive(Serialize, Deserialize)]
pub(super) struct Alerts {
    name: Name,
    series: Vec<Series>,
    critical: Option<Critical>,
    disrupted_at: Option<Instant>,
}

#[derive(Serialize, Deserialize)]
struct Series {
    /// Its public name.
    kind: CompactString,
    severity: CompactString,
    labels: Labels,
    reason: CompactString,
    cause: Option<Code<Cause>>,
    exit_code: Option<i32>,
    last_success: Option<Instant>,
    runbook_url: Option<Box<str>>,
    ended: Option<Instant>,
}

#[derive(Serialize, Deserialize)]
struct Critical {
    created: Instant,
    labels: Labels,
    runbook_url: Option<Box<str>>,
    gone_since: Option<Instant>,
}

impl Alerts {
    pub fn new(snapshot: &Snapshot) -> Self {
        let Snapshot { name, series, critical, disrupted_at } = snapshot.clone();
        let critical = critical.map(|alerting::Critical { created, labels, runbook_url, gone_since }| Critical {
            created: Instant::new(created),
            labels,
            runbook_url,
            gone_since: gone_since.map(Instant::new),
        });
        Self {
            name: Name::new(&name),
            series: series.into_iter().map(Series::new).collect(),
            critical,
            disrupted_at: disrupted_at.map(Instant::new),
        }
    }

    pub fn get(self) -> Option<Snapshot> {
        let critical = self.critical.map(|Critical { created, labels, runbook_url, gone_since }| alerting::Critical {
            created: created.get(),
            labels,
            runbook_url,
            gone_since: gone_since.map(Instant::get),
        });
        Some(Snapshot {
            name: self.name.get(),
            series: self.series.into_iter().map(Series::get).collect::<Option<_>>()?,
            critical,
            disrupted_at: self.disrupted_at.map(Instant::get),
        })
    }
}

impl Series {
    fn new(alerting::Series { alert, ended }: alerting::Series) -> Self {
        let Alert { kind, severity, labels, reason, cause, exit_code, last_success, runbook_url } = alert;
        Self {
            kind: kind.name().into(),
            severity,
            labels,
            reason,
            cause: cause.map(Code),
            exit_code,
            last_success: last_success.map(Instant::new),
            runbook_url,
            ended: ended.map(Instant::new),
        }
    }

    fn get(self) -> Option<alerting::Series> {
        let alert = Alert {
            kind: AlertKind::named(&self.kind)?,
            severity: self.severity,
            labels: self.labels,
            reason: self.reason,
            cause: self.cause.map(|code| code.0),
            exit_code: self.exit_code,
            last_success: self.last_success.map(Instant::get),
            runbook_url: self.runbook_url,
        };
        Some(alerting::Series { alert, ended: self.ended.map(Instant::get) })
    }
}
