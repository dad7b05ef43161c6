//! The status page in Chromium.

use std::path::Path;
use std::process::Command;

use cronjob_exporter::time::parse_duration;
use serde_json::{Value, json};
use testbed::api::path;
use testbed::browser::{Browser, ENTER, TAB};
use testbed::exporter::Exporter;
use testbed::http::{Server, get, get_text, respond};
use testbed::objects::{Behaviour, CronJob};
use testbed::process::{Process, free_port};
use testbed::project_path;

use crate::support::{Cluster, assert_has, binary};

const NAMES: &str = "[...document.querySelectorAll('a.name')].map(link => link.textContent)";
const FORM: &str = "new URLSearchParams([...new FormData(document.forms[0])].filter(([, value]) => value)).toString()";
const FITS: &str = "document.documentElement.scrollWidth <= document.documentElement.clientWidth";
/// Each name is on one line, or on two with its namespace on the first.
const NAMES_ARE_WHOLE: &str = "[...document.querySelectorAll('a.name > span')].every(part => part.offsetHeight < 30)";
const VIEWS: [&str; 8] = [
    "",
    "view=timeline",
    "view=timeline&span=week",
    "view=runs",
    "view=schedule",
    "view=report",
    "cronjob=data/train",
    "cronjob=billing/reconcile-customer-subscriptions",
];

fn serve_files(files: &[&str], port: u16, folder: &Path) -> Exporter {
    let mut command = Command::new(binary());
    command.args(["--at=2027-01-12T10:30:00Z", "--copy-labels=team", &format!("--listen=127.0.0.1:{port}")]);
    for file in files {
        command.arg("-f").arg(project_path(file));
    }
    Exporter { process: Process::start(&mut command, &folder.join("log")), port }.ready()
}

#[test]
fn the_page_works_in_a_browser() {
    let folder = tempfile::tempdir().unwrap();
    let exporter = serve_files(&["examples/cluster.yaml", "tests/data/page.yaml"], free_port(), folder.path());
    let (browser, url) = (Browser::start(), exporter.url("/"));
    works_by_keyboard_behind_a_prefix(&browser, &url);
    browser.allow_scripts(false);
    filters_twice(&browser, &url);
    browser.allow_scripts(true);
    filters_twice(&browser, &url);
    the_form_matches_the_list_after_back(&browser);
    fits_every_width(&browser, &url);
    assert_eq!(browser.console(), Vec::<Value>::new());
    lets_in_nothing_else(&browser);
    an_open_tab_follows_the_exporter(&browser, exporter, folder.path());
}

fn works_by_keyboard_behind_a_prefix(browser: &Browser, url: &str) {
    let upstream = url.to_string();
    let ingress = Server::http(move |request, client| match request.target.strip_prefix("/tools/cron/") {
        Some(rest) => {
            let (status, body) = get(&format!("{upstream}{rest}"), &[]).unwrap();
            respond(client, status, "content-type: text/html\r\n", &body)
        }
        None => respond(client, 204, "", b""),
    });
    let tab_to = |test: &str| {
        let found = (0..40).any(|_| {
            browser.press([TAB]);
            browser.evaluate(&format!("document.activeElement.{test}")) == true
        });
        assert!(found, "the keyboard does not reach {test}");
    };
    for start in [url.to_string(), format!("{}/tools/cron/", ingress.url())] {
        browser.open(&start);
        tab_to("name == 'q'");
        browser.press("invo".chars().chain([ENTER]));
        browser.wait_for(NAMES, json!(["billing/invoices"]));
        tab_to("matches('a.name')");
        browser.press([ENTER]);
        browser.wait_for("document.querySelector('h1').textContent", "billing/invoices");
        assert_has(&browser.text(), &["kubectl -n billing logs", "OOMKilled, exit 137", "4m31s"]);
        tab_to("text == 'Report'");
        browser.press([ENTER]);
        browser.wait_for_text("Download CSV");
        let csv = get_text(browser.evaluate("document.querySelector('a[download]').href").as_str().unwrap());
        assert_has(&csv.unwrap(), &["succeeded", "invoices"]);
    }
}

fn filters_twice(browser: &Browser, url: &str) {
    browser.open(&format!("{url}?limit=50"));
    browser.focus("[name=q]");
    browser.press("data".chars().chain([ENTER]));
    browser.wait_for(NAMES, json!(["data/train", "data/backup"]));
    browser.focus("[name=state]");
    browser.press("stuck".chars());
    browser.focus("button");
    browser.press([ENTER]);
    browser.wait_for(NAMES, json!(["data/train"]));
    assert_eq!(browser.evaluate(FORM), "limit=50&q=data&state=stuck");
}

fn the_form_matches_the_list_after_back(browser: &Browser) {
    browser.back();
    browser.wait_for(NAMES, json!(["data/train", "data/backup"]));
    browser.wait_for(FORM, "limit=50&q=data");
}

fn fits_every_width(browser: &Browser, url: &str) {
    for view in VIEWS {
        browser.open(&format!("{url}?{view}"));
        for width in [320, 600, 810, 930, 1000, 1024, 1200, 1440] {
            browser.emulate(width, "light");
            assert_eq!(browser.evaluate(FITS), true, "?{view} scrolls sideways at {width} px");
            assert!(width < 930 || browser.evaluate(NAMES_ARE_WHOLE) == true, "?{view} breaks a name at {width} px");
        }
    }
    for (scheme, background) in [("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 23, 28)")] {
        browser.emulate(1200, scheme);
        assert_eq!(browser.evaluate("getComputedStyle(document.body).backgroundColor"), background);
    }
}

fn lets_in_nothing_else(browser: &Browser) {
    browser.evaluate("document.head.insertAdjacentHTML('beforeend', '<style>body { display: none }</style>')");
    assert_eq!(browser.evaluate("getComputedStyle(document.body).display"), "block");
    browser.evaluate("document.head.append(Object.assign(document.createElement('script'), { text: 'ran = 1' }))");
    assert_eq!(browser.evaluate("typeof ran"), "undefined");
}

fn an_open_tab_follows_the_exporter(browser: &Browser, exporter: Exporter, folder: &Path) {
    browser.open(&exporter.url("/"));
    browser.focus("[name=namespace]");
    browser.press("search".chars());
    browser.focus("[name=q]");
    browser.press("half ty".chars());
    let port = exporter.port;
    drop(exporter);
    browser.wait_for_text("This page has been out of date for ");
    assert_has(&browser.text(), &["the exporter does not answer", "4 of 6 CronJobs have a problem"]);

    // It comes back with one namespace fewer in the menu.
    let _exporter = serve_files(&["examples/cluster.yaml"], port, folder);
    browser.wait_for_text("3 of 4 CronJobs have a problem");
    assert!(!browser.text().contains("out of date"));
    browser.press("ped".chars());
    assert_eq!(browser.evaluate(FORM), "q=half+typed&namespace=search");
}

#[test]
fn each_namespace_is_on_its_own_clock() {
    let mut cluster = Cluster::start();
    let api = &cluster.api;
    api.create_account("default", "exporter");
    let [_, billing] = ["ops", "billing"].map(|namespace| {
        api.create_namespace(namespace);
        api.grant("exporter", namespace, &["cronjobs", "jobs", "pods", "events"])
    });
    let exporter =
        Exporter::start(binary(), &cluster.plane.account_kubeconfig("default", "exporter"), &["-n=ops,billing"]);
    CronJob::new("invoices", "@daily", Behaviour::Succeed).namespace("billing").run_once(api);
    exporter.wait_until("a success", 60, |scrape| scrape.of("invoices", "last_success_timestamp_seconds").is_some());
    let browser = Browser::start();
    browser.open(&exporter.url("/"));
    browser.focus("[name=q]");
    browser.press("typed".chars());

    // Watches that are open outlive their right, so it ends with the API server.
    api.delete(&billing);
    (cluster.plane.controllers, cluster.plane.api_server) = (None, None);
    browser.wait_for_text("ops has been out of date for ");
    assert_eq!(browser.evaluate(FORM), "q=typed");
    let success = browser.evaluate("document.querySelector('[data-label=\"Last success\"] time').textContent");
    let age = parse_duration(success.as_str().unwrap().trim_end_matches(" ago")).unwrap();
    assert!(age >= 40, "the last success is said to be {success}");

    // Controllers that had lived through the outage would back off for a minute.
    cluster.plane.start_api_server();
    cluster.plane.start_controllers();
    let train = CronJob::new("train", "@daily", Behaviour::Unschedulable).setting("start-timeout", "5s");
    train.namespace("ops").run_once(&cluster.api);
    browser.wait_for_text("stuck Unschedulable");
    assert_has(&browser.text(), &["billing has been out of date for "]);
    for query in ["namespace=ops", "cronjob=ops/train"] {
        browser.open(&exporter.url(&format!("/?{query}")));
        let text = browser.text();
        assert!(!text.contains("out of date") && !text.contains("for 0s"), "{text}");
    }
    assert_has(&browser.text(), &["no node fits its Pod"]);

    browser.open(&exporter.url("/?state=deleted"));
    cluster.api.delete(&path("cronjobs", "ops", "train"));
    browser.wait_for(NAMES, json!(["ops/train"]));
}
