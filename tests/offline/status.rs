//! `status`, and the habits of kubectl.

use std::process::Command;

use crate::support::{BINARY, NOW, assert_has, manifest, output, read, run};

fn names(arguments: &[&str]) -> Vec<String> {
    let table = run(&[&["status"], arguments].concat(), read("examples/cluster.yaml")).out;
    table.lines().skip(1).map(|line| line.split([' ', '/']).nth(1).unwrap().into()).collect()
}

#[test]
fn state_chooses_and_sort_orders() {
    assert_eq!(names(&["--state", "stuck,healthy"]), ["train", "backup"]);
    assert_eq!(names(&["--state", "missed", "--state", "failing"]), ["invoices", "reindex"]);
    assert_eq!(names(&["--sort", "name"]), ["invoices", "backup", "train", "reindex"]);
    assert_eq!(names(&["--sort", "last-success"]), ["train", "invoices", "backup", "reindex"]);
    assert_eq!(names(&["--sort", "next-run"]), ["reindex", "backup", "invoices", "train"]);
    assert_eq!(names(&["-n", "data", "-A"]), names(&[]));
}

#[test]
fn the_exit_code_tells_of_a_problem_only_on_request() {
    let code = |arguments: &[&str]| run(&[&["status"], arguments].concat(), read("examples/cluster.yaml")).code;
    assert_eq!(code(&[]), 0);
    assert_eq!(code(&["--exit-code"]), 1);
    assert_eq!(code(&["--exit-code", "-o", "json"]), 1);
    assert_eq!(code(&["--exit-code", "--state", "healthy,overdue,invalid", "-n", "data"]), 0);
}

#[test]
fn the_table_and_the_csv_have_the_cause_and_the_exit_code() {
    let cluster = read("examples/cluster.yaml");
    assert_has(&run(&["status", "-o", "wide"], &cluster).out, &["OOMKilled, exit 137", "LAST FAILURE", "0 6 * * *"]);
    let csv = run(&["status", "-o", "csv"], &cluster).out;
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect();
    let cells = ["cronjob", "state", "cause", "exit_code", "next_schedule"].map(|column| rows[0][column].as_str());
    assert_eq!((rows.len(), cells), (4, ["invoices", "failing", "OOMKilled", "137", "2027-01-13T06:00:00Z"]));
    let formula = manifest("=1+1", serde_json::json!({ "schedule": "@daily" })).to_string();
    assert_has(&run(&["status", "-o", "csv"], formula).out, &["default,'=1+1,"]);
}

#[test]
fn an_acknowledged_failure_is_no_problem() {
    let mut cluster: serde_json::Value = serde_saphyr::from_str(&read("examples/cluster.yaml")).unwrap();
    let mut items = cluster["items"].as_array_mut().unwrap().iter_mut();
    let invoices = items.find(|item| item["metadata"]["name"] == "invoices").unwrap();
    invoices["metadata"]["annotations"]["cronjob-exporter/acknowledged"] = "2027-01-12T10:00:00Z".into();
    let printed = run(&["status", "--state", "acknowledged", "--exit-code"], cluster.to_string());
    assert_has(&printed.out, &["billing/invoices  acknowledged"]);
    assert_eq!(printed.code, 0);
}

#[test]
fn as_a_kubectl_plugin_it_has_that_name_and_shows_the_status() {
    let folder = tempfile::tempdir().unwrap();
    let plugin = folder.path().join("kubectl-cronjobs");
    std::os::unix::fs::symlink(BINARY, &plugin).unwrap();
    let cluster = read("examples/cluster.yaml");
    let printed = |arguments: &[&str]| output(Command::new(&plugin).env_clear().args(arguments), &cluster).out;
    let help = printed(&["--help"]);
    assert_has(&help, &["Usage: kubectl cronjobs ", "kubectl cronjobs explain billing/invoices"]);
    assert!(!help.contains("cronjob-exporter "), "{help}");
    assert_has(&printed(&["check", "--help"]), &["Usage: kubectl cronjobs check"]);
    assert_eq!(printed(&["-A", "-o", "wide", "-f", "-", "--at", NOW]), run(&["status", "-o", "wide"], &cluster).out);
}
