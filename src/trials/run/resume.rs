//! Opens a run again, if it is the same run.

use std::path::Path;

use crate::experiment::names::MANIFEST_FILE;
use crate::experiment::plan::Cases;
use crate::record::{Change, Manifest, Run, RunKind, Writer};
use crate::sandbox::environment::INSTALLED;
use crate::util::error::{Error, Result};
use crate::util::progress::Progress;

/// Starts a run in `out`, or opens the one that is there if `manifest` describes it too.
pub fn open(out: &Path, manifest: Manifest, cases: &Cases, progress: &Progress) -> Result<Writer> {
    if !out.join(MANIFEST_FILE).exists() {
        return Writer::create_with_progress(out, manifest, cases, &[], progress);
    }
    let mut writer = Writer::open_now(out)?;
    writer.run.check_not_merged("resume")?;
    refuse_drift(&writer.run, &manifest, "choose another --out")?;
    if let Some(difference) = first_difference(&writer.run.manifest, &manifest) {
        return Err(Error::input(format!(
            "{} holds another plan: {difference}. Repeat the command that made it, or choose another --out",
            out.display()
        )));
    }
    if !writer.run.pending().is_empty() {
        writer.go_on_under(manifest)?;
    }
    Ok(writer)
}

/// Refuses to go on with `run` if its environment has been made anew, and has come out differently.
pub fn refuse_drift(run: &Run, wanted: &Manifest, way_to_start_again: &str) -> Result<()> {
    let Some(Change { key, old, new }) = run.manifest.first_mismatch(wanted) else { return Ok(()) };
    let Some(name) = key.strip_prefix(INSTALLED) else { return Ok(()) };
    let [old, new] = [old, new].map(|version| version.as_str().unwrap_or("absent").to_owned());
    Err(Error::input(format!(
        "the environment has drifted since {} began: {name} was {old} and is now {new}. To start again, \
         {way_to_start_again}; and pin the versions, so that this does not recur",
        run.folder.display()
    )))
}

fn first_difference(saved: &Manifest, wanted: &Manifest) -> Option<String> {
    if saved.kind != RunKind::Run {
        return Some(format!("it was made by `{}`", saved.kind));
    }
    if saved.plan.shard() != wanted.plan.shard() {
        return Some(format!("it is {}, not {}", part_name(saved), part_name(wanted)));
    }
    if let Some(Change { key, old, new }) = saved.first_mismatch(wanted) {
        return Some(format!("{key} was {old} and is now {new}"));
    }
    if saved.plan.trials != wanted.plan.trials || saved.plan.part_of != wanted.plan.part_of {
        return Some("its trials differ".into());
    }
    None
}

fn part_name(manifest: &Manifest) -> String {
    match manifest.plan.shard() {
        Some(shard) => format!("shard {shard}"),
        None => "the whole plan".into(),
    }
}
