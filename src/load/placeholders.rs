//! Finds a `{NAME}` that would reach an agent or a shell unfilled.

use std::collections::BTreeSet;

use super::node::Node;
use crate::util::error::Result;
use crate::util::named::nearest;

/// The placeholder that stands for a case's input.
pub const INPUT: &str = "input";

/// `input`, and the parameters of all of a suite's cases. Other words in braces are text.
pub struct Placeholders(BTreeSet<String>);

impl Default for Placeholders {
    fn default() -> Self {
        Self(BTreeSet::from([INPUT.into()]))
    }
}

impl Placeholders {
    pub fn add(&mut self, name: String) {
        self.0.insert(name);
    }

    /// Refuses a `prompt`, or a table of them, that needs a value which a case lacks. `subject` names the case.
    pub fn check_prompt(&self, prompt: &Node, subject: &str, has_value: impl Fn(&str) -> bool) -> Result<()> {
        let known: Vec<_> = self.0.iter().map(String::as_str).collect();
        for name in names_in_braces(&prompt.json()) {
            if has_value(name) {
                continue;
            }
            if self.0.contains(name) {
                let lack = if name == INPUT { "`input`" } else { "such parameter" };
                let problem = format!("uses {{{name}}}, but {subject} has no {lack}; add it, or reword this");
                return Err(prompt.error(problem));
            }
            // Short words are all near each other.
            if let Some(near) = nearest(name, &known)
                && near.len() > 3
            {
                return Err(prompt.error(format!("has an unknown {{{name}}}; did you mean `{{{near}}}`?")));
            }
        }
        Ok(())
    }

    pub fn check_command(&self, command: &Node) -> Result<()> {
        for name in names_in_braces(&command.text()?) {
            if self.0.contains(name) {
                return Err(command.error(format!(
                    "has {{{name}}}, but a case's text is never put into a command; read the input on standard input"
                )));
            }
        }
        Ok(())
    }
}

pub fn is_parameter_name(name: &str) -> bool {
    name != INPUT && !name.is_empty() && name.chars().all(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '-'
}

/// The NAME of each `{NAME}` in `text`. A `${NAME}` is a shell's variable, and is passed over.
fn names_in_braces(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for (start, _) in text.match_indices('{') {
        if text[..start].ends_with('$') {
            continue;
        }
        let rest = &text[start + 1..];
        if let Some(end) = rest.find(|character| !is_name_character(character))
            && rest[end..].starts_with('}')
        {
            names.push(&rest[..end]);
        }
    }
    names
}
