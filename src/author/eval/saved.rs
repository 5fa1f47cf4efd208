//! The trials of a skill's earlier runs that would be just the same if they were planned today.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::json;

use super::subject::Subject;
use crate::experiment::arm::{Arm, Library};
use crate::experiment::operation::Definition;
use crate::experiment::plan::{Cases, Trial};
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::load::other_skills::LIBRARY_LABEL;
use crate::record::{ConditionDifference, ConditionKind, Conditions, Row, Run, wire};
use crate::util::error::Result;
use crate::util::hash::digest;

type Fingerprint = [u8; 32];

/// Tells apart the trials that are given, asked or graded anything different. A variant is known by its files and
/// not by its name, so one run's `skill` is the next one's `previous`.
struct Fingerprints {
    /// Of all that the trials of a variant share.
    variants: HashMap<Variant, Fingerprint>,
    /// Of each case, at every step of a flow.
    cases: HashMap<String, Fingerprint>,
}

impl Fingerprints {
    fn new(suite: &Suite, cases: &Cases) -> Self {
        let mut variants = HashMap::new();
        for &variant in &suite.modes {
            let name = if matches!(variant, Variant::Named(_)) { "" } else { variant.name() };
            let mut parts = vec![json!([name, suite.seed, suite.steps]).to_string()];
            for (operation, definition) in &cases.store.definitions {
                let skill = definition.skills.get(&variant);
                let rest = Definition { skills: BTreeMap::new(), model_written: BTreeSet::new(), ..definition.clone() };
                parts.push(format!("{operation} {skill:?} {rest:?}"));
            }
            variants.insert(variant, digest(parts));
        }
        let mut by_id: HashMap<String, Fingerprint> = HashMap::new();
        for case in cases.all() {
            let so_far = by_id.entry(case.id.clone()).or_default();
            *so_far = digest([so_far.as_slice(), wire::cases::row(case).as_bytes()]);
        }
        Self { variants, cases: by_id }
    }

    fn of(&self, trial: &Trial) -> Fingerprint {
        // Those that lack some parts are made from the same files, and so are told apart by name.
        let mode = trial.arm.mode;
        let arm = Arm { mode: if mode.is_ablated() { mode } else { Variant::NONE }, ..trial.arm.clone() };
        let cases: Vec<_> = trial.cases.iter().map(|id| self.cases.get(id)).collect();
        digest([json!([arm, self.variants.get(&mode.source()), cases, trial.repeat, trial.given]).to_string()])
    }
}

/// A trial that has ended, with the run that has it.
#[derive(Clone, Copy)]
pub struct SavedTrial<'a> {
    pub version: usize,
    pub run: &'a Run,
    pub row: &'a Row,
}

pub struct SavedTrials<'a> {
    wanted: Fingerprints,
    trials: HashMap<Fingerprint, SavedTrial<'a>>,
    /// Those of the version that the variant `OLD_LIBRARY` stands for.
    of_old_library: HashMap<Fingerprint, SavedTrial<'a>>,
}

impl<'a> SavedTrials<'a> {
    /// None at all.
    pub fn none(subject: &Subject) -> Self {
        let wanted = Fingerprints::new(&subject.planned.plan.suite, &subject.planned.cases);
        Self { wanted, trials: HashMap::new(), of_old_library: HashMap::new() }
    }

    /// Takes the trials of the versions that ran under these `conditions` and among today's other skills, as far back
    /// as the last fresh start.
    pub fn of(subject: &'a Subject, conditions: &Conditions) -> Result<Self> {
        let mut saved = Self::none(subject);
        let library = subject.other_skills()?.hashes();
        let evaluation = subject.planned.plan.evaluation.as_ref();
        let old_library = evaluation.and_then(|evaluation| evaluation.earlier_versions.get(&Variant::OLD_LIBRARY));
        for (&version, run) in subject.versions.iter().rev() {
            // What was missing may have been installed since, and its baseline would then have done better too.
            if !run.may_have_lacked_more(&conditions.machine.shortcomings)
                && run.ran_under()?.iter().all(|its_own| are_alike(its_own, conditions))
            {
                if library_of(run) == library {
                    add(&mut saved.trials, version, run, Trial::clone)?;
                } else if old_library == Some(&version) {
                    add(&mut saved.of_old_library, version, run, in_any_library)?;
                }
            }
            if is_fresh(run) {
                break;
            }
        }
        Ok(saved)
    }

    /// What has been saved of a trial of today's plan.
    pub fn find(&self, trial: &Trial) -> Option<SavedTrial<'a>> {
        if trial.arm.mode == Variant::OLD_LIBRARY {
            return self.of_old_library.get(&self.wanted.of(&in_any_library(trial))).copied();
        }
        self.trials.get(&self.wanted.of(trial)).copied()
    }

    /// Whether the trial has been saved or can be run. An old library is gone, so no more can be run in it.
    pub fn can_have(&self, trial: &Trial) -> bool {
        trial.arm.mode != Variant::OLD_LIBRARY || self.find(trial).is_some()
    }
}

/// Adds the run's trials that have ended, each under the fingerprint of what `known_as` makes of it.
fn add<'a>(
    trials: &mut HashMap<Fingerprint, SavedTrial<'a>>,
    version: usize,
    run: &'a Run,
    known_as: fn(&Trial) -> Trial,
) -> Result<()> {
    let fingerprints = Fingerprints::new(&run.manifest.plan.suite, &run.cases()?);
    for trial in run.trials().iter().filter(|trial| trial.arm.mode != Variant::OLD_LIBRARY) {
        if let Some(row) = run.settled(trial) {
            trials.entry(fingerprints.of(&known_as(trial))).or_insert(SavedTrial { version, run, row });
        }
    }
    Ok(())
}

/// A library may have grown or shrunk.
fn in_any_library(trial: &Trial) -> Trial {
    Trial { arm: Arm { library: Library::Alone, ..trial.arm.clone() }, ..trial.clone() }
}

/// The hashes of the other skills that the run had.
pub fn library_of(run: &Run) -> BTreeMap<String, String> {
    let mut hashes = run.manifest.hashes.skills.clone();
    hashes.retain(|label, _| label.starts_with(LIBRARY_LABEL));
    hashes
}

pub fn is_fresh(run: &Run) -> bool {
    run.manifest.plan.evaluation.as_ref().is_some_and(|evaluation| evaluation.fresh)
}

/// Prices change no trial, and each agent has trials of its own.
fn are_alike(old: &Conditions, new: &Conditions) -> bool {
    let differences = ConditionDifference::all(&[old.list(), new.list()]);
    differences.iter().all(|difference| matches!(difference.kind, ConditionKind::Prices | ConditionKind::Agent))
}
