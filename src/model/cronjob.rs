use std::fmt;
use std::sync::{Arc, LazyLock};

use compact_str::{CompactString, format_compact};
use jiff::tz::TimeZone;

use super::{ContainerNames, Declared, Settings, Uid, named, shortened, stable_hash};
use crate::schedule::{MAX_SCHEDULE_LENGTH, Pattern, Schedule, ScheduleError, Zones};
use crate::time::{MINUTE, Seconds, Time};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub namespace: CompactString,
    pub name: CompactString,
}

impl Name {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// One CronJob, by whichever of the two is known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CronJobRef {
    Uid(Uid),
    Name(Name),
}

named! {
    Concurrency {
        Allow = "Allow",
        Forbid = "Forbid",
        Replace = "Replace",
    }
}

#[derive(Clone, Debug)]
pub struct CronJob {
    pub uid: Uid,
    pub name: Name,
    /// Its `resourceVersion`.
    pub revision: u64,
    pub generation: i64,
    pub created: Time,
    /// When `managedFields` says that `schedule`, `timeZone` or `suspend` was last written.
    pub timing_edited: Option<Time>,
    pub schedule_text: CompactString,
    pub zone_text: Option<CompactString>,
    /// No zone means the controller's own.
    pub pattern: Result<(Pattern, Option<TimeZone>), ScheduleError>,
    pub concurrency: Concurrency,
    pub suspended: bool,
    pub starting_deadline: Option<Seconds>,
    /// `successfulJobsHistoryLimit` is above 0.
    pub keeps_successful_jobs: bool,
    /// `failedJobsHistoryLimit` is above 0.
    pub keeps_failed_jobs: bool,
    pub template: Template,
    /// Its own labels and annotations, from which the monitor resolves `settings` and `labels`.
    pub declared: Declared,
    pub settings: Arc<Settings>,
    /// Copied labels, under their Prometheus names.
    pub labels: Box<[(CompactString, CompactString)]>,
    pub last_schedule: Option<Time>,
    pub last_success: Option<Time>,
    /// The Jobs in `status.active`.
    pub active: Box<[Uid]>,
}

/// What matters in the Job template.
#[derive(Clone, Debug, Default)]
pub struct Template {
    /// The Job's `activeDeadlineSeconds`.
    pub active_deadline: Option<Seconds>,
    /// The Pod's `activeDeadlineSeconds`.
    pub pod_deadline: Option<Seconds>,
    /// The Job's `ttlSecondsAfterFinished`.
    pub time_to_live: Option<Seconds>,
    pub containers: ContainerNames,
    /// The Pod tells the cluster autoscaler or Karpenter to leave it alone.
    pub protected_from_eviction: bool,
    pub affinity_flaws: Box<[AffinityFlaw]>,
    pub misplaced_annotations: Box<[MisplacedAnnotation]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MisplacedAnnotation {
    pub key: &'static str,
    pub found_on: Holder,
    pub read_on: Holder,
}

/// The parts of a CronJob that have annotations of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    CronJob,
    JobTemplate,
    PodTemplate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AffinityFlaw {
    /// A topology key whose value all nodes share.
    SharedTopology { key: &'static str, repels: bool },
    /// A word meant as "every namespace", which Kubernetes takes for the name of one.
    WildcardNamespace(&'static str),
}

impl CronJob {
    /// With no status, and the defaults for all else.
    pub fn new(uid: Uid, name: Name, created: Time, schedule: &str, zone: Option<&str>, zones: &Zones) -> Self {
        static DEFAULTS: LazyLock<Arc<Settings>> = LazyLock::new(Arc::default);
        Self {
            uid,
            name,
            revision: 0,
            generation: 1,
            created,
            timing_edited: None,
            schedule_text: shortened(schedule, MAX_SCHEDULE_LENGTH),
            zone_text: zone.map(|zone| shortened(zone, MAX_SCHEDULE_LENGTH)),
            pattern: zones.resolve(schedule, zone),
            concurrency: Concurrency::Allow,
            suspended: false,
            starting_deadline: None,
            keeps_successful_jobs: true,
            keeps_failed_jobs: true,
            template: Template::default(),
            declared: Declared::default(),
            settings: DEFAULTS.clone(),
            labels: Box::default(),
            last_schedule: None,
            last_success: None,
            active: Box::default(),
        }
    }

    /// The name that the controller gives the Job of a slot.
    pub fn job_name(&self, slot: Time) -> CompactString {
        format_compact!("{}-{}", self.name.name, slot.unix() / MINUTE)
    }

    pub fn schedule(&self, controller_zone: &TimeZone, anchor: Time) -> Result<Schedule, ScheduleError> {
        let (pattern, zone) = self.pattern.as_ref().map_err(|error| *error)?;
        Ok(Schedule { pattern: *pattern, zone: zone.as_ref().unwrap_or(controller_zone).clone(), anchor })
    }

    /// Changes when the schedule, the zone or `suspend` does. Checkpoints store it.
    pub fn timing_fingerprint(&self) -> u64 {
        stable_hash(&format!("{}\n{}\n{}", self.schedule_text, self.zone_text.as_deref().unwrap_or(""), self.suspended))
    }

    /// The controller wakes too late for such a deadline, or restarts the `@every` interval from it.
    pub fn starting_deadline_too_short(&self) -> bool {
        let needed = match self.pattern {
            Ok((Pattern::Every(interval), _)) => interval.max(10),
            _ => 10,
        };
        self.starting_deadline.is_some_and(|deadline| deadline < needed)
    }
}
