//! The fake cluster's etcd, and a CronJob controller that writes to it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use cronjob_exporter::model::Resource;
use cronjob_exporter::time::Time;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::api_server::Fake;

/// 2027-01-15 08:00:10 UTC.
const START: i64 = 1_800_000_010;

#[derive(Clone)]
pub struct Change {
    pub revision: u64,
    pub resource: Resource,
    pub deleted: bool,
    pub object: Arc<Value>,
}

#[derive(Clone)]
pub struct Storage {
    pub changes: Vec<Change>,
    /// Other resources move it too.
    pub revision: u64,
    started: Instant,
}

impl Default for Storage {
    fn default() -> Self {
        Self { changes: Vec::new(), revision: 10, started: Instant::now() }
    }
}

impl Storage {
    pub fn now(&self) -> Time {
        Time::from_unix(START + self.started.elapsed().as_secs() as i64)
    }

    pub fn write(&mut self, resource: Resource, mut object: Value, deleted: bool) {
        self.revision += 1;
        object["metadata"]["resourceVersion"] = self.revision.to_string().into();
        self.changes.push(Change { revision: self.revision, resource, deleted, object: object.into() });
    }

    pub fn objects_at(&self, resource: Resource, revision: u64) -> Vec<Arc<Value>> {
        let mut objects = BTreeMap::new();
        for change in self.changes.iter().filter(|change| change.resource == resource && change.revision <= revision) {
            let key = ["namespace", "name"].map(|key| change.object["metadata"][key].as_str());
            objects.insert(key, Some(change.object.clone()).filter(|_| !change.deleted));
        }
        objects.into_values().flatten().collect()
    }

    /// Where the cache of a resource stands, which only that resource's changes move.
    pub fn cache_revision(&self, resource: Resource, limit: u64) -> u64 {
        let mut changes = self.changes.iter().rev();
        changes
            .find(|change| change.resource == resource && change.revision <= limit)
            .map_or(10, |change| change.revision)
    }
}

/// One CronJob with history limits 0, as its controller sees it.
#[derive(Clone)]
pub struct CronJob {
    fake: Fake,
    object: Value,
}

impl Fake {
    /// `name` may have its namespace before it.
    pub fn create_cronjob(&self, name: &str, schedule: &str) -> CronJob {
        let (namespace, name) = name.split_once('/').unwrap_or(("default", name));
        let metadata = json!({
            "namespace": namespace, "name": name, "uid": format!("{namespace}-{name}"), "generation": 1,
            "creationTimestamp": self.now().to_string(),
        });
        let object = json!({ "metadata": metadata, "spec": { "schedule": schedule, "timeZone": "UTC" } });
        self.write(Resource::CronJobs, object.clone(), false);
        CronJob { fake: self.clone(), object }
    }

    /// Starts each minute's slot until it has done `runs`. Each run ends after five seconds, with that condition.
    pub fn run_every_minute(&self, name: &str, condition: &'static str, runs: usize) {
        let mut cronjob = self.create_cronjob(name, "* * * * *");
        tokio::spawn(async move {
            for _ in 0..runs {
                sleep(Duration::from_secs(60 - cronjob.fake.now().unix() as u64 % 60)).await;
                let job = cronjob.start();
                sleep(Duration::from_secs(5)).await;
                cronjob.finish(job, condition);
            }
            cronjob.set("/spec/suspend", true.into());
        });
    }
}

impl CronJob {
    pub fn set(&mut self, pointer: &str, value: Value) {
        *pointer.split('/').skip(1).fold(&mut self.object, |object, key| &mut object[key.replace("~1", "/")]) = value;
        if pointer.starts_with("/spec") {
            let owned = json!({ "f:spec": { "f:schedule": {} } });
            self.object["metadata"]["managedFields"] =
                json!([{ "time": self.fake.now().to_string(), "fieldsV1": owned }]);
            self.object["metadata"]["generation"] =
                (self.object["metadata"]["generation"].as_i64().unwrap() + 1).into();
        }
        self.fake.write(Resource::CronJobs, self.object.clone(), false);
    }

    /// Starts this minute's slot.
    pub fn start(&mut self) -> Value {
        let (now, owner) = (self.fake.now(), &self.object["metadata"]);
        let slot = now - now.unix() % 60;
        let name = format!("{}-{}", owner["name"].as_str().unwrap(), slot.unix() / 60);
        let uid = format!("{}-{name}", owner["uid"].as_str().unwrap());
        let job = json!({
            "metadata": {
                "namespace": owner["namespace"], "name": name, "uid": uid, "creationTimestamp": now.to_string(),
                "annotations": { "batch.kubernetes.io/cronjob-scheduled-timestamp": slot.to_string() },
                "ownerReferences": [{ "kind": "CronJob", "name": owner["name"], "uid": owner["uid"] }],
            },
            "status": { "startTime": now.to_string(), "active": 1, "ready": 1 },
        });
        self.fake.write(Resource::Jobs, job.clone(), false);
        self.object["status"]["lastScheduleTime"] = slot.to_string().into();
        self.set("/status/active", json!([{ "kind": "Job", "name": name, "uid": uid }]));
        job
    }

    pub fn finish(&mut self, mut job: Value, condition: &str) {
        let now = self.fake.now().to_string();
        let ending =
            json!({ "type": condition, "status": "True", "reason": "BackoffLimitExceeded", "lastTransitionTime": now });
        job["status"] = json!({ "startTime": job["status"]["startTime"], "conditions": [ending] });
        if condition == "Complete" {
            job["status"]["completionTime"] = now.clone().into();
            self.object["status"]["lastSuccessfulTime"] = now.into();
        }
        self.fake.write(Resource::Jobs, job.clone(), false);
        self.fake.write(Resource::Jobs, job, true);
        self.set("/status/active", json!([]));
    }
}
