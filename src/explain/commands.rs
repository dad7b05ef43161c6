//! Whole kubectl commands.

use super::Command;
use super::context::{Context, has_logs};
use crate::model::{Annotation, Container, Pod};
use crate::report::FailedPod;

/// Leaves room for `-manual-` and five digits in the 63 characters of a Job's name.
const RERUN_PREFIX_CHARS: usize = 50;
const RERUN_NUMBERS: i64 = 100_000;

impl Command {
    pub(super) fn add_flags(&mut self, flags: &[String]) {
        let Some(rest) = self.line.strip_prefix("kubectl ") else { return };
        if let Ok(start) = shlex::try_join(std::iter::once("kubectl").chain(flags.iter().map(String::as_str))) {
            self.line = format!("{start} {rest}");
        }
    }
}

impl Context<'_> {
    /// No API server has checked the names in a file. Quotes keep one from the shell, but kubectl would still take
    /// `--all` for a flag, so a name of that kind gets no command.
    fn kubectl(&self, purpose: &str, verb: &[&str], names: &[&str], flags: &[&str]) -> Option<Command> {
        let namespace = self.cronjob().name.namespace.as_str();
        let is_name =
            |name: &&str| name.starts_with(|c: char| c.is_ascii_alphanumeric()) && !name.contains(char::is_control);
        if !names.iter().chain([&namespace]).all(is_name) {
            return None;
        }
        let line = shlex::try_join([&["kubectl", "-n", namespace], verb, names, flags].concat()).ok()?;
        Some(Command { purpose: purpose.into(), line })
    }

    fn on_cronjob(&self, purpose: &str, verb: &str, flags: &[&str]) -> Option<Command> {
        self.kubectl(purpose, &[verb, "cronjob"], &[&self.cronjob().name.name], flags)
    }

    pub fn describe_cronjob(&self) -> Option<Command> {
        self.on_cronjob("Inspect", "describe", &[])
    }

    pub fn edit_cronjob(&self) -> Option<Command> {
        self.on_cronjob("Edit", "edit", &[])
    }

    pub fn show_images(&self) -> Option<Command> {
        self.on_cronjob("See the images", "get", &["-o", "wide"])
    }

    pub fn patch_spec(&self, purpose: &str, field: &str, value: &str) -> Option<Command> {
        self.on_cronjob(purpose, "patch", &["-p", &format!(r#"{{"spec":{{"{field}":{value}}}}}"#)])
    }

    pub fn clear_active_list(&self) -> Option<Command> {
        let flags = ["--subresource", "status", "--type", "merge", "-p", r#"{"status":{"active":null}}"#];
        self.on_cronjob("Clear the list", "patch", &flags)
    }

    pub fn annotate(&self, purpose: &str, annotation: Annotation, value: &str) -> Option<Command> {
        self.on_cronjob(purpose, "annotate", &["--overwrite", &format!("{annotation}={value}")])
    }

    /// "Now" trails the news, and the acknowledgement must cover the newest failure.
    pub fn acknowledge(&self) -> Option<Command> {
        let ends = [self.report.last_failure, self.newest_failure().and_then(|entry| entry.ended())];
        let time = ends.into_iter().flatten().fold(self.now, Ord::max);
        self.annotate("Acknowledge", Annotation::Acknowledged, &time.to_string())
    }

    pub fn rerun(&self) -> Option<Command> {
        let cronjob = self.cronjob();
        let prefix = format!("{:.RERUN_PREFIX_CHARS$}", cronjob.name.name);
        let prefix = prefix.trim_end_matches(['.', '-']);
        let is_free = |name: &String| self.entries().iter().all(|entry| entry.job(cronjob).as_deref() != Some(name));
        let name = (self.now.unix()..).map(|time| format!("{prefix}-manual-{}", time % RERUN_NUMBERS)).find(is_free)?;
        self.kubectl(
            "Run by hand",
            &["create", "job"],
            &[&name],
            &["--from", &format!("cronjob/{}", cronjob.name.name)],
        )
    }

    pub fn describe_quotas(&self) -> Option<Command> {
        self.kubectl("See the quotas", &["describe", "resourcequota"], &[], &[])
    }

    /// Only for an active run: the Job of any other may be gone.
    pub fn describe_job(&self, job: &str) -> Option<Command> {
        self.kubectl("Inspect", &["describe", "job"], &[job], &[])
    }

    /// Only for an active run.
    pub fn delete_job(&self, job: &str) -> Option<Command> {
        self.kubectl("Delete the Job", &["delete", "job"], &[job], &[])
    }

    /// By label, which works whether or not any is left.
    pub fn describe_pods(&self, job: &str) -> Option<Command> {
        self.kubectl("Inspect", &["describe", "pods"], &[], &["-l", &format!("job-name={job}")])
    }

    pub fn list_pods(&self, job: &str) -> Option<Command> {
        self.kubectl("Look for Pods", &["get", "pods"], &[], &["-l", &format!("job-name={job}")])
    }

    pub fn delete_pods(&self, pods: &[&str]) -> Option<Command> {
        self.kubectl("Delete the Pods", &["delete", "pod"], pods, &[])
    }

    pub fn force_delete(&self, pod: &Pod) -> Option<Command> {
        self.kubectl("Force the Pod out", &["delete", "pod"], &[&pod.name.name], &["--force", "--grace-period", "0"])
    }

    pub fn logs_of_failure(&self, failed: &FailedPod) -> Option<Command> {
        let flags = ["-c", &failed.container, "--previous"];
        self.kubectl("Read the logs", &["logs"], &[&failed.name], &flags[..if failed.previous { 3 } else { 2 }])
    }

    /// The kubelet has logs only for a container that has started.
    pub fn logs(&self, pod: &Pod, container: &Container) -> Option<Command> {
        let has_started = super::words::is_running(container) || container.exit().is_some();
        if !has_started || !has_logs(pod) {
            return None;
        }
        self.kubectl("Read the logs", &["logs"], &[&pod.name.name], &["-c", &container.name])
    }
}
