//! What there is to save: a record for each CronJob, and one for the alerts of each that has any.

use super::format::Record;
use crate::ledger::Ledger;
use crate::model::{CronJobRef, Name};
use crate::monitor::Monitor;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Key {
    CronJob(CronJobRef),
    Alerts(Name),
}

impl Key {
    pub fn of(record: &Record) -> Self {
        match record {
            Record::CronJob(snapshot) => Self::CronJob(snapshot.key()),
            Record::Alerts(snapshot) => Self::Alerts(snapshot.name.clone()),
        }
    }
}

/// Gives one record at a time, so that nothing is ever copied whole or locked for long.
pub(super) trait Records {
    fn keys(&self) -> Vec<Key>;

    /// None if there is nothing to keep.
    fn get(&self, key: &Key) -> Option<Record>;
}

impl Records for Ledger {
    fn keys(&self) -> Vec<Key> {
        self.saved_refs().into_iter().map(Key::CronJob).collect()
    }

    fn get(&self, key: &Key) -> Option<Record> {
        let Key::CronJob(cronjob) = key else { return None };
        self.snapshot(cronjob).map(Box::new).map(Record::CronJob)
    }
}

impl Records for Monitor {
    fn keys(&self) -> Vec<Key> {
        let cronjobs = self.saved_refs().into_iter().map(Key::CronJob);
        cronjobs.chain(self.alert_names().into_iter().map(Key::Alerts)).collect()
    }

    fn get(&self, key: &Key) -> Option<Record> {
        match key {
            Key::CronJob(cronjob) => self.snapshot(cronjob).map(Box::new).map(Record::CronJob),
            Key::Alerts(name) => self.alert_snapshot(name).map(Box::new).map(Record::Alerts),
        }
    }
}

/// The keys of the records that may have changed or gone since the last call.
pub(super) fn take_changed(monitor: &Monitor) -> Vec<Key> {
    let cronjobs = monitor.take_changed().into_iter().map(Key::CronJob);
    cronjobs.chain(monitor.take_changed_alerts().into_iter().map(Key::Alerts)).collect()
}

pub(super) fn merge(monitor: &Monitor, record: Record) {
    match record {
        Record::CronJob(snapshot) => monitor.merge(*snapshot),
        Record::Alerts(snapshot) => monitor.merge_alerts(*snapshot),
    }
}

/// Lets other tasks run after every so many records, so that a scrape never waits for more than a millisecond or two.
#[derive(Default)]
pub(super) struct Pacer(usize);

impl Pacer {
    const RECORDS_AT_A_TIME: usize = 32;

    pub async fn step(&mut self) {
        self.0 += 1;
        if self.0.is_multiple_of(Self::RECORDS_AT_A_TIME) {
            tokio::task::yield_now().await;
        }
    }
}
