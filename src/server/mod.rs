//! The HTTP server: connections, their limits and their end.

mod auth;
mod gzip;
mod limiter;
mod routes;
mod tls;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, OwnedSemaphorePermit, watch};
use tokio::time::{sleep, timeout};
use tracing::warn;

pub use self::auth::Auth;
use self::limiter::Limiter;
pub use self::routes::Routes;
pub use self::tls::Tls;

const MAX_CONNECTIONS: usize = 256;
/// For a TLS handshake, for a request's headers, and between requests.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(60);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(3);
const BUFFER_BYTES: usize = 64 << 10;

/// Serves until `stop` changes, and then lets the responses under way end.
pub async fn serve(listener: TcpListener, routes: Routes, tls: Option<Tls>, mut stop: watch::Receiver<()>) {
    let routes = Arc::new(routes);
    let limiter = Limiter::new(MAX_CONNECTIONS);
    let (closing, _) = watch::channel(());
    let accept = async {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let connection = Connection {
                        routes: routes.clone(),
                        permit: limiter.acquire().await,
                        limiter: limiter.clone(),
                        requested: Notify::new(),
                        close: Arc::default(),
                    };
                    tokio::spawn(connection.run(stream, tls.as_ref().map(Tls::acceptor), closing.subscribe()));
                }
                Err(error) => {
                    warn!("cannot accept a connection: {error}");
                    sleep(Duration::from_secs(1)).await;
                }
            }
        }
    };
    let reload = futures_util::future::OptionFuture::from(tls.as_ref().map(Tls::keep_current));
    tokio::select! {
        _ = async { tokio::join!(accept, reload) } => {}
        _ = stop.changed() => {}
    }
    drop(listener);
    closing.send_replace(());
    timeout(DRAIN_TIMEOUT, closing.closed()).await.ok();
}

struct Connection {
    routes: Arc<Routes>,
    limiter: Arc<Limiter>,
    permit: OwnedSemaphorePermit,
    requested: Notify,
    /// Its response has to make way for others.
    close: Arc<Notify>,
}

impl Connection {
    async fn run(self, stream: TcpStream, tls: Option<tokio_rustls::TlsAcceptor>, closing: watch::Receiver<()>) {
        stream.set_nodelay(true).ok();
        let converse = async {
            match tls {
                None => self.converse(stream, closing).await,
                Some(tls) => {
                    if let Ok(Ok(stream)) = timeout(IDLE_TIMEOUT, tls.accept(stream)).await {
                        self.converse(stream, closing).await;
                    }
                }
            }
        };
        // Each request starts the timeout anew, and puts the connection last among those that may have to make way.
        let outstay = async {
            loop {
                tokio::select! {
                    () = self.requested.notified() => {}
                    turn = timeout(RESPONSE_TIMEOUT, self.limiter.wanted()) => return turn.ok(),
                }
            }
        };
        let _turn = tokio::select! {
            () = converse => None,
            () = self.close.notified() => None,
            turn = outstay => turn,
        };
        drop(self.permit);
    }

    /// A client's errors are its own, and are not logged.
    async fn converse(&self, stream: impl AsyncRead + AsyncWrite + Unpin, mut closing: watch::Receiver<()>) {
        let service = service_fn(|request: hyper::Request<_>| async {
            self.requested.notify_one();
            Ok::<_, Infallible>(self.routes.answer(&request.into_parts().0, &self.close).await)
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(BUFFER_BYTES);
        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = connection.as_mut() => return,
            _ = closing.changed() => connection.as_mut().graceful_shutdown(),
        }
        connection.await.ok();
    }
}
