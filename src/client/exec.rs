//! Runs a kubeconfig's exec plugin. kube would run it three times for a session, and block the thread each time.

use std::io::IsTerminal;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;
use tokio::time::{Instant, timeout};

/// Long enough to log in with a browser.
const PLUGIN_TIMEOUT: Duration = Duration::from_secs(300);
/// Credentials are renewed this early, and kept at least this long whatever a wrong clock says.
const EXPIRY_MARGIN: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    expiration_timestamp: Option<Timestamp>,
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
}

pub(super) struct Issued {
    status: Status,
    pub expires: Option<Instant>,
}

impl Issued {
    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= Instant::now())
    }

    /// As if the kubeconfig itself held them.
    pub fn fill_in(&self, user: &mut AuthInfo) {
        let Status { token, client_certificate_data, client_key_data, .. } = &self.status;
        if let Some(token) = token {
            user.token = Some(token.as_str().into());
        }
        if let (Some(certificate), Some(key)) = (client_certificate_data, client_key_data) {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
    }
}

/// Errors name only the program: its arguments and its output may hold secrets.
pub(super) async fn run(plugin: &ExecConfig) -> Result<Issued> {
    let program = plugin.command.as_deref().context("the exec plugin has no command")?;
    let interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
    let cluster = plugin.cluster.as_ref().filter(|_| plugin.provide_cluster_info);
    let request = json!({
        "apiVersion": plugin.api_version, "kind": "ExecCredential",
        "spec": { "interactive": interactive, "cluster": cluster },
    });
    let variables = plugin.env.iter().flatten().filter_map(|entry| Some((entry.get("name")?, entry.get("value")?)));
    let child = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| {
            let hint = plugin.install_hint.as_ref().map(|hint| format!("; {}", hint.trim())).unwrap_or_default();
            anyhow!("cannot run the exec plugin {program}: {error}{hint}")
        })?;
    let output = timeout(PLUGIN_TIMEOUT, child.wait_with_output())
        .await
        .with_context(|| format!("the exec plugin {program} did not end in time"))??;
    ensure!(output.status.success(), "the exec plugin {program} failed ({})", output.status);
    let ExecCredential { status } = serde_saphyr::from_slice(&output.stdout)
        .map_err(|_| anyhow!("the exec plugin {program} did not print an ExecCredential"))?;
    let expires = status.expiration_timestamp.and_then(|expiry| {
        let life = Duration::try_from(Timestamp::now().duration_until(expiry)).unwrap_or_default();
        Instant::now().checked_add(life.saturating_sub(EXPIRY_MARGIN).max(EXPIRY_MARGIN))
    });
    Ok(Issued { status, expires })
}
