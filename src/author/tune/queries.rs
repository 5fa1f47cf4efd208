//! The requests on which descriptions are measured, the skills that they are measured among, and the plans for that.

use std::collections::HashSet;
use std::path::Path;

use super::description::with_description;
use crate::author::eval::library;
use crate::experiment::arm::Library;
use crate::experiment::cases::Case;
use crate::experiment::names::SKILL_FILE;
use crate::experiment::operation::{FileStore, OperationName};
use crate::experiment::plan::{Planned, plan};
use crate::experiment::request::Role;
use crate::experiment::skills::{Skill, front_matter};
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::load::skill_folder::skill_file;
use crate::load::{BadCases, LoadedCases};
use crate::util::error::{Error, Result};
use crate::util::hash::{digest, hex};
use crate::util::random::Random;
use crate::util::text::single_spaced;
use crate::util::tree::File;

/// Of each kind of query, this share is held out.
const HELD_OUT_SHARE: f64 = 0.4;
/// It takes one of each kind to train on, and one to hold out.
const FEWEST_OF_A_KIND: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    Training,
    HeldOut,
}

pub struct Queries {
    pub skill: Skill,
    pub rivals: Vec<Skill>,
    pub training: Vec<Case>,
    pub held_out: Vec<Case>,
    pub(super) bad_cases: BadCases,
    settings: Suite,
    store: FileStore,
}

impl Queries {
    /// Every case is a query: a task is a request that should load the skill. `loaded` must have the mode `skill`.
    pub fn new(settings: &Suite, loaded: LoadedCases, rivals: Vec<Skill>, bad_cases: BadCases) -> Result<Self> {
        let LoadedCases { cases, store, .. } = loaded;
        let definition = store.definition(settings.operations[0])?;
        let skill = store.skill(definition, Variant::SKILL).expect("the caller has asked for that mode");
        if front_matter::is_for_users_only(&skill.text()) {
            return Err(Error::input(
                "with `disable-model-invocation` no model sees the description; remove that first",
            ));
        }

        let mut queries = Self {
            skill,
            rivals,
            training: Vec::new(),
            held_out: Vec::new(),
            bad_cases,
            settings: settings.clone(),
            store,
        };
        let (wanted, unwanted): (Vec<_>, Vec<_>) =
            distinct_queries(cases).into_iter().partition(|case| case.role() == Role::Trigger);
        if wanted.len().min(unwanted.len()) < FEWEST_OF_A_KIND {
            return Err(Error::input(format!(
                "there are {} different requests that should load the skill and {} that should not, and it takes at least \
                 {FEWEST_OF_A_KIND} of each; add about ten of each with `should_trigger`, or have `skillgauge draft` write them",
                wanted.len(),
                unwanted.len()
            )));
        }
        for mut of_a_kind in [wanted, unwanted] {
            Random::new(settings.seed, "queries held out").shuffle(&mut of_a_kind);
            let held_out = (of_a_kind.len() as f64 * HELD_OUT_SHARE).round() as usize;
            queries.training.extend(of_a_kind.split_off(held_out));
            queries.held_out.extend(of_a_kind);
        }
        Ok(queries)
    }

    pub(super) fn operation(&self) -> OperationName {
        self.settings.operations[0]
    }

    /// It differs for another skill, other queries or other rivals.
    pub fn fingerprint(&self) -> String {
        let skills = [&self.skill].into_iter().chain(&self.rivals).map(|skill| skill.files.hash().into_bytes());
        let queries = self.training.iter().chain(&self.held_out).map(|case| case.content().into_owned());
        hex(&digest(skills.chain(queries))[..4])
    }

    /// A plan with an arm for each of the `descriptions`, and their variants.
    pub(super) fn plan(
        &self,
        split: Split,
        descriptions: &[String],
        repeats: usize,
    ) -> Result<(Planned, Vec<Variant>)> {
        let mut store = self.store.clone();
        let mut definition = store.definition(self.operation())?.clone();
        definition.skills.clear();
        let mut variants = Vec::new();
        for description in descriptions {
            let mut files = self.skill.files.clone();
            let mut variant = Variant::SKILL;
            if *description != self.skill.description {
                files.insert(SKILL_FILE.into(), File::plain(with_description(&self.skill.text(), description)?));
                variant = Variant::new(&format!("candidate-{}", hex(&digest([description])[..3])));
            }
            definition.skills.insert(variant, store.add(files));
            variants.push(variant);
        }
        store.definitions.insert(self.operation(), definition);

        let library = if self.rivals.is_empty() { Library::Alone } else { Library::Among(self.rivals.len()) };
        let Suite { name, agents, operations, limits, seed, model_written, .. } = self.settings.clone();
        let suite = Suite {
            name,
            agents,
            operations,
            limits,
            seed,
            model_written,
            modes: variants.clone(),
            libraries: vec![library],
            trials: repeats,
            ..Suite::default()
        };
        let cases = if split == Split::Training { &self.training } else { &self.held_out };
        Ok((plan(&suite, cases.clone(), store, Vec::new())?, variants))
    }
}

/// The cases as tests of loading, with one for each wording. A copy on both sides would show the proposer a held-out
/// query, and so would a request that differs only in its input.
fn distinct_queries(cases: Vec<Case>) -> Vec<Case> {
    let mut seen = HashSet::new();
    let mut queries = Vec::new();
    for case in cases {
        let wording = single_spaced(&case.prompt.clone().unwrap_or_default().to_lowercase());
        if seen.insert((wording, case.parameters.clone())) {
            let should_trigger = Some(case.role() != Role::Negative);
            queries.push(Case { should_trigger, graders: Vec::new(), size: None, ..case });
        }
    }
    queries
}

/// The skills that are under `library_folder`, or else beside the one in `folder`, and a note on any that are not used.
pub fn find_rivals(folder: &Path, name: &str, library_folder: Option<&Path>) -> Result<(Vec<Skill>, Vec<String>)> {
    let found = match library_folder {
        Some(root) => library::Library::find(root)?,
        None => {
            let beside = std::fs::read_dir(folder.parent().unwrap_or(folder)).into_iter().flatten().flatten();
            let mut folders: Vec<_> =
                beside.map(|entry| entry.path()).filter(|path| skill_file(path).is_some()).collect();
            folders.sort();
            library::Library::of(folders)
        }
    };
    let mut notes = found.notes.clone();
    notes.extend(found.broken.iter().map(|error| format!("Left out a rival that cannot be read: {error}")));
    Ok((found.rivals_of(name).into_iter().cloned().collect(), notes))
}
