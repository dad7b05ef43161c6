//! The one probe of the whole process. It gives the time, and tells whether the API server can reach its storage.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use hyper::StatusCode;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use tracing::{debug, warn};

use super::clock::{Agreement, Reading, ServerClock};
use super::{Cluster, Failure, Query};
use crate::client::{ApiError, Backoff};
use crate::model::Resource;
use crate::monitor::STALE_AFTER;
use crate::time::{Seconds, Time, exact};

/// Five requests a minute, and two may fail before the view is out of date.
const PROBE_INTERVAL: Duration = Duration::from_secs(12);
/// However many watchers ask for a probe.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
/// For two answers in a row whose dates agree.
const FIRST_READINGS: usize = 5;

/// What a consistent read says about the cluster as a whole.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    /// Of the Jobs.
    pub revision: u64,
    /// The API server's time when the request was sent.
    pub time: Time,
    pub sent: Instant,
    /// The answer's date was far from `time`, so nothing may be concluded from an absence.
    pub disputed: bool,
}

/// How the API server is doing. Each count goes up when something happens that watchers or scopes must act on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Link {
    /// While it is not, only the probe asks.
    pub answering: bool,
    /// Earlier probes are void, since time may have passed unseen after them.
    pub gaps: u64,
    /// The connections are in doubt, so watches are opened again.
    pub reconnects: u64,
    /// Storage was out of reach for so long that it may have been restored, so all is listed again.
    pub outages: u64,
    /// Storage has gone back, so no position means anything.
    pub restores: u64,
}

#[derive(Default)]
pub(super) struct Prober {
    pub link: watch::Sender<Link>,
    /// The newest, unless it is void.
    pub probes: watch::Sender<Option<Probe>>,
    wanted: Notify,
    clock: Mutex<Option<ServerClock>>,
    /// Of all that probes and Job watches have shown.
    newest_revision: AtomicU64,
    /// The scope in whose namespace the probe was last allowed.
    scope: AtomicUsize,
}

impl Prober {
    /// The API server's time at that instant.
    pub fn time_at(&self, instant: Instant) -> Time {
        self.clock.lock().as_ref().map_or(Time::EPOCH, |clock| clock.time_at(instant))
    }

    pub fn note_revision(&self, revision: u64) {
        self.newest_revision.fetch_max(revision, Ordering::Relaxed);
    }

    /// Brings the next probe forward.
    pub fn hurry(&self) {
        self.wanted.notify_one();
    }

    pub async fn run(&self, cluster: &Cluster) {
        let mut backoff = Backoff::default();
        let mut last_success = Instant::now();
        loop {
            match self.probe(cluster).await {
                Ok(_) => {
                    last_success = Instant::now();
                    backoff.reset();
                    sleep(SHORTEST_INTERVAL).await;
                    timeout(PROBE_INTERVAL - SHORTEST_INTERVAL, self.wanted.notified()).await.ok();
                }
                Err(failure) => {
                    warn!("{failure}");
                    cluster.monitor.count_watch_error(Resource::Jobs);
                    self.note_gap(cluster);
                    if !failure.error.is_refusal() {
                        cluster.api.reconnect();
                        self.link.send_modify(|link| {
                            link.reconnects += 1;
                            link.outages += u64::from(last_success.elapsed() > STALE_AFTER);
                        });
                    }
                    backoff.wait(&failure.error).await;
                }
            }
        }
    }

    /// Probes once, and tells everyone if that succeeds.
    pub async fn probe(&self, cluster: &Cluster) -> Result<Probe, Failure> {
        // Taken first, since a watch may overtake the answer.
        let seen = self.newest_revision.load(Ordering::Relaxed);
        let (revision, reading) = self.read_in_any_scope(cluster).await?;
        if self.clock.lock().is_none() {
            let trusted = self.second_opinion(cluster, reading).await?;
            *self.clock.lock() = Some(ServerClock::new(trusted));
        }
        let agreement = self.clock.lock().as_mut().map_or(Agreement::Agreed, |clock| clock.read(reading));
        match agreement {
            Agreement::Agreed => {}
            Agreement::Disputed(shift) => warn!("ignoring the API server's Date, which is {}", describe(shift)),
            Agreement::Adopted(shift) => {
                warn!("the API server's clock has stayed {}, and counts from now on", describe(shift));
                self.note_gap(cluster);
            }
        }
        // A watch from a revision in the future stays open and says nothing.
        if revision < seen {
            warn!("the cluster has gone back from revision {seen} to {revision}; listing again");
            self.newest_revision.store(0, Ordering::Relaxed);
            self.note_gap(cluster);
            self.link.send_modify(|link| (link.reconnects, link.restores) = (link.reconnects + 1, link.restores + 1));
        }
        self.note_revision(revision);
        let disputed = matches!(agreement, Agreement::Disputed(_));
        let probe = Probe { revision, time: self.time_at(reading.sent), sent: reading.sent, disputed };
        debug!(revision, time = %probe.time, "probed");
        self.link.send_if_modified(|link| !std::mem::replace(&mut link.answering, true));
        self.probes.send_replace(Some(probe));
        Ok(probe)
    }

    /// The controller may have been as cut off as we were, so slots get their grace anew.
    fn note_gap(&self, cluster: &Cluster) {
        cluster.monitor.scopes().for_each(|scope| cluster.monitor.mark_gap(scope));
        self.probes.send_replace(None);
        self.link.send_modify(|link| (link.answering, link.gaps) = (false, link.gaps + 1));
    }

    /// There is nothing yet to set the first date against, but another one.
    async fn second_opinion(&self, cluster: &Cluster, mut previous: Reading) -> Result<Reading, Failure> {
        for _ in 1..FIRST_READINGS {
            let (_, reading) = self.read_in_any_scope(cluster).await?;
            if previous.agrees_with(reading) {
                return Ok(reading);
            }
            previous = reading;
        }
        Ok(previous)
    }

    /// One forbidden namespace must not stop the probe.
    async fn read_in_any_scope(&self, cluster: &Cluster) -> Result<(u64, Reading), Failure> {
        let namespaces: Vec<_> = cluster.monitor.scopes().map(|scope| cluster.monitor.namespace(scope)).collect();
        let first = self.scope.load(Ordering::Relaxed);
        let mut index = first;
        loop {
            let (query, sent) = (Query::new(Resource::Jobs, namespaces.get(index).cloned().flatten()), Instant::now());
            let next = (index + 1) % namespaces.len().max(1);
            match query.probe(&cluster.api).await {
                Ok(stored) => {
                    self.scope.store(index, Ordering::Relaxed);
                    let date = stored.date.ok_or_else(|| Failure::new(&query, ApiError::NoDate))?;
                    return Ok((stored.revision, Reading { date, sent, received: Instant::now() }));
                }
                Err(error) if error.is(StatusCode::FORBIDDEN) && next != first => index = next,
                Err(error) => return Err(Failure::new(&query, error)),
            }
        }
    }
}

fn describe(shift: Seconds) -> String {
    format!("{} {}", exact(shift.abs()), if shift > 0 { "ahead" } else { "behind" })
}
