//! Reads what agents are given and what is kept from them, and sees that the two stay apart.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::files::{Listing, Origin, left_out_note, read_folder};
use super::node::Node;
use super::scope::Scope;
use super::skill_folder::is_staged;
use crate::experiment::names::EVALS_FOLDER;
use crate::util::error::{IoContext, Place, Result};
use crate::util::tree::{File, Tree};

#[derive(Default)]
pub struct Folders {
    /// Each folder is read once.
    trees: HashMap<(PathBuf, Origin), Tree>,
    /// What was left out of them.
    pub notes: Vec<String>,
    /// What agents get, with the place that first names it.
    given: BTreeMap<PathBuf, Place>,
    /// What they must not see, with what messages call it.
    hidden: BTreeMap<PathBuf, String>,
    /// The files of cases, which are left out of any skill that holds them.
    case_files: BTreeSet<PathBuf>,
    /// What the suite uses in another way.
    others: BTreeSet<PathBuf>,
}

impl Folders {
    pub fn hide(&mut self, path: &Path, description: &str) {
        if let Ok(path) = path.canonicalize() {
            self.hidden.insert(path, description.to_owned());
        }
    }

    pub fn hide_cases(&mut self, path: &Path) {
        self.hide(path, "a dataset");
        self.case_files.extend(path.canonicalize());
    }

    pub fn mark_used(&mut self, path: &Path) {
        self.others.insert(path.into());
    }

    pub fn case_files(&self) -> impl Iterator<Item = &Path> {
        self.case_files.iter().map(PathBuf::as_path)
    }

    /// Every file and folder that the suite has a use for.
    pub fn used(&self) -> Vec<PathBuf> {
        self.given.keys().chain(self.hidden.keys()).chain(&self.others).cloned().collect()
    }

    pub fn fixture(&mut self, node: &Node, scope: &Scope) -> Result<Tree> {
        let folder = scope.find_folder(node)?;
        self.given_folder(&folder, node)
    }

    /// Reads a folder that agents get, and that `node` names.
    pub fn given_folder(&mut self, folder: &Path, node: &Node) -> Result<Tree> {
        self.mark_given(folder, node);
        self.read(folder, Origin::Fixture, node)
    }

    /// The size of a file or folder that agents get, found without reading it.
    pub fn given_size(&self, path: &Path, node: &Node) -> Result<u64> {
        if let Some(tree) = self.trees.get(&(path.into(), Origin::Fixture)) {
            return Ok(tree.size());
        }
        let size = if path.is_dir() {
            Listing::of(path, Origin::Fixture).map(|listing| listing.bytes)
        } else {
            path.metadata().cannot("read", path).map(|file| file.len())
        };
        size.map_err(|error| error.placed(node.place.clone()))
    }

    /// Reads a file that agents get, and that `node` names.
    pub fn given_file(&mut self, path: &Path, node: &Node) -> Result<File> {
        self.mark_given(path, node);
        File::read(path).map_err(|error| error.placed(node.place.clone()))
    }

    /// Reads a folder of tests, or a solution.
    pub fn secret(&mut self, node: &Node, scope: &Scope) -> Result<Tree> {
        let folder = scope.find_folder(node)?;
        self.hide(&folder, &format!("the `{}` of {}", node.key, node.place));
        let tree = self.read(&folder, Origin::Answers, node)?;
        if tree.is_empty() {
            return Err(node.error("names an empty folder; fill it, or leave it out"));
        }
        Ok(tree)
    }

    fn mark_given(&mut self, path: &Path, node: &Node) {
        self.given.entry(path.into()).or_insert(node.place.clone());
    }

    fn read(&mut self, folder: &Path, origin: Origin, node: &Node) -> Result<Tree> {
        let key = (folder.to_owned(), origin);
        if !self.trees.contains_key(&key) {
            let tree = read_folder(folder, origin).map_err(|error| error.placed(node.place.clone()))?;
            self.notes.extend(left_out_note(format!("{}{}", node.text()?, node.place.aside()), &tree));
            self.trees.insert(key.clone(), cheap_to_clone(tree));
        }
        Ok(self.trees[&key].clone())
    }

    /// Refuses what would let an agent read an answer, or another version of its skill.
    pub fn keep_apart(&self, skill_folders: &[&Path], suite_place: &Place) -> Result<()> {
        for (given, place) in &self.given {
            // A test's own data may lie beside it, so only what holds a secret is refused.
            if let Some((_, secret)) = self.hidden.iter().find(|(hidden, _)| hidden.starts_with(given)) {
                let problem = format!("{} would show agents {secret}; keep them in separate folders", given.display());
                return Err(place.error(problem));
            }
        }
        for &skill in skill_folders {
            for (path, secret) in self.hidden.iter().filter(|(path, _)| !self.case_files.contains(*path)) {
                check_not_in_skill(path, secret, skill, suite_place)?;
            }
            for other_skill in skill_folders {
                check_not_in_skill(other_skill, "another version of it", skill, suite_place)?;
            }
        }
        Ok(())
    }
}

/// Refuses a `secret` at `path` that agents would be given with `skill`.
fn check_not_in_skill(path: &Path, secret: &str, skill: &Path, suite_place: &Place) -> Result<()> {
    if path != skill && is_staged(path, skill) {
        let remedy = format!("move {} under {}", path.display(), skill.join(EVALS_FOLDER).display());
        return Err(suite_place.error(format!("the skill would show agents {secret}; {remedy}")));
    }
    Ok(())
}

/// Keeps the bytes for good, so that the many cases that start from one tree do not each hold a copy.
pub fn cheap_to_clone(mut tree: Tree) -> Tree {
    for file in tree.values_mut() {
        let bytes = std::mem::take(&mut file.bytes).into_owned();
        file.bytes = Cow::Borrowed(bytes.leak());
    }
    tree
}
