#![no_main]

use cronjob_exporter::time::{exact, parse_duration, parse_go_duration};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(seconds) = parse_duration(text) {
        assert_eq!(parse_duration(&exact(seconds)), Ok(seconds));
        assert!(parse_go_duration(text).is_none_or(|go| go == seconds));
    }
});
