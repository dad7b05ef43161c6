//! A cluster that is unwell, or a way to it that is.

use std::time::Duration;

use cronjob_exporter::model::Outcome::{Failed, Missed, Succeeded, Unknown};
use cronjob_exporter::model::Resource;
use serde_json::json;

use super::api_server::{Fake, Faults};
use super::{Exporter, cluster, log, monitor, pass, scenario};
use crate::support::assert_has;

const RUNS: u64 = 12;

/// Runs go on for twelve minutes, and `fault` plays from the second. Each must count once, with no false problem.
async fn counts_each_run_once(fake: &Fake, fault: impl AsyncFnOnce(&Exporter)) {
    fake.run_every_minute("steady", "Complete", RUNS as usize);
    fake.run_every_minute("broken", "Failed", RUNS as usize);
    let exporter = Exporter::start(fake).await;
    let fault = async {
        pass(90).await;
        fault(&exporter).await;
    };
    tokio::join!(fault, exporter.throughout(60 * RUNS + 240, "steady is healthy", |it| it.is_healthy("steady")));
    assert!(exporter.is_synced());
    assert_eq!([exporter.counts("steady"), exporter.counts("broken")], [[(Succeeded, RUNS)], [(Failed, RUNS)]]);
}

async fn goes_out_of_date_and_recovers(fake: &Fake, within: u64, fault: impl FnOnce(&mut Faults)) {
    counts_each_run_once(fake, async |exporter| {
        fake.set(fault);
        exporter.within(within, "staleness to show", |it| !it.is_synced()).await;
        exporter.throughout(120, "it stays out of date", |it| !it.is_synced()).await;
        fake.set(|faults| *faults = Faults::default());
        exporter.within(45, "recovery", Exporter::is_synced).await;
    })
    .await;
}

#[test]
fn every_way_of_answering_gives_the_same_counts() {
    let ways: [fn(&mut Faults); 5] = [
        |_| {},
        |faults| faults.http1 = true,
        |faults| faults.json = true,
        |faults| (faults.http1, faults.buffering) = (true, true),
        |faults| faults.latency = Duration::from_secs(2),
    ];
    for way in ways {
        scenario(async |fake| {
            fake.set(way);
            counts_each_run_once(&fake, async |it| it.throughout(600, "it is synced", Exporter::is_synced).await).await;
            assert!(!log().contains("WARN"), "{}", log());
        });
    }
}

#[test]
fn one_of_two_servers_is_cut_off_from_etcd() {
    for balances_requests in [false, true] {
        scenario(async |fake| {
            fake.set(|faults| faults.balances_requests = balances_requests);
            counts_each_run_once(&fake, async |exporter| {
                let revision = fake.state().storage.revision;
                fake.set(|faults| faults.cut_off_at = Some(revision));
                if balances_requests {
                    pass(600).await;
                    fake.set(|faults| faults.cut_off_at = None);
                } else {
                    exporter.throughout(600, "the other server keeps it synced", Exporter::is_synced).await;
                }
            })
            .await;
        });
    }
}

#[test]
fn only_one_watch_is_delayed() {
    for (resource, seconds) in [(Resource::Jobs, 30), (Resource::Jobs, 100), (Resource::CronJobs, 100)] {
        scenario(async |fake| {
            counts_each_run_once(&fake, async |exporter| {
                fake.set(|faults| faults.watch_delays = [(resource, Duration::from_secs(seconds))].into());
                if resource == Resource::Jobs && seconds > 45 {
                    exporter.within(90, "staleness to show", |it| !it.is_synced()).await;
                }
            })
            .await;
            assert!(resource != Resource::Jobs || log().contains("cache is behind its storage"));
        });
    }
}

#[test]
fn watches_go_silent_while_probes_succeed() {
    // The next slot, which is the first thing that they fail to deliver, comes 20 s into the fault.
    scenario(async |fake| {
        goes_out_of_date_and_recovers(&fake, 20 + 45, |faults| faults.silent_watches = Resource::ALL.into()).await;
    });
}

#[test]
fn a_job_watch_that_goes_silent_during_a_long_run_is_replaced() {
    scenario(async |fake| {
        let mut nightly = fake.create_cronjob("nightly", "1 8 * * *");
        let exporter = Exporter::start(&fake).await;
        pass(50).await;
        let job = nightly.start();
        pass(60).await;
        fake.set(|faults| faults.silent_watches = vec![Resource::Jobs]);
        nightly.finish(job, "Failed");
        pass(1).await;
        fake.set(|faults| faults.silent_watches.clear());
        exporter.within(45, "the failure", |it| it.counts("nightly") == [(Failed, 1)]).await;
    });
}

#[test]
fn every_request_fails() {
    let statuses: [fn(&_) -> _; 4] = [|_| Some(503), |_| Some(429), |_| Some(401), |_| Some(403)];
    for status in statuses {
        scenario(async |fake| goes_out_of_date_and_recovers(&fake, 45, |faults| faults.status = Some(status)).await);
    }
}

#[test]
fn connections_that_die_are_replaced_before_the_view_is_out_of_date() {
    for (http1, cut) in [
        (false, Fake::silence_connections as fn(&Fake)),
        (true, Fake::silence_connections),
        (false, Fake::close_connections),
    ] {
        scenario(async |fake| {
            fake.set(|faults| faults.http1 = http1);
            counts_each_run_once(&fake, async |exporter| {
                cut(&fake);
                exporter.throughout(120, "it is synced", Exporter::is_synced).await;
            })
            .await;
        });
    }
}

#[test]
fn a_status_that_was_written_by_hand_holds_nothing_up() {
    scenario(async |fake| {
        let mut nightly = fake.create_cronjob("nightly", "1 8 * * *");
        let exporter = Exporter::start(&fake).await;
        pass(50).await;
        let active = json!([{ "name": format!("nightly-{}", fake.now().unix() / 60), "uid": "never" }]);
        nightly.set("/status", json!({ "lastScheduleTime": fake.now().to_string(), "active": active }));
        nightly.set("/status/active", json!([]));
        exporter.throughout(120, "it is synced", Exporter::is_synced).await;
        assert_eq!(exporter.counts("nightly"), [(Unknown, 1)]);
    });
}

#[test]
fn one_date_that_is_an_hour_ahead_is_ignored() {
    for from_the_start in [false, true] {
        scenario(async |fake| {
            fake.set(|faults| faults.one_wrong_date = from_the_start);
            counts_each_run_once(&fake, async |exporter| {
                fake.set(|faults| faults.one_wrong_date = true);
                let is_right = |it: &Exporter| it.is_synced() && it.monitor.health().now <= Some(fake.now());
                exporter.throughout(300, "the view is synced and not in the future", is_right).await;
            })
            .await;
        });
    }
}

#[test]
fn a_shift_of_the_clock_that_holds_is_adopted_with_no_miss() {
    scenario(async |fake| {
        fake.create_cronjob("hourly", "30 * * * *");
        let exporter = Exporter::start(&fake).await;
        fake.set(|faults| faults.date_shift = 3600);
        let is_shifted = |it: &Exporter| it.monitor.health().now > Some(fake.now());
        exporter.throughout(120, "the shift is ignored", |it| !is_shifted(it)).await;
        exporter.within(30, "the shift to be adopted", is_shifted).await;
        exporter
            .throughout(30, "the slot that was jumped over has its grace", |it| it.report("hourly").missed == 0)
            .await;
        assert!(exporter.counts("hourly").iter().all(|&(outcome, _)| outcome != Missed));
    });
}

#[test]
fn an_answer_that_cannot_be_used_is_named() {
    let cases: [(fn(&mut Faults), _); 2] =
        [(|faults| faults.no_date = true, "no Date header"), (|faults| faults.login_page = true, "is text/html")];
    for (fault, message) in cases {
        scenario(async |fake| {
            fake.set(fault);
            assert_has(&cluster(&fake, &monitor(&[])).read_once(false).await.unwrap_err().to_string(), &[message]);
            let exporter = Exporter::launch(&fake, monitor(&[]));
            exporter.within(5, "the message", |_| log().contains(message)).await;
        });
    }
}

#[test]
fn a_skipped_object_is_not_taken_for_deleted_and_shows_in_a_metric() {
    for garbage in [10, 5 << 20] {
        scenario(async |fake| {
            let mut nightly = fake.create_cronjob("nightly", "0 3 * * *");
            let exporter = Exporter::start(&fake).await;
            let degraded = |it: &Exporter| it.metric("degraded", &[("reason", "objects")]) == 1.0;
            nightly.set("/garbage", garbage.into());
            exporter.within(15, "the metric", degraded).await;

            let lists = || fake.state().requests.iter().filter(|request| request.is_list()).count();
            let before = lists();
            fake.set(|faults| faults.status = Some(|_| Some(503)));
            pass(90).await;
            fake.set(|faults| faults.status = None);
            exporter.within(45, "new lists", |it| it.is_synced() && lists() > before).await;
            assert!(degraded(&exporter) && exporter.is_healthy("nightly"));

            nightly.set("/garbage", json!(null));
            exporter.within(15, "the metric to clear", |it| !degraded(it)).await;
        });
    }
}

#[test]
fn a_pod_watch_that_keeps_failing_shows_in_a_metric_and_a_missing_right_does_not() {
    let cases: [(fn(&super::api_server::Request) -> _, _); 2] = [
        (|request| (request.resource == Resource::Pods && request.is_watch()).then_some(500), 1.0),
        (|request| (request.resource == Resource::Pods).then_some(403), 0.0),
    ];
    for (status, value) in cases {
        scenario(async |fake| {
            fake.set(|faults| faults.status = Some(status));
            let exporter = Exporter::start(&fake).await;
            exporter.throughout(120, "it is synced", Exporter::is_synced).await;
            assert_eq!(exporter.metric("degraded", &[("reason", "pods")]), value);
            assert_eq!(log().matches("WARN").count(), 1);
            fake.set(|faults| faults.status = None);
            exporter.within(180, "recovery", |_| log().contains("pods can be watched again")).await;
            exporter.within(15, "the metric to clear", |it| it.metric("degraded", &[("reason", "pods")]) == 0.0).await;
        });
    }
}

#[test]
fn a_command_answers_during_a_burst_on_a_slow_server() {
    scenario(async |fake| {
        let cronjobs: Vec<_> =
            (0..200).map(|index| fake.create_cronjob(&format!("job-{index}"), "1 8 * * *")).collect();
        pass(115).await;
        // The controller is behind, so all are missed until it comes to them.
        tokio::spawn(async move {
            for mut cronjob in cronjobs.into_iter().rev() {
                cronjob.start();
                tokio::time::sleep(Duration::from_millis(110)).await;
            }
        });
        fake.set(|faults| faults.latency = Duration::from_millis(500));
        for _ in 0..4 {
            let monitor = monitor(&[]);
            cluster(&fake, &monitor).read_once(false).await.unwrap();
            assert_eq!(monitor.view().reports.len(), 200);
        }
    });
}

#[test]
fn a_stale_list_is_passed_over_at_the_start() {
    scenario(async |fake| {
        fake.run_every_minute("steady", "Complete", 20);
        pass(70).await;
        let revision = fake.state().storage.revision;
        pass(300).await;
        // Whichever server a request meets, no stale answer may become a verdict.
        fake.set(|faults| (faults.cut_off_at, faults.balances_requests) = (Some(revision), true));
        let mut answers = 0;
        for _ in 0..100 {
            let monitor = monitor(&[]);
            if cluster(&fake, &monitor).read_once(false).await.is_ok() {
                assert_eq!(monitor.view().reports[0].missed, 0);
                answers += 1;
            }
        }
        assert!(answers > 3);
    });
}
