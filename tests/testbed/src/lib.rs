//! A real control plane, Prometheus and Alertmanager on loopback, for the tests, the demo and the benchmarks.
//!
//! Everything panics when it cannot do its job, and stops what it started when it is dropped.

pub mod alertmanager;
pub mod api;
pub mod balancer;
pub mod browser;
pub mod control_plane;
pub mod dashboards;
pub mod exporter;
pub mod fleet;
pub mod http;
pub mod kubelet;
pub mod objects;
pub mod process;
pub mod prometheus;
pub mod proxy;
pub mod scrape;
pub mod vmalert;
pub mod wait;

use std::path::{Path, PathBuf};

/// A path in the repository.
pub fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the testbed is in tests/").join(relative)
}

pub fn unix_now() -> i64 {
    jiff::Timestamp::now().as_second()
}
