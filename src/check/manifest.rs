//! Checks that need a manifest's text, since the API server would never have let these reach a cluster.

use super::{Check, Finding, fields, sidecar};
use crate::manifest::{Manifest, Node, POD_SPEC};

/// The controller adds 11 characters for a Job's name, which must fit in a label value of 63.
const MAX_NAME_LENGTH: usize = 52;

pub(super) fn findings(manifest: &Manifest) -> Vec<Finding> {
    let root = &manifest.root;
    // A newer cluster may have fields that this build does not know.
    let mut found = if manifest.is_applied() { Vec::new() } else { fields::findings(root) };
    found.extend(name_too_long(root));
    found.extend(api_version(manifest));
    found.extend(restart_policy(manifest));
    found.extend(sidecar::findings(root));
    found
}

fn name_too_long(root: &Node) -> Option<Finding> {
    let field = ["metadata", "name"];
    let length = root.text_at(&field)?.chars().count();
    (length > MAX_NAME_LENGTH).then(|| {
        Finding::new(
            Check::NameTooLong,
            format!("The name has {length} characters, and Kubernetes refuses a CronJob with over {MAX_NAME_LENGTH}."),
            "Shorten it. In a Helm chart, use trunc 52 in place of trunc 63.",
        )
        .at(&field)
    })
}

fn api_version(manifest: &Manifest) -> Option<Finding> {
    // kustomize disregards the version in a patch that has a target.
    manifest.root.at(&["spec", "schedule"])?;
    let reason = match manifest.root.text_at(&["apiVersion"]) {
        Some("batch/v1") => return None,
        Some("batch/v1beta1") => "batch/v1beta1 was removed in Kubernetes 1.25.".into(),
        Some(other) => format!("Kubernetes has no CronJob in {other:.80}."),
        None => "Kubernetes refuses an object with no apiVersion.".into(),
    };
    Some(Finding::new(Check::ApiVersion, reason, "Use apiVersion: batch/v1.").at(&["apiVersion"]))
}

fn restart_policy(manifest: &Manifest) -> Option<Finding> {
    let reason = match manifest.root.at(&POD_SPEC)?.text_at(&["restartPolicy"]) {
        Some("Never" | "OnFailure") => return None,
        Some(other) => format!("Kubernetes refuses restartPolicy: {other:.80} for a Job's Pod."),
        None if manifest.is_patch() || manifest.is_applied() => return None,
        None => "With no restartPolicy the Pod's is Always, which Kubernetes refuses for a Job.".into(),
    };
    let fix = "Set spec.jobTemplate.spec.template.spec.restartPolicy to Never or OnFailure.";
    Some(Finding::new(Check::RestartPolicy, reason, fix).at(&POD_SPEC).at(&["restartPolicy"]))
}
