#![no_main]

use cronjob_exporter::schedule::{Schedule, Zones};
use cronjob_exporter::time::{DAY, Time};

const ZONES: [&str; 6] =
    ["UTC", "Africa/Cairo", "America/Santiago", "Australia/Lord_Howe", "Pacific/Chatham", "Pacific/Apia"];

libfuzzer_sys::fuzz_target!(|input: (u8, i64, &str)| {
    let (zone, after, text) = input;
    let Ok((pattern, Some(zone))) = Zones::default().resolve(text, Some(ZONES[usize::from(zone) % ZONES.len()])) else {
        return;
    };
    let (schedule, after) = (Schedule { pattern, zone, anchor: Time::EPOCH }, Time::from_unix(after));
    assert!(!schedule.to_string().is_empty());
    let walked: Vec<Time> = schedule.slots(after).take_while(|&slot| slot <= after + 2 * DAY).take(300).collect();
    assert!(walked.first().is_none_or(|&first| first > after) && walked.is_sorted_by(|a, b| a < b));
    assert_eq!(schedule.span(after, walked.last().copied().unwrap_or(after)).count, walked.len() as u64);
});
