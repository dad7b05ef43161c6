//! The number that stands for each value of a closed set. A number is never changed or used again.

use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{Cause, Disruption, FailureReason, Outcome, WaitReason};

/// A value that is stored as its number here, whatever its place in its enum.
#[derive(Clone, Copy)]
pub(super) struct Code<T>(pub T);

macro_rules! codes {
    ($($type:ident { $($value:ident = $code:literal,)+ })+) => {$(
        impl Serialize for Code<$type> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_u8(match self.0 {
                    $($type::$value => $code,)+
                })
            }
        }

        impl<'de> Deserialize<'de> for Code<$type> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                match u8::deserialize(deserializer)? {
                    $($code => Ok(Self($type::$value)),)+
                    code => Err(Error::invalid_value(Unexpected::Unsigned(code.into()), &stringify!($type))),
                }
            }
        }
    )+};
}

codes! {
    Outcome {
        Succeeded = 0,
        Failed = 1,
        Missed = 2,
        Skipped = 3,
        Unknown = 4,
    }
    FailureReason {
        Other = 0,
        BackoffLimitExceeded = 1,
        DeadlineExceeded = 2,
        PodFailurePolicy = 3,
        MaxFailedIndexesExceeded = 4,
        FailedIndexes = 5,
        Replaced = 6,
        TooShort = 7,
    }
    Cause {
        Error = 0,
        OomKilled = 1,
        Evicted = 2,
        Preempted = 3,
        NodeLost = 4,
        NoPods = 5,
        Unschedulable = 6,
        ImagePull = 7,
        ContainerConfig = 8,
        Pending = 9,
        InitContainer = 10,
        Sidecar = 11,
        Terminating = 12,
    }
    WaitReason {
        Pending = 0,
        NoPods = 1,
        Unschedulable = 2,
        ImagePull = 3,
        ContainerConfig = 4,
        Sidecar = 5,
        Terminating = 6,
    }
    Disruption {
        Other = 0,
        Eviction = 1,
        PodGc = 2,
        Preemption = 3,
        Kubelet = 4,
        Taint = 5,
    }
}
