//! The contract's own decoding, which every packaging has to match byte for byte.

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
