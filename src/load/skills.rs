//! An author's skill in each of its variants.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::files::policy::Reason;
use super::folders::cheap_to_clone;
use super::node::Node;
use super::packagings::{GivenPrograms, Packagings, Provenance};
use super::plugin::add_shared_files;
use super::scope::Scope;
use super::skill_folder::{last_name, packagings_folder, read_skill, skill_file, visible_entries};
use crate::experiment::names::SHARED_FOLDER;
use crate::experiment::skills::{Skill, front_matter};
use crate::experiment::variant::{Packaging, Variant};
use crate::util::error::{Error, IoContext, Place, Result};
use crate::util::named::nearest;

/// The variants of one skill. All have the same name.
#[derive(Clone, Debug, Default)]
pub struct Skills(BTreeMap<Variant, SkillOnDisk>);

#[derive(Clone, Debug)]
struct SkillOnDisk {
    /// The path has no links.
    folder: PathBuf,
    skill: Skill,
    /// It is there if a model wrote the skill.
    provenance: Option<Provenance>,
}

impl Skills {
    /// What a suite has if it names none: the skill around it, and that skill's packagings.
    pub fn around(scope: &Scope, suite_place: &Place) -> Result<Self> {
        let mut skills = Self::default();
        if !scope.in_skill {
            return Ok(skills);
        }
        skills.add(Variant::SKILL, &scope.root)?;
        let packagings = packagings_folder(&scope.root);
        if packagings.is_dir() {
            skills.add_by_variant(&packagings, scope, None).map_err(|error| error.placed(suite_place.clone()))?;
        }
        Ok(skills)
    }

    /// Reads a `skills` key. Where a variant's folder holds several skills, `wanted_name` chooses one.
    pub fn named(node: &Node, scope: &Scope, wanted_name: Option<&str>) -> Result<Self> {
        if node.is_table() {
            Self::from_table(node, scope)
        } else if node.is_text() {
            Self::from_folder(node, scope, wanted_name)
        } else {
            Err(node.error("must be a folder, or a table such as { skill = \"new\", previous = \"old\" }"))
        }
    }

    /// Reads a table that gives a folder for each variant.
    fn from_table(table: &Node, scope: &Scope) -> Result<Self> {
        let mut skills = Self::default();
        for member in table.members()? {
            let variant = variant_named(&member.key).map_err(|problem| member.place.error(problem))?;
            let folder = scope.find_folder(&member)?;
            skills.add(variant, &folder).map_err(|error| error.placed(member.place.clone()))?;
        }
        Ok(skills)
    }

    /// Reads a folder that is a skill, or that has a folder for each variant.
    fn from_folder(node: &Node, scope: &Scope, wanted_name: Option<&str>) -> Result<Self> {
        let mut skills = Self::default();
        let folder = scope.find_folder(node)?;
        let added = match skill_file(&folder) {
            Some(_) => skills.add(Variant::SKILL, &folder),
            None => skills.add_by_variant(&folder, scope, wanted_name),
        };
        added.map_err(|error| error.placed(node.place.clone()))?;
        if skills.0.is_empty() {
            return Err(node.error("holds no skill; give a folder that has SKILL.md, or MODE/NAME/SKILL.md"));
        }
        Ok(skills)
    }

    /// Adds the skills in `folder`, each of which is at `VARIANT/NAME` or at `VARIANT`.
    fn add_by_variant(&mut self, folder: &Path, scope: &Scope, wanted_name: Option<&str>) -> Result<()> {
        for variant_folder in visible_entries(folder)?.into_iter().filter(|path| path.is_dir()) {
            let mut candidates = visible_entries(&variant_folder)?;
            candidates.push(variant_folder.clone());
            candidates.retain(|path| skill_file(path).is_some());
            if candidates.is_empty() {
                continue;
            }
            let refuse = |problem: &str| Error::input(format!("{}: {problem}", variant_folder.display()));
            let variant = variant_named(&last_name(&variant_folder)).map_err(|problem| refuse(&problem))?;
            let Some(chosen) = choose(&candidates, self.name().or(wanted_name)) else {
                return Err(refuse("it holds several skills; choose one with the suite's `name`"));
            };
            if !chosen.canonicalize().is_ok_and(|path| path.starts_with(&scope.root)) {
                return Err(refuse("a link there leaves the suite's folder; copy the skill in"));
            }
            self.add(variant, chosen)?;
        }
        Ok(())
    }

    pub fn add(&mut self, variant: Variant, folder: &Path) -> Result<()> {
        let mut skill = read_skill(folder)?;
        let folder = folder.canonicalize().cannot("read", folder)?;
        add_shared_files(&mut skill.files, &folder)?;
        // A packaging is a copy, which lies too far from the skill's plugin to find it.
        if variant.is_packaging()
            && !skill.files.has(SHARED_FOLDER)
            && let Some(original) = self.0.get(&Variant::SKILL)
        {
            skill.files.lay_over(original.skill.shared_files().moved_into(SHARED_FOLDER));
        }
        skill.files = cheap_to_clone(skill.files);
        if let Some((other_variant, other)) = self.iter().find(|(_, other)| other.name != skill.name) {
            return Err(Error::input(format!(
                "the skill is named {:?} in {variant} but {:?} in {other_variant}; \
                 agents see the name, so give both the same",
                skill.name, other.name
            )));
        }
        self.0.insert(variant, SkillOnDisk { provenance: Provenance::beside(&folder)?, folder, skill });
        Ok(())
    }

    pub fn name(&self) -> Option<&str> {
        self.0.values().next().map(|on_disk| on_disk.skill.name.as_str())
    }

    pub fn has(&self, variant: Variant) -> bool {
        self.0.contains_key(&variant)
    }

    pub fn is_model_written(&self, variant: Variant) -> bool {
        self.0.get(&variant).is_some_and(|on_disk| on_disk.provenance.is_some())
    }

    pub fn folder(&self, variant: Variant) -> Option<&Path> {
        self.0.get(&variant).map(|on_disk| on_disk.folder.as_path())
    }

    pub fn iter(&self) -> impl Iterator<Item = (Variant, &Skill)> {
        self.0.iter().map(|(variant, on_disk)| (*variant, &on_disk.skill))
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.0.values().map(|on_disk| on_disk.folder.as_path())
    }

    /// Leaves out the empty folders in whichever of a skill's top folders holds `path`, which has no links.
    pub fn leave_out_folders_around(&mut self, path: &Path) {
        for SkillOnDisk { folder, skill, .. } in self.0.values_mut() {
            let Some(top) = path.strip_prefix(&*folder).ok().and_then(|within| within.iter().next()) else { continue };
            let is_for_runs = |empty: &String, _: &mut _| Path::new(empty).starts_with(top);
            let for_runs: Vec<_> = skill.files.folders.extract_if(.., is_for_runs).map(|(empty, _)| empty).collect();
            for empty in for_runs {
                if !skill.files.has(&empty) {
                    skill.files.left_out.insert(empty, Reason::ForRuns.words());
                }
            }
        }
    }

    /// What would make a comparison of these variants misleading.
    pub fn doubts(&self, variants: &[Variant]) -> Vec<String> {
        let compared: Vec<_> = self.iter().filter(|(variant, _)| variants.contains(variant)).collect();
        let mut doubts = Vec::new();
        for (index, &(variant, skill)) in compared.iter().enumerate().skip(1) {
            let (first_variant, first_skill) = compared[0];
            if let Some((twin, _)) = compared[..index].iter().find(|(_, earlier)| earlier.files == skill.files) {
                doubts.push(format!("The skills of {twin} and {variant} are the same files."));
            } else if variant != Variant::PREVIOUS
                && !variant.is_authors_own()
                && skill.description != first_skill.description
            {
                doubts.push(format!("The skills of {first_variant} and {variant} differ in their descriptions too."));
            }
        }
        for (variant, skill) in &compared {
            let packagings: Vec<_> = Packaging::ALL.iter().map(|packaging| packaging.name()).collect();
            if variant.is_authors_own()
                && let Some(near) = nearest(variant.name(), &packagings)
            {
                doubts.push(format!("{variant} is taken for a variant of your own, and not for the packaging {near}."));
            }
            let fields = front_matter::fields(&skill.text());
            if fields.iter().any(|field| field.key == "when_to_use" && field.text().is_none()) {
                doubts.push(format!("The `when_to_use` of {} is not text, so a model is not told of it.", skill.name));
            }
        }
        if let Some(warning) = self.stale_packagings_warning(variants) {
            doubts.push(warning);
        }
        doubts
    }

    /// Packagings are copies, so an edit of the skill does not reach them.
    pub fn stale_packagings_warning(&self, variants: &[Variant]) -> Option<String> {
        let original = self.0.get(&Variant::SKILL)?;
        let packagings_folder = packagings_folder(&original.folder);
        let mut packed = Vec::new();
        for (variant, on_disk) in &self.0 {
            if variants.contains(variant)
                && on_disk.folder.starts_with(&packagings_folder)
                && let Some(packaging) = variant.packaging()
            {
                packed.push((packaging, on_disk));
            }
        }
        if packed.is_empty() {
            return None;
        }
        let stale = original.stale_among(packed);
        if stale.is_empty() {
            return None;
        }
        let names: Vec<_> = stale.iter().map(|packaging| packaging.name()).collect();
        Some(format!(
            "warning: the packagings for {} are not what the skill now gives; \
             if you have edited it, run `pack --force`.",
            names.join(", ")
        ))
    }
}

impl SkillOnDisk {
    /// Those of the `packed` copies that are no longer packagings of this skill, as far as can be told.
    fn stale_among(&self, packed: Vec<(Packaging, &Self)>) -> Vec<Packaging> {
        // `pack` takes the skill without what it uses of its plugin.
        let source = Skill { files: self.skill.own_files().into_owned(), ..self.skill.clone() };
        let packagings = Packagings::of(&source, &self.folder, &GivenPrograms::default());
        let mut stale = Vec::new();
        for (packaging, copy) in packed {
            let files = copy.skill.own_files();
            let is_stale = match (&copy.provenance, &packagings) {
                (Some(provenance), _) => provenance.source != source.files.hash(),
                (None, Ok(packagings)) => {
                    packagings.make(packaging, &files).is_ok() && !packagings.is_current(packaging, &files)
                }
                (None, Err(_)) => true,
            };
            if is_stale {
                stale.push(packaging);
            }
        }
        stale
    }
}

/// The only one of the `candidates`, or else the one whose folder has the wanted name.
fn choose<'a>(candidates: &'a [PathBuf], wanted_name: Option<&str>) -> Option<&'a PathBuf> {
    if let [only] = candidates {
        return Some(only);
    }
    let name = wanted_name.filter(|name| !name.is_empty())?;
    candidates.iter().find(|path| path.ends_with(name))
}

/// The variant of this name, which must be one that has a skill.
fn variant_named(name: &str) -> std::result::Result<Variant, String> {
    let variant = Variant::new(name);
    if !variant.has_skill() || (variant.is_older_version() && variant != Variant::PREVIOUS) {
        return Err(format!("{name} is a mode that has another meaning; give this variant another name"));
    }
    let is_plain = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    if name.is_empty() || name.len() > 64 || !name.chars().all(is_plain) {
        return Err(format!("{name:?} cannot name a variant; use up to 64 letters, digits, `-`, `_` and `.`"));
    }
    Ok(variant)
}
