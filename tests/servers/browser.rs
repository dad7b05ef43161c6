//! The status page in Chromium.

use std::process::Command;

use serde_json::json;
use testbed::browser::{Browser, ENTER, TAB};
use testbed::http::{Server, get_text, respond};
use testbed::process::{Process, free_port};
use testbed::project_path;
use testbed::wait::wait_until;

use crate::support::{assert_has, binary};

const NAMES: &str = "[...document.querySelectorAll('tbody th a')].map(link => link.innerText)";
const FITS: &str = "document.documentElement.scrollWidth <= innerWidth";

#[test]
fn the_page_works_by_keyboard_on_a_phone_in_the_dark_and_behind_a_prefix() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let mut command = Command::new(binary());
    command
        .args(["--at", "2027-01-12T10:30:00Z", "--listen", &format!("127.0.0.1:{port}"), "-f"])
        .arg(project_path("examples/cluster.yaml"));
    let _exporter = Process::start(&mut command, &folder.path().join("log"));
    let direct = format!("http://127.0.0.1:{port}/");
    wait_until("the exporter", 30, || get_text(&direct).is_some());
    let upstream = direct.clone();
    let ingress = Server::http(move |request, client| match request.target.strip_prefix("/tools/cron") {
        Some(query) => respond(
            client,
            200,
            "content-type: text/html\r\n",
            get_text(&format!("{upstream}{query}")).unwrap().as_bytes(),
        ),
        None => respond(client, 204, "", b""),
    });

    let browser = Browser::start();
    let shows = |expression: &str, expected| wait_until(expression, 30, || browser.evaluate(expression) == expected);
    for start in [direct.clone(), format!("{}/tools/cron", ingress.url())] {
        browser.open(&start);
        shows(NAMES, json!(["billing/invoices", "search/reindex", "data/train", "data/backup"]));
        browser.press([TAB, TAB].into_iter().chain("invo".chars()).chain([ENTER]));
        shows(NAMES, json!(["billing/invoices"]));
        browser.press([TAB; 6].into_iter().chain([ENTER]));
        shows("document.querySelector('h1').innerText", json!("billing/invoices"));
        assert_has(
            browser.evaluate("document.body.innerText").as_str().unwrap(),
            &["kubectl -n billing logs", "failed after 4m31s"],
        );
        assert_eq!(browser.evaluate("document.querySelectorAll('svg rect').length"), 1);
    }

    for (path, scheme, background) in
        [("", "light", "rgb(255, 255, 255)"), ("?cronjob=data/train", "dark", "rgb(20, 23, 28)")]
    {
        browser.emulate(360, scheme);
        browser.open(&format!("{direct}{path}"));
        assert_eq!(browser.evaluate("getComputedStyle(document.body).backgroundColor"), background);
        assert_eq!(browser.evaluate(FITS), true);
    }
    browser.open(&direct);
    assert_eq!(
        browser.evaluate("[...document.querySelectorAll('.strip')].map(strip => strip.innerText)"),
        json!(["✕", "✓!!!!", "▸", "✓"])
    );
    assert_eq!(browser.console(), Vec::<serde_json::Value>::new());
    browser.evaluate("document.head.insertAdjacentHTML('beforeend', '<style>body { display: none }</style>')");
    assert_eq!(browser.evaluate("getComputedStyle(document.body).display"), "block", "the policy lets in other styles");
}
