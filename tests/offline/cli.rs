use serde_json::{Value, json};
use testbed::fleet::Fleet;

use crate::support::{NOW, assert_has, exporter, manifest, output, read, run, scrape};

#[test]
fn status_is_worst_first_and_has_no_colour_in_a_pipe() {
    let expected = "\
CRONJOB           VERDICT                                              LAST SUCCESS  NEXT RUN   SCHEDULE
billing/invoices  failing (BackoffLimitExceeded: OOMKilled, exit 137)  1d4h ago      in 19h30m  at 06:00 every day (UTC)
search/reindex    missed (CreateRefused)                               4h27m ago     in 30m     every hour at minute 0 (UTC)
data/train        stuck (Unschedulable)                                7d ago        in 6d22h   at 09:00 on Tuesday (UTC)
data/backup       healthy                                              6h48m ago     in 17h     at 04:30 on Monday to Friday (Europe/Paris)
";
    assert_eq!(run(&["status"], read("examples/cluster.yaml")).out, expected);
    assert_has(&read("README.md"), &[expected]);
}

#[test]
fn namespaces_and_selectors_choose_cronjobs() {
    let names = |arguments: &[&str]| -> Vec<String> {
        let listing: Value = serde_json::from_str(
            &run(&[&["status", "-o", "json"], arguments].concat(), read("examples/cluster.yaml")).out,
        )
        .unwrap();
        listing["cronjobs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|found| format!("{}:{}", found["name"].as_str().unwrap(), found["state"].as_str().unwrap()))
            .collect()
    };
    assert_eq!(names(&["-n", "data", "-n", "search"]), ["reindex:missed", "train:stuck", "backup:healthy"]);
    assert_eq!(names(&["-l", "team in (billing, web),!legacy"]), ["invoices:failing"]);
    assert_eq!(names(&["-l", "team!=billing", "-n", "billing,search"]), ["reindex:missed"]);
}

#[test]
fn each_flag_is_also_an_environment_variable() {
    let mut command = exporter(&["metrics"]);
    command.envs(
        [("FILE", "examples/cluster.yaml"), ("AT", NOW), ("COPY_LABELS", "team"), ("GRACE", "2d"), ("CONTEXT", "")]
            .map(|(flag, value)| (format!("CRONJOB_EXPORTER_{flag}"), value)),
    );
    assert_has(
        &output(&mut command, "").out,
        &[r#"label_team="billing""#, r#"cronjob_missed_runs{namespace="search",cronjob="reindex"} 0"#],
    );
}

#[test]
fn unusable_flags_exit_2_and_name_the_cause() {
    for (arguments, cause) in [
        (&["status", "--grace", "soon"][..], "--grace"),
        (&["--listen", "nowhere"], "--listen"),
        (&["status", "--at", NOW], "--at needs -f"),
        (&["status", "-n", "../secrets"], "not a Kubernetes name"),
        (&["status", "-l", "a=b=c"], "not a selector"),
        (&["status", "--controller-time-zone", "Mars/Olympus"], "--controller-time-zone"),
        (&["status", "--copy-labels", "a.b,a-b"], "label_a_b"),
        (&["status", "--shard", "3", "--total-shards", "3"], "below --total-shards"),
        (&["status", "--zoneinfo", "/nonexistent"], "--zoneinfo"),
        (&["status", "-f", "missing.yaml"], "missing.yaml"),
        (&["status", "--kubeconfig", "missing"], "missing"),
        (&["-n", "a", "status", "--listen", ":1"], "--listen"),
        (&["stauts"], "status"),
        (&["status"], "pass --kubeconfig"),
        (&[], "pass --kubeconfig"),
    ] {
        let output = output(&mut exporter(arguments), "");
        assert_eq!(output.code, 2, "{arguments:?}");
        assert_has(&output.errors, &[cause]);
    }
}

#[test]
fn help_version_and_completions_need_no_cluster() {
    assert_has(&output(&mut exporter(&["--help"]), "").out, &["explain", "Examples"]);
    assert_has(&output(&mut exporter(&["--version"]), "").out, &[env!("CARGO_PKG_VERSION")]);
    assert_has(&output(&mut exporter(&["completions", "bash"]), "").out, &["--controller-time-zone"]);
}

#[test]
fn users_text_stays_text_in_labels_and_terminals() {
    let mut hostile = manifest("a\"b\\c\n\u{1b}[2J; rm", json!({ "schedule": "\u{1b}]0;x\u{7}" }));
    hostile["metadata"]["annotations"] = json!({ "cronjob-exporter/\u{1b}[31m": "x" });
    assert_has(&scrape(&[], hostile.to_string()).0, &["cronjob=\"a\\\"b\\\\c\\n\u{fffd}[2J; rm\""]);
    let target = format!("default/{}", hostile["metadata"]["name"].as_str().unwrap());
    for arguments in [&["status"][..], &["check"], &["metrics"], &["explain", &target]] {
        let printed = run(arguments, hostile.to_string()).out;
        assert!(printed.contains("rm") && !printed.contains(|c: char| c.is_control() && c != '\n'), "{printed:?}");
    }
    assert!(!run(&["explain", &target], hostile.to_string()).out.contains("Run:"), "no command has such a name");
}

#[test]
fn three_shards_together_give_the_series_of_one_process() {
    let fleet = Value::from_iter(Fleet { namespaces: 12, jobs_each: 2, ..Fleet::of(40) }.objects()).to_string();
    let series = |arguments: &[&str]| -> Vec<String> {
        scrape(arguments, &fleet)
            .series()
            .filter(|line| !line.starts_with("cronjob_exporter_"))
            // Each shard judges from its own CronJobs whether the controller has stalled, and holds alerts if so.
            .filter(|line| !line.starts_with("cronjob_alert{"))
            .map(Into::into)
            .collect()
    };
    let shards = ["0", "1", "exporter-2"].map(|shard| series(&["--total-shards", "3", "--shard", shard]));
    assert!(shards.iter().all(|shard| !shard.is_empty()));
    let (mut together, mut alone) = (shards.concat(), series(&[]));
    together.sort();
    alone.sort();
    assert_eq!(together, alone);
}
