//! The small signs that several pages show: verdicts, outcomes, labels and days.

use maud::{Markup, html};

use super::clock::Clock;
use super::{Address, Context, Tab};
use crate::explain::describe_entry;
use crate::history::{Coverage, Day};
use crate::model::{Fault, Name, Outcome};
use crate::report::{Report, State};
use crate::time::brief;
use crate::views::outcome_name;

pub(super) fn name_link(name: &Name) -> Markup {
    html! { a.name href=(Address::of_cronjob(name)) { span.muted { (name.namespace) "/" } span { (name.name) } } }
}

/// Each problem with its cause, or else its reason, and the suspension whatever else holds.
pub(super) fn verdict(report: &Report) -> Markup {
    html! {
        @for &problem in &report.problems {
            span.verdict {
                (badge(State::Problem(problem.kind()))) " "
                span.reason title=(problem.reason()) {
                    (report.fault(problem).map_or_else(|| problem.reason().into(), cause))
                }
            } " "
        }
        @if report.is_healthy() {
            (badge(report.state()))
        } @else if report.cronjob.suspended {
            (badge(State::Suspended))
        }
    }
}

pub(super) fn badge(state: State) -> Markup {
    let class = if matches!(state, State::Problem(_)) { "problem" } else { state.name() };
    html! { span.badge.(class) { (state.name()) } }
}

pub(super) fn cause(fault: &Fault) -> String {
    fault.exit_code.map_or_else(|| fault.cause.to_string(), |code| format!("{}, exit {code}", fault.cause))
}

/// The severity and the copied labels, each a link to the CronJobs that share it.
pub(super) fn tags(context: &Context, report: &Report, tab: Option<Tab>) -> Markup {
    let address = Address::default().with("view", tab.map_or("", Tab::name));
    let severity = &report.cronjob.settings.severity;
    html! {
        a.tag.critical[severity == "critical"] href=(address.with("severity", severity)) { "severity=" (severity) }
        @for (name, value) in &report.cronjob.labels {
            @let label = format!("{}={value}", context.label_key(name));
            " " a.tag href=(address.with("label", &label)) { (label) }
        }
    }
}

/// Each outcome has a shape of its own, so that it reads without colour.
fn symbol(outcome: Option<Outcome>) -> &'static str {
    match outcome {
        Some(Outcome::Succeeded) => "✓",
        Some(Outcome::Failed) => "✕",
        Some(Outcome::Missed) => "!",
        Some(Outcome::Skipped) => "–",
        Some(Outcome::Unknown) => "?",
        None => "▸",
    }
}

pub(super) fn outcome(outcome: Option<Outcome>) -> Markup {
    html! {
        span.outcome {
            span.mark.(outcome_name(outcome)) aria-hidden="true" { (symbol(outcome)) } " " (outcome_name(outcome))
        }
    }
}

pub(super) fn strip(report: &Report, clock: Clock) -> Markup {
    let entries = report.recent();
    let spoken: Vec<&str> = entries.iter().map(|entry| outcome_name(entry.outcome)).collect();
    html! {
        @if entries.is_empty() {
            span.muted { "no slots yet" }
        } @else {
            span.strip role="img" aria-label={ "Oldest first: " (spoken.join(", ")) } {
                @for entry in &entries {
                    span.mark.(outcome_name(entry.outcome)) title={ (clock.text(entry.time)) ": " (describe_entry(entry)) } {
                        (symbol(entry.outcome))
                    }
                }
            }
        }
    }
}

/// A day in one word. Only one that was seen whole can be good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DayGrade {
    Good,
    Mixed,
    Bad,
    Skipped,
    Suspended,
    Idle,
    Partial,
    Unobserved,
}

impl DayGrade {
    pub const ALL: [Self; 8] = [
        Self::Good,
        Self::Mixed,
        Self::Bad,
        Self::Skipped,
        Self::Suspended,
        Self::Idle,
        Self::Partial,
        Self::Unobserved,
    ];

    pub fn of(day: &Day, coverage: Coverage) -> Self {
        let went_wrong = day.failed + day.missed + day.manual_failed > 0;
        let succeeded = day.succeeded + day.manual_succeeded > 0;
        match coverage {
            Coverage::Unobserved => Self::Unobserved,
            _ if went_wrong && succeeded => Self::Mixed,
            _ if went_wrong => Self::Bad,
            Coverage::Partial => Self::Partial,
            Coverage::Whole if succeeded => Self::Good,
            Coverage::Whole if day.skipped > 0 => Self::Skipped,
            Coverage::Whole if day.suspended > 0 => Self::Suspended,
            Coverage::Whole => Self::Idle,
        }
    }

    /// Its class in the style sheet, its symbol and its meaning.
    pub fn appearance(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Good => ("good", "✓", "succeeded"),
            Self::Mixed => ("mixed", "!", "some failed or missed"),
            Self::Bad => ("bad", "✕", "failed or missed"),
            Self::Skipped => ("lost", "–", "skipped"),
            Self::Suspended => ("lost", "‖", "suspended"),
            Self::Idle => ("idle", "·", "nothing ended"),
            Self::Partial => ("partial", "~", "partly observed"),
            Self::Unobserved => ("unobserved", "?", "not observed"),
        }
    }
}

/// `3 succeeded, 1 failed, mean 4m, longest 5m`.
pub(super) fn describe_day(day: &Day, coverage: Coverage) -> String {
    let others = [
        (day.suspended, "lost to a suspension"),
        (day.manual_succeeded, "succeeded by hand"),
        (day.manual_failed, "failed by hand"),
        (day.retries, if day.retries == 1 { "retry" } else { "retries" }),
    ];
    let counts = Outcome::ALL.iter().map(|&outcome| (day.count(outcome), outcome.name())).chain(others);
    let mut parts: Vec<String> =
        counts.filter(|&(count, _)| count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    parts.extend(day.mean_duration().map(|mean| format!("mean {}", brief(mean))));
    parts.extend(day.longest_duration().map(|longest| format!("longest {}", brief(longest))));
    let remark = match coverage {
        Coverage::Whole => parts.is_empty().then_some(DayGrade::Idle),
        Coverage::Partial => Some(DayGrade::Partial),
        Coverage::Unobserved => Some(DayGrade::Unobserved),
    };
    parts.extend(remark.map(|grade| grade.appearance().2.into()));
    parts.join(", ")
}

/// Rounded down, so that one failure in thousands never reads as 100%.
pub(super) fn percentage(ratio: f64) -> String {
    /// Keeps a ratio such as 0.29, which a float holds as a little less, from losing a tenth.
    const ROUNDING_ERROR: f64 = 1e-9;
    format!("{}%", (ratio * 1000.0 + ROUNDING_ERROR).floor() / 10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_that_was_not_seen_whole_never_looks_good() {
        let day = Day { succeeded: 3, ..Day::default() };
        assert_eq!(DayGrade::of(&day, Coverage::Whole), DayGrade::Good);
        assert_eq!(DayGrade::of(&day, Coverage::Partial), DayGrade::Partial);
        assert_eq!(DayGrade::of(&Day { failed: 1, ..day }, Coverage::Partial), DayGrade::Mixed);
        assert_eq!(DayGrade::of(&Day::default(), Coverage::Unobserved), DayGrade::Unobserved);
    }

    #[test]
    fn only_a_clean_record_is_100_percent() {
        assert_eq!([1.0, 0.99999, 0.29, 0.0].map(percentage), ["100%", "99.9%", "29%", "0%"]);
    }
}
