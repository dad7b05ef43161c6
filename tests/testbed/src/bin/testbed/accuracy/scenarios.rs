//! The CronJobs. Those that run daily get their past written in, as nobody can wait for it.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use testbed::api::{Api, path_of, text};
use testbed::objects::{Behaviour, CronJob};
use testbed::wait::wait_until;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// For how long the job with a history has hung when the first slot of the others comes.
const HUNG_FOR: i64 = 16 * MINUTE;
const LATE_CRONJOBS: usize = 24;

pub struct Scenario {
    /// Of its CronJob. Where there are several, each has a number after it.
    pub name: &'static str,
    pub story: &'static str,
    pub interval: i64,
    /// None if nobody should be paged.
    pub fault: Option<Fault>,
}

pub struct Fault {
    /// From the first slot to the slot of the first run that goes wrong. None if it has always been so.
    pub onset: Option<i64>,
    /// An alert that has this word names the cause. Empty if the cluster shows none.
    pub cause: &'static str,
}

const fn quiet(name: &'static str, interval: i64, story: &'static str) -> Scenario {
    Scenario { name, story, interval, fault: None }
}

const fn faulty(name: &'static str, interval: i64, onset: i64, cause: &'static str, story: &'static str) -> Scenario {
    Scenario { name, story, interval, fault: Some(Fault { onset: Some(onset), cause }) }
}

pub const SCENARIOS: [Scenario; 19] = [
    quiet("healthy", MINUTE, "Succeeds every time"),
    quiet("node-lost", MINUTE, "Succeeds, and its Pods go with the node"),
    quiet("old-failure", MINUTE, "Failed once, and succeeded a minute later"),
    quiet("weekday", DAY, "A weekday job at the end of the weekend"),
    quiet("resumed", DAY, "Resumed after a long suspension"),
    quiet("slow-forbid", MINUTE, "Outlasts its interval under Forbid, on purpose"),
    quiet("late", DAY, "A late controller works through many CronJobs on one slot"),
    faulty("failing", MINUTE, 0, "OOMKilled", "Runs every minute, and fails every time"),
    faulty("no-history", MINUTE, 0, "OOMKilled", "Has always failed, with history limits 0"),
    faulty("rare-failure", DAY, 0, "OOMKilled", "A daily job fails once, with history limits 0"),
    faulty("job-quota", MINUTE, 0, "CreateRefused", "A quota refuses its Jobs"),
    faulty("pod-quota", MINUTE, 0, "NoPods", "A quota refuses its Pods"),
    faulty("hung", MINUTE, MINUTE, "", "A new job hangs under Forbid, with no annotation"),
    faulty("stopped", MINUTE, MINUTE, "Controller", "The controller manager is stopped, with six CronJobs"),
    faulty("sidecar", DAY, 0, "Sidecar", "A sidecar outlives the work"),
    faulty("bad-image", DAY, 0, "ImagePull", "A bad image beside a sidecar"),
    faulty("oom", DAY, 0, "OOMKilled", "An out-of-memory kill under OnFailure"),
    faulty("hung-with-history", DAY, -HUNG_FOR, "", "A daily job that always took two minutes hangs"),
    Scenario {
        name: "flaky",
        story: "Runs every minute, and fails two runs in three",
        interval: MINUTE,
        fault: Some(Fault { onset: None, cause: "" }),
    },
];

fn timestamp(time: i64) -> Timestamp {
    Timestamp::from_second(time).unwrap()
}

fn each_minute(name: &str, behaviour: Behaviour) -> CronJob {
    CronJob::new(name, "* * * * *", behaviour)
}

fn daily(name: &str, slot: i64, behaviour: Behaviour) -> CronJob {
    CronJob::new(name, &timestamp(slot).strftime("%-M %-H * * *").to_string(), behaviour)
}

/// As if the run of this slot had been its last, and had succeeded.
fn create_with_last_run(api: &Api, cronjob: CronJob, slot: i64) -> Value {
    let status = json!({ "lastScheduleTime": timestamp(slot), "lastSuccessfulTime": timestamp(slot + 10) });
    api.patch(&format!("{}/status", path_of("cronjobs", &cronjob.create(api))), json!({ "status": status }))
}

pub fn create_frequent(api: &Api) {
    let cronjobs = [
        each_minute("healthy", Behaviour::Succeed),
        each_minute("node-lost", Behaviour::Succeed),
        each_minute("old-failure", Behaviour::Fail),
        each_minute("slow-forbid", Behaviour::SucceedAfter(360)).policy("Forbid"),
        each_minute("failing", Behaviour::Fail),
        each_minute("no-history", Behaviour::Fail).without_history(),
        each_minute("hung", Behaviour::Succeed).policy("Forbid"),
        each_minute("job-quota", Behaviour::Succeed).namespace("job-quota"),
        each_minute("pod-quota", Behaviour::Succeed).namespace("pod-quota"),
    ];
    cronjobs.into_iter().for_each(|cronjob| drop(cronjob.create(api)));

    let flaky = each_minute("flaky", Behaviour::SucceedOneRunIn(3)).create(api);
    let this_minute = testbed::unix_now() / MINUTE;
    for minute in this_minute - 19..=this_minute {
        plant_job(api, &flaky, minute * MINUTE, ended(minute * MINUTE, 2, minute % 3 == 0));
    }
}

pub fn create_with_pasts(api: &Api, start: i64) {
    for (namespace, resource) in [("job-quota", "count/jobs.batch"), ("pod-quota", "pods")] {
        api.create_namespace(namespace);
        api.forbid_by_quota(namespace, resource);
    }
    let due_at_the_start = [
        daily("rare-failure", start, Behaviour::Fail).without_history(),
        daily("sidecar", start, Behaviour::SucceedAfter(2)).injected_sidecar("mesh-proxy"),
        daily("bad-image", start, Behaviour::ImagePull).injected_sidecar("mesh-proxy"),
        daily("oom", start, Behaviour::OutOfMemoryAfter(2)).on_failure(2),
    ];
    due_at_the_start.into_iter().for_each(|cronjob| drop(create_with_last_run(api, cronjob, start - DAY)));

    let friday = start - 62 * HOUR;
    let last_day = timestamp(friday).to_zoned(TimeZone::UTC).weekday().to_sunday_zero_offset();
    let days: Vec<String> = (0..5).map(|back| (last_day - back).rem_euclid(7).to_string()).collect();
    let weekdays = format!("{} * * {}", timestamp(friday).strftime("%-M %-H"), days.join(","));
    create_with_last_run(api, CronJob::new("weekday", &weekdays, Behaviour::Succeed), friday);

    let before_suspension = start - 10 * DAY - 12 * HOUR;
    let resumed = daily("resumed", before_suspension, Behaviour::Succeed).set("/spec/suspend", true);
    create_with_last_run(api, resumed.set("/spec/startingDeadlineSeconds", 60), before_suspension);

    create_hung_with_history(api, start - HUNG_FOR);
}

fn create_hung_with_history(api: &Api, slot: i64) {
    let cronjob =
        daily("hung-with-history", slot, Behaviour::Hang).set("/spec/successfulJobsHistoryLimit", 9).create(api);
    for slot in (1..=9).rev().map(|days| slot - days * DAY) {
        plant_job(api, &cronjob, slot, ended(slot, 2 * MINUTE, true));
    }
    let planted = testbed::unix_now();
    wait_until("a later second, so that the hung Job is the newest", 5, || testbed::unix_now() > planted);
    let job = plant_job(api, &cronjob, slot, json!({ "startTime": timestamp(slot), "active": 1, "ready": 1 }));
    let metadata = &job["metadata"];
    let active = json!({ "kind": "Job", "namespace": "default", "name": metadata["name"], "uid": metadata["uid"] });
    let status = json!({ "lastScheduleTime": timestamp(slot), "active": [active] });
    api.patch(&format!("{}/status", path_of("cronjobs", &cronjob)), json!({ "status": status }));
}

fn ended(started: i64, seconds: i64, succeeded: bool) -> Value {
    let end = timestamp(started + seconds);
    let condition =
        |kind, reason| json!({ "type": kind, "status": "True", "reason": reason, "lastTransitionTime": end });
    if succeeded {
        let conditions = ["SuccessCriteriaMet", "Complete"].map(|kind| condition(kind, "CompletionsReached"));
        json!({ "startTime": timestamp(started), "completionTime": end, "succeeded": 1, "conditions": conditions })
    } else {
        let conditions = ["FailureTarget", "Failed"].map(|kind| condition(kind, "BackoffLimitExceeded"));
        json!({ "startTime": timestamp(started), "failed": 1, "conditions": conditions })
    }
}

/// The Job controller leaves alone a Job that another manages, so its status can be dated in the past.
fn plant_job(api: &Api, cronjob: &Value, slot: i64, status: Value) -> Value {
    let name = text(cronjob, "/metadata/name");
    let mut job = cronjob["spec"]["jobTemplate"].clone();
    job["spec"]["managedBy"] = "testbed.example/past".into();
    job["metadata"] = json!({
        "name": format!("{name}-{}", slot / MINUTE), "namespace": "default",
        "annotations": { "batch.kubernetes.io/cronjob-scheduled-timestamp": timestamp(slot) },
        "ownerReferences": [{ "apiVersion": "batch/v1", "kind": "CronJob", "name": name, "uid": cronjob["metadata"]["uid"], "controller": true }],
    });
    api.patch(&format!("{}/status", path_of("jobs", &api.create("jobs", &job))), json!({ "status": status }))
}

fn in_two_namespaces(api: &Api, count: usize, create: impl Fn(usize, &str)) {
    api.create_namespace("other");
    (0..count).for_each(|index| create(index, ["default", "other"][index % 2]));
}

pub fn create_for_stopped_controller(api: &Api) {
    in_two_namespaces(api, 6, |index, namespace| {
        each_minute(&format!("stopped-{index}"), Behaviour::Succeed).namespace(namespace).create(api);
    });
}

pub fn create_on_one_slot(api: &Api, slot: i64) {
    in_two_namespaces(api, LATE_CRONJOBS, |index, namespace| {
        let cronjob = daily(&format!("late-{index}"), slot, Behaviour::Succeed).namespace(namespace);
        create_with_last_run(api, cronjob, slot - DAY);
    });
}

/// The real controller decides how late it is, so that is measured.
pub fn describe_lateness(api: &Api, slot: i64) -> String {
    let jobs = api.items("/apis/batch/v1/jobs");
    let created = jobs.iter().map(|job| text(job, "/metadata/creationTimestamp").parse::<Timestamp>().unwrap());
    let latest = created.map(|time| time.as_second() - slot).max().unwrap_or_default();
    format!("The late controller started {} of {LATE_CRONJOBS} Jobs, the last of them {latest} s late.", jobs.len())
}
