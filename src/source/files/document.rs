//! Picks the CronJobs, Jobs, Pods, Events and Namespaces out of a file's documents.

use std::path::Path;

use super::decode::decode;
use super::{Flaw, folder};
use crate::manifest::{Manifest, Node, Value, entry};
use crate::model::{Concurrency, Resource};
use crate::source::wire::{self, Object};

const MAX_NAME_LENGTH: usize = 253;

pub(super) struct Entry {
    pub object: Object,
    /// A CronJob's text, if [`Picker::keeps_applied`] or it has not been applied.
    pub manifest: Option<Box<Manifest>>,
}

pub(super) struct Picker<'a> {
    /// None for standard input.
    pub file: Option<&'a Path>,
    /// Whether to keep the text of CronJobs that came from a cluster too, of which there can be very many.
    pub keeps_applied: bool,
    pub entries: Vec<Entry>,
    /// CronJobs that an API server would have refused, and that no report could show.
    pub refused: Vec<Flaw>,
    pub has_document: bool,
}

fn text_of<'a>(entries: &'a [Node], key: &str) -> Option<&'a str> {
    entry(entries, key)?.text().filter(|text| !text.is_empty())
}

/// Judged by the entries that are known so far: kubectl prints `kind` after `items`.
pub(super) fn may_be_list(entries: &[Node]) -> bool {
    text_of(entries, "kind").is_none_or(|kind| kind.ends_with("List"))
}

struct Type<'a> {
    group: Option<&'a str>,
    kind: Option<&'a str>,
}

impl<'a> Type<'a> {
    /// The API's own lists, such as a `JobList`, leave the kind off their items.
    fn of(entries: &'a [Node], list: &'a [Node]) -> Self {
        let version = text_of(entries, "apiVersion");
        let of_items = || text_of(list, "kind")?.strip_suffix("List").filter(|kind| !kind.is_empty());
        Self {
            group: version.map(|version| version.split_once('/').map_or("", |(group, _)| group)),
            kind: text_of(entries, "kind").or_else(of_items),
        }
    }

    /// The kind that was meant, if this is a slip for one that is read. Passing over it would hide its CronJobs.
    fn misspelt(&self, has_job_template: bool) -> Option<&'static str> {
        let kind = self.kind.filter(|_| matches!(self.group, None | Some("" | "batch")))?;
        // That group has no other kind with a Job template.
        if self.group == Some("batch") && has_job_template {
            return Some("CronJob").filter(|&known| known != kind);
        }
        let is_near = |known: &&str| strsim::osa_distance(&kind.trim().to_lowercase(), &known.to_lowercase()) <= 1;
        ["CronJob", "Job", "List"].into_iter().find(is_near).filter(|&known| known != kind)
    }

    /// Custom resources are called Job and CronJob too. Their groups have a dot.
    fn resource(&self) -> Option<Resource> {
        match (self.kind?, self.group) {
            ("CronJob", group) if group.is_none_or(|group| !group.contains('.')) => Some(Resource::CronJobs),
            ("Job", None | Some("batch")) => Some(Resource::Jobs),
            ("Pod", None | Some("")) => Some(Resource::Pods),
            ("Event", None | Some("" | "events.k8s.io")) => Some(Resource::Events),
            ("Namespace", Some("")) => Some(Resource::Namespaces),
            _ => None,
        }
    }
}

fn has_job_template(node: &Node) -> bool {
    node.at(&["spec", "jobTemplate"]).is_some()
}

impl<'a> Picker<'a> {
    pub fn new(file: Option<&'a Path>, keeps_applied: bool) -> Self {
        Self { file, keeps_applied, entries: Vec::new(), refused: Vec::new(), has_document: false }
    }

    /// Takes an object, a list of them, or nothing. `list` has the entries of the list that it is an item of.
    pub fn take(&mut self, node: Node, list: &[Node]) -> Result<(), Flaw> {
        self.has_document |= !matches!(node.value, Value::Null);
        match node.value {
            Value::Null => Ok(()),
            Value::Scalar(..) => Err(Flaw::at(
                node.line,
                "found plain text, not a Kubernetes object; give kubectl -o yaml, or look for a // comment or a no-break space",
            )),
            Value::List(items) => items.into_iter().try_for_each(|item| self.take(item, list)),
            Value::Map(_) => self.take_object(node, list),
        }
    }

    fn take_object(&mut self, mut node: Node, list: &[Node]) -> Result<(), Flaw> {
        // Two outputs joined without a separator would otherwise pass for one object.
        let mut kinds = node.children().iter().filter(|entry| entry.key == "kind");
        if let (Some(first), Some(second)) = (kinds.next(), kinds.next()) {
            let is_twice = |key: &str| node.children().iter().filter(|entry| entry.key == key).count() > 1;
            if first.text() != second.text() || is_twice("metadata") || is_twice("items") {
                return Err(Flaw::at(second.line, "a second `kind` in one object; is a `---` line missing?"));
            }
        }
        let own = Type::of(node.children(), list);
        let misspelt = own
            .misspelt(has_job_template(&node))
            .map(|kind| Flaw::at(node.line_of(&["kind"]), format!("the kind is spelt `{kind}`")));
        match (own.resource(), misspelt) {
            (Some(Resource::CronJobs), _) => self.take_cronjob(node),
            (Some(resource), _) => return self.take_other(resource, &node),
            (None, Some(flaw)) if has_job_template(&node) => self.refused.push(flaw),
            (None, Some(flaw)) => return Err(flaw),
            (None, None) if own.kind.is_none() && has_job_template(&node) && node.get("metadata").is_some() => {
                self.refused.push(Flaw::at(node.line, "this looks like a CronJob, but has no `kind`"));
            }
            (None, None) => {
                // The items of a list inside a list were not handed over on their own.
                let items = node.get("items").filter(|_| may_be_list(node.children())).cloned();
                if let Some(items @ Node { value: Value::List(_), .. }) = items {
                    node.remove(&["items"]);
                    self.take(items, node.children())?;
                }
                self.take_wrapped(node);
            }
        }
        Ok(())
    }

    /// Finds the CronJobs in an OpenShift Template, or anything else that carries objects to apply.
    fn take_wrapped(&mut self, wrapper: Node) {
        let (Value::List(children) | Value::Map(children)) = wrapper.value else { return };
        for child in children {
            let own = Type::of(child.children(), &[]);
            // References, selectors and patterns name the kind too, but have no Job template under a name.
            let is_object = own.group.is_some() && has_job_template(&child) && child.get("metadata").is_some();
            if is_object && own.resource() == Some(Resource::CronJobs) {
                self.take_cronjob(child);
            } else {
                self.take_wrapped(child);
            }
        }
    }

    fn take_cronjob(&mut self, mut node: Node) {
        // Such as a field spec in kustomize's configuration.
        if node.get("metadata").is_none() && node.get("spec").is_none() {
            return;
        }
        let mut cronjob: Box<wire::CronJob> = match decode(&node) {
            Ok(cronjob) => cronjob,
            Err(flaw) => return self.refused.push(flaw),
        };
        node.remove(&["status"]);
        node.remove(&["metadata", "managedFields"]);
        let name = self.file.map(|path| path.to_string_lossy().into());
        let manifest = Manifest::new(name, node, || self.file.is_some_and(folder::is_kustomized));
        if let Err(flaw) = validate(&mut cronjob, &manifest) {
            return self.refused.push(flaw);
        }
        let manifest = (self.keeps_applied || !manifest.is_applied()).then(|| manifest.into());
        self.entries.push(Entry { object: Object::CronJob(cronjob), manifest });
    }

    fn take_other(&mut self, resource: Resource, node: &Node) -> Result<(), Flaw> {
        let object = match resource {
            Resource::CronJobs => decode(node).map(Object::CronJob),
            Resource::Jobs => decode(node).map(Object::Job),
            Resource::Pods => decode(node).map(Object::Pod),
            Resource::Events => decode(node).map(Object::Event),
            Resource::Namespaces => decode(node).map(Object::Namespace),
        };
        let mut object = match object {
            Ok(object) => object,
            // A Job or Pod that has never been applied tells nothing of any CronJob.
            Err(_) if matches!(resource, Resource::Jobs | Resource::Pods) && node.get("status").is_none() => {
                return Ok(());
            }
            Err(flaw) => return Err(flaw),
        };
        match &mut object {
            Object::Job(job) => job.trim(),
            Object::Pod(pod) if pod.job().is_none() => return Ok(()),
            _ => {}
        }
        self.entries.push(Entry { object, manifest: None });
        Ok(())
    }
}

fn validate(cronjob: &mut wire::CronJob, manifest: &Manifest) -> Result<(), Flaw> {
    let (metadata, root) = (&mut cronjob.metadata, &manifest.root);
    if metadata.name.is_empty() {
        metadata.name = std::mem::take(&mut metadata.generate_name);
    }
    // A kustomization may name the patch's target in its place.
    if metadata.name.is_empty() && root.at(&["spec", "schedule"]).is_none() {
        metadata.name = "unnamed".into();
    }
    let is_unknown = |policy: &&Node| {
        let text = policy.text().filter(|text| !text.is_empty() && policy.placeholder().is_none());
        text.is_some_and(|text| Concurrency::named(text).is_none())
    };
    let name_line = root.line_of(&["metadata", "name"]);
    if metadata.name.is_empty() {
        Err(Flaw::at(name_line, "a CronJob has no metadata.name"))
    } else if metadata.name.len().max(metadata.namespace.len()) > MAX_NAME_LENGTH {
        Err(Flaw::at(name_line, format!("a CronJob's name or namespace is longer than {MAX_NAME_LENGTH} bytes")))
    } else if let Some(policy) = root.at(&["spec", "concurrencyPolicy"]).filter(is_unknown) {
        let name = &metadata.name;
        Err(Flaw::at(
            policy.line,
            format!("the concurrencyPolicy of CronJob {name:?} must be Allow, Forbid or Replace"),
        ))
    } else {
        Ok(())
    }
}
