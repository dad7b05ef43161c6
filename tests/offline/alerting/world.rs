//! A ledger and its alerts, fed by hand.

use std::collections::BTreeMap;
use std::sync::Arc;

use cronjob_exporter::alerting::{Alert, Alerting, Series};
use cronjob_exporter::ledger::{Config, Ledger, Scope};
use cronjob_exporter::model::*;
use cronjob_exporter::schedule::Zones;
use cronjob_exporter::time::{Seconds, Time};

const SCOPE: Scope = Scope(0);
/// A midnight in UTC. The tests give times as seconds from it.
pub const T: Time = Time::from_unix(1_799_712_000);

pub struct World {
    ledger: Ledger,
    pub alerting: Alerting,
    now: Time,
    cronjobs: BTreeMap<Name, CronJob>,
    runs: BTreeMap<Uid, (Uid, Run)>,
    /// Each alert that began, with when. A change of labels, or a restart that keeps it at 1, is none.
    pub began: Vec<(Seconds, String)>,
    firing: Vec<String>,
}

pub fn name_of(text: &str) -> Name {
    let (namespace, name) = text.split_once('/').unwrap_or(("default", text));
    Name::new(namespace, name)
}

pub fn settings(change: impl FnOnce(&mut Settings)) -> impl FnOnce(&mut CronJob) {
    |cronjob| change(Arc::make_mut(&mut cronjob.settings))
}

pub fn critical(cronjob: &mut CronJob) {
    Arc::make_mut(&mut cronjob.settings).severity = "critical".into();
}

impl World {
    /// An exporter that has been running for a while, at a second before [`T`].
    pub fn new() -> Self {
        let mut world = Self {
            ledger: Ledger::new(Config::default()),
            alerting: Alerting::new(Vec::new()),
            now: T - 600,
            cronjobs: BTreeMap::new(),
            runs: BTreeMap::new(),
            began: Vec::new(),
            firing: Vec::new(),
        };
        world.jump(-600).ledger.end_list(SCOPE, Resource::Pods);
        world.jump(-1);
        world
    }

    pub fn add(&mut self, name: &str, schedule: &str, change: impl FnOnce(&mut CronJob)) -> &mut Self {
        let uid = Uid::of(&format!("{name} {}", self.now));
        let cronjob = CronJob::new(uid, name_of(name), self.now, schedule, Some("UTC"), &Zones::default());
        self.cronjobs.insert(name_of(name), cronjob);
        self.edit(name, change)
    }

    pub fn edit(&mut self, name: &str, change: impl FnOnce(&mut CronJob)) -> &mut Self {
        let cronjob = self.cronjobs.get_mut(&name_of(name)).unwrap();
        change(cronjob);
        cronjob.revision += 1;
        let observation = Observation::CronJob(Box::new(cronjob.clone()));
        self.see(observation)
    }

    pub fn delete(&mut self, name: &str) -> &mut Self {
        let uid = self.delete_unseen(name);
        self.see(Observation::CronJobDeleted(uid))
    }

    pub fn delete_unseen(&mut self, name: &str) -> Uid {
        let uid = self.cronjobs.remove(&name_of(name)).unwrap().uid;
        self.runs.retain(|_, (owner, _)| *owner != uid);
        uid
    }

    pub fn see(&mut self, observation: Observation) -> &mut Self {
        self.ledger.observe(SCOPE, observation, self.now);
        self
    }

    /// The controller makes the Job of a slot now.
    pub fn start(&mut self, name: &str, slot: Seconds) -> &mut Self {
        let uid = Uid::of(&format!("{name} {slot}"));
        let run = Run {
            uid,
            created: self.now,
            active_since: self.now,
            slot_hint: SlotHint::Annotation(T + slot),
            had_pods: true,
            activity: Some(Box::new(Activity { has_ready_pod: true, ..Activity::default() })),
            ..Run::default()
        };
        let owner = self.cronjobs[&name_of(name)].uid;
        self.runs.insert(uid, (owner, run.clone()));
        self.see(Observation::Run(CronJobRef::Uid(owner), run));
        self.edit(name, |cronjob| (cronjob.last_schedule, cronjob.active) = (Some(T + slot), [uid].into()))
    }

    /// Its newest run ends now.
    pub fn end(&mut self, name: &str, failure: Option<FailureReason>) -> &mut Self {
        let now = self.now;
        let (owner, run) = self.runs.get_mut(&self.cronjobs[&name_of(name)].active[0]).unwrap();
        run.ending = Some(failure.map_or(Ending::Succeeded(now), |reason| Ending::Failed(now, reason)));
        run.activity = None;
        let observation = Observation::Run(CronJobRef::Uid(*owner), run.clone());
        self.see(observation).edit(name, |cronjob| {
            cronjob.active = Box::default();
            cronjob.last_success = if failure.is_none() { Some(now) } else { cronjob.last_success };
        });
        self.jump(now - T)
    }

    /// A run that starts on time.
    pub fn run(&mut self, name: &str, slot: Seconds, duration: Seconds, succeeds: bool) -> &mut Self {
        self.until(slot).start(name, slot).until(slot + duration);
        self.end(name, (!succeeds).then_some(FailureReason::BackoffLimitExceeded))
    }

    /// Time passes in steps of 5 s, or longer ones over a long stretch.
    pub fn until(&mut self, time: Seconds) -> &mut Self {
        let step = ((T + time - self.now) / 2000).max(5);
        while self.now < T + time {
            self.jump(time.min(((self.now - T).div_euclid(step) + 1) * step));
        }
        self
    }

    pub fn jump(&mut self, time: Seconds) -> &mut Self {
        self.now = T + time;
        self.ledger.advance_pods(SCOPE, self.now);
        self.ledger.advance(SCOPE, self.now);
        self.ledger.take_events().iter().for_each(|event| self.alerting.observe(event));
        self.alerting.advance(&self.ledger);
        let firing = self.firing();
        self.began.extend(firing.iter().filter(|it| !self.firing.contains(it)).map(|it| (time, it.clone())));
        self.firing = firing;
        self
    }

    /// Another process has its first sync at this time.
    pub fn restart(&mut self, time: Seconds, with_checkpoint: bool) -> &mut Self {
        let (mut ledger, mut alerting) = (Ledger::new(Config::default()), Alerting::new(Vec::new()));
        if with_checkpoint {
            let saved = self.ledger.saved_refs().into_iter().filter_map(|cronjob| self.ledger.snapshot(&cronjob));
            saved.for_each(|snapshot| ledger.merge(snapshot));
            self.alerting.names().iter().for_each(|name| alerting.merge(self.alerting.snapshot(name).unwrap()));
        }
        (self.ledger, self.alerting, self.now) = (ledger, alerting, T + time);
        for cronjob in self.cronjobs.clone().into_values() {
            self.see(Observation::CronJob(Box::new(cronjob)));
        }
        for (owner, run) in self.runs.clone().into_values() {
            self.see(Observation::Run(CronJobRef::Uid(owner), run));
        }
        self.ledger.end_list(SCOPE, Resource::Pods);
        self.jump(time)
    }

    pub fn series(&self) -> Vec<Series> {
        self.alerting.series(|_| true).into_iter().map(|(_, series)| series).collect()
    }

    /// The one alert that is firing.
    #[track_caller]
    pub fn alert(&self) -> Alert {
        let mut firing: Vec<_> = self.series().into_iter().filter(Series::is_firing).collect();
        assert_eq!(firing.len(), 1, "{firing:?}");
        firing.remove(0).alert
    }

    /// Each as `name kind`.
    pub fn firing(&self) -> Vec<String> {
        let firing = self.alerting.series(|_| true).into_iter().filter(|(_, series)| series.is_firing());
        firing.map(|(name, series)| format!("{} {}", name.name, series.alert.kind).trim().into()).collect()
    }

    #[track_caller]
    pub fn assert_began(&self, expected: &[(Seconds, &str)]) {
        assert_eq!(self.began.iter().map(|(time, alert)| (*time, alert.as_str())).collect::<Vec<_>>(), expected);
    }

    #[track_caller]
    pub fn assert_firing(&mut self, expected: &[&str]) -> &mut Self {
        assert_eq!(self.firing(), expected, "at {}", self.now - T);
        self
    }
}
