//! Joins shards into the run that one machine would have made. It only reads them, and only adds to that run.

mod copy;
mod input;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::experiment::names::{CASES_FILE, MANIFEST_FILE};
use crate::experiment::plan::{Plan, Trial};
use crate::experiment::shard::{Shard, assign};
use crate::record::{Manifest, Merged, Origin, Run, Writer, check_free, timestamp};
use crate::trials::regrade::reassess;
use crate::util::durable::write_json;
use crate::util::encoding::read_text;
use crate::util::error::{Error, IoContext, Result};
use input::MergeInput;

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

/// Shards that do not fit together are refused before `out` changes. If a merge is cut short, the next one completes it.
pub fn merge(out: &Path, folders: &[PathBuf]) -> Result<Joined> {
    let (mut sources, mut notes) = (Vec::new(), Vec::new());
    for folder in folders {
        if folder.is_dir() && check_free(folder).is_ok() {
            notes.push(format!("{} holds no run yet.", folder.display()));
        } else {
            let mut source = MergeInput::open(folder)?;
            if let Some(first) = sources.first() {
                source.check_same_plan(first)?;
                source.forget_whole();
            }
            sources.push(source);
        }
    }
    if sources.is_empty() {
        return Err(Error::input("none of the folders holds a run; give those that `--shard` made"));
    }
    let earlier = open_earlier(out)?;
    if earlier.is_some() {
        sources.insert(0, MergeInput::open(out)?);
        sources[1].check_same_plan(&sources[0])?;
    }
    let first = &sources[0];
    let (cases, merged) = (first.run.cases()?, Merged { count: first.count, shards: origins(&sources)? });

    let mut news = Vec::new();
    for trial in first.whole() {
        let (source, had) = (latest(&sources, trial)?, if earlier.is_some() { first.history(trial).len() } else { 0 });
        let rows = &source.history(trial)[had..];
        if !rows.is_empty() {
            // A folder that is still being copied from its machine can have a row without its files.
            source.run.scored(trial).map(|row| reassess(&source.run, &cases, trial, row)).transpose()?;
            news.push((trial, source, rows));
        }
    }
    let rounds = copy::finished_rounds(&sources, usize::from(earlier.is_some()), &mut notes)?;

    let mut manifest = Manifest {
        created: earlier.as_ref().map_or_else(timestamp, |writer| writer.run.manifest.created.clone()),
        plan: Plan::new(first.run.manifest.plan.suite.clone(), first.whole().into()),
        merged: Some(merged.clone()),
        ..first.run.manifest.clone()
    };
    manifest.versions = shared_versions(&merged, &mut notes);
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
    for (trial, source, rows) in &news {
        copy::replace(source.run.trial_folder(trial).path(), writer.run.trial_folder(trial).path())?;
        rows.iter().try_for_each(|row| writer.append(row.clone()))?;
    }
    rounds.iter().try_for_each(|round| copy::add_round(round, out))?;
    Ok(Joined { gaps: gaps(&writer.run, &merged), run: writer.run, updated: news.len(), notes })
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
fn origins(sources: &[MergeInput]) -> Result<BTreeMap<usize, Origin>> {
    let mut all: BTreeMap<usize, (&MergeInput, Origin, bool)> = BTreeMap::new();
    for source in sources {
        for (index, origin, has_rows) in source.origins() {
            match all.get(&index) {
                Some((other, known, true)) if has_rows && known.created != origin.created => {
                    return Err(Error::input(format!(
                        "shard {} was run twice, for {} and for {}. Only one can count: leave one out, and choose \
                         another --out if that one is already merged",
                        Shard { index, count: source.count },
                        other.name(),
                        source.name()
                    )));
                }
                Some((.., had_rows)) if *had_rows || !has_rows => {}
                _ => _ = all.insert(index, (source, origin, has_rows)),
            }
        }
    }
    Ok(all.into_iter().map(|(index, (_, origin, _))| (index, origin)).collect())
}

/// The first source that has all of the trial's rows. Rows are only ever added, so every other has the start of them.
fn latest<'a>(sources: &'a [MergeInput], trial: &Trial) -> Result<&'a MergeInput> {
    sources[1..].iter().try_fold(&sources[0], |best, source| match (best.history(trial), source.history(trial)) {
        (known, rows) if known.starts_with(rows) => Ok(best),
        (known, rows) if rows.starts_with(known) => Ok(source),
        _ => Err(Error::input(format!(
            "{} and {} have different results for trial {}: a copy of its shard went on by itself. Only one can \
             count: leave one out, and choose another --out if that one is already merged",
            best.name(),
            source.name(),
            trial.id
        ))),
    })
}

/// The versions that all shards have. Machines may differ, since each has every arm of its cases.
fn shared_versions(merged: &Merged, notes: &mut Vec<String>) -> BTreeMap<String, String> {
    let all = || merged.shards.values().map(|origin| &origin.versions);
    let mut shared: BTreeMap<_, _> = all().flatten().map(|(name, version)| (name.clone(), version.clone())).collect();
    shared.retain(|name, version| {
        let is_shared = all().all(|versions| versions.get(name) == Some(version));
        notes.extend((!is_shared).then(|| format!("The shards differ in their {name}; {MANIFEST_FILE} lists each.")));
        is_shared
    });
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
