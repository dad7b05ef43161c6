//! `serve`: runs the watches, the checkpoint and the server until it is told to stop.

use anyhow::{Context, Result};
use futures_util::future::OptionFuture;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tracing::{info, warn};

use super::args::Serve;
use super::input::Input;
use crate::checkpoint::Checkpoint;
use crate::client::{ApiError, Backoff};
use crate::server::{self, Auth, Routes, Tls};
use crate::source::cluster::Cluster;

const LOAD_ATTEMPTS: usize = 3;

pub async fn run(input: Input, options: Serve) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let tls = options
        .tls_cert_file
        .zip(options.tls_key_file)
        .map(|(certificate, key)| Tls::load(certificate, key))
        .transpose()?;
    let auth =
        options.auth.then(|| input.api.clone().map(Auth::new).context("--auth needs a cluster, not -f")).transpose()?;
    if auth.is_some() && tls.is_none() {
        warn!("--auth without TLS lets tokens cross the network in the clear");
    }
    let addresses = &options.listen.0[..];
    let listener =
        TcpListener::bind(addresses).await.with_context(|| format!("cannot listen on {addresses:?}; see --listen"))?;
    if input.api.is_none() {
        input.read_for_verdicts().await?;
    }
    info!(address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");

    let (stop, stopping) = watch::channel(());
    let routes = Routes::new(input.monitor.clone(), input.converter.clone(), auth);
    let server = tokio::spawn(server::serve(listener, routes, tls, stopping.clone()));
    if let Some(file) = input.config_file.clone() {
        tokio::spawn(file.follow(input.monitor.clone()));
    }
    let mut saver = None;
    let follow = async {
        if let Some(cluster) = input.cluster().filter(|_| input.monitor.scopes().count() > 0) {
            if let Some(mut checkpoint) = input.checkpoint() {
                input.monitor.note_checkpoint(!load(&mut checkpoint, &cluster).await);
                saver = Some(tokio::spawn(checkpoint.keep(stopping)));
            }
            cluster.follow().await;
        }
        std::future::pending::<()>().await;
    };
    tokio::select! {
        _ = follow => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    info!("stopping");
    stop.send_replace(());
    OptionFuture::from(saver).await.transpose()?;
    Ok(server.await?)
}

/// Waits out an API server that is down, since nothing can be served without it either. Otherwise it soon gives up.
async fn load(checkpoint: &mut Checkpoint, cluster: &Cluster) -> bool {
    let mut backoff = Backoff::default();
    let mut attempts = 0;
    while let Err(error) = checkpoint.load().await {
        warn!("{error:#}");
        let Some(error) = error.downcast_ref::<ApiError>().filter(|error| !error.is(hyper::StatusCode::FORBIDDEN))
        else {
            return false;
        };
        attempts += usize::from(cluster.is_reachable().await);
        if attempts == LOAD_ATTEMPTS {
            return false;
        }
        backoff.wait(error).await;
    }
    true
}
