//! A stopped or slow controller.

use cronjob_exporter::model::{Concurrency, CronJob};

use super::world::{World, critical};
use super::{EACH_MINUTE, NIGHTLY};

fn name(index: i64) -> String {
    format!("team-{}/job-{index}", index % 2)
}

fn fleet(count: i64, change: impl Fn(&mut CronJob)) -> World {
    let mut world = World::new();
    for index in 0..count {
        world.add(&name(index), NIGHTLY, &change);
    }
    world
}

/// The controller starts the slot at midnight of these CronJobs, three a second, in batches.
fn catch_up(world: &mut World, from: i64, indexes: std::ops::Range<i64>) {
    for index in indexes {
        world.until(from + index / 45 * 15).start(&name(index), 0);
    }
}

#[test]
fn a_stopped_controller_is_one_alert_through_a_restart_and_its_recovery() {
    let mut world = fleet(1000, |_| ());
    world.until(600).restart(610, true).until(700).restart(710, false).until(900);
    world.assert_firing(&["controller-stalled"]);
    catch_up(&mut world, 900, 0..1000);
    world.until(1500).assert_firing(&[]).assert_began(&[(230, "controller-stalled")]);
}

#[test]
fn a_thousand_that_start_late_on_one_minute_raise_nothing_but_for_the_one_left_out() {
    for policy in [Concurrency::Allow, Concurrency::Forbid] {
        let mut world = fleet(1000, |cronjob| cronjob.concurrency = policy);
        world.edit(&name(998), critical);
        catch_up(&mut world, 0, 0..999);
        world.until(600).assert_began(&[(390, "job-999 missed")]);
    }
}

#[test]
fn critical_alerts_and_those_already_firing_do_not_wait_for_a_stall() {
    let mut world = World::new();
    world.add("early", NIGHTLY, |_| ()).add("vital", "10 0 * * *", critical);
    for index in 0..5 {
        world.add(&name(index), "10 0 * * *", |_| ());
    }
    world.until(2000).assert_firing(&["controller-stalled", "early missed", "vital missed"]);
}

#[test]
fn those_that_the_controller_leaves_after_a_stall_get_their_own_alerts() {
    let mut world = fleet(6, |_| ());
    catch_up(world.until(900), 900, 0..3);
    catch_up(world.until(1000), 1000, 3..5);
    world.until(1500).assert_began(&[(230, "controller-stalled"), (1075, "job-5 missed")]);
}

#[test]
fn too_few_or_one_namespace_or_a_newer_job_is_no_stall() {
    let mut one_namespace = World::new();
    for index in 0..5 {
        one_namespace.add(&name(2 * index), NIGHTLY, |_| ());
    }
    let mut newer_job = fleet(5, |_| ());
    newer_job.add("healthy", EACH_MINUTE, |_| ());
    for minute in 0..4 {
        newer_job.run("healthy", 60 * minute, 1, true);
    }
    for (mut world, count) in [(fleet(4, |_| ()), 4), (one_namespace, 5), (newer_job, 5)] {
        let firing = world.until(230).firing();
        assert_eq!(firing.iter().filter(|alert| alert.ends_with(" missed")).count(), count);
        assert_eq!(firing.len(), count);
    }
}
