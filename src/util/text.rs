//! Text on its way out to terminals, shells and messages.

use std::path::Path;

/// The number of the line on which the text after `before` starts.
pub fn line_after(before: &str) -> usize {
    1 + before.matches('\n').count()
}

/// `text` on one line, with everything that could steer a terminal or hide from a reader spelt out.
pub fn visible(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        if character.is_control() || is_invisible(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Whether it has no width, separates lines or changes the direction of the text.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}')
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
    match shlex::try_quote(&text) {
        Ok(quoted) => quoted.into_owned(),
        Err(_) => visible(&text),
    }
}

/// A number with its noun, such as `1 trial` or `2 trials`.
pub fn count(number: usize, noun: &str) -> String {
    if number == 1 { format!("1 {noun}") } else { format!("{number} {noun}s") }
}

/// The first few of `items`, and how many more there are.
pub fn some_of(items: &[impl AsRef<str>]) -> String {
    const MOST_NAMED: usize = 8;
    let named: Vec<_> = items.iter().take(MOST_NAMED).map(AsRef::as_ref).collect();
    match items.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
