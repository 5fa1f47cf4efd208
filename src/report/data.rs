//! The trials of one or several runs, sorted into arms, each trial once.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::json;

use super::key::{Key, Labels, Series};
use crate::contract::grade::Grade;
use crate::experiment::operation::{Definition, OperationName};
use crate::experiment::plan::{Cases, Trial};
use crate::experiment::request::Role;
use crate::experiment::shard::Shard;
use crate::grading::Source;
use crate::record::{Row, Run};
use crate::report::stats::rate::Observation;
use crate::util::error::{Error, Result};
use crate::util::hash::digest;
use crate::util::text::count;

/// A planned trial and what became of it.
pub struct Entry<'a> {
    pub run: &'a Run,
    /// The run's place in the list that was given.
    pub source: usize,
    pub trial: &'a Trial,
    /// Unique among all entries.
    pub number: usize,
    /// Indexes into `Data::case_names`.
    pub cases: Vec<usize>,
    pub row: Option<&'a Row>,
    pub faults: usize,
    pub skipped: bool,
}

impl Entry<'_> {
    pub fn is_pending(&self) -> bool {
        self.row.is_none() && !self.skipped
    }

    pub fn out_of_room(&self) -> bool {
        self.row.is_some_and(|row| row.ending.is_out_of_room())
    }

    /// Each scored case with its grade.
    pub fn grades(&self) -> impl Iterator<Item = (usize, Grade)> {
        self.cases.iter().copied().zip(self.row.into_iter().flat_map(|row| &row.cases).map(|result| result.grade()))
    }

    pub fn ungraded(&self) -> usize {
        self.grades().filter(|(_, grade)| *grade == Grade::Ungraded).count()
    }

    /// The row of a trial on which an agent worked.
    pub fn attempt(&self) -> Option<&Row> {
        self.row.filter(|row| row.was_attempted())
    }

    /// Whether this is `other` again, in a copy of its run or in a merged one.
    fn repeats(&self, other: &Self) -> bool {
        let (own, others) = (&self.run.manifest, &other.run.manifest);
        let timed = self.row.is_some_and(|row| row.timing.is_some());
        self.trial == other.trial
            && self.cases == other.cases
            && self.row == other.row
            && (timed || own.shares_origin(others))
    }
}

/// The scores of `entries`, given which grades pass. What is ungraded has none.
pub fn scores_by<'a>(passes: fn(Grade) -> bool, entries: impl IntoIterator<Item = &'a Entry<'a>>) -> Vec<Observation> {
    let of_entry = |entry: &'a Entry| {
        let graded = entry.grades().filter(|(_, grade)| *grade != Grade::Ungraded);
        graded.map(move |(case, grade)| Observation { case, trial: entry.number, passed: passes(grade) })
    };
    entries.into_iter().flat_map(of_entry).collect()
}

pub fn scores<'a>(entries: impl IntoIterator<Item = &'a Entry<'a>>) -> Vec<Observation> {
    scores_by(Grade::is_pass, entries)
}

pub type Arms<'a> = BTreeMap<Key, Vec<Entry<'a>>>;

#[derive(Default)]
pub struct Data<'a> {
    /// The runs that added a trial.
    pub runs: Vec<&'a Run>,
    pub arms: Arms<'a>,
    /// The arms whose request should load no skill.
    pub negatives: Arms<'a>,
    /// One for each distinct input.
    pub case_names: Vec<String>,
    /// Trials that were given more than once.
    pub duplicates: usize,
    /// The shards among the runs, if their plans have trials that none of the runs has, and how many those are.
    pub part: Option<(Vec<Shard>, usize)>,
    /// Each form in which the runs define an author's operation.
    pub definitions: BTreeMap<OperationName, Vec<Definition>>,
    /// The cases, by number, that the runs give different expected answers or checks.
    pub graded_differently: BTreeSet<usize>,
    /// And those that they give different criteria.
    pub judged_differently: BTreeSet<usize>,
    /// Whether any case has a check, so that a pass need not be an exact answer.
    has_checks: bool,
    steps_before: HashMap<OperationName, usize>,
    case_numbers: HashMap<[u8; 32], usize>,
}

impl<'a> Data<'a> {
    /// Cases are the same if their inputs are, whatever their ids.
    pub fn gather(runs: &'a [Run]) -> Result<Self> {
        for (run, earlier) in
            runs.iter().enumerate().flat_map(|(index, run)| runs[..index].iter().map(move |earlier| (run, earlier)))
        {
            let differs = || {
                let theirs: HashMap<_, _> = earlier.trials().iter().map(|trial| (&trial.id, trial)).collect();
                let mut shared = run.trials().iter().filter(|trial| theirs.get(&trial.id) == Some(trial));
                shared.any(|trial| run.scored(trial) != earlier.scored(trial))
            };
            if run.manifest.shares_origin(&earlier.manifest) && differs() {
                let (one, other) = (earlier.folder.display(), run.folder.display());
                return Err(Error::input(format!(
                    "{one} and {other} are two states of one run; give only the later one"
                )));
            }
        }
        check_one_version(runs)?;
        Ok(Self { part: part(runs), ..Self::read(runs, first_sightings)? })
    }

    /// For comparing runs, where a trial that is in both counts in both.
    pub fn gather_apart(runs: &'a [Run]) -> Result<Self> {
        Self::read(runs, |entries| vec![true; entries.len()])
    }

    fn read(runs: &'a [Run], choose: fn(&[Entry]) -> Vec<bool>) -> Result<Self> {
        let (mut data, mut entries) = (Self::default(), Vec::new());
        let mut first_standards = HashMap::new();
        for (source, run) in runs.iter().enumerate() {
            let cases = run.cases()?;
            data.has_checks |= cases.all().any(|case| case.check().is_some());
            for (name, definition) in &cases.store.definitions {
                data.definitions.entry(*name).or_default().push(definition.clone());
                data.steps_before.insert(*name, cases.store.steps_before(*name));
            }
            let own = data.entries(run, source, Some(&cases))?;
            if runs.len() > 1 {
                for (case, standards) in standards(&own, &cases)? {
                    let first = first_standards.entry(case).or_insert_with(|| standards.clone());
                    data.graded_differently.extend((first.grading != standards.grading).then_some(case));
                    data.judged_differently.extend((first.criteria != standards.criteria).then_some(case));
                }
            }
            entries.extend(own);
        }
        data.sort(choose(&entries), entries);
        Ok(data)
    }

    /// For progress tables, which tell cases apart by id if the inputs cannot be read.
    pub fn of_run(run: &'a Run) -> Self {
        Self::gather(std::slice::from_ref(run)).unwrap_or_else(|_| {
            let mut data = Self::default();
            let entries = data.entries(run, 0, None).expect("only inputs can be missing");
            data.sort(first_sightings(&entries), entries);
            data
        })
    }

    fn entries(&mut self, run: &'a Run, source: usize, inputs: Option<&Cases>) -> Result<Vec<Entry<'a>>> {
        let skipped = run.skipped();
        let mut known = HashMap::new();
        let mut entries = Vec::new();
        for trial in run.trials() {
            let inputs = inputs.map(|inputs| inputs.of(trial)).transpose()?;
            let operation = trial.arm.operation;
            let number = |(index, id): (usize, &'a String)| {
                let content = || inputs.as_ref().map_or(id.as_bytes().into(), |inputs| inputs[index].content());
                let find = || self.case_number(id, digest([operation.name().as_bytes(), &content()]));
                *known.entry((operation, id)).or_insert_with(find)
            };
            let cases = trial.cases.iter().enumerate().map(number).collect();
            let (row, faults, skipped) = (run.scored(trial), run.faults(trial), skipped.contains(&*trial.id));
            entries.push(Entry { run, source, trial, number: 0, cases, row, faults, skipped });
        }
        Ok(entries)
    }

    fn case_number(&mut self, id: &str, content: [u8; 32]) -> usize {
        *self.case_numbers.entry(content).or_insert_with(|| {
            self.case_names.push(id.to_owned());
            self.case_names.len() - 1
        })
    }

    fn sort(&mut self, fresh: Vec<bool>, entries: Vec<Entry<'a>>) {
        let models = models(&entries);
        let mut last_source = None;
        for (number, (entry, fresh)) in entries.into_iter().zip(fresh).enumerate() {
            if !fresh {
                self.duplicates += 1;
                continue;
            }
            if last_source.replace(entry.source) != Some(entry.source) {
                self.runs.push(entry.run);
            }
            // A row that names no model stays with its run's only one. Otherwise a trial that failed
            // before it could name one would leave its arm, and flatter it.
            let arm = &entry.trial.arm;
            let only = models.get(&(entry.source, &arm.agent)).filter(|all| all.len() == 1).and_then(BTreeSet::first);
            let model = entry.row.and_then(|row| row.model.as_deref()).or(only.copied());
            let step = self.steps_before.get(&arm.operation).copied().unwrap_or(0);
            let arms = if arm.role() == Role::Negative { &mut self.negatives } else { &mut self.arms };
            arms.entry(Key::new(arm, model, step)).or_default().push(Entry { number, ..entry });
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.arms.values().chain(self.negatives.values()).flatten()
    }

    /// `2 cases (such as "a")`, unless there are none.
    pub fn name_cases(&self, cases: &BTreeSet<usize>) -> Option<String> {
        let such_as = if cases.len() > 1 { "such as " } else { "" };
        Some(format!("{} ({such_as}{:?})", count(cases.len(), "case"), self.case_names[*cases.first()?]))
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

    /// Each arm's entries over all sizes.
    pub fn series(&self) -> BTreeMap<Series, Vec<&Entry<'a>>> {
        let mut series: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.arms.iter().for_each(|(key, entries)| series.entry(key.series()).or_default().extend(entries));
        series
    }
}

/// What one run holds a case to, as hashes. Several of its cases may have one input.
#[derive(Clone, Default)]
struct Standards {
    grading: BTreeSet<[u8; 32]>,
    criteria: BTreeSet<[u8; 32]>,
}

/// By the numbers of the cases.
fn standards(entries: &[Entry], cases: &Cases) -> Result<HashMap<usize, Standards>> {
    let (mut all, mut seen) = (HashMap::<_, Standards>::new(), HashSet::new());
    for entry in entries.iter().filter(|entry| seen.insert((entry.trial.arm.operation, &entry.trial.cases))) {
        for (number, case) in entry.cases.iter().zip(cases.of(entry.trial)?) {
            let standards = all.entry(*number).or_default();
            standards.grading.insert(digest([json!(Vec::from_iter(case.graders_by(Source::Program))).to_string()]));
            standards.criteria.insert(digest([json!(Vec::from_iter(case.graders_by(Source::Model))).to_string()]));
        }
    }
    Ok(all)
}

/// An author's skill is what is measured, so a rate over two versions of it would be true of neither.
fn check_one_version(runs: &[Run]) -> Result<()> {
    let mut first = HashMap::new();
    for run in runs.iter().filter(|run| runs.len() > 1 && run.manifest.hashes.operations.is_some()) {
        let (store, trials) = (run.cases()?.store, run.trials().iter());
        for (operation, mode) in BTreeSet::from_iter(trials.map(|trial| (trial.arm.operation, trial.arm.mode))) {
            let Some(skill) = store.definition(operation)?.skills.get(&mode) else { continue };
            let (known, earlier) = first.entry((operation, mode)).or_insert((skill.clone(), run));
            if known != skill {
                let (one, other) = (earlier.folder.display(), run.folder.display());
                return Err(Error::input(format!(
                    "{one} and {other} gave {operation} different skills in the mode {mode}, and no rate holds for \
                     both; report each alone, or use `compare`"
                )));
            }
        }
    }
    Ok(())
}

fn part(runs: &[Run]) -> Option<(Vec<Shard>, usize)> {
    let wholes: Vec<_> = runs.iter().filter_map(|run| run.manifest.plan.part_of.as_ref()).collect();
    let mut absent: HashSet<_> = wholes.iter().flat_map(|whole| &whole.trials).map(|trial| &trial.id).collect();
    runs.iter().flat_map(Run::trials).for_each(|trial| _ = absent.remove(&trial.id));
    (!absent.is_empty()).then(|| (wholes.iter().map(|whole| whole.shard).collect(), absent.len()))
}

/// The models that each run's rows name, for each agent.
fn models<'a>(entries: &[Entry<'a>]) -> HashMap<(usize, &'a Option<String>), BTreeSet<&'a str>> {
    let mut models: HashMap<_, BTreeSet<_>> = HashMap::new();
    for entry in entries {
        let model = entry.row.and_then(|row| row.model.as_deref());
        models.entry((entry.source, &entry.trial.arm.agent)).or_default().extend(model);
    }
    models
}

fn first_sightings(entries: &[Entry]) -> Vec<bool> {
    let mut seen: HashMap<&str, Vec<&Entry>> = HashMap::new();
    let mut fresh = Vec::new();
    for entry in entries {
        let earlier = seen.entry(&entry.trial.id).or_default();
        fresh.push(!earlier.iter().any(|other| entry.repeats(other)));
        earlier.push(entry);
    }
    fresh
}
