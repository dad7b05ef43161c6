//! What an object says of itself, kept so that settings can be resolved again when a Namespace or an override changes.

use super::settings::{Annotation, MAX_LABEL_LENGTH, MOST_LISTED, looks_like_ours};

/// Keys and values in one allocation, or in none if there are none. Each is followed by [`END`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pairs(Box<str>);

const END: char = '\0';
/// A value that is cut to this is still too long to be usable.
const KEPT_BYTES: usize = MAX_LABEL_LENGTH + char::MAX.len_utf8();

impl Pairs {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut parts = self.0.split_terminator(END);
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|&(other, _)| other == key).map(|(_, value)| value)
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Pairs {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        let mut packed = String::new();
        for part in pairs.into_iter().flat_map(<[&str; 2]>::from) {
            let kept = &part[..part.floor_char_boundary(KEPT_BYTES)];
            if kept.contains(END) {
                // Another control character, so that what was unusable stays so.
                packed.push_str(&kept.replace(END, "\x01"));
            } else {
                packed.push_str(kept);
            }
            packed.push(END);
        }
        Self(packed.into())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declared {
    pub labels: Pairs,
    /// The exporter's, and with no value, keys that look like a slip for one of them.
    pub annotations: Pairs,
}

impl Declared {
    pub fn new<'a>(
        labels: impl IntoIterator<Item = (&'a str, &'a str)>,
        annotations: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let (ours, slips): (Vec<_>, Vec<_>) = annotations
            .into_iter()
            .filter(|(key, _)| looks_like_ours(key))
            .partition(|(key, _)| Annotation::named(key).is_some());
        let ours = ours.into_iter().map(|(key, value)| (key, value.trim()));
        let slips = slips.into_iter().take(MOST_LISTED).map(|(key, _)| (key, ""));
        Self { labels: labels.into_iter().collect(), annotations: ours.chain(slips).collect() }
    }
}
