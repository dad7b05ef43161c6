//! Picks the CronJobs, Jobs, Pods and Events out of one document, without holding its whole tree.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Error, IgnoredAny, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::model::{Concurrency, Resource};
use crate::source::wire::{self, Object};

const MAX_NAME_LENGTH: usize = 253;

pub(super) struct Document(pub Vec<Object>);

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut objects = Vec::new();
        Node { objects: &mut objects, list: &Type::default() }.deserialize(deserializer)?;
        Ok(Self(objects))
    }
}

#[derive(Default)]
struct Type {
    api_version: Option<String>,
    kind: Option<String>,
}

impl Type {
    fn group(&self) -> Option<&str> {
        self.api_version.as_deref().map(|version| version.split_once('/').map_or("", |(group, _)| group))
    }

    /// The kind that was meant, if this is a slip for one that is read. Passing over it would hide its CronJobs.
    fn misspelt(&self) -> Option<&'static str> {
        let kind = self.kind.as_deref().filter(|_| matches!(self.group(), None | Some("" | "batch")))?;
        let is_near = |known: &&str| strsim::osa_distance(&kind.trim().to_lowercase(), &known.to_lowercase()) <= 1;
        ["CronJob", "Job", "List"].into_iter().find(is_near).filter(|&known| known != kind)
    }

    /// Other API groups have kinds called Job and CronJob too.
    fn resource(&self) -> Option<Resource> {
        match (self.kind.as_deref()?, self.group()) {
            ("CronJob", None | Some("batch")) => Some(Resource::CronJobs),
            ("Job", None | Some("batch")) => Some(Resource::Jobs),
            ("Pod", None | Some("")) => Some(Resource::Pods),
            ("Event", None | Some("" | "events.k8s.io")) => Some(Resource::Events),
            _ => None,
        }
    }

    fn may_be_list(&self) -> bool {
        self.kind.as_deref().is_none_or(|kind| kind.ends_with("List"))
    }
}

/// An object, a list of them, or nothing.
struct Node<'a> {
    objects: &'a mut Vec<Object>,
    /// The API's own lists, such as a `JobList`, leave the kind off their items.
    list: &'a Type,
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_none<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: Error>(self, _: &str) -> Result<(), E> {
        Err(E::custom(
            "found plain text, not a Kubernetes object; give kubectl -o yaml, or look for a // comment or a no-break space",
        ))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Node { objects: self.objects, list: self.list })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut own = Type::default();
        let mut early: Vec<(String, Value)> = Vec::new();
        let mut exhausted = false;
        while !exhausted && (own.api_version.is_none() || own.may_be_list()) {
            match map.next_key::<String>()? {
                None => exhausted = true,
                Some(key) if key == "apiVersion" => own.api_version = map.next_value()?,
                Some(key) if key == "kind" => own.kind = map.next_value()?,
                Some(key) if key == "items" && own.may_be_list() => {
                    map.next_value_seed(Node { objects: self.objects, list: &own })?
                }
                Some(key) => early.push((key, map.next_value()?)),
            }
        }
        let has_spec = |field| early.iter().any(|(key, value)| key == "spec" && value.get(field).is_some());
        if own.kind.is_none() {
            own.kind = self.list.kind.as_deref().and_then(|kind| kind.strip_suffix("List")).map(Into::into);
        }
        if has_spec("jobTemplate") && own.kind.as_deref().is_none_or(str::is_empty) {
            return Err(A::Error::custom("this looks like a CronJob, but has no `kind`"));
        }
        if let Some(kind) = own.misspelt() {
            return Err(A::Error::custom(format!("the kind is spelt `{kind}`")));
        }
        let rest = Rest { early: early.into_iter(), value: None, map: (!exhausted).then_some(map) };
        let rest = MapAccessDeserializer::new(rest);
        let mut object = match own.resource() {
            Some(Resource::CronJobs) => Object::CronJob(Deserialize::deserialize(rest)?),
            Some(Resource::Jobs) => Object::Job(Deserialize::deserialize(rest)?),
            Some(Resource::Pods) => Object::Pod(Deserialize::deserialize(rest)?),
            Some(Resource::Events) => Object::Event(Deserialize::deserialize(rest)?),
            Some(Resource::Namespaces) => Object::Namespace(Deserialize::deserialize(rest)?),
            None => return IgnoredAny::deserialize(rest).map(drop),
        };
        match &mut object {
            Object::CronJob(cronjob) => validate(cronjob).map_err(A::Error::custom)?,
            Object::Job(job) => job.trim(),
            Object::Pod(pod) if pod.job().is_none() => return Ok(()),
            Object::Pod(_) | Object::Event(_) | Object::Namespace(_) => {}
        }
        self.objects.push(object);
        Ok(())
    }
}

/// What an API server would have refused, and no metric could report.
fn validate(cronjob: &mut wire::CronJob) -> Result<(), String> {
    let (metadata, policy) = (&mut cronjob.metadata, &cronjob.spec.concurrency_policy);
    if metadata.name.is_empty() {
        metadata.name = std::mem::take(&mut metadata.generate_name);
    }
    if metadata.name.is_empty() {
        Err("a CronJob has no metadata.name".into())
    } else if metadata.name.len().max(metadata.namespace.len()) > MAX_NAME_LENGTH {
        Err(format!("a CronJob's name or namespace is longer than {MAX_NAME_LENGTH} bytes"))
    } else if !policy.is_empty() && Concurrency::named(policy).is_none() {
        Err(format!("the concurrencyPolicy of CronJob {:?} must be Allow, Forbid or Replace", metadata.name))
    } else {
        Ok(())
    }
}

/// The entries that came before the kind was known, and then those still in the stream.
struct Rest<A> {
    early: std::vec::IntoIter<(String, Value)>,
    value: Option<Value>,
    map: Option<A>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Rest<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        if let Some((key, value)) = self.early.next() {
            self.value = Some(value);
            return seed.deserialize(key.into_deserializer()).map(Some);
        }
        let key = self.map.as_mut().map(|map| map.next_key::<String>()).transpose()?.flatten();
        match key {
            // Two outputs joined without a separator would otherwise pass for one object.
            Some(key) if key == "kind" => {
                Err(A::Error::custom("a second `kind` in one object; is a `---` line missing?"))
            }
            key => key.map(|key| seed.deserialize(key.into_deserializer())).transpose(),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        match (self.value.take(), &mut self.map) {
            (None, Some(map)) => map.next_value_seed(seed),
            (value, _) => seed.deserialize(value.unwrap_or_default()).map_err(A::Error::custom),
        }
    }
}
