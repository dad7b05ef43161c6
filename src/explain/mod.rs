//! Says why a CronJob has its verdict. The page shows this from the report alone; `explain` adds [`Evidence`].
//!
//! Two rules hold throughout. Nothing is stated that was not seen. A command names only objects that are known to exist.

mod active;
mod commands;
mod context;
mod events;
mod evidence;
mod facts;
mod failure;
mod faults;
mod missed;
mod notes;
mod overdue;
mod waiting;
mod words;

use serde::{Deserialize, Serialize};

use self::context::Context;
pub use self::events::Event;
pub use self::evidence::{Evidence, PodEvidence, Remark};
pub use self::words::describe_entry;
use crate::check::findings;
use crate::history::Entry;
use crate::logs_url::LogsUrl;
use crate::model::{Cause, FailureReason, Outcome};
use crate::report::{FailedPod, Problem, ProblemKind, Report};
use crate::time::Time;

const NEXT_SLOTS: usize = 3;
const RECENT_RUNS: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub logs_url: Option<&'a LogsUrl>,
    /// What aims kubectl at the same cluster, such as `--context prod`.
    pub kubectl_flags: &'a [String],
}

/// All that `explain` prints, and its JSON. Times in texts are in the CronJob's zone.
#[derive(Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub namespace: String,
    pub cronjob: String,
    pub state: String,
    pub verdict: String,
    pub problems: Vec<NamedProblem>,
    /// Those of the problems first, then whatever else is worth knowing.
    pub diagnoses: Vec<Diagnosis>,
    /// The schedule, the newest times, and each setting with where it comes from.
    pub facts: Vec<Fact>,
    pub runbook_url: Option<String>,
    /// Newest first.
    pub recent: Vec<RecentRun>,
    pub next_slots: Vec<Slot>,
    pub findings: Vec<Risk>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NamedProblem {
    pub problem: ProblemKind,
    pub reason: String,
    pub cause: Option<Cause>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Diagnosis {
    /// It explains a problem, and not an oddity short of one.
    pub is_problem: bool,
    pub summary: String,
    pub evidence: Vec<String>,
    pub fix: String,
    pub commands: Vec<Command>,
    pub logs_url: Option<String>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    pub purpose: String,
    /// Quoted for a POSIX shell.
    pub line: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Fact {
    pub label: String,
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Slot {
    /// RFC 3339.
    pub time: String,
    pub text: String,
}

/// The record of a slot or a run. Times are RFC 3339.
#[derive(Debug, Serialize, Deserialize)]
pub struct RecentRun {
    pub text: String,
    pub job: Option<String>,
    pub slot: Option<String>,
    pub started: Option<String>,
    pub ended: Option<String>,
    pub outcome: Option<Outcome>,
    pub reason: Option<FailureReason>,
    pub attempts: Option<u16>,
    pub cause: Option<Cause>,
    pub exit_code: Option<i32>,
    pub container: Option<String>,
    pub node: Option<String>,
    pub logs_url: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Risk {
    pub id: String,
    pub reason: String,
    pub fix: String,
}

impl Explanation {
    pub fn new(report: &Report, evidence: &Evidence, options: &Options, now: Time) -> Self {
        let context = Context { report, evidence, logs_url: options.logs_url, now };
        let named = |&problem: &Problem| NamedProblem {
            problem: problem.kind(),
            reason: problem.reason().into(),
            cause: report.cause(problem),
        };
        let next_slots =
            report.schedule.iter().zip(report.next_schedule).flat_map(|(schedule, next)| schedule.slots(next - 1));
        let next_slots = next_slots.map(|slot| Slot { time: slot.to_string(), text: context.when(slot) });
        let risks = findings(report, now).into_iter();
        let mut explanation = Self {
            namespace: report.cronjob.name.namespace.to_string(),
            cronjob: report.cronjob.name.name.to_string(),
            state: report.state().name().into(),
            verdict: report.verdict(),
            problems: report.problems.iter().map(named).collect(),
            diagnoses: diagnoses(&context),
            facts: facts::facts(&context),
            runbook_url: report.cronjob.settings.runbook_url.as_deref().map(Into::into),
            recent: report
                .recent()
                .iter()
                .rev()
                .take(RECENT_RUNS)
                .map(|entry| RecentRun::new(&context, entry))
                .collect(),
            next_slots: next_slots.take(NEXT_SLOTS).collect(),
            findings: risks.map(|risk| Risk { id: risk.id.to_string(), reason: risk.reason, fix: risk.fix }).collect(),
        };
        explanation.add_kubectl_flags(options.kubectl_flags);
        explanation
    }

    /// Also for an explanation that a server sent, which cannot know what its reader calls the cluster.
    pub fn add_kubectl_flags(&mut self, flags: &[String]) {
        for command in self.diagnoses.iter_mut().flat_map(|diagnosis| &mut diagnosis.commands) {
            command.add_flags(flags);
        }
    }
}

/// Where the logs of the newest failure can be read: in a run that is retrying, else in the newest that failed.
pub fn failed_pod(report: &Report, evidence: &Evidence, now: Time) -> Option<FailedPod> {
    let context = Context { report, evidence, logs_url: None, now };
    let retrying = report.active.iter().rev().find_map(|run| context.failed_pod(run.uid));
    retrying.or_else(|| context.failed_pod(context.newest_failure()?.run))
}

fn diagnoses(context: &Context) -> Vec<Diagnosis> {
    if let Some(deleted) = notes::deleted(context) {
        return vec![deleted];
    }
    let of_slots = [failure::diagnose, missed::stale_active_list, missed::diagnose, missed::invalid, overdue::diagnose];
    let mut diagnoses: Vec<Diagnosis> = of_slots.into_iter().filter_map(|diagnose| diagnose(context)).collect();
    diagnoses.extend(active::diagnose(context));
    diagnoses.extend(notes::diagnose(context));
    diagnoses.sort_by_key(|diagnosis| !diagnosis.is_problem);
    diagnoses
}

impl Diagnosis {
    fn new(summary: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { summary: summary.into(), fix: fix.into(), ..Self::default() }
    }

    fn problem_if(self, is_problem: bool) -> Self {
        Self { is_problem, ..self }
    }

    fn evidence(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    /// A command is absent where it could not work.
    fn commands(mut self, commands: impl IntoIterator<Item = Option<Command>>) -> Self {
        self.commands.extend(commands.into_iter().flatten());
        self
    }

    fn logs_url(self, logs_url: Option<String>) -> Self {
        Self { logs_url, ..self }
    }
}

impl RecentRun {
    fn new(context: &Context, entry: &Entry) -> Self {
        let (fault, text) = (entry.fault(), |time: Option<Time>| time.map(|time| time.to_string()));
        Self {
            text: format!("{}  {}", context.local(entry.time), describe_entry(entry)),
            job: entry.job(&context.report.cronjob).map(Into::into),
            slot: text(entry.slot()),
            started: text(entry.started()),
            ended: text(entry.ended()),
            outcome: entry.outcome,
            reason: entry.reason,
            attempts: Some(entry.attempts).filter(|&attempts| attempts > 0),
            cause: fault.map(|fault| fault.cause),
            exit_code: fault.and_then(|fault| fault.exit_code),
            container: fault.and_then(|fault| fault.container.as_deref()).map(Into::into),
            node: fault.and_then(|fault| fault.node.as_deref()).map(Into::into),
            logs_url: context.logs_link(entry),
        }
    }
}
