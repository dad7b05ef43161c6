//! TLS and authentication, with the rights that the chart gives.

use testbed::exporter::Exporter;
use testbed::http::{get, issue_certificate};
use testbed::process::free_port;
use testbed::wait::{pause_seconds, wait_until};

use crate::chart::install;
use crate::support::binary;

#[test]
fn only_allowed_tokens_get_past_the_probes() {
    let mut plane = testbed::control_plane::ControlPlane::without_controllers(None);
    let reader = r#"auth.readers=[{"kind": "ServiceAccount", "name": "reader", "namespace": "default"}]"#;
    let (kubeconfig, arguments) =
        install(&plane, &["--set=tls.secretName=tls,auth.enabled=true,namespaces={default}", "--set-json", reader]);
    let folder = plane.file("").display().to_string();
    issue_certificate(&format!("{folder}tls.crt"), &format!("{folder}tls.key"));
    let arguments: Vec<String> =
        arguments.iter().map(|argument| argument.replace("=/tls/", &format!("={folder}"))).collect();
    let exporter =
        Exporter::launch(binary(), &kubeconfig, &arguments.iter().map(String::as_str).collect::<Vec<_>>(), free_port());

    ["reader", "stranger"].into_iter().for_each(|account| plane.api.create_account("default", account));
    let [reader, stranger] =
        ["reader", "stranger"].map(|account| format!("Bearer {}", plane.api.token("default", account)));
    let status = |path: &str, token: &str| {
        get(&format!("https://127.0.0.1:{}{path}", exporter.port), &[("authorization", token)])
            .map(|(status, _)| status)
    };
    wait_until("readiness, with Roles only", 60, || status("/readyz", "") == Some(200));
    assert_eq!(status("/healthz", ""), Some(200));
    for path in ["/metrics", "/", "/api/v1/cronjobs"] {
        assert_eq!(
            ["", "Bearer nonsense", &stranger, &reader].map(|token| status(path, token).unwrap()),
            [401, 401, 403, 200],
            "{path}"
        );
    }
    assert_eq!(get(&exporter.url("/healthz"), &[]), None);
    assert!(!exporter.process.log().contains(&reader[7..]));

    // Prometheus must still be able to see that the exporter is out of date.
    plane.api_server = None;
    pause_seconds(32);
    assert_eq!([&reader, &stranger].map(|token| status("/metrics", token)), [Some(200), Some(503)]);
}
