//! Finds the paths that a suite names, and keeps them within its folder.

use std::path::{Path, PathBuf};

use super::locate::{EVAL_FOLDERS, repository_of};
use super::node::Node;
use super::skill_folder::skill_around;
use crate::experiment::names::EVALS_FOLDER;
use crate::util::error::{IoContext, Result};

#[derive(Clone, Debug)]
pub struct Scope {
    /// The folders from which a path may start, in the order in which they are tried.
    starts: Vec<PathBuf>,
    /// The folder that a path may not leave. Its own path has no links.
    pub root: PathBuf,
    /// Whether the root is a skill, whose `evals/` holds the file.
    pub in_skill: bool,
    /// The skill that the cases are for, where paths may lead into it though it is outside the root.
    skill: Option<PathBuf>,
}

impl Scope {
    /// The scope of a file that lies in `folder`.
    pub fn of(folder: &Path) -> Result<Self> {
        let folder = Path::new(".").join(folder).canonicalize().cannot("read", folder)?;
        let skill = skill_around(&folder);
        let root = skill.unwrap_or(&folder).to_owned();
        Ok(Self { in_skill: skill.is_some(), starts: vec![folder, root.clone()], root, skill: None })
    }

    /// The scope of a suite in a skill's `evals/`, whether or not there is one.
    pub fn of_skill(skill: &Path) -> Result<Self> {
        let evals = skill.join(EVALS_FOLDER);
        if evals.is_dir() && !evals.is_symlink() {
            return Self::of(&evals);
        }
        let root = Path::new(".").join(skill).canonicalize().cannot("read", skill)?;
        Ok(Self { in_skill: true, starts: vec![root.clone()], root, skill: None })
    }

    /// The scope of one of this suite's datasets. One that a flag names may lie elsewhere, and then has its own root.
    pub fn of_dataset(&self, file: &Path) -> Result<Self> {
        let dataset_scope = Self::of(if file.is_dir() { file } else { file.parent().unwrap_or(file) })?;
        if !dataset_scope.folder().starts_with(&self.root) {
            return Ok(dataset_scope);
        }
        let mut scope = self.clone();
        scope.starts.insert(0, dataset_scope.folder().to_owned());
        Ok(scope)
    }

    /// Also looks, last, wherever other tools start a path. Cases that are kept outside their `skill` may use the rest
    /// of its repository.
    pub fn for_other_tools(mut self, skill: &Path) -> Self {
        let folder = self.folder().to_owned();
        if !self.in_skill
            && let Some(repository) = repository_of(skill)
            && folder.starts_with(repository)
        {
            self.root = repository.into();
        }
        self.starts.extend(["files", "fixtures"].map(|name| folder.join(name)));
        self.starts.push(skill.into());
        self.starts.extend(folder.ancestors().take_while(|above| above.starts_with(&self.root)).map(Path::to_owned));
        self.starts.extend(folder.parent().map(|above| above.join("fixtures")));
        self.skill = Some(skill.into());
        self
    }

    /// The scope of a flag that stands for one of this suite's keys. Its user may name any file, also from where they are.
    pub fn for_flags(&self) -> Self {
        let mut scope = Self { root: "/".into(), ..self.clone() };
        scope.starts.extend(std::env::current_dir());
        scope
    }

    /// The folder that holds this file with the other cases, and what they share.
    pub fn cases_folder(&self) -> &Path {
        let mut within_root = self.folder().ancestors().take_while(|above| above.starts_with(&self.root));
        within_root.find(|above| EVAL_FOLDERS.iter().any(|name| above.ends_with(name))).unwrap_or(self.folder())
    }

    /// The folder of the file that names the paths.
    pub fn folder(&self) -> &Path {
        &self.starts[0]
    }

    /// The path without links, or what is wrong with it.
    pub fn resolve(&self, path: &str) -> std::result::Result<PathBuf, String> {
        if Path::new(path).is_absolute() && self.root != Path::new("/") {
            return Err(self.leaves_root(path));
        }
        let matches = self.existing_matches(path);
        if matches.is_empty() {
            let folder = self.folder().display();
            return Err(format!("names {path:?}, which is not in {folder}; add it, or mend the path"));
        }
        let is_within = |found: &PathBuf| self.skill.iter().chain([&self.root]).any(|top| found.starts_with(top));
        let Some(found) = matches.into_iter().find(is_within) else {
            return Err(self.leaves_root(path));
        };
        if !found.is_file() && !found.is_dir() {
            return Err(format!("names {path:?}, which is neither a file nor a folder; name one"));
        }
        Ok(found)
    }

    /// All that `path` could mean, without links and with the likeliest first. It may have been written on Windows.
    fn existing_matches(&self, path: &str) -> Vec<PathBuf> {
        let mut matches = Vec::new();
        for spelling in [path, &path.replace('\\', "/")] {
            for start in &self.starts {
                if let Ok(found) = start.join(spelling).canonicalize() {
                    matches.push(found);
                }
            }
        }
        matches
    }

    fn leaves_root(&self, path: &str) -> String {
        let owner = if self.in_skill { "skill" } else { "suite" };
        format!("names {path:?}, which leaves the {owner}'s folder; copy it in, and give its path from there")
    }

    /// The file or folder that `node` names.
    pub fn find(&self, node: &Node) -> Result<PathBuf> {
        self.resolve(&node.text()?).map_err(|problem| node.error(problem))
    }

    pub fn find_folder(&self, node: &Node) -> Result<PathBuf> {
        let found = self.find(node)?;
        if found.is_dir() { Ok(found) } else { Err(node.error("names a file; give a folder that holds it")) }
    }
}
