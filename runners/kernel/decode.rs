//! Bytes to text: the size limit, byte-order marks and the two encodings.

use std::borrow::Cow;

use super::Error;

pub const MAX_BYTES: usize = 256 << 20;

pub fn decode(input: &[u8]) -> Result<Cow<'_, str>, Error> {
    match input {
        _ if input.len() > MAX_BYTES => Err(Error::new("too-large", "the input is over 256 MiB")),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes).map(Cow::Owned),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes).map(Cow::Owned),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => Ok(Cow::Borrowed(text)),
            Err(error) => Err(Error::after("invalid-json", &rest[..error.valid_up_to()], "bad UTF-8")),
        },
    }
}

fn utf16(bytes: &[u8], unit: impl Fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (units, odd) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(units.len());
    let bad = |text: &str| Error::after("invalid-json", text.as_bytes(), "bad UTF-16");
    for character in char::decode_utf16(units.iter().copied().map(unit)) {
        text.push(character.map_err(|_| bad(&text))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(bad(&text)) }
}
