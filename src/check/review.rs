//! Checks a set of CronJobs, and says where each finding is and what could not be checked.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Check, Finding, crowding, findings, ignores, manifest};
use crate::manifest::Manifest;
use crate::model::Name;
use crate::report::Report;
use crate::time::Time;

pub struct Subject {
    pub report: Arc<Report>,
    /// None for a cluster.
    pub manifest: Option<Box<Manifest>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Place {
    /// None for a cluster, and for standard input.
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
}

pub struct Located {
    pub place: Place,
    /// None where it could not be read.
    pub cronjob: Option<Name>,
    pub finding: Finding,
}

/// Something that was not checked, and why.
#[derive(PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Note {
    #[serde(flatten)]
    pub place: Place,
    pub text: String,
}

#[derive(Default)]
pub struct Review {
    /// Less patches of CronJobs that are counted.
    pub checked: usize,
    pub findings: Vec<Located>,
    pub notes: Vec<Note>,
}

impl Subject {
    fn is_patch(&self) -> bool {
        self.manifest.as_deref().is_some_and(Manifest::is_patch)
    }

    fn name(&self) -> &Name {
        &self.report.cronjob.name
    }

    fn place(&self, field: &[String]) -> Place {
        let of = |manifest: &Manifest| Place { file: manifest.file.clone(), line: Some(manifest.root.line_of(field)) };
        self.manifest.as_deref().map(of).unwrap_or_default()
    }
}

pub fn review(subjects: &[Subject], now: Time) -> Review {
    let whole = || subjects.iter().filter(|subject| !subject.is_patch());
    // By name alone, since an overlay often sets the namespace.
    let bases: HashMap<&str, &Report> =
        whole().map(|subject| (subject.name().name.as_str(), &*subject.report)).collect();
    let mut review = Review::default();
    for subject in subjects {
        let base = bases.get(subject.name().name.as_str()).copied().filter(|_| subject.is_patch());
        review.checked += usize::from(base.is_none());
        let mut found = findings(&subject.report, now);
        if let Some(manifest) = &subject.manifest {
            found.extend(manifest::findings(manifest));
            found.retain(|finding| !manifest.is_patch() || holds_for_patch(finding, manifest, base));
            if let (Some(lacks), None) = (manifest.patch_lacks, base) {
                review.note_patch(subject, lacks);
            }
        }
        found.into_iter().for_each(|finding| review.add(subject, finding));
    }
    // Copies of one CronJob for several clusters are no crowd.
    let mut names = HashSet::new();
    let distinct: Vec<&Subject> = whole().filter(|subject| names.insert(subject.name())).collect();
    let reports: Vec<&Report> = distinct.iter().map(|subject| &*subject.report).collect();
    crowding::findings(&reports, now).into_iter().for_each(|(index, finding)| review.add(distinct[index], finding));
    review
}

/// A patch answers for the fields that it sets, and not for what its base may supply.
fn holds_for_patch(finding: &Finding, patch: &Manifest, base: Option<&Report>) -> bool {
    let is_set = patch.root.at(&finding.field).is_some();
    let base_may_mend = match finding.id {
        Check::ForbidNoDeadline | Check::NoTimeZone | Check::SidecarNeverEnds => true,
        Check::NeverFires => base.is_some_and(|base| base.cronjob.suspended),
        Check::EvictableLongRun => base.is_some_and(|base| base.cronjob.template.protected_from_eviction),
        _ => false,
    };
    is_set && !base_may_mend && !base.is_some_and(|base| ignores(base, finding.id))
}

/// The placeholder that a finding has taken for a value.
fn placeholder<'a>(finding: &Finding, manifest: &'a Manifest) -> Option<&'a str> {
    let text = manifest.root.at(&finding.field)?.placeholder()?;
    match finding.id {
        Check::UnknownField | Check::RepeatedField | Check::MisplacedAnnotation | Check::MistypedAnnotation => None,
        // A command line with a variable in it will still be no list.
        Check::WrongType if text.contains(' ') && !text.starts_with("{{") => None,
        _ => Some(text),
    }
}

impl Review {
    fn add(&mut self, subject: &Subject, finding: Finding) {
        if ignores(&subject.report, finding.id) {
            return;
        }
        let place = subject.place(&finding.field);
        match subject.manifest.as_ref().and_then(|manifest| placeholder(&finding, manifest)) {
            Some(placeholder) => {
                let field = finding.field.last().map_or("", String::as_str);
                let text = format!("{field:.80} is a placeholder, {placeholder:.80}: fill it in to have it checked");
                self.notes.push(Note { place, text });
            }
            None => self.findings.push(Located { place, cronjob: Some(subject.name().clone()), finding }),
        }
    }

    fn note_patch(&mut self, subject: &Subject, lacks: &str) {
        let text = format!(
            "{} has no {lacks}, so it is taken for a patch with no base: give the output of kustomize build \
             to check more than the fields that it sets",
            subject.name().name
        );
        self.notes.push(Note { place: subject.place(&[]), text });
    }
}
