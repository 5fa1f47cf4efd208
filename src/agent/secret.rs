//! Keeps a key out of what a run records.

/// A shorter key is no secret, and replacing it would damage ordinary text.
const SHORTEST_KEY: usize = 8;

/// Replaces a key wherever a server or a program has echoed it.
pub fn redact(text: &str, key: &str) -> String {
    if key.len() < SHORTEST_KEY {
        return text.to_owned();
    }
    let escaped_for_json = key.replace('/', "\\/");
    text.replace(key, "[key]").replace(&escaped_for_json, "[key]")
}

/// A file that does not hold the key keeps its bytes, which need not be text.
pub fn redact_file(file: &mut Vec<u8>, key: &str) {
    if key.len() >= SHORTEST_KEY && memchr::memmem::find(file, key.as_bytes()).is_some() {
        *file = redact(&String::from_utf8_lossy(file), key).into();
    }
}
