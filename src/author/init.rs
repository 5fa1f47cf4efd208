//! Writes a first suite for a skill, fitted to what the skill holds.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use minijinja::context;
use toml_writer::{ToTomlValue, TomlStringBuilder};

use super::needs::Needs;
use crate::experiment::names::{EVALS_FILE, EVALS_FOLDER, PACKAGINGS_FOLDER, SUITE_FILE};
use crate::experiment::skills::{Skill, program};
use crate::experiment::variant::{Packaging, Variant};
use crate::load::is_trigger_set;
use crate::load::skill_folder::{folder_of, read_skill};
use crate::util::error::{Error, IoContext, Result};
use crate::util::template::render;
use crate::util::text::{clip, shell_word, single_spaced, visible};

/// Writes `evals/suite.toml`, unless it is there, and returns its path.
pub fn init(folder: &Path) -> Result<PathBuf> {
    let folder = folder_of(folder);
    let evals = folder.join(EVALS_FOLDER);
    let text = suite_text(&read_skill(folder)?, folder, &evals);

    let path = evals.join(SUITE_FILE);
    fs::create_dir_all(&evals).cannot("create", &evals)?;
    let mut file = match fs::File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let remedy = "edit it, or move it away to start again";
            return Err(Error::input(format!("{} already exists; {remedy}", path.display())));
        }
        created => created.cannot("write", &path)?,
    };
    file.write_all(text.as_bytes()).cannot("write", &path)?;
    Ok(path)
}

fn suite_text(skill: &Skill, folder: &Path, evals: &Path) -> String {
    let needs = Needs::of(skill, folder);
    let remarks = [needs.advice_on_guesses(), needs.advice_on_programs()];
    let purpose = purpose(&skill.description);
    let values = context! {
        name => visible(&skill.name),
        packagings => packed_modes(evals).map(|modes| modes.to_toml_value()),
        has_evals => evals.join(EVALS_FILE).is_file(),
        has_triggers => has_trigger_set(evals),
        reference => reference_command(skill).map(|command| toml_string(&command)),
        environment => needs.suite_lines(),
        remarks => remarks.iter().flatten().map(|remark| visible(remark)).collect::<Vec<_>>(),
        prompt => toml_string(&format!("Do this for {{input}}: {purpose}")),
        starter => toml_string(&format!("Make up a small example and do this for it: {purpose}")),
    };
    render(include_str!("../../templates/skill/suite.toml"), values) + "\n"
}

/// The string is on one line, since the template puts some of them in comments.
fn toml_string(text: &str) -> String {
    TomlStringBuilder::new(&visible(text)).as_basic().to_toml_value()
}

/// The packagings that `pack` has written and then the baseline, or `None` if it has written none.
fn packed_modes(evals: &Path) -> Option<Vec<&'static str>> {
    let names = Packaging::ALL.iter().map(|packaging| packaging.name());
    let mut modes: Vec<_> = names.filter(|name| evals.join(PACKAGINGS_FOLDER).join(name).is_dir()).collect();
    if modes.is_empty() {
        return None;
    }
    modes.push(Variant::NONE.name());
    Some(modes)
}

fn has_trigger_set(evals: &Path) -> bool {
    let Ok(entries) = fs::read_dir(evals) else { return false };
    let mut paths = entries.flatten().map(|entry| entry.path());
    paths.any(|path| path.extension().is_some_and(|extension| extension == "json") && is_trigger_set(&path))
}

/// The command that runs the skill's program from `evals/`, if it has a program.
fn reference_command(skill: &Skill) -> Option<String> {
    for packaging in [Packaging::Script, Packaging::CompiledBinary, Packaging::Wasm] {
        if let Some(path) = program(&skill.files, packaging) {
            return Some(format!("{}{}", packaging.runner(), shell_word(&Path::new("..").join(path))));
        }
    }
    None
}

/// A description's first sentence, on one line, and with nothing that a prompt would take for a parameter.
fn purpose(description: &str) -> String {
    let text = single_spaced(description).replace('{', "(").replace('}', ")");
    clip(first_sentence(&text), 300)
}

fn first_sentence(text: &str) -> &str {
    for (stop, _) in text.match_indices(". ") {
        let sentence = &text[..=stop];
        let rest = &text[stop + ". ".len()..];
        if rest.starts_with(char::is_uppercase) && !sentence.ends_with("e.g.") {
            return sentence;
        }
    }
    text
}
