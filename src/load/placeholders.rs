//! Finds a `{NAME}` that would reach an agent or a shell unfilled.

use std::collections::BTreeSet;

use super::node::Node;
use crate::util::error::Result;
use crate::util::named::nearest;

pub const INPUT: &str = "input";

/// `input`, and the parameters of all of a suite's cases. Other words in braces are text.
pub struct Placeholders(pub BTreeSet<String>);

fn names(text: &str) -> impl Iterator<Item = &str> {
    let opened = text.match_indices('{').filter(|(start, _)| !text[..*start].ends_with('$'));
    opened.filter_map(|(start, _)| {
        let rest = &text[start + 1..];
        let end = rest.find(|character| !is_in_name(character))?;
        rest[end..].starts_with('}').then_some(&rest[..end])
    })
}

pub fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "_-".contains(character)
}

impl Placeholders {
    /// Refuses a `text` of `node` that needs a value which `case` does not `have`.
    pub fn check_text(&self, node: &Node, text: &str, case: &str, have: impl Fn(&str) -> bool) -> Result<()> {
        let known: Vec<_> = self.0.iter().map(String::as_str).collect();
        for name in names(text).filter(|name| !have(name)) {
            if self.0.contains(name) {
                let lacks = if name == INPUT { "`input`" } else { "such parameter" };
                return Err(node.error(format!("uses {{{name}}}, but {case} has no {lacks}; add it, or reword this")));
            } else if let Some(near) = nearest(name, &known).filter(|near| near.len() > 3) {
                return Err(node.error(format!("has an unknown {{{name}}}; did you mean `{{{near}}}`?")));
            }
        }
        Ok(())
    }

    pub fn check_command(&self, node: &Node) -> Result<()> {
        match names(&node.text()?).find(|name| self.0.contains(*name)) {
            Some(name) => Err(node.error(format!(
                "has {{{name}}}, but a case's text is never put into a command; read the input on standard input"
            ))),
            None => Ok(()),
        }
    }
}
