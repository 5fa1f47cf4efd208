//! What an agent did with its skill, read from the trajectory alone. What cannot be known is null.

mod code;
mod commands;

mod paths;
mod replay;
mod shell;
mod steps;
mod target;

use crate::experiment::arm::Arm;
use crate::experiment::declared_step::DeclaredStep;
use crate::experiment::skills::markdown::answer_blocks;
use crate::experiment::variant::Variant;
use crate::record::finding::{Audit, Load, Method};
use crate::record::trajectory::Trajectory;
use code::Code;
use replay::Replay;

pub use target::Target;

/// The findings, and whether the agent followed its mode. Only a packaging has a mode to follow.
pub fn audit(trajectory: &Trajectory, arm: &Arm, target: &Target, declared: &[DeclaredStep]) -> (Audit, Option<bool>) {
    let facts = Replay::of(trajectory, target);
    let loads: Vec<_> = facts
        .loads
        .iter()
        .map(|(skill, step)| Load {
            right: Some(skill) == target.skill_name.as_ref(),
            skill: skill.clone(),
            step: *step,
        })
        .collect();
    let loaded = if loads.iter().any(|load| load.right) { Some(true) } else { (!facts.unseen_work).then_some(false) };

    let intended = |code| {
        if arm.mode == Variant::INLINE_CODE { matches!(code, Code::Block { .. }) } else { code == Code::Shipped }
    };
    let worked = facts.runs.iter().rfind(|run| intended(run.code) && run.succeeded == Some(true));
    let own = facts.runs.iter().find(|run| run.code != Code::Unknown && !intended(run.code));
    let doubtful = |run: &replay::Ran| {
        (run.code == Code::Unknown && run.succeeded != Some(false)) || (intended(run.code) && run.succeeded.is_none())
    };
    let in_doubt = facts.unseen_work || facts.runs.iter().any(doubtful);
    let last_reply = trajectory
        .steps
        .last()
        .filter(|_| !answer_blocks(&trajectory.last_reply()).is_empty())
        .map(|step| step.step_id);
    let written = facts.answer_written.or(last_reply);

    let is_prose = target.skill_name.is_none() || arm.mode == Variant::DOC_ONLY;
    let (method, followed) = match (worked, own) {
        (Some(run), _) => (Some((run.code.method(), run.step)), Some(true)),
        // Any code breaks the rule of prose, whatever else is unknown.
        (_, Some(run)) if is_prose => (Some((Method::OwnCode, run.step)), Some(false)),
        _ if in_doubt => (None, None),
        (_, Some(run)) if run.succeeded != Some(false) || written.is_none() => {
            (Some((Method::OwnCode, run.step)), Some(false))
        }
        _ => (written.map(|step| (Method::ByHand, step)), Some(is_prose)),
    };
    let (method, method_step) = method.filter(|_| target.skill_name.is_none() || target.has_method(arm.mode)).unzip();
    let skill_loaded = loaded.filter(|_| target.skill_name.is_some());
    let steps = declared
        .iter()
        .filter(|step| step.applies_to(arm))
        .map(|step| steps::score(step, declared, trajectory))
        .collect();
    let audit = Audit { skill_loaded, loads, method, method_step, steps, outside_reads: facts.outside_reads };
    (audit, followed.filter(|_| target.has_method(arm.mode) && arm.is_task()))
}
