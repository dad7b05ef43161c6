//! Plays the same scenarios to three sets of alerting rules, and scores what each raised.

mod cluster;
mod rules;
mod scenarios;
mod table;

use std::path::Path;

use testbed::objects::{Behaviour, change_behaviour};
use testbed::unix_now;
use testbed::wait::pause_seconds;

use self::cluster::{Cluster, Controllers};

/// From the first slot. The slowest alert that is due comes after six minutes.
const PLAYED_SECONDS: i64 = 400;
/// To make the CronJobs and their pasts before the first slot.
const SET_UP_SECONDS: i64 = 25;

pub fn run(binary: &Path, ksm: &Path) {
    println!("Playing the scenarios, which takes about nine minutes...");
    // Trouble with the controller touches every CronJob, so each such scenario has a cluster of its own.
    let mut clusters = [Controllers::Usual, Controllers::Usual, Controllers::Slow]
        .map(|controllers| Cluster::start(binary, ksm, controllers));
    let start = (unix_now() + SET_UP_SECONDS) / 60 * 60 + 60;
    let [main, stopped, late] = &mut clusters;
    scenarios::create_with_pasts(&main.plane.api, start);
    main.restart_exporter(binary);
    scenarios::create_on_one_slot(&late.plane.api, start);
    wait_for_time(start - SET_UP_SECONDS / 2);
    scenarios::create_frequent(&main.plane.api);
    scenarios::create_for_stopped_controller(&stopped.plane.api);

    wait_for_time(start + 30);
    let api = &main.plane.api;
    change_behaviour(api, "default", "old-failure", Behaviour::Succeed);
    change_behaviour(api, "default", "hung", Behaviour::Hang);
    api.suspend("default", "resumed", false);
    api.delete(&testbed::api::path("nodes", "", &testbed::kubelet::node_of("node-lost")));
    stopped.plane.controllers = None;

    wait_for_time(start + PLAYED_SECONDS);
    let mut alerts = main.alerts(None);
    alerts.extend(stopped.alerts(Some("stopped")));
    alerts.extend(late.alerts(Some("late")));
    table::print(&alerts, start);
    println!("\n{}", scenarios::describe_lateness(&late.plane.api, start));
}

fn wait_for_time(time: i64) {
    pause_seconds((time - unix_now()).max(0) as u64);
}
