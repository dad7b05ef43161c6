//! The little that matters about CronJobs, Jobs and Pods. None of it holds free text from the cluster.

mod cronjob;
mod pod;
mod run;
mod settings;

use serde::{Deserialize, Serialize};

pub use self::cronjob::{AffinityFlaw, Concurrency, CronJob, Name, Template};
pub use self::pod::{Disruption, Pod, PodState, Wait, WaitReason};
pub use self::run::{Activity, Ending, FailureReason, Run, SlotHint};
pub use self::settings::{ANNOTATION_PREFIX, Annotation, MAX_LABEL_LENGTH, Settings};
use crate::time::Time;

/// A hash of an object's UID. Checkpoints store it, so the function must never change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

/// One thing learnt about the cluster.
#[derive(Clone, Debug)]
pub enum Observation {
    CronJob(Box<CronJob>),
    CronJobDeleted(Uid),
    Run(Run),
    RunDeleted(Run),
    /// A Job that no CronJob owns, though one may have.
    OtherJob(Uid),
    Pod(Pod),
    PodDeleted(Pod),
    /// The API server refused to create a Job for this CronJob.
    CreateRefused {
        cronjob: Uid,
        at: Time,
    },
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
    }
}
