//! The HTTP server, serving files.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use testbed::exporter::Exporter;
use testbed::http::{get, get_text};
use testbed::process::{Process, free_port};
use testbed::wait::wait_until;

use crate::support::{BINARY, NOW, assert_has, manifest, read};

pub fn serve(input: &str, arguments: &[&str]) -> (Exporter, TempDir) {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    std::fs::write(folder.path().join("input"), input).unwrap();
    let mut command = Command::new(BINARY);
    command
        .current_dir(&folder)
        .args(["-f", "input", "--at", NOW, "--listen", &format!("127.0.0.1:{port}")])
        .args(arguments);
    let process = Process::start(&mut command, &folder.path().join("log"));
    wait_until("the server", 60, || process.log().contains("listening"));
    (Exporter { process, port }, folder)
}

pub fn many(count: usize) -> String {
    Value::from_iter((0..count).map(|index| manifest(&format!("job-{index:05}"), json!({ "schedule": "@daily" }))))
        .to_string()
}

fn kubeconfig(folder: &TempDir, server: &testbed::http::Server) -> PathBuf {
    let cluster = json!({ "name": "a", "cluster": { "server": server.url() } });
    let config = json!({ "current-context": "a", "clusters": [cluster], "contexts": [{ "name": "a", "context": { "cluster": "a" } }] });
    std::fs::write(folder.path().join("config"), config.to_string()).unwrap();
    folder.path().join("config")
}

#[test]
fn scrapes_are_compressed_on_request_and_never_logged() {
    let (mut exporter, _folder) = serve(&read("examples/cluster.yaml"), &["--log-format", "json"]);
    let (_, compressed) = get(&exporter.url("/metrics"), &[("accept-encoding", "zstd, gzip;q=0.5")]).unwrap();
    let mut text = String::new();
    flate2::read::GzDecoder::new(&compressed[..]).read_to_string(&mut text).unwrap();
    assert_has(&text, &["cronjob_healthy{namespace=\"data\",cronjob=\"backup\"} 1", "process_resident_memory_bytes"]);
    assert!(get(&exporter.url("/metrics"), &[("accept-encoding", "gzip;q=0")]).unwrap().1.starts_with(b"# HELP"));
    assert_eq!(
        ["/healthz", "/readyz", "/nothing"].map(|path| get(&exporter.url(path), &[]).unwrap().0),
        [200, 200, 404]
    );

    assert!(exporter.process.terminate().success());
    let messages: Vec<Value> = exporter
        .process
        .log()
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["message"].take())
        .collect();
    assert_eq!(messages, ["listening", "stopping"]);
}

#[test]
fn before_the_first_sync_nothing_is_ready_and_no_cronjob_is_served() {
    let folder = tempfile::tempdir().unwrap();
    let server = testbed::http::Server::http(|_, client| testbed::http::respond(client, 503, "", b""));
    let exporter = Exporter::launch(Path::new(BINARY), &kubeconfig(&folder, &server), &[], free_port());
    let scrape = exporter.wait_until("an error", 30, |scrape| {
        scrape.find("cronjob_exporter_watch_errors_total", &[("resource", "jobs")]) > Some(0.0)
    });
    assert_eq!(scrape.find("cronjob_exporter_synced", &[]), Some(0.0));
    assert!(scrape.series().all(|line| line.starts_with("cronjob_exporter_") || line.starts_with("process_")));
    assert_eq!(
        ["/healthz", "/readyz", "/api/v1/cronjobs"].map(|path| get(&exporter.url(path), &[]).unwrap().0),
        [200, 503, 503]
    );
    assert_eq!(get(&exporter.url("/"), &[]).unwrap().0, 503);
}

#[test]
fn only_the_shard_that_owns_a_namespace_reports_on_it() {
    let folder = tempfile::tempdir().unwrap();
    let server = testbed::http::Server::http(|_, client| testbed::http::respond(client, 403, "", b""));
    let scrapes = ["0", "1"].map(|shard| {
        let arguments = ["-n", "d", "--total-shards", "2", "--shard", shard];
        let exporter = Exporter::launch(Path::new(BINARY), &kubeconfig(&folder, &server), &arguments, free_port());
        exporter.wait_until("a scrape", 30, |_| true)
    });
    let mut states = scrapes.map(|scrape| (scrape.is_synced(), scrape.find("cronjob_exporter_namespace_synced", &[])));
    states.sort_by_key(|&(synced, _)| synced);
    assert_eq!(states, [(false, Some(0.0)), (true, None)]);
}

#[test]
fn slow_and_idle_clients_cannot_starve_a_scrape_or_grow_memory() {
    let (exporter, _folder) = serve(&many(10_000), &[]);
    let before = exporter.process.mebibytes("VmRSS");
    let connect = |request: &str| {
        let mut stream = TcpStream::connect(("127.0.0.1", exporter.port)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    };
    let requests = ["", "GET /metrics HT", "GET /metrics HTTP/1.1\r\nhost: a\r\n\r\n"];
    let _clients: Vec<TcpStream> = requests.iter().cycle().take(450).map(|request| connect(request)).collect();
    assert!(get_text(&exporter.url("/readyz")).is_some());
    assert_eq!(exporter.scrape().lines("cronjob_healthy", &[]).count(), 10_000);
    assert!(exporter.process.mebibytes("VmRSS") < before + 25.0);
}

#[test]
fn a_new_certificate_is_served_without_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let [certificate, key] = ["tls.crt", "tls.key"].map(|name| folder.path().join(name).to_str().unwrap().to_string());
    let first = testbed::http::issue_certificate(&certificate, &key);
    let (exporter, _folder) = serve(&many(1), &["--tls-cert-file", &certificate, "--tls-key-file", &key]);
    let trusts = |root: &str| testbed::http::is_trusted(&format!("https://127.0.0.1:{}/healthz", exporter.port), root);
    assert!(trusts(&first));

    std::fs::write(&key, "half written").unwrap();
    wait_until("the warning", 30, || exporter.process.log().contains("keeping the old TLS certificate"));
    assert!(trusts(&first));
    let second = testbed::http::issue_certificate(&certificate, &key);
    wait_until("the new certificate", 30, || trusts(&second));
    assert!(!trusts(&first));
}
