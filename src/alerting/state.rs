//! The alerts of one name, from waiting through firing to having ended.

use super::alert::{Alert, AlertKind, Critical, Series, Snapshot};
use super::conditions::{self, Condition, DISRUPTED_FOR, VANISHED_FOR, is_critical};
use super::{Clock, LOOK_BACK};
use crate::model::Name;
use crate::report::Report;
use crate::time::{MINUTE, Seconds, Time};

/// The margin is for a replica that served a 1 a little after this one had ended it.
const ENDED_FOR: Seconds = LOOK_BACK + 2 * MINUTE;
/// Bounds the series of a CronJob that fails with a new exit code each time.
const MOST_ENDED: usize = 12;
const HELD_BACK_RECHECK: Seconds = 5;

/// After each [`Self::update`], a kind is either waiting or has one firing series, unless it is unconfirmed.
/// No two series have the same labels.
#[derive(Default)]
pub(super) struct State {
    series: Vec<Series>,
    /// The conditions that hold and do not fire yet, with when each will.
    waiting: Vec<(AlertKind, Time)>,
    /// Firing according to a checkpoint. They are served neither as 1 nor as 0, so the rules keep what they last saw.
    unconfirmed: Vec<AlertKind>,
    critical: Option<Critical>,
    /// How many lost Pods the report has counted.
    disruptions: u64,
    disrupted_at: Option<Time>,
    /// When time alone will next change something.
    wake: Option<Time>,
    /// Since the last snapshot. Running out is no change, as an old snapshot runs out too.
    changed: bool,
}

impl State {
    pub fn is_firing(&self, kind: AlertKind) -> bool {
        self.series.iter().any(|series| series.alert.kind == kind && series.is_firing())
    }

    pub fn is_due(&self, now: Time) -> bool {
        self.wake.is_some_and(|wake| wake <= now)
    }

    pub fn is_empty(&self) -> bool {
        !self.has_snapshot() && self.wake.is_none() && self.disruptions == 0
    }

    pub fn served(&self) -> impl Iterator<Item = &Series> {
        self.series.iter().filter(|series| !self.unconfirmed.contains(&series.alert.kind))
    }

    /// Takes note of what a CronJob's alerts need remembered, and returns its conditions. It has no report once gone.
    pub fn conditions(&mut self, report: Option<&Report>, now: Time) -> Vec<Condition> {
        self.disrupted_at.take_if(|at| now - *at >= DISRUPTED_FOR);
        let Some(report) = report else { return self.conditions_once_gone(now).into_iter().collect() };
        let cronjob = &report.cronjob;
        let critical = is_critical(cronjob).then(|| Critical {
            created: cronjob.created,
            labels: cronjob.labels.clone(),
            runbook_url: cronjob.settings.runbook_url.clone(),
            gone_since: None,
        });
        self.changed |= self.critical != critical;
        self.critical = critical;
        let disruptions = report.counters.disruptions.values().sum();
        if disruptions > self.disruptions {
            self.disrupted_at = Some(now);
            self.changed = true;
        }
        self.disruptions = disruptions;

        // Also while it waits, or one at exactly half would start over with each run.
        let was_flaky = self.is_firing(AlertKind::Flaky) || self.waiting.iter().any(|it| it.0 == AlertKind::Flaky);
        let mut conditions = conditions::of_report(report, was_flaky, now);
        conditions.extend(self.disrupted_at.map(|at| conditions::disrupted(cronjob, at.min(now))));
        conditions
    }

    fn conditions_once_gone(&mut self, now: Time) -> Option<Condition> {
        self.disruptions = 0;
        let critical = self.critical.as_mut()?;
        self.changed |= critical.gone_since.is_none();
        let gone_since = *critical.gone_since.get_or_insert(now);
        if now - gone_since >= VANISHED_FOR {
            self.critical = None;
            return None;
        }
        Some(conditions::vanished(critical, gone_since))
    }

    pub fn update(&mut self, conditions: Vec<Condition>, clock: Clock) {
        let now = clock.now;
        let (holding, coming): (Vec<_>, Vec<_>) = conditions.into_iter().partition(|it| it.since <= now);
        let holds = |kind: &AlertKind| holding.iter().any(|condition| condition.alert.kind == *kind);
        self.unconfirmed.retain(|kind| clock.is_starting() && !holds(kind));

        let waited = std::mem::take(&mut self.waiting);
        let mut firing = Vec::new();
        for condition in holding {
            let kind = condition.alert.kind;
            // A running exporter waits from what it saw, so that an edit or an outage does not age a blip.
            let began = if clock.is_starting() { condition.since } else { now };
            let due = waited.iter().find(|(waiting, _)| *waiting == kind).map_or(began + condition.wait, |it| it.1);
            if self.is_firing(kind) || due <= now && !condition.held_back {
                firing.push(condition.alert);
            } else {
                self.waiting.push((kind, due));
            }
        }
        self.fire_only(firing, now);
        self.drop_ended(now);
        self.wake = self.next_change(&coming, clock);
        debug_assert!(self.waiting.iter().all(|&(kind, _)| !self.is_firing(kind)));
    }

    fn fire_only(&mut self, mut alerts: Vec<Alert>, now: Time) {
        for series in self.series.iter_mut().filter(|series| !self.unconfirmed.contains(&series.alert.kind)) {
            let should_fire = alerts.contains(&series.alert);
            if should_fire != series.is_firing() {
                series.ended = (!should_fire).then_some(now);
                self.changed = true;
            }
            alerts.retain(|alert| *alert != series.alert);
        }
        self.changed |= !alerts.is_empty();
        self.series.extend(alerts.into_iter().map(|alert| Series { alert, ended: None }));
    }

    fn drop_ended(&mut self, now: Time) {
        self.series.retain(|series| series.ended.is_none_or(|ended| now - ended < ENDED_FOR));
        // Those that fire come first, and then the newest that have ended.
        self.series.sort_by_key(|series| series.ended.map_or(Seconds::MIN, |ended| now - ended));
        self.series.truncate(self.series.partition_point(Series::is_firing) + MOST_ENDED);
        self.series.shrink_to_fit();
    }

    fn next_change(&self, coming: &[Condition], clock: Clock) -> Option<Time> {
        let now = clock.now;
        let waits = self.waiting.iter().map(|&(_, due)| if due > now { due } else { now + HELD_BACK_RECHECK });
        let endings = self.series.iter().filter_map(|series| Some(series.ended? + ENDED_FOR));
        let notices = [
            self.critical.as_ref().and_then(|critical| Some(critical.gone_since? + VANISHED_FOR)),
            self.disrupted_at.map(|at| at + DISRUPTED_FOR),
            self.unconfirmed.first().map(|_| clock.started_up),
        ];
        waits.chain(endings).chain(notices.into_iter().flatten()).chain(coming.iter().map(|it| it.since)).min()
    }

    pub fn has_snapshot(&self) -> bool {
        !self.series.is_empty() || self.critical.is_some() || self.disrupted_at.is_some()
    }

    pub fn snapshot(&self, name: &Name) -> Snapshot {
        let (series, critical) = (self.series.clone(), self.critical.clone());
        Snapshot { name: name.clone(), series, critical, disrupted_at: self.disrupted_at }
    }

    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    /// Adds only what it lacks. The next update holds that against the report.
    pub fn merge(&mut self, snapshot: Snapshot) {
        for series in snapshot.series {
            if self.series.iter().any(|known| known.alert == series.alert) {
                continue;
            }
            if series.is_firing() {
                self.unconfirmed.push(series.alert.kind);
            }
            self.series.push(series);
        }
        self.critical = self.critical.take().or(snapshot.critical);
        self.disrupted_at = self.disrupted_at.into_iter().chain(snapshot.disrupted_at).max();
    }
}
