//! Keeps one feed current: lists when it must, and otherwise watches from its position.
//!
//! A watch lasts for minutes. Behind a proxy that holds a response until it ends, short ones are used to poll.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::time::Duration;

use hyper::StatusCode;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout_at};
use tracing::{debug, info, warn};

use super::feed::{Feed, Progress};
use super::probe::Link;
use super::stream::{Item, ItemStream};
use super::{Failure, Query};
use crate::client::{ApiError, Backoff};
use crate::model::Resource;

/// At random, so that the watches of many namespaces do not end together.
const WATCH_SECONDS: Range<u64> = 480..720;
pub(super) const POLL: Duration = Duration::from_secs(10);
/// For Events and Namespaces, which no verdict waits for. nginx gives up on a silent response after 60 s.
const SLOW_POLL: Duration = Duration::from_secs(45);
/// This many polls in a row must be answered at once, before watches are long again.
const POLLS_TO_RECOVER: u8 = 6;
const CATCH_UP: Duration = Duration::from_secs(3);
/// An API server sends a watch's headers at once. If they take longer, something holds them.
const HEADER_TIMEOUT: Duration = Duration::from_secs(5);
/// How late the server may end a watch.
pub(super) const WATCH_MARGIN: Duration = Duration::from_secs(7);
/// How long a change takes to come through a healthy watch.
pub(super) const DRAIN: Duration = Duration::from_millis(1500);
/// A watch that breaks after this long was cut by a balancer's idle timeout, which is no fault.
const ROUTINE_CUT_AFTER: Duration = Duration::from_secs(30);
/// An optional right that is missing is tried again after this long for each scope, and ever more rarely.
const FIRST_RETRY_OF_RIGHT: Duration = Duration::from_secs(40);
const RAREST_RETRY_OF_RIGHT: Duration = Duration::from_secs(600);

impl Progress {
    /// Whether what happened before that instant has been delivered, as far as timing can tell.
    pub fn covers(&self, instant: Instant) -> bool {
        self.listed.is_some() && self.watermark().is_some_and(|watermark| watermark >= instant)
    }

    pub fn watermark(&self) -> Option<Instant> {
        let live = Instant::now().checked_sub(DRAIN).filter(|_| self.streaming);
        self.delivered.into_iter().chain(live).max()
    }
}

pub(super) struct Watcher<'a> {
    pub feed: Feed<'a>,
    /// Storage has shown a change that the watch has not delivered.
    behind: Notify,
    reopen: Notify,
    /// How many more polls, or 0 for long watches.
    polls_left: Cell<u8>,
    refusals: Cell<u32>,
    /// The same complaint is logged once.
    complaint: RefCell<String>,
}

impl<'a> Watcher<'a> {
    pub fn new(feed: Feed<'a>) -> Self {
        Self {
            feed,
            behind: Notify::new(),
            reopen: Notify::new(),
            polls_left: Cell::new(0),
            refusals: Cell::new(0),
            complaint: RefCell::default(),
        }
    }

    /// Tries a second watch beside the open one, which may yet deliver.
    pub fn catch_up(&self) {
        self.behind.notify_waiters();
    }

    /// Drops the open watch, if there is one.
    pub fn reopen(&self) {
        self.reopen.notify_waiters();
    }

    /// Each list waits for those of `owners`, since the ledger drops what belongs to nothing that it knows.
    pub async fn run(&self, owners: &[&Feed<'_>]) {
        let mut links = self.feed.cluster.prober.link.subscribe();
        let (mut known, mut backoff) = (Link::default(), Backoff::default());
        while let Ok(link) = links.wait_for(|link| link.answering).await.map(|link| *link) {
            if link.restores != known.restores {
                self.feed.start_over();
            } else if link.outages != known.outages {
                self.feed.expire();
            }
            known = link;
            let result = tokio::select! {
                biased;
                _ = links.wait_for(|link| link.reconnects != known.reconnects) => None,
                result = self.step(owners) => Some(result),
            };
            if self.feed.progress().streaming {
                backoff.reset();
                self.feed.progress.send_modify(|progress| progress.streaming = false);
            }
            if let Some(Err(error)) = result {
                self.recover(error, &mut backoff).await;
            }
        }
    }

    async fn step(&self, owners: &[&Feed<'_>]) -> Result<(), ApiError> {
        if self.feed.progress().listed.is_none() {
            for owner in owners {
                owner.wait_for(|progress| progress.listed.is_some()).await;
            }
            let is_relist = self.feed.progress().delivered.is_some();
            self.feed.list().await?;
            if is_relist {
                self.feed.cluster.prober.hurry();
            }
        }
        tokio::select! {
            watched = self.watch() => watched?,
            overtaken = self.overtake() => overtaken?,
            () = self.reopen.notified() => return Ok(()),
        }
        self.skip_quiet_events().await
    }

    async fn watch(&self) -> Result<(), ApiError> {
        let (feed, sent, polls_left) = (&self.feed, Instant::now(), self.polls_left.get());
        let poll =
            if matches!(feed.query.resource, Resource::Events | Resource::Namespaces) { SLOW_POLL } else { POLL };
        let (duration, header_timeout) = match polls_left {
            0 => (Duration::from_secs(fastrand::u64(WATCH_SECONDS)), HEADER_TIMEOUT),
            _ => (poll, poll + WATCH_MARGIN),
        };
        let opened = feed.query.watch(&feed.cluster.api, feed.progress().position, duration, header_timeout).await;
        let is_held = sent.elapsed() >= HEADER_TIMEOUT;
        self.polls_left.set(if is_held { POLLS_TO_RECOVER } else { polls_left.saturating_sub(1) });
        if matches!(opened, Err(ApiError::Timeout)) && polls_left == 0 {
            debug!(resource = feed.query.resource.name(), "something holds back the watch's answer; polling instead");
            return Ok(());
        }
        let read = self.read(opened?, sent + duration);
        let start_streaming = async {
            sleep(DRAIN).await;
            feed.progress.send_modify(|progress| progress.streaming = !is_held);
            self.note_recovery();
            std::future::pending().await
        };
        let ended = tokio::select! {
            ended = read => ended,
            never = start_streaming => never,
        };
        match ended {
            // The margin is for clocks that run at slightly different rates.
            Ok(_) if sent.elapsed() + duration / 50 >= duration => {
                feed.progress.send_modify(|progress| progress.delivered = Some(sent + duration - DRAIN));
                self.note_recovery();
                Ok(())
            }
            Ok(_) if sent.elapsed() < DRAIN && feed.progress().listed.is_some() => Err(ApiError::Malformed),
            Err(ApiError::Transport(_) | ApiError::Malformed) if sent.elapsed() >= ROUTINE_CUT_AFTER => Ok(()),
            ended => ended.map(drop),
        }
    }

    /// Ends when a second watch has delivered something before the open one, which is then no good.
    async fn overtake(&self) -> Result<(), ApiError> {
        let feed = &self.feed;
        loop {
            self.behind.notified().await;
            feed.cluster.api.reconnect();
            let (position, end) = (feed.progress().position, Instant::now() + CATCH_UP);
            let catch_up = async {
                self.read(feed.query.watch(&feed.cluster.api, position, CATCH_UP, CATCH_UP + WATCH_MARGIN).await?, end)
                    .await
            };
            match catch_up.await {
                Ok(true) => {
                    self.polls_left.set(POLLS_TO_RECOVER);
                    return Ok(());
                }
                Err(error) if error.is(StatusCode::GONE) => return Err(error),
                Ok(false) | Err(_) => {}
            }
        }
    }

    /// Delivers changes until the watch ends, and returns whether any was new.
    ///
    /// Two watches may be read at once. Each is unbroken from a position that has been reached, so whatever is past
    /// the position is the very next change.
    async fn read(&self, mut items: ItemStream, end: Instant) -> Result<bool, ApiError> {
        let feed = &self.feed;
        let read = async {
            let mut any_new = false;
            while feed.progress().listed.is_some() {
                let (revision, object) = match items.next().await? {
                    None => break,
                    Some(Item::Object(object)) => (object.identity().map(|identity| identity.revision), Some(object)),
                    Some(Item::Bookmark(revision)) => (Some(revision), None),
                    Some(Item::Expired { .. }) => return Err(ApiError::status(StatusCode::GONE)),
                    Some(Item::Page { .. }) => return Err(ApiError::Malformed),
                };
                if revision.is_some_and(|revision| revision <= feed.progress().position) {
                    continue;
                }
                any_new = true;
                object.iter().for_each(|object| feed.deliver(object));
                revision.into_iter().for_each(|revision| feed.reach(revision, object.is_some()));
            }
            Ok(any_new)
        };
        timeout_at(end + WATCH_MARGIN, read).await?
    }

    /// Events get no bookmarks, so a quiet position would be compacted away, and a list of them reads all from etcd.
    /// The watch was open until a moment ago, so it may go on from now.
    async fn skip_quiet_events(&self) -> Result<(), ApiError> {
        let feed = &self.feed;
        let progress = feed.progress();
        if feed.query.resource == Resource::Events && progress.covers(Instant::now() - DRAIN - WATCH_MARGIN) {
            feed.reach(feed.query.probe(&feed.cluster.api).await?.revision, false);
        }
        Ok(())
    }

    fn note_recovery(&self) {
        self.refusals.set(0);
        self.feed.progress.send_if_modified(|progress| std::mem::take(&mut progress.forbidden));
        if !self.complaint.take().is_empty() {
            info!(namespace = self.feed.query.namespace, "{} can be watched again", self.feed.query.resource);
        }
    }

    async fn recover(&self, error: ApiError, backoff: &mut Backoff) {
        let Feed { cluster, query, .. } = &self.feed;
        if error.is(StatusCode::FORBIDDEN) && loss_without(query.resource).is_some() {
            return self.do_without().await;
        }
        if error.is(StatusCode::GONE) {
            debug!(resource = query.resource.name(), namespace = query.namespace, "the position has expired");
            self.feed.expire();
        } else {
            self.complain(Failure::new(query, error.clone()).to_string());
        }
        if error.is(StatusCode::FORBIDDEN) {
            cluster.monitor.note_forbidden(self.feed.scope);
        } else if !error.is_refusal() {
            // The probe tells whether the trouble is this watch's or everyone's.
            cluster.prober.hurry();
        }
        self.feed.progress.send_modify(|progress| progress.forbidden = error.is(StatusCode::FORBIDDEN));
        backoff.wait(&error).await;
    }

    fn complain(&self, complaint: String) {
        self.feed.cluster.monitor.count_watch_error(self.feed.query.resource);
        if self.complaint.replace(complaint.clone()) != complaint {
            warn!("{complaint}");
        }
    }

    /// An optional right is missing.
    async fn do_without(&self) {
        let Feed { cluster, scope, query, .. } = &self.feed;
        let refusals = self.refusals.replace(self.refusals.get().saturating_add(1));
        let mut retry = FIRST_RETRY_OF_RIGHT * cluster.monitor.scopes().count() as u32 * (1 << refusals.min(4));
        if query.resource == Resource::Namespaces {
            debug!(namespace = cluster.monitor.namespace(*scope), "no right to list and watch namespaces");
            if let Err(error) = self.feed.get_own_namespace().await {
                self.complain(Failure::new(query, error).to_string());
                return sleep(POLL).await;
            }
            retry = RAREST_RETRY_OF_RIGHT;
        } else {
            self.complain(missing_right(query));
            // What is known of them can only go out of date.
            cluster.monitor.begin_list(*scope, query.resource);
            cluster.monitor.end_list(*scope, query.resource);
        }
        self.feed.progress.send_modify(|progress| (progress.listed, progress.forbidden) = (None, true));
        sleep(retry.min(RAREST_RETRY_OF_RIGHT)).await;
    }
}

/// What is lost without the right to read it, if that right is optional.
fn loss_without(resource: Resource) -> Option<&'static str> {
    match resource {
        Resource::CronJobs | Resource::Jobs => None,
        Resource::Pods => {
            Some("runs have no cause, a Pod that cannot start shows as overrunning, and orphans go unseen")
        }
        Resource::Events => Some("a Job that a quota refuses shows as NotStarted"),
        Resource::Namespaces => Some("their annotations and labels do not apply"),
    }
}

pub(super) fn missing_right(query: &Query) -> String {
    let place = query.namespace.as_ref().map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    let loss = loss_without(query.resource).unwrap_or_default();
    format!("no right to list and watch {}{place}, so {loss}; everything else works", query.resource)
}
