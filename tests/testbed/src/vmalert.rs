//! vmalert, and the VictoriaMetrics that scrapes and stores for it.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::alertmanager::Alertmanager;
use crate::http::{agent, get_text};
use crate::process::{Process, free_port, tool};
use crate::prometheus::{Labels, series_of};
use crate::wait::wait_until;

pub struct Vmalert {
    store_url: String,
    _processes: [Process; 2],
    _folder: TempDir,
}

impl Vmalert {
    /// Unlike the testbed's Prometheus, it has no cluster label, adds an external one, and does not honour labels: the
    /// exporters on these ports seem to be in the namespace `monitoring`.
    pub fn start(ports: &[u16], rules: &str, alertmanager: &Alertmanager) -> Self {
        let targets: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
        let targets = json!([{ "targets": targets, "labels": { "namespace": "monitoring" } }]);
        let job = json!({ "job_name": "cronjobs", "scrape_interval": "1s", "static_configs": targets });
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("scrape.yaml"), json!({ "scrape_configs": [job] }).to_string()).unwrap();
        fs::write(folder.path().join("rules.yaml"), rules).unwrap();
        let start = |name: &str, arguments: &[&str]| {
            let address = format!("127.0.0.1:{}", free_port());
            let mut command = tool(name);
            command.current_dir(&folder).arg(format!("-httpListenAddr={address}")).args(arguments);
            let process = Process::start(&mut command, &folder.path().join(format!("{name}.log")));
            wait_until(name, 60, || get_text(&format!("http://{address}/health")).is_some());
            (process, format!("http://{address}"))
        };
        let (store, store_url) = start(
            "victoria-metrics",
            // A new series takes some seconds to show, so queries must still run well behind.
            &["-promscrape.config=scrape.yaml", "-storageDataPath=data", "-search.latencyOffset=15s"],
        );
        let (vmalert, _) = start(
            "vmalert",
            &[
                "-rule=rules.yaml",
                "-external.label=region=eu",
                &format!("-datasource.url={store_url}"),
                &format!("-notifier.url=http://127.0.0.1:{}", alertmanager.port),
            ],
        );
        Self { store_url, _processes: [vmalert, store], _folder: folder }
    }

    pub fn query(&self, expression: &str) -> Vec<(Labels, f64)> {
        let request = agent(Duration::from_secs(120)).get(format!("{}/api/v1/query", self.store_url));
        let response = request.query("query", expression).call().unwrap();
        let answer: Value = serde_json::from_reader(response.into_body().into_reader()).unwrap();
        series_of(&answer["data"]).into_iter().map(|(labels, values)| (labels, values[0])).collect()
    }
}
