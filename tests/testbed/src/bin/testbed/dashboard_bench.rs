//! The overview dashboard's queries, on a backfilled day of every metric that they read.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::dashboards::{Dashboard, queries_of};
use testbed::process::{self, tool};
use testbed::prometheus::Prometheus;
use testbed::unix_now;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const BLOCK: i64 = 2 * HOUR;
const SCRAPE_INTERVAL: usize = 30;
const PERIODS: [i64; 4] = [300, HOUR, HOUR, DAY];
/// One CronJob in so many has a problem all day, and as many others retry and lose Pods.
const TROUBLED_ONE_IN: usize = 20;
/// Grafana asks for a point for each pixel, unless the panel says otherwise.
const PANEL_WIDTH: i64 = 1000;
const RUNS: usize = 5;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 1000)]
    cronjobs: usize,
}

pub fn run(options: &Options) {
    let folder = tempfile::tempdir().unwrap();
    let end = unix_now() / BLOCK * BLOCK;
    for start in (end - DAY..end).step_by(BLOCK as usize) {
        backfill(folder.path(), options.cronjobs, start);
    }
    // Compaction would compete with the queries.
    let prometheus = Prometheus::start_in(folder, &json!({}), &["--storage.tsdb.max-block-duration=2h"]);

    println!("A day of {} CronJobs, scraped every {SCRAPE_INTERVAL} s. Median of {RUNS}.\n", options.cronjobs);
    println!("| Query | All, ms | One team, ms | Series |\n| --- | --- | --- | --- |");
    let overview = |range, step| Dashboard::open("overview", [".*"; 3], range, step).ending_at(end - 1);
    let mut slowest = [Duration::ZERO; 2];
    for panel in overview(DAY, 0).panels() {
        let (range, step) = range_and_step(panel);
        let views = [".*", "team-0"].map(|team| overview(range, step).filtered_by("label_team", team));
        for (name, target) in queries_of(panel) {
            let [all, team] = views.each_ref().map(|view| median_time(|| view.run(&prometheus, target)));
            let series = views[0].run(&prometheus, target).len();
            println!("| {name} | {} | {} | {series} |", all.as_millis(), team.as_millis());
            slowest = [slowest[0].max(all), slowest[1].max(team)];
        }
    }
    println!("| The slowest | {} | {} | |", slowest[0].as_millis(), slowest[1].as_millis());
}

/// What Grafana asks for when the dashboard shows the last day.
fn range_and_step(panel: &Value) -> (i64, i64) {
    let seconds = |field: &str| Some(panel[field].as_str()?.parse::<jiff::SignedDuration>().unwrap().as_secs());
    let range = seconds("timeFrom").unwrap_or(DAY);
    let points = panel["maxDataPoints"].as_i64().unwrap_or(PANEL_WIDTH);
    (range, (range / points).max(seconds("interval").unwrap_or(1)))
}

fn median_time<T>(work: impl Fn() -> T) -> Duration {
    let mut times = [(); RUNS].map(|()| {
        let start = Instant::now();
        work();
        start.elapsed()
    });
    times.sort();
    times[RUNS / 2]
}

/// One block at a time, since promtool reads its whole input for each.
fn backfill(folder: &Path, cronjobs: usize, start: i64) {
    let mut file = BufWriter::new(File::create(folder.join("samples")).unwrap());
    let mut series = |metric: &str, labels: &str, value: &dyn Fn(i64) -> i64| {
        let name = format!(r#"cronjob_{metric}{{cluster="a",job="exporter",instance="pod"{labels}}}"#);
        for time in (start..start + BLOCK).step_by(SCRAPE_INTERVAL) {
            writeln!(file, "{name} {} {time}", value(time)).unwrap();
        }
    };
    series("exporter_synced", "", &|_| 1);
    for index in 0..cronjobs {
        let mut series = |metric: &str, labels: &str, value: &dyn Fn(i64) -> i64| {
            series(metric, &format!(r#",namespace="ns-{}",cronjob="job-{index}"{labels}"#, index % 50), value)
        };
        let (period, failing) = (PERIODS[index % PERIODS.len()], index % TROUBLED_ONE_IN == 0);
        series("info", &format!(r#",severity="warning",label_team="team-{}""#, index % 11), &|_| 1);
        series("healthy", "", &|_| (!failing).into());
        series("success_ratio", "", &|_| (!failing).into());
        series("active_runs", "", &|time| (time % period < 60).into());
        series("last_success_timestamp_seconds", "", &|time| time / period * period);
        series("next_schedule_timestamp_seconds", "", &|time| (time / period + 1) * period);
        for (outcome, happens) in [("succeeded", !failing), ("failed", failing), ("missed", false)] {
            series("runs_total", &format!(r#",outcome="{outcome}""#), &|time| time / period * i64::from(happens));
        }
        if failing {
            series("problem", r#",problem="failing",reason="BackoffLimitExceeded",cause="OOMKilled""#, &|_| 1);
        }
        if index % TROUBLED_ONE_IN == 1 {
            series("retries_total", "", &|time| time / period);
            series("pod_disruptions_total", r#",reason="EvictionByEvictionAPI""#, &|time| time / period);
        }
    }
    writeln!(file, "# EOF").unwrap();
    file.flush().unwrap();
    let arguments = ["tsdb", "create-blocks-from", "openmetrics", "samples", "data"];
    process::run(tool("promtool").current_dir(folder).args(arguments), "");
}
