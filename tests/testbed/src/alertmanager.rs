//! Alertmanager with the project's example file, whose Slack and PagerDuty are played on loopback.

use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::{Server, get_text, respond};
use crate::process::{Process, free_port, tool};
use crate::project_path;
use crate::wait::wait_until;

/// Each request's path and body.
type Inbox = Arc<Mutex<Vec<(String, Value)>>>;

pub struct Alertmanager {
    pub port: u16,
    inbox: Inbox,
    _receivers: Server,
    _process: Process,
    _folder: TempDir,
}

impl Alertmanager {
    pub fn start() -> Self {
        let inbox = Inbox::default();
        let received = inbox.clone();
        let receivers = Server::http(move |request, client| {
            received.lock().unwrap().push((request.target, serde_json::from_slice(&request.body)?));
            respond(client, 200, "", b"ok")
        });
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        fs::write(folder.path().join("config.yaml"), config(&receivers.url()).to_string()).unwrap();
        let mut command = tool("prometheus-alertmanager");
        command.current_dir(&folder).args([
            "--config.file=config.yaml",
            "--storage.path=data",
            "--cluster.listen-address=",
            &format!("--web.listen-address=127.0.0.1:{port}"),
        ]);
        let process = Process::start(&mut command, &folder.path().join("log"));
        wait_until("Alertmanager", 60, || get_text(&format!("http://127.0.0.1:{port}/-/ready")).is_some());
        Self { port, inbox, _receivers: receivers, _process: process, _folder: folder }
    }

    /// The bodies sent to `/slack`, `/pagerduty` or `/webhook`, in order.
    pub fn messages(&self, path: &str) -> Vec<Value> {
        self.inbox.lock().unwrap().iter().filter(|(target, _)| target == path).map(|(_, body)| body.clone()).collect()
    }

    /// Every alert that has reached a receiver, in order, with its `receiver`.
    pub fn delivered(&self) -> Vec<Value> {
        let mut delivered = Vec::new();
        for message in self.messages("/webhook") {
            for mut alert in message["alerts"].as_array().unwrap().clone() {
                alert["receiver"] = message["receiver"].clone();
                delivered.push(alert);
            }
        }
        delivered
    }

    /// The alerts that are firing, with their newest text.
    pub fn active(&self) -> Vec<Value> {
        serde_json::from_str(&get_text(&format!("http://127.0.0.1:{}/api/v2/alerts", self.port)).unwrap()).unwrap()
    }
}

fn config(url: &str) -> Value {
    let example = fs::read_to_string(project_path("alerts/alertmanager.example.yaml")).unwrap();
    let mut config: Value = serde_saphyr::from_str(&example).unwrap();
    config["global"] = json!({ "slack_api_url": format!("{url}/slack"), "pagerduty_url": format!("{url}/pagerduty") });
    config["route"]["group_wait"] = "1s".into();
    config["route"]["group_interval"] = "2s".into();
    for receiver in config["receivers"].as_array_mut().unwrap() {
        receiver["webhook_configs"] = json!([{ "url": format!("{url}/webhook") }]);
        if let Some(Value::Object(pagerduty)) = receiver.pointer_mut("/pagerduty_configs/0") {
            let key = pagerduty.remove("routing_key_file").unwrap();
            pagerduty.insert("routing_key".into(), key);
        }
    }
    // As kube-prometheus-stack does by default: within a namespace, an alert mutes milder ones of its name.
    let mutes = |source: &str, targets: &str| {
        json!({
            "source_matchers": [format!("severity={source}")],
            "target_matchers": [format!("severity=~{targets}")],
            "equal": ["namespace", "alertname"],
        })
    };
    config["inhibit_rules"] = json!([mutes("critical", "warning|info"), mutes("warning", "info")]);
    config
}
