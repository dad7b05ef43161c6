//! The chart and the plain manifests.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use testbed::api::{collection, path, text};
use testbed::control_plane::ControlPlane;
use testbed::exporter::Exporter;
use testbed::kubelet::node_of;
use testbed::objects::{Behaviour, CronJob};
use testbed::process::{run, tool};
use testbed::project_path;
use testbed::prometheus::{Alertmanager, Prometheus, hurried, shipped_rules};
use testbed::wait::{pause_seconds, wait_until};

use crate::support::{Cluster, assert_has, binary};

const NAMESPACE: &str = "monitoring";
const NAME: &str = "cronjob-exporter";

fn chart() -> PathBuf {
    project_path("deploy/helm/cronjob-exporter")
}

fn render(values: &str) -> Vec<Value> {
    let text = run(tool("helm").args(["template", NAME, "--namespace", NAMESPACE, "--set", values]).arg(chart()), "");
    serde_saphyr::from_multiple(&text).unwrap()
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Vec<&'a Value> {
    objects.iter().filter(|object| object["kind"] == kind).collect()
}

fn arguments(workload: &Value) -> Vec<String> {
    let all: Vec<String> =
        serde_json::from_value(workload["spec"]["template"]["spec"]["containers"][0]["args"].clone()).unwrap();
    // The tests listen on loopback.
    all.into_iter().filter(|argument| !argument.starts_with("--listen")).collect()
}

/// Returns a kubeconfig of the release's account, and the arguments of its container.
pub fn install(plane: &ControlPlane, values: &[&str]) -> (PathBuf, Vec<String>) {
    let restricted =
        json!({ "metadata": { "name": NAMESPACE, "labels": { "pod-security.kubernetes.io/enforce": "restricted" } } });
    plane.api.try_send("POST", "/api/v1/namespaces", &restricted).ok();
    run(
        plane.client("helm").args(["upgrade", "--install", NAME, "--namespace", NAMESPACE]).arg(chart()).args(values),
        "",
    );
    let workloads =
        ["deployments", "statefulsets"].map(|resource| plane.api.items(&collection(resource, NAMESPACE))).concat();
    // Pod Security judges Pods, and no controller here would make one.
    let pod = json!({ "metadata": { "name": "probe" }, "spec": workloads[0]["spec"]["template"]["spec"] });
    plane.api.send("POST", &format!("{}?dryRun=All", collection("pods", NAMESPACE)), &pod);
    (plane.account_kubeconfig(NAMESPACE, NAME), arguments(&workloads[0]))
}

fn start(kubeconfig: &std::path::Path, arguments: &[String]) -> Exporter {
    Exporter::start(binary(), kubeconfig, &arguments.iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn an_installed_chart_pages_once_for_a_stopped_controller_and_never_for_lost_pods() {
    let mut cluster = Cluster::start();
    let (kubeconfig, arguments) = install(&cluster.plane, &["--set=copyLabels={team},grace=15s"]);
    let replicas = [(); 2].map(|()| start(&kubeconfig, &arguments));
    let alertmanager = Alertmanager::start();
    let ports = replicas.each_ref().map(|replica| replica.port);
    let prometheus = Prometheus::start(&[(NAME, &ports)], "1s", &hurried(&shipped_rules()), Some(&alertmanager));
    CronJob::new("nightly", "", Behaviour::Succeed).run_once(&cluster.api);
    CronJob::rapid("invoices", Behaviour::Succeed)
        .setting("severity", "critical")
        .set("/metadata/labels/team", "billing")
        .create(&cluster.api);
    replicas[0].wait_until("a success", 60, |scrape| scrape.runs("nightly", "succeeded") == 1.0);
    cluster.api.delete(&path("nodes", "", &node_of("nightly")));
    wait_until("the Pod to go with its node", 150, || cluster.api.made_by("pods", "nightly").is_empty());

    cluster.plane.controllers = None;
    wait_until("the page", 120, || !alertmanager.delivered().is_empty());
    drop(replicas);
    pause_seconds(3);
    let borrowed: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let _restarted = ports.map(|port| Exporter::launch(binary(), &kubeconfig, &borrowed, port).ready());
    pause_seconds(5);
    cluster.plane.start_controllers();
    wait_until("the resolution", 120, || alertmanager.delivered().len() > 1);

    let delivered = alertmanager.delivered();
    let labels = json!({ "alertname": "CronJobMissedRuns", "cluster": "testbed", "namespace": "default", "cronjob": "invoices", "severity": "critical", "label_team": "billing" });
    let summary: Vec<_> =
        delivered.iter().map(|alert| (text(alert, "/status"), text(alert, "/receiver"), &alert["labels"])).collect();
    assert_eq!(summary, [("firing", "billing-pager", &labels), ("resolved", "billing-pager", &labels)]);
    assert_has(
        text(&delivered[0], "/annotations/description"),
        &["Reason: NotStarted. Last success: 20", "cronjob-exporter explain default/invoices"],
    );
    assert!(prometheus.rules().iter().all(|rule| rule["health"] == "ok"));
    assert_eq!(prometheus.query("max_over_time(cronjob_exporter_checkpoint_errors_total[1h]) > 0"), []);

    let checkpoint = || {
        cluster
            .api
            .items(
                &(collection("configmaps", NAMESPACE) + "?labelSelector=app.kubernetes.io/managed-by=cronjob-exporter"),
            )
            .len()
    };
    let before = checkpoint();
    install(&cluster.plane, &["--set=replicas=2,networkPolicy.enabled=true,dashboards.enabled=true"]);
    assert!(before >= 2 && checkpoint() == before);
    for refused in
        ["create configmap other", "get secrets", "delete job any", "delete configmap cronjob-exporter-state"]
    {
        let attempt = cluster
            .plane
            .client("kubectl")
            .env("KUBECONFIG", &kubeconfig)
            .args(["-n", NAMESPACE])
            .args(refused.split(' '))
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&attempt.stderr).contains("forbidden"), "{refused}");
    }
}

#[test]
fn the_charts_shards_divide_the_cluster_and_each_keeps_its_own_checkpoint() {
    let plane = ControlPlane::without_controllers(None);
    let (kubeconfig, arguments) = install(&plane, &["--set=shards=3"]);
    testbed::fleet::Fleet { namespaces: 12, jobs_each: 1, ..testbed::fleet::Fleet::of(24) }.load(&plane.api);
    let cronjobs =
        |exporter: &Exporter| exporter.scrape().lines("cronjob_info", &[]).map(String::from).collect::<Vec<_>>();
    let mut together = Vec::new();
    for index in 0..3 {
        let arguments: Vec<String> =
            arguments.iter().map(|argument| argument.replace("$(POD_NAME)", &format!("{NAME}-{index}"))).collect();
        let mut shard = start(&kubeconfig, &arguments);
        together.extend(cronjobs(&shard));
        assert!(
            shard.process.terminate().success() && !shard.process.log().contains("WARN"),
            "{}",
            shard.process.log()
        );
        assert!(plane.api.try_get(&path("configmaps", NAMESPACE, &format!("{NAME}-state-shard{index}"))).is_some());
    }
    together.sort();
    assert_eq!(together, cronjobs(&start(&kubeconfig, &[])));

    run(plane.client("kubectl").args(["apply", "--kustomize"]).arg(project_path("deploy/manifests")), "");
    assert_eq!(plane.api.items(&collection("deployments", NAME)).len(), 1);
}

#[test]
fn the_plain_manifests_are_current() {
    let rendered = run(&mut Command::new(project_path("scripts/render-manifests")), "");
    assert_eq!(
        std::fs::read_to_string(project_path("deploy/manifests/cronjob-exporter.yaml")).unwrap(),
        rendered,
        "run make manifests"
    );
    assert_has(
        &run(tool("kustomize").arg("build").arg(project_path("deploy/manifests")), ""),
        &[&format!("image: {NAME}:{}", env!("CARGO_PKG_VERSION"))],
    );
}

#[test]
fn the_chart_packages_the_rules_and_dashboards_as_they_are() {
    let objects = render("prometheusRule.enabled=true,dashboards.enabled=true,serviceMonitor.enabled=true");
    assert_eq!(
        of_kind(&objects, "PrometheusRule")[0]["spec"],
        serde_saphyr::from_str::<Value>(&shipped_rules()).unwrap()
    );
    for (name, config_map) in ["cronjob", "overview"].into_iter().zip(of_kind(&objects, "ConfigMap")) {
        let packaged = config_map["data"][format!("{NAME}-{name}.json")].as_str().unwrap();
        assert_eq!(
            packaged.trim(),
            std::fs::read_to_string(project_path(&format!("dashboards/{name}.json"))).unwrap().trim()
        );
    }
    assert_eq!(of_kind(&objects, "ConfigMap").len(), 2);
    let endpoint = &of_kind(&objects, "ServiceMonitor")[0]["spec"]["endpoints"][0];
    assert_eq!(endpoint["honorLabels"], true);
    assert!(endpoint["relabelings"][0]["replacement"].as_str().unwrap().ends_with(&format!("/{NAME}")));
}

#[test]
fn rights_are_read_only_but_for_the_checkpoint_and_namespaced_on_request() {
    let objects = render("namespaces={a,b},checkpoint.enabled=false,rbac.events=false");
    assert!(of_kind(&objects, "ClusterRole").is_empty());
    let read = |group: &str, resources: &[&str]| json!({ "apiGroups": [group], "resources": resources, "verbs": ["list", "watch"] });
    let rules = json!([read("batch", &["cronjobs", "jobs"]), read("", &["pods"])]);
    let roles: Vec<_> =
        of_kind(&objects, "Role").iter().map(|role| (text(role, "/metadata/namespace"), &role["rules"])).collect();
    assert_eq!(roles, [("a", &rules), ("b", &rules)]);
}

#[test]
fn unusable_values_are_refused() {
    for (values, cause) in [
        ("replica=2", "replica"),
        ("grace=soon", "grace"),
        ("shards=2,replicas=2", "cannot be combined"),
        ("auth.enabled=true", "tls.secretName"),
    ] {
        let output = tool("helm").args(["template", "--set", values]).arg(chart()).output().unwrap();
        assert!(!output.status.success());
        assert_has(&String::from_utf8_lossy(&output.stderr), &[cause]);
    }
}
