//! A flow's steps are trials, each of which waits for the one before it.

use crate::contract::grade::Grade;
use crate::experiment::operation::OperationName;
use crate::experiment::plan::{Cases, Planned, Trial, name_trials};
use crate::grading::comparison::AnswerComparison;
use crate::record::{CaseResult, EndedBy, Ending, Row, Run};
use crate::util::error::{Error, Result};
use crate::util::tree::{File, Tree};
use crate::workspace::Task;

pub enum Readiness {
    /// The step before it has not ended.
    Waiting,
    /// It can start, with these outputs of earlier steps.
    Ready(Tree),
    /// A required step failed. This row stands for the trial, so that the case counts against every later step.
    NotReached(Box<Row>),
}

pub fn readiness(run: &Run, cases: &Cases, trial: &Trial) -> Result<Readiness> {
    let wanted = &cases.store.definition(trial.arm.operation)?.inputs;
    let mut received = cases.store.tree(&trial.given).clone();
    let mut next = trial.after.as_ref();
    while let Some(id) = next {
        let earlier = run.trial(id)?;
        let Some(row) = run.settled(earlier) else {
            return Ok(Readiness::Waiting);
        };
        let definition = cases.store.definition(earlier.arm.operation)?;
        let outputs: Vec<_> = definition.outputs.iter().map(|name| (name, run.left_file(earlier, name))).collect();
        if outputs.first().is_some_and(|(_, file)| file.is_none()) && row.cases.iter().any(CaseResult::had_answer) {
            let folder = run.trial_folder(earlier).files();
            return Err(Error::damaged_run(format!("a step's output is gone from {}; restore it", folder.display())));
        }
        let failed =
            row.cases.iter().any(|case| case.grade().is_failure()) || outputs.iter().any(|(_, file)| file.is_none());
        if let Ending::NotReached(reason) = &row.ending {
            return closed(trial, cases, row, reason.clone());
        } else if failed && definition.step.as_ref().is_some_and(|step| step.required) {
            return closed(trial, cases, row, format!("the required step {} failed", earlier.arm.operation));
        }
        // The nearest step that wrote a name gives it.
        for (name, bytes) in outputs.into_iter().filter(|(name, _)| wanted.contains(name)) {
            if let Some(bytes) = bytes {
                received.entry(name.clone()).or_insert(File::plain(bytes));
            }
        }
        next = earlier.after.as_ref();
    }
    Ok(Readiness::Ready(received))
}

/// Gives `task` what earlier steps wrote for it, if its gate is open.
pub fn receive(task: &mut Task, run: &Run, cases: &Cases) -> Result<()> {
    if let Readiness::Ready(received) = readiness(run, cases, task.trial)? {
        task.received = received;
    }
    Ok(())
}

fn closed(trial: &Trial, cases: &Cases, cause: &Row, reason: String) -> Result<Readiness> {
    let result = |case: &&crate::experiment::cases::Case| {
        let scores =
            if case.is_graded() { vec![AnswerComparison::bare(Grade::Missing).into_score()] } else { Vec::new() };
        CaseResult { id: case.id.clone(), scores }
    };
    let cases = cases.of(trial)?.iter().map(result).collect();
    // It counts against the model that failed.
    let model = cause.model.clone();
    Ok(Readiness::NotReached(Row { cases, model, ..Row::new(trial, Ending::NotReached(reason), EndedBy::Flow) }.into()))
}

/// Cuts a plan down to one step, which is given what the earlier steps wrote in the run `from`.
/// Returns how many trials were left out, because that run did not reach their step.
pub fn only_step(planned: &mut Planned, step: &str, from: Option<&Run>) -> Result<usize> {
    let Planned { plan, cases, .. } = planned;
    let short = |operation: &OperationName| operation.name().split_once('/').map(|(_, step)| step);
    let steps: Vec<_> = plan.suite.operations.iter().filter_map(short).collect();
    let Some(&operation) = plan.suite.operations.iter().find(|operation| short(operation) == Some(step)) else {
        let problem = crate::util::named::unknown("step", step, &steps);
        return Err(Error::input(if steps.is_empty() {
            "--step is for a suite that has a [[flow]]"
        } else {
            &problem
        }));
    };
    plan.trials.retain(|trial| trial.arm.operation == operation);
    let planned_count = plan.trials.len();
    if plan.trials.iter().any(|trial| trial.after.is_some()) {
        let unfed =
            || Error::input(format!("{step} needs the outputs of earlier steps; name their run with --from RUN"));
        let run = from.ok_or_else(unfed)?;
        let old_cases = run.cases()?;
        let mut kept = Vec::new();
        for trial in &plan.trials {
            let Some(old) = counterpart(run, trial) else { continue };
            let content = |cases: &Cases, trial| Ok::<_, Error>(cases.of(trial)?[0].content().into_owned());
            if content(&old_cases, old)? != content(cases, trial)? {
                let (id, folder) = (&trial.cases[0], run.folder.display());
                return Err(Error::input(format!(
                    "the case {id:?} has changed since {folder}; run the whole flow again"
                )));
            }
            if let Readiness::Ready(received) = readiness(run, &old_cases, old)? {
                kept.push(Trial { after: None, given: Some(cases.store.add(received)), ..trial.clone() });
            }
        }
        if kept.is_empty() {
            return Err(Error::input(format!("no case of {} reached {operation}; check --from", run.folder.display())));
        }
        plan.trials = kept;
    }
    name_trials(&mut plan.trials, plan.suite.seed);
    Ok(planned_count - plan.trials.len())
}

/// The same trial in an earlier run. Another agent's will do if that run had only one.
fn counterpart<'a>(run: &'a Run, trial: &Trial) -> Option<&'a Trial> {
    let any_agent = run.manifest.plan.suite.agents.len() <= 1;
    run.trials().iter().find(|old| {
        let agent = if any_agent { &old.arm.agent } else { &trial.arm.agent };
        (&old.cases, old.repeat) == (&trial.cases, trial.repeat)
            && old.arm == crate::experiment::arm::Arm { agent: agent.clone(), ..trial.arm.clone() }
    })
}
