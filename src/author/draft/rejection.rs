//! The drafted cases that are left out of the suite, and why, as `rejected.json` lists them.

use serde::Serialize;
use serde_json::value::RawValue;

use super::answers::{CaseReview, Verdict};
use crate::grading::Source;
use crate::grading::judgment::ReviewersMark;
use crate::util::named::named_enum;
use crate::util::text::clip;
use crate::util::user_file::USER_FORMAT_VERSION;

pub const REJECTED_FILE: &str = "rejected.json";

#[derive(Serialize)]
pub struct RejectedCase {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
    pub reasons: Vec<Rejection>,
    /// The case as the model wrote it.
    pub case: Box<RawValue>,
}

/// One reason to leave a case out.
#[derive(Serialize)]
pub struct Rejection {
    /// The model is the one that reviewed the draft.
    pub by: Source,
    /// Who rejected it on the review page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<String>,
    pub kind: RejectionKind,
    pub reason: String,
}

named_enum! {
    pub enum RejectionKind {
        /// It cannot be made into a case that loads.
        Unusable,
        /// The review found that it makes no sense as it stands.
        Incoherent,
        /// It gives away the skill or the answer.
        Leaking,
        /// It repeats an earlier case, or is more than was asked for.
        Surplus,
        /// A reviewer did not want it.
        Declined,
    }
}

impl Rejection {
    pub(super) fn by_program(kind: RejectionKind, reason: &str) -> Self {
        Self { by: Source::Program, reviewer: None, kind, reason: clip(reason, 400) }
    }

    pub(super) fn by_reviewer(mark: &ReviewersMark) -> Self {
        let reason = if mark.note.is_empty() { "no reason was given".into() } else { mark.note.clone() };
        Self { by: mark.by, reviewer: Some(mark.reviewer.clone()), kind: RejectionKind::Declined, reason }
    }

    /// `None` if the review keeps the case.
    pub(super) fn by_review(review: CaseReview) -> Option<Self> {
        let kind = match review.verdict {
            Verdict::Keep => return None,
            Verdict::Incoherent => RejectionKind::Incoherent,
            Verdict::Leaking => RejectionKind::Leaking,
        };
        Some(Self { by: Source::Model, reviewer: None, kind, reason: review.reason })
    }
}

/// The text of `rejected.json`.
pub fn rejected_text(rejected: &[RejectedCase]) -> String {
    #[derive(Serialize)]
    struct WireRejected<'a> {
        format_version: u32,
        rejected: &'a [RejectedCase],
    }
    let file = WireRejected { format_version: USER_FORMAT_VERSION, rejected };
    serde_json::to_string_pretty(&file).expect("it is JSON") + "\n"
}
