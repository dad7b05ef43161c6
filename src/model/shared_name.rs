//! A name that many records have, such as a node's or a container's, and that is kept once.

use std::collections::HashSet;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use compact_str::CompactString;
use parking_lot::Mutex;

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct SharedName(Arc<CompactString>);

impl From<&str> for SharedName {
    fn from(name: &str) -> Self {
        static NAMES: LazyLock<Mutex<HashSet<Arc<CompactString>>>> = LazyLock::new(Mutex::default);
        let (mut names, name) = (NAMES.lock(), CompactString::from(name));
        if let Some(known) = names.get(&name) {
            return Self(known.clone());
        }
        // Nodes come and go, so the set drops the names that nobody has before it grows.
        if names.len() == names.capacity() {
            names.retain(|name| Arc::strong_count(name) > 1);
            let in_use = names.len();
            names.reserve(in_use);
        }
        let name = Arc::new(name);
        names.insert(name.clone());
        Self(name)
    }
}

impl Deref for SharedName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SharedName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self)
    }
}
