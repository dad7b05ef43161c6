//! One log line for each slot or run that is settled: the record that outlasts the history, in the user's log store.

use tracing::info;

use crate::ledger::Settled;
use crate::views::Site;
use crate::views::rows::RunRow;

/// The lines have a target of their own, so that `--run-log` decides on them and `--log-level` does not.
pub const RUN_LOG: &str = "run_log";

/// A field that is not known is left out.
pub(super) fn write(settled: &Settled, site: &Site) {
    if !tracing::enabled!(target: RUN_LOG, tracing::Level::INFO) {
        return;
    }
    let row = RunRow::new(&settled.cronjob, &settled.entry, site, settled.entry.time);
    let is_stretch = settled.count > 1;
    info!(
        target: RUN_LOG,
        id = settled.id(),
        cluster = row.cluster.as_deref(),
        namespace = row.namespace.as_str(),
        cronjob = row.cronjob.as_str(),
        outcome = row.outcome.as_str(),
        job = row.job.as_deref(),
        slot = row.slot.map(display),
        first_slot = is_stretch.then(|| display(settled.first)),
        count = settled.count,
        manual = row.manual,
        started = row.started.map(display),
        ended = row.ended.map(display),
        duration_seconds = row.duration_seconds,
        reason = row.reason.as_deref(),
        attempts = row.attempts,
        cause = row.cause.as_deref(),
        exit_code = row.exit_code,
        container = row.container.as_deref(),
        node = row.node.as_deref(),
        disruption = row.disruption.as_deref(),
        logs_url = row.logs_url.as_deref(),
        corrects = settled.corrects.then_some(true),
        "run settled"
    );
}
