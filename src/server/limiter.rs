//! A semaphore that slow clients cannot use to keep others out.
//!
//! The newest waiter is served first, since in a flood the oldest have long been given up on. And a holder that has
//! had its time must make way while anyone waits.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Notify, OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::AbortHandle;
use tokio::time::sleep;

pub(super) struct Limiter {
    permits: Arc<Semaphore>,
    /// Each waiter holds a receiver, and each arrival sends.
    waiters: watch::Sender<()>,
    arrivals: Notify,
    /// Holders that have had their time line up here, so that they go one by one, oldest first.
    overtime: Mutex<()>,
}

/// Unless it is dropped first, it asks its connection to close when the time to make way has come.
pub(super) struct TimedPermit {
    _permit: OwnedSemaphorePermit,
    timer: AbortHandle,
}

impl Drop for TimedPermit {
    fn drop(&mut self) {
        self.timer.abort();
    }
}

impl Limiter {
    pub fn new(permits: usize) -> Arc<Self> {
        let permits = Arc::new(Semaphore::new(permits));
        Arc::new(Self { permits, waiters: watch::Sender::new(()), arrivals: Notify::new(), overtime: Mutex::new(()) })
    }

    pub async fn acquire(&self) -> OwnedSemaphorePermit {
        self.waiters.send_replace(());
        let mut later_arrivals = self.waiters.subscribe();
        self.arrivals.notify_waiters();
        loop {
            tokio::select! {
                biased;
                permit = self.permits.clone().acquire_owned() => return permit.expect("the semaphore is never closed"),
                // Leaves the line, and joins it again behind the newcomer.
                _ = later_arrivals.changed() => {}
            }
        }
    }

    pub async fn acquire_for(self: &Arc<Self>, time: Duration, close: &Arc<Notify>) -> TimedPermit {
        let permit = self.acquire().await;
        let (limiter, close) = (self.clone(), close.clone());
        let timer = tokio::spawn(async move {
            sleep(time).await;
            let _turn = limiter.wanted().await;
            close.notify_one();
            std::future::pending::<()>().await;
        });
        TimedPermit { _permit: permit, timer: timer.abort_handle() }
    }

    /// Ends when the caller is to give its permit back. The next holder's turn comes once the result is dropped.
    pub async fn wanted(&self) -> impl Sized {
        let turn = self.overtime.lock().await;
        while self.waiters.receiver_count() == 0 {
            self.arrivals.notified().await;
        }
        turn
    }
}
