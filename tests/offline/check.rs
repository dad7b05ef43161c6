use serde_json::{Value, json};

use crate::support::{assert_has, manifest, read, run};

fn ids(arguments: &[&str], input: &str) -> Vec<String> {
    let output = run(&[&["check", "-o", "json"], arguments].concat(), input);
    let outcome: Value = serde_json::from_str(&output.out).unwrap();
    let ids: Vec<String> =
        outcome["findings"].as_array().unwrap().iter().map(|finding| finding["id"].as_str().unwrap().into()).collect();
    assert_eq!(output.code, i32::from(!ids.is_empty()));
    ids
}

#[test]
fn each_risk_is_found_and_a_sound_cronjob_has_none() {
    let long_run = |annotations| json!({ "spec": { "activeDeadlineSeconds": 7200, "template": { "metadata": { "annotations": annotations } } } });
    for (spec, expected) in [
        (json!({ "schedule": "*/7 * * * *", "timeZone": "Europe/Berlin", "concurrencyPolicy": "Replace" }), &[][..]),
        (
            json!({ "schedule": "0 4 * * 1-5", "timeZone": "America/New_York", "concurrencyPolicy": "Forbid", "startingDeadlineSeconds": 60 }),
            &[],
        ),
        (json!({ "schedule": "0 0 30 2 *", "suspend": true }), &[]),
        (json!({ "schedule": "*/60 */24 * * *" }), &[]),
        (
            json!({ "schedule": "@daily", "jobTemplate": long_run(json!({ "karpenter.sh/do-not-disrupt": "true" })) }),
            &[],
        ),
        (
            json!({ "schedule": "@daily", "jobTemplate": long_run(json!({ "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" })) }),
            &[],
        ),
        (json!({ "schedule": "@daily", "jobTemplate": long_run(json!({})) }), &["evictable-long-run"]),
        (json!({ "schedule": "0 0 * * 7" }), &["invalid-schedule"]),
        (json!({ "schedule": "CRON_TZ=UTC 0 0 * * *" }), &["invalid-schedule"]),
        (json!({ "schedule": "@daily", "timeZone": "CEST" }), &["invalid-time-zone"]),
        (json!({ "schedule": "0 0 30 2 *" }), &["never-fires"]),
        (json!({ "schedule": "*/90 * * * *" }), &["misleading-step"]),
        (json!({ "schedule": "*/45 * * * *" }), &["misleading-step"]),
        (json!({ "schedule": "0 0 1-7 * 1" }), &["day-and-weekday"]),
        (json!({ "schedule": "30 1 * * *", "timeZone": "America/New_York" }), &["daylight-saving"]),
        (json!({ "schedule": "@hourly", "startingDeadlineSeconds": 5 }), &["starting-deadline-too-short"]),
        (json!({ "schedule": "@every 1h", "startingDeadlineSeconds": 600 }), &["starting-deadline-too-short"]),
    ] {
        assert_eq!(ids(&[], &manifest("report", spec.clone()).to_string()), expected, "{spec}");
    }
}

#[test]
fn some_risks_show_only_in_the_runs() {
    assert_eq!(ids(&[], &read("tests/data/cases/forbid-hung.json")), ["evictable-long-run", "forbid-hung"]);
    assert_eq!(ids(&[], &read("tests/data/cases/replaced-for-ever.json")), ["replace-too-slow"]);
    assert_eq!(ids(&[], &read("tests/data/cases/long-job.json")), ["evictable-long-run"]);
    assert_eq!(ids(&[], &read("tests/data/cases/bad-annotation.json")), ["invalid-annotation"]);
}

#[test]
fn an_affinity_that_does_nothing_gets_both_of_its_causes() {
    let parts = [
        "All nodes share the topologyKey kubernetes.io/os",
        "namespaces lists \"all\"",
        "drops the slot at 02:30 on 2027-03-28 and doubles the slot at 02:30 on 2027-10-31",
        "The nearest is cronjob-exporter/max-duration.",
    ];
    assert_has(&run(&["check"], read("examples/risky.yaml")).out, &parts);
    assert_has(&run(&["explain", "crunch"], read("examples/risky.yaml")).out, &parts);
}

#[test]
fn findings_can_be_ignored_by_flag_or_annotation() {
    let ignoring =
        read("examples/risky.yaml").replace("max-duraton: 48h", "ignore-checks: daylight-saving, evictable-long-run");
    assert_eq!(ids(&[], &ignoring), ["affinity-no-effect"; 2]);
    assert_eq!(ids(&["--ignore", "affinity-no-effect"], &ignoring), [""; 0]);
}

#[test]
fn manifests_of_one_name_are_each_checked_and_a_patch_is_not() {
    let specs = [json!({ "schedule": "*/90 * * * *" }), json!({ "schedule": "@daily" }), json!({ "suspend": true })];
    let input = json!(specs.map(|spec| manifest("report", spec))).to_string();
    assert_eq!(ids(&[], &input), ["misleading-step"]);
    let status = run(&["status"], &input);
    assert_has(&status.out, &["at 00:00 every day"]);
    assert_has(&status.errors, &["default/report", "more than once"]);
}
