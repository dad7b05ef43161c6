//! A document as it is written in a file, with the line of each field.

use std::sync::Arc;

use compact_str::CompactString;

pub const JOB_SPEC: [&str; 3] = ["spec", "jobTemplate", "spec"];
pub const POD_TEMPLATE: [&str; 4] = ["spec", "jobTemplate", "spec", "template"];
pub const POD_SPEC: [&str; 5] = ["spec", "jobTemplate", "spec", "template", "spec"];

#[derive(Clone, Debug)]
pub struct Node {
    /// Empty for a document or an item of a list.
    pub key: CompactString,
    /// The line of its key, if it has one. Lines count from 1.
    pub line: u32,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Scalar(Scalar, CompactString),
    List(Vec<Node>),
    /// In the file's order. A key may repeat, and then the last counts.
    Map(Vec<Node>),
}

/// What kubectl takes a scalar's text for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Text,
    Boolean(bool),
    Integer(i64),
    Float,
}

impl Scalar {
    /// kubectl sends `1.0` and `1e3` as whole numbers.
    pub fn of_float(number: f64) -> Self {
        if number as i64 as f64 == number { Self::Integer(number as i64) } else { Self::Float }
    }
}

pub fn entry<'a>(entries: &'a [Node], key: &str) -> Option<&'a Node> {
    entries.iter().rfind(|entry| entry.key == key)
}

impl Node {
    /// The entries of a map, or the items of a list.
    pub fn children(&self) -> &[Self] {
        match &self.value {
            Value::List(children) | Value::Map(children) => children,
            Value::Null | Value::Scalar(..) => &[],
        }
    }

    /// In a list, `key` is an index.
    pub fn get(&self, key: &str) -> Option<&Self> {
        match &self.value {
            Value::Map(entries) => entry(entries, key),
            Value::List(items) => items.get(key.parse::<usize>().ok()?),
            Value::Null | Value::Scalar(..) => None,
        }
    }

    pub fn at(&self, path: &[impl AsRef<str>]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| node.get(key.as_ref()))
    }

    /// The line of this field, or of the nearest one that would hold it.
    pub fn line_of(&self, path: &[impl AsRef<str>]) -> u32 {
        let deepest = (0..=path.len()).rev().find_map(|depth| self.at(&path[..depth]));
        deepest.unwrap_or(self).line
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(_, text) => Some(text),
            Value::Null | Value::List(_) | Value::Map(_) => None,
        }
    }

    pub fn text_at(&self, path: &[&str]) -> Option<&str> {
        self.at(path)?.text()
    }

    /// Its text, if some tool is yet to put a value in its place.
    pub fn placeholder(&self) -> Option<&str> {
        self.text().filter(|text| is_placeholder(text))
    }

    pub fn remove(&mut self, path: &[&str]) {
        let Value::Map(entries) = &mut self.value else { return };
        match path {
            [] => {}
            [last] => entries.retain(|entry| entry.key != last),
            [first, rest @ ..] => {
                entries.iter_mut().filter(|entry| entry.key == first).for_each(|entry| entry.remove(rest));
            }
        }
    }
}

/// `${NAME}`, `$(NAME)`, `$NAME`, `{{ name }}`, `#{name}`, `<name>`, `%NAME%`, `@NAME@` or `SOME_NAME`.
fn is_placeholder(text: &str) -> bool {
    let starts_variable = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || "{(_".contains(c));
    let is_enclosed = |(open, close)| text.split_once(open).is_some_and(|(_, rest)| rest.contains(close));
    text.split('$').skip(1).any(starts_variable)
        || [("{{", "}}"), ("#{", "}"), ("<", ">"), ("%", "%"), ("@", "@")].into_iter().any(is_enclosed)
        || is_constant(text)
        || text.eq_ignore_ascii_case("placeholder")
}

/// Such as `SOME_NAME`, which scripts replace with a value or with whole lines.
fn is_constant(text: &str) -> bool {
    text.contains('_') && text.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_' | '-'))
}

pub fn starts_with_constant(text: &str) -> bool {
    text.trim_start().split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next().is_some_and(is_constant)
}

/// One CronJob in a file.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// None for standard input.
    pub file: Option<Arc<str>>,
    pub root: Node,
    /// If it is a patch, the first thing that it lacks to be a whole CronJob.
    pub patch_lacks: Option<&'static str>,
}

impl Manifest {
    /// `is_kustomized` tells whether a kustomization is near the file. It is asked only where that decides.
    pub fn new(file: Option<Arc<str>>, root: Node, is_kustomized: impl FnOnce() -> bool) -> Self {
        let pod = root.at(&POD_SPEC);
        let containers = pod.and_then(|pod| pod.get("containers")).map_or(&[][..], Node::children);
        let has_image = containers.iter().any(|container| container.get("image").is_some());
        let has_schedule = root.at(&["spec", "schedule"]).is_some();
        let has_restart_policy = pod.is_some_and(|pod| pod.get("restartPolicy").is_some());
        // With no kustomization to fill it in, a single gap in an otherwise whole CronJob is a mistake.
        let patch_lacks = match (has_schedule, has_image, has_restart_policy) {
            (true, true, true) => None,
            (true, true, false) => is_kustomized().then_some("restartPolicy"),
            (false, true, true) => is_kustomized().then_some("schedule"),
            (false, _, _) => Some("schedule"),
            (true, false, _) => Some("container image"),
        };
        Self { file, root, patch_lacks }
    }

    pub fn is_patch(&self) -> bool {
        self.patch_lacks.is_some()
    }

    /// It came from an API server, which therefore accepted it.
    pub fn is_applied(&self) -> bool {
        self.root.at(&["metadata", "uid"]).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::is_placeholder;

    #[test]
    fn placeholders_are_told_from_values() {
        for text in ["${CRON}", "${{LIMIT}}", "0 $(HOUR) * * *", "$TZ", "{{ zone }}", "<zone>", "@ZONE@", "__CRON__"] {
            assert!(is_placeholder(text), "{text}");
        }
        for text in ["@daily", "*/5 * * * *", "America/New_York", "CEST", "REPLACE", "CRON_TZ=UTC 0 0 * * *", "5$"] {
            assert!(!is_placeholder(text), "{text}");
        }
    }
}
