//! Scores the steps that a suite declares, by looking for their patterns among the tool calls.

use serde_json::Value;

use crate::experiment::declared_step::{DeclaredStep, Pattern};
use crate::grading::{Score, StepStatus};
use crate::record::trajectory::{ToolCall, Trajectory};

/// A tool call that a pattern matches.
#[derive(Clone, Copy)]
struct Match {
    /// Among all of the trial's calls.
    position: usize,
    step_id: usize,
}

/// `all` are the suite's steps, among which is the one that `step` has to come after.
pub fn score(step: &DeclaredStep, all: &[DeclaredStep], trajectory: &Trajectory) -> Score {
    let first = |pattern: &Option<Pattern>| first_match(pattern.as_ref()?, trajectory);
    let step_before = all.iter().find(|other| Some(&other.name) == step.after.as_ref());
    let before = step_before.and_then(|other| first(&other.call));

    let (status, shown_by) = match (first(&step.never), first(&step.call)) {
        (Some(forbidden), _) => (StepStatus::Contradicted, Some(forbidden)),
        (None, Some(done)) if before.is_some_and(|before| before.position > done.position) => {
            (StepStatus::Contradicted, Some(done))
        }
        (None, None) if step.call.is_some() => (StepStatus::Skipped, None),
        (None, done) => (StepStatus::Followed, done),
    };
    Score::of_declared_step(step.name.clone(), status, shown_by.map(|found| found.step_id))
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
