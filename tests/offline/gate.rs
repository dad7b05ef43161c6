//! `check` as a gate on a repository: its files, its lines and its outputs.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{NOW, Output, assert_has, exporter, output, read, run};

const SOUND: &str = "\
apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
spec:
  schedule: '0 * * * *'
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: report:1
";

fn risky(name: &str) -> String {
    SOUND.replace("0 * * * *", "*/45 * * * *").replace("name: report", &format!("name: {name}"))
}

fn repository(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn run_in(folder: &Path, arguments: &[&str]) -> Output {
    output(exporter(arguments).args(["-f", ".", "--at", NOW]).current_dir(folder), "")
}

/// `file:line id` for each finding, and `file text` for each note.
fn places(printed: &Output) -> [Vec<String>; 2] {
    let outcome: Value = serde_json::from_str(&printed.out).unwrap_or_else(|_| panic!("{}", printed.errors));
    let all = |key: &str| outcome[key].as_array().unwrap().iter();
    let findings = all("findings").map(|found| format!("{}:{} {}", found["file"], found["line"], found["id"]));
    let notes = all("notes").map(|note| format!("{} {}", note["file"], note["text"]));
    [findings.map(|text| text.replace('"', "")).collect(), notes.map(|text| text.replace('"', "")).collect()]
}

/// They are model-written, after public bug reports.
#[test]
fn the_field_cases_pass() {
    let cases: Value = serde_json::from_str(&read("tests/data/check/expected.json")).unwrap();
    for (name, case) in cases.as_object().unwrap() {
        let file = format!("tests/data/check/{}", case["file"].as_str().unwrap());
        let printed = output(&mut exporter(&["check", "-f", &file, "--at", NOW]), "");
        let text = printed.out + &printed.errors;
        let parts = |key: &str| case[key].as_array().into_iter().flatten().map(|part| part.as_str().unwrap());
        assert_has(&text, &Vec::from_iter(parts("says")));
        assert_eq!(parts("never_says").find(|part| text.contains(part)), None, "{name}");
        assert_eq!(printed.code, case["exit"], "{name}: {text}");
    }
}

#[test]
fn no_file_of_a_folder_stops_the_others() {
    let helm = format!("{{{{- if .Values.enabled }}}}\n{SOUND}{{{{- end }}}}\n");
    let folder = repository(&[
        ("app/job.yaml", &risky("app")),
        (".k8s/job.YML", &risky("hidden")),
        ("broken.yaml", &SOUND.replace("'0 * * * *'", "*/5 * * * *")),
        ("two.yaml", &format!("{SOUND}  concurrencyPolicy: forbid\n---\n{}", risky("second"))),
        ("chart/templates/job.yaml", &helm),
        ("chart/templates/name.yaml", &SOUND.replace("name: report", "name: {{ .Release.Name }}")),
        ("ansible/job.yaml", &SOUND.replace("report:1", "{{ image }}:1")),
        ("sed/job.yaml", &SOUND.replace("image: report:1", "REPORT_IMAGE\n              tty: true")),
        ("chart/templates/pod.yaml", "kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n"),
        ("chart/values.yaml", "kind: CronJob\nschedule: '@daily'\njobTemplate: {}\n"),
        ("commented.yaml", "# kind: CronJob\n# schedule: '@daily'\n[: }"),
        ("tsconfig.json", "{\n  // strict\n  \"kind\": \"job\"\n}"),
        ("nomad.yaml", "kind: job\n"),
        ("empty.yaml", ""),
        ("binary.json", "\0\u{1}"),
        (".gitignore", "build/\n*.local.yaml\n"),
        ("build/job.yaml", &risky("built")),
        ("app/mine.local.yaml", &risky("mine")),
    ]);
    let printed = run_in(folder.path(), &["check", "-o", "json"]);
    let [findings, notes] = places(&printed);
    let expected = [
        "broken.yaml:6 unreadable",
        "two.yaml:15 unreadable",
        ".k8s/job.YML:6 misleading-step",
        "app/job.yaml:6 misleading-step",
        "two.yaml:22 misleading-step",
    ];
    assert_eq!((printed.code, findings), (1, expected.map(String::from).into()));
    assert_has(&printed.out, &["put the schedule in quotes"]);
    let expected = [
        "ansible/job.yaml a template: render it first",
        "chart/templates/job.yaml a Helm template: render it first",
        "chart/templates/name.yaml a Helm template: render it first",
        "sed/job.yaml a template: render it first",
    ];
    assert_eq!(notes, expected);

    let status = run_in(folder.path(), &["status"]);
    assert_eq!((status.code, status.out.lines().count()), (0, 4));
    assert_has(&status.errors, &["broken.yaml: line 6", "job.yaml: a Helm template"]);

    let named = run(&["check"], &helm);
    assert_eq!(named.code, 2);
    assert_has(&named.errors, &["a Helm template: render it first"]);
    assert_eq!(run_in(repository(&[("job.yaml", &helm)]).path(), &["check"]).code, 0);
}

#[test]
fn a_gitignore_above_the_folder_counts_only_within_its_repository() {
    let folder =
        repository(&[(".gitignore", "old.yaml\n"), ("deploy/old.yaml", &risky("old")), ("deploy/new.yaml", SOUND)]);
    assert_eq!(run_in(&folder.path().join("deploy"), &["check"]).code, 1);
    std::fs::create_dir(folder.path().join(".git")).unwrap();
    assert_eq!(run_in(&folder.path().join("deploy"), &["check"]).code, 0);
}

#[test]
fn a_kustomization_may_supply_what_a_manifest_lacks() {
    let partial = SOUND.replace("          restartPolicy: Never\n", "");
    let folder = repository(&[
        ("plain/job.yaml", &partial),
        ("overlay/patches/job.yaml", &partial),
        ("overlay/kustomization.yaml", ""),
    ]);
    assert_eq!(places(&run_in(folder.path(), &["check", "-o", "json"]))[0], ["plain/job.yaml:10 restart-policy"]);
}

#[test]
fn input_with_no_document_exits_2_and_an_empty_list_does_not() {
    for command in ["check", "status"] {
        for input in ["", "\n", "---\n# Source: chart/templates/job.yaml\n---\n"] {
            let printed = run(&[command], input);
            assert_eq!(printed.code, 2, "{input:?}");
            assert_has(&printed.errors, &["standard input", "empty"]);
        }
        assert_eq!(run(&[command], "apiVersion: v1\nitems: []\nkind: List\n").code, 0);
    }
}

#[test]
fn cronjobs_in_wrappers_are_read_and_references_to_them_are_not() {
    let cronjob: Value = serde_saphyr::from_str(&risky("wrapped")).unwrap();
    let reference = json!({ "apiVersion": "batch/v1", "kind": "CronJob", "name": "other" });
    for wrapper in [
        json!({ "kind": "Template", "objects": [cronjob, reference] }),
        json!({ "kind": "SelectorSyncSet", "spec": { "target": reference, "resources": [cronjob] } }),
        json!({ "kind": "List", "items": [{ "kind": "List", "items": [cronjob] }] }),
        json!({ "extraObjects": [cronjob] }),
    ] {
        assert_has(&run(&["check"], wrapper.to_string()).out, &["default/wrapped: misleading-step", "checked: 1."]);
    }
}

#[test]
fn each_finding_has_the_line_of_its_field_in_yaml_and_in_json() {
    let yaml = format!(
        "{}              env: [{{name: DEBUG, value: no}}]\n              volumeMount: []\n",
        risky("report").replace("Never", "Always")
    );
    let json = format!("{:#}", serde_saphyr::from_str::<Value>(&yaml).unwrap());
    for text in [format!("# A comment\n---\n{yaml}"), yaml.replace('\n', "\r\n"), json] {
        let outcome: Value = serde_json::from_str(&run(&["check", "-o", "json"], &text).out).unwrap();
        let line = |found: &Value| text.lines().nth(found["line"].as_u64().unwrap() as usize - 1).unwrap();
        let lines: Vec<&str> = outcome["findings"].as_array().unwrap().iter().map(line).collect();
        assert_eq!(lines.len(), 4, "{outcome}");
        for key in ["restartPolicy", "value", "volumeMount", "schedule"] {
            assert!(lines.iter().any(|line| line.contains(key)), "{key} is not in {lines:?}");
        }
    }
}

#[test]
fn yaml_is_read_as_kubectl_reads_it() {
    let with =
        |lines: &str| format!("{SOUND}{}", String::from_iter(lines.lines().map(|line| format!("{:14}{line}\n", ""))));
    for (lines, expected) in [
        ("args: [report, '5', !!str 6, 1.2.3, 2027-01-12, 10:30, 1Gi, -v, .]\ntty: yes", &[][..]),
        ("ports: [{containerPort: 0x50}, {containerPort: 0644}, {containerPort: 8_080}]", &[]),
        ("args: [5, on, 1.5]", &["null:15 wrong-type"; 3]),
        ("args: [a]\nargs: [b]", &["null:16 repeated-field"]),
        ("args: [a]\nargs: [a]", &[]),
        ("<<: [{tty: true, stdin: 5}, {tty: 5}]\nstdin: true", &[]),
        ("<<: {tty: 5}", &["null:15 wrong-type"]),
        ("args: &words [a]\ncommand: *words", &[]),
    ] {
        assert_eq!(places(&run(&["check", "-o", "json"], with(lines)))[0], expected, "{lines}");
    }
}

#[test]
fn sarif_and_github_annotations_point_at_the_line() {
    let folder = repository(&[
        ("my jobs/a,b.yaml", &risky("\"50%\\n::error::x\"")),
        ("daily.yaml", &SOUND.replace("0 * * * *", "@daily").replace("batch/v1", "batch/v1beta1")),
    ]);
    let github = run_in(folder.path(), &["check", "-o", "github"]);
    let starts = [
        "::error file=daily.yaml,line=1,title=api-version::default/report: batch/v1beta1 was removed",
        "::warning file=my jobs/a%2Cb.yaml,line=6,title=misleading-step::default/50%25 ::error::x: A step",
        "::notice file=daily.yaml,line=6,title=no-time-zone::",
        "CronJobs checked: 2. Errors: 1. Warnings: 1. Advice: 1.",
    ];
    assert_eq!((github.code, github.out.lines().count()), (1, starts.len()));
    github.out.lines().zip(starts).for_each(|(line, start)| assert!(line.starts_with(start), "{line}"));

    let sarif: Value = serde_json::from_str(&run_in(folder.path(), &["check", "-o", "sarif"]).out).unwrap();
    let (rules, results) = (&sarif["runs"][0]["tool"]["driver"]["rules"], &sarif["runs"][0]["results"]);
    let results = results.as_array().unwrap().iter().map(|result| {
        assert!(rules.as_array().unwrap().iter().any(|rule| rule["id"] == result["ruleId"]));
        let place = &result["locations"][0]["physicalLocation"];
        json!([result["level"], place["artifactLocation"]["uri"], place["region"]["startLine"]])
    });
    let expected =
        json!([["error", "daily.yaml", 1], ["warning", "my%20jobs/a%2Cb.yaml", 6], ["note", "daily.yaml", 6]]);
    assert_eq!((&sarif["version"], Value::from_iter(results)), (&json!("2.1.0"), expected));
}

#[test]
fn the_pre_commit_hooks_fail_on_a_finding() {
    let hooks: Vec<Value> = serde_saphyr::from_str(&read(".pre-commit-hooks.yaml")).unwrap();
    let folders = [SOUND, &risky("report")].map(|text| repository(&[("job.yaml", text)]));
    for hook in hooks {
        let entry = hook["entry"].as_str().unwrap().strip_prefix("cronjob-exporter ").unwrap().split(' ');
        let words: Vec<&str> = entry.chain(hook["args"].as_array().unwrap().iter().flat_map(Value::as_str)).collect();
        assert_eq!(folders.each_ref().map(|folder| output(exporter(&words).current_dir(folder), "").code), [0, 1]);
    }
}

#[test]
fn the_krew_manifest_lists_each_archive_with_its_checksum() {
    let krew = |folder: &TempDir| {
        let mut script = Command::new(testbed::project_path("scripts/krew-manifest"));
        output(script.args(["1.2.3-rc.1", "https://git.example/exporter"]).arg(folder.path()), "")
    };
    let archives = ["amd64", "arm64"].map(|arch| format!("cronjob-exporter-1.2.3-rc.1-linux-{arch}.tar.gz"));
    let folder = repository(&[(&archives[0], ""), (&archives[1], "abc"), ("cronjob-exporter-1.2.3-rc.1.tgz", "chart")]);
    let plugin: Value = serde_saphyr::from_str(&krew(&folder).out).unwrap();
    assert_eq!([&plugin["metadata"]["name"], &plugin["spec"]["version"]], ["cronjobs", "v1.2.3-rc.1"]);
    let expected = json!({
        "selector": { "matchLabels": { "os": "linux", "arch": "arm64" } },
        "uri": format!("https://git.example/exporter/releases/download/v1.2.3-rc.1/{}", archives[1]),
        "sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        "bin": "cronjob-exporter",
    });
    assert_eq!(plugin["spec"]["platforms"].as_array().unwrap()[1..], [expected]);
    assert_ne!(krew(&repository(&[])).code, 0);
}
