//! Makes an author's skill in every packaging that its prose and programs allow.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::experiment::names::{EVALS_FOLDER, PACKAGINGS_FOLDER};
use crate::experiment::variant::Packaging;
use crate::load::files::{Origin, read_folder};
use crate::load::packagings::{self, GivenPrograms, PackagedSkill};
use crate::load::skill_folder::{folder_of, is_staged, read_skill};
use crate::util::error::{Error, IoContext, Result};
use crate::util::tree::Tree;

/// What `pack` did about one packaging.
pub enum Outcome {
    Written(PathBuf),
    UpToDate(PathBuf),
    /// It holds the reason and the remedy.
    NotMade(String),
}

/// Writes packagings as `out/MODE/NAME/`. It never changes the skill, and unless `force` is set it changes no
/// packaging that is there.
pub fn pack(
    folder: &Path,
    given: &GivenPrograms,
    out: Option<&Path>,
    force: bool,
) -> Result<Vec<(Packaging, Outcome)>> {
    let folder = folder_of(folder);
    let skill = read_skill(folder)?;
    let real_folder = real_path(folder)?;
    let out = out.map_or_else(|| folder.join(EVALS_FOLDER).join(PACKAGINGS_FOLDER), Path::to_owned);

    let mut outcomes = Vec::new();
    let mut replacements = Vec::new();
    for PackagedSkill { packaging, files } in packagings::make_all(&skill, folder, given)? {
        let target = out.join(packaging.name()).join(&skill.name);
        let shown = target.display();
        let real_target = real_path(&target)?;
        let is_the_skill = real_target == real_folder;
        if !is_the_skill && (real_folder.starts_with(&real_target) || is_staged(&real_target, &real_folder)) {
            return Err(Error::input(format!(
                "{shown} would overlap the skill; choose an --out in its evals/, or outside it"
            )));
        }

        let old = if target.exists() { read_folder(&target, Origin::Skill)? } else { Tree::default() };
        let outcome = match files {
            Err(reason) if old.is_empty() => Outcome::NotMade(reason),
            Err(reason) => Outcome::NotMade(format!("{reason}. {shown} is left as it was, and may be out of date")),
            Ok(new) if new == old => Outcome::UpToDate(target),
            Ok(_) if is_the_skill => Outcome::NotMade(format!(
                "{shown} is the skill itself, and its wording is not the template's; choose another --out to get all alike"
            )),
            Ok(_) if !force && !old.is_empty() => {
                return Err(Error::input(format!("{shown} exists with other contents; pass --force to replace it")));
            }
            Ok(new) => {
                replacements.push(Replacement { folder: target.clone(), old, new });
                Outcome::Written(target)
            }
        };
        outcomes.push((packaging, outcome));
    }

    // Writing comes last, so that a refusal leaves every packaging as it was.
    for replacement in replacements {
        replacement.apply()?;
    }
    Ok(outcomes)
}

/// A packaging's new files, and those in its folder that they replace.
struct Replacement {
    folder: PathBuf,
    old: Tree,
    new: Tree,
}

impl Replacement {
    fn apply(&self) -> Result<()> {
        for relative in self.old.keys().chain(self.old.links.keys()) {
            let path = self.folder.join(relative);
            fs::remove_file(&path).cannot("replace", &path)?;
        }
        for relative in self.old.all_folders().iter().rev() {
            // One that holds something which the policy leaves out stays, with that.
            let _ = fs::remove_dir(self.folder.join(relative));
        }
        self.new.write(&self.folder)
    }
}

/// Where `path` is or would be, with links followed.
fn real_path(path: &Path) -> Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path).cannot("find", path)?.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    Ok(real)
}
