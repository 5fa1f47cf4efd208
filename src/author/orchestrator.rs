//! The skills of the user's own coding agent: the one that teaches it the relay, and any that its sub-agents inherit.

use std::path::PathBuf;

use super::export::write_skills;
use crate::experiment::names::{SKILL_FILE, SKILLS_FOLDER};
use crate::experiment::skills::Skill;
use crate::util::error::Result;
use crate::util::tree::{File, Tree};

/// Where coding agents look for skills, in a project and in the user's home. Each of them reads one of these.
pub const SKILLS_FOLDERS: [&str; 2] = [SKILLS_FOLDER, ".claude/skills"];

const NAME: &str = "orchestrate-trials";

/// Writes the skill into each folder of skills, and returns where it now is.
pub fn install(folders: &[PathBuf], force: bool) -> Result<Vec<PathBuf>> {
    let text = include_str!("../../runners/orchestrate-trials/SKILL.md");
    let skill = Skill::new(NAME, Tree::from_iter([(SKILL_FILE.into(), File::plain(text))]));
    let copies: Vec<_> = folders.iter().map(|folder| (folder.clone(), skill.clone())).collect();
    write_skills(&copies, force)?;
    Ok(folders.iter().map(|folder| folder.join(NAME)).collect())
}

/// Where a coding agent that works in the current folder would find a skill of this name.
pub fn installed_copies(name: &str) -> Vec<PathBuf> {
    let mut copies = Vec::new();
    for base in [std::env::current_dir().ok(), std::env::home_dir()].into_iter().flatten() {
        for folder in SKILLS_FOLDERS {
            let copy = base.join(folder).join(name);
            if copy.join(SKILL_FILE).is_file() && !copies.contains(&copy) {
                copies.push(copy);
            }
        }
    }
    copies
}
