//! A model server on loopback that answers from a script.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::wire;

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub text: String,
    pub json: Value,
    /// What the tools have returned so far.
    pub results: Vec<String>,
    /// How many requests came before this one.
    pub number: usize,
}

pub enum Reply {
    Say(String),
    Call(Vec<(String, Value)>),
    /// A call in a reply that ran out of tokens.
    CutOff(String, Value),
    /// These words, and a finish reason in the protocol's own spelling.
    Ended(&'static str, &'static str),
    /// A whole reply that says nothing and counts no tokens.
    Empty,
    /// These words, from a model of this name.
    SayAs(&'static str, &'static str),
    /// The status, extra header lines and the body.
    Http(u16, &'static str, String),
    /// Half of a body, then a closed connection.
    Cut,
    Hang,
}

pub fn call(name: &str, arguments: Value) -> Reply {
    Reply::Call(vec![(name.into(), arguments)])
}

pub fn done() -> Reply {
    Reply::Say("Done.".into())
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let shared = Arc::new((script, Arc::clone(&server.requests)));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || serve(&stream, &shared.0, &shared.1));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(mut stream: &TcpStream, script: &impl Fn(&Request) -> Reply, log: &Mutex<Vec<Request>>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let mut request = read(&mut reader)?;
        let mut log = log.lock().unwrap();
        request.number = log.len();
        log.push(request.clone());
        drop(log);
        let (status, headers, body) = match wire::side_request(&request).unwrap_or_else(|| script(&request)) {
            Reply::Http(status, headers, body) => (status, headers, body),
            Reply::Cut => return stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 900\r\n\r\n{\"id\":").ok(),
            Reply::Hang => return reader.read(&mut [0]).ok().map(drop),
            reply => wire::respond(&request, reply),
        };
        let response = format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n{headers}\r\n{body}", body.len());
        stream.write_all(response.as_bytes()).ok()?;
    }
}

fn read(reader: &mut impl BufRead) -> Option<Request> {
    let head: Vec<_> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = head.first()?.split(' ').nth(1)?.to_owned();
    let headers: BTreeMap<_, _> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let json = serde_json::from_slice(&body).unwrap_or_default();
    Some(Request { path, headers, results: wire::results(&json), json, text: String::from_utf8(body).ok()?, number: 0 })
}
