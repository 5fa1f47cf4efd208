//! Writes a first suite for a skill, fitted to what the skill holds.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use minijinja::context;
use serde_json::json;

use crate::experiment::names::{EVALS_FILE, EVALS_FOLDER, PACKAGINGS_FOLDER, SUITE_FILE};
use crate::experiment::skills::{Skill, program};
use crate::experiment::variant::Packaging;
use crate::load::is_trigger_set;
use crate::load::skill_folder::{folder_of, read_skill};
use crate::util::error::{Error, IoContext, Result};
use crate::util::template::render;
use crate::util::text::{clip, shell_word, single_spaced, visible};

/// Writes `evals/suite.toml`, unless it is there, and returns its path.
pub fn init(folder: &Path) -> Result<PathBuf> {
    let folder = folder_of(folder);
    let evals = folder.join(EVALS_FOLDER);
    let (text, path) = (suite(&read_skill(folder)?, &evals), evals.join(SUITE_FILE));
    fs::create_dir_all(&evals).cannot("create", &evals)?;
    match fs::File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(Error::input(format!("{} already exists; edit it, or move it away to start again", path.display())))
        }
        file => file.and_then(|mut file| file.write_all(text.as_bytes())).cannot("write", &path).map(|()| path),
    }
}

fn suite(skill: &Skill, evals: &Path) -> String {
    // With nothing hidden in it, a JSON string is a TOML string.
    let quoted = |text: String| json!(visible(&text)).to_string();
    let reference = [Packaging::Script, Packaging::CompiledBinary, Packaging::Wasm].iter().find_map(|mode| {
        let runner = mode.runner();
        Some(quoted(format!("{runner}{}", shell_word(&Path::new("..").join(program(&skill.files, *mode)?)))))
    });
    let is_packed = |mode: &Packaging| evals.join(PACKAGINGS_FOLDER).join(mode.name()).is_dir();
    let packed: Vec<_> =
        Packaging::ALL.iter().copied().filter(is_packed).map(|mode| quoted(mode.to_string())).collect();
    let has_triggers = fs::read_dir(evals)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .any(|path| path.extension().is_some_and(|extension| extension == "json") && is_trigger_set(&path));
    let purpose = purpose(&skill.description);
    let values = context! {
        name => visible(&skill.name),
        packagings => (!packed.is_empty()).then(|| format!("[{}, \"none\"]", packed.join(", "))),
        has_evals => evals.join(EVALS_FILE).is_file(),
        has_triggers,
        reference,
        prompt => quoted(format!("Do this for {{input}}: {purpose}")),
        starter => quoted(format!("Make up a small example and do this for it: {purpose}")),
    };
    render(include_str!("../../templates/skill/suite.toml"), values) + "\n"
}

/// A description's first sentence, on one line, and with nothing that a prompt would take for a parameter.
fn purpose(description: &str) -> String {
    let text = single_spaced(description).replace('{', "(").replace('}', ")");
    let mut ends = text.match_indices(". ").map(|(offset, _)| offset + 1);
    let is_end = |end: &usize| text[end + 1..].starts_with(char::is_uppercase) && !text[..*end].ends_with("e.g.");
    clip(&text[..ends.find(is_end).unwrap_or(text.len())], 300)
}
