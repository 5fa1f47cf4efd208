//! Has a model write `doc-only`, by putting what a skill's scripts do into the pages that speak of them.

use std::path::Path;

use super::leftovers::leftover_code;
use crate::author::run_series::{Assignment, Errand, RunSeries};
use crate::experiment::names::SKILL_FILE;
use crate::experiment::operation::HarnessJob;
use crate::experiment::skills::Skill;
use crate::experiment::skills::markdown::split_front_matter;
use crate::judge::workspace::{inert, inert_path};
use crate::load::packagings::scripts::{script_paths, without_scripts};
use crate::load::packagings::{OrWhyNot, Provenance, first_named_in};
use crate::trials::run::Ended;
use crate::util::encoding::{decode, decode_lossy};
use crate::util::error::Result;
use crate::util::hash::hash_text;
use crate::util::tree::{File, Tree};
use crate::workspace::Task;

const ANSWER_FILE: &str = "page.md";
const SKILL_FOLDER: &str = "skill";
/// The parameters that hold the path of the page in the workspace, and the scripts' paths in the skill, one a line.
const PAGE: &str = "page";
const SCRIPTS: &str = "scripts";

/// The skill without its scripts. Its run is kept in `runs`, so the model is asked only once about one version.
pub fn write(skill: &Skill, writer: &mut RunSeries, runs: &Path) -> Result<OrWhyNot<(Tree, Provenance)>> {
    let agent = writer.agent();
    let source = skill.files.hash();
    let folder = runs.join(&hash_text(&format!("{agent} {source}"))[..8]);
    let Ended { run, stopped, .. } = writer.ask(errand(skill), &folder)?;
    if let Some(trial) = run.pending().first() {
        let fault = run.fault_reasons(trial).last().map(|reason| format!("for {}, {reason}", trial.cases[0]));
        return Ok(Err(fault.or(stopped).unwrap_or_default()));
    }

    let mut files = without_scripts(skill);
    for trial in run.trials() {
        let path = &trial.cases[0];
        let written = decode_lossy(&run.left_file(trial, ANSWER_FILE).unwrap_or_default());
        // The description decides whether a skill is loaded, and must be the same in every packaging.
        let original = skill.files.text_of(path);
        let front_matter = &original[..original.len() - split_front_matter(&original).1.len()];
        files.insert(path.clone(), File::plain(format!("{front_matter}{}", split_front_matter(&written).1)));
    }
    Ok(Ok((files, Provenance::new(agent, source))))
}

fn errand(skill: &Skill) -> Errand {
    let scripts = script_paths(skill);
    let listed: String = scripts.iter().map(|path| format!("\n{path}")).collect();
    let mut assignments = Vec::new();
    for path in skill.files.keys().filter(|path| path.ends_with(".md")) {
        if path == SKILL_FILE || first_named_in(&skill.files.text_of(path), &scripts).is_some() {
            let parameters = [(PAGE.into(), staged_path(path)), (SCRIPTS.into(), listed.clone())].into();
            assignments.push(Assignment { id: path.clone(), files: inert(SKILL_FOLDER, &skill.files), parameters });
        }
    }
    Errand {
        job: HarnessJob::WriteProse,
        request: include_str!("../../../templates/pack/prose.md").into(),
        answer_file: ANSWER_FILE,
        validator: validate,
        assignments,
    }
}

fn staged_path(path: &str) -> String {
    format!("{SKILL_FOLDER}/{}", inert_path(path.as_ref()))
}

fn validate(task: &Task, answer: &[u8]) -> std::result::Result<(), String> {
    let page = decode(answer).ok_or("is not text")?;
    let (_, body) = split_front_matter(&page);
    if body.trim().is_empty() {
        return Err("is empty".into());
    }
    let files = task.fixture();
    let paths = task.parameter(SCRIPTS).unwrap_or_default().lines().filter(|path| !path.is_empty());
    let scripts: Vec<_> = paths.map(|path| (path, files.text_of(&staged_path(path)).into_owned())).collect();
    let original = files.text_of(task.parameter(PAGE).unwrap_or_default());
    leftover_code(body, &original, &scripts).map_or(Ok(()), Err)
}
