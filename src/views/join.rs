//! Makes one answer of several exporters'. Shards and clusters add up, and replicas must not.
//!
//! Two rows are of one CronJob if they have the same name in the same cluster. Where no cluster is named, they must
//! have the same UID as well. Of two replicas' rows the one that knows more is taken.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use compact_str::CompactString;
use serde::Deserialize;

use super::answer::{Answer, Head};
use super::rows::{ReportRow, RunRow};
use super::{By, ReportQuery, Tally};
use crate::model::Outcome;

/// One exporter's answer.
#[derive(Deserialize)]
pub struct Part<R> {
    /// The exporter's URL.
    #[serde(skip)]
    pub source: String,
    #[serde(flatten)]
    pub head: Head,
    #[serde(alias = "runs", alias = "cronjobs", alias = "explanations")]
    pub rows: Vec<R>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    namespace: CompactString,
    name: CompactString,
    cluster: Option<CompactString>,
    /// Only where the cluster has no name. Replicas may disagree on it for a while, when a CronJob is recreated.
    id: Option<CompactString>,
}

impl Identity {
    pub fn new(cluster: Option<&str>, namespace: &str, name: &str, id: &str) -> Self {
        let id = cluster.is_none().then(|| id.into());
        Self { namespace: namespace.into(), name: name.into(), cluster: cluster.map(Into::into), id }
    }
}

/// The rows with distinct keys, in the order of those. Of equal `knowledge`, an exporter that is up to date wins.
pub fn distinct<R: Send + 'static, K: Ord, W: Ord>(
    parts: Vec<Part<R>>,
    mut key: impl FnMut(&str, &R) -> (Identity, K),
    knowledge: impl Fn(&Head, &R) -> W,
) -> (Head, bool, Vec<R>) {
    let mut head = joined_head(&parts);
    let has_clusters = parts.iter().any(|part| part.head.cluster.is_some());
    let mut all = Vec::new();
    for Part { source, head, rows } in parts {
        let freshness = (head.synced, head.now);
        all.extend(rows.into_iter().map(|row| (key(&source, &row), Reverse((knowledge(&head, &row), freshness)), row)));
    }
    all.sort_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1)));
    all.dedup_by(|a, b| a.0 == b.0);

    let namesakes = all.array_windows().map(|[a, b]| (&a.0.0, &b.0.0)).find(|(a, b)| {
        a.id.is_some() && b.id.is_some() && a.id != b.id && (&a.namespace, &a.name) == (&b.namespace, &b.name)
    });
    head.notices.extend(namesakes.map(|(Identity { namespace, name, .. }, _)| {
        format!("The exporters know different CronJobs as {namespace}/{name}. Give each cluster a --cluster-name.")
    }));
    head.total = all.len();
    (head, has_clusters, all.into_iter().map(|(_, _, row)| row).collect())
}

fn joined_head<R>(parts: &[Part<R>]) -> Head {
    let heads = || parts.iter().map(|part| &part.head);
    let mut head = heads().next().cloned().unwrap_or_default();
    head.cluster = head.cluster.filter(|name| heads().all(|other| other.cluster.as_ref() == Some(name)));
    head.synced = heads().all(|other| other.synced);
    head.now = heads().filter_map(|other| other.now).max();
    // Times and dates in RFC 3339 sort as text.
    head.window.since = heads().filter_map(|other| other.window.since.clone()).min();
    head.window.until = heads().filter_map(|other| other.window.until.clone()).max();
    let notices = parts.iter().flat_map(|part| part.head.notices.iter().map(|text| format!("{}: {text}", part.source)));
    head.notices = notices.collect();
    head.notices.dedup();
    head
}

pub fn runs(parts: Vec<Part<RunRow>>) -> Answer<RunRow> {
    // A slot can have had two Jobs, as after a restore of etcd. One exporter's two rows for it both stay.
    let mut seen: HashMap<(String, CompactString), usize> = HashMap::new();
    let key = |source: &str, row: &RunRow| {
        let count = seen.entry((source.into(), row.id.clone())).or_default();
        *count += 1;
        let cronjob = Identity::new(row.cluster.as_deref(), &row.namespace, &row.cronjob, &row.cronjob_id);
        (cronjob, (row.id.clone(), *count))
    };
    let knowledge = |_: &Head, row: &RunRow| {
        let outcome = Outcome::named(&row.outcome);
        let is_definite = outcome.is_some_and(|outcome| outcome != Outcome::Unknown);
        (row.job.is_some(), is_definite, row.cause.is_some(), row.attempts)
    };
    let (head, has_clusters, mut rows) = distinct(parts, key, knowledge);
    rows.sort_by_key(|row| Reverse(row.time));
    Answer { head, has_clusters, rows: Box::new(rows.into_iter()) }
}

/// Each part has a row for each CronJob, as with `members`, unless it is the only one.
pub fn report(mut parts: Vec<Part<ReportRow>>, query: &ReportQuery) -> Answer<ReportRow> {
    if let [only] = &mut parts[..] {
        let rows = std::mem::take(&mut only.rows);
        let head = joined_head(&parts);
        return Answer { has_clusters: head.cluster.is_some(), head, rows: Box::new(rows.into_iter()) };
    }
    let key = |_: &str, row: &ReportRow| {
        let [namespace, name, id] =
            [&row.namespace, &row.cronjob, &row.cronjob_id].map(|text| text.as_deref().unwrap_or_default());
        (Identity::new(row.cluster.as_deref(), namespace, name, id), row.date)
    };
    let knowledge = |_: &Head, row: &ReportRow| (row.tally().counts.knowledge(), row.whole_days);
    let (mut head, has_clusters, rows) = distinct(parts, key, knowledge);
    if query.by == By::CronJob {
        return Answer { head, has_clusters, rows: Box::new(rows.into_iter()) };
    }
    let mut groups: BTreeMap<_, Tally> = BTreeMap::new();
    for row in rows {
        *groups.entry((row.group.clone(), row.date)).or_default() += row.tally();
    }
    head.total = groups.len();
    let (by, cluster) = (query.by.clone(), head.cluster.clone());
    let rows = groups.into_iter().map(move |((group, date), tally)| ReportRow {
        cluster: cluster.clone(),
        ..ReportRow::of_group(&by, group, date, &tally)
    });
    Answer { has_clusters: head.cluster.is_some(), head, rows: Box::new(rows) }
}
