//! Hashes that name files and tell whether something has changed.

use std::fmt::Write;

use sha2::{Digest, Sha256};

pub fn hex(bytes: &[u8]) -> String {
    let mut hex = String::new();
    for byte in bytes {
        write!(hex, "{byte:02x}").expect("a string takes any text");
    }
    hex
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

/// The SHA-256 of one text, in hex.
pub fn hash_text(text: &str) -> String {
    hex(&digest([text]))
}
