//! What kubectl accepts, and what many namespaces cost, on a real API server.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use testbed::api::ADMIN_TOKEN;
use testbed::balancer::{connect_proxy, socks_proxy};
use testbed::control_plane::ControlPlane;
use testbed::exporter::Exporter;
use testbed::http::get;
use testbed::objects::{Behaviour, CronJob};
use testbed::process::{free_port, run, tool};
use testbed::proxy::Proxy;
use testbed::wait::wait_until;

use crate::support::{assert_has, binary, caught_up};

#[test]
fn every_way_to_reach_the_api_server_works() {
    let plane = ControlPlane::without_controllers(None);
    CronJob::new("nightly", "0 3 * * *", Behaviour::Succeed).create(&plane.api);
    through_proxies(&plane);
    with_a_version_1_certificate(&plane);
    with_an_exec_plugin(&plane);
    for_two_hundred_namespaces(&plane);
}

/// On a machine with no CA roots.
#[track_caller]
fn status_works(kubeconfig: &Path) {
    let mut command = Command::new(binary());
    command.env("SSL_CERT_FILE", "/dev/null").env("SSL_CERT_DIR", "").arg("status").arg("--kubeconfig").arg(kubeconfig);
    assert_has(&run(&mut command, ""), &["default/nightly"]);
}

fn with_cluster_field(kubeconfig: PathBuf, field: &str, value: &str) -> PathBuf {
    let mut config: Value = serde_json::from_slice(&fs::read(&kubeconfig).unwrap()).unwrap();
    config["clusters"][0]["cluster"][field] = if value.is_empty() { Value::Null } else { value.into() };
    fs::write(&kubeconfig, config.to_string()).unwrap();
    kubeconfig
}

fn through_proxies(plane: &ControlPlane) {
    let plain = Proxy::start(&plane.api.url);
    status_works(&with_cluster_field(plane.admin_kubeconfig_for(&plain.url()), "certificate-authority", ""));

    let socks = socks_proxy(plane.api_port);
    // me:p@ss
    let http = connect_proxy(plane.api_port, "proxy-authorization: Basic bWU6cEBzcw==");
    for url in [format!("socks5://127.0.0.1:{}", socks.port), format!("http://me:p%40ss@127.0.0.1:{}", http.port)] {
        // Nothing listens there, so only the proxy leads to the server.
        let direct = plane.admin_kubeconfig_for(&format!("https://127.0.0.1:{}", free_port()));
        status_works(&with_cluster_field(direct, "proxy-url", &url));
    }
}

fn with_a_version_1_certificate(plane: &ControlPlane) {
    let openssl = |words: &str| run(tool("openssl").current_dir(plane.file("")).args(words.split(' ')), "");
    openssl("req -x509 -newkey rsa:2048 -nodes -subj /CN=ca -keyout ca.key -out ca.crt");
    openssl("req -newkey rsa:2048 -nodes -subj /O=system:masters/CN=me -keyout me.key -out me.csr");
    openssl("x509 -req -in me.csr -CA ca.crt -CAkey ca.key -out me.crt");
    assert_has(&openssl("x509 -in me.crt -noout -text"), &["Version: 1"]);
    let (_server, port) = plane.another_api_server(plane.etcd_port(), &["--client-ca-file=ca.crt"]);
    let (url, [certificate, key]) =
        (format!("https://127.0.0.1:{port}"), ["me.crt", "me.key"].map(|name| plane.file(name)));
    status_works(&plane.kubeconfig(&url, json!({ "client-certificate": certificate, "client-key": key })));

    let [certificate, key] = [certificate, key].map(|path| fs::read_to_string(path).unwrap());
    let issued = json!({ "clientCertificateData": certificate, "clientKeyData": key });
    status_works(&plane.kubeconfig(&url, plugin("printf %s \"$ANSWER\"", issued)));
}

fn plugin(script: &str, status: Value) -> Value {
    let version = "client.authentication.k8s.io/v1";
    let answer = json!({ "apiVersion": version, "kind": "ExecCredential", "status": status });
    let environment = json!([{ "name": "ANSWER", "value": answer.to_string() }]);
    json!({ "exec": { "apiVersion": version, "command": "sh", "args": ["-c", script], "env": environment } })
}

fn with_an_exec_plugin(plane: &ControlPlane) {
    let [calls, gate] = ["calls", "gate"].map(|name| plane.file(name));
    let script = format!("echo >>{calls:?}; until [ -e {gate:?} ]; do sleep 0.1; done; printf %s \"$ANSWER\"");
    let kubeconfig = plane.kubeconfig(&plane.api.url, plugin(&script, json!({ "token": ADMIN_TOKEN })));
    let exporter = Exporter::launch(binary(), &kubeconfig, &[], free_port());
    wait_until("the plugin to run", 30, || calls.exists());
    assert_eq!(["/healthz", "/readyz"].map(|path| get(&exporter.url(path), &[]).unwrap().0), [200, 503]);
    fs::write(gate, "").unwrap();
    exporter.ready();
    assert_eq!(fs::read_to_string(&calls).unwrap(), "\n");

    run(Command::new(binary()).args(["explain", "nightly", "--kubeconfig"]).arg(&kubeconfig), "");
    assert_eq!(fs::read_to_string(&calls).unwrap(), "\n\n");
}

fn for_two_hundred_namespaces(plane: &ControlPlane) {
    let namespaces: Vec<String> = (0..200).map(|index| format!("team-{index}")).collect();
    let exporter = Exporter::start(binary(), &plane.admin_kubeconfig(), &["-n", &namespaces.join(",")]);
    let scrape = caught_up(&exporter);
    assert!(scrape.find("process_open_fds", &[]).unwrap() <= 50.0);
    assert!(scrape.lines("cronjob_exporter_watch_errors_total", &[]).all(|line| line.ends_with(" 0")));
}
