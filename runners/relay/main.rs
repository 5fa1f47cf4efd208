//! `skillgauge-relay`: passes one call of a sub-agent to the command that runs its trial, and prints the answer.
//!
//! Each trial gets a copy of it in a private folder. The copy knows only that folder, so it leads nowhere else.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::process::ExitCode;
use std::time::SystemTime;

use skillgauge::internal::agent::relay::wire::{self, Answer, Call, Status};

const STOPPED: &str = "The program that runs this task has stopped, so nothing more can be done through this command. \
                       Stop now, and say so in your last message.";

fn main() -> ExitCode {
    let answer = match ask() {
        Ok(Some(answer)) => answer,
        Ok(None) => Answer::new(Status::Ended, STOPPED),
        Err(error) => Answer::new(Status::Broken, format!("This call could not be passed on: {error}.")),
    };
    // The reader may have gone, as `head` does.
    let _ = match answer.status {
        Status::Done | Status::Failed => io::stdout().write_all(answer.text.as_bytes()),
        Status::Broken | Status::Ended => io::stderr().write_all(answer.text.as_bytes()),
    };
    ExitCode::from(answer.status as u8)
}

/// `None` if nothing is there to answer.
fn ask() -> io::Result<Option<Answer>> {
    let calls = std::env::current_exe()?.with_file_name(wire::CALLS_FOLDER);
    let lock = match File::open(calls.join(wire::LOCK_FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    let is_served = || lock.try_lock_shared().is_err();
    if !is_served() {
        return Ok(None);
    }

    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let mut call = Call { words, input: Vec::new() };
    if call.takes_input() {
        io::stdin().read_to_end(&mut call.input)?;
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let path = calls.join(format!("{:024}-{}", now.as_nanos(), std::process::id()));
    wire::put(&path.with_extension(wire::CALL_EXTENSION), &call.to_bytes())?;

    let answer_path = path.with_extension(wire::ANSWER_EXTENSION);
    loop {
        // The last answers are written before the lock is given up, so it is looked at first.
        let may_yet_come = is_served();
        if let Ok(bytes) = fs::read(&answer_path) {
            let _ = fs::remove_file(&answer_path);
            return Ok(Some(serde_json::from_slice(&bytes)?));
        }
        if !may_yet_come {
            return Ok(None);
        }
        std::thread::sleep(wire::POLL);
    }
}
