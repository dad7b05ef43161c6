//! The one owner of the ledger. Sources feed it through the methods in `feeding`, and all else reads a [`View`].
//!
//! Each change takes the lock once, and its events are handled in one place, [`Monitor::update`].

mod alerts;
mod checkpoint;
mod feeding;
mod health;
mod history;
mod run_log;
mod settings;

use std::sync::Arc;

use parking_lot::Mutex;
use tracing::{info, warn};

pub use self::checkpoint::Overflow;
pub use self::feeding::{ActiveJob, ExpectedChanges};
use self::health::ScopeState;
pub use self::health::{Degradation, Errors, Health, STALE_AFTER};
pub use self::run_log::RUN_LOG;
use crate::alerting::Alerting;
use crate::ledger::{Config, Event, Ledger, Scope};
use crate::model::Name;
use crate::report::Report;
use crate::settings::Resolver;
use crate::views::Site;

pub struct Monitor {
    state: Mutex<State>,
    /// One scope each, sorted. With none, the one scope is the whole cluster.
    namespaces: Vec<String>,
    scope_count: usize,
    /// Where people reach the status page, with no slash at its end.
    pub external_url: Option<String>,
    site: Arc<Site>,
}

struct State {
    ledger: Ledger,
    settings: Resolver,
    config_unusable: bool,
    alerting: Alerting,
    scopes: Vec<ScopeState>,
    errors: Errors,
    checkpoint_failing: Option<bool>,
    checkpoint_overflow: Option<Overflow>,
}

/// Everything as of one instant.
pub struct View {
    pub health: Health,
    /// By namespace and name; empty until ready.
    pub reports: Vec<Arc<Report>>,
}

impl Monitor {
    pub fn new(mut config: Config) -> Self {
        config.namespaces.sort();
        config.namespaces.dedup();
        let (namespaces, scope_count) = (config.namespaces.clone(), config.namespaces.len().max(1));
        let state = State {
            ledger: Ledger::new(config),
            settings: Resolver::default(),
            config_unusable: false,
            alerting: Alerting::new(namespaces.clone()),
            scopes: vec![ScopeState::default(); scope_count],
            errors: Errors::default(),
            checkpoint_failing: None,
            checkpoint_overflow: None,
        };
        Self { state: Mutex::new(state), namespaces, scope_count, site: Arc::default(), external_url: None }
    }

    /// For a shard that owns none of the listed namespaces. It reads nothing, and is always ready and synced.
    pub fn without_scopes(mut self) -> Self {
        self.state.get_mut().scopes.clear();
        Self { namespaces: Vec::new(), scope_count: 0, ..self }
    }

    pub fn scopes(&self) -> impl Iterator<Item = Scope> + use<> {
        (0..self.scope_count).map(Scope)
    }

    /// None for the whole cluster.
    pub fn namespace(&self, scope: Scope) -> Option<String> {
        self.namespaces.get(scope.0).cloned()
    }

    pub fn health(&self) -> Health {
        self.health_of(&self.state.lock())
    }

    pub fn view(&self) -> View {
        let state = self.state.lock();
        let health = self.health_of(&state);
        View { reports: if health.ready { state.ledger.reports() } else { Vec::new() }, health }
    }

    /// A view of one CronJob, or of none.
    pub fn view_of(&self, name: &Name) -> View {
        let state = self.state.lock();
        let health = self.health_of(&state);
        View { reports: state.ledger.report(name).filter(|_| health.ready).into_iter().collect(), health }
    }

    /// The deleted CronJobs that are still on view.
    pub fn deleted_reports(&self) -> Vec<Arc<Report>> {
        self.state.lock().ledger.deleted_reports()
    }

    /// Every change to the ledger goes through here. Its events are logged outside the lock.
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let events = state.ledger.take_events();
        self.update_alerts(&mut state, &events);
        drop(state);
        events.iter().for_each(|event| log(event, &self.site));
        result
    }
}

fn log(event: &Event, site: &Site) {
    match event {
        Event::Report { report, verdict_changed: true } => {
            let Name { namespace, name } = &report.cronjob.name;
            info!(
                namespace = namespace.as_str(),
                cronjob = name.as_str(),
                verdict = report.verdict(),
                "verdict changed"
            );
        }
        Event::Settled(settled) => run_log::write(settled, site),
        Event::Report { .. } | Event::Deleted(_) => {}
        Event::ControllerOffset(seconds) => warn!(
            "CronJobs with no timeZone run at UTC{}{:02}:{:02}; --controller-time-zone would add that zone's daylight-saving rules",
            if *seconds < 0 { '-' } else { '+' },
            seconds.abs() / 3600,
            seconds.abs() / 60 % 60,
        ),
    }
}
