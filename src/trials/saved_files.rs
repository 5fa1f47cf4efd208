//! Lets a run that has started go on with the files that it saved, where those on the disk are the same but read
//! differently.
//!
//! Release 0.1.0 made copies of links, knew two modes, dropped empty folders and histories, and left out less.

use std::collections::BTreeMap;
use std::path::Path;

use crate::experiment::names::{GIT_FOLDER, MANIFEST_FILE, RUN_MARKER};
use crate::experiment::operation::FileStore;
use crate::experiment::plan::{Cases, Planned};
use crate::experiment::suite::Suite;
use crate::grading::Grader;
use crate::load::files::is_in_history;
use crate::process::programs::Programs;
use crate::record::{Manifest, wire};
use crate::util::error::Result;
use crate::util::tree::{Tree, TreeId, folders_above};
use crate::workspace::Stager;

/// `planned` with the files of the run in `folder`. It is `None` if there is no such run, if it has the very same
/// files, or if the author has changed them.
pub fn with_saved_files(planned: &Planned, folder: &Path) -> Option<Planned> {
    if planned.cases.store.trees.is_empty() {
        return None;
    }
    let manifest = Manifest::read(folder).ok()?;
    if manifest.plan.trials != planned.plan.trials
        || manifest.hashes.operations == wire::operations::hash(&planned.cases.store)
    {
        return None;
    }
    let saved = wire::operations::load(folder, manifest.hashes.operations.as_ref()?).ok()?.trees;
    let is_same = if folder.join(RUN_MARKER).exists() { is_same_but_for_index } else { was_read_as };

    let mut saved_ids = BTreeMap::new();
    for (id, tree) in &planned.cases.store.trees {
        let saved_id = if saved.contains_key(id) {
            Some(id)
        } else if let Some((saved_id, _)) = saved.iter().find(|(_, saved)| is_same(tree, saved)) {
            Some(saved_id)
        } else if is_same(tree, &Tree::default()) {
            None
        } else {
            return None;
        };
        saved_ids.insert(id.clone(), saved_id.cloned());
    }
    let started = with_trees(planned, saved, &saved_ids);
    (wire::operations::hash(&started.cases.store) == manifest.hashes.operations).then_some(started)
}

/// A stager that gives the built-in skills and the library's as the run in `folder` had them, if there is such a run.
/// It saved only their hashes.
pub fn stager_as_started(suite: &Suite, store: &FileStore, programs: &Programs, folder: &Path) -> Result<Stager> {
    let Ok(manifest) = Manifest::read(folder) else { return Stager::new(suite, store, programs) };
    let mut stager = Stager::with_wording(suite, store, manifest.wording, programs)?;
    for (label, skill) in stager.library_mut() {
        if let Some(saved) = manifest.hashes.skills.get(&label)
            && *saved != skill.files.hash()
            && let plain = skill.files.as_plain_files()
            && *saved == plain.hash()
        {
            skill.files = plain;
        }
    }
    Ok(stager)
}

/// Git rewrites its index when it is only asked for a status.
fn is_same_but_for_index(tree: &Tree, saved: &Tree) -> bool {
    let index = Path::new(GIT_FOLDER).join("index");
    let without_index = |tree: &Tree| {
        let mut tree = tree.clone();
        tree.retain(|path, _| !Path::new(path).ends_with(&index));
        tree
    };
    without_index(tree) == without_index(saved)
}

/// Whether release 0.1.0 gave `saved` for the folder that now gives `tree`.
fn was_read_as(tree: &Tree, saved: &Tree) -> bool {
    let has_all_saved = saved.iter().all(|(path, old)| match tree.open(path) {
        Some(file) => file.bytes == old.bytes && file.mode.is_executable() == old.mode.is_executable(),
        None => tree.resolve(path).is_some_and(|path| tree.why_left_out(&path).is_some()),
    });
    let was_taken_for_run =
        |folder: &str| tree.contains_key(&format!("{folder}/{MANIFEST_FILE}")) && !saved.has(folder);
    let was_dropped = |path: &str| is_in_history(path) || folders_above(path).any(was_taken_for_run);
    has_all_saved && tree.keys().all(|path| saved.contains_key(path) || was_dropped(path))
}

/// A copy of `planned` that has other `trees`. `new_ids` says which takes the place of each.
fn with_trees(planned: &Planned, trees: BTreeMap<TreeId, Tree>, new_ids: &BTreeMap<TreeId, Option<TreeId>>) -> Planned {
    let replace = |id: &mut Option<TreeId>| *id = id.as_ref().and_then(|id| new_ids[id].clone());

    let mut definitions = planned.cases.store.definitions.clone();
    for id in definitions.values_mut().flat_map(|definition| definition.skills.values_mut()) {
        if let Some(new_id) = &new_ids[id] {
            *id = new_id.clone();
        }
    }
    let mut cases: Vec<_> = planned.cases.all().cloned().collect();
    for case in &mut cases {
        replace(&mut case.files);
        for grader in &mut case.graders {
            if let Grader::Check(check) = grader {
                replace(&mut check.files);
            }
        }
    }
    let mut proofs = planned.proofs.clone();
    for proof in &mut proofs {
        replace(&mut proof.check.files);
    }
    let cases =
        Cases::new(cases, FileStore { definitions, trees, environment: planned.cases.store.environment.clone() });
    Planned { plan: planned.plan.clone(), cases, left_out: planned.left_out, proofs }
}
