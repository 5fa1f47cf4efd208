//! Shows where two texts part: outputs that are each one long line, or two versions of a file.

use std::collections::BTreeMap;

use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{ChangeTag, DiffOp, group_diff_ops};

use crate::util::text::{clip, visible};

/// The lines that are shown of each side in all, and of each side of one change. Neither can push the other out.
const MOST_LINES: usize = 10;
const MOST_LINES_TOGETHER: usize = 3;
const GAP: &str = "  …";
const MAX_WIDTH: usize = 160;
/// How many bytes are shown before the first difference.
const BYTES_BEFORE: usize = 20;
/// How many bytes are shown from the first difference on.
const BYTES_AFTER: usize = 30;

/// A short diff with a line for each element of the top array: `-` expected, `+` actual.
pub fn diff(expected: &[u8], actual: &[u8]) -> String {
    let lines = changed_elements(&String::from_utf8_lossy(expected), &String::from_utf8_lossy(actual));
    format!("{}\n{}", first_difference(expected, actual), lines.join("\n"))
}

/// A line for each of the first elements that differ, and for their neighbours.
fn changed_elements(expected: &str, actual: &str) -> Vec<String> {
    let expected = elements(expected);
    let actual = elements(actual);
    let mut lines = Vec::new();
    let mut shown: BTreeMap<ChangeTag, usize> = BTreeMap::new();
    let mut left_out: BTreeMap<ChangeTag, usize> = BTreeMap::new();
    for group in group_diff_ops(edits(&expected, &actual), 1) {
        if !lines.is_empty() {
            mark_gap(&mut lines);
        }
        for edit in group {
            let shown_before = shown.clone();
            for change in edit.iter_changes(&expected, &actual) {
                let tag = change.tag();
                let most = MOST_LINES.min(shown_before.get(&tag).unwrap_or(&0) + MOST_LINES_TOGETHER);
                let so_far = shown.entry(tag).or_default();
                if *so_far < most {
                    *so_far += 1;
                    lines.push(format!("{tag} {}", visible(&clip(change.value(), MAX_WIDTH))));
                } else {
                    *left_out.entry(tag).or_default() += 1;
                    mark_gap(&mut lines);
                }
            }
        }
    }
    let [of_expected, of_actual] = [ChangeTag::Delete, ChangeTag::Insert].map(|tag| left_out.remove(&tag).unwrap_or(0));
    if of_expected + of_actual > 0 {
        lines.push(format!("  (not shown: {of_expected} more with -, and {of_actual} more with +)"));
    }
    lines
}

fn mark_gap(lines: &mut Vec<String>) {
    if lines.last().is_none_or(|last| last != GAP) {
        lines.push(GAP.into());
    }
}

/// The change from `old` to `new` in the file at `path`, as `diff -u` would give it.
pub fn unified(path: &str, old: &str, new: &str) -> String {
    let old: Vec<_> = old.lines().collect();
    let new: Vec<_> = new.lines().collect();
    let mut lines = vec![format!("--- {path}"), format!("+++ {path}")];
    for hunk in group_diff_ops(edits(&old, &new), 2) {
        let old_count: usize = hunk.iter().map(|edit| edit.old_range().len()).sum();
        let new_count: usize = hunk.iter().map(|edit| edit.new_range().len()).sum();
        let (old_start, new_start) = (hunk[0].old_range().start + 1, hunk[0].new_range().start + 1);
        lines.push(format!("@@ -{old_start},{old_count} +{new_start},{new_count} @@"));
        for change in hunk.iter().flat_map(|edit| edit.iter_changes(&old, &new)) {
            lines.push(format!("{}{}", change.tag(), change.value()));
        }
    }
    lines.join("\n")
}

/// The steps from `old` to `new`. `similar`'s shorter calls choose an algorithm as they run, and so compile all five.
pub fn edits(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut steps = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff(&mut steps, old, 0..old.len(), new, 0..new.len());
    steps.into_inner().into_inner().into_ops()
}

/// The offset of the first differing byte, with what surrounds it on each side.
pub fn first_difference(expected: &[u8], actual: &[u8]) -> String {
    let offset = expected.iter().zip(actual).take_while(|(a, b)| a == b).count();
    let expected = text_around(expected, offset);
    let actual = text_around(actual, offset);
    format!("first difference at byte {offset}: expected `{expected}`, got `{actual}`")
}

fn text_around(bytes: &[u8], offset: usize) -> String {
    let start = offset.saturating_sub(BYTES_BEFORE);
    let end = bytes.len().min(offset + BYTES_AFTER);
    // Either end can fall within a character.
    visible(String::from_utf8_lossy(&bytes[start..end]).trim_matches(char::REPLACEMENT_CHARACTER))
}

/// Cuts after each comma of the top array. It works on malformed JSON too. Other text is cut into its lines.
fn elements(text: &str) -> Vec<&str> {
    if !text.contains(['[', '{']) {
        return text.split_inclusive('\n').collect();
    }
    let mut elements = Vec::new();
    let mut start = 0;
    let mut depth = 0i64;
    let mut in_string = false;
    let mut characters = text.char_indices();
    while let Some((offset, character)) = characters.next() {
        match character {
            '"' => in_string = !in_string,
            '\\' if in_string => {
                characters.next();
            }
            '[' | '{' if !in_string => depth += 1,
            ']' | '}' if !in_string => depth -= 1,
            ',' if !in_string && depth == 1 => {
                elements.push(&text[start..=offset]);
                start = offset + 1;
            }
            _ => {}
        }
    }
    if start < text.len() {
        elements.push(&text[start..]);
    }
    elements
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_answer_that_differs_everywhere_is_shown_beside_what_was_expected() {
        let list = |gap: &str| {
            format!("[{}]", (0..50).map(|id| format!(r#"{{"id":{gap}{id}}}"#)).collect::<Vec<_>>().join(","))
        };
        let shown = super::diff(list("").as_bytes(), list(" ").as_bytes());
        let signs: String = shown.lines().skip(1).map(|line| &line[..1]).collect();
        assert_eq!(signs, "--- +++  ");
        assert!(shown.ends_with("(not shown: 47 more with -, and 47 more with +)"), "{shown}");
    }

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
