//! The one form that every result takes, whoever gave it and whatever it is about.

use serde::{Deserialize, Serialize};

use super::comparison::AnswerComparison;
use super::judgment::Finding;
use super::kinds::check::CheckResult;
use crate::util::named::named_enum;

#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    pub measure: Measure,
    /// From 0, the worst, to 1. `None` means that it is unknown, which is not the same as 0.
    pub value: Option<f64>,
    pub source: Source,
    pub evidence: Evidence,
    /// Whether only an arm with the skill could earn it. Then it is shown, and has no part in its case's grade.
    pub with_skill_only: bool,
}

/// What a score is about. Statistics are made for each measure apart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// The work is right: the answer is exact, or the check passed.
    Pass,
    /// The work is right, or its answer is the right JSON value in other bytes.
    Equivalent,
    /// The arm's own skill was loaded.
    SkillLoaded,
    /// Some skill was loaded.
    AnyLoad,
    /// A skill that was loaded is the right one. There is a score for each load.
    RightLoad,
    /// The step of this name, which the suite declares, was followed.
    Step(String),
    /// An assertion holds.
    Assertions,
    /// The answer to the rubric's question of this name.
    Rubric(String),
    /// A step that a judge found in the skill was followed.
    Adherence,
    /// The work is better than another arm's on the same case.
    Preference,
}

named_enum! {
    /// Who gave a score. Only a program's can enter a pass rate.
    pub enum Source {
        Program,
        Model,
        Person,
    }
}

/// What a score rests on.
#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    /// How the answer's bytes compare with the right ones.
    Answer(AnswerComparison),
    /// How the check command ended, if it was run.
    Check(Option<CheckResult>),
    /// The step of the transcript that shows it, if one does.
    Transcript { step: Option<usize> },
    /// What became of a declared step, and the step of the transcript that shows it.
    DeclaredStep { status: StepStatus, step: Option<usize> },
    /// A judge's verdict, with its reason and citations.
    Judgment(Box<Finding>),
    /// A sentence from the grader. A run can store this for any kind of grader.
    Note(String),
}

impl Evidence {
    pub fn judgment(&self) -> Option<&Finding> {
        if let Self::Judgment(finding) = self { Some(finding) } else { None }
    }
}

named_enum! {
    pub enum StepStatus {
        Followed,
        Skipped,
        Contradicted,
    }
}

impl Score {
    /// A program's yes, no or "unknown".
    pub fn by_program(measure: Measure, holds: Option<bool>, evidence: Evidence) -> Self {
        Self { measure, value: holds.map(f64::from), source: Source::Program, evidence, with_skill_only: false }
    }

    /// A program's word on whether the case passes, with a sentence that says why.
    pub fn pass_if(passed: bool, note: impl Into<String>) -> Self {
        Self::by_program(Measure::Pass, Some(passed), Evidence::Note(note.into()))
    }

    pub fn of_declared_step(name: String, status: StepStatus, step: Option<usize>) -> Self {
        let is_followed = status == StepStatus::Followed;
        Self::by_program(Measure::Step(name), Some(is_followed), Evidence::DeclaredStep { status, step })
    }
}
