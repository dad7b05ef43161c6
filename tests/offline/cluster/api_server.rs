//! An API server in memory, with what may stand before it. It speaks real HTTP, on tokio's paused clock.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cronjob_exporter::client::{Api, Transport};
use cronjob_exporter::model::Resource;
use cronjob_exporter::source::wire;
use cronjob_exporter::time::{Time, timestamp};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::{Mutex, MutexGuard};
use prost::Message;
use serde_json::{Value, json};
use tokio::io::{DuplexStream, copy_bidirectional, duplex};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::storage::Storage;
use crate::frames::{envelope, event, field};

type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;
type Chunks = BoxStream<'static, Vec<u8>>;

#[derive(Clone, Default)]
pub struct Faults {
    pub http1: bool,
    pub json: bool,
    pub login_page: bool,
    pub no_date: bool,
    pub date_shift: i64,
    /// Only the next answer's date is an hour ahead.
    pub one_wrong_date: bool,
    /// A watch's headers and events are held until it ends, as by nginx.
    pub buffering: bool,
    pub latency: Duration,
    /// Before each change that a watch sends.
    pub stutter: Duration,
    pub watch_delays: HashMap<Resource, Duration>,
    /// Watches of these that are open lose what they would send, for good.
    pub silent_watches: Vec<Resource>,
    /// Answers in place of the server, if it returns a status.
    pub status: Option<fn(&Request) -> Option<u16>>,
    /// The second of two servers has not heard from etcd since this revision.
    pub cut_off_at: Option<u64>,
    /// The balancer picks a server for each request, not each connection.
    pub balances_requests: bool,
    /// Watches from before this revision get 410.
    pub oldest: u64,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub resource: Resource,
    pub namespace: Option<String>,
    /// From the path, which makes it a `get`.
    pub path_name: Option<String>,
    pub parameters: HashMap<String, String>,
    pub at: Instant,
}

impl Request {
    fn parse(uri: &hyper::Uri) -> Self {
        let (resource, namespace, name) =
            match uri.path().split_once("/v1/").unwrap().1.split('/').collect::<Vec<_>>()[..] {
                [resource] => (resource, None, None),
                [resource, name] => (resource, None, Some(name.into())),
                [_, namespace, resource] => (resource, Some(namespace.into()), None),
                _ => panic!("{uri}"),
            };
        let parameters = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        Self {
            resource: Resource::named(resource).unwrap(),
            namespace,
            path_name: name,
            parameters,
            at: Instant::now(),
        }
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.parameters.get(key).map(|value| value.parse().unwrap())
    }

    pub fn name(&self) -> Option<&str> {
        self.path_name.as_deref().or_else(|| self.parameters.get("fieldSelector")?.strip_prefix("metadata.name="))
    }

    pub fn is_watch(&self) -> bool {
        self.parameters.contains_key("watch")
    }

    pub fn is_list(&self) -> bool {
        !self.is_watch() && self.name().is_none()
    }

    fn selects(&self, object: &Value) -> bool {
        let metadata = &object["metadata"];
        self.namespace.as_ref().is_none_or(|namespace| metadata["namespace"] == **namespace)
            && self.name().is_none_or(|name| metadata["name"] == name)
    }
}

#[derive(Default)]
pub struct State {
    pub storage: Storage,
    pub faults: Faults,
    pub requests: Vec<Request>,
    pub connections: usize,
    pub open_connections: usize,
}

#[derive(Clone, Default)]
pub struct Fake {
    state: Arc<Mutex<State>>,
    written: watch::Sender<()>,
    /// True ends the connections that are open, and false makes them go silent.
    cut: watch::Sender<bool>,
}

impl Fake {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn set(&self, change: impl FnOnce(&mut Faults)) {
        change(&mut self.state().faults);
        self.written.send_replace(());
    }

    pub fn now(&self) -> Time {
        self.state().storage.now()
    }

    pub fn write(&self, resource: Resource, object: Value, deleted: bool) {
        self.state().storage.write(resource, object, deleted);
        self.written.send_replace(());
    }

    pub fn close_connections(&self) {
        self.cut.send_replace(true);
    }

    pub fn silence_connections(&self) {
        self.cut.send_replace(false);
    }

    pub fn api(&self) -> Arc<Api> {
        let fake = self.clone();
        Arc::new(Api::over(Arc::new(move |_| {
            let ((client, near), http2) = (duplex(1 << 16), !fake.state().faults.http1);
            tokio::spawn(fake.clone().serve(near, http2));
            std::future::ready(Ok(Transport { io: Box::new(client), http2 })).boxed()
        })))
    }

    async fn serve(self, mut near: DuplexStream, http2: bool) {
        let ((mut far, server), mut cut) = (duplex(1 << 16), self.cut.subscribe());
        let connection = {
            let mut state = self.state();
            (state.connections, state.open_connections) = (state.connections + 1, state.open_connections + 1);
            state.connections
        };
        let fake = self.clone();
        let service = service_fn(move |request| fake.clone().answer(request, connection).map(Ok::<_, Infallible>));
        let server = TokioIo::new(server);
        if http2 {
            let mut builder = http2::Builder::new(TokioExecutor::new());
            tokio::spawn(builder.auto_date_header(false).max_concurrent_streams(100).serve_connection(server, service));
        } else {
            tokio::spawn(http1::Builder::new().auto_date_header(false).serve_connection(server, service));
        }
        let is_cut = tokio::select! {
            _ = copy_bidirectional(&mut near, &mut far) => false,
            _ = cut.changed() => true,
        };
        if is_cut && !*cut.borrow() {
            tokio::io::copy(&mut near, &mut tokio::io::sink()).await.ok();
        }
        self.state().open_connections -= 1;
    }

    async fn answer(self, request: hyper::Request<Incoming>, connection: usize) -> Response {
        let (request, faults) = (Request::parse(request.uri()), self.state().faults.clone());
        self.state().requests.push(request.clone());
        // The first connection goes to the second server, which is the one that can be cut off.
        let on_second = if faults.balances_requests { fastrand::bool() } else { connection % 2 == 1 };
        sleep(faults.latency).await;
        let answer = match faults.status.and_then(|status| status(&request)) {
            Some(status) => Err(status),
            None if request.is_watch() => self.watch(request.clone(), on_second).await,
            None => self.list(&request, on_second).await.map(|body| stream::iter([body]).boxed()),
        };
        let content_type = match (faults.login_page, faults.json || request.path_name.is_some()) {
            (true, _) => "text/html; charset=utf-8",
            (_, true) => "application/json",
            _ => "application/vnd.kubernetes.protobuf",
        };
        let mut response = hyper::Response::builder().header("content-type", content_type);
        let shift = faults.date_shift + 3600 * i64::from(std::mem::take(&mut self.state().faults.one_wrong_date));
        if !faults.no_date {
            let date =
                jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&timestamp(self.now() + shift));
            response = response.header("date", date.unwrap());
        }
        let (status, chunks) = answer.map_or_else(|status| (status, stream::empty().boxed()), |chunks| (200, chunks));
        let body = StreamBody::new(chunks.map(|chunk| Ok(Frame::data(Bytes::from(chunk)))));
        response.status(status).body(body.boxed_unsync()).unwrap()
    }

    fn frozen_at(&self, on_second: bool) -> Option<u64> {
        self.state().faults.cut_off_at.filter(|_| on_second)
    }

    async fn list(&self, request: &Request, on_second: bool) -> Result<Vec<u8>, u16> {
        let (asked, frozen_at) = (request.number("resourceVersion"), self.frozen_at(on_second));
        if frozen_at.is_some() && asked != Some(0) {
            sleep(Duration::from_secs(5)).await;
            return Err(504);
        }
        let State { storage, faults, .. } = &*self.state();
        let revision = match asked {
            Some(0) => storage.cache_revision(request.resource, frozen_at.unwrap_or(u64::MAX)),
            Some(exact) => exact,
            None => storage.revision,
        };
        let mut objects = storage.objects_at(request.resource, revision);
        objects.retain(|object| request.selects(object));
        if request.path_name.is_some() {
            return objects.first().map(|object| object.to_string().into()).ok_or(404);
        }
        if faults.json {
            // With sorted keys, so the items come before the metadata.
            return Ok(json!({ "items": objects, "metadata": { "resourceVersion": revision.to_string() } })
                .to_string()
                .into());
        }
        let items = objects.iter().flat_map(|object| field(2, &protobuf(request.resource, object)));
        Ok(envelope(&field(1, &field(2, revision.to_string().as_bytes())).into_iter().chain(items).collect::<Vec<_>>()))
    }

    async fn watch(&self, request: Request, on_second: bool) -> Result<Chunks, u16> {
        let end = Instant::now() + Duration::from_secs(request.number("timeoutSeconds").unwrap());
        let delay = self.state().faults.watch_delays.get(&request.resource).copied().unwrap_or_default();
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let fake = self.clone();
        tokio::spawn(async move {
            timeout_at(end, fake.send_changes(&request, on_second, end, &sender)).await.ok();
            if fake.state().faults.silent_watches.contains(&request.resource) {
                sender.closed().await;
            }
            sleep(delay).await;
        });
        let due = stream::poll_fn(move |context| receiver.poll_recv(context));
        let chunks = due.then(|(due, chunk)| sleep_until(due).map(|()| chunk)).boxed();
        let buffering = self.state().faults.buffering;
        Ok(if buffering { stream::iter([chunks.concat().await]).boxed() } else { chunks })
    }

    async fn send_changes(
        &self,
        request: &Request,
        on_second: bool,
        end: Instant,
        sender: &mpsc::UnboundedSender<(Instant, Vec<u8>)>,
    ) {
        let (resource, mut written) = (request.resource, self.written.subscribe());
        let mut position = request.number("resourceVersion").unwrap();
        let send = |kind: &str, object: &Value, encode: &dyn Fn() -> Vec<u8>| {
            let faults = &self.state().faults;
            let due = Instant::now() + faults.watch_delays.get(&resource).copied().unwrap_or_default();
            let json = || format!("{}\n", json!({ "type": kind, "object": object })).into_bytes();
            sender.send((due, if faults.json { json() } else { event(kind, &encode()) })).ok();
        };
        let oldest = self.state().faults.oldest;
        if position < oldest {
            let message = format!("too old resource version: {position} ({oldest})");
            return send("ERROR", &json!({ "code": 410, "message": message }), &|| field(3, message.as_bytes()));
        }
        let mut bookmark_at = (Instant::now() + Duration::from_secs(60)).min(end - Duration::from_secs(2));
        while !sender.is_closed() {
            let limit = self.frozen_at(on_second).unwrap_or(u64::MAX);
            let (next, cache, faults) = {
                let State { storage, faults, .. } = &*self.state();
                let later = &storage.changes[storage.changes.partition_point(|change| change.revision <= position)..];
                let next = later.iter().find(|change| change.resource == resource && request.selects(&change.object));
                (
                    next.filter(|change| change.revision <= limit).cloned(),
                    storage.cache_revision(resource, limit),
                    faults.clone(),
                )
            };
            if let Some(change) = next {
                if faults.silent_watches.contains(&resource) {
                    return sender.closed().await;
                }
                sleep(faults.stutter).await;
                let kind = if change.deleted { "DELETED" } else { "MODIFIED" };
                send(kind, &change.object, &|| protobuf(resource, &change.object));
                position = change.revision;
            } else if timeout_at(bookmark_at, written.changed()).await.is_err() {
                if cache > position && resource != Resource::Events {
                    position = cache;
                    let bookmark = json!({ "metadata": { "resourceVersion": position.to_string() } });
                    send("BOOKMARK", &bookmark, &|| protobuf(resource, &bookmark));
                }
                bookmark_at += Duration::from_secs(60);
            }
        }
    }
}

fn protobuf(resource: Resource, object: &Value) -> Vec<u8> {
    fn encode<T: Message + serde::de::DeserializeOwned>(object: &Value) -> Vec<u8> {
        T::deserialize(object).unwrap().encode_to_vec()
    }
    let mut bytes = match resource {
        Resource::CronJobs => encode::<wire::CronJob>(object),
        Resource::Jobs => encode::<wire::Job>(object),
        Resource::Pods => encode::<wire::Pod>(object),
        Resource::Events => encode::<wire::Event>(object),
        Resource::Namespaces => encode::<wire::Namespace>(object),
    };
    // An object may ask for a spec that is no message, or for one of any size.
    bytes.extend(object["garbage"].as_u64().map(|size| field(2, &vec![0xff; size as usize])).unwrap_or_default());
    bytes
}
