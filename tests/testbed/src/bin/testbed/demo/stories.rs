//! The demo's CronJobs: what each has been through, and what it does from now on. All of it is made up.

use cronjob_exporter::time::{DAY, HOUR, MINUTE, Seconds};
use fastrand::Rng;
use testbed::objects::{Behaviour, CronJob};

/// What became of one slot.
#[derive(Clone, Copy)]
pub enum Fate {
    Succeeds(Seconds),
    /// Its first Pod is evicted half way.
    SucceedsOnRetry(Seconds),
    StartsLate {
        by: Seconds,
        takes: Seconds,
    },
    Exits(Seconds, i32),
    OutOfMemory(Seconds),
    /// It exits with 1, and someone reruns it by hand.
    NeedsRerun(Seconds),
    NoJob,
}

pub struct Story {
    pub manifest: CronJob,
    /// From how long ago the slot was.
    pub fate: fn(Seconds, &mut Rng) -> Fate,
    /// The real controller starts its newest slot, so that the trouble shows at once.
    pub starts_now: bool,
    pub suspended_for: Option<Seconds>,
    pub deleted_for: Option<Seconds>,
}

fn cronjob(name: &str, team: &str, schedule: &str, behaviour: Behaviour) -> CronJob {
    let (namespace, name) = name.split_once('/').unwrap();
    CronJob::new(name, schedule, behaviour).namespace(namespace).set("/metadata/labels/team", team)
}

fn story(manifest: CronJob, fate: fn(Seconds, &mut Rng) -> Fate) -> Story {
    Story { manifest, fate, starts_now: false, suspended_for: None, deleted_for: None }
}

/// Within an eighth either way.
fn about(seconds: Seconds, rng: &mut Rng) -> Seconds {
    seconds + rng.i64(-seconds / 8..=seconds / 8)
}

/// Now and then it loses a Pod, or fails.
fn mostly(seconds: Seconds, trouble_once_in: u32, rng: &mut Rng) -> Fate {
    match rng.u32(..2 * trouble_once_in) {
        0 => Fate::Exits(about(seconds / 2, rng), 1),
        1 => Fate::SucceedsOnRetry(about(seconds * 3 / 2, rng)),
        _ => Fate::Succeeds(about(seconds, rng)),
    }
}

pub fn all() -> Vec<Story> {
    let invoices = cronjob("billing/invoices", "payments", "0 2 * * *", Behaviour::OutOfMemoryAfter(5))
        .set("/spec/timeZone", "Europe/Paris")
        .setting("severity", "critical")
        .setting("runbook-url", "https://runbooks.example.com/invoices");
    let statements = cronjob("billing/statements", "payments", "0 6 * * 1-5", Behaviour::SucceedAfter(900))
        .set("/spec/timeZone", "America/New_York");
    let backup = cronjob("data/backup", "platform", "30 4 * * *", Behaviour::SucceedAfter(2400))
        .set("/spec/timeZone", "Europe/Paris")
        .setting("severity", "critical");
    let export = cronjob("data/export", "analytics", "*/30 * * * *", Behaviour::Hang)
        .policy("Forbid")
        .setting("grace", "30m")
        .setting("max-duration", "20s");
    let train = cronjob("data/train", "analytics", "0 */3 * * *", Behaviour::Unschedulable)
        .policy("Forbid")
        .setting("start-timeout", "15s");
    let warehouse = cronjob("data/warehouse", "analytics", "0 0 * * *", Behaviour::SucceedAfter(9000));
    let archive = cronjob("data/archive", "platform", "0 3 * * 0", Behaviour::Succeed).set("/spec/suspend", true);
    let reindex = cronjob("search/reindex", "search", "15 * * * *", Behaviour::Succeed);
    let heartbeat = cronjob("ops/heartbeat", "platform", "*/10 * * * *", Behaviour::SucceedAfter(4));
    let rotate = cronjob("ops/rotate-logs", "platform", "0 */2 * * *", Behaviour::SucceedAfter(420));
    let cleanup = cronjob("ops/old-cleanup", "platform", "0 0 * * *", Behaviour::Succeed);
    vec![
        story(invoices, |age, rng| match age / DAY {
            0 | 1 => Fate::OutOfMemory(about(41 * MINUTE, rng)),
            days => Fate::Succeeds(about(48 * MINUTE - days * 25, rng)),
        }),
        story(statements, |_, rng| mostly(15 * MINUTE, 12, rng)),
        story(backup, |age, rng| match age / DAY {
            4 => Fate::SucceedsOnRetry(about(HOUR, rng)),
            11 => Fate::NeedsRerun(about(40 * MINUTE, rng)),
            16 => Fate::StartsLate { by: 3 * HOUR, takes: about(40 * MINUTE, rng) },
            33 => Fate::NoJob,
            _ => Fate::Succeeds(about(40 * MINUTE, rng)),
        }),
        Story { starts_now: true, ..story(export, |_, rng| mostly(8, 200, rng)) },
        Story { starts_now: true, ..story(train, |_, rng| mostly(70 * MINUTE, 25, rng)) },
        story(warehouse, |_, rng| mostly(150 * MINUTE, 30, rng)),
        Story { suspended_for: Some(9 * DAY), ..story(archive, |_, rng| Fate::Succeeds(about(2 * HOUR, rng))) },
        story(reindex, |age, rng| if age < 4 * HOUR { Fate::NoJob } else { mostly(12 * MINUTE, 100, rng) }),
        story(heartbeat, |_, rng| Fate::Succeeds(rng.i64(3..6))),
        story(rotate, |_, rng| mostly(7 * MINUTE, 60, rng)),
        Story { deleted_for: Some(2 * DAY), ..story(cleanup, |_, rng| Fate::Succeeds(about(3 * MINUTE, rng))) },
    ]
}
