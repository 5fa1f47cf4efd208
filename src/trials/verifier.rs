//! Runs a Harbor task's verifier, and its solution, as Harbor does: in the container itself.

use serde_json::Value;

use super::checker::run_check_command;
use crate::experiment::environment::Container;
use crate::experiment::names::{SOLUTION_FOLDER, SOLUTION_START, TESTS_FOLDER};
use crate::experiment::operation::FileStore;
use crate::grading::kinds::check::{Check, CheckResult};
use crate::process::Finished;
use crate::sandbox::Cell;
use crate::util::error::{Error, Result};
use crate::util::text::clip;
use crate::util::tree::Tree;
use crate::workspace::Task;

const BRIEF_SECONDS: f64 = 60.0;
/// A reward that the agent wrote must not count.
const CLEAR: &str = r#"rm -rf -- "$1" /logs/verifier && mkdir -p /logs/verifier"#;
const READ_REWARD: &str = "cat /logs/verifier/reward.json 2>/dev/null || cat /logs/verifier/reward.txt";

/// Puts the task's own skills where its Dockerfile would have had them. Returns those places that are in the
/// workspace, by their paths there.
pub fn place_skills(cell: &Cell, container: &Container, task: &Task) -> Result<Vec<String>> {
    cell.run("mkdir -p /logs/agent /logs/artifacts /logs/verifier", &[], b"", BRIEF_SECONDS)?;
    let mut skills = Tree::default();
    for skill in task.skills.iter().filter(|skill| task.measured_skills().contains(&skill.name.as_str())) {
        skills.lay_over(skill.files.clone().moved_into(&skill.name));
    }
    let mut in_workspace = Vec::new();
    for place in container.skill_places.iter().map(|place| cell.workspace().join(place)) {
        cell.put(&skills, &place)?;
        let Ok(within) = place.strip_prefix(cell.workspace()) else { continue };
        in_workspace.extend(task.measured_skills().iter().map(|name| within.join(name).to_string_lossy().into_owned()));
    }
    Ok(in_workspace)
}

pub fn solve(cell: &Cell, solution: &Tree, seconds: f64) -> Result<Finished> {
    cell.put(solution, SOLUTION_FOLDER.as_ref())?;
    cell.shell(&format!("bash {SOLUTION_FOLDER}/{SOLUTION_START}"), seconds)
}

/// What the agent has left running goes on meanwhile. No reward is an error, and not a zero.
pub fn verify(cell: &Cell, check: &Check, store: &FileStore, seconds: f64) -> Result<CheckResult> {
    let cleared = cell.run(CLEAR, &[TESTS_FOLDER], b"", BRIEF_SECONDS)?;
    if !cleared.has_succeeded() {
        return Err(Error::environment(format!("there is no place for the tests: {}", cleared.complaint())));
    }
    cell.put(store.tree(&check.files), TESTS_FOLDER.as_ref())?;
    let result = run_check_command(cell, check, b"", seconds)?;

    let written = cell.run(READ_REWARD, &[], b"", BRIEF_SECONDS)?;
    let text = String::from_utf8_lossy(&written.stdout);
    let problem = match reward_in(&text) {
        Some(reward) => return Ok(CheckResult { reward: Some(reward), ..result }),
        None if written.has_succeeded() => format!("gave {:?}, and not one reward from 0 to 1", clip(text.trim(), 100)),
        None => "wrote no reward in /logs/verifier".into(),
    };
    Err(Error::input(format!("the verifier {problem} ({})\n{}", result.end, result.output.trim())))
}

/// A number alone, or in an object: under `reward`, or as its only value.
fn reward_in(text: &str) -> Option<f64> {
    let reward = match serde_json::from_str(text) {
        Ok(Value::Object(rewards)) if rewards.len() == 1 => rewards.values().next()?.as_f64()?,
        Ok(Value::Object(rewards)) => rewards.get("reward")?.as_f64()?,
        _ => text.trim().parse().ok()?,
    };
    (0.0..=1.0).contains(&reward).then_some(reward)
}
