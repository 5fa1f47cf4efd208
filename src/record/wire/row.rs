//! A line of `trials.jsonl`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::contract::grade::Grade;
use crate::experiment::arm::Arm;
use crate::grading::comparison::AnswerComparison;
use crate::grading::diagnosis::Cause;
use crate::grading::kinds::check::{CheckResult, check_score};
use crate::grading::survey::Survey;
use crate::grading::{Evidence, Measure, Score, Source, StepStatus};
use crate::record::finding::{Audit, Load, Method, OutsideRead};
use crate::record::{CaseResult, EndedBy, Ending, Limit, PeakContext, PlayedUser, Relayed, Row, Timing, Usage};
use crate::util::named::named_enum;

named_enum! {
    pub enum Outcome {
        Finished,
        Limit,
        Fault,
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredRow {
    trial: String,
    #[serde(flatten)]
    arm: Arm,
    outcome: Outcome,
    reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    raw_reason: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    fatal: bool,
    ended_by: EndedBy,
    followed_mode: Option<bool>,
    audit: Option<StoredAudit>,
    cases: Vec<StoredCaseResult>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    bytes_lost: bool,
    model: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_models: Vec<String>,
    usage: Usage,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    peak_context: Option<PeakContext>,
    timing: Option<Timing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    relayed: Option<Relayed>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    user: Option<PlayedUser>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    refused_tools: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    refused_hosts: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    prepared: Option<String>,
    #[serde(default)]
    retries: u32,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    retry_reasons: BTreeMap<String, u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    self_reported: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    left_out: Vec<String>,
    #[serde(default, skip_serializing_if = "is_zero")]
    lost_files: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    redacted: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    survey: Option<Box<Survey>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    answer_hash: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reused_from: Option<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl From<Row> for StoredRow {
    fn from(row: Row) -> Self {
        let outcome = match row.ending {
            Ending::Finished | Ending::ModelError | Ending::Refused | Ending::NotReached(_) => Outcome::Finished,
            Ending::Limit(_) => Outcome::Limit,
            Ending::Fault(_) | Ending::Fatal(_) => Outcome::Fault,
        };
        Self {
            trial: row.trial,
            arm: row.arm,
            outcome,
            reason: row.ending.reason(),
            raw_reason: row.raw_reason,
            fatal: matches!(row.ending, Ending::Fatal(_)),
            ended_by: row.ended_by,
            followed_mode: row.followed_mode,
            audit: row.audit.map(StoredAudit::from),
            cases: row.cases.into_iter().map(StoredCaseResult::from).collect(),
            bytes_lost: row.bytes_lost,
            model: row.model,
            other_models: row.other_models,
            usage: row.usage,
            peak_context: row.peak_context,
            timing: row.timing,
            relayed: row.relayed,
            user: row.user,
            refused_tools: row.refused_tools,
            refused_hosts: row.refused_hosts,
            prepared: row.prepared,
            retries: row.retries,
            retry_reasons: row.retry_reasons,
            self_reported: row.self_reported,
            notes: row.notes,
            left_out: row.left_out,
            lost_files: row.lost_files,
            redacted: row.redacted,
            survey: row.survey,
            answer_hash: row.answer_hash,
            reused_from: row.reused_from,
        }
    }
}

impl From<StoredRow> for Row {
    fn from(stored: StoredRow) -> Self {
        let reason = stored.reason.unwrap_or_default();
        let ending = match stored.outcome {
            Outcome::Finished if stored.ended_by == EndedBy::Flow => Ending::NotReached(reason),
            Outcome::Finished if reason == Ending::MODEL_ERROR => Ending::ModelError,
            Outcome::Finished if reason == Ending::REFUSED => Ending::Refused,
            Outcome::Finished => Ending::Finished,
            Outcome::Limit => Ending::Limit(Limit::named(&reason)),
            Outcome::Fault if stored.fatal => Ending::Fatal(reason),
            Outcome::Fault => Ending::Fault(reason),
        };
        Self {
            trial: stored.trial,
            arm: stored.arm,
            ending,
            raw_reason: stored.raw_reason,
            ended_by: stored.ended_by,
            followed_mode: stored.followed_mode,
            audit: stored.audit.map(Audit::from),
            cases: stored.cases.into_iter().map(CaseResult::from).collect(),
            bytes_lost: stored.bytes_lost,
            model: stored.model,
            other_models: stored.other_models,
            usage: stored.usage,
            peak_context: stored.peak_context,
            timing: stored.timing,
            relayed: stored.relayed,
            user: stored.user,
            refused_tools: stored.refused_tools,
            refused_hosts: stored.refused_hosts,
            prepared: stored.prepared,
            retries: stored.retries,
            retry_reasons: stored.retry_reasons,
            self_reported: stored.self_reported,
            notes: stored.notes,
            left_out: stored.left_out,
            lost_files: stored.lost_files,
            redacted: stored.redacted,
            survey: stored.survey,
            answer_hash: stored.answer_hash,
            reused_from: stored.reused_from,
        }
    }
}

/// The score of an answer and that of a check have fields of their own. Any other is in `other_scores`.
#[derive(Serialize, Deserialize)]
struct StoredCaseResult {
    id: String,
    /// The grade of the whole case.
    grade: Grade,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    causes: Vec<Cause>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    difference: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    check: Option<CheckResult>,
    /// Whether one of several graders is a check that was not run. The grade alone says so of a sole grader.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    check_not_run: bool,
    /// The grade of the answer alone, where the other scores give the case another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    answer_grade: Option<Grade>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_scores: Vec<StoredScore>,
}

#[derive(Serialize, Deserialize)]
struct StoredScore {
    measure: Measure,
    value: Option<f64>,
    source: Source,
    note: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    with_skill_only: bool,
}

impl From<CaseResult> for StoredCaseResult {
    fn from(result: CaseResult) -> Self {
        let grade = result.grade();
        let mut stored = Self {
            id: result.id,
            grade,
            causes: Vec::new(),
            difference: None,
            check: None,
            check_not_run: false,
            answer_grade: None,
            other_scores: Vec::new(),
        };
        let has_several_scores = result.scores.len() > 1;
        for Score { measure, value, source, evidence, with_skill_only } in result.scores {
            match evidence {
                Evidence::Answer(answer) => {
                    stored.answer_grade = (answer.grade != grade).then_some(answer.grade);
                    stored.causes = answer.causes;
                    stored.difference = answer.difference;
                }
                Evidence::Check(check) => {
                    stored.check_not_run = check.is_none() && has_several_scores;
                    stored.check = check;
                }
                Evidence::Note(note) => {
                    stored.other_scores.push(StoredScore { measure, value, source, note, with_skill_only })
                }
                // A row has no field for this evidence, but the score must not be lost with it.
                Evidence::Transcript { .. } | Evidence::DeclaredStep { .. } | Evidence::Judgment(_) => {
                    stored.other_scores.push(StoredScore {
                        measure,
                        value,
                        source,
                        note: String::new(),
                        with_skill_only,
                    });
                }
            }
        }
        stored
    }
}

impl From<StoredCaseResult> for CaseResult {
    fn from(stored: StoredCaseResult) -> Self {
        // A report holds every row, and a vector that is left to grow makes room for four scores.
        let mut scores = Vec::with_capacity(1 + stored.other_scores.len());
        let grade = stored.answer_grade.unwrap_or(stored.grade);
        if matches!(grade, Grade::Exact | Grade::Equivalent | Grade::Wrong | Grade::Missing) {
            scores.push(AnswerComparison { grade, causes: stored.causes, difference: stored.difference }.into_score());
        }
        if stored.check.is_some() || stored.check_not_run {
            scores.push(check_score(stored.check));
        } else if scores.is_empty() && grade != Grade::Ungraded && stored.other_scores.is_empty() {
            scores.push(Score::by_program(Measure::Pass, Some(grade.is_pass()), Evidence::Check(None)));
        }
        for StoredScore { measure, value, source, note, with_skill_only } in stored.other_scores {
            scores.push(Score { measure, value, source, evidence: Evidence::Note(note), with_skill_only });
        }
        Self { id: stored.id, scores }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredAudit {
    skill_loaded: Option<bool>,
    loads: Vec<Load>,
    method: Option<Method>,
    method_step: Option<usize>,
    steps: Vec<StoredStep>,
    outside_reads: Vec<OutsideRead>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    missing: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredStep {
    name: String,
    status: StepStatus,
    step: Option<usize>,
}

impl From<Audit> for StoredAudit {
    fn from(audit: Audit) -> Self {
        let mut steps = Vec::new();
        for score in audit.steps {
            if let Measure::Step(name) = score.measure
                && let Evidence::DeclaredStep { status, step } = score.evidence
            {
                steps.push(StoredStep { name, status, step });
            }
        }
        let Audit { skill_loaded, loads, method, method_step, outside_reads, missing, .. } = audit;
        Self { skill_loaded, loads, method, method_step, steps, outside_reads, missing }
    }
}

impl From<StoredAudit> for Audit {
    fn from(stored: StoredAudit) -> Self {
        let StoredAudit { skill_loaded, loads, method, method_step, steps, outside_reads, missing } = stored;
        let steps = steps.into_iter().map(|one| Score::of_declared_step(one.name, one.status, one.step)).collect();
        Self { skill_loaded, loads, method, method_step, steps, outside_reads, missing }
    }
}
