//! The exporter's metrics about itself.

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{IntCounterVec, IntGaugeVec, Opts};

use crate::model::Resource;
use crate::monitor::Health;
use crate::source::Converter;

const WELL_FORMED: &str = "the names in this file are well formed";

pub fn own_families(health: &Health, converter: &Converter) -> Vec<MetricFamily> {
    let shard = converter.shard.map(|shard| ([shard.index.to_string()], shard.total as i64));
    let namespaces = health.namespaces.iter().map(|(namespace, synced)| ([namespace], i64::from(*synced)));
    let (errors, degradation) = (&health.errors, health.degradation);
    let watch_errors =
        Resource::ALL.iter().map(|resource| ([resource.name()], errors.watches.get(resource).copied().unwrap_or(0)));
    let degraded = [("config", health.config_unusable), ("objects", degradation.objects), ("pods", degradation.pods)];
    let families = [
        gauge(
            "build_info",
            "Always 1. Names the release and its time zone database.",
            ["version", "tzdb"],
            [([env!("CARGO_PKG_VERSION"), &converter.zones.version], 1)],
        ),
        plain(
            "synced",
            "0 before the first sync and while the view is over 45 s old, else 1.",
            Some(health.synced.into()),
        ),
        plain(
            "view_timestamp_seconds",
            "The time, on the API server's clock, that the verdicts are for.",
            health.now.map(|now| now.unix()),
        ),
        gauge("namespace_synced", "Whether this namespace's view is current. Only with -n.", ["namespace"], namespaces),
        gauge("shards", "How many shards there are. Only with --shard.", ["shard"], shard),
        gauge(
            "degraded",
            "1 while --config is unusable, objects are being skipped, or Pods cannot be watched although the right is there, else 0.",
            ["reason"],
            degraded.map(|(reason, holds)| ([reason], holds.into())),
        ),
        counter("watch_errors_total", "Lists, watches and probes that failed.", ["resource"], watch_errors),
        counter(
            "replay_failures_total",
            "Restarts and relists after which Jobs may have been deleted unseen.",
            [],
            [([], errors.replays)],
        ),
        plain(
            "checkpoint_failing",
            "1 while the checkpoint cannot be saved, else 0. Only with a checkpoint.",
            health.checkpoint_failing.map(i64::from),
        ),
        plain(
            "checkpoint_overflow",
            "1 while the checkpoint has no room for all of the history, else 0. Only with a checkpoint.",
            health.checkpoint_failing.map(|_| health.checkpoint_overflow.is_some().into()),
        ),
        counter(
            "checkpoint_errors_total",
            "Checkpoint loads and saves that failed, and checkpoints set aside. Only with a checkpoint.",
            [],
            health.checkpoint_failing.map(|_| ([], errors.checkpoints)),
        ),
    ];
    families.into_iter().flatten().filter(|family| !family.get_metric().is_empty()).collect()
}

pub(super) fn process_families() -> Vec<MetricFamily> {
    cfg_select! {
        target_os = "linux" => prometheus::process_collector::ProcessCollector::for_self().collect(),
        _ => Vec::new(),
    }
}

fn plain(name: &str, help: &str, value: Option<i64>) -> Vec<MetricFamily> {
    gauge::<0, &str>(name, help, [], value.map(|value| ([], value)))
}

fn gauge<const N: usize, V: AsRef<str> + std::fmt::Debug>(
    name: &str,
    help: &str,
    labels: [&str; N],
    samples: impl IntoIterator<Item = ([V; N], i64)>,
) -> Vec<MetricFamily> {
    let gauge = IntGaugeVec::new(Opts::new(name, help).namespace("cronjob_exporter"), &labels).expect(WELL_FORMED);
    samples.into_iter().for_each(|(labels, value)| gauge.with_label_values(&labels).set(value));
    gauge.collect()
}

fn counter<const N: usize>(
    name: &str,
    help: &str,
    labels: [&str; N],
    samples: impl IntoIterator<Item = ([&'static str; N], u64)>,
) -> Vec<MetricFamily> {
    let counter = IntCounterVec::new(Opts::new(name, help).namespace("cronjob_exporter"), &labels).expect(WELL_FORMED);
    samples.into_iter().for_each(|(labels, value)| counter.with_label_values(&labels).inc_by(value));
    counter.collect()
}
