//! Output for people.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::views::table::is_unprintable;

const QUIET_FOR: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(120);

/// Without the characters that could move the cursor, restyle the terminal or reverse the text.
pub fn printable(text: &str) -> String {
    text.replace(['\n', '\t'], " ").replace(is_unprintable, "\u{fffd}")
}

pub fn wants_colour() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Shows a spinner on a terminal from the first second of a wait until it is dropped.
pub struct Progress(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn start(message: &'static str) -> Self {
        Self(std::io::stderr().is_terminal().then(|| {
            let (done, waiting) = mpsc::channel();
            let spin = move || {
                let style =
                    ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("the template is well formed");
                let spinner = ProgressBar::new_spinner().with_style(style).with_message(message);
                let mut pause = QUIET_FOR;
                while waiting.recv_timeout(std::mem::replace(&mut pause, TICK)) == Err(RecvTimeoutError::Timeout) {
                    spinner.tick();
                }
                spinner.finish_and_clear();
            };
            (done, std::thread::spawn(spin))
        }))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((done, spinner)) = self.0.take() {
            drop(done);
            spinner.join().ok();
        }
    }
}
