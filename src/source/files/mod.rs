//! Files in place of a cluster: what kubectl, Helm and kustomize print, and the manifests of a repository.
//!
//! ```text
//! read, folder ─► yaml or json ─► tree ─► document, decode ─► objects and manifests ─► monitor
//! ```

mod decode;
mod document;
mod flaw;
mod folder;
mod guess;
mod json;
mod read;
mod tree;
mod yaml;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use kube::core::{Selector, SelectorExt};
use tracing::warn;

use self::document::Entry;
use self::flaw::Flaw;
use self::read::Contents;
pub use self::read::{Unread, read_stream};
use super::Converter;
use super::wire::Object;
use crate::check::Subject;
use crate::manifest::Manifest;
use crate::model::Name;
use crate::monitor::Monitor;
use crate::time::Time;

pub struct Files {
    pub paths: Vec<PathBuf>,
    /// That of objects that name none.
    pub default_namespace: String,
    pub selector: Option<Selector>,
    pub converter: Arc<Converter>,
    pub now: Time,
}

impl Files {
    /// Fills the monitor, and warns of whatever may make its verdicts wrong.
    pub fn read(&self, monitor: &Monitor) -> Result<Vec<Object>> {
        let Contents { entries, unread } = self.contents(false)?;
        if let Some(unusable) = unread.iter().find(|unread| !unread.is_in_folder) {
            bail!("{unusable}");
        }
        unread.iter().for_each(|unread| warn!("left out {:?}", unread.to_string()));
        let (mut entries, others) = split_namesakes(entries);
        if let Some(name) = others.iter().filter(|entry| !entry.is_patch()).find_map(Entry::cronjob_name) {
            warn!("the input has {:?} more than once, and only the last counts", name.to_string());
        }
        for entry in entries.extract_if(.., |entry| entry.why_no_verdict().is_some()) {
            let name = entry.cronjob_name().unwrap_or_default().to_string();
            warn!("left out {name:?}: {}", entry.why_no_verdict().unwrap_or_default());
        }
        let objects: Vec<Object> = entries.into_iter().map(|entry| entry.object).collect();
        self.observe(monitor, &objects.iter().collect::<Vec<_>>());
        warn_of_gaps(monitor, &objects);
        Ok(objects)
    }

    /// Every CronJob with its text. Each that another of its name would replace is read into a monitor of its own.
    pub(crate) fn read_each(
        &self,
        monitor: &Monitor,
        new_monitor: impl Fn() -> Monitor,
    ) -> Result<(Vec<Subject>, Vec<Unread>)> {
        let Contents { entries, unread } = self.contents(true)?;
        let (mut entries, others) = split_namesakes(entries);
        self.observe(monitor, &entries.iter().map(|entry| &entry.object).collect::<Vec<_>>());
        let mut manifests: HashMap<Name, Box<Manifest>> =
            entries.iter_mut().filter_map(|entry| entry.cronjob_name().zip(entry.manifest.take())).collect();
        let mut subjects = Vec::new();
        for report in monitor.view().reports {
            subjects.push(Subject { manifest: manifests.remove(&report.cronjob.name), report });
        }
        let namespaces = entries.iter().map(|entry| &entry.object).filter(|object| is_namespace(object));
        let namespaces: HashMap<&str, &Object> = namespaces.map(|object| (namespace_of(object), object)).collect();
        for Entry { object, manifest } in others {
            let alone = new_monitor();
            let namespace = namespaces.get(namespace_of(&object)).copied();
            self.observe(&alone, &namespace.into_iter().chain([&object]).collect::<Vec<_>>());
            subjects.extend(alone.view().reports.pop().map(|report| Subject { report, manifest }));
        }
        Ok((subjects, unread))
    }

    /// Owners come before what they own, which means something only once they are known.
    fn contents(&self, keeps_applied: bool) -> Result<Contents> {
        let mut contents = Contents::read(&self.paths, keeps_applied)?;
        if contents.unread.is_empty() && contents.entries.iter().all(|entry| entry.cronjob_name().is_none()) {
            warn!("the input has no CronJobs");
        }
        for Entry { object, .. } in &mut contents.entries {
            if !is_namespace(object) && object.metadata().namespace.is_empty() {
                object.metadata_mut().namespace.clone_from(&self.default_namespace);
            }
        }
        contents.entries.retain(|entry| match (&entry.object, &self.selector) {
            (Object::CronJob(cronjob), Some(selector)) => selector.matches(&cronjob.metadata.labels),
            _ => true,
        });
        contents.entries.sort_by_key(|entry| match entry.object {
            Object::Namespace(_) => 0,
            Object::CronJob(_) | Object::Job(_) => 1,
            Object::Pod(_) | Object::Event(_) => 2,
        });
        Ok(contents)
    }

    fn observe(&self, monitor: &Monitor, objects: &[&Object]) {
        let now = self.now;
        for scope in monitor.scopes() {
            let namespace = monitor.namespace(scope);
            let in_scope =
                objects.iter().filter(|object| namespace.as_ref().is_none_or(|name| name == namespace_of(object)));
            let observations = in_scope.filter_map(|object| self.converter.observation(object, false, now));
            observations.for_each(|observation| monitor.observe(scope, observation, now));
        }
        monitor.scopes().for_each(|scope| monitor.settle_at(scope, now));
    }
}

fn is_namespace(object: &Object) -> bool {
    matches!(object, Object::Namespace(_))
}

fn namespace_of(object: &Object) -> &str {
    if is_namespace(object) { &object.metadata().name } else { &object.metadata().namespace }
}

impl Entry {
    fn cronjob_name(&self) -> Option<Name> {
        let Object::CronJob(cronjob) = &self.object else { return None };
        Some(Name::new(&cronjob.metadata.namespace, &cronjob.metadata.name))
    }

    fn is_patch(&self) -> bool {
        self.manifest.as_ref().is_some_and(|manifest| manifest.is_patch())
    }

    /// Of CronJobs with one name, the last of the highest rank counts: a cluster's, a whole one, one with a schedule.
    fn rank(&self) -> impl Ord + use<> {
        let manifest = self.manifest.as_ref().filter(|manifest| !manifest.is_applied());
        let has_schedule = manifest.is_some_and(|manifest| manifest.root.at(&["spec", "schedule"]).is_some());
        (manifest.is_none(), !self.is_patch(), has_schedule)
    }

    /// Such a CronJob would show as invalid, and is not.
    fn why_no_verdict(&self) -> Option<&'static str> {
        let root = &self.manifest.as_ref()?.root;
        let is_placeholder = |field: &str| root.at(&["spec", field]).is_some_and(|node| node.placeholder().is_some());
        if self.is_patch() && root.at(&["spec", "schedule"]).is_none() {
            Some("it is a patch with no base")
        } else if is_placeholder("schedule") || is_placeholder("timeZone") {
            Some("its schedule or time zone is a placeholder")
        } else {
            None
        }
    }
}

/// Folders for production and staging, say, often hold CronJobs of one name. The second part has those that lose.
fn split_namesakes(entries: Vec<Entry>) -> (Vec<Entry>, Vec<Entry>) {
    let mut winners: HashMap<Name, usize> = HashMap::new();
    for (index, entry) in entries.iter().enumerate() {
        if let Some(name) = entry.cronjob_name() {
            let winner = winners.entry(name).or_insert(index);
            if entry.rank() >= entries[*winner].rank() {
                *winner = index;
            }
        }
    }
    let (mut kept, mut others) = (Vec::new(), Vec::new());
    for (index, entry) in entries.into_iter().enumerate() {
        let counts = entry.cronjob_name().is_none_or(|name| winners[&name] == index);
        if counts { kept.push(entry) } else { others.push(entry) }
    }
    (kept, others)
}

fn warn_of_gaps(monitor: &Monitor, objects: &[Object]) {
    let reports = monitor.view().reports;
    if reports.iter().any(|report| report.cronjob.generation > 1 && report.cronjob.timing_edited.is_none()) {
        warn!(
            "edited CronJobs have no managedFields, so slots from before a resume or a new schedule may show as missed; \
             add --show-managed-fields to kubectl get"
        );
    }
    let has_jobs = objects.iter().any(|object| matches!(object, Object::Job(_)));
    if !has_jobs && reports.iter().any(|report| report.last_schedule.is_some()) {
        warn!("the input has no Jobs, so failed and active runs show as OutcomeUnknown; use kubectl get cronjobs,jobs");
    }
}
