//! Waiting that ends on Ctrl-C, so that destructors stop every child.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(200);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on, Ctrl-C and SIGTERM unwind each thread at its next wait.
pub fn unwind_on_interrupt() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed)).expect("a signal handler"));
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

pub fn pause(duration: Duration) {
    let end = Instant::now() + duration;
    loop {
        if is_interrupted() && !std::thread::panicking() {
            std::panic::resume_unwind(Box::new("interrupted"));
        }
        let Some(left) = end.checked_duration_since(Instant::now()) else { return };
        std::thread::sleep(left.min(POLL));
    }
}

pub fn pause_seconds(seconds: u64) {
    pause(Duration::from_secs(seconds));
}

#[track_caller]
pub fn wait_for<T>(what: &str, seconds: u64, mut attempt: impl FnMut() -> Option<T>) -> T {
    let end = Instant::now() + Duration::from_secs(seconds);
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < end, "waited {seconds} s for {what}");
        pause(POLL);
    }
}

#[track_caller]
pub fn wait_until(what: &str, seconds: u64, mut holds: impl FnMut() -> bool) {
    wait_for(what, seconds, || holds().then_some(()));
}

/// Runs `step` again and again on a thread of its own, until dropped.
pub struct Repeating {
    stop: Option<std::sync::mpsc::Sender<()>>,
    thread: Option<std::thread::JoinHandle<()>>,
}

impl Repeating {
    pub fn every(interval: Duration, mut step: impl FnMut() + Send + 'static) -> Self {
        let (stop, stopped) = std::sync::mpsc::channel();
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(interval) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                step();
            }
        });
        Self { stop: Some(stop), thread: Some(thread) }
    }
}

impl Drop for Repeating {
    fn drop(&mut self) {
        self.stop.take();
        let ended = self.thread.take().map(std::thread::JoinHandle::join);
        if let Some(Err(panic)) = ended.filter(|_| !std::thread::panicking()) {
            std::panic::resume_unwind(panic);
        }
    }
}
