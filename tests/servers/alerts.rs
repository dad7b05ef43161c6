use testbed::process::{run, tool};
use testbed::project_path;

#[test]
fn the_rules_pass_their_promtool_cases() {
    run(tool("promtool").args(["check", "rules"]).arg(project_path("alerts/cronjob-exporter.rules.yaml")), "");
    let cases: Vec<_> =
        std::fs::read_dir(project_path("alerts/tests")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!cases.is_empty());
    run(tool("promtool").args(["test", "rules"]).args(cases), "");
}

#[test]
fn the_example_routes_by_team_and_severity() {
    let config = project_path("alerts/alertmanager.example.yaml");
    run(tool("amtool").arg("check-config").arg(&config), "");
    for (labels, receiver) in [
        (["severity=critical", "label_team=billing"], "billing-pager"),
        (["severity=warning", "label_team=billing"], "billing-chat"),
        (["severity=info", "label_team=billing"], "notices"),
        (["severity=critical", "label_team=other"], "platform-pager"),
        (["severity=warning", "label_team=other"], "platform-chat"),
    ] {
        assert_eq!(
            run(tool("amtool").args(["config", "routes", "test", "--config.file"]).arg(&config).args(labels), "")
                .trim(),
            receiver
        );
    }
}

#[test]
fn a_blind_exporter_inhibits_the_alerts_of_its_own_cluster() {
    let alertmanager = testbed::prometheus::Alertmanager::start();
    let amtool = |words: &str| {
        run(
            tool("amtool")
                .arg(format!("--alertmanager.url=http://127.0.0.1:{}", alertmanager.port))
                .args(words.split(' ')),
            "",
        )
    };
    amtool("alert add CronJobExporterBlind cluster=a");
    amtool("alert add CronJobFailing cluster=a cronjob=hidden");
    amtool("alert add CronJobFailing cluster=b cronjob=shown");
    let listed = || amtool("alert query --output=extended");
    testbed::wait::wait_until("the inhibition", 20, || listed().contains("shown") && !listed().contains("hidden"));
}
