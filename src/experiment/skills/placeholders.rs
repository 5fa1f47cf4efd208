//! The placeholders that Claude Code and OpenClaw define for the body of a skill.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::Skill;
use crate::util::pattern::pattern;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let folder = r"\$\{CLAUDE_SKILL_DIR\}|\{baseDir\}|\$\{CLAUDE_PROJECT_DIR\}|\$\{CLAUDE_PLUGIN_ROOT\}";
    let argument = r"\\?\$(?:ARGUMENTS(?:\[(\d+)\])?|(\d+)\b)";
    pattern(&format!("{folder}|{argument}"))
});

/// What the placeholders stand for in one load of a skill.
pub struct Values<'a> {
    pub skill_folder: &'a str,
    pub plugin_root: &'a str,
    pub workspace: &'a str,
    pub arguments: &'a str,
}

/// Whether a client may replace some of `text` as it loads a skill.
pub fn may_be_filled_in(text: &str) -> bool {
    PLACEHOLDER.is_match(text)
}

/// `$1` alone does not show this, since it is more often a price or a shell's parameter.
pub fn takes_arguments(skill: &Skill) -> bool {
    let text = skill.text();
    text.contains("$ARGUMENTS") || text.contains("\nargument-hint:")
}

/// The skill's body, filled in. The placeholder of an argument that was not given stays as it is.
pub fn filled_body(skill: &Skill, values: &Values) -> String {
    let takes_arguments = takes_arguments(skill);
    let words = shlex::split(values.arguments)
        .unwrap_or_else(|| values.arguments.split_whitespace().map(str::to_owned).collect());
    let value_of = |found: &Captures| {
        let value = match &found[0] {
            "${CLAUDE_SKILL_DIR}" | "{baseDir}" => values.skill_folder,
            "${CLAUDE_PROJECT_DIR}" => values.workspace,
            "${CLAUDE_PLUGIN_ROOT}" => values.plugin_root,
            "$ARGUMENTS" => values.arguments,
            other if !takes_arguments => other,
            escaped if escaped.starts_with('\\') => &escaped[1..],
            numbered => {
                let index = found.get(1).or(found.get(2)).and_then(|digits| digits.as_str().parse::<usize>().ok());
                index.and_then(|index| words.get(index)).map_or(numbered, String::as_str)
            }
        };
        value.to_owned()
    };
    PLACEHOLDER.replace_all(&skill.body(), value_of).into_owned()
}
