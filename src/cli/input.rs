//! Opens the cluster or the files that the flags name, and reads them into a monitor.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::args::Common;
use super::terminal::Progress;
use crate::check::Subject;
use crate::checkpoint::{Checkpoint, Store};
use crate::client::{Api, Credentials};
use crate::ledger::Config;
use crate::model::Settings;
use crate::monitor::Monitor;
use crate::schedule::Zones;
use crate::settings::Resolver;
use crate::source::cluster::Cluster;
use crate::source::files::{Files, Unread};
use crate::source::wire::Object;
use crate::source::{ConfigFile, Converter, Shard};
use crate::time::Time;
use crate::views::Site;

pub struct Input {
    pub monitor: Arc<Monitor>,
    pub converter: Arc<Converter>,
    /// None for files.
    pub api: Option<Arc<Api>>,
    /// As they were at the start.
    pub settings: Resolver,
    pub config_file: Option<ConfigFile>,
    config: Config,
    succeeded_pods: bool,
    flags: Common,
}

impl Input {
    pub async fn open(flags: Common) -> Result<Self> {
        let from_files = !flags.file.is_empty();
        ensure!(from_files || flags.at.is_none(), "--at needs -f: a cluster can only be read as it is now");
        ensure!(
            flags.state_file.is_none() || flags.state_configmap.is_none(),
            "give --state-file or --state-configmap, not both"
        );
        ensure!(!from_files || flags.state_configmap.is_none(), "--state-configmap needs a cluster, not -f");
        let converter = converter(&flags)?;
        let (settings, config_file) = settings(&flags)?;
        let controller_zone = flags.controller_time_zone.as_deref().map(|name| converter.zones.get(name)).transpose();
        let controller_zone = controller_zone.context("--controller-time-zone")?;
        let namespaces: Vec<String> =
            flags.namespace.iter().filter(|namespace| converter.owns(namespace)).cloned().collect();
        let owns_none = namespaces.is_empty() && !flags.namespace.is_empty();
        let api = if from_files { None } else { Some(Arc::new(Api::connect(flags.credentials()).await?)) };
        let config =
            Config { namespaces, controller_zone, zones: converter.zones.clone(), history_days: flags.history_days };
        let mut monitor = Monitor::new(config.clone()).with_settings(settings.clone()).with_site(site(&flags));
        monitor.external_url.clone_from(&flags.external_url);
        let monitor = Arc::new(if owns_none { monitor.without_scopes() } else { monitor });
        Ok(Self {
            monitor,
            converter: Arc::new(converter),
            api,
            settings,
            config_file,
            config,
            succeeded_pods: false,
            flags,
        })
    }

    /// Reads Pods that have succeeded too, which is affordable for one namespace.
    pub fn with_succeeded_pods(self) -> Self {
        Self { succeeded_pods: true, ..self }
    }

    /// None for files.
    pub fn cluster(&self) -> Option<Cluster> {
        let selector = self.flags.selector.as_ref().map(ToString::to_string).unwrap_or_default();
        Some(Cluster::new(self.api.clone()?, self.monitor.clone(), self.converter.clone(), selector))
    }

    pub fn checkpoint(&self) -> Option<Checkpoint> {
        let config_maps = || {
            let mut name = self.flags.state_configmap.clone()?;
            // Shards that shared ConfigMaps would each drop the others' CronJobs.
            name.name.extend(self.converter.shard.map(|shard| format!("-shard{}", shard.index)));
            Some(Store::config_maps(self.api.clone()?, name))
        };
        let store = self.flags.state_file.clone().map(Store::file).or_else(config_maps)?;
        Some(Checkpoint::new(store, self.monitor.clone()))
    }

    /// Reads everything once. Returns the objects if they came from files.
    pub async fn read_for_verdicts(&self) -> Result<Vec<Object>> {
        let _progress = Progress::start("Reading CronJobs and Jobs");
        self.load_checkpoint().await?;
        let (Some(api), Some(cluster)) = (&self.api, self.cluster()) else { return self.files().read(&self.monitor) };
        cluster.read_once(self.succeeded_pods).await.with_context(|| api.url.clone())?;
        Ok(Vec::new())
    }

    /// Every CronJob, however many share its name, and what could not be read.
    pub async fn read_for_check(&self) -> Result<(Vec<Subject>, Vec<Unread>)> {
        if self.api.is_some() {
            self.read_for_verdicts().await?;
            let subjects = self.monitor.view().reports.into_iter().map(|report| Subject { report, manifest: None });
            return Ok((subjects.collect(), Vec::new()));
        }
        let _progress = Progress::start("Reading manifests");
        self.load_checkpoint().await?;
        self.files().read_each(&self.monitor, || Monitor::new(self.config.clone()).with_settings(self.settings.clone()))
    }

    async fn load_checkpoint(&self) -> Result<()> {
        if let Some(mut checkpoint) = self.checkpoint() {
            checkpoint.load().await?;
        }
        Ok(())
    }

    fn files(&self) -> Files {
        Files {
            paths: self.flags.file.clone(),
            default_namespace: self.flags.namespace.first().map_or("default", String::as_str).into(),
            selector: self.flags.selector.clone(),
            converter: self.converter.clone(),
            now: self.flags.at.unwrap_or_else(|| Time::from_unix(jiff::Timestamp::now().as_second())),
        }
    }
}

impl Common {
    pub fn credentials(&self) -> Credentials {
        Credentials { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() }
    }
}

fn converter(flags: &Common) -> Result<Converter> {
    let shard = match (flags.shard, flags.total_shards.map(u64::from)) {
        (None, None | Some(1)) | (Some(0), Some(1)) => None,
        (Some(index), Some(total)) if index < total => Some(Shard { index, total }),
        (Some(_), Some(_)) => bail!("--shard counts from 0, and must be below --total-shards"),
        _ => bail!("--shard and --total-shards go together"),
    };
    Ok(Converter { zones: flags.zoneinfo.as_deref().map(zones_in).transpose()?.unwrap_or_default(), shard })
}

fn settings(flags: &Common) -> Result<(Resolver, Option<ConfigFile>)> {
    let mut copied_labels = flags.copy_labels.clone();
    copied_labels.sort_by(|a, b| (&a.metric_label, &a.key).cmp(&(&b.metric_label, &b.key)));
    copied_labels.dedup_by(|a, b| a.key == b.key);
    if let Some([a, b]) = copied_labels.array_windows().find(|[a, b]| a.metric_label == b.metric_label) {
        bail!("--copy-labels: {} and {} would both become {}", a.key, b.key, a.metric_label);
    }
    let (file, overrides) = flags.config.as_deref().map(ConfigFile::open).transpose()?.unzip();
    if let Some(overrides) = &overrides {
        overrides.warn_of_uncopied_label(&copied_labels);
    }
    Ok((Resolver::new(Settings::with_flags(flags.grace, flags.start_timeout), copied_labels, overrides), file))
}

fn site(flags: &Common) -> Site {
    let copied_labels = flags.copy_labels.iter().map(|label| (label.key.as_str().into(), label.metric_label.clone()));
    Site {
        cluster_name: flags.cluster_name.as_deref().map(Into::into),
        logs_url: flags.logs_url.clone(),
        // Not its kubeconfig, whose path means nothing on a reader's machine.
        kubectl_flags: flags.context.iter().flat_map(|context| ["--context".into(), context.clone()]).collect(),
        history_days: flags.history_days,
        copied_labels: copied_labels.collect(),
    }
}

fn zones_in(folder: &Path) -> Result<Zones> {
    let database =
        jiff::tz::TimeZoneDatabase::from_dir(folder).with_context(|| format!("--zoneinfo {}", folder.display()))?;
    let source = std::fs::read_to_string(folder.join("tzdata.zi")).unwrap_or_default();
    let version = source.lines().next().and_then(|line| line.strip_prefix("# version "));
    Ok(Zones { database, version: version.unwrap_or("unknown").into() })
}
