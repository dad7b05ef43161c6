//! Decides each CronJob's settings and copied labels.
//!
//! The first that applies wins: the CronJob's own, the last matching override, its Namespace's, the flag, the default.
//! An unusable value does not apply.

mod copied_label;
mod overrides;
mod selector;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use compact_str::CompactString;

pub use self::copied_label::CopiedLabel;
use self::overrides::Override;
pub use self::overrides::Overrides;
pub use self::selector::parse_selector;
use crate::model::{Annotation, CronJob, Declared, MAX_LABEL_LENGTH, Namespace, Origin, Settings, shortened};

/// Fewer settings than this are not worth a search for unused ones.
const MIN_SHARED: usize = 64;

type Labels = Box<[(CompactString, CompactString)]>;

#[derive(Clone, Debug, Default)]
pub struct Resolver {
    /// The defaults, with the flags applied.
    flags: Settings,
    copied_labels: Vec<CopiedLabel>,
    /// None without `--config`, and then there never will be any.
    overrides: Option<Arc<Overrides>>,
    /// Only those that give their CronJobs something.
    namespaces: HashMap<CompactString, Declared>,
    /// One copy of equal settings, since most CronJobs have the same as many others.
    shared: HashSet<Arc<Settings>>,
}

impl Resolver {
    pub fn new(flags: Settings, copied_labels: Vec<CopiedLabel>, overrides: Option<Overrides>) -> Self {
        Self { flags, copied_labels, overrides: overrides.map(Arc::new), ..Self::default() }
    }

    pub fn copied_labels(&self) -> &[CopiedLabel] {
        &self.copied_labels
    }

    /// Gives a CronJob that has just been read its settings and labels.
    pub fn resolve(&mut self, cronjob: &mut CronJob) {
        // The selector of a later override may ask for any label.
        if self.overrides.is_none() {
            self.keep_copied_labels(&mut cronjob.declared);
        }
        (cronjob.settings, cronjob.labels) = self.decide(cronjob);
    }

    /// The CronJob as it should be now, if that differs.
    pub fn resolve_again(&mut self, cronjob: &CronJob) -> Option<CronJob> {
        let (settings, labels) = self.decide(cronjob);
        let differs = settings != cronjob.settings || labels != cronjob.labels;
        differs.then(|| CronJob { settings, labels, ..cronjob.clone() })
    }

    pub fn set_overrides(&mut self, overrides: Overrides) {
        debug_assert!(self.overrides.is_some(), "the labels that selectors need were not kept");
        self.overrides = Some(Arc::new(overrides));
    }

    /// Returns whether it gives its CronJobs something else than before.
    pub fn set_namespace(&mut self, namespace: &Namespace) -> bool {
        let mut declared = namespace.declared.clone();
        self.keep_copied_labels(&mut declared);
        let before = self.namespaces.remove(&namespace.name).unwrap_or_default();
        let differs = declared != before;
        if declared != Declared::default() {
            self.namespaces.insert(namespace.name.clone(), declared);
        }
        differs
    }

    pub fn forget_namespace(&mut self, name: &str) {
        self.namespaces.remove(name);
    }

    fn keep_copied_labels(&self, declared: &mut Declared) {
        let is_copied = |(key, _): &(&str, &str)| self.copied_labels.iter().any(|label| label.key == *key);
        declared.labels = declared.labels.iter().filter(is_copied).collect();
    }

    fn decide(&mut self, cronjob: &CronJob) -> (Arc<Settings>, Labels) {
        let nothing = Declared::default();
        let namespace = self.namespaces.get(&cronjob.name.namespace).unwrap_or(&nothing);
        let overrides = self.overrides.as_ref().map_or(Vec::new(), |overrides| overrides.matching(cronjob));
        let labels = self.labels(&cronjob.declared, &overrides, namespace);
        let settings = self.settings(&cronjob.declared, &overrides, namespace);
        (self.share(settings), labels)
    }

    /// Applies the weakest first, so that each stronger one replaces it.
    fn settings(&self, own: &Declared, overrides: &[&Override], namespace: &Declared) -> Settings {
        let mut settings = self.flags.clone();
        for (key, value) in namespace.annotations.iter() {
            if let Some(annotation) = Annotation::named(key).filter(|annotation| annotation.is_inherited()) {
                settings.apply(annotation, value, Origin::Namespace);
            }
        }
        for rule in overrides {
            for (annotation, value) in &rule.settings {
                settings.apply(*annotation, value, Origin::Override(rule.number));
            }
        }
        for (key, value) in own.annotations.iter() {
            match Annotation::named(key) {
                Some(annotation) => settings.apply(annotation, value, Origin::CronJob),
                None => settings.mistyped.push(key.into()),
            }
        }
        settings
    }

    /// An empty value, which a template leaves where it was given none, does not hide the next one.
    fn labels(&self, own: &Declared, overrides: &[&Override], namespace: &Declared) -> Labels {
        let copy = |label: &CopiedLabel| {
            let of_overrides = overrides.iter().rev().map(|rule| &rule.labels);
            let places = [&own.labels].into_iter().chain(of_overrides).chain([&namespace.labels]);
            let value = places.filter_map(|labels| labels.get(&label.key)).find(|value| !value.is_empty())?;
            Some((label.metric_label.clone(), shortened(value, MAX_LABEL_LENGTH)))
        };
        self.copied_labels.iter().filter_map(copy).collect()
    }

    fn share(&mut self, settings: Settings) -> Arc<Settings> {
        if let Some(shared) = self.shared.get(&settings) {
            return shared.clone();
        }
        // Before the set grows, it drops what no CronJob has any more.
        if self.shared.len() >= self.shared.capacity().max(MIN_SHARED) {
            self.shared.retain(|settings| Arc::strong_count(settings) > 1);
            self.shared.reserve(self.shared.len());
        }
        let shared = Arc::new(settings);
        self.shared.insert(shared.clone());
        shared
    }
}
