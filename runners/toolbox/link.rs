//! The socket to the library, which carries one JSON message on each line.

use std::io;
use std::os::fd::AsFd;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

pub struct Link(BufReader<UnixStream>);

impl Link {
    pub fn on_standard_error() -> io::Result<Self> {
        let socket = std::os::unix::net::UnixStream::from(io::stderr().as_fd().try_clone_to_owned()?);
        socket.set_nonblocking(true)?;
        Ok(Self(BufReader::new(UnixStream::from_std(socket)?)))
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(message)? + "\n";
        self.0.write_all(line.as_bytes()).await
    }

    /// It fails once the library has closed the socket.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        self.0.read_line(&mut line).await?;
        Ok(serde_json::from_str(&line)?)
    }
}
