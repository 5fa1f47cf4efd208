//! Concludes, from the code that an agent ran, how it got its answer and whether its variant asks for that.

use super::Target;
use super::code::Code;
use super::replay::{CodeRun, Facts, Outcome};
use crate::experiment::skills::markdown::answer_blocks;
use crate::experiment::variant::Variant;
use crate::record::finding::Method;
use crate::record::trajectory::Trajectory;

pub struct Conclusion {
    pub method: Option<ShownMethod>,
    pub followed_mode: Option<bool>,
}

/// A method, and the step of the trajectory that shows it.
#[derive(Clone, Copy)]
pub struct ShownMethod {
    pub method: Method,
    pub step: usize,
}

impl Conclusion {
    const UNKNOWN: Self = Self { method: None, followed_mode: None };

    fn ran_intended_code(run: &CodeRun) -> Self {
        Self { method: Some(ShownMethod { method: run.code.method(), step: run.step }), followed_mode: Some(true) }
    }

    fn ran_other_code(run: &CodeRun) -> Self {
        Self { method: Some(ShownMethod { method: Method::OwnCode, step: run.step }), followed_mode: Some(false) }
    }
}

pub fn conclude(facts: &Facts, trajectory: &Trajectory, variant: Variant, target: &Target) -> Conclusion {
    let last_success = facts.runs.iter().rfind(|run| is_intended(run.code, variant) && run.outcome == Outcome::Worked);
    if let Some(run) = last_success {
        return Conclusion::ran_intended_code(run);
    }

    let is_prose = !target.has_skill() || variant == Variant::DOC_ONLY;
    let first_other_run = facts.runs.iter().find(|run| run.code != Code::Unknown && !is_intended(run.code, variant));
    // Any code breaks the rule of prose, whatever else is unknown.
    if is_prose && let Some(run) = first_other_run {
        return Conclusion::ran_other_code(run);
    }

    if facts.has_unseen_work || facts.runs.iter().any(|run| leaves_doubt(run, variant)) {
        return Conclusion::UNKNOWN;
    }

    // Code that failed gave no answer, so an answer that the agent typed out counts before it.
    let typed_at = facts.answer_typed_at.or_else(|| step_of_answer_in_reply(trajectory));
    if let Some(run) = first_other_run
        && (run.outcome != Outcome::Failed || typed_at.is_none())
    {
        return Conclusion::ran_other_code(run);
    }

    let method = typed_at.map(|step| ShownMethod { method: Method::ByHand, step });
    Conclusion { method, followed_mode: Some(is_prose) }
}

/// Whether `code` is what the variant tells an agent to run.
fn is_intended(code: Code, variant: Variant) -> bool {
    if variant == Variant::INLINE_CODE { matches!(code, Code::Block { .. }) } else { code == Code::Shipped }
}

/// Whether this may have been a successful run of the intended code.
fn leaves_doubt(run: &CodeRun, variant: Variant) -> bool {
    if run.code == Code::Unknown {
        run.outcome != Outcome::Failed
    } else {
        is_intended(run.code, variant) && run.outcome == Outcome::Unknown
    }
}

/// The last step, if the agent's last reply holds an answer.
fn step_of_answer_in_reply(trajectory: &Trajectory) -> Option<usize> {
    if answer_blocks(&trajectory.last_reply()).is_empty() {
        return None;
    }
    trajectory.steps.last().map(|step| step.step_id)
}
