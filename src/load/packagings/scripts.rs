//! A skill's scripts as they are, however many they are and wherever the prose names them.

use super::OrWhyNot;
use crate::experiment::names::SKILL_FILE;
use crate::experiment::skills::commands::commands_that_run_programs;
use crate::experiment::skills::imports::is_for_tests;
use crate::experiment::skills::{Skill, inlined, is_program};
use crate::util::tree::{File, Tree};

/// The scripts go into SKILL.md only if they total less than this.
const MOST_INLINED_BYTES: usize = 64 << 10;

/// The paths of the programs that the skill runs, and that are not compiled. Its tests and the code that it only shows
/// or hands out are not among them, unless they are in `scripts/` or SKILL.md runs them.
pub fn script_paths(skill: &Skill) -> Vec<&str> {
    let commands = commands_that_run_programs(skill);
    let mut paths = Vec::new();
    for (path, file) in skill.files.iter() {
        let is_run = path.starts_with("scripts/")
            || !is_for_tests(path)
            || commands.iter().any(|command| command.contains(path));
        let is_compiled = file.bytes.contains(&0);
        if is_program(path, file) && is_run && !is_compiled {
            paths.push(path.as_str());
        }
    }
    paths
}

/// The skill's files but for its scripts.
pub fn without_scripts(skill: &Skill) -> Tree {
    let scripts = script_paths(skill);
    let mut files = skill.files.clone();
    files.retain_paths(|path| !scripts.contains(&path));
    files.remove_broken_links();
    files
}

/// The skill with its scripts moved to the end of SKILL.md. The rest of the page stays as it is.
pub fn inline(skill: &Skill) -> OrWhyNot<Tree> {
    let paths = script_paths(skill);
    let size: usize = paths.iter().map(|path| skill.files[*path].bytes.len()).sum();
    if size >= MOST_INLINED_BYTES {
        return Err(format!("the scripts total {} KiB, and must be under 64; split the skill", size >> 10));
    }
    let mut scripts = inlined::Scripts::new();
    for path in paths {
        let Ok(text) = str::from_utf8(&skill.files[path].bytes) else {
            return Err(format!("{path} is not UTF-8; save it as that"));
        };
        let lines = text.trim_start_matches('\u{FEFF}').lines();
        scripts.insert(path.into(), lines.map(|line| format!("{line}\n")).collect());
    }

    let mut files = without_scripts(skill);
    if let Some(link) = skill.files.links.keys().find(|link| !files.links.contains_key(*link)) {
        return Err(format!("{link} is a link that needs a script to be there; put a copy in its place"));
    }
    let page = inlined::page_with(&skill.text().replace("\r\n", "\n"), &scripts);
    let read_back = inlined::scripts_in(&page);
    if let Some((path, _)) = scripts.iter().find(|(path, script)| read_back.get(*path) != Some(script)) {
        return Err(format!("{path} would not come out of SKILL.md as it went in; give it a plain name and line ends"));
    }
    files.insert(SKILL_FILE.into(), File::plain(page));
    Ok(files)
}
