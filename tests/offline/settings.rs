//! Settings and labels from a CronJob, `--config`, its Namespace and the flags.

use std::fs;
use std::sync::Arc;

use cronjob_exporter::model::{Annotation, CronJob, Declared, Name, Namespace, Origin, Settings, Uid};
use cronjob_exporter::schedule::Zones;
use cronjob_exporter::settings::{Overrides, Resolver};
use cronjob_exporter::source::ConfigFile;
use cronjob_exporter::time::Time;
use serde_json::json;
use tempfile::NamedTempFile;

use crate::support::{assert_has, manifest, run, scrape};

type Pairs<'a> = &'a [(&'a str, &'a str)];

const GRACE: &str = "cronjob-exporter/grace";
const SEVERITY: &str = "cronjob-exporter/severity";

fn declared(labels: Pairs, annotations: Pairs) -> Declared {
    Declared::new(labels.iter().copied(), annotations.iter().copied())
}

/// With `--grace 2m --copy-labels team`.
fn resolver(config: &str) -> Resolver {
    let flags = Settings::with_flags(120, Settings::default().start_timeout);
    Resolver::new(flags, vec!["team".parse().unwrap()], Some(Overrides::parse(config).unwrap()))
}

fn namespace(name: &str, labels: Pairs, annotations: Pairs) -> Namespace {
    Namespace { name: name.into(), declared: declared(labels, annotations) }
}

fn resolved(resolver: &mut Resolver, name: &str, labels: Pairs, annotations: Pairs) -> CronJob {
    let (namespace, name) = name.split_once('/').unwrap();
    let mut cronjob =
        CronJob::new(Uid(1), Name::new(namespace, name), Time::from_unix(0), "@daily", None, &Zones::default());
    cronjob.declared = declared(labels, annotations);
    resolver.resolve(&mut cronjob);
    cronjob
}

fn team(cronjob: &CronJob) -> Option<&str> {
    cronjob.labels.first().map(|(_, value)| value.as_str())
}

fn config_file(contents: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    file
}

#[test]
fn the_first_that_applies_wins() {
    let mut resolver = resolver(
        "overrides:
          - {match: {name: 'a*'}, settings: {grace: 4m, severity: critical}, labels: {team: first}}
          - {match: {name: 'ab*'}, settings: {grace: 5m}, labels: {team: second}}",
    );
    resolver.set_namespace(&namespace("shop", &[("team", "namespace")], &[(GRACE, "3m")]));
    let own: (Pairs, Pairs) = (&[("team", "own")], &[(GRACE, "6m")]);
    for (name, (labels, annotations), expected) in [
        ("other/x", Default::default(), (2, "from --grace", None)),
        ("shop/x", Default::default(), (3, "from the Namespace's cronjob-exporter/grace", Some("namespace"))),
        ("shop/a", Default::default(), (4, "from override 1 of --config", Some("first"))),
        ("shop/ab", Default::default(), (5, "from override 2 of --config", Some("second"))),
        ("shop/ab", own, (6, "from cronjob-exporter/grace", Some("own"))),
        ("shop/ab", (&[("team", "")], &[(GRACE, "soon")]), (5, "from override 2 of --config", Some("second"))),
    ] {
        let cronjob = resolved(&mut resolver, name, labels, annotations);
        let source = cronjob.settings.source(Annotation::Grace);
        assert_eq!((cronjob.settings.grace / 60, source.as_str(), team(&cronjob)), expected, "{name}");
    }
    let settings = resolved(&mut resolver, "shop/ab", &[], &[]).settings;
    assert_eq!(
        settings.origin(Annotation::Severity),
        Origin::Override(1),
        "a later override replaces only what it sets"
    );
    assert_eq!(settings.origin(Annotation::StartTimeout), Origin::Default);
}

#[test]
fn an_override_needs_every_part_of_its_match() {
    let mut resolver = resolver(
        "overrides:
          - match: {namespace: 'vendor-*', name: '{cleanup,sweep}', selector: 'app=tracker,!legacy'}
            settings: {cronjob-exporter/tolerate: 2, ignore: true, complete-by: 07:00}",
    );
    let tracker: Pairs = &[("app", "tracker")];
    for (name, labels, matches) in [
        ("vendor-a/cleanup", tracker, true),
        ("vendor-/sweep", tracker, true),
        ("my-vendor-a/cleanup", tracker, false),
        ("vendor-a/cleanup-2", tracker, false),
        ("vendor-a/cleanup", &[], false),
        ("vendor-a/cleanup", &[("app", "tracker"), ("legacy", "")], false),
    ] {
        let settings = resolved(&mut resolver, name, labels, &[]).settings;
        assert_eq!([settings.tolerate == 2, settings.ignore, settings.complete_by.is_some()], [matches; 3], "{name}");
    }
}

#[test]
fn a_namespace_cannot_acknowledge_and_its_mistakes_show_where_they_matter() {
    let mut resolver = resolver("# None yet.");
    let annotations = [("cronjob-exporter/acknowledged", "2020-01-01T00:00:00Z"), (SEVERITY, "very bad")];
    resolver.set_namespace(&namespace("shop", &[], &annotations));
    let mut mistakes = |annotations| {
        let settings = resolved(&mut resolver, "shop/a", &[], annotations).settings;
        assert_eq!(settings.acknowledged, None);
        (settings.invalid.len(), settings.invalid_on_namespace.len())
    };
    assert_eq!(mistakes(&[]), (1, 1));
    assert_eq!(mistakes(&[(SEVERITY, "critical")]), (0, 0));
    assert_eq!(mistakes(&[(SEVERITY, "cri\0tical")]), (1, 0));
}

#[test]
fn a_change_elsewhere_reaches_a_cronjob_that_was_read_before_it() {
    let mut resolver = resolver("# None yet.");
    let first = resolved(&mut resolver, "shop/a", &[("app", "tracker")], &[(GRACE, "6m")]);
    assert!(!resolver.set_namespace(&namespace("shop", &[("other", "label")], &[])));
    assert!(resolver.resolve_again(&first).is_none());

    assert!(resolver.set_namespace(&namespace("shop", &[("team", "sales")], &[(SEVERITY, "info")])));
    let second = resolver.resolve_again(&first).unwrap();
    assert_eq!((second.settings.severity.as_str(), second.settings.grace, team(&second)), ("info", 360, Some("sales")));

    let by_label = "overrides: [{match: {selector: app=tracker}, settings: {severity: critical}}]";
    resolver.set_overrides(Overrides::parse(by_label).unwrap());
    let third = resolver.resolve_again(&second).unwrap();
    assert_eq!(third.settings.severity, "critical");

    resolver.set_overrides(Overrides::default());
    assert!(resolver.set_namespace(&namespace("shop", &[], &[])));
    let last = resolver.resolve_again(&third).unwrap();
    assert_eq!((last.settings, last.labels), (first.settings, first.labels));
}

#[test]
fn equal_settings_are_shared_and_unused_ones_are_dropped() {
    let mut resolver = Resolver::default();
    let [a, b] = ["a/a", "b/b"].map(|name| resolved(&mut resolver, name, &[("app", name)], &[(SEVERITY, "critical")]));
    assert!(Arc::ptr_eq(&a.settings, &b.settings));
    assert_eq!(a.declared.labels.iter().count(), 0, "without --config, no selector can ever ask for them");
    let edits: Vec<_> = (1..=1000)
        .map(|seconds| {
            Arc::downgrade(&resolved(&mut resolver, "a/c", &[], &[(GRACE, &format!("{seconds}s"))]).settings)
        })
        .collect();
    assert!(edits.iter().filter(|settings| settings.strong_count() > 0).count() < 250);
}

#[test]
fn a_mistake_in_the_file_is_named_and_exits_2() {
    let many = format!("overrides:\n{}", "- settings: {tolerate: 1}\n".repeat(1001));
    for (config, cause) in [
        ("\n", "it is empty"),
        ("override: []", "override"),
        ("overrides: [{}, {settings: {severty: critical}}]", "override 2: \"severty\" is no setting"),
        ("overrides: [{settings: {max-duration: 2}}]", "max-duration must be a duration"),
        ("overrides: [{settings: {acknowledged: '2020-01-01T00:00:00Z'}}]", "the CronJob itself"),
        ("overrides: [{match: {namespaces: a}}]", "namespaces"),
        ("overrides: [{match: {namespace: }}]", "namespace: it is empty"),
        ("overrides: [{match: {selector: ''}}]", "selector: it is empty"),
        ("overrides: [{match: {name: shop/a}}]", "can match no name"),
        ("overrides: [{match: {name: 'a,b'}}]", "can match no name"),
        ("overrides: [{match: {name: '[a'}}]", "override 1: name"),
        ("overrides: [{match: {selector: 'a b'}}]", "not a selector"),
        ("overrides: [{labels: {'a b': c}}]", "not a label key"),
        ("overrides: []\noverrides: []", "duplicate"),
        (&many, "limit of 1000"),
        (&"#".repeat(2 << 20), "limit of 1 MiB"),
    ] {
        let file = config_file(config);
        let path = file.path().to_str().unwrap();
        let output = run(&["metrics", "--config", path], "");
        assert_eq!(output.code, 2, "{cause}");
        assert_has(&output.errors, &[path, cause]);
    }
}

#[test]
fn files_give_namespaces_and_the_config_may_be_saved_on_windows() {
    let config = "overrides:\r\n  - match: {name: b}\r\n    labels: {team: platform, tier: 1}\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{config}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let shop = json!({ "name": "shop", "labels": { "team": "sales" }, "annotations": { SEVERITY: "critical" } });
    let [a, b] = ["a", "b"].map(|name| manifest(name, json!({ "schedule": "@daily" })));
    let objects = json!([a, b, { "apiVersion": "v1", "kind": "Namespace", "metadata": shop }]).to_string();
    for file in [config_file(config), config_file(format!("\u{feff}{config}")), config_file(utf16)] {
        let flags = ["-n", "shop", "--copy-labels", "team", "--config", file.path().to_str().unwrap()];
        for (cronjob, team) in [("a", "sales"), ("b", "platform")] {
            let labels = [("cronjob", cronjob), ("severity", "critical"), ("label_team", team)];
            assert_eq!(scrape(&flags, &objects).find("cronjob_info", &labels), Some(1.0), "{cronjob}");
        }
        assert_has(&run(&[&["status"], &flags[..]].concat(), &objects).errors, &["tier", "--copy-labels"]);
    }
}

#[test]
fn a_file_is_judged_once_for_each_change_and_never_while_it_is_being_written() {
    let good = "overrides: [{settings: {tolerate: 1}}]";
    let file = config_file(good);
    let (mut config, _) = ConfigFile::open(file.path()).unwrap();
    let mut usable = || config.poll().map(|overrides| overrides.is_ok());
    assert_eq!(usable(), None);
    fs::write(&file, "").unwrap();
    assert_eq!(usable(), None, "an editor has truncated it");
    fs::write(&file, good).unwrap();
    assert_eq!([usable(), usable()], [None; 2]);
    fs::write(&file, "overrides: [").unwrap();
    assert_eq!([usable(), usable(), usable()], [None, Some(false), None]);
    fs::write(&file, good).unwrap();
    assert_eq!([usable(), usable(), usable()], [None, Some(true), None]);
    fs::remove_file(&file).unwrap();
    assert_eq!([usable(), usable(), usable()], [None, Some(false), None]);
}
