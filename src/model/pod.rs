//! A Pod of a Job, and what its containers say about the work.
//!
//! A **sidecar** is a native one, a container that the template does not have, or a well-known proxy or agent beside
//! another container. All else is **work**, init containers included.

use compact_str::CompactString;

use super::{Cause, Disruption, Fault, Name, Uid, Wait, WaitReason, stable_hash};
use crate::time::Time;

/// Those of SIGKILL and SIGTERM.
const SIGNAL_EXIT_CODES: [i32; 2] = [137, 143];

/// Containers that serve another one and never end by themselves.
const WELL_KNOWN_SIDECARS: [&str; 22] = [
    "istio-proxy",
    "linkerd-proxy",
    "envoy",
    "envoy-sidecar",
    "kuma-sidecar",
    "consul-dataplane",
    "consul-connect-envoy-sidecar",
    "daprd",
    "vault-agent",
    "cloud-sql-proxy",
    "cloudsql-proxy",
    "cloud-sql-auth-proxy",
    "alloydb-auth-proxy",
    "pgbouncer",
    "otc-container",
    "otel-collector",
    "jaeger-agent",
    "datadog-agent",
    "xray-daemon",
    "fluent-bit",
    "filebeat",
    "gke-gcsfuse-sidecar",
];

pub fn is_well_known_sidecar(name: &str) -> bool {
    WELL_KNOWN_SIDECARS.contains(&name)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    pub uid: Uid,
    pub name: Name,
    pub job: Uid,
    pub job_name: CompactString,
    pub created: Time,
    pub node: Option<CompactString>,
    /// It has lost its owner reference.
    pub ownerless: bool,
    pub phase: Phase,
    pub unschedulable: bool,
    /// When its deletion was asked for.
    pub terminating_since: Option<Time>,
    /// The kubelet ended it for the Pod's own `activeDeadlineSeconds`.
    pub past_deadline: bool,
    pub disruption: Option<Disruption>,
    /// Init containers first. Empty until a kubelet has reported.
    pub containers: Box<[Container]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Container {
    pub name: CompactString,
    pub kind: ContainerKind,
    pub state: ContainerState,
    /// How it ended before its newest restart, or before the one that it waits for.
    pub last_exit: Option<Exit>,
    pub restarts: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContainerKind {
    Init,
    /// An init container with `restartPolicy: Always`.
    NativeSidecar,
    Regular,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContainerState {
    /// `Pending` unless its image or its configuration is at fault.
    Waiting(WaitReason),
    Running,
    Ended(Exit),
    /// The kubelet has lost track of it, and made up its exit code.
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub code: i32,
    /// It, or a process in it, was killed for memory. The code can be 0 all the same.
    pub oom_killed: bool,
    pub at: Time,
}

/// The regular containers of a Pod template, as a set of hashes that needs no allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ContainerNames([u32; 4]);

impl ContainerNames {
    /// Unknown, like the default, if there are more than fit. No container is then taken for an injected one.
    pub fn new<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let mut hashes = Self::default();
        if names.len() <= hashes.0.len() {
            hashes.0.iter_mut().zip(names).for_each(|(hash, name)| *hash = Self::hash(name));
        }
        hashes
    }

    /// These, or the others if these are unknown.
    pub fn or(self, others: Self) -> Self {
        if self == Self::default() { others } else { self }
    }

    fn contains(self, name: &str) -> bool {
        self.0.contains(&Self::hash(name))
    }

    /// Never 0, which marks a free place.
    fn hash(name: &str) -> u32 {
        stable_hash(name) as u32 | 1
    }
}

/// How far a Pod's work has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage<'a> {
    /// The work cannot start, or is over while the Pod is not. With the container that holds it up.
    Held(Wait, Option<&'a Container>),
    Initializing(&'a Container),
    Working,
    /// A container of the work has failed, and the kubelet will start it again.
    BackingOff,
}

impl Exit {
    fn is_failure(self) -> bool {
        self.code != 0 || self.oom_killed
    }
}

impl Container {
    pub fn exit(&self) -> Option<Exit> {
        if let ContainerState::Ended(exit) = self.state { Some(exit) } else { None }
    }

    fn is_waiting(&self) -> bool {
        matches!(self.state, ContainerState::Waiting(_))
    }
}

impl Pod {
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    /// It is neither over nor on its way out.
    pub fn is_live(&self) -> bool {
        !self.is_finished() && self.terminating_since.is_none()
    }

    pub fn is_orphan(&self) -> bool {
        self.ownerless && self.is_live()
    }

    pub fn is_sidecar(&self, container: &Container, template: ContainerNames) -> bool {
        if container.kind != ContainerKind::Regular {
            return container.kind == ContainerKind::NativeSidecar;
        }
        let regular = || self.containers.iter().filter(|other| other.kind == ContainerKind::Regular);
        // A template that shares no name with the Pod is not the one that the Pod was made from.
        let template_applies = regular().any(|other| template.contains(&other.name));
        let is_injected = |other: &Container| template_applies && !template.contains(&other.name);
        let is_well_known = |other: &Container| is_well_known_sidecar(&other.name);
        let serves_another = || regular().any(|other| !is_injected(other) && !is_well_known(other));
        is_injected(container) || is_well_known(container) && serves_another()
    }

    pub fn work(&self, template: ContainerNames) -> impl Iterator<Item = &Container> + Clone {
        self.containers.iter().filter(move |container| !self.is_sidecar(container, template))
    }

    pub fn stage(&self, template: ContainerNames) -> Stage<'_> {
        let work = self.work(template);
        let exits = work.clone().flat_map(|container| [container.exit(), container.last_exit]).flatten();
        // Time spent in containers that have ended, or crashed, was work and not waiting.
        let idle_since = exits.map(|exit| exit.at).fold(self.created, Time::max);
        let held = |reason, container| Stage::Held(Wait { since: idle_since, reason }, container);
        if self.is_finished() {
            return held(WaitReason::Terminating, None);
        }
        // Work that cannot start is held whatever runs beside it. So is work behind a native sidecar that cannot.
        let natives = self.containers.iter().filter(|container| container.kind == ContainerKind::NativeSidecar);
        let work_waits = work.clone().any(Container::is_waiting);
        for container in work.clone().chain(natives.filter(|_| work_waits)) {
            match container.state {
                ContainerState::Waiting(WaitReason::Pending) => {}
                ContainerState::Waiting(reason) => return held(reason, Some(container)),
                _ => {}
            }
        }
        if let Some(running) = work.clone().find(|container| container.state == ContainerState::Running) {
            return if running.kind == ContainerKind::Init { Stage::Initializing(running) } else { Stage::Working };
        }
        let will_restart = |container: &Container| container.is_waiting() && container.last_exit.is_some();
        let init_failed = |container: &Container| {
            container.kind == ContainerKind::Init && container.exit().is_some_and(|exit| exit.code != 0)
        };
        if work.clone().any(|container| will_restart(container) || init_failed(container)) {
            return Stage::BackingOff;
        }
        if self.unschedulable {
            return held(WaitReason::Unschedulable, None);
        }
        let has_ended = |container: &Container| container.kind == ContainerKind::Regular && container.exit().is_some();
        if work_waits || !work.clone().any(has_ended) {
            return if self.containers.is_empty() && self.phase == Phase::Running {
                Stage::Working
            } else {
                held(WaitReason::Pending, None)
            };
        }
        let alive = |container: &&Container| container.state == ContainerState::Running || container.is_waiting();
        match self.containers.iter().find(alive) {
            Some(sidecar) => held(WaitReason::Sidecar, Some(sidecar)),
            None => held(WaitReason::Terminating, None),
        }
    }

    /// The newest failure of the work that was its own, and not the signal of a deletion or a deadline.
    pub fn failed_container(&self, template: ContainerNames) -> Option<(&Container, Exit)> {
        let was_stopped = |exit: &Exit| {
            let signalled = match self.terminating_since {
                // A Pod that is first seen at the very end of its deletion no longer shows when that began.
                Some(since) => exit.at >= since || SIGNAL_EXIT_CODES.contains(&exit.code),
                None => self.disruption.is_some(),
            };
            !exit.oom_killed && (signalled || self.past_deadline)
        };
        let exits = self.work(template).flat_map(|container| {
            let current = container.exit().filter(|exit| !was_stopped(exit));
            [container.last_exit, current].into_iter().flatten().map(move |exit| (container, exit))
        });
        exits.filter(|(_, exit)| exit.is_failure()).max_by_key(|(_, exit)| exit.at)
    }

    /// What ended the Pod's newest attempt that went wrong.
    pub fn fault(&self, template: ContainerNames) -> Option<Fault> {
        if let Some(cause) = self.disruption.and_then(Disruption::cause) {
            return Some(self.fault_of(cause, None));
        }
        let (container, exit) = self.failed_container(template)?;
        let cause = if exit.oom_killed { Cause::OomKilled } else { Cause::Error };
        Some(Fault { exit_code: Some(exit.code), ..self.fault_of(cause, Some(container)) })
    }

    pub fn fault_of(&self, cause: Cause, container: Option<&Container>) -> Fault {
        Fault {
            container: container.map(|container| container.name.as_str().into()),
            node: self.node.as_deref().map(Into::into),
            ..cause.into()
        }
    }
}
