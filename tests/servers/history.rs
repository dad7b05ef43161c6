//! The run log, and the commands against exporters that watch a real cluster.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use testbed::control_plane::ControlPlane;
use testbed::exporter::Exporter;
use testbed::fleet::{active_status, ended_status, job, set_status};
use testbed::process::run;
use testbed::unix_now;
use testbed::wait::{wait_for, wait_until};

const BINARY: &str = env!("CARGO_BIN_EXE_cronjob-exporter");

fn settled(exporter: &Exporter) -> Vec<String> {
    exporter.process.log().lines().filter(|line| line.contains("run settled")).map(Into::into).collect()
}

#[test]
fn replicas_log_a_run_under_one_id_and_answer_as_one_after_its_job_is_gone() {
    let plane = ControlPlane::without_controllers(None);
    let (api, kubeconfig) = (&plane.api, plane.admin_kubeconfig());
    let pod = json!({ "restartPolicy": "Never", "containers": [{ "name": "main", "image": "example" }] });
    let spec = json!({ "schedule": "* * * * *", "jobTemplate": { "spec": { "template": { "spec": pod } } } });
    let metadata = json!({ "name": "task", "namespace": "default" });
    let cronjob = api.create("cronjobs", &json!({ "metadata": metadata, "spec": spec }));
    let state = format!("--state-file={}", plane.file("state").display());
    let start =
        |flags: &[&str]| Exporter::start(Path::new(BINARY), &kubeconfig, &[&["--cluster-name=eu"], flags].concat());
    let mut in_json = start(&["--log-format=json", "--logs-url=https://logs.example/{job}", &state]);
    let (in_text, silent) = (start(&["--log-level=error", "--auth"]), start(&["--run-log=false"]));

    let slot = (unix_now() / 60 + 1) * 60;
    wait_until("the slot", 70, || unix_now() >= slot);
    let job = api.create("jobs", &job(&cronjob, slot));
    set_status(api, "jobs", &job, active_status(slot));
    set_status(api, "jobs", &job, ended_status(slot, false));
    let (id, name) = (format!("default/task/{slot}"), format!("task-{}", slot / 60));
    let line_of =
        |exporter| wait_for("the run's line", 90, || settled(exporter).into_iter().find(|line| line.contains(&id)));
    let line: Value = serde_json::from_str(&line_of(&in_json)).unwrap();
    let expected = json!({
        "id": id, "cluster": "eu", "namespace": "default", "cronjob": "task", "job": name, "outcome": "failed",
        "reason": "BackoffLimitExceeded", "slot": job["metadata"]["annotations"]["batch.kubernetes.io/cronjob-scheduled-timestamp"],
        "duration_seconds": 20, "count": 1, "logs_url": format!("https://logs.example/{name}"),
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&line[key], value, "{key} of {line}"));
    assert!(line_of(&in_text).contains(&format!(r#"outcome="failed" job="{name}""#)));
    silent.wait_until("the failure", 60, |scrape| scrape.runs("task", "failed") == 1.0);
    assert_eq!(settled(&silent), [""; 0]);

    api.delete(&testbed::api::path_of("jobs", &job));
    std::fs::write(plane.file("token"), testbed::api::ADMIN_TOKEN).unwrap();
    let failed_jobs = |command: &mut Command| {
        let answer: Value = serde_json::from_str(&run(command, "")).unwrap();
        Value::from_iter(answer["runs"].as_array().unwrap().iter().map(|row| row["job"].clone()))
    };
    let runs = || {
        let mut command = Command::new(BINARY);
        command.args(["runs", "--outcome=failed", "-o=json"]);
        command
    };
    let mut asking = runs();
    asking.args([&in_json, &in_text, &silent].map(|exporter| format!("--exporter={}", exporter.url(""))));
    assert!(String::from_utf8(asking.output().unwrap().stderr).unwrap().contains("wants a token"));
    assert_eq!(failed_jobs(asking.arg("--exporter-token-file").arg(plane.file("token"))), json!([name]));

    assert!(in_json.process.terminate().success());
    assert_eq!(settled(&in_json).iter().filter(|line| line.contains(&id)).count(), 1);
    assert_eq!(failed_jobs(runs().arg(&state).arg("--kubeconfig").arg(&kubeconfig)), json!([name]));
}
