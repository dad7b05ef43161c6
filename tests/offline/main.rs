//! The tests that need nothing but Rust.

mod alerting;
mod api;
mod cases;
mod check;
mod checkpoint;
mod causes;
mod cli;
mod cluster;
mod deadlines;
mod docs;
mod explain;
mod files;
mod frames;
mod gate;
mod history;
mod ledger;
mod remote;
mod schedule;
mod server;
mod settings;
mod simulator;
mod status;
mod story;
mod support;
mod web;
