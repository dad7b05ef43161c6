//! Every command that `explain` and the page print works, in the situation for which they print it.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};
use testbed::api::{path, path_of, text};
use testbed::exporter::Exporter;
use testbed::http::get_text;
use testbed::kubelet::log_line;
use testbed::objects::{Behaviour, CronJob, change_behaviour};
use testbed::process::{run, tool_path};
use testbed::unix_now;
use testbed::wait::{wait_for, wait_until};

use crate::support::{Cluster, assert_has, caught_up};

const FLAGS: [&str; 4] =
    ["--grace=10s", "--start-timeout=10s", "--context=testbed", "--logs-url=https://logs.example/{namespace}/{job}"];

/// What both say of one CronJob.
struct Advice {
    explain: String,
    page: String,
}

impl Advice {
    /// Waits until both say all of these.
    #[track_caller]
    fn saying(cluster: &Cluster, exporter: &Exporter, cronjob: &str, parts: &[&str]) -> Self {
        let name = if cronjob.contains('/') { cronjob.into() } else { format!("default/{cronjob}") };
        let page = || get_text(&exporter.url(&format!("/?cronjob={name}"))).map(|html| unescape(&html));
        let says_all = |text: &String| parts.iter().all(|part| text.contains(part));
        let end = unix_now() + 90;
        let page = wait_for("the page", 120, || page().filter(|page| says_all(page) || unix_now() > end));
        assert_has(&page, parts);
        Self { explain: explain(cluster, &name, &[]), page }
    }

    #[track_caller]
    fn never_says(self, parts: &[&str]) -> Self {
        for (part, text) in parts.iter().flat_map(|part| [(part, &self.explain), (part, &self.page)]) {
            assert!(!text.contains(part), "{part:?} is in:\n{text}");
        }
        self
    }

    /// With what only `explain` can know, or words differently with no checkpoint.
    #[track_caller]
    fn explain_says(self, parts: &[&str]) -> Self {
        assert_has(&self.explain, parts);
        self
    }

    /// Those that only read come first. One that both print is run once, since a Job can be deleted only once.
    fn commands(&self) -> Vec<&str> {
        let on_page = self.page.split("<pre><code>").skip(1).filter_map(|rest| rest.split("</code>").next());
        let in_explain = self.explain.lines().filter_map(|line| line.strip_prefix("  Run: "));
        let mut commands = BTreeMap::new();
        for line in on_page.filter(|line| line.starts_with("kubectl")).chain(in_explain) {
            let (target, action) = line.split_once(" -n ").unwrap();
            assert!(target.ends_with("--context testbed"), "{line}");
            let changes = !["get", "describe", "logs"].contains(&action.split(' ').nth(1).unwrap());
            commands.insert((changes, action), line);
        }
        assert!(!commands.is_empty(), "no command in:\n{}", self.explain);
        commands.into_values().collect()
    }

    /// Returns all that they printed.
    fn run(&self, cluster: &Cluster) -> String {
        self.commands().into_iter().map(|line| shell(cluster, line)).collect()
    }
}

fn explain(cluster: &Cluster, cronjob: &str, flags: &[&str]) -> String {
    cluster.command(&[&["explain", cronjob], &FLAGS[..], flags].concat())
}

fn unescape(html: &str) -> String {
    html.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// As if pasted into a terminal. It must succeed.
fn shell(cluster: &Cluster, line: &str) -> String {
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().env("PATH", tool_path("kubectl").parent().unwrap()).env("KUBE_EDITOR", "/bin/true");
    shell.env("KUBECONFIG", cluster.plane.admin_kubeconfig()).env("HOME", cluster.plane.file(""));
    run(shell.args(["-c", line]), "")
}

fn name_of(object: &Value) -> &str {
    text(object, "/metadata/name")
}

fn create_cronjobs(cluster: &Cluster) {
    let api = &cluster.api;
    let once = |name, behaviour| CronJob::new(name, "", behaviour);
    api.create_namespace("quota");
    api.forbid_by_quota("quota", "pods");
    let cronjobs = [
        once("kept", Behaviour::Exit(2)).native_sidecar("proxy"),
        once("deadline", Behaviour::Hang).job("activeDeadlineSeconds", 8),
        once("on-failure", Behaviour::OutOfMemoryAfter(2)).on_failure(2),
        once("ttl", Behaviour::ExitAfter { seconds: 2, code: 3 }).job("ttlSecondsAfterFinished", 1),
        once("rerun", Behaviour::Exit(1)),
        once("bad-image", Behaviour::ImagePull).job("activeDeadlineSeconds", 8),
        once("crashing", Behaviour::Exit(5)).on_failure(100),
        once("short-of-memory", Behaviour::Fail).on_failure(100),
        once("init", Behaviour::Succeed).init_container("fetch-secrets", Behaviour::Hang),
        once("sidecar", Behaviour::Succeed).injected_sidecar("mesh-proxy"),
        once("hung", Behaviour::Hang).setting("max-duration", "5s"),
        once("undead", Behaviour::NeverStop).job("activeDeadlineSeconds", 8),
        once("no-pods", Behaviour::Succeed).namespace("quota"),
    ];
    cronjobs.into_iter().for_each(|cronjob| drop(cronjob.run_once(api)));
    CronJob::rapid("forbid", Behaviour::ImagePull).policy("Forbid").create(api);
    CronJob::new("crowd", "0 0 30 2 *", Behaviour::Hang).set("/spec/suspend", true).create(api);
    (0..19).for_each(|index| drop(shell(cluster, &format!("kubectl create job crowd-{index} --from cronjob/crowd"))));
}

#[test]
fn every_printed_command_works_and_a_cause_outlives_its_pod_its_job_and_a_restart() {
    let cluster = &Cluster::start();
    let state = format!("--state-file={}", cluster.plane.file("state").display());
    let flags = [&FLAGS[..], &[&state]].concat();
    let mut exporter = cluster.exporter(&flags);
    create_cronjobs(cluster);

    active_runs_are_described(cluster, &exporter);
    logs_are_offered_only_while_they_exist(cluster, &exporter);
    a_failed_rerun_is_the_one_explained(cluster, &exporter);
    a_blocker_stays_stuck_after_a_success_by_hand(cluster, &exporter);

    let api = &cluster.api;
    exporter.wait_for_problems("on-failure", &["failing:BackoffLimitExceeded"]);
    wait_until("the Pod to go", 60, || api.made_by("pods", "on-failure").is_empty());
    let job = api.made_by("jobs", "on-failure").remove(0);
    api.delete(&path_of("jobs", &job));
    caught_up(&exporter);
    assert!(exporter.process.terminate().success());
    let exporter = cluster.exporter(&flags);
    let labels = [("cronjob", "on-failure"), ("cause", "OOMKilled")];
    assert_eq!(exporter.scrape().find("cronjob_problem", &labels), Some(1.0));
    let json: Value = serde_json::from_str(&explain(cluster, "on-failure", &[&state, "-o", "json"])).unwrap();
    let record = ["job", "cause", "exit_code", "container", "node"].map(|field| &json["recent"][0][field]);
    assert_eq!(json!(record), json!([name_of(&job), "OOMKilled", 137, "main", "node-on-failure"]));
    // The Job controller gives up at the second restart, which is the third attempt.
    assert_eq!(json["recent"][0]["attempts"], 3);
    let kept = ["killed for memory (OOMKilled, exit code 137)", "after 3 attempts", "Its logs are gone"];
    let link = format!("https://logs.example/default/{}", name_of(&job));
    let advice = Advice::saying(cluster, &exporter, "on-failure", &[&kept[..], &[&link]].concat());
    let advice = Advice { explain: explain(cluster, "on-failure", &[&state]), ..advice };
    advice.explain_says(&kept).never_says(&[" logs on-failure", "logs job/"]).run(cluster);
}

fn active_runs_are_described(cluster: &Cluster, exporter: &Exporter) {
    let situations: [(&str, &[&str], &str); 8] = [
        ("crowd", &["19 runs are active at once", "crowd-"], "Name:"),
        ("crashing", &["container main exited with code 5", "has been restarted"], "a log line of main"),
        ("short-of-memory", &["container main was killed for memory", "has been restarted"], "a log line of main"),
        ("init", &["still in its init container fetch-secrets"], "a log line of fetch-secrets"),
        ("sidecar", &["only its sidecar keeps the Pod alive: mesh-proxy", "delete job"], "a log line of main"),
        ("hung", &["The limit: 5s", "delete job"], "a log line of main"),
        ("quota/no-pods", &["no Pod could be created", "delete job"], "exceeded quota"),
        ("undead", &["reached activeDeadlineSeconds", "has been terminating", "--force"], "deleted"),
    ];
    for (cronjob, parts, output) in situations {
        let advice = Advice::saying(cluster, exporter, cronjob, parts).explain_says(parts);
        assert_has(&advice.run(cluster), &[output]);
    }
}

fn logs_are_offered_only_while_they_exist(cluster: &Cluster, exporter: &Exporter) {
    let api = &cluster.api;
    let kept = Advice::saying(cluster, exporter, "kept", &["container main exited with code 2", " logs kept-"]);
    let line = log_line(name_of(&api.made_by("pods", "kept")[0]), "main");
    assert_has(&explain(cluster, "kept", &["--logs"]), &[&line]);
    // A rerun would fail anew, and hide what the acknowledgement does.
    let acknowledge = kept.commands().into_iter().rfind(|line| line.contains("acknowledged=")).unwrap();
    shell(cluster, acknowledge);
    exporter.wait_for_problems("kept", &[]);
    assert_has(&kept.run(cluster), &[&line]);

    let situations: [(&str, &[&str], &[&str]); 3] = [
        ("deadline", &["reached activeDeadlineSeconds", "Its logs are gone"], &["Its logs are gone"]),
        ("ttl", &["exited with code 3", "Its logs are gone"], &["ttlSecondsAfterFinished deletes a Job"]),
        ("bad-image", &["could not be pulled", "never started"], &["could not be pulled", "pull image \"example\""]),
    ];
    for (cronjob, on_page, in_explain) in situations {
        wait_until("the Pod to go", 60, || api.made_by("pods", cronjob).is_empty());
        let link = format!("https://logs.example/default/{cronjob}-");
        let advice = Advice::saying(cluster, exporter, cronjob, &[on_page, &[&link]].concat()).explain_says(in_explain);
        advice
            .never_says(&[&format!(" logs {cronjob}-"), "logs job/", "code 143", "ContainerStatusUnknown"])
            .run(cluster);
    }
}

fn a_failed_rerun_is_the_one_explained(cluster: &Cluster, exporter: &Exporter) {
    let api = &cluster.api;
    let first = Advice::saying(cluster, exporter, "rerun", &["exited with code 1"]);
    let scheduled = api.made_by("jobs", "rerun").remove(0);
    change_behaviour(api, "default", "rerun", Behaviour::Exit(7));
    shell(cluster, first.commands().into_iter().find(|line| line.contains("create job")).unwrap());
    wait_until("the rerun to prune the scheduled Job", 60, || api.try_get(&path_of("jobs", &scheduled)).is_none());

    let by_hand = format!("Job {}, started by hand, failed", name_of(&api.made_by("jobs", "rerun")[0]));
    let parts = [&by_hand, "exited with code 7"];
    let advice = Advice::saying(cluster, exporter, "rerun", &parts).explain_says(&parts);
    assert_has(&advice.never_says(&["Keep a failed Job"]).run(cluster), &["a log line of main in rerun-manual-"]);
}

fn a_blocker_stays_stuck_after_a_success_by_hand(cluster: &Cluster, exporter: &Exporter) {
    let api = &cluster.api;
    exporter.wait_for_problems("forbid", &["stuck:ImagePull"]);
    let blocker = api.made_by("jobs", "forbid").remove(0);
    change_behaviour(api, "default", "forbid", Behaviour::Succeed);
    shell(cluster, "kubectl create job by-hand --from cronjob/forbid");
    wait_until("the run by hand to succeed", 60, || {
        api.try_get(&path("cronjobs", "default", "forbid"))
            .is_some_and(|it| it["status"]["lastSuccessfulTime"].is_string())
    });
    assert_eq!(caught_up(exporter).problems("forbid"), ["stuck:ImagePull"]);

    let parts = ["has held back", &format!("delete job {}", name_of(&blocker))];
    Advice::saying(cluster, exporter, "forbid", &parts).explain_says(&parts).never_says(&["create job"]).run(cluster);
    exporter.wait_until("a slot to succeed", 60, |scrape| scrape.runs("forbid", "succeeded") >= 1.0);
}

#[test]
fn a_slot_lost_to_a_stopped_api_server_is_told_from_a_refusal() {
    let mut cluster = Cluster::start();
    let exporter = cluster.exporter(&FLAGS);
    // An interval longer than the starting deadline would never fire, so the slot is one of the clock.
    let slot = (unix_now() + 5) / 60 * 60 + 60;
    let schedule = format!("{} * * * *", slot / 60 % 60);
    CronJob::new("task", &schedule, Behaviour::Succeed).set("/spec/startingDeadlineSeconds", 10).create(&cluster.api);
    wait_until("the moment before the slot", 70, || unix_now() >= slot - 2);
    cluster.plane.api_server = None;
    wait_until("the starting deadline to pass", 20, || unix_now() > slot + 10);
    cluster.plane.start_api_server();

    let parts = ["could not reach the API server", "lost for good", "create job task-manual-"];
    let advice = Advice::saying(&cluster, &exporter, "task", &parts).explain_says(&parts);
    advice.explain_says(&["missed (CreateFailed)", "connection refused"]).never_says(&["quota"]).run(&cluster);
    exporter.wait_for_problems("task", &[]);
}
