//! An administrator's JSON client.

use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;

use crate::http::agent;

pub const ADMIN_TOKEN: &str = "testbed-admin";

#[derive(Clone)]
pub struct Api {
    pub url: String,
    agent: Agent,
}

/// The path of a collection. An empty namespace means all, or none.
pub fn collection(resource: &str, namespace: &str) -> String {
    let group = match resource {
        "cronjobs" | "jobs" => "/apis/batch/v1",
        "deployments" | "statefulsets" => "/apis/apps/v1",
        _ if resource.contains("role") => "/apis/rbac.authorization.k8s.io/v1",
        _ => "/api/v1",
    };
    if namespace.is_empty() {
        format!("{group}/{resource}")
    } else {
        format!("{group}/namespaces/{namespace}/{resource}")
    }
}

pub fn path(resource: &str, namespace: &str, name: &str) -> String {
    format!("{}/{name}", collection(resource, namespace))
}

pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

pub fn path_of(resource: &str, object: &Value) -> String {
    path(resource, text(object, "/metadata/namespace"), text(object, "/metadata/name"))
}

impl Api {
    pub fn new(url: String) -> Self {
        Self { url, agent: agent(Duration::from_secs(20)) }
    }

    pub fn try_send(&self, method: &str, path: &str, body: &Value) -> Result<Value, String> {
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request =
            request.header("authorization", format!("Bearer {ADMIN_TOKEN}")).header("content-type", content_type);
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let mut response = self.agent.run(request.body(body).unwrap()).map_err(|error| error.to_string())?;
        let answer =
            response.body_mut().with_config().limit(u64::MAX).read_to_string().map_err(|error| error.to_string())?;
        if response.status().is_success() {
            Ok(serde_json::from_str(&answer).unwrap_or(answer.into()))
        } else {
            Err(answer)
        }
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Value {
        match self.try_send(method, path, body) {
            Ok(answer) => answer,
            Err(error) => panic!("{method} {path}: {error}"),
        }
    }

    pub fn try_get(&self, path: &str) -> Option<Value> {
        self.try_send("GET", path, &Value::Null).ok()
    }

    /// Empty if the server cannot answer.
    pub fn items(&self, path: &str) -> Vec<Value> {
        self.try_get(path).and_then(|mut list| serde_json::from_value(list["items"].take()).ok()).unwrap_or_default()
    }

    #[track_caller]
    pub fn create(&self, resource: &str, object: &Value) -> Value {
        self.send("POST", &collection(resource, text(object, "/metadata/namespace")), object)
    }

    #[track_caller]
    pub fn patch(&self, path: &str, patch: Value) -> Value {
        self.send("PATCH", path, &patch)
    }

    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.send("DELETE", path, &json!({ "propagationPolicy": "Background" }));
    }

    pub fn create_namespace(&self, name: &str) {
        self.create("namespaces", &json!({ "metadata": { "name": name } }));
    }

    pub fn suspend(&self, namespace: &str, cronjob: &str, suspended: bool) {
        self.patch(&path("cronjobs", namespace, cronjob), json!({ "spec": { "suspend": suspended } }));
    }

    /// The Jobs or Pods that a CronJob from [`crate::objects::CronJob`] has made.
    pub fn made_by(&self, resource: &str, cronjob: &str) -> Vec<Value> {
        self.items(&format!("{}?labelSelector=testbed/cronjob={cronjob}", collection(resource, "")))
    }

    /// Allows no object of this resource in the namespace.
    pub fn forbid_by_quota(&self, namespace: &str, resource: &str) {
        let hard = json!({ resource: "0" });
        let quota = self.create(
            "resourcequotas",
            &json!({ "metadata": { "name": "none", "namespace": namespace }, "spec": { "hard": hard } }),
        );
        let counted = || {
            self.try_get(&path_of("resourcequotas", &quota)).is_some_and(|quota| quota["status"]["used"].is_object())
        };
        crate::wait::wait_until("the quota to be counted", 60, counted);
    }

    pub fn create_account(&self, namespace: &str, name: &str) {
        self.create("serviceaccounts", &json!({ "metadata": { "name": name, "namespace": namespace } }));
    }

    pub fn token(&self, namespace: &str, account: &str) -> String {
        let path = format!("{}/token", path("serviceaccounts", namespace, account));
        text(&self.send("POST", &path, &json!({ "spec": {} })), "/status/token").into()
    }

    /// Lets an account of the default namespace list and watch. Returns the binding's path.
    pub fn grant(&self, account: &str, namespace: &str, resources: &[&str]) -> String {
        let (roles, kind) = if namespace.is_empty() { ("clusterroles", "ClusterRole") } else { ("roles", "Role") };
        let metadata = json!({ "name": format!("{account}-{}", fastrand::u32(..)), "namespace": namespace });
        let rule = json!({ "apiGroups": ["", "batch"], "resources": resources, "verbs": ["list", "watch"] });
        self.create(roles, &json!({ "metadata": metadata, "rules": [rule] }));
        let subject = json!({ "kind": "ServiceAccount", "name": account, "namespace": "default" });
        let binding = json!({ "metadata": metadata, "roleRef": { "kind": kind, "name": metadata["name"] }, "subjects": [subject] });
        let bindings = roles.replace("roles", "rolebindings");
        path_of(&bindings, &self.create(&bindings, &binding))
    }
}
