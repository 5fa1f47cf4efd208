//! Does in the sandbox what a SKILL.md tells its reader to, to the letter.

use std::path::{Path, PathBuf};

use crate::experiment::names::SKILLS_FOLDER;
use crate::experiment::skills::commands::{Location, command_for_an_input, located, with_files};
use crate::experiment::skills::{Skill, inlined};
use crate::process::Finished;
use crate::sandbox::Cell;
use crate::trials::run::place_for_a_copy;
use crate::util::error::{Error, Result};
use crate::util::text::shell_word;
use crate::util::tree::File;
use crate::workspace::Task;

/// Skills call their folder by these names.
const RUN: &str =
    r#"export SKILL_FOLDER="$2" SKILL_DIR="$2" CLAUDE_SKILL_DIR="$2"; command=$1; shift 2; eval "$command""#;
const SAVE_SCRIPT: &str = r#"mkdir -p -- "${1%/*}" && cat > "$1" && chmod +x "$1""#;
const COPY_SKILL: &str = r#"cp -R -P -- "$1" "$2" && chmod -R u+w "$2""#;
const KEEP_AS_ANSWER: &str = r#"[ -e "$1" ] || cat > "$1""#;

/// Runs the case's own `command`, or else the one that the task's SKILL.md gives for an input. If the case has an
/// answer and the command does not write that file, what it printed is the answer.
pub fn run(cell: &Cell, task: &Task, command: Option<&str>, seconds: f64) -> Result<Finished> {
    let skill = task.skills.iter().find(|skill| skill.name == task.definition.skill_name);
    let skill = skill.expect("every mode that is run has the skill");
    let command = match command {
        Some(command) => command.to_owned(),
        None => command_of_the_page(cell, task, skill)?,
    };
    let answer = task.answer_name(0);
    let command = with_files(&command, &shell_word(task.input_name(0).as_ref()), &shell_word(answer.as_ref()));

    let scripts = inlined::scripts_in(&skill.text());
    let folder = save_scripts(cell, task, &scripts, seconds)?;
    let absolute = cell.workspace().join(&folder);
    let location = Location { relative: &shell_word(&folder), absolute: &absolute.to_string_lossy() };
    let mut files = skill.files.clone();
    files.extend(scripts.into_keys().map(|path| (path, File::plain(""))));
    let command = located(&command, &files, &task.starting_files(), &location);

    let case = task.cases[0];
    let finished = cell.run(RUN, &[&command, location.absolute], case.input_bytes(), seconds)?;
    if case.has_answer() {
        cell.run(KEEP_AS_ANSWER, &[&answer], &finished.stdout, seconds)?;
    }
    Ok(finished)
}

/// It saves the page's program, if the command needs that.
fn command_of_the_page(cell: &Cell, task: &Task, skill: &Skill) -> Result<String> {
    let Some(command) = command_for_an_input(&skill.text()) else {
        return Err(Error::input(format!(
            "the SKILL.md of {} has no command for INPUT; write one in a block of shell, or give the cases a `bench` command",
            task.trial.arm.mode
        )));
    };
    if let Some((name, program)) = &command.program {
        cell.write(&cell.workspace().join(name), program)?;
    }
    Ok(command.text)
}

/// Saves inlined scripts in the skill's folder, or in a copy of it if that cannot be written to. Returns the folder
/// that has them.
fn save_scripts(cell: &Cell, task: &Task, scripts: &inlined::Scripts, seconds: f64) -> Result<PathBuf> {
    let skill_name = &task.definition.skill_name;
    let folder = &task.skill_folder(SKILLS_FOLDER, skill_name);
    let save_in = |folder: &Path| -> Result<bool> {
        for (path, text) in scripts {
            if !cell
                .run(SAVE_SCRIPT, &[&folder.join(path).to_string_lossy()], text.as_bytes(), seconds)?
                .has_succeeded()
            {
                return Ok(false);
            }
        }
        Ok(true)
    };
    if save_in(folder.as_ref())? {
        return Ok(folder.into());
    }
    let copy = place_for_a_copy(cell, skill_name);
    if cell.run(COPY_SKILL, &[folder, &copy.to_string_lossy()], b"", seconds)?.has_succeeded() && save_in(&copy)? {
        return Ok(copy);
    }
    Err(Error::environment(format!("cannot save the scripts of {folder} in the sandbox, even in a copy")))
}
