//! What a file is, judged from its text alone: before it is parsed, or because it cannot be.

use memchr::memmem;

use super::Flaw;
use crate::manifest::starts_with_constant;

/// Less the `List` that may follow them.
const KINDS_READ: [&str; 5] = ["CronJob", "Job", "Pod", "Event", "Namespace"];
/// Room for any layout of key and value. Without a bound, a file of one long word would take for ever.
const LONGEST_KIND_ENTRY: usize = 256;
const TEMPLATE_OPENERS: [&str; 5] = ["{{", "{%", "<%", "%{", "${"];
const HELM_WORDS: [&str; 5] = [".Values", ".Release", ".Chart", "include \"", "template \""];

fn contains(text: &[u8], word: &str) -> bool {
    memmem::find(text, word.as_bytes()).is_some()
}

/// The word after each `kind:` or `"kind":`.
fn kinds(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    memmem::find_iter(text, b"kind").filter_map(|start| {
        let rest = &text[start + "kind".len()..text.len().min(start + LONGEST_KIND_ENTRY)];
        let (between, rest) = rest.split_at(rest.iter().position(u8::is_ascii_alphabetic)?);
        let word = rest.split(|byte| !byte.is_ascii_alphabetic()).next()?;
        between.contains(&b':').then(|| word.strip_suffix(b"List").unwrap_or(word))
    })
}

/// False for most files of a repository, which then need no parsing.
pub(super) fn may_hold_objects(text: &[u8]) -> bool {
    kinds(text).any(|kind| KINDS_READ.iter().any(|known| kind.eq_ignore_ascii_case(known.as_bytes())))
        || contains(text, "jobTemplate")
}

/// Whether it would be a loss to pass over this file in silence: it has a CronJob, or objects from a cluster.
pub(super) fn seems_to_matter(text: &[u8]) -> bool {
    let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii_start().starts_with(b"#"));
    let text = lines.collect::<Vec<_>>().join(&b'\n');
    let names_cronjob = kinds(&text).any(|kind| kind.eq_ignore_ascii_case(b"CronJob"));
    let has_its_fields = contains(&text, "jobTemplate") || contains(&text, "schedule");
    let is_dump = contains(&text, "resourceVersion") && contains(&text, "uid");
    (names_cronjob && has_its_fields) || (is_dump && may_hold_objects(&text))
}

/// What sort of template this is, given that the parser stopped at `flaw`.
pub(super) fn template(text: &str, flaw: &Flaw) -> Option<&'static str> {
    let starts_template = |text: &str| TEMPLATE_OPENERS.iter().any(|opener| text.trim_start().starts_with(opener));
    let is_templated = |(line, number): (&str, u32)| {
        let has_placeholder =
            || starts_with_constant(line) || TEMPLATE_OPENERS.iter().any(|opener| line.contains(opener));
        (flaw.line == Some(number) && has_placeholder()) || starts_template(line) || line.contains(": {{")
    };
    let is_helm = || HELM_WORDS.iter().any(|word| text.contains(word));
    text.lines().zip(1..).any(is_templated).then(|| if is_helm() { "a Helm template" } else { "a template" })
}

/// ytt keeps its code in comments, so its templates parse, with nulls in place of values.
pub(super) fn is_ytt(text: &str) -> bool {
    text.starts_with("#@ ") || contains(text.as_bytes(), "\n#@ load(")
}
