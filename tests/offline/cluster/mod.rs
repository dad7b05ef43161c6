//! Lists, watches and replays against a fake API server. Time is tokio's paused clock, so nothing really waits.

mod api_server;
mod cost;
mod faults;
mod restarts;
mod reviews;
mod storage;

use std::cell::RefCell;
use std::sync::{Arc, Once};
use std::time::Duration;

use cronjob_exporter::ledger::Config;
use cronjob_exporter::metrics;
use cronjob_exporter::model::Outcome;
use cronjob_exporter::monitor::Monitor;
use cronjob_exporter::report::Report;
use cronjob_exporter::source::Converter;
use cronjob_exporter::source::cluster::Cluster;
use testbed::scrape::Scrape;
use tokio::task::{JoinHandle, LocalSet, spawn_local};
use tokio::time::{Instant, sleep};

use self::api_server::Fake;

thread_local!(static LOG: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });

struct ThreadLog;

impl std::io::Write for ThreadLog {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        LOG.with_borrow_mut(|log| log.write(bytes))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// What this test has logged.
fn log() -> String {
    LOG.with_borrow(|log| String::from_utf8_lossy(log).into())
}

fn scenario(play: impl AsyncFnOnce(Fake)) {
    static LOGGING: Once = Once::new();
    LOGGING.call_once(|| tracing_subscriber::fmt().without_time().with_writer(|| ThreadLog).init());
    LOG.take();
    fastrand::seed(1);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    LocalSet::new().block_on(&runtime, async { play(Fake::default()).await });
}

async fn pass(seconds: u64) {
    sleep(Duration::from_secs(seconds)).await;
}

fn monitor(namespaces: &[String]) -> Arc<Monitor> {
    Arc::new(Monitor::new(Config { namespaces: namespaces.into(), ..Config::default() }))
}

fn cluster(fake: &Fake, monitor: &Arc<Monitor>) -> Cluster {
    Cluster::new(fake.api(), monitor.clone(), Arc::default(), String::new())
}

struct Exporter {
    monitor: Arc<Monitor>,
    task: JoinHandle<()>,
}

impl Exporter {
    fn launch(fake: &Fake, monitor: Arc<Monitor>) -> Self {
        let cluster = cluster(fake, &monitor);
        Self { monitor, task: spawn_local(async move { cluster.follow().await }) }
    }

    async fn start(fake: &Fake) -> Self {
        Self::launch(fake, monitor(&[])).ready().await
    }

    async fn ready(self) -> Self {
        self.within(60, "readiness", |exporter| exporter.monitor.health().ready).await;
        self
    }

    /// Looks ten times a second.
    async fn within(&self, seconds: u64, what: &str, holds: impl Fn(&Self) -> bool) {
        let end = Instant::now() + Duration::from_secs(seconds);
        while !holds(self) {
            assert!(Instant::now() < end, "waited {seconds} s for {what}");
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// Lets time pass, and checks all the while.
    async fn throughout(&self, seconds: u64, what: &str, holds: impl Fn(&Self) -> bool) {
        for second in 0..seconds {
            assert!(holds(self), "after {second} s it is not so that {what}");
            pass(1).await;
        }
    }

    fn is_synced(&self) -> bool {
        self.monitor.health().synced
    }

    fn report(&self, name: &str) -> Arc<Report> {
        let reports = self.monitor.view().reports;
        reports.into_iter().find(|report| report.cronjob.name.name == name).expect("a report")
    }

    fn is_healthy(&self, name: &str) -> bool {
        self.report(name).problems.is_empty()
    }

    /// Each outcome that has been counted, with how often.
    fn counts(&self, name: &str) -> Vec<(Outcome, u64)> {
        let counts = Outcome::ALL.iter().copied().zip(self.report(name).counters.scheduled);
        counts.filter(|&(_, count)| count > 0).collect()
    }

    /// One of the exporter's own metrics, without its prefix.
    fn metric(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let text = metrics::scrape(&self.monitor, &Converter::default(), false).flatten().collect();
        Scrape(String::from_utf8(text).unwrap()).find(&format!("cronjob_exporter_{name}"), labels).expect(name)
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        self.task.abort();
        if std::thread::panicking() {
            eprintln!("The exporter's log:\n{}", log());
        }
    }
}
