//! Requests to the API server. Errors never carry a response body, which could quote an object.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use hyper::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderValue, RETRY_AFTER, USER_AGENT};
use hyper::{Method, Request, Response, StatusCode};
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::frames::{MAX_OBJECT_BYTES, Malformed};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const AGENT: &str = concat!("cronjob-exporter/", env!("CARGO_PKG_VERSION"));

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("the API server answered {code}")]
    Status { code: StatusCode, retry_after: Duration },
    #[error("the API server did not answer in time")]
    Timeout,
    #[error("cannot talk to the API server: {0}")]
    Transport(String),
    #[error("the API server's answer was cut off or unreadable")]
    Malformed,
    #[error("the API server's cache is behind its storage")]
    Stale,
    #[error("the cluster has gone back to an earlier revision")]
    Rewound,
}

impl ApiError {
    pub fn is(&self, status: StatusCode) -> bool {
        matches!(self, Self::Status { code, .. } if *code == status)
    }

    pub(super) fn transport(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Transport(std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string())
    }
}

impl From<Malformed> for ApiError {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

impl From<tokio::time::error::Elapsed> for ApiError {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Timeout
    }
}

#[derive(Clone, Debug, Default)]
pub struct Credentials {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl Credentials {
    async fn config(&self) -> anyhow::Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        // A YAML error goes on to quote the file, which holds secrets.
        let first_line =
            |error: kube::config::KubeconfigError| anyhow!("{}", error.to_string().lines().next().unwrap_or_default());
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
        config.default_retry = false;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        config.headers.push((USER_AGENT, HeaderValue::from_static(AGENT)));
        Ok(config)
    }
}

pub struct Api {
    credentials: Credentials,
    client: Mutex<Client>,
    compression: bool,
    pub url: String,
    /// The context's, or the Pod's own.
    pub default_namespace: String,
}

impl Api {
    pub async fn connect(credentials: Credentials) -> anyhow::Result<Self> {
        let config = credentials.config().await?;
        Ok(Self {
            credentials,
            compression: !config.disable_compression,
            url: config.cluster_url.to_string(),
            default_namespace: config.default_namespace.clone(),
            client: Mutex::new(config.try_into().context("cannot use the kubeconfig's credentials")?),
        })
    }

    /// Drops pooled connections, which may be dead, and reads the credentials again, which may have been rotated.
    pub async fn reconnect(&self) {
        if let Ok(fresh) = Self::connect(self.credentials.clone()).await {
            *self.client.lock() = fresh.client.into_inner();
        }
    }

    pub(super) async fn get_protobuf(
        &self,
        path: &str,
        compress: bool,
        patience: Duration,
    ) -> Result<Response<Body>, ApiError> {
        let mut request = Request::get(path).header(ACCEPT, PROTOBUF);
        if compress && self.compression {
            request = request.header(ACCEPT_ENCODING, "gzip");
        }
        timeout(patience, self.send(request, Vec::new())).await?
    }

    pub async fn get_bytes(&self, path: &str) -> Result<Bytes, ApiError> {
        self.exchange(Request::get(path), Vec::new()).await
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
        body: &serde_json::Value,
    ) -> Result<T, ApiError> {
        let request =
            Request::builder().method(method).uri(path).header(CONTENT_TYPE, content_type).header(ACCEPT, accept);
        serde_json::from_slice(&self.exchange(request, body.to_string().into()).await?).or(Err(ApiError::Malformed))
    }

    async fn exchange(&self, request: hyper::http::request::Builder, body: Vec<u8>) -> Result<Bytes, ApiError> {
        let exchange = async {
            let body = Limited::new(self.send(request, body).await?.into_body(), MAX_OBJECT_BYTES);
            Ok(body.collect().await.map_err(|error| ApiError::transport(&*error))?.to_bytes())
        };
        timeout(REQUEST_TIMEOUT, exchange).await?
    }

    async fn send(&self, request: hyper::http::request::Builder, body: Vec<u8>) -> Result<Response<Body>, ApiError> {
        let request = request.body(Body::from(body)).map_err(|error| ApiError::transport(&error))?;
        let client = self.client.lock().clone();
        let response = client.send(request).await.map_err(|error| ApiError::transport(&error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Err(ApiError::Status { code: response.status(), retry_after: Duration::from_secs(retry_after.unwrap_or(0)) })
    }
}
