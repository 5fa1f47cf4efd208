//! Why an operation stopped.

use std::io;

/// A contract error, or a failure of the streams.
#[derive(Debug)]
pub enum Error {
    /// `CODE: detail`, on one line.
    Contract(Box<str>),
    /// Standard input or output failed.
    Io(io::Error),
}

impl Error {
    #[cold]
    pub(super) fn new(code: &str, detail: &str) -> Self {
        Self::Contract([code, ": ", detail].concat().into())
    }

    /// An error in the record at `index`, which people count from 1.
    #[cold]
    pub(super) fn in_record(code: &str, index: usize, detail: &str) -> Self {
        Self::new(code, &format!("record {} {detail}", index + 1))
    }

    /// An error at the place that follows the text `before`.
    #[cold]
    pub(super) fn after(code: &str, before: &[u8], detail: &str) -> Self {
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        let last_line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let column = 1 + last_line.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
        Self::new(code, &format!("{detail} at line {line} column {column}"))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
