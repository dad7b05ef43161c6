//! The stand-in kubelet, on which the other tests rely.

use serde_json::{Value, json};
use testbed::api::{path_of, text};
use testbed::kubelet::log_line;
use testbed::objects::{Behaviour, CronJob};
use testbed::wait::{wait_for, wait_until};

use crate::support::Cluster;

#[test]
fn containers_are_reported_as_a_real_kubelet_does() {
    let cluster = Cluster::start();
    let api = &cluster.api;
    let cronjobs = [
        CronJob::new("injected", "", Behaviour::Succeed).injected_sidecar("proxy"),
        CronJob::new("native", "", Behaviour::SucceedAfter(2)).native_sidecar("proxy"),
        CronJob::new("init", "", Behaviour::Succeed).init_container("fetch", Behaviour::Exit(3)),
        CronJob::new("restarts", "", Behaviour::FailTimes(2)).on_failure(6),
        CronJob::new("gives-up", "", Behaviour::Fail).on_failure(1),
        CronJob::new("no-image", "", Behaviour::ImagePull).injected_sidecar("proxy"),
    ];
    cronjobs.into_iter().for_each(|cronjob| drop(cronjob.run_once(api)));
    let pod = |cronjob: &str, expected: Value| {
        let has = |pod: &Value| {
            expected.as_object().unwrap().iter().all(|(at, value)| pod["status"].pointer(at) == Some(value))
        };
        wait_for(&format!("{cronjob} to have {expected}"), 90, || api.made_by("pods", cronjob).into_iter().find(has))
    };
    let logs = |pod: &Value, query: &str| api.try_get(&format!("{}/log?{query}", path_of("pods", pod)));

    let injected = pod("injected", json!({ "/phase": "Running", "/containerStatuses/0/state/terminated/exitCode": 0 }));
    assert_eq!(injected["spec"]["containers"][1]["name"], "proxy");
    assert_eq!(logs(&injected, "container=main"), Some(log_line(text(&injected, "/metadata/name"), "main").into()));
    assert_eq!(logs(&injected, "container=main&previous=true"), None);

    pod("native", json!({ "/phase": "Succeeded", "/initContainerStatuses/0/state/terminated/exitCode": 143 }));
    pod("init", json!({ "/phase": "Failed", "/containerStatuses/0/state/waiting/reason": "PodInitializing" }));
    let restarted = pod("restarts", json!({ "/phase": "Succeeded", "/containerStatuses/0/restartCount": 2 }));
    assert!(logs(&restarted, "previous=true").is_some());
    let waiting = pod("no-image", json!({ "/phase": "Pending", "/containerStatuses/1/ready": true }));
    assert_eq!(logs(&waiting, "container=main"), None);
    wait_until("the Job controller to delete the Pod at the backoff limit", 90, || {
        let failed = api.made_by("jobs", "gives-up").iter().any(|job| job["status"]["failed"] == 1);
        failed && api.made_by("pods", "gives-up").is_empty()
    });
    assert!(
        api.items("/api/v1/events").iter().any(|event| text(event, "/message").starts_with("Failed to pull image"))
    );
}
