//! The contract's way of writing strings and the final array.

use std::borrow::Cow;
use std::hint::black_box;
use std::io::{self, Write};

use super::reader::Text;

const FLUSH_AT: usize = 64 << 10;
const BATCH: usize = 128;

/// Appends a string that came from the reader.
#[inline(always)]
pub fn push_text(out: &mut Vec<u8>, text: &Text) {
    match text {
        Cow::Borrowed(plain) => {
            out.push(b'"');
            out.extend_from_slice(plain.as_bytes());
            out.push(b'"');
        }
        Cow::Owned(text) => push_string(out, text.as_bytes()),
    }
}

/// Appends any UTF-8 as a JSON string.
pub fn push_string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    let plain = text.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count();
    out.extend_from_slice(&text[..plain]);
    for &byte in &text[plain..] {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            0x08 => out.extend(b"\\b"),
            0x0C => out.extend(b"\\f"),
            b'\n' => out.extend(b"\\n"),
            b'\r' => out.extend(b"\\r"),
            b'\t' => out.extend(b"\\t"),
            ..0x20 => {
                out.extend(b"\\u00");
                out.extend([byte / 16, byte % 16].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
            }
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}

/// A string as it is shown in an error, on one line.
pub fn quoted(text: &[u8]) -> String {
    let mut out = Vec::new();
    push_string(&mut out, text);
    String::from_utf8_lossy(&out).into_owned()
}

/// Writes the result: for each of `order`, `find` gives some bytes and `push` appends them as an element.
pub fn write_array<'a>(
    sink: &mut dyn Write,
    order: &[u32],
    find: impl Fn(u32) -> &'a [u8],
    push: impl Fn(&mut Vec<u8>, &[u8]),
) -> io::Result<()> {
    let mut out = vec![b'['];
    let mut found = Vec::new();
    for batch in order.chunks(BATCH) {
        if out.len() >= FLUSH_AT {
            sink.write_all(&out)?;
            out.clear();
        }
        // The elements are scattered. In loops this short, the processor waits for many at once.
        found.clear();
        found.extend(batch.iter().map(|&index| find(index)));
        black_box(found.iter().fold(0, |sum, bytes| sum ^ bytes.first().unwrap_or(&0) ^ bytes.last().unwrap_or(&0)));
        for bytes in &found {
            push(&mut out, bytes);
            out.push(b',');
        }
    }
    close(&mut out, b']');
    out.push(b'\n');
    sink.write_all(&out)
}

/// Closes an array or object, dropping the comma after its last part.
pub fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}
