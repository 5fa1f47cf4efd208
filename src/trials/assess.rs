//! Fills in all of a row that follows from the saved answers and trajectory.

use crate::audit::steps::DeclaredStep;
use crate::audit::{Target, audit};
use crate::contract::grade::{Grade, grade};
use crate::experiment::cases::Case;
use crate::grading::diagnosis::diagnose;
use crate::record::finding::{Cause, Method};
use crate::record::trajectory::{Trajectory, text_of};
use crate::record::{CaseResult, CheckResult, Row};
use crate::util::diff::first_difference;
use crate::workspace::Task;

/// What a trial left behind.
#[derive(Default)]
pub struct Observed<'a> {
    /// One for each case.
    pub answers: Vec<Option<&'a [u8]>>,
    pub trajectory: Option<&'a Trajectory>,
    /// How its case's check ended, if it has one.
    pub check: Option<CheckResult>,
}

/// Each answer is graded against the right one for the planned input.
pub fn assess(row: &mut Row, task: &Task, steps: &[DeclaredStep], evidence: Observed) {
    let Observed { answers, trajectory, check } = evidence;
    let audited = trajectory
        .filter(|trajectory| !trajectory.is_partial())
        .map(|trajectory| audit(trajectory, &row.arm, &Target::new(task.definition, row.arm.mode, task.store), steps));
    let (audit, followed) = audited.unzip();
    (row.audit, row.followed_mode) = (audit, followed.flatten());
    let ran_program = row.audit.as_ref().and_then(|audit| audit.method).is_some_and(|method| method != Method::ByHand);
    let results = trajectory
        .iter()
        .flat_map(|trajectory| &trajectory.steps)
        .flat_map(|step| &step.observation)
        .flat_map(|seen| &seen.results);

    let result = |(case, answer): (&&Case, Option<&[u8]>)| {
        let Some(expected) = case.expected().map(|expected| expected.expect("planned cases are valid")) else {
            let grade = match &check {
                Some(check) if check.passed() => Grade::Passed,
                _ if case.check().is_some() => Grade::Failed,
                _ => Grade::Ungraded,
            };
            return CaseResult { check: check.clone(), ..CaseResult::new(&case.id, grade) };
        };
        let mut result = CaseResult::new(&case.id, grade(&expected, answer));
        if row.bytes_lost && matches!(result.grade, Grade::Exact | Grade::Equivalent) {
            result.grade = Grade::Equivalent;
        } else if result.grade != Grade::Exact {
            let printed = || results.clone().any(|result| text_of(&result.content).contains(expected.trim_end()));
            // Among an author's cases the answer may be a word, which any output could hold by chance.
            let miscopied = case.own.is_none() && answer.is_some() && ran_program && printed();
            result.causes.extend(miscopied.then_some(Cause::Miscopied));
            result.causes.extend(diagnose(case, &expected, answer));
            result.difference = answer.map(|answer| first_difference(expected.as_bytes(), answer));
        }
        result
    };
    row.cases = task.cases.iter().zip(answers).map(result).collect();
}
