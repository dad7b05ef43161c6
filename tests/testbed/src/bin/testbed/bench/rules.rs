//! The alert rules in a real Prometheus, with one CronJob in twenty in trouble.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use testbed::api::text;
use testbed::fleet::{Fleet, ended_status};
use testbed::http::get_text;
use testbed::process::{Process, free_port};
use testbed::prometheus::{Prometheus, shipped_rules};
use testbed::wait::{wait_for, wait_until};

use super::{Table, median};

const IN_TROUBLE_ONE_IN: usize = 20;
const EVALUATIONS: usize = 5;

/// The exporter reads a file, since a cluster with no controllers gets into more trouble with each minute.
pub fn run(binary: &Path, cronjobs: usize) -> Table {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let input = folder.path().join("input.json");
    std::fs::write(&input, Value::from_iter(objects(cronjobs)).to_string()).unwrap();
    let mut command = Command::new(binary);
    command.args(["serve", "--copy-labels=team", &format!("--listen=127.0.0.1:{port}"), "-f"]).arg(&input);
    let _exporter = Process::start(&mut command, &folder.path().join("log"));
    wait_until("the exporter", 120, || get_text(&format!("http://127.0.0.1:{port}/readyz")).is_some());

    let rules = shipped_rules().replace("interval: 30s", "interval: 10s").replace("interval: 10s", "interval: 3s");
    let prometheus = Prometheus::start(&[("cronjob-exporter", &[port])], "3s", &rules, None);
    let troubled = cronjobs.div_ceil(IN_TROUBLE_ONE_IN);
    let firing = || prometheus.query(r#"ALERTS{alertname="CronJobFailing", alertstate="firing"}"#).len();
    wait_until("each alert to fire", 240, || firing() == troubled);

    let mut evaluations: Vec<Vec<Value>> = vec![prometheus.rules()];
    while evaluations.len() <= EVALUATIONS {
        let last = &evaluations[evaluations.len() - 1];
        let is_new =
            |rules: &Vec<Value>| rules.iter().zip(last).all(|(a, b)| a["lastEvaluation"] != b["lastEvaluation"]);
        evaluations.push(wait_for("an evaluation", 120, || Some(prometheus.rules()).filter(is_new)));
    }
    let millis = |rule: &Value| 1000.0 * rule["evaluationTime"].as_f64().unwrap();
    let names = evaluations.remove(0).into_iter().map(|rule| text(&rule, "/name").to_string());
    let of_rule = |(index, name)| (median(evaluations.iter().map(|rules| millis(&rules[index]))), name);
    let mut each: Vec<(f64, String)> = names.enumerate().map(of_rule).collect();
    each.sort_by(|a, b| b.0.total_cmp(&a.0));

    let title = format!("The rules, with {troubled} of {cronjobs} CronJobs failing, median of {EVALUATIONS}");
    let mut table = Table::new(&title, &["", "ms", "Target"]);
    let all = median(evaluations.iter().map(|rules| rules.iter().map(millis).sum()));
    table.row(&format!("All {} rules", each.len()), [format!("{all:.1}"), "20".into()]);
    for (millis, name) in each.iter().take(3) {
        table.row(&format!("`{name}`"), [format!("{millis:.1}"), String::new()]);
    }
    table
}

/// Each CronJob with its newest Job, and without the Pod templates, which no rule depends on.
fn objects(cronjobs: usize) -> impl Iterator<Item = Value> {
    let fleet = Fleet { jobs_each: 1, ..Fleet::of(cronjobs) };
    let mut objects: Vec<Value> = Vec::new();
    for mut object in fleet.objects() {
        object["spec"].as_object_mut().unwrap().retain(|key, _| !key.to_lowercase().contains("template"));
        objects.push(object);
    }
    // A failure alerts at once only where the next slot is far off.
    let is_rare = |cronjob: &Value| text(cronjob, "/spec/schedule").split(' ').nth(1) != Some("*");
    let is_far_off = |job: &Value| slot_of(job) > testbed::unix_now() - 23 * 3600;
    let pairs = objects.as_chunks_mut::<2>().0.iter_mut().filter(|[cronjob, job]| is_rare(cronjob) && is_far_off(job));
    for [cronjob, job] in pairs.take(cronjobs.div_ceil(IN_TROUBLE_ONE_IN)) {
        job["status"] = ended_status(slot_of(job), false);
        cronjob["status"]["lastSuccessfulTime"] = Value::Null;
    }
    objects.into_iter()
}

fn slot_of(job: &Value) -> i64 {
    text(job, "/status/startTime").parse::<jiff::Timestamp>().unwrap().as_second()
}
