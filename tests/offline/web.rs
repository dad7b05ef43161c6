use serde_json::json;
use testbed::http::{get, get_text};

use crate::server::serve;
use crate::support::{manifest, read};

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
