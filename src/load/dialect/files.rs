//! Brings the files of another tool's case into the form of a native case's `files` and `fixture`.

use std::path::{Component, Path};

use serde_json::json;
use walkdir::WalkDir;

use super::keys::{FILES, FIXTURE};
use super::needs::describes_situation;
use super::owner::TestedSkill;
use crate::experiment::names::EVALS_FOLDER;
use crate::load::attachments::path_like_words;
use crate::load::fields::Fields;
use crate::load::node::Node;
use crate::load::remarks::{Remark, Remarks};
use crate::load::scope::Scope;
use crate::load::skill_folder::{last_name, visible_entries};
use crate::util::error::Result;

/// Folders that hold what cases start with.
const INPUT_FOLDERS: [&str; 5] = ["fixtures", "fixture", "files", "inputs", "testdata"];
/// Keys that may name files, or only describe what a person is to provide.
const LOOSE_KEYS: [&str; 4] = ["attachments", "context_files", "fixtures", "fixture_dir"];
/// How far below the top of a scope a misplaced file is looked for.
const SEARCH_DEPTH: usize = 7;

pub struct FileTranslator<'a> {
    /// The file of cases.
    pub file: &'a Path,
    pub scope: &'a Scope,
    pub skill: &'a TestedSkill,
    pub remarks: &'a mut Remarks,
}

impl FileTranslator<'_> {
    /// Moves the files from a flattened `row` to a `native` one, which has its prompt. A `fixture` that only describes
    /// a situation stays in the row as its set-up.
    pub fn translate(&mut self, row: &mut Fields, native: &mut Fields) -> Result<()> {
        let mut entries = Vec::new();
        if let Some(node) = row.take_first(&["copy_test_files"])
            && node.flag()?
        {
            entries.extend(self.files_beside(&node)?);
        }
        for list in row.take_if(|node| LOOSE_KEYS.contains(&node.key.as_str())) {
            let is_there =
                |item: Node| self.scope.find(&item).is_ok() || Fields::of(&item).is_ok_and(|file| file.has("content"));
            row.put(if items(&list)?.into_iter().all(is_there) { list } else { list.renamed("setup") });
        }
        for list in row.take(FILES) {
            for item in items(&list)? {
                entries.push(if list.key == "add_dirs" {
                    copy_in_place(&item, &item.text()?)
                } else {
                    self.mended(item)
                });
            }
        }
        if let Some(fixture) = row.first_of(FIXTURE).filter(|node| node.items().iter().all(Node::is_text)).cloned() {
            row.take_first(&[&fixture.key]);
            for item in fixture.items() {
                let item = self.mended(item);
                match self.scope.find(&item) {
                    Ok(path) if path.is_file() || fixture.is_list() => entries.push(item),
                    Err(_) if describes_situation(&item.text()?) => row.put(item.renamed("setup")),
                    _ => native.put(item.renamed("fixture")),
                }
            }
        }
        if entries.is_empty()
            && !native.has("fixture")
            && let Some(prompt) = native.get("prompt")
        {
            entries = self.named_in_prompt(prompt);
        }
        for entry in entries {
            native.put(entry.renamed("files"));
        }
        Ok(())
    }

    /// All that lies beside the file of cases.
    fn files_beside(&self, node: &Node) -> Result<Vec<Node>> {
        let own_name = last_name(self.file);
        let names = visible_entries(self.scope.folder())?.into_iter().map(|path| last_name(&path));
        Ok(names.filter(|name| *name != own_name).map(|name| copy_in_place(node, &name)).collect())
    }

    /// The files in `evals/` that a prompt names by their whole paths.
    fn named_in_prompt(&mut self, prompt: &Node) -> Vec<Node> {
        let text = prompt.text().unwrap_or_default();
        let mut entries: Vec<Node> = Vec::new();
        for word in path_like_words(&text) {
            let path = Path::new(word);
            let is_input = path.starts_with(EVALS_FOLDER) && is_among_inputs(path.parent().unwrap_or(path));
            if is_input && self.scope.resolve(word).is_ok() {
                self.remarks.add(Remark::NamedOnlyInPrompt, word);
                entries.push(copy_in_place(prompt, word));
            }
        }
        entries
    }

    /// The entry, or another if its path leads nowhere and only one file can be meant.
    fn mended(&mut self, entry: Node) -> Node {
        let Ok(written) = entry.text() else { return entry };
        let path = Path::new(&written);
        let is_relative = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !is_relative || self.scope.resolve(&written).is_ok() {
            return entry;
        }
        // The path may start at the top of the repository in which the skill was written.
        let parts: Vec<_> = written.split('/').collect();
        let starts_in_skill = |index: &usize| parts[*index] == EVALS_FOLDER || self.skill.is_named(parts[index - 1]);
        let mut tails = (1..parts.len()).filter(starts_in_skill).map(|index| parts[index..].join("/"));
        let found = if let Some(tail) = tails.find(|tail| self.scope.resolve(tail).is_ok()) {
            tail
        } else if let Some(found) = self.only_input_ending_with(path.strip_prefix(".").unwrap_or(path)) {
            self.remarks.add(Remark::FoundElsewhere, &found);
            found
        } else {
            return entry;
        };
        Node::made(&entry.place, &entry.key, &found.into())
    }

    /// The path, from the skill's folder or that of the cases, of the only input whose own ends with `tail`.
    fn only_input_ending_with(&self, tail: &Path) -> Option<String> {
        let is_in_skill = self.scope.folder().starts_with(&self.skill.folder);
        let top = if is_in_skill { self.skill.folder.as_path() } else { self.scope.folder() };
        let is_visible = |entry: &walkdir::DirEntry| {
            !last_name(entry.path()).starts_with('.') && entry.file_name() != "node_modules"
        };
        let walk = WalkDir::new(top).min_depth(1).max_depth(SEARCH_DEPTH).into_iter().filter_entry(is_visible);
        let paths = walk.flatten().filter_map(|entry| Some(entry.path().strip_prefix(top).ok()?.to_owned()));
        let found: Vec<_> = paths.filter(|path| path.ends_with(tail) && is_among_inputs(path)).take(2).collect();
        if let [only] = found.as_slice() { Some(only.to_str()?.to_owned()) } else { None }
    }
}

fn is_among_inputs(path: &Path) -> bool {
    path.iter().any(|name| INPUT_FOLDERS.iter().any(|folder| name == *folder))
}

/// The entries of a list of files. A table from paths to contents is one too.
fn items(list: &Node) -> Result<Vec<Node>> {
    if list.is_table() && !Fields::of(list)?.has_any(&["path", "name"]) {
        let inline =
            |file: Node| Node::made(&file.place, "files", &json!({ "path": file.key, "content": file.value() }));
        return Ok(list.members()?.into_iter().map(inline).collect());
    }
    Ok(list.items().into_iter().filter(|item| !item.is_blank()).collect())
}

/// An entry that stages `path` under that very name.
fn copy_in_place(written: &Node, path: &str) -> Node {
    let name = path.trim_start_matches("../").trim_end_matches('/');
    Node::made(&written.place, "files", &json!({ "path": name, "source": path }))
}
