//! Turns a cluster or files into observations.

pub mod cluster;
pub mod files;
mod intake;
mod selector;
pub mod wire;

pub use self::intake::{CopiedLabel, Intake, Shard};
pub use self::selector::parse_selector;
