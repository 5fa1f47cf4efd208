//! Reads what agents are given and what is kept from them, and sees that the two stay apart.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::node::{Fields, Node};
use super::scope::Scope;
use super::skills::folder_name;
use crate::experiment::names::EVALS_FOLDER;
use crate::load::skill_folder::is_staged;
use crate::util::error::{Place, Result};
use crate::util::tree::{File, Tree, is_plain_path};

#[derive(Default)]
pub struct Folders {
    read: HashMap<PathBuf, Tree>,
    /// What agents get, with where it is named.
    given: BTreeMap<PathBuf, Place>,
    /// What they must not see, with what it is.
    hidden: BTreeMap<PathBuf, String>,
}

impl Folders {
    pub fn hide(&mut self, path: &Path, what: &str) {
        self.hidden.extend(path.canonicalize().map(|path| (path, what.to_owned())));
    }

    fn tree(&mut self, folder: &Path, node: &Node) -> Result<Tree> {
        if !self.read.contains_key(folder) {
            self.read.insert(
                folder.into(),
                shared(Tree::read(folder, &[]).map_err(|error| error.placed(node.place.clone()))?),
            );
        }
        Ok(self.read[folder].clone())
    }

    /// A folder that agents get.
    fn shown(&mut self, folder: &Path, node: &Node) -> Result<Tree> {
        let mut tree = self.tree(folder, node)?;
        crate::load::left_out::leave_out_results(&mut tree);
        Ok(tree)
    }

    pub fn fixture(&mut self, node: &Node, scope: &Scope) -> Result<Tree> {
        let folder = scope.find_folder(node)?;
        self.given.entry(folder.clone()).or_insert(node.place.clone());
        self.shown(&folder, node)
    }

    /// A folder of tests, or a solution.
    pub fn secret(&mut self, node: &Node, scope: &Scope) -> Result<Tree> {
        let folder = scope.find_folder(node)?;
        self.hide(&folder, &format!("the `{}` of {}", node.key, node.place));
        let tree = self.tree(&folder, node)?;
        if tree.is_empty() { Err(node.error("names an empty folder; fill it, or leave it out")) } else { Ok(tree) }
    }

    /// Adds a case's `files` to `tree`, where `prompt` expects them. Returns the names that it does not mention.
    pub fn attach(&mut self, items: &[Node], scope: &Scope, prompt: &str, tree: &mut Tree) -> Result<Vec<String>> {
        let (written, named): (Vec<_>, Vec<_>) = items.iter().partition(|item| item.is_table());
        let paths: Vec<_> = named.iter().map(|item| item.text()).collect::<Result<_>>()?;
        let mut names = Vec::new();
        for (item, name) in named.into_iter().zip(destinations(&paths, prompt)) {
            let source = scope.find(item)?;
            let name = if name.is_empty() { folder_name(&source) } else { name };
            self.given.entry(source.clone()).or_insert(item.place.clone());
            if source.is_dir() {
                for (path, file) in self.shown(&source, item)?.iter() {
                    add(tree, format!("{name}/{path}"), file.clone(), item)?;
                }
            } else {
                add(tree, name.clone(), File::read(&source).map_err(|error| error.placed(item.place.clone()))?, item)?;
            }
            names.push(name);
        }
        for item in written {
            let mut fields = Fields::of(item)?;
            fields.alias("path", &["name"]);
            let name = fields.need("path", "the file")?.text()?.trim_start_matches("./").to_owned();
            if !is_plain_path(&name) {
                return Err(item.error(format!("has {name:?}, which leaves the workspace; give a path within it")));
            }
            add(tree, name.clone(), File::plain(fields.need("content", "the file")?.text_or_json()?), item)?;
            names.push(name);
        }
        let is_named = |name: &String| {
            words(prompt).any(|word| Path::new(word).starts_with(name)) || name.contains(' ') && prompt.contains(name)
        };
        names.retain(|name| !is_named(name));
        Ok(names)
    }

    /// Refuses what would let an agent read an answer, or another version of its skill.
    pub fn keep_apart(&self, skills: &[&Path], suite: &Place) -> Result<()> {
        for (given, place) in &self.given {
            // A test's own data may lie beside it, so only what holds a secret is refused.
            if let Some((_, what)) = self.hidden.iter().find(|(hidden, _)| hidden.starts_with(given)) {
                return Err(
                    place.error(format!("{} would show agents {what}; keep them in separate folders", given.display()))
                );
            }
        }
        let versions = skills.iter().map(|skill| (*skill, "another version of it"));
        let secrets: Vec<_> =
            self.hidden.iter().map(|(path, what)| (path.as_path(), what.as_str())).chain(versions).collect();
        for skill in skills {
            if let Some((path, what)) = secrets.iter().find(|(path, _)| path != skill && is_staged(path, skill)) {
                let remedy = format!("move {} under {}", path.display(), skill.join(EVALS_FOLDER).display());
                return Err(suite.error(format!("the skill would show agents {what}; {remedy}")));
            }
        }
        Ok(())
    }
}

/// Keeps the bytes for good, so that the many cases that start from one tree do not each hold a copy.
pub fn shared(mut tree: Tree) -> Tree {
    tree.values_mut().for_each(|file| file.bytes = Cow::Borrowed(std::mem::take(&mut file.bytes).into_owned().leak()));
    tree
}

fn add(tree: &mut Tree, path: String, file: File, item: &Node) -> Result<()> {
    if tree.get(&path).is_some_and(|other| *other != file) {
        return Err(item.error(format!("would put two files at {path}; rename one")));
    }
    tree.insert(path, file);
    Ok(())
}

/// A path that `tree` has both as a file and as a folder.
pub fn clash(tree: &Tree) -> Option<&str> {
    let folders = tree.keys().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]));
    folders.into_iter().find(|folder| tree.contains_key(*folder))
}

/// What could be paths in a prompt.
fn words(prompt: &str) -> impl Iterator<Item = &str> {
    let words = prompt.split(|character: char| !(character.is_alphanumeric() || "/._-~+@".contains(character)));
    words.map(|word| word.trim_end_matches(['.', '/']).trim_start_matches("./"))
}

/// Where each of `paths` is staged: below the folders that they share, in the folder that the prompt names.
fn destinations(paths: &[String], prompt: &str) -> Vec<String> {
    fn parts(path: &str) -> Vec<&str> {
        path.split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part)).collect()
    }
    let paths: Vec<_> = paths.iter().map(|path| parts(path)).collect();
    let is_shared = |depth: &usize| paths.iter().all(|path| path.len() > depth + 1 && path[*depth] == paths[0][*depth]);
    let shared = (0..paths.first().map_or(0, Vec::len)).take_while(is_shared).count();
    let short = |path: &Vec<&str>| {
        let wrappers = match path[..] {
            [EVALS_FOLDER, "files" | "fixtures", _, ..] => 2,
            [EVALS_FOLDER | "files" | "fixtures", _, ..] => 1,
            _ => 0,
        };
        path[shared.max(wrappers)..].join("/")
    };
    let names: Vec<_> = paths.iter().map(short).collect();
    let mentions: Vec<_> = words(prompt).filter(|word| is_plain_path(word) && !word.starts_with('~')).collect();
    let folder_of = |name: &String| {
        let folders = mentions.iter().filter_map(|word| word.strip_suffix(name.as_str()));
        folders.into_iter().find(|folder| folder.is_empty() || folder.ends_with('/'))
    };
    let common = names.iter().find_map(folder_of).unwrap_or_default();
    names.iter().map(|name| format!("{}{name}", folder_of(name).unwrap_or(common))).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn files_go_where_the_prompt_looks_for_them() {
        for (paths, prompt, staged) in [
            ("evals/files/a.csv", "Sum it.", "a.csv"),
            ("evals/files/a.csv", "Sum data/a.csv.", "data/a.csv"),
            ("evals/files/a.csv", "Sum `./evals/files/a.csv`, please", "evals/files/a.csv"),
            ("evals/files/a.csv", "Sum data/extra.csv", "a.csv"),
            ("evals/files/a.csv", "Sum /etc/a.csv, ../a.csv, ~/a.csv or https://example.com/a.csv", "a.csv"),
            (".\\files\\a.csv", "", "a.csv"),
            ("evals/files/app/", "Look at ./app.", "app"),
            ("files/app/README.md files/app/src/a.py", "", "README.md src/a.py"),
            ("files/app/README.md files/app/src/a.py", "Fix app/src/a.py", "app/README.md app/src/a.py"),
            ("files/a.csv files/b.csv", "Join old/a.csv and new/b.csv", "old/a.csv new/b.csv"),
            ("files/old/a.csv files/new/a.csv", "", "old/a.csv new/a.csv"),
            ("evals/files/a.csv assets/b.png", "", "a.csv assets/b.png"),
        ] {
            let paths: Vec<_> = paths.split(' ').map(String::from).collect();
            assert_eq!(super::destinations(&paths, prompt).join(" "), staged, "{prompt}");
        }
    }
}
