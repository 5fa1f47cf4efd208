//! Shows where two outputs part, although each is one long line.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::util::text::{clip, visible};

const MOST_LINES: usize = 24;
const WIDTH: usize = 160;

/// A short diff with a line for each element of the top array: `-` expected, `+` actual.
pub fn diff(expected: &[u8], actual: &[u8]) -> String {
    let (old, new) = (String::from_utf8_lossy(expected), String::from_utf8_lossy(actual));
    let (old, new) = (elements(&old), elements(&new));
    let changes = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
    let mut lines = Vec::new();
    for change in changes.grouped_ops(1).iter().flatten().flat_map(|op| changes.iter_changes(op)) {
        let sign = match change.tag() {
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
            ChangeTag::Equal => ' ',
        };
        lines.push(format!("{sign} {}", visible(&clip(change.value(), WIDTH))));
    }
    if lines.len() > MOST_LINES {
        let more = lines.drain(MOST_LINES..).count();
        lines.push(format!("  ({more} more lines)"));
    }
    format!("{}\n{}", first_difference(expected, actual), lines.join("\n"))
}

/// The offset of the first differing byte, with what surrounds it on each side.
pub fn first_difference(expected: &[u8], actual: &[u8]) -> String {
    let offset = expected.iter().zip(actual).take_while(|(a, b)| a == b).count();
    let around = |bytes: &[u8]| {
        let window = &bytes[offset.saturating_sub(20)..bytes.len().min(offset + 30)];
        visible(String::from_utf8_lossy(window).trim_matches('\u{FFFD}'))
    };
    format!("first difference at byte {offset}: expected `{}`, got `{}`", around(expected), around(actual))
}

/// Cuts after each comma of the top array. It works on malformed JSON too.
fn elements(text: &str) -> Vec<&str> {
    let (mut depth, mut in_string, mut escaped) = (0i64, false, false);
    let ends_element = |character| {
        match character {
            _ if escaped => escaped = false,
            '"' => in_string = !in_string,
            _ if in_string => escaped = character == '\\',
            '[' | '{' => depth += 1,
            ']' | '}' => depth -= 1,
            ',' => return depth == 1,
            _ => {}
        }
        false
    };
    text.split_inclusive(ends_element).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn shows_only_the_record_that_differs_and_its_neighbours() {
        let expected = br#"[{"id":"1"},{"id":"2"},{"id":"3","a":"x,y"},{"id":"4"},{"id":"5"}]"#;
        let actual = b"[{\"id\":\"1\"},{\"id\":\"2\"},{\"id\":\"3\",\"a\":\"x,\x1b\"},{\"id\":\"4\"},{\"id\":\"5\"}]";
        let shown = super::diff(expected, actual);
        let lines: Vec<_> = shown.lines().collect();
        assert!(lines[0].starts_with("first difference at byte 40"), "{shown}");
        assert_eq!(
            lines[1..],
            [r#"  {"id":"2"},"#, r#"- {"id":"3","a":"x,y"},"#, r#"+ {"id":"3","a":"x,\u{1b}"},"#, r#"  {"id":"4"},"#]
        );
    }
}
