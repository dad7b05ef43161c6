//! Files as tools print them and as people save them.

use serde_json::{Value, json};

use crate::support::{NOW, assert_has, exporter, job, manifest, old_cronjob, output, read, run, scrape};

const MANIFEST: &str =
    "apiVersion: batch/v1\nkind: CronJob\nmetadata:\n  name: report\nspec:\n  schedule: '0 * * * *'\n";

#[test]
fn every_form_of_one_cluster_gives_one_scrape() {
    let yaml = read("examples/cluster.yaml");
    let list: Value = serde_saphyr::from_str(&yaml).unwrap();
    let items = list["items"].as_array().unwrap();
    let documents = |separator| {
        items.iter().rev().map(|item| serde_saphyr::to_string(item).unwrap()).collect::<Vec<_>>().join(separator)
    };
    let utf16: Vec<u8> = format!("\u{feff}{list:#}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        ("JSON", list.to_string().into_bytes()),
        ("a JSON array", list["items"].to_string().into()),
        ("JSON lines", items.iter().map(|item| format!("{item}\n")).collect::<String>().into()),
        ("documents in reverse", documents("---\n").into()),
        (
            "Helm's output",
            format!("---\n# Source: a.yaml\n---\n{}---\n", documents("---\n\n---\n# Source: b.yaml\n")).into(),
        ),
        ("Windows", format!("\u{feff}{}", yaml.replace('\n', "\r\n")).into()),
        ("PowerShell", utf16),
        ("batch/v1beta1", yaml.replace("batch/v1", "batch/v1beta1").into()),
    ];
    let expected = scrape(&[], &yaml);
    assert_eq!(expected.problems("reindex"), ["missed:CreateRefused"]);
    assert_eq!(expected.problems("train"), ["stuck:Unschedulable"]);
    for (form, bytes) in forms {
        assert_eq!(scrape(&[], bytes).0, expected.0, "{form}");
    }
}

#[test]
fn other_kinds_are_passed_over_whatever_their_shape() {
    let others = "kind: Job\napiVersion: batch.volcano.sh/v1alpha1\nstatus: {active: many}\n---\napiVersion: v1\ndata: {a: b}\nkind: ConfigMap\n---\n";
    assert_eq!(scrape(&[], format!("{others}{MANIFEST}")).0, scrape(&[], MANIFEST).0);
}

#[test]
fn a_manifest_owes_nothing_yet_and_may_be_typed_loosely() {
    let typed = "spec:\n  schedule: 0 * * * *\n  suspend:\nmetadata:\n  name: report\n  creationTimestamp: null\n  labels:\n  annotations:\n    \
                 cronjob-exporter/tolerate: 2\n    cronjob-exporter/ignore: false\nstatus: {}\nkind: CronJob\napiVersion: batch/v1\n";
    let scrape = scrape(&["-n", "shop"], typed);
    assert_eq!(scrape.find("cronjob_healthy", &[("namespace", "shop")]), Some(1.0));
    assert_eq!(scrape.of("report", "invalid_annotation"), None);
    assert_eq!(scrape.of("report", "success_deadline_timestamp_seconds"), Some(1_799_802_060.0));
}

#[test]
fn the_apis_own_lists_leave_the_kind_off_their_items() {
    let list = r#"{"kind": "CronJobList", "apiVersion": "batch/v1", "items": [{"metadata": {"name": "report"}, "spec": {"schedule": "0 * * * *", "jobTemplate": {}}}]}"#;
    assert_eq!(scrape(&[], list).0, scrape(&[], MANIFEST).0);
}

#[test]
fn a_folder_is_read_with_its_subfolders() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("base")).unwrap();
    std::fs::write(folder.path().join("base/job.yml"), MANIFEST).unwrap();
    std::fs::write(folder.path().join("README.md"), "# Not YAML: [").unwrap();
    assert_eq!(output(exporter(&["metrics", "--at", NOW, "-f"]).arg(folder.path()), "").out, scrape(&[], MANIFEST).0);
}

#[test]
fn a_bad_file_exits_2_and_names_the_cause_and_the_line() {
    let bomb: String =
        (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}, *a{0}]\n", level - 1)).collect();
    for (input, parts) in [
        (format!("{MANIFEST}  suspend: maybe\n"), &["line 7"][..]),
        (format!("{MANIFEST}status:\n  lastScheduleTime: yesterday\n"), &["line 8", "not a time"]),
        (MANIFEST.replace("'0 * * * *'", "*/5 * * * *"), &["line 6"]),
        (MANIFEST.replace("name: report", "namespace: a"), &["metadata.name"]),
        (MANIFEST.replace("CronJob", "Cronjob"), &["spelt `CronJob`"]),
        (MANIFEST.replace("CronJob", "ScheduledJob") + "  jobTemplate: {}", &["spelt `CronJob`"]),
        (MANIFEST.replace("CronJob", "CronJob."), &["spelt `CronJob`"]),
        (read("examples/cluster.yaml").replace("kind: List", "kind: list"), &["spelt `List`"]),
        (MANIFEST.replace("apiVersion: ", "apiVersion:\u{a0}"), &["no-break space"]),
        (format!("{MANIFEST}  concurrencyPolicy: forbid\n"), &["Allow, Forbid or Replace"]),
        (format!("{MANIFEST}{MANIFEST}"), &["`---`"]),
        ("{\"kind\": \"List\",\n \"items\": [".into(), &["line 2"]),
        ("NAME SCHEDULE\nreport 0".into(), &["-o yaml"]),
        (format!("a0: &a0 [x]\n{bomb}"), &["line"]),
        (format!("a: {}", "[".repeat(100_000)), &["line 1"]),
        (format!("{{\"a\": {}", "[".repeat(100_000)), &["recursion limit"]),
        (format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(5000)), &["line 2", "64 MiB"]),
        (format!("a: &a {}\nb: [{}]\n---\n", "x".repeat(1 << 16), "*a, ".repeat(500)).repeat(20), &["64 MiB"]),
        (format!("a: &a {0}{1}\nb: {0}*a{1}", "[".repeat(100), "]".repeat(100)), &["line 2", "128 levels"]),
    ] {
        let output = run(&["status"], &input);
        assert_eq!(output.code, 2, "{input:.200}");
        assert_has(&output.errors, &[&["standard input"], parts].concat());
    }
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(3 << 30).unwrap();
    let output = output(exporter(&["status", "-f"]).arg(file.path()), "");
    assert_eq!(output.code, 2);
    assert_has(&output.errors, &[file.path().to_str().unwrap(), "2 GiB"]);
}

#[test]
fn extreme_values_affect_only_their_own_cronjob() {
    let mut ancient = manifest("ancient", json!({ "schedule": "@every 1s" }));
    ancient["metadata"]["creationTimestamp"] = json!("1970-01-01T00:00:00Z");
    let mut future = manifest("future", json!({ "schedule": "* * * * *", "startingDeadlineSeconds": i64::MAX }));
    future["metadata"]["creationTimestamp"] = json!("9999-12-31T23:59:59Z");
    let mut patient = manifest("patient", json!({ "schedule": "@yearly" }));
    patient["metadata"]["annotations"] =
        json!({ "cronjob-exporter/max-duration": "99999999d", "cronjob-exporter/tolerate": "10000" });
    let long = manifest("long", json!({ "schedule": format!("{}0 * * * *", "1,".repeat(100_000)) }));
    let scrape = scrape(&[], json!([ancient, future, patient, long]).to_string());
    assert_eq!(scrape.of("ancient", "missed_runs"), Some(1_799_749_740.0));
    assert_eq!(scrape.of("future", "healthy"), Some(1.0));
    assert_eq!(
        scrape.find("cronjob_invalid_annotation", &[("annotation", "cronjob-exporter/max-duration")]),
        Some(1.0)
    );
    assert_eq!(scrape.problems("long"), ["invalid:Schedule"]);
    assert!(scrape.0.lines().all(|line| line.len() < 2000));
}

#[test]
fn what_a_file_lacks_is_said_on_stderr() {
    let mut edited = manifest("report", json!({ "schedule": "0 * * * *" }));
    (edited["metadata"]["generation"], edited["status"]) =
        (json!(2), json!({ "lastScheduleTime": "2027-01-12T10:00:00Z" }));
    assert_has(&run(&["status"], edited.to_string()).errors, &["--show-managed-fields", "no Jobs"]);
    assert_has(&run(&["status"], "").errors, &["no CronJobs"]);
    assert_eq!(run(&["status"], read("examples/cluster.yaml")).errors, "");
}

#[test]
fn a_completion_in_the_far_future_hides_nothing() {
    let never = "9999-01-01T00:00:00Z";
    let conditions = json!([{ "type": "Complete", "status": "True", "lastTransitionTime": never }]);
    let job = job("2027-01-02T03:00:00Z", json!({ "completionTime": never, "conditions": conditions }));
    let objects = json!([old_cronjob(json!({ "schedule": "0 3 * * *" })), job]);
    assert_eq!(scrape(&[], objects.to_string()).problems("report"), ["missed:NotStarted"]);
}
