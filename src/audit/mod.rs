//! What an agent did with its skill, read from the trajectory alone. What cannot be known is null.
//!
//! `replay/` goes through the tool calls, with `shell/` to parse their scripts, and lists the skills that were loaded
//! and the code that was run. From that list, `method.rs` concludes how the agent got its answer.

mod activity;
mod code;
mod loading_test;
mod lookalikes;
mod method;
mod missing;
mod paths;
mod replay;
mod shell;
mod steps;
mod target;

use crate::experiment::arm::Arm;
use crate::experiment::declared_step::DeclaredStep;
use crate::record::finding::Audit;
use crate::record::trajectory::Trajectory;
use replay::Facts;

pub use activity::activity;
pub use loading_test::why_loading_is_decided;
pub use target::Target;

pub struct Audited {
    pub findings: Audit,
    /// Only a packaging has a mode to follow.
    pub followed_mode: Option<bool>,
}

pub fn audit(trajectory: &Trajectory, arm: &Arm, target: &Target, declared: &[DeclaredStep]) -> Audited {
    let facts = replay::gather_facts(trajectory, target);
    let conclusion = method::conclude(&facts, trajectory, arm.mode, target);

    let prescribes_method = target.prescribes_method(arm.mode);
    let shown_method = if prescribes_method || !target.has_skill() { conclusion.method } else { None };
    let followed_mode = if prescribes_method && arm.is_task() { conclusion.followed_mode } else { None };

    let applicable_steps = declared.iter().filter(|step| step.applies_to(arm));
    let findings = Audit {
        skill_loaded: was_skill_loaded(&facts, target),
        loads: facts.loads,
        method: shown_method.map(|shown| shown.method),
        method_step: shown_method.map(|shown| shown.step),
        steps: applicable_steps.map(|step| steps::score(step, declared, arm, trajectory)).collect(),
        outside_reads: facts.outside_reads,
        // What another host lacks is just what is being measured there.
        missing: if arm.host.is_standard() { missing::missing_dependencies(trajectory, target) } else { Vec::new() },
    };
    Audited { findings, followed_mode }
}

/// `None` if the arm has no skill, or if it could have been loaded out of sight.
fn was_skill_loaded(facts: &Facts, target: &Target) -> Option<bool> {
    if facts.loads.iter().any(|load| load.right) {
        Some(true)
    } else if facts.has_unseen_work || !target.has_skill() {
        None
    } else {
        Some(false)
    }
}
