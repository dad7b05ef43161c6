//! `--logs-url`: a link from each run to the user's own log store.

use std::str::FromStr;

use crate::model::Name;
use crate::time::{MINUTE, Seconds, Time, timestamp};

const MAX_LENGTH: usize = 4096;
/// A Job is marked as failed before its Pods have stopped, and they log until they do.
const LOGS_AFTER_THE_END: Seconds = MINUTE;
const PLACEHOLDERS: [(&str, Part); 7] = [
    ("namespace", Part::Namespace),
    ("cronjob", Part::CronJob),
    ("job", Part::Job),
    ("from", Part::From),
    ("to", Part::To),
    ("from_ms", Part::FromMilliseconds),
    ("to_ms", Part::ToMilliseconds),
];

/// A template whose scheme and host are fixed, so that no name in the cluster can send a reader elsewhere.
#[derive(Clone, Debug)]
pub struct LogsUrl(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    Namespace,
    CronJob,
    Job,
    From,
    To,
    FromMilliseconds,
    ToMilliseconds,
}

impl LogsUrl {
    /// For a run that is active, `ended` is now.
    pub fn link(&self, cronjob: &Name, job: &str, started: Time, ended: Time) -> String {
        let (from, to) = (timestamp(started), timestamp(ended.max(started) + LOGS_AFTER_THE_END));
        let expand = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Namespace => encode(&cronjob.namespace),
            Part::CronJob => encode(&cronjob.name),
            Part::Job => encode(job),
            Part::From => encode(&from.to_string()),
            Part::To => encode(&to.to_string()),
            Part::FromMilliseconds => from.as_millisecond().to_string(),
            Part::ToMilliseconds => to.as_millisecond().to_string(),
        };
        self.0.iter().map(expand).collect()
    }
}

/// A `+` means a space only in a query, and a placeholder may be in the path or the fragment.
fn encode(value: &str) -> String {
    form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>().replace('+', "%20")
}

impl FromStr for LogsUrl {
    type Err = String;

    fn from_str(template: &str) -> Result<Self, String> {
        let template = template.trim();
        if template.len() > MAX_LENGTH || template.contains(char::is_control) {
            return Err(format!("not one line of at most {MAX_LENGTH} bytes"));
        }
        let address = template.strip_prefix("https://").or(template.strip_prefix("http://")).unwrap_or_default();
        let host = address.split(['/', '?', '#']).next().unwrap_or_default();
        if host.is_empty() {
            return Err("not an http or https URL, such as https://logs.example/?q={namespace}/{job}".into());
        }
        if host.contains(['{', '@']) {
            return Err("the host must hold no placeholder and no password".into());
        }

        let mut pieces = template.split('{');
        let mut parts = vec![Part::Text(pieces.next().unwrap_or_default().replace(' ', "%20"))];
        for piece in pieces {
            // Other braces belong to the log store's own queries, such as Loki's {app="x"}.
            let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
            let text = match piece.split_once('}').filter(|(word, _)| is_word(word)) {
                Some((word, rest)) => {
                    parts.push(placeholder(word)?);
                    rest.into()
                }
                None => format!("{{{piece}"),
            };
            parts.push(Part::Text(text.replace(' ', "%20")));
        }
        Ok(Self(parts))
    }
}

fn placeholder(word: &str) -> Result<Part, String> {
    PLACEHOLDERS.into_iter().find(|(name, _)| *name == word).map(|(_, part)| part).ok_or_else(|| {
        let known = PLACEHOLDERS.map(|(name, _)| format!("{{{name}}}"));
        format!("{{{word}}} is none of {}", known.join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::parse_time;

    fn link(template: &str, job: &str) -> String {
        let started = parse_time("2027-01-12T06:00:00Z").unwrap();
        template.parse::<LogsUrl>().unwrap().link(&Name::new("shop", "task"), job, started, started + 90)
    }

    #[test]
    fn each_placeholder_is_filled_in() {
        assert_eq!(
            link("https://logs.example/{namespace}/{cronjob}?j={job}&t={from}..{to}#{from_ms}-{to_ms}", "task-1"),
            "https://logs.example/shop/task?j=task-1&t=2027-01-12T06%3A00%3A00Z..2027-01-12T06%3A02%3A30Z\
             #1799733600000-1799733750000"
        );
    }

    #[test]
    fn a_querys_own_braces_stay_and_a_name_stays_a_value() {
        assert_eq!(
            link(r#"http://g.example/?q={ns="{namespace}", job="{job}"}{}"#, "a b&c={to}#\"/"),
            r#"http://g.example/?q={ns="shop",%20job="a%20b%26c%3D%7Bto%7D%23%22%2F"}{}"#
        );
    }

    #[test]
    fn unusable_templates_are_refused() {
        let long = format!("https://a.example/{}", "x".repeat(MAX_LENGTH));
        let templates = ["", "javascript:a", "https:///a", "https://{job}.example", "https://me:word@a.example", &long];
        for template in templates.into_iter().chain(["https://a.example/\n{job}", "https://a.example/{pod}"]) {
            assert!(template.parse::<LogsUrl>().is_err(), "{template}");
        }
    }
}
