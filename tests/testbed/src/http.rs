//! Just enough HTTP for clients and small servers on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ureq::Agent;
use ureq::tls::TlsConfig;

/// Every server that it talks to was started by this process, with a certificate of its own making.
pub fn agent(timeout: Duration) -> Agent {
    agent_with(timeout, TlsConfig::builder().disable_verification(true).build())
}

#[expect(deprecated, reason = "a second provider would be built into the exporter too")]
fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn agent_with(timeout: Duration, tls: TlsConfig) -> Agent {
    crypto().install_default().ok();
    let config = Agent::config_builder().http_status_as_error(false).proxy(None).timeout_global(Some(timeout));
    config.tls_config(tls).max_idle_connections_per_host(10).build().into()
}

/// The status and the body, or nothing if there was no whole answer.
pub fn get(url: &str, headers: &[(&str, &str)]) -> Option<(u16, Vec<u8>)> {
    let request = headers
        .iter()
        .fold(agent(Duration::from_secs(120)).get(url), |request, &(name, value)| request.header(name, value));
    let response = request.call().ok()?;
    let (status, mut body) = (response.status().as_u16(), Vec::new());
    response.into_body().into_reader().read_to_end(&mut body).ok()?;
    Some((status, body))
}

pub fn get_text(url: &str) -> Option<String> {
    get(url, &[]).filter(|(status, _)| *status == 200).map(|(_, body)| String::from_utf8(body).unwrap())
}

pub struct Request {
    pub method: String,
    pub target: String,
    /// Names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    fn read(stream: &mut impl BufRead) -> Option<Self> {
        let mut lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let [method, target, _] = first.split(' ').collect::<Vec<_>>()[..] else { return None };
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_string()));
        let headers: Vec<_> = lines.filter_map(header).collect();
        let length =
            headers.iter().find(|(name, _)| name == "content-length").map_or(0, |(_, value)| value.parse().unwrap());
        let mut body = vec![0; length];
        stream.read_exact(&mut body).ok()?;
        Some(Self { method: method.into(), target: target.into(), headers, body })
    }
}

pub fn write_head(stream: &mut TcpStream, status: u16, headers: &str) -> io::Result<()> {
    stream.write_all(format!("HTTP/1.1 {status} Status\r\n{headers}transfer-encoding: chunked\r\n\r\n").as_bytes())
}

/// An empty chunk ends the response.
pub fn write_chunk(stream: &mut TcpStream, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
}

pub fn respond(stream: &mut TcpStream, status: u16, headers: &str, body: &[u8]) -> io::Result<()> {
    write_head(stream, status, headers)?;
    body.chunks(1 << 16).chain([&[][..]]).try_for_each(|chunk| write_chunk(stream, chunk))
}

pub fn date_header() -> String {
    let date = jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&jiff::Timestamp::now());
    format!("date: {}\r\n", date.unwrap())
}

/// A thread for each connection.
pub struct Server {
    pub port: u16,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn tcp(handle: impl Fn(TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), stopped: Arc::default() };
        let (stopped, handle) = (server.stopped.clone(), Arc::new(handle));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::Relaxed)) {
                let handle = handle.clone();
                stream.set_nodelay(true).ok();
                std::thread::spawn(move || handle(stream));
            }
        });
        server
    }

    /// An error closes the connection.
    pub fn http(handle: impl Fn(Request, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self::tcp(move |stream| {
            let mut reader = BufReader::new(stream);
            while Request::read(&mut reader).is_some_and(|request| handle(request, reader.get_mut()).is_ok()) {}
        })
    }

    /// Answers one request a connection, with a status and JSON or text. Also returns its certificate.
    pub fn https(handle: impl Fn(&Request) -> (u16, String) + Send + Sync + 'static) -> (Self, String) {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_string()]).unwrap();
        let key = rustls::pki_types::PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
        let config = rustls::ServerConfig::builder_with_provider(crypto().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = Arc::new(config.with_single_cert(vec![issued.cert.der().clone()], key.into()).unwrap());
        let server = Self::tcp(move |socket| {
            let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), socket);
            let Some(request) = Request::read(&mut BufReader::new(&mut stream)) else { return };
            let (status, body) = handle(&request);
            let kind = if body.starts_with('{') { "application/json" } else { "text/plain" };
            let headers = format!("content-type: {kind}\r\ncontent-length: {}\r\nconnection: close", body.len());
            stream.write_all(format!("HTTP/1.1 {status} Status\r\n{headers}\r\n\r\n{body}").as_bytes()).ok();
        });
        (server, issued.cert.pem())
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        TcpStream::connect(("127.0.0.1", self.port)).ok();
    }
}

/// Writes a self-signed certificate for loopback and its key. Returns the certificate.
pub fn issue_certificate(certificate_path: &str, key_path: &str) -> String {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_string()]).unwrap();
    std::fs::write(certificate_path, issued.cert.pem()).unwrap();
    std::fs::write(key_path, issued.signing_key.serialize_pem()).unwrap();
    issued.cert.pem()
}

/// Whether the server answers a client that trusts only this certificate.
pub fn is_trusted(url: &str, certificate: &str) -> bool {
    let root = ureq::tls::Certificate::from_pem(certificate.as_bytes()).unwrap();
    agent_with(Duration::from_secs(10), TlsConfig::builder().root_certs([root].into()).build()).get(url).call().is_ok()
}
