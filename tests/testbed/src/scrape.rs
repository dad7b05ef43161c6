//! Reads a scrape.

#[derive(Clone, Debug, Default)]
pub struct Scrape(pub String);

impl Scrape {
    /// The sample lines of a metric that have all of these label texts, such as `outcome="failed"`.
    pub fn lines<'a>(&'a self, metric: &'a str, labels: &'a [String]) -> impl Iterator<Item = &'a str> {
        let of_metric = move |line: &&str| line.strip_prefix(metric).is_some_and(|rest| rest.starts_with(['{', ' ']));
        self.0.lines().filter(of_metric).filter(move |line| labels.iter().all(|label| line.contains(label)))
    }

    pub fn find(&self, metric: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let labels: Vec<String> = labels.iter().map(|(name, value)| format!("{name}=\"{value}\"")).collect();
        self.lines(metric, &labels).next().map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
    }

    /// A metric of one CronJob, without the `cronjob_` prefix.
    pub fn of(&self, cronjob: &str, metric: &str) -> Option<f64> {
        self.find(&format!("cronjob_{metric}"), &[("cronjob", cronjob)])
    }

    pub fn runs(&self, cronjob: &str, outcome: &str) -> f64 {
        self.find("cronjob_runs_total", &[("cronjob", cronjob), ("outcome", outcome)]).unwrap_or(0.0)
    }

    /// Each as `problem:reason`.
    pub fn problems(&self, cronjob: &str) -> Vec<String> {
        let label = |line: &str, name: &str| {
            line.split(&format!(",{name}=\"")).nth(1).unwrap().split('"').next().unwrap().to_string()
        };
        let of_cronjob = [format!("cronjob=\"{cronjob}\"")];
        self.lines("cronjob_problem", &of_cronjob)
            .map(|line| format!("{}:{}", label(line, "problem"), label(line, "reason")))
            .collect()
    }

    pub fn is_synced(&self) -> bool {
        self.find("cronjob_exporter_synced", &[]) == Some(1.0)
    }

    pub fn series(&self) -> impl Iterator<Item = &str> {
        self.0.lines().filter(|line| !line.starts_with('#'))
    }
}
