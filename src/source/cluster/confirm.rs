//! Reads from storage the objects that a conclusion rests on, to learn how far the watches must have come.
//!
//! Each read gives a revision. Once the feed's position has reached it, the ledger has seen the object as storage
//! had it after the probe. So an object that changes meanwhile is only waited for, and is no sign of a stale cache.

use std::cmp::Reverse;
use std::collections::HashMap;

use futures_util::future::try_join_all;
use hyper::StatusCode;
use tokio::time::timeout;
use tracing::debug;

use super::feed::Feed;
use super::query::Freshness;
use super::stream::RawObject;
use super::watcher::DRAIN;
use super::{Failure, Query};
use crate::client::ApiError;
use crate::ledger::Doubt;
use crate::model::{Name, Resource, Uid};

/// For more, one list is cheaper.
const MOST_READS_BY_NAME: usize = 100;
/// Changes come in order, so a watch that has delivered the newest Jobs has delivered the older ones.
const AWAITED_READ: usize = 8;
/// A first sync counts nothing, and must be quick. A stale list shows in those that were written last.
const FIRST_SYNC_SAMPLE: usize = 16;

/// An object to read.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Check {
    pub resource: Resource,
    pub name: Name,
    pub claim: Claim,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Claim {
    /// The ledger holds that this object exists, as it last saw it.
    Unchanged(Uid),
    /// The ledger has not seen the Job that this revision of its CronJob tells of. It may already be gone.
    Unseen(u64),
    /// A spot check, which only a newer version can fail.
    Current,
}

impl Check {
    fn of(doubt: &Doubt) -> impl Iterator<Item = (Self, u64)> {
        let job =
            |name: &str, claim| Self { resource: Resource::Jobs, name: Name::new(&doubt.name.namespace, name), claim };
        let cronjob = (doubt.misses || doubt.overdue).then(|| {
            let check =
                Self { resource: Resource::CronJobs, name: doubt.name.clone(), claim: Claim::Unchanged(doubt.uid) };
            (check, doubt.revision)
        });
        let unfinished =
            doubt.unfinished.iter().map(move |run| (job(&run.name, Claim::Unchanged(run.uid)), run.revision));
        let awaited = doubt.awaited.last().map(|run| (job(&run.job, Claim::Unseen(run.revision)), run.revision));
        cronjob.into_iter().chain(unfinished).chain(awaited)
    }

    pub fn for_doubts(doubts: &[Doubt], is_first_sync: bool) -> Vec<Self> {
        let mut checks: Vec<(Self, u64)> = doubts.iter().flat_map(Self::of).collect();
        checks.sort_by_key(|&(_, revision)| Reverse(revision));
        let most = if is_first_sync { FIRST_SYNC_SAMPLE } else { usize::MAX };
        let newest = |limit, is_kind: fn(&Self) -> bool| {
            checks.iter().map(|(check, _)| check).filter(move |check| is_kind(check)).take(limit).cloned()
        };
        newest(most, |check| check.resource == Resource::CronJobs)
            .chain(newest(most, |check| check.resource == Resource::Jobs && matches!(check.claim, Claim::Unchanged(_))))
            .chain(newest(AWAITED_READ, |check| matches!(check.claim, Claim::Unseen(_))))
            .collect()
    }
}

/// What storage said to one check.
pub(super) struct Finding {
    /// The position that the feed must reach.
    pub revision: u64,
    /// The object is gone, so `revision` is only the latest that its deletion can have.
    pub gone: bool,
}

/// What has been read since one probe.
pub(super) struct Confirmation<'a> {
    cronjobs: &'a Feed<'a>,
    jobs: &'a Feed<'a>,
    findings: HashMap<Check, Finding>,
}

impl<'a> Confirmation<'a> {
    pub fn new(cronjobs: &'a Feed<'a>, jobs: &'a Feed<'a>) -> Self {
        Self { cronjobs, jobs, findings: HashMap::new() }
    }

    pub fn feed(&self, resource: Resource) -> &'a Feed<'a> {
        if resource == Resource::Jobs { self.jobs } else { self.cronjobs }
    }

    /// Those of the checks that have been read, and whose feeds have not come that far.
    pub fn unmet<'b>(&'b self, checks: &'b [Check]) -> impl Iterator<Item = (Resource, &'b Finding)> {
        let findings = checks.iter().filter_map(|check| Some((check.resource, self.findings.get(check)?)));
        findings.filter(|(resource, finding)| finding.revision > self.feed(*resource).progress().position)
    }

    /// Reads those that are new, side by side. Returns whether there were any.
    pub async fn read(&mut self, checks: &[Check]) -> Result<bool, Failure> {
        let unread: Vec<&Check> = checks.iter().filter(|check| !self.findings.contains_key(check)).collect();
        if unread.is_empty() {
            return Ok(false);
        }
        debug!(namespace = self.jobs.query.namespace, objects = unread.len(), "confirming against storage");
        let (cronjobs, jobs) =
            tokio::try_join!(self.read_of(self.cronjobs, &unread), self.read_of(self.jobs, &unread))?;
        self.findings.extend(cronjobs.into_iter().chain(jobs));
        Ok(true)
    }

    async fn read_of(&self, feed: &Feed<'_>, checks: &[&Check]) -> Result<Vec<(Check, Finding)>, Failure> {
        let own = checks.iter().copied().filter(|check| check.resource == feed.query.resource);
        let (mut listed, mut by_name): (Vec<&Check>, Vec<&Check>) =
            own.partition(|check| matches!(check.claim, Claim::Unchanged(_)));
        if listed.len() <= MOST_READS_BY_NAME {
            by_name.append(&mut listed);
        }
        let one = async |check: &Check| Ok((check.clone(), self.read_one(feed, check).await?));
        let (one_by_one, at_once) =
            tokio::try_join!(try_join_all(by_name.into_iter().map(one)), read_many(feed, &listed))
                .map_err(|error| Failure::new(&feed.query, error))?;
        Ok(one_by_one.into_iter().chain(at_once).collect())
    }

    async fn read_one(&self, feed: &Feed<'_>, check: &Check) -> Result<Finding, ApiError> {
        let _turn = feed.cluster.reads.acquire().await;
        let stored = feed.query.read(&feed.cluster.api, &check.name, None).await?;
        let identity = stored.object.as_ref().map(RawObject::identity);
        let revision = match (identity, check.claim) {
            (Some(identity), _) => identity.map_or(0, |identity| identity.revision),
            (None, Claim::Unchanged(_)) => stored.revision,
            (None, Claim::Unseen(at)) => self.revision_of_deleted(&check.name, at).await?,
            (None, Claim::Current) => 0,
        };
        Ok(Finding { revision, gone: stored.object.is_none() })
    }

    /// Looks for the Job in storage as it was when its CronJob first told of it. If it is not there, the status was
    /// written by hand or restored, and no watch will ever deliver it.
    async fn revision_of_deleted(&self, job: &Name, at: u64) -> Result<u64, ApiError> {
        if at == 0 {
            return Ok(0);
        }
        match self.jobs.query.read(&self.jobs.cluster.api, job, Some(at)).await {
            Ok(stored) => Ok(stored.object.and_then(|job| job.identity()).map_or(0, |identity| identity.revision)),
            // Compacted, after five minutes or more.
            Err(error) if error.is(StatusCode::GONE) => Ok(0),
            Err(error) => Err(error),
        }
    }
}

async fn read_many(feed: &Feed<'_>, checks: &[&Check]) -> Result<Vec<(Check, Finding)>, ApiError> {
    let Some(first) = checks.first() else { return Ok(Vec::new()) };
    let (api, namespace) = (&feed.cluster.api, &first.name.namespace);
    let finding = |check: &Check, revision, gone| (check.clone(), Finding { revision, gone });
    // Doubts come in crowds when the controller is busy, and then the watch soon passes storage's own revision.
    let now = feed.query.probe(api).await?.revision;
    if timeout(DRAIN, feed.wait_for(|progress| progress.position >= now)).await.is_ok() {
        return Ok(checks.iter().map(|check| finding(check, now, false)).collect());
    }
    let uid = |check: &Check| if let Claim::Unchanged(uid) = check.claim { uid } else { Uid::default() };
    let mut stored: HashMap<Uid, Option<u64>> = checks.iter().map(|check| (uid(check), None)).collect();
    let mut query: Query = feed.query.clone();
    if checks.iter().all(|check| check.name.namespace == namespace) {
        query.namespace = Some(namespace.to_string());
    }
    let note = |object: RawObject| {
        if let Some(identity) = object.identity() {
            stored.entry(identity.uid).and_modify(|revision| *revision = Some(identity.revision));
        }
    };
    let _turn = feed.cluster.lists.acquire().await;
    let listed = query.list(api, Freshness::Consistent, note).await?;
    let outcome = |check: &&Check| match stored[&uid(check)] {
        Some(revision) => finding(check, revision, false),
        // It may be the one that cannot be identified.
        None if feed.is_skipping() => finding(check, 0, false),
        None => finding(check, listed, true),
    };
    Ok(checks.iter().map(outcome).collect())
}
