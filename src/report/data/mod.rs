//! The trials of one or several runs, sorted into arms, each trial once.

pub mod conditions;
mod entry;
mod pooling;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::key::{Key, Series};
use super::labels::Labels;
use crate::experiment::cases::Case;
use crate::experiment::operation::{Definition, OperationName};
use crate::experiment::plan::Cases;
use crate::experiment::request::Role;
use crate::record::Run;
use crate::util::error::Result;
use crate::util::hash::digest;
use crate::util::text::count;
use crate::util::tree::TreeId;
use conditions::RunConditions;
pub use entry::Entry;
use pooling::{ChangedGraders, PartialPlan};

pub type Arms<'a> = BTreeMap<Key, Vec<Entry<'a>>>;

#[derive(Default)]
pub struct Data<'a> {
    /// The runs that added a trial.
    pub runs: Vec<&'a Run>,
    pub arms: Arms<'a>,
    /// The arms whose request should load no skill.
    pub negatives: Arms<'a>,
    /// One for each distinct input. Cases are the same if their inputs are, whatever their ids.
    pub case_names: Vec<String>,
    /// Trials that were given more than once.
    pub duplicates: usize,
    pub partial_plan: Option<PartialPlan>,
    /// Each definition that the runs give an author's operation.
    pub definitions: BTreeMap<OperationName, Vec<Definition>>,
    pub changed_graders: ChangedGraders,
    pub conditions: RunConditions,
    /// Whether any case is checked, so that a pass need not be an exact answer.
    pub has_checks: bool,
    /// The agents for which several models answered within one run.
    mixed_agents: BTreeSet<&'a str>,
    steps_before: HashMap<OperationName, usize>,
    /// The index into `case_names`, by the hash of a case's operation and content.
    case_numbers: HashMap<[u8; 32], usize>,
}

impl<'a> Data<'a> {
    /// Pools the runs. A trial that is in several of them counts once.
    pub fn gather(runs: &'a [Run]) -> Result<Self> {
        pooling::check_one_state(runs)?;
        pooling::check_one_version(runs)?;
        let mut data = Self { partial_plan: PartialPlan::of(runs), ..Self::default() };
        let entries = data.read(runs)?;
        let duplicates = pooling::duplicates(&entries);
        data.sort_into_arms(entries, &duplicates);
        Ok(data)
    }

    /// For comparing runs, where a trial that is in both counts in both.
    pub fn gather_apart(runs: &'a [Run]) -> Result<Self> {
        let mut data = Self::default();
        let entries = data.read(runs)?;
        data.sort_into_arms(entries, &HashSet::new());
        Ok(data)
    }

    /// For progress tables, which tell cases apart by id if the inputs cannot be read.
    pub fn of_run(run: &'a Run) -> Self {
        if let Ok(data) = Self::gather(std::slice::from_ref(run)) {
            return data;
        }
        let mut data = Self::default();
        let mut entries = Vec::new();
        data.add_entries(&mut entries, run, 0, None).expect("only inputs can be missing");
        let duplicates = pooling::duplicates(&entries);
        data.sort_into_arms(entries, &duplicates);
        data
    }

    /// Takes in the runs' conditions, cases and definitions, and returns an entry for each of their trials.
    fn read(&mut self, runs: &'a [Run]) -> Result<Vec<Entry<'a>>> {
        self.conditions = RunConditions::of(runs)?;
        let mut entries = Vec::new();
        for (run_index, run) in runs.iter().enumerate() {
            let cases = run.cases()?;
            self.has_checks |= cases.all().any(|case| case.is_checked());
            for (name, definition) in &cases.store.definitions {
                self.definitions.entry(*name).or_default().push(definition.clone());
                self.steps_before.insert(*name, cases.store.steps_before(*name));
            }
            let first_of_run = entries.len();
            self.add_entries(&mut entries, run, run_index, Some(&cases))?;
            if runs.len() > 1 {
                self.changed_graders.add_run(&entries[first_of_run..], &cases)?;
            }
        }
        Ok(entries)
    }

    /// Adds an entry for each trial of `run` to `entries`.
    fn add_entries(
        &mut self,
        entries: &mut Vec<Entry<'a>>,
        run: &'a Run,
        run_index: usize,
        cases: Option<&Cases>,
    ) -> Result<()> {
        let skipped = run.skipped();
        // Many trials share a case, and its content is hashed only once.
        let mut numbers_by_id = HashMap::new();
        let identities = cases.map(pooling::fixture_identities).unwrap_or_default();
        for trial in run.trials() {
            let operation = trial.arm.operation;
            let trial_cases = cases.map(|cases| cases.of(trial)).transpose()?;
            let mut numbers = Vec::new();
            for (index, id) in trial.cases.iter().enumerate() {
                let case = trial_cases.as_ref().map(|cases| cases[index]);
                let number = numbers_by_id.entry((operation, id));
                let files = case.and_then(|case| identities.get(case.files.as_ref()?)?.as_ref());
                numbers.push(*number.or_insert_with(|| self.case_number(operation, id, case, files)));
            }
            entries.push(Entry {
                run,
                run_index,
                trial,
                number: entries.len(),
                cases: numbers,
                row: run.scored(trial),
                has_graded_cases: trial_cases.iter().flatten().any(|case| case.is_graded()),
                faults: run.fault_endings(trial),
                skipped: skipped.contains(&*trial.id),
            });
        }
        Ok(())
    }

    /// The number of the case with this content. If the case could not be read, its id stands for its content.
    fn case_number(
        &mut self,
        operation: OperationName,
        id: &str,
        case: Option<&Case>,
        files: Option<&TreeId>,
    ) -> usize {
        let content = case.map_or(id.as_bytes().into(), |case| case.content_with(files));
        let hash = digest([operation.name().as_bytes(), &content]);
        *self.case_numbers.entry(hash).or_insert_with(|| {
            self.case_names.push(id.to_owned());
            self.case_names.len() - 1
        })
    }

    /// `duplicates` has the numbers of the entries that are to be left out.
    fn sort_into_arms(&mut self, entries: Vec<Entry<'a>>, duplicates: &HashSet<usize>) {
        self.duplicates = duplicates.len();
        let models = NamedModels::of(&entries);
        self.mixed_agents = models.mixes().map(|(agent, _)| agent).collect();
        let mut runs_seen = HashSet::new();
        for entry in entries.into_iter().filter(|entry| !duplicates.contains(&entry.number)) {
            if runs_seen.insert(entry.run_index) {
                self.runs.push(entry.run);
            }
            let arm = &entry.trial.arm;
            let step = self.steps_before.get(&arm.operation).copied().unwrap_or(0);
            let key = Key::new(arm, models.model_for(&entry), step);
            let arms = if arm.role() == Role::Negative { &mut self.negatives } else { &mut self.arms };
            arms.entry(key).or_default().push(entry);
        }
    }

    /// Every entry, with those of the negative requests last.
    pub fn all(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.arms.values().chain(self.negatives.values()).flatten()
    }

    /// The number of entries, among all of them, that meet `test`.
    pub fn count(&self, test: impl Fn(&Entry) -> bool) -> usize {
        self.all().filter(|entry| test(entry)).count()
    }

    /// Each arm's entries over all sizes.
    pub fn series(&self) -> BTreeMap<Series, Vec<&Entry<'a>>> {
        let mut series: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (key, entries) in &self.arms {
            series.entry(key.series()).or_default().extend(entries);
        }
        series
    }

    /// The key's arm over all sizes, and over all the models that answered for its agent within one run. A comparison
    /// that left out the trials of a fallback model could hide failures.
    pub fn whole_arm(&self, key: &Key) -> Series {
        let mut series = key.series();
        let agent = &mut series.setting.agent;
        if agent.name.as_deref().is_some_and(|name| self.mixed_agents.contains(name)) {
            agent.model = None;
        }
        series
    }

    /// `2 cases (such as "a")`, unless there are none.
    pub fn name_cases(&self, cases: &BTreeSet<usize>) -> Option<String> {
        let first = &self.case_names[*cases.first()?];
        let such_as = if cases.len() > 1 { "such as " } else { "" };
        Some(format!("{} ({such_as}{first:?})", count(cases.len(), "case")))
    }

    /// The heading of a column of passes.
    pub fn pass_word(&self) -> &'static str {
        if self.has_checks { "passed" } else { "exact" }
    }

    /// Every definition of an operation, built in or not.
    pub fn definitions_of(&self, operation: OperationName) -> impl Iterator<Item = &Definition> {
        let built_in: Option<&Definition> = operation.built_in().map(Definition::of);
        self.definitions.get(&operation).into_iter().flatten().chain(built_in)
    }

    pub fn labels(&self) -> Labels {
        Labels::new(self.arms.keys().map(|key| &key.setting))
    }

    pub fn labels_with_negatives(&self) -> Labels {
        Labels::new(self.arms.keys().chain(self.negatives.keys()).map(|key| &key.setting))
    }
}

/// The models that rows name, by the index of their run and the name of their agent.
pub struct NamedModels<'a>(BTreeMap<(usize, &'a Option<String>), BTreeSet<&'a str>>);

impl<'a> NamedModels<'a> {
    pub fn of<'b>(entries: impl IntoIterator<Item = &'b Entry<'a>>) -> Self
    where
        'a: 'b,
    {
        let mut models: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for entry in entries {
            if let Some(model) = entry.model() {
                models.entry((entry.run_index, &entry.trial.arm.agent)).or_default().insert(model);
            }
        }
        Self(models)
    }

    /// The agents for which several models answered within one run, with those models.
    pub fn mixes(&self) -> impl Iterator<Item = (&'a str, &BTreeSet<&'a str>)> {
        let mixes = self.0.iter().filter(|(_, models)| models.len() > 1);
        mixes.filter_map(|(&(_, agent), models)| Some((agent.as_deref()?, models)))
    }

    /// A row that names no model stays with its run's only one. Otherwise a trial that failed before it could name
    /// one would leave its arm, and flatter it.
    fn model_for(&self, entry: &Entry<'a>) -> Option<&'a str> {
        if let Some(model) = entry.model() {
            return Some(model);
        }
        let named = self.0.get(&(entry.run_index, &entry.trial.arm.agent))?;
        if named.len() == 1 { named.first().copied() } else { None }
    }
}
