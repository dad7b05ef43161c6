//! The same commands as `kubectl cronjobs`.

use std::ffi::OsStr;
use std::path::Path;

const EXAMPLES: &str = "\
Examples:
  kubectl cronjobs                            Show every verdict, worst first
  kubectl cronjobs -n billing --state failing Show what fails in one namespace
  kubectl cronjobs explain billing/invoices   Say why a CronJob has its verdict
  kubectl cronjobs check -f .                 Find mistakes in a folder of manifests";

/// kubectl runs the program of this name on the path.
pub fn is_called_as(program: &OsStr) -> bool {
    Path::new(program).file_stem().is_some_and(|name| name == "kubectl-cronjobs")
}

pub fn rename(command: clap::Command) -> clap::Command {
    command
        .bin_name("kubectl cronjobs")
        .after_help(EXAMPLES)
        .mut_subcommand("serve", |serve| serve.about("Serve the metrics, the status page and its JSON"))
        .mut_subcommand("status", |status| status.about("Print every verdict, worst first (the default)"))
}
