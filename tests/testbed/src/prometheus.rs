//! Prometheus, and the project's rules.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

pub use crate::alertmanager::Alertmanager;
use crate::http::{agent, get_text};
use crate::process::{Process, free_port, tool};
use crate::project_path;
use crate::wait::wait_until;

pub type Labels = BTreeMap<String, String>;

pub fn shipped_rules() -> String {
    fs::read_to_string(project_path("alerts/cronjob-exporter.rules.yaml")).unwrap()
}

/// The rules, evaluated every second.
pub fn hurried(rules: &str) -> String {
    let cuts = [("interval: 30s", "interval: 1s"), ("interval: 10s", "interval: 1s")];
    cuts.iter().fold(rules.into(), |rules, (slow, quick)| {
        assert!(rules.contains(slow), "the rules no longer have {slow}");
        rules.replace(slow, quick)
    })
}

pub struct Prometheus {
    pub url: String,
    _process: Process,
    _folder: TempDir,
}

impl Prometheus {
    /// `jobs` are scrape jobs with their ports on loopback.
    pub fn start(jobs: &[(&str, &[u16])], interval: &str, rules: &str, alertmanager: Option<&Alertmanager>) -> Self {
        let targets = |ports: &[u16]| ports.iter().map(|port| format!("127.0.0.1:{port}")).collect::<Vec<_>>();
        let job = |&(name, ports): &(&str, &[u16])| {
            let target = json!({ "targets": targets(ports), "labels": { "cluster": "testbed" } });
            json!({ "job_name": name, "honor_labels": true, "static_configs": [target] })
        };
        let config = json!({
            "global": { "scrape_interval": interval, "evaluation_interval": interval },
            "rule_files": ["rules.yaml"],
            "scrape_configs": jobs.iter().map(job).collect::<Vec<_>>(),
            "alerting": { "alertmanagers": [{ "static_configs": [{ "targets": targets(alertmanager.map(|it| it.port).as_slice()) }] }] },
        });
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("rules.yaml"), rules).unwrap();
        Self::start_in(folder, &config, &[])
    }

    /// Serves the blocks that the folder has under `data`, if any.
    pub fn start_in(folder: TempDir, config: &Value, flags: &[&str]) -> Self {
        let port = free_port();
        fs::write(folder.path().join("prometheus.yaml"), config.to_string()).unwrap();
        let mut command = tool("prometheus");
        command.current_dir(&folder).args(["--config.file=prometheus.yaml", "--storage.tsdb.path=data"]).args(flags);
        let process =
            Process::start(command.arg(format!("--web.listen-address=127.0.0.1:{port}")), &folder.path().join("log"));
        let url = format!("http://127.0.0.1:{port}");
        wait_until("Prometheus", 60, || get_text(&format!("{url}/-/ready")).is_some());
        Self { url, _process: process, _folder: folder }
    }

    /// The `data` of an answer of the HTTP API.
    #[track_caller]
    pub fn get(&self, endpoint: &str, parameters: &[(&str, &str)]) -> Value {
        let request = agent(Duration::from_secs(120)).get(format!("{}/api/v1/{endpoint}", self.url));
        let response = request.query_pairs(parameters.iter().copied()).call().unwrap();
        let mut answer: Value =
            serde_json::from_reader(std::io::BufReader::new(response.into_body().into_reader())).unwrap();
        assert_eq!(answer["status"], "success", "{parameters:?}: {answer}");
        answer["data"].take()
    }

    #[track_caller]
    pub fn query(&self, expression: &str) -> Vec<(Labels, f64)> {
        let series = series_of(&self.get("query", &[("query", expression)]));
        series.into_iter().map(|(labels, values)| (labels, values[0])).collect()
    }

    /// Each rule, with its `name`, `health` and `evaluationTime`.
    pub fn rules(&self) -> Vec<Value> {
        let groups = self.get("rules", &[])["groups"].take();
        groups.as_array().unwrap().iter().flat_map(|group| group["rules"].as_array().unwrap().clone()).collect()
    }
}

/// The series of an instant or a range query's answer.
pub fn series_of(data: &Value) -> Vec<(Labels, Vec<f64>)> {
    let series = |series: &Value| {
        let points = series["values"].as_array().map_or(std::slice::from_ref(&series["value"]), Vec::as_slice);
        let values = points.iter().map(|point| point[1].as_str().unwrap().parse().unwrap());
        (serde_json::from_value(series["metric"].clone()).unwrap(), values.collect())
    };
    data["result"].as_array().unwrap().iter().map(series).collect()
}
