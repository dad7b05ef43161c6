//! What may stand between a client and its servers: a TCP balancer, Debian's nginx, or a forward proxy.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use crate::http::Server;
use crate::process::{Process, free_port};
use crate::wait::wait_until;

/// Gives each connection to the next of some ports on loopback.
pub struct Balancer {
    pub port: u16,
    cut: Arc<AtomicBool>,
    _server: Server,
}

impl Balancer {
    pub fn start(ports: Vec<u16>) -> Self {
        let (connections, cut) = (AtomicUsize::new(0), Arc::<AtomicBool>::default());
        let is_cut = cut.clone();
        let server = Server::tcp(move |client| {
            relay(&client, ports[connections.fetch_add(1, Ordering::Relaxed) % ports.len()], &is_cut).ok();
        });
        Self { port: server.port, cut, _server: server }
    }

    /// While it is cut, connections stay open and carry nothing.
    pub fn set_cut(&self, cut: bool) {
        self.cut.store(cut, Ordering::Relaxed);
    }
}

impl Drop for Balancer {
    fn drop(&mut self) {
        self.set_cut(false);
    }
}

fn relay(client: &TcpStream, port: u16, cut: &AtomicBool) -> io::Result<()> {
    let server = TcpStream::connect(("127.0.0.1", port))?;
    server.set_nodelay(true)?;
    let copy = |mut from: &TcpStream, mut to: &TcpStream| {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            while cut.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(100));
            }
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        to.shutdown(Shutdown::Both).ok();
    };
    std::thread::scope(|scope| {
        scope.spawn(|| copy(client, &server));
        copy(&server, client);
    });
    Ok(())
}

/// A SOCKS 5 proxy that leads to this port of loopback, whatever it is asked for.
pub fn socks_proxy(port: u16) -> Server {
    let serve = move |mut client: TcpStream| -> io::Result<()> {
        let read = |length: u8| -> io::Result<Vec<u8>> {
            let mut bytes = vec![0; length.into()];
            (&client).read_exact(&mut bytes).map(|()| bytes)
        };
        let methods = read(2)?[1];
        read(methods)?;
        (&client).write_all(&[5, 0])?;
        // The head of the request and the address's first byte, which for a name is its length.
        let head = read(5)?;
        read(if head[3] == 3 { head[4] } else { 3 } + 2)?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        relay(&client, port, &AtomicBool::new(false))
    };
    Server::tcp(move |client| drop(serve(client)))
}

/// An HTTP proxy that does the same, for clients that send this header line.
pub fn connect_proxy(port: u16, required: &'static str) -> Server {
    Server::tcp(move |mut client| {
        let lines = BufReader::new(&client).lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        if head.iter().any(|line| line.eq_ignore_ascii_case(required)) {
            client
                .write_all(b"HTTP/1.1 200 OK\r\n\r\n")
                .and_then(|()| relay(&client, port, &AtomicBool::new(false)))
                .ok();
        }
    })
}

/// Takes plain HTTP, and gives each request to the next of some API servers.
pub struct Nginx {
    pub url: String,
    _process: Process,
}

impl Nginx {
    /// All else than `directives` is nginx's default.
    pub fn start(folder: &Path, ports: &[u16], directives: &str) -> Self {
        std::fs::create_dir_all(folder).unwrap();
        let (port, prefix) = (free_port(), folder.display());
        let servers: String = ports.iter().map(|port| format!("server 127.0.0.1:{port};")).collect();
        let kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = kinds.map(|kind| format!("{kind}_temp_path {prefix}/{kind};")).concat();
        let config = format!(
            "daemon off; master_process off; pid {prefix}/pid; error_log stderr; events {{}}
            http {{
              access_log off; {temporary}
              upstream api {{ {servers} }}
              server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass https://api; {directives} }} }}
            }}"
        );
        std::fs::write(folder.join("nginx.conf"), config).unwrap();
        let mut command = Command::new("/usr/sbin/nginx");
        let process =
            Process::start(command.args(["-e", "stderr", "-c"]).arg(folder.join("nginx.conf")), &folder.join("log"));
        wait_until("nginx", 30, || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { url: format!("http://127.0.0.1:{port}"), _process: process }
    }
}
