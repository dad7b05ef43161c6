//! What people run on kube-state-metrics. Each rule waits three minutes, about as long as this exporter's alerts do.

use super::scenarios::SCENARIOS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Exporter,
    /// The three recipes that blogs and charts pass around.
    Usual,
    /// The two Job alerts of kube-prometheus-stack.
    Stack,
}

impl Side {
    pub const ALL: [Self; 3] = [Self::Exporter, Self::Usual, Self::Stack];

    pub fn of(alert_name: &str) -> Self {
        match alert_name {
            _ if alert_name.starts_with("Usual") => Self::Usual,
            _ if alert_name.starts_with("Stack") => Self::Stack,
            _ => Self::Exporter,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Exporter => "cronjob-exporter",
            Self::Usual => "The usual recipes",
            Self::Stack => "kube-prometheus-stack",
        }
    }
}

/// The stack waits 15 minutes for a failed Job, which is cut here. Its 12 hours for a running Job are as shipped.
const FIXED_RULES: &str = r#"
  - name: others
    rules:
      - alert: StackJobFailed
        for: 3m
        expr: kube_job_failed > 0
      - alert: StackJobNotCompleted
        expr: |
          (time() - kube_job_status_start_time > 12 * 3600)
          and on (namespace, job_name) kube_job_status_active > 0
      - alert: UsualJobFailed
        for: 3m
        expr: |
          max by (namespace, cronjob) (label_replace(
            kube_job_failed{condition="true"} * on (namespace, job_name) group_left (owner_name) kube_job_owner,
            "cronjob", "$1", "owner_name", "(.+)")) > 0
      - alert: UsualLate
        for: 3m
        expr: |
          time() - kube_cronjob_next_schedule_time > 60
          unless on (namespace, cronjob) kube_cronjob_spec_suspend == 1
"#;

/// A group to add to a rules file. Each CronJob gets a threshold of its own: two and a half of its intervals.
pub fn of_others() -> String {
    let no_success = SCENARIOS.iter().map(|scenario| {
        let (name, threshold) = (scenario.name, scenario.interval * 5 / 2);
        format!(
            r#"      - alert: UsualNoSuccess
        for: 3m
        expr: |
          time() - kube_cronjob_status_last_successful_time{{cronjob=~"{name}(-[0-9]+)?"}} > {threshold}
          unless on (namespace, cronjob) kube_cronjob_spec_suspend == 1
"#
        )
    });
    FIXED_RULES.to_string() + &no_success.collect::<String>()
}
