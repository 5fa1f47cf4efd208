//! Reads all that a launcher sends back: the command's two output streams, and its own reply.

use std::fs::File;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Child;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::util::cancel::Cancel;

/// The longest wait for output before the flag that cancels the job is looked at again.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
const BUFFER_BYTES: usize = 64 << 10;

pub struct Received {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub reply: Vec<u8>,
}

/// The command's standard output and standard error. Dropping this closes both.
pub struct Pipes {
    stdout: Stream,
    stderr: Stream,
}

impl Pipes {
    /// Takes the pipes from a launcher. The command is to be stopped when either passes `max_output` bytes.
    pub fn take(launcher: &mut Child, max_output: usize) -> Self {
        Self {
            stdout: Stream::new(launcher.stdout.take().map(OwnedFd::from), max_output),
            stderr: Stream::new(launcher.stderr.take().map(OwnedFd::from), max_output),
        }
    }

    /// Reads the pipes, and the reply from `control`, until the launcher has gone.
    pub fn receive(self, control: &UnixStream, cancel: &Cancel) -> io::Result<Received> {
        let Self { mut stdout, mut stderr } = self;
        let mut reply = Stream::new(Some(control.try_clone()?.into()), usize::MAX);
        let mut buffer = vec![0; BUFFER_BYTES];
        while stdout.is_open() || stderr.is_open() || reply.is_open() {
            let has_replied = !reply.is_open();
            let ready = wait_for_any([&mut stdout, &mut stderr, &mut reply])?;
            if cancel.is_set() {
                stop_command(control);
            }
            // A process that escaped the launcher could hold the pipes open for ever.
            if ready.is_empty() && has_replied {
                break;
            }
            for stream in ready {
                stream.read_some(&mut buffer)?;
                if stream.is_over_limit() {
                    stop_command(control);
                    stream.close();
                }
            }
        }
        Ok(Received { stdout: stdout.bytes, stderr: stderr.bytes, reply: reply.bytes })
    }
}

struct Stream {
    /// It is `None` once the stream is closed.
    file: Option<File>,
    bytes: Vec<u8>,
    max_bytes: usize,
}

impl Stream {
    fn new(descriptor: Option<OwnedFd>, max_bytes: usize) -> Self {
        Self { file: descriptor.map(File::from), bytes: Vec::new(), max_bytes }
    }

    fn is_open(&self) -> bool {
        self.file.is_some()
    }

    fn is_over_limit(&self) -> bool {
        self.bytes.len() > self.max_bytes
    }

    fn close(&mut self) {
        self.file = None;
    }

    /// Reads once, and closes the stream if it has ended.
    fn read_some(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let length = file.read(buffer)?;
        self.bytes.extend_from_slice(&buffer[..length]);
        if length == 0 {
            self.close();
        }
        Ok(())
    }
}

/// Waits for one tick at most, and returns the streams that can be read without waiting.
fn wait_for_any(streams: [&mut Stream; 3]) -> io::Result<Vec<&mut Stream>> {
    let open: Vec<&mut Stream> = streams.into_iter().filter(|stream| stream.is_open()).collect();
    let files = open.iter().filter_map(|stream| stream.file.as_ref());
    let mut polled: Vec<_> = files.map(|file| PollFd::new(file, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| poll(&mut polled, Some(&TICK)))?;
    let events: Vec<PollFlags> = polled.iter().map(PollFd::revents).collect();

    let mut ready = Vec::new();
    for (stream, events) in open.into_iter().zip(events) {
        if !events.is_empty() {
            ready.push(stream);
        }
    }
    Ok(ready)
}

fn stop_command(control: &UnixStream) {
    // This fails only if the launcher has already gone.
    let _ = control.shutdown(Shutdown::Write);
}
