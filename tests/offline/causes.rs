//! What a run's Pods add to its record and to the verdict, one story each.

use cronjob_exporter::history::{Day, Entry};
use cronjob_exporter::model::*;
use cronjob_exporter::time::{DAY, HOUR, MINUTE, Time};

use serde_json::json;

use crate::story::*;
use crate::support::{assert_has, job, old_cronjob, run};

const RUNNING: ContainerState = ContainerState::Running;

fn newest(story: &Story) -> Entry {
    story.report().history.recent.all().iter().rfind(|entry| entry.has_run()).unwrap().clone()
}

fn with(containers: impl Into<Box<[Container]>>) -> Pod {
    Pod { containers: containers.into(), ..pod(T, RUNNING) }
}

fn terminating(since: Time, pod: Pod) -> Observation {
    Observation::PodDeleted(Box::new(Pod { terminating_since: Some(since), ..pod }))
}

fn past_deadline(at: Time) -> Run {
    ended(T, Ending::Failed(at, FailureReason::DeadlineExceeded))
}

fn daily() -> Story {
    let mut story =
        Story::of("@daily", |cronjob| cronjob.template.containers = ContainerNames::new(["main"].into_iter()));
    story.run(active(T));
    story
}

#[test]
fn a_kill_for_memory_in_place_outlives_the_pod_the_job_and_a_restart() {
    let killed = Exit { code: 137, oom_killed: true, at: T + 5 };
    let restarted = |state| Container { last_exit: Some(killed), restarts: 2, ..container("main", state) };
    let mut story = daily();
    story.pod(with([restarted(RUNNING)])).see(terminating(T + 9, with([restarted(exited(143, T + 10))])));
    story.see(deleted(failed(T))).at(T + 100).restart().at(T + 200);
    story.is("failing (BackoffLimitExceeded: OOMKilled, exit 137)");
    let entry = newest(&story);
    let fault = entry.fault().unwrap();
    assert_eq!((entry.attempts, fault.container.as_deref(), fault.node.as_deref()), (3, Some("main"), Some("node-1")));
}

#[test]
fn a_cause_is_kept_whichever_watch_is_first() {
    let last_word = || Observation::PodDeleted(Box::new(pod(T, exited(3, T + 9))));
    let verdict = "failing (BackoffLimitExceeded: Error, exit 3)";
    Story::of("@daily", |_| {}).see(last_word()).run(failed(T)).is(verdict);
    daily().run(failed(T)).at(T + 12).see(last_word()).is(verdict);
}

#[test]
fn the_signal_of_a_deadline_is_no_error_and_hides_an_earlier_attempts() {
    let mut story = daily();
    let retry = |state| Pod { uid: Uid(7), created: T + 20, ..pod(T, state) };
    story.pod(pod(T, exited(1, T + 9))).pod(retry(RUNNING)).see(terminating(T + 90, retry(exited(143, T + 91))));
    story.run(past_deadline(T + 90)).is("failing (DeadlineExceeded)");
    assert_eq!((newest(&story).attempts, story.report().counters.retries), (2, 1));
}

#[test]
fn the_last_request_to_delete_a_pod_does_not_make_its_signal_an_error() {
    let mut story = daily();
    story.pod(Pod { terminating_since: Some(T + 90), ..pod(T, RUNNING) }).run(past_deadline(T + 90));
    story.see(terminating(T + 92, pod(T, exited(1, T + 91)))).is("failing (DeadlineExceeded)");
    let seen_only_then = terminating(T + 92, pod(T, exited(143, T + 91)));
    daily().see(seen_only_then).run(past_deadline(T + 90)).is("failing (DeadlineExceeded)");
}

#[test]
fn a_deadline_names_what_kept_the_work_from_starting() {
    let mut story = daily();
    story.pod(pod(T, ContainerState::Waiting(WaitReason::ImagePull)));
    story.see(terminating(T + 90, pod(T, ContainerState::Lost))).run(past_deadline(T + 90));
    story.is("failing (DeadlineExceeded: ImagePull)");

    let init = Container { kind: ContainerKind::Init, ..container("migrate", RUNNING) };
    let mut story = daily();
    story.pod(with([init, container("main", ContainerState::Waiting(WaitReason::Pending))])).at(T + HOUR).is("healthy");
    story.run(past_deadline(T + HOUR)).is("failing (DeadlineExceeded: InitContainer)");

    let podless = Some(Box::new(Activity { podless_since: Some(T), ..Activity::default() }));
    let mut story = daily();
    story.run(Run { activity: podless, ..active(T) }).run(Run { had_pods: false, ..past_deadline(T + 90) });
    story.is("failing (DeadlineExceeded: NoPods)");
}

#[test]
fn an_eviction_is_the_cause_and_its_signal_is_not() {
    let evicted = Pod { disruption: Some(Disruption::Eviction), ..pod(T, exited(137, T + 9)) };
    daily().see(terminating(T + 5, evicted)).run(failed(T)).is("failing (BackoffLimitExceeded: Evicted)");
}

#[test]
fn a_sidecar_neither_hides_a_wait_nor_counts_as_work() {
    let bad_image = container("main", ContainerState::Waiting(WaitReason::ImagePull));
    daily().pod(with([bad_image, container("mesh", RUNNING)])).at(T + 15 * MINUTE).is("stuck (ImagePull)");

    let mut story = daily();
    story.pod(with([container("main", exited(0, T + HOUR)), container("mesh", RUNNING)]));
    story.at(T + HOUR + 14 * MINUTE).is("healthy").at(T + HOUR + 15 * MINUTE).is("stuck (Sidecar)");
}

#[test]
fn a_container_that_may_be_work_raises_nothing() {
    let beside = |name| with([container("main", exited(0, T + 10)), container(name, RUNNING)]);
    let story = || Story::of("@daily", |_| {});
    story().run(active(T)).pod(beside("uploader")).at(T + HOUR).is("healthy");
    story().run(active(T)).pod(beside("istio-proxy")).at(T + HOUR).is("stuck (Sidecar)");
    story().run(active(T)).pod(with([container("envoy", RUNNING)])).at(T + HOUR).is("healthy");
}

#[test]
fn a_pod_that_is_over_is_stuck_only_while_no_other_follows() {
    let mut story = daily();
    story.pod(Pod { terminating_since: Some(T + 60), ..pod(T, RUNNING) }).at(T + 16 * MINUTE).is("stuck (Terminating)");
    story.pod(Pod { uid: Uid(7), created: T + 16 * MINUTE, ..pod(T, RUNNING) }).is("healthy");
}

#[test]
fn work_that_cannot_start_is_stuck_beside_other_work_too() {
    let bad_image = container("main", ContainerState::Waiting(WaitReason::ImagePull));
    let mut story = Story::of("@daily", |_| {});
    story.run(active(T)).pod(with([bad_image, container("helper", RUNNING)])).at(T + HOUR).is("stuck (ImagePull)");
}

#[test]
fn a_pod_that_queued_behind_another_waits_only_since_that_ended() {
    let queued = Pod { uid: Uid(7), ..pod(T, ContainerState::Waiting(WaitReason::Pending)) };
    let mut story = daily();
    story.pod(pod(T, RUNNING)).pod(queued).at(T + HOUR).pod(pod(T, exited(0, T + HOUR))).is("healthy");
    story.at(T + HOUR + 15 * MINUTE).is("stuck (Pending)");
}

#[test]
fn a_sidecar_that_takes_a_moment_to_stop_is_not_the_cause() {
    let containers = |proxy| [container("main", exited(2, T + 9)), container("istio-proxy", proxy)];
    let mut story = daily();
    story.pod(with(containers(RUNNING))).pod(Pod { phase: Phase::Failed, ..with(containers(exited(0, T + 11))) });
    story.run(past_deadline(T + 15)).is("failing (DeadlineExceeded: Error, exit 2)");
}

#[test]
fn a_rerun_copied_from_the_failed_job_is_a_manual_run() {
    let mut story = daily();
    story.run(failed(T)).at(T + HOUR);
    story.run(Run { slot_hint: SlotHint::Annotation(T), ..succeeded(T + HOUR, 10) }).at(T + 2 * HOUR).is("healthy");
    let days = story.report().history.days.iter().map(|(_, day)| day).sum::<Day>();
    assert_eq!((days.failed, days.succeeded, days.manual_succeeded), (1, 0, 1));
}

#[test]
fn a_drain_does_not_rewrite_the_cause_of_a_pod_that_had_failed() {
    let (slot, ended) = ("2027-01-12T06:00:00Z", "2027-01-12T06:05:00Z");
    let failed = json!({ "conditions": [{ "type": "Failed", "status": "True", "reason": "BackoffLimitExceeded", "lastTransitionTime": ended }] });
    let cause_after = |evicted: &str| {
        let pod = json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": { "name": "p", "creationTimestamp": slot, "ownerReferences": [{ "kind": "Job", "name": "report-06" }] },
            "status": {
                "phase": "Failed",
                "conditions": [{ "type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI", "lastTransitionTime": evicted }],
                "containerStatuses": [{ "name": "main", "state": { "terminated": { "exitCode": 2, "finishedAt": ended } } }],
            },
        });
        let objects = json!([old_cronjob(json!({ "schedule": "0 6 * * *" })), job(slot, failed.clone()), pod]);
        run(&["status"], objects.to_string()).out
    };
    assert_has(&cause_after("2027-01-12T06:04:50Z"), &["Evicted"]);
    assert_has(&cause_after("2027-01-12T07:00:00Z"), &["Error, exit 2"]);
}

#[test]
fn a_failure_target_fails_at_once_holds_back_slots_and_keeps_its_cause_behind_them() {
    let mut story = Story::of("* * * * *", |cronjob| cronjob.concurrency = Concurrency::Forbid);
    story.run(Run { activity: Some(Box::default()), ..failed(T) }).pod(pod(T, exited(2, T + 9)));
    story.at(T + DAY).is("failing (BackoffLimitExceeded: Error, exit 2)");
    assert_eq!((story.report().missed, story.counted(Outcome::Skipped)), (0, 1439));
}
