//! The filter form and the links between pages of a long table.

use maud::{Markup, html};

use super::census::{Census, Choices};
use super::{Address, Context};

/// `own` has the fields that only this view takes.
pub(super) fn form(context: &Context, census: &Census, own: Markup) -> Markup {
    let Context { address, filter, .. } = context;
    html! {
        // A browser would otherwise restore, on Back, the values that were typed to leave the page.
        form role="search" autocomplete="off" {
            @for name in ["view", "limit"] {
                @if !address.get(name).is_empty() { input type="hidden" name=(name) value=(address.get(name)); }
            }
            label { "Search" input type="search" name="q" value=(address.get("q")); }
            (field("Namespace", "namespace", "", &census.namespaces, &filter.namespace))
            label { "State"
                select name="state" {
                    option value="" { "any" }
                    @for &(state, count) in &census.states {
                        option value=(state.name()) selected[filter.state == Some(state)] { (state.name()) " (" (count) ")" }
                    }
                }
            }
            (field("Severity", "severity", "", &census.severities, &filter.severity))
            @for (&name, values) in &census.labels {
                @let chosen = filter.labels.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value);
                @let key = context.label_key(name);
                (field(key, "label", &format!("{key}="), values, chosen))
            }
            @for (name, value) in filter.labels.iter().filter(|(name, _)| !census.labels.contains_key(name.as_str())) {
                (tick_box("label", &format!("{}={value}", context.label_key(name))))
            }
            @if let Some(name) = &filter.cronjob { (tick_box("cronjob", &name.to_string())) }
            (own)
            button { "Show" }
            @if address.is_filtered() { a href=(address.unfiltered()) { "Clear" } }
        }
    }
}

/// A menu, or a text box where the menu would be too long. Each value is sent after `prefix`.
fn field(title: &str, name: &str, prefix: &str, choices: &Choices, chosen: &str) -> Markup {
    let Some(values) = choices.all() else {
        let value = if chosen.is_empty() { String::new() } else { format!("{prefix}{chosen}") };
        return html! { label { (title) input name=(name) value=(value) placeholder={ (prefix) "…" }; } };
    };
    let gone = Some(chosen).filter(|chosen| !chosen.is_empty() && !values.contains(chosen));
    html! {
        label { (title)
            select name=(name) {
                option value="" { "any" }
                @for value in values.iter().copied().chain(gone) {
                    option value={ (prefix) (value) } selected[value == chosen] { (value) }
                }
            }
        }
    }
}

/// A menu of values and their words. A value from a link that it lacks is added, so that the form matches the page.
pub(super) fn menu(title: &str, name: &str, options: &[(&str, &str)], chosen: &str) -> Markup {
    html! {
        label { (title)
            select name=(name) {
                @for &(value, words) in options { option value=(value) selected[value == chosen] { (words) } }
                @if options.iter().all(|&(value, _)| value != chosen) { option value=(chosen) selected { (chosen) } }
            }
        }
    }
}

/// Takes what the commands' flags do.
pub(super) fn window_end(title: &str, name: &str, default: &str, address: &Address) -> Markup {
    let hint = "A duration such as 12h, a date such as 2027-01-12, or a time such as 2027-01-12T10:30Z";
    html! { label { (title) input.when name=(name) value=(address.get(name)) placeholder=(default) title=(hint); } }
}

/// Links to common windows, with `aside` at the far end.
pub(super) fn shortcuts(windows: &[(String, Address)], aside: Markup) -> Markup {
    html! {
        nav.shortcuts aria-label="Time" {
            @for (words, address) in windows { a href=(address.without(&["offset"])) { (words) } }
            span.aside { (aside) }
        }
    }
}

pub(super) fn headings<'a>(headings: impl IntoIterator<Item = &'a str>) -> Markup {
    html! { thead { tr { @for heading in headings { th scope="col" { (heading) } } } } }
}

/// For a filter that came with a link, and has no menu.
fn tick_box(name: &str, value: &str) -> Markup {
    html! { label.tick { input type="checkbox" name=(name) value=(value) checked; "Only " (value) } }
}

/// Says which of `total` rows are shown, or why none is. `nothing` is for when CronJobs match and yield no row.
pub(super) fn paging(context: &Context, census: &Census, total: usize, nothing: &str) -> Markup {
    let Context { address, filter, .. } = context;
    let page_at =
        |offset: usize| if offset == 0 { address.without(&["offset"]) } else { address.with("offset", offset) };
    let end = filter.offset.saturating_add(filter.limit).min(total);
    html! {
        @if !census.namespace_has_cronjobs && !filter.namespace.is_empty() {
            p.empty {
                "No CronJob is known in the namespace " strong { (filter.namespace) }
                ". It is gone, has none, or is not one that this exporter watches. "
                a href=(address.without(&["namespace", "offset"])) { "Show all namespaces" }
            }
        } @else if total == 0 {
            p.empty { (nothing) @if address.is_filtered() { " " a href=(address.unfiltered()) { "Clear the filter" } } }
        } @else if filter.offset >= total {
            p.empty {
                "This link is past the last page, which ends at row " (total) ". "
                a href=(page_at((total - 1) / filter.limit * filter.limit)) { "Go to the last page" }
            }
        } @else {
            nav aria-label="Pages" {
                @if filter.offset > 0 { a rel="prev" href=(page_at(filter.offset.saturating_sub(filter.limit))) { "Previous" } }
                span.muted { (filter.offset + 1) "–" (end) " of " (total) }
                @if end < total { a rel="next" href=(page_at(end)) { "Next" } }
            }
        }
    }
}

/// Every row of the view, and not only this page of it.
pub(super) fn download(endpoint: &str, parameters: &Address) -> Markup {
    let parameters = parameters.without(&["view", "offset", "limit"]).with("format", "csv");
    html! { a href={ "api/v1/" (endpoint) (parameters) } download { "Download CSV" } }
}
