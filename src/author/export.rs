//! Writes the ten built-in skills out, ready to use.

use std::path::Path;

use crate::contract::Operation;
use crate::experiment::skills::built_in::skill;
use crate::experiment::variant::Packaging;
use crate::process::programs::Programs;
use crate::util::error::{Error, Result};

/// Writes skills as `folder/MODE/NAME/`. Unless `force` is set, it changes no file that is there.
pub fn export(
    folder: &Path,
    operations: &[Operation],
    modes: &[Packaging],
    force: bool,
    programs: &Programs,
) -> Result<usize> {
    let mut skills = Vec::new();
    for (&mode, &operation) in modes.iter().flat_map(|mode| operations.iter().map(move |operation| (mode, operation))) {
        let (skills_folder, skill) = (folder.join(mode.name()), skill(operation, mode, programs)?);
        for (relative, file) in skill.files.iter() {
            let path = skills_folder.join(&skill.name).join(relative);
            if !force && std::fs::read(&path).is_ok_and(|bytes| bytes != *file.bytes) {
                let remedy = "choose another folder, or pass --force to replace it";
                return Err(Error::input(format!("{} exists with other contents; {remedy}", path.display())));
            }
        }
        skills.push((skills_folder, skill));
    }
    skills.iter().try_for_each(|(skills_folder, skill)| skill.write(skills_folder))?;
    Ok(skills.len())
}
