//! Text coming in from files, and going out to terminals and shells.

use std::fmt::Write;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::util::error::{Error, IoContext, Result};

/// Decodes UTF-8, or UTF-16 if a byte-order mark says so. The error is the good text before the fault.
pub fn decode(bytes: &[u8]) -> std::result::Result<String, String> {
    let unit = match bytes {
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => {
            let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
            let before = |end| String::from_utf8_lossy(&bytes[..end]).into_owned();
            return str::from_utf8(bytes).map(str::to_owned).map_err(|error| before(error.valid_up_to()));
        }
    };
    let (units, odd_byte) = bytes[2..].as_chunks::<2>();
    let mut text = String::new();
    for character in char::decode_utf16(units.iter().copied().map(unit)) {
        let Ok(character) = character else { return Err(text) };
        text.push(character);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(text) }
}

/// `decode`, or else UTF-8 with replacement characters.
pub fn decode_lossy(bytes: &[u8]) -> String {
    decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned())
}

/// Reads a file that a user wrote.
pub fn read(path: &Path) -> Result<String> {
    let not_text = |before: &str| {
        let problem = "this is not UTF-8, or UTF-16 with a byte-order mark; save the file as UTF-8";
        Error::at(path.display(), line_after(before), problem)
    };
    let text = decode(&std::fs::read(path).cannot("read", path)?).map_err(|before| not_text(&before))?;
    match text.split_once('\0') {
        Some((before, _)) => Err(not_text(before)),
        None => Ok(text),
    }
}

/// The number of the line on which the text after `before` starts.
pub fn line_after(before: &str) -> usize {
    1 + before.matches('\n').count()
}

/// `text` on one line, with everything that could steer a terminal or hide from a reader spelt out.
pub fn visible(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        let hidden = matches!(character, '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}');
        if character.is_control() || hidden {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// `visible`, keeping the line breaks.
pub fn visible_lines(text: &str) -> String {
    text.split('\n').map(visible).collect::<Vec<_>>().join("\n")
}

/// The words of `text`, with one space between each two.
pub fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters of `text`, with an ellipsis if there was more.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `path` as one word for a POSIX shell.
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| visible(&text), Into::into)
}

/// `1 trial`, `2 trials`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// The SHA-256 of a list of byte strings. Each is preceded by its length, so the list is unambiguous.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}
