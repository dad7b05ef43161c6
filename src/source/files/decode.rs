//! Reads the wire types from nodes. A flaw names the field and its line.

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::Flaw;
use crate::manifest::{Node, Scalar, Value, entry};

pub(super) fn decode<T: DeserializeOwned>(node: &Node) -> Result<T, Flaw> {
    T::deserialize(Decoder(node)).map_err(|flaw| locate(flaw, node))
}

/// The innermost node is the first to be asked, and keeps its claim.
fn locate(flaw: Flaw, node: &Node) -> Flaw {
    match flaw.line {
        Some(_) => flaw,
        None if node.key.is_empty() => Flaw::at(node.line, flaw.cause),
        None => Flaw::at(node.line, format!("{:.80}: {:.200}", node.key, flaw.cause)),
    }
}

/// It takes a scalar as whatever type is asked for, where its text allows that. `check` is the one to be strict.
struct Decoder<'a>(&'a Node);

impl<'de> Deserializer<'de> for Decoder<'_> {
    type Error = Flaw;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        match &self.0.value {
            Value::Null => visitor.visit_unit(),
            Value::Scalar(Scalar::Boolean(value), _) => visitor.visit_bool(*value),
            Value::Scalar(Scalar::Integer(value), _) => visitor.visit_i64(*value),
            Value::Scalar(Scalar::Text | Scalar::Float, text) => visitor.visit_str(text),
            Value::List(items) => visitor.visit_seq(Children::new(&mut items.iter())),
            Value::Map(entries) => visitor.visit_map(Children::new(&mut entries.iter())),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        match self.0.value {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        match self.0.text() {
            Some(text) => visitor.visit_str(text),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        match self.0.text().and_then(|text| text.parse().ok()).or(self.0.placeholder().map(|_| false)) {
            Some(value) => visitor.visit_bool(value),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        match &self.0.value {
            // Every check of a number then takes it for set, and finds at worst a fault of the placeholder itself.
            Value::Scalar(Scalar::Text, _) if self.0.placeholder().is_some() => visitor.visit_i64(i32::MAX.into()),
            Value::Scalar(Scalar::Text, text) if let Ok(value) = text.parse() => visitor.visit_i64(value),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_i32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        self.deserialize_i64(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        match &self.0.value {
            Value::List(items) => visitor.visit_seq(Children::new(&mut items.iter().filter(|item| is_given(item)))),
            _ => Err(Flaw::custom("expected a list")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Flaw> {
        let Value::Map(entries) = &self.0.value else { return Err(Flaw::custom("expected a mapping")) };
        visitor.visit_map(Children::new(&mut fields.iter().filter_map(|field| entry(entries, field))))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        i8 i16 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct map
        enum identifier
    }
}

fn is_given(node: &Node) -> bool {
    !matches!(node.value, Value::Null)
}

struct Children<'a, 'node> {
    rest: &'a mut dyn Iterator<Item = &'node Node>,
    /// The entry whose key has been read.
    current: Option<&'node Node>,
}

impl<'a, 'node> Children<'a, 'node> {
    fn new(rest: &'a mut dyn Iterator<Item = &'node Node>) -> Self {
        Self { rest, current: None }
    }
}

impl<'de> SeqAccess<'de> for Children<'_, '_> {
    type Error = Flaw;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Flaw> {
        self.rest.next().map(|item| seed.deserialize(Decoder(item)).map_err(|flaw| locate(flaw, item))).transpose()
    }
}

impl<'de> MapAccess<'de> for Children<'_, '_> {
    type Error = Flaw;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Flaw> {
        self.current = self.rest.next();
        self.current.map(|entry| seed.deserialize(StrDeserializer::new(&entry.key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Flaw> {
        let entry = self.current.take().expect("serde reads a key before its value");
        seed.deserialize(Decoder(entry)).map_err(|flaw| locate(flaw, entry))
    }
}
