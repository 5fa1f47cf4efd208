//! The other skills among which an agent has to find the right one.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::contract::Operation;
use crate::experiment::arm::Library;
use crate::experiment::operation::OperationName;
use crate::experiment::skills::{Skill, built_in};
use crate::experiment::suite::Suite;
use crate::load::skill_folder::{read_skill, skill_file};
use crate::util::error::{Error, IoContext, Result};
use crate::util::random::Random;

#[derive(Deserialize)]
struct LibraryFile {
    /// Each is a name, a description and a body.
    unrelated: Vec<[String; 3]>,
    near: BTreeMap<Operation, Vec<Group>>,
}

/// Near-duplicates, and the one skill that they make when merged.
#[derive(Deserialize)]
struct Group {
    name: String,
    description: String,
    members: Vec<[String; 3]>,
}

/// Holds only the skills that a suite can use.
#[derive(Default)]
pub struct OtherSkills {
    unrelated: Vec<Skill>,
    similar: BTreeMap<(OperationName, Library), Vec<Skill>>,
}

fn prose([name, description, body]: &[String; 3]) -> Skill {
    Skill::from_prose(name, description, body)
}

impl OtherSkills {
    /// `measured` names the skills under test, which the library must not hold.
    pub fn for_suite(suite: &Suite, measured: &[&str]) -> Result<Self> {
        let source: LibraryFile =
            toml::from_str(include_str!("../../datasets/library.toml")).expect("the file is valid");
        let mut other_skills = Self::default();
        for (&operation, &level) in
            suite.operations.iter().flat_map(|operation| suite.libraries.iter().map(move |level| (operation, level)))
        {
            if matches!(level, Library::Alone | Library::Among(_)) {
                continue;
            }
            let remedy = "put similar skills in a --library-folder, and use among-N";
            let lacking = || Error::input(format!("the {level} library is only for the built-in operations; {remedy}"));
            let groups = source.near[&operation.built_in().ok_or_else(lacking)?].iter();
            let merge = |group: &Group| {
                let sections = group.members.iter().map(|[name, _, body]| format!("## {name}\n\n{body}"));
                Skill::from_prose(&group.name, &group.description, &sections.collect::<Vec<_>>().join("\n\n"))
            };
            let skills = match level {
                Library::Merged => groups.map(merge).collect(),
                _ => groups.flat_map(|group| &group.members).map(prose).collect(),
            };
            other_skills.similar.insert((operation, level), skills);
        }

        let most =
            suite.libraries.iter().filter(|level| matches!(level, Library::Among(_))).map(|level| level.others()).max();
        if let Some(most) = most {
            other_skills.unrelated = match &suite.library_folder {
                Some(folder) => read_folder(folder, measured)?,
                None => source.unrelated.iter().filter(|[name, ..]| !measured.contains(&&**name)).map(prose).collect(),
            };
            if other_skills.unrelated.len() < most {
                let count = other_skills.unrelated.len();
                return Err(Error::input(format!(
                    "among-{most} needs more than the library's {count} skills; ask for fewer, or give a larger --library-folder"
                )));
            }
        }
        Ok(other_skills)
    }

    pub fn all(&self) -> impl Iterator<Item = &Skill> {
        self.unrelated.iter().chain(self.similar.values().flatten())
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

fn read_folder(folder: &Path, measured: &[&str]) -> Result<Vec<Skill>> {
    let mut skills = Vec::new();
    for entry in std::fs::read_dir(folder).cannot("read the library", folder)? {
        let (path, name) = entry
            .map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))
            .cannot("read", folder)?;
        // A copy's folder often has another name than its front matter.
        let skill = skill_file(&path).map(|_| read_skill(&path)).transpose()?;
        if measured.contains(&&*name)
            || skill.as_ref().is_some_and(|skill| measured.contains(&&*skill.name))
            || Operation::ALL.iter().any(|&operation| built_in::source(operation).name == name)
        {
            return Err(Error::input(format!(
                "{} would be a second packaging of a measured skill; move it out",
                path.display()
            )));
        }
        skills.extend(skill.map(|skill| Skill { name, ..skill }));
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
            OtherSkills::for_suite(&Suite { libraries: libraries.clone(), ..Suite::default() }, &[]).unwrap();
        for (&operation, level) in
            Operation::ALL.iter().flat_map(|operation| libraries.iter().map(move |level| (operation, *level)))
        {
            assert_eq!(other_skills.others(operation.into(), level, &mut Random::new(1, "")).len(), level.others());
        }
    }
}
