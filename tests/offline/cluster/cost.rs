//! What the API server is asked.

use cronjob_exporter::model::Outcome::Missed;
use cronjob_exporter::model::Resource;
use tokio::time::Instant;

use super::api_server::{Fake, Request};
use super::{Exporter, monitor, pass, scenario};

fn namespaces(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("team-{index:03}")).collect()
}

async fn requests_in(fake: &Fake, exporter: &Exporter, minutes: u64) -> Vec<Request> {
    let start = Instant::now();
    exporter.throughout(60 * minutes, "it is ready", |it| it.monitor.health().ready).await;
    fake.state().requests.iter().filter(|request| request.at > start).cloned().collect()
}

#[test]
fn an_idle_cluster_costs_at_most_eight_requests_a_minute_and_no_list() {
    scenario(async |fake| {
        fake.create_cronjob("long", "0 8 * * *").start();
        let exporter = Exporter::start(&fake).await;
        pass(5).await;
        let requests = requests_in(&fake, &exporter, 40).await;
        assert!(requests.len() <= 8 * 40, "{}", requests.len());
        assert!(!requests.iter().any(Request::is_list));
        assert_eq!(fake.state().connections, 1);
    });
}

#[test]
fn events_are_not_listed_again_when_etcd_compacts() {
    scenario(async |fake| {
        let exporter = Exporter::start(&fake).await;
        let compact = async {
            loop {
                let revision = fake.state().storage.revision;
                fake.state().storage.revision += 100;
                pass(300).await;
                fake.set(|faults| faults.oldest = revision);
            }
        };
        let requests = tokio::select! {
            requests = requests_in(&fake, &exporter, 40) => requests,
            never = compact => never,
        };
        assert!(!requests.iter().any(|request| request.resource == Resource::Events && request.is_list()));
    });
}

#[test]
fn two_hundred_namespaces_cost_at_most_two_hundred_requests_a_minute_on_few_connections() {
    let only_the_required: fn(&Request) -> _ =
        |request| (!matches!(request.resource, Resource::CronJobs | Resource::Jobs)).then_some(403);
    for status in [None, Some(only_the_required)] {
        scenario(async |fake| {
            fake.set(|faults| faults.status = status);
            let exporter = Exporter::launch(&fake, monitor(&namespaces(200))).ready().await;
            pass(5).await;
            let requests = requests_in(&fake, &exporter, 25).await;
            assert!(requests.len() <= 200 * 25, "{}", requests.len());
            assert!(exporter.is_synced());
            assert!(fake.state().connections <= 15, "{}", fake.state().connections);
        });
    }
}

#[test]
fn forbidden_namespaces_leave_the_others_undisturbed() {
    scenario(async |fake| {
        fake.set(|faults| {
            faults.status =
                Some(|request| request.namespace.as_ref().filter(|name| name.as_str() < "team-005").map(|_| 403));
        });
        let exporter = Exporter::launch(&fake, monitor(&namespaces(55))).ready().await;
        pass(5).await;
        let connections = fake.state().connections;
        let requests = requests_in(&fake, &exporter, 5).await;
        assert_eq!(fake.state().connections, connections);
        assert!(requests.len() <= 55 * 5, "{}", requests.len());
        assert_eq!(exporter.monitor.health().namespaces.iter().filter(|(_, synced)| *synced).count(), 50);

        fake.set(|faults| faults.status = None);
        exporter.within(30, "the other five", Exporter::is_synced).await;
    });
}

#[test]
fn many_misses_are_confirmed_with_one_list_and_few_by_name() {
    for (count, lists) in [(20, 0), (300, 1)] {
        scenario(async |fake| {
            let cronjobs = (0..count).map(|index| fake.create_cronjob(&format!("job-{index}"), "1 8 * * *"));
            cronjobs.for_each(|mut cronjob| cronjob.set("/spec/startingDeadlineSeconds", 30.into()));
            fake.state().storage.revision += 1;
            let exporter = Exporter::start(&fake).await;
            let requests = requests_in(&fake, &exporter, 3).await;
            assert_eq!(exporter.counts("job-0"), [(Missed, 1)]);
            assert_eq!(requests.iter().filter(|request| request.is_list()).count(), lists);
            let by_name = requests.iter().filter(|request| request.name().is_some_and(|name| name.starts_with("job-")));
            let expected = if lists == 0 { count } else { 0 };
            assert!((expected..expected + 10).contains(&by_name.count()));
        });
    }
}
