//! `/api/v1`, of a server that reads files.

use serde_json::{Value, json};
use testbed::exporter::Exporter;
use testbed::http::{agent, get, get_text};

use crate::history::{columns, daily, file};
use crate::server::{many, serve};
use crate::support::{assert_has, read, run};

#[track_caller]
fn ask(exporter: &Exporter, path: &str) -> Value {
    serde_json::from_str(&get_text(&exporter.url(&format!("/api/v1/{path}"))).expect(path)).unwrap()
}

#[test]
fn the_list_of_cronjobs_filters_and_pages() {
    let (exporter, _folder) = serve(&format!("{}\n---\n{}", read("examples/cluster.yaml"), many(120)), &[]);
    let list = |query: &str| ask(&exporter, &format!("cronjobs?{query}"));
    let names = |query: &str| columns(&list(query)["cronjobs"], &["name"]);
    assert_eq!(names("state=problem"), ["invoices", "reindex", "train"]);
    assert_eq!(names("namespace=data&state=healthy"), ["backup"]);
    assert_eq!(names("q=BILLING/inv"), ["invoices"]);
    assert_eq!(names("limit=2&offset=3"), ["backup", "job-00000"]);
    assert_eq!(names("limit=all").len(), 124);
    assert_eq!(
        (&list("")["total"], &list("")["next_offset"], &list("offset=100")["next_offset"]),
        (&json!(124), &json!(100), &Value::Null)
    );
    assert_eq!(list("offset=18446744073709551615")["cronjobs"], json!([]));

    let invoices = &list("q=invoices")["cronjobs"][0];
    let fields = ["reason", "cause", "exit_code", "container"];
    assert_eq!(columns(&invoices["problems"], &fields), ["BackoffLimitExceeded OOMKilled 137 main"]);
    assert_eq!(columns(&invoices["history"], &fields).last().unwrap(), "BackoffLimitExceeded OOMKilled 137 main");
    assert_eq!(list("q=invoices&history=false")["cronjobs"][0].get("history"), None);
}

#[test]
fn each_endpoint_gives_what_its_command_prints_and_pages_it() {
    let input =
        file(&[daily("a/one", "red", &[-1, 10, 20]), daily("a/two", "blue", &[30; 8]), daily("b/c", "red", &[2])]);
    let flags = ["--cluster-name", "eu", "--copy-labels", "team"];
    let (exporter, _folder) = serve(&input, &flags);
    for (path, key, command) in [
        ("runs?since=5d&outcome=succeeded", "runs", "runs --since 5d --outcome succeeded"),
        ("report?since=3d&daily=true", "rows", "report --since 3d --daily"),
        ("report?by=label:team&daily=true", "rows", "report --by label:team --daily"),
        ("report?by=cronjob", "rows", "report"),
        ("schedule?from=2027-02-01&until=3d", "slots", "schedule --from 2027-02-01 --until 3d"),
    ] {
        let printed =
            |format| run(&[&command.split(' ').collect::<Vec<_>>()[..], &flags, &["-o", format]].concat(), &input).out;
        let whole = ask(&exporter, path);
        assert_eq!(whole, serde_json::from_str::<Value>(&printed("json")).unwrap());
        assert_eq!(get_text(&exporter.url(&format!("/api/v1/{path}&format=csv"))).unwrap(), printed("csv"));
        assert_eq!((&whole["cluster"], &whole[key][0]["cluster"]), (&json!("eu"), &json!("eu")));

        let (mut paged, mut offset) = (Vec::new(), Some(0));
        while let Some(start) = offset {
            let page = ask(&exporter, &format!("{path}&limit=2&offset={start}"));
            paged.extend(page[key].as_array().unwrap().clone());
            offset = page["next_offset"].as_u64();
        }
        assert_eq!((json!(paged.len()), json!(paged)), (whole["total"].clone(), whole[key].clone()), "{path}");
    }
    assert_eq!(columns(&ask(&exporter, "runs?namespace=b")["runs"], &["cronjob"]), ["c"]);

    let download =
        agent(std::time::Duration::from_secs(60)).get(exporter.url("/api/v1/report?format=csv")).call().unwrap();
    assert_eq!(download.headers()["content-type"], "text/csv; charset=utf-8");
    assert_eq!(download.headers()["content-disposition"], "attachment; filename=\"cronjob-report-2027-01-12.csv\"");
}

#[test]
fn an_unusable_parameter_is_named() {
    let (exporter, _folder) = serve(&many(1), &[]);
    for (path, cause) in [
        ("cronjobs?limit=0", "limit"),
        ("cronjobs?limit=501", "to 500"),
        ("cronjobs?offset=-1", "offset"),
        ("cronjobs?state=sad", "state"),
        ("runs?since=soon", "since is not a duration"),
        ("runs?outcome=sad", "outcome is not one of"),
        ("runs?format=xml", "format"),
        ("report?by=label:team", "--copy-labels"),
        ("report?daily=often", "daily"),
        ("schedule?until=36500d", "366 days"),
    ] {
        let (status, body) = get(&exporter.url(&format!("/api/v1/{path}")), &[]).unwrap();
        assert_eq!(status, 400, "{path}");
        assert_has(serde_json::from_slice::<Value>(&body).unwrap()["error"].as_str().unwrap(), &[cause]);
    }
}

#[test]
fn a_long_answer_is_never_held_whole() {
    let (exporter, _folder) = serve(&many(2000).replace("@daily", "@hourly"), &[]);
    ask(&exporter, "schedule?limit=1");
    let before = exporter.process.mebibytes("VmRSS");
    let text = get_text(&exporter.url("/api/v1/schedule?until=4d&limit=all")).unwrap();
    assert!(text.len() > 25 << 20 && text.ends_with("]}\n"));
    assert!(exporter.process.mebibytes("VmRSS") < before + 8.0);
}

#[test]
fn every_field_is_documented() {
    let (exporter, _folder) = serve(&read("examples/cluster.yaml"), &["--cluster-name", "eu"]);
    let documented = read("docs/api.md");
    let paths = ["cronjobs?q=train", "runs", "report", "report?by=namespace&daily=true", "schedule"];
    let mut values: Vec<Value> = paths.iter().map(|path| ask(&exporter, path)).collect();
    while let Some(value) = values.pop() {
        match value {
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => {
                fields.keys().for_each(|key| assert_has(&documented, &[&format!("`{key}`")]));
                values.extend(fields.into_values());
            }
            _ => {}
        }
    }
}
