//! The scores that one case got in one trial, and the grade that sums them up.

use crate::contract::grade::Grade;
use crate::grading::comparison::AnswerComparison;
use crate::grading::diagnosis::Cause;
use crate::grading::kinds::check::CheckResult;
use crate::grading::{Evidence, Measure, Score, Source};

#[derive(Clone, Debug, PartialEq)]
pub struct CaseResult {
    pub id: String,
    /// Those of all its graders, in their order.
    pub scores: Vec<Score>,
}

impl CaseResult {
    /// The case passes if every program that graded it says so. A model's scores have no part in this.
    pub fn grade(&self) -> Grade {
        let answer_grade = self.answer().map(|answer| answer.grade);
        let mut other_values = Vec::new();
        for score in &self.scores {
            let is_answer = matches!(score.evidence, Evidence::Answer(_));
            if score.measure == Measure::Pass && score.source == Source::Program && !is_answer && !score.with_skill_only
            {
                other_values.push(score.value);
            }
        }
        let any_failed = other_values.iter().flatten().any(|value| *value < 1.0);
        let any_unknown = other_values.contains(&None);
        match answer_grade {
            Some(grade @ (Grade::Wrong | Grade::Missing)) => grade,
            _ if any_failed => Grade::Failed,
            Some(Grade::Equivalent) => Grade::Equivalent,
            _ if any_unknown => Grade::Ungraded,
            Some(grade) => grade,
            None if other_values.is_empty() => Grade::Ungraded,
            None => Grade::Passed,
        }
    }

    /// How its answer compared with the right one, if it was to have one.
    pub fn answer(&self) -> Option<&AnswerComparison> {
        self.scores.iter().find_map(|score| match &score.evidence {
            Evidence::Answer(comparison) => Some(comparison),
            _ => None,
        })
    }

    /// Why its answer is not exact.
    pub fn causes(&self) -> &[Cause] {
        self.answer().map_or(&[], |answer| &answer.causes)
    }

    /// Where its answer first parts from the right one.
    pub fn difference(&self) -> Option<&str> {
        self.answer()?.difference.as_deref()
    }

    /// How its check ended, if one was run.
    pub fn check(&self) -> Option<&CheckResult> {
        self.scores.iter().find_map(|score| match &score.evidence {
            Evidence::Check(result) => result.as_ref(),
            _ => None,
        })
    }

    /// What its other graders said.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.scores.iter().filter_map(|score| match &score.evidence {
            Evidence::Note(note) => Some(note.as_str()),
            _ => None,
        })
    }

    /// Whether an answer file was graded, which the run therefore keeps.
    pub fn had_answer(&self) -> bool {
        self.answer().is_some_and(|answer| answer.grade != Grade::Missing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_passes_only_if_every_program_says_so() {
        let answer = |grade| AnswerComparison::bare(grade).into_score();
        let passed = || Score::pass_if(true, "");
        let failed = || Score::pass_if(false, "");
        let unknown = || Score { value: None, ..passed() };
        for (scores, grade) in [
            (vec![], Grade::Ungraded),
            (vec![answer(Grade::Exact), passed()], Grade::Exact),
            (vec![answer(Grade::Exact), failed()], Grade::Failed),
            (vec![answer(Grade::Exact), unknown()], Grade::Ungraded),
            (vec![answer(Grade::Wrong), passed()], Grade::Wrong),
            (vec![answer(Grade::Equivalent), passed()], Grade::Equivalent),
            (vec![answer(Grade::Equivalent), failed()], Grade::Failed),
            (vec![passed(), passed()], Grade::Passed),
            (vec![passed(), Score { with_skill_only: true, ..failed() }], Grade::Passed),
            (vec![Score { with_skill_only: true, ..passed() }], Grade::Ungraded),
            (vec![unknown(), failed()], Grade::Failed),
            (vec![Score { value: Some(0.9), ..passed() }], Grade::Failed),
            (vec![Score { source: Source::Model, ..passed() }], Grade::Ungraded),
        ] {
            let result = CaseResult { id: "a".into(), scores };
            assert_eq!(result.grade(), grade, "{result:?}");
        }
    }
}
