//! Credentials, and the session that is made from them again when they expire or the connections are in doubt.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{HeaderValue, USER_AGENT};
use hyper::{Request, Response, Uri};
use kube::Config;
use kube::client::ConfigExt;
use kube::client::middleware::{AuthLayer, BaseUriLayer, ExtraHeadersLayer};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use parking_lot::Mutex;
use tokio::time::Instant;
use tower::{ServiceBuilder, ServiceExt};

use super::dial::{Dialer, dialer};
use super::exec::{self, Issued};
use super::pool::Pool;
use super::{ApiError, Body, Pace};

const AGENT: &str = concat!("cronjob-exporter/", env!("CARGO_PKG_VERSION"));
/// However many requests fail at once, they cause one new session, or one attempt at it.
const SHORTEST_SESSION: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default)]
pub struct Credentials {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl Credentials {
    pub(super) async fn config(&self) -> Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        // A YAML error goes on to quote the file, which holds secrets.
        let first_line = |error: KubeconfigError| anyhow!("{}", error.to_string().lines().next().unwrap_or_default());
        let mut config = match &self.kubeconfig {
            Some(path) => {
                let load = async { Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await };
                load.await.map_err(first_line).with_context(|| format!("cannot use the kubeconfig {}", path.display()))?
            }
            None => match Config::from_kubeconfig(&options).await {
                Ok(config) => config,
                Err(error) => Config::incluster().ok().filter(|_| self.context.is_none()).ok_or_else(|| first_line(error)).context(
                    "no usable kubeconfig, and not in a cluster; pass --kubeconfig, set KUBECONFIG, or read files with -f",
                )?,
            },
        };
        config.headers.push((USER_AGENT, HeaderValue::from_static(AGENT)));
        Ok(config)
    }
}

/// One identity, and the connections that carry it.
pub(super) struct Session {
    base: BaseUriLayer,
    auth: Option<AuthLayer>,
    headers: ExtraHeadersLayer,
    pool: Arc<Pool>,
    started: Instant,
    expires: Option<Instant>,
}

impl Session {
    fn new(config: &Config, dialer: Dialer, expires: Option<Instant>) -> Result<Self> {
        Ok(Self {
            base: config.base_uri_layer(),
            auth: config.auth_layer()?,
            headers: config.extra_headers_layer()?,
            pool: Pool::new(dialer),
            started: Instant::now(),
            expires,
        })
    }

    pub async fn send(&self, request: Request<Full<Bytes>>, pace: Pace) -> Result<Response<Body>, ApiError> {
        let pool = self.pool.clone();
        let service = ServiceBuilder::new()
            .layer(&self.base)
            .option_layer(self.auth.as_ref())
            .layer(&self.headers)
            .service_fn(move |request| pool.clone().send(request, pace));
        service.oneshot(request).await.map_err(|error| ApiError::transport(&*error))
    }
}

pub(super) struct Login {
    current: Mutex<Option<Arc<Session>>>,
    /// The API server has refused the credentials, so the plugin must run again.
    rejected: AtomicBool,
    /// Held while a session is made.
    source: tokio::sync::Mutex<Source>,
}

struct Source {
    origin: Origin,
    config: Config,
    issued: Option<Issued>,
    last_failure: Option<(Instant, ApiError)>,
}

enum Origin {
    Credentials(Credentials),
    Dialer(Dialer),
}

impl Login {
    /// Fails at once on credentials that can never work, unless it would take a plugin to tell.
    pub async fn new(credentials: Credentials, config: Config) -> Result<Arc<Self>> {
        let has_plugin = config.auth_info.exec.is_some();
        let login = Self::of(Origin::Credentials(credentials), config);
        if !has_plugin {
            login.session().await.context("cannot use the kubeconfig's credentials")?;
        }
        Ok(login)
    }

    pub fn over(dialer: Dialer) -> Arc<Self> {
        Self::of(Origin::Dialer(dialer), Config::new(Uri::from_static("http://localhost")))
    }

    fn of(origin: Origin, config: Config) -> Arc<Self> {
        let source = Source { origin, config, issued: None, last_failure: None };
        Arc::new(Self { current: Mutex::default(), rejected: AtomicBool::new(false), source: source.into() })
    }

    pub async fn session(self: &Arc<Self>) -> Result<Arc<Session>, ApiError> {
        match self.usable_session() {
            Some(session) => Ok(session),
            // In a task of its own, so that a request that gives up does not end a plugin halfway.
            None => tokio::spawn(self.clone().renew()).await.map_err(|error| ApiError::transport(&error))?,
        }
    }

    pub fn end_session(&self) {
        self.current.lock().take_if(|session| session.started.elapsed() >= SHORTEST_SESSION);
    }

    pub fn note_rejection(&self, session: &Arc<Session>) {
        if self.usable_session().is_some_and(|current| Arc::ptr_eq(&current, session)) {
            self.rejected.store(true, Ordering::Relaxed);
            self.end_session();
        }
    }

    fn usable_session(&self) -> Option<Arc<Session>> {
        self.current.lock().clone().filter(|session| session.expires.is_none_or(|expires| Instant::now() < expires))
    }

    async fn renew(self: Arc<Self>) -> Result<Arc<Session>, ApiError> {
        let mut source = self.source.lock().await;
        if let Some(session) = self.usable_session() {
            return Ok(session);
        }
        if let Some((_, error)) = source.last_failure.as_ref().filter(|(at, _)| at.elapsed() < SHORTEST_SESSION) {
            return Err(error.clone());
        }
        if self.rejected.swap(false, Ordering::Relaxed) {
            source.issued = None;
        }
        let session = source.session().await.map(Arc::new).map_err(|error| ApiError::Login(error.to_string()));
        source.last_failure = session.as_ref().err().map(|error| (Instant::now(), error.clone()));
        *self.current.lock() = session.as_ref().ok().cloned();
        session
    }
}

impl Source {
    async fn session(&mut self) -> Result<Session> {
        let credentials = match &self.origin {
            Origin::Dialer(dialer) => return Session::new(&self.config, dialer.clone(), None),
            Origin::Credentials(credentials) => credentials,
        };
        // Tokens and certificates are rotated. But `kubectl config use-context` must not move a running exporter.
        if let Some(config) = credentials.config().await.ok().filter(|new| new.cluster_url == self.config.cluster_url) {
            self.config = config;
        }
        let mut config = self.config.clone();
        self.issued.take_if(|issued| issued.has_expired());
        if let Some(plugin) = config.auth_info.exec.take() {
            let issued = match self.issued.take() {
                Some(issued) => issued,
                None => exec::run(&plugin).await?,
            };
            self.issued.insert(issued).fill_in(&mut config.auth_info);
        }
        let expires = self.issued.as_ref().and_then(|issued| issued.expires);
        Session::new(&config, dialer(&config)?, expires)
    }
}
