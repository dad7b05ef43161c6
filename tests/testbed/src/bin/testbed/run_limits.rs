//! Plays years of seeded durations to the ledger, and compares the limit that follows the job with the wide one.
//!
//! A hang is noticed when the limit passes, so the limit is the time to notice one. A false page is a success that took
//! longer than its limit. The wide limit is the one in the success deadline.

use cronjob_exporter::ledger::{Config, Ledger, Scope};
use cronjob_exporter::model::{CronJob, CronJobRef, Ending, Name, Observation, Run, SlotHint, Uid};
use cronjob_exporter::schedule::Zones;
use cronjob_exporter::time::{DAY, Date, MINUTE, Seconds, Time, YEAR, brief};
use fastrand::Rng;
use jiff::civil::Weekday;
use jiff::tz::TimeZone;

const SCOPE: Scope = Scope(0);
const START: Time = Time::from_unix(1_798_761_600);
const FIRST_MONTH: Seconds = 31 * DAY;

/// A schedule, the range of its jobs' median durations in seconds, and how many jobs are played for a year.
const FLEETS: [(&str, (f64, f64), u64); 4] = [
    ("* * * * *", (2.0, 10.0), 1),
    ("0 * * * *", (10.0, 300.0), 20),
    ("0 3 * * *", (20.0, 2400.0), 500),
    ("0 3 * * 0", (60.0, 3600.0), 500),
];

#[derive(Clone, Copy, Debug)]
enum Shape {
    Steady,
    HeavyTailed,
    /// Four times as long on Sundays.
    WeeklyPeak,
    /// Ten times as long on the last day of a month.
    MonthEndPeak,
    /// Four times as long after a year.
    Growing,
}

impl Shape {
    /// Log-normal around the median.
    fn duration(self, median: f64, slot: Time, random: &mut Rng) -> Seconds {
        let date = Date::of(slot, &TimeZone::UTC).civil();
        let (sigma, factor) = match self {
            Self::HeavyTailed => (0.7, 1.0),
            Self::WeeklyPeak if date.weekday() == Weekday::Sunday => (0.15, 4.0),
            Self::MonthEndPeak if date == date.last_of_month() => (0.15, 10.0),
            Self::Growing => (0.15, 4_f64.powf((slot - START) as f64 / YEAR as f64)),
            Self::Steady | Self::WeeklyPeak | Self::MonthEndPeak => (0.15, 1.0),
        };
        let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos();
        (median * factor * (sigma * normal).exp()).ceil() as Seconds
    }
}

/// Of one kind of limit, after each job's first month.
#[derive(Default)]
struct Score {
    limits: Vec<Seconds>,
    false_pages: u64,
}

pub fn run() {
    println!("| Schedule | Durations | Hang noticed after, wide | Learnt | False pages a year, wide | Learnt |");
    println!("| --- | --- | --- | --- | --- | --- |");
    for (schedule, (least, most), jobs) in FLEETS {
        for shape in [Shape::Steady, Shape::HeavyTailed, Shape::WeeklyPeak, Shape::MonthEndPeak, Shape::Growing] {
            let (mut scores, mut random) = (<[Score; 2]>::default(), Rng::with_seed(1));
            for _ in 0..jobs {
                play(schedule, shape, least * (most / least).powf(random.f64()), &mut random, &mut scores);
            }
            let [wide, learnt] = scores.map(|mut score| {
                let middle = score.limits.len() / 2;
                let median = *score.limits.select_nth_unstable(middle).1;
                (brief(median - median % MINUTE), score.false_pages as f64 / jobs as f64)
            });
            println!("| `{schedule}` | {shape:?} | {} | {} | {:.3} | {:.3} |", wide.0, learnt.0, wide.1, learnt.1);
        }
    }
}

fn play(schedule: &str, shape: Shape, median: f64, random: &mut Rng, scores: &mut [Score; 2]) {
    let cronjob = CronJob::new(Uid(1), Name::new("default", "job"), START, schedule, Some("UTC"), &Zones::default());
    let (slots, grace) = (cronjob.schedule(&TimeZone::UTC, START).unwrap(), cronjob.settings.grace);
    let mut ledger = Ledger::new(Config::default());
    ledger.observe(SCOPE, Observation::CronJob(Box::new(cronjob)), START);
    for slot in slots.slots(START).take_while(|&slot| slot < START + FIRST_MONTH + YEAR) {
        ledger.advance(SCOPE, slot - 1);
        ledger.take_events();
        let report = ledger.reports().remove(0);
        let due_slot = slots.next(report.last_success.unwrap_or(START)).unwrap();
        let limits = [report.success_deadline.unwrap() - due_slot - grace, report.run_limit.unwrap().seconds];
        let duration = shape.duration(median, slot, random);
        for (score, limit) in scores.iter_mut().zip(limits).filter(|_| slot >= START + FIRST_MONTH) {
            score.limits.push(limit);
            score.false_pages += u64::from(duration > limit);
        }
        let run = Run {
            uid: Uid(slot.unix() as u64),
            created: slot,
            active_since: slot,
            slot_hint: SlotHint::Annotation(slot),
            ending: Some(Ending::Succeeded(slot + duration)),
            ..Run::default()
        };
        ledger.observe(SCOPE, Observation::Run(CronJobRef::Uid(Uid(1)), run), slot + duration);
    }
}
