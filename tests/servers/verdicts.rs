//! Verdicts on what the real controllers do.

use testbed::api::{path, path_of};
use testbed::objects::{Behaviour, CronJob};
use testbed::process::{run, tool};
use testbed::wait::{pause_seconds, wait_until};

use crate::support::{Cluster, FalseProblems, assert_has, caught_up};

#[test]
fn runs_that_leave_no_job_are_each_counted_once() {
    let cluster = Cluster::start();
    let exporter = cluster.exporter(&[]);
    let with_ttl = |name, behaviour| {
        CronJob::new(name, "@every 5s", behaviour).set("/spec/jobTemplate/spec/ttlSecondsAfterFinished", 0)
    };
    let cronjobs = [
        CronJob::rapid("good", Behaviour::Succeed),
        CronJob::rapid("bad", Behaviour::Fail),
        with_ttl("good-ttl", Behaviour::Succeed),
        with_ttl("bad-ttl", Behaviour::Fail),
    ];
    cronjobs.into_iter().for_each(|cronjob| drop(cronjob.create(&cluster.api)));
    let false_problems = ["good", "good-ttl"].map(|name| FalseProblems::watch(&exporter, name));
    let scrape = exporter.wait_until("four failures", 120, |scrape| {
        scrape.runs("bad", "failed").min(scrape.runs("bad-ttl", "failed")) >= 4.0
    });
    assert_eq!(scrape.problems("bad"), ["failing:BackoffLimitExceeded"]);
    run(tool("promtool").args(["check", "metrics"]), &scrape.0);

    cluster.stop(&["good", "bad", "good-ttl", "bad-ttl"]);
    let scrape = caught_up(&exporter);
    for (good, bad) in [("good", "bad"), ("good-ttl", "bad-ttl")] {
        assert_eq!(
            (scrape.runs(good, "succeeded"), scrape.runs(good, "failed")),
            (cluster.kubelet.count(good, true), 0.0)
        );
        assert_eq!(
            (scrape.runs(bad, "failed"), scrape.runs(bad, "succeeded")),
            (cluster.kubelet.count(bad, false), 0.0)
        );
        assert_eq!(scrape.of(bad, "consecutive_failures"), Some(cluster.kubelet.count(bad, false)));
    }
    false_problems.into_iter().for_each(FalseProblems::assert_none);
    assert_eq!(exporter.process.log().matches("cronjob=\"bad\" verdict=\"failing").count(), 1);
}

#[test]
fn deleted_pods_change_nothing_and_a_manual_run_clears_a_failure() {
    let cluster = Cluster::start();
    let (api, exporter) = (&cluster.api, cluster.exporter(&[]));
    CronJob::new("done", "", Behaviour::Succeed).run_once(api);
    CronJob::new("broken", "", Behaviour::Fail).run_once(api);
    exporter.wait_for_problems("broken", &["failing:BackoffLimitExceeded"]);
    exporter.wait_until("a success", 60, |scrape| scrape.runs("done", "succeeded") == 1.0);
    let before = caught_up(&exporter);

    api.made_by("pods", "done").iter().for_each(|pod| api.delete(&path_of("pods", pod)));
    wait_until("the Pods to go", 30, || api.made_by("pods", "done").is_empty());
    let of_done = |scrape: &testbed::scrape::Scrape| {
        scrape.series().filter(|line| line.contains("\"done\"")).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(of_done(&caught_up(&exporter)), of_done(&before));
    assert_has(&cluster.command(&["status"]), &["default/done    healthy"]);

    testbed::objects::change_behaviour(api, "default", "broken", Behaviour::Succeed);
    run(cluster.plane.client("kubectl").args(["create", "job", "rerun", "--from=cronjob/broken"]), "");
    exporter.wait_for_problems("broken", &[]);
    // The CronJob's status can tell of the success before the Job does.
    let scrape = caught_up(&exporter);
    assert_eq!((scrape.of("broken", "manual_runs_total"), scrape.runs("broken", "succeeded")), (Some(1.0), 0.0));

    let dump = run(
        cluster.plane.client("kubectl").args([
            "get",
            "cronjobs,jobs,pods,events",
            "-A",
            "-o",
            "yaml",
            "--show-managed-fields",
        ]),
        "",
    );
    let from_file = run(std::process::Command::new(crate::support::binary()).args(["metrics", "-f", "-"]), &dump);
    let per_cronjob = |text: &str| text.lines().filter(|line| line.contains("cronjob=")).collect::<Vec<_>>().join("\n");
    assert_eq!(per_cronjob(&from_file), per_cronjob(&cluster.command(&["metrics"])));
}

#[test]
fn forbid_skips_replace_fails_and_a_suspension_owes_nothing() {
    let cluster = Cluster::start();
    let (api, exporter) = (&cluster.api, cluster.exporter(&["--grace=20s"]));
    CronJob::rapid("forbid", Behaviour::Hang).policy("Forbid").create(api);
    // The controller never replaces a Job with one of the same name, and names change each minute.
    let replacing = |name| CronJob::new(name, "* * * * *", Behaviour::Hang).policy("Replace");
    replacing("replace").create(api);
    replacing("relay").setting("replaced", "ok").create(api);
    CronJob::rapid("paused", Behaviour::Succeed).set("/spec/suspend", true).create(api);
    let false_problems = ["forbid", "relay", "paused"].map(|name| FalseProblems::watch(&exporter, name));

    let scrape = exporter.wait_until("replaced runs", 180, |scrape| {
        scrape.runs("replace", "failed") == 1.0 && scrape.runs("relay", "succeeded") == 1.0
    });
    assert!(scrape.of("forbid", "skipped_runs") >= Some(2.0) && scrape.runs("forbid", "skipped") >= 2.0);
    assert_eq!((scrape.of("forbid", "missed_runs"), scrape.of("forbid", "active_runs")), (Some(0.0), Some(1.0)));
    assert_eq!(scrape.problems("replace"), ["failing:Replaced"]);
    assert_eq!(
        (scrape.of("paused", "suspended"), scrape.of("paused", "next_schedule_timestamp_seconds")),
        (Some(1.0), None)
    );

    api.suspend("default", "paused", false);
    exporter.wait_until("runs after the resume", 60, |scrape| scrape.runs("paused", "succeeded") >= 2.0);
    // The suspension lasted six slots or more.
    assert!(caught_up(&exporter).runs("paused", "missed") < 3.0);
    false_problems.into_iter().for_each(FalseProblems::assert_none);
}

#[test]
fn a_stopped_controller_manager_shows_as_missed_and_recovers() {
    let mut cluster = Cluster::start();
    let exporter = cluster.exporter(&["--grace=10s"]);
    CronJob::rapid("steady", Behaviour::Succeed).create(&cluster.api);
    CronJob::new("resumed", "@every 2s", Behaviour::Succeed).set("/spec/suspend", true).create(&cluster.api);
    exporter.wait_until("a success", 60, |scrape| scrape.runs("steady", "succeeded") >= 1.0);

    cluster.plane.controllers = None;
    exporter.wait_for_problems("steady", &["missed:NotStarted"]);
    // At first sight, only managedFields tells that its slots so far were not owed.
    cluster.api.suspend("default", "resumed", false);
    assert_has(
        &cluster.command(&["metrics", "--grace=10s"]),
        &["cronjob_missed_runs{namespace=\"default\",cronjob=\"resumed\"} 0"],
    );
    cluster.api.delete(&path("cronjobs", "default", "resumed"));

    pause_seconds(5);
    cluster.plane.start_controllers();
    exporter.wait_for_problems("steady", &[]);
    let scrape = caught_up(&exporter);
    assert!(scrape.runs("steady", "missed") >= 2.0);
    assert_eq!((scrape.of("steady", "missed_runs"), scrape.of("resumed", "healthy")), (Some(0.0), None));
}
