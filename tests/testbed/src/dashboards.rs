//! Runs a dashboard's queries as Grafana would.

use serde_json::Value;

use crate::api::text;
use crate::prometheus::{Labels, Prometheus, series_of};
use crate::{project_path, unix_now};

pub struct Dashboard {
    json: Value,
    /// The values of `$cluster`, `$namespace` and `$cronjob`.
    selection: [String; 3],
    range: i64,
    step: i64,
}

impl Dashboard {
    /// `range` and `step` are in seconds.
    pub fn open(name: &str, selection: [&str; 3], range: i64, step: i64) -> Self {
        let json = std::fs::read(project_path(&format!("dashboards/{name}.json"))).unwrap();
        Self { json: serde_json::from_slice(&json).unwrap(), selection: selection.map(Into::into), range, step }
    }

    fn interpolate(&self, query: &str) -> String {
        let [cluster, namespace, cronjob] = &self.selection;
        let query = query.replace("$cluster", cluster).replace("$namespace", namespace).replace("$cronjob", cronjob);
        query.replace("$__range", &format!("{}s", self.range)).replace("$__interval", &format!("{}s", self.step))
    }

    /// Each query as `Panel title/refId`.
    pub fn queries(&self) -> Vec<(String, &Value)> {
        let panels = self.json["panels"].as_array().unwrap().iter();
        let targets =
            panels.flat_map(|panel| panel["targets"].as_array().unwrap().iter().map(move |target| (panel, target)));
        targets
            .map(|(panel, target)| (format!("{}/{}", text(panel, "/title"), text(target, "/refId")), target))
            .collect()
    }

    pub fn run(&self, prometheus: &Prometheus, target: &Value) -> Vec<(Labels, Vec<f64>)> {
        let query = self.interpolate(text(target, "/expr"));
        let [start, end, step] = [unix_now() - self.range, unix_now(), self.step].map(|number| number.to_string());
        series_of(&match target["instant"].as_bool() {
            Some(true) => prometheus.get("query", &[("query", &query)]),
            _ => prometheus.get("query_range", &[("query", &query), ("start", &start), ("end", &end), ("step", &step)]),
        })
    }

    /// The choices of each variable that has a query.
    pub fn variables(&self, prometheus: &Prometheus) -> Vec<(String, Vec<String>)> {
        let variables =
            self.json["templating"]["list"].as_array().unwrap().iter().filter(|variable| variable["type"] == "query");
        let choices = |variable: &Value| {
            let query = self.interpolate(text(variable, "/query"));
            let (series, label) =
                query.strip_prefix("label_values(").unwrap().trim_end_matches(')').rsplit_once(", ").unwrap();
            serde_json::from_value(prometheus.get(&format!("label/{label}/values"), &[("match[]", series)])).unwrap()
        };
        variables.map(|variable| (text(variable, "/name").into(), choices(variable))).collect()
    }
}
