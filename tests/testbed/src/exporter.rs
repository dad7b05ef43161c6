//! The exporter as a child process.

use std::path::Path;
use std::process::Command;

use crate::http::get_text;
use crate::process::{Process, free_port};
use crate::scrape::Scrape;
use crate::wait::{wait_for, wait_until};

pub struct Exporter {
    pub process: Process,
    pub port: u16,
}

impl Exporter {
    /// The command that serves on a port of loopback.
    pub fn command(binary: &Path, kubeconfig: &Path, arguments: &[&str], port: u16) -> Command {
        let mut command = Command::new(binary);
        command.args(arguments).arg("--kubeconfig").arg(kubeconfig).arg(format!("--listen=127.0.0.1:{port}"));
        command
    }

    /// Does not wait for it.
    pub fn launch(binary: &Path, kubeconfig: &Path, arguments: &[&str], port: u16) -> Self {
        let log = kubeconfig.with_extension(format!("{}.log", fastrand::u32(..)));
        Self { process: Process::start(&mut Self::command(binary, kubeconfig, arguments, port), &log), port }
    }

    pub fn start(binary: &Path, kubeconfig: &Path, arguments: &[&str]) -> Self {
        Self::launch(binary, kubeconfig, arguments, free_port()).ready()
    }

    #[track_caller]
    pub fn ready(self) -> Self {
        wait_until("the exporter to be ready", 90, || get_text(&self.url("/readyz")).is_some());
        self
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn scrape(&self) -> Scrape {
        Scrape(get_text(&self.url("/metrics")).expect("a scrape"))
    }

    /// Returns the first scrape of which it holds.
    #[track_caller]
    pub fn wait_until(&self, what: &str, seconds: u64, holds: impl Fn(&Scrape) -> bool) -> Scrape {
        wait_for(what, seconds, || get_text(&self.url("/metrics")).map(Scrape).filter(&holds))
    }

    #[track_caller]
    pub fn wait_for_problems(&self, cronjob: &str, problems: &[&str]) -> Scrape {
        let has_them =
            |scrape: &Scrape| scrape.of(cronjob, "healthy").is_some() && scrape.problems(cronjob) == problems;
        self.wait_until(&format!("{cronjob} to have the problems {problems:?}"), 120, has_them)
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        if std::thread::panicking() && !crate::wait::is_interrupted() {
            let scrape = Scrape(get_text(&self.url("/metrics")).unwrap_or_default());
            let series: Vec<&str> = scrape.series().filter(|line| !line.contains("_seconds")).take(100).collect();
            eprintln!("The exporter's log:\n{}\nIts last scrape:\n{}", self.process.log(), series.join("\n"));
        }
    }
}
