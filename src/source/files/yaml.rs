//! Feeds YAML to a [`Tree`], with the types, aliases and merge keys that kubectl gives it.
//!
//! It works on the parser's events, since serde has no way to give each field's line or to meter aliases.

use std::collections::{HashMap, HashSet};

use compact_str::CompactString;
use serde_saphyr::granit_parser::{Event, Options, Parser, ScalarStyle};

use super::Flaw;
use super::tree::{Collection, Tree};
use crate::manifest::{Node, Scalar, Value};

/// The memory that one file's anchors and aliases may take.
const MAX_COPIED_BYTES: usize = 64 << 20;
const MERGE_KEY: &str = "<<";
const NO_ANCHOR: usize = 0;

pub(super) fn parse(text: &str, tree: &mut Tree) -> Result<(), Flaw> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let mut reader = Reader { tree, key: None, open_anchors: Vec::new(), anchors: HashMap::new(), copied_bytes: 0 };
    let line_number = |line: usize| u32::try_from(line).unwrap_or(u32::MAX);
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| Flaw::at(line_number(error.marker().line()), error.info()))?;
        reader.take(event, line_number(span.start.line()))?;
    }
    Ok(())
}

struct Reader<'a, 'sink> {
    tree: &'a mut Tree<'sink>,
    /// The key that waits for its value, and its line.
    key: Option<(CompactString, u32)>,
    /// One for each collection that is open.
    open_anchors: Vec<usize>,
    anchors: HashMap<usize, Value>,
    copied_bytes: usize,
}

impl Reader<'_, '_> {
    fn take(&mut self, event: Event, line: u32) -> Result<(), Flaw> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_text = style != ScalarStyle::Plain || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let value = if is_text { Value::Scalar(Scalar::Text, text.into()) } else { plain(&text) };
                self.remember(anchor, &value, line)?;
                self.add(value, line)
            }
            Event::Alias(anchor) => {
                let value = self.anchors.get(&anchor).ok_or_else(|| Flaw::at(line, "an alias is inside its anchor"))?;
                let value = copy(value, self.tree, &mut self.copied_bytes, line)?;
                self.add(value, line)
            }
            Event::MappingStart(_, anchor, _) => self.open(Collection::Map, anchor, line),
            Event::SequenceStart(_, anchor, _) => self.open(Collection::List, anchor, line),
            Event::MappingEnd | Event::SequenceEnd => {
                let mut node = self.tree.close();
                if let Value::Map(entries) = &mut node.value {
                    merge(entries);
                }
                let anchor = self.open_anchors.pop().unwrap_or(NO_ANCHOR);
                self.remember(anchor, &node.value, line)?;
                self.tree.add(node)
            }
            _ => Ok(()),
        }
    }

    fn expects_key(&self) -> bool {
        self.key.is_none() && self.tree.is_in_map()
    }

    fn open(&mut self, collection: Collection, anchor: usize, line: u32) -> Result<(), Flaw> {
        if self.expects_key() {
            return Err(key_is_no_text(line));
        }
        self.open_anchors.push(anchor);
        let (key, line) = self.key.take().unwrap_or((CompactString::default(), line));
        self.tree.open(key, line, collection)
    }

    fn add(&mut self, value: Value, line: u32) -> Result<(), Flaw> {
        if !self.expects_key() {
            let (key, line) = self.key.take().unwrap_or((CompactString::default(), line));
            return self.tree.add(Node { key, line, value });
        }
        let key = match value {
            Value::Scalar(_, text) => text,
            Value::Null => "null".into(),
            Value::List(_) | Value::Map(_) => return Err(key_is_no_text(line)),
        };
        self.key = Some((key, line));
        Ok(())
    }

    fn remember(&mut self, anchor: usize, value: &Value, line: u32) -> Result<(), Flaw> {
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, copy(value, self.tree, &mut self.copied_bytes, line)?);
        }
        Ok(())
    }
}

fn key_is_no_text(line: u32) -> Flaw {
    Flaw::at(line, "a key is a map or a list; quote a value that starts with {")
}

fn copy(value: &Value, tree: &Tree, copied_bytes: &mut usize, line: u32) -> Result<Value, Flaw> {
    let (bytes, levels) = measure(value);
    tree.ensure_room_for(levels, line)?;
    *copied_bytes += bytes;
    if *copied_bytes > MAX_COPIED_BYTES {
        return Err(Flaw::at(line, format!("aliases expand past the limit of {} MiB", MAX_COPIED_BYTES >> 20)));
    }
    Ok(value.clone())
}

/// Its bytes in memory, and its levels of nesting.
fn measure(value: &Value) -> (usize, usize) {
    match value {
        Value::Null => (0, 0),
        Value::Scalar(_, text) => (text.len(), 0),
        Value::List(children) | Value::Map(children) => children.iter().fold((0, 1), |(bytes, levels), child| {
            let (child_bytes, child_levels) = measure(&child.value);
            (bytes + size_of::<Node>() + child.key.len() + child_bytes, levels.max(child_levels + 1))
        }),
    }
}

/// An earlier source of one merge wins over a later one. Against the standard, kubectl lets both win over keys above.
fn merge(entries: &mut Vec<Node>) {
    if entries.iter().all(|entry| entry.key != MERGE_KEY) {
        return;
    }
    let mut winners_first = Vec::new();
    for entry in entries.drain(..).rev() {
        match (entry.key == MERGE_KEY, &entry.value) {
            (true, Value::Map(merged)) => winners_first.extend(merged.iter().rev().cloned()),
            (true, Value::List(sources)) => {
                winners_first.extend(sources.iter().flat_map(|source| source.children().iter().rev().cloned()));
            }
            _ => winners_first.push(entry),
        }
    }
    let mut keys = HashSet::new();
    entries.extend(winners_first.into_iter().filter(|entry| keys.insert(entry.key.clone())));
    entries.reverse();
}

/// kubectl reads YAML 1.1, in which `no` is false and `0755` is octal.
fn plain(text: &str) -> Value {
    let scalar = match text {
        "" | "~" | "null" | "Null" | "NULL" => return Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => Scalar::Boolean(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off" | "OFF" => Scalar::Boolean(false),
        _ => number(text).unwrap_or(Scalar::Text),
    };
    Value::Scalar(scalar, text.into())
}

fn number(text: &str) -> Option<Scalar> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let unsigned = unsigned.replace('_', "");
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)].into_iter().find_map(|(prefix, radix)| {
        let digits = unsigned.strip_prefix(prefix).filter(|digits| !digits.starts_with(['-', '+']))?;
        i64::from_str_radix(digits, radix).ok()
    });
    let float = || unsigned.parse::<f64>().ok().filter(|number| number.is_finite());
    let integer = prefixed.map(|number| Scalar::Integer(sign * number));
    integer.or_else(|| Some(Scalar::of_float(sign as f64 * float()?)))
}
