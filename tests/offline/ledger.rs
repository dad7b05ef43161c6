//! The rules of the verdicts, one story each.

use std::sync::Arc;

use cronjob_exporter::model::*;
use cronjob_exporter::time::{DAY, HOUR, MINUTE};

use crate::story::*;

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
    story.ledger.mark_gap(SCOPE);
    story.at(T + 600).is("healthy").at(T + 659).is("healthy").at(T + 660).is("missed (NotStarted)");
}

#[test]
fn only_a_refusal_since_the_missed_slot_is_its_reason() {
    let mut story = Story::of("0 * * * *", |_| {});
    story
        .see(Observation::CreateFailed { cronjob: Uid(1), at: T, refused: true })
        .at(T + 90)
        .is("missed (CreateRefused)");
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
        .see(deleted(active(T)))
        .at(T + 310)
        .is("overdue (OutcomeUnknown)");
    Story::of("0 * * * *", replace).run(active(T)).at(T + HOUR).see(deleted(active(T))).is("failing (Replaced)");
}

#[test]
fn a_replacement_may_be_seen_before_the_resume_that_caused_it() {
    let mut story = Story::of("0 * * * *", |cronjob| cronjob.concurrency = Concurrency::Replace);
    story.run(active(T)).at(T + 100).change(|cronjob| cronjob.suspended = true).at(T + HOUR + 100);
    story.see(deleted(active(T))).run(Run { created: T + HOUR + 100, ..active(T + HOUR) });
    story.change(|cronjob| cronjob.suspended = false).at(T + HOUR + 110).is("failing (Replaced)");
}

#[test]
fn waiting_carries_over_to_replacements_until_one_runs() {
    let mut story = Story::of("*/10 * * * *", |cronjob| {
        (cronjob.concurrency, Arc::make_mut(&mut cronjob.settings).replaced_ok) = (Concurrency::Replace, true)
    });
    let waiting = |slot| Observation::Pod(Box::new(pod(slot, ContainerState::Waiting(WaitReason::ImagePull))));
    story.run(active(T)).see(waiting(T));
    story.at(T + 600).see(deleted(active(T))).run(active(T + 600)).see(waiting(T + 600));
    story.is("failing (Replaced: ImagePull)").at(T + 900).is("failing (Replaced: ImagePull), stuck (ImagePull)");
    story.at(T + 1200).see(deleted(active(T + 600))).run(active(T + 1200));
    story.is("failing (Replaced: ImagePull), stuck (ImagePull)");
    story.pod(pod(T + 1200, ContainerState::Running)).is("failing (Replaced: ImagePull)");
    story.at(T + 1800).see(deleted(active(T + 1200))).is("healthy");
}

#[test]
fn a_pod_is_not_stuck_on_stale_news() {
    let mut story = Story::of("@daily", |_| {});
    story.run(active(T)).pod(pod(T, ContainerState::Waiting(WaitReason::Pending)));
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
        story.at(slot).see(deleted(failed(slot)));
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
    let evicted = |state| Pod { disruption: Some(Disruption::Eviction), terminating_since: Some(T), ..pod(T, state) };
    story.run(active(T)).pod(pod(T, ContainerState::Running));
    story.pod(evicted(ContainerState::Running)).pod(evicted(exited(143, T)));
    story.see(Observation::PodDeleted(Box::new(evicted(exited(143, T))))).is("healthy");
    assert_eq!(story.report().counters.disruptions, [(Disruption::Eviction, 1)].into());
}

#[test]
fn a_pod_that_is_being_cleaned_up_is_no_orphan() {
    let mut story = Story::of("@daily", |_| {});
    story.run(active(T)).pod(pod(T, ContainerState::Running)).see(deleted(active(T)));
    let mut orphans = |pod| story.pod(pod).at(T + 100).report().notes.orphaned_pods.len();
    let ownerless = |terminating_since| Pod { ownerless: true, terminating_since, ..pod(T, ContainerState::Running) };
    assert_eq!([pod(T, ContainerState::Running), ownerless(None), ownerless(Some(T))].map(&mut orphans), [0, 1, 0]);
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
