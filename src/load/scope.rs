//! Finds the paths that a suite names, and keeps them within its folder.

use std::path::{Path, PathBuf};

use super::node::Node;
use super::skill_folder::skill_around;
use crate::util::error::{IoContext, Result};

#[derive(Clone, Debug)]
pub struct Scope {
    /// The folders from which a path may start, in the order in which they are tried.
    starts: Vec<PathBuf>,
    /// The folder that a path may not leave. Its own path has no links.
    pub root: PathBuf,
    /// Whether the root is a skill, whose `evals/` holds the file.
    pub in_skill: bool,
}

impl Scope {
    /// The scope of a file that lies in `folder`.
    pub fn of(folder: &Path) -> Result<Self> {
        let folder = Path::new(".").join(folder).canonicalize().cannot("read", folder)?;
        let skill = skill_around(&folder);
        let root = skill.unwrap_or(&folder).to_owned();
        Ok(Self { in_skill: skill.is_some(), starts: vec![folder, root.clone()], root })
    }

    /// The scope of one of this suite's datasets. One that a flag names may lie elsewhere, and then has its own root.
    pub fn of_dataset(&self, file: &Path) -> Result<Self> {
        let dataset_scope = Self::of(file.parent().unwrap_or(file))?;
        if !dataset_scope.folder().starts_with(&self.root) {
            return Ok(dataset_scope);
        }
        let mut scope = self.clone();
        scope.starts.insert(0, dataset_scope.folder().to_owned());
        Ok(scope)
    }

    /// Also looks in these folders, last.
    pub fn or_under(mut self, names: &[&str]) -> Self {
        let folder = self.folder().to_owned();
        self.starts.extend(names.iter().map(|name| folder.join(name)));
        self
    }

    /// The folder of the file that names the paths.
    pub fn folder(&self) -> &Path {
        &self.starts[0]
    }

    /// The path without links, or what is wrong with it.
    pub fn resolve(&self, path: &str) -> std::result::Result<PathBuf, String> {
        if Path::new(path).is_absolute() {
            return Err(self.leaves_root(path));
        }
        let matches = self.existing_matches(path);
        if matches.is_empty() {
            let folder = self.folder().display();
            return Err(format!("names {path:?}, which is not in {folder}; add it, or mend the path"));
        }
        let Some(found) = matches.into_iter().find(|found| found.starts_with(&self.root)) else {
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
