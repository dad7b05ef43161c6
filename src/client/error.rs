use std::time::Duration;

use hyper::StatusCode;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    #[error("the API server answered {code}")]
    Status { code: StatusCode, retry_after: Duration },
    #[error("the API server did not answer in time")]
    Timeout,
    #[error("cannot talk to the API server: {0}")]
    Transport(String),
    #[error("cannot log in: {0}")]
    Login(String),
    #[error("the API server's answer was cut off or unreadable")]
    Malformed,
    #[error("the answer is {0}, not protobuf or JSON, so a proxy or a login page may stand before the API server")]
    Foreign(String),
    #[error("the answer has no Date header, which gives the API server's time; let the proxy before it pass that on")]
    NoDate,
    #[error("the API server's cache is behind its storage, or something holds back its watch")]
    Stale,
}

impl ApiError {
    pub fn status(code: StatusCode) -> Self {
        Self::Status { code, retry_after: Duration::ZERO }
    }

    pub fn is(&self, status: StatusCode) -> bool {
        matches!(self, Self::Status { code, .. } if *code == status)
    }

    /// Whether the server is well and has said no, so that another connection would fare no better.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Status { code, .. } if code.is_client_error())
    }

    /// Keeps only the root cause, since the layers above it say the same in vaguer words.
    pub fn transport(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Transport(std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string())
    }
}

impl From<tokio::time::error::Elapsed> for ApiError {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Timeout
    }
}
