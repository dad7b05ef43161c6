use serde_json::json;

use crate::support::{assert_has, exporter, job, old_cronjob, output, read, run};

fn explain(target: &str) -> String {
    run(&["explain", target], read("examples/cluster.yaml")).out
}

#[test]
fn a_failure_comes_with_its_exit_code_limits_and_slots() {
    let parts = [
        "billing/invoices: failing (BackoffLimitExceeded: OOMKilled, exit 137)",
        "container main exited with code 137, OOMKilled",
        "Run: kubectl -n billing logs invoices-29995560-x7k2p -c main",
        "at 06:00 every day (UTC)",
        "1m, the default",
        "2027-01-12 06:00:00 UTC  failed after 4m31s",
        "2027-01-13 06:00:00 UTC (in 19h30m)",
    ];
    assert_has(&explain("billing/invoices"), &parts);
}

#[test]
fn a_refusal_comes_with_the_quotas_message() {
    assert_has(&explain("search/reindex"), &["4 slots got no Job", "exceeded quota: batch"]);
}

#[test]
fn waiting_for_a_node_is_normal_at_first() {
    let early = output(
        &mut exporter(&["explain", "data/train", "-f", "examples/cluster.yaml", "--at", "2027-01-12T09:04:00Z"]),
        "",
    )
    .out;
    assert_has(&early, &["data/train: healthy", "normal while a node pool scales from zero", "stuck in 11m"]);
    assert_has(
        &explain("data/train"),
        &["stuck (Unschedulable)", "unable to start for 1h30m", "Insufficient nvidia.com/gpu"],
    );
}

#[test]
fn an_unknown_name_lists_the_near_matches() {
    for target in ["billing/invoice", "default/invoices", "billing/invocies"] {
        let output = run(&["explain", target], read("examples/cluster.yaml"));
        assert_eq!(output.code, 2);
        assert_has(&output.errors, &["near matches: billing/invoices"]);
    }
}

#[test]
fn slots_that_an_edit_forgave_are_named() {
    let mut cronjob = old_cronjob(json!({ "schedule": "0 3 * * *" }));
    cronjob["metadata"]["generation"] = 9.into();
    cronjob["metadata"]["managedFields"] =
        json!([{ "time": "2027-01-12T09:00:00Z", "fieldsV1": { "f:spec": { "f:schedule": {} } } }]);
    cronjob["status"] =
        json!({ "lastScheduleTime": "2027-01-02T03:07:00Z", "lastSuccessfulTime": "2027-01-02T03:10:00Z" });
    let parts = ["healthy", "10 slots before the edit at 2027-01-12 09:00:00 UTC got no Job"];
    assert_has(&run(&["explain", "report"], cronjob.to_string()).out, &parts);
}

#[test]
fn a_hung_run_is_named_even_after_a_success_by_hand() {
    let mut by_hand = job("2027-01-12T05:30:00Z", json!({ "conditions": [{ "type": "Complete", "status": "True" }] }));
    by_hand["metadata"]["annotations"] = json!({ "cronjob.kubernetes.io/instantiate": "manual" });
    let mut cronjob = old_cronjob(json!({ "schedule": "0 * * * *", "concurrencyPolicy": "Forbid" }));
    cronjob["metadata"]["annotations"] = json!({ "cronjob-exporter/max-duration": "1h" });
    let objects = json!([cronjob, job("2027-01-12T03:00:00Z", json!({ "active": 1 })), by_hand]);
    let parts = ["overrunning", "Job report-03 has run for 7h30m", "held back 7 slots", "delete job report-03"];
    assert_has(&run(&["explain", "report"], objects.to_string()).out, &parts);
}

#[test]
fn an_init_container_that_crashes_is_not_waiting() {
    let crashed = json!({ "name": "init", "lastState": { "terminated": { "exitCode": 1, "finishedAt": "2027-01-12T10:29:00Z" } } });
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "status": { "phase": "Pending", "initContainerStatuses": [crashed] },
        "metadata": { "name": "a", "creationTimestamp": "2027-01-12T10:00:00Z", "ownerReferences": [{ "kind": "Job", "name": "report-10" }] },
    });
    let objects = json!([
        old_cronjob(json!({ "schedule": "0 10 * * *" })),
        job("2027-01-12T10:00:00Z", json!({ "active": 1 })),
        pod
    ]);
    assert_has(
        &run(&["explain", "report"], objects.to_string()).out,
        &["its container init exited with code 1", "waits to be restarted"],
    );
}
