//! Clusters with known answers, through the binary.

use std::collections::BTreeMap;

use serde::Deserialize;
use testbed::scrape::Scrape;

use crate::support::{exporter, output, read};

#[derive(Deserialize)]
struct Case {
    why: String,
    at: String,
    args: Vec<String>,
    problems: BTreeMap<String, String>,
    /// None means that the series is absent.
    values: BTreeMap<String, Option<f64>>,
}

#[test]
fn every_case_has_its_problems_and_values() {
    let cases: BTreeMap<String, Case> = serde_json::from_str(&read("tests/data/cases/expected.json")).unwrap();
    assert!(!cases.is_empty());
    for (name, case) in cases {
        let file = format!("tests/data/cases/{name}.json");
        let scrape = Scrape(output(exporter(&["metrics", "-f", &file, "--at", &case.at]).args(&case.args), "").out);
        let problems: Vec<String> =
            case.problems.iter().map(|(problem, reason)| format!("{problem}:{reason}")).collect();
        assert_eq!(scrape.problems("report"), problems, "{name}: {}", case.why);
        for (metric, value) in case.values {
            assert_eq!(scrape.find(&metric, &[]), value, "{name}: {metric}");
        }
        if case.problems.is_empty() && scrape.of("report", "active_runs") == Some(0.0) {
            let series = scrape.series().filter(|line| line.contains("cronjob=\"report\"")).count();
            assert!(
                series <= if scrape.of("report", "skipped_runs").is_some() { 20 } else { 18 },
                "{name} has {series} series"
            );
        }
    }
}
