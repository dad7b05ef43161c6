//! Turns a cluster or files into observations.

pub mod cluster;
mod convert;
pub mod files;
mod selector;
pub mod wire;

pub use self::convert::{Converter, CopiedLabel, Shard, pod};
pub use self::selector::parse_selector;
