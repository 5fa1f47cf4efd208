//! `bin/OP.wasm` of the wasm skills: the kernel as a WASI preview 1 command.
//!
//! `build-wasm` compiles this for `wasm32-unknown-unknown`, whose standard library has no streams,
//! so the five WASI calls are declared here.

use std::io::{self, Read, Write};

#[path = "../mod.rs"]
#[allow(dead_code, unused_imports, reason = "each module uses one of the operations")]
mod kernel;

#[cfg(operation = "normalize")]
use kernel::normalize as operation;
#[cfg(operation = "toposort")]
use kernel::toposort as operation;

/// The SHA-256 of the sources, in a custom section, so that a test can tell a stale module.
#[used]
#[unsafe(link_section = "source-digest")]
static SOURCE_DIGEST: [u8; 64] = *env!("SOURCE_DIGEST").as_bytes().first_chunk().unwrap();

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn args_sizes_get(count: *mut usize, bytes: *mut usize) -> u32;
    fn fd_read(fd: u32, buffers: *const [usize; 2], count: usize, done: *mut usize) -> u32;
    fn fd_write(fd: u32, buffers: *const [usize; 2], count: usize, done: *mut usize) -> u32;
    safe fn sched_yield() -> u32;
    safe fn proc_exit(status: u32) -> !;
}

const EAGAIN: u32 = 6;
const EINTR: u32 = 27;
const EPIPE: u32 = 64;

struct Stream(u32);

fn outcome(errno: u32, done: usize) -> io::Result<usize> {
    match errno {
        0 => Ok(done),
        // Node hands over non-blocking pipes. The standard library retries `Interrupted`.
        EAGAIN | EINTR => {
            sched_yield();
            Err(io::ErrorKind::Interrupted.into())
        }
        EPIPE => Err(io::ErrorKind::BrokenPipe.into()),
        _ => Err(io::Error::other(format!("a standard stream failed with WASI error {errno}"))),
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut done = 0;
        // SAFETY: the host writes only within `buffer` and `done`, which outlive the call.
        let errno = unsafe { fd_read(self.0, &[buffer.as_mut_ptr() as usize, buffer.len()], 1, &mut done) };
        outcome(errno, done)
    }
}

impl Write for Stream {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let mut done = 0;
        // SAFETY: the host reads only `buffer` and writes only `done`, which outlive the call.
        let errno = unsafe { fd_write(self.0, &[buffer.as_ptr() as usize, buffer.len()], 1, &mut done) };
        outcome(errno, done)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The entry point of a WASI command.
#[unsafe(no_mangle)]
pub extern "C" fn _start() {
    let (mut arguments, mut bytes) = (0, 0);
    // SAFETY: the host writes one number to each place.
    unsafe { args_sizes_get(&mut arguments, &mut bytes) };
    match kernel::command::run(operation, arguments, Stream(0), Stream(1), Stream(2)) {
        0 => {}
        status => proc_exit(status.into()),
    }
}
