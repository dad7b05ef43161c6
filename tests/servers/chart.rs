//! The chart and the plain manifests, installed into a real API server.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use testbed::api::{collection, path, text};
use testbed::control_plane::ControlPlane;
use testbed::exporter::Exporter;
use testbed::objects::{Behaviour, CronJob};
use testbed::process::run;
use testbed::project_path;
use testbed::scrape::Scrape;

use crate::chart_values::{NAME, NAMESPACE, chart};
use crate::support::{assert_has, binary};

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
fn an_installed_chart_keeps_its_checkpoint_through_an_upgrade_and_can_write_nothing_else() {
    let plane = ControlPlane::without_controllers(None);
    let flags = "--set=clusterName=eu,historyDays=400,runLog=false,ingress.enabled=true,ingress.hosts={jobs.example}";
    let (kubeconfig, arguments) = install(&plane, &[flags, "--set-literal=logsUrl=https://logs.example/?q={job}"]);
    let wanted = ["--cluster-name=eu", "--history-days=400", "--run-log=false", "--external-url=http://jobs.example"];
    assert_has(&arguments.join(" "), &[&wanted[..], &["--logs-url=https://logs.example/?q={job}"]].concat());
    CronJob::new("invoices", "0 3 * * *", Behaviour::Succeed).create(&plane.api);
    let mut exporter = start(&kubeconfig, &arguments);
    assert!(exporter.process.terminate().success());

    let checkpoint = || {
        plane
            .api
            .items(
                &(collection("configmaps", NAMESPACE) + "?labelSelector=app.kubernetes.io/managed-by=cronjob-exporter"),
            )
            .len()
    };
    let before = checkpoint();
    install(&plane, &["--set=replicas=2,networkPolicy.enabled=true,dashboards.enabled=true"]);
    assert!(before >= 2 && checkpoint() == before);
    for refused in
        ["create configmap other", "get secrets", "delete job any", "delete configmap cronjob-exporter-state"]
    {
        let attempt = plane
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
fn the_charts_overrides_and_namespaces_apply_at_the_start_and_as_they_change() {
    let plane = ControlPlane::without_controllers(None);
    let shop = json!({ "name": "shop", "labels": { "team": "sales" }, "annotations": { "cronjob-exporter/severity": "info" } });
    plane.api.send("POST", "/api/v1/namespaces", &json!({ "metadata": shop }));
    for name in ["plain", "vendor"] {
        CronJob::new(name, "0 3 * * *", Behaviour::Succeed).namespace("shop").create(&plane.api);
    }
    let config = plane.file("config.yaml");
    let upgrade = |severity: &str, values: &[&str]| {
        let overrides = json!([{ "match": { "name": "vendor" }, "settings": { "severity": severity, "tolerate": 2 } }]);
        let own = ["--set=copyLabels={team},checkpoint.enabled=false", &format!("--set-json=overrides={overrides}")];
        let (kubeconfig, arguments) = install(&plane, &[&own, values].concat());
        // As the kubelet would.
        let mounted = plane.api.try_get(&path("configmaps", NAMESPACE, &format!("{NAME}-config"))).unwrap();
        fs::write(&config, text(&mounted, "/data/config.yaml")).unwrap();
        let local = arguments.iter().map(|argument| argument.replace("/config/config.yaml", config.to_str().unwrap()));
        (kubeconfig, local.collect::<Vec<_>>())
    };
    let has = |scrape: &Scrape, team, [plain, vendor]: [&str; 2]| {
        [("plain", plain), ("vendor", vendor)].into_iter().all(|(cronjob, severity)| {
            scrape.find("cronjob_info", &[("cronjob", cronjob), ("severity", severity), ("label_team", team)]).is_some()
        })
    };
    let degraded = |scrape: &Scrape| scrape.find("cronjob_exporter_degraded", &[("reason", "config")]) == Some(1.0);

    let (kubeconfig, arguments) = upgrade("critical", &[]);
    let exporter = start(&kubeconfig, &arguments);
    assert!(has(&exporter.scrape(), "sales", ["info", "critical"]), "from the first scrape on");
    plane.api.patch(
        "/api/v1/namespaces/shop",
        json!({ "metadata": { "labels": { "team": "growth" }, "annotations": null } }),
    );
    exporter.wait_until("the Namespace's change", 30, |scrape| has(scrape, "growth", ["warning", "critical"]));
    fs::write(&config, "overrides: [").unwrap();
    assert!(has(&exporter.wait_until("the unusable file", 30, degraded), "growth", ["warning", "critical"]));
    upgrade("page", &[]);
    assert!(!degraded(&exporter.wait_until("the new file", 30, |scrape| has(scrape, "growth", ["warning", "page"]))));

    let (kubeconfig, arguments) = upgrade("page", &["--set=namespaces={shop}"]);
    assert!(has(&start(&kubeconfig, &arguments).scrape(), "growth", ["warning", "page"]), "with only a Role");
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
