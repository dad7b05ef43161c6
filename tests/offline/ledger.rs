//! The rules of the verdicts, one story each.

use std::sync::Arc;

use cronjob_exporter::ledger::{Ledger, Scope};
use cronjob_exporter::model::*;
use cronjob_exporter::report::{Outcome, Report};
use cronjob_exporter::schedule::Zones;
use cronjob_exporter::time::{DAY, HOUR, MINUTE, Time};

pub const SCOPE: Scope = Scope(0);
/// A midnight in UTC.
const T: Time = 1_799_712_000;

pub fn cronjob(schedule: &str, created: Time) -> CronJob {
    CronJob {
        uid: Uid(1),
        name: Name::new("default", "report"),
        revision: 1,
        generation: 1,
        created,
        timing_edited: None,
        schedule_text: schedule.into(),
        zone_text: None,
        pattern: Zones::default().resolve(schedule, None),
        concurrency: Concurrency::Allow,
        suspended: false,
        starting_deadline: None,
        template: Template::default(),
        settings: Arc::default(),
        labels: Box::default(),
        last_schedule: None,
        last_success: None,
        active: Box::default(),
    }
}

pub fn active(slot: Time) -> Run {
    let slot_hint = SlotHint::Annotation(slot);
    Run {
        uid: Uid(slot as u64),
        owner: Uid(1),
        created: slot,
        active_since: slot,
        slot_hint,
        ending: None,
        activity: Some(Box::default()),
    }
}

pub fn succeeded(slot: Time, duration: Time) -> Run {
    Run { ending: Some(Ending::Succeeded(slot + duration)), ..active(slot) }
}

pub fn failed(slot: Time) -> Run {
    Run { ending: Some(Ending::Failed(slot + 10, FailureReason::BackoffLimitExceeded)), ..active(slot) }
}

fn pod(slot: Time, state: PodState) -> Pod {
    let name = Name::new("default", "pod");
    Pod {
        uid: Uid(slot as u64),
        name,
        job: Uid(slot as u64),
        job_name: "by-hand".into(),
        created: slot,
        ownerless: false,
        state,
        disruption: None,
    }
}

pub struct Story {
    pub ledger: Ledger,
    cronjob: CronJob,
    now: Time,
}

impl Story {
    /// The CronJob is made just before [`T`], in sight.
    pub fn of(schedule: &str, change: impl FnOnce(&mut CronJob)) -> Self {
        let mut story = Self { ledger: Ledger::new(1, None), cronjob: cronjob(schedule, T - 1), now: T - 1 };
        story.at(T - 1).ledger.end_list(SCOPE, Resource::Pods);
        story.change(change);
        story
    }

    pub fn at(&mut self, now: Time) -> &mut Self {
        self.now = now;
        self.ledger.advance_pods(SCOPE, now);
        self.ledger.advance(SCOPE, now);
        self
    }

    pub fn see(&mut self, observation: Observation) -> &mut Self {
        self.ledger.observe(SCOPE, observation, self.now);
        self
    }

    pub fn run(&mut self, run: Run) -> &mut Self {
        self.see(Observation::Run(run))
    }

    fn change(&mut self, change: impl FnOnce(&mut CronJob)) -> &mut Self {
        change(&mut self.cronjob);
        self.see(Observation::CronJob(Box::new(self.cronjob.clone())))
    }

    pub fn report(&self) -> Arc<Report> {
        self.ledger.reports().remove(0)
    }

    #[track_caller]
    fn is(&mut self, verdict: &str) -> &mut Self {
        assert_eq!(self.report().verdict(), verdict);
        self
    }

    fn counted(&self, outcome: Outcome) -> u64 {
        self.report().counters.scheduled[outcome as usize]
    }
}

#[test]
fn a_miss_shows_at_once_and_counts_when_it_is_final() {
    let mut story = Story::of("0 * * * *", |_| {});
    story.at(T + 59).is("healthy").at(T + 60).is("missed (NotStarted)");
    assert_eq!((story.report().missed, story.counted(Outcome::Missed)), (1, 0));
    assert_eq!(story.at(T + HOUR).counted(Outcome::Missed), 1);
    story.run(active(T + HOUR)).is("healthy");
}

#[test]
fn a_slot_that_came_unseen_has_its_grace_from_the_return() {
    let mut story = Story::of("0 * * * *", |_| {});
    story.ledger.lose_sight(SCOPE);
    story.at(T + 600).is("healthy").at(T + 659).is("healthy").at(T + 660).is("missed (NotStarted)");
}

#[test]
fn only_a_refusal_since_the_missed_slot_is_its_reason() {
    let mut story = Story::of("0 * * * *", |_| {});
    story.see(Observation::CreateRefused { cronjob: Uid(1), at: T }).at(T + 90).is("missed (CreateRefused)");
    story.run(succeeded(T, 100)).at(T + HOUR + 90).is("missed (NotStarted)");
    Story::of("@every 1h", |cronjob| cronjob.starting_deadline = Some(600))
        .at(T + 2 * HOUR)
        .is("missed (StartingDeadlineTooShort)");
}

#[test]
fn leaving_forbid_does_not_turn_skipped_slots_into_missed_ones() {
    let mut story = Story::of("*/10 * * * *", |cronjob| cronjob.concurrency = Concurrency::Forbid);
    story.run(active(T)).at(T + 15 * MINUTE).change(|cronjob| cronjob.concurrency = Concurrency::Allow).is("healthy");
    story.at(T + 21 * MINUTE).is("missed (NotStarted)");
    assert_eq!(story.counted(Outcome::Skipped), 1);
}

#[test]
fn a_run_deleted_by_hand_is_unknown_and_one_replaced_has_failed() {
    let replace = |cronjob: &mut CronJob| cronjob.concurrency = Concurrency::Replace;
    Story::of("0 * * * *", replace)
        .run(active(T))
        .at(T + 300)
        .see(Observation::RunDeleted(active(T)))
        .at(T + 310)
        .is("overdue (OutcomeUnknown)");
    Story::of("0 * * * *", replace)
        .run(active(T))
        .at(T + HOUR)
        .see(Observation::RunDeleted(active(T)))
        .is("failing (Replaced)");
}

#[test]
fn a_replacement_may_be_seen_before_the_resume_that_caused_it() {
    let mut story = Story::of("0 * * * *", |cronjob| cronjob.concurrency = Concurrency::Replace);
    story.run(active(T)).at(T + 100).change(|cronjob| cronjob.suspended = true).at(T + HOUR + 100);
    story.see(Observation::RunDeleted(active(T))).run(Run { created: T + HOUR + 100, ..active(T + HOUR) });
    story.change(|cronjob| cronjob.suspended = false).at(T + HOUR + 110).is("failing (Replaced)");
}

#[test]
fn waiting_carries_over_to_replacements_until_one_runs() {
    let mut story = Story::of("*/10 * * * *", |cronjob| {
        (cronjob.concurrency, Arc::make_mut(&mut cronjob.settings).replaced_ok) = (Concurrency::Replace, true)
    });
    let waiting =
        |slot| Observation::Pod(pod(slot, PodState::Waiting(Wait { since: slot, reason: WaitReason::ImagePull })));
    story.run(active(T)).see(waiting(T));
    story.at(T + 600).see(Observation::RunDeleted(active(T))).run(active(T + 600)).see(waiting(T + 600)).is("healthy");
    story.at(T + 900).is("stuck (ImagePull)");
    story.at(T + 1200).see(Observation::RunDeleted(active(T + 600))).run(active(T + 1200)).is("stuck (ImagePull)");
    story.see(Observation::Pod(pod(T + 1200, PodState::Running))).is("healthy");
}

#[test]
fn a_pod_is_not_stuck_on_stale_news() {
    let mut story = Story::of("@daily", |_| {});
    story
        .run(active(T))
        .see(Observation::Pod(pod(T, PodState::Waiting(Wait { since: T, reason: WaitReason::Pending }))));
    story.ledger.advance(SCOPE, T + HOUR);
    story.is("healthy").at(T + HOUR).is("stuck (Pending)");
}

#[test]
fn a_queued_run_does_not_overrun_and_does_not_hide_that_nothing_succeeds() {
    let mut story = Story::of("@daily", |_| {});
    story.run(Run { activity: Some(Box::new(Activity { suspended: true, ..Activity::default() })), ..active(T) });
    story.at(T + 12 * HOUR).is("healthy").at(T + 13 * HOUR).is("overdue (NoSuccess)");
}

#[test]
fn the_usual_duration_is_the_longest_of_35_days() {
    let mut story = Story::of("@daily", |_| {});
    story.run(succeeded(T, 5 * HOUR)).run(succeeded(T + DAY, HOUR)).run(succeeded(T + 2 * DAY, 60));
    let usual = [3, 36, 40].map(|days| story.at(T + days * DAY).report().usual_duration);
    assert_eq!(usual, [Some(5 * HOUR), Some(HOUR), Some(60)]);
}

#[test]
fn a_slow_success_supersedes_only_the_failures_created_before_it() {
    let mut story = Story::of("* * * * *", |_| {});
    for minute in 0..100 {
        story.at(T + minute * MINUTE).run(if minute == 40 {
            active(T + minute * MINUTE)
        } else {
            failed(T + minute * MINUTE)
        });
    }
    assert_eq!(story.report().consecutive_failures, 99);
    assert_eq!(story.run(succeeded(T + 40 * MINUTE, HOUR)).report().consecutive_failures, 59);
}

#[test]
fn a_run_that_comes_back_from_a_backup_is_not_counted_again() {
    let mut story = Story::of("* * * * *", |_| {});
    for slot in (0..30).map(|minute| T + minute * MINUTE) {
        story.at(slot).see(Observation::RunDeleted(failed(slot)));
    }
    story.at(T + 31 * MINUTE).run(active(T)).run(failed(T)).run(failed(T + 29 * MINUTE));
    assert_eq!((story.counted(Outcome::Failed), story.report().consecutive_failures), (30, 30));
}

#[test]
fn a_cronjob_that_a_selector_lets_back_in_still_has_its_jobs() {
    let mut story = Story::of("0 * * * *", |_| {});
    story.run(failed(T)).at(T + 100).see(Observation::CronJobDeleted(Uid(1))).at(T + 200);
    assert!(story.ledger.reports().is_empty());
    story.change(|_| {}).at(T + 210).is("failing (BackoffLimitExceeded)");
    assert_eq!(story.counted(Outcome::Failed), 0);
}

#[test]
fn a_disruption_counts_once_for_each_pod() {
    let mut story = Story::of("@daily", |_| {});
    let evicted = |state| Pod { disruption: Some(Disruption::Eviction), ..pod(T, state) };
    story.run(active(T)).see(Observation::Pod(pod(T, PodState::Running)));
    story.see(Observation::Pod(evicted(PodState::Terminating))).see(Observation::Pod(evicted(PodState::Finished)));
    story.see(Observation::PodDeleted(evicted(PodState::Finished))).is("healthy");
    assert_eq!(story.report().counters.disruptions, [(Disruption::Eviction, 1)].into());
}

#[test]
fn a_pod_that_is_being_cleaned_up_is_no_orphan() {
    let mut story = Story::of("@daily", |_| {});
    story.run(active(T)).see(Observation::Pod(pod(T, PodState::Running))).see(Observation::RunDeleted(active(T)));
    let mut orphans = |pod| story.see(Observation::Pod(pod)).at(T + 100).report().orphaned_pods.len();
    let ownerless = |state| Pod { ownerless: true, ..pod(T, state) };
    assert_eq!(
        [pod(T, PodState::Running), ownerless(PodState::Running), ownerless(PodState::Terminating)].map(&mut orphans),
        [0, 1, 0]
    );
}

#[test]
fn a_status_from_the_far_future_hides_nothing() {
    Story::of("0 * * * *", |cronjob| cronjob.last_schedule = Some(T + 1000 * 365 * DAY))
        .at(T + 100)
        .is("missed (NotStarted)");
}

#[test]
fn of_jobs_that_a_restore_made_in_one_second_the_later_end_decides() {
    let restored = |run| Run { created: T + 2 * HOUR, ..run };
    let story = |older, newer| {
        let mut story = Story::of("0 * * * *", |_| {});
        story.run(restored(older)).run(restored(newer)).at(T + 2 * HOUR);
        story
    };
    story(failed(T), succeeded(T + HOUR, 10)).is("healthy");
    story(succeeded(T, 10), failed(T + HOUR)).is("failing (BackoffLimitExceeded)");
}

#[test]
fn a_status_from_before_the_cronjobs_creation_is_no_run_of_it() {
    let mut story = Story::of("0 12 * * *", |cronjob| cronjob.last_schedule = Some(T - 12 * HOUR));
    story.at(T + 100).at(T + 200).is("healthy");
    assert_eq!((story.counted(Outcome::Unknown), story.report().last_schedule), (0, Some(T - 12 * HOUR)));
}

#[test]
fn a_run_that_loses_its_owner_does_not_stay_active() {
    let mut story = Story::of("@daily", |_| {});
    story.run(active(T)).at(T + 100).see(Observation::OtherJob(Uid(7))).is("healthy");
    story.see(Observation::OtherJob(active(T).uid)).at(T + 13 * HOUR).is("overdue (OutcomeUnknown)");
    assert!(story.report().active.is_empty());
}

#[test]
fn a_run_that_had_a_pod_waits_for_the_next_only_since_it_went() {
    let podless =
        || Run { activity: Some(Box::new(Activity { podless_since: Some(T), ..Activity::default() })), ..active(T) };
    let mut story = Story::of("@daily", |_| {});
    story.run(active(T)).at(T + 3 * HOUR).run(podless()).at(T + 3 * HOUR + 14 * MINUTE).run(podless()).is("healthy");
    story.at(T + 3 * HOUR + 15 * MINUTE).is("stuck (NoPods)");
}
