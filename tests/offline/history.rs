//! `runs`, `report` and `schedule`, on files.

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::support::{NOW, assert_has, manifest, read, run};

/// A CronJob that runs at 06:00 UTC, with a Job for each of its last days. `runs` ends today, and has the seconds that
/// each took, below zero if it failed.
pub fn daily(name: &str, team: &str, runs: &[i64]) -> Vec<Value> {
    let (namespace, short) = name.split_once('/').unwrap();
    let today: Timestamp = "2027-01-12T06:00:00Z".parse().unwrap();
    let cronjob = json!({
        "apiVersion": "batch/v1", "kind": "CronJob", "spec": { "schedule": "0 6 * * *" },
        "metadata": {
            "namespace": namespace, "name": short, "uid": format!("{name}-{team}"), "labels": { "team": team },
            "creationTimestamp": "2026-01-01T00:00:00Z",
        },
        "status": { "lastScheduleTime": today },
    });
    let jobs = runs.iter().rev().zip(0_i64..).map(|(&seconds, age)| {
        let slot = today - (24 * age).hours();
        let end = slot + seconds.abs().seconds();
        let condition = match seconds {
            0.. => json!({ "type": "Complete", "status": "True", "lastTransitionTime": end }),
            _ => json!({ "type": "Failed", "status": "True", "reason": "DeadlineExceeded", "lastTransitionTime": end }),
        };
        json!({
            "apiVersion": "batch/v1", "kind": "Job",
            "metadata": {
                "namespace": namespace, "name": format!("{short}-{}", slot.as_second() / 60), "creationTimestamp": slot,
                "uid": format!("{name}-{age}"),
                "ownerReferences": [{ "kind": "CronJob", "name": short, "uid": cronjob["metadata"]["uid"] }],
            },
            "status": { "startTime": slot, "completionTime": (seconds >= 0).then_some(end), "conditions": [condition] },
        })
    });
    jobs.chain([cronjob.clone()]).collect()
}

pub fn file(cronjobs: &[Vec<Value>]) -> String {
    Value::from(cronjobs.concat()).to_string()
}

/// These fields of each row, as one line of text.
pub fn columns(rows: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let line = |row: &Value| fields.iter().map(|field| cell(&row[field])).collect::<Vec<_>>().join(" ");
    rows.as_array().unwrap_or_else(|| panic!("no rows: {rows}")).iter().map(line).collect()
}

#[track_caller]
fn answer(arguments: &[&str], input: &str) -> Value {
    let output = run(&[arguments, &["-o", "json"]].concat(), input);
    assert_eq!(output.code, 0, "{}", output.errors);
    serde_json::from_str(&output.out).unwrap()
}

fn scheduled(schedules: &[(&str, &str)]) -> String {
    Value::from_iter(schedules.iter().map(|(name, schedule)| manifest(name, json!({ "schedule": schedule }))))
        .to_string()
}

#[test]
fn the_manual_shows_what_the_commands_print() {
    for command in
        ["runs --since 5h", "report --since 2d --by namespace", "schedule --from 2027-01-13T05:00:00Z --until 2h"]
    {
        let printed = run(&command.split(' ').collect::<Vec<_>>(), read("examples/cluster.yaml")).out;
        assert_has(&read("docs/history.md"), &[&format!("$ cronjob-exporter {command}\n{printed}```")]);
    }
}

#[test]
fn a_run_has_its_whole_record() {
    let arguments = ["runs", "--outcome", "failed", "--logs-url", "https://logs.example/{job}", "--cluster-name", "eu"];
    let runs = answer(&arguments, &read("examples/cluster.yaml"));
    let fields =
        ["cluster", "namespace", "cronjob", "job", "slot", "started", "ended", "outcome", "reason", "attempts"];
    assert_eq!(
        columns(&runs["runs"], &fields),
        [
            "eu billing invoices invoices-29995560 2027-01-12T06:00:00Z 2027-01-12T06:00:00Z 2027-01-12T06:04:31Z failed \
          BackoffLimitExceeded 1"
        ]
    );
    assert_eq!(
        columns(&runs["runs"], &["cause", "exit_code", "container", "logs_url", "id"]),
        ["OOMKilled 137 main https://logs.example/invoices-29995560 billing/invoices/1799733600"]
    );
}

#[test]
fn runs_are_newest_first_and_any_overlap_with_the_window_counts() {
    let input = file(&[daily("a/slow", "x", &[60, -7200, 60]), daily("b/quick", "x", &[-5, 5, 5])]);
    let runs =
        |arguments: &[&str]| columns(&answer(&[&["runs"], arguments].concat(), &input)["runs"], &["cronjob", "slot"]);
    assert_eq!(
        runs(&["--since", "2027-01-11T07:00:00Z"]),
        ["slow 2027-01-12T06:00:00Z", "quick 2027-01-12T06:00:00Z", "slow 2027-01-11T06:00:00Z"]
    );
    assert_eq!(runs(&["--since", "3d", "--until", "2027-01-11T06:00:00Z", "-n", "b"]), ["quick 2027-01-10T06:00:00Z"]);
    assert_eq!(runs(&["--since", "2027-01-11", "--until", "2027-01-11", "-n", "b"]), ["quick 2027-01-11T06:00:00Z"]);
    assert_eq!(
        runs(&["--since", "3d", "--outcome", "failed"]),
        ["slow 2027-01-11T06:00:00Z", "quick 2027-01-10T06:00:00Z"]
    );
}

#[test]
fn the_newest_miss_and_an_active_run_are_listed_and_the_report_agrees() {
    let input = read("examples/cluster.yaml");
    let runs = answer(&["runs", "--outcome", "missed,active"], &input);
    assert_eq!(
        columns(&runs["runs"], &["cronjob", "outcome", "slot"])[..3],
        [
            "reindex missed 2027-01-12T10:00:00Z",
            "train active 2027-01-12T09:00:00Z",
            "reindex missed 2027-01-12T09:00:00Z"
        ]
    );
    assert_eq!(runs["total"], 5);
    assert_eq!(columns(&answer(&["report", "-n", "search"], &input)["rows"], &["missed"]), ["4"]);
}

#[test]
fn a_run_that_hangs_stays_listed_however_many_slots_it_has_blocked() {
    let mut objects = daily("a/b", "x", &[1]);
    objects[0]["status"] = json!({ "startTime": "2027-01-12T06:00:00Z", "active": 1, "ready": 1 });
    objects[1]["spec"] = json!({ "schedule": "* * * * *", "concurrencyPolicy": "Forbid" });
    let runs = answer(&["runs", "--since", "1h", "--outcome", "active"], &file(&[objects]));
    assert_eq!(columns(&runs["runs"], &["job", "started"]), ["b-29995560 2027-01-12T06:00:00Z"]);
}

#[test]
fn runs_says_where_the_window_reaches_past_what_is_kept() {
    let mut days = [60; 40];
    days[5] = -60;
    let (long, short) = (file(&[daily("a/long", "x", &days)]), file(&[daily("a/short", "x", &[60; 3])]));
    let all = answer(&["runs", "--since", "39d"], &long);
    assert_eq!(all["total"], 21);
    assert_has(&all["notices"].to_string(), &["past what is kept for a/long: the last 20"]);
    assert_eq!(answer(&["runs", "--since", "10d"], &long)["notices"], json!([]));
    assert_eq!(answer(&["runs", "--since", "3d"], &short)["notices"], json!([]));
    assert_has(
        &run(&["runs", "--since", "4d"], &short).out,
        &["Note: The window reaches past what is kept for a/short"],
    );
    assert_has(&run(&["runs", "--since", "4d", "-o", "csv"], &short).errors, &["nobody was watching"]);
}

#[test]
fn a_groups_rate_is_that_of_all_its_runs() {
    let input =
        file(&[daily("a/one", "red", &[-1, 10]), daily("a/two", "blue", &[30; 8]), daily("b/three", "red", &[20; 2])]);
    let fields =
        ["group", "cronjobs", "succeeded", "failed", "success_rate", "mean_duration_seconds", "max_duration_seconds"];
    let by = |group| columns(&answer(&["report", "--by", group], &input)["rows"], &fields);
    assert_eq!(by("namespace"), ["a 2 9 1 0.9 27 30", "b 1 2 0 1.0 20 20"]);
    assert_eq!(by("label:team"), ["blue 1 8 0 1.0 30 30", "red 2 3 1 0.75 16 20"]);
    assert_eq!(by("label:other"), ["null 3 11 1 0.9166666666666666 26 30"]);
    assert_has(&run(&["report", "--by", "label:other"], &input).out, &["(none)", "91.6%"]);
}

#[test]
fn the_trend_compares_the_later_half_of_the_days_with_the_earlier() {
    let input = file(&[
        daily("a/grows", "x", &[100, 100, -1, 150, 150]),
        daily("a/new", "x", &[9000; 3]),
        daily("a/shrinks", "x", &[100, 100, 100, 75, 75, 75]),
    ]);
    let trends = |by| columns(&answer(&["report", "--by", by], &input)["rows"], &["duration_trend"]);
    assert_eq!(trends("cronjob"), ["0.5", "null", "-0.25"]);
    assert_eq!(trends("namespace"), ["0.125"]);
}

#[test]
fn a_day_that_nobody_observed_says_so() {
    let input = file(&[daily("a/b", "x", &[-60, 60])]);
    let report = answer(&["report", "--since", "3d", "--daily"], &input);
    assert_eq!(
        columns(&report["rows"], &["date", "succeeded", "failed", "success_rate", "coverage"]),
        [
            "2027-01-09 0 0 null unobserved",
            "2027-01-10 0 0 null unobserved",
            "2027-01-11 0 1 0.0 partial",
            "2027-01-12 1 0 1.0 partial"
        ]
    );
    let text = run(&["report", "--since", "3d", "--daily"], &input).out;
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(text.lines().nth(1).map(words).unwrap(), "a/b 2027-01-09 - - - - - - - not observed");
}

#[test]
fn a_day_is_one_in_the_cronjobs_zone() {
    let mut objects = daily("a/b", "x", &[-60, 60]);
    objects[2]["spec"] = json!({ "schedule": "0 22 * * *", "timeZone": "America/Los_Angeles" });
    let report = answer(&["report", "--since", "2027-01-10", "--until", "2027-01-11", "--daily"], &file(&[objects]));
    assert_eq!(columns(&report["rows"], &["date", "succeeded", "failed"]), ["2027-01-10 0 1", "2027-01-11 1 0"]);
}

#[test]
fn a_report_reaches_neither_past_what_is_kept_nor_before_the_creation() {
    let report =
        answer(&["report", "--since", "36500d", "--daily", "--history-days", "7"], &file(&[daily("a/b", "x", &[1])]));
    assert_eq!((&report["since"], &report["total"]), (&json!("2027-01-05"), &json!(8)));
    assert_has(&report["notices"].to_string(), &["past what is kept, which is the last 7 days"]);
    assert_eq!(
        columns(&answer(&["report", "--daily"], &scheduled(&[("new", "@daily")]))["rows"], &["date"]),
        ["2027-01-12"]
    );
}

#[test]
fn the_schedule_has_each_slot_of_the_window_and_its_busiest_minutes() {
    let mut objects = daily("a/timed", "x", &[600]);
    objects.push(manifest("half", json!({ "schedule": "*/30 * * * *" })));
    objects.push(manifest("india", json!({ "schedule": "30 11 * * *", "timeZone": "Asia/Kolkata" })));
    objects.push(manifest("paused", json!({ "schedule": "* * * * *", "suspend": true })));
    let arguments = ["schedule", "--from", "2027-01-16T06:00:00Z", "--until", "1h"];
    let schedule = answer(&arguments, &file(&[objects.clone()]));
    assert_eq!(
        columns(&schedule["slots"], &["slot", "cronjob", "usual_duration_seconds"]),
        [
            "2027-01-16T06:00:00Z timed 600",
            "2027-01-16T06:00:00Z half null",
            "2027-01-16T06:00:00Z india null",
            "2027-01-16T06:30:00Z half null"
        ]
    );
    assert_has(
        &run(&arguments, file(&[objects])).out,
        &["Busiest minutes:\n  2027-01-16 06:00 UTC  3 CronJobs\nNote: Left out as suspended: default/paused."],
    );
}

#[test]
fn a_schedule_without_end_is_cut_short_and_says_so() {
    let schedule = answer(&["schedule", "--until", "366d"], &scheduled(&[("eager", "@every 1s"), ("rare", "@yearly")]));
    assert_eq!(schedule["total"], 10_081);
    assert_eq!(schedule["slots"][10_080]["slot"], "2028-01-01T00:00:00Z");
    assert_has(&schedule["notices"].to_string(), &["Only the first 10080 slots are listed for default/eager"]);

    let names: Vec<String> = (0..30).map(|index| format!("job-{index}")).collect();
    let crowd = scheduled(&names.iter().map(|name| (name.as_str(), "* * * * *")).collect::<Vec<_>>());
    let output = run(&["schedule", "--until", "7d", "-o", "csv"], crowd);
    assert_eq!(output.out.lines().count(), 250_001);
    assert_has(&output.errors, &["Only the first 250000 of 302400 slots"]);
}

#[test]
fn unusable_windows_are_refused() {
    for (arguments, cause) in [
        (&["schedule", "--until", "367d"][..], "limit of 366 days"),
        (&["schedule", "--from", "2027-02-01", "--until", NOW], "the window is empty"),
        (&["runs", "--since", "1h", "--until", "2h"], "the window is empty"),
        (&["report", "--since", "2028-01-01"], "the window is empty"),
        (&["runs", "--since", "yesterday"], "such as 12h"),
        (&["runs", "--outcome", "sad"], "succeeded, failed"),
        (&["report", "--by", "team"], "label:KEY"),
        (&["report", "--by", "label:a b"], "not a label key"),
    ] {
        let output = run(arguments, read("examples/cluster.yaml"));
        assert_eq!((output.code, output.out.as_str()), (2, ""), "{arguments:?}");
        assert_has(&output.errors, &[cause]);
    }
}

#[test]
fn users_text_stays_text_in_a_spreadsheet_and_a_terminal() {
    let input = file(&[daily("a/=cmd\u{1b}[2J", "@team", &[60])]);
    for command in [&["runs"][..], &["report"], &["schedule"]] {
        let csv = run(&[command, &["-o", "csv"]].concat(), &input).out;
        assert_has(&csv, &["namespace,cronjob,", "\na,'=cmd\u{fffd}[2J,"]);
        assert_has(&run(command, &input).out, &["a/=cmd\u{fffd}[2J"]);
    }
    assert_has(&run(&["report", "--by", "label:team", "-o", "csv"], &input).out, &["\n'@team,1,1,0,"]);
}
