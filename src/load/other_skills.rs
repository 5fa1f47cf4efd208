//! The other skills among which an agent has to find the right one.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::files::left_out_note;
use super::skill_folder::{last_name, read_skill, skill_file};
use crate::contract::Operation;
use crate::experiment::arm::Library;
use crate::experiment::operation::{FileStore, OperationName};
use crate::experiment::skills::{Skill, built_in};
use crate::experiment::suite::Suite;
use crate::util::error::{Error, IoContext, Result};
use crate::util::random::Random;

/// A run records the hash of each of these skills under this and its name.
pub const LIBRARY_LABEL: &str = "library/";

/// The built-in library, as datasets/library.toml has it.
#[derive(Deserialize)]
struct LibraryFile {
    unrelated: Vec<ProseSkill>,
    near: BTreeMap<Operation, Vec<Group>>,
}

/// The file has each as a list of these three strings.
#[derive(Deserialize)]
struct ProseSkill {
    name: String,
    description: String,
    body: String,
}

impl ProseSkill {
    fn to_skill(&self) -> Skill {
        Skill::from_prose(&self.name, &self.description, &self.body)
    }
}

/// Near-duplicates, and the one skill that they make when merged.
#[derive(Deserialize)]
struct Group {
    name: String,
    description: String,
    members: Vec<ProseSkill>,
}

impl Group {
    fn merged(&self) -> Skill {
        let sections: Vec<_> =
            self.members.iter().map(|member| format!("## {}\n\n{}", member.name, member.body)).collect();
        Skill::from_prose(&self.name, &self.description, &sections.join("\n\n"))
    }
}

impl LibraryFile {
    /// The skills that are like the operation's: merged if that is the `level`, and otherwise apart.
    fn similar_skills(&self, operation: OperationName, level: Library) -> Result<Vec<Skill>> {
        let Some(operation) = operation.built_in() else {
            let remedy = "put similar skills in a --library-folder, and use among-N";
            return Err(Error::input(format!("the {level} library is only for the built-in operations; {remedy}")));
        };
        let groups = &self.near[&operation];
        if level == Library::Merged {
            return Ok(groups.iter().map(Group::merged).collect());
        }
        Ok(groups.iter().flat_map(|group| &group.members).map(ProseSkill::to_skill).collect())
    }

    fn unrelated_skills(&self, measured: &[&str]) -> Vec<Skill> {
        let unmeasured = self.unrelated.iter().filter(|skill| !measured.contains(&skill.name.as_str()));
        unmeasured.map(ProseSkill::to_skill).collect()
    }
}

/// It holds only the skills that a suite can use.
#[derive(Default)]
pub struct OtherSkills {
    pub unrelated: Vec<Skill>,
    similar: BTreeMap<(OperationName, Library), Vec<Skill>>,
}

impl OtherSkills {
    /// `store` defines the skills under test, which the library must not hold.
    pub fn for_suite(suite: &Suite, store: &FileStore) -> Result<Self> {
        let measured = &measured_names(suite, store)?;
        let library: LibraryFile =
            toml::from_str(include_str!("../../datasets/library.toml")).expect("the file is valid");
        let mut similar = BTreeMap::new();
        for &operation in &suite.operations {
            for &level in &suite.libraries {
                if !matches!(level, Library::Alone | Library::Among(_)) {
                    similar.insert((operation, level), library.similar_skills(operation, level)?);
                }
            }
        }

        let among_levels = suite.libraries.iter().filter(|level| matches!(level, Library::Among(_)));
        let Some(needed) = among_levels.map(|level| level.others()).max() else {
            return Ok(Self { unrelated: Vec::new(), similar });
        };
        let unrelated = match &suite.library_folder {
            Some(folder) => read_folder(folder, measured)?,
            None => library.unrelated_skills(measured),
        };
        if unrelated.len() < needed {
            let count = unrelated.len();
            let remedy = "ask for fewer, or give a larger --library-folder";
            return Err(Error::input(format!("among-{needed} needs more than the library's {count} skills; {remedy}")));
        }
        Ok(Self { unrelated, similar })
    }

    /// The other skills of a library that is being evaluated.
    pub fn of_rivals(rivals: Vec<Skill>) -> Self {
        Self { unrelated: rivals, similar: BTreeMap::new() }
    }

    /// What was left out of the skills in a user's library.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.unrelated.iter().filter_map(|skill| left_out_note(format!("the library's {}", skill.name), &skill.files))
    }

    /// The hash of each, by the name under which a run records it.
    pub fn hashes(&self) -> BTreeMap<String, String> {
        let all = self.unrelated.iter().chain(self.similar.values().flatten());
        all.map(|skill| (library_label(skill), skill.files.hash())).collect()
    }

    /// With one `random`, a larger level holds all the skills of a smaller one.
    pub fn others(&self, operation: OperationName, level: Library, random: &mut Random) -> Vec<&Skill> {
        let Library::Among(count) = level else {
            return self.similar.get(&(operation, level)).into_iter().flatten().collect();
        };
        let mut skills: Vec<_> = self.unrelated.iter().collect();
        random.shuffle(&mut skills);
        skills.truncate(count);
        skills
    }
}

pub fn library_label(skill: &Skill) -> String {
    format!("{LIBRARY_LABEL}{}", skill.name)
}

fn measured_names<'a>(suite: &Suite, store: &'a FileStore) -> Result<Vec<&'a str>> {
    let mut names = Vec::new();
    if suite.modes.iter().any(|mode| mode.has_skill()) {
        for &operation in &suite.operations {
            names.push(store.definition(operation)?.skill_name.as_str());
        }
    }
    Ok(names)
}

/// Reads a user's library. Each skill gets the name of its folder.
fn read_folder(folder: &Path, measured: &[&str]) -> Result<Vec<Skill>> {
    let mut skills = Vec::new();
    for entry in std::fs::read_dir(folder).cannot("read the library", folder)? {
        let path = entry.cannot("read", folder)?.path();
        let name = last_name(&path);
        let skill = if skill_file(&path).is_some() { Some(read_skill(&path)?) } else { None };
        // A copy's folder often has another name than its front matter.
        let is_measured = measured.contains(&name.as_str())
            || skill.as_ref().is_some_and(|skill| measured.contains(&skill.name.as_str()));
        let is_built_in = Operation::ALL.iter().any(|&operation| built_in::source(operation).name == name);
        if is_measured || is_built_in {
            let problem = "would be a second packaging of a measured skill; move it out";
            return Err(Error::input(format!("{} {problem}", path.display())));
        }
        if let Some(skill) = skill {
            skills.push(Skill { name, ..skill });
        }
    }
    skills.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(skills)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_level_has_the_size_that_reports_give_it() {
        let libraries = vec![Library::Alone, Library::Among(30), Library::NearDuplicates, Library::Merged];
        let other_skills =
            OtherSkills::for_suite(&Suite { libraries: libraries.clone(), ..Suite::default() }, &FileStore::default())
                .unwrap();
        for &operation in Operation::ALL {
            for &level in &libraries {
                let others = other_skills.others(operation.into(), level, &mut Random::new(1, ""));
                assert_eq!(others.len(), level.others());
            }
        }
    }
}
