//! `--auth`, against an API server that only reviews tokens.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use cronjob_exporter::client::{Api, Transport};
use cronjob_exporter::server::Auth;
use futures_util::FutureExt;
use futures_util::future::join_all;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::AUTHORIZATION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};

use super::{pass, scenario};

#[derive(Default)]
struct Reviewer {
    revoked: AtomicBool,
    down: AtomicBool,
}

impl Reviewer {
    /// Each review takes a second, and only the token `reader` is good.
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
        let mut review: Value = serde_json::from_slice(&request.collect().await.unwrap().to_bytes()).unwrap();
        pass(if self.down.load(Ordering::Relaxed) { 3600 } else { 1 }).await;
        let is_good = review["spec"]["token"] == "reader" && !self.revoked.load(Ordering::Relaxed);
        let is_reader = review["spec"]["user"] == "reader";
        review["status"] = json!({ "authenticated": is_good, "user": { "username": "reader" }, "allowed": is_reader });
        Ok(Response::new(review.to_string().into()))
    }

    fn auth(self: &Arc<Self>) -> Auth {
        let reviewer = self.clone();
        Auth::new(Arc::new(Api::over(Arc::new(move |_| {
            let ((client, server), reviewer) = (tokio::io::duplex(1 << 16), reviewer.clone());
            let service = service_fn(move |request| reviewer.clone().answer(request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(server), service));
            std::future::ready(Ok(Transport { io: Box::new(client), http2: false })).boxed()
        }))))
    }
}

async fn status(auth: &Auth, token: &str) -> u16 {
    let headers = HeaderMap::from_iter([(AUTHORIZATION, format!("Bearer {token}").parse().unwrap())]);
    auth.admit(&headers).await.map_or_else(|status| status.as_u16(), |()| 200)
}

#[test]
fn a_queue_of_reviews_neither_excuses_a_revoked_token_nor_keeps_out_a_good_one() {
    scenario(async |_| {
        let reviewer = Arc::<Reviewer>::default();
        let auth = reviewer.auth();
        assert_eq!(status(&auth, "reader").await, 200);
        for (revoked, expected) in [(false, &[200][..]), (true, &[401, 503])] {
            reviewer.revoked.store(revoked, Ordering::Relaxed);
            pass(31).await;
            let tokens = ["other"; 100].into_iter().chain(["reader"; 100]);
            let statuses = join_all(tokens.map(|token| status(&auth, token))).await;
            assert!(statuses[100..].iter().all(|status| expected.contains(status)), "{statuses:?}");
        }
    });
}

#[test]
fn an_outage_excuses_a_token_for_an_hour() {
    scenario(async |_| {
        let reviewer = Arc::<Reviewer>::default();
        let auth = reviewer.auth();
        assert_eq!(status(&auth, "reader").await, 200);
        reviewer.down.store(true, Ordering::Relaxed);
        pass(31).await;
        assert_eq!(join_all(["reader"; 20].map(|token| status(&auth, token))).await, [200; 20]);
        assert_eq!(status(&auth, "other").await, 503);
        pass(3600).await;
        assert_eq!(status(&auth, "reader").await, 503);
    });
}
