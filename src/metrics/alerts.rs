//! `cronjob_alert`, from which the rules make their alerts.

use std::io::Write;

use super::encode::write_label;
use crate::alerting::Series;
use crate::model::Name;
use crate::monitor::Monitor;
use crate::source::Converter;

const HELP: &str = "1 while a problem or notice should alert, then 0 for an hour, and otherwise absent.";

/// Nothing if there are no series. A label with no value is left out, as Prometheus would do.
pub(super) fn encode(monitor: &Monitor, converter: &Converter) -> Option<Vec<u8>> {
    let mut all = monitor.alerts();
    // A CronJob that has moved to another shard has not vanished.
    all.retain(|(name, _)| *name == Name::default() || converter.owns(&name.namespace));
    let external_url = monitor.external_url.as_deref();
    let mut text = Vec::new();
    for (name, series @ Series { alert, .. }) in &all {
        if text.is_empty() {
            writeln!(text, "# HELP cronjob_alert {HELP}\n# TYPE cronjob_alert gauge").expect("a Vec takes any write");
        }
        let exit_code = alert.exit_code.map(|code| code.to_string());
        let last_success = alert.last_success.map(|time| time.to_string());
        let page_url = external_url.filter(|_| *name != Name::default()).map(|url| format!("{url}/?cronjob={name}"));
        let own = [
            ("namespace", Some(name.namespace.as_str())),
            ("cronjob", Some(name.name.as_str())),
            ("problem", Some(alert.kind.name())),
            ("severity", Some(alert.severity.as_str())),
            ("reason", Some(alert.reason.as_str())),
            ("cause", alert.cause.map(|cause| cause.name())),
            ("exit_code", exit_code.as_deref()),
            ("last_success", last_success.as_deref()),
            ("runbook_url", alert.runbook_url.as_deref()),
            ("page_url", page_url.as_deref()),
        ];
        let own = own.into_iter().map(|(label, value)| (label, value.unwrap_or_default()));
        let copied = alert.labels.iter().map(|(label, value)| (label.as_str(), value.as_str()));
        text.extend_from_slice(b"cronjob_alert");
        for (index, (label, value)) in own.chain(copied).filter(|(_, value)| !value.is_empty()).enumerate() {
            write_label(&mut text, if index == 0 { b'{' } else { b',' }, label, value);
        }
        text.extend_from_slice(if series.is_firing() { b"} 1\n" } else { b"} 0\n" });
    }
    Some(text).filter(|text| !text.is_empty())
}
