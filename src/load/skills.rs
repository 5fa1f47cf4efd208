//! An author's skill in each of its modes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::node::Node;
use super::packagings;
use super::scope::Scope;
use crate::experiment::names::{EVALS_FOLDER, PACKAGINGS_FOLDER};
use crate::experiment::skills::Skill;
use crate::experiment::variant::Variant;
use crate::load::skill_folder::{read_skill, skill_file};
use crate::util::error::{Error, IoContext, Place, Result};
use crate::util::named::unknown;

/// Each with its folder. All have one name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Skills(pub BTreeMap<Variant, (PathBuf, Skill)>);

impl Skills {
    /// What a suite has if it names none: the skill around it, and that skill's packagings.
    pub fn around(scope: &Scope, place: &Place) -> Result<Self> {
        let mut skills = Self::default();
        if scope.in_skill {
            skills.add(Variant::SKILL, &scope.root)?;
            let packagings = format!("{EVALS_FOLDER}/{PACKAGINGS_FOLDER}");
            if scope.root.join(&packagings).is_dir() {
                skills
                    .add_by_mode(scope, &scope.root.join(packagings), None)
                    .map_err(|error| error.placed(place.clone()))?;
            }
        }
        Ok(skills)
    }

    /// `wanted` chooses where a mode's folder holds several.
    pub fn named(node: &Node, scope: &Scope, wanted: Option<&str>) -> Result<Self> {
        let mut skills = Self::default();
        if node.is_table() {
            for member in node.members()? {
                let mode = mode_named(&member.key).map_err(|problem| member.place.error(problem))?;
                skills.add(mode, &scope.find_folder(&member)?).map_err(|error| error.placed(member.place.clone()))?;
            }
            return Ok(skills);
        } else if !node.is_text() {
            return Err(node.error("must be a folder, or a table such as { skill = \"new\", previous = \"old\" }"));
        }
        let folder = scope.find_folder(node)?;
        let added = match skill_file(&folder) {
            Some(_) => skills.add(Variant::SKILL, &folder),
            None => skills.add_by_mode(scope, &folder, wanted),
        };
        added.map_err(|error| error.placed(node.place.clone()))?;
        if skills.0.is_empty() {
            return Err(node.error("holds no skill; give a folder that has SKILL.md, or MODE/NAME/SKILL.md"));
        }
        Ok(skills)
    }

    fn add_by_mode(&mut self, scope: &Scope, folder: &Path, wanted: Option<&str>) -> Result<()> {
        for of_mode in entries(folder)?.into_iter().filter(|path| path.is_dir()) {
            let mut found = entries(&of_mode)?;
            found.push(of_mode.clone());
            found.retain(|path| skill_file(path).is_some());
            if found.is_empty() {
                continue;
            }
            let refuse = |problem: &str| Error::input(format!("{}: {problem}", of_mode.display()));
            let mode = mode_named(&folder_name(&of_mode)).map_err(|problem| refuse(&problem))?;
            let wanted = self.name().or(wanted).unwrap_or_default();
            let chosen = if let [only] = &found[..] {
                Some(only)
            } else {
                found.iter().find(|path| path.ends_with(wanted) && !wanted.is_empty())
            };
            let chosen = chosen.ok_or_else(|| refuse("it holds several skills; choose one with the suite's `name`"))?;
            if !chosen.canonicalize().is_ok_and(|path| path.starts_with(&scope.root)) {
                return Err(refuse("a link there leaves the suite's folder; copy the skill in"));
            }
            self.add(mode, chosen)?;
        }
        Ok(())
    }

    pub fn add(&mut self, mode: Variant, folder: &Path) -> Result<()> {
        let skill = read_skill(folder)?;
        if let Some((other, (_, first))) = self.0.iter().find(|(_, (_, first))| first.name != skill.name) {
            return Err(Error::input(format!(
                "the skill is named {:?} in {mode} but {:?} in {other}; agents see the name, so give both the same",
                skill.name, first.name
            )));
        }
        self.0.insert(mode, (folder.canonicalize().cannot("read", folder)?, skill));
        Ok(())
    }

    pub fn name(&self) -> Option<&str> {
        self.0.values().next().map(|(_, skill)| skill.name.as_str())
    }

    /// What would make a comparison of these modes misleading.
    pub fn doubts(&self, modes: &[Variant]) -> Vec<String> {
        let used: Vec<_> =
            self.0.iter().filter(|(mode, _)| modes.contains(mode)).map(|(mode, (_, one))| (mode, one)).collect();
        let doubt = |index: usize| {
            let (mode, skill) = used[index];
            let twin = used[..index].iter().find(|(_, other)| other.files == skill.files);
            let reworded = *mode != Variant::PREVIOUS && skill.description != used[0].1.description;
            twin.map(|(other, _)| format!("The skills of {other} and {mode} are the same files.")).or_else(|| {
                reworded.then(|| format!("The skills of {} and {mode} differ in their descriptions too.", used[0].0))
            })
        };
        (1..used.len()).filter_map(doubt).chain(self.stale(modes)).collect()
    }

    /// Packagings are copies, so an edit of the skill does not reach them.
    fn stale(&self, modes: &[Variant]) -> Option<String> {
        let (folder, skill) = self.0.get(&Variant::SKILL)?;
        let packed_folder = folder.join(EVALS_FOLDER).join(PACKAGINGS_FOLDER);
        let packed =
            self.0.iter().filter(|(mode, (place, _))| modes.contains(mode) && place.starts_with(&packed_folder));
        let mut packed = packed.filter_map(|(mode, (_, one))| Some((mode.packaging()?, one))).peekable();
        packed.peek()?;
        let stale = packagings::stale(skill, folder, packed);
        let names = Vec::from_iter(stale.iter().map(|mode| mode.name())).join(", ");
        (!stale.is_empty()).then(|| {
            format!("warning: the packagings for {names} are not what the skill now gives; if you have edited it, run `pack --force`.")
        })
    }
}

fn mode_named(name: &str) -> std::result::Result<Variant, String> {
    let modes = Variant::KNOWN.iter().filter(|mode| mode.has_skill());
    let names: Vec<_> = modes.map(|mode| mode.name()).collect();
    name.parse().ok().filter(|mode: &Variant| mode.has_skill()).ok_or_else(|| unknown("mode for a skill", name, &names))
}

pub fn folder_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// In order, without hidden ones.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.cannot("read", folder)?;
    paths.retain(|path| !folder_name(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}
