//! `explain`: gathers the evidence on one CronJob and prints its explanation.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde::Serialize;
use tracing::warn;

use super::args::{Common, Format, object_name};
use super::input::Input;
use super::remote::Exporters;
use super::table::warn_of_notices;
use super::terminal::{Progress, printable};
use super::write_json;
use crate::client::Api;
use crate::explain::{self, Diagnosis, Evidence, Explanation, Options};
use crate::json::{self, CRONJOBS, EXPLAIN, Explained};
use crate::model::{Name, Resource};
use crate::report::{FailedPod, Report};
use crate::source::Converter;
use crate::source::cluster::Query;
use crate::source::wire::Object;
use crate::time::Time;
use crate::views::answer::Head;
use crate::views::join::{self, Identity};

const LOG_LINES: &str = "20";
const LOG_BYTES: &str = "16384";
const NEAR_MATCHES: usize = 5;
const LABEL_WIDTH: usize = 18;

/// What `--logs` adds.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Logs {
    Read { pod: String, container: String, lines: Vec<String> },
    Absent { error: String },
}

pub async fn run(mut flags: Common, target: &str, with_logs: bool, format: Format, out: &mut impl Write) -> Result<()> {
    let name = qualify(&flags, target).await?;
    flags.namespace = vec![name.namespace.to_string()];
    let (logs_url, kubectl_flags) = (flags.logs_url.clone(), kubectl_flags(&flags));
    let input = Input::open(flags).await?.with_succeeded_pods();
    let objects = input.read_for_verdicts().await?;
    let view = input.monitor.view();
    let report = view.reports.iter().find(|report| report.cronjob.name == name);
    let report = report.ok_or_else(|| not_found(&name, &view.reports, &objects))?;
    let now = view.health.now.unwrap_or_default();
    let evidence = match &input.api {
        Some(api) => fetch_evidence(api, &input.converter, &name, now).await,
        None => input.converter.evidence(objects.iter().filter(|it| it.metadata().namespace == name.namespace), now),
    };
    let options = Options { logs_url: logs_url.as_ref(), kubectl_flags: &kubectl_flags };
    let logs = match (&input.api, explain::failed_pod(report, &evidence, now)) {
        _ if !with_logs => None,
        (None, _) => Some(Logs::Absent { error: "Logs need a cluster, not files.".into() }),
        (_, None) => Some(Logs::Absent { error: "No logs: no failed run has a Pod left.".into() }),
        (Some(api), Some(pod)) => Some(fetch_logs(api, &name, &pod).await),
    };
    Ok(print(&Explanation::new(report, &evidence, &options, now), logs.as_ref(), format, out)?)
}

/// Prints what the exporters know, once for each cluster that has a CronJob of this name.
pub async fn ask(
    exporters: &Exporters,
    flags: &Common,
    target: &str,
    format: Format,
    out: &mut impl Write,
) -> Result<()> {
    let (namespace, name) =
        target.split_once('/').unwrap_or((flags.namespace.first().map_or("default", String::as_str), target));
    let name = Name::new(namespace, name);
    let key =
        |_: &str, row: &Explained| (Identity::new(row.cluster.as_deref(), namespace, &name.name, &row.cronjob_id), ());
    let knowledge = |head: &Head, row: &Explained| (head.synced, row.explanation.recent.len());
    let parts = exporters.list_in_all_namespaces(EXPLAIN, &[("cronjob", name.to_string())]).await?;
    let (head, _, mut rows) = join::distinct(parts, key, knowledge);
    warn_of_notices(&head);
    if rows.is_empty() {
        let parts =
            exporters.list_in_all_namespaces::<json::CronJob>(CRONJOBS, &[("history", false.to_string())]).await?;
        let known = parts.iter().flat_map(|part| &part.rows).map(|row| Name::new(&row.namespace, &row.name));
        return Err(no_such_cronjob(&name, known));
    }
    for (index, row) in rows.iter_mut().enumerate() {
        row.explanation.add_kubectl_flags(&kubectl_flags(flags));
        if format == Format::Json {
            write_json(out, row)?;
            continue;
        }
        if index > 0 {
            writeln!(out)?;
        }
        if let Some(cluster) = &row.cluster {
            writeln!(out, "In the cluster {}:", printable(cluster))?;
        }
        print(&row.explanation, None, format, out)?;
    }
    Ok(())
}

/// What aims kubectl at the cluster that these flags name.
pub fn kubectl_flags(flags: &Common) -> Vec<String> {
    let kubeconfig = flags.kubeconfig.iter().map(|path| ["--kubeconfig".into(), path.display().to_string()]);
    kubeconfig.chain(flags.context.iter().map(|context| ["--context".into(), context.clone()])).flatten().collect()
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
    no_such_cronjob(wanted, names)
}

fn no_such_cronjob(wanted: &Name, names: impl Iterator<Item = Name>) -> anyhow::Error {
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

async fn fetch_evidence(api: &Api, converter: &Converter, name: &Name, now: Time) -> Evidence {
    let _progress = Progress::start("Reading Pods and Events");
    let namespace = Some(name.namespace.to_string());
    let fetch = async |query: Query| {
        query.fetch(api).await.inspect_err(|error| warn!("{} are left out: {error}", query.resource)).ok()
    };
    let (pods, events) =
        tokio::join!(fetch(Query::job_pods(namespace.clone())), fetch(Query::new(Resource::Events, namespace)));
    Evidence { has_every_pod: pods.is_some(), ..converter.evidence(pods.iter().chain(&events).flatten(), now) }
}

async fn fetch_logs(api: &Api, name: &Name, failed: &FailedPod) -> Logs {
    let (pod, container) = (failed.name.to_string(), failed.container.to_string());
    let previous = failed.previous.to_string();
    let parameters =
        [("container", &*container), ("tailLines", LOG_LINES), ("limitBytes", LOG_BYTES), ("previous", &previous)];
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
    match api.get_bytes(&format!("/api/v1/namespaces/{}/pods/{pod}/log?{query}", name.namespace)).await {
        Ok(bytes) => {
            Logs::Read { pod, container, lines: String::from_utf8_lossy(&bytes).lines().map(Into::into).collect() }
        }
        Err(error) => Logs::Absent { error: format!("Cannot read the logs of {pod}, container {container}: {error}") },
    }
}

pub fn print(explanation: &Explanation, logs: Option<&Logs>, format: Format, out: &mut impl Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Output<'a> {
        #[serde(flatten)]
        explanation: &'a Explanation,
        #[serde(skip_serializing_if = "Option::is_none")]
        logs: Option<&'a Logs>,
    }
    if format == Format::Json {
        return write_json(out, &Output { explanation, logs });
    }
    let mut lines =
        vec![format!("{}/{}: {}", explanation.namespace, explanation.cronjob, explanation.verdict), String::new()];
    lines.extend(explanation.diagnoses.iter().flat_map(diagnosis_lines));
    let mut section = |label: &str, texts: Vec<String>| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        lines.extend(labels.zip(texts).map(|(label, text)| format!("{label:LABEL_WIDTH$}{text}")));
    };
    explanation.facts.iter().for_each(|fact| section(&fact.label, vec![fact.text.clone()]));
    section("Recent slots", explanation.recent.iter().map(|run| run.text.clone()).collect());
    section("Next slots", explanation.next_slots.iter().map(|slot| slot.text.clone()).collect());
    let risks = explanation
        .findings
        .iter()
        .flat_map(|risk| [format!("{}: {}", risk.id, risk.reason), format!("  {}", risk.fix)]);
    section("Risks", risks.collect());
    match logs {
        Some(Logs::Read { pod, container, lines: logged }) => {
            lines.extend([String::new(), format!("Last lines of {pod}, container {container}:")]);
            lines.extend(logged.iter().map(|line| format!("  {line}")));
        }
        Some(Logs::Absent { error }) => lines.extend([String::new(), error.clone()]),
        None => {}
    }
    lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
}

fn diagnosis_lines(diagnosis: &Diagnosis) -> Vec<String> {
    let mut lines = vec![diagnosis.summary.clone()];
    lines.extend(diagnosis.evidence.iter().map(|line| format!("  - {line}")));
    lines.extend(diagnosis.logs_url.iter().map(|url| format!("  Logs: {url}")));
    lines.push(format!("  Fix: {}", diagnosis.fix));
    for command in &diagnosis.commands {
        lines.extend([format!("  # {}", command.purpose), format!("  Run: {}", command.line)]);
    }
    lines.push(String::new());
    lines
}
