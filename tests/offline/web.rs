use serde_json::{Value, json};
use testbed::http::{get, get_text};

use crate::server::{many, serve};
use crate::support::{assert_has, manifest, read};

#[test]
fn the_json_filters_and_pages() {
    let (exporter, _folder) = serve(&format!("{}\n---\n{}", read("examples/cluster.yaml"), many(120)), &[]);
    let list = |query: &str| -> Value {
        serde_json::from_str(&get_text(&exporter.url(&format!("/api/v1/cronjobs?{query}"))).unwrap()).unwrap()
    };
    let names = |query: &str| {
        list(query)["cronjobs"].as_array().unwrap().iter().map(|found| found["name"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(names("state=problem"), ["invoices", "reindex", "train"]);
    assert_eq!(names("namespace=data&state=healthy"), ["backup"]);
    assert_eq!(names("q=BILLING/inv"), ["invoices"]);
    assert_eq!(names("limit=2&offset=3"), ["backup", "job-00000"]);
    assert_eq!(
        (&list("")["total"], &list("")["next_offset"], &list("offset=100")["next_offset"]),
        (&json!(124), &json!(100), &Value::Null)
    );
    assert_eq!(list("offset=18446744073709551615")["cronjobs"], json!([]));
    for query in ["limit=0", "limit=501", "offset=-1", "state=sad"] {
        assert_eq!(get(&exporter.url(&format!("/api/v1/cronjobs?{query}")), &[]).unwrap().0, 400);
    }

    let documented = read("docs/status-page.md");
    let listing = list("q=train");
    let cronjob = &listing["cronjobs"][0];
    for object in [&listing, cronjob, &cronjob["active_runs"][0], &cronjob["history"][0]] {
        object.as_object().unwrap().keys().for_each(|key| assert_has(&documented, &[&format!("`{key}`")]));
    }
}

#[test]
fn users_text_stays_text_in_the_page() {
    let mut hostile = manifest("<script>a</script>", json!({ "schedule": "<img src=x>" }));
    hostile["metadata"]["annotations"] = json!({ "cronjob-exporter/runbook-url": "javascript://%0Aalert(1)" });
    let (exporter, _folder) = serve(&hostile.to_string(), &[]);
    for path in ["/", "/?q=%22%3E%3Cscript%3E", "/?cronjob=default%2F%3Cscript%3Ea%3C%2Fscript%3E"] {
        let page = get_text(&exporter.url(path)).unwrap();
        assert!(
            page.contains("&lt;script&gt;") && !["<script", "<img", "javascript:"].iter().any(|bad| page.contains(bad)),
            "{page}"
        );
    }
}

#[test]
fn the_page_explains_without_the_clusters_messages() {
    let (exporter, _folder) = serve(&read("examples/cluster.yaml"), &[]);
    let page = get_text(&exporter.url("/?cronjob=data/train")).unwrap();
    assert!(page.contains("no node fits its Pod") && !page.contains("nvidia"));
    assert_eq!(get(&exporter.url("/?cronjob=data/nothing"), &[]).unwrap().0, 404);
}
