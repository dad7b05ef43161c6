//! Gives each CronJob its settings before the ledger sees it, and again when its Namespace or the overrides change.

use tracing::warn;

use super::{Monitor, State};
use crate::ledger::Scope;
use crate::model::{Annotation, Namespace, Observation};
use crate::settings::{Overrides, Resolver};
use crate::time::Time;

impl Monitor {
    /// Call it before anything is observed.
    pub fn with_settings(mut self, settings: Resolver) -> Self {
        self.state.get_mut().settings = settings;
        self
    }

    pub fn set_overrides(&self, overrides: Overrides) {
        self.update(|State { ledger, settings, config_unusable, .. }| {
            overrides.warn_of_uncopied_label(settings.copied_labels());
            *config_unusable = false;
            settings.set_overrides(overrides);
            ledger.reconfigure(None, |cronjob| settings.resolve_again(cronjob));
        });
    }

    /// Until the next [`Self::set_overrides`].
    pub fn note_unusable_config(&self) {
        self.state.lock().config_unusable = true;
    }
}

impl State {
    pub(super) fn observe(&mut self, scope: Scope, observation: Observation, at: Time) {
        let Self { ledger, settings, .. } = self;
        match observation {
            Observation::Namespace(namespace) => {
                let changed = settings.set_namespace(&namespace);
                if changed {
                    warn_of_idle_annotations(&namespace);
                    ledger.reconfigure(Some(&namespace.name), |cronjob| settings.resolve_again(cronjob));
                }
            }
            // Its CronJobs have gone, though their watch may say so later. They keep their team for the alert about that.
            Observation::NamespaceDeleted(name) => settings.forget_namespace(&name),
            Observation::CronJob(mut cronjob) => {
                settings.resolve(&mut cronjob);
                ledger.observe(scope, Observation::CronJob(cronjob), at);
            }
            other => ledger.observe(scope, other, at),
        }
    }
}

/// An unusable value shows on each CronJob that it would apply to. These would show nowhere.
fn warn_of_idle_annotations(namespace: &Namespace) {
    for (key, _) in namespace.declared.annotations.iter() {
        if !Annotation::named(key).is_some_and(Annotation::is_inherited) {
            warn!(namespace = namespace.name.as_str(), "the Namespace's annotation {key:?} has no effect");
        }
    }
}
