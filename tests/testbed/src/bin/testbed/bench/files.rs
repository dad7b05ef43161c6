//! The commands on files of many shapes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use testbed::api::text;
use testbed::fleet::Fleet;

use super::{Table, median_millis};

const COMMANDS: [&str; 7] = ["status", "metrics", "check", "explain", "runs", "report", "schedule"];
/// A command is timed three times on a smaller file, and once on a larger one.
const SMALL_BYTES: u64 = 1 << 20;

pub fn run(binary: &Path, cronjobs: usize) -> Table {
    let folder = tempfile::tempdir().unwrap();
    let medium = Fleet { seed: 7, ..Fleet::of(cronjobs / 10) };
    let inputs = [
        ("", "yaml", Fleet::of(10)),
        ("", "yaml", Fleet { cronjobs: cronjobs / 25, ..medium.clone() }),
        ("", "json", medium.clone()),
        (
            ", every minute, in many zones",
            "json",
            Fleet { seed: 8, every_minute: true, many_zones: true, ..medium.clone() },
        ),
        (", long names, a namespace each", "json", Fleet { seed: 9, long_names: true, namespaces: cronjobs, ..medium }),
        ("", "json", Fleet { jobs_each: cronjobs / 2, every_minute: true, ..Fleet::of(1) }),
        ("", "json", Fleet { seed: 10, ..Fleet::of(cronjobs) }),
    ];
    let mut table = Table::new("Commands on files, ms", &[&["Input", "MB"][..], &COMMANDS].concat());
    for (shape, format, fleet) in inputs {
        let path = folder.path().join(format!("input.{format}"));
        write(&fleet, format, &path).unwrap();
        let (first, bytes) = (fleet.cronjob(0), path.metadata().unwrap().len());
        let target = format!("{}/{}", text(&first, "/metadata/namespace"), text(&first, "/metadata/name"));
        let times = COMMANDS.map(|name| {
            let mut command = Command::new(binary);
            command.arg(name).args((name == "explain").then_some(&target)).arg("-f").arg(&path).stdout(Stdio::null());
            let run = || assert!(command.output().unwrap().status.code() < Some(2), "{name}");
            format!("{:.0}", median_millis(if bytes < SMALL_BYTES { 3 } else { 1 }, run))
        });
        let (cronjobs, jobs) = (fleet.cronjobs, fleet.cronjobs * fleet.jobs_each);
        let label = format!("{cronjobs} CronJobs and {jobs} Jobs{shape}, {}", format.to_uppercase());
        table.row(&label, [format!("{:.1}", bytes as f64 / 1e6)].into_iter().chain(times));
    }
    table
}

/// One `List`, indented as kubectl does.
fn write(fleet: &Fleet, format: &str, path: &Path) -> anyhow::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    if format == "yaml" {
        writeln!(file, "apiVersion: v1\nitems:")?;
        for object in fleet.objects() {
            write!(file, "{}", serde_saphyr::to_string(&[object])?)?;
        }
        writeln!(file, "kind: List")?;
    } else {
        write!(file, r#"{{"apiVersion": "v1", "items": ["#)?;
        for (index, object) in fleet.objects().enumerate() {
            write!(
                file,
                "{}{}",
                if index == 0 { "" } else { ",\n" },
                serde_json::to_string_pretty(&object)?.replace("  ", "    ")
            )?;
        }
        writeln!(file, r#"], "kind": "List"}}"#)?;
    }
    Ok(file.flush()?)
}
