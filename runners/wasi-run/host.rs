//! The WASI calls that a module may make: standard streams, arguments, clocks, sleep and random bytes.
//!
//! Every other call is refused. No file, socket or environment is reachable, because there is no
//! code here that could reach one.

use std::time::{Duration, Instant, SystemTime};

use rustix::io::Errno as OsError;
use rustix::stdio;
use wasmtime::{Caller, Extern, Linker, Module, ResourceLimiter, Result, Val, ValType, bail};

use crate::poll;

const WASI: &str = "wasi_snapshot_preview1";
const MAX_TABLE_ELEMENTS: usize = 1_000_000;

#[derive(Clone, Copy)]
pub enum Errno {
    Again = 6,
    BadDescriptor = 8,
    BadAddress = 21,
    Invalid = 28,
    Io = 29,
    BrokenPipe = 64,
    NotSeekable = 70,
    NotCapable = 76,
}

type Outcome<T = ()> = std::result::Result<T, Errno>;

pub struct Host {
    /// Each ends in a NUL.
    arguments: Vec<Vec<u8>>,
    max_memory: usize,
    started: Instant,
}

impl Host {
    pub fn new(arguments: &[String], max_memory: usize) -> Self {
        let arguments = arguments.iter().map(|argument| [argument.as_bytes(), b"\0"].concat()).collect();
        Self { arguments, max_memory, started: Instant::now() }
    }

    /// Clock 0 tells the time of day. Every other counts from the module's start.
    pub fn time(&self, clock: u32) -> Duration {
        if clock == 0 { SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() } else { self.started.elapsed() }
    }
}

impl ResourceLimiter for Host {
    fn memory_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        if desired > self.max_memory {
            bail!("the module asked for more than {} MiB; raise --max-memory if it needs it", self.max_memory >> 20);
        }
        Ok(true)
    }

    fn table_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }

    fn memories(&self) -> usize {
        1
    }

    fn tables(&self) -> usize {
        8
    }
}

/// The module's memory, with every access checked.
struct Memory<'a>(&'a mut [u8]);

impl Memory<'_> {
    fn bytes(&mut self, address: usize, length: usize) -> Outcome<&mut [u8]> {
        self.0.get_mut(address..).and_then(|rest| rest.get_mut(..length)).ok_or(Errno::BadAddress)
    }

    fn load(&mut self, address: usize) -> Outcome<usize> {
        let bytes = self.bytes(address, 4)?;
        Ok(u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]) as usize)
    }

    fn store(&mut self, address: usize, bytes: &[u8]) -> Outcome {
        self.bytes(address, bytes.len()).map(|place| place.copy_from_slice(bytes))
    }

    fn store_size(&mut self, address: usize, size: usize) -> Outcome {
        self.store(address, &(size as u32).to_le_bytes())
    }

    /// Moves bytes through each buffer of a list until one is not used up, and stores the count.
    fn transfer(
        &mut self,
        [list, count, result]: [u32; 3],
        once: bool,
        io: impl Fn(&mut [u8]) -> rustix::io::Result<usize>,
    ) -> Outcome {
        let mut total = 0;
        for entry in (0..count as usize).map(|index| list as usize + index * 8) {
            let address = self.load(entry)?;
            let length = self.load(entry + 4)?;
            let buffer = self.bytes(address, length)?;
            let done = match rustix::io::retry_on_intr(|| io(buffer)) {
                Ok(done) => done,
                Err(_) if total > 0 => break,
                Err(OsError::AGAIN) => return Err(Errno::Again),
                Err(OsError::PIPE) => return Err(Errno::BrokenPipe),
                Err(_) => return Err(Errno::Io),
            };
            total += done;
            if done < length || (once && done > 0) {
                break;
            }
        }
        self.store_size(result as usize, total)
    }
}

fn call(mut caller: Caller<Host>, body: impl FnOnce(&mut Memory, &Host) -> Outcome) -> u32 {
    let Some(Extern::Memory(memory)) = caller.get_export("memory") else { return Errno::BadAddress as u32 };
    let (bytes, host) = memory.data_and_store_mut(&mut caller);
    body(&mut Memory(bytes), host).map_or_else(|errno| errno as u32, |()| 0)
}

pub fn standard(descriptor: u32) -> Outcome {
    if descriptor <= 2 { Ok(()) } else { Err(Errno::BadDescriptor) }
}

/// Defines exactly the WASI calls that `module` imports.
pub fn linker(module: &Module) -> Result<Linker<Host>> {
    let mut linker = Linker::new(module.engine());
    linker.allow_shadowing(true);
    for import in module.imports().filter(|import| import.module() == WASI) {
        let name = import.name();
        if !define(&mut linker, name)?
            && let Some(signature) = import.ty().func()
            && let [ValType::I32] = signature.results().collect::<Vec<_>>()[..]
        {
            linker.func_new(WASI, name, signature.clone(), |_, _, results| {
                results[0] = Val::I32(Errno::NotCapable as i32);
                Ok(())
            })?;
        }
    }
    Ok(linker)
}

/// Defines `name` if it is granted.
fn define(linker: &mut Linker<Host>, name: &str) -> Result<bool> {
    match name {
        "fd_read" => linker.func_wrap(WASI, name, |caller: Caller<Host>, fd: u32, list, count, result| {
            // A second read could block although there is data to return.
            call(caller, |memory, _| match fd {
                0 => memory.transfer([list, count, result], true, |buffer| rustix::io::read(stdio::stdin(), buffer)),
                _ => Err(Errno::BadDescriptor),
            })
        }),
        "fd_write" => linker.func_wrap(WASI, name, |caller: Caller<Host>, fd: u32, list, count, result| {
            call(caller, |memory, _| {
                let stream = match fd {
                    1 => stdio::stdout(),
                    2 => stdio::stderr(),
                    _ => return Err(Errno::BadDescriptor),
                };
                memory.transfer([list, count, result], false, |buffer| rustix::io::write(stream, buffer))
            })
        }),
        "fd_fdstat_get" => linker.func_wrap(WASI, name, |caller: Caller<Host>, fd: u32, result: u32| {
            // An unknown kind of file, with no flags, and the right to read or to write.
            let mut stat = [0; 24];
            stat[8] = if fd == 0 { 1 << 1 } else { 1 << 6 };
            call(caller, |memory, _| standard(fd).and_then(|()| memory.store(result as usize, &stat)))
        }),
        "fd_close" => linker.func_wrap(WASI, name, |caller: Caller<Host>, fd: u32| call(caller, |_, _| standard(fd))),
        "fd_seek" => linker.func_wrap(WASI, name, |_: u32, _: i64, _: u32, _: u32| Errno::NotSeekable as u32),
        // This is how a C library learns that there are no folders.
        "fd_prestat_get" => linker.func_wrap(WASI, name, |_: u32, _: u32| Errno::BadDescriptor as u32),
        "args_sizes_get" => linker.func_wrap(WASI, name, |caller: Caller<Host>, count: u32, size: u32| {
            call(caller, |memory, host| {
                memory.store_size(count as usize, host.arguments.len())?;
                memory.store_size(size as usize, host.arguments.iter().map(Vec::len).sum())
            })
        }),
        "args_get" => linker.func_wrap(WASI, name, |caller: Caller<Host>, pointers: u32, text: u32| {
            call(caller, |memory, host| {
                let mut address = text as usize;
                for (index, argument) in host.arguments.iter().enumerate() {
                    memory.store_size(pointers as usize + index * 4, address)?;
                    memory.store(address, argument)?;
                    address += argument.len();
                }
                Ok(())
            })
        }),
        "environ_sizes_get" => linker.func_wrap(WASI, name, |caller: Caller<Host>, count: u32, size: u32| {
            call(caller, |memory, _| [count, size].iter().try_for_each(|&place| memory.store_size(place as usize, 0)))
        }),
        "environ_get" => linker.func_wrap(WASI, name, |_: u32, _: u32| 0),
        // Language runtimes ask for the time and for hash seeds before `main`.
        "clock_time_get" => linker.func_wrap(WASI, name, |caller: Caller<Host>, clock: u32, _: u64, result: u32| {
            call(caller, |memory, host| {
                memory.store(result as usize, &(host.time(clock).as_nanos() as u64).to_le_bytes())
            })
        }),
        "poll_oneoff" => {
            linker.func_wrap(WASI, name, |caller: Caller<Host>, list: u32, events: u32, count: u32, result: u32| {
                call(caller, |memory, host| {
                    if count == 0 {
                        return Err(Errno::Invalid);
                    }
                    let subscriptions = memory.bytes(list as usize, count as usize * poll::SUBSCRIPTION_BYTES)?;
                    let happened = poll::wait(subscriptions, host);
                    memory.store(events as usize, happened.as_flattened())?;
                    memory.store_size(result as usize, happened.len())
                })
            })
        }
        "random_get" => linker.func_wrap(WASI, name, |caller: Caller<Host>, address: u32, length: u32| {
            call(caller, |memory, _| {
                getrandom::fill(memory.bytes(address as usize, length as usize)?).map_err(|_| Errno::Io)
            })
        }),
        "sched_yield" => linker.func_wrap(WASI, name, || {
            std::thread::yield_now();
            0
        }),
        "proc_exit" => linker.func_wrap(WASI, name, |status: u32| -> () { std::process::exit(status.min(255) as i32) }),
        _ => return Ok(false),
    }?;
    Ok(true)
}
