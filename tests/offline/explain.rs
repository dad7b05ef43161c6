use crate::support::{assert_has, exporter, output, read, run};

fn explain(target: &str) -> String {
    run(&["explain", target], read("examples/cluster.yaml")).out
}

#[test]
fn a_failure_comes_with_its_exit_code_limits_and_slots() {
    let parts = [
        "billing/invoices: failing (BackoffLimitExceeded)",
        "container main exited with code 137, OOMKilled",
        "Run: kubectl -n billing logs job/invoices-29995560",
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
