//! The status page, as text. `tests/servers/browser.rs` has what needs a browser.

use serde_json::{Value, json};
use tempfile::TempDir;
use testbed::exporter::Exporter;
use testbed::http::{Server, get, get_text, respond};
use testbed::process::free_port;
use testbed::wait::wait_for;

use crate::server::{many, serve};
use crate::support::{BINARY, assert_has, manifest, read};

const VIEWS: [&str; 5] = ["list", "timeline", "runs", "schedule", "report"];

fn serve_examples(arguments: &[&str]) -> (Exporter, TempDir) {
    let input = format!("{}\n---\n{}", read("examples/cluster.yaml"), read("tests/data/page.yaml"));
    serve(&input, &[&["--copy-labels=team"], arguments].concat())
}

/// The status, and the markup of the body.
fn fetch(exporter: &Exporter, query: &str) -> (u16, String) {
    let (status, page) = get(&exporter.url(&format!("/?{query}")), &[]).unwrap();
    (status, String::from_utf8(page).unwrap().split_once("</head>").unwrap().1.replace("&amp;", "&"))
}

#[track_caller]
fn markup(exporter: &Exporter, query: &str) -> String {
    let (status, markup) = fetch(exporter, query);
    assert_eq!(status, 200, "{markup}");
    markup
}

/// With one space in place of each run of tags.
fn words(markup: &str) -> String {
    let texts = markup.split('<').filter_map(|tag| Some(tag.split_once('>')?.1));
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ").replace("/ ", "/")
}

#[track_caller]
fn text(exporter: &Exporter, query: &str) -> String {
    words(&markup(exporter, query))
}

#[test]
fn users_text_stays_text_in_the_page() {
    let mut hostile = manifest("<script>a</script>", json!({ "schedule": "<img src=x>" }));
    hostile["metadata"]["annotations"] = json!({ "cronjob-exporter/runbook-url": "javascript://%0Aalert(1)" });
    let mut labelled = manifest("<script>b</script>", json!({ "schedule": "@hourly" }));
    labelled["metadata"]["labels"] = json!({ "team": "\"><img src=x>" });
    let (exporter, _folder) = serve(&json!([hostile, labelled]).to_string(), &["--copy-labels=team"]);
    let typed = ["q", "namespace", "severity", "label=team", "since", "from", "zone", "by", "outcome", "view"];
    let typed = typed.map(|key| format!("&{key}=%22%3E%3Cscript%3E"));
    let queries = VIEWS.iter().flat_map(|view| typed.iter().map(move |typed| format!("view={view}{typed}")));
    let with_names =
        ["", "view=timeline", "view=schedule", "view=report", "cronjob=default/%3Cscript%3Ea%3C%2Fscript%3E"];
    for query in queries.chain(with_names.map(String::from)).chain(["view=report&by=label:team".into()]) {
        let (_, page) = fetch(&exporter, &query);
        assert!(!["<script", "<img", "javascript:"].iter().any(|bad| page.contains(bad)), "{query}: {page}");
        assert!(!with_names.contains(&query.as_str()) || page.contains("&lt;script&gt;"), "{query}: {page}");
    }
}

#[test]
fn the_page_explains_without_the_clusters_messages() {
    let (exporter, _folder) = serve_examples(&[]);
    let page = text(&exporter, "cronjob=data/train");
    assert!(page.contains("no node fits its Pod") && !page.contains("nvidia"), "{page}");
    assert_eq!(fetch(&exporter, "cronjob=data/nothing").0, 404);
}

#[test]
fn before_the_first_sync_every_view_says_that_it_waits() {
    let (api_server, folder) = (Server::http(|_, client| respond(client, 503, "", b"")), tempfile::tempdir().unwrap());
    let config = json!({
        "current-context": "down",
        "clusters": [{ "name": "down", "cluster": { "server": api_server.url() } }],
        "contexts": [{ "name": "down", "context": { "cluster": "down" } }],
    });
    let kubeconfig = folder.path().join("kubeconfig");
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    let exporter = Exporter::launch(BINARY.as_ref(), &kubeconfig, &[], free_port());
    wait_for("the server", 60, || get_text(&exporter.url("/healthz")));
    for query in VIEWS.map(|view| format!("view={view}")).into_iter().chain([String::new(), "cronjob=a/b".into()]) {
        let (status, page) = fetch(&exporter, &query);
        assert!(
            status == 503 && page.contains("waiting for its first sync") && !page.contains("No CronJobs"),
            "{page}"
        );
    }
}

#[test]
fn counts_follow_the_filter() {
    let (exporter, _folder) = serve_examples(&[]);
    assert_has(
        &text(&exporter, ""),
        &["4 of 6 CronJobs have a problem", "overrunning (1)", "suspended (1)", "active (2)"],
    );
    let data = text(&exporter, "namespace=data&state=healthy");
    assert_has(&data, &["1 of 2 matching CronJobs has a problem", "failing (0)", "stuck (1)", "1–1 of 1"]);
    assert_has(&text(&exporter, "label=team%3Dbilling"), &["1 of 2 matching", "team=billing", "billing/reconcile"]);
    assert_has(&text(&exporter, "severity=critical"), &["billing/invoices", "1–1 of 1"]);
}

#[test]
fn a_link_that_shows_nothing_says_why() {
    let (exporter, _folder) = serve(&many(120), &[]);
    let page = markup(&exporter, "limit=50&offset=50");
    assert_has(
        &page,
        &[r#"name="limit" value="50""#, r#"href="?limit=50">Previous"#, r#"href="?limit=50&offset=100">Next"#],
    );
    for view in ["list", "timeline", "schedule", "report"] {
        let past = markup(&exporter, &format!("view={view}&limit=50&offset={}", usize::MAX));
        assert_has(&past, &["past the last page, which ends at row 120", "limit=50&offset=100\">Go to the last page"]);
    }
    for view in VIEWS {
        let gone = markup(&exporter, &format!("view={view}&namespace=gone"));
        assert_has(&gone, &["No CronJob is known in the namespace <strong>gone", "selected>gone</option>"]);
    }
    assert_has(&text(&exporter, "q=nothing"), &["No CronJob matches. Clear the filter"]);
}

#[test]
fn unusable_parameters_are_refused_and_extreme_ones_are_not() {
    let (exporter, _folder) = serve_examples(&[]);
    let unusable = [
        ("view=sad", "view must be one of"),
        ("label=team", "KEY=VALUE"),
        ("view=timeline&span=year", "hour, day or week"),
        ("view=timeline&zone=Mars", "Europe/Paris"),
        ("view=timeline&from=soon", "2027-01-12T10:30"),
        ("view=runs&since=soon", "value=\"soon\""),
        ("view=report&by=label:owner", "--copy-labels"),
    ];
    for (query, advice) in unusable {
        let (status, page) = fetch(&exporter, query);
        assert!(status == 400 && page.contains(advice), "{query}: {page}");
    }
    for from in ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"] {
        markup(&exporter, &format!("view=timeline&span=week&zone=Pacific/Kiritimati&from={from}"));
    }
}

#[test]
fn a_late_run_an_active_run_and_a_suspension_are_all_shown() {
    let (exporter, _folder) = serve_examples(&["--logs-url=https://logs.example/{job}", "--cluster-name=prod-eu"]);
    let late = markup(&exporter, "cronjob=billing/reconcile-customer-subscriptions");
    assert_has(&words(&late), &["prod-eu", "Tue 12 Jan 05:00 CET 6h30m ago", "08:00:05 3h late 08:20:05 20m"]);
    assert_has(&late, &[r#"href="https://logs.example/reconcile-customer-subscriptions-29995440">Logs"#]);
    assert_has(&text(&exporter, "cronjob=data/train"), &["active Unschedulable", "1h30m so far", "train-29995740"]);
    let list = text(&exporter, "");
    assert_has(
        &list,
        &["train-29995740 active for 1h30m", "overrunning RunLimit suspended", "failing OOMKilled, exit 137"],
    );
}

#[test]
fn a_day_that_nobody_observed_says_so() {
    let (exporter, _folder) = serve_examples(&[]);
    let page = markup(&exporter, "cronjob=billing/reconcile-customer-subscriptions");
    assert_has(&page, &["2027-01-11: not observed", "2027-01-12: 1 succeeded, mean 20m, longest 20m, partly observed"]);
    assert!(!page.contains("day good"));
}

#[test]
fn the_timeline_draws_runs_where_they_happened() {
    let (exporter, _folder) = serve_examples(&[]);
    let hour = markup(&exporter, "view=timeline&span=hour&q=reconcile&from=2027-01-12T07:30");
    // The CronJob's zone is the axis's, so the run is from 30 to 50 minutes in, and its wait comes in from the left.
    assert_has(&hour, &[r#"class="succeeded" d="M501.4 7h333.3v10h-333.3zM0.0 12H501.4""#, "selected>Europe/Paris"]);
    let tomorrow = text(&exporter, "view=timeline&from=2027-01-13T00:00");
    assert_has(
        &tomorrow,
        &["Wed 13 Jan 04:00 UTC (2 CronJobs)", "24 slots from Wed 13 Jan 00:00 UTC", "Wed 13 Jan 04:30 CET"],
    );
}

#[test]
fn the_tables_agree_with_their_downloads() {
    let (exporter, _folder) = serve_examples(&[]);
    let tables = [
        ("view=runs&outcome=failed,missed&limit=1", "1–1 of 5", 5),
        ("view=schedule&from=2027-01-13T04:00Z&until=1m", "1–2 of 2", 2),
        ("view=report&by=label:team&namespace=billing", "billing 50%", 1),
    ];
    for (query, shown, rows) in tables {
        let page = markup(&exporter, query);
        assert_has(&words(&page), &[shown]);
        let link = page.split('"').find(|value| value.starts_with("api/v1/")).unwrap();
        assert_eq!(get_text(&exporter.url(&format!("/{link}"))).unwrap().lines().count(), 1 + rows, "{link}");
    }
}

#[test]
fn a_menu_that_would_be_too_long_is_a_text_box() {
    let in_own_namespace = |index| {
        let mut cronjob = manifest("job", json!({ "schedule": "@daily" }));
        cronjob["metadata"]["namespace"] = format!("tenant-{index}").into();
        cronjob
    };
    let (exporter, _folder) = serve(&Value::from_iter((0..600).map(in_own_namespace)).to_string(), &[]);
    let page = markup(&exporter, "namespace=tenant-599");
    assert_has(&page, &[r#"<input name="namespace" value="tenant-599""#, "1–1 of 1"]);
}
