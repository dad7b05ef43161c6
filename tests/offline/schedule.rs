use cronjob_exporter::schedule::{Schedule, ScheduleError, Span, Zones};
use cronjob_exporter::time::{DAY, END_OF_TIME, Time, YEAR, parse_duration, parse_time, timestamp};
use proptest::prelude::*;
use serde::Deserialize;

use crate::support::{read, seeded};

const ZONES: [&str; 8] = [
    "UTC",
    "Europe/Berlin",
    "America/Santiago",
    "Africa/Cairo",
    "Australia/Lord_Howe",
    "Pacific/Chatham",
    "Antarctica/Troll",
    "Atlantic/Azores",
];

fn schedule(text: &str, zone: &str, anchor: Time) -> Result<Schedule, ScheduleError> {
    let (pattern, zone) = Zones::default().resolve(text, Some(zone))?;
    Ok(Schedule { pattern, zone: zone.unwrap(), anchor })
}

fn time(text: &str) -> Time {
    parse_time(text).unwrap()
}

/// Answers of the cron library that Kubernetes uses.
#[derive(Debug, Deserialize)]
struct Vector {
    schedule: String,
    zone: String,
    after: String,
    valid: bool,
    next: Vec<String>,
}

#[test]
fn slots_are_those_of_the_controllers_library() {
    let mut stalled = 0;
    for vector in
        read("tests/data/schedule-vectors.jsonl").lines().map(|line| serde_json::from_str::<Vector>(line).unwrap())
    {
        let after = time(&vector.after);
        let parsed = schedule(&vector.schedule, &vector.zone, after);
        assert_eq!(parsed.is_ok(), vector.valid, "{vector:?}");
        let Ok(schedule) = parsed else { continue };
        let mut expected: Vec<Time> = vector.next.iter().map(|slot| time(slot)).collect();
        // Where the library goes backwards, its answers up to there must match, and ours must go on.
        if let Some(last) = expected.windows(2).position(|pair| pair[1] <= pair[0]) {
            expected.truncate(last + 1);
            assert!(schedule.next(expected[last]) > Some(expected[last]));
            stalled += 1;
        }
        assert_eq!(schedule.slots(after).take(expected.len().max(1)).collect::<Vec<_>>(), expected, "{vector:?}");
        let through = expected.last().copied().unwrap_or(after + YEAR);
        assert_eq!(
            schedule.span(after, through),
            Span { count: expected.len() as u64, last: expected.last().copied() },
            "{vector:?}"
        );
    }
    assert_eq!(stalled, 3);
}

#[test]
fn ages_of_slots_are_counted_exactly() {
    let start = time("2026-01-12T10:00:00Z");
    assert_eq!(schedule("* * * * *", "Europe/Berlin", Time::EPOCH).unwrap().span(start, start + YEAR).count, 525_600);
    assert_eq!(
        schedule("@every 1s", "UTC", Time::EPOCH).unwrap().span(Time::EPOCH, END_OF_TIME).count,
        END_OF_TIME.unix() as u64
    );
}

#[test]
fn a_day_that_a_zone_skipped_does_not_hang_the_search() {
    let next = schedule("0 12 2 * *", "Pacific/Apia", Time::EPOCH).unwrap().next(time("2011-12-28T00:00:00Z"));
    assert_eq!(next, Some(time("2012-01-01T22:00:00Z")));
}

#[test]
fn zone_names_mind_their_case() {
    assert_eq!(schedule("@daily", "europe/paris", Time::EPOCH).err(), Some(ScheduleError::Zone));
    assert_eq!(schedule("@daily", "Local", Time::EPOCH).err(), Some(ScheduleError::Zone));
    assert!(
        ["EST", "US/Pacific", "Etc/GMT+5", "Etc/UTC", "GMT"]
            .iter()
            .all(|zone| schedule("@daily", zone, Time::EPOCH).is_ok())
    );
}

#[test]
fn schedules_read_as_english() {
    for (text, english) in [
        ("* * * * *", "every minute (UTC)"),
        ("*/15 9-17 * * 1-5", "every 15 minutes during hour 09 to 17 on Monday to Friday (UTC)"),
        ("7 * * * *", "every hour at minute 7 (UTC)"),
        ("0 */2 * * *", "every 2 hours at minute 0 (UTC)"),
        ("30 6,18 * * *", "at 06:30 and 18:30 every day (UTC)"),
        ("@yearly", "at 00:00 on day 1 of the month in January (UTC)"),
        ("0 0 13 * 5", "at 00:00 on day 13 of the month and also on Friday (UTC)"),
        ("@every 90m", "every 1h30m"),
        (", * * * *", "never"),
    ] {
        assert_eq!(schedule(text, "UTC", Time::EPOCH).unwrap().to_string(), english);
    }
}

fn field(min: u32, max: u32) -> impl Strategy<Value = String> {
    prop_oneof![
        Just("*".to_string()),
        (1..=max).prop_map(|step| format!("*/{step}")),
        (min..=max, min..=max).prop_map(|(a, b)| format!("{}-{}", a.min(b), a.max(b))),
        (min..=max, min..=max).prop_map(|(a, b)| format!("{a},{b}")),
    ]
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn counting_agrees_with_walking(
        fields in (field(0, 59), field(0, 23), field(1, 31), field(0, 6)),
        zone in proptest::sample::select(&ZONES[..]),
        year in 0..12_i64,
        before in 0..3 * DAY,
        length in 0..5 * DAY,
    ) {
        let schedule = schedule(&format!("{} {} {} * {}", fields.0, fields.1, fields.2, fields.3), zone, Time::EPOCH).unwrap();
        let from = time("2026-01-01T00:00:00Z") + year * YEAR / 2;
        let after = schedule.zone.following(timestamp(from)).next().map_or(from, |shift| Time::from_unix(shift.timestamp().as_second())) - before;
        let walked: Vec<Time> = schedule.slots(after).take_while(|&slot| slot <= after + length).collect();
        prop_assert_eq!(schedule.span(after, after + length), Span { count: walked.len() as u64, last: walked.last().copied() });
        let mut visited = Vec::new();
        schedule.each_slot(after, after + length, |slot| visited.push(slot));
        prop_assert_eq!(&visited, &walked);
        prop_assert_eq!(schedule.newest(after, after + length, 3).collect::<Vec<_>>(), &walked[walked.len().saturating_sub(3)..]);
    }

    /// The `cron` crate shares the dialect where the weekday is a star and the zone never shifts.
    #[test]
    fn an_independent_library_agrees_on_the_shared_dialect(
        fields in (field(0, 59), field(0, 23), field(1, 28), field(1, 12)),
        after in 1_800_000_000..1_900_000_000_i64,
    ) {
        let text = format!("{} {} {} {} *", fields.0, fields.1, fields.2, fields.3);
        let oracle: cron::Schedule = format!("0 {text}").parse().unwrap();
        let expected: Vec<Time> = oracle.after(&chrono::DateTime::from_timestamp(after, 0).unwrap()).take(5).map(|slot| Time::from_unix(slot.timestamp())).collect();
        prop_assert_eq!(schedule(&text, "UTC", Time::EPOCH).unwrap().slots(Time::from_unix(after)).take(5).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn any_text_is_refused_or_moves_forward(
        text in r"(@every [-+0-9.hmsµ]{0,8}|(TZ=\PC{0,4} )?([*?0-9,/+-]{1,4} ){4}[*0-9a-z,/-]{1,4}|\PC{0,20})",
        after in (0..END_OF_TIME.unix()).prop_map(Time::from_unix),
    ) {
        let next = schedule(&text, "Pacific/Chatham", Time::EPOCH).ok().and_then(|schedule| schedule.next(after));
        prop_assert!(next.is_none_or(|slot| slot > after));
    }

    #[test]
    fn durations_survive_being_spelt(seconds in 0..100 * YEAR, noise in r"[-+0-9.dhmsnuµ ]{0,30}") {
        prop_assert_eq!(parse_duration(&cronjob_exporter::time::exact(seconds)), Ok(seconds));
        prop_assert!(parse_duration(&noise).ok().is_none_or(|seconds| (0..=100 * YEAR).contains(&seconds)));
    }
}
