//! As few connections as the requests need.
//!
//! An API server allows 100 streams on an HTTP/2 connection, and a watch keeps its stream for minutes. hyper's own
//! pool has one connection for each server, and would queue the rest for as long.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http_body_util::Full;
use hyper::body::{Frame, Incoming};
use hyper::client::conn::{http1, http2};
use hyper::header::HOST;
use hyper::{Method, Response};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use tower::BoxError;
use tracing::debug;

use super::dial::{Dialer, Transport};

/// Balancers cut a connection that is silent for 50 s, and a dead one must be noticed well within 45 s.
const PING_INTERVAL: Duration = Duration::from_secs(15);
const PING_TIMEOUT: Duration = Duration::from_secs(10);
/// The least that HTTP/2 recommends a server to allow. It holds until the server has said less.
const MOST_STREAMS: usize = 100;
/// What the server may send ahead of the reader, and so the memory that a list can take.
const STREAM_WINDOW_BYTES: u32 = 512 << 10;
const CONNECTION_WINDOW_BYTES: u32 = 4 * STREAM_WINDOW_BYTES;
const MOST_IDLE_HTTP1: usize = 8;

type Request = hyper::Request<Full<Bytes>>;

/// How soon a response's body is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Prompt,
    /// A watch, whose changes may gather for a moment.
    Batched,
}

/// Counts requests: each holds a ticket for as long as it counts.
#[derive(Clone, Default)]
pub struct InFlight(Arc<AtomicUsize>);

struct Ticket(InFlight);

impl InFlight {
    pub(super) fn count(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    fn ticket(&self) -> Ticket {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ticket(self.clone())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Ordering::Relaxed);
    }
}

pub struct Body {
    incoming: Incoming,
    _tickets: [Option<Ticket>; 2],
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        Pin::new(&mut self.incoming).poll_frame(context)
    }
}

/// When it is dropped, each connection closes once its responses have ended.
pub(super) struct Pool {
    dialer: Dialer,
    shared: Mutex<Vec<Shared>>,
    idle: Mutex<Vec<http1::SendRequest<Full<Bytes>>>>,
    /// Requests wait for one dial, which will serve them all, unless the server is known to speak only HTTP/1.1.
    dialing: tokio::sync::Mutex<()>,
    only_http1: AtomicBool,
    urgent: InFlight,
}

struct Shared {
    sender: http2::SendRequest<Full<Bytes>>,
    streams: InFlight,
    allowed_streams: Arc<AtomicUsize>,
}

enum Sender {
    Http1(http1::SendRequest<Full<Bytes>>),
    Http2(http2::SendRequest<Full<Bytes>>, Ticket),
}

impl Pool {
    pub fn new(dialer: Dialer) -> Arc<Self> {
        Arc::new(Self {
            dialer,
            shared: Mutex::default(),
            idle: Mutex::default(),
            dialing: tokio::sync::Mutex::default(),
            only_http1: AtomicBool::new(false),
            urgent: InFlight::default(),
        })
    }

    pub async fn send(self: Arc<Self>, request: Request, pace: Pace) -> Result<Response<Body>, BoxError> {
        let urgent = self.urgent.ticket();
        let (response, stream) = match self.reuse() {
            // The server may be closing the connection at this moment, as it routinely does to spread its load.
            Some(sender) if request.method() == Method::GET => match self.exchange(sender, request.clone()).await {
                Ok(answer) => answer,
                Err(_) => self.exchange(self.connect().await?, request).await?,
            },
            Some(sender) => self.exchange(sender, request).await?,
            None => self.exchange(self.connect().await?, request).await?,
        };
        let urgent = (pace == Pace::Prompt).then_some(urgent);
        Ok(response.map(|incoming| Body { incoming, _tickets: [stream, urgent] }))
    }

    fn reuse(&self) -> Option<Sender> {
        let mut idle = self.idle.lock();
        idle.retain(http1::SendRequest::is_ready);
        idle.pop().map(Sender::Http1).or_else(|| self.free_stream())
    }

    fn free_stream(&self) -> Option<Sender> {
        let mut shared = self.shared.lock();
        shared.retain(|connection| !connection.sender.is_closed());
        let has_room = |connection: &&Shared| {
            connection.streams.count() < connection.allowed_streams.load(Ordering::Relaxed).min(MOST_STREAMS)
        };
        shared
            .iter()
            .find(has_room)
            .map(|connection| Sender::Http2(connection.sender.clone(), connection.streams.ticket()))
    }

    async fn connect(&self) -> Result<Sender, BoxError> {
        let mut turn = Some(self.dialing.lock().await);
        if let Some(sender) = self.free_stream() {
            return Ok(sender);
        }
        turn.take_if(|_| self.only_http1.load(Ordering::Relaxed));
        let Transport { io, http2 } = (self.dialer)(self.urgent.clone()).await?;
        debug!(http2, "connected to the API server");
        self.only_http1.store(!http2, Ordering::Relaxed);
        if !http2 {
            let (sender, connection) = http1::handshake(TokioIo::new(io)).await?;
            tokio::spawn(connection);
            return Ok(Sender::Http1(sender));
        }
        let (sender, mut connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(true)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .handshake(TokioIo::new(io))
            .await?;
        let (streams, allowed_streams) = (InFlight::default(), Arc::new(AtomicUsize::new(MOST_STREAMS)));
        let ticket = streams.ticket();
        self.shared.lock().push(Shared { sender: sender.clone(), streams, allowed_streams: allowed_streams.clone() });
        tokio::spawn(std::future::poll_fn(move |context| {
            allowed_streams.store(connection.current_max_send_streams(), Ordering::Relaxed);
            connection.poll_unpin(context)
        }));
        Ok(Sender::Http2(sender, ticket))
    }

    async fn exchange(
        self: &Arc<Self>,
        sender: Sender,
        mut request: Request,
    ) -> Result<(Response<Incoming>, Option<Ticket>), BoxError> {
        let mut sender = match sender {
            Sender::Http2(mut sender, stream) => return Ok((sender.send_request(request).await?, Some(stream))),
            Sender::Http1(sender) => sender,
        };
        let address = std::mem::take(request.uri_mut()).into_parts();
        if let (Some(host), Some(path)) = (address.authority, address.path_and_query) {
            request.headers_mut().insert(HOST, host.as_str().parse()?);
            *request.uri_mut() = path.into();
        }
        let response = sender.send_request(request).await?;
        let pool = Arc::downgrade(self);
        tokio::spawn(async move {
            // It is ready again once the body has been read to its end.
            let (Ok(()), Some(pool)) = (sender.ready().await, pool.upgrade()) else { return };
            let mut idle = pool.idle.lock();
            if idle.len() < MOST_IDLE_HTTP1 {
                idle.push(sender);
            }
        });
        Ok((response, None))
    }
}
