//! The little that matters about CronJobs, Jobs and Pods. None of it holds free text from the cluster.

mod cause;
mod cronjob;
mod declared;
mod pod;
mod run;
mod settings;
mod shared_name;

use compact_str::CompactString;

pub use self::cause::{Cause, Disruption, Fault, Wait, WaitReason};
pub use self::cronjob::{AffinityFlaw, Concurrency, CronJob, CronJobRef, Holder, MisplacedAnnotation, Name, Template};
pub use self::declared::{Declared, Pairs};
pub use self::pod::{
    Container, ContainerKind, ContainerNames, ContainerState, Exit, Phase, Pod, Stage, is_well_known_sidecar,
};
pub use self::run::{Activity, Ending, FailureReason, Outcome, Run, SlotHint};
pub use self::settings::{ANNOTATION_PREFIX, Annotation, CompleteBy, MAX_LABEL_LENGTH, Origin, Settings};
pub use self::shared_name::SharedName;
use crate::time::Time;

/// A hash of an object's UID. Checkpoints store it, so the function must never change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uid(pub u64);

impl Uid {
    pub fn of(text: &str) -> Self {
        Self(stable_hash(text))
    }
}

/// The same in every process and every release.
pub fn stable_hash(text: &str) -> u64 {
    twox_hash::XxHash3_64::oneshot(text.as_bytes())
}

/// No longer than so many bytes.
pub fn shortened(text: &str, bytes: usize) -> CompactString {
    text[..text.floor_char_boundary(bytes)].into()
}

/// One thing learnt about the cluster.
#[derive(Clone, Debug)]
pub enum Observation {
    CronJob(Box<CronJob>),
    CronJobDeleted(Uid),
    Run(CronJobRef, Run),
    RunDeleted(CronJobRef, Run),
    /// A Job that no CronJob owns, though one may have.
    OtherJob(Uid),
    Pod(Box<Pod>),
    /// The Pod was deleted, or has succeeded and so left the watch.
    PodDeleted(Box<Pod>),
    /// The controller could not create a Job for this CronJob.
    CreateFailed {
        cronjob: Uid,
        at: Time,
        /// The API server said no, as opposed to failing or being out of reach.
        refused: bool,
    },
    /// An object that exists and had to be skipped. What was known of it stands.
    Unreadable(Uid),
    Namespace(Box<Namespace>),
    NamespaceDeleted(CompactString),
}

/// What a Namespace gives the settings of its CronJobs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Namespace {
    pub name: CompactString,
    pub declared: Declared,
}

/// Declares an enum whose values each have a fixed name in metrics, JSON and checkpoints.
macro_rules! named {
    ($(#[$meta:meta])* $type:ident { $($(#[$value_meta:meta])* $value:ident = $name:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $type {
            $($(#[$value_meta])* #[serde(rename = $name)] $value,)+
        }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$value),+];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$value => $name,)+
                }
            }

            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.name() == name)
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named;

named! {
    /// The kinds of object that are read, by their name in the API.
    Resource {
        CronJobs = "cronjobs",
        Jobs = "jobs",
        Pods = "pods",
        Events = "events",
        Namespaces = "namespaces",
    }
}
