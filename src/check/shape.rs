//! The fields that a CronJob can have, learnt from k8s-openapi's types.
//!
//! Those types skip unknown fields in silence, but tell a deserializer which ones they know. [`Probe`] feeds them one of
//! everything, and notes what they ask for.

use std::sync::LazyLock;

use k8s_openapi::api::batch::v1::CronJobSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::de::value::{Error, StrDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

/// Good as a time, a quantity and any other text.
const SAMPLE_TEXT: &str = "1970-01-01T00:00:00Z";

#[derive(Debug, Default)]
pub(super) enum Shape {
    /// Such as a quantity, which may be a number or text.
    #[default]
    Any,
    Text,
    Integer,
    Boolean,
    List(Box<Shape>),
    /// With keys of the user's choice.
    Map(Box<Shape>),
    Fields(Vec<(&'static str, Shape)>),
}

pub(super) static CRONJOB: LazyLock<Shape> = LazyLock::new(|| {
    Shape::Fields(vec![
        ("apiVersion", Shape::Text),
        ("kind", Shape::Text),
        ("metadata", shape_of::<ObjectMeta>()),
        ("spec", shape_of::<CronJobSpec>()),
        ("status", Shape::Any),
    ])
});

fn shape_of<T: DeserializeOwned>() -> Shape {
    let mut shape = Shape::Any;
    T::deserialize(Probe(&mut shape)).expect("the samples suit every type in a CronJob");
    shape
}

struct Probe<'a>(&'a mut Shape);

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(SAMPLE_TEXT)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        *self.0 = Shape::Text;
        visitor.visit_str(SAMPLE_TEXT)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        *self.0 = Shape::Boolean;
        visitor.visit_bool(false)
    }

    fn deserialize_i32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_i64(visitor)
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        *self.0 = Shape::Integer;
        visitor.visit_i64(0)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let mut item = Shape::Any;
        let value = visitor.visit_seq(OneItem(Some(&mut item)));
        *self.0 = Shape::List(item.into());
        value
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let mut entries = Entries { keys: &[SAMPLE_TEXT], probed: Vec::new() };
        let value = visitor.visit_map(&mut entries);
        *self.0 = Shape::Map(entries.probed.pop().unwrap_or_default().1.into());
        value
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut entries = Entries { keys: fields, probed: Vec::new() };
        let value = visitor.visit_map(&mut entries);
        *self.0 = Shape::Fields(entries.probed);
        value
    }

    forward_to_deserialize_any! {
        i8 i16 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct tuple tuple_struct enum identifier
        ignored_any
    }
}

struct OneItem<'a>(Option<&'a mut Shape>);

impl<'de> SeqAccess<'de> for OneItem<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.0.take().map(|shape| seed.deserialize(Probe(shape))).transpose()
    }
}

struct Entries {
    keys: &'static [&'static str],
    /// One for each key whose value has been asked for.
    probed: Vec<(&'static str, Shape)>,
}

impl<'de> MapAccess<'de> for Entries {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.keys.get(self.probed.len()).map(|key| seed.deserialize(StrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let mut shape = Shape::Any;
        let value = seed.deserialize(Probe(&mut shape));
        self.probed.push((self.keys[self.probed.len()], shape));
        value
    }
}
