//! Scores the steps that a suite declares, by looking for their patterns among the tool calls.

use serde_json::Value;

use crate::experiment::arm::Arm;
use crate::experiment::declared_step::{DeclaredStep, Pattern};
use crate::grading::{Score, StepStatus};
use crate::record::trajectory::{ToolCall, Trajectory};

/// A tool call that a pattern matches.
struct Match {
    /// Its place among all of the trial's calls.
    position: usize,
    step_id: usize,
}

/// `all_steps` are the suite's steps, among which is the one that `step` has to come after.
pub fn score(step: &DeclaredStep, all_steps: &[DeclaredStep], arm: &Arm, trajectory: &Trajectory) -> Score {
    let scored = |status, step_id| Score::of_declared_step(step.name.clone(), status, step_id);
    if let Some(pattern) = &step.never
        && let Some(forbidden) = first_match(pattern, trajectory)
    {
        return scored(StepStatus::Contradicted, Some(forbidden.step_id));
    }
    let Some(pattern) = &step.call else { return scored(StepStatus::Followed, None) };
    let Some(done) = first_match(pattern, trajectory) else { return scored(StepStatus::Skipped, None) };

    let is_too_early = prerequisites(step, all_steps).any(|prerequisite| {
        match prerequisite.call.as_ref().and_then(|pattern| first_match(pattern, trajectory)) {
            Some(taken) => taken.position > done.position,
            // A step that is not asked of this arm need not be taken at all.
            None => prerequisite.applies_to(arm),
        }
    });
    scored(if is_too_early { StepStatus::Contradicted } else { StepStatus::Followed }, Some(done.step_id))
}

/// The steps that `step` has to come after.
fn prerequisites<'a>(step: &DeclaredStep, all_steps: &'a [DeclaredStep]) -> impl Iterator<Item = &'a DeclaredStep> {
    all_steps.iter().filter(|other| step.after.as_ref() == Some(&other.name) && other.call.is_some())
}

fn first_match(pattern: &Pattern, trajectory: &Trajectory) -> Option<Match> {
    let mut position = 0;
    for step in &trajectory.steps {
        for call in step.calls() {
            if pattern.is_match(&call_text(call)) {
                return Some(Match { position, step_id: step.step_id });
            }
            position += 1;
        }
    }
    None
}

/// The tool's name and then the values of its arguments, one a line.
fn call_text(call: &ToolCall) -> String {
    let mut lines = vec![call.function_name.clone()];
    for value in call.arguments.values() {
        match value {
            Value::String(text) => lines.push(text.clone()),
            other => lines.push(other.to_string()),
        }
    }
    lines.join("\n")
}
