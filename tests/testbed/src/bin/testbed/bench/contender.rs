//! Either program, started and scraped in the same way.

use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use testbed::exporter::Exporter;
use testbed::fleet::Fleet;
use testbed::http::get;
use testbed::process::{Process, free_port};
use testbed::scrape::Scrape;
use testbed::wait::{pause, wait_until};

/// The name of the checkpoint's ConfigMaps, in the default namespace.
pub const STATE: &str = "cronjob-exporter-state";
const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum Contender<'a> {
    Ours(&'a Path),
    Peer(&'a Path),
}

pub struct Running {
    pub process: Process,
    pub port: u16,
    /// From its start to the end of the first complete scrape.
    pub startup: Duration,
}

impl Contender<'_> {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ours(_) => "cronjob-exporter",
            Self::Peer(_) => "kube-state-metrics",
        }
    }

    pub fn start(self, kubeconfig: &Path, fleet: &Fleet) -> Running {
        self.start_with(&chart_arguments(STATE), kubeconfig, fleet)
    }

    pub fn start_with(self, arguments: &[String], kubeconfig: &Path, fleet: &Fleet) -> Running {
        let arguments: &Vec<&str> = &arguments.iter().map(String::as_str).collect();
        let port = free_port();
        let (mut command, expected) = match self {
            Self::Ours(binary) => {
                (Exporter::command(binary, kubeconfig, arguments, port), vec![("cronjob_info", fleet.cronjobs)])
            }
            Self::Peer(binary) => {
                let expected =
                    vec![("kube_cronjob_info", fleet.cronjobs), ("kube_job_owner", fleet.cronjobs * fleet.jobs_each)];
                (crate::peer::command(binary, kubeconfig, port), expected)
            }
        };
        let start = Instant::now();
        let process = Process::start(&mut command, &kubeconfig.with_extension(format!("{port}.log")));
        let mut running = Running { process, port, startup: Duration::ZERO };
        loop {
            assert!(start.elapsed().as_secs() < 300, "no complete scrape:\n{}", running.process.log());
            pause(POLL);
            let Some(body) = running.try_scrape() else { continue };
            running.startup = start.elapsed();
            let scrape = inflate(&body);
            if expected.iter().all(|&(metric, count)| scrape.lines(metric, &[]).count() >= count) {
                return running;
            }
        }
    }
}

impl Running {
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    fn try_scrape(&self) -> Option<Vec<u8>> {
        get(&self.url("/metrics"), &[("accept-encoding", "gzip")]).map(|(_, body)| body)
    }

    /// Of this exporter's checkpoint.
    pub fn wait_for_a_save(&self) {
        wait_until("a save of the checkpoint", 180, || self.process.log().contains("saved the checkpoint"));
    }

    /// Compressed, as it arrives.
    pub fn scrape(&self) -> Vec<u8> {
        self.try_scrape().expect("a scrape")
    }
}

/// All that the chart can turn on but TLS and authentication, and the debug log, which tells when it has saved.
pub fn chart_arguments(state: &str) -> Vec<String> {
    let fixed = [
        "serve",
        "--copy-labels=team",
        "--cluster-name=bench",
        "--external-url=https://cronjobs.example",
        "--logs-url=https://logs.example/{namespace}/{job}?from={from}&to={to}",
        "--log-level=debug",
    ];
    fixed.into_iter().map(Into::into).chain([format!("--state-configmap=default/{state}")]).collect()
}

pub fn inflate(body: &[u8]) -> Scrape {
    let mut text = String::new();
    flate2::read::GzDecoder::new(body).read_to_string(&mut text).unwrap();
    Scrape(text)
}
