//! kube-state-metrics, with its best settings for CronJob alerts.

use std::path::Path;
use std::process::Command;

use testbed::process::free_port;

const METRICS: &str = "kube_cronjob_info,kube_cronjob_next_schedule_time,kube_cronjob_spec_suspend,\
    kube_cronjob_status_last_schedule_time,kube_cronjob_status_last_successful_time,\
    kube_job_owner,kube_job_status_start_time,kube_job_status_completion_time,kube_job_status_active,kube_job_failed";

pub fn command(binary: &Path, kubeconfig: &Path, port: u16) -> Command {
    let mut command = Command::new(binary);
    command.arg("--kubeconfig").arg(kubeconfig);
    command.args([
        "--resources=cronjobs,jobs",
        "--use-apiserver-cache",
        "--enable-gzip-encoding",
        "--metric-allowlist",
        METRICS,
    ]);
    command.args([
        "--host=127.0.0.1",
        "--telemetry-host=127.0.0.1",
        &format!("--port={port}"),
        &format!("--telemetry-port={}", free_port()),
    ]);
    command
}
