//! A CronJob's settings, and where each comes from.

use compact_str::CompactString;
use jiff::tz::TimeZone;

use super::named;
use crate::time::{Date, END_OF_TIME, MINUTE, Seconds, Time, parse_duration, parse_time};

pub const ANNOTATION_PREFIX: &str = "cronjob-exporter/";
/// The longest value that becomes a metric label.
pub const MAX_LABEL_LENGTH: usize = 2048;
const MAX_SEVERITY_LENGTH: usize = 63;
const MAX_TOLERATED: u32 = 10_000;
pub(super) const MOST_LISTED: usize = 32;

named! {
    Annotation {
        Grace = "cronjob-exporter/grace",
        MaxDuration = "cronjob-exporter/max-duration",
        StartTimeout = "cronjob-exporter/start-timeout",
        Tolerate = "cronjob-exporter/tolerate",
        Severity = "cronjob-exporter/severity",
        RunbookUrl = "cronjob-exporter/runbook-url",
        Replaced = "cronjob-exporter/replaced",
        CompleteBy = "cronjob-exporter/complete-by",
        MinDuration = "cronjob-exporter/min-duration",
        Acknowledged = "cronjob-exporter/acknowledged",
        Ignore = "cronjob-exporter/ignore",
        IgnoreChecks = "cronjob-exporter/ignore-checks",
    }
}

impl Annotation {
    /// Without the prefix, as a flag or an override names it.
    pub fn short_name(self) -> &'static str {
        self.name().trim_start_matches(ANNOTATION_PREFIX)
    }

    /// Whether an override or a Namespace can set it.
    pub fn is_inherited(self) -> bool {
        self != Self::Acknowledged
    }

    /// What a usable value looks like.
    pub fn expects(self) -> &'static str {
        match self {
            Self::Grace => "a duration such as 90s, 1h30m or 2d",
            Self::MaxDuration | Self::MinDuration | Self::StartTimeout => {
                "a duration above zero, such as 90s, 1h30m or 2d"
            }
            Self::Tolerate => "a count from 0 to 10000",
            Self::Severity => "one word, such as warning or critical",
            Self::RunbookUrl => "an http or https URL",
            Self::Replaced => "ok",
            Self::CompleteBy => "a time of day such as 07:00, or a duration from the slot such as 2h",
            Self::Acknowledged => "a time that has passed, such as 2027-01-12T10:30:00Z",
            Self::Ignore => "true or false",
            Self::IgnoreChecks => "check ids, separated by commas",
        }
    }
}

/// When the run of a slot must have succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompleteBy {
    /// The first such time after the slot.
    TimeOfDay(jiff::civil::Time),
    AfterSlot(Seconds),
}

impl CompleteBy {
    fn parse(text: &str) -> Option<Self> {
        if !text.contains(':') {
            return parse_duration(text).ok().filter(|&seconds| seconds > 0).map(Self::AfterSlot);
        }
        let formats = ["%H:%M", "%H:%M:%S"];
        formats.into_iter().find_map(|format| jiff::civil::Time::strptime(format, text).ok()).map(Self::TimeOfDay)
    }

    /// A time of day that a daylight-saving shift skips moves on by the shift.
    pub fn deadline(self, slot: Time, zone: &TimeZone) -> Time {
        match self {
            Self::AfterSlot(seconds) => slot + seconds,
            Self::TimeOfDay(time) => {
                let date = Date::of(slot, zone);
                let instants = [date, date + 1].map(|date| zone.to_timestamp(date.civil().to_datetime(time)));
                let mut instants = instants.into_iter().flatten().map(|instant| Time::from_unix(instant.as_second()));
                instants.find(|&instant| instant > slot).unwrap_or(END_OF_TIME)
            }
        }
    }
}

/// Where the value of a setting comes from, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Default,
    Flag,
    Namespace,
    /// By its place in `--config`, from 1.
    Override(u16),
    CronJob,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    pub grace: Seconds,
    pub start_timeout: Seconds,
    pub max_duration: Option<Seconds>,
    pub min_duration: Option<Seconds>,
    pub complete_by: Option<CompleteBy>,
    /// As annotated. The report has the one that is in force.
    pub acknowledged: Option<Time>,
    pub tolerate: u32,
    pub severity: CompactString,
    pub runbook_url: Option<Box<str>>,
    pub replaced_ok: bool,
    pub ignore: bool,
    pub ignored_checks: Box<[CompactString]>,
    /// Of each setting that does not have its default, once.
    origins: Vec<(Annotation, Origin)>,
    /// Annotations that would be in force if their value were usable, each once.
    pub invalid: Vec<Annotation>,
    /// Those of `invalid` that are the Namespace's, and not the CronJob's own.
    pub invalid_on_namespace: Vec<Annotation>,
    /// Keys that look like ours and are not.
    pub mistyped: Vec<CompactString>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            grace: MINUTE,
            start_timeout: 15 * MINUTE,
            max_duration: None,
            min_duration: None,
            complete_by: None,
            acknowledged: None,
            tolerate: 0,
            severity: "warning".into(),
            runbook_url: None,
            replaced_ok: false,
            ignore: false,
            ignored_checks: Box::default(),
            origins: Vec::new(),
            invalid: Vec::new(),
            invalid_on_namespace: Vec::new(),
            mistyped: Vec::new(),
        }
    }
}

impl Settings {
    /// A flag that repeats the default counts as the default.
    pub fn with_flags(grace: Seconds, start_timeout: Seconds) -> Self {
        let defaults = Self::default();
        let changed = [
            (Annotation::Grace, grace != defaults.grace),
            (Annotation::StartTimeout, start_timeout != defaults.start_timeout),
        ];
        let origins =
            changed.into_iter().filter(|&(_, changed)| changed).map(|(annotation, _)| (annotation, Origin::Flag));
        Self { grace, start_timeout, origins: origins.collect(), ..defaults }
    }

    pub fn accepts(annotation: Annotation, value: &str) -> bool {
        Self::default().set(annotation, value).is_some()
    }

    /// Replaces the value of a weaker origin, unless this one is unusable.
    pub fn apply(&mut self, annotation: Annotation, value: &str, origin: Origin) {
        self.invalid.retain(|&other| other != annotation);
        self.invalid_on_namespace.retain(|&other| other != annotation);
        if self.set(annotation, value).is_some() {
            self.origins.retain(|&(other, _)| other != annotation);
            self.origins.push((annotation, origin));
        } else {
            self.invalid.push(annotation);
            self.invalid_on_namespace.extend((origin == Origin::Namespace).then_some(annotation));
        }
    }

    pub fn origin(&self, annotation: Annotation) -> Origin {
        self.origins.iter().find(|&&(other, _)| other == annotation).map_or(Origin::Default, |&(_, origin)| origin)
    }

    /// The origin, in words that can follow the value.
    pub fn source(&self, annotation: Annotation) -> String {
        match self.origin(annotation) {
            Origin::Default => "the default".into(),
            Origin::Flag => format!("from --{}", annotation.short_name()),
            Origin::Namespace => format!("from the Namespace's {annotation}"),
            Origin::Override(number) => format!("from override {number} of --config"),
            Origin::CronJob => format!("from {annotation}"),
        }
    }

    fn set(&mut self, annotation: Annotation, value: &str) -> Option<()> {
        let positive_duration = || parse_duration(value).ok().filter(|&seconds| seconds > 0);
        match annotation {
            _ if value.len() > MAX_LABEL_LENGTH => return None,
            Annotation::Grace => self.grace = parse_duration(value).ok()?,
            Annotation::MaxDuration => self.max_duration = Some(positive_duration()?),
            Annotation::MinDuration => self.min_duration = Some(positive_duration()?),
            Annotation::CompleteBy => self.complete_by = Some(CompleteBy::parse(value)?),
            Annotation::Acknowledged => self.acknowledged = Some(parse_time(value).ok()?),
            Annotation::StartTimeout => self.start_timeout = positive_duration()?,
            Annotation::Tolerate => self.tolerate = value.parse().ok().filter(|&count| count <= MAX_TOLERATED)?,
            Annotation::Severity => self.severity = is_word(value).then_some(value)?.into(),
            Annotation::RunbookUrl => self.runbook_url = Some(is_web_url(value).then_some(value)?.into()),
            Annotation::Replaced => self.replaced_ok = value.eq_ignore_ascii_case("ok").then_some(true)?,
            Annotation::Ignore => self.ignore = value.to_ascii_lowercase().parse().ok()?,
            Annotation::IgnoreChecks => {
                let ids = value.split([',', ' ', '\n']).filter(|id| !id.is_empty()).take(MOST_LISTED);
                self.ignored_checks = ids.map(|id| is_word(id).then(|| id.into())).collect::<Option<_>>()?;
            }
        }
        Some(())
    }
}

fn is_word(text: &str) -> bool {
    (1..=MAX_SEVERITY_LENGTH).contains(&text.len()) && text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

fn is_web_url(text: &str) -> bool {
    let is_web = |scheme: &str| scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    text.split_once("://").is_some_and(|(scheme, rest)| is_web(scheme) && !rest.is_empty())
        && !text.contains(char::is_control)
}

/// Catches slips in the prefix too, such as `cronjob_exporter/` and `cronjob-exporter.io/`.
pub(super) fn looks_like_ours(key: &str) -> bool {
    let ours = ANNOTATION_PREFIX.trim_end_matches('/');
    let prefix = key.split(['/', '.']).next().unwrap_or(key);
    key.len() <= MAX_LABEL_LENGTH
        && prefix.len().abs_diff(ours.len()) <= 2
        && strsim::osa_distance(&prefix.to_ascii_lowercase(), ours) <= 2
}
