//! A socket in a trial's network, whose connections the harness serves.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::util::cancel::{Cancel, TICK};

/// A trial must not be able to use up the harness's threads and descriptors. Further connections wait their turn.
const MOST_CONNECTIONS: usize = 32;

/// Dropping it stops it taking connections. Those that are open end with the trial's processes.
pub struct Door {
    closed: Cancel,
}

impl Door {
    /// Has `serve` deal with each connection, on a thread of its own.
    pub fn open(listener: TcpListener, serve: impl Fn(TcpStream) + Send + Sync + 'static) -> io::Result<Self> {
        let door = Self { closed: Cancel::default() };
        let closed = door.closed.clone();
        let serve = Arc::new(serve);
        std::thread::Builder::new().spawn(move || {
            while !closed.is_set() {
                if Arc::strong_count(&serve) > MOST_CONNECTIONS {
                    closed.sleep(TICK);
                } else if let Some(connection) = accept_within_a_tick(&listener) {
                    let serve = Arc::clone(&serve);
                    // If there is no thread to be had, the connection is closed, which its program sees.
                    let _ = std::thread::Builder::new().spawn(move || serve(connection));
                }
            }
        })?;
        Ok(door)
    }
}

fn accept_within_a_tick(listener: &TcpListener) -> Option<TcpStream> {
    let tick = Timespec::try_from(TICK).ok()?;
    if poll(&mut [PollFd::new(listener, PollFlags::IN)], Some(&tick)).ok()? == 0 {
        return None;
    }
    listener.accept().ok().map(|(connection, _)| connection)
}

impl Drop for Door {
    fn drop(&mut self) {
        self.closed.set();
    }
}
