//! Did each Kubernetes CronJob run and succeed when it should have, and if not, why?
//!
//! `docs/architecture.md` shows how the modules fit together. Those that are public are so for the tests.

pub mod alerting;
pub mod check;
pub mod checkpoint;
pub mod cli;
pub mod client;
pub mod explain;
pub mod history;
mod json;
pub mod ledger;
mod logs_url;
mod manifest;
pub mod metrics;
pub mod model;
pub mod monitor;
pub mod report;
pub mod schedule;
pub mod server;
pub mod settings;
pub mod source;
pub mod time;
pub mod views;
mod web;
