//! Did each Kubernetes CronJob run and succeed when it should have, and if not, why?
//!
//! ```text
//! API server or files ─► source ─► ledger ─► report ─► metrics, web, cli
//!                                    ▲▼
//!                                 checkpoint
//! ```

pub mod alerting;
pub mod check;
pub mod checkpoint;
pub mod cli;
pub mod client;
pub mod explain;
pub mod history;
pub mod json;
pub mod ledger;
pub mod logs_url;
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
pub mod web;
