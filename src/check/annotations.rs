//! Checks of annotations.

use super::{Check, Finding};
use crate::model::{Annotation, Holder, MisplacedAnnotation, Settings};
use crate::report::Report;

const USUAL_SEVERITIES: [&str; 3] = ["critical", "warning", "info"];

pub(super) fn findings(report: &Report) -> Vec<Finding> {
    let settings = &report.cronjob.settings;
    let names_unknown_check = settings.ignored_checks.iter().any(|id| Check::named(id).is_none());
    let unusable = report.invalid_annotations().chain(names_unknown_check.then_some(Annotation::IgnoreChecks));
    let mut found: Vec<Finding> = unusable.map(|annotation| invalid(annotation, settings)).collect();
    found.extend(settings.mistyped.iter().map(|key| mistyped(key)));
    found.extend(report.cronjob.template.misplaced_annotations.iter().map(misplaced));
    found.extend(mistyped_severity(&settings.severity));
    found
}

/// What people call it, and the path of its annotations.
fn describe(holder: Holder) -> (&'static str, &'static [&'static str]) {
    match holder {
        Holder::CronJob => ("the CronJob", &["metadata", "annotations"]),
        Holder::JobTemplate => ("the Job template", &["spec", "jobTemplate", "metadata", "annotations"]),
        Holder::PodTemplate => {
            ("the Pod template", &["spec", "jobTemplate", "spec", "template", "metadata", "annotations"])
        }
    }
}

impl Finding {
    fn at_annotation(self, holder: Holder, key: &str) -> Self {
        self.at(describe(holder).1).at(&[key])
    }
}

fn invalid(annotation: Annotation, settings: &Settings) -> Finding {
    let whose = if settings.invalid_on_namespace.contains(&annotation) { "the Namespace's " } else { "" };
    Finding::new(
        Check::InvalidAnnotation,
        format!("The value of {whose}{annotation} is unusable."),
        format!("It takes {}.", annotation.expects()),
    )
    .at_annotation(Holder::CronJob, annotation.name())
}

fn mistyped(key: &str) -> Finding {
    let nearest = Annotation::ALL.iter().min_by_key(|annotation| strsim::osa_distance(key, annotation.name()));
    Finding::new(
        Check::MistypedAnnotation,
        format!("The annotation {key} does not exist, and has no effect."),
        format!("The nearest is {}.", nearest.map_or("", |known| known.name())),
    )
    .at_annotation(Holder::CronJob, key)
}

fn misplaced(&MisplacedAnnotation { key, found_on, read_on }: &MisplacedAnnotation) -> Finding {
    let (home, home_path) = describe(read_on);
    Finding::new(
        Check::MisplacedAnnotation,
        format!("The annotation {key} has no effect on {}.", describe(found_on).0),
        format!("Move it to {home}: {}.", home_path.join(".")),
    )
    .at_annotation(found_on, key)
}

fn mistyped_severity(severity: &str) -> Option<Finding> {
    const SHORTEST_ABBREVIATION: usize = 4;
    let lower = severity.to_lowercase();
    let is_near = |usual: &&str| {
        let is_abbreviation = lower.len() >= SHORTEST_ABBREVIATION && usual.starts_with(&lower);
        // One slip for each four letters.
        is_abbreviation || strsim::osa_distance(&lower, usual) <= usual.len().div_ceil(4)
    };
    let usual = USUAL_SEVERITIES.into_iter().find(is_near).filter(|&usual| usual != severity)?;
    let finding = Finding::new(
        Check::MistypedSeverity,
        format!("The severity is {severity}, so alert routes that match {usual} will miss it."),
        format!("Write {usual}."),
    );
    Some(finding.at_annotation(Holder::CronJob, Annotation::Severity.name()))
}
