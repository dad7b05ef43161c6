//! The rules and the example routes, with no cluster.

use std::process::Command;

use cronjob_exporter::alerting::{AlertKind, LOOK_BACK};
use cronjob_exporter::time::HOUR;
use serde_json::{Value, json};
use testbed::api::text;
use testbed::process::{run, tool};
use testbed::project_path;
use testbed::prometheus::shipped_rules;

use crate::support::assert_has;

fn render(values: &[&str]) -> Command {
    let mut command = Command::new(project_path("scripts/render-rules"));
    command.args(values.iter().map(|value| format!("--set=prometheusRule.{value}")));
    command
}

fn groups(file: &str) -> Vec<Vec<Value>> {
    let file: Value = serde_saphyr::from_str(file).unwrap();
    file["groups"].as_array().unwrap().iter().map(|group| group["rules"].as_array().unwrap().clone()).collect()
}

#[test]
fn the_rules_pass_their_promtool_cases() {
    run(tool("promtool").args(["check", "rules"]).arg(project_path("alerts/cronjob-exporter.rules.yaml")), "");
    let cases: Vec<_> =
        std::fs::read_dir(project_path("alerts/tests")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!cases.is_empty());
    run(tool("promtool").args(["test", "rules"]).args(cases), "");
}

#[test]
fn the_plain_rules_are_current() {
    assert_eq!(shipped_rules(), run(&mut render(&[]), ""), "run make manifests");
}

#[test]
fn the_rules_hold_no_state_and_cover_all_that_the_exporter_decides() {
    let groups = groups(&shipped_rules());
    assert!(groups.iter().all(|rules| rules.len() <= 20), "Mimir refuses a larger group");
    let rules = groups.concat();
    for rule in &rules {
        assert!(rule["alert"].is_string() && !text(rule, "/expr").contains("ALERTS"), "{rule}");
        assert!(!rule["annotations"].to_string().contains("query"), "{rule}");
    }
    for kind in AlertKind::ALL {
        let reads_it = |rule: &&Value| text(rule, "/expr").contains(&format!("problem=\"{kind}\""));
        let rule = rules.iter().find(reads_it).unwrap_or_else(|| panic!("no rule for {kind}"));
        assert_has(text(rule, "/expr"), &[&format!("[{}h]", LOOK_BACK / HOUR)]);
    }
}

#[test]
fn with_a_runbook_every_alert_links_to_a_section_of_it() {
    let runbook = std::fs::read_to_string(project_path("docs/runbook.md")).unwrap();
    for rule in groups(&run(&mut render(&["runbookUrl=https://wiki.example/runbook"]), "")).concat() {
        let section = text(&rule, "/alert").trim_end_matches("Critical");
        assert_has(&runbook, &[&format!("\n## {section}\n")]);
        assert_has(text(&rule, "/annotations/runbook_url"), &[&format!("/runbook#{}", section.to_lowercase())]);
    }
}

#[test]
fn values_turn_an_alert_off_or_change_it() {
    let values = [
        "alerts.CronJobFlaky.enabled=false",
        "alerts.CronJobStuck.severity=info",
        "alerts.CronJobStuck.for=10m",
        "alerts.CronJobStuck.labels.queue=a: b",
        "alerts.CronJobExporterDown.for=1m",
        "clusterLabel=region",
        "targetLabels={zone}",
    ];
    let file = run(&mut render(&values), "");
    run(tool("promtool").args(["check", "rules", "/dev/stdin"]), &file);
    let rules = groups(&file).concat();
    let rule = |name: &str| rules.iter().find(|rule| rule["alert"] == name);
    assert_eq!(rule("CronJobFlaky"), None);
    let changed = |name| ["/for", "/labels/severity", "/labels/queue"].map(|field| rule(name).unwrap().pointer(field));
    assert_eq!(json!(changed("CronJobStuck")), json!(["10m", "info", "a: b"]));
    assert_eq!(json!(changed("CronJobStuckCritical")), json!([null, null, null]));
    assert_eq!(json!(changed("CronJobExporterDown")), json!(["1m", "critical", null]));
    assert_has(text(rule("CronJobFailing").unwrap(), "/expr"), &["on (region, ", ", zone,"]);
    assert!(rules.iter().all(|rule| !text(rule, "/expr").contains("cluster")));

    let mistyped = render(&["alerts.CronJobFlakey.enabled=false"]).output().unwrap();
    assert!(!mistyped.status.success());
    assert_has(&String::from_utf8_lossy(&mistyped.stderr), &["CronJobFlakey is no alert", "CronJobFlaky"]);
}

#[test]
fn the_example_routes_by_team_and_severity() {
    let config = project_path("alerts/alertmanager.example.yaml");
    run(tool("amtool").arg("check-config").arg(&config), "");
    for (labels, receiver) in [
        ("cronjob=a severity=critical label_team=billing", "billing-pager"),
        ("cronjob=a severity=warning label_team=billing", "billing-chat"),
        ("cronjob=a severity=info label_team=billing", "notices"),
        ("cronjob=a severity=critical label_team=other", "platform-pager"),
        ("cronjob=a severity=warning", "platform-chat"),
        ("severity=critical", "platform-pager"),
        ("severity=warning", "platform-chat"),
    ] {
        let mut amtool = tool("amtool");
        amtool.args(["config", "routes", "test", "--config.file"]).arg(&config).args(labels.split(' '));
        assert_eq!(run(&mut amtool, "").trim(), receiver, "{labels}");
    }
}
