//! Exporters that run, stop and share a checkpoint.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::fleet::{Fleet, Replica, with_full_history};
use super::{Shared, load, plain, save};
use crate::checkpoint::format::Record;
use crate::checkpoint::records::Key;
use crate::checkpoint::store::{Part, Store};
use crate::model::{CronJob, CronJobRef, Name};
use crate::monitor::Overflow;
use crate::time::{HOUR, MINUTE};

const MAX_WRITES_AN_HOUR: usize = 500;
const MAX_BYTES_AN_HOUR: usize = 6_000_000;

/// A checkpoint that has watched the fleet for 100 days.
async fn with_history(count: usize) -> (Shared, Fleet) {
    let (server, mut random) = (Shared::default(), Rng::with_seed(1));
    let records = plain((0..count).map(|index| Record::CronJob(with_full_history(index, 100, &mut random).into())));
    save(&Store::memory(&server), &records).await.unwrap();
    (server, Fleet::of(count))
}

/// Lets the runs end, and the replicas take in what they have to.
async fn come_to_rest(fleet: &mut Fleet, replicas: &mut [&mut Replica]) {
    fleet.is_paused = true;
    fleet.run(5 * MINUTE, replicas).await;
}

/// The first minutes after midnight are in it, in which every CronJob begins a new day and drops an old one.
async fn assert_cheap(replicas: usize, minutes: usize) {
    let (server, mut fleet) = with_history(1000).await;
    let mut all = Vec::new();
    let before = server.lock().clone();
    for _ in 0..replicas {
        all.push(Replica::start(&server, &fleet).await);
        fleet.run(10, &mut all.iter_mut().collect::<Vec<_>>()).await;
    }
    fleet.run(minutes as i64 * MINUTE, &mut all.iter_mut().collect::<Vec<_>>()).await;
    let after = server.lock().clone();
    let (writes, bytes) = (after.writes - before.writes, after.written_bytes - before.written_bytes);
    let (runs, size) = (fleet.ended.as_flattened().iter().sum::<u64>(), before.written_bytes);
    let reads = after.reads - before.reads;
    println!(
        "{replicas} replicas, {minutes} min, {runs} runs: {writes} writes, {bytes} bytes, {reads} reads; a whole save takes {size}"
    );
    assert!(runs as usize >= 200 * (minutes - 2));
    assert!(writes * 60 / minutes <= MAX_WRITES_AN_HOUR && bytes * 60 / minutes <= MAX_BYTES_AN_HOUR);
    assert!(Replica::start(&server, &fleet).await.counts(&fleet) == all[0].counts(&fleet));
}

#[tokio::test(start_paused = true)]
async fn an_hour_of_1000_busy_cronjobs_takes_few_writes_and_bytes() {
    assert_cheap(1, 60).await;
}

#[tokio::test(start_paused = true)]
async fn two_replicas_keep_to_the_same_rate() {
    assert_cheap(2, 20).await;
}

#[tokio::test(start_paused = true)]
async fn idle_replicas_neither_write_nor_read() {
    let (server, mut fleet) = with_history(5).await;
    for cronjob in &mut fleet.cronjobs {
        let (name, zones) = (cronjob.name.clone(), Default::default());
        *cronjob = CronJob::new(cronjob.uid, name, cronjob.created, "0 12 * * *", None, &zones);
    }
    fleet.is_paused = true;
    let (mut first, mut second) = (Replica::start(&server, &fleet).await, Replica::start(&server, &fleet).await);
    fleet.run(10 * MINUTE, &mut [&mut first, &mut second]).await;
    let before = server.lock().clone();
    fleet.run(3 * HOUR, &mut [&mut first, &mut second]).await;
    let after = server.lock().clone();
    assert_eq!((after.writes, after.reads), (before.writes, before.reads));
}

#[tokio::test(start_paused = true)]
async fn suspended_cronjobs_cause_no_writes_and_a_restart_still_counts_their_slots() {
    let (server, mut fleet) = with_history(5).await;
    for cronjob in &mut fleet.cronjobs {
        (cronjob.suspended, cronjob.generation, cronjob.timing_edited) = (true, 2, Some(fleet.now));
    }
    fleet.is_paused = true;
    let mut replica = Replica::start(&server, &fleet).await;
    fleet.run(10 * MINUTE, &mut [&mut replica]).await;
    let writes = server.lock().writes;
    fleet.run(3 * HOUR, &mut [&mut replica]).await;
    assert_eq!(server.lock().writes, writes);

    let lost_today = |replica: &Replica| -> Vec<u64> {
        let reports = replica.monitor.view().reports;
        reports.iter().map(|report| report.history.days.iter().next().unwrap().1.suspended).collect()
    };
    assert!(lost_today(&replica).iter().all(|&slots| slots >= 36));
    assert_eq!(lost_today(&Replica::start(&server, &fleet).await), lost_today(&replica));
}

#[tokio::test(start_paused = true)]
async fn an_alert_is_firing_at_once_after_a_restart() {
    let (server, mut fleet) = with_history(1).await;
    fleet.is_paused = true;
    let mut replica = Replica::start(&server, &fleet).await;
    fleet.run(HOUR, &mut [&mut replica]).await;
    let alerts = replica.monitor.alerts();
    assert!(alerts.iter().any(|(_, series)| series.ended.is_none()));
    let (stored, _) = load(&Store::memory(&server)).await;
    assert!(stored.values().any(|record| matches!(record, Record::Alerts(_))));
    assert_eq!(Replica::start(&server, &fleet).await.monitor.alerts(), alerts);
}

#[tokio::test(start_paused = true)]
async fn each_run_is_in_the_record_once_through_kills_of_either_replica_or_both() {
    let (server, mut fleet) = with_history(10).await;
    let (mut first, mut second) = (Replica::start(&server, &fleet).await, Replica::start(&server, &fleet).await);
    let mut random = Rng::with_seed(2);
    for _ in 0..30 {
        fleet.run(random.i64(5..400), &mut [&mut first, &mut second]).await;
        // Killed within a save.
        let limit = server.lock().writes + random.usize(..3);
        server.lock().write_limit = Some(limit);
        first.checkpoint.save(true).await.ok();
        server.lock().write_limit = None;
        // Long enough for Jobs to come and go.
        let outage = if random.u8(..4) == 0 { 25 * MINUTE } else { random.i64(0..60) };
        if random.bool() {
            fleet.run(outage, &mut [&mut second]).await;
        } else {
            fleet.run(outage, &mut []).await;
            second = Replica::start(&server, &fleet).await;
        }
        first = std::mem::replace(&mut second, Replica::start(&server, &fleet).await);
    }
    come_to_rest(&mut fleet, &mut [&mut first, &mut second]).await;
    for replica in [first, second, Replica::start(&server, &fleet).await] {
        assert_eq!(replica.counts(&fleet), fleet.ended);
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_was_away_learns_of_the_runs_that_only_the_other_saw() {
    let (server, mut fleet) = with_history(5).await;
    let (mut first, mut second) = (Replica::start(&server, &fleet).await, Replica::start(&server, &fleet).await);
    fleet.run(10 * MINUTE, &mut [&mut first, &mut second]).await;
    fleet.run(40 * MINUTE, &mut [&mut second]).await;
    first.recover(&fleet);
    come_to_rest(&mut fleet, &mut [&mut first, &mut second]).await;
    for replica in [first, second, Replica::start(&server, &fleet).await] {
        assert_eq!(replica.counts(&fleet), fleet.ended);
    }
}

#[tokio::test(start_paused = true)]
async fn the_other_replica_saves_within_50_seconds_of_a_kill() {
    for seconds in (5..150).step_by(15) {
        let (server, mut fleet) = with_history(40).await;
        let (mut first, mut second) = (Replica::start(&server, &fleet).await, Replica::start(&server, &fleet).await);
        fleet.run(MINUTE + seconds, &mut [&mut first, &mut second]).await;
        let writes = server.lock().writes;
        fleet.run(50, &mut [&mut second]).await;
        assert!(server.lock().writes > writes, "killed after {seconds} s");
    }
}

#[tokio::test(start_paused = true)]
async fn an_overflow_shows_in_the_health_also_after_a_restart() {
    let (server, mut fleet) = with_history(1).await;
    let size = server.lock().parts.values().map(|(_, bytes)| bytes.len()).max().unwrap();
    server.lock().max_bytes = Some(size * 9 / 10);
    let mut replica = Replica::start(&server, &fleet).await;
    assert_eq!(replica.monitor.health().checkpoint_overflow, None);
    fleet.run(HOUR, &mut [&mut replica]).await;
    let overflow = replica.monitor.health().checkpoint_overflow;
    assert!(matches!(overflow, Some(Overflow { days_kept: Some(7..100) })), "{overflow:?}");
    assert_eq!(Replica::start(&server, &fleet).await.monitor.health().checkpoint_overflow, overflow);
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_was_restored_with_new_uids_keeps_its_history() {
    let (server, mut fleet) = with_history(3).await;
    fleet.give_new_uids();
    let mut replica = Replica::start(&server, &fleet).await;
    fleet.run(MINUTE, &mut [&mut replica]).await;
    assert_eq!(server.lock().set_aside, []);
    let reports = Replica::start(&server, &fleet).await.monitor.view().reports;
    assert!(reports.len() == 3 && reports.iter().all(|report| report.history.days.iter().count() >= 99));
}

#[tokio::test(start_paused = true)]
async fn the_last_cronjob_stays_on_view_when_it_is_deleted_unseen() {
    let (server, mut fleet) = with_history(1).await;
    fleet.delete(0);
    let mut replica = Replica::start(&server, &fleet).await;
    fleet.run(MINUTE, &mut [&mut replica]).await;
    assert_eq!(server.lock().set_aside, []);
    assert_eq!(Replica::start(&server, &fleet).await.monitor.deleted_reports().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn another_clusters_checkpoint_is_set_aside_and_leaves_nothing_behind() {
    let (server, mut fleet) = with_history(3).await;
    fleet.give_new_uids();
    fleet.cronjobs.iter_mut().for_each(|cronjob| cronjob.name.namespace = "elsewhere".into());
    let parts: Vec<Part> = server.lock().parts.keys().copied().collect();
    let (mut first, mut second) = (Replica::start(&server, &fleet).await, Replica::start(&server, &fleet).await);
    fleet.run(MINUTE, &mut [&mut first, &mut second]).await;
    assert_eq!(server.lock().set_aside, parts);
    let name = |key| match key {
        Key::CronJob(CronJobRef::Name(name)) | Key::Alerts(name) => name,
        key => panic!("{key:?}"),
    };
    let stored: BTreeSet<Name> = load(&Store::memory(&server)).await.0.into_keys().map(name).collect();
    assert_eq!(stored, fleet.cronjobs.iter().map(|cronjob| cronjob.name.clone()).collect());
    for replica in [first, second] {
        assert_eq!(replica.monitor.deleted_reports().len(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_damaged_bucket_is_set_aside_and_a_newer_one_stops_every_write() {
    for (bytes, is_newer) in
        [(&b"cronjob-exporter checkpoint 2\n"[..], false), (b"cronjob-exporter checkpoint 3\n", true)]
    {
        let (server, fleet) = with_history(40).await;
        server.lock().parts.insert(Part::Bucket(7), (0, bytes.into()));
        let before = server.lock().parts.clone();
        let mut replica = Replica::start(&server, &fleet).await;
        assert_eq!(server.lock().parts, before);
        let saved = replica.checkpoint.save(false).await;
        if is_newer {
            assert!(format!("{:#}", saved.unwrap_err()).contains("newer release"));
            assert_eq!(server.lock().parts, before);
        } else {
            saved.unwrap();
            assert_eq!(server.lock().set_aside, [Part::Bucket(7)]);
            assert_eq!(load(&Store::memory(&server)).await.0.len(), 40);
        }
    }
}
