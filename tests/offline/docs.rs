//! The reference pages name everything that the code has.

use cronjob_exporter::alerting::AlertKind;
use cronjob_exporter::check::Check;
use cronjob_exporter::metrics::{FAMILIES, own_families};
use cronjob_exporter::model::{Annotation, Disruption, FailureReason, WaitReason};
use cronjob_exporter::monitor::Health;
use cronjob_exporter::report::{MissReason, OverdueReason, ProblemKind};
use cronjob_exporter::source::{Converter, Shard};

use crate::support::{assert_has, read};

fn assert_named(page: &str, names: impl IntoIterator<Item = impl std::fmt::Display>) {
    let text = read(page);
    names.into_iter().for_each(|name| assert!(text.contains(&format!("`{name}`")), "{page} lacks `{name}`"));
}

#[test]
fn the_metrics_page_has_the_codes_tables() {
    let row = |name: &str, labels: Vec<&str>, help: &str| {
        let labels: Vec<String> = labels.iter().map(|label| format!("`{label}`")).collect();
        format!("| `{name}` | {} | {} |\n", labels.join(", "), help.replace("label_<name>", "`label_<name>`"))
    };
    let health = Health {
        now: Some(Default::default()),
        namespace_times: vec![None],
        namespaces: vec![("a".into(), true)],
        checkpoint_failing: Some(false),
        ..Health::default()
    };
    let converter = Converter { shard: Some(Shard { index: 0, total: 2 }), ..Converter::default() };
    let own = own_families(&health, &converter);
    let own: String = own
        .iter()
        .map(|family| {
            row(
                family.name(),
                family.get_metric()[0].get_label().iter().map(|label| label.name()).collect(),
                family.help(),
            )
        })
        .collect();
    let per_cronjob: String =
        FAMILIES.iter().map(|family| row(family.name, family.labels.to_vec(), family.help)).collect();
    for table in [per_cronjob, own] {
        assert!(
            read("docs/metrics.md").contains(&format!("--- |\n{table}\n")),
            "docs/metrics.md should have:\n{table}"
        );
    }
}

#[test]
fn every_flag_annotation_reason_and_check_is_documented() {
    let command = cronjob_exporter::cli::command();
    let flags = command.get_arguments().chain(command.get_subcommands().flat_map(|command| command.get_arguments()));
    assert_named("docs/settings.md", flags.filter_map(|flag| flag.get_long()).map(|flag| format!("--{flag}")));
    assert_named("docs/settings.md", Annotation::ALL);
    for check in Check::ALL {
        let (page, level) = (read("docs/check.md").replace(" †", ""), check.level());
        assert_has(&page, &[&format!("| `{check}` | {level} |")]);
    }
    assert_named("docs/metrics.md", Disruption::ALL);
    assert_named("docs/metrics.md", AlertKind::ALL);
    assert_named("docs/verdicts.md", ProblemKind::ALL);
    assert_named("docs/verdicts.md", FailureReason::ALL);
    assert_named("docs/verdicts.md", WaitReason::ALL);
    assert_named("docs/verdicts.md", MissReason::ALL);
    assert_named("docs/verdicts.md", OverdueReason::ALL);
}
