//! Plays the stories' past to a real ledger, as if an exporter had watched it, and saves that as a checkpoint.

use std::path::Path;

use cronjob_exporter::checkpoint::write_file;
use cronjob_exporter::ledger::{Config, Ledger, Scope};
use cronjob_exporter::model::{
    Container, ContainerKind, ContainerState, CronJob, CronJobRef, Disruption, Ending, Exit, FailureReason, Name,
    Observation, Phase, Pod, Resource, Run, SlotHint, Uid,
};
use cronjob_exporter::schedule::Zones;
use cronjob_exporter::time::{DAY, HOUR, Seconds, Time};
use fastrand::Rng;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use testbed::api::text;

use super::stories::{Fate, Story};

const LENGTH: Seconds = 70 * DAY;
const CLUSTER: Scope = Scope(0);
const OOM_EXIT_CODE: i32 = 137;
const RERUN_AFTER: Seconds = 4 * HOUR;

pub struct Past {
    now: Time,
    news: Vec<(Time, Observation)>,
    rng: Rng,
}

impl Past {
    pub fn until(now: Time) -> Self {
        Self { now, news: Vec::new(), rng: Rng::with_seed(1) }
    }

    /// Adds a story, under the UID of its real CronJob. Returns the status that this CronJob would have by now.
    pub fn tell(&mut self, story: &Story, uid: &str) -> Value {
        let mut cronjob = model_of(&story.manifest.0, uid, self.now - LENGTH);
        self.note_cronjob(cronjob.created, &cronjob);
        let end = self.now - story.suspended_for.or(story.deleted_for).unwrap_or(0);
        let schedule = cronjob.schedule(&TimeZone::UTC, cronjob.created).unwrap();
        let mut slots: Vec<Time> = schedule.slots(cronjob.created).take_while(|&slot| slot < end).collect();
        slots.truncate(slots.len() - usize::from(story.starts_now));
        for slot in slots {
            let fate = (story.fate)(self.now - slot, &mut self.rng);
            self.play(&mut cronjob, Some(slot), slot, fate, end);
        }
        if story.suspended_for.is_some() {
            cronjob = CronJob { suspended: true, timing_edited: Some(end), ..cronjob };
            self.note_cronjob(end, &cronjob);
        }
        if story.deleted_for.is_some() {
            self.news.push((end, Observation::CronJobDeleted(cronjob.uid)));
        }
        let [scheduled, succeeded] =
            [cronjob.last_schedule, cronjob.last_success].map(|time| time.map(|time| time.to_string()));
        json!({ "lastScheduleTime": scheduled, "lastSuccessfulTime": succeeded })
    }

    fn note_cronjob(&mut self, time: Time, cronjob: &CronJob) {
        let revision = self.news.len() as u64;
        self.news.push((time, Observation::CronJob(Box::new(CronJob { revision, ..cronjob.clone() }))));
    }

    /// One Job, from its creation to its pruning. One that would still be active at `end` is left to the real controller.
    fn play(&mut self, cronjob: &mut CronJob, slot: Option<Time>, due: Time, fate: Fate, end: Time) {
        let (delay, takes, exit_code) = match fate {
            Fate::NoJob => return,
            Fate::Succeeds(takes) | Fate::SucceedsOnRetry(takes) => (0, takes, 0),
            Fate::StartsLate { by, takes } => (by, takes, 0),
            Fate::Exits(takes, code) => (0, takes, code),
            Fate::OutOfMemory(takes) => (0, takes, OOM_EXIT_CODE),
            Fate::NeedsRerun(takes) => (0, takes / 10, 1),
        };
        let (started, ended) = (due + delay, due + delay + takes);
        if ended >= end {
            return;
        }
        let name = slot.map_or_else(|| format!("{}-rerun", cronjob.name.name).into(), |slot| cronjob.job_name(slot));
        let owner = CronJobRef::Uid(cronjob.uid);
        let mut run = Run {
            uid: Uid(self.rng.u64(1..)),
            odd_name: slot.is_none().then(|| Box::new(name.clone())),
            created: started,
            slot_hint: slot.map_or(SlotHint::None, SlotHint::Annotation),
            active_since: started,
            had_pods: true,
            activity: Some(Box::default()),
            ..Run::default()
        };
        self.news.push((started, Observation::Run(owner.clone(), run.clone())));
        cronjob.last_schedule = cronjob.last_schedule.max(slot);
        self.note_cronjob(started, cronjob);

        let pod = Pod {
            uid: Uid(self.rng.u64(1..)),
            name: Name::new(&cronjob.name.namespace, &format!("{name}-x7k2p")),
            job: run.uid,
            job_name: name,
            created: started,
            node: Some(format!("node-{}", self.rng.u8(1..=6)).into()),
            phase: Phase::Failed,
            ..Pod::default()
        };
        if let Fate::SucceedsOnRetry(_) = fate {
            self.note_pod(started + takes / 3, Pod { disruption: Some(Disruption::Eviction), ..pod });
            run.replaced_pods = 1;
        } else if exit_code != 0 {
            self.note_pod(ended, Pod { containers: [exited(exit_code, ended)].into(), ..pod });
        }

        let failure = Ending::Failed(ended, FailureReason::BackoffLimitExceeded);
        let run = Run {
            ending: Some(if exit_code == 0 { Ending::Succeeded(ended) } else { failure }),
            activity: None,
            ..run
        };
        self.news.push((ended, Observation::Run(owner.clone(), run.clone())));
        self.news.push((ended + 1, Observation::RunDeleted(owner, run)));
        if exit_code == 0 {
            cronjob.last_success = Some(ended);
            self.note_cronjob(ended, cronjob);
        }
        if let Fate::NeedsRerun(takes) = fate {
            self.play(cronjob, None, ended + RERUN_AFTER, Fate::Succeeds(takes), end);
        }
    }

    fn note_pod(&mut self, time: Time, pod: Pod) {
        self.news.push((time, Observation::Pod(Box::new(pod.clone()))));
        self.news.push((time + 1, Observation::PodDeleted(Box::new(pod))));
    }

    pub fn save(mut self, path: &Path) {
        let mut ledger = Ledger::new(Config::default());
        for resource in [Resource::CronJobs, Resource::Jobs, Resource::Pods] {
            ledger.begin_list(CLUSTER, resource);
            ledger.end_list(CLUSTER, resource);
        }
        self.news.sort_by_key(|&(time, _)| time);
        for moment in self.news.chunk_by(|(one, _), (other, _)| one == other) {
            let time = moment[0].0;
            moment.iter().for_each(|(_, observation)| ledger.observe(CLUSTER, observation.clone(), time));
            ledger.advance_pods(CLUSTER, time);
            ledger.advance(CLUSTER, time);
            ledger.take_events();
        }
        write_file(path, &ledger).unwrap();
    }
}

fn model_of(manifest: &Value, uid: &str, created: Time) -> CronJob {
    let field = |pointer| text(manifest, pointer);
    let name = Name::new(field("/metadata/namespace"), field("/metadata/name"));
    let zone = manifest["spec"]["timeZone"].as_str();
    let cronjob = CronJob::new(Uid::of(uid), name, created, field("/spec/schedule"), zone, &Zones::default());
    CronJob { labels: [("label_team".into(), field("/metadata/labels/team").into())].into(), ..cronjob }
}

fn exited(code: i32, at: Time) -> Container {
    let state = ContainerState::Ended(Exit { code, oom_killed: code == OOM_EXIT_CODE, at });
    Container { name: "main".into(), kind: ContainerKind::Regular, state, last_exit: None, restarts: 0 }
}
