//! TLS, with a certificate that is read again when its files change.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tracing::{info, warn};

const RELOAD_INTERVAL: Duration = Duration::from_secs(2);

pub struct Tls {
    paths: [PathBuf; 2],
    acceptor: Mutex<TlsAcceptor>,
    loaded: Mutex<[Vec<u8>; 2]>,
}

impl Tls {
    pub fn load(certificate: PathBuf, key: PathBuf) -> Result<Self> {
        let paths = [certificate, key];
        let contents = read(&paths)?;
        Ok(Self { acceptor: Mutex::new(acceptor(&paths, &contents)?), loaded: Mutex::new(contents), paths })
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.acceptor.lock().clone()
    }

    /// A pair that is unusable, as it is halfway through a rotation, leaves the old one in use.
    pub(super) async fn keep_current(&self) {
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            let Some(contents) = read(&self.paths).ok().filter(|contents| *contents != *self.loaded.lock()) else {
                continue;
            };
            match acceptor(&self.paths, &contents) {
                Ok(acceptor) => {
                    *self.acceptor.lock() = acceptor;
                    info!("reloaded the TLS certificate");
                }
                Err(error) => warn!("keeping the old TLS certificate: {error:#}"),
            }
            *self.loaded.lock() = contents;
        }
    }
}

fn read(paths: &[PathBuf; 2]) -> Result<[Vec<u8>; 2]> {
    let [certificate, key] =
        paths.each_ref().map(|path| std::fs::read(path).with_context(|| path.display().to_string()));
    Ok([certificate?, key?])
}

fn acceptor([certificate_path, key_path]: &[PathBuf; 2], [certificate, key]: &[Vec<u8>; 2]) -> Result<TlsAcceptor> {
    let chain = CertificateDer::pem_slice_iter(certificate)
        .collect::<Result<Vec<_>, _>>()
        .ok()
        .filter(|chain| !chain.is_empty());
    let chain = chain.with_context(|| format!("{}: no certificate in PEM format", certificate_path.display()))?;
    let key = PrivateKeyDer::from_pem_slice(key)
        .ok()
        .with_context(|| format!("{}: no private key in PEM format", key_path.display()))?;
    #[expect(deprecated, reason = "kube uses ring, and a second provider would need a C toolchain and more memory")]
    let provider = tokio_rustls::rustls::crypto::ring::default_provider();
    let builder = ServerConfig::builder_with_provider(Arc::new(provider)).with_safe_default_protocol_versions()?;
    let config = builder.with_no_client_auth().with_single_cert(chain, key);
    Ok(Arc::new(config.context("the TLS key does not go with the certificate")?).into())
}
