//! `--exporter`, against exporters that read files, and against servers that only pretend.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use testbed::exporter::Exporter;
use testbed::http::{Server, get, issue_certificate, respond};

use crate::history::{columns, daily, file};
use crate::server::serve;
use crate::support::{Output, assert_has, exporter, output, read, run};

const TOKEN: &str = "a-token-for-this-test";

fn ask(command: &str, urls: &[String]) -> Output {
    let mut process = exporter(&command.split(' ').collect::<Vec<_>>());
    output(process.args(urls.iter().flat_map(|url| ["--exporter", url])), "")
}

#[track_caller]
fn parsed(output: Output) -> Value {
    assert_eq!(output.code, 0, "{}", output.errors);
    serde_json::from_str(&output.out).unwrap()
}

fn urls(exporters: &[&Exporter]) -> Vec<String> {
    exporters.iter().map(|exporter| exporter.url("")).collect()
}

/// Passes requests under `/prefix` on to the exporter, and lets `change` edit each answer.
fn proxy(exporter: &Exporter, change: impl Fn(&mut Value) + Send + Sync + 'static) -> Server {
    let upstream = exporter.url("");
    Server::http(move |request, client| {
        let Some(path) = request.target.strip_prefix("/prefix") else { return respond(client, 404, "", b"") };
        let mut answer = serde_json::from_slice(&get(&format!("{upstream}{path}"), &[]).unwrap().1)?;
        change(&mut answer);
        respond(client, 200, "", answer.to_string().as_bytes())
    })
}

#[test]
fn shards_and_replicas_together_give_the_answer_of_one_process() {
    let cronjobs = (0..8_i64).map(|index| {
        let runs: Vec<i64> = (0..=index).map(|day| if day % 3 == 1 { -5 } else { 10 + day * index }).collect();
        daily(&format!("space-{}/job-{index}", index % 5), ["red", "blue"][index as usize % 2], &runs)
    });
    let input = file(&cronjobs.collect::<Vec<_>>());
    let servers =
        ["0", "1", "1"].map(|shard| serve(&input, &["--total-shards=2", "--shard", shard, "--copy-labels=team"]));
    let whole = serve(&input, &["--copy-labels=team"]);
    for (command, key) in [
        ("runs --since 9d", "runs"),
        ("runs --since 9d --outcome failed -n space-1,space-2", "runs"),
        ("status", "cronjobs"),
        ("status --sort duration --state healthy", "cronjobs"),
        ("report", "rows"),
        ("report --by namespace", "rows"),
        ("report --by label:team", "rows"),
        ("report --by label:team -n space-0,space-1", "rows"),
        ("report --by label:team --daily --since 5d", "rows"),
    ] {
        let here = |format| {
            run(&[&command.split(' ').collect::<Vec<_>>()[..], &["--copy-labels=team", "-o", format]].concat(), &input)
        };
        let expected = parsed(here("json"));
        assert!(expected["total"].as_u64() > Some(1), "{command}");
        for urls in [urls(&servers.each_ref().map(|server| &server.0)), urls(&[&whole.0])] {
            let joined = parsed(ask(&format!("{command} -o json"), &urls));
            assert_eq!((&joined["total"], &joined[key]), (&expected["total"], &expected[key]), "{command}");
            assert_eq!(ask(&format!("{command} -o csv"), &urls).out, here("csv").out, "{command}");
        }
    }
}

#[test]
fn clusters_add_up_and_the_replica_that_knows_more_is_believed() {
    let start = |team, runs: &[i64], flags: &[&str]| serve(&file(&[daily("a/b", team, runs)]), flags);
    let (eu, forgetful) = (start("x", &[-1, 5, 5], &["--cluster-name=eu"]), start("x", &[5], &["--cluster-name=eu"]));
    let us = start("x", &[5; 7], &["--cluster-name=us"]);
    let all = urls(&[&forgetful.0, &us.0, &eu.0]);
    let report = |by| parsed(ask(&format!("report -o json --by {by}"), &all));
    assert_eq!(columns(&report("cronjob")["rows"], &["cluster", "succeeded", "failed"]), ["eu 2 1", "us 7 0"]);
    assert_eq!(columns(&report("namespace")["rows"], &["cronjobs", "success_rate"]), ["2 0.9"]);
    assert_eq!(parsed(ask("runs --since 9d -o json", &all))["total"], 10);

    let status = ask("status", &all).out;
    assert_eq!(
        Vec::from_iter(status.lines().map(|line| &line[..12])),
        ["CLUSTER  CRO", "eu       a/b", "us       a/b"]
    );

    let (one, other) = (start("x", &[5], &[]), start("y", &[5], &[]));
    let unnamed = ask("runs", &urls(&[&one.0, &other.0])).out;
    assert_has(&unnamed, &["2 rows", "different CronJobs as a/b. Give each cluster a --cluster-name"]);
}

#[test]
fn explain_says_what_the_exporters_remember_once_for_each_cluster() {
    let start = |name| {
        serve(&read("examples/cluster.yaml"), &["--cluster-name", name, "--logs-url=https://logs.example/{job}"])
    };
    let (eu, replica, us) = (start("eu"), start("eu"), start("us"));
    let all = urls(&[&eu.0, &replica.0, &us.0]);
    let text = ask("explain invoices -n billing", &all).out;
    assert_has(
        &text,
        &["In the cluster eu:\nbilling/invoices: failing", "In the cluster us:", "https://logs.example/invoices-"],
    );
    assert_eq!(text.matches("billing/invoices: failing").count(), 2);
    let explained = parsed(ask("explain billing/invoices -o json", &all[..2]));
    assert_eq!(columns(&explained["problems"], &["problem", "cause"]), ["failing OOMKilled"]);
    assert!(!ask("explain data/train", &all).out.contains("nvidia"));
    assert_has(&ask("explain invoice", &all).errors, &["no CronJob default/invoice", "near matches: billing/invoices"]);
    assert_has(&ask("explain data/train --logs", &all).errors, &["--logs needs a cluster"]);
}

#[test]
fn an_exporter_that_is_out_of_date_is_named_and_its_text_stays_text() {
    let (server, _folder) = serve(&read("examples/cluster.yaml"), &[]);
    let proxy = proxy(&server, |answer| {
        let hostile = answer.to_string().replace("invoices", r"in\u001b[2Jvoices");
        *answer = serde_json::from_str(&hostile).unwrap();
        answer["synced"] = false.into();
        answer["notices"] = json!(["It is out of date.\u{1b}]0;title\u{7}"]);
    });
    let url = format!("{}/prefix/", proxy.url());
    for command in ["status", "explain billing/invoices", "runs", "runs -o csv", "report", "report -o json"] {
        let Output { code, out, errors } = ask(command, std::slice::from_ref(&url));
        assert_eq!(code, 0, "{errors}");
        let printed = out + &errors;
        assert_has(&printed, &["[2Jvoices", &format!("{}/prefix: It is out of date.", proxy.url())]);
        assert!(!printed.contains(|c: char| c.is_control() && c != '\n'), "{printed:?}");
    }
    let exit_code = |url| ask("status --state healthy --exit-code", &[url]).code;
    assert_eq!([exit_code(server.url("")), exit_code(url)], [0, 1]);
}

#[test]
fn a_token_goes_to_its_own_exporter_and_nowhere_else() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["first", "second"].map(|name| {
        let path = folder.path().join(name);
        std::fs::write(&path, format!("\u{feff}{TOKEN}-{name}\r\n")).unwrap();
        format!("--exporter-token-file={}", path.display())
    });
    let recording = |status, headers: String| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let inbox = seen.clone();
        let server = Server::http(move |request, client| {
            let token = request.headers.into_iter().find(|(name, _)| name == "authorization");
            inbox.lock().unwrap().push(token.map(|(_, value)| value));
            let empty = json!({ "synced": true, "notices": [], "total": 0, "offset": 0, "runs": [] });
            respond(client, status, &headers, empty.to_string().as_bytes())
        });
        (server, move || std::mem::take(&mut *seen.lock().unwrap()))
    };
    let ((a, seen_by_a), (b, seen_by_b)) = (recording(200, String::new()), recording(200, String::new()));
    assert_eq!(ask(&format!("runs {first} {second}"), &[b.url(), a.url()]).code, 0);
    let bearer = |name| [Some(format!("Bearer {TOKEN}-{name}"))];
    assert_eq!((seen_by_b(), seen_by_a()), (bearer("first").into(), bearer("second").into()));

    let config = json!({
        "current-context": "a", "clusters": [{ "name": "a", "cluster": { "server": b.url() } }],
        "users": [{ "name": "a", "user": { "token": TOKEN } }],
        "contexts": [{ "name": "a", "context": { "cluster": "a", "user": "a" } }],
    });
    std::fs::write(folder.path().join("config"), config.to_string()).unwrap();
    let mut with_kubeconfig = exporter(&["runs", "--exporter", &a.url()]);
    assert_eq!(output(with_kubeconfig.env("KUBECONFIG", folder.path().join("config")), "").code, 0);
    assert_eq!(seen_by_a(), [None]);

    let (redirecting, _) = recording(302, format!("location: {}/api/v1/runs\r\n", b.url()));
    let refused = ask(&format!("runs --log-level=debug {first}"), &[redirecting.url()]);
    assert_has(&refused.errors, &["it redirects (302)"]);
    assert!(!refused.errors.contains(TOKEN) && seen_by_b().is_empty());
}

#[test]
fn https_needs_a_certificate_that_is_trusted() {
    let folder = tempfile::tempdir().unwrap();
    let [certificate, key, other] =
        ["tls.crt", "tls.key", "other.crt"].map(|name| folder.path().join(name).to_str().unwrap().to_string());
    issue_certificate(&other, &key);
    issue_certificate(&certificate, &key);
    let tls = ["--tls-cert-file", &certificate, "--tls-key-file", &key];
    let (server, _folder) = serve(&read("examples/cluster.yaml"), &tls);
    let url = format!("https://127.0.0.1:{}", server.port);
    let trusting = |roots: &str| output(exporter(&["runs", "--exporter", &url]).env("SSL_CERT_FILE", roots), "");
    assert_has(&trusting(&certificate).out, &["billing/invoices"]);
    assert_has(&trusting(&other).errors, &["cannot ask the exporter at https://127.0.0.1", "certificate"]);
}

#[test]
fn one_exporter_that_fails_fails_the_command_and_says_why() {
    let (good, _folder) = serve(&read("examples/cluster.yaml"), &[]);
    for (status, body, cause) in [
        (401, "", "pass --exporter-token-file"),
        (403, "", "get /metrics"),
        (404, "", "has no /api/v1/runs"),
        (503, r#"{"error": "the first sync has not finished"}"#, "the first sync has not finished (503)"),
        (502, "<html>", "502 Bad Gateway"),
        (200, "<html>", "not that of a cronjob-exporter"),
        (200, "{}", "not that of a cronjob-exporter"),
    ] {
        let bad = Server::http(move |_, client| respond(client, status, "", body.as_bytes()));
        let failed = ask("runs", &[good.url(""), bad.url()]);
        assert_eq!((failed.code, failed.out.as_str()), (2, ""));
        assert_has(&failed.errors, &[&bad.url(), cause]);
    }
    let hanging_up = Server::tcp(drop);
    assert_has(&ask("runs", &[hanging_up.url()]).errors, &["cannot ask the exporter"]);
    assert_has(&ask("report --by label:team", &[good.url("")]).errors, &["add it to its --copy-labels"]);
    assert_has(&ask("runs -l a=b", &[good.url("")]).errors, &["-l cannot go with --exporter"]);
    assert_has(&ask("runs", &[format!("127.0.0.1:{}", good.port)]).errors, &["an http or https URL"]);
    let with_password = ask("runs", &[format!("http://me:{TOKEN}@127.0.0.1:{}", good.port)]).errors;
    assert!(with_password.contains("no password") && !with_password.contains(TOKEN));
}
