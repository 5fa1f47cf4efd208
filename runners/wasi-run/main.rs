//! `wasi-run`: runs a WASI preview 1 command with the standard streams and nothing else.

mod cache;
mod host;
mod poll;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use wasmtime::error::Context;
use wasmtime::{Config, Engine, Result, Store};

/// The address space behind a module's memory: all that 32 bits can reach, so no access needs a check.
const RESERVATION: u64 = 1 << 32;

const TIMED_OUT: i32 = 124;
const CANNOT_RUN: i32 = 125;
const TRAPPED: i32 = 134;

/// Runs a WASI preview 1 command with the standard streams and nothing else.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Exit status: the module's own; 124 out of time; 125 the module could not be started; 134 it trapped.

Example:
  wasi-run program.wasm < input.json"
)]
struct Arguments {
    /// Stop the module when it asks for more memory than this
    #[arg(long, value_name = "MIB", default_value_t = 2048)]
    max_memory: u32,
    /// Stop the module after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u32,
    /// Keep compiled modules here [default: wasi-run in the user's cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Compile the module into the cache, and do not run it
    #[arg(long)]
    warm: bool,
    /// The module, then its arguments
    #[arg(value_name = "MODULE", required = true, trailing_var_arg = true)]
    command: Vec<String>,
}

fn main() {
    if let Err(error) = run(Arguments::parse()) {
        stop(CANNOT_RUN, &format!("{error:#}"));
    }
}

fn stop(status: i32, message: &str) -> ! {
    let _ = writeln!(std::io::stderr(), "wasi-run: {message}");
    std::process::exit(status)
}

fn run(arguments: Arguments) -> Result<()> {
    let path = &arguments.command[0];
    let wasm = std::fs::read(path).with_context(|| format!("cannot read {path}"))?;
    // Copy-on-write memory images pay off only over many instances.
    let engine = Engine::new(Config::new().memory_init_cow(false).memory_reservation(RESERVATION))?;
    let cache = cache::Cache::new(&engine, &wasm, arguments.cache);
    if arguments.warm {
        return cache.warm().with_context(|| format!("cannot warm {path}"));
    }
    let module = cache.module().with_context(|| format!("{path} is not a module that can run"))?;

    // A watchdog, unlike epoch checks, costs the module nothing and also ends a blocked read.
    let seconds = arguments.timeout;
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(seconds.into()));
        stop(TIMED_OUT, &format!("the module ran for more than {seconds} s; raise --timeout if it needs longer"));
    });

    let mut store = Store::new(&engine, host::Host::new(&arguments.command, (arguments.max_memory as usize) << 20));
    store.limiter(|host| host);
    let instance =
        host::linker(&module)?.instantiate(&mut store, &module).with_context(|| format!("cannot start {path}"))?;
    #[cfg(target_os = "linux")]
    if let Some(memory) = instance.get_memory(&mut store, "memory") {
        prefer_huge_pages(memory.data_ptr(&store));
    }
    let start = instance.get_typed_func::<(), ()>(&mut store, "_start");
    match start.with_context(|| format!("{path} is not a WASI command"))?.call(&mut store, ()) {
        // Unmapping the module's memory first would only delay the exit.
        Ok(()) => std::process::exit(0),
        Err(trap) => stop(TRAPPED, &trap.root_cause().to_string()),
    }
}

/// The native kernel asks for huge pages itself, which a module cannot do. Small runs never reach them.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(memory: *mut u8) {
    const SMALL: usize = 4 << 20;
    // SAFETY: the advice changes no contents, and the range lies within the memory's reservation.
    unsafe {
        libc::madvise(memory.wrapping_add(SMALL).cast(), RESERVATION as usize - SMALL, libc::MADV_HUGEPAGE);
    }
}
