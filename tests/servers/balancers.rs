//! Several API servers, and what stands before them.

use testbed::balancer::{Balancer, Nginx};
use testbed::exporter::Exporter;
use testbed::objects::{Behaviour, CronJob};
use testbed::wait::wait_until;

use crate::faults::{check_counts, start_runs};
use crate::support::{Cluster, FalseProblems, binary, caught_up};

#[test]
fn one_of_two_api_servers_is_cut_off_from_etcd() {
    let cluster = Cluster::start();
    let plane = &cluster.plane;
    let way_to_etcd = Balancer::start(vec![plane.etcd_port()]);
    let (_second, second_port) = plane.another_api_server(way_to_etcd.port, &[]);
    let ports = vec![second_port, plane.api_port];
    let by_request = Nginx::start(&plane.file("nginx"), &ports, "proxy_buffering off;");
    let by_connection = Balancer::start(ports);
    let urls = [format!("https://127.0.0.1:{}", by_connection.port), by_request.url.clone()];
    let exporters = urls.map(|url| Exporter::start(binary(), &plane.admin_kubeconfig_for(&url), &["--grace=25s"]));
    let false_problems = start_runs(&cluster, &exporters.each_ref());

    way_to_etcd.set_cut(true);
    let before = cluster.kubelet.count("steady", true);
    wait_until("runs that one server does not hear of", 120, || cluster.kubelet.count("steady", true) >= before + 7.0);
    // With one connection, the probe meets the same server as the watches, and they leave it together.
    assert!(caught_up(&exporters[0]).runs("steady", "succeeded") >= before + 7.0);
    way_to_etcd.set_cut(false);

    cluster.stop(&["steady", "broken"]);
    for exporter in &exporters {
        check_counts(&cluster, exporter, true);
        assert_eq!(["steady", "broken"].map(|name| exporter.scrape().runs(name, "unknown")), [0.0; 2]);
    }
    false_problems.into_iter().for_each(FalseProblems::assert_none);
}

#[test]
fn a_restart_behind_nginx_replays_what_it_missed() {
    let cluster = Cluster::start();
    let nginx = Nginx::start(&cluster.plane.file("nginx"), &[cluster.plane.api_port], "");
    let kubeconfig = cluster.plane.admin_kubeconfig_for(&nginx.url);
    let start = || Exporter::start(binary(), &kubeconfig, &["-n", "default", "--state-configmap=default/state"]);
    let failures = || cluster.kubelet.count("broken", false);
    let mut exporter = start();
    CronJob::rapid("broken", Behaviour::Fail).create(&cluster.api);
    exporter.wait_until("failures", 90, |scrape| scrape.of("broken", "consecutive_failures") >= Some(2.0));

    assert!(exporter.process.terminate().success());
    let before = failures();
    wait_until("failures during the restart", 60, || failures() >= before + 2.0);
    let exporter = start();
    cluster.stop(&["broken"]);
    let scrape = caught_up(&exporter);
    assert_eq!(scrape.of("broken", "consecutive_failures"), Some(failures()));
    assert_eq!(scrape.find("cronjob_exporter_replay_failures_total", &[]), Some(0.0));
}
