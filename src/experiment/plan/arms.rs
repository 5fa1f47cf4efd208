//! Crosses a suite's factors into arms.

use std::collections::BTreeSet;

use crate::experiment::arm::{Arm, Delivery, Library, Prompting, agent_label};
use crate::experiment::cases::Case;
use crate::experiment::operation::{FileStore, OperationName};
use crate::experiment::request::{Request, Role};
use crate::experiment::suite::Suite;
use crate::util::error::Result;

/// Cases that share arms: those of one operation, size and role.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CaseGroup {
    operation: OperationName,
    size: Option<usize>,
    pub role: Role,
}

impl CaseGroup {
    pub fn of(case: &Case) -> Self {
        Self { operation: case.operation, size: case.size, role: case.role() }
    }
}

/// Trials are shuffled from the order of these, so the order of the fields is part of the stored format.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ArmWithCases {
    pub arm: Arm,
    /// A built-in negative request has no cases.
    pub cases: Option<CaseGroup>,
}

/// Each arm with its cases. A factor that cannot apply to an arm stays at its default there.
pub fn arms(
    suite: &Suite,
    store: &FileStore,
    groups: impl Iterator<Item = CaseGroup>,
) -> Result<BTreeSet<ArmWithCases>> {
    let mut arms = BTreeSet::new();
    for group in groups {
        let definition = store.definition(group.operation)?;
        // A request that stands alone cannot wait for an earlier step.
        let is_first_step = definition.step.as_ref().is_none_or(|step| step.after.is_none());
        for arm in every_combination(suite, group) {
            if suite.negatives && is_first_step && arm.mode.has_skill() {
                for name in definition.negatives.keys() {
                    let negative = loading_test(&arm, Request::BuiltInNegative(name.clone()));
                    arms.insert(ArmWithCases { arm: Arm { size: None, ..negative }, cases: None });
                }
            }
            if let Some(arm) = fitted_to_role(arm, group.role) {
                arms.insert(ArmWithCases { arm, cases: Some(group) });
            }
        }
    }
    Ok(arms)
}

/// How many trials the arms of one group have, if it has this many `cases`. No arm is made to find out.
pub fn count_trials(suite: &Suite, role: Role, cases: usize) -> usize {
    let product = |factors: &[usize]| factors.iter().copied().fold(1, usize::saturating_mul);
    let with_skill = suite.modes.iter().filter(|mode| mode.has_skill()).count();
    let shared = product(&[suite.agents.len().max(1), suite.shells.len(), suite.trials]);
    if role != Role::Task {
        return product(&[with_skill, suite.libraries.len(), suite.hosts.len(), cases, shared]);
    }
    let hosts_of_baselines: BTreeSet<_> = suite.hosts.iter().map(|host| host.for_baseline()).collect();
    let baselines = (suite.modes.len() - with_skill) * hosts_of_baselines.len();
    let variants = product(&[with_skill, suite.prompting.len(), suite.libraries.len(), suite.hosts.len()]) + baselines;
    let batches = suite.batches.iter().map(|&batch| cases.div_ceil(batch)).fold(0, usize::saturating_add);
    product(&[variants, suite.requests.len(), suite.deliveries.len(), batches, shared])
}

/// The arm for cases of this role. A baseline has no skill to load, so it has an arm only for tasks.
fn fitted_to_role(arm: Arm, role: Role) -> Option<Arm> {
    if !arm.mode.has_skill() {
        let baseline =
            Arm { prompting: Prompting::Default, library: Library::Alone, host: arm.host.for_baseline(), ..arm };
        return if role == Role::Task { Some(baseline) } else { None };
    }
    match role {
        Role::Task => Some(arm),
        Role::Trigger => Some(loading_test(&arm, Request::TriggerCases)),
        Role::Negative => Some(loading_test(&arm, Request::NegativeCases)),
    }
}

/// An arm that only shows whether a skill loads. Its prompt must not name the skill.
fn loading_test(arm: &Arm, request: Request) -> Arm {
    Arm { request, prompting: Prompting::Default, delivery: Delivery::Files, batch: 1, ..arm.clone() }
}

fn every_combination(suite: &Suite, group: CaseGroup) -> Vec<Arm> {
    let mut arms = Vec::new();
    for &mode in &suite.modes {
        arms.push(Arm { size: group.size, ..Arm::new(group.operation, mode) });
    }
    arms = cross(arms, &suite.agents, |arm, agent| arm.agent = Some(agent_label(agent)));
    arms = cross(arms, &suite.prompting, |arm, &prompting| arm.prompting = prompting);
    arms = cross(arms, &suite.libraries, |arm, &library| arm.library = library);
    arms = cross(arms, &suite.requests, |arm, name| arm.request = Request::Task(name.clone()));
    arms = cross(arms, &suite.deliveries, |arm, &delivery| arm.delivery = delivery);
    arms = cross(arms, &suite.batches, |arm, &batch| arm.batch = batch);
    arms = cross(arms, &suite.hosts, |arm, &host| arm.host = host);
    cross(arms, &suite.shells, |arm, &shell| arm.shell = shell)
}

/// Each arm at each level of one factor. A factor that has no levels leaves the arms as they are.
fn cross<T>(arms: Vec<Arm>, levels: &[T], set_level: impl Fn(&mut Arm, &T)) -> Vec<Arm> {
    if levels.is_empty() {
        return arms;
    }
    let mut crossed = Vec::new();
    for arm in arms {
        for level in levels {
            let mut arm = arm.clone();
            set_level(&mut arm, level);
            crossed.push(arm);
        }
    }
    crossed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::Operation;
    use crate::experiment::arm::Shell;
    use crate::experiment::host::Host;
    use crate::experiment::variant::Variant;

    #[test]
    fn trials_are_counted_as_the_arms_would_have_them() {
        let suite = Suite {
            modes: vec![Variant::SCRIPT, Variant::WASM, Variant::IN_PROMPT, Variant::NONE],
            agents: vec!["openai:a".into(), "openai:b".into()],
            prompting: Prompting::ALL.into(),
            libraries: vec![Library::Alone, Library::Among(3), Library::Merged],
            requests: vec!["plain".into(), "goal".into()],
            deliveries: Delivery::ALL.into(),
            batches: vec![1, 3, 9],
            shells: Shell::ALL.into(),
            hosts: vec![Host::Crlf, Host::NoPython, Host::ReadOnly],
            trials: 5,
            ..Suite::default()
        };
        for role in [Role::Task, Role::Trigger, Role::Negative] {
            let group = CaseGroup { operation: Operation::Toposort.into(), size: None, role };
            let arms = arms(&suite, &FileStore::default(), [group].into_iter()).unwrap();
            let listed: usize = arms.iter().map(|listed| 7_usize.div_ceil(listed.arm.batch) * suite.trials).sum();
            assert_eq!(count_trials(&suite, role, 7), listed);
        }
    }
}
