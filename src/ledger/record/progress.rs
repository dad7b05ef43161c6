//! How an active run is getting on, and whether it is stuck or overrunning. It changes nothing.

use super::{Context, Record};
use crate::ledger::limits::Limits;
use crate::ledger::runs::Tracked;
use crate::model::{Cause, Concurrency, Fault, Stage, Wait, WaitReason};
use crate::report::{ActiveRun, Problem};
use crate::time::{MINUTE, Seconds, Time};

/// How long a replacement may be without news of its Pod, and still be taken to wait as the run before it did.
const CARRY_WITHOUT_POD: Seconds = MINUTE;
/// The Job controller waits this long before it replaces a failed Pod, twice as long for each more, up to the longest.
const FIRST_BACKOFF: Seconds = 10;
const LONGEST_BACKOFF: Seconds = 10 * MINUTE;
const BACKOFF_SLACK: Seconds = 30;
const PODS_SHOWN: usize = 3;

enum Progress {
    Held(Wait, Fault),
    /// With the init container that runs, if one does.
    Underway(Option<Fault>),
    Unclear,
}

impl Record {
    /// With the time at which its problem began, if it has one.
    pub(super) fn active_run(&self, tracked: &Tracked, limits: &Limits, context: Context) -> (ActiveRun, Time) {
        let (run, settings, now) = (&tracked.run, &self.cronjob.settings, limits.now);
        let activity = run.activity.as_deref().cloned().unwrap_or_default();
        let (waiting, hold) = self.hold(tracked, now, context);
        let runs_until_replaced = self.runs_until_replaced() && settings.max_duration.is_none();
        let limit = tracked.slot.filter(|_| !runs_until_replaced).map(|slot| limits.for_run(slot, activity.deadline));
        let mut pods: Vec<_> = context.pods.of_job(run.uid).cloned().collect();
        pods.sort_by_key(|pod| std::cmp::Reverse((pod.created, pod.uid)));
        pods.truncate(PODS_SHOWN);
        let mut active = ActiveRun {
            uid: run.uid,
            name: tracked.name(&self.cronjob),
            slot: tracked.slot,
            since: run.active_since,
            limit,
            waiting,
            problem: None,
            suspended: activity.suspended,
            failed: run.ending.is_some(),
            blocks: tracked.slot.is_some() && self.cronjob.concurrency == Concurrency::Forbid,
            failed_pods: activity.failed_pods,
            attempts: tracked.attempt_count(),
            hold,
            last_fault: tracked.attempts.as_ref().and_then(|attempts| attempts.last_fault().cloned()),
            disruption: tracked.attempts.as_ref().and_then(|attempts| attempts.disruption()),
            pods: pods.into(),
            containers: self.containers_of(tracked),
        };
        // A run that a later success has superseded matters only while it holds back slots.
        let matters = active.blocks && !active.suspended || self.may_succeed(tracked);
        let stuck =
            waiting.and_then(|wait| Some((Problem::Stuck(wait.reason), self.stuck_since(&active, now, context)?)));
        let overrunning = active.exceeded_limit(now).map(|limit| (Problem::Overrunning, active.since + limit.seconds));
        let problem = stuck.or(overrunning).filter(|_| matters);
        active.problem = problem.map(|(problem, _)| problem);
        (active, problem.map_or(now, |(_, since)| since))
    }

    /// Whether it is a scheduled run that is under way, and whose success would be news.
    pub(super) fn may_succeed(&self, tracked: &Tracked) -> bool {
        tracked.is_active()
            && tracked.run.ending.is_none()
            && tracked.slot.is_some()
            && !tracked.is_suspended()
            && !self.results.supersedes(tracked.run.created)
    }

    pub(super) fn runs_until_replaced(&self) -> bool {
        self.cronjob.settings.replaced_ok && self.cronjob.concurrency == Concurrency::Replace
    }

    fn stuck_since(&self, run: &ActiveRun, now: Time, context: Context) -> Option<Time> {
        let wait = run.waiting?;
        let mut timeout = self.cronjob.settings.start_timeout;
        let awaits_retry = wait.reason == WaitReason::Terminating && run.failed_pods > 0 && !run.failed;
        if awaits_retry && run.pods.iter().all(|pod| pod.is_finished()) {
            let backoff = (FIRST_BACKOFF << (run.failed_pods - 1).min(6)).min(LONGEST_BACKOFF);
            timeout = timeout.max(backoff + BACKOFF_SLACK);
        }
        let is_shown_by_job = wait.reason == WaitReason::NoPods || run.failed;
        let seen_through = if is_shown_by_job { now } else { now.min(context.pods.watermark()) };
        Some(wait.since + timeout).filter(|&since| since <= seen_through)
    }

    /// Since when a run has done no work, counting the runs that it replaced, and what holds it.
    fn hold(&self, tracked: &Tracked, now: Time, context: Context) -> (Option<Wait>, Option<Fault>) {
        let carried = self.results.carried_wait().filter(|_| tracked.slot.is_some());
        match self.progress(tracked, context) {
            Progress::Held(wait, fault) => {
                let carried = carried.filter(|_| wait.reason.is_before_work());
                (
                    Some(Wait { since: carried.map_or(wait.since, |carried| carried.since.min(wait.since)), ..wait }),
                    Some(fault),
                )
            }
            Progress::Underway(initializing) => (None, initializing),
            Progress::Unclear => {
                let carried = carried.filter(|_| now < tracked.run.created + CARRY_WITHOUT_POD);
                (carried, carried.map(|wait| wait.reason.cause().into()))
            }
        }
    }

    /// One Pod that works is enough. Otherwise the one that has been held longest tells why.
    fn progress(&self, tracked: &Tracked, context: Context) -> Progress {
        let held = |since, reason: WaitReason| Progress::Held(Wait { since, reason }, reason.cause().into());
        let Some(activity) = &tracked.run.activity else { return Progress::Unclear };
        if let Some(ending) = tracked.run.ending {
            return held(ending.time(), WaitReason::Terminating);
        }
        if activity.suspended {
            return Progress::Underway(None);
        }
        let template = self.containers_of(tracked);
        let (mut longest, mut initializing) = (None::<(Wait, Fault)>, None);
        for pod in context.pods.of_job(tracked.run.uid).filter(|pod| pod.is_live()) {
            match pod.stage(template) {
                Stage::Working | Stage::BackingOff => return Progress::Underway(None),
                Stage::Initializing(container) => {
                    initializing = Some(pod.fault_of(Cause::InitContainer, Some(container)))
                }
                Stage::Held(wait, container) if longest.as_ref().is_none_or(|(other, _)| wait < *other) => {
                    longest = Some((wait, pod.fault_of(wait.reason.cause(), container)));
                }
                Stage::Held(..) => {}
            }
        }
        let pods_over_since = tracked.attempts.as_ref().and_then(|attempts| attempts.pods_over_since());
        match (longest, activity.podless_since, pods_over_since) {
            _ if initializing.is_some() => Progress::Underway(initializing),
            (Some((wait, fault)), _, over) => {
                // A Pod that queued behind another of the Job's has waited only since that one stopped working.
                let worked_until = over.filter(|_| wait.reason.is_before_work()).unwrap_or_default();
                Progress::Held(Wait { since: wait.since.max(worked_until), ..wait }, fault)
            }
            _ if activity.has_ready_pod && context.pods.of_job(tracked.run.uid).next().is_none() => {
                Progress::Underway(None)
            }
            (_, Some(since), _) => held(since, WaitReason::NoPods),
            // A resume moves the Job's start, and its Pods of before were meant to go.
            (.., Some(since)) => held(since.max(tracked.run.active_since), WaitReason::Terminating),
            _ => Progress::Unclear,
        }
    }
}
