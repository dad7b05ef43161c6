//! Lets in the bearers of tokens that Kubernetes allows to `get` the URL `/metrics`.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::header::AUTHORIZATION;
use hyper::{HeaderMap, Method, StatusCode};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use k8s_openapi::api::authorization::v1::{NonResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};
use tracing::warn;

use crate::client::{Api, ApiError};

/// One right covers every path. Asking about the JSON's own would let in anyone, since all users may get `/api/*`.
const REVIEWED_PATH: &str = "/metrics";
const FRESH_FOR: Duration = Duration::from_secs(30);
/// While reviews fail, Prometheus must still be able to learn that the exporter is out of date.
const USABLE_FOR: Duration = Duration::from_secs(3600);
const QUEUE_TIMEOUT: Duration = Duration::from_secs(4);
const REVIEW_TIMEOUT: Duration = Duration::from_secs(3);
const MOST_REMEMBERED: usize = 1024;
const PARALLEL_REVIEWS: usize = 4;

type Decision = Result<(), StatusCode>;

pub struct Auth {
    api: Arc<Api>,
    /// When each was last allowed, by the token's hash.
    allowed: Mutex<HashMap<Vec<u8>, Instant>>,
    /// Tokens in real use do not queue behind a flood of others.
    known_reviews: Semaphore,
    other_reviews: Semaphore,
    /// The newest review got no answer.
    failing: AtomicBool,
}

impl Auth {
    pub fn new(api: Arc<Api>) -> Self {
        Self {
            api,
            allowed: Mutex::default(),
            known_reviews: Semaphore::new(PARALLEL_REVIEWS),
            other_reviews: Semaphore::new(PARALLEL_REVIEWS),
            failing: AtomicBool::new(false),
        }
    }

    pub async fn admit(&self, headers: &HeaderMap) -> Decision {
        let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or(StatusCode::UNAUTHORIZED)?;
        let token = token.trim();
        let key = ring::digest::digest(&ring::digest::SHA256, token.as_bytes()).as_ref().to_vec();
        let allowed_within = |age| self.allowed.lock().get(&key).is_some_and(|at| at.elapsed() < age);
        let undecided = || {
            let is_excused = self.failing.load(Ordering::Relaxed) && allowed_within(USABLE_FOR);
            if is_excused { Ok(()) } else { Err(StatusCode::SERVICE_UNAVAILABLE) }
        };
        if allowed_within(FRESH_FOR) {
            return Ok(());
        }
        // A wait for our own semaphore says nothing about the API server, and excuses no token.
        let reviews = if allowed_within(USABLE_FOR) { &self.known_reviews } else { &self.other_reviews };
        let Ok(_permit) = timeout(QUEUE_TIMEOUT, reviews.acquire()).await else { return undecided() };
        if allowed_within(FRESH_FOR) {
            return Ok(());
        }
        let reviewed = timeout(REVIEW_TIMEOUT, self.review(token)).await.unwrap_or(Err(ApiError::Timeout));
        let was_failing = self.failing.swap(reviewed.is_err(), Ordering::Relaxed);
        match reviewed {
            Ok(decision) => {
                self.remember(key, decision.is_ok());
                decision
            }
            Err(error) => {
                if !was_failing {
                    warn!(
                        "cannot review a token: {error}; --auth needs create on tokenreviews and subjectaccessreviews"
                    );
                }
                undecided()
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

    async fn review(&self, token: &str) -> Result<Decision, ApiError> {
        let spec = TokenReviewSpec { token: token.into(), audiences: None };
        let identity = self.create(TokenReview { spec, ..TokenReview::default() }).await?.status.unwrap_or_default();
        let (Some(true), Some(user)) = (identity.authenticated, identity.user) else {
            return Ok(Err(StatusCode::UNAUTHORIZED));
        };
        let attributes = NonResourceAttributes { path: Some(REVIEWED_PATH.into()), verb: Some("get".into()) };
        let spec = SubjectAccessReviewSpec {
            user: user.username,
            uid: user.uid,
            groups: user.groups,
            extra: user.extra,
            non_resource_attributes: Some(attributes),
            resource_attributes: None,
        };
        let access = self.create(SubjectAccessReview { spec, ..SubjectAccessReview::default() }).await?.status;
        Ok(if access.is_some_and(|access| access.allowed) { Ok(()) } else { Err(StatusCode::FORBIDDEN) })
    }

    async fn create<T: k8s_openapi::Resource + Serialize + DeserializeOwned>(&self, review: T) -> Result<T, ApiError> {
        const JSON: &str = "application/json";
        let path = format!("/apis/{}/{}", T::API_VERSION, T::URL_PATH_SEGMENT);
        self.api.send_json(Method::POST, &path, JSON, JSON, &review).await
    }
}
