//! The contract's own decoding, which every packaging has to match byte for byte.

/// Decodes UTF-8, or UTF-16 if a byte-order mark says so. The error is the good text before the fault.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    match bytes {
        [0xFF, 0xFE, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] => decode_utf8(rest),
        _ => decode_utf8(bytes),
    }
}

fn decode_utf8(bytes: &[u8]) -> Result<String, String> {
    match str::from_utf8(bytes) {
        Ok(text) => Ok(text.to_owned()),
        Err(error) => Err(String::from_utf8_lossy(&bytes[..error.valid_up_to()]).into_owned()),
    }
}

fn decode_utf16(bytes: &[u8], to_code_unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    let mut text = String::new();
    for character in char::decode_utf16(pairs.iter().copied().map(to_code_unit)) {
        let Ok(character) = character else { return Err(text) };
        text.push(character);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(text) }
}
