//! The contract's way of writing strings and the final array.

use std::borrow::Cow;
use std::io::{self, Write};

use super::reader::Text;

const FLUSH_AT: usize = 64 << 10;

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
    for &byte in text {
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

/// Writes the result, where `push` appends the element for each of `order`.
pub fn write_array(sink: &mut dyn Write, order: &[u32], push: impl Fn(&mut Vec<u8>, u32)) -> io::Result<()> {
    let mut out = vec![b'['];
    for (position, &index) in order.iter().enumerate() {
        if position > 0 {
            out.push(b',');
        }
        push(&mut out, index);
        if out.len() >= FLUSH_AT {
            sink.write_all(&out)?;
            out.clear();
        }
    }
    out.extend(b"]\n");
    sink.write_all(&out)
}
