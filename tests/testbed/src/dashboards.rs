//! Runs a dashboard's queries as Grafana would.

use serde_json::Value;

use crate::api::text;
use crate::prometheus::{Labels, Prometheus, series_of};
use crate::{project_path, unix_now};

pub struct Dashboard {
    json: Value,
    /// The values of `$cluster`, `$namespace` and `$cronjob`.
    selection: [String; 3],
    /// The values of `$label` and `$label_value`.
    label: [String; 2],
    range: i64,
    step: i64,
    /// The present, if none.
    end: Option<i64>,
}

impl Dashboard {
    /// `range` and `step` are in seconds.
    pub fn open(name: &str, selection: [&str; 3], range: i64, step: i64) -> Self {
        let json = std::fs::read(project_path(&format!("dashboards/{name}.json"))).unwrap();
        let (json, label) = (serde_json::from_slice(&json).unwrap(), ["severity", ".*"].map(Into::into));
        Self { json, selection: selection.map(Into::into), label, range, step, end: None }
    }

    pub fn filtered_by(self, label: &str, value: &str) -> Self {
        Self { label: [label.into(), value.into()], ..self }
    }

    pub fn ending_at(self, end: i64) -> Self {
        Self { end: Some(end), ..self }
    }

    fn interpolate(&self, query: &str) -> String {
        let ([cluster, namespace, cronjob], [label, label_value]) = (&self.selection, &self.label);
        let variables = [
            ("$cluster", cluster),
            ("$namespace", namespace),
            ("$cronjob", cronjob),
            ("$label_value", label_value),
            ("$label", label),
            ("$__range", &format!("{}s", self.range)),
            ("$__interval", &format!("{}s", self.step)),
        ];
        variables.iter().fold(query.into(), |query, (name, value)| query.replace(name, value))
    }

    pub fn panels(&self) -> &[Value] {
        self.json["panels"].as_array().unwrap()
    }

    /// Each query as `Panel title/refId`.
    pub fn queries(&self) -> Vec<(String, &Value)> {
        self.panels().iter().flat_map(queries_of).collect()
    }

    pub fn run(&self, prometheus: &Prometheus, target: &Value) -> Vec<(Labels, Vec<f64>)> {
        let query = self.interpolate(text(target, "/expr"));
        let end = self.end.unwrap_or_else(unix_now);
        let [start, end, step] = [end - self.range, end, self.step].map(|number| number.to_string());
        series_of(&match target["instant"].as_bool() {
            Some(true) => prometheus.get("query", &[("query", &query), ("time", &end)]),
            _ => prometheus.get("query_range", &[("query", &query), ("start", &start), ("end", &end), ("step", &step)]),
        })
    }

    /// The choices of each variable that has a query, before its own regular expression picks among them.
    pub fn variables(&self, prometheus: &Prometheus) -> Vec<(String, Vec<String>)> {
        let variables =
            self.json["templating"]["list"].as_array().unwrap().iter().filter(|variable| variable["type"] == "query");
        let choices = |variable: &Value| {
            let query = self.interpolate(text(variable, "/query"));
            let (endpoint, series) = match query.trim_end_matches(')').split_once('(').unwrap() {
                ("label_names", series) => ("labels".into(), series),
                ("label_values", arguments) => {
                    let (series, label) = arguments.rsplit_once(", ").unwrap();
                    (format!("label/{label}/values"), series)
                }
                (function, _) => panic!("{function} is not played here"),
            };
            serde_json::from_value(prometheus.get(&endpoint, &[("match[]", series)])).unwrap()
        };
        variables.map(|variable| (text(variable, "/name").into(), choices(variable))).collect()
    }
}

/// Each query as `Panel title/refId`.
pub fn queries_of(panel: &Value) -> Vec<(String, &Value)> {
    let targets = panel["targets"].as_array().unwrap().iter();
    targets.map(|target| (format!("{}/{}", text(panel, "/title"), text(target, "/refId")), target)).collect()
}
