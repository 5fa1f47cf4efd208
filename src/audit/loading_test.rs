//! When a trial that only tests loading has shown all that it can.

use super::{Target, replay};
use crate::record::trajectory::{Speaker, Trajectory};

/// Why the agent need not go on, if it need not. It is asked while the agent works.
pub fn why_loading_is_decided(trajectory: &Trajectory, target: &Target) -> Option<&'static str> {
    // A turn is seen to its end, since a load can fail and one turn can load several skills.
    let last_turn = trajectory.steps.iter().rfind(|step| step.source == Speaker::Agent)?;
    if last_turn.calls().is_empty() || last_turn.calls().iter().any(|call| last_turn.result_of(call).is_none()) {
        return None;
    }
    let loads = replay::gather_facts(trajectory, target).loads;
    if loads.iter().any(|load| load.right) {
        Some("ended by skillgauge once the skill was loaded")
    } else if loads.first().is_some_and(|load| load.step < last_turn.step_id) {
        Some("ended by skillgauge one turn after another skill was loaded")
    } else {
        None
    }
}
