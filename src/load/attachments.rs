//! Stages the `files` that a case lists, each where the prompt expects it.

use std::path::Path;

use super::fields::Fields;
use super::folders::Folders;
use super::node::Node;
use super::scope::Scope;
use super::skill_folder::last_name;
use crate::experiment::names::EVALS_FOLDER;
use crate::experiment::size_limits::MAX_FILE_BYTES;
use crate::util::error::Result;
use crate::util::tree::{File, Mode, Tree, is_plain_path};

/// Adds a case's `items` to its `workspace`, and returns the names that `prompt` does not mention. An item is a path,
/// or a table with a path and its content.
pub fn attach(
    items: &[Node],
    scope: &Scope,
    prompt: &str,
    folders: &mut Folders,
    workspace: &mut Tree,
) -> Result<Vec<String>> {
    let path_items: Vec<_> = items.iter().filter(|item| !item.is_table()).collect();
    let paths: Vec<_> = path_items.iter().map(|item| item.text()).collect::<Result<_>>()?;
    check_size(&path_items, scope, folders)?;
    let mut names = Vec::new();
    for (item, destination) in path_items.into_iter().zip(destinations(&paths, prompt)) {
        let found = scope.find(item)?;
        let name = if destination.is_empty() { last_name(&found) } else { destination };
        if found.is_dir() {
            let mut contents = folders.given_folder(&found, item)?.renamed(|path| format!("{name}/{path}"));
            if contents.is_empty() {
                contents.folders.insert(name.clone(), Mode::FOLDER);
            }
            add(workspace, contents, item)?;
        } else {
            add(workspace, Tree::from_iter([(name.clone(), folders.given_file(&found, item)?)]), item)?;
        }
        names.push(name);
    }
    for item in items.iter().filter(|item| item.is_table()) {
        names.push(add_inline_file(workspace, item)?);
    }
    names.retain(|name| !mentions(prompt, name));
    Ok(names)
}

/// Adds a file whose content is in the case itself, and returns its path.
fn add_inline_file(workspace: &mut Tree, item: &Node) -> Result<String> {
    let mut fields = Fields::of(item)?;
    fields.alias("path", &["name"]);
    let path = fields.require("path", "the file")?.text()?.trim_start_matches("./").to_owned();
    if !is_plain_path(&path) {
        return Err(item.error(format!("has {path:?}, which leaves the workspace; give a path within it")));
    }
    let content = fields.require("content", "the file")?.text_or_json()?;
    add(workspace, Tree::from_iter([(path.clone(), File::plain(content))]), item)?;
    Ok(path)
}

fn check_size(path_items: &[&Node], scope: &Scope, folders: &Folders) -> Result<()> {
    let mut bytes = 0;
    for item in path_items {
        bytes += folders.given_size(&scope.find(item)?, item)?;
        if bytes > MAX_FILE_BYTES {
            let gibibytes = MAX_FILE_BYTES >> 30;
            return Err(item.error(format!("come to over {gibibytes} GiB; leave out what trials do not need")));
        }
    }
    Ok(())
}

fn add(workspace: &mut Tree, added: Tree, item: &Node) -> Result<()> {
    for path in added.keys().chain(added.links.keys()) {
        let is_taken = workspace.contains_key(path) || workspace.links.contains_key(path);
        let is_same = workspace.get(path) == added.get(path) && workspace.links.get(path) == added.links.get(path);
        if is_taken && !is_same {
            return Err(item.error(format!("would put two files at {path}; rename one")));
        }
    }
    workspace.lay_over(added);
    Ok(())
}

/// Whether `prompt` names the file or folder `name`, or something within it.
fn mentions(prompt: &str, name: &str) -> bool {
    if path_like_words(prompt).any(|word| Path::new(word).starts_with(name)) {
        return true;
    }
    // A name with a space in it is never one word.
    name.contains(' ') && prompt.contains(name)
}

/// What could be paths in a prompt.
fn path_like_words(prompt: &str) -> impl Iterator<Item = &str> {
    let words = prompt.split(|character: char| !(character.is_alphanumeric() || "/._-~+@".contains(character)));
    words.map(|word| word.trim_end_matches(['.', '/']).trim_start_matches("./"))
}

/// Where each of `paths` is staged: below the folders that they share, in the folder that the prompt names.
fn destinations(paths: &[String], prompt: &str) -> Vec<String> {
    let names = short_names(paths);
    let words: Vec<_> = path_like_words(prompt).filter(|word| is_plain_path(word) && !word.starts_with('~')).collect();
    // A file that the prompt does not name goes with the first that it does.
    let default_folder = names.iter().find_map(|name| folder_before(name, &words)).unwrap_or_default();
    let mut destinations = Vec::new();
    for name in &names {
        let folder = folder_before(name, &words).unwrap_or(default_folder);
        destinations.push(format!("{folder}{name}"));
    }
    destinations
}

/// The folder in the first of `words` that is a path to `name`. It is empty, or ends with a slash.
fn folder_before<'a>(name: &str, words: &[&'a str]) -> Option<&'a str> {
    let mut prefixes = words.iter().filter_map(|word| word.strip_suffix(name));
    prefixes.find(|prefix| prefix.is_empty() || prefix.ends_with('/'))
}

/// Each of `paths` without the folders that all of them share, or those in which authors keep such files.
fn short_names(paths: &[String]) -> Vec<String> {
    let paths: Vec<_> = paths.iter().map(|path| components(path)).collect();
    let shared_depth = shared_depth(&paths);
    let mut names = Vec::new();
    for path in &paths {
        let conventional_depth = match path[..] {
            [EVALS_FOLDER, "files" | "fixtures", _, ..] => 2,
            [EVALS_FOLDER | "files" | "fixtures", _, ..] => 1,
            _ => 0,
        };
        names.push(path[shared_depth.max(conventional_depth)..].join("/"));
    }
    names
}

fn components(path: &str) -> Vec<&str> {
    path.split(['/', '\\']).filter(|component| !["", ".", ".."].contains(component)).collect()
}

/// How many folders all the `paths` start with. A path's last component never counts.
fn shared_depth(paths: &[Vec<&str>]) -> usize {
    let Some(first) = paths.first() else { return 0 };
    let mut depth = 0;
    while paths.iter().all(|path| path.len() > depth + 1 && path[depth] == first[depth]) {
        depth += 1;
    }
    depth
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
