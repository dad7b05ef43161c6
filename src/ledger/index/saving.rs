//! A scope's side of the checkpoint.

use std::collections::BTreeSet;

use super::Index;
use crate::ledger::Shared;
use crate::ledger::record::Context;
use crate::ledger::snapshot::Snapshot;
use crate::model::Name;
use crate::time::Time;

impl Index {
    pub fn restore(&mut self, name: Name, snapshot: Snapshot) {
        if self.retention.snapshot(&name).is_none() {
            self.retention.restore(name, snapshot);
        }
    }

    pub fn forget(&mut self, name: &Name) {
        self.retention.take(name);
    }

    pub fn merge(&mut self, name: Name, snapshot: Snapshot, shared: &Shared) {
        self.changed.get_or_insert_default();
        let is_deleted = snapshot.identity.as_ref().is_some_and(|identity| identity.deleted.is_some());
        if let Some(listing) = self.listings.uids.get(&name).and_then(|uid| self.listings.by_uid.get_mut(uid)) {
            listing.record.merge(&snapshot, context!(self, shared));
            listing.wake = Time::EPOCH;
        } else if self.now().is_none() {
            self.retention.restore(name, snapshot);
        } else if is_deleted {
            self.restore(name, snapshot);
        }
    }

    pub fn saved_names(&self) -> impl Iterator<Item = &Name> {
        self.listings.uids.keys().chain(self.retention.names())
    }

    pub fn snapshot(&self, name: &Name) -> Option<Snapshot> {
        let listed = self.listings.named(name).map(|listing| listing.record.snapshot(None));
        listed.or_else(|| self.retention.snapshot(name).cloned())
    }

    pub(super) fn note_changed(&mut self, names: impl IntoIterator<Item = Name>) {
        if let Some(changed) = &mut self.changed {
            changed.extend(names);
        }
    }

    pub fn take_changed(&mut self) -> BTreeSet<Name> {
        let mut names =
            self.changed.replace(BTreeSet::new()).unwrap_or_else(|| self.retention.names().cloned().collect());
        for listing in self.listings.by_uid.values_mut().filter(|listing| listing.changed) {
            listing.changed = false;
            names.insert(listing.record.cronjob().name.clone());
        }
        names
    }
}
