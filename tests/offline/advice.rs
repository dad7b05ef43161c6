//! Advice follows the evidence: each kind of situation, with what must and must not be said.

use serde_json::{Value, json};

use crate::support::{assert_has, job, old_cronjob, run};

const SLOT: &str = "2027-01-12T10:00:00Z";
const POD: &str = "report-10-abcde";

/// The CronJob `report`, whose run at [`SLOT`] began half an hour ago, and what is known of that run.
struct Situation {
    cronjob: Value,
    others: Vec<Value>,
}

impl Situation {
    fn new(job_status: Value) -> Self {
        let pod = json!({ "spec": { "containers": [{ "name": "main" }] } });
        let mut cronjob =
            old_cronjob(json!({ "schedule": "0 10 * * *", "jobTemplate": { "spec": { "template": pod } } }));
        cronjob["status"] = json!({ "lastScheduleTime": SLOT, "lastSuccessfulTime": "2027-01-11T10:05:00Z" });
        Self { cronjob, others: vec![job(SLOT, job_status)] }
    }

    fn active() -> Self {
        Self::new(json!({ "active": 1 }))
    }

    fn failed(reason: &str) -> Self {
        Self::new(failure(reason, "2027-01-12T10:05:00Z"))
    }

    fn spec(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.cronjob["spec"][field] = value.into();
        self
    }

    fn pod(self, phase: &str, containers: Value) -> Self {
        self.pod_made(SLOT, json!({ "phase": phase, "containerStatuses": containers }))
    }

    fn pod_made(mut self, created: &str, status: Value) -> Self {
        let metadata = json!({ "name": POD, "creationTimestamp": created, "ownerReferences": [{ "kind": "Job", "name": "report-10" }] });
        self.others.push(json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": status }));
        self
    }

    /// `about` is `KIND/NAME`.
    fn event(mut self, about: &str, minute: u32, kind: &str, reason: &str, message: &str) -> Self {
        let (object_kind, name) = about.split_once('/').unwrap();
        self.others.push(json!({
            "apiVersion": "v1", "kind": "Event", "metadata": { "name": format!("event-{}", self.others.len()) },
            "involvedObject": { "kind": object_kind, "name": name }, "type": kind, "reason": reason, "message": message,
            "lastTimestamp": format!("2027-01-12T10:{minute:02}:00Z"),
        }));
        self
    }

    fn pod_event(self, minute: u32, kind: &str, reason: &str, message: &str) -> Self {
        self.event(&format!("Pod/{POD}"), minute, kind, reason, message)
    }

    /// The slot has no Job after all.
    fn missed(mut self) -> Self {
        self.others.clear();
        self.cronjob["status"]["lastScheduleTime"] = "2027-01-11T10:00:00Z".into();
        self
    }

    fn explain(&self, flags: &[&str]) -> String {
        let objects: Value = [&self.cronjob].into_iter().chain(&self.others).cloned().collect();
        let output = run(&[&["explain", "report"], flags].concat(), objects.to_string());
        assert_eq!(output.code, 0, "{}", output.errors);
        output.out
    }

    #[track_caller]
    fn says(&self, parts: &[&str], never: &[&str]) {
        let text = self.explain(&[]);
        assert_has(&text, parts);
        never.iter().for_each(|part| assert!(!text.contains(part), "{part:?} is in:\n{text}"));
    }
}

fn failure(reason: &str, at: &str) -> Value {
    json!({ "failed": 1, "conditions": [{ "type": "Failed", "status": "True", "reason": reason, "lastTransitionTime": at }] })
}

fn exit(code: i32, reason: &str) -> Value {
    json!({ "terminated": { "exitCode": code, "reason": reason, "finishedAt": "2027-01-12T10:05:00Z" } })
}

fn main(state: Value) -> Value {
    json!([{ "name": "main", "state": state }])
}

#[test]
fn logs_are_offered_only_for_a_pod_that_is_there() {
    let failed = || Situation::failed("BackoffLimitExceeded");
    let logs = "Run: kubectl -n default logs report-10-abcde -c main\n";
    failed().pod("Failed", main(exit(127, "Error"))).says(&["code 127", "not found", logs], &["logs are gone"]);
    failed().says(&["Its logs are gone, unless it has a Pod that was not seen"], &[" logs report", "exited"]);
    let deleted = failed().event("Job/report-10", 5, "Normal", "SuccessfulDelete", "Deleted pod: report-10-abcde");
    deleted.says(&["Its logs are gone with its Pod"], &[" logs report"]);
}

#[test]
fn a_deadline_is_not_blamed_where_the_work_never_started() {
    let obstacles = [
        ("Failed", "Failed to pull image \"task:2\": denied", "could not be pulled"),
        ("Failed", "Error: secret \"db\" not found", "missing Secret"),
        ("FailedScheduling", "0/3 nodes are available", "no node fitted"),
        ("FailedMount", "MountVolume.SetUp failed", "volume that will not mount"),
    ];
    for (reason, message, advice) in obstacles {
        let situation = Situation::failed("DeadlineExceeded").pod_event(1, "Warning", reason, message);
        situation.says(&[message, advice, "never started"], &["longer activeDeadlineSeconds"]);
        // It got past that, so what slowed it is not known.
        situation.pod_event(2, "Normal", "Started", "").says(&["longer activeDeadlineSeconds"], &[advice]);
    }
}

#[test]
fn each_way_to_lose_a_pod_has_its_own_fix() {
    let losses = [
        ("Normal", "ScaleDown", "safe-to-evict"),
        ("Warning", "Evicted", "ephemeral storage"),
        ("Normal", "Preempted", "priorityClassName"),
        ("Normal", "TaintManagerEviction", "spot nodes"),
    ];
    for (kind, reason, fix) in losses {
        let situation = Situation::failed("BackoffLimitExceeded").pod_event(4, kind, reason, "");
        situation.says(&[fix, "raise backoffLimit"], &["Read its logs", " logs report"]);
    }
}

#[test]
fn events_of_another_jobs_pod_explain_nothing() {
    let situation =
        Situation::failed("BackoffLimitExceeded").event("Pod/report-10-extra-abcde", 4, "Normal", "Evicted", "");
    situation.says(&["Its cause was not seen"], &["vict"]);
}

#[test]
fn a_failed_rerun_takes_the_place_of_the_job_that_it_pruned() {
    let mut situation = Situation::failed("BackoffLimitExceeded").pod("Failed", main(exit(7, "Error")));
    let rerun = &mut situation.others[0]["metadata"];
    rerun["annotations"] = json!({ "cronjob.kubernetes.io/instantiate": "manual" });
    rerun["creationTimestamp"] = "2027-01-12T10:02:00Z".into();
    situation.says(&["Job report-10, started by hand, failed", "exited with code 7"], &["Keep a failed Job"]);
}

#[test]
fn pruned_failures_make_the_count_a_least_one() {
    let mut situation = Situation::failed("BackoffLimitExceeded");
    situation.says(&["\n1 run failed since the last success."], &["At least"]);
    situation.cronjob["status"]["lastSuccessfulTime"] = "2027-01-02T10:05:00Z".into();
    situation.says(&["At least 1 run failed since the last success: 10 slots have passed with no success."], &[]);
}

#[test]
fn a_slot_without_a_job_gets_the_advice_of_its_reason() {
    let missed = |message| Situation::active().missed().event("CronJob/report", 1, "Warning", "FailedCreate", message);
    let by_hand = "create job report-manual-";
    missed("Error creating job: Post \"https://10.0.0.1/apis\": dial tcp 10.0.0.1:443: connect: connection refused")
        .says(&["could not reach the API server", by_hand], &["quota"]);
    missed("Error creating job: jobs.batch \"a\" is forbidden: exceeded quota: batch")
        .says(&["raise the quota"], &[by_hand]);
    missed("Error creating job: admission webhook \"policy\" denied the request")
        .says(&["refused"], &["quota", by_hand]);
    Situation::active().missed().says(&["starts the newest slot by itself", by_hand], &["lost for good"]);
    Situation::active().missed().spec("startingDeadlineSeconds", 300).says(&["lost for good", by_hand], &["by itself"]);
}

#[test]
fn trouble_in_an_active_run_is_said_while_it_is_healthy() {
    let restarted =
        json!([{ "name": "main", "restartCount": 3, "state": { "running": {} }, "lastState": exit(137, "OOMKilled") }]);
    let parts =
        [": healthy", "main was killed for memory", "restarted 3 times", "logs report-10-abcde -c main --previous"];
    Situation::active().pod("Running", restarted).says(&parts, &[]);

    let mut two = Situation::active().pod(
        "Running",
        json!([{ "name": "main", "state": exit(0, "Completed") }, { "name": "upload", "state": { "running": {} } }]),
    );
    two.cronjob["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"] =
        json!([{ "name": "main" }, { "name": "upload" }]);
    two.says(&[": healthy", "main ended 25m ago, and upload still runs"], &["delete job"]);

    let mut crowd = Situation::active().spec("schedule", "0 * * * *");
    crowd.others.extend((5..10).map(|hour| job(&format!("2027-01-12T0{hour}:00:00Z"), json!({ "active": 1 }))));
    crowd.says(&["6 runs are active at once", "report-05, report-06, report-07 and 3 more"], &[]);
}

#[test]
fn a_pod_that_was_just_made_needs_no_explaining() {
    let states = [json!({}), json!({ "containerStatuses": main(json!({ "waiting": { "reason": "ErrImagePull" } })) })];
    for status in states.into_iter().chain([json!({ "initContainerStatuses": main(json!({ "running": {} })) })]) {
        Situation::active().pod_made("2027-01-12T10:29:59Z", status).says(&[": healthy"], &["Fix:"]);
    }
}

#[test]
fn commands_are_whole_and_aimed_at_the_same_cluster() {
    let text = Situation::failed("Other").explain(&["--context", "eu prod", "--kubeconfig", "/etc/config"]);
    let start = "Run: kubectl --kubeconfig /etc/config --context 'eu prod' -n default";
    let rerun = format!("{start} create job report-manual-49800 --from cronjob/report\n");
    let acknowledge =
        format!("{start} annotate cronjob report --overwrite 'cronjob-exporter/acknowledged=2027-01-12T10:30:00Z'\n");
    assert_has(&text, &[&rerun, &acknowledge]);
}

#[test]
fn a_name_in_a_file_never_becomes_a_flag_or_shell_code() {
    let stuck = |name: &str| {
        let mut situation = Situation::new(json!({}));
        situation.others[0]["metadata"]["name"] = name.into();
        situation
    };
    stuck("--all").says(&["stuck (NoPods)"], &["job --all"]);
    stuck("a;b").says(&["delete job 'a;b'"], &[]);
}

#[test]
fn the_json_has_the_record_and_the_link_and_reads_back() {
    let situation = Situation::failed("BackoffLimitExceeded").pod("Failed", main(exit(137, "OOMKilled")));
    let text = situation.explain(&["-o", "json", "--logs-url", "https://logs.example/{job}"]);
    let json: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        json["problems"],
        json!([{ "problem": "failing", "reason": "BackoffLimitExceeded", "cause": "OOMKilled" }])
    );
    let record =
        ["job", "slot", "ended", "cause", "exit_code", "container", "attempts"].map(|field| &json["recent"][0][field]);
    assert_eq!(json!(record), json!(["report-10", SLOT, "2027-01-12T10:05:00Z", "OOMKilled", 137, "main", 1]));
    assert_eq!(json["diagnoses"][0]["logs_url"], "https://logs.example/report-10");
    let read: cronjob_exporter::explain::Explanation = serde_json::from_str(&text).unwrap();
    assert_eq!(json!(read), json);
}

#[test]
fn times_are_in_the_cronjobs_zone_and_settings_have_their_source() {
    let mut situation = Situation::active().spec("timeZone", "Europe/Paris").spec("schedule", "0 11 * * *");
    situation.cronjob["metadata"]["annotations"] = json!({ "cronjob-exporter/complete-by": "13:00" });
    let parts =
        ["2027-01-13 11:00:00 CET (in 23h30m)", "13:00:00, from cronjob-exporter/complete-by", "1m, the default"];
    situation.says(&parts, &[]);
}
