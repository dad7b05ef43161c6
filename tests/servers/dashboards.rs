//! Every query of both dashboards, against a real Prometheus that scrapes two replicas.

use std::collections::BTreeMap;

use testbed::api::{path_of, text};
use testbed::dashboards::Dashboard;
use testbed::objects::{Behaviour, CronJob};
use testbed::prometheus::{Labels, Prometheus};
use testbed::wait::{pause_seconds, wait_for};

use crate::support::{Cluster, assert_has, caught_up};

const RANGE: i64 = 600;
const STEP: i64 = 5;

/// The answers of a dashboard's queries. Each must be taken and checked.
struct Answers(BTreeMap<String, Vec<(Labels, Vec<f64>)>>);

impl Answers {
    fn of(dashboard: &Dashboard, prometheus: &Prometheus) -> Self {
        Self(dashboard.queries().into_iter().map(|(name, target)| (name, dashboard.run(prometheus, target))).collect())
    }

    /// The newest value of each series, under the values of these labels.
    fn rows(&mut self, query: &str, labels: &[&str]) -> Vec<(String, f64)> {
        let name = |series: &Labels| {
            labels.iter().filter_map(|&label| series.get(label).cloned()).collect::<Vec<_>>().join(" ")
        };
        let mut rows: Vec<_> = self
            .0
            .remove(query)
            .unwrap()
            .iter()
            .map(|(series, values)| (name(series), values[values.len() - 1]))
            .collect();
        rows.sort_by(|a, b| a.0.cmp(&b.0));
        rows
    }

    #[track_caller]
    fn value(&mut self, query: &str) -> f64 {
        let rows = self.rows(query, &[]);
        assert_eq!(rows.len(), 1, "{query}");
        rows[0].1
    }

    fn total(&mut self, query: &str) -> f64 {
        self.0.remove(query).unwrap().iter().flat_map(|(_, values)| values).sum()
    }

    /// Succeeded, unknown, skipped, missed and failed.
    fn outcomes(&mut self) -> [f64; 5] {
        ["A", "B", "C", "D", "E"].map(|query| self.total(&format!("Outcomes/{query}")))
    }

    #[track_caller]
    fn assert_all_checked(self) {
        assert_eq!(self.0.into_keys().collect::<Vec<_>>(), [""; 0]);
    }
}

#[test]
fn every_panel_and_variable_shows_the_truth_once() {
    let cluster = Cluster::start();
    let (api, replicas) = (&cluster.api, [(); 2].map(|()| cluster.exporter(&["--copy-labels=team"])));
    let prometheus =
        Prometheus::start(&[("cronjob-exporter", &replicas.each_ref().map(|replica| replica.port))], "1s", "", None);
    api.create_namespace("shop");
    CronJob::new("good", "", Behaviour::Succeed).run_once(api);
    CronJob::new("bad", "", Behaviour::Fail)
        .namespace("shop")
        .setting("severity", "critical")
        .set("/metadata/labels/team", "sales")
        .run_once(api);
    CronJob::new("orphaned", "", Behaviour::Hang).setting("grace", "1s").run_once(api);
    CronJob::new("evicted", "", Behaviour::Hang).set("/spec/jobTemplate/spec/backoffLimit", 3).run_once(api);
    let running = |name| {
        wait_for("a Pod", 60, || api.made_by("pods", name).into_iter().find(|pod| pod["status"]["phase"] == "Running"))
    };
    let (pod, _) = (running("evicted"), running("orphaned"));
    api.send(
        "POST",
        &format!("{}/eviction", path_of("pods", &pod)),
        &serde_json::json!({ "metadata": { "name": pod["metadata"]["name"] } }),
    );
    api.send("DELETE", &path_of("jobs", &api.made_by("jobs", "orphaned")[0]), &serde_json::Value::Null);
    for replica in &replicas {
        replica.wait_until("the orphan", 60, |scrape| scrape.of("orphaned", "orphaned_pods").is_some());
        replica.wait_until("the retry", 60, |scrape| scrape.of("evicted", "retries_total").is_some());
    }
    let scrape = caught_up(&replicas[0]);
    pause_seconds(2 * STEP as u64);
    let metric = |cronjob, name| scrape.of(cronjob, name).unwrap();
    let seconds_until = |cronjob, name| metric(cronjob, name) - testbed::unix_now() as f64;
    let assert_near =
        |value: f64, expected: f64| assert!((value - expected).abs() < 20.0, "{value} is not near {expected}");
    let named = |rows: &[(&str, f64)]| rows.iter().map(|&(name, value)| (name.to_string(), value)).collect::<Vec<_>>();

    let dashboard = || Dashboard::open("overview", [".*"; 3], RANGE, STEP);
    let choices: BTreeMap<_, _> =
        dashboard().filtered_by("label_team", ".*").variables(&prometheus).into_iter().collect();
    assert_eq!(
        ["cluster", "namespace", "cronjob", "label_value"].map(|variable| choices[variable].join(" ")),
        ["testbed", "default shop", "bad evicted good orphaned", "sales"]
    );
    assert!(choices["label"].contains(&"label_team".into()));
    let mut overview = Answers::of(&dashboard(), &prometheus);
    let stats = ["Exporter", "With a problem", "CronJobs", "Active runs", "Orphaned Pods", "Success rate, 30 days"];
    assert_eq!(stats.map(|title| overview.value(&format!("{title}/A"))), [1.0, 2.0, 4.0, 1.0, 1.0, 0.5]);
    assert_eq!(
        overview.rows("Broken now/A", &["cronjob", "problem", "reason", "cause"]),
        named(&[("bad failing BackoffLimitExceeded OOMKilled", 2.0), ("orphaned overdue OutcomeUnknown", 1.0)])
    );
    assert_eq!(overview.rows("Broken now/B", &[]), [], "neither has ever succeeded");
    assert_near(
        overview.rows("Broken now/C", &["cronjob"])[0].1,
        seconds_until("bad", "next_schedule_timestamp_seconds"),
    );
    assert_eq!(
        overview.rows("Broken now/D", &["cronjob", "severity"]),
        named(&[("bad critical", 1.0), ("orphaned warning", 1.0)])
    );
    assert_eq!(overview.rows("Problems/A", &["problem"]), named(&[("failing", 1.0), ("overdue", 1.0)]));
    assert_eq!(overview.rows("Causes/A", &["cause"]), named(&[("OOMKilled", 1.0)]));
    assert_eq!(overview.outcomes(), [1.0, 1.0, 0.0, 0.0, 1.0]);
    assert_eq!([overview.total("Pod disruptions/A"), overview.total("Retries/A")], [1.0, 1.0]);
    assert_eq!(overview.rows("Least healthy/A", &["cronjob"]), named(&[("bad", 1.0), ("orphaned", 1.0)]));
    assert_eq!(overview.rows("Lowest success rates/A", &["cronjob"]), named(&[("bad", 0.0)]));
    overview.assert_all_checked();

    let mut sales = Answers::of(&dashboard().filtered_by("label_team", "sales"), &prometheus);
    assert_eq!(
        ["With a problem/A", "CronJobs/A", "Success rate, 30 days/A"].map(|it| sales.value(it)),
        [1.0, 1.0, 0.0]
    );
    assert_eq!(sales.rows("Problems/A", &["problem"]), named(&[("failing", 1.0)]));
    assert_eq!(sales.outcomes(), [0.0, 0.0, 0.0, 0.0, 1.0]);
    assert_eq!(["Orphaned Pods/A", "Pod disruptions/A", "Retries/A"].map(|query| sales.total(query)), [0.0; 3]);
    for query in ["Broken now/A", "Broken now/C", "Broken now/D", "Least healthy/A"] {
        let rows = sales.rows(query, &["cronjob"]);
        assert!(rows.len() == 1 && rows[0].0 == "bad", "{query}: {rows:?}");
    }

    let detail = |namespace, cronjob| {
        Answers::of(&Dashboard::open("cronjob", ["testbed", namespace, cronjob], RANGE, STEP), &prometheus)
    };
    assert_eq!(Dashboard::open("cronjob", ["testbed", "shop", ""], RANGE, STEP).variables(&prometheus)[2].1, ["bad"]);
    let mut good = detail("default", "good");
    assert_eq!(good.value("Verdict/B"), 0.0);
    for query in ["Verdict/A", "Verdict/C", "Problems/A", "Retries/A"] {
        assert_eq!(good.rows(query, &[]), [], "{query}");
    }
    let usual = good.rows("Duration/C", &[]).first().map(|row| row.1);
    assert_eq!(usual, scrape.of("good", "usual_duration_seconds"));
    assert_eq!(good.rows("Schedule/A", &["schedule", "concurrency_policy"]), named(&[("@every 24h Allow", 1.0)]));
    assert_near(good.value("Time to success deadline/A"), seconds_until("good", "success_deadline_timestamp_seconds"));
    for (query, expected) in [
        ("Last success/A", 1000.0 * metric("good", "last_success_timestamp_seconds")),
        ("Next run/A", 1000.0 * metric("good", "next_schedule_timestamp_seconds")),
        ("Duration/A", metric("good", "last_duration_seconds")),
        ("Start delay/A", metric("good", "last_start_delay_seconds")),
        ("Exporter/A", 1.0),
        ("Orphaned Pods/A", 0.0),
        ("Success rate, 30 days/A", 1.0),
        ("Since the last good run/A", 0.0),
        ("Since the last good run/B", 0.0),
    ] {
        assert_eq!(good.value(query), expected, "{query}");
    }
    assert_eq!((good.outcomes(), good.total("Pod disruptions/A")), ([1.0, 0.0, 0.0, 0.0, 0.0], 0.0));
    assert!(good.total("Duration/B") < 100.0);
    good.assert_all_checked();

    let mut bad = detail("shop", "bad");
    for query in ["Verdict/A", "Problems/A"] {
        let rows = bad.rows(query, &["problem", "reason", "cause"]);
        assert_eq!(rows, named(&[("failing BackoffLimitExceeded OOMKilled", 1.0)]));
    }
    assert_eq!(bad.rows("Verdict/B", &[]), []);
    assert_eq!((bad.value("Since the last good run/B"), bad.value("Success rate, 30 days/A")), (1.0, 0.0));
    assert_near(
        detail("default", "evicted").value("Duration/B"),
        -seconds_until("evicted", "active_run_start_timestamp_seconds"),
    );
}

#[test]
fn queries_are_short_and_panels_say_what_they_mean() {
    for name in ["overview", "cronjob"] {
        let dashboard = Dashboard::open(name, [""; 3], RANGE, STEP);
        for (query, target) in dashboard.queries() {
            assert!(text(target, "/expr").len() <= 500, "{name}: {query}");
        }
        for panel in dashboard.panels() {
            let defaults = &panel["fieldConfig"]["defaults"];
            // Grafana would show the thresholds, such as "< 1", in place of the mapped values.
            assert!(panel["type"] != "state-timeline" || defaults["color"]["mode"] != "thresholds");
            if panel["type"] == "table" && defaults["links"].is_array() {
                assert_has(text(defaults, "/links/0/url"), &["var-cluster=${__data.fields.cluster}"]);
                assert_has(
                    text(defaults, "/links/1/url"),
                    &["/?cronjob=${__data.fields.namespace}/${__data.fields.cronjob}"],
                );
            }
        }
    }
}
