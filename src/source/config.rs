//! Reads `--config`, and reads it again when it changes.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tokio::task::spawn_blocking;
use tracing::{info, warn};

use crate::monitor::Monitor;
use crate::settings::Overrides;

/// As much as a ConfigMap holds.
const MAX_BYTES: u64 = 1 << 20;
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// The file's bytes, or why it could not be read.
type Contents = Result<Vec<u8>, String>;

#[derive(Clone)]
pub struct ConfigFile {
    path: PathBuf,
    /// What was last taken or refused.
    judged: Contents,
    /// What the last poll found.
    seen: Contents,
}

impl ConfigFile {
    pub fn open(path: &Path) -> Result<(Self, Overrides)> {
        let contents = read(path);
        let overrides = parse(&contents).with_context(|| format!("--config {}", path.display()))?;
        Ok((Self { path: path.into(), judged: contents.clone(), seen: contents }, overrides))
    }

    /// Blocks. A change counts once two polls have found it, so that a file that is being written is not taken.
    pub fn poll(&mut self) -> Option<Result<Overrides>> {
        let before = std::mem::replace(&mut self.seen, read(&self.path));
        if self.seen != before || self.seen == self.judged {
            return None;
        }
        self.judged = before;
        Some(parse(&self.judged))
    }

    /// Polls, since the kubelet updates a mounted ConfigMap by swapping a link above the file.
    pub async fn follow(mut self, monitor: Arc<Monitor>) {
        // A pipe can be read only once.
        if !tokio::fs::metadata(&self.path).await.is_ok_and(|metadata| metadata.is_file()) {
            return;
        }
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let polled = spawn_blocking(move || (self.poll(), self)).await;
            let Ok((change, file)) = polled else { return };
            self = file;
            match change {
                None => {}
                Some(Ok(overrides)) => {
                    info!(path = %self.path.display(), "read the configuration again");
                    monitor.set_overrides(overrides);
                }
                Some(Err(error)) => {
                    warn!(path = %self.path.display(), "the last good configuration stays in force: {error:#}");
                    monitor.note_unusable_config();
                }
            }
        }
    }
}

fn read(path: &Path) -> Contents {
    let mut bytes = Vec::new();
    let outcome = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    outcome.map(|_| bytes).map_err(|error| error.to_string())
}

fn parse(contents: &Contents) -> Result<Overrides> {
    let bytes = contents.as_deref().map_err(|error| anyhow::Error::msg(error.clone()))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "larger than the limit of 1 MiB");
    let mut text = String::new();
    DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes).read_to_string(&mut text)?;
    Overrides::parse(&text)
}
