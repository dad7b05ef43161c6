use std::io::Write;
use std::process::{Command, Stdio};

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use testbed::scrape::Scrape;

pub const BINARY: &str = env!("CARGO_BIN_EXE_cronjob-exporter");
pub const NOW: &str = "2027-01-12T10:30:00Z";

pub struct Output {
    pub code: i32,
    pub out: String,
    pub errors: String,
}

/// With no kubeconfig in reach, and a cap on memory and CPU time that no honest input comes near.
pub fn exporter(arguments: &[&str]) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"ulimit -d 500000; ulimit -t 20; exec "$@""#, "sh", BINARY]).args(arguments);
    command.env_clear().env("HOME", "/nonexistent").current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

pub fn output(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // It may refuse the input before it has read all of it.
    child.stdin.take().unwrap().write_all(input.as_ref()).ok();
    let output = child.wait_with_output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output { code: output.status.code().unwrap_or_else(|| panic!("killed: {errors}")), out, errors }
}

/// Runs a command on standard input, as of [`NOW`].
pub fn run(arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    output(exporter(arguments).args(["-f", "-", "--at", NOW]), input)
}

#[track_caller]
pub fn scrape(arguments: &[&str], input: impl AsRef<[u8]>) -> Scrape {
    let output = run(&[&["metrics"], arguments].concat(), input);
    assert_eq!(output.code, 0, "{}", output.errors);
    Scrape(output.out)
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(testbed::project_path(path)).unwrap()
}

pub fn manifest(name: &str, spec: Value) -> Value {
    json!({ "apiVersion": "batch/v1", "kind": "CronJob", "metadata": { "name": name }, "spec": spec })
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// A Job of the CronJob `report`, made and started at its slot.
pub fn job(slot: &str, mut status: Value) -> Value {
    status["startTime"] = slot.into();
    let metadata = json!({
        "name": format!("report-{}", &slot[11..13]), "creationTimestamp": slot,
        "ownerReferences": [{ "kind": "CronJob", "name": "report" }],
        "annotations": { "batch.kubernetes.io/cronjob-scheduled-timestamp": slot },
    });
    json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "status": status })
}

/// The CronJob `report`, a year old.
pub fn old_cronjob(spec: Value) -> Value {
    let mut cronjob = manifest("report", spec);
    cronjob["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z".into();
    cronjob
}
