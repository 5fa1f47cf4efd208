//! What the library and `skillgauge-launch` say to each other.
//!
//! The launcher's standard input is a socket. It receives a `Setup` on one line, and answers with a `Ready`. After
//! that it runs commands, one at a time, until the socket is closed. It then ends every process that they left.
//!
//! Each `Order` comes on one line, on the socket among its own `Channels`. For a command the launcher then receives
//! the standard input, and answers with a `Reply`. Closing that socket stops the command.

use std::collections::BTreeMap;
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

/// What holds for all of a launcher's commands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    pub caps: Option<Caps>,
    pub walls: Option<Walls>,
}

/// The error says why the walls could not be put up.
pub type Ready = Result<(), String>;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Caps {
    /// Resident memory of all the processes together. Reserved address space is free.
    pub memory_bytes: u64,
    pub file_bytes: u64,
    pub processes: usize,
}

/// What the launcher lets its commands reach, using Landlock and seccomp.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Walls {
    /// Folders whose entries can be listed, which does not let them be read.
    pub list: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    /// Devices that can be written as well as read.
    pub devices: Vec<PathBuf>,
    /// Folders in which anything can be done. Their paths go through no link.
    pub own: Vec<PathBuf>,
    /// The folder that stands in for `/dev/shm`.
    pub shared_memory: PathBuf,
    pub network: bool,
    /// Whether the kernel can keep the host's Unix sockets out of reach, so that commands may have their own.
    pub unix_sockets: bool,
    /// Whether the kernel can keep `truncate` within the walls.
    pub truncation: bool,
}

/// The launcher's ends of all that connects one command with the library.
pub struct Channels {
    pub control: UnixStream,
    pub stdout: OwnedFd,
    pub stderr: OwnedFd,
}

impl Channels {
    pub fn send(self, socket: &UnixStream) -> io::Result<()> {
        send_descriptors(socket, &[self.control.as_fd(), self.stdout.as_fd(), self.stderr.as_fd()])
    }

    /// `None` once the socket is closed.
    pub fn receive(socket: &UnixStream) -> io::Result<Option<Self>> {
        let descriptors = receive_descriptors(socket)?;
        if descriptors.is_empty() {
            return Ok(None);
        }
        let Ok([control, stdout, stderr]) = <[OwnedFd; 3]>::try_from(descriptors) else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        Ok(Some(Self { control: control.into(), stdout, stderr }))
    }
}

/// Room for the three descriptors of `Channels`, which are the most that travel together.
const DESCRIPTOR_SPACE: usize = rustix::cmsg_space!(ScmRights(3));

pub fn send_descriptors(socket: &UnixStream, descriptors: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(descriptors));
    // Descriptors can only travel with at least one byte.
    retry_on_intr(|| sendmsg(socket, &[IoSlice::new(b".")], &mut attached, SendFlags::empty()))?;
    Ok(())
}

/// There are none once the socket is closed.
pub fn receive_descriptors(socket: &UnixStream) -> io::Result<Vec<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::empty()))?;
    let Some(RecvAncillaryMessage::ScmRights(received)) = attached.drain().next() else { return Ok(Vec::new()) };
    let descriptors: Vec<OwnedFd> = received.collect();
    for descriptor in &descriptors {
        fcntl_setfd(descriptor, FdFlags::CLOEXEC)?;
    }
    Ok(descriptors)
}

pub fn write_line(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Run(Request),
    /// The launcher is to listen at this address of the commands' network, and to send the library the socket. If it
    /// cannot, it says why on standard error.
    Listen(SocketAddr),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// The whole environment. Nothing is inherited.
    pub environment: BTreeMap<String, String>,
    pub folder: PathBuf,
    pub stdin_bytes: u64,
    /// Sends standard output to the null device, so that reading it is not timed.
    pub discard_output: bool,
    pub max_seconds: f64,
}

/// The error says why the command could not be started.
pub type Reply = Result<Report, String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub end: End,
    pub seconds: f64,
    pub peak_bytes: u64,
    /// The cap at which all that earlier commands had left running was ended, if that has happened since the last one.
    pub background_end: Option<End>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum End {
    Exit(i32),
    Signal(i32),
    OutOfTime,
    OutOfMemory,
    TooManyProcesses,
    TooMuchOutput,
    Cancelled,
}

impl std::fmt::Display for End {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Exit(status) => write!(out, "exit status {status}"),
            Self::Signal(signal) => write!(out, "killed by signal {signal}"),
            Self::OutOfTime => write!(out, "stopped at the time limit"),
            Self::OutOfMemory => write!(out, "stopped at the memory limit"),
            Self::TooManyProcesses => write!(out, "stopped at the limit on processes"),
            Self::TooMuchOutput => write!(out, "stopped at the output limit"),
            Self::Cancelled => write!(out, "cancelled"),
        }
    }
}
