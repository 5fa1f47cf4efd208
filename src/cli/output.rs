//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use indicatif::{ProgressBar, ProgressStyle};
use skillgauge::internal::util::error::{IoContext, Result};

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

pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// A bar that is drawn only on a terminal.
pub fn progress(total: usize, unit: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {prefix}, about {eta} left {msg}");
    ProgressBar::new(total as u64).with_style(style.expect("the template is valid")).with_prefix(unit)
}

/// `--out`, or else a new folder under `outputs/` named by the command and the time.
pub fn run_folder(out: Option<PathBuf>, command: &str) -> PathBuf {
    if let Some(out) = out {
        return out;
    }
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(['-', ':'], "");
    let mut folder = Path::new("outputs").join(format!("{command}-{time}"));
    let mut number = 1;
    while folder.exists() {
        number += 1;
        folder.set_file_name(format!("{command}-{time}-{number}"));
    }
    folder
}
