//! Says why a CronJob has its verdict. The page shows this from the report alone; `explain` adds [`Evidence`].

mod causes;
mod evidence;
mod facts;

pub use self::evidence::{Evidence, FailedContainer};
pub use self::facts::describe_entry;
use crate::check::{Finding, findings};
use crate::report::Report;
use crate::time::Time;

const NEXT_SLOTS: usize = 3;

pub struct Explanation {
    /// The problems first, then whatever else is worth knowing.
    pub causes: Vec<Cause>,
    /// Labelled lines: the schedule, the newest times, and where each limit comes from.
    pub facts: Vec<(&'static str, String)>,
    pub next_slots: Vec<Time>,
    pub findings: Vec<Finding>,
}

#[derive(Default)]
pub struct Cause {
    pub summary: String,
    pub evidence: Vec<String>,
    pub fix: String,
    pub command: Option<String>,
}

impl Explanation {
    pub fn new(report: &Report, evidence: &Evidence, now: Time) -> Self {
        let next_slots =
            report.schedule.iter().zip(report.next_schedule).flat_map(|(schedule, next)| schedule.slots(next - 1));
        Self {
            causes: causes::Detective { report, evidence, now }.causes(),
            facts: facts::facts(report, now),
            next_slots: next_slots.take(NEXT_SLOTS).collect(),
            findings: findings(report, now),
        }
    }
}
