//! Fills in all of a row that follows from the saved answers and trajectory.

use crate::audit::audit;
use crate::audit::diagnosis::diagnose;
use crate::cases::Case;
use crate::diff::first_difference;
use crate::grade::{Grade, grade};
use crate::record::finding::{Cause, Method};
use crate::record::{CaseResult, Row};
use crate::suite::Suite;
use crate::trajectory::{Trajectory, text_of};

/// Each answer is graded against the reference's output for the planned input.
pub fn assess(
    row: &mut Row,
    suite: &Suite,
    cases: &[&Case],
    answers: &[Option<&[u8]>],
    trajectory: Option<&Trajectory>,
) {
    let audited = trajectory
        .filter(|trajectory| !trajectory.is_partial())
        .map(|trajectory| audit(trajectory, &row.arm, &suite.steps));
    let (audit, followed) = audited.unzip();
    (row.audit, row.followed_mode) = (audit, followed.flatten());
    let ran_program = row.audit.as_ref().and_then(|audit| audit.method).is_some_and(|method| method != Method::ByHand);
    let results = trajectory
        .iter()
        .flat_map(|trajectory| &trajectory.steps)
        .flat_map(|step| &step.observation)
        .flat_map(|seen| &seen.results);

    let result = |(case, answer): (&&Case, &Option<&[u8]>)| {
        let expected = case.expected().expect("planned cases are valid");
        let mut result =
            CaseResult { id: case.id.clone(), grade: grade(&expected, *answer), causes: Vec::new(), difference: None };
        if row.bytes_lost && matches!(result.grade, Grade::Exact | Grade::Equivalent) {
            result.grade = Grade::Equivalent;
        } else if result.grade != Grade::Exact {
            let printed = || results.clone().any(|result| text_of(&result.content).contains(expected.trim_end()));
            result.causes.extend((answer.is_some() && ran_program && printed()).then_some(Cause::Miscopied));
            result.causes.extend(diagnose(case, &expected, *answer));
            result.difference = answer.map(|answer| first_difference(expected.as_bytes(), answer));
        }
        result
    };
    row.cases = cases.iter().zip(answers).map(result).collect();
}
