//! The commands that a SKILL.md gives for running its programs.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::markdown::{code_blocks, fenced_blocks};
use super::mentions::{MentionKind, mentions};
use super::{Skill, is_program};
use crate::util::pattern::pattern;
use crate::util::tree::Tree;

/// This stands for a case's input in a command, as `OUTPUT` does for its answer.
const INPUT: &str = "INPUT";

static INPUT_OR_OUTPUT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(^|[\s<>="'])(INPUT|OUTPUT)\b"#));
/// What could be a path. A placeholder such as `<skill-dir>` may start it.
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:<[\w -]+>/)?[^\s"'`=;|&()<>]+"#));
/// What a reader is to fill in: `<file>`, `[--flag]`, `{name}`, `...` or `$VARIABLE`.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"<[^\s<>][^<>]*>|(?:^|\s)\[[^\]\s]|\{[\w -]+\}|\.\.\.|…|\$[A-Za-z_]"));

/// The block of shell in `page` that takes `INPUT`, and the program that is to be saved for it, if there is one.
pub fn command_for_an_input(page: &str) -> Option<CommandForInput> {
    let mut blocks =
        fenced_blocks(page).into_iter().filter(|block| ["", "sh", "bash", "shell"].contains(&block.language));
    let takes_input = |text: &str| INPUT_OR_OUTPUT.captures_iter(text).any(|found| &found[2] == INPUT);
    let text = blocks.find(|block| takes_input(&block.content))?.content;
    let name = text.split_whitespace().find(|word| word.ends_with(".py") && !word.contains('/'));
    let program = match (name, &code_blocks(page, "python")[..]) {
        (Some(name), [program]) => Some((name.to_owned(), program.clone())),
        _ => None,
    };
    Some(CommandForInput { text, program })
}

pub struct CommandForInput {
    pub text: String,
    /// The file name and the text of the page's only `python` block, if the command runs a file that has no folder.
    pub program: Option<(String, String)>,
}

impl CommandForInput {
    pub fn reads_standard_input(&self) -> bool {
        pattern(r"<\s*INPUT\b|\bINPUT\b.*\|").is_match(&self.text)
    }
}

/// `command` with these file names for `INPUT` and `OUTPUT`. Each must be one word for a shell.
pub fn with_files(command: &str, input: &str, output: &str) -> String {
    let file = |found: &Captures| format!("{}{}", &found[1], if &found[2] == INPUT { input } else { output });
    INPUT_OR_OUTPUT.replace_all(command, file).into_owned()
}

/// The lines of shell in SKILL.md that run one of the skill's programs, each once, in the order of the page.
pub fn commands_that_run_programs(skill: &Skill) -> Vec<String> {
    let mut commands = Vec::new();
    let mut line = String::new();
    for mention in mentions(&skill.text()).into_iter().filter(|mention| mention.kind != MentionKind::Link) {
        let text = mention.text.trim();
        line += text.trim_start_matches("$ ").trim_end_matches('\\');
        if text.ends_with('\\') {
            continue;
        }
        let command = std::mem::take(&mut line);
        // A path that stands alone in a sentence only names the program.
        let is_command = mention.kind == MentionKind::Shell || command.contains(' ');
        if is_command && starts_a_program(&command, &skill.files) && !commands.contains(&command) {
            commands.push(command);
        }
    }
    commands
}

/// Whether one of the programs among `files` is the command's first word, or follows an interpreter.
fn starts_a_program(command: &str, files: &Tree) -> bool {
    const STARTERS: [&str; 8] = ["python", "python3", "bash", "sh", "node", "ruby", "uv", "run"];
    let mut words = WORD.find_iter(command).map(|word| word.as_str());
    let Some(word) = words.find(|word| !STARTERS.contains(word) && !word.starts_with('-')) else { return false };
    let path = split_at_skill(word, files).map(|(_, path)| path);
    path.is_some_and(|path| files.open(path).is_some_and(|file| is_program(path, file)))
}

/// Whether a reader has to fill something in before the command, once `located` has made it, can be run.
pub fn has_placeholder(command: &str) -> bool {
    PLACEHOLDER.is_match(command)
}

/// Where a skill's folder is, for a command that is run in a workspace.
pub struct Location<'a> {
    /// The path from the workspace.
    pub relative: &'a str,
    pub absolute: &'a str,
}

/// `command` with each path to one of a skill's `files` made to lead there, unless the `workspace` has that path.
///
/// A placeholder for the skill's folder gives way to the whole path just as it is, so that a command without quotes
/// breaks where a reader's would.
pub fn located(command: &str, files: &Tree, workspace: &Tree, location: &Location) -> String {
    let locate = |found: &Captures| {
        let word = &found[0];
        let Some((before, path)) = split_at_skill(word, files) else { return word.to_owned() };
        let is_placeholder = before.contains(['$', '{', '<']) || before.starts_with("SKILL");
        // A name such as README.md is as likely to be the command's output.
        let is_bare_name = !path.contains('/') && !files.open(path).is_some_and(|file| is_program(path, file));
        if is_placeholder {
            format!("{}/{path}", location.absolute)
        } else if before == "/" || is_bare_name || workspace.has(word.trim_start_matches("./")) {
            word.to_owned()
        } else {
            format!("{}/{path}", location.relative)
        }
    };
    WORD.replace_all(command, locate).into_owned()
}

/// What comes before the longest end of `word` that is a path among `files`, and that path.
fn split_at_skill<'a>(word: &'a str, files: &Tree) -> Option<(&'a str, &'a str)> {
    let starts = std::iter::once(0).chain(word.match_indices('/').map(|(slash, _)| slash + 1));
    let mut splits = starts.map(|start| word.split_at(start));
    // A folder's name alone, such as `examples`, is as likely to be an ordinary argument.
    splits.find(|(_, path)| files.contains_key(*path) || (path.contains('/') && files.has(path.trim_end_matches('/'))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::tree::File;

    fn skill(body: &str) -> Skill {
        let mut skill = Skill::from_prose("demo", "Does it.", body);
        skill.files.insert("scripts/go.py".into(), File::plain(""));
        skill.files.insert("assets/sample.csv".into(), File::plain(""));
        skill
    }

    #[test]
    fn paths_are_led_to_the_skill_however_it_spells_its_folder() {
        let location = Location { relative: "s/demo", absolute: "/w x/s/demo" };
        let workspace = Tree::from_iter([("assets/sample.csv".into(), File::plain(""))]);
        for (written, wanted) in [
            ("python scripts/go.py --in=assets/sample.csv", "python s/demo/scripts/go.py --in=assets/sample.csv"),
            ("scripts/go.py $DIR/SKILL.md >out/SKILL.md", "s/demo/scripts/go.py /w x/s/demo/SKILL.md >out/SKILL.md"),
            ("./scripts/go.py assets", "s/demo/scripts/go.py assets"),
            ("python ~/.claude/skills/demo/scripts/go.py", "python s/demo/scripts/go.py"),
            ("python \"${CLAUDE_SKILL_DIR}/scripts/go.py\" <a >b", "python \"/w x/s/demo/scripts/go.py\" <a >b"),
            ("python <skill dir>/scripts/go.py", "python /w x/s/demo/scripts/go.py"),
        ] {
            assert_eq!(located(written, &skill("").files, &workspace, &location), wanted);
        }
    }

    #[test]
    fn only_what_starts_a_program_is_a_command() {
        let body = "See `scripts/go.py`, or run `python3 scripts/go.py a`. Never `rm scripts/go.py`.\n\n\
                    ```bash\n# scripts/go.py\n$ scripts/go.py \\\n  --all\npip install x\n```";
        assert_eq!(commands_that_run_programs(&skill(body)), ["python3 scripts/go.py a", "scripts/go.py --all"]);
    }
}
