//! `--exporter`: asks running exporters in place of a cluster.
//!
//! It reads no kubeconfig and follows no redirect, so a token goes only where the command line says.

use std::io::Read;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use clap::Args;
use futures_util::future::try_join_all;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::Incoming;
use hyper::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_ENCODING, HeaderValue, USER_AGENT};
use hyper::{Request, Response, StatusCode, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::args::Common;
use super::terminal::Progress;
use crate::views::join::Part;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
const BODY_TIMEOUT: Duration = Duration::from_secs(90);
const MAX_ANSWER_MIB: usize = 512;
const MAX_TOKEN_BYTES: u64 = 64 << 10;
const AGENT: &str = concat!("cronjob-exporter/", env!("CARGO_PKG_VERSION"));

#[derive(Args)]
#[command(next_help_heading = "Running exporters")]
pub struct Remote {
    /// Ask the exporter at this URL in place of a cluster; repeatable
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    exporter: Vec<String>,
    /// Send the bearer token in this file: one for all exporters, or one for each, in order
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    exporter_token_file: Vec<PathBuf>,
}

pub struct Exporters {
    all: Vec<Exporter>,
    namespaces: Vec<String>,
}

struct Exporter {
    /// With no `/` at its end.
    url: String,
    is_https: bool,
    authorization: Option<HeaderValue>,
}

impl Remote {
    /// None without `--exporter`.
    pub fn open(&self, flags: &Common) -> Result<Option<Exporters>> {
        if self.exporter.is_empty() {
            return Ok(None);
        }
        for (flag, is_given) in [
            ("-f", !flags.file.is_empty()),
            ("--at", flags.at.is_some()),
            ("-l", flags.selector.is_some()),
            ("--shard", flags.shard.is_some()),
            ("--state-file", flags.state_file.is_some()),
            ("--state-configmap", flags.state_configmap.is_some()),
        ] {
            ensure!(!is_given, "{flag} cannot go with --exporter, whose own flags say what it reads; -n can");
        }
        let tokens = self
            .exporter_token_file
            .iter()
            .map(|path| read_token(path).with_context(|| format!("cannot use the token file {}", path.display())));
        let tokens: Vec<HeaderValue> = tokens.collect::<Result<_>>()?;
        ensure!(
            tokens.len() <= 1 || tokens.len() == self.exporter.len(),
            "give one --exporter-token-file for all exporters, or one for each"
        );
        let mut tokens = tokens.into_iter().cycle();
        let mut all: Vec<Exporter> =
            self.exporter.iter().map(|url| Exporter::new(url, tokens.next())).collect::<Result<_>>()?;
        all.sort_by(|a, b| a.url.cmp(&b.url));
        all.dedup_by(|a, b| a.url == b.url);
        let mut namespaces = flags.namespace.clone();
        namespaces.sort();
        namespaces.dedup();
        Ok(Some(Exporters { all, namespaces }))
    }
}

impl Exporters {
    /// Whether [`Self::list`] gives more than one part.
    pub fn has_several_parts(&self) -> bool {
        self.all.len() > 1 || self.namespaces.len() > 1
    }

    /// A whole list from each exporter, for each namespace of `-n`. One that fails fails all, since a part of the
    /// answer would look like the whole.
    pub async fn list<R: DeserializeOwned>(&self, name: &str, parameters: &[(&str, String)]) -> Result<Vec<Part<R>>> {
        self.list_in(&self.namespaces, name, parameters).await
    }

    pub async fn list_in_all_namespaces<R: DeserializeOwned>(
        &self,
        name: &str,
        parameters: &[(&str, String)],
    ) -> Result<Vec<Part<R>>> {
        self.list_in(&[], name, parameters).await
    }

    async fn list_in<R: DeserializeOwned>(
        &self,
        namespaces: &[String],
        name: &str,
        parameters: &[(&str, String)],
    ) -> Result<Vec<Part<R>>> {
        let _progress = Progress::start("Asking the exporters");
        // An empty value is as good as none.
        let namespaces = if namespaces.is_empty() { &[String::new()][..] } else { namespaces };
        let ask = async |exporter: &Exporter| {
            let mut parts = Vec::new();
            for namespace in namespaces {
                let scope = [("namespace", namespace.clone()), ("limit", "all".into())];
                let part: Part<R> = exporter.get(name, &[parameters, &scope].concat()).await?;
                parts.push(Part { source: exporter.url.clone(), ..part });
            }
            anyhow::Ok(parts)
        };
        Ok(try_join_all(self.all.iter().map(ask)).await?.into_iter().flatten().collect())
    }
}

impl Exporter {
    /// The errors do not repeat the URL, which may hold a password.
    fn new(url: &str, authorization: Option<HeaderValue>) -> Result<Self> {
        const EXPECTED: &str = "--exporter takes an http or https URL, such as http://127.0.0.1:9775";
        let url = url.trim().trim_end_matches('/');
        let uri: Uri = url.parse().ok().context(EXPECTED)?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            bail!(EXPECTED);
        };
        ensure!(
            !authority.as_str().contains('@'),
            "--exporter takes no password in its URL; see --exporter-token-file"
        );
        ensure!(!url.contains(['?', '#']), "--exporter takes the address of the status page, with no ? or #");
        let is_https = scheme == "https";
        ensure!(
            authorization.is_none() || is_https || is_loopback(authority.host()),
            "a token would cross the network in the clear to {url}; use https, or kubectl port-forward"
        );
        Ok(Self { url: url.into(), is_https, authorization })
    }

    async fn get<T: DeserializeOwned>(&self, name: &str, parameters: &[(&str, String)]) -> Result<T> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let url = format!("{}/api/v1/{name}?{query}", self.url);
        let exchange = async {
            let response =
                timeout(ANSWER_TIMEOUT, self.send(&url)).await.ok().context("it did not answer in time")??;
            let status = response.status();
            let body = timeout(BODY_TIMEOUT, read_body(response)).await.ok().context("its answer took too long")??;
            ensure!(status.is_success(), self.refusal(status, name, &body));
            // The reader's own error can quote the answer at any length.
            serde_json::from_slice(&body).or(Err(anyhow!("its answer is not that of a cronjob-exporter")))
        };
        exchange.await.with_context(|| format!("cannot ask the exporter at {}", self.url))
    }

    async fn send(&self, url: &str) -> Result<Response<Incoming>> {
        let mut request = Request::get(url).header(USER_AGENT, AGENT).header(ACCEPT_ENCODING, "gzip");
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let (request, client) = (request.body(Empty::<Bytes>::new())?, Client::builder(TokioExecutor::new()));
        // Plain HTTP must work where there are no CA roots, as in the image.
        let response = if self.is_https {
            #[expect(deprecated, reason = "the server and the Kubernetes client use this provider")]
            let provider = tokio_rustls::rustls::crypto::ring::default_provider();
            let tls = hyper_rustls::HttpsConnectorBuilder::new().with_provider_and_native_roots(provider);
            let tls = tls.context("there are no CA certificates; name a file of them in SSL_CERT_FILE")?;
            client.build(tls.https_only().enable_all_versions().build()).request(request).await
        } else {
            client.build(HttpConnector::new()).request(request).await
        };
        response.map_err(|error| {
            let cause = anyhow::Error::from(error).root_cause().to_string();
            let hint = if cause.contains("UnknownIssuer") { "; name its CA's file in SSL_CERT_FILE" } else { "" };
            anyhow!("{cause}{hint}")
        })
    }

    fn refusal(&self, status: StatusCode, name: &str, body: &[u8]) -> String {
        #[derive(Deserialize)]
        struct Refusal {
            error: String,
        }
        match status {
            StatusCode::UNAUTHORIZED if self.authorization.is_none() => {
                "it wants a token (401); pass --exporter-token-file".into()
            }
            StatusCode::UNAUTHORIZED => "it does not accept the token (401)".into(),
            StatusCode::FORBIDDEN => "it refused (403); the token's user needs the right to get /metrics".into(),
            StatusCode::NOT_FOUND => {
                format!("it has no /api/v1/{name} (404); check the path, and that it is 0.2 or later")
            }
            _ if status.is_redirection() => format!("it redirects ({}); give the final URL", status.as_u16()),
            _ => match serde_json::from_slice(body) {
                Ok(Refusal { error }) => format!("{error:.300} ({})", status.as_u16()),
                Err(_) => format!("it answered {status}"),
            },
        }
    }
}

async fn read_body(response: Response<Incoming>) -> Result<Bytes> {
    const MAX_BYTES: usize = MAX_ANSWER_MIB << 20;
    let too_large = || anyhow!("its answer is over {MAX_ANSWER_MIB} MiB; ask for less time or fewer namespaces");
    let is_compressed = response.headers().get(CONTENT_ENCODING).is_some_and(|coding| coding == "gzip");
    let body = Limited::new(response.into_body(), MAX_BYTES).collect().await.map_err(|error| {
        if error.is::<http_body_util::LengthLimitError>() { too_large() } else { anyhow!("its answer was cut off") }
    });
    let body = body?.to_bytes();
    if !is_compressed {
        return Ok(body);
    }
    let mut text = Vec::new();
    let mut decoder = flate2::read::GzDecoder::new(&body[..]).take(MAX_BYTES as u64 + 1);
    decoder.read_to_end(&mut text).context("its answer was cut off")?;
    ensure!(text.len() <= MAX_BYTES, too_large());
    Ok(text.into())
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn read_token(path: &Path) -> Result<HeaderValue> {
    let mut text = String::new();
    let file = std::fs::File::open(path)?.take(MAX_TOKEN_BYTES + 1);
    encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file).read_to_string(&mut text)?;
    let token = text.trim();
    let is_token = (1..MAX_TOKEN_BYTES as usize).contains(&token.len()) && token.bytes().all(|b| b.is_ascii_graphic());
    ensure!(is_token, "it should hold one token and nothing else, as kubectl create token prints it");
    let mut header = HeaderValue::try_from(format!("Bearer {token}"))?;
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_only_over_tls_or_loopback() {
        let with_token = |url| Exporter::new(url, Some(HeaderValue::from_static("Bearer a"))).is_ok();
        let safe = ["https://a.example/prefix/", "http://localhost:9775", "http://127.0.0.1:9775", "http://[::1]:9775"];
        assert_eq!(safe.map(with_token), [true; 4]);
        assert_eq!(["http://a.example", "http://localhost.example", "http://192.0.2.1"].map(with_token), [false; 3]);
        assert!(Exporter::new("http://a.example", None).is_ok());
    }
}
