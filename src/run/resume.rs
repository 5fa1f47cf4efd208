//! Opens a run again, if it is the same run, and clears up after one that was killed.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::error::{Error, IoContext, Result};
use crate::plan::Cases;
use crate::record::{Kind, MANIFEST_FILE, Manifest, Writer, first_change};
use crate::workspace;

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
    let change = (saved.kind != Kind::Run).then(|| format!("it was made by `{}`", saved.kind));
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
        Some(change) => Err(Error::new(format!(
            "{} holds another plan: {change}. Repeat the command that made it, or choose another --out",
            out.display()
        ))),
    }
}

/// What a run needs only while it runs: the workspaces' root, and some disk set aside.
pub struct Scratch {
    root: PathBuf,
    note: PathBuf,
    reserve: PathBuf,
}

impl Scratch {
    pub fn new(out: &Path, workspaces: &Path, jobs: usize) -> Result<Self> {
        const RESERVE_PER_JOB: usize = 512 << 10;
        let (note, reserve) = (out.join(".workspaces"), out.join(".reserve"));
        // A run's folder can come from anywhere, so it may name only a root that points back at it.
        if let Ok(old) = fs::read_to_string(&note).map(PathBuf::from)
            && old.join(".run").read_link().ok() == Some(out.canonicalize().cannot("find", out)?)
        {
            workspace::remove(&old)?;
        }
        let this = Self { root: workspace::new_root(workspaces)?.keep(), note, reserve };
        let block = vec![1; RESERVE_PER_JOB];
        let fill = |mut file: fs::File| (0..jobs).try_for_each(|_| std::io::Write::write_all(&mut file, &block));
        out.canonicalize()
            .and_then(|out| std::os::unix::fs::symlink(out, this.root.join(".run")))
            .and_then(|()| fs::write(&this.note, this.root.as_os_str().as_encoded_bytes()))
            .and_then(|()| fs::File::create(&this.reserve))
            .and_then(fill)
            .cannot("set aside room in", out)?;
        Ok(this)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn release_reserve(&self) {
        let _ = fs::remove_file(&self.reserve);
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.release_reserve();
        if workspace::remove(&self.root).is_ok() {
            let _ = fs::remove_file(&self.note);
        }
    }
}
