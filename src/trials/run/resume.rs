//! Opens a run again, if it is the same run.

use std::path::Path;

use serde_json::{Value, json};

use crate::experiment::names::MANIFEST_FILE;
use crate::experiment::plan::Cases;
use crate::record::{Manifest, RunKind, Writer, first_change};
use crate::util::error::{Error, Result};

pub fn open(out: &Path, manifest: Manifest, cases: &Cases) -> Result<Writer> {
    if !out.join(MANIFEST_FILE).exists() {
        return Writer::create(out, manifest, cases, &[]);
    }
    let writer = Writer::open_now(out)?;
    writer.run.check_not_merged("resume")?;
    let saved = &writer.run.manifest;
    let changed = |old: Value, new: Value| {
        first_change(&old, &new).map(|(key, old, new)| format!("{key} was {old} and is now {new}"))
    };
    let part = |run: &Manifest| run.plan.shard().map_or("the whole plan".into(), |shard| format!("shard {shard}"));
    let change = (saved.kind != RunKind::Run).then(|| format!("it was made by `{}`", saved.kind));
    let change = change
        .or_else(|| (part(saved) != part(&manifest)).then(|| format!("it is {}, not {}", part(saved), part(&manifest))))
        .or_else(|| changed(json!(saved.plan.suite), json!(manifest.plan.suite)))
        .or_else(|| changed(saved.conditions(), manifest.conditions()))
        .or_else(|| {
            (saved.plan.trials != manifest.plan.trials || saved.plan.part_of != manifest.plan.part_of)
                .then(|| "its trials differ".into())
        });
    match change {
        None => Ok(writer),
        Some(change) => Err(Error::input(format!(
            "{} holds another plan: {change}. Repeat the command that made it, or choose another --out",
            out.display()
        ))),
    }
}
