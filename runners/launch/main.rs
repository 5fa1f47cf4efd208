//! `skillgauge-launch`: runs commands for the library, measures them, and leaves nothing behind.

mod command;
mod tree;
#[cfg(target_os = "linux")]
mod walls;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, ExitCode};
use std::time::Duration;

use skillgauge::internal::process::protocol::{
    Caps, Channels, End, Order, Ready, Reply, Setup, Walls, send_descriptors, write_line,
};
use tree::Tree;

/// How often the time limit and the caps are checked.
const TICK: Duration = Duration::from_millis(100);

/// Starts a command, within the walls if there are any.
type Spawn = Box<dyn Fn(Command) -> io::Result<Child>>;

fn main() -> ExitCode {
    let socket = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from);
    let Some(socket) = socket.ok().filter(|socket| socket.local_addr().is_ok()) else {
        eprintln!("skillgauge-launch is a part of skillgauge and is not run by hand; see `skillgauge --help`");
        return ExitCode::from(2);
    };
    match set_up_and_serve(&socket) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn set_up_and_serve(socket: &UnixStream) -> io::Result<()> {
    // Nothing more is sent until this line has been answered, so the reader cannot take too much.
    let mut line = String::new();
    BufReader::new(socket).read_line(&mut line)?;
    let setup: Setup = serde_json::from_str(&line)?;

    let mut tree = Tree::new()?;
    match spawner(setup.walls) {
        Ok(spawn) => {
            write_line(socket, &Ready::Ok(()))?;
            serve(socket, &spawn, setup.caps, &mut tree)
        }
        Err(problem) => write_line(socket, &Ready::Err(problem)),
    }
}

fn spawner(walls: Option<Walls>) -> Result<Spawn, String> {
    match walls {
        None => Ok(Box::new(|mut command| command.spawn())),
        #[cfg(target_os = "linux")]
        Some(walls) => walls::spawner(walls),
        #[cfg(not(target_os = "linux"))]
        Some(_) => Err("Landlock needs Linux".into()),
    }
}

/// Runs commands until the socket is closed. Between them, what they left running is still held to the caps.
fn serve(socket: &UnixStream, spawn: &Spawn, caps: Option<Caps>, tree: &mut Tree) -> io::Result<()> {
    socket.set_read_timeout(Some(TICK))?;
    let mut background_end: Option<End> = None;
    loop {
        match Channels::receive(socket) {
            Ok(Some(channels)) => {
                let mut reader = BufReader::new(&channels.control);
                let ran = match read_order(&mut reader) {
                    Ok(Order::Listen(address)) => {
                        listen(address, channels)?;
                        continue;
                    }
                    Ok(Order::Run(request)) => {
                        command::run(&request, reader, channels.stdout, channels.stderr, spawn, caps, tree)
                    }
                    Err(error) => Err(error),
                };
                let mut reply: Reply = ran.map_err(|error| error.to_string());
                if let Ok(report) = &mut reply {
                    report.background_end = background_end.take();
                }
                write_line(&channels.control, &reply)?;
            }
            Ok(None) => return Ok(()),
            Err(error) if is_timeout(&error) => {
                if tree.reap()
                    && let Some(end) = tree::cap_passed(caps)
                {
                    tree::kill_all();
                    background_end = Some(end);
                }
            }
            Err(error) => return Err(error),
        }
    }
}

fn read_order(reader: &mut impl BufRead) -> io::Result<Order> {
    let mut line = String::new();
    reader.read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

fn listen(address: SocketAddr, channels: Channels) -> io::Result<()> {
    match TcpListener::bind(address) {
        Ok(listener) => send_descriptors(&channels.control, &[listener.as_fd()]),
        Err(error) => write!(File::from(channels.stderr), "{error}"),
    }
}

fn is_timeout(error: &io::Error) -> bool {
    use io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
    matches!(error.kind(), WouldBlock | TimedOut | Interrupted)
}
