//! Finds the files that an environment's commands need.
//!
//! They get what they name and no more. The rest of a suite's folder holds answers, and a change to any file that
//! `setup` is given makes it run again.

use std::collections::BTreeSet;
use std::path::Path;

use globset::Glob;

use super::{EnvironmentReader, Written};
use crate::experiment::names::EVALS_FOLDER;
use crate::experiment::operation::FileStore;
use crate::load::node::Node;
use crate::load::scope::Scope;
use crate::load::skill_folder::{last_name, visible_entries};
use crate::util::error::Result;
use crate::util::text::some_of;
use crate::util::tree::{File, Tree, is_plain_path};

/// An installer reads these without being told to.
const MANIFESTS: [&str; 5] = ["pyproject.toml", "uv.lock", "package.json", "package-lock.json", "npm-shrinkwrap.json"];

impl EnvironmentReader<'_, '_> {
    /// The manifests at the top of the skill, and beside the suite.
    pub(super) fn manifests(&mut self, node: &Node) -> Result<Tree> {
        let mut files = Tree::default();
        for folder in [self.scope.root.as_path(), self.scope.folder()] {
            for path in visible_entries(folder)? {
                let name = last_name(&path);
                let is_list = ["requirements", "constraints"].iter().any(|start| name.starts_with(start));
                let is_manifest = MANIFESTS.contains(&name.as_str()) || (is_list && name.ends_with(".txt"));
                if is_manifest && let Ok(found) = self.scope.resolve(&name) {
                    files.lay_over(self.read_as(&name, &found, node)?);
                }
            }
        }
        Ok(files)
    }

    /// The files and folders that `command` names, and those under the environment's `files`.
    pub(super) fn files_for(&mut self, command: &str, node: &Node, scope: &Scope) -> Result<Tree> {
        let mut files = Tree::default();
        for Written { node, scope } in self.written.items("files", self.scope) {
            let found = scope.find(&node)?;
            let written = node.text()?;
            let name = plain_name(&written).map_or_else(|| last_name(&found), str::to_owned);
            files.lay_over(self.read_as(&name, &found, &node)?);
        }
        let is_between_words = |letter: char| letter.is_whitespace() || "\"'=;&|<>()".contains(letter);
        for name in command.split(is_between_words).filter_map(plain_name) {
            if name != EVALS_FOLDER
                && let Ok(found) = scope.resolve(name)
            {
                files.lay_over(self.read_as(name, &found, node)?);
            }
        }
        Ok(files)
    }

    /// What a Dockerfile in `folder` copies from there.
    pub(super) fn context_of(&mut self, dockerfile: &str, folder: &Path, node: &Node) -> Result<Tree> {
        let mut files = Tree::default();
        for source in copies_in(dockerfile).into_iter().flat_map(|copy| copy.sources) {
            let source = source.trim_start_matches("./").trim_matches('/');
            if matches!(source, "" | ".") {
                files.lay_over(self.folders.given_folder(folder, node)?);
                continue;
            }
            let (above, pattern) = source.rsplit_once('/').unwrap_or(("", source));
            let Ok(glob) = Glob::new(pattern).map(|glob| glob.compile_matcher()) else { continue };
            for entry in std::fs::read_dir(folder.join(above)).into_iter().flatten().flatten() {
                let name = Path::new(above).join(entry.file_name()).to_string_lossy().into_owned();
                let found = entry.path().canonicalize().ok().filter(|found| found.starts_with(folder));
                if glob.is_match(entry.file_name())
                    && is_plain_path(&name)
                    && let Some(found) = found
                {
                    files.lay_over(self.read_as(&name, &found, node)?);
                }
            }
        }
        Ok(files)
    }

    /// The file or folder at `found`, under `name`. An agent may come to see it, so it must hold no answer.
    fn read_as(&mut self, name: &str, found: &Path, node: &Node) -> Result<Tree> {
        if found.is_dir() {
            return Ok(self.folders.given_folder(found, node)?.moved_into(name));
        }
        Ok(Tree::from_iter([(name.to_owned(), self.folders.given_file(found, node)?)]))
    }
}

/// A warning, if a service or a toolbox is given files of the measured skill. Any arm can read a server's files.
pub fn skill_files_in_servers(store: &FileStore) -> Option<String> {
    let of_toolboxes = store.toolboxes().filter_map(|(_, toolbox)| toolbox.server.as_ref());
    let scripts = store.environment.services.iter().map(|service| &service.script).chain(of_toolboxes);
    let skills = || store.definitions.values().flat_map(|definition| definition.skills.values());
    let is_of_skill = |file: &File| skills().any(|skill| store.tree(skill).values().any(|own| own.bytes == file.bytes));
    let given = scripts.flat_map(|script| store.tree(&script.files).iter());
    let paths: BTreeSet<_> =
        given.filter(|(_, file)| !file.bytes.is_empty() && is_of_skill(file)).map(|(path, _)| path).collect();
    if paths.is_empty() {
        return None;
    }
    Some(format!(
        "warning: a server's command gives every arm these files of the skill, so the baseline can use them too: {}. \
         Name only the files that the server needs.",
        some_of(&Vec::from_iter(paths))
    ))
}

/// The path, if it leads down from where it starts.
fn plain_name(written: &str) -> Option<&str> {
    let name = written.trim_start_matches("./").trim_end_matches('/');
    is_plain_path(name).then_some(name)
}

/// A Dockerfile's `COPY` or `ADD` from its context.
pub struct Copy {
    pub sources: Vec<String>,
    pub destination: String,
}

pub fn copies_in(dockerfile: &str) -> Vec<Copy> {
    let mut copies = Vec::new();
    for line in logical_lines(dockerfile) {
        let Some((instruction, rest)) = line.split_once(char::is_whitespace) else { continue };
        if !["COPY", "ADD"].contains(&instruction.to_uppercase().as_str()) || rest.contains("--from=") {
            continue;
        }
        let words: Vec<_> = rest.split_whitespace().filter(|word| !word.starts_with("--")).map(String::from).collect();
        let mut sources: Vec<String> = serde_json::from_str(&words.join(" ")).unwrap_or(words);
        if let Some(destination) = sources.pop() {
            copies.push(Copy { sources, destination });
        }
    }
    copies
}

/// The lines of a Dockerfile or a shell script, with those that are continued joined, and without comments.
pub fn logical_lines(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    lines.join("\n").replace("\\\n", " ").lines().map(String::from).collect()
}
