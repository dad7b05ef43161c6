//! What all pages share: the header, the notices, the style sheet and the script.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::StatusCode;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::context::Stale;
use super::{Context, Page, Tab};
use crate::time::{brief, utc};

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("refresh.js");

/// The one style sheet and the one script are allowed by their hashes. The script can ask only this server.
pub fn content_security_policy() -> &'static str {
    static POLICY: LazyLock<String> = LazyLock::new(|| {
        let [style, script] = [STYLE, SCRIPT]
            .map(|text| BASE64_STANDARD.encode(ring::digest::digest(&ring::digest::SHA256, text.as_bytes())));
        format!(
            "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; connect-src 'self'; \
             form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        )
    });
    &POLICY
}

/// `current` is None on a page that no tab stands for.
pub(super) fn render(context: &Context, current: Option<Tab>, page: Page) -> String {
    let name = context.site.cluster_name.as_deref().unwrap_or("cronjob-exporter");
    let as_of =
        context.health.now.map(|oldest| if context.stale_parts().is_empty() { context.present() } else { oldest });
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="referrer" content="same-origin";
                title { (page.title) " · " (name) }
                style { (PreEscaped(STYLE)) }
                script type="module" { (PreEscaped(SCRIPT)) }
            }
            // The script matches elements by their position, so nothing before the form may come and go.
            body data-version=(env!("CARGO_PKG_VERSION")) data-waiting[!context.health.ready] {
                header {
                    a.home href="?" { (name) }
                    nav aria-label="Views" { @for &tab in Tab::ALL { (tab_link(context, tab, current)) } }
                    small { @if let Some(time) = as_of { "as of " (utc(time)) } }
                }
                p.notice #unreachable role="alert" {}
                div { (notices(context, current)) }
                main { (page.content) }
            }
        }
    };
    document.into_string()
}

/// The filter goes along to the other views.
fn tab_link(context: &Context, tab: Tab, current: Option<Tab>) -> Markup {
    let filters = context.address.filters();
    let (words, address) = match tab {
        Tab::List => ("CronJobs", filters.without(&["cronjob"])),
        Tab::Timeline => ("Timeline", filters.with("view", tab)),
        Tab::Runs => ("Runs", filters.with("view", tab)),
        Tab::Schedule => ("Schedule", filters.with("view", tab)),
        Tab::Report => ("Report", filters.with("view", tab)),
    };
    html! { a href=(address) aria-current=[(current == Some(tab)).then_some("page")] { (words) } }
}

fn notices(context: &Context, current: Option<Tab>) -> Markup {
    let stale = context.stale_parts();
    let shows_history = current != Some(Tab::Schedule);
    html! {
        @if !stale.is_empty() {
            p.notice role="alert" {
                @for part in &stale { strong { (describe_staleness(part)) } " " }
                "Verdicts there are frozen or missing, and new problems will not show. The exporter's log says why."
            }
        }
        @if let Some(overflow) = context.health.checkpoint_overflow.as_ref().filter(|_| shows_history) {
            p.notice { (overflow) }
        }
    }
}

fn describe_staleness(stale: &Stale) -> String {
    let subject = stale.namespace.map_or("The view of the cluster".into(), |name| format!("The namespace {name}"));
    match stale.seconds {
        Some(seconds) => format!("{subject} has been out of date for {}.", brief(seconds)),
        None => format!("{subject} has not been seen yet."),
    }
}

pub(super) fn waiting() -> Page {
    let title = "The exporter is waiting for its first sync";
    let content = html! {
        div.heading { h1 { (title) } }
        p { "It has not seen the cluster yet, so it knows of no CronJob. If this lasts, its log says why." }
    };
    Page { status: StatusCode::SERVICE_UNAVAILABLE, ..Page::new(title, content) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitor::{Health, Overflow};

    #[test]
    fn dropped_history_is_told_of() {
        let checkpoint_overflow = Some(Overflow { days_kept: Some(40) });
        let context = Context {
            address: Default::default(),
            filter: Default::default(),
            health: Health { ready: true, synced: true, checkpoint_overflow, ..Health::default() },
            site: &Default::default(),
            empty_selection: Default::default(),
        };
        assert!(notices(&context, Some(Tab::Report)).0.contains("all but the last 40 days"));
    }
}
