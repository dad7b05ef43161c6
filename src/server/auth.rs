//! Lets in the bearers of tokens that Kubernetes allows to `get` the URL `/metrics`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::header::AUTHORIZATION;
use hyper::{HeaderMap, Method, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tracing::warn;

use crate::client::{Api, ApiError};

/// One right covers every path. Asking about the JSON's own would let in anyone, since all users may get `/api/*`.
const REVIEWED_PATH: &str = "/metrics";
const FRESH_FOR: Duration = Duration::from_secs(30);
/// While the API server is out of reach, Prometheus must still be able to learn that the exporter is blind.
const USABLE_FOR: Duration = Duration::from_secs(3600);
const REVIEW_PATIENCE: Duration = Duration::from_secs(3);
const MOST_REMEMBERED: usize = 1024;
const PARALLEL_REVIEWS: usize = 4;

pub struct Auth {
    api: Arc<Api>,
    /// By the token's hash.
    allowed: Mutex<HashMap<Vec<u8>, Instant>>,
    reviews: Semaphore,
    last_warning: Mutex<Option<Instant>>,
}

impl Auth {
    pub fn new(api: Arc<Api>) -> Self {
        Self {
            api,
            allowed: Mutex::default(),
            reviews: Semaphore::new(PARALLEL_REVIEWS),
            last_warning: Mutex::default(),
        }
    }

    pub(super) async fn admit(&self, headers: &HeaderMap) -> Result<(), StatusCode> {
        let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or(StatusCode::UNAUTHORIZED)?;
        let key = ring::digest::digest(&ring::digest::SHA256, token.as_bytes()).as_ref().to_vec();
        let allowed_within = |age| self.allowed.lock().get(&key).is_some_and(|at| at.elapsed() < age);
        if allowed_within(FRESH_FOR) {
            return Ok(());
        }
        match tokio::time::timeout(REVIEW_PATIENCE, self.review(token.trim())).await.unwrap_or(Err(ApiError::Timeout)) {
            Ok(decision) => {
                self.remember(key, decision.is_ok());
                decision
            }
            Err(error) => {
                let mut last_warning = self.last_warning.lock();
                if last_warning.is_none_or(|at| at.elapsed() > FRESH_FOR) {
                    *last_warning = Some(Instant::now());
                    warn!(
                        "cannot review a token: {error}; --auth needs create on tokenreviews and subjectaccessreviews"
                    );
                }
                allowed_within(USABLE_FOR).then_some(()).ok_or(StatusCode::SERVICE_UNAVAILABLE)
            }
        }
    }

    /// Refusals are not remembered, or a flood of them could push out the tokens in real use.
    fn remember(&self, key: Vec<u8>, is_allowed: bool) {
        let mut allowed = self.allowed.lock();
        allowed.retain(|other, at| *other != key && at.elapsed() < USABLE_FOR);
        if is_allowed && allowed.len() < MOST_REMEMBERED {
            allowed.insert(key, Instant::now());
        }
    }

    async fn review(&self, token: &str) -> Result<Result<(), StatusCode>, ApiError> {
        let _permit = self.reviews.acquire().await;
        let identity = self.create("authentication", "TokenReview", json!({ "token": token })).await?;
        if identity["authenticated"] != true {
            return Ok(Err(StatusCode::UNAUTHORIZED));
        }
        let user = &identity["user"];
        let question = json!({
            "user": user["username"], "uid": user["uid"], "groups": user["groups"], "extra": user["extra"],
            "nonResourceAttributes": { "path": REVIEWED_PATH, "verb": "get" },
        });
        let access = self.create("authorization", "SubjectAccessReview", question).await?;
        Ok((access["allowed"] == true).then_some(()).ok_or(StatusCode::FORBIDDEN))
    }

    /// Returns the review's status.
    async fn create(&self, group: &str, kind: &str, spec: Value) -> Result<Value, ApiError> {
        const JSON: &str = "application/json";
        let path = format!("/apis/{group}.k8s.io/v1/{}s", kind.to_lowercase());
        let review = json!({ "apiVersion": format!("{group}.k8s.io/v1"), "kind": kind, "spec": spec });
        let mut answer: Value = self.api.send_json(Method::POST, &path, JSON, JSON, &review).await?;
        Ok(answer.get_mut("status").map(Value::take).unwrap_or_default())
    }
}
