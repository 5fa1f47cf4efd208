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

/// Chinese, Japanese and Korean start here.
const FIRST_UNSPACED_LETTER: char = '\u{2E80}';

/// One item of a case's `files`.
enum Entry {
    /// A path, whose place in the workspace follows from the prompt.
    Path(Node),
    /// A file or folder that goes to the place that the case gives.
    Copy { source: Node, destination: String },
    /// A file whose content is in the case itself.
    Inline { content: Node, destination: String },
}

impl Entry {
    fn of(item: &Node) -> Result<Self> {
        if !item.is_table() {
            return Ok(Self::Path(item.clone()));
        }
        let mut fields = Fields::of(item)?;
        fields.alias("path", &["dest", "destination", "name"]);
        fields.alias("source", &["src", "from"]);
        fields.alias("content", &["contents"]);
        let Some(origin) = fields.first_of(&["content", "source"]) else {
            return Ok(Self::Path(fields.require("path", "the file")?.renamed(&item.key)));
        };
        let destination = fields.require("path", "the file")?.text()?;
        let destination = destination.trim_start_matches("./").trim_end_matches('/').to_owned();
        let is_copied_to_top = destination == "." && origin.key == "source";
        if !is_plain_path(&destination) && !is_copied_to_top {
            return Err(item.error(format!("has {destination:?}, which leaves the workspace; give a path within it")));
        }
        Ok(match origin.key.as_str() {
            "content" => Self::Inline { content: origin.clone(), destination },
            _ => Self::Copy { source: origin.clone(), destination },
        })
    }
}

/// Adds a case's `items` to its `workspace`, and returns the names that `prompt` does not mention.
pub fn attach(
    items: &[Node],
    scope: &Scope,
    prompt: &str,
    folders: &mut Folders,
    workspace: &mut Tree,
) -> Result<Vec<String>> {
    let mut path_items = Vec::new();
    let mut copies = Vec::new();
    let mut inline_files = Vec::new();
    for item in items {
        match Entry::of(item)? {
            Entry::Path(node) => path_items.push(node),
            Entry::Copy { source, destination } => copies.push((source, destination)),
            Entry::Inline { content, destination } => inline_files.push((item, content, destination)),
        }
    }
    let paths: Vec<_> = path_items.iter().map(Node::text).collect::<Result<_>>()?;
    let copies: Vec<_> = path_items.into_iter().zip(destinations(&paths, prompt)).chain(copies).collect();
    check_size(&copies.iter().map(|(source, _)| source).collect::<Vec<_>>(), scope, folders)?;

    let mut names = Vec::new();
    for (source, destination) in &copies {
        let found = scope.find(source)?;
        if destination == "." && found.is_dir() {
            add(workspace, folders.given_folder(&found, source)?, source)?;
            continue;
        }
        let name = if ["", "."].contains(&destination.as_str()) { last_name(&found) } else { destination.clone() };
        if found.is_dir() {
            let mut contents = folders.given_folder(&found, source)?.renamed(|path| format!("{name}/{path}"));
            if contents.is_empty() {
                contents.folders.insert(name.clone(), Mode::FOLDER);
            }
            add(workspace, contents, source)?;
        } else {
            add(workspace, Tree::from_iter([(name.clone(), folders.given_file(&found, source)?)]), source)?;
        }
        names.push(name);
    }
    for (item, content, destination) in inline_files {
        add(workspace, Tree::from_iter([(destination.clone(), File::plain(content.text_or_json()?))]), item)?;
        names.push(destination);
    }
    names.retain(|name| !mentions(prompt, name));
    Ok(names)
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
pub fn path_like_words(prompt: &str) -> impl Iterator<Item = &str> {
    words_of(prompt).map(trimmed)
}

fn words_of(prompt: &str) -> impl Iterator<Item = &str> {
    prompt.split(|character: char| !(character.is_alphanumeric() || "/._-~+@".contains(character)))
}

fn trimmed(word: &str) -> &str {
    word.trim_end_matches(['.', '/']).trim_start_matches("./")
}

/// Where each of `paths` is staged: below the folders that they share, in the folder that the prompt names.
fn destinations(paths: &[String], prompt: &str) -> Vec<String> {
    let names = short_names(paths);
    let is_in_workspace = |word: &&str| is_plain_path(word) && !word.starts_with('~');
    // Some scripts put no space between a word and a path.
    let unspaced = prompt.split(|character: char| character >= FIRST_UNSPACED_LETTER);
    let all_words = || unspaced.clone().chain([prompt]).flat_map(words_of);
    let words: Vec<_> = all_words().map(trimmed).filter(is_in_workspace).collect();
    // Without a slash, the name of a folder may well be an ordinary word.
    let folders: Vec<_> = all_words().filter(|word| word.contains('/')).map(trimmed).filter(is_in_workspace).collect();

    // A file that the prompt does not name goes with the first that it does.
    let default_folder = names.iter().find_map(|name| folder_before(name, &words));
    let mut destinations = Vec::new();
    for (path, name) in paths.iter().zip(&names) {
        let destination = match folder_before(name, &words).or(default_folder) {
            Some(folder) => format!("{folder}{name}"),
            None => within_named_folder(path, &folders).unwrap_or_else(|| name.clone()),
        };
        destinations.push(destination);
    }
    destinations
}

/// `path` from the first of `folders` that holds it on.
fn within_named_folder(path: &str, folders: &[&str]) -> Option<String> {
    let path = components(path);
    for folder in folders {
        let named = components(folder);
        // The prompt and the path need not start at the same level.
        let is_named = |above: &[&str]| above.ends_with(&named) || named.ends_with(above);
        if let Some(depth) = (1..path.len()).rfind(|&depth| is_named(&path[..depth])) {
            return Some(format!("{folder}/{}", path[depth..].join("/")));
        }
    }
    None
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
            (
                "evals/files/essay/a evals/files/essay/b",
                "Count evals/files/essay.",
                "evals/files/essay/a evals/files/essay/b",
            ),
            ("evals/files/essay/a.txt evals/files/essay/b.txt", "Count all in essay/.", "essay/a.txt essay/b.txt"),
            ("files/essay/a.txt", "Count evals/files/essay", "evals/files/essay/a.txt"),
            ("evals/files/essay/a.txt", "Count the essay, and/or its files", "a.txt"),
            ("evals/files/a.csv", "请分析data/a.csv中的数据", "data/a.csv"),
            ("evals/files/a.csv assets/b.png", "", "a.csv assets/b.png"),
        ] {
            let paths: Vec<_> = paths.split(' ').map(String::from).collect();
            assert_eq!(super::destinations(&paths, prompt).join(" "), staged, "{prompt}");
        }
    }
}
