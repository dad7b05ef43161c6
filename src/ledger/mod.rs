//! The pure core: takes observations and a time, settles each slot and run exactly once, and gives the verdicts.
//!
//! It has no clock and does no I/O. Time enters only through [`Ledger::advance`], which promises that everything up
//! to that instant has been observed.

mod book;
mod controller_zone;
mod durations;
mod history;
mod limits;
mod memory;
mod pods;
mod record;
mod runs;
mod settle;
mod sight;
mod streak;
mod verdict;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use jiff::tz::TimeZone;

use self::book::Book;
use self::controller_zone::ControllerZone;
pub use self::history::{HISTORY_LENGTH, History, HistoryEntry};
pub use self::memory::Saved;
use crate::model::{CronJob, Name, Observation, Resource, Uid};
use crate::report::Report;
use crate::time::Time;

/// Which pair of watches: the whole cluster's, or one listed namespace's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope(pub usize);

/// Something worth a log line.
#[derive(Debug)]
pub enum Change {
    Verdict(Arc<Report>),
    /// The controller's zone was inferred to be this many seconds east of UTC.
    ControllerOffset(i32),
}

pub struct Ledger {
    books: Vec<Book>,
    controller_zone: ControllerZone,
    /// From a checkpoint, for CronJobs not seen yet.
    restored: BTreeMap<Uid, Saved>,
    changes: Vec<Change>,
}

impl Ledger {
    /// With no `controller_zone`, it is inferred.
    pub fn new(scopes: usize, controller_zone: Option<TimeZone>) -> Self {
        let controller_zone = ControllerZone::new(controller_zone);
        let books = (0..scopes).map(|_| Book::new(controller_zone.zone())).collect();
        Self { books, controller_zone, restored: BTreeMap::new(), changes: Vec::new() }
    }

    /// `at` is when it was seen, on the API server's clock.
    pub fn observe(&mut self, scope: Scope, observation: Observation, at: Time) {
        let saved = match &observation {
            Observation::CronJob(cronjob) => self.restored.remove(&cronjob.uid),
            _ => None,
        };
        self.books[scope.0].observe(observation, saved, at, &mut self.changes);
    }

    /// A full list follows. Verdicts hold still until the next [`Self::advance`].
    pub fn begin_list(&mut self, scope: Scope, resource: Resource) {
        self.books[scope.0].begin_list(resource);
    }

    /// Whatever was not observed since [`Self::begin_list`] is gone.
    pub fn end_list(&mut self, scope: Scope, resource: Resource) {
        self.books[scope.0].end_list(resource);
    }

    /// Things may happen unseen from now until the next [`Self::advance`].
    pub fn lose_sight(&mut self, scope: Scope) {
        self.books[scope.0].sight.lose();
    }

    /// Every change to CronJobs and Jobs up to `now` has been observed.
    pub fn advance(&mut self, scope: Scope, now: Time) {
        let evidence = self.books.iter().flat_map(Book::records).filter_map(|record| record.zone_evidence());
        if let Some(offset) = self.controller_zone.infer(evidence) {
            self.books.iter_mut().for_each(|book| book.set_controller_zone(self.controller_zone.zone()));
            self.changes.push(Change::ControllerOffset(offset));
        }
        self.books[scope.0].advance(now, &mut self.changes);
        if self.has_seen_everything() {
            self.restored.clear();
        }
    }

    fn has_seen_everything(&self) -> bool {
        self.books.iter().all(|book| book.sight.now().is_some())
    }

    /// Every change to Pods up to `now` has been observed.
    pub fn advance_pods(&mut self, scope: Scope, now: Time) {
        self.books[scope.0].pods.current_at = now;
    }

    /// The scope's "now", once it has synced.
    pub fn now(&self, scope: Scope) -> Option<Time> {
        self.books[scope.0].sight.now()
    }

    /// The CronJobs that advancing to `now` could give their first missed slot.
    pub fn about_to_miss(&self, scope: Scope, now: Time) -> Vec<Arc<CronJob>> {
        self.books[scope.0].about_to_miss(now)
    }

    /// The newest `resourceVersion` seen of a CronJob.
    pub fn revision(&self, scope: Scope, cronjob: Uid) -> Option<u64> {
        self.books[scope.0].records.get(&cronjob).map(|record| record.cronjob.revision)
    }

    /// By scope, and then by name.
    pub fn reports(&self) -> Vec<Arc<Report>> {
        self.books.iter().flat_map(Book::reports).cloned().collect()
    }

    pub fn report(&self, name: &Name) -> Option<Arc<Report>> {
        self.books.iter().find_map(|book| book.report(name)).cloned()
    }

    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    /// What a checkpoint keeps of the CronJobs in a range of UIDs.
    pub fn saved(&self, uids: RangeInclusive<Uid>) -> Vec<Saved> {
        let records = self.books.iter().flat_map(|book| book.records.range(uids.clone()));
        let unseen = self.restored.range(uids.clone()).map(|(_, saved)| saved.clone());
        records.map(|(_, record)| record.saved()).chain(unseen).collect()
    }

    /// Takes in what a checkpoint or another replica knows. Doing so twice changes nothing.
    pub fn merge(&mut self, saved: Saved) {
        if let Some(record) = self.books.iter_mut().find_map(|book| book.records.get_mut(&saved.uid)) {
            record.merge(&saved);
        } else if !self.has_seen_everything() {
            self.restored.insert(saved.uid, saved);
        }
    }

    pub fn knows(&self, cronjob: Uid) -> bool {
        self.books.iter().any(|book| book.records.contains_key(&cronjob))
    }
}
