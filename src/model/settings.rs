//! Per-CronJob settings, from its annotations.

use std::sync::Arc;

use compact_str::CompactString;
use jiff::tz::TimeZone;

use super::named;
use crate::time::{Date, END_OF_TIME, MINUTE, Seconds, Time, parse_duration, parse_time};

pub const ANNOTATION_PREFIX: &str = "cronjob-exporter/";
/// The longest value that becomes a metric label.
pub const MAX_LABEL_LENGTH: usize = 2048;
const MAX_SEVERITY_LENGTH: usize = 63;
const MAX_TOLERATED: u32 = 10_000;
const MOST_LISTED: usize = 32;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

#[derive(Clone, Debug)]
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
    /// Annotations that are in force.
    pub given: Vec<Annotation>,
    /// Annotations whose value is unusable.
    pub invalid: Vec<Annotation>,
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
            given: Vec::new(),
            invalid: Vec::new(),
            mistyped: Vec::new(),
        }
    }
}

impl Settings {
    /// Most CronJobs have none of our annotations, and all share these defaults.
    pub fn annotated<'a>(self: &Arc<Self>, annotations: impl IntoIterator<Item = (&'a str, &'a str)>) -> Arc<Self> {
        let mut shared = self.clone();
        for (key, value) in annotations.into_iter().filter(|(key, _)| looks_like_ours(key)) {
            let settings = Arc::make_mut(&mut shared);
            match Annotation::named(key) {
                Some(annotation) if settings.set(annotation, value.trim()).is_some() => settings.given.push(annotation),
                Some(annotation) => settings.invalid.push(annotation),
                None if settings.mistyped.len() < MOST_LISTED => settings.mistyped.push(key.into()),
                None => {}
            }
        }
        shared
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
fn looks_like_ours(key: &str) -> bool {
    let ours = ANNOTATION_PREFIX.trim_end_matches('/');
    let prefix = key.split(['/', '.']).next().unwrap_or(key);
    key.len() <= MAX_LABEL_LENGTH
        && prefix.len().abs_diff(ours.len()) <= 2
        && strsim::osa_distance(&prefix.to_ascii_lowercase(), ours) <= 2
}
