//! Opens a connection to the API server: TCP, then the kubeconfig's proxy, then TLS.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use hyper::Uri;
use hyper::http::uri::Scheme;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use kube::Config;
use kube::client::ConfigExt;
use kube::config::AuthInfo;
use percent_encoding::percent_decode_str;
use secrecy::ExposeSecret;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::ClientConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tower::{BoxError, ServiceExt, service_fn};

use super::gather::Gathering;
use super::pool::InFlight;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const HTTP2: &[u8] = b"h2";
const HTTP1: &[u8] = b"http/1.1";
const SOCKS_PORT: u16 = 1080;

/// Takes the count of the requests that someone is waiting for.
pub type Dialer = Arc<dyn Fn(InFlight) -> BoxFuture<'static, Result<Transport, BoxError>> + Send + Sync>;

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub struct Transport {
    pub io: Box<dyn Io>,
    pub http2: bool,
}

struct Route {
    server: Hop,
    proxy: Option<Proxy>,
}

struct Proxy {
    hop: Hop,
    socks: bool,
    /// The user and the password.
    login: Option<(String, String)>,
}

struct Hop {
    /// Always with a port.
    address: Uri,
    tls: Option<(TlsConnector, ServerName<'static>)>,
}

pub(super) fn dialer(config: &Config) -> Result<Dialer> {
    let mut server = Hop::plain(&config.cluster_url)?;
    // As with kubectl, plain HTTP needs no roots and ignores client certificates.
    if config.cluster_url.scheme() == Some(&Scheme::HTTPS) {
        let mut tls = trust(config)?;
        tls.alpn_protocols = vec![HTTP2.into(), HTTP1.into()];
        add_identity(&mut tls, &config.auth_info)?;
        server = server.with_tls(tls, config.tls_server_name.as_deref())?;
    }
    let proxy = config.proxy_url.as_ref().map(|url| Proxy::new(url, config)).transpose()?;
    let route = Arc::new(Route { server, proxy });
    Ok(Arc::new(move |urgent| {
        let route = route.clone();
        async move { timeout(CONNECT_TIMEOUT, route.dial(urgent)).await.or(Err("connecting timed out"))? }.boxed()
    }))
}

impl Route {
    async fn dial(&self, urgent: InFlight) -> Result<Transport, BoxError> {
        let first = self.proxy.as_ref().map_or(&self.server, |proxy| &proxy.hop);
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        let socket = tcp.oneshot(first.address.clone()).await?.into_inner();
        let mut io: Box<dyn Io> = Box::new(Gathering::new(socket, urgent));
        if let Some(proxy) = &self.proxy {
            io = proxy.tunnel(proxy.hop.secure(io).await?.io, self.server.address.clone()).await?;
        }
        self.server.secure(io).await
    }
}

impl Proxy {
    fn new(url: &Uri, config: &Config) -> Result<Self> {
        let (hop, socks) = match url.scheme_str() {
            Some("socks5" | "socks5h") => (Hop::plain(url)?, true),
            Some("https") => (Hop::plain(url)?.with_tls(trust(config)?, None)?, false),
            Some("http") | None => (Hop::plain(url)?, false),
            Some(other) => bail!("the proxy's scheme is {other}, not http, https or socks5"),
        };
        let login = url.authority().and_then(|authority| authority.as_str().rsplit_once('@')).map(|(login, _)| {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            [user, password].map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned()).into()
        });
        Ok(Self { hop, socks, login })
    }

    fn tunnel(&self, io: Box<dyn Io>, server: Uri) -> BoxFuture<'static, Result<Box<dyn Io>, BoxError>> {
        let mut io = Some(TokioIo::new(io));
        let open = service_fn(move |_: Uri| std::future::ready(io.take().ok_or(std::io::Error::other("dialed twice"))));
        let address = self.hop.address.clone();
        if self.socks {
            let mut socks = SocksV5::new(address, open);
            if let Some((user, password)) = self.login.clone() {
                socks = socks.with_auth(user, password);
            }
            socks.oneshot(server).map_ok(TokioIo::into_inner).err_into().boxed()
        } else {
            let mut tunnel = Tunnel::new(address, open);
            if let Some((user, password)) = &self.login {
                let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
                tunnel = tunnel.with_auth(format!("Basic {encoded}").parse().expect("base64 is fit for a header"));
            }
            tunnel.oneshot(server).map_ok(TokioIo::into_inner).err_into().boxed()
        }
    }
}

impl Hop {
    fn plain(url: &Uri) -> Result<Self> {
        let host = url.host().context("the address of the server or the proxy has no host")?;
        let port = url.port_u16().unwrap_or(match url.scheme_str() {
            Some("https") => 443,
            Some("socks5" | "socks5h") => SOCKS_PORT,
            _ => 80,
        });
        Ok(Self { address: format!("http://{host}:{port}").parse()?, tls: None })
    }

    fn with_tls(self, config: ClientConfig, name: Option<&str>) -> Result<Self> {
        let name = name.or(self.address.host()).unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(name.to_string()).map_err(|_| anyhow!("{name:?} is not a name for TLS"))?;
        Ok(Self { tls: Some((Arc::new(config).into(), name)), ..self })
    }

    async fn secure(&self, io: Box<dyn Io>) -> Result<Transport, BoxError> {
        let Some((connector, name)) = &self.tls else { return Ok(Transport { io, http2: false }) };
        let stream = connector.connect(name.clone(), io).await?;
        Ok(Transport { http2: stream.get_ref().1.alpn_protocol() == Some(HTTP2), io: Box::new(stream) })
    }
}

/// Whom to trust, with no identity of our own.
fn trust(config: &Config) -> Result<ClientConfig> {
    let mut anonymous = config.clone();
    anonymous.auth_info = AuthInfo::default();
    if config.accept_invalid_certs {
        // Or the system's roots would be loaded, and there may be none.
        anonymous.root_cert.get_or_insert_default();
    }
    Ok(anonymous.rustls_client_config()?)
}

/// The certificate is sent unparsed. rustls would refuse X.509 v1, which OpenSSL 3.0 makes and the API server takes.
fn add_identity(tls: &mut ClientConfig, user: &AuthInfo) -> Result<()> {
    let certificate = inline_or_file(user.client_certificate_data.as_deref(), user.client_certificate.as_deref())?;
    let key_data = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
    let (certificate, key) = match (certificate, inline_or_file(key_data, user.client_key.as_deref())?) {
        (None, None) => return Ok(()),
        (Some(certificate), Some(key)) => (certificate, key),
        _ => bail!("a client certificate and its key go together"),
    };
    let chain = CertificateDer::pem_slice_iter(&certificate).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    if chain.is_empty() {
        bail!("the client certificate is not in PEM format");
    }
    let key = PrivateKeyDer::from_pem_slice(&key).ok().context("the client key is not in PEM format")?;
    let key = tls.crypto_provider().key_provider.load_private_key(key)?;
    tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key)));
    Ok(())
}

fn inline_or_file(base64: Option<&str>, path: Option<&str>) -> Result<Option<Vec<u8>>> {
    if let Some(text) = base64.filter(|text| !text.is_empty()) {
        let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
        return Ok(Some(bytes.ok().context("the client certificate or its key is not in base64")?));
    }
    let path = path.filter(|path| !path.is_empty());
    path.map(|path| std::fs::read(path).map_err(|error| anyhow!("cannot read {path}: {error}"))).transpose()
}
