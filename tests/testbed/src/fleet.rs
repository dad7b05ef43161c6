//! Many CronJobs and Jobs of realistic size, for a control plane or for a file.

use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::api::{Api, path_of, text};
use crate::unix_now;

const WRITERS: usize = 6;
const HOUR: i64 = 3600;
pub const RUN_SECONDS: i64 = 20;

#[derive(Clone)]
pub struct Fleet {
    pub seed: u64,
    pub cronjobs: usize,
    pub jobs_each: usize,
    pub namespaces: usize,
    pub every_minute: bool,
    pub many_zones: bool,
    pub long_names: bool,
}

impl Fleet {
    pub fn of(cronjobs: usize) -> Self {
        Self {
            seed: 1,
            cronjobs,
            jobs_each: 4,
            namespaces: 100,
            every_minute: false,
            many_zones: false,
            long_names: false,
        }
    }

    /// The benchmark relies on the prefix, which it rewrites to make copies.
    pub fn namespace(index: usize) -> String {
        format!("fleet0-{index:03}")
    }

    pub fn cronjob(&self, index: usize) -> Value {
        let mut random = fastrand::Rng::with_seed(self.seed << 32 | index as u64);
        let task = random.choice(["backup", "report", "cleanup", "sync", "billing-export", "reindex"]).unwrap();
        let name = format!("{task}-{index}{}", if self.long_names { "-with-a-very-long-descriptive-name" } else { "" });
        let (minute, hour) = (random.u8(..60), random.u8(..24));
        let schedule = match random.u8(..10) {
            _ if self.every_minute => "* * * * *".into(),
            0 => "*/15 * * * *".into(),
            1..=3 => format!("{minute} * * * *"),
            4..=7 => format!("{minute} {hour} * * *"),
            8 => format!("{minute} {hour} * * 1-5"),
            _ => format!("{minute} {hour} * * 0"),
        };
        let zones: Vec<_> = match self.many_zones {
            true => jiff::tz::db()
                .available()
                .map(|name| name.to_string())
                .filter(|name| name.contains('/'))
                .map(Some)
                .collect(),
            false => vec![None, None, Some("Europe/Berlin".into()), Some("America/New_York".into())],
        };
        let labels = json!({
            "app.kubernetes.io/name": task, "app.kubernetes.io/instance": name, "app.kubernetes.io/managed-by": "Helm",
            "helm.sh/chart": format!("{task}-1.{}.0", random.u8(..40)), "team": format!("team-{}", index % 20),
        });
        json!({
            "apiVersion": "batch/v1", "kind": "CronJob",
            "metadata": { "name": name, "namespace": Self::namespace(index % self.namespaces), "labels": labels },
            "spec": {
                "schedule": schedule, "timeZone": random.choice(zones).unwrap(),
                "concurrencyPolicy": random.choice(["Allow", "Allow", "Forbid"]),
                "jobTemplate": { "metadata": { "labels": labels }, "spec": {
                    "backoffLimit": 2, "template": { "metadata": { "labels": labels }, "spec": pod_spec(task, &mut random) },
                } },
            },
        })
    }

    /// The newest slots that are over, oldest first. One Job in four has failed, as with the default history limits.
    fn past_runs(&self, cronjob: &Value) -> Vec<(i64, bool)> {
        let fields: Vec<&str> = text(cronjob, "/spec/schedule").split(' ').collect();
        let zone = jiff::tz::db().get(cronjob["spec"]["timeZone"].as_str().unwrap_or("UTC")).unwrap();
        let (step, minute) = match fields[0] {
            "*" => (60, 0),
            "*/15" => (900, 0),
            minute => (HOUR, minute.parse::<i64>().unwrap() * 60),
        };
        let has = |field: &str, value: i8| match field.split_once('-') {
            Some((from, to)) => (from.parse().unwrap()..=to.parse().unwrap()).contains(&value),
            None => field == "*" || field.parse() == Ok(value),
        };
        let newest = (unix_now() - RUN_SECONDS - minute) / step * step + minute;
        let slots = (0..).map(|back| newest - back * step).filter(|&slot| {
            let wall = zone.to_datetime(time(slot));
            has(fields[1], wall.hour()) && has(fields[4], wall.weekday().to_sunday_zero_offset())
        });
        let mut runs: Vec<_> = slots.zip((0..self.jobs_each).map(|age| age % 4 != 3)).collect();
        runs.reverse();
        runs
    }

    /// With the controllers off, since they would start every slot.
    pub fn load(&self, api: &Api) {
        (0..self.namespaces.min(self.cronjobs)).for_each(|index| api.create_namespace(&Self::namespace(index)));
        in_parallel(self.cronjobs, |index| {
            let cronjob = api.create("cronjobs", &self.cronjob(index));
            let runs = self.past_runs(&cronjob);
            for &(slot, succeeded) in &runs {
                set_status(api, "jobs", &api.create("jobs", &job(&cronjob, slot)), ended_status(slot, succeeded));
            }
            set_status(api, "cronjobs", &cronjob, cronjob_status(runs[runs.len() - 1].0));
        });
    }

    /// As `kubectl get cronjobs,jobs` would give them, one CronJob's at a time.
    pub fn objects(&self) -> impl Iterator<Item = Value> {
        let stamp = |mut object: Value, created: i64, status: Value| {
            object["metadata"]["uid"] = format!("{:032x}", fastrand::u128(..)).into();
            object["metadata"]["creationTimestamp"] = json!(time(created));
            object["status"] = status;
            object
        };
        (0..self.cronjobs).flat_map(move |index| {
            let cronjob = self.cronjob(index);
            let runs = self.past_runs(&cronjob);
            let cronjob = stamp(cronjob, unix_now() - 20_000 * HOUR, cronjob_status(runs[runs.len() - 1].0));
            let owner = cronjob.clone();
            let jobs = runs
                .into_iter()
                .map(move |(slot, succeeded)| stamp(job(&owner, slot), slot, ended_status(slot, succeeded)));
            std::iter::once(cronjob).chain(jobs)
        })
    }
}

pub fn in_parallel(count: usize, work: impl Fn(usize) + Sync) {
    let next = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        for _ in 0..WRITERS {
            scope.spawn(|| {
                let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                indexes.take_while(|&index| index < count && !crate::wait::is_interrupted()).for_each(&work);
            });
        }
    });
}

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap()
}

pub fn set_status(api: &Api, resource: &str, object: &Value, status: Value) {
    api.patch(&format!("{}/status", path_of(resource, object)), json!({ "status": status }));
}

pub fn owned_by(owner: &Value) -> Value {
    let metadata = &owner["metadata"];
    json!([{ "apiVersion": "batch/v1", "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"], "controller": true }])
}

/// The Job that the controller would make for a slot.
pub fn job(cronjob: &Value, slot: i64) -> Value {
    let template = &cronjob["spec"]["jobTemplate"];
    json!({
        "apiVersion": "batch/v1", "kind": "Job", "spec": template["spec"],
        "metadata": {
            "name": format!("{}-{}", text(cronjob, "/metadata/name"), slot / 60), "namespace": cronjob["metadata"]["namespace"],
            "labels": template["metadata"]["labels"], "ownerReferences": owned_by(cronjob),
            "annotations": { "batch.kubernetes.io/cronjob-scheduled-timestamp": time(slot) },
        },
    })
}

pub fn active_status(slot: i64) -> Value {
    json!({ "startTime": time(slot), "active": 1 })
}

pub fn ended_status(slot: i64, succeeded: bool) -> Value {
    let end = time(slot + RUN_SECONDS);
    let conditions = |kinds: [&str; 2], reason: &str| {
        kinds.map(|kind| json!({ "type": kind, "status": "True", "reason": reason, "lastTransitionTime": end }))
    };
    match succeeded {
        true => {
            json!({ "startTime": time(slot), "completionTime": end, "active": 0, "succeeded": 1, "conditions": conditions(["SuccessCriteriaMet", "Complete"], "CompletionsReached") })
        }
        false => {
            json!({ "startTime": time(slot), "active": 0, "failed": 3, "conditions": conditions(["FailureTarget", "Failed"], "BackoffLimitExceeded") })
        }
    }
}

pub fn cronjob_status(slot: i64) -> Value {
    json!({ "lastScheduleTime": time(slot), "lastSuccessfulTime": time(slot + RUN_SECONDS) })
}

fn pod_spec(task: &str, random: &mut fastrand::Rng) -> Value {
    let mut word = |length| std::iter::repeat_with(|| random.alphanumeric()).take(length).collect::<String>();
    let plain = (0..12).map(|index| json!({ "name": format!("{}_SETTING_{index}", task.to_uppercase().replace('-', "_")), "value": word(12) }));
    let secret = ["DATABASE_URL", "API_TOKEN", "SIGNING_KEY"]
        .map(|name| json!({ "name": name, "valueFrom": { "secretKeyRef": { "name": task, "key": name } } }));
    let env: Vec<Value> = plain.chain(secret).collect();
    json!({
        "restartPolicy": "Never",
        "securityContext": { "runAsNonRoot": true, "runAsUser": 1000 },
        "tolerations": [{ "key": "workload", "operator": "Equal", "value": "batch", "effect": "NoSchedule" }],
        "volumes": [{ "name": "config", "configMap": { "name": task } }, { "name": "scratch", "emptyDir": {} }],
        "containers": [{
            "name": "main", "image": format!("registry.example/platform/{task}:{}", word(12)), "env": env,
            "command": ["/bin/sh", "-c", format!("exec /app/{task} --config /etc/app/config.yaml --verbose")],
            "resources": { "requests": { "cpu": "100m", "memory": "128Mi" }, "limits": { "memory": "512Mi" } },
            "volumeMounts": [{ "name": "config", "mountPath": "/etc/app" }, { "name": "scratch", "mountPath": "/tmp" }],
        }],
    })
}
