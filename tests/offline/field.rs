//! Situations from public bug reports, model-written, through `explain` and `status`.

use std::collections::BTreeMap;

use serde::Deserialize;
use testbed::scrape::Scrape;

use crate::support::{exporter, output, read};

#[derive(Deserialize)]
struct Case {
    why: String,
    command: Vec<String>,
    file: String,
    at: String,
    #[serde(default)]
    says: Vec<String>,
    #[serde(default)]
    never_says: Vec<String>,
    /// These are among its problems. If empty, it is healthy.
    problems: Option<BTreeMap<String, String>>,
}

impl Case {
    fn run(&self, command: &[String]) -> String {
        let file = format!("tests/data/field/{}", self.file);
        let output = output(exporter(&[]).args(command).args(["-f", &file, "--at", &self.at]), "");
        assert_eq!(output.code, 0, "{}: {}", self.file, output.errors);
        output.out + &output.errors
    }

    fn faults(&self) -> Vec<String> {
        let text = self.run(&self.command);
        let unsaid = self.says.iter().filter(|part| !text.contains(*part)).map(|part| format!("lacks {part:?}"));
        let said = self.never_says.iter().filter(|part| text.contains(*part)).map(|part| format!("says {part:?}"));
        let mut faults: Vec<String> = unsaid.chain(said).collect();
        if let Some(wanted) = &self.problems {
            let scrape = Scrape(self.run(&["metrics".into()]));
            let problems = scrape.problems("task");
            let has_each = wanted.iter().all(|(problem, reason)| problems.contains(&format!("{problem}:{reason}")));
            if !has_each || scrape.of("task", "healthy") != Some(wanted.is_empty().into()) {
                faults.push(format!("has the problems {problems:?}"));
            }
        }
        faults
    }
}

#[test]
fn every_situation_gets_its_verdict_and_its_advice() {
    let cases: BTreeMap<String, Case> = serde_json::from_str(&read("tests/data/field/verdicts.json")).unwrap();
    assert!(!cases.is_empty());
    let faults = |(name, case): (&String, &Case)| {
        let faults = case.faults();
        (!faults.is_empty()).then(|| format!("{name} {}. {}", faults.join(", "), case.why))
    };
    let short: Vec<String> = cases.iter().filter_map(faults).collect();
    assert!(short.is_empty(), "{}", short.join("\n"));
}
