//! Limits, deadlines, acknowledgements and the controller's zone, one story each.

use std::sync::Arc;

use cronjob_exporter::model::*;
use cronjob_exporter::report::LimitSource;
use cronjob_exporter::schedule::Zones;
use cronjob_exporter::time::{DAY, HOUR, MINUTE, Time, parse_time};

use crate::story::*;

fn settings(cronjob: &mut CronJob) -> &mut Settings {
    Arc::make_mut(&mut cronjob.settings)
}

fn by_hand(created: Time, ending: Ending) -> Run {
    Run { slot_hint: SlotHint::None, ..ended(created, ending) }
}

#[test]
fn the_run_limit_follows_the_job_after_a_week_and_the_success_deadline_does_not() {
    let mut story = Story::of("@daily", |_| {});
    let mut limit_after = |day| {
        let report =
            story.at(T + day * DAY).run(succeeded(T + day * DAY, 40 * MINUTE)).at(T + day * DAY + HOUR).report();
        assert_eq!(report.success_deadline, Some(T + (day + 1) * DAY + MINUTE + 12 * HOUR));
        report.run_limit.map(|limit| (limit.seconds, limit.source)).unwrap()
    };
    let limits: Vec<_> = (0..7).map(&mut limit_after).collect();
    assert_eq!(limits[5..], [(12 * HOUR, LimitSource::Gap), (2 * HOUR, LimitSource::Learnt)]);
    story.run(active(T + 7 * DAY)).at(T + 7 * DAY + 2 * HOUR).is("healthy");
    story.at(T + 7 * DAY + 2 * HOUR + 1).is("overrunning (RunLimit)");
}

#[test]
fn a_weekly_job_gets_room_for_what_five_runs_cannot_show() {
    let mut story = Story::of("0 0 * * 2", |_| {});
    for slot in (0..8).map(|week| T + week * 7 * DAY) {
        story.at(slot).run(succeeded(slot, 10 * MINUTE)).at(slot + HOUR);
    }
    assert_eq!(story.report().run_limit.map(|limit| limit.seconds), Some(150 * MINUTE));
}

#[test]
fn a_success_by_hand_does_not_clear_a_run_that_holds_back_slots() {
    for (policy, verdict) in [(Concurrency::Forbid, "overrunning (RunLimit)"), (Concurrency::Allow, "healthy")] {
        let mut story = Story::of("@daily", |cronjob| cronjob.concurrency = policy);
        story
            .run(active(T))
            .at(T + 13 * HOUR)
            .run(by_hand(T + 12 * HOUR, Ending::Succeeded(T + 13 * HOUR)))
            .is(verdict);
    }
}

#[test]
fn complete_by_is_on_the_cronjobs_clock_and_a_run_does_not_hold_it_off() {
    let mut story = Story::of("0 3 * * *", |cronjob| {
        cronjob.pattern = Zones::default().resolve("0 3 * * *", Some("Europe/Paris"));
        settings(cronjob).complete_by = Some(CompleteBy::TimeOfDay(jiff::civil::time(7, 0, 0, 0)));
    });
    story.run(active(T + 2 * HOUR)).at(T + 6 * HOUR - 1).is("healthy").at(T + 6 * HOUR).is("overdue (CompleteBy)");
    story.run(succeeded(T + 2 * HOUR, 4 * HOUR)).is("healthy");
}

#[test]
fn a_success_that_is_too_short_has_failed_whatever_the_status_says_first() {
    let mut story = Story::of("@daily", |cronjob| settings(cronjob).min_duration = Some(MINUTE));
    story.run(active(T)).at(T + 3).change(|cronjob| cronjob.last_success = Some(T + 3)).at(T + 30);
    story.run(succeeded(T, 3)).at(T + 100).restart().run(succeeded(T, 3)).at(T + 200).is("failing (TooShort)");
    assert_eq!(story.report().last_success, None);
}

#[test]
fn an_acknowledgement_lasts_until_the_next_run_ends_though_its_annotation_goes() {
    let mut story = Story::of("@daily", |_| {});
    story.run(failed(T)).at(T + HOUR).change(|cronjob| settings(cronjob).acknowledged = Some(T + HOUR));
    story.is("acknowledged").change(|cronjob| settings(cronjob).acknowledged = None).at(T + 2 * HOUR).restart();
    let report = story.at(T + 23 * HOUR).is("acknowledged").report();
    assert_eq!((report.last_success, report.history.recent.all()[0].acknowledged), (None, true));
    story.at(T + DAY).run(failed(T + DAY)).is("failing (BackoffLimitExceeded)");
}

#[test]
fn an_acknowledgement_excuses_earlier_misses_only() {
    let mut story = Story::of("0 * * * *", |_| {});
    story.at(T + 600).change(|cronjob| settings(cronjob).acknowledged = Some(T + 600)).is("acknowledged");
    story.at(T + HOUR + MINUTE).is("missed (NotStarted)");
}

#[test]
fn an_acknowledgement_from_the_future_stays_unusable_once_its_time_has_come() {
    let mut story = Story::of("@daily", |cronjob| settings(cronjob).acknowledged = Some(T + HOUR));
    story.run(failed(T)).at(T + 2 * HOUR).restart().at(T + 3 * HOUR).is("failing (BackoffLimitExceeded)");
    assert_eq!(story.report().invalid_annotations().collect::<Vec<_>>(), [Annotation::Acknowledged]);
}

#[test]
fn a_controller_that_could_not_reach_the_server_was_not_refused() {
    let failed = Observation::CreateFailed { cronjob: Uid(1), at: T + 1, refused: false };
    Story::of("@daily", |_| {}).see(failed).at(T + 90).is("missed (CreateFailed)");
}

#[test]
fn a_failed_rerun_that_pruned_the_scheduled_job_is_the_failure() {
    let mut story = Story::of("@daily", |_| {});
    story.at(T).change(|cronjob| cronjob.last_schedule = Some(T)).at(T + 100).is("overdue (OutcomeUnknown)");
    let rerun = by_hand(T + 100, Ending::Failed(T + 110, FailureReason::BackoffLimitExceeded));
    story.run(rerun).is("failing (BackoffLimitExceeded)");
}

#[test]
fn a_shift_of_an_unstated_controller_zone_pages_nobody_and_misses_nothing() {
    for (zone, start) in [
        ("Europe/Berlin", "2027-03-24T12:00:00Z"),
        ("Europe/Berlin", "2027-10-27T12:00:00Z"),
        ("Europe/London", "2027-03-24T12:00:00Z"),
        ("America/New_York", "2027-11-03T12:00:00Z"),
    ] {
        let start = parse_time(start).unwrap();
        let truth = CronJob::new(Uid(1), Name::default(), start, "0 5 * * *", Some(zone), &Zones::default());
        let slots: Vec<Time> = truth.schedule(&jiff::tz::TimeZone::UTC, start).unwrap().slots(start).take(9).collect();
        let mut story = Story::starting(slots[0], "0 5 * * *", |_| {});
        for now in (0..7 * 96 + 8).map(|quarters| slots[0] + quarters * 15 * MINUTE) {
            if slots.contains(&now) {
                story.run(succeeded(now, 0));
            }
            assert_eq!(story.at(now).report().verdict(), "healthy", "{zone} at {now}");
        }
        assert_eq!(story.counted(Outcome::Missed), 0, "{zone}");
        story.at(slots[8] + MINUTE).is("missed (NotStarted)");
    }
}

#[test]
fn a_slot_that_starts_after_a_resume_counts_once_as_its_run() {
    let mut story = Story::of("0 * * * *", |_| {});
    story
        .at(T + 600)
        .change(|cronjob| cronjob.suspended = true)
        .at(T + 700)
        .change(|cronjob| cronjob.suspended = false);
    story.run(Run { created: T + 700, active_since: T + 700, ..succeeded(T, 710) }).at(T + 800);
    assert_eq!([Outcome::Succeeded, Outcome::Missed].map(|outcome| story.counted(outcome)), [1, 0]);
}

#[test]
fn what_would_follow_from_an_absence_is_named_before_it_is_concluded() {
    let mut story = Story::of("0 * * * *", |_| {});
    let doubts = |story: &Story, now| story.ledger.doubts(SCOPE, now);
    assert!(doubts(&story, T + 59).is_empty() && doubts(&story, T + 60)[0].first_miss);
    story.at(T).change(|cronjob| cronjob.last_schedule = Some(T));
    assert_eq!(doubts(&story, T + 60)[0].awaited[0].job, "report-29995200");
    story.run(active(T)).is("healthy");
    assert!(doubts(&story, T + 60).is_empty());
    assert_eq!(doubts(&story, T + 13 * HOUR)[0].unfinished[0].uid, active(T).uid);
}
