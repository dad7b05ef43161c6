//! Scores the alerts, as Markdown.

use super::PLAYED_SECONDS;
use super::cluster::Alert;
use super::rules::Side;
use super::scenarios::{SCENARIOS, Scenario};

struct Score {
    alerts: usize,
    /// None if it should not page.
    caught: Option<bool>,
    seconds_to_first: Option<i64>,
    /// None if there is no cause to name.
    names_cause: Option<bool>,
}

impl Score {
    fn new(scenario: &Scenario, side: Side, alerts: &[Alert], start: i64) -> Self {
        let own = || alerts.iter().filter(|alert| alert.side == side && alert.scenario == scenario.name);
        let (fault, first) = (scenario.fault.as_ref(), own().map(|alert| alert.fired).min());
        let cause = fault.map(|fault| fault.cause).filter(|cause| !cause.is_empty());
        Self {
            alerts: own().count(),
            caught: fault.map(|_| first.is_some()),
            seconds_to_first: fault.and_then(|fault| Some(first? - start - fault.onset?)),
            names_cause: cause.map(|cause| own().any(|alert| alert.text.contains(cause))),
        }
    }

    fn is_false_page(&self) -> bool {
        self.caught.is_none() && self.alerts > 0
    }

    fn cell(&self) -> String {
        let alerts = format!("{} alert{}", self.alerts, if self.alerts == 1 { "" } else { "s" });
        match (self.caught, self.seconds_to_first) {
            (None, _) if self.is_false_page() => format!("**false page**: {alerts}"),
            (None, _) => "quiet".into(),
            (Some(false), _) => "**silent**".into(),
            (Some(true), None) => alerts,
            (Some(true), Some(seconds)) => {
                let cause = if self.names_cause == Some(true) { ", names the cause" } else { "" };
                format!("{alerts}, after {}{cause}", duration(seconds))
            }
        }
    }
}

fn duration(seconds: i64) -> String {
    format!("{}m{:02}s", seconds / 60, seconds % 60)
}

fn print_row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

fn print_head(titles: &[&str]) {
    println!();
    print_row(titles.iter().copied().chain(Side::ALL.map(Side::title)).map(Into::into));
    print_row(vec!["---".into(); titles.len() + Side::ALL.len()]);
}

pub fn print(alerts: &[Alert], start: i64) {
    let scores = Side::ALL.map(|side| SCENARIOS.each_ref().map(|scenario| Score::new(scenario, side, alerts, start)));
    print_head(&["Scenario", "Should page"]);
    for (index, scenario) in SCENARIOS.iter().enumerate() {
        let head = [scenario.story, if scenario.fault.is_some() { "yes" } else { "no" }].map(Into::into);
        print_row(head.into_iter().chain(scores.iter().map(|scores| scores[index].cell())));
    }

    print_head(&["In all"]);
    let total = |title: &str, of_side: &dyn Fn(&[Score]) -> String| {
        print_row([title.into()].into_iter().chain(scores.iter().map(|scores| of_side(scores))));
    };
    total("False pages", &|scores| {
        share(scores.iter().filter(|score| score.caught.is_none()).map(Score::is_false_page))
    });
    total("Silent failures", &|scores| share(scores.iter().filter_map(|score| score.caught).map(|caught| !caught)));
    total("Alerts", &|scores| scores.iter().map(|score| score.alerts).sum::<usize>().to_string());
    total("Median time to the first, where one came", &|scores| {
        let mut times: Vec<i64> = scores.iter().filter_map(|score| score.seconds_to_first).collect();
        times.sort_unstable();
        times.get(times.len() / 2).map_or("none".into(), |&seconds| duration(seconds))
    });
    total("Causes named", &|scores| share(scores.iter().filter_map(|score| score.names_cause)));

    println!(
        "\nSilent means no alert within {} of the first slot. A rule with a threshold of hours may still fire later.",
        duration(PLAYED_SECONDS)
    );
    for alert in alerts.iter().filter(|alert| SCENARIOS.iter().all(|scenario| scenario.name != alert.scenario)) {
        println!("An alert of no scenario: {}", alert.text);
    }
}

fn share(answers: impl Iterator<Item = bool>) -> String {
    let answers: Vec<bool> = answers.collect();
    format!("{} of {}", answers.iter().filter(|&&yes| yes).count(), answers.len())
}
