//! Turns a cluster or files into observations.

pub mod cluster;
mod config;
mod convert;
mod evidence;
pub mod files;
pub mod wire;

pub use self::config::ConfigFile;
pub use self::convert::{Converter, Shard, pod};
