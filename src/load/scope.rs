//! Finds the paths that a suite names, and keeps them within its folder.

use std::path::{Path, PathBuf};

use super::node::Node;
use crate::load::skill_folder::skill_around;
use crate::util::error::{IoContext, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    /// Where a path may start, in order.
    starts: Vec<PathBuf>,
    /// What it may not leave, without links.
    pub root: PathBuf,
    /// Whether the root is a skill, whose `evals/` holds the file.
    pub in_skill: bool,
}

impl Scope {
    /// For the paths in a file that lies in `folder`.
    pub fn of(folder: &Path) -> Result<Self> {
        let folder = Path::new(".").join(folder).canonicalize().cannot("read", folder)?;
        let skill = skill_around(&folder);
        let root = skill.unwrap_or(&folder).to_owned();
        Ok(Self { in_skill: skill.is_some(), starts: vec![folder, root.clone()], root })
    }

    /// For the paths in a dataset. One that a flag names may lie elsewhere, and then has its own.
    pub fn of_dataset(&self, file: &Path) -> Result<Self> {
        let own = Self::of(file.parent().unwrap_or(file))?;
        let starts = [&own.starts[..1], &self.starts].concat();
        Ok(if starts[0].starts_with(&self.root) { Self { starts, ..self.clone() } } else { own })
    }

    /// Also looks in these folders, last.
    pub fn or_under(mut self, names: &[&str]) -> Self {
        let folder = self.folder().to_owned();
        self.starts.extend(names.iter().map(|name| folder.join(name)));
        self
    }

    pub fn folder(&self) -> &Path {
        &self.starts[0]
    }

    /// The path without links, or what is wrong with it.
    pub fn resolve(&self, path: &str) -> std::result::Result<PathBuf, String> {
        let owner = if self.in_skill { "skill" } else { "suite" };
        let leaves =
            || format!("names {path:?}, which leaves the {owner}'s folder; copy it in, and give its path from there");
        if Path::new(path).is_absolute() {
            return Err(leaves());
        }
        let spellings = [path.to_owned(), path.replace('\\', "/")];
        let mut found =
            spellings.iter().flat_map(|path| self.starts.iter().flat_map(move |start| start.join(path).canonicalize()));
        let first = found.next();
        match first.iter().cloned().chain(found).find(|found| found.starts_with(&self.root)) {
            Some(found) if found.is_file() || found.is_dir() => Ok(found),
            Some(_) => Err(format!("names {path:?}, which is neither a file nor a folder; name one")),
            None if first.is_some() => Err(leaves()),
            None => {
                Err(format!("names {path:?}, which is not in {}; add it, or mend the path", self.folder().display()))
            }
        }
    }

    pub fn find(&self, node: &Node) -> Result<PathBuf> {
        self.resolve(&node.text()?).map_err(|problem| node.error(problem))
    }

    pub fn find_folder(&self, node: &Node) -> Result<PathBuf> {
        let found = self.find(node)?;
        if found.is_dir() { Ok(found) } else { Err(node.error("names a file; give a folder that holds it")) }
    }
}
