use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use testbed::api::Api;
use testbed::control_plane::ControlPlane;
use testbed::exporter::Exporter;
use testbed::http::get_text;
use testbed::kubelet::Kubelet;
use testbed::process::run;
use testbed::scrape::Scrape;
use testbed::wait::{Repeating, pause_seconds, wait_until};

pub fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_cronjob-exporter"))
}

/// A control plane on which Jobs run.
pub struct Cluster {
    pub kubelet: Kubelet,
    pub api: Api,
    pub plane: ControlPlane,
}

impl Cluster {
    pub fn start() -> Self {
        let plane = ControlPlane::start();
        Self { kubelet: Kubelet::start(&plane.api), api: plane.api.clone(), plane }
    }

    pub fn exporter(&self, arguments: &[&str]) -> Exporter {
        Exporter::start(binary(), &self.plane.admin_kubeconfig(), arguments)
    }

    /// What a command prints.
    #[track_caller]
    pub fn command(&self, arguments: &[&str]) -> String {
        run(Command::new(binary()).args(arguments).arg("--kubeconfig").arg(self.plane.admin_kubeconfig()), "")
    }

    /// Suspends CronJobs of the default namespace, and waits until their last runs have ended and been removed.
    pub fn stop(&self, cronjobs: &[&str]) {
        cronjobs.iter().for_each(|name| self.api.suspend("default", name, true));
        pause_seconds(3);
        wait_until("the last runs to end", 90, || {
            cronjobs.iter().all(|name| self.api.made_by("jobs", name).is_empty())
        });
    }
}

/// Scrapes all the time, and remembers each problem of a CronJob that should have none.
pub struct FalseProblems {
    seen: Arc<Mutex<Vec<String>>>,
    _scraping: Repeating,
}

impl FalseProblems {
    pub fn watch(exporter: &Exporter, cronjob: &'static str) -> Self {
        let (url, seen) = (exporter.url("/metrics"), Arc::<Mutex<Vec<String>>>::default());
        let found = seen.clone();
        // An exporter that does not answer has not shown that there is no problem.
        let problems =
            move || get_text(&url).map_or(vec!["a scrape failed".into()], |text| Scrape(text).problems(cronjob));
        let scrape = move || found.lock().unwrap().extend(problems());
        Self { seen, _scraping: Repeating::every(Duration::from_millis(300), scrape) }
    }

    #[track_caller]
    pub fn assert_none(self) {
        assert_eq!(self.seen.lock().unwrap().clone(), [""; 0], "a healthy CronJob had problems");
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

pub fn view_time(scrape: &Scrape) -> i64 {
    scrape.find("cronjob_exporter_view_timestamp_seconds", &[]).unwrap_or(0.0) as i64
}

/// Waits until the exporter has confirmed its view up to this moment.
#[track_caller]
pub fn caught_up(exporter: &Exporter) -> Scrape {
    let now = testbed::unix_now();
    exporter.wait_until("the view to catch up", 60, |scrape| scrape.is_synced() && view_time(scrape) >= now)
}
