//! What has to be checked when several runs go into one report.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::json;

use super::Entry;
use crate::experiment::cases::Case;
use crate::experiment::plan::Cases;
use crate::experiment::shard::Shard;
use crate::grading::Source;
use crate::load::files::is_in_history;
use crate::record::Run;
use crate::util::error::{Error, Result};
use crate::util::hash::digest;
use crate::util::tree::{Tree, TreeId};

/// Refuses a run together with an earlier copy of itself, in which some trial stood otherwise.
pub fn check_one_state(runs: &[Run]) -> Result<()> {
    for (index, run) in runs.iter().enumerate() {
        for earlier in &runs[..index] {
            if run.manifest.shares_origin(&earlier.manifest) && disagree_on_a_trial(run, earlier) {
                return Err(Error::input(format!(
                    "{} and {} are two states of one run; give only the later one",
                    earlier.folder.display(),
                    run.folder.display()
                )));
            }
        }
    }
    Ok(())
}

fn disagree_on_a_trial(run: &Run, other: &Run) -> bool {
    let other_trials: HashMap<_, _> = other.trials().iter().map(|trial| (&trial.id, trial)).collect();
    let mut shared = run.trials().iter().filter(|trial| other_trials.get(&trial.id) == Some(trial));
    shared.any(|trial| run.scored(trial) != other.scored(trial))
}

/// What a folder is known by across runs. Another checkout, or another release, gives the same folder other modes,
/// links, empty folders and Git files, and that must not turn its cases into fresh evidence.
fn identity(tree: &Tree) -> Option<TreeId> {
    let mut plain = tree.as_plain_files();
    plain.retain(|path, _| !is_in_history(path));
    (!plain.is_empty()).then(|| plain.id())
}

/// The `identity` of each fixture, by its id in `cases`.
pub fn fixture_identities(cases: &Cases) -> BTreeMap<&TreeId, Option<TreeId>> {
    let fixtures: BTreeSet<_> = cases.all().filter_map(|case| case.files.as_ref()).collect();
    fixtures.into_iter().map(|id| (id, identity(cases.store.tree(id)))).collect()
}

/// An author's skill is what is measured, so a rate over two versions of it would be true of neither.
pub fn check_one_version(runs: &[Run]) -> Result<()> {
    if runs.len() < 2 {
        return Ok(());
    }
    let mut first_seen = HashMap::new();
    for run in runs.iter().filter(|run| run.manifest.hashes.operations.is_some()) {
        let store = run.cases()?.store;
        let used: BTreeSet<_> = run.trials().iter().map(|trial| (trial.arm.operation, trial.arm.mode)).collect();
        for (operation, mode) in used {
            let Some(skill) = store.definition(operation)?.files_of(mode) else { continue };
            let skill = identity(store.tree(skill));
            let (first_skill, first_run) = first_seen.entry((operation, mode)).or_insert((skill.clone(), run));
            if *first_skill != skill {
                return Err(Error::input(format!(
                    "{} and {} gave {operation} different skills in the mode {mode}, and no rate holds for both; \
                     report each alone, or use `compare`",
                    first_run.folder.display(),
                    run.folder.display()
                )));
            }
        }
    }
    Ok(())
}

/// Some shards of a plan, without the rest.
pub struct PartialPlan {
    pub shards: Vec<Shard>,
    /// The number of the plan's trials that none of the runs has.
    pub absent_trials: usize,
}

impl PartialPlan {
    /// `None` if the runs have every trial of their plans.
    pub fn of(runs: &[Run]) -> Option<Self> {
        let wholes: Vec<_> = runs.iter().filter_map(|run| run.manifest.plan.part_of.as_ref()).collect();
        let mut absent: HashSet<_> = wholes.iter().flat_map(|whole| &whole.trials).map(|trial| &trial.id).collect();
        for trial in runs.iter().flat_map(Run::trials) {
            absent.remove(&trial.id);
        }
        if absent.is_empty() {
            return None;
        }
        Some(Self { shards: wholes.iter().map(|whole| whole.shard).collect(), absent_trials: absent.len() })
    }
}

/// The numbers of the entries that repeat an earlier one.
pub fn duplicates(entries: &[Entry]) -> HashSet<usize> {
    let mut by_id: HashMap<&str, Vec<&Entry>> = HashMap::new();
    let mut duplicates = HashSet::new();
    for entry in entries {
        let earlier = by_id.entry(&entry.trial.id).or_default();
        if earlier.iter().any(|other| entry.is_duplicate_of(other)) {
            duplicates.insert(entry.number);
        }
        earlier.push(entry);
    }
    duplicates
}

/// The cases, by number, to which the runs give different graders.
#[derive(Default)]
pub struct ChangedGraders {
    /// Those with different expected answers or checks.
    pub programs: BTreeSet<usize>,
    /// Those with different criteria for a judge.
    pub criteria: BTreeSet<usize>,
    first_seen: HashMap<usize, GraderHashes>,
}

/// What one run holds a case to. These are sets, because several of its cases may have one input.
#[derive(Clone, Default)]
struct GraderHashes {
    programs: BTreeSet<[u8; 32]>,
    criteria: BTreeSet<[u8; 32]>,
}

impl ChangedGraders {
    /// Holds one run's cases against the first run that had each of them.
    pub fn add_run(&mut self, entries: &[Entry], cases: &Cases) -> Result<()> {
        for (number, hashes) in grader_hashes(entries, cases)? {
            let first = self.first_seen.entry(number).or_insert_with(|| hashes.clone());
            if first.programs != hashes.programs {
                self.programs.insert(number);
            }
            if first.criteria != hashes.criteria {
                self.criteria.insert(number);
            }
        }
        Ok(())
    }
}

/// The graders of one run's cases, by the cases' numbers.
fn grader_hashes(entries: &[Entry], cases: &Cases) -> Result<HashMap<usize, GraderHashes>> {
    let mut by_case: HashMap<usize, GraderHashes> = HashMap::new();
    let mut seen = HashSet::new();
    for entry in entries {
        if !seen.insert((entry.trial.arm.operation, &entry.trial.cases)) {
            continue;
        }
        for (number, case) in entry.cases.iter().zip(cases.of(entry.trial)?) {
            let hashes = by_case.entry(*number).or_default();
            hashes.programs.insert(hash_graders(case, Source::Program));
            hashes.criteria.insert(hash_graders(case, Source::Model));
        }
    }
    Ok(by_case)
}

fn hash_graders(case: &Case, source: Source) -> [u8; 32] {
    let graders: Vec<_> = case.graders_by(source).collect();
    digest([json!(graders).to_string()])
}
