//! `check` against the API server, which is the judge of what it refuses.

use std::process::Command;

use serde_json::Value;
use testbed::control_plane::ControlPlane;
use testbed::process::run;

use crate::support::{assert_has, binary};

const SOUND: &str = "\
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
spec:
  schedule: '0 * * * *'
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - {name: main, image: report}
";

#[test]
fn an_error_is_what_kubectl_cannot_apply_and_the_plugin_checks_a_cluster() {
    let plane = ControlPlane::without_controllers(None);
    let file = plane.file("manifest.yaml");
    let (longest, too_long) = ("n".repeat(52), "n".repeat(53));
    for (text, replacement, is_refused) in [
        ("name: report", &*format!("name: {longest}"), false),
        ("name: report", &format!("name: {too_long}"), true),
        ("name: report", "{name: report, annotations: {count: 2}}", true),
        ("name: report", "{name: report, annotations: {day: 2027-01-12, at: 10:30, none: null}}", false),
        ("batch/v1", "batch/v1beta1", true),
        ("Never", "Always", true),
        ("restartPolicy: Never", "hostNetwork: false", true),
        ("  jobTemplate:", "  backoffLimit: 0\n  jobTemplate:", true),
        ("  jobTemplate:", "  timezone: UTC\n  jobTemplate:", true),
        ("  jobTemplate:", "  suspend: 'true'\n  jobTemplate:", true),
        ("  jobTemplate:", "  suspend: yes\n  startingDeadlineSeconds: 1e3\n  jobTemplate:", false),
        ("  schedule: '0 * * * *'\n", "", true),
        ("image: report", "image: report, args: [y]", true),
        ("image: report", "image: report, args: [1.5]", true),
        ("image: report", "image: report, args: [1.2.3, !!str 5, 1Gi, -v]", false),
        ("image: report", "image: report, ports: [{containerPort: 0644}, {containerPort: 8_080}]", false),
        ("image: report", "<<: [{image: 5, tty: on}, {tty: 5}], image: report", false),
        ("image: report", "image: report, <<: {image: 5}", true),
        ("image: report", "image: report, resources: {limits: {cpu: 0.5}}", false),
    ] {
        std::fs::write(&file, SOUND.replace(text, replacement)).unwrap();
        let applied = plane.client("kubectl").args(["apply", "--dry-run=server", "-f"]).arg(&file).output().unwrap();
        let checked = Command::new(binary()).args(["check", "--fail-on=error", "-f"]).arg(&file).output().unwrap();
        let said = String::from_utf8_lossy(&applied.stderr) + String::from_utf8_lossy(&checked.stdout);
        assert_eq!([!applied.status.success(), !checked.status.success()], [is_refused; 2], "{replacement}: {said}");
    }

    let on_job =
        "  failedJobsHistoryLimit: 0\n  jobTemplate:\n    metadata: {annotations: {cronjob-exporter/grace: 5m}}";
    run(plane.client("kubectl").args(["apply", "-f", "-"]), &SOUND.replace("  jobTemplate:", on_job));
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(binary(), folder.path().join("kubectl-cronjobs")).unwrap();
    let plugin =
        |words: &[&str]| run(plane.client("kubectl").env("PATH", folder.path()).arg("cronjobs").args(words), "");
    assert_has(&plugin(&["-A"]), &["default/report"]);
    let outcome: Value = serde_json::from_str(&plugin(&["check", "-o", "json", "--fail-on", "never"])).unwrap();
    let ids = Vec::from_iter(outcome["findings"].as_array().unwrap().iter().map(|finding| &finding["id"]));
    assert_eq!(ids, ["misplaced-annotation", "no-failed-job-kept"]);
}
