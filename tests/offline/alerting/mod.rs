//! When a problem alerts, and what its series are, one story each.

mod controller;
mod notices;
mod world;

use cronjob_exporter::alerting::{Alerting, Series};
use cronjob_exporter::ledger::{Config, Ledger, Scope};
use cronjob_exporter::model::{CronJob, FailureReason, Observation, Uid};
use cronjob_exporter::schedule::Zones;
use cronjob_exporter::time::{DAY, HOUR, MINUTE};
use serde_json::json;

use self::world::{T, World, critical, name_of, settings};
use crate::support::{job, old_cronjob, run, scrape};

const NIGHTLY: &str = "0 0 * * *";
const EACH_MINUTE: &str = "* * * * *";

/// `report` failed at 10.
fn failed_nightly() -> World {
    let mut world = World::new();
    world.add("report", NIGHTLY, |_| ()).run("report", 0, 10, false);
    world
}

fn values(world: &World) -> Vec<bool> {
    world.series().iter().map(Series::is_firing).collect()
}

#[test]
fn a_nightly_failure_alerts_at_once_and_is_0_for_the_look_back_after_a_success() {
    let mut world = failed_nightly();
    world.run("report", DAY, 10, true).assert_began(&[(10, "report failing")]);
    assert_eq!(values(world.until(DAY + 10 + HOUR)), [false]);
    assert_eq!(values(world.until(DAY + 10 + HOUR + 5 * MINUTE)), [false; 0]);
    assert_eq!(world.alerting.names(), []);
}

#[test]
fn a_failure_waits_if_the_next_slot_is_near() {
    let mut world = World::new();
    world.add("report", EACH_MINUTE, |_| ());
    for (minute, succeeds) in [false, false, true, false, false, false, false].into_iter().enumerate() {
        world.run("report", minute as i64 * MINUTE, 10, succeeds);
    }
    world.assert_began(&[(190 + 170, "report failing")]);
}

#[test]
fn a_miss_waits_and_a_late_start_raises_nothing() {
    let mut world = World::new();
    world.add("late", NIGHTLY, |_| ()).add("never", "0 1 * * *", |_| ());
    world.until(225).start("late", 0).end("late", None).until(HOUR).until(HOUR + 300);
    world.assert_began(&[(HOUR + 60 + 170, "never missed")]);
}

#[test]
fn a_resume_gives_the_run_that_it_starts_time_to_succeed() {
    let mut world = failed_nightly();
    world.edit("report", |it| it.suspended = true).until(DAY + HOUR).edit("report", |it| it.suspended = false);
    world.start("report", DAY).until(DAY + HOUR + 60).end("report", None).until(DAY + 2 * HOUR);
    world.assert_began(&[(10, "report failing")]);
}

#[test]
fn new_labels_apply_at_once_and_the_old_series_is_0() {
    let mut world = World::new();
    world.add("report", NIGHTLY, |_| ()).until(300).edit("report", critical).jump(301);
    assert_eq!((world.alert().severity.as_str(), values(&world)), ("critical", vec![true, false]));
    world.edit("report", |it| it.labels = [("label_team".into(), "billing".into())].into()).jump(302);
    assert_eq!((world.alert().labels[0].1.as_str(), values(&world)), ("billing", vec![true, false, false]));
    assert_eq!(values(world.delete("report").jump(303)), [false; 3]);
    world.assert_began(&[(230, "report missed")]);
}

#[test]
fn runs_that_keep_failing_add_no_series_and_nothing_to_save() {
    let mut world = World::new();
    world.add("report", EACH_MINUTE, |_| ());
    for minute in 0..100 {
        world.run("report", minute * MINUTE, 10, false);
        assert_eq!(world.alerting.take_changed().len(), usize::from(minute == 3), "minute {minute}");
    }
    assert_eq!(values(&world), [true]);
    world.until(6000).start("report", 6000).end("report", Some(FailureReason::DeadlineExceeded));
    assert_eq!((world.alert().reason.as_str(), values(&world)), ("DeadlineExceeded", vec![true, false]));
}

#[test]
fn an_acknowledgement_ends_it_and_the_next_failure_alerts_again() {
    let mut world = failed_nightly();
    world.until(100).edit("report", settings(|it| it.acknowledged = Some(T + 90))).jump(101).assert_firing(&[]);
    world.run("report", DAY, 10, false).assert_began(&[(10, "report failing"), (DAY + 10, "report failing")]);
}

#[test]
fn a_restart_changes_nothing_even_with_no_checkpoint() {
    for with_checkpoint in [true, false] {
        let mut world = failed_nightly();
        world.add("missing", "5 0 * * *", |_| ()).add("young", "10 0 * * *", |_| ()).until(700);
        let before = world.series();
        assert_eq!(world.restart(710, with_checkpoint).series(), before);
        world.until(2000).assert_began(&[(10, "report failing"), (530, "missing missed"), (830, "young missed")]);
    }
}

#[test]
fn a_saved_alert_that_the_cluster_does_not_confirm_is_never_served_as_1() {
    let mut world = failed_nightly();
    world.delete_unseen("report");
    assert_eq!(values(world.restart(100, true)), [false; 0]);
    assert_eq!(values(world.until(160)), [false]);
    assert_eq!(values(world.restart(200, true)), [false]);
}

#[test]
fn merging_an_old_snapshot_neither_revives_nor_ends_an_alert() {
    let (mut world, name) = (failed_nightly(), name_of("report"));
    let firing = world.alerting.snapshot(&name).unwrap();
    world.until(100).edit("report", settings(|it| it.acknowledged = Some(T + 90))).jump(101);
    let ended = world.alerting.snapshot(&name).unwrap();
    for time in [200, 3 * HOUR] {
        world.until(time).alerting.merge(firing.clone());
        assert_eq!(values(world.jump(time)), [false]);
    }
    world.run("report", DAY, 10, false).alerting.take_changed();
    world.alerting.merge(ended);
    assert_eq!(values(world.jump(DAY + 11)), [true]);
    assert_eq!(world.alerting.take_changed(), []);
}

#[test]
fn each_namespace_has_its_own_time_and_serves_nothing_while_out_of_date() {
    let namespaces = vec!["a".to_string(), "b".to_string()];
    let mut ledger = Ledger::new(Config { namespaces: namespaces.clone(), ..Config::default() });
    let mut alerting = Alerting::new(namespaces);
    for (index, name) in ["a/report", "b/report"].into_iter().enumerate() {
        let cronjob = CronJob::new(Uid::of(name), name_of(name), T - 1, NIGHTLY, None, &Zones::default());
        ledger.observe(Scope(index), Observation::CronJob(Box::new(cronjob)), T);
    }
    let mut serving_at = |times: [i64; 2], up_to_date: [bool; 2]| {
        ledger.advance(Scope(0), T + times[0]);
        ledger.advance(Scope(1), T + times[1]);
        ledger.take_events().iter().for_each(|event| alerting.observe(event));
        alerting.advance(&ledger);
        alerting.series(|scope| up_to_date[scope.0]).iter().map(|(name, _)| name.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(serving_at([100, 100], [true, true]), [""; 0]);
    assert_eq!(serving_at([300, 100], [true, true]), ["a/report"]);
    assert_eq!(serving_at([300, 300], [false, true]), ["b/report"]);
}

#[test]
fn the_series_carries_all_that_its_alert_says() {
    let mut cronjob = old_cronjob(json!({ "schedule": "0 2 * * *" }));
    cronjob["metadata"]["labels"] = json!({ "team": "billing" });
    cronjob["metadata"]["annotations"] = json!({ "cronjob-exporter/runbook-url": "https://wiki.example/\"a\"" });
    cronjob["status"] = json!({ "lastSuccessfulTime": "2027-01-11T02:10:00Z" });
    let failed = json!({ "type": "Failed", "status": "True", "reason": "DeadlineExceeded", "lastTransitionTime": "2027-01-12T02:05:00Z" });
    let input =
        json!({ "kind": "List", "items": [cronjob, job("2027-01-12T02:00:00Z", json!({ "conditions": [failed] }))] });
    let scrape = scrape(&["--copy-labels=team", "--external-url=https://ops.example/cron/"], input.to_string());
    let expected = concat!(
        r#"cronjob_alert{namespace="default",cronjob="report",problem="failing",severity="warning","#,
        r#"reason="DeadlineExceeded",last_success="2027-01-11T02:10:00Z",runbook_url="https://wiki.example/\"a\"","#,
        r#"page_url="https://ops.example/cron/?cronjob=default/report",label_team="billing"} 1"#,
    );
    assert_eq!(scrape.lines("cronjob_alert", &[]).collect::<Vec<_>>(), [expected]);
    for url in ["ops.example", "ftp://ops.example", "https://ops.example/?a=b", "https://ops.example/#a", "https://a b"]
    {
        assert_eq!(run(&["metrics", "--external-url", url], input.to_string()).code, 2, "{url}");
    }
}
