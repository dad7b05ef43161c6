//! What the API server calls: the kubelet's logs, and an admission webhook that injects sidecars as a mesh does.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::status::container_statuses;
use crate::api::{Api, path, text};
use crate::http::Server;
use crate::objects::INJECT_LABEL;

const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// All that a container ever logs.
pub fn log_line(pod: &str, container: &str) -> String {
    format!("a log line of {container} in {pod}\n")
}

pub(super) fn start(api: &Api) -> Server {
    let reader = api.clone();
    let (server, certificate) = Server::https(move |request| {
        let (target, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        match target.split('/').collect::<Vec<_>>()[..] {
            ["", "inject"] => (200, inject(&serde_json::from_slice(&request.body).unwrap()).to_string()),
            ["", "containerLogs", namespace, pod, container] => {
                let pod = reader.try_get(&path("pods", namespace, pod)).unwrap_or_default();
                logs(&pod, container, query.contains("previous=true"))
            }
            _ => (404, String::new()),
        }
    });
    let webhook = json!({
        "name": "inject.testbed.example", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": { "url": format!("https://127.0.0.1:{}/inject", server.port), "caBundle": STANDARD.encode(certificate) },
        "objectSelector": { "matchExpressions": [{ "key": INJECT_LABEL, "operator": "Exists" }] },
        "rules": [{ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"] }],
    });
    // An earlier kubelet of this control plane may have left its own.
    api.try_send("DELETE", &format!("{WEBHOOKS}/testbed"), &Value::Null).ok();
    api.send("POST", WEBHOOKS, &json!({ "metadata": { "name": "testbed" }, "webhooks": [webhook] }));
    server
}

fn inject(review: &Value) -> Value {
    let name = &review["request"]["object"]["metadata"]["labels"][INJECT_LABEL];
    let patch = json!([{ "op": "add", "path": "/spec/containers/-", "value": { "name": name, "image": "sidecar" } }]);
    let response = json!({
        "uid": review["request"]["uid"], "allowed": true,
        "patchType": "JSONPatch", "patch": STANDARD.encode(patch.to_string()),
    });
    json!({ "apiVersion": review["apiVersion"], "kind": review["kind"], "response": response })
}

/// Refuses what a real kubelet refuses: a container that never ran, and a previous one that there never was.
fn logs(pod: &Value, container: &str, previous: bool) -> (u16, String) {
    let name = text(pod, "/metadata/name");
    let status = container_statuses(&pod["status"]).find(|status| status["name"] == container);
    let id = if previous { "/lastState/terminated/containerID" } else { "/containerID" };
    match status.and_then(|status| status.pointer(id)) {
        Some(_) => (200, log_line(name, container)),
        None => (400, format!("container {container:?} in pod {name:?} is not available")),
    }
}
