//! Lets a trial whose network is its own reach the hosts that are allowed, and no others.
//!
//! The trial has no route out. A server on this machine is at its own address there, and every other host is behind
//! an HTTP proxy. The harness serves both from outside the sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::Url;

use super::door::Door;
use crate::experiment::environment::NetworkHost;
use crate::process::Launcher;
use crate::util::error::{IoContext, Result};

/// Its port is below those that the kernel hands out, and is no service's usual one.
const PROXY: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 31280);
const LONGEST_HEAD: u64 = 64 << 10;
const CONNECT_TIME: Duration = Duration::from_secs(30);
/// No more of a trial's refused hosts than this are recorded.
const MOST_REFUSALS: usize = 20;

/// The hosts that a trial asked the proxy for, and was refused.
pub type Refusals = Arc<Mutex<BTreeSet<String>>>;

/// The variables by which programs find the proxy.
pub fn variables() -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
        variables.insert(name.into(), format!("http://{PROXY}"));
    }
    for name in ["NO_PROXY", "no_proxy"] {
        variables.insert(name.into(), "localhost,127.0.0.1,::1".into());
    }
    // Node's `fetch` heeds the others only with this.
    variables.insert("NODE_USE_ENV_PROXY".into(), "1".into());
    variables
}

pub fn open(launcher: &mut Launcher, hosts: &[NetworkHost], refusals: &Refusals) -> Result<Vec<Door>> {
    let mut doors = Vec::new();
    for address in hosts.iter().filter_map(NetworkHost::on_this_machine).collect::<BTreeSet<_>>() {
        let forward = move |inside: TcpStream| {
            if let Ok(outside) = TcpStream::connect_timeout(&address, CONNECT_TIME) {
                join(&inside, &inside, &outside);
            }
        };
        doors.push(Door::open(launcher.listen(address)?, forward).cannot("start", "the proxy".as_ref())?);
    }
    let proxy = Proxy { allowed: hosts.to_vec(), refusals: refusals.clone(), users_proxies: Matcher::from_env() };
    // A connection that breaks off concerns only the program that made it.
    let serve = move |inside| drop(proxy.serve(&inside));
    doors.push(Door::open(launcher.listen(PROXY)?, serve).cannot("start", "the proxy".as_ref())?);
    Ok(doors)
}

struct Proxy {
    allowed: Vec<NetworkHost>,
    refusals: Refusals,
    /// On many a company's network, they are the only way out.
    users_proxies: Matcher,
}

/// What a program asks of a proxy.
struct Request {
    /// `CONNECT` asks for a tunnel, and any other for a page over plain HTTP.
    method: String,
    url: Url,
    host: NetworkHost,
    /// Whole lines, without those that are about the connection.
    headers: String,
}

impl Proxy {
    fn serve(&self, inside: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(inside);
        let Some(request) = Request::read(&mut reader) else {
            return respond(inside, "400 Bad Request", "This is an HTTP proxy.");
        };
        let host = &request.host;
        if !self.allowed.iter().any(|allowed| allowed.covers(host)) {
            let mut refusals = self.refusals.lock().unwrap_or_else(PoisonError::into_inner);
            if refusals.len() < MOST_REFUSALS {
                refusals.insert(host.to_string());
            }
            drop(refusals);
            return respond(inside, "403 Forbidden", &format!("{host} is not allowed on this network."));
        }
        match self.pass_on(&request, inside) {
            Ok(outside) => join(reader, inside, &outside),
            Err(error) => respond(inside, "502 Bad Gateway", &format!("{host} cannot be reached: {error}"))?,
        }
        Ok(())
    }

    /// Connects to the host, or to the user's proxy for it, and sends what that must hear of the request.
    fn pass_on(&self, request: &Request, mut inside: &TcpStream) -> io::Result<TcpStream> {
        let Request { method, url, host, headers } = request;
        let is_tunnel = method == "CONNECT";
        if let Some(proxy) = self.users_proxy_for(request) {
            let mut outside = connect(proxy.uri().host().unwrap_or_default(), proxy.uri().port_u16().unwrap_or(80))?;
            let target = if is_tunnel { host.to_string() } else { url.to_string() };
            write!(outside, "{method} {target} HTTP/1.1\r\n{headers}")?;
            if let Some(login) = proxy.basic_auth().and_then(|login| login.to_str().ok()) {
                write!(outside, "Proxy-Authorization: {login}\r\n")?;
            }
            write!(outside, "Connection: close\r\n\r\n")?;
            return Ok(outside);
        }
        let mut outside = connect(host.bare_name(), host.port.unwrap_or_default())?;
        if is_tunnel {
            inside.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
        } else {
            // A program would send its next request on the same connection, even if that is for another host.
            let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
            write!(outside, "{method} {}{query} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n", url.path())?;
        }
        Ok(outside)
    }

    fn users_proxy_for(&self, request: &Request) -> Option<Intercept> {
        if request.host.on_this_machine().is_some() {
            return None;
        }
        self.users_proxies.intercept(&request.url.as_str().parse().ok()?)
    }
}

impl Request {
    /// `None` if it is no request for a proxy.
    fn read(reader: &mut impl BufRead) -> Option<Self> {
        let mut lines = reader.take(LONGEST_HEAD).lines().map_while(io::Result::ok);
        let first_line = lines.next()?;
        let mut headers = String::new();
        for line in lines.take_while(|line| !line.is_empty()) {
            if !["connection:", "proxy-"].iter().any(|start| line.to_lowercase().starts_with(start)) {
                headers += &format!("{line}\r\n");
            }
        }
        let [method, target, _version] = first_line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let url = if method == "CONNECT" {
            Url::parse(&format!("https://{target}")).ok()?
        } else {
            Url::parse(target).ok().filter(|url| url.scheme() == "http")?
        };
        let host = format!("{}:{}", url.host_str()?, url.port_or_known_default()?).parse().ok()?;
        Some(Self { method: method.into(), url, host, headers })
    }
}

fn connect(name: &str, port: u16) -> io::Result<TcpStream> {
    let mut connected = Err(io::ErrorKind::NotFound.into());
    for address in (name, port).to_socket_addrs()? {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIME));
    }
    connected
}

fn respond(mut inside: &TcpStream, status: &str, message: &str) -> io::Result<()> {
    write!(inside, "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{message}", message.len())
}

/// Passes bytes both ways until both sides have done. `from_inside` may hold some that were read ahead.
fn join(mut from_inside: impl Read + Send, inside: &TcpStream, outside: &TcpStream) {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let _ = io::copy(&mut from_inside, &mut &*outside);
            let _ = outside.shutdown(Shutdown::Write);
        });
        let _ = io::copy(&mut &*outside, &mut &*inside);
        let _ = inside.shutdown(Shutdown::Both);
    });
}
