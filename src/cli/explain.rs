//! `explain`: gathers the evidence on one CronJob and prints its explanation.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use tracing::warn;

use super::args::{Common, object_name};
use super::input::Input;
use super::terminal::{Progress, printable};
use crate::client::Api;
use crate::explain::{Evidence, Explanation, FailedContainer, describe_entry};
use crate::model::{Name, Resource};
use crate::report::Report;
use crate::source::cluster::Query;
use crate::source::wire::Object;
use crate::time::{Time, utc, utc_and_relative};

const SLOTS_SHOWN: usize = 6;
const LOG_LINES: &str = "20";
const LOG_BYTES: &str = "16384";
const NEAR_MATCHES: usize = 5;
const LABEL_WIDTH: usize = 18;

pub async fn run(mut flags: Common, target: &str, with_logs: bool, out: &mut impl Write) -> Result<()> {
    let name = qualify(&flags, target).await?;
    flags.namespace = vec![name.namespace.to_string()];
    let input = Input::open(flags).await?.with_succeeded_pods();
    let mut objects = input.read_for_verdicts().await?;
    let view = input.monitor.view();
    let report = view
        .reports
        .iter()
        .find(|report| report.cronjob.name == name)
        .ok_or_else(|| not_found(&name, &view.reports, &objects))?;
    if let Some(api) = &input.api {
        objects = fetch_evidence(api, &name).await;
    }
    let evidence = Evidence::new(objects.into_iter().filter(|object| object.metadata().namespace == name.namespace));
    let now = view.health.now.unwrap_or_default();
    print(report, &Explanation::new(report, &evidence, now), now, out)?;
    if with_logs {
        let container = report.notes.failure.as_ref().and_then(|failure| evidence.failed_container(failure.run));
        match (&input.api, container) {
            (None, _) => writeln!(out, "\nLogs need a cluster, not files.")?,
            (_, None) => writeln!(out, "\nNo logs: no failed run has a Pod left.")?,
            (Some(api), Some(container)) => print_logs(api, &name, &container, out).await?,
        }
    }
    Ok(())
}

async fn qualify(flags: &Common, target: &str) -> Result<Name> {
    let (namespace, name) = match (target.split_once('/'), flags.namespace.first()) {
        (Some((namespace, name)), _) => (namespace.into(), name),
        (None, Some(namespace)) => (namespace.clone(), target),
        (None, None) if flags.file.is_empty() => (Api::connect(flags.credentials()).await?.default_namespace, target),
        (None, None) => ("default".into(), target),
    };
    Ok(Name::new(&object_name(&namespace).map_err(|error| anyhow!("the namespace is {error}"))?, name))
}

/// Files may hold other namespaces too, and cost nothing more to search.
fn not_found(wanted: &Name, reports: &[Arc<Report>], objects: &[Object]) -> anyhow::Error {
    let in_files = objects.iter().filter(|object| matches!(object, Object::CronJob(_))).map(Object::metadata);
    let names = reports
        .iter()
        .map(|report| report.cronjob.name.clone())
        .chain(in_files.map(|found| Name::new(&found.namespace, &found.name)));
    let distance = |name: &Name| match strsim::osa_distance(&name.name, &wanted.name) {
        distance if name.name.contains(wanted.name.as_str()) => distance.min(1),
        distance => distance,
    };
    let mut near: Vec<(usize, Name)> =
        names.filter(|name| name != wanted).map(|name| (distance(&name), name)).collect();
    near.retain(|(distance, _)| *distance <= 2.max(wanted.name.len() / 3));
    near.sort();
    near.dedup();
    let near: Vec<String> = near.iter().take(NEAR_MATCHES).map(|(_, name)| name.to_string()).collect();
    let hint = if near.is_empty() {
        "`status` lists those that are".into()
    } else {
        format!("near matches: {}", near.join(", "))
    };
    anyhow!("no CronJob {wanted} was found, or it is ignored; {hint}")
}

async fn fetch_evidence(api: &Api, name: &Name) -> Vec<Object> {
    let _progress = Progress::start("Reading Pods and Events");
    let namespace = Some(name.namespace.to_string());
    let fetch = async |query: Query| {
        query
            .fetch(api)
            .await
            .inspect_err(|error| warn!("{} are left out: {error}", query.resource))
            .unwrap_or_default()
    };
    let (pods, events) =
        tokio::join!(fetch(Query::job_pods(namespace.clone())), fetch(Query::new(Resource::Events, namespace)));
    pods.into_iter().chain(events).collect()
}

fn print(report: &Report, explanation: &Explanation, now: Time, out: &mut impl Write) -> io::Result<()> {
    let mut lines = vec![format!("{}: {}", report.cronjob.name, report.verdict()), String::new()];
    for cause in &explanation.causes {
        lines.push(cause.summary.clone());
        lines.extend(cause.evidence.iter().map(|line| format!("  - {line}")));
        lines.push(format!("  Fix: {}", cause.fix));
        lines.extend(cause.command.iter().map(|command| format!("  Run: {command}")));
        lines.push(String::new());
    }
    let mut section = |label: &str, texts: Vec<String>| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        lines.extend(labels.zip(texts).map(|(label, text)| format!("{label:LABEL_WIDTH$}{text}")));
    };
    explanation.facts.iter().for_each(|(label, text)| section(label, vec![text.clone()]));
    section("Runbook", report.cronjob.settings.runbook_url.iter().map(ToString::to_string).collect());
    let recent = report.recent().into_iter().rev().take(SLOTS_SHOWN);
    section("Recent slots", recent.map(|entry| format!("{}  {}", utc(entry.time), describe_entry(&entry))).collect());
    section("Next slots", explanation.next_slots.iter().map(|&slot| utc_and_relative(slot, now)).collect());
    let risks = explanation
        .findings
        .iter()
        .flat_map(|finding| [format!("{}: {}", finding.id, finding.reason), format!("  {}", finding.fix)]);
    section("Risks", risks.collect());
    lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
}

async fn print_logs(api: &Api, name: &Name, failed: &FailedContainer<'_>, out: &mut impl Write) -> io::Result<()> {
    let FailedContainer { pod, container, previous } = failed;
    let parameters = [
        ("container", *container),
        ("tailLines", LOG_LINES),
        ("limitBytes", LOG_BYTES),
        ("previous", &previous.to_string()),
    ];
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
    let source = printable(&format!("{pod}, container {container}"));
    match api.get_bytes(&format!("/api/v1/namespaces/{}/pods/{pod}/log?{query}", name.namespace)).await {
        Ok(logs) => {
            writeln!(out, "\nLast lines of {source}:")?;
            String::from_utf8_lossy(&logs).lines().try_for_each(|line| writeln!(out, "  {}", printable(line)))
        }
        Err(error) => writeln!(out, "\nCannot read the logs of {source}: {error}"),
    }
}
