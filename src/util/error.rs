//! The error of everything but the contract: a message for a person, naming the place and the remedy.

use std::fmt::Display;
use std::io;
use std::path::Path;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    /// An error on a line of a file, in the form that editors can follow.
    pub fn at(file: impl Display, line: usize, message: impl Display) -> Self {
        Self(format!("{file}:{line}: {message}"))
    }
}

/// Says what was being done to which path when an I/O error came.
pub trait IoContext<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for std::result::Result<T, E> {
    fn cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Error(format!("cannot {action} {}: {}", path.display(), error.into())))
    }
}

/// serde_json's message without its position, for callers that know a better one.
pub fn json_problem(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem).to_owned()
}
