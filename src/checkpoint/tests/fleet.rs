//! CronJobs that each run every five minutes, and exporters that watch them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use compact_str::{CompactString, format_compact};
use fastrand::Rng;
use jiff::tz::TimeZone;

use super::{Shared, T};
use crate::checkpoint::{Checkpoint, SAVE_INTERVAL, Store};
use crate::history::{Day, Days, Detail, Entry, History};
use crate::ledger::{Config, Identity, SavedResults, SavedSlots, SavedTiming, Scope, Snapshot};
use crate::model::{
    Cause, CronJob, CronJobRef, Ending, FailureReason, Fault, Name, Observation, Outcome, Resource, Run, SlotHint, Uid,
};
use crate::monitor::Monitor;
use crate::schedule::Zones;
use crate::time::{DAY, Date, MINUTE, Seconds, Time, YEAR};

const SCOPE: Scope = Scope(0);
const INTERVAL: Seconds = 5 * MINUTE;
const FAILED: FailureReason = FailureReason::BackoffLimitExceeded;
const ONE_FAILURE_IN: u32 = 50;
/// The controller's default rate limit.
const STARTS_A_SECOND: usize = 9;
const KEPT_JOBS: usize = 3;
const STEP: Seconds = 5;

fn cronjob(index: usize) -> CronJob {
    let mut random = Rng::with_seed(index as u64);
    let word: String = std::iter::repeat_with(|| random.lowercase()).take(8).collect();
    let name = Name::new(&format!("team-{}", index % 50), &format!("sync-{word}-{index}"));
    let (created, schedule) = (T - YEAR - random.i64(0..YEAR), format!("{}-59/5 * * * *", index % 5));
    let cronjob = CronJob::new(Uid(random.u64(..)), name, created, &schedule, Some("UTC"), &Zones::default());
    CronJob { labels: [("label_team".into(), cronjob.name.namespace.clone())].into(), ..cronjob }
}

/// From 5 s to 3 minutes, and each run within a third of its CronJob's usual.
fn duration(index: usize, random: &mut Rng) -> Seconds {
    let usual = 5 + (index as i64 * 37) % 175;
    usual + random.i64(-usual / 3..=usual / 3)
}

fn last_slot(index: usize) -> Time {
    T - INTERVAL + (index % 5) as i64 * MINUTE
}

/// As if it had been watched for this many days up to [`T`], with 20 successes and 10 failures on record.
pub fn with_full_history(index: usize, days: i32, random: &mut Rng) -> Snapshot {
    let (cronjob, slot) = (cronjob(index), last_slot(index));
    let entry = |age: i64| {
        let has_failed = age >= 20;
        let slots_ago = if has_failed { (age - 19) * 50 - random.i64(0..30) } else { age };
        let node = Some(format_compact!("ip-10-0-{}-{}.ec2.internal", random.u8(..4), random.u8(..20)).as_str().into());
        let fault = Fault { cause: Cause::Error, exit_code: Some(1), container: Some("main".into()), node };
        Entry {
            run: Uid(random.u64(..)),
            reason: has_failed.then_some(FAILED),
            start_delay: Some(random.u32(..22)),
            duration: Some(duration(index, random) as u32),
            attempts: 1,
            detail: Detail { fault: has_failed.then_some(fault), ..Detail::default() }.shared(),
            ..Entry::of_slot(slot - slots_ago * INTERVAL, if has_failed { Outcome::Failed } else { Outcome::Succeeded })
        }
    };
    let recent = (0..30).map(entry).collect();
    let today = Date::of(T, &TimeZone::UTC);
    let day = |age| {
        let (failed, mean) = (random.u64(..12), duration(index, random) as u64);
        let succeeded = (DAY / INTERVAL) as u64 - failed;
        let (total_seconds, longest_seconds) = (succeeded * mean + random.u64(..200), mean + random.u64(..=mean));
        (
            today - age,
            Day { succeeded, failed, retries: random.u64(..3), total_seconds, longest_seconds, ..Day::default() },
        )
    };
    let days = Days::new(Some(today - days), (1..=days).map(day));
    let (took, started) = (duration(index, random), Some(slot));
    let ended = (slot + took).min(T - 1);
    let longest = (1..5).rev().map(|age| (ended - random.i64(1..300) - age * age * DAY, took + age * age));
    Snapshot {
        uid: cronjob.uid,
        timing: SavedTiming {
            generation: 1,
            fingerprint: cronjob.timing_fingerprint(),
            owed_since: cronjob.created,
            ..SavedTiming::default()
        },
        slots: SavedSlots {
            settled_through: slot,
            started_through: started,
            newest_started: started,
            ..SavedSlots::default()
        },
        results: SavedResults {
            longest: longest.chain([(ended, took)]).collect(),
            reported_success: Some(ended),
            success_created: started,
            success_ended: Some(ended),
            last_failure: Some(slot - random.i64(INTERVAL..DAY)),
            last_run: Some((ended, took)),
            last_start: Some((slot, 1)),
            successes: 7,
            first_success: Some(T - 100 * DAY + random.i64(0..INTERVAL)),
            ..SavedResults::default()
        },
        identity: Some(Identity {
            name: cronjob.name,
            created: cronjob.created,
            deleted: None,
            schedule: cronjob.schedule_text,
            zone: cronjob.zone_text,
            severity: CompactString::from("warning"),
            labels: cronjob.labels,
        }),
        open_runs: Vec::new(),
        history: Arc::new(History { recent, days }),
    }
}

pub struct Fleet {
    pub now: Time,
    pub cronjobs: Vec<CronJob>,
    /// No run starts while it is set.
    pub is_paused: bool,
    /// How many of each CronJob's runs have `[succeeded, failed]`.
    pub ended: Vec<[u64; 2]>,
    random: Rng,
    jobs: Vec<VecDeque<Run>>,
    due: BTreeMap<Time, Vec<(usize, Run)>>,
    /// Every change so far. A position is a number of these.
    log: Vec<Observation>,
    last_job_change: usize,
}

impl Fleet {
    pub fn of(count: usize) -> Self {
        Self {
            now: T - 1,
            cronjobs: (0..count).map(cronjob).collect(),
            is_paused: false,
            ended: vec![[0; 2]; count],
            random: Rng::with_seed(1),
            jobs: vec![VecDeque::new(); count],
            due: BTreeMap::new(),
            log: vec![Observation::OtherJob(Uid(1))],
            last_job_change: 1,
        }
    }

    /// Lets time pass, with these exporters watching and saving.
    pub async fn run(&mut self, seconds: Seconds, replicas: &mut [&mut Replica]) {
        for _ in 0..seconds / STEP {
            (0..STEP).for_each(|_| self.tick());
            tokio::time::advance(Duration::from_secs(STEP as u64)).await;
            for replica in replicas.iter_mut() {
                if self.now >= replica.next_save {
                    replica.follow(self);
                    replica.next_save = self.now + SAVE_INTERVAL.as_secs() as i64;
                    replica.checkpoint.save(false).await.unwrap();
                }
            }
        }
        replicas.iter_mut().for_each(|replica| replica.follow(self));
    }

    fn tick(&mut self) {
        self.now = self.now + 1;
        if self.now.unix() % MINUTE == 0 && !self.is_paused {
            let first = (self.now.unix() / MINUTE % 5) as usize;
            for (place, index) in (first..self.cronjobs.len()).step_by(5).enumerate() {
                let created = self.now + (place / STARTS_A_SECOND) as i64;
                let run = Run {
                    uid: Uid(self.random.u64(..)),
                    created,
                    slot_hint: SlotHint::Annotation(self.now),
                    active_since: created,
                    had_pods: true,
                    activity: Some(Box::default()),
                    ..Run::default()
                };
                let end = created + duration(index, &mut self.random);
                let fails = self.random.u32(..ONE_FAILURE_IN) == 0;
                let ending = Some(if fails { Ending::Failed(end, FAILED) } else { Ending::Succeeded(end) });
                self.due.entry(end).or_default().push((index, Run { ending, activity: None, ..run.clone() }));
                self.due.entry(created).or_default().push((index, run));
            }
        }
        for (index, run) in self.due.remove(&self.now).unwrap_or_default() {
            self.apply(index, run);
        }
    }

    fn apply(&mut self, index: usize, run: Run) {
        let (cronjob, jobs) = (&mut self.cronjobs[index], &mut self.jobs[index]);
        cronjob.revision += 1;
        cronjob.last_schedule = run.slot_hint.time();
        cronjob.active = run.ending.is_none().then_some(run.uid).into_iter().collect();
        if let Some(ending) = run.ending {
            self.ended[index][usize::from(ending.reason().is_some())] += 1;
            cronjob.last_success = if ending.reason().is_none() { Some(ending.time()) } else { cronjob.last_success };
            jobs.pop_back();
        }
        jobs.push_back(run.clone());
        let owner = CronJobRef::Uid(cronjob.uid);
        let is_over_limit = run.ending.is_some() && jobs.len() > KEPT_JOBS;
        self.log.push(Observation::CronJob(cronjob.clone().into()));
        self.log.push(Observation::Run(owner.clone(), run));
        if is_over_limit {
            self.log.extend(jobs.pop_front().map(|oldest| Observation::RunDeleted(owner, oldest)));
        }
        self.last_job_change = self.log.len();
    }

    pub fn delete(&mut self, index: usize) {
        assert!(index + 1 == self.cronjobs.len() && self.due.is_empty());
        self.log.extend(self.cronjobs.pop().map(|cronjob| Observation::CronJobDeleted(cronjob.uid)));
        self.jobs.pop();
    }

    /// As a restore from a backup does.
    pub fn give_new_uids(&mut self) {
        self.cronjobs.iter_mut().for_each(|cronjob| cronjob.uid = Uid(self.random.u64(..)));
        self.jobs.iter_mut().for_each(VecDeque::clear);
    }
}

pub struct Replica {
    pub checkpoint: Checkpoint,
    pub monitor: Arc<Monitor>,
    position: usize,
    next_save: Time,
}

impl Replica {
    /// Loads the checkpoint, lists, and replays the deletions since the checkpoint's position.
    pub async fn start(server: &Shared, fleet: &Fleet) -> Self {
        let monitor = Arc::new(Monitor::new(Config::default()));
        let mut checkpoint = Checkpoint::new(Store::memory(server), monitor.clone());
        checkpoint.load().await.unwrap();
        let mut replica = Self { checkpoint, monitor, position: 0, next_save: fleet.now + STEP };
        let position = replica.monitor.position(SCOPE) as usize;
        replica.relist(fleet, fleet.log.get(position..).filter(|_| position > 0).unwrap_or_default());
        replica
    }

    /// After a gap that is too long for a replay.
    pub fn recover(&mut self, fleet: &Fleet) {
        self.relist(fleet, &[]);
    }

    fn relist(&mut self, fleet: &Fleet, replay: &[Observation]) {
        let monitor = &self.monitor;
        monitor.mark_gap(SCOPE);
        monitor.begin_list(SCOPE, Resource::CronJobs);
        for cronjob in &fleet.cronjobs {
            monitor.observe(SCOPE, Observation::CronJob(cronjob.clone().into()), fleet.now);
        }
        monitor.end_list(SCOPE, Resource::CronJobs);
        monitor.begin_list(SCOPE, Resource::Jobs);
        for (cronjob, jobs) in fleet.cronjobs.iter().zip(&fleet.jobs) {
            for run in jobs {
                monitor.observe(SCOPE, Observation::Run(CronJobRef::Uid(cronjob.uid), run.clone()), fleet.now);
            }
        }
        monitor.end_list(SCOPE, Resource::Jobs);
        for deletion in replay.iter().filter(|change| matches!(change, Observation::RunDeleted(..))) {
            monitor.observe(SCOPE, deletion.clone(), fleet.now);
        }
        self.position = fleet.log.len();
        self.follow(fleet);
    }

    fn follow(&mut self, fleet: &Fleet) {
        let changes = &fleet.log[std::mem::replace(&mut self.position, fleet.log.len())..];
        changes.iter().for_each(|change| self.monitor.observe(SCOPE, change.clone(), fleet.now));
        self.monitor.note_position(SCOPE, fleet.last_job_change as u64, true);
        self.monitor.advance(SCOPE, fleet.now, tokio::time::Instant::now());
    }

    /// `[succeeded, failed]` of each CronJob from [`T`] on. Panics on any other outcome.
    pub fn counts(&self, fleet: &Fleet) -> Vec<[u64; 2]> {
        let count = |cronjob: &CronJob| {
            let report = self.monitor.view_of(&cronjob.name).reports.remove(0);
            let sum: Day = report.history.days.since(Date::of(T, &TimeZone::UTC)).map(|(_, day)| day).sum();
            assert_eq!(sum.unknown, 0, "{}", cronjob.name);
            [sum.succeeded, sum.failed]
        };
        fleet.cronjobs.iter().map(count).collect()
    }
}
