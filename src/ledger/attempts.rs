//! What a run's Pods have shown, kept from the moment that they show it: Pods go long before the run's record does.

use super::snapshot::{SavedAttempts, TroubledPod};
use super::{is_after, raise};
use crate::model::{
    Cause, ContainerKind, ContainerNames, ContainerState, Disruption, Ending, FailureReason, Fault, Phase, Pod, Run,
    Stage, Wait, WaitReason,
};
use crate::time::Time;

/// Past this, a run's attempts are known from its Job's counters alone.
const TROUBLED_PODS_KEPT: usize = 64;

/// Seeing a version of a Pod twice changes nothing, and Pods may come in any order.
#[derive(Debug, Default)]
pub(super) struct Attempts {
    kept: SavedAttempts,
    /// The wait of the newest Pod whose work has not started. A Pod list brings it back after a restart.
    wait: Option<Wait>,
    /// When the last Pod to do so ended, or began to terminate.
    pods_over_since: Option<Time>,
}

impl Attempts {
    pub fn restore(kept: SavedAttempts) -> Self {
        Self { kept, ..Self::default() }
    }

    /// For a run whose record has this fault already. A Pod that is left may be of an earlier attempt.
    pub fn ended_with(fault: Fault, ended: Time) -> Self {
        Self::restore(SavedAttempts { fault: Some((ended, fault)), ..SavedAttempts::default() })
    }

    pub fn save(&self) -> Option<Box<SavedAttempts>> {
        let SavedAttempts { troubled, fault, hold, .. } = &self.kept;
        let is_held = hold.as_ref().is_some_and(|hold| hold.cause != Cause::Pending);
        (is_held || fault.is_some() || !troubled.is_empty()).then(|| Box::new(self.kept.clone()))
    }

    pub fn wait(&self) -> Option<Wait> {
        self.wait
    }

    pub fn pods_over_since(&self) -> Option<Time> {
        self.pods_over_since
    }

    pub fn last_fault(&self) -> Option<&Fault> {
        self.kept.fault.as_ref().map(|(_, fault)| fault)
    }

    pub fn disruption(&self) -> Option<Disruption> {
        self.kept.disruption
    }

    /// 1, plus each new Pod or restart that followed a failure.
    pub fn count(&self, run: &Run) -> u16 {
        let restarts = self.kept.troubled.iter().map(|pod| pod.restarts).fold(1, u16::saturating_add);
        restarts.saturating_add(self.failed_pods().1.max(run.replaced_pods))
    }

    /// How many Pods failed, and how many of those a newer Pod followed.
    fn failed_pods(&self) -> (u16, u16) {
        let failed = self.kept.troubled.iter().filter_map(|pod| pod.failed);
        (failed.clone().count() as u16, failed.filter(|&time| time <= self.kept.newest_pod).count() as u16)
    }

    /// What the run's record names. The newest attempt gives it, so a run that failed once and was then stopped while
    /// it worked has none.
    pub fn fault(&self, run: &Run) -> Option<&Fault> {
        let (fault, hold) = (self.last_fault(), self.kept.hold.as_ref());
        match run.ending.and_then(Ending::reason) {
            None => fault,
            Some(FailureReason::DeadlineExceeded | FailureReason::Replaced | FailureReason::Other) => {
                let (failed, followed) = self.failed_pods();
                let has_newer_attempt = self.kept.recovered || failed > 0 && followed.max(run.replaced_pods) >= failed;
                match hold {
                    // A retry that was still getting ready says less than the failure before it.
                    Some(hold) if hold.cause == Cause::Pending => fault.or(Some(hold)),
                    Some(hold) => Some(hold),
                    None => fault.filter(|_| !has_newer_attempt),
                }
            }
            Some(FailureReason::TooShort) => fault,
            Some(_) => fault.or(hold.filter(|hold| hold.cause != Cause::Pending)),
        }
    }

    /// Returns the Pod's disruption, if this is the first news of it.
    pub fn observe(&mut self, pod: &Pod, gone: bool, template: ContainerNames, at: Time) -> Option<Disruption> {
        let is_newest = pod.created >= self.kept.newest_pod;
        raise(&mut self.kept.newest_pod, pod.created);
        let failed_at = self.note_fault(pod, template);
        if is_newest {
            self.note_hold(pod, gone, template);
        }
        if gone || !pod.is_live() {
            let exits = pod.containers.iter().filter_map(|container| Some(container.exit()?.at));
            let finished = exits.max().filter(|_| pod.is_finished());
            let since = finished.into_iter().chain(pod.terminating_since).min();
            raise(&mut self.pods_over_since, Some(since.unwrap_or(at)));
        }
        self.note_trouble(pod, failed_at, template)
    }

    /// Returns when the Pod's own fault struck, if it has one.
    fn note_fault(&mut self, pod: &Pod, template: ContainerNames) -> Option<Time> {
        let fault = pod.fault(template)?;
        let failed = pod.failed_container(template);
        let exited = failed.map(|(_, exit)| exit.at);
        let time = pod.terminating_since.filter(|_| pod.disruption.is_some()).or(exited).unwrap_or(pod.created);
        if self.kept.fault.as_ref().is_none_or(|(known, _)| time >= *known) {
            let is_news = is_after(time, self.kept.fault.as_ref().map(|(known, _)| *known));
            let runs_again = failed.is_some_and(|(container, _)| container.state == ContainerState::Running);
            // The signal that stops a restarted container does not undo its having run again.
            self.kept.recovered = pod.disruption.is_none() && (runs_again || self.kept.recovered && !is_news);
            self.kept.fault = Some((time, fault));
        }
        Some(time)
    }

    /// A Pod on its way out no longer shows what held it, so that stays unless the Pod shows that it got further.
    fn note_hold(&mut self, pod: &Pod, gone: bool, template: ContainerNames) {
        let is_live = pod.is_live() && !gone;
        let hold = match pod.stage(template) {
            _ if pod.disruption.is_some() || pod.phase == Phase::Succeeded => None,
            Stage::Held(wait, container) if is_live || container.is_some() && wait.reason.is_before_work() => {
                Some((Some(wait), pod.fault_of(wait.reason.cause(), container)))
            }
            Stage::Held(..) => {
                let has_worked = pod.work(template).any(|container| {
                    container.exit().is_some_and(|exit| container.kind == ContainerKind::Regular || exit.code != 0)
                });
                let has_failed_by_itself = pod.phase == Phase::Failed
                    && pod.terminating_since.is_none()
                    && !pod.past_deadline
                    && pod.failed_container(template).is_some();
                let has_got_further = has_failed_by_itself || self.wait.is_some() && has_worked;
                if !has_got_further {
                    return;
                }
                None
            }
            Stage::Initializing(container) => Some((None, pod.fault_of(Cause::InitContainer, Some(container)))),
            Stage::Working | Stage::BackingOff => None,
        };
        // Every Pod passes through this on its way to its end.
        let hold = hold.filter(|(wait, _)| wait.is_none_or(|wait| wait.reason != WaitReason::Terminating));
        self.wait = hold.as_ref().and_then(|(wait, _)| *wait).filter(|wait| wait.reason.is_before_work());
        self.kept.hold = hold.map(|(_, fault)| fault);
    }

    fn note_trouble(&mut self, pod: &Pod, fault_at: Option<Time>, template: ContainerNames) -> Option<Disruption> {
        let restarts = pod.work(template).map(|container| container.restarts).fold(0, u16::saturating_add);
        // A Pod that is taken away is replaced at once, and one that fails only after it has.
        let failed = match pod.disruption {
            Some(_) => Some(pod.created + 1),
            None => fault_at.filter(|_| pod.phase == Phase::Failed && restarts == 0).map(|at| at.max(pod.created + 1)),
        };
        let troubled = &mut self.kept.troubled;
        if troubled.iter().all(|known| known.uid != pod.uid) {
            if restarts == 0 && failed.is_none() || troubled.len() == TROUBLED_PODS_KEPT {
                return None;
            }
            troubled.reserve_exact(1);
            troubled.push(TroubledPod { uid: pod.uid, ..TroubledPod::default() });
        }
        let known = troubled.iter_mut().find(|known| known.uid == pod.uid)?;
        raise(&mut known.restarts, restarts);
        known.failed = known.failed.or(failed);
        let news = pod.disruption.filter(|_| !known.disrupted);
        known.disrupted |= news.is_some();
        self.kept.disruption = news.or(self.kept.disruption);
        news
    }
}
