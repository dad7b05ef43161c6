//! The commands on files of many shapes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use testbed::api::text;
use testbed::fleet::Fleet;

use super::{heading, median_millis, row};

pub fn run(binary: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let medium = Fleet { seed: 7, ..Fleet::of(2000) };
    let inputs = [
        ("10 CronJobs", "yaml", Fleet::of(10)),
        ("2,000 CronJobs", "yaml", medium.clone()),
        ("2,000 CronJobs", "json", medium.clone()),
        (
            "2,000, every minute, in many zones",
            "json",
            Fleet { seed: 8, every_minute: true, many_zones: true, ..medium.clone() },
        ),
        (
            "2,000, long names, 1,000 namespaces",
            "json",
            Fleet { seed: 9, long_names: true, namespaces: 1000, ..medium },
        ),
        ("1 CronJob with 10,000 Jobs", "json", Fleet { jobs_each: 10_000, every_minute: true, ..Fleet::of(1) }),
        ("16,000 CronJobs", "json", Fleet { seed: 10, ..Fleet::of(16_000) }),
    ];
    heading("Commands on files, ms", &["Input", "MB", "`status`", "`metrics`", "`check`", "`explain`"]);
    for (label, format, fleet) in inputs {
        let path = folder.path().join(format!("input.{format}"));
        write(&fleet, format, &path).unwrap();
        let first = fleet.cronjob(0);
        let target = format!("{}/{}", text(&first, "/metadata/namespace"), text(&first, "/metadata/name"));
        let times = [&["status"][..], &["metrics"], &["check"], &["explain", &target]].map(|words| {
            let run = || {
                assert!(
                    Command::new(binary)
                        .args(words)
                        .arg("-f")
                        .arg(&path)
                        .stdout(Stdio::null())
                        .status()
                        .unwrap()
                        .code()
                        < Some(2)
                )
            };
            format!("{:.0}", median_millis(3, run))
        });
        let size = format!("{:.1}", path.metadata().unwrap().len() as f64 / 1e6);
        row(&format!("{label}, {}", format.to_uppercase()), [size].into_iter().chain(times));
    }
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
