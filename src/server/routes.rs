//! What each path answers.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use tokio::sync::Notify;
use tokio::task::yield_now;

use super::Auth;
use super::gzip::{self, Chunks};
use super::limiter::{Limiter, TimedPermit};
use crate::monitor::Monitor;
use crate::source::Converter;
use crate::{metrics, web};

const PARALLEL_SCRAPES: usize = 4;
const PARALLEL_PAGES: usize = 4;
/// A response is safe for this long, even while others wait for its permit.
const PROTECTED_FOR: Duration = Duration::from_secs(2);
const QUEUE_TIMEOUT: Duration = Duration::from_secs(8);
const CHUNK_BYTES: usize = 32 << 10;

type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

pub struct Routes {
    monitor: Arc<Monitor>,
    converter: Arc<Converter>,
    auth: Option<Auth>,
    scrapes: Arc<Limiter>,
    pages: Arc<Limiter>,
    last_scrape: gzip::Cache,
}

impl Routes {
    pub fn new(monitor: Arc<Monitor>, converter: Arc<Converter>, auth: Option<Auth>) -> Self {
        Self {
            monitor,
            converter,
            auth,
            scrapes: Limiter::new(PARALLEL_SCRAPES),
            pages: Limiter::new(PARALLEL_PAGES),
            last_scrape: gzip::Cache::new(),
        }
    }

    pub(super) async fn answer(&self, request: &Parts, close: &Arc<Notify>) -> Response {
        let mut response = self
            .route(request, close)
            .await
            .unwrap_or_else(|status| plain(status, status.canonical_reason().unwrap_or("")));
        let headers = [
            (header::CONTENT_SECURITY_POLICY, web::content_security_policy()),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        let advice = match response.status() {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::METHOD_NOT_ALLOWED => Some((header::ALLOW, "GET, HEAD")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(headers.into_iter().chain(advice).map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }

    async fn route(&self, request: &Parts, close: &Arc<Notify>) -> Result<Response, StatusCode> {
        if request.method != Method::GET && request.method != Method::HEAD {
            return Err(StatusCode::METHOD_NOT_ALLOWED);
        }
        if let Some(endpoint) = web::api::endpoint(request.uri.path()) {
            let permit = self.admit(request, &self.pages, close).await?;
            let reply = endpoint(&self.monitor, request.uri.query().unwrap_or_default()).unwrap_or_else(Into::into);
            let mut response =
                streamed(request, reply.status, reply.content_type, reply.chunks, gzip::compress, permit);
            response.headers_mut().extend(reply.disposition.map(|value| (header::CONTENT_DISPOSITION, value)));
            return Ok(response);
        }
        let (render, content_type): (fn(&Monitor, &str) -> _, _) = match request.uri.path() {
            "/healthz" => return Ok(plain(StatusCode::OK, "ok")),
            "/readyz" if self.monitor.health().ready => return Ok(plain(StatusCode::OK, "ok")),
            "/readyz" => return Ok(plain(StatusCode::SERVICE_UNAVAILABLE, "the first sync has not finished")),
            "/metrics" => {
                let permit = self.admit(request, &self.scrapes, close).await?;
                let scrape = Box::new(metrics::scrape(&self.monitor, &self.converter, true));
                return Ok(streamed(
                    request,
                    StatusCode::OK,
                    metrics::CONTENT_TYPE,
                    scrape,
                    |text| self.last_scrape.compress(text),
                    permit,
                ));
            }
            "/" => (web::page, "text/html; charset=utf-8"),
            _ => return Err(StatusCode::NOT_FOUND),
        };
        let permit = self.admit(request, &self.pages, close).await?;
        let (status, text) = render(&self.monitor, request.uri.query().unwrap_or_default());
        // Copies, so that the whole text is freed with the permit and not left in a slow client's buffer.
        let chunks = (0..text.len())
            .step_by(CHUNK_BYTES)
            .map(move |start| text.as_bytes()[start..text.len().min(start + CHUNK_BYTES)].to_vec());
        Ok(streamed(request, status, content_type, Box::new(chunks), gzip::compress, permit))
    }

    async fn admit(
        &self,
        request: &Parts,
        limiter: &Arc<Limiter>,
        close: &Arc<Notify>,
    ) -> Result<TimedPermit, StatusCode> {
        if let Some(auth) = &self.auth {
            auth.admit(&request.headers).await?;
        }
        tokio::time::timeout(QUEUE_TIMEOUT, limiter.acquire_for(PROTECTED_FOR, close))
            .await
            .or(Err(StatusCode::SERVICE_UNAVAILABLE))
    }
}

fn plain(status: StatusCode, text: &str) -> Response {
    respond(status, "text/plain; charset=utf-8", Full::from(format!("{text}\n")).boxed_unsync())
}

fn respond(status: StatusCode, content_type: &'static str, body: UnsyncBoxBody<Bytes, Infallible>) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// Each chunk is made when the client is ready for it, so a slow client holds no thread and little memory.
fn streamed(
    request: &Parts,
    status: StatusCode,
    content_type: &'static str,
    chunks: Chunks,
    gzip: impl FnOnce(Chunks) -> Chunks,
    permit: TimedPermit,
) -> Response {
    let compress = accepts_gzip(request);
    let frames = stream::iter(if compress { gzip(chunks) } else { chunks }).then(move |chunk| {
        let _held_until_the_end = &permit;
        // A fast client would otherwise keep the thread from the probes and the watches.
        yield_now().map(|()| Ok(Frame::data(Bytes::from(chunk))))
    });
    let mut response = respond(status, content_type, StreamBody::new(frames).boxed_unsync());
    response.headers_mut().insert(header::VARY, HeaderValue::from_static("accept-encoding"));
    if compress {
        response.headers_mut().insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    response
}

fn accepts_gzip(request: &Parts) -> bool {
    let lists = request.headers.get_all(header::ACCEPT_ENCODING).iter().filter_map(|value| value.to_str().ok());
    lists.flat_map(|list| list.split(',')).any(|coding| {
        let (name, weight) = coding.split_once(';').unwrap_or((coding, ""));
        name.trim().eq_ignore_ascii_case("gzip") && weight.trim().trim_start_matches("q=").parse() != Ok(0.0)
    })
}
