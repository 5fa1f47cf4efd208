//! The judges' findings and citations that the page carries.

use serde::Serialize;

use crate::grading::Measure;
use crate::grading::judgment::{Citation, Finding};
use crate::report::judged::{Judged, Judgment};
use crate::report::labels::Labels;
use crate::util::text::{clip, single_spaced, visible};

/// The bytes of judgments in one page.
const BUDGET: usize = 8 << 20;
/// The characters of one title, question, reason or quotation.
const TEXT_LENGTH: usize = 1000;

/// As many judgments as fit a page, and how many did not.
#[derive(Serialize)]
pub struct Judgments {
    shown: Vec<ShownJudgment>,
    left_out: usize,
}

#[derive(Serialize)]
struct ShownJudgment {
    title: String,
    findings: Vec<ShownFinding>,
}

#[derive(Serialize)]
struct ShownFinding {
    verdict: String,
    question: String,
    reason: String,
    citations: Vec<String>,
}

impl Judgments {
    pub fn of(judged: &Judged, labels: &Labels) -> Self {
        let mut shown = Vec::new();
        let mut spent = 0;
        for judgment in &judged.judgments {
            let judgment = ShownJudgment::new(judgment, labels);
            spent += serde_json::to_string(&judgment).expect("a judgment is JSON").len();
            if spent > BUDGET {
                break;
            }
            shown.push(judgment);
        }
        Self { left_out: judged.judgments.len() - shown.len(), shown }
    }
}

impl ShownJudgment {
    fn new(judgment: &Judgment, labels: &Labels) -> Self {
        let Judgment { judge, trial, case, arm, findings, .. } = judgment;
        let kind = if judgment.is_of_adherence() { ", adherence" } else { "" };
        let title = format!("{case}{kind} · {}, {} · {trial} · by {judge}", labels.name(&arm.setting), arm.mode);
        Self { title: one_line(&title), findings: findings.iter().map(ShownFinding::new).collect() }
    }
}

impl ShownFinding {
    fn new(finding: &Finding) -> Self {
        let mut citations: Vec<_> = finding.evidence.iter().map(citation_text).collect();
        for citation in &finding.rejected {
            citations.push(format!("Not evidence, as it was not found. {}", citation_text(citation)));
        }
        let mut question = one_line(&finding.question.text);
        if !finding.blind && finding.question.measure() != Measure::Adherence {
            question += " (judged with the transcript, so not blind)";
        }
        Self {
            verdict: finding.verdict.as_str().map_or(finding.verdict.to_string(), String::from),
            question,
            reason: one_line(&finding.reason),
            citations,
        }
    }
}

fn citation_text(citation: &Citation) -> String {
    let file = one_line(&citation.file);
    match &citation.quote {
        Some(quote) => format!("{file}: “{}”", one_line(quote)),
        None => format!("{file} as a whole"),
    }
}

fn one_line(text: &str) -> String {
    visible(&clip(&single_spaced(text), TEXT_LENGTH))
}
