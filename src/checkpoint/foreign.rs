//! Tells another cluster's checkpoint from one whose CronJobs were deleted, or made anew, while the exporter was away.

use std::collections::HashSet;

use super::format::Record;
use crate::model::{Name, Uid, stable_hash};
use crate::monitor::{Monitor, View};
use crate::time::Time;

/// What a checkpoint shows of the cluster that it was saved in.
#[derive(Default)]
pub(super) struct Origin {
    /// Of the CronJobs that existed then.
    uids: Vec<Uid>,
    name_hashes: HashSet<u64>,
    /// None in format 1.
    saved_at: Option<Time>,
}

impl Origin {
    pub fn note(&mut self, record: &Record) {
        let Record::CronJob(snapshot) = record else { return };
        if snapshot.identity.as_ref().is_none_or(|identity| identity.deleted.is_none()) {
            self.uids.push(snapshot.uid);
        }
        self.name_hashes.extend(snapshot.identity.as_ref().map(|identity| hash(&identity.name)));
    }

    pub fn saved_at(self, seconds: i64) -> Self {
        Self { saved_at: (seconds > 0).then(|| Time::from_unix(seconds)), ..self }
    }

    /// It is if it shares no UID and no name with the cluster, and lacks a CronJob that the cluster had even then.
    /// History belongs to the name, so a cluster that was restored with new UIDs keeps its checkpoint.
    pub fn is_foreign_to(&self, monitor: &Monitor) -> bool {
        if self.uids.is_empty() || self.uids.iter().any(|&uid| monitor.knows(uid)) {
            return false;
        }
        let View { health, reports, .. } = monitor.view();
        let shares_a_name = reports.iter().any(|report| self.name_hashes.contains(&hash(&report.cronjob.name)));
        let lacks_one = |saved_at| reports.iter().any(|report| report.cronjob.created < saved_at);
        health.synced && !shares_a_name && self.saved_at.is_none_or(lacks_one)
    }
}

fn hash(name: &Name) -> u64 {
    stable_hash(&name.to_string())
}
