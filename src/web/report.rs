//! The page that sums up days, for each CronJob, namespace or value of a copied label.

use std::sync::Arc;

use jiff::tz::TimeZone;
use maud::{Markup, html};

use super::calendar::first_of_month;
use super::census::Census;
use super::{Address, Context, Page, Tab, controls, marks};
use crate::history::Coverage;
use crate::model::Outcome;
use crate::report::{Report, State};
use crate::time::{Date, Seconds, brief};
use crate::views::{By, Line, ReportQuery, Subject, Tally};

const FIGURES: [&str; 10] =
    ["Success rate", "Succeeded", "Failed", "Missed", "Skipped", "Unknown", "Retries", "Mean", "Longest", "Trend"];

pub(super) fn render(context: &Context, reports: &[Arc<Report>]) -> Page {
    let (census, matches) = Census::with_matches(reports, &context.filter);
    let address = &context.address;
    let labels: Vec<_> = context.site.copied_labels.iter().map(|(key, _)| (format!("label:{key}"), key)).collect();
    let labels = labels.iter().map(|(value, key)| (value.as_str(), key.as_str()));
    let groupings: Vec<_> = [("", "CronJob"), ("namespace", "namespace")].into_iter().chain(labels).collect();
    let fields = html! {
        (controls::menu("By", "by", &groupings, address.get("by")))
        (controls::window_end("Since", "since", "30d", address))
        (controls::window_end("Until", "until", "now", address))
        label.tick { input type="checkbox" name="daily" value="true" checked[address.get("daily") == "true"]; "Daily" }
    };
    Page::answering("Report", controls::form(context, &census, fields), answer(context, &census, matches))
}

fn answer(context: &Context, census: &Census, matches: Vec<Arc<Report>>) -> Result<Markup, String> {
    let Context { address, filter, site, .. } = context;
    let query = ReportQuery::parse(&address.query())?;
    let mut summary = query.answer(&context.selection(matches), site)?;
    let (rows, dates, notices) = (summary.rows, summary.dates(), std::mem::take(&mut summary.notices));
    // Summing the days is most of the work, so it is not done twice where the rows shown add up to the total.
    let total = (filter.offset > 0 || rows > filter.limit).then(|| summary.total());
    let shown: Vec<Line> = summary.into_lines(filter.offset).take(filter.limit).collect();
    let total = total.unwrap_or_else(|| {
        let mut sum = Tally::default();
        shown.iter().for_each(|line| sum += line.tally);
        sum
    });
    let subject_heading = match &query.by {
        By::CronJob => "CronJob",
        By::Namespace => "Namespace",
        By::Label(key) => key,
    };
    Ok(html! {
        (controls::shortcuts(&windows(context), controls::download("report", address)))
        @for notice in &notices { p.muted { (notice) } }
        @if !shown.is_empty() {
            table.records {
                @if let Some((first, last)) = dates { caption { (first) " to " (last) ", by the days of each CronJob's zone" } }
                thead { tr { th scope="col" { (subject_heading) } @for heading in FIGURES { th.number scope="col" { (heading) } } } }
                tbody {
                    @for line in &shown {
                        tr {
                            th scope="row" { (subject(&query, &line.subject)) @if let Some(date) = line.date { " " span.date { (date) } } }
                            (figures(&line.tally))
                        }
                    }
                }
                tfoot { tr { th scope="row" { "Total" } (figures(&total)) } }
            }
        }
        (controls::paging(context, census, rows, "No CronJob matches in this window."))
        p.legend {
            "The success rate is succeeded ÷ (succeeded + failed + missed), of scheduled runs. "
            "The trend compares the durations of the later days with those of the earlier ones."
        }
    })
}

fn windows(context: &Context) -> Vec<(String, Address)> {
    let this_month = first_of_month(Date::of(context.present(), &TimeZone::UTC));
    let last_month = first_of_month(this_month - 1);
    let since = |since: &dyn ToString| context.address.without(&["until"]).with("since", since.to_string());
    let month_name = |first: Date| first.civil().strftime("%B").to_string();
    let spans = [7, 30, 90].map(|days| (format!("{days} days"), since(&format!("{days}d"))));
    let months = [
        (month_name(last_month), since(&last_month).with("until", this_month - 1)),
        (month_name(this_month), since(&this_month)),
    ];
    spans.into_iter().chain(months).collect()
}

/// A group links to the report of its CronJobs.
fn subject(query: &ReportQuery, subject: &Subject) -> Markup {
    let members = query.parameters().into_iter().filter(|(key, _)| *key != "by");
    let members =
        members.fold(Address::default().with("view", Tab::Report), |address, (key, value)| address.with(key, value));
    html! {
        @match (subject, &query.by) {
            (Subject::CronJob(report, _), _) => {
                (marks::name_link(&report.cronjob.name))
                @if report.notes.deleted.is_some() { " " (marks::badge(State::Deleted)) }
            },
            (Subject::Group(value), _) if value.is_empty() => span.muted { "without the label" },
            (Subject::Group(value), By::Label(key)) => a.name href=(members.with("label", format!("{key}={value}"))) { (value) },
            (Subject::Group(value), _) => a.name href=(members.with("namespace", value)) { (value) },
        }
    }
}

/// One cell for each of [`FIGURES`].
fn figures(tally: &Tally) -> Markup {
    let counts = &tally.counts;
    let outcomes = Outcome::ALL.iter().map(|&outcome| (counts.count(outcome), outcome.name()));
    let duration = |label: &str, seconds: Option<Seconds>| {
        html! { td.number data-label=(label) { @if let Some(seconds) = seconds { (brief(seconds)) } } }
    };
    html! {
        td.number data-label="Success rate" {
            @if let Some(ratio) = counts.success_ratio() { strong { (marks::percentage(ratio)) } } @else { span.muted { "none" } }
            @match tally.coverage() {
                Coverage::Whole => {},
                Coverage::Partial => { " " small { "partly observed" } },
                Coverage::Unobserved => { " " small { "not observed" } },
            }
        }
        @for (count, name) in outcomes.chain([(counts.retries, "retries")]) {
            td.number.(if count == 0 { "zero" } else { name }) data-label=(name) { (count) }
        }
        (duration("mean", counts.mean_duration()))
        (duration("longest", counts.longest_duration()))
        td.number data-label="trend" {
            @if let Some(percent) = tally.trend().map(|trend| (trend * 100.0).round() as i64) { @if percent > 0 { "+" } (percent) "%" }
        }
    }
}
