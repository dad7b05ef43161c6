//! Finds sidecars that nothing stops. The signs of a stop are in commands and arguments, which only a manifest has.

use super::{Check, Finding};
use crate::manifest::{Node, POD_SPEC, POD_TEMPLATE};
use crate::model::is_well_known_sidecar;

/// Words in a command, an argument or a variable that show a way for the work to stop its sidecars.
const SIGNS_OF_A_STOP: [&str; 8] =
    ["quitquitquit", "/quit", "shutdown", "linkerd-await", "scuttle", "kubexit", "kill", "exit-after-auth"];
const SHELLS: [&str; 4] = ["sh", "bash", "ash", "timeout"];

struct Injector {
    name: &'static str,
    /// The label or annotation of the Pod that asks for the sidecar, and its values that do.
    asked_by: (&'static str, &'static [&'static str]),
    /// Annotations that make it end with the work, if they are `true`.
    ended_by: &'static [&'static str],
    condition: &'static str,
}

const UNLESS_NATIVE: &str = ", unless your mesh makes it a native sidecar";
const INJECTORS: [Injector; 3] = [
    Injector {
        name: "Istio's proxy",
        asked_by: ("sidecar.istio.io/inject", &["true"]),
        ended_by: &["sidecar.istio.io/nativeSidecar"],
        condition: UNLESS_NATIVE,
    },
    Injector {
        name: "Linkerd's proxy",
        asked_by: ("linkerd.io/inject", &["enabled", "ingress"]),
        ended_by: &[
            "config.linkerd.io/proxy-enable-native-sidecar",
            "config.alpha.linkerd.io/proxy-enable-native-sidecar",
        ],
        condition: UNLESS_NATIVE,
    },
    Injector {
        name: "Vault's agent",
        asked_by: ("vault.hashicorp.com/agent-inject", &["true"]),
        ended_by: &["vault.hashicorp.com/agent-pre-populate-only"],
        condition: "",
    },
];

pub(super) fn findings(root: &Node) -> Vec<Finding> {
    let (Some(template), Some(pod)) = (root.at(&POD_TEMPLATE), root.at(&POD_SPEC)) else { return Vec::new() };
    let containers = pod.get("containers").map_or(&[][..], Node::children);
    let shares_processes = pod.text_at(&["shareProcessNamespace"]) == Some("true");
    let mut scripts = containers.iter().flat_map(|container| ["command", "args", "env"].map(|key| container.get(key)));
    if shares_processes || scripts.any(|script| script.is_some_and(shows_a_stop)) {
        return Vec::new();
    }
    let mut found: Vec<Finding> = INJECTORS.iter().filter_map(|injector| injected(template, injector)).collect();
    let name = |container| Node::text_at(container, &["name"]).unwrap_or_default();
    if containers.iter().any(|container| !is_well_known_sidecar(name(container))) {
        let sidecars = containers.iter().enumerate().filter(|(_, container)| is_well_known_sidecar(name(container)));
        let endless = sidecars.filter(|(_, container)| !runs_a_script(container));
        found.extend(endless.map(|(index, container)| listed(index, name(container))));
    }
    found
}

fn shows_a_stop(node: &Node) -> bool {
    let text = node.text().unwrap_or_default().to_lowercase();
    SIGNS_OF_A_STOP.iter().any(|sign| text.contains(sign)) || node.children().iter().any(shows_a_stop)
}

/// A script around the proxy may end it when a file appears.
fn runs_a_script(container: &Node) -> bool {
    let program = container.text_at(&["command", "0"]).and_then(|path| path.rsplit('/').next());
    program.is_some_and(|program| SHELLS.contains(&program) || program.ends_with(".sh"))
}

fn listed(index: usize, name: &str) -> Finding {
    Finding::new(
        Check::SidecarNeverEnds,
        format!("The container {name} will run on after the work has ended, so the Job will never succeed."),
        "Move it to initContainers with restartPolicy: Always. Kubernetes stops such a sidecar when the work ends.",
    )
    .at(&POD_SPEC)
    .at(&["containers", &index.to_string()])
}

fn injected(template: &Node, Injector { name, asked_by, ended_by, condition }: &Injector) -> Option<Finding> {
    let (key, values) = *asked_by;
    let asks = |field: &[&str; 3]| template.text_at(field).is_some_and(|value| values.contains(&value));
    let field = ["annotations", "labels"].map(|holder| ["metadata", holder, key]).into_iter().find(asks)?;
    let ends = ended_by.iter().any(|key| template.text_at(&["metadata", "annotations", key]) == Some("true"));
    (!ends).then(|| {
        Finding::new(
            Check::SidecarNeverEnds,
            format!("{name} will run on after the work has ended and keep the Job from succeeding{condition}."),
            format!("Annotate the Pod template with {}: \"true\".", ended_by[0]),
        )
        .at(&POD_TEMPLATE)
        .at(&field)
    })
}
