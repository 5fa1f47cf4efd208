//! The error of everything but the contract: a kind, and a message that names the place and the remedy.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;
use std::sync::Arc;

pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. A caller that has to tell errors apart looks at this, and never at the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A flag, or a file that the user wrote, cannot be used.
    Input,
    /// A skill has no cases at all, which is not the same as having some that cannot be read.
    NoCases,
    /// A skill's cases are sound, but each needs something that a trial cannot be given.
    AllSkipped,
    /// A saved run has lost a file, or one of its files has been changed.
    DamagedRun,
    /// The machine failed: it lacks a program or a sandbox, or a file could not be read or written.
    Environment,
    /// An agent wrote an answer that the harness itself has to read, and it cannot be read.
    UnusableAnswer,
    /// The run was stopped while this work was going on.
    Cancelled,
}

#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    place: Option<Place>,
    message: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, place: None, message: message.to_string() }
    }

    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub fn damaged_run(message: impl Display) -> Self {
        Self::new(ErrorKind::DamagedRun, message)
    }

    pub fn environment(message: impl Display) -> Self {
        Self::new(ErrorKind::Environment, message)
    }

    /// The user has stopped the run.
    pub fn stopped() -> Self {
        Self::new(ErrorKind::Cancelled, "the run was stopped")
    }

    /// Bad input on a line of a file.
    pub fn at(file: impl Display, line: usize, message: impl Display) -> Self {
        Place::new(file, line).error(message)
    }

    /// The same error, led by the place that caused it. A place that it already has stays in its message.
    pub fn placed(self, place: Place) -> Self {
        Self { kind: self.kind, place: Some(place), message: self.to_string() }
    }

    /// The same error, with `words` after its message.
    pub fn followed_by(mut self, words: impl Display) -> Self {
        self.message += &words.to_string();
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The problem and the remedy, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Some(place) => write!(out, "{place}: {}", self.message),
            None => write!(out, "{}", self.message),
        }
    }
}

impl std::error::Error for Error {}

/// A line of a file. It is shown in the form that editors can follow.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    file: Arc<str>,
    line: usize,
}

impl Place {
    pub fn new(file: impl Display, line: usize) -> Self {
        Self { file: file.to_string().into(), line }
    }

    /// A flag on the command line, such as `--setup`, which has no lines.
    pub fn flag(name: &str) -> Self {
        Self::new(name, 0)
    }

    /// The place that is so many lines further down in the same file.
    pub fn below(&self, lines: usize) -> Self {
        Self { file: self.file.clone(), line: self.line + lines }
    }

    /// The place in brackets, to follow a name in a message. Text that is in no file has no place worth naming.
    pub fn aside(&self) -> String {
        if self.file.is_empty() { String::new() } else { format!(" ({self})") }
    }

    /// Bad input at this place.
    pub fn error(&self, message: impl Display) -> Error {
        Error::input(message).placed(self.clone())
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.line == 0 && self.file.starts_with("--") {
            return out.write_str(&self.file);
        }
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// Says what was being done to which path when an I/O error came.
pub trait IoContext<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for std::result::Result<T, E> {
    fn cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Error::environment(format!("cannot {action} {}: {}", path.display(), error.into())))
    }
}

/// serde_json's message without its position, for callers that know a better one.
pub fn json_problem(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.rsplit_once(" at line ") {
        Some((problem, _position)) => problem.to_owned(),
        None => message,
    }
}

/// The error for JSON in a run's file that cannot be read.
pub fn damaged_json(path: &Path, error: &serde_json::Error) -> Error {
    let message = format!("{}; restore the file", json_problem(error));
    Error::damaged_run(message).placed(Place::new(path.display(), error.line()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_keeps_its_kind_when_it_gains_a_place_and_a_remedy() {
        let error =
            Error::environment("git is missing").placed(Place::new("suite.toml", 3)).followed_by("; install it");
        assert_eq!(error.kind(), ErrorKind::Environment);
        assert_eq!(error.message(), "git is missing; install it");
        assert_eq!(error.to_string(), "suite.toml:3: git is missing; install it");
    }
}
