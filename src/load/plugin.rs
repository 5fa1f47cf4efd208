//! Finds what a skill uses of the plugin around it.
//!
//! In a plugin, skills are at `skills/NAME`. In a trial they are too, so what a skill reaches by
//! `${CLAUDE_PLUGIN_ROOT}` or by `..` is staged at the same place above them. It counts as a part of the skill.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::files::{Origin, read_folder};
use super::locate::{EVAL_FOLDERS, TEST_FOLDERS};
use super::skill_folder::skill_file;
use crate::experiment::names::{PLUGIN_ROOT_VARIABLE, SHARED_FOLDER};
use crate::util::error::Result;
use crate::util::pattern::pattern;
use crate::util::tree::{File, Tree};

const MANIFEST_FOLDERS: [&str; 3] = [".claude-plugin", ".codex-plugin", ".cursor-plugin"];
/// A plugin's root is at most this many folders above its skills.
const GREATEST_DEPTH: usize = 4;

/// A path from the plugin's root, or one that goes up from the file that has it.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let from_root = format!(r#"{PLUGIN_ROOT_VARIABLE}(?::-[^}}]*)?\}}?"?/([\w.-][\w./-]*)"#);
    pattern(&format!(r"{from_root}|(?:\.\./)+[\w.-][\w./-]*"))
});

/// Adds what the skill in `folder` uses of its plugin to its `files`, with what that uses in turn.
pub fn add_shared_files(files: &mut Tree, folder: &Path) -> Result<()> {
    let Some(root) = plugin_root(folder, files) else { return Ok(()) };
    let mut pending = referenced_paths(files, folder, root);
    let mut taken = BTreeSet::new();
    while let Some(path) = pending.pop() {
        let Some(name) = shared_part(&path, root, folder) else { continue };
        if !taken.insert(name.clone()) {
            continue;
        }
        let source = root.join(&name);
        let part = if source.is_dir() {
            without_skills(read_folder(&source, Origin::Skill)?).moved_into(&name)
        } else {
            Tree::from_iter([(name, File::read(&source)?)])
        };
        pending.extend(referenced_paths(&part, root, root));
        files.lay_over(part.moved_into(SHARED_FOLDER));
    }
    Ok(())
}

/// The folders of the other skills that the one in `folder` names by their paths.
pub fn referenced_skills(files: &Tree, folder: &Path) -> BTreeSet<PathBuf> {
    let root = plugin_root(folder, files).or(folder.parent()).unwrap_or(folder);
    let skill_around = |path: &PathBuf| {
        let mut within_root = path.ancestors().take_while(|above| above.starts_with(root) && *above != root);
        within_root.find(|above| skill_file(above).is_some()).map(Path::to_owned)
    };
    let paths = referenced_paths(files, folder, root);
    paths.iter().filter_map(skill_around).filter(|skill| !skill.starts_with(folder)).collect()
}

pub fn mentions_plugin_root(files: &Tree) -> bool {
    files.values().any(|file| memchr::memmem::find(&file.bytes, PLUGIN_ROOT_VARIABLE.as_bytes()).is_some())
}

/// A marketplace can make a plugin of a folder that has no manifest.
fn plugin_root<'a>(folder: &'a Path, files: &Tree) -> Option<&'a Path> {
    let home = std::env::home_dir();
    let mut above = folder.ancestors().take(GREATEST_DEPTH + 1).take_while(|above| Some(*above) != home.as_deref());
    let has_manifest =
        |above: &&Path| MANIFEST_FOLDERS.iter().any(|name| above.join(name).join("plugin.json").is_file());
    above.find(has_manifest).or_else(|| {
        let root = folder.parent().filter(|skills| skills.ends_with("skills"))?.parent()?;
        let is_a_clients_own = root.file_name()?.as_encoded_bytes().starts_with(b".");
        let is_plugin = root.join(MANIFEST_FOLDERS[0]).is_dir() || mentions_plugin_root(files);
        (is_plugin && !is_a_clients_own).then_some(root)
    })
}

/// All that exists of what `files`, which are in `folder`, refer to outside that.
fn referenced_paths(files: &Tree, folder: &Path, root: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for (name, file) in files.iter() {
        let Ok(text) = str::from_utf8(&file.bytes) else { continue };
        if !text.contains("../") && !text.contains(PLUGIN_ROOT_VARIABLE) {
            continue;
        }
        for found in REFERENCE.captures_iter(text) {
            let candidates = match found.get(1) {
                Some(from_root) => vec![root.join(from_root.as_str().trim_end_matches('.'))],
                None => {
                    let upwards = found[0].trim_end_matches('.');
                    // A page often gives a path from its skill's folder, wherever in that the page is.
                    vec![folder.join(name).with_file_name(upwards), folder.join(upwards)]
                }
            };
            let real = candidates.iter().find_map(|path| path.canonicalize().ok());
            paths.extend(real.filter(|path| path.starts_with(root)));
        }
    }
    paths
}

/// What to stage so that `path` is there, by its path from the `root`. That is the whole of a folder at the top, since a
/// script needs its neighbours. It is `None` for another skill, for tests, and for what the staged `skill` itself gives.
fn shared_part(path: &Path, root: &Path, skill: &Path) -> Option<String> {
    let is_in_usual_place = skill.parent() == Some(&root.join("skills"));
    let mut part = root.to_owned();
    for name in path.strip_prefix(root).ok()? {
        part.push(name);
        let name = name.to_str()?;
        let is_for_tests = EVAL_FOLDERS.contains(&name) || TEST_FOLDERS.contains(&name);
        if name.starts_with('.') || is_for_tests || (part == skill && is_in_usual_place) {
            return None;
        }
        if !skill.starts_with(&part) {
            let is_skill = skill_file(&part).is_some() || skill_file(skill) == Some(part.clone());
            return if is_skill { None } else { Some(part.strip_prefix(root).ok()?.to_str()?.to_owned()) };
        }
    }
    None
}

/// Other skills are the author's to name as companions.
fn without_skills(mut files: Tree) -> Tree {
    let skills: Vec<_> = files.keys().filter_map(|path| path.strip_suffix("SKILL.md")).map(String::from).collect();
    files.retain_paths(|path| !skills.iter().any(|skill| path.starts_with(skill)));
    files
}
