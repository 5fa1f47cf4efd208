//! An operation as a command: standard streams in, an exit status out.

use std::io::{self, Read, Write};

use super::decode::MAX_BYTES;
use super::memory::reserve;
use super::{Error, Operation};

const SMALL_INPUT: usize = 64 << 10;

/// Runs `operation` and returns the exit status. `arguments` counts the program's name too.
pub fn run(
    operation: Operation,
    arguments: usize,
    stdin: impl Read,
    mut stdout: impl Write,
    mut stderr: impl Write,
) -> u8 {
    let result = if arguments > 1 {
        Err(io::Error::other("this program takes no arguments; give it JSON on standard input").into())
    } else {
        read(stdin).and_then(|input| operation(&input, &mut stdout))
    };
    let (status, message) = match result.and_then(|()| Ok(stdout.flush()?)) {
        Ok(()) => return 0,
        Err(Error::Io(error)) if error.kind() == io::ErrorKind::BrokenPipe => return 2,
        Err(Error::Io(error)) => (2, error.to_string()),
        Err(Error::Contract(message)) => (1, message.into()),
    };
    // If standard error is closed too, the status is all that can be said.
    let _ = stderr.write_all(["error: ", &message, "\n"].concat().as_bytes());
    status
}

/// Reads at most one byte more than the limit.
fn read(stdin: impl Read) -> Result<Vec<u8>, Error> {
    let mut stdin = stdin.take(MAX_BYTES as u64 + 1);
    let mut input = Vec::new();
    if stdin.by_ref().take(SMALL_INPUT as u64).read_to_end(&mut input)? == SMALL_INPUT {
        // Untouched pages cost nothing, while growing a WASM allocation copies it.
        reserve(&mut input, MAX_BYTES);
        stdin.read_to_end(&mut input)?;
    }
    Ok(input)
}

/// Runs `operation` on this process's own streams.
#[cfg(not(target_family = "wasm"))]
pub fn main(operation: Operation) -> std::process::ExitCode {
    use std::os::fd::AsFd;
    // `Stdout` would search all of the output for line ends.
    let Ok(stdout) = io::stdout().as_fd().try_clone_to_owned() else { return 2.into() };
    run(operation, std::env::args_os().len(), io::stdin().lock(), std::fs::File::from(stdout), io::stderr()).into()
}
