//! The pieces that hold a CronJob's open runs and its failure streak.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::codes::Code;
use super::values::{Fault, Hash, Instant, Offset};
use crate::ledger::{self, SavedAttempts, SavedRun};
use crate::model::{self, Disruption, FailureReason};

#[derive(Serialize, Deserialize)]
pub(super) struct OpenRun {
    created: Instant,
    uid: Hash,
    started: Offset,
    slot: Option<Offset>,
    odd_name: Option<CompactString>,
    ending: Option<Ending>,
    attempts: Option<Attempts>,
}

#[derive(Serialize, Deserialize)]
enum Ending {
    Succeeded(Offset),
    Failed(Offset, Code<FailureReason>),
}

#[derive(Serialize, Deserialize)]
struct Attempts {
    troubled: Vec<TroubledPod>,
    newest_pod: Offset,
    fault: Option<(Offset, Fault)>,
    recovered: bool,
    hold: Option<Fault>,
    disruption: Option<Code<Disruption>>,
}

#[derive(Serialize, Deserialize)]
struct TroubledPod {
    uid: Hash,
    restarts: u16,
    failed: Option<Offset>,
    disrupted: bool,
}

impl OpenRun {
    pub fn new(run: &SavedRun) -> Self {
        let SavedRun { uid, ref odd_name, created, started, slot, ending, ref attempts } = *run;
        let created = Instant::new(created);
        Self {
            created,
            uid: Hash::new(uid.0),
            started: created.offset_to(started),
            slot: slot.map(|slot| created.offset_to(slot)),
            odd_name: odd_name.clone(),
            ending: ending.map(|ending| match ending {
                model::Ending::Succeeded(time) => Ending::Succeeded(created.offset_to(time)),
                model::Ending::Failed(time, reason) => Ending::Failed(created.offset_to(time), Code(reason)),
            }),
            attempts: attempts.as_deref().map(|attempts| Attempts::new(attempts, created)),
        }
    }

    pub fn get(self) -> SavedRun {
        let created = self.created;
        SavedRun {
            uid: self.uid.uid(),
            odd_name: self.odd_name,
            created: created.get(),
            started: created.plus(self.started),
            slot: self.slot.map(|slot| created.plus(slot)),
            ending: self.ending.map(|ending| match ending {
                Ending::Succeeded(time) => model::Ending::Succeeded(created.plus(time)),
                Ending::Failed(time, reason) => model::Ending::Failed(created.plus(time), reason.0),
            }),
            attempts: self.attempts.map(|attempts| Box::new(attempts.get(created))),
        }
    }
}

impl Attempts {
    fn new(attempts: &SavedAttempts, base: Instant) -> Self {
        let SavedAttempts { ref troubled, newest_pod, ref fault, recovered, ref hold, disruption } = *attempts;
        let pod = |&ledger::TroubledPod { uid, restarts, failed, disrupted }| TroubledPod {
            uid: Hash::new(uid.0),
            restarts,
            failed: failed.map(|time| base.offset_to(time)),
            disrupted,
        };
        Self {
            troubled: troubled.iter().map(pod).collect(),
            newest_pod: base.offset_to(newest_pod),
            fault: fault.as_ref().map(|(time, fault)| (base.offset_to(*time), Fault::new(fault))),
            recovered,
            hold: hold.as_ref().map(Fault::new),
            disruption: disruption.map(Code),
        }
    }

    fn get(self, base: Instant) -> SavedAttempts {
        let pod = |TroubledPod { uid, restarts, failed, disrupted }| ledger::TroubledPod {
            uid: uid.uid(),
            restarts,
            failed: failed.map(|time| base.plus(time)),
            disrupted,
        };
        SavedAttempts {
            troubled: self.troubled.into_iter().map(pod).collect(),
            newest_pod: base.plus(self.newest_pod),
            fault: self.fault.map(|(time, fault)| (base.plus(time), fault.get())),
            recovered: self.recovered,
            hold: self.hold.map(Fault::get),
            disruption: self.disruption.map(|code| code.0),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Failures {
    created: Instant,
    run: Hash,
    ended: Offset,
    first_created: Offset,
    count: u32,
    reason: Code<FailureReason>,
}

impl Failures {
    pub fn new(failures: &ledger::Failures) -> Self {
        let ledger::Failures { count, first_created, created, ended, run, reason } = *failures;
        let created = Instant::new(created);
        Self {
            created,
            run: Hash::new(run.0),
            ended: created.offset_to(ended),
            first_created: created.offset_to(first_created),
            count,
            reason: Code(reason),
        }
    }

    pub fn get(self) -> ledger::Failures {
        ledger::Failures {
            count: self.count,
            first_created: self.created.plus(self.first_created),
            created: self.created.get(),
            ended: self.created.plus(self.ended),
            run: self.run.uid(),
            reason: self.reason.0,
        }
    }
}
