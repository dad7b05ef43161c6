//! The commands and their flags.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use kube::core::Selector;

use super::report::ReportOptions;
use super::runs::RunsOptions;
use super::schedule::ScheduleOptions;
use crate::history;
use crate::logs_url::LogsUrl;
use crate::model::Name;
use crate::settings::{CopiedLabel, parse_selector};
use crate::time::{Seconds, Time, parse_duration, parse_time};

const EXAMPLES: &str = "\
Examples:
  cronjob-exporter                          Serve metrics for the current kubeconfig context
  cronjob-exporter status -n billing        Show the verdicts of one namespace
  cronjob-exporter explain billing/invoices Say why a CronJob has its verdict
  cronjob-exporter runs --since 12h --outcome failed --exporter http://127.0.0.1:9775
  helm template . | cronjob-exporter check -f -

Each flag is also an environment variable: --copy-labels is CRONJOB_EXPORTER_COPY_LABELS.";

/// Did each Kubernetes CronJob run and succeed when it should have, and if not, why?
#[derive(Parser)]
#[command(name = "cronjob-exporter", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the metrics, the status page and its JSON (the default)
    Serve(Serve),
    /// Print one scrape
    Metrics,
    /// Print every verdict, worst first
    Status(super::status::Options),
    /// Say why one CronJob has its verdict, and what to do
    Explain {
        /// NAMESPACE/NAME, or NAME in the namespace of -n or of the context
        cronjob: String,
        /// Add the last log lines of the newest failed run, if its Pod still exists
        #[arg(long, value_parser = BoolishValueParser::new())]
        logs: bool,
        /// How to print it
        #[arg(short, long, value_enum, default_value_t)]
        output: Format,
        #[command(flatten)]
        remote: super::remote::Remote,
    },
    /// List each slot and run that is kept, newest first
    Runs(RunsOptions),
    /// Count the outcomes and durations of each CronJob, namespace or team over some days
    Report(ReportOptions),
    /// List the coming slots, and name the busiest minutes
    Schedule(ScheduleOptions),
    /// Find mistakes and risks in CronJobs; exits 1 on an error or a warning
    Check(super::check::Options),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
}

#[derive(Args)]
pub struct Serve {
    /// Where to listen; :PORT means every address
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9775", value_parser = listen_address)]
    pub listen: Listen,
    /// Serve TLS with this PEM certificate, which is read again when it changes
    #[arg(long, value_name = "PATH", requires = "tls_key_file")]
    pub tls_cert_file: Option<PathBuf>,
    /// The certificate's PEM key
    #[arg(long, value_name = "PATH", requires = "tls_cert_file")]
    pub tls_key_file: Option<PathBuf>,
    /// Let in only bearer tokens that Kubernetes allows to get /metrics; the probes stay open
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub auth: bool,
    /// Log a line for each slot or run that is settled
    #[arg(long, value_name = "BOOL", default_value = "true", num_args = 0..=1, default_missing_value = "true", action = clap::ArgAction::Set, value_parser = BoolishValueParser::new())]
    pub run_log: bool,
}

/// Addresses to try, in order.
#[derive(Clone)]
pub struct Listen(pub Vec<SocketAddr>);

#[derive(Args)]
pub struct Common {
    /// Use this kubeconfig [default: KUBECONFIG, ~/.kube/config, or the Pod's own account]
    #[arg(long, global = true, help_heading = "What to read", value_name = "PATH")]
    pub kubeconfig: Option<PathBuf>,
    /// Use this context of the kubeconfig
    #[arg(long, global = true, help_heading = "What to read")]
    pub context: Option<String>,
    /// Read only this namespace; repeatable [default: all]
    #[arg(short, long, global = true, help_heading = "What to read", value_delimiter = ',', value_parser = object_name)]
    pub namespace: Vec<String>,
    /// Read every namespace, whatever -n says
    #[arg(short = 'A', long, global = true, help_heading = "What to read", value_parser = BoolishValueParser::new())]
    pub all_namespaces: bool,
    /// Read only the CronJobs that match this label selector
    #[arg(short = 'l', long, global = true, help_heading = "What to read", value_parser = parse_selector)]
    pub selector: Option<Selector>,
    /// Read a file, a folder or - in place of a cluster; repeatable
    #[arg(short, long, global = true, help_heading = "What to read", value_name = "PATH")]
    pub file: Vec<PathBuf>,
    /// With -f, take this RFC 3339 time as now
    #[arg(long, global = true, help_heading = "What to read", value_name = "TIME", value_parser = parse_time)]
    pub at: Option<Time>,
    /// Take only this shard's namespaces: a number from 0, or a StatefulSet Pod's name
    #[arg(long, global = true, help_heading = "What to read", value_parser = shard_index)]
    pub shard: Option<u64>,
    /// How many shards there are
    #[arg(long, global = true, help_heading = "What to read", value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    pub total_shards: Option<u32>,

    /// How long after its slot a run may start
    #[arg(long, global = true, help_heading = "Verdicts", value_name = "DURATION", default_value = "60s", value_parser = parse_duration)]
    pub grace: Seconds,
    /// How long a run may be unable to start
    #[arg(long, global = true, help_heading = "Verdicts", value_name = "DURATION", default_value = "15m", value_parser = positive_duration)]
    pub start_timeout: Seconds,
    /// kube-controller-manager's zone, for CronJobs that name none [default: inferred]
    #[arg(long, global = true, help_heading = "Verdicts", value_name = "ZONE")]
    pub controller_time_zone: Option<String>,
    /// Read zone rules from this folder, to match a control plane [default: built in]
    #[arg(long, global = true, help_heading = "Verdicts", value_name = "PATH")]
    pub zoneinfo: Option<PathBuf>,
    /// Settings and labels for CronJobs that match, in YAML; serve reads it again when it changes
    #[arg(long, global = true, help_heading = "Verdicts", value_name = "PATH")]
    pub config: Option<PathBuf>,
    /// Labels to copy to metrics and alerts as label_<name>: the CronJob's, else an override's, else its Namespace's
    #[arg(long, global = true, help_heading = "Verdicts", value_name = "KEYS", value_delimiter = ',')]
    pub copy_labels: Vec<CopiedLabel>,

    /// Keep a checkpoint in this file; other commands than serve only read it
    #[arg(long, global = true, help_heading = "Checkpoint", value_name = "PATH")]
    pub state_file: Option<PathBuf>,
    /// Keep a checkpoint in ConfigMaps whose names start with NAME
    #[arg(long, global = true, help_heading = "Checkpoint", value_name = "NAMESPACE/NAME", value_parser = qualified_name)]
    pub state_configmap: Option<Name>,

    /// Link each run to your log store: a URL with {namespace}, {cronjob}, {job}, {from} and {to}
    #[arg(long, global = true, help_heading = "Links", value_name = "TEMPLATE")]
    pub logs_url: Option<LogsUrl>,
    /// Where people reach the status page, so that each alert links to its CronJob
    #[arg(long, global = true, help_heading = "Links", value_name = "URL", value_parser = external_url)]
    pub external_url: Option<String>,
    /// Name the cluster in the page, the JSON and the run log
    #[arg(long, global = true, help_heading = "Links", value_name = "NAME", value_parser = cluster_name)]
    pub cluster_name: Option<String>,
    /// How many days of history to keep; the last 35 always are
    #[arg(long, global = true, help_heading = "Checkpoint", value_name = "DAYS", default_value_t = history::DEFAULT_DAYS, value_parser = clap::value_parser!(u16).range(1..=i64::from(history::MAX_DAYS)))]
    pub history_days: u16,

    /// The format of log lines
    #[arg(long, global = true, help_heading = "Logs", value_name = "FORMAT", value_enum, default_value_t)]
    pub log_format: Format,
    /// error, warn, info or debug
    #[arg(long, global = true, help_heading = "Logs", value_name = "LEVEL", default_value = "info")]
    pub log_level: tracing::Level,
}

/// The command line, in which each flag is also an environment variable.
pub fn command() -> clap::Command {
    fn with_environment(command: clap::Command) -> clap::Command {
        let named = command.mut_args(|arg| {
            let variable =
                arg.get_long().map(|flag| format!("CRONJOB_EXPORTER_{}", flag.replace('-', "_").to_uppercase()));
            // Templates leave a variable empty where they mean to leave it out.
            match variable.filter(|variable| std::env::var_os(variable).is_some_and(|value| !value.is_empty())) {
                Some(variable) => arg.env(variable).hide_env(true),
                None => arg,
            }
        });
        named.mut_subcommands(with_environment)
    }
    with_environment(Cli::command())
}

fn positive_duration(text: &str) -> Result<Seconds, String> {
    Some(parse_duration(text)?).filter(|&seconds| seconds > 0).ok_or("must be at least 1s".into())
}

/// Names go into request paths.
pub fn object_name(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '.';
    let valid = text.len() <= 250 && text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(allowed);
    valid.then(|| text.into()).ok_or("not a Kubernetes name: use lower-case letters, digits and -")
}

fn cluster_name(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let valid = (1..=253).contains(&text.len()) && !text.contains(char::is_control);
    valid.then(|| text.into()).ok_or("not one line of 1 to 253 bytes")
}

fn qualified_name(text: &str) -> Result<Name, &'static str> {
    let (namespace, name) = text.split_once('/').ok_or("not of the form NAMESPACE/NAME")?;
    Ok(Name::new(&object_name(namespace)?, &object_name(name)?))
}

/// It goes into metric labels, with a query added.
fn external_url(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let is_web = text.parse::<hyper::Uri>().is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    if !is_web || text.contains(['?', '#', '@']) {
        return Err("not an http or https URL with no query or login, such as https://cronjobs.example");
    }
    Ok(text.trim_end_matches('/').into())
}

fn shard_index(text: &str) -> Result<u64, &'static str> {
    let pod_index = text.rsplit_once('-').filter(|(name, _)| !name.is_empty()).map(|(_, index)| index);
    pod_index.unwrap_or(text).parse().or(Err("not a number from 0, nor a name that ends in one"))
}

fn listen_address(text: &str) -> Result<Listen, &'static str> {
    use std::net::{Ipv4Addr, Ipv6Addr, ToSocketAddrs};
    let addresses = match text.strip_prefix(':').map(str::parse::<u16>) {
        // The IPv6 socket takes IPv4 too, but a node may have IPv6 turned off.
        Some(Ok(port)) => Ok(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()]),
        _ => text.to_socket_addrs().map(Iterator::collect),
    };
    addresses.map(Listen).or(Err("not an address such as 127.0.0.1:9775 or :9775"))
}
