//! The overrides of `--config`.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use globset::{Glob, GlobSet, GlobSetBuilder};
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use tracing::warn;

use super::{CopiedLabel, parse_selector};
use crate::model::{ANNOTATION_PREFIX, Annotation, CronJob, MAX_LABEL_LENGTH, Pairs, Settings};

const MAX_OVERRIDES: usize = 1000;
/// A name has at most 63 characters, but a pattern may list several.
const MAX_PATTERN_LENGTH: usize = 1024;

#[derive(Debug, Default)]
pub struct Overrides {
    rules: Vec<Override>,
    /// Each has one pattern for each rule, at the rule's index.
    namespaces: GlobSet,
    names: GlobSet,
}

#[derive(Debug)]
pub(super) struct Override {
    /// Its place in the file, from 1.
    pub number: u16,
    selector: Option<Selector>,
    /// All usable.
    pub settings: Vec<(Annotation, String)>,
    pub labels: Pairs,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with the key overrides")]
struct File {
    overrides: Option<Vec<Written>>,
}

/// An override as the file has it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with match, settings or labels")]
struct Written {
    #[serde(rename = "match", default)]
    matcher: Matcher,
    #[serde(default)]
    settings: BTreeMap<String, String>,
    #[serde(default)]
    labels: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with namespace, name or selector")]
struct Matcher {
    #[serde(default, deserialize_with = "present")]
    namespace: Option<String>,
    #[serde(default, deserialize_with = "present")]
    name: Option<String>,
    #[serde(default, deserialize_with = "present")]
    selector: Option<String>,
}

/// A key whose value was left out must not match everything, as a key that was left out does.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Some(Option::deserialize(deserializer)?.unwrap_or_default()))
}

impl Overrides {
    /// One mistake makes the whole file unusable, since half of it could send alerts to the wrong team.
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "it is empty, as after a failed write; for no overrides, write overrides: []");
        let file: Option<File> =
            serde_saphyr::from_str(text).map_err(|error| anyhow!("{}", error.without_snippet()))?;
        let written = file.unwrap_or_default().overrides.unwrap_or_default();
        ensure!(written.len() <= MAX_OVERRIDES, "more than the limit of {MAX_OVERRIDES} overrides; use patterns");
        let (mut rules, mut namespaces, mut names) = (Vec::new(), GlobSetBuilder::new(), GlobSetBuilder::new());
        for (number, written) in (1..).zip(written) {
            let place = || format!("override {number}");
            namespaces.add(glob(written.matcher.namespace.as_deref()).context("namespace").with_context(place)?);
            names.add(glob(written.matcher.name.as_deref()).context("name").with_context(place)?);
            rules.push(Override::new(number, written).with_context(place)?);
        }
        Ok(Self { rules, namespaces: namespaces.build()?, names: names.build()? })
    }

    /// It is no mistake for a command such as `check`, which copies no labels, so the file stays usable.
    pub fn warn_of_uncopied_label(&self, copied: &[CopiedLabel]) {
        let mut keys = self.rules.iter().flat_map(|rule| rule.labels.iter()).map(|(key, _)| key);
        if let Some(key) = keys.find(|key| copied.iter().all(|label| label.key != *key)) {
            warn!("--config sets the label {key}, which has no effect until --copy-labels names it");
        }
    }

    /// In the file's order. A selector sees the CronJob's own labels, not those of overrides.
    pub(super) fn matching(&self, cronjob: &CronJob) -> Vec<&Override> {
        let labels =
            LazyCell::new(|| cronjob.declared.labels.iter().map(|(key, value)| (key.into(), value.into())).collect());
        let by_name = self.names.matches(cronjob.name.name.as_str());
        let by_namespace = self.namespaces.matches(cronjob.name.namespace.as_str());
        by_namespace
            .into_iter()
            .filter(|index| by_name.binary_search(index).is_ok())
            .map(|index| &self.rules[index])
            .filter(|rule| rule.selector.as_ref().is_none_or(|selector| selector.matches(&labels)))
            .collect()
    }
}

impl Override {
    fn new(number: u16, written: Written) -> Result<Self> {
        let selector = written.matcher.selector.as_deref().map(selector).transpose().context("selector")?;
        let settings = written.settings.iter().map(|(key, value)| setting(key, value.trim())).collect::<Result<_>>()?;
        for (key, value) in &written.labels {
            key.parse::<CopiedLabel>().map_err(|error| anyhow!("labels: {key:?} is {error}"))?;
            ensure!(value.len() <= MAX_LABEL_LENGTH, "labels: {key} is longer than {MAX_LABEL_LENGTH} bytes");
        }
        let labels = written.labels.iter().map(|(key, value)| (key.trim(), value.trim())).collect();
        Ok(Self { number, selector, settings, labels })
    }
}

const EMPTY: &str = "it is empty; leave it out to match all";

fn glob(pattern: Option<&str>) -> Result<Glob> {
    let pattern = pattern.unwrap_or("*").trim();
    ensure!(!pattern.is_empty(), EMPTY);
    ensure!(pattern.len() <= MAX_PATTERN_LENGTH, "longer than {MAX_PATTERN_LENGTH} bytes");
    let can_match = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.*?[!]{,}".contains(c);
    let lists_without_braces = pattern.contains(',') && !pattern.contains('{');
    ensure!(
        pattern.chars().all(can_match) && !lists_without_braces,
        "{pattern:?} can match no name; give a name, or a pattern such as vendor-* or {{a,b}}"
    );
    Ok(Glob::new(pattern)?)
}

fn selector(text: &str) -> Result<Selector> {
    ensure!(!text.trim().is_empty(), EMPTY);
    parse_selector(text).map_err(|error| anyhow!("{text:?} is {error}"))
}

/// Takes an annotation's name with or without its prefix.
fn setting(key: &str, value: &str) -> Result<(Annotation, String)> {
    let name = key.trim().trim_start_matches(ANNOTATION_PREFIX);
    let Some(annotation) = Annotation::named(&format!("{ANNOTATION_PREFIX}{name}")) else {
        let inherited = Annotation::ALL.iter().filter(|annotation| annotation.is_inherited());
        let known: Vec<&str> = inherited.map(|annotation| annotation.short_name()).collect();
        bail!("{key:?} is no setting; there are {}", known.join(", "));
    };
    ensure!(annotation.is_inherited(), "{name} can only be an annotation of the CronJob itself");
    ensure!(Settings::accepts(annotation, value), "{name} must be {}, not {value:?}", annotation.expects());
    Ok((annotation, value.into()))
}
