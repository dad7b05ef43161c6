use std::time::Duration;

use super::ApiError;

const FIRST: Duration = Duration::from_secs(1);
/// Leaves time for a list and a probe within a minute of the API server's recovery.
const LONGEST: Duration = Duration::from_secs(24);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    pub fn is_reset(&self) -> bool {
        self.failures == 0
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }

    /// Jitter keeps replicas from returning all at once.
    pub async fn wait(&mut self, error: &ApiError) {
        let ceiling = (FIRST * (1 << self.failures.min(8))).min(LONGEST);
        self.failures = self.failures.saturating_add(1);
        let asked = match error {
            ApiError::Status { retry_after, .. } => (*retry_after).min(LONGEST_RETRY_AFTER),
            _ => Duration::ZERO,
        };
        tokio::time::sleep(ceiling.mul_f64(0.5 + fastrand::f64() / 2.0).max(asked)).await;
    }
}
