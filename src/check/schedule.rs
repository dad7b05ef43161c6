//! Checks of the schedule and its zone.

use jiff::tz::TimeZone;

use super::{Check, Finding};
use crate::report::Report;
use crate::schedule::{Fields, MONTH_NAMES, Pattern, Schedule, ScheduleError, members};
use crate::time::{MINUTE, Time, YEAR, timestamp};

pub(super) const SCHEDULE: [&str; 2] = ["spec", "schedule"];
const TIME_ZONE: [&str; 2] = ["spec", "timeZone"];
/// In a common year.
const MONTH_LENGTHS: [u32; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

pub(super) fn findings(report: &Report, now: Time) -> Vec<Finding> {
    let mut found = Vec::from_iter(invalid_schedule(report));
    found.extend(invalid_time_zone(report));
    found.extend(starting_deadline_too_short(report));
    let Ok((pattern @ Pattern::Fields(fields), _)) = Pattern::parse(&report.cronjob.schedule_text) else {
        return found;
    };
    // A zone that is unusable, or a placeholder, must not hide what is wrong with the fields.
    let schedule = report.schedule.clone().unwrap_or(Schedule { pattern, zone: TimeZone::UTC, anchor: now });
    let words: Vec<&str> = report.cronjob.schedule_text.split_whitespace().collect();
    let of_fields = if schedule.next(now).is_none() {
        vec![never_fires(report)]
    } else {
        vec![
            misleading_step(&fields, &schedule),
            every_minute_of_hour(&fields, &words, &schedule),
            day_not_in_month(&fields, &words),
            day_and_weekday(&fields, &schedule),
            daylight_saving(&fields, &schedule, now),
            no_time_zone(report, &fields),
        ]
    };
    found.extend(of_fields.into_iter().flatten().map(|finding| finding.at(&SCHEDULE)));
    found
}

fn invalid_schedule(report: &Report) -> Option<Finding> {
    let text = &report.cronjob.schedule_text;
    let (reason, fix) = match Pattern::parse(text) {
        _ if text.is_empty() => ("Kubernetes refuses a CronJob with no schedule.".into(), "Set spec.schedule."),
        Ok((_, Some(_))) => {
            ("Kubernetes refuses a TZ= or CRON_TZ= prefix on a new CronJob.".into(), "Move the zone to spec.timeZone.")
        }
        parsed => {
            // The report's error is of the whole text, of which only the start is kept.
            let of_whole = report.schedule.as_ref().err().copied().filter(|&error| error != ScheduleError::Zone);
            let error = of_whole.or(parsed.err())?;
            (
                format!("Kubernetes refuses the schedule: {error}."),
                "Correct spec.schedule. Sunday is 0, and there is no L, W or #.",
            )
        }
    };
    Some(Finding::new(Check::InvalidSchedule, reason, fix).at(&SCHEDULE))
}

fn invalid_time_zone(report: &Report) -> Option<Finding> {
    matches!(report.schedule, Err(ScheduleError::Zone)).then(|| {
        Finding::new(
            Check::InvalidTimeZone,
            "Kubernetes does not know the time zone.",
            "Use a name from the tz database, such as Europe/Paris. Case matters.",
        )
        .at(if report.cronjob.zone_text.is_some() { &TIME_ZONE } else { &SCHEDULE })
    })
}

fn starting_deadline_too_short(report: &Report) -> Option<Finding> {
    report.cronjob.starting_deadline_too_short().then(|| {
        Finding::new(
            Check::StartingDeadlineTooShort,
            "startingDeadlineSeconds is so short that the controller may never start a Job.",
            "Remove it, or make it at least 10 seconds and at least as long as an @every interval.",
        )
        .at(&["spec", "startingDeadlineSeconds"])
    })
}

fn never_fires(report: &Report) -> Option<Finding> {
    (!report.cronjob.suspended).then(|| {
        Finding::new(
            Check::NeverFires,
            "The schedule names no date that exists, so it never fires.",
            "Correct it, or set suspend: true if it is only run by hand.",
        )
    })
}

fn misleading_step(fields: &Fields, schedule: &Schedule) -> Option<Finding> {
    fields.misleading_step.then(|| {
        Finding::new(
            Check::MisleadingStep,
            format!("A step starts afresh with each hour, day or month, so this fires {schedule}."),
            "List the times that you want, or use an interval such as @every 90m.",
        )
    })
}

fn is_every_hour(fields: &Fields) -> bool {
    fields.hours.count_ones() == 24
}

fn every_minute_of_hour(fields: &Fields, words: &[&str], schedule: &Schedule) -> Option<Finding> {
    let ["*" | "?", rest @ ..] = words else { return None };
    (!is_every_hour(fields)).then(|| {
        Finding::new(
            Check::EveryMinuteOfHour,
            format!("A * for minutes is 60 runs in each of those hours: this fires {schedule}."),
            format!("For one run in each, use \"0 {}\". If every minute is meant, write 0-59.", rest.join(" ")),
        )
    })
}

fn day_not_in_month(fields: &Fields, words: &[&str]) -> Option<Finding> {
    let has = |day: u32| fields.days >> day & 1 == 1;
    let is_step = words.get(2).is_some_and(|days| days.contains('/'));
    // A step or a range, such as the 28-31 that finds a month's last day, may well run past the end of a month.
    let is_named_alone = |day: u32| !is_step && has(day) && !has(day - 1);
    let loses_a_run = |&month: &u32| {
        let length = MONTH_LENGTHS[month as usize - 1];
        !(1..=length).any(has) || (length + 1..=31).any(is_named_alone)
    };
    let short: Vec<&str> =
        members(fields.months.into()).filter(loses_a_run).map(|month| MONTH_NAMES[month as usize - 1]).collect();
    (!short.is_empty()).then(|| {
        Finding::new(
            Check::DayNotInMonth,
            format!("It names a day of month that can be missing from {}, and that run is left out.", short.join(", ")),
            "Use a day up to 28. For a month's last day, use 28-31 and let the job test whether tomorrow is the 1st.",
        )
    })
}

fn day_and_weekday(fields: &Fields, schedule: &Schedule) -> Option<Finding> {
    fields.either_day.then(|| {
        Finding::new(
            Check::DayAndWeekday,
            format!("With both a day of month and a weekday, one match is enough, so this fires {schedule}."),
            "Set one of the two to *, and test the other in the job itself.",
        )
    })
}

fn daylight_saving(fields: &Fields, schedule: &Schedule, now: Time) -> Option<Finding> {
    // A schedule for every hour keeps its rhythm through a shift.
    if is_every_hour(fields) {
        return None;
    }
    let shifts = schedule.zone.following(timestamp(now)).map(|shift| Time::from_unix(shift.timestamp().as_second()));
    let effects = shifts.take_while(|&shift| shift < now + YEAR).filter_map(|shift| {
        let [before, after] = [shift - 1, shift].map(|time| shift + time.offset_in(&schedule.zone));
        let mut walls = (0..(after - before).abs()).step_by(MINUTE as usize).map(|into| before.min(after) + into);
        let wall = walls.find(|&wall| fields.matches_wall(wall))?;
        let effect = if after > before { "drops" } else { "doubles" };
        Some(format!("{effect} the slot at {}", timestamp(wall).strftime("%H:%M on %F")))
    });
    let effects = effects.reduce(|all, next| format!("{all} and {next}"))?;
    Some(Finding::new(
        Check::DaylightSaving,
        format!("Daylight saving in {} {effects}.", schedule.zone_name()),
        "Move it out of the hour that shifts, or set timeZone: UTC.",
    ))
}

fn no_time_zone(report: &Report, fields: &Fields) -> Option<Finding> {
    // Every two, four or six hours is a rhythm, and no time of day.
    const FEWEST_HOURS_OF_A_RHYTHM: u32 = 4;
    let count = fields.hours.count_ones();
    let hours: Vec<u32> = members(fields.hours.into()).collect();
    let is_even = 24_u32.is_multiple_of(count) && hours.windows(2).all(|pair| pair[1] - pair[0] == 24 / count);
    let is_rhythm = count >= FEWEST_HOURS_OF_A_RHYTHM && is_even;
    let is_every_day = fields.days.count_ones() == 31 && fields.weekdays.count_ones() == 7;
    let names_no_zone = matches!(report.cronjob.pattern, Ok((_, None)));
    (names_no_zone && !(is_rhythm && is_every_day)).then(|| {
        Finding::new(
            Check::NoTimeZone,
            "With no timeZone, the schedule is read in the zone of the cluster's controller, which is usually UTC.",
            "Set spec.timeZone to the zone that you mean, such as UTC or Europe/Paris.",
        )
    })
}
