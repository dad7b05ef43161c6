//! What a full list shows to be gone.

use super::Index;
use crate::ledger::Shared;
use crate::ledger::events::Event;
use crate::model::{Resource, Uid};

impl Index {
    /// The UID is that of a CronJob, a Job or a Pod.
    pub(super) fn keep_listed(&mut self, uid: Uid) {
        self.pods.keep_listed(uid);
        let Some(listing) = self.listings.by_uid.get_mut(self.owners.get(&uid).unwrap_or(&uid)) else { return };
        listing.listed |= listing.record.cronjob().uid == uid;
        listing.record.set_listed(true, Some(uid));
    }

    pub fn begin_list(&mut self, resource: Resource) {
        self.set_listed(resource, false);
        self.relisting |= matches!(resource, Resource::CronJobs | Resource::Jobs);
        if resource == Resource::Jobs {
            self.mark_gap();
        }
    }

    pub fn abandon_list(&mut self, resource: Resource) {
        self.set_listed(resource, true);
    }

    fn set_listed(&mut self, resource: Resource, listed: bool) {
        let listings = self.listings.by_uid.values_mut();
        match resource {
            Resource::CronJobs => listings.for_each(|listing| listing.listed = listed),
            Resource::Jobs => {
                listings.for_each(|listing| listing.record.set_listed(listed, None));
                self.strays.values_mut().for_each(|runs| runs.set_listed(listed, None));
            }
            Resource::Pods => self.pods.set_listed(listed),
            Resource::Events | Resource::Namespaces => {}
        }
    }

    /// Unlisted runs wait for the next advance, since a replay may yet say how they ended.
    pub fn end_list(&mut self, resource: Resource, shared: &Shared, events: &mut Vec<Event>) {
        let last_seen = self.now().unwrap_or_default();
        match resource {
            Resource::CronJobs => {
                let unlisted = self.listings.by_uid.iter().filter(|(_, listing)| !listing.listed);
                for uid in unlisted.map(|(&uid, _)| uid).collect::<Vec<_>>() {
                    self.mark_deleted(uid, last_seen, events);
                }
            }
            Resource::Pods => {
                for pod in self.pods.end_list() {
                    if let Some(owner) = self.observe_pod(pod, true, last_seen, shared) {
                        self.refresh(owner, shared, events);
                    }
                }
            }
            Resource::Jobs | Resource::Events | Resource::Namespaces => {}
        }
    }
}
