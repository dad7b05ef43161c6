//! A control plane that both exporters watch, and a record of every alert that fires.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use testbed::api::text;
use testbed::control_plane::ControlPlane;
use testbed::exporter::Exporter;
use testbed::kubelet::Kubelet;
use testbed::process::{Process, free_port, tool};
use testbed::prometheus::{Prometheus, shipped_rules};
use testbed::unix_now;
use testbed::wait::Repeating;

use super::rules::{self, Side};

const FLAGS: [&str; 1] = ["--start-timeout=60s"];

pub enum Controllers {
    Usual,
    /// The CronJob controller may make a request every eight seconds.
    Slow,
}

#[derive(Clone)]
pub struct Alert {
    pub side: Side,
    pub scenario: String,
    pub fired: i64,
    /// Its name, labels and annotations, as first sent.
    pub text: String,
}

pub struct Cluster {
    /// By their labels, which are an alert's identity.
    alerts: Arc<Mutex<BTreeMap<String, Alert>>>,
    _recording: Repeating,
    _processes: Vec<Process>,
    exporter: Exporter,
    _kubelet: Kubelet,
    pub plane: ControlPlane,
}

impl Cluster {
    pub fn start(binary: &Path, ksm: &Path, controllers: Controllers) -> Self {
        let (plane, mut processes) = match controllers {
            Controllers::Usual => (ControlPlane::start(), Vec::new()),
            Controllers::Slow => {
                let plane = ControlPlane::without_controllers(None);
                let managers = vec![manager(&plane, "job", "20"), manager(&plane, "cronjob", "0.13")];
                (plane, managers)
            }
        };
        let (kubeconfig, port) = (plane.admin_kubeconfig(), free_port());
        processes.push(Process::start(&mut crate::peer::command(ksm, &kubeconfig, port), &plane.file("peer.log")));
        let exporter = Exporter::start(binary, &kubeconfig, &FLAGS);
        let jobs = [("cronjob-exporter", &[exporter.port][..]), ("kube-state-metrics", &[port])];
        let prometheus = Prometheus::start(&jobs, "5s", &(shipped_rules() + &rules::of_others()), None);

        let alerts = Arc::<Mutex<BTreeMap<String, Alert>>>::default();
        let record = alerts.clone();
        let recording = Repeating::every(Duration::from_secs(2), move || {
            for alert in prometheus.get("alerts", &[])["alerts"].as_array().unwrap() {
                if alert["state"] == "firing" && alert["labels"]["severity"] != "info" {
                    record.lock().unwrap().entry(alert["labels"].to_string()).or_insert_with(|| Alert::new(alert));
                }
            }
        });
        let kubelet = Kubelet::start(&plane.api);
        Self { alerts, _recording: recording, _processes: processes, exporter, _kubelet: kubelet, plane }
    }

    /// Jobs of the past are then there at first sight, as they would be, and do not arrive as news.
    pub fn restart_exporter(&mut self, binary: &Path) {
        self.exporter.process.terminate();
        self.exporter = Exporter::launch(binary, &self.plane.admin_kubeconfig(), &FLAGS, self.exporter.port).ready();
    }

    /// Where the whole cluster plays one scenario, every alert is that scenario's.
    pub fn alerts(&self, scenario: Option<&str>) -> Vec<Alert> {
        let mut alerts: Vec<Alert> = self.alerts.lock().unwrap().values().cloned().collect();
        if let Some(scenario) = scenario {
            alerts.iter_mut().for_each(|alert| alert.scenario = scenario.into());
        }
        alerts
    }
}

impl Alert {
    fn new(alert: &Value) -> Self {
        let of_job = || text(alert, "/labels/job_name").rsplit_once('-').map(|(cronjob, _)| cronjob);
        let cronjob = alert["labels"]["cronjob"].as_str().or_else(of_job).unwrap_or_default();
        Self {
            side: Side::of(text(alert, "/labels/alertname")),
            scenario: cronjob.into(),
            fired: unix_now(),
            text: format!("{} {}", alert["labels"], alert["annotations"]),
        }
    }
}

fn manager(plane: &ControlPlane, controller: &str, requests_a_second: &str) -> Process {
    let mut command = tool("kube-controller-manager");
    command.env("TZ", "UTC").arg("--kubeconfig").arg(plane.admin_kubeconfig());
    command.args(["--leader-elect=false", "--secure-port=0", "--kube-api-burst=10", "--controllers", controller]);
    Process::start(command.args(["--kube-api-qps", requests_a_second]), &plane.file(&format!("{controller}.log")))
}
