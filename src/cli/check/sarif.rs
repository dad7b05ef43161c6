//! Findings as SARIF 2.1.0, which code scanning services and editors read.

use serde_json::{Value, json};

use super::message;
use crate::check::{Check, Level, Located, Note, Place, Review};

pub(super) fn log(review: &Review) -> Value {
    let driver = json!({
        "name": env!("CARGO_PKG_NAME"),
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Value::from_iter(Check::ALL.iter().copied().map(rule)),
    });
    let notifications = Value::from_iter(review.notes.iter().map(notification));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": notifications }],
            "results": Value::from_iter(review.findings.iter().map(result)),
        }],
    })
}

fn level(level: Level) -> &'static str {
    match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Advice => "note",
    }
}

fn rule(check: Check) -> Value {
    json!({
        "id": check,
        "shortDescription": { "text": check.summary() },
        "defaultConfiguration": { "level": level(check.level()) },
    })
}

fn result(found: &Located) -> Value {
    let mut location = location(&found.place);
    if let Some(name) = &found.cronjob {
        location["logicalLocations"] = json!([{ "fullyQualifiedName": name.to_string(), "kind": "resource" }]);
    }
    json!({
        "ruleId": found.finding.id,
        "level": level(found.finding.level),
        "message": { "text": plain(&message(found)) },
        "locations": [location],
    })
}

fn notification(note: &Note) -> Value {
    json!({ "level": "note", "message": { "text": plain(&note.text) }, "locations": [location(&note.place)] })
}

/// In a message, `[text](target)` is a link.
fn plain(text: &str) -> String {
    text.replace("](", "] (")
}

/// GitHub refuses a whole log for one result with no file, so standard input gets a name.
fn location(place: &Place) -> Value {
    let uri = match (&place.file, place.line) {
        (Some(file), _) => uri(file),
        (None, Some(_)) => "stdin".into(),
        (None, None) => return json!({}),
    };
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": place.line.unwrap_or(1) } } })
}

fn uri(path: &str) -> String {
    let encode = |part: &str| String::from_iter(form_urlencoded::byte_serialize(part.as_bytes())).replace('+', "%20");
    let encoded = path.split('/').map(encode).collect::<Vec<_>>().join("/");
    if path.starts_with('/') { format!("file://{encoded}") } else { encoded }
}
