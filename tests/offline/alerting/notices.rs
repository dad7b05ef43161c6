//! Alerts that no problem is behind.

use cronjob_exporter::model::{Annotation, Disruption, Observation, Phase, Pod, Uid};
use cronjob_exporter::time::{DAY, HOUR, MINUTE};

use super::world::{T, World, critical, name_of, settings};
use super::{EACH_MINUTE, NIGHTLY};

/// One run a minute, where `x` fails.
fn play(world: &mut World, from_minute: i64, runs: &str) {
    for (index, run) in runs.chars().enumerate() {
        world.run("report", (from_minute + index as i64) * MINUTE, 10, run != 'x');
    }
}

#[test]
fn failing_two_runs_in_three_is_one_alert_until_under_a_quarter_fail() {
    let mut world = World::new();
    play(world.add("report", EACH_MINUTE, |_| ()), 0, &"xx.".repeat(20));
    play(&mut world, 60, &"x..x.".repeat(8));
    let series = world.assert_firing(&["report flaky"]).series();
    assert_eq!((series.len(), series[0].alert.severity.as_str()), (1, "warning"));
    world.restart(100 * MINUTE - 10, true).assert_firing(&["report flaky"]);
    play(&mut world, 100, ".......");
    world.assert_firing(&["report flaky"]);
    play(&mut world, 107, "..");
    world.assert_firing(&[]).assert_began(&[(14 * MINUTE + 10 + 170, "report flaky")]);
}

#[test]
fn failing_every_other_run_is_flaky() {
    let mut world = World::new();
    play(world.add("report", EACH_MINUTE, |_| ()), 0, &"x.".repeat(20));
    world.assert_began(&[(19 * MINUTE + 10 + 170, "report flaky")]);
}

#[test]
fn failures_that_are_few_or_tolerated_or_alerted_are_not_flaky() {
    for (runs, tolerate) in [("xx...", 0), ("xx.", 2), ("xxxx.", 0)] {
        let mut world = World::new();
        play(world.add("report", EACH_MINUTE, settings(|it| it.tolerate = tolerate)), 0, &runs.repeat(15));
        assert!(world.began.iter().all(|(_, alert)| alert == "report failing"), "{runs}: {:?}", world.began);
        assert_eq!(world.began.is_empty(), runs != "xxxx.");
    }
}

#[test]
fn a_suspension_or_a_tolerance_or_an_acknowledgement_ends_flakiness() {
    for remedy in 0..3 {
        let mut world = World::new();
        play(world.add("report", EACH_MINUTE, |_| ()), 0, &"xx.".repeat(7));
        world.assert_firing(&["report flaky"]);
        match remedy {
            0 => world.edit("report", |it| it.suspended = true),
            1 => world.edit("report", settings(|it| it.tolerate = 2)),
            _ => world.edit("report", settings(|it| it.acknowledged = Some(T + 20 * MINUTE))),
        };
        world.until(20 * MINUTE + 20).assert_firing(&[]);
    }
}

#[test]
fn a_success_is_unusually_fast_only_after_seven_long_ones() {
    for (earlier, usual, newest, expected) in [(7, 300, 29, 1), (6, 300, 29, 0), (7, 299, 1, 0), (7, 300, 30, 0)] {
        let mut world = World::new();
        world.add("report", "0 * * * *", |_| ());
        for hour in 0..=earlier {
            world.run("report", hour * HOUR, if hour < earlier { usual } else { newest }, true);
        }
        world.run("report", (earlier + 1) * HOUR, usual, true).assert_firing(&[]);
        assert!(world.began.iter().all(|(_, alert)| alert == "report unusually-fast"));
        assert_eq!(world.began.len(), expected, "{earlier} of {usual} s, then {newest} s");
    }
}

#[test]
fn a_week_of_lost_slots_is_a_notice_unless_it_never_ran() {
    let mut world = World::new();
    world.add("report", NIGHTLY, |_| ()).add("template", NIGHTLY, |it| it.suspended = true).run("report", 0, 10, true);
    world.edit("report", |it| it.suspended = true).until(8 * DAY).assert_firing(&[]);
    assert_eq!(world.until(8 * DAY + 300).assert_firing(&["report suspended"]).alert().severity, "info");
    world.edit("report", |it| it.suspended = false).start("report", 8 * DAY).end("report", None).assert_firing(&[]);
}

#[test]
fn slots_lost_night_by_night_are_one_notice() {
    for (is_critical, expected) in
        [(false, (8 * DAY + 170, "report suspended")), (true, (2 * DAY + 170, "report critical-suspended"))]
    {
        let mut world = World::new();
        world.add("report", NIGHTLY, |it| it.starting_deadline = Some(600)).run("report", 0, 10, true);
        if is_critical {
            world.edit("report", critical);
        }
        for day in 1..12 {
            world.until(day * DAY - HOUR).edit("report", |it| it.suspended = true);
            world.until(day * DAY + HOUR).edit("report", |it| it.suspended = false);
        }
        world.assert_began(&[expected]);
    }
}

#[test]
fn a_critical_cronjob_that_is_stopped_warns_unless_it_was_new() {
    for (age, severity) in [(7 * DAY, "warning"), (6 * DAY, "info")] {
        let mut world = World::new();
        world.add("report", "0 0 1 6 *", critical).until(age).edit("report", |it| it.suspended = true);
        world.until(age + DAY).assert_firing(&[]).until(age + DAY + 400).assert_firing(&["report critical-suspended"]);
        assert_eq!(world.alert().severity, severity);

        let mut world = World::new();
        world.add("report", "0 0 1 6 *", critical).add("plain", "0 0 1 6 *", |_| ()).until(age);
        world.delete("report").delete("plain").jump(age).until(age + 595).assert_firing(&[]);
        assert_eq!(world.until(age + 600).assert_firing(&["report critical-vanished"]).alert().severity, severity);
        world.until(age + DAY - 5).assert_firing(&["report critical-vanished"]).until(age + DAY).assert_firing(&[]);
        assert_eq!(world.until(age + DAY + 2 * HOUR).alerting.names(), []);
    }
}

#[test]
fn a_critical_cronjob_vanishes_during_a_restart_but_not_by_being_made_again_or_demoted() {
    let mut world = World::new();
    for name in ["gone", "remade", "demoted"] {
        world.add(name, "0 0 1 6 *", critical);
    }
    world.until(0).delete("remade").edit("demoted", settings(|it| it.severity = "warning".into())).until(300);
    world.add("remade", "0 0 1 6 *", critical).delete("demoted").until(400).delete_unseen("gone");
    world
        .restart(500, true)
        .until(800)
        .restart(810, true)
        .until(2000)
        .assert_began(&[(1100, "gone critical-vanished")]);
}

#[test]
fn an_unusable_annotation_is_named() {
    let mut world = World::new();
    world.add("report", "0 0 1 6 *", settings(|it| it.invalid.push(Annotation::Grace))).jump(0).until(300);
    world.assert_began(&[(170, "report invalid-annotation")]);
    assert_eq!(world.alert().reason, "cronjob-exporter/grace");
}

#[test]
fn a_lost_pod_is_a_notice_for_an_hour_and_an_orphan_while_it_runs() {
    let mut world = World::new();
    world.add("report", NIGHTLY, |_| ()).until(0).start("report", 0).until(100);
    let job_name = format!("report-{}", T.unix() / MINUTE).into();
    let (name, job) = (name_of("pod"), Uid::of("report 0"));
    let pod = Pod { uid: Uid(1), name, job, job_name, created: T, phase: Phase::Running, ..Pod::default() };
    let evicted = Pod { disruption: Some(Disruption::Eviction), phase: Phase::Failed, ..pod.clone() };
    world.see(Observation::Pod(Box::new(evicted))).jump(100).until(200).end("report", None);
    world.restart(300, true).until(95 + HOUR).assert_firing(&["report pod-disrupted"]);
    world.until(100 + HOUR).assert_firing(&[]);

    let orphan = Pod { uid: Uid(2), job: Uid(2), ownerless: true, ..pod };
    world.see(Observation::Pod(Box::new(orphan.clone()))).until(HOUR + 250).assert_firing(&[]);
    world.until(2 * HOUR).assert_firing(&["report orphaned-pods"]);
    world.see(Observation::PodDeleted(Box::new(orphan))).until(2 * HOUR + 5).assert_firing(&[]);
}
