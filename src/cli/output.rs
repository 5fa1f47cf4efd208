//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use indicatif::{ProgressBar, ProgressStyle};
use skillgauge::internal::util::cancel::Cancel;
use skillgauge::internal::util::error::{IoContext, Result};
use skillgauge::internal::util::progress::{FilesDone, Progress};
use skillgauge::internal::util::text::visible;

/// Where runs go unless --out says otherwise.
pub const RUNS_FOLDER: &str = "outputs";

/// Writes a result as it is. A reader that has gone, such as `head`, is no error.
pub fn write(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("write to", "standard output".as_ref()),
    }
}

pub fn line(text: impl Display) -> Result<()> {
    write(&format!("{text}\n"))
}

/// What each note starts with.
static NOTE_PREFIX: Mutex<String> = Mutex::new(String::new());

fn note_prefix() -> MutexGuard<'static, String> {
    NOTE_PREFIX.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}{text}", note_prefix());
}

/// Leads each note that `work` makes with the name of the skill, which is one of many.
pub fn with_notes_about<T>(skill: &str, work: impl FnOnce() -> T) -> T {
    *note_prefix() = format!("{}: ", visible(skill));
    let result = work();
    note_prefix().clear();
    result
}

/// A bar that is drawn only on a terminal.
pub fn progress(total: usize, unit: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {prefix}, about {eta} left {msg}");
    ProgressBar::new(total as u64).with_style(style.expect("the template is valid")).with_prefix(unit)
}

/// Shows the copying of many files, in a line and on a terminal with a bar, and stops it at `cancel`.
pub fn file_progress(cancel: &Cancel) -> Progress {
    const MANY_FILES: usize = 1000;
    let shown: Mutex<Option<ProgressBar>> = Mutex::default();
    Progress::new(cancel.clone(), move |FilesDone { work, done, total }| {
        let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
        if done == total {
            *shown = None;
        } else if total >= MANY_FILES {
            let bar = shown.get_or_insert_with(|| {
                note(format!("{work}: {total} files."));
                progress(total, "files")
            });
            bar.set_position(done as u64);
        }
    })
}

/// `--out`, or else a new folder under `outputs/` named by the command and the time.
pub fn run_folder(out: Option<PathBuf>, command: &str) -> PathBuf {
    if let Some(out) = out {
        return out;
    }
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(['-', ':'], "");
    let mut folder = Path::new(RUNS_FOLDER).join(format!("{command}-{time}"));
    let mut number = 1;
    while folder.exists() {
        number += 1;
        folder.set_file_name(format!("{command}-{time}-{number}"));
    }
    folder
}
