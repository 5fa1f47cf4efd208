//! Turns bytes into text. They are UTF-8, unless a byte-order mark says that they are UTF-16.

use std::path::Path;

use encoding_rs::UTF_8;

use super::error::{Error, IoContext, Result};
use super::text::line_after;

/// The text, or `None` if any of the bytes is not text.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    if is_malformed { None } else { Some(text.into_owned()) }
}

/// The text, with a replacement character wherever the bytes are not text.
pub fn decode_lossy(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.into_owned()
}

/// Reads a text file. The error names the first line that is not text.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).cannot("read", path)?;
    match decode(&bytes) {
        Some(text) if !text.contains('\0') => Ok(text),
        _ => {
            let problem = "this is not UTF-8, or UTF-16 with a byte-order mark; save the file as UTF-8";
            Err(Error::at(path.display(), line_of_first_fault(&bytes), problem))
        }
    }
}

/// The line of the first null character, or of the first bytes that are not text.
fn line_of_first_fault(bytes: &[u8]) -> usize {
    let mut decoder = UTF_8.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(bytes.len());
    let mut before_fault = String::with_capacity(room);
    let _ = decoder.decode_to_string_without_replacement(bytes, &mut before_fault, true);
    line_after(before_fault.split('\0').next().unwrap_or_default())
}
