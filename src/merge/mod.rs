//! Joins shards into the run that one machine would have made. It only reads them, and only adds to that run.

mod input;
mod rounds;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::experiment::names::{CASES_FILE, MANIFEST_FILE};
use crate::experiment::plan::{Cases, Plan, Trial};
use crate::experiment::shard::{Shard, assign};
use crate::judge::reuse::add_round;
use crate::record::copy;
use crate::record::reviews::bring_reviews;
use crate::record::{ConditionDifference, Machine, Manifest, Merged, Origin, Row, Run, Writer, check_free, timestamp};
use crate::trials::regrade::reassess;
use crate::util::durable::write_json;
use crate::util::encoding::read_text;
use crate::util::error::{Error, IoContext, Result};
use input::{HeldShard, MergeInput};

pub struct Joined {
    pub run: Run,
    /// The trials that gained rows.
    pub updated: usize,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
}

/// A shard that has trials left.
pub struct Gap {
    pub shard: Shard,
    /// Whether this merge or an earlier one has had it.
    pub seen: bool,
    /// The trials that are not known to have ended.
    pub open: Vec<String>,
}

/// The rows of one trial that the merged run does not have yet.
struct NewRows<'a> {
    trial: &'a Trial,
    input: &'a MergeInput,
    rows: &'a [Row],
}

/// Shards that do not fit together are refused before `out` changes. If a merge is cut short, the next one completes it.
pub fn merge(out: &Path, folders: &[PathBuf]) -> Result<Joined> {
    let mut notes = Vec::new();
    let mut inputs = open_shards(folders, &mut notes)?;
    let earlier = open_earlier(out)?;
    // An earlier merge is the first input, so that nothing which it holds can be replaced.
    let first_is_out = earlier.is_some();
    if first_is_out {
        inputs.insert(0, MergeInput::open(out)?);
        inputs[1].check_same_plan(&inputs[0])?;
    }
    let first = &inputs[0];
    let cases = first.run.cases()?;
    let merged = Merged { count: first.count, shards: origins(&inputs)? };
    let news = new_rows(&inputs, first_is_out, &cases)?;
    let rounds = rounds::finished_rounds(&inputs, first_is_out, &mut notes)?;

    let manifest = Manifest {
        created: earlier.as_ref().map_or_else(timestamp, |writer| writer.run.manifest.created.clone()),
        versions: shared(&merged, |machine| &machine.versions),
        environment: shared(&merged, |machine| &machine.environment),
        provisions: inputs.iter().flat_map(|input| input.run.manifest.provisions.clone()).collect(),
        // Each shard's are with its origin.
        shortcomings: Vec::new(),
        plan: Plan {
            skipped_cases: first.run.manifest.plan.skipped_cases.clone(),
            ..Plan::new(first.run.manifest.plan.suite.clone(), first.whole().into())
        },
        merged: Some(merged.clone()),
        ..first.run.manifest.clone()
    };
    let mut writer = match earlier {
        Some(mut writer) => {
            write_json(&out.join(MANIFEST_FILE), &manifest)?;
            writer.run.manifest = manifest;
            writer
        }
        None => {
            let rows = read_text(&first.run.folder.join(CASES_FILE))?;
            Writer::create(out, manifest, &cases, &[(CASES_FILE, &rows)])?
        }
    };
    for NewRows { trial, input, rows } in &news {
        copy::replace(input.run.trial_folder(trial).path(), writer.run.trial_folder(trial).path())?;
        for row in *rows {
            writer.append(row.clone())?;
        }
    }
    for round in &rounds {
        add_round(out, |staged| copy::replace(round, staged))?;
    }
    let all_trials = first.whole().iter().map(|trial| trial.id.as_str()).collect();
    for input in &inputs {
        bring_reviews(&input.run.folder, &all_trials, out)?;
    }
    for difference in ConditionDifference::all(&[writer.run.conditions()?]) {
        notes.push(format!("The shards differ in their {}; {MANIFEST_FILE} lists each.", difference.name));
    }
    Ok(Joined { gaps: gaps(&writer.run, &merged), run: writer.run, updated: news.len(), notes })
}

/// At least one input, and all of one plan. A folder in which no run has started is only noted.
fn open_shards(folders: &[PathBuf], notes: &mut Vec<String>) -> Result<Vec<MergeInput>> {
    let mut inputs = Vec::new();
    for folder in folders {
        if folder.is_dir() && check_free(folder).is_ok() {
            notes.push(format!("{} holds no run yet.", folder.display()));
            continue;
        }
        let mut input = MergeInput::open(folder)?;
        if let Some(first) = inputs.first() {
            input.check_same_plan(first)?;
            input.forget_whole();
        }
        inputs.push(input);
    }
    if inputs.is_empty() {
        return Err(Error::input("none of the folders holds a run; give those that `--shard` made"));
    }
    Ok(inputs)
}

fn new_rows<'a>(inputs: &'a [MergeInput], first_is_out: bool, cases: &Cases) -> Result<Vec<NewRows<'a>>> {
    let mut news = Vec::new();
    for trial in inputs[0].whole() {
        let input = latest(inputs, trial)?;
        let already_merged = if first_is_out { inputs[0].history(trial).len() } else { 0 };
        let rows = &input.history(trial)[already_merged..];
        if rows.is_empty() {
            continue;
        }
        // A folder that is still being copied from its machine can have a row without its files, which this refuses.
        if let Some(row) = input.run.scored(trial) {
            reassess(&input.run, cases, trial, row)?;
        }
        news.push(NewRows { trial, input, rows });
    }
    Ok(news)
}

/// The merged run that `out` holds, if any. Any other run is left as it is, without even a lock file.
fn open_earlier(out: &Path) -> Result<Option<Writer>> {
    if out.join(MANIFEST_FILE).exists() && Manifest::read(out)?.merged.is_some() {
        return Writer::open_now(out).map(Some);
    }
    check_free(out)?;
    let absolute = std::path::absolute(out).cannot("find", out)?;
    let nearest = absolute.ancestors().find_map(|folder| folder.canonicalize().ok()).unwrap_or_default();
    match nearest.ancestors().find(|folder| Manifest::read(folder).is_ok()) {
        Some(run) => {
            Err(Error::input(format!("{} is inside the run {}; choose another --out", out.display(), run.display())))
        }
        None => Ok(None),
    }
}

/// Where each shard's rows come from. Of two starts of one shard, only one may have any.
fn origins(inputs: &[MergeInput]) -> Result<BTreeMap<usize, Origin>> {
    let mut chosen: BTreeMap<usize, (&MergeInput, HeldShard)> = BTreeMap::new();
    for input in inputs {
        for shard in input.shards() {
            if let Some((other, known)) = chosen.get(&shard.index) {
                if known.has_rows && shard.has_rows && known.origin.created != shard.origin.created {
                    return Err(Error::input(format!(
                        "shard {} was run twice, for {} and for {}. Only one can count: leave one out, and choose \
                         another --out if that one is already merged",
                        Shard { index: shard.index, count: input.count },
                        other.name(),
                        input.name()
                    )));
                }
                let is_later_state = known.origin.created == shard.origin.created
                    && known.origin.resumed.len() < shard.origin.resumed.len();
                if !is_later_state && (known.has_rows || !shard.has_rows) {
                    continue;
                }
            }
            chosen.insert(shard.index, (input, shard));
        }
    }
    Ok(chosen.into_values().map(|(_, shard)| (shard.index, shard.origin)).collect())
}

/// The first input that has all of the trial's rows. Rows are only ever added, so every other has the start of them.
fn latest<'a>(inputs: &'a [MergeInput], trial: &Trial) -> Result<&'a MergeInput> {
    let mut latest = &inputs[0];
    for input in &inputs[1..] {
        if latest.history(trial).starts_with(input.history(trial)) {
            continue;
        }
        if !input.history(trial).starts_with(latest.history(trial)) {
            return Err(Error::input(format!(
                "{} and {} have different results for trial {}: a copy of its shard went on by itself. Only one can \
                 count: leave one out, and choose another --out if that one is already merged",
                latest.name(),
                input.name(),
                trial.id
            )));
        }
        latest = input;
    }
    Ok(latest)
}

/// Those of the `facts` that all shards have. Machines may differ, since each has every arm of its cases.
fn shared(merged: &Merged, facts: fn(&Machine) -> &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut of_each = merged.shards.values().map(|origin| facts(&origin.machine));
    let mut shared = of_each.next().cloned().unwrap_or_default();
    for other in of_each {
        shared.retain(|name, value| other.get(name) == Some(value));
    }
    shared
}

fn gaps(run: &Run, merged: &Merged) -> Vec<Gap> {
    let mut open: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for (trial, index) in run.trials().iter().zip(assign(run.trials(), merged.count)) {
        if run.settled(trial).is_none() {
            open.entry(index).or_default().push(trial.id.clone());
        }
    }
    let gap = |(index, open)| Gap {
        shard: Shard { index, count: merged.count },
        seen: merged.shards.contains_key(&index),
        open,
    };
    open.into_iter().map(gap).collect()
}
