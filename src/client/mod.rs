//! The process's one client of the API server. Errors never carry a response body, which could quote an object.
//!
//! kube reads the kubeconfig and signs requests. The connections are made here, since its client has no HTTP/2.

mod backoff;
mod dial;
mod error;
mod exec;
mod gather;
mod login;
mod pool;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use hyper::http::request::Builder;
use hyper::{Method, Request, Response, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

pub use self::backoff::Backoff;
pub use self::dial::{Dialer, Transport};
pub use self::error::ApiError;
pub use self::login::Credentials;
use self::login::Login;
pub use self::pool::{Body, Pace};

/// etcd refuses objects over 1.5 MiB by default.
pub const MAX_OBJECT_BYTES: usize = 4 << 20;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const PROTOBUF_OR_JSON: &str = "application/vnd.kubernetes.protobuf, application/json";

pub struct Api {
    login: Arc<Login>,
    compression: bool,
    pub url: String,
    /// The context's, or the Pod's own.
    pub default_namespace: String,
}

impl Api {
    /// Reads the credentials. Nothing is sent, and no exec plugin runs, before the first request.
    pub async fn connect(credentials: Credentials) -> anyhow::Result<Self> {
        let config = credentials.config().await?;
        Ok(Self {
            compression: !config.disable_compression,
            url: config.cluster_url.to_string(),
            default_namespace: config.default_namespace.clone(),
            login: Login::new(credentials, config).await?,
        })
    }

    /// A client with no credentials, of whatever the dialer reaches.
    pub fn over(dialer: Dialer) -> Self {
        Self { login: Login::over(dialer), compression: true, url: String::new(), default_namespace: "default".into() }
    }

    /// Later requests go over new connections, which a balancer may give to another server. Those under way go on.
    pub fn reconnect(&self) {
        self.login.end_session();
    }

    /// A list or a watch. The timeout is for the answer's headers.
    pub async fn get_stream(&self, path: &str, pace: Pace, limit: Duration) -> Result<Response<Body>, ApiError> {
        let mut request = Request::get(path).header(ACCEPT, PROTOBUF_OR_JSON);
        if pace == Pace::Prompt && self.compression {
            request = request.header(ACCEPT_ENCODING, "gzip");
        }
        self.send(request, Bytes::new(), pace, limit).await
    }

    pub async fn get_bytes(&self, path: &str) -> Result<Bytes, ApiError> {
        self.exchange(Request::get(path), Bytes::new()).await
    }

    pub async fn get_json<T: DeserializeOwned>(&self, path: &str) -> Result<T, ApiError> {
        serde_json::from_slice(&self.get_bytes(path).await?).or(Err(ApiError::Malformed))
    }

    /// Of the answer, only what `T` asks for is read.
    pub async fn send_json<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        accept: &str,
        body: &impl Serialize,
    ) -> Result<T, ApiError> {
        let request =
            Request::builder().method(method).uri(path).header(CONTENT_TYPE, content_type).header(ACCEPT, accept);
        let body = serde_json::to_vec(body).map_err(|error| ApiError::transport(&error))?;
        serde_json::from_slice(&self.exchange(request, body.into()).await?).or(Err(ApiError::Malformed))
    }

    async fn exchange(&self, request: Builder, body: Bytes) -> Result<Bytes, ApiError> {
        let response = self.send(request, body, Pace::Prompt, REQUEST_TIMEOUT).await?;
        let body = timeout(REQUEST_TIMEOUT, Limited::new(response.into_body(), MAX_OBJECT_BYTES).collect()).await?;
        Ok(body.map_err(|error| ApiError::transport(&*error))?.to_bytes())
    }

    async fn send(
        &self,
        request: Builder,
        body: Bytes,
        pace: Pace,
        limit: Duration,
    ) -> Result<Response<Body>, ApiError> {
        let request = request.body(Full::new(body)).map_err(|error| ApiError::transport(&error))?;
        // Outside the timeout: a plugin may wait for someone to log in with a browser.
        let session = self.login.session().await?;
        let response = timeout(limit, session.send(request, pace)).await??;
        let code = response.status();
        if code.is_success() {
            return Ok(response);
        }
        if code == StatusCode::UNAUTHORIZED {
            self.login.note_rejection(&session);
        }
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        // An HTTP/1.1 connection can be used again only once the body has been read.
        timeout(limit, Limited::new(response.into_body(), MAX_OBJECT_BYTES).collect()).await.ok();
        Err(ApiError::Status { code, retry_after: Duration::from_secs(retry_after.unwrap_or(0)) })
    }
}
