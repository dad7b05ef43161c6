//! Each check, on a CronJob that has its mistake and on its nearest sound neighbours.

use serde_json::{Value, json};

use crate::support::{assert_has, manifest, read, run};

const POD: &str = "/spec/jobTemplate/spec/template/spec";
const POD_ANNOTATIONS: &str = "/spec/jobTemplate/spec/template/metadata/annotations";
const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// A JSON pointer, and the value to put there.
type Change<'a> = (&'a str, Value);

/// With no changes it has no finding.
fn cronjob(changes: &[Change]) -> Value {
    let pod = json!({ "restartPolicy": "Never", "containers": [{ "name": "main", "image": "report:1" }] });
    let spec = json!({ "schedule": "0 6 * * *", "timeZone": "UTC", "jobTemplate": { "spec": { "template": { "spec": pod } } } });
    let mut cronjob = manifest("report", spec);
    for (pointer, value) in changes {
        let field = pointer.split('/').skip(1).fold(&mut cronjob, |node, key| match key.parse::<usize>() {
            Ok(index) => &mut node[index],
            Err(_) => &mut node[key],
        });
        *field = value.clone();
    }
    cronjob
}

fn findings(arguments: &[&str], input: &str) -> Vec<Value> {
    let output = run(&[&["check", "-o", "json"], arguments].concat(), input);
    let outcome: Value = serde_json::from_str(&output.out).unwrap_or_else(|_| panic!("{}", output.errors));
    let findings = outcome["findings"].as_array().unwrap().clone();
    assert_eq!(output.code, i32::from(findings.iter().any(|finding| finding["level"] != "advice")));
    findings
}

fn field(findings: &[Value], key: &str) -> Vec<String> {
    findings.iter().map(|finding| finding[key].as_str().unwrap().into()).collect()
}

fn ids(arguments: &[&str], input: &str) -> Vec<String> {
    field(&findings(arguments, input), "id")
}

/// Each case is its changes, and `level id` for each finding. One process checks them all, under names of their own.
#[track_caller]
fn assert_finds(cases: &[(&[Change], &[&str])]) {
    let named = cases.iter().enumerate().map(|(index, (changes, _))| {
        let mut cronjob = cronjob(changes);
        cronjob["metadata"]["namespace"] = format!("case-{index}").into();
        cronjob
    });
    let all = findings(&["--ignore", "crowded-minute"], &Value::from_iter(named).to_string());
    for (index, (changes, expected)) in cases.iter().enumerate() {
        let own = all.iter().filter(|finding| finding["namespace"] == format!("case-{index}"));
        let own: Vec<String> =
            own.map(|found| format!("{} {}", found["level"], found["id"]).replace('"', "")).collect();
        assert_eq!(own, *expected, "{changes:?}");
    }
}

fn schedule(text: &str) -> (&'static str, Value) {
    ("/spec/schedule", text.into())
}

fn zone(name: Value) -> (&'static str, Value) {
    ("/spec/timeZone", name)
}

#[test]
fn schedules() {
    let starting_deadline = |seconds: u32| ("/spec/startingDeadlineSeconds", json!(seconds));
    assert_finds(&[
        (&[], &[]),
        (&[schedule("*/7 * * * *"), zone(json!("Europe/Berlin"))], &[]),
        (&[schedule("0 4 * * 1-5"), zone(json!("America/New_York")), starting_deadline(60)], &[]),
        (&[schedule("*/60 */24 * * *")], &[]),
        (&[schedule("0 0 * * 7")], &["error invalid-schedule"]),
        (&[schedule("CRON_TZ=UTC 0 0 * * *")], &["error invalid-schedule"]),
        (&[("/spec/schedule", Value::Null)], &["error invalid-schedule"]),
        (&[zone(json!("CEST"))], &["error invalid-time-zone"]),
        (&[zone(json!("CEST")), schedule("*/45 * * * *")], &["error invalid-time-zone", "warning misleading-step"]),
        (&[schedule("0 0 30 2 *")], &["warning never-fires"]),
        (&[schedule("0 0 30 2 *"), ("/spec/suspend", json!(true))], &[]),
        (&[schedule("*/90 * * * *")], &["warning misleading-step"]),
        (&[schedule("0 0 1-7 * 1")], &["warning day-and-weekday"]),
        (&[schedule("30 1 * * *"), zone(json!("America/New_York"))], &["warning daylight-saving"]),
        (&[starting_deadline(5)], &["warning starting-deadline-too-short"]),
        (&[schedule("@every 1h"), starting_deadline(600)], &["warning starting-deadline-too-short"]),
        (&[schedule("* */6 * * *")], &["warning every-minute-of-hour"]),
        (&[schedule("* 3 * * *")], &["warning every-minute-of-hour"]),
        (&[schedule("0-59 9-17 * * *")], &[]),
        (&[schedule("* */1 * * 1-5")], &[]),
        (&[schedule("0 0 31 * *")], &["warning day-not-in-month"]),
        (&[schedule("0 0 15,30 * *")], &["warning day-not-in-month"]),
        (&[schedule("0 0 29 2 *")], &["warning day-not-in-month"]),
        (&[schedule("0 0 28-31 * *")], &[]),
        (&[schedule("0 0 */2 * *")], &[]),
        (&[schedule("0 0 31 1,12 *")], &[]),
        (&[zone(Value::Null)], &["advice no-time-zone"]),
        (&[zone(Value::Null), schedule("*/5 * * * 1")], &["advice no-time-zone"]),
        (&[zone(Value::Null), schedule("0 */6 * * *")], &[]),
        (&[zone(Value::Null), schedule("@hourly")], &[]),
    ]);
}

#[test]
fn limits_of_runs() {
    let deadline = |seconds: u32| ("/spec/jobTemplate/spec/activeDeadlineSeconds", json!(seconds));
    let time_to_live = |seconds: u32| ("/spec/jobTemplate/spec/ttlSecondsAfterFinished", json!(seconds));
    let forbid = || ("/spec/concurrencyPolicy", json!("Forbid"));
    assert_finds(&[
        (&[deadline(7200)], &["advice evictable-long-run"]),
        (&[deadline(7200), (POD_ANNOTATIONS, json!({ SAFE_TO_EVICT: "false" }))], &[]),
        (&[deadline(7200), (POD_ANNOTATIONS, json!({ "karpenter.sh/do-not-disrupt": "true" }))], &[]),
        (&[forbid()], &["advice forbid-no-deadline"]),
        (&[forbid(), deadline(600)], &[]),
        (&[("/spec/failedJobsHistoryLimit", json!(0))], &["advice no-failed-job-kept"]),
        (&[time_to_live(0)], &["advice no-failed-job-kept"]),
        (&[time_to_live(86_400), ("/spec/successfulJobsHistoryLimit", json!(0))], &[]),
    ]);
}

#[test]
fn annotations() {
    let (own, of_job) = ("/metadata/annotations", "/spec/jobTemplate/metadata/annotations");
    let severity = |word: &str| (own, json!({ "cronjob-exporter/severity": word }));
    let (evict, grace) = (|| json!({ SAFE_TO_EVICT: "false" }), || json!({ "cronjob-exporter/grace": "5m" }));
    assert_finds(&[
        (&[(own, evict())], &["error misplaced-annotation"]),
        (&[(of_job, evict())], &["error misplaced-annotation"]),
        (&[(of_job, grace())], &["error misplaced-annotation"]),
        (&[(POD_ANNOTATIONS, grace())], &["error misplaced-annotation"]),
        // As a chart's common annotations leave them.
        (&[(own, evict()), (of_job, evict()), (POD_ANNOTATIONS, evict())], &[]),
        (&[(own, grace()), (of_job, grace()), (POD_ANNOTATIONS, grace())], &[]),
        (&[(own, json!({ "cronjob-exporter/grace": "soon" }))], &["error invalid-annotation"]),
        (&[(own, json!({ "cronjob-exporter/tolerate": 2 }))], &["error wrong-type"]),
        (&[severity("Critical")], &["warning mistyped-severity"]),
        (&[severity("critcal")], &["warning mistyped-severity"]),
        (&[severity("warn")], &["warning mistyped-severity"]),
        (&[severity("critical")], &[]),
        (&[severity("page")], &[]),
        (&[severity("infra")], &[]),
    ]);
}

#[test]
fn what_the_api_server_refuses() {
    let (policy, main) = (format!("{POD}/restartPolicy"), format!("{POD}/containers/0"));
    let (env, command, resources) = (format!("{main}/env"), format!("{main}/command"), format!("{main}/resources"));
    assert_finds(&[
        (&[("/metadata/name", json!("n".repeat(52)))], &[]),
        (&[("/metadata/name", json!("n".repeat(53)))], &["error name-too-long"]),
        (&[("/apiVersion", json!("batch/v1beta1"))], &["error api-version"]),
        (&[("/apiVersion", json!("apps/v1"))], &["error api-version"]),
        (&[(&policy, json!("Always"))], &["error restart-policy"]),
        (&[(&policy, json!("OnFailure"))], &[]),
        (&[(POD, json!({ "containers": [{ "name": "main", "image": "report:1" }] }))], &["error restart-policy"]),
        (&[(&env, json!([{ "name": "PORT", "value": 8080 }]))], &["error wrong-type"]),
        (&[(&command, json!("report --to $HOME"))], &["error wrong-type"]),
        (&[("/spec/suspend", json!("false"))], &["error wrong-type"]),
        (&[(&resources, json!({ "limits": { "cpu": 0.5, "memory": "1Gi" } }))], &[]),
        // A field that came with Kubernetes 1.34.
        (&[(&format!("{POD}/hostnameOverride"), json!("report"))], &[]),
        (&[("/spec/fieldOfTheFuture", json!(1))], &["error unknown-field"]),
        (&[("/spec/fieldOfTheFuture", json!(1)), ("/metadata/uid", json!("from-a-cluster"))], &[]),
    ]);
}

#[test]
fn a_field_out_of_place_is_told_where_it_belongs() {
    let main = format!("{POD}/containers/0");
    for (pointer, value, fix) in [
        ("/spec/activeDeadlineSeconds".into(), json!(60), "belongs at spec.jobTemplate.spec.activeDeadlineSeconds."),
        ("/spec/jobTemplate/spec/timeZone".into(), json!("UTC"), "belongs at spec.timeZone."),
        (format!("{POD}/backoffLimit"), json!(0), "belongs at spec.jobTemplate.spec.backoffLimit."),
        ("/spec/restartPolicy".into(), json!("Never"), "belongs at spec.jobTemplate.spec.template.spec.restartPolicy."),
        (format!("{POD}/env"), json!([]), "belongs at spec.jobTemplate.spec.template.spec.containers[].env."),
        (
            format!("{main}/securityContext/fsGroup"),
            json!(1),
            "at spec.jobTemplate.spec.template.spec.securityContext.fsGroup.",
        ),
        ("/spec/timezone".into(), json!("UTC"), "Write timeZone."),
        ("/spec/failedJobHistoryLimit".into(), json!(1), "Write failedJobsHistoryLimit."),
        ("/spec/backofLimit".into(), json!(1), "Did you mean spec.jobTemplate.spec.backoffLimit?"),
        ("/spec/owner".into(), json!("me"), "Remove it."),
    ] {
        let fixes = field(&findings(&[], &cronjob(&[(&pointer, value)]).to_string()), "fix").concat();
        assert_has(&fixes, &[fix]);
    }
}

#[test]
fn sidecars() {
    let containers = format!("{POD}/containers");
    let beside = |main: Value, sidecar: Value| (containers.as_str(), json!([main, sidecar]));
    let main = || json!({ "name": "main", "image": "report:1" });
    let proxy = || json!({ "name": "cloud-sql-proxy", "image": "proxy:2" });
    let stopper = json!({ "name": "main", "image": "report:1", "args": ["report; curl localhost:9091/quitquitquit"] });
    let native = json!([{ "name": "cloud-sql-proxy", "image": "proxy:2", "restartPolicy": "Always" }]);
    let vault = |ends: &str| json!({ "vault.hashicorp.com/agent-inject": "true", "vault.hashicorp.com/agent-pre-populate-only": ends });
    assert_finds(&[
        (&[beside(main(), proxy())], &["warning sidecar-never-ends"]),
        (&[beside(stopper, proxy())], &[]),
        (&[beside(main(), json!({ "name": "upload", "image": "upload:1" }))], &[]),
        (&[(&containers, json!([proxy()]))], &[]),
        (&[(&format!("{POD}/initContainers"), native)], &[]),
        (&[(POD_ANNOTATIONS, vault("false"))], &["warning sidecar-never-ends"]),
        (&[(POD_ANNOTATIONS, vault("true"))], &[]),
        (&[(POD_ANNOTATIONS, json!({ "sidecar.istio.io/inject": "true" }))], &["warning sidecar-never-ends"]),
        (&[(POD_ANNOTATIONS, json!({ "sidecar.istio.io/inject": "false" }))], &[]),
    ]);
}

#[test]
fn a_crowded_minute_gets_a_spread_that_ends_it() {
    let fleet = |schedules: &[String]| {
        let one = |(index, text): (usize, &String)| {
            cronjob(&[("/metadata/name", json!(format!("job-{index}"))), schedule(text)])
        };
        Value::from_iter(schedules.iter().enumerate().map(one)).to_string()
    };
    for (text, count, others) in
        [("@daily", 10, " 0 * * *"), ("*/15 * * * *", 40, " * * * *"), ("0 * * * *", 900, " * * * *")]
    {
        let mut schedules = vec![text.to_string(); count];
        let found = findings(&[], &fleet(&schedules));
        assert!(found.len() >= count * 9 / 10, "{text}");
        for finding in found {
            assert_has(finding["reason"].as_str().unwrap(), &[&format!("one of {count} ")]);
            let spread = finding["fix"].as_str().unwrap().split('"').nth(1).unwrap();
            assert!(spread.ends_with(others), "{spread}");
            schedules[finding["cronjob"].as_str().unwrap()["job-".len()..].parse::<usize>().unwrap()] = spread.into();
        }
        assert_eq!(ids(&[], &fleet(&schedules)), [""; 0], "{text}");
    }
    let on_other_days: Vec<String> = (0..14).map(|index| format!("0 0 * * {}", index % 7)).collect();
    assert_eq!(ids(&[], &fleet(&on_other_days)), [""; 0]);
    assert_eq!(ids(&[], &json!(vec![cronjob(&[]); 12]).to_string()), [""; 0], "copies of one CronJob");
}

#[test]
fn some_risks_show_only_in_the_runs() {
    let warned = |case: &str| {
        let mut found = findings(&[], &read(&format!("tests/data/cases/{case}.json")));
        found.retain(|finding| finding["level"] != "advice");
        field(&found, "id")
    };
    assert_eq!(warned("forbid-hung"), ["evictable-long-run", "forbid-hung"]);
    assert_eq!(warned("replaced-for-ever"), ["replace-too-slow"]);
    assert_eq!(warned("long-job"), ["evictable-long-run"]);
    assert_eq!(warned("bad-annotation"), ["invalid-annotation"]);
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
    let ignoring = read("examples/risky.yaml")
        .replace("max-duraton: 48h", "ignore-checks: daylight-saving, evictable-long-run, api-version")
        .replace("batch/v1", "batch/v1beta1");
    assert_eq!(ids(&[], &ignoring), ["affinity-no-effect"; 2]);
    assert_eq!(ids(&["--ignore", "affinity-no-effect"], &ignoring), [""; 0]);
}

#[test]
fn fail_on_chooses_the_level_that_fails() {
    let inputs = [schedule("0 0 * * 7"), schedule("*/45 * * * *"), zone(Value::Null)].map(|change| cronjob(&[change]));
    for (level, codes) in [("never", [0, 0, 0]), ("error", [1, 0, 0]), ("warning", [1, 1, 0]), ("advice", [1, 1, 1])] {
        assert_eq!(inputs.each_ref().map(|input| run(&["check", "--fail-on", level], input.to_string()).code), codes);
    }
}

#[test]
fn manifests_of_one_name_are_each_checked_and_a_patch_answers_only_for_itself() {
    let patches = [json!({ "suspend": true }), json!({ "schedule": "0 7 * * *", "concurrencyPolicy": "Forbid" })];
    let mut objects = vec![cronjob(&[schedule("*/90 * * * *")]), cronjob(&[schedule("@daily")])];
    objects.extend(patches.map(|spec| manifest("report", spec)));
    let input = json!(objects).to_string();
    assert_eq!(ids(&[], &input), ["misleading-step"]);
    assert_has(&run(&["check"], &input).out, &["\n\nCronJobs checked: 2."]);
    let status = run(&["status"], &input);
    assert_has(&status.out, &["at 00:00 every day"]);
    assert_has(&status.errors, &["default/report", "more than once"]);

    let wrong =
        manifest("report", json!({ "schedule": "0 0 * * 7", "backoffLimit": 0, "$patch": "merge" })).to_string();
    assert_eq!(ids(&[], &wrong), ["invalid-schedule", "unknown-field"]);
    assert_has(&run(&["check"], &wrong).out, &["a patch with no base"]);
}

#[test]
fn a_placeholder_is_named_and_is_no_finding() {
    let input = cronjob(&[
        schedule("${SCHEDULE}"),
        zone(json!("{{ zone }}")),
        ("/metadata/name", json!(format!("${{NAME}}-{}", "n".repeat(50)))),
        ("/metadata/annotations", json!({ "cronjob-exporter/grace": "$GRACE" })),
        ("/spec/suspend", json!("${{SUSPEND}}")),
        ("/spec/concurrencyPolicy", json!("${POLICY}")),
        ("/spec/startingDeadlineSeconds", json!("${{LATE}}")),
        ("/spec/jobTemplate/spec/activeDeadlineSeconds", json!("${{DEADLINE}}")),
    ])
    .to_string();
    assert_eq!(ids(&[], &input), [""; 0]);
    assert_has(&run(&["check"], &input).out, &["schedule is a placeholder, ${SCHEDULE}", "{{ zone }}", "$GRACE"]);
    let status = run(&["status", "--exit-code"], &input);
    assert_eq!((status.code, status.out.as_str()), (0, "No CronJobs found.\n"));
    assert_has(&status.errors, &["placeholder"]);
    let in_open_zone = cronjob(&[schedule("*/45 * * * *"), zone(json!("${ZONE}"))]);
    assert_eq!(ids(&[], &in_open_zone.to_string()), ["misleading-step"]);
}
