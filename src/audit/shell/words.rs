//! Turns a word of a script into the text that a command would be given.

use std::ops::Range;

use tree_sitter::Node;

use super::{UNKNOWN, Walker, children, children_in_field};

/// A variable of this many bytes is unknown, so that doubling one in a loop cannot fill the memory.
const MAX_VARIABLE_BYTES: usize = 1 << 16;
/// The characters that a backslash escapes.
const ESCAPED_IN_DOUBLE_QUOTES: &str = "$`\"\\";
const ESCAPED_OUTSIDE_QUOTES: &str = " '$`\"\\";

impl Walker<'_> {
    pub(super) fn expand_field(&mut self, node: Node, field: &str, depth: usize) -> Vec<String> {
        children_in_field(node, field).into_iter().map(|word| self.expand(word, depth)).collect()
    }

    /// Any commands that the word substitutes are added to the script.
    pub(super) fn expand(&mut self, word: Node, depth: usize) -> String {
        let text = self.text_of(word);
        match word.kind() {
            "raw_string" => text.get(1..text.len() - 1).unwrap_or_default().into(),
            "string" => self.expand_double_quoted(word, depth),
            "concatenation" | "command_name" => {
                children(word).into_iter().map(|part| self.expand(part, depth + 1)).collect()
            }
            "simple_expansion" | "expansion" => self.value_of(text.trim().trim_matches(['$', '{', '}'])),
            "command_substitution" | "process_substitution" => {
                for command in self.commands_from(word, depth + 1) {
                    command.is_captured = true;
                }
                UNKNOWN.into()
            }
            _ => unescape(text, ESCAPED_OUTSIDE_QUOTES),
        }
    }

    fn expand_double_quoted(&mut self, word: Node, depth: usize) -> String {
        let mut expanded = String::new();
        let mut literal_start = word.start_byte() + 1;
        for part in children(word) {
            if part.kind() == "string_content" {
                continue;
            }
            expanded += &self.quoted_literal(literal_start..part.start_byte());
            expanded += &self.expand(part, depth + 1);
            literal_start = part.end_byte();
        }
        let closing_quote = word.end_byte() - 1;
        expanded + &self.quoted_literal(literal_start..closing_quote)
    }

    fn quoted_literal(&self, bytes: Range<usize>) -> String {
        unescape(self.script_text.get(bytes).unwrap_or_default(), ESCAPED_IN_DOUBLE_QUOTES)
    }

    fn value_of(&self, variable: &str) -> String {
        match self.variables.get(variable) {
            Some(value) if value.len() < MAX_VARIABLE_BYTES => value.clone(),
            _ => UNKNOWN.into(),
        }
    }
}

/// Drops the backslash before any of `special`.
fn unescape(text: &str, special: &str) -> String {
    let mut unescaped = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        if character == '\\'
            && let Some(escaped) = characters.next_if(|next| special.contains(*next))
        {
            unescaped.push(escaped);
        } else {
            unescaped.push(character);
        }
    }
    unescaped
}
