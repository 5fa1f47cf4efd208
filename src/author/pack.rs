//! Makes an author's skill in every packaging that its prose and programs allow.

use std::fs;
use std::path::{Path, PathBuf};

use crate::experiment::names::{EVALS_FOLDER, PACKAGINGS_FOLDER};
use crate::experiment::variant::Packaging;
use crate::load::packagings::{GivenPrograms, packagings};
use crate::load::skill_folder::{folder_of, is_staged, read_skill};
use crate::util::error::{Error, IoContext, Result};
use crate::util::tree::Tree;

pub enum Outcome {
    Written(PathBuf),
    Current(PathBuf),
    /// Why, and the remedy.
    NotMade(String),
}

/// Writes packagings as `out/MODE/NAME/`. Unless `force` is set it changes none that is there, and it never changes the skill.
pub fn pack(
    folder: &Path,
    given: &GivenPrograms,
    out: Option<&Path>,
    force: bool,
) -> Result<Vec<(Packaging, Outcome)>> {
    let folder = folder_of(folder);
    let (skill, source) = (read_skill(folder)?, real(folder)?);
    let out = out.map_or_else(|| folder.join(EVALS_FOLDER).join(PACKAGINGS_FOLDER), Path::to_owned);
    let (mut outcomes, mut changes) = (Vec::new(), Vec::new());
    for (mode, files) in packagings(&skill, folder, given)? {
        let target = out.join(mode.name()).join(&skill.name);
        let (place, shown) = (real(&target)?, target.display());
        if place != source && (source.starts_with(&place) || is_staged(&place, &source)) {
            return Err(Error::input(format!(
                "{shown} would overlap the skill; choose an --out in its evals/, or outside it"
            )));
        }
        let old = if target.exists() { Tree::read(&target, &[EVALS_FOLDER])? } else { Tree::default() };
        let outcome = match files {
            Err(reason) if old.is_empty() => Outcome::NotMade(reason),
            Err(reason) => Outcome::NotMade(format!("{reason}. {shown} is left as it was, and may be out of date")),
            Ok(files) if files == old => Outcome::Current(target),
            Ok(_) if place == source => Outcome::NotMade(format!(
                "{shown} is the skill itself, and its wording is not the template's; choose another --out to get all alike"
            )),
            Ok(_) if !force && !old.is_empty() => {
                return Err(Error::input(format!("{shown} exists with other contents; pass --force to replace it")));
            }
            Ok(files) => {
                changes.push((target.clone(), old, files));
                Outcome::Written(target)
            }
        };
        outcomes.push((mode, outcome));
    }
    for (target, old, files) in changes {
        // A file may be gone already if a link gave it two names.
        for path in old.keys().map(|relative| target.join(relative)).filter(|path| path.symlink_metadata().is_ok()) {
            fs::remove_file(&path).cannot("replace", &path)?;
        }
        files.write(&target)?;
    }
    Ok(outcomes)
}

/// Where `path` is or would be, with links followed.
fn real(path: &Path) -> Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path).cannot("find", path)?.components() {
        if part == std::path::Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    Ok(real)
}
