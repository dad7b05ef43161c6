//! Headless Chromium, driven through ChromeDriver.

use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::{agent, get_text};
use crate::process::{Process, free_port, tool, tool_path};
use crate::wait::wait_until;

pub const TAB: char = '\u{e004}';
pub const ENTER: char = '\u{e007}';

pub struct Browser {
    session: String,
    _driver: Process,
    _folder: TempDir,
}

fn post(url: &str, body: &Value) -> Value {
    let response = agent(Duration::from_secs(120)).post(url).send(body.to_string()).unwrap();
    let succeeded = response.status().is_success();
    let mut answer: Value =
        serde_json::from_reader(std::io::BufReader::new(response.into_body().into_reader())).unwrap();
    assert!(succeeded, "{url}: {answer}");
    answer["value"].take()
}

impl Browser {
    pub fn start() -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let driver = Process::start(
            tool("chromedriver").env("TMPDIR", folder.path()).arg(format!("--port={port}")),
            &folder.path().join("log"),
        );
        let url = format!("http://127.0.0.1:{port}");
        wait_until("ChromeDriver", 60, || get_text(&format!("{url}/status")).is_some());
        let mut arguments =
            vec!["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"];
        arguments.extend([
            "--disable-component-update",
            "--disable-sync",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]);
        // Chromium refuses to start as root with its sandbox on.
        arguments.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let options = json!({ "goog:chromeOptions": { "binary": tool_path("chromium"), "args": arguments }, "goog:loggingPrefs": { "browser": "ALL" } });
        let session = post(&format!("{url}/session"), &json!({ "capabilities": { "alwaysMatch": options } }));
        Self {
            session: format!("{url}/session/{}", session["sessionId"].as_str().unwrap()),
            _driver: driver,
            _folder: folder,
        }
    }

    fn command(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), &body)
    }

    pub fn open(&self, url: &str) {
        self.command("url", json!({ "url": url }));
    }

    pub fn back(&self) {
        self.command("back", json!({}));
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.command("execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    #[track_caller]
    pub fn wait_for(&self, expression: &str, expected: impl Into<Value>) {
        let expected = expected.into();
        wait_until(&format!("{expression} to be {expected}"), 90, || self.evaluate(expression) == expected);
    }

    /// The text that a reader sees, with each run of white space as one space.
    pub fn text(&self) -> String {
        self.evaluate("document.body.innerText").as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn wait_for_text(&self, part: &str) {
        wait_until(&format!("the page to say {part:?}"), 90, || self.text().contains(part));
    }

    pub fn focus(&self, selector: &str) {
        self.evaluate(&format!("document.querySelector({}).focus()", json!(selector)));
    }

    pub fn press(&self, keys: impl IntoIterator<Item = char>) {
        let actions: Vec<Value> = keys
            .into_iter()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })))
            .collect();
        self.command("actions", json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": actions }] }));
    }

    fn devtools(&self, command: &str, parameters: Value) {
        self.command("goog/cdp/execute", json!({ "cmd": command, "params": parameters }));
    }

    pub fn emulate(&self, width: u32, colour_scheme: &str) {
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false }),
        );
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": colour_scheme }] }),
        );
    }

    /// Those of the pages. [`Self::evaluate`] works either way.
    pub fn allow_scripts(&self, allowed: bool) {
        self.devtools("Emulation.setScriptExecutionDisabled", json!({ "value": !allowed }));
    }

    /// What the console has shown, such as a breach of the content security policy.
    pub fn console(&self) -> Vec<Value> {
        serde_json::from_value(self.command("se/log", json!({ "type": "browser" }))).unwrap()
    }
}
