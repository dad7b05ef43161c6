//! What the chart renders. These need Helm, and no server.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use testbed::api::text;
use testbed::process::{run, tool};
use testbed::project_path;

use crate::support::assert_has;

pub const NAMESPACE: &str = "monitoring";
pub const NAME: &str = "cronjob-exporter";

pub fn chart() -> PathBuf {
    project_path("deploy/helm/cronjob-exporter")
}

fn render_chart(chart: &Path, values: &Value) -> Vec<Value> {
    let arguments = ["template", NAME, "--namespace", NAMESPACE, "--values", "-"];
    serde_saphyr::from_multiple(&run(tool("helm").args(arguments).arg(chart), &values.to_string())).unwrap()
}

fn render(values: Value) -> Vec<Value> {
    render_chart(&chart(), &values)
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Vec<&'a Value> {
    objects.iter().filter(|object| object["kind"] == kind).collect()
}

fn pod(objects: &[Value]) -> &Value {
    &of_kind(objects, "Deployment")[0]["spec"]["template"]
}

fn container(objects: &[Value]) -> &Value {
    &pod(objects)["spec"]["containers"][0]
}

fn flag<'a>(objects: &'a [Value], name: &str) -> Option<&'a str> {
    let mut arguments = container(objects)["args"].as_array().unwrap().iter();
    arguments.find_map(|argument| argument.as_str()?.strip_prefix(name)?.strip_prefix('='))
}

fn dashboard<'a>(objects: &'a [Value], name: &str) -> &'a str {
    objects.iter().find_map(|object| object["data"][format!("{NAME}-{name}.json")].as_str()).unwrap()
}

fn monitoring() -> Value {
    let on = json!({ "enabled": true });
    json!({ "prometheusRule": on, "dashboards": on, "serviceMonitor": on })
}

#[test]
fn the_plain_manifests_and_the_charts_dashboards_are_current() {
    let read = |path: &str| fs::read_to_string(project_path(path)).unwrap();
    let rendered = run(&mut Command::new(project_path("scripts/render-manifests")), "");
    assert_eq!(read("deploy/manifests/cronjob-exporter.yaml"), rendered, "run make manifests");
    assert_has(
        &run(tool("kustomize").arg("build").arg(project_path("deploy/manifests")), ""),
        &[&format!("image: {NAME}:{}", env!("CARGO_PKG_VERSION"))],
    );
    let objects = render(monitoring());
    for name in ["cronjob", "overview"] {
        let source = read(&format!("dashboards/{name}.json"));
        assert!(dashboard(&objects, name).trim() == source.trim(), "run make manifests");
    }
}

#[test]
fn a_copy_without_symlinks_is_whole_as_a_subchart() {
    let parent = tempfile::tempdir().unwrap();
    for entry in walkdir::WalkDir::new(chart()).into_iter().map(Result::unwrap) {
        assert!(!entry.path_is_symlink(), "Flux would leave out {entry:?}");
        let copy = parent.path().join("charts").join(NAME).join(entry.path().strip_prefix(chart()).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy).unwrap();
        } else {
            fs::copy(entry.path(), copy).unwrap();
        }
    }
    let dependency =
        json!({ "name": NAME, "version": env!("CARGO_PKG_VERSION"), "condition": format!("{NAME}.enabled") });
    let manifest = json!({ "apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency] });
    fs::write(parent.path().join("Chart.yaml"), manifest.to_string()).unwrap();
    let mut values = monitoring();
    values["enabled"] = true.into();
    let objects = render_chart(parent.path(), &json!({ NAME: values, "global": { "region": "eu" } }));
    assert_eq!(objects, render(monitoring()));
}

#[test]
fn nothing_is_exposed_and_no_user_is_fixed_by_default() {
    let objects = render(json!({}));
    assert!(of_kind(&objects, "Ingress").is_empty() && of_kind(&objects, "HTTPRoute").is_empty());
    assert_eq!(flag(&objects, "--external-url"), None);
    let pod = pod(&objects).to_string();
    assert!(["runAsUser", "runAsGroup", "fsGroup"].iter().all(|field| !pod.contains(field)), "OpenShift refuses {pod}");
}

#[test]
fn the_pages_address_reaches_the_exporter_and_the_dashboards() {
    let ingress = json!({ "enabled": true, "hosts": ["a.example", "b.example"] });
    let with_tls = json!({ "enabled": true, "hosts": ["a.example"], "tls": [{ "secretName": "a" }] });
    let route = json!({ "enabled": true, "hostnames": ["c.example"], "parentRefs": [{ "name": "gateway" }] });
    for (mut values, url) in [
        (json!({ "ingress": ingress }), "http://a.example"),
        (json!({ "ingress": with_tls }), "https://a.example"),
        (json!({ "httpRoute": route }), "https://c.example"),
        (json!({ "ingress": ingress, "externalUrl": "https://login.example/jobs/" }), "https://login.example/jobs"),
    ] {
        values["dashboards"]["enabled"] = true.into();
        let objects = render(values);
        assert_eq!(flag(&objects, "--external-url"), Some(url));
        assert_eq!(of_kind(&objects, "Ingress").len() + of_kind(&objects, "HTTPRoute").len(), 1);
        for name in ["cronjob", "overview"] {
            let dashboard: Value = serde_json::from_str(dashboard(&objects, name)).unwrap();
            let page = dashboard["templating"]["list"].as_array().unwrap().iter().find(|it| it["name"] == "page");
            assert_eq!(page.unwrap()["current"]["value"], url);
        }
    }
}

#[test]
fn names_labels_and_the_namespace_can_be_changed_everywhere() {
    let mut values = monitoring();
    values["nameOverride"] = "jobs".into();
    values["namespaceOverride"] = "elsewhere".into();
    values["commonLabels"] = json!({ "owner": "sre", "release": "common" });
    values["serviceMonitor"]["labels"] = json!({ "release": "stack" });
    values["overrides"] = json!([{ "settings": { "tolerate": 1 } }]);
    let objects = render(values);
    for object in objects.iter().chain([pod(&objects)]) {
        let labels = &object["metadata"]["labels"];
        let release = if object["kind"] == "ServiceMonitor" { "stack" } else { "common" };
        assert_eq!([&labels["owner"], &labels["release"], &labels["app.kubernetes.io/name"]], ["sre", release, "jobs"]);
        let text = object.to_string().replace("monitoring.coreos.com", "");
        assert!(!text.contains(NAMESPACE), "the release's namespace is in {text}");
    }
    assert_eq!(flag(&objects, "--state-configmap"), Some("elsewhere/cronjob-exporter-jobs-state"));
}

#[test]
fn the_scrape_and_the_container_take_their_values() {
    let digest = format!("sha256:{}", "0".repeat(64));
    let (authorization, dropping) = (json!({ "credentials": { "name": "scrape" } }), json!([{ "action": "drop" }]));
    let (variable, mount) = (json!({ "name": "A", "value": "b" }), json!({ "name": "zones", "mountPath": "/zones" }));
    let objects = render(json!({
        "image": { "tag": "v", "digest": digest },
        "tls": { "secretName": "certificate" },
        "auth": { "enabled": true },
        "serviceMonitor": { "enabled": true, "scrapeTimeout": "20s", "authorization": authorization, "metricRelabelings": dropping },
        "extraEnv": [variable],
        "extraVolumes": [{ "name": "zones", "emptyDir": {} }],
        "extraVolumeMounts": [mount],
        "containerSecurityContext": { "runAsUser": 1000 },
    }));
    let endpoint = &of_kind(&objects, "ServiceMonitor")[0]["spec"]["endpoints"][0];
    assert_eq!([&endpoint["authorization"], &endpoint["metricRelabelings"]], [&authorization, &dropping]);
    assert_eq!([&endpoint["bearerTokenFile"], &endpoint["honorLabels"]], [&Value::Null, &json!(true)]);
    assert_eq!(endpoint["scrapeTimeout"], "20s");
    assert_eq!(endpoint["relabelings"][0]["replacement"], format!("{NAMESPACE}/{NAME}"));
    let container = container(&objects);
    assert_eq!(container["image"], format!("{NAME}:v@{digest}"));
    assert_eq!([&container["env"][0], &container["volumeMounts"][1]], [&variable, &mount]);
    assert_eq!(pod(&objects)["spec"]["volumes"][1]["name"], "zones");
    let context = &container["securityContext"];
    assert_eq!([&context["runAsUser"], &context["readOnlyRootFilesystem"]], [&json!(1000), &json!(true)]);
}

#[test]
fn rights_are_read_only_but_for_the_checkpoint_and_namespaced_on_request() {
    let objects =
        render(json!({ "namespaces": ["a", "b"], "checkpoint": { "enabled": false }, "rbac": { "events": false } }));
    assert!(of_kind(&objects, "ClusterRole").is_empty());
    let rules = json!([
        { "apiGroups": ["batch"], "resources": ["cronjobs", "jobs"], "verbs": ["list", "watch"] },
        { "apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"] },
        { "apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"] },
    ]);
    let roles: Vec<_> =
        of_kind(&objects, "Role").iter().map(|role| (text(role, "/metadata/namespace"), &role["rules"])).collect();
    assert_eq!(roles, [("a", &rules), ("b", &rules)]);

    let objects = render(json!({ "rbac": { "pods": false, "events": false, "namespaces": false } }));
    assert_eq!(of_kind(&objects, "ClusterRole")[0]["rules"], json!([rules[0]]));
}

#[test]
fn unusable_values_are_refused() {
    for (values, cause) in [
        ("replica=2", "replica"),
        ("grace=soon", "grace"),
        ("historyDays=401", "historyDays"),
        ("overrides[0].settings.acknowledged=now", "acknowledged"),
        ("overrides[0].match.namespaces=a", "namespaces"),
        ("shards=2,replicas=2", "cannot be combined"),
        ("auth.enabled=true", "tls.secretName"),
        ("shards=2,ingress.enabled=true,ingress.hosts={a.example}", "its own page"),
        ("ingress.enabled=true", "ingress.hosts"),
        ("httpRoute.enabled=true,httpRoute.hostnames={a.example}", "httpRoute.parentRefs"),
        ("ingress.enabled=true,ingress.hosts={*.example}", "externalUrl"),
    ] {
        let output = tool("helm").args(["template", "--set", values]).arg(chart()).output().unwrap();
        assert!(!output.status.success(), "{values}");
        assert_has(&String::from_utf8_lossy(&output.stderr), &[cause]);
    }
}
