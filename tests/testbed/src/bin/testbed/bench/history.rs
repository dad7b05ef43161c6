//! A checkpoint in which each CronJob has as much history as is kept by default. Its runs are made up.

use std::path::Path;
use std::sync::Arc;

use cronjob_exporter::checkpoint::{self, Store};
use cronjob_exporter::client::{Api, Credentials};
use cronjob_exporter::history::{DEFAULT_DAYS, Day, Days, Detail, Entry, History, RECENT_LENGTH, TROUBLE_LENGTH};
use cronjob_exporter::ledger::{Config, Ledger, Scope, Snapshot};
use cronjob_exporter::model::{Cause, CronJob, CronJobRef, FailureReason, Fault, Name, Observation, Outcome, Uid};
use cronjob_exporter::schedule::{Schedule, Zones};
use cronjob_exporter::time::{DAY, Date, Time, parse_time};
use serde_json::Value;
use testbed::api::{collection, text};
use testbed::control_plane::ControlPlane;
use testbed::http::get_text;
use testbed::unix_now;

use super::contender::Running;

/// One run in so many fails. Each CronJob also has the ten failures that are kept beside its last twenty runs.
const FAILS_ONE_IN: u64 = 50;

/// Saves it in the ConfigMaps `default/NAME`, for each CronJob of the cluster.
pub fn save(plane: &ControlPlane, name: &str) {
    let ledger = ledger_of(&plane.api.items(&(collection("cronjobs", "") + "?resourceVersion=0")));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(write(&plane.admin_kubeconfig(), name, &ledger)).unwrap();
}

/// A checkpoint that had been set aside would make every figure look good.
pub fn assert_loaded(running: &Running) {
    let answer = get_text(&running.url("/api/v1/report?since=100d&limit=1")).unwrap();
    let row = &serde_json::from_str::<Value>(&answer).unwrap()["rows"][0];
    assert!(row["whole_days"].as_u64() > Some(90) && row["succeeded"].as_u64() > Some(0), "no history: {row}");
}

async fn write(kubeconfig: &Path, name: &str, ledger: &Ledger) -> anyhow::Result<()> {
    let api = Api::connect(Credentials { kubeconfig: Some(kubeconfig.into()), context: None }).await?;
    checkpoint::write_new(Store::config_maps(Arc::new(api), Name::new("default", name)), ledger).await
}

fn ledger_of(objects: &[Value]) -> Ledger {
    assert!(!objects.is_empty(), "the cluster has no CronJobs");
    let (now, zones) = (Time::from_unix(unix_now()), Zones::default());
    let mut present = Ledger::new(Config::default());
    for object in objects {
        let field = |pointer| text(object, pointer);
        let name = Name::new(field("/metadata/namespace"), field("/metadata/name"));
        let created = parse_time(field("/metadata/creationTimestamp")).unwrap();
        let zone = object["spec"]["timeZone"].as_str();
        let mut cronjob =
            CronJob::new(Uid::of(field("/metadata/uid")), name, created, field("/spec/schedule"), zone, &zones);
        cronjob.last_schedule = parse_time(field("/status/lastScheduleTime")).ok();
        cronjob.last_success = parse_time(field("/status/lastSuccessfulTime")).ok();
        present.observe(Scope(0), Observation::CronJob(Box::new(cronjob)), now);
    }
    present.advance(Scope(0), now);

    let mut ledger = Ledger::new(Config::default());
    for report in present.reports() {
        let snapshot = present.snapshot(&CronJobRef::Name(report.cronjob.name.clone())).unwrap();
        let mut random = fastrand::Rng::with_seed(report.cronjob.uid.0);
        let history = made_up(report.schedule.as_ref().unwrap(), report.cronjob.created, &mut random);
        ledger.merge(Snapshot { history: Arc::new(history), ..snapshot });
    }
    ledger
}

fn made_up(schedule: &Schedule, until: Time, random: &mut fastrand::Rng) -> History {
    let usual_seconds = random.u32(20..600);
    let start = until - i64::from(DEFAULT_DAYS) * DAY;
    let (first, last) = (Date::of(start, &schedule.zone), Date::of(until, &schedule.zone));
    let days = (first.0..=last.0).map(Date).map(|date| {
        let [from, to] = [date, date + 1].map(|date| date.start(&schedule.zone) - 1);
        let slots = schedule.span(from, to.min(until)).count;
        let failed = (0..slots).filter(|_| random.u64(..FAILS_ONE_IN) == 0).count() as u64;
        let (succeeded, seconds) = (slots - failed, u64::from(usual_seconds + random.u32(..usual_seconds / 4)));
        let total_seconds = succeeded * seconds - random.u64(..succeeded.max(1));
        let longest_seconds = if succeeded > 1 { seconds + random.u64(..seconds) } else { total_seconds };
        (date, Day { succeeded, failed, retries: 2 * failed, total_seconds, longest_seconds, ..Day::default() })
    });
    let days = Days::new(Some(first), days);

    let slots = schedule.newest(until - 400 * DAY, until, (RECENT_LENGTH + TROUBLE_LENGTH) as u64);
    let entries = slots.enumerate().map(|(index, time)| {
        let success = Entry {
            run: Uid(random.u64(1..)),
            start_delay: Some(random.u32(..3)),
            duration: Some(usual_seconds + random.u32(..usual_seconds / 4)),
            attempts: 1,
            ..Entry::of_slot(time, Outcome::Succeeded)
        };
        if index >= TROUBLE_LENGTH {
            return success;
        }
        let node = format!("ip-10-0-{}-{}.eu-west-1.compute.internal", random.u8(..4), random.u8(..));
        let fault = Fault {
            cause: Cause::Error,
            exit_code: Some(1),
            container: Some("main".into()),
            node: Some(node.as_str().into()),
        };
        Entry {
            outcome: Some(Outcome::Failed),
            reason: Some(FailureReason::BackoffLimitExceeded),
            attempts: 3,
            detail: Detail { fault: Some(fault), ..Detail::default() }.shared(),
            ..success
        }
    });
    History { recent: entries.collect(), days }
}
