//! A socket that is read in batches while it carries only watches.
//!
//! Waking the thread for each change of a busy watch costs more than the change itself. So once what had arrived is
//! read, the socket leaves the reactor for a moment. The first change after a quiet spell is still read at once.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

use super::pool::InFlight;

const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// Pauses shorten to keep batches near this size, so that they never hold the server back.
const BATCH_BYTES: usize = 128 << 10;

pub(super) struct Gathering {
    state: State,
    urgent: InFlight,
    batch_started: Instant,
    batch_bytes: usize,
}

enum State {
    Live(TcpStream),
    Paused(std::net::TcpStream, Pin<Box<Sleep>>),
    /// Leaving or joining the reactor failed.
    Lost,
}

impl Gathering {
    pub fn new(socket: TcpStream, urgent: InFlight) -> Self {
        Self { state: State::Live(socket), urgent, batch_started: Instant::now(), batch_bytes: 0 }
    }

    fn pause(&mut self, context: &Context) -> io::Result<()> {
        let share = BATCH_BYTES as f64 / self.batch_bytes as f64;
        let pause = self.batch_started.elapsed().min(LONGEST_PAUSE).mul_f64(share).min(LONGEST_PAUSE);
        (self.batch_started, self.batch_bytes) = (Instant::now(), 0);
        self.state = match std::mem::replace(&mut self.state, State::Lost) {
            State::Live(socket) => State::Paused(socket.into_std()?, Box::pin(sleep(pause))),
            other => other,
        };
        // So that the timer is polled.
        context.waker().wake_by_ref();
        Ok(())
    }

    /// Ends a pause. hyper reads and writes a connection in one task, so waking the caller wakes the reader.
    fn live(&mut self, context: &Context) -> io::Result<Pin<&mut TcpStream>> {
        self.state = match std::mem::replace(&mut self.state, State::Lost) {
            State::Paused(socket, _) => {
                context.waker().wake_by_ref();
                State::Live(TcpStream::from_std(socket)?)
            }
            other => other,
        };
        match &mut self.state {
            State::Live(socket) => Ok(Pin::new(socket)),
            _ => Err(io::ErrorKind::NotConnected.into()),
        }
    }
}

impl AsyncRead for Gathering {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if let State::Paused(_, timer) = &mut self.state {
            ready!(timer.as_mut().poll(context));
        }
        let before = buffer.filled().len();
        let read = self.live(context)?.poll_read(context, buffer);
        self.batch_bytes += buffer.filled().len() - before;
        if read.is_pending() && self.batch_bytes > 0 && self.urgent.count() == 0 {
            self.pause(context)?;
        }
        read
    }
}

impl AsyncWrite for Gathering {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.live(context)?.poll_write(context, bytes)
    }

    /// TCP has nothing to flush, and hyper asks at every turn, which must not end a pause.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.live(context)?.poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn it_pauses_after_a_batch_until_the_timer_or_a_write() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (mut client, (mut server, _)) =
            (Gathering::new(socket, InFlight::default()), listener.accept().await.unwrap());
        let is_paused_once_drained = |client: &mut Gathering| {
            client.read_u8().now_or_never().is_none() && matches!(client.state, State::Paused(..))
        };
        assert!(!is_paused_once_drained(&mut client));
        for byte in [1, 2] {
            server.write_u8(byte).await.unwrap();
            assert_eq!(client.read_u8().await.unwrap(), byte);
            assert!(is_paused_once_drained(&mut client));
        }
        client.write_u8(3).await.unwrap();
        assert!(matches!(client.state, State::Live(_)));
        assert_eq!(server.read_u8().await.unwrap(), 3);
    }
}
