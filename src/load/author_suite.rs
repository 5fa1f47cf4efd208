//! A suite in which an author defines the operations. Reading it runs nothing, and `gather.rs` makes its cases.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::dialect::owner::TestedSkill;
use super::fields::Fields;
use super::flow::read_flow;
use super::locate::Located;
use super::node::Node;
use super::scope::Scope;
use super::skill_folder::{last_name, read_skill};
use super::skills::Skills;
use super::skipped::BadCases;
use super::step::{Step, short_name};
use crate::experiment::arm::Delivery;
use crate::experiment::operation::OperationName;
use crate::experiment::request::PLAIN_REQUEST;
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::util::error::{Error, Result};
use crate::util::named::unknown;

#[derive(Clone, Debug)]
pub struct AuthorSuite {
    /// Its file, and the files of cases that were found with it.
    pub(super) located: Located,
    pub(super) scope: Scope,
    /// The keys at the top of the suite.
    pub(super) top: Fields,
    /// There is at least one.
    pub(super) steps: Vec<Step>,
    /// Its `[[case]]` tables.
    pub(super) case_tables: Vec<Node>,
    /// The datasets that were found beside it, and that it does not list itself.
    pub(super) found_datasets: Vec<String>,
    pub bad_cases: BadCases,
}

impl AuthorSuite {
    /// Reads the suite's top table, and fills in the `settings` that follow from it.
    pub(super) fn read(located: &Located, top: Fields, scope: Scope, settings: &mut Suite) -> Result<Self> {
        if let Some(node) = top.get("operations") {
            return Err(node.error("is for the built-in operations, and this suite has its own; remove it"));
        }
        let stated_name = top.get("name").map(short_name).transpose()?;
        let skills = match top.get("skills") {
            Some(node) => Skills::named(node, &scope, stated_name.as_deref())?,
            None => Skills::around(&scope, &top.place)?,
        };
        let name = stated_name.unwrap_or_else(|| default_name(&skills, &located.file, &scope));
        let steps = if top.has("flow") {
            read_flow(&name, &top, &skills, &scope)?
        } else {
            vec![Step::only(operation_name(&name), &top, skills, &scope)?]
        };

        let mut author = Self {
            located: located.clone(),
            case_tables: top.items("case"),
            scope,
            top,
            steps,
            found_datasets: Vec::new(),
            bad_cases: BadCases::default(),
        };
        author.sort_found_files(&settings.datasets);
        settings.name = name;
        author.fill_in(settings)?;
        Ok(author)
    }

    /// Decides which of the files that were found are read.
    fn sort_found_files(&mut self, listed: &[String]) {
        let is_listed = |name: &str| listed.iter().any(|other| self.scope.resolve(other) == self.scope.resolve(name));
        let unlisted: Vec<_> = self.located.datasets.iter().filter(|name| !is_listed(name)).cloned().collect();
        if self.is_flow() {
            // A query is for one skill, and a flow may have several.
            self.located.passed_over.extend(unlisted.iter().map(|name| self.located.folder.join(name)));
        } else {
            self.found_datasets = unlisted;
        }
    }

    fn fill_in(&self, settings: &mut Suite) -> Result<()> {
        settings.operations = self.steps.iter().map(|step| step.name).collect();
        if !self.top.has("modes") {
            settings.modes = self.default_variants()?;
        }
        if !self.top.has("requests")
            && let Some(step) = self.steps.iter().find(|step| step.fields.get("prompt").is_some_and(Node::is_table))
        {
            settings.requests = step.definition.requests.keys().cloned().collect();
        }
        settings.datasets.extend(self.found_datasets.iter().cloned());
        Ok(())
    }

    /// The variants that every step with a skill has, and the baseline without one.
    fn default_variants(&self) -> Result<Vec<Variant>> {
        let steps_with_skill: Vec<_> = self.steps.iter().filter(|step| step.uses_skill()).collect();
        if steps_with_skill.is_empty() {
            let problem = "there is no skill to measure; name the skill's folder and give this file as --dataset, or \
                           set `skills` in a suite";
            return Err(self.top.place.error(problem));
        }
        let mut variants = Variant::KNOWN.to_vec();
        variants.extend(self.own_variants());
        variants.sort();
        variants.retain(|&variant| steps_with_skill.iter().all(|step| step.has_skill_in(variant)));
        if variants.is_empty() {
            let problem = "no mode has a skill for every step; give the steps' `skills` the same modes";
            return Err(self.top.place.error(problem));
        }
        variants.push(Variant::NONE);
        Ok(variants)
    }

    /// Those that the author has named.
    pub(super) fn own_variants(&self) -> BTreeSet<Variant> {
        let variants = self.steps.iter().flat_map(|step| step.skills.iter()).map(|(variant, _)| variant);
        variants.filter(|variant| variant.is_authors_own()).collect()
    }

    pub(super) fn is_flow(&self) -> bool {
        self.top.has("flow")
    }

    /// The only step, or the one that a case's input goes to.
    pub(super) fn first_step(&self) -> &Step {
        &self.steps[0]
    }

    /// The skill that the first step's cases are run with.
    pub(super) fn tested_skill(&self) -> TestedSkill {
        let step = self.first_step();
        let folder = step.skills.folders().next().unwrap_or(&self.scope.root);
        TestedSkill { name: step.definition.skill_name.clone(), folder: folder.into() }
    }

    /// Makes an older version of the skill the variant `previous`.
    pub fn add_previous(&mut self, folder: &Path) -> Result<()> {
        let name = read_skill(folder)?.name;
        let known: Vec<_> = self.steps.iter().filter_map(|step| step.skills.name()).collect();
        if !known.contains(&name.as_str()) {
            let wanted = known.first().unwrap_or(&"your own skill");
            return Err(Error::input(format!(
                "--previous {} is named {name:?}; give an older version of {wanted}, under that name",
                folder.display()
            )));
        }
        for step in &mut self.steps {
            if step.skills.name() == Some(&name) {
                step.skills.add(Variant::PREVIOUS, folder)?;
            }
        }
        Ok(())
    }

    /// The folder of the suite's skill in a variant. A flow has none, since each of its steps may have another skill.
    pub fn folder_of(&self, variant: Variant) -> Option<&Path> {
        if self.is_flow() { None } else { self.first_step().skills.folder(variant) }
    }

    /// Whether any of these variants is a packaging that an edit of the skill has not reached.
    pub fn has_stale_packagings(&self, variants: &[Variant]) -> bool {
        self.first_step().skills.stale_packagings_warning(variants).is_some()
    }

    /// Gives a suite that has no flow another variant of its skill.
    pub fn add_variant(&mut self, variant: Variant, folder: &Path) -> Result<()> {
        self.steps[0].skills.add(variant, folder)
    }

    /// Leaves out the `[[case]]` tables and forgets the files that were found, when a flag names other cases.
    pub fn drop_cases(&mut self) {
        self.case_tables.clear();
        self.found_datasets.clear();
        self.located.shared.clear();
        self.located.passed_over.clear();
        self.located.case_folders.clear();
    }

    /// The folder of every variant of every step's skill.
    pub(super) fn skill_folders(&self) -> Vec<&Path> {
        self.steps.iter().flat_map(|step| step.skills.folders()).collect()
    }

    /// The folders that hold answers and skills, which a sandbox must hide.
    pub(super) fn secret_folders(&self) -> Vec<PathBuf> {
        let mut folders: Vec<_> = self.skill_folders().into_iter().map(Path::to_owned).collect();
        folders.push(self.scope.root.clone());
        folders.extend(self.located.case_folders.iter().filter_map(|folder| folder.canonicalize().ok()));
        folders
    }

    /// The key of the first of the `settings` that does not suit these operations, and why.
    pub(super) fn problem(&self, settings: &Suite) -> Option<(&'static str, String)> {
        if let Some((key, problem)) = self.unusable_setting(settings) {
            return Some((key, problem.into()));
        }
        for step in &self.steps {
            for &variant in &settings.modes {
                if let Some(problem) = self.variant_problem(step, variant) {
                    return Some(("modes", problem));
                }
            }
        }
        self.request_problem(&settings.requests).map(|problem| ("requests", problem))
    }

    /// The first setting that is for another kind of suite.
    fn unusable_setting(&self, settings: &Suite) -> Option<(&'static str, &'static str)> {
        const ONLY_BUILT_IN: &str = "is for the built-in operations; remove it";
        let defaults = Suite::default();
        let has_generator = self.top.has("generator");
        let uses_built_in_generator = !has_generator && self.first_step().definition.built_in.is_some();

        if !settings.operations.iter().eq(self.steps.iter().map(|step| &step.name)) {
            return Some(("operations", ONLY_BUILT_IN));
        }
        if settings.negatives {
            return Some(("negatives", "is for the built-in operations; add cases with `should_trigger = false`"));
        }
        if !uses_built_in_generator {
            if settings.shapes != defaults.shapes {
                return Some(("shapes", ONLY_BUILT_IN));
            }
            if settings.trap_density != defaults.trap_density {
                return Some(("trap_density", ONLY_BUILT_IN));
            }
            if !settings.sizes.is_empty() && !has_generator {
                return Some(("sizes", "needs a `generator` in the suite; add one"));
            }
        }
        if self.is_flow() {
            if settings.batches != [1] {
                return Some(("batches", "cannot be used in a flow; remove it"));
            }
            if settings.deliveries != [Delivery::Files] {
                return Some(("deliveries", "must be `files` in a flow"));
            }
        }
        None
    }

    fn variant_problem(&self, step: &Step, variant: Variant) -> Option<String> {
        // A step without a skill is the same in every variant, but some step must have one.
        if !step.uses_skill() && self.steps.iter().any(Step::uses_skill) {
            return None;
        }
        let lack = if variant == Variant::IN_PROMPT && step.definition.contract.is_none() {
            "no `contract`; name a file with the specification"
        } else if !variant.has_skill() || step.has_skill_in(variant) {
            return None;
        } else if variant == Variant::PREVIOUS {
            "no older version; give --previous DIR"
        } else if !Variant::KNOWN.contains(&variant) && !self.own_variants().contains(&variant) {
            return Some(format!("has an {}", variant.unknown_among(self.own_variants())));
        } else {
            "no such skill; add it to `skills`"
        };
        Some(format!("has {variant}, but {} has {lack}", step.name))
    }

    /// Every step that has phrasings must have all the `requests`. If no step has any, there is only the plain one.
    fn request_problem(&self, requests: &[String]) -> Option<String> {
        if !self.steps.iter().any(Step::has_phrasings) {
            return unknown_phrasing(requests, &[PLAIN_REQUEST]);
        }
        for step in self.steps.iter().filter(|step| step.has_phrasings()) {
            let known: Vec<_> = step.definition.requests.keys().map(String::as_str).collect();
            if let Some(problem) = unknown_phrasing(requests, &known) {
                return Some(problem);
            }
        }
        None
    }
}

/// What is wrong with the first of `requests` that is not `known`.
pub(super) fn unknown_phrasing(requests: &[String], known: &[&str]) -> Option<String> {
    let name = requests.iter().find(|name| !known.contains(&name.as_str()))?;
    Some(format!("has an {}", unknown("phrasing", name, known)))
}

/// A suite that states no name takes that of its skill, or else of its file, or else of its folder.
fn default_name(skills: &Skills, file: &Path, scope: &Scope) -> String {
    if let Some(name) = skills.name() {
        return name.into();
    }
    match file.file_stem() {
        Some(stem) if stem != "suite" => stem.to_string_lossy().into_owned(),
        _ => last_name(&scope.root),
    }
}

/// The name of the operation of a suite that has no flow.
pub(super) fn operation_name(suite_name: &str) -> OperationName {
    let name = OperationName::new(suite_name);
    // Its results must never be pooled with those of a built-in operation.
    if name.built_in().is_some() { OperationName::new(&format!("{suite_name}-own")) } else { name }
}
