//! Reads all that a launcher sends back: the command's two output streams, and its own reply.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::util::cancel::Cancel;

/// The longest wait for output before the flag that cancels the job is looked at again.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
const BUFFER_BYTES: usize = 64 << 10;

/// Is shown all of a command's standard output whenever there is more, and says whether to stop the command.
pub type Watcher<'a> = &'a dyn Fn(&[u8]) -> bool;

pub struct Received {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub reply: Vec<u8>,
}

/// The command's standard output and standard error.
pub struct Pipes {
    stdout: Stream,
    stderr: Stream,
}

impl Pipes {
    /// The command is to be stopped when either passes `max_output` bytes.
    pub fn new(stdout: PipeReader, stderr: PipeReader, max_output: usize) -> Self {
        Self { stdout: Stream::new(stdout.into(), max_output), stderr: Stream::new(stderr.into(), max_output) }
    }

    /// Reads the pipes, and the reply from `control`, until the command has ended.
    pub fn receive(self, control: &UnixStream, cancel: &Cancel, watcher: Watcher) -> io::Result<Received> {
        let Self { mut stdout, mut stderr } = self;
        let mut reply = Stream::new(control.try_clone()?.into(), usize::MAX);
        let mut buffer = vec![0; BUFFER_BYTES];
        while reply.is_open() {
            let earlier_length = stdout.bytes.len();
            let ready = wait_for_any([&mut stdout, &mut stderr, &mut reply])?;
            if cancel.is_set() {
                stop_command(control);
            }
            for stream in ready {
                stream.read_some(&mut buffer)?;
                if stream.is_over_limit() {
                    stop_command(control);
                    stream.close();
                }
            }
            if stdout.bytes.len() > earlier_length && watcher(&stdout.bytes) {
                stop_command(control);
            }
        }
        Ok(Received { stdout: stdout.finish()?, stderr: stderr.finish()?, reply: reply.bytes })
    }
}

struct Stream {
    /// It is `None` once the stream is closed.
    file: Option<File>,
    bytes: Vec<u8>,
    max_bytes: usize,
}

impl Stream {
    fn new(descriptor: OwnedFd, max_bytes: usize) -> Self {
        Self { file: Some(descriptor.into()), bytes: Vec::new(), max_bytes }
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

    /// All that was written up to now. A process in the background may go on writing, and must neither be blocked
    /// by a full pipe nor killed by a closed one, so the rest is read and thrown away.
    fn finish(mut self) -> io::Result<Vec<u8>> {
        let Some(mut file) = self.file else { return Ok(self.bytes) };
        let waiting_bytes = rustix::io::ioctl_fionread(&file)?;
        (&file).take(waiting_bytes).read_to_end(&mut self.bytes)?;

        let mut polled = [PollFd::new(&file, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut polled, Some(&Timespec::default())))?;
        let has_writers = !polled[0].revents().contains(PollFlags::HUP);
        if has_writers {
            std::thread::Builder::new().spawn(move || io::copy(&mut file, &mut io::sink()))?;
        }
        Ok(self.bytes)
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
