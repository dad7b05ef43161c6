//! A proxy in front of the API server that misbehaves on request.

use std::collections::HashMap;
use std::io::{self, Read};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::api::ADMIN_TOKEN;
use crate::http::{Request, Server, agent, date_header, respond, write_chunk, write_head};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fault {
    #[default]
    None,
    /// Connections stay open and carry nothing, for good.
    Silent,
    /// The same for watches only, while probes still succeed.
    SilentWatches,
    /// Every request gets this status, and is asked to retry after 5 s.
    Status(u16),
    /// Every body ends halfway.
    CutOff,
    /// Watches get 410, and those that are open end at their next change.
    Expired,
    /// Watches get 410, and lists from the cache repeat the first one ever seen.
    StaleLists,
    /// The cache stands still: watches end on time with no events, and its lists are the first ones.
    FrozenCache,
    /// Every Pod has these logs, as if it had a kubelet.
    Logs(&'static str),
}

#[derive(Default)]
struct State {
    fault: Fault,
    requests: Vec<String>,
    /// Headers and body, by request.
    first_lists: HashMap<String, (String, Vec<u8>)>,
}

pub struct Proxy {
    server: Server,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub fn start(upstream: &str) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let relay = Relay { upstream: upstream.into(), agent: agent(Duration::from_secs(3600)), state: state.clone() };
        Self { server: Server::http(move |request, client| relay.handle(&request, client)), state }
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn set(&self, fault: Fault) {
        self.state.lock().unwrap().fault = fault;
    }

    /// Each as `METHOD target`.
    pub fn requests(&self) -> Vec<String> {
        self.state.lock().unwrap().requests.clone()
    }
}

struct Relay {
    upstream: String,
    agent: ureq::Agent,
    state: Arc<Mutex<State>>,
}

impl Relay {
    fn fault(&self) -> Fault {
        self.state.lock().unwrap().fault
    }

    fn handle(&self, request: &Request, client: &mut TcpStream) -> io::Result<()> {
        self.state.lock().unwrap().requests.push(format!("{} {}", request.method, request.target));
        let is_watch = request.target.contains("watch=");
        let first_list = self.state.lock().unwrap().first_lists.get(&request.target).cloned();
        match (self.fault(), first_list) {
            (Fault::Silent, _) => hang(client),
            (Fault::Logs(text), _) if request.target.contains("/log?") => respond(client, 200, "", text.as_bytes()),
            (Fault::Status(status), _) => respond(client, status, "retry-after: 5\r\n", b"Try again later."),
            (Fault::Expired | Fault::StaleLists, _) if is_watch => respond(client, 410, "", b""),
            (Fault::StaleLists | Fault::FrozenCache, Some((headers, body))) => {
                respond(client, 200, &(headers + &date_header()), &body)
            }
            _ => self.forward(request, is_watch, client),
        }
    }

    fn forward(&self, request: &Request, is_watch: bool, client: &mut TcpStream) -> io::Result<()> {
        let upstream = ureq::http::Request::builder()
            .method(request.method.as_str())
            .uri(format!("{}{}", self.upstream, request.target));
        let passed = request.headers.iter().filter(|(name, _)| name.starts_with("accept") || name == "content-type");
        let upstream = passed.fold(upstream, |upstream, (name, value)| upstream.header(name, value));
        let upstream =
            upstream.header("authorization", format!("Bearer {ADMIN_TOKEN}")).body(&request.body[..]).unwrap();
        let response = self.agent.run(upstream).map_err(io::Error::other)?;
        let header =
            |name: &str| response.headers().get(name).map(|value| format!("{name}: {}\r\n", value.to_str().unwrap()));
        let headers: String = ["content-type", "content-encoding"].into_iter().filter_map(header).collect();
        write_head(client, response.status().as_u16(), &(headers.clone() + &header("date").unwrap_or_default()))?;

        let is_cached_list = request.target.ends_with("resourceVersion=0") && response.status().is_success();
        let (mut body, mut whole, mut buffer) = (response.into_body().into_reader(), Vec::new(), vec![0; 1 << 16]);
        let mut frozen = false;
        loop {
            let length = body.read(&mut buffer)?;
            // For good, since a watch never leaves out a change and then goes on.
            frozen |= is_watch && self.fault() == Fault::FrozenCache;
            match self.fault() {
                Fault::Silent => return hang(client),
                Fault::SilentWatches if is_watch => return hang(client),
                Fault::Expired | Fault::StaleLists if is_watch => return Err(io::ErrorKind::Other.into()),
                Fault::CutOff => {
                    return write_chunk(client, &buffer[..length.div_ceil(2).max(1)])
                        .and(Err(io::ErrorKind::Other.into()));
                }
                _ if frozen && length > 0 => continue,
                _ => write_chunk(client, &buffer[..length])?,
            }
            whole.extend(buffer[..length].iter().filter(|_| is_cached_list));
            if length == 0 {
                break;
            }
        }
        if is_cached_list {
            self.state.lock().unwrap().first_lists.entry(request.target.clone()).or_insert((headers, whole));
        }
        Ok(())
    }
}

/// Until the client gives up.
fn hang(client: &mut TcpStream) -> io::Result<()> {
    io::copy(client, &mut io::sink()).and(Err(io::ErrorKind::TimedOut.into()))
}
