//! Turns each problem, and each oddity short of one, into a cause with its fix.

use super::facts::describe_limit;
use super::{Cause, Evidence};
use crate::model::{Disruption, FailureReason, Wait, WaitReason};
use crate::report::{ActiveRun, MissReason, OverdueReason, Problem, Report};
use crate::time::{Time, ago, brief, relative, utc};

const MOST_RUNS: usize = 3;

pub(super) struct Detective<'a> {
    pub report: &'a Report,
    pub evidence: &'a Evidence,
    pub now: Time,
}

fn cause(summary: impl Into<String>, fix: impl Into<String>, command: String) -> Cause {
    Cause { summary: summary.into(), evidence: Vec::new(), fix: fix.into(), command: Some(command) }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl Detective<'_> {
    pub fn causes(&self) -> Vec<Cause> {
        let report = self.report;
        let mut causes: Vec<Cause> = report.problems.iter().filter_map(|&problem| self.of_problem(problem)).collect();
        let (troubled, others): (Vec<_>, Vec<_>) = report.active.iter().partition(|run| run.problem.is_some());
        let of_runs =
            troubled.into_iter().chain(others).map(|run| self.of_active_run(run)).filter(|causes| !causes.is_empty());
        causes.extend(of_runs.take(MOST_RUNS).flatten());
        causes.extend([self.orphans(), self.skipped(), self.forgiven(), self.suspended()].into_iter().flatten());
        causes
    }

    /// Names in files are not checked by an API server, so each word is quoted as needed.
    fn kubectl(&self, words: &[&str]) -> String {
        let words = ["kubectl", "-n", &self.report.cronjob.name.namespace].into_iter().chain(words.iter().copied());
        shlex::try_join(words).unwrap_or_default()
    }

    fn describe_cronjob(&self) -> String {
        self.kubectl(&["describe", "cronjob", &self.report.cronjob.name.name])
    }

    fn edit_cronjob(&self) -> String {
        self.kubectl(&["edit", "cronjob", &self.report.cronjob.name.name])
    }

    fn run_by_hand(&self) -> String {
        let name = &self.report.cronjob.name.name;
        self.kubectl(&[
            "create",
            "job",
            &format!("{name:.50}-manual-{}", self.now.unix() % 100_000),
            "--from",
            &format!("cronjob/{name}"),
        ])
    }

    fn of_problem(&self, problem: Problem) -> Option<Cause> {
        Some(match problem {
            Problem::Failing(reason) => self.failing(reason),
            Problem::Missed(reason) => self.missed(reason),
            Problem::Invalid(error) => {
                cause(format!("No run can start: {error}."), "Correct the CronJob.", self.edit_cronjob())
            }
            Problem::Overdue(OverdueReason::OutcomeUnknown) => cause(
                "The newest run's Job is gone, no outcome was seen, and nothing has succeeded since. It failed or was deleted.",
                "Keep failed Jobs (failedJobsHistoryLimit above 0, and a longer ttlSecondsAfterFinished), and run it again.",
                self.run_by_hand(),
            ),
            Problem::Overdue(OverdueReason::NoSuccess | OverdueReason::CompleteBy) => Cause {
                evidence: self.evidence.of_cronjob(self.report.cronjob.uid, self.now),
                ..cause(
                    format!(
                        "No run has succeeded, though one was due {}.",
                        relative(self.report.success_deadline?, self.now)
                    ),
                    "Look for runs that are replaced, deleted or left suspended before they end.",
                    self.describe_cronjob(),
                )
            },
            Problem::Stuck(_) | Problem::Overrunning => return None,
        })
    }

    fn failing(&self, reason: FailureReason) -> Cause {
        let (what, fix) = match reason {
            FailureReason::BackoffLimitExceeded => {
                ("its Pods failed more often than backoffLimit allows", "Read its logs, and fix the fault.")
            }
            FailureReason::DeadlineExceeded => {
                ("it reached activeDeadlineSeconds", "Find what slowed it, or raise the deadline.")
            }
            FailureReason::PodFailurePolicy => {
                ("a Pod matched a FailJob rule of its podFailurePolicy", "Read its logs, and fix the fault.")
            }
            FailureReason::MaxFailedIndexesExceeded | FailureReason::FailedIndexes => {
                ("some of its indexes failed", "Read their logs.")
            }
            FailureReason::Replaced => {
                ("the next slot replaced it before it ended", "Use Forbid, or a longer interval.")
            }
            FailureReason::TooShort => ("it ended sooner than its minimum duration", "Read its logs."),
            FailureReason::Other => ("its controller marked it as failed", "Read the Job's conditions."),
        };
        let summary = format!(
            "{} failed since the last success. The newest failed because {what}.",
            count(self.report.consecutive_failures, "run")
        );
        let Some(entry) = &self.report.notes.failure else { return cause(summary, fix, self.describe_cronjob()) };
        let job = entry.job(&self.report.cronjob).unwrap_or_default();
        let disruption = entry.disruption().or(self.evidence.disruption(entry.run));
        let lost_pod = disruption.map(|disruption| format!("One of its Pods was {}.", describe_disruption(disruption)));
        let command = if reason == FailureReason::Replaced {
            self.edit_cronjob()
        } else {
            self.kubectl(&["logs", &format!("job/{job}")])
        };
        Cause {
            evidence: lost_pod.into_iter().chain(self.evidence.of_run(entry.run, &job, self.now)).collect(),
            ..cause(summary, format!("{fix} A successful run by hand clears the problem."), command)
        }
    }

    fn missed(&self, reason: MissReason) -> Cause {
        let (why, fix, command) = match reason {
            MissReason::CreateRefused => (
                "The API server refused to create the Job, as a quota or an admission policy does.",
                "Free or raise the quota, or satisfy the policy.",
                self.kubectl(&["describe", "resourcequota"]),
            ),
            MissReason::StartingDeadlineTooShort => (
                "startingDeadlineSeconds is too short for the controller to meet.",
                "Remove it, or raise it to at least 10 seconds and any @every interval.",
                self.edit_cronjob(),
            ),
            MissReason::NotStarted | MissReason::CreateFailed => (
                "The CronJob controller did not start one.",
                "If other CronJobs miss too, check kube-controller-manager. To catch up, run it by hand.",
                self.run_by_hand(),
            ),
        };
        let newest = self.report.newest_unstarted.map(utc).unwrap_or_default();
        Cause {
            evidence: self.evidence.of_cronjob(self.report.cronjob.uid, self.now),
            ..cause(
                format!("{} got no Job, the newest at {newest}. {why}", count(self.report.missed, "slot")),
                fix,
                command,
            )
        }
    }

    fn of_active_run(&self, run: &ActiveRun) -> Vec<Cause> {
        let describe = || self.kubectl(&["describe", "job", &run.name]);
        let overrunning = run.exceeded_limit(self.now).filter(|_| !matches!(run.problem, Some(Problem::Stuck(_)))).map(|limit| {
            cause(
                format!(
                    "Job {} has run for {}. The limit: {}.",
                    run.name,
                    brief(self.now - run.since),
                    describe_limit(limit, self.report)
                ),
                "If it hangs, delete it and run it again by hand. If it needs the time, set cronjob-exporter/max-duration.",
                self.kubectl(&["logs", &format!("job/{}", run.name)]),
            )
        });
        let suspended = run.suspended.then(|| {
            cause(format!("Job {} is suspended, as a queue does.", run.name), "Resume or admit it.", describe())
        });
        let causes = [run.waiting.map(|wait| self.waiting(run, wait)), overrunning, self.restarted(run), suspended];
        let mut causes: Vec<Cause> = causes.into_iter().flatten().collect();
        if let Some(last) = causes.last_mut() {
            last.evidence.extend(self.evidence.of_run(run.uid, &run.name, self.now));
        }
        causes
    }

    fn waiting(&self, run: &ActiveRun, wait: Wait) -> Cause {
        let (why, fix) = match wait.reason {
            WaitReason::NoPods => (
                "no Pod could be created, as when a quota or an admission policy refuses it",
                "Free or raise the quota, or satisfy the policy.",
            ),
            WaitReason::Unschedulable => (
                "no node fits its Pod",
                "Check its requests, selectors and tolerations, and that its node pool can scale up.",
            ),
            WaitReason::ImagePull => {
                ("its image cannot be pulled", "Check the image's name and tag, and the pull secret.")
            }
            WaitReason::ContainerConfig => {
                ("its container cannot be created", "Look for a missing Secret, ConfigMap or key.")
            }
            WaitReason::Sidecar => ("only a sidecar keeps its Pod alive", "Make the sidecar a native one."),
            WaitReason::Terminating => ("its Pod is over and the Job is not", "Look at the Pod and its node."),
            WaitReason::Pending => {
                ("its Pod is pending", "Look for a volume that will not mount, or a node that is not ready.")
            }
        };
        let command = match wait.reason {
            WaitReason::NoPods => self.kubectl(&["describe", "job", &run.name]),
            _ => self.kubectl(&["describe", "pods", "-l", &format!("job-name={}", run.name)]),
        };
        let summary = format!("Job {} has been unable to start for {}: {why}.", run.name, brief(self.now - wait.since));
        let stuck_at = wait.since + self.report.cronjob.settings.start_timeout;
        if stuck_at <= self.now {
            return cause(summary, fix, command);
        }
        let normal = if wait.reason == WaitReason::Unschedulable {
            " That is normal while a node pool scales from zero."
        } else {
            ""
        };
        cause(
            format!("{summary}{normal} It counts as stuck {}.", relative(stuck_at, self.now)),
            format!("Nothing yet. If it lasts: {fix}"),
            command,
        )
    }

    fn restarted(&self, run: &ActiveRun) -> Option<Cause> {
        let disruption = run.disruption.or(self.evidence.disruption(run.uid));
        let replaced = self.evidence.replacement_pod_created(run.uid).filter(|_| run.failed_pods > 0);
        let command = self.kubectl(&["get", "pods", "-l", &format!("job-name={}", run.name)]);
        let what = match disruption {
            Some(disruption) => describe_disruption(disruption),
            // A Pod that fails by itself is kept. One that is counted as failed and is gone was taken away.
            None if replaced.is_some() => "removed while it ran: evicted, preempted or lost with its node".into(),
            None if run.failed_pods > 0 => {
                let summary = format!("Job {} is retrying: {} failed.", run.name, count(run.failed_pods.into(), "Pod"));
                return Some(cause(summary, "Read the logs of the failed Pods.", command));
            }
            None => return None,
        };
        let when = replaced.map(|time| format!(" {}", ago(time, self.now))).unwrap_or_default();
        Some(cause(
            format!("Job {} started again from zero on a new Pod{when}. The old Pod was {what}.", run.name),
            "Annotate the Pod template with cluster-autoscaler.kubernetes.io/safe-to-evict: \"false\" \
             (karpenter.sh/do-not-disrupt: \"true\" for Karpenter), or make the job resume its work.",
            command,
        ))
    }

    fn orphans(&self) -> Option<Cause> {
        let pods = &self.report.notes.orphaned_pods;
        let shown = pods.iter().take(MOST_RUNS).map(|name| name.as_str());
        (!pods.is_empty()).then(|| Cause {
            evidence: shown.clone().map(|name| format!("Pod {name} has no owner.")).collect(),
            ..cause(
                format!(
                    "A Job was deleted and left {} running. The autoscaler cannot remove a node with such a Pod.",
                    count(pods.len() as u64, "Pod")
                ),
                "Delete the Pods. Delete Jobs with propagationPolicy Background, as kubectl does.",
                self.kubectl(&["delete", "pod"].into_iter().chain(shown).collect::<Vec<_>>()),
            )
        })
    }

    fn skipped(&self) -> Option<Cause> {
        (self.report.skipped > 0).then(|| Cause {
            summary: format!(
                "Forbid has held back {}, because an earlier run was still active.",
                count(self.report.skipped, "slot")
            ),
            fix: "End that run, unless runs are meant to outlast the interval.".into(),
            ..Cause::default()
        })
    }

    /// managedFields dates a manager's last edit of any field, so a new image looks the same as a resume.
    fn forgiven(&self) -> Option<Cause> {
        let Report { cronjob, owed_since, .. } = self.report;
        let after = self.report.last_schedule.unwrap_or_default().max(cronjob.created);
        let slots = self.report.schedule.as_ref().ok()?.span(after, *owed_since).count;
        (slots > 0 && !cronjob.suspended).then(|| {
            cause(
                format!(
                    "{} before the edit at {} got no Job. Such slots are not owed, since the edit may have resumed or \
                     rescheduled the CronJob.",
                    count(slots, "slot"),
                    utc(*owed_since)
                ),
                "If it did neither, find out why they did not start.",
                self.describe_cronjob(),
            )
        })
    }

    fn suspended(&self) -> Option<Cause> {
        let resume =
            self.kubectl(&["patch", "cronjob", &self.report.cronjob.name.name, "-p", r#"{"spec":{"suspend":false}}"#]);
        self.report.cronjob.suspended.then(|| {
            cause("The CronJob is suspended, so no slot is owed.", "Resume it when it should run again.", resume)
        })
    }
}

fn describe_disruption(disruption: Disruption) -> String {
    let what = match disruption {
        Disruption::Eviction => "evicted, as by the cluster autoscaler, Karpenter or a drain",
        Disruption::PodGc => "lost with its node",
        Disruption::Preemption => "preempted by a Pod of higher priority",
        Disruption::Kubelet => "ended by its node, which was short of resources or shutting down",
        Disruption::Taint => "removed from a node that was tainted or unreachable",
        Disruption::Other => "disrupted",
    };
    format!("{what} ({disruption})")
}
