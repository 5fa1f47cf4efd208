//! Writes the ten built-in skills out, ready to use.

use std::path::{Path, PathBuf};

use crate::contract::Operation;
use crate::experiment::skills::packaging::Wording;
use crate::experiment::skills::{Skill, built_in};
use crate::experiment::variant::Packaging;
use crate::process::programs::Programs;
use crate::util::error::{Error, Result};

/// Writes skills as `folder/MODE/NAME/`, and returns how many. Unless `force` is set, it changes no file that is there.
pub fn export(
    folder: &Path,
    operations: &[Operation],
    packagings: &[Packaging],
    force: bool,
    programs: &Programs,
) -> Result<usize> {
    let mut skills = Vec::new();
    for &packaging in packagings {
        for &operation in operations {
            skills.push((
                folder.join(packaging.name()),
                built_in::skill(operation, packaging, Wording::LATEST, programs)?,
            ));
        }
    }
    write_skills(&skills, force)?;
    Ok(skills.len())
}

/// Writes each skill into its folder of skills. Unless `force` is set, it changes no file that is there.
pub(super) fn write_skills(skills: &[(PathBuf, Skill)], force: bool) -> Result<()> {
    if !force {
        for (skills_folder, skill) in skills {
            refuse_to_replace(skill, skills_folder)?;
        }
    }
    // Writing comes last, so that a refusal leaves the folder as it was.
    for (skills_folder, skill) in skills {
        skill.write(skills_folder)?;
    }
    Ok(())
}

/// Fails if writing the skill would change a file.
fn refuse_to_replace(skill: &Skill, skills_folder: &Path) -> Result<()> {
    for (relative, file) in skill.files.iter() {
        let path = skills_folder.join(&skill.name).join(relative);
        if std::fs::read(&path).is_ok_and(|bytes| bytes != *file.bytes) {
            let remedy = "choose another folder, or pass --force to replace it";
            return Err(Error::input(format!("{} exists with other contents; {remedy}", path.display())));
        }
    }
    Ok(())
}
