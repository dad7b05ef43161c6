//! What all pages share.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::explain::describe_entry;
use crate::monitor::Health;
use crate::report::{Outcome, Report};
use crate::time::{Time, timestamp, utc};

const STYLE: &str = include_str!("style.css");

/// No script runs, and the one style sheet is allowed by its hash.
pub fn content_security_policy() -> &'static str {
    static POLICY: LazyLock<String> = LazyLock::new(|| {
        let hash = BASE64_STANDARD.encode(ring::digest::digest(&ring::digest::SHA256, STYLE.as_bytes()));
        format!(
            "default-src 'none'; style-src 'sha256-{hash}'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        )
    });
    &POLICY
}

pub(super) fn page(title: &str, health: &Health, content: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · cronjob-exporter" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    a.home href="?" { "cronjob-exporter" }
                    @if let Some(now) = health.now { span.muted { "as of " (utc(now)) } }
                }
                main { (blindness(health)) (content) }
            }
        }
    };
    page.into_string()
}

pub(super) fn notice(health: &Health, message: &str) -> String {
    page("Not shown", health, html! { h1 { (message) } p { a href="?" { "All CronJobs" } } })
}

fn blindness(health: &Health) -> Markup {
    let unseen: Vec<&str> =
        health.namespaces.iter().filter(|(_, synced)| !synced).map(|(name, _)| name.as_str()).collect();
    html! {
        @if !health.ready {
            p.blind role="alert" { strong { "The exporter has not seen the cluster yet." } " If this lasts, its log says why." }
        } @else if !health.synced {
            p.blind role="alert" {
                strong {
                    "The exporter has lost sight of "
                    @if unseen.is_empty() { "the cluster" } @else { (unseen.join(", ")) } "."
                }
                " Verdicts there are frozen or missing, and new problems will not show. Its log says why."
            }
        }
    }
}

pub(super) fn verdict(report: &Report) -> Markup {
    html! {
        @for problem in &report.problems {
            span.verdict { span.badge.problem { (problem.kind()) } " " span.muted { (problem.reason()) } } " "
        }
        @if report.is_healthy() { span.badge.(report.state().name()) { (report.state().name()) } }
    }
}

pub(super) fn moment(time: Option<Time>, words: impl Fn(Time) -> String, otherwise: &str) -> Markup {
    html! {
        @match time {
            Some(time) => time datetime=(timestamp(time)) title=(utc(time)) { (words(time)) },
            None => span.muted { (otherwise) },
        }
    }
}

/// Each outcome has a shape of its own, so that the strip reads without colour. None is an active run.
pub(super) fn mark(outcome: Option<Outcome>, title: &str) -> Markup {
    let symbol = match outcome {
        Some(Outcome::Succeeded) => "✓",
        Some(Outcome::Failed) => "✕",
        Some(Outcome::Missed) => "!",
        Some(Outcome::Skipped) => "–",
        Some(Outcome::Unknown) => "?",
        None => "▸",
    };
    html! { span.mark.(outcome_name(outcome)) title=(title) { (symbol) } }
}

pub(super) fn outcome_name(outcome: Option<Outcome>) -> &'static str {
    outcome.map_or("active", Outcome::name)
}

pub(super) fn strip(report: &Report) -> Markup {
    let entries = report.recent();
    let spoken: Vec<&str> = entries.iter().map(|entry| outcome_name(entry.outcome)).collect();
    html! {
        @if entries.is_empty() {
            span.muted { "no slots yet" }
        } @else {
            span.strip role="img" aria-label={ "Oldest first: " (spoken.join(", ")) } {
                @for entry in &entries { (mark(entry.outcome, &format!("{}: {}", utc(entry.time), describe_entry(entry)))) }
            }
        }
    }
}
