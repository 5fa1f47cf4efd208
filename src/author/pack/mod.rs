//! Makes an author's skill in every packaging that its prose and programs allow.

mod leftovers;
mod prose;

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::run_series::RunSeries;
use crate::experiment::skills::Skill;
use crate::experiment::variant::Packaging;
use crate::load::files::{Origin, read_folder};
use crate::load::packagings::{GivenPrograms, OrWhyNot, Packagings, Provenance};
use crate::load::skill_folder::{folder_of, is_staged, read_skill};
use crate::util::error::{Error, IoContext, Result};
use crate::util::tree::Tree;

/// Beside the packagings, this holds the runs in which a model wrote `doc-only`.
pub const WRITING_FOLDER: &str = "writing";

/// What `pack` did about one packaging.
pub enum Outcome {
    Written(PathBuf),
    UpToDate(PathBuf),
    /// It holds the reason and the remedy.
    NotMade(String),
    /// The model has not finished, for this reason. The same command lets it go on.
    Unfinished(String),
}

impl Outcome {
    pub fn is_unfinished(&self) -> bool {
        matches!(self, Self::Unfinished(_))
    }
}

pub struct Request<'a> {
    /// The skill's folder, or its SKILL.md.
    pub skill: &'a Path,
    pub given: &'a GivenPrograms,
    pub wanted: &'a [Packaging],
    pub out: &'a Path,
    /// Whether a packaging that differs may be replaced.
    pub force: bool,
}

/// Writes packagings as `out/MODE/NAME/`, and never changes the skill. A `writer` is asked for `doc-only` if that takes
/// a model.
pub fn pack(request: &Request, mut writer: Option<&mut RunSeries>) -> Result<Vec<(Packaging, Outcome)>> {
    let folder = folder_of(request.skill);
    let skill = read_skill(folder)?;
    let packagings = Packagings::of(&skill, folder, request.given)?;
    let packer = Packer { request, skill: &skill, real_folder: real_path(folder)?, packagings };

    // Nothing is written or spent until every refusal has had its chance.
    let agent = writer.as_deref().map(RunSeries::agent);
    let mut steps = Vec::new();
    for &packaging in request.wanted {
        steps.push((packaging, packer.step_for(packaging, agent.as_deref())?));
    }
    let mut outcomes = Vec::new();
    for (packaging, step) in steps {
        let outcome = match step {
            Step::Leave(outcome) => outcome,
            Step::Write(target, files) => target.replace(&files, None)?,
            Step::AskModel(target) => {
                let writer = writer.as_deref_mut().expect("a model is asked only if there is one");
                match prose::write(&skill, writer, &request.out.join(WRITING_FOLDER))? {
                    Ok((files, provenance)) => target.replace(&files, Some(provenance))?,
                    Err(reason) => Outcome::Unfinished(reason),
                }
            }
        };
        outcomes.push((packaging, outcome));
    }
    Ok(outcomes)
}

struct Packer<'a> {
    request: &'a Request<'a>,
    skill: &'a Skill,
    /// The skill's folder, with links followed.
    real_folder: PathBuf,
    packagings: Packagings<'a>,
}

/// What is to be done about one packaging.
enum Step {
    Leave(Outcome),
    Write(Target, Tree),
    AskModel(Target),
}

impl Packer<'_> {
    /// `agent` is the one that can write `doc-only`, if there is any.
    fn step_for(&self, packaging: Packaging, agent: Option<&str>) -> Result<Step> {
        let folder = self.request.out.join(packaging.name()).join(&self.skill.name);
        let shown = folder.display().to_string();
        let real_target = real_path(&folder)?;
        let is_the_skill = real_target == self.real_folder;
        if !is_the_skill && (self.real_folder.starts_with(&real_target) || is_staged(&real_target, &self.real_folder)) {
            return Err(Error::input(format!(
                "{shown} would overlap the skill; choose an --out in its evals/, or outside it"
            )));
        }

        let old = if folder.exists() { read_folder(&folder, Origin::Skill)? } else { Tree::default() };
        let provenance = if old.is_empty() { None } else { Provenance::beside(&folder)? };
        let takes_a_model = packaging == Packaging::DocOnly && agent.is_some() && self.packagings.needs_a_writer();
        let is_current = match &provenance {
            Some(provenance) => {
                let wants_another =
                    self.request.force && agent.is_some_and(|agent| agent != provenance.model_written_by);
                provenance.source == self.skill.files.hash() && !wants_another
            }
            None => !takes_a_model && self.packagings.is_current(packaging, &old),
        };
        let new: OrWhyNot<Tree> = self.packagings.make(packaging, &old);
        // A packaging in an earlier wording of the template is brought up to date only on request.
        let is_to_be_reworded = self.request.force && provenance.is_none() && new.as_ref() != Ok(&old);
        if is_current && !is_to_be_reworded {
            return Ok(Step::Leave(Outcome::UpToDate(folder)));
        }

        let is_out_of_date = takes_a_model || new.is_ok() || provenance.is_some();
        if is_out_of_date && is_the_skill {
            return Ok(Step::Leave(Outcome::NotMade(format!(
                "{shown} is the skill itself, and its wording is not the template's; choose another --out to get all alike"
            ))));
        }
        if is_out_of_date && !old.is_empty() && !self.request.force {
            let flags = if new.is_err() { "--force and --agent" } else { "--force" };
            return Err(Error::input(format!("{shown} exists with other contents; pass {flags} to replace it")));
        }
        let target = Target { folder, old };
        Ok(match new {
            _ if takes_a_model => Step::AskModel(target),
            Ok(files) => Step::Write(target, files),
            Err(reason) if target.old.is_empty() => Step::Leave(Outcome::NotMade(reason)),
            Err(reason) => {
                Step::Leave(Outcome::NotMade(format!("{reason}. {shown} is left as it was, and may be out of date")))
            }
        })
    }
}

/// A packaging's folder, and the files that are in it.
struct Target {
    folder: PathBuf,
    old: Tree,
}

impl Target {
    fn replace(self, files: &Tree, provenance: Option<Provenance>) -> Result<Outcome> {
        for relative in self.old.keys().chain(self.old.links.keys()) {
            let path = self.folder.join(relative);
            fs::remove_file(&path).cannot("replace", &path)?;
        }
        for relative in self.old.all_folders().iter().rev() {
            // One that holds something which the policy leaves out stays, with that.
            let _ = fs::remove_dir(self.folder.join(relative));
        }
        files.write(&self.folder)?;
        let provenance_file = Provenance::path(&self.folder);
        match provenance {
            Some(provenance) => provenance.save_beside(&self.folder)?,
            None if provenance_file.exists() => fs::remove_file(&provenance_file).cannot("remove", &provenance_file)?,
            None => {}
        }
        Ok(Outcome::Written(self.folder))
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
