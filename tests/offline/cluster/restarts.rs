//! First syncs, replays and relists.

use std::time::Duration;

use cronjob_exporter::model::Outcome::Failed;
use cronjob_exporter::model::Resource;
use serde_json::json;

use super::api_server::{Fake, Faults};
use super::{Exporter, cluster, log, monitor, pass, scenario};
use crate::support::assert_has;

const FAILURES: u64 = 40;

/// Restarts from a saved position, after runs have failed and been deleted.
async fn restart(fake: &Fake, namespaces: &[String], fault: impl FnOnce(&mut Faults)) -> Exporter {
    fake.run_every_minute("broken", "Failed", FAILURES as usize);
    let first = Exporter::launch(fake, monitor(namespaces)).ready().await;
    let (positions, _) = first.monitor.positions();
    drop(first);
    pass(60 * FAILURES + 30).await;
    // So that the newest change to a Job is not one that a watch of the namespace delivers.
    fake.create_cronjob("other/nightly", "0 3 * * *").start();
    fake.set(fault);
    let monitor = monitor(namespaces);
    monitor.restore_positions(&positions);
    Exporter::launch(fake, monitor).ready().await
}

#[test]
fn a_replay_is_whole_however_slowly_it_comes() {
    let faults: [fn(&mut Faults); 4] = [
        |_| {},
        |faults| faults.stutter = Duration::from_millis(250),
        |faults| (faults.http1, faults.buffering) = (true, true),
        |faults| faults.json = true,
    ];
    for (fault, namespaces) in faults.into_iter().flat_map(|fault| [(fault, vec![]), (fault, vec!["default".into()])]) {
        scenario(async |fake| {
            let exporter = restart(&fake, &namespaces, fault).await;
            assert_eq!(exporter.report("broken").consecutive_failures, FAILURES);
            assert_eq!(exporter.metric("replay_failures_total", &[]), 0.0);
            exporter.throughout(120, "it is synced", Exporter::is_synced).await;
        });
    }
}

#[test]
fn a_replay_that_is_not_whole_says_so() {
    let cases: [(fn(&mut Faults), _); 2] = [
        (|faults| faults.oldest = 100, "no longer has the changes"),
        (|faults| faults.silent_watches = vec![Resource::Jobs], "did not answer in time"),
    ];
    for (fault, cause) in cases {
        scenario(async |fake| {
            let exporter = restart(&fake, &[], fault).await;
            assert!(exporter.report("broken").consecutive_failures < FAILURES);
            assert_eq!(exporter.metric("replay_failures_total", &[]), 1.0);
            assert_has(log().lines().find(|line| line.contains("cannot replay")).unwrap(), &[cause]);
        });
    }
}

#[test]
fn after_a_position_has_expired_the_runs_since_the_oldest_are_counted() {
    scenario(async |fake| {
        fake.run_every_minute("broken", "Failed", 3);
        let exporter = Exporter::start(&fake).await;
        fake.state().storage.revision += 100;
        let oldest = fake.state().storage.revision;
        fake.set(|faults| faults.oldest = oldest);
        fake.set(|faults| faults.status = Some(|_| Some(503)));
        fake.close_connections();
        pass(200).await;
        fake.set(|faults| faults.status = None);
        exporter.within(45, "all runs", |it| it.is_synced() && it.counts("broken") == [(Failed, 3)]).await;
    });
}

#[test]
fn a_cluster_that_has_gone_back_is_listed_again() {
    scenario(async |fake| {
        fake.create_cronjob("old", "0 3 * * *");
        let backup = fake.state().storage.clone();
        (0..10).for_each(|index| drop(fake.create_cronjob(&format!("lost-{index}"), "0 3 * * *")));
        let exporter = Exporter::start(&fake).await;
        fake.state().storage = backup;
        fake.create_cronjob("new", "0 3 * * *");
        let names = |it: &Exporter| -> Vec<_> {
            it.monitor.view().reports.iter().map(|report| report.cronjob.name.name.clone()).collect()
        };
        exporter.within(30, "the restored CronJobs", |it| names(it) == ["new", "old"]).await;
        exporter.throughout(120, "it is synced", Exporter::is_synced).await;
        assert_eq!(log().matches("has gone back").count(), 1);
    });
}

#[test]
fn the_first_sync_waits_for_namespaces_unless_they_are_refused() {
    scenario(async |fake| {
        fake.set(|faults| faults.status = Some(|request| (request.resource == Resource::Namespaces).then_some(500)));
        let exporter = Exporter::launch(&fake, monitor(&[]));
        exporter.throughout(60, "it waits", |it| !it.monitor.health().ready).await;
        fake.set(|faults| faults.status = Some(|request| (request.resource == Resource::Namespaces).then_some(403)));
        exporter.ready().await;
        assert!(!log().contains("no right"));
    });
}

#[test]
fn a_namespace_is_read_by_the_one_right_that_a_role_can_give() {
    scenario(async |fake| {
        fake.write(Resource::Namespaces, json!({ "metadata": { "name": "default", "uid": "default" } }), false);
        fake.set(|faults| {
            faults.status = Some(|request| {
                (request.resource == Resource::Namespaces && request.path_name.is_none()).then_some(403)
            });
        });
        let namespaces = ["default".into()];
        let gets = || fake.state().requests.iter().filter(|request| request.path_name.is_some()).count();
        cluster(&fake, &monitor(&namespaces)).read_once(false).await.unwrap();
        assert_eq!(gets(), 1);
        let _exporter = Exporter::launch(&fake, monitor(&namespaces)).ready().await;
        assert_eq!(gets(), 2);
        assert!(!log().contains("WARN"));
    });
}
