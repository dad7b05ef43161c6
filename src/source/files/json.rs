//! Feeds JSON to a [`Tree`]. JSON is YAML too, but its own parser is many times faster and needs no whole text.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use compact_str::{CompactString, ToCompactString};
use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::Flaw;
use super::tree::{Collection, Tree};
use crate::manifest::{Node, Scalar, Value};

/// Whether a text that starts so is JSON, and not YAML in flow style.
pub(super) fn is_json(start: &[u8]) -> bool {
    let mut symbols = start.iter().filter(|byte| !byte.is_ascii_whitespace()).skip_while(|&&byte| byte == b'[');
    symbols.next() == Some(&b'{') && symbols.next() == Some(&b'"')
}

pub(super) fn parse(text: impl BufRead, tree: &mut Tree) -> Result<(), Flaw> {
    let line = Cell::new(0);
    let lines = Lines { text, line: &line, starts_line: true };
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(lines));
    let mut reader = Reader { tree, line: &line, flaw: None };
    // One file may hold many values in a row.
    while parser.end().is_err() {
        if let Err(error) = (Next { reader: &mut reader, key: None }).deserialize(&mut parser) {
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
            return Err(reader.flaw.unwrap_or_else(|| Flaw::at(line.get(), cause)));
        }
    }
    Ok(())
}

/// Gives at most one line for each read, so that `line` is the one that the parser is on.
struct Lines<'a, R> {
    text: R,
    line: &'a Cell<u32>,
    starts_line: bool,
}

impl<R: BufRead> Read for Lines<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let available = self.text.fill_buf()?;
        let available = &available[..available.len().min(buffer.len())];
        if available.is_empty() {
            return Ok(0);
        }
        let newline = memchr::memchr(b'\n', available);
        let length = newline.map_or(available.len(), |index| index + 1);
        // Most of what kubectl prints is indentation, which the parser would take a byte at a time.
        let spaces = available[..length - 1].iter().take_while(|&&byte| byte == b' ');
        let piece = &available[if self.starts_line { spaces.count() } else { 0 }..length];
        let given = piece.len();
        buffer[..given].copy_from_slice(piece);
        self.line.set(self.line.get().saturating_add(self.starts_line.into()));
        self.starts_line = newline.is_some();
        self.text.consume(length);
        Ok(given)
    }
}

struct Reader<'a, 'sink> {
    tree: &'a mut Tree<'sink>,
    line: &'a Cell<u32>,
    /// What stopped the tree. The parser's own errors carry only text.
    flaw: Option<Flaw>,
}

impl Reader<'_, '_> {
    fn keep_flaw<E: Error>(&mut self, result: Result<(), Flaw>) -> Result<(), E> {
        result.map_err(|flaw| E::custom(self.flaw.insert(flaw)))
    }

    fn add<E: Error>(&mut self, node: Node) -> Result<(), E> {
        let added = self.tree.add(node);
        self.keep_flaw(added)
    }

    fn close<E: Error>(&mut self) -> Result<(), E> {
        let node = self.tree.close();
        self.add(node)
    }
}

/// The next value, with its key and the key's line if it is in a map.
struct Next<'r, 'a, 'sink> {
    reader: &'r mut Reader<'a, 'sink>,
    key: Option<(CompactString, u32)>,
}

impl Next<'_, '_, '_> {
    fn place(&mut self) -> (CompactString, u32) {
        self.key.take().unwrap_or_else(|| (CompactString::default(), self.reader.line.get()))
    }

    fn add<E: Error>(mut self, value: Value) -> Result<(), E> {
        let (key, line) = self.place();
        self.reader.add(Node { key, line, value })
    }

    fn open<E: Error>(&mut self, collection: Collection) -> Result<(), E> {
        let (key, line) = self.place();
        let opened = self.reader.tree.open(key, line, collection);
        self.reader.keep_flaw(opened)
    }
}

impl<'de> DeserializeSeed<'de> for Next<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        // Most of a dump is managedFields, of which only the keys of `f:spec` are ever read.
        if self.key.as_ref().is_some_and(|(key, _)| key.starts_with("f:") && key != "f:spec") {
            deserializer.deserialize_ignored_any(IgnoredAny)?;
            return self.add(Value::Null);
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Next<'_, '_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.add(Value::Null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.add(Value::Scalar(Scalar::Boolean(value), value.to_compact_string()))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.add(Value::Scalar(Scalar::Integer(value), value.to_compact_string()))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.add(Value::Scalar(i64::try_from(value).map_or(Scalar::Float, Scalar::Integer), value.to_compact_string()))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        self.add(Value::Scalar(Scalar::of_float(value), value.to_compact_string()))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.add(Value::Scalar(Scalar::Text, text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.open(Collection::List)?;
        while items.next_element_seed(Next { reader: self.reader, key: None })?.is_some() {}
        self.reader.close()
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        self.open(Collection::Map)?;
        while let Some(key) = map.next_key()? {
            let key = Some((key, self.reader.line.get()));
            map.next_value_seed(Next { reader: self.reader, key })?;
        }
        self.reader.close()
    }
}
