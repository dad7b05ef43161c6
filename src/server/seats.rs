//! A cap on how many clients hold a resource, which slow ones cannot use to keep others out.
//!
//! When all seats are taken, the newest arrival gets the seat that has been held longest, once that is long enough.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

const RECHECK: Duration = Duration::from_millis(10);

pub(super) struct Seats {
    capacity: usize,
    /// How long a holder is safe.
    tenure: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    arrivals: u64,
    waiting: BTreeSet<u64>,
    holders: BTreeMap<u64, (Instant, Arc<Notify>)>,
}

pub(super) struct Seat {
    seats: Arc<Seats>,
    id: u64,
}

impl Seats {
    pub fn new(capacity: usize, tenure: Duration) -> Arc<Self> {
        Arc::new(Self { capacity, tenure, state: Mutex::default() })
    }

    /// `evicted` is notified if the seat is taken away.
    pub async fn take(self: &Arc<Self>, evicted: &Arc<Notify>) -> Seat {
        let seat = Seat { seats: self.clone(), id: self.state.lock().arrive() };
        while !self.try_take(seat.id, evicted) {
            sleep(RECHECK).await;
        }
        seat
    }

    fn try_take(&self, id: u64, evicted: &Arc<Notify>) -> bool {
        let mut state = self.state.lock();
        if state.holders.len() >= self.capacity {
            let oldest = state.holders.iter().map(|(&id, &(since, _))| (since, id)).min();
            let due = oldest.filter(|(since, _)| since.elapsed() >= self.tenure && state.waiting.last() == Some(&id));
            let Some((_, holder)) = due.and_then(|(_, id)| state.holders.remove(&id)) else { return false };
            holder.notify_one();
        }
        state.waiting.remove(&id);
        state.holders.insert(id, (Instant::now(), evicted.clone()));
        true
    }
}

impl State {
    fn arrive(&mut self) -> u64 {
        self.arrivals += 1;
        self.waiting.insert(self.arrivals);
        self.arrivals
    }
}

impl Seat {
    /// Counts the tenure from now.
    pub fn renew(&self) {
        self.seats.state.lock().holders.entry(self.id).and_modify(|(since, _)| *since = Instant::now());
    }

    /// Ends once the seat has been held this long without being renewed.
    pub async fn held_for(&self, limit: Duration) {
        loop {
            let since = self.seats.state.lock().holders.get(&self.id).map(|&(since, _)| since);
            let Some(left) = since.and_then(|since| limit.checked_sub(since.elapsed())) else { return };
            sleep(left).await;
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut state = self.seats.state.lock();
        state.waiting.remove(&self.id);
        state.holders.remove(&self.id);
    }
}
