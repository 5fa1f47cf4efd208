//! A flow's steps are trials, each of which waits for the one before it.

use crate::contract::grade::Grade;
use crate::experiment::arm::Arm;
use crate::experiment::operation::OperationName;
use crate::experiment::plan::{Cases, Planned, Trial, name_trials};
use crate::grading::comparison::AnswerComparison;
use crate::grading::{Criterion, Score, Source};
use crate::record::prepared::Prepared;
use crate::record::{CaseResult, EndedBy, Ending, Row, Run};
use crate::util::error::{Error, Result};
use crate::util::named::unknown;
use crate::util::tree::{File, Tree};
use crate::workspace::Task;

/// Whether a trial can start.
pub enum Readiness {
    /// The step before it has not ended.
    Waiting,
    /// It can start, with these outputs of earlier steps.
    Ready(Tree),
    /// A required step failed. This row stands for the trial, so that the case counts against every later step.
    NotReached(Box<Row>),
}

/// Looks at the steps before `trial`, from the nearest to the first.
pub fn readiness(run: &Run, cases: &Cases, trial: &Trial) -> Result<Readiness> {
    let wanted = &cases.store.definition(trial.arm.operation)?.inputs;
    let mut received = cases.store.tree(&trial.given).clone();
    let mut earlier_id = trial.after.as_ref();
    while let Some(id) = earlier_id {
        let earlier = run.trial(id)?;
        let Some(row) = run.settled(earlier) else { return Ok(Readiness::Waiting) };
        let definition = cases.store.definition(earlier.arm.operation)?;
        let outputs: Vec<_> = definition.outputs.iter().map(|name| run.left_file(earlier, name)).collect();
        let lacks_answer = outputs.first().is_some_and(Option::is_none);
        if lacks_answer && row.cases.iter().any(CaseResult::had_answer) {
            let folder = run.trial_folder(earlier).files();
            return Err(Error::damaged_run(format!("a step's output is gone from {}; restore it", folder.display())));
        }

        if let Ending::NotReached(reason) = &row.ending {
            return not_reached(trial, cases, row, reason.clone());
        }
        let has_failed = row.cases.iter().any(|case| case.grade().is_failure()) || outputs.contains(&None);
        let is_required = definition.step.as_ref().is_some_and(|step| step.required);
        if has_failed && is_required {
            return not_reached(trial, cases, row, format!("the required step {} failed", earlier.arm.operation));
        }

        // The nearest step that wrote a name gives it.
        for (name, bytes) in definition.outputs.iter().zip(outputs) {
            if let Some(bytes) = bytes
                && wanted.contains(name)
            {
                let mode = run.trial_folder(earlier).mode_of(name);
                received.entry(name.clone()).or_insert(File { bytes: bytes.into(), mode });
            }
        }
        earlier_id = earlier.after.as_ref();
    }
    Ok(Readiness::Ready(received))
}

/// The task of a trial in a saved run, with what `prepare` made, and what earlier steps wrote if they have all ended.
pub fn task_as_given<'a>(run: &Run, cases: &'a Cases, trial: &'a Trial) -> Result<Task<'a>> {
    let mut task = Task::bare(trial, cases)?;
    if let Readiness::Ready(received) = readiness(run, cases, trial)? {
        task.received = received;
    }
    if let Some(hash) = run.scored(trial).and_then(|row| row.prepared.as_ref()) {
        task.prepared = Some(Prepared::restore(&run.trial_folder(trial), hash, task.unprepared_files())?);
    }
    Ok(task)
}

/// `cause` is the row of the earlier step that ended the flow.
fn not_reached(trial: &Trial, cases: &Cases, cause: &Row, reason: String) -> Result<Readiness> {
    let mut row = Row::new(trial, Ending::NotReached(reason), EndedBy::Flow);
    // It counts against the model that failed.
    row.model = cause.model.clone();
    for case in cases.of(trial)? {
        // The first score makes the grade `missing`, and no other criterion was met either.
        let mut scores = Vec::new();
        for Criterion { with_skill_only, .. } in case.criteria_by(Source::Program) {
            if scores.is_empty() && case.is_graded() {
                scores.push(AnswerComparison::bare(Grade::Missing).into_score());
            } else {
                scores.push(Score { with_skill_only, ..Score::pass_if(false, "the step was not reached") });
            }
        }
        row.cases.push(CaseResult { id: case.id.clone(), scores });
    }
    Ok(Readiness::NotReached(row.into()))
}

/// Cuts a plan down to one step, which is given what the earlier steps wrote in the run `from`.
/// Returns how many trials were left out, because that run did not reach their step.
pub fn only_step(planned: &mut Planned, step: &str, from: Option<&Run>) -> Result<usize> {
    let Planned { plan, cases, .. } = planned;
    let operation = find_step(&plan.suite.operations, step)?;
    plan.trials.retain(|trial| trial.arm.operation == operation);
    let planned_count = plan.trials.len();

    if plan.trials.iter().any(|trial| trial.after.is_some()) {
        let Some(run) = from else {
            return Err(Error::input(format!(
                "{step} needs the outputs of earlier steps; name their run with --from RUN"
            )));
        };
        plan.trials = fed_from(run, &plan.trials, cases)?;
        if plan.trials.is_empty() {
            return Err(Error::input(format!("no case of {} reached {operation}; check --from", run.folder.display())));
        }
    }
    name_trials(&mut plan.trials, plan.suite.seed);
    Ok(planned_count - plan.trials.len())
}

/// The operation `FLOW/STEP` of the step that `--step` names.
fn find_step(operations: &[OperationName], wanted: &str) -> Result<OperationName> {
    let mut steps = Vec::new();
    for operation in operations {
        let Some((_, step)) = operation.name().split_once('/') else { continue };
        if step == wanted {
            return Ok(*operation);
        }
        steps.push(step);
    }
    if steps.is_empty() {
        return Err(Error::input("--step is for a suite that has a [[flow]]"));
    }
    Err(Error::input(unknown("step", wanted, &steps)))
}

/// Those of `trials` that `run` reached. Each is given the outputs that it received there, which join `cases`.
fn fed_from(run: &Run, trials: &[Trial], cases: &mut Cases) -> Result<Vec<Trial>> {
    let old_cases = run.cases()?;
    let mut fed = Vec::new();
    for trial in trials {
        let Some(old_trial) = counterpart(run, trial) else { continue };
        if old_cases.of(old_trial)?[0].content() != cases.of(trial)?[0].content() {
            return Err(Error::input(format!(
                "the case {:?} has changed since {}; run the whole flow again",
                trial.cases[0],
                run.folder.display()
            )));
        }
        if let Readiness::Ready(received) = readiness(run, &old_cases, old_trial)? {
            if let Some(name) = run.redacted_among(old_trial, &received).into_keys().next() {
                return Err(Error::input(format!(
                    "{name} of the case {:?} was saved in {} with a key taken out; run the whole flow again",
                    trial.cases[0],
                    run.folder.display()
                )));
            }
            fed.push(Trial { after: None, given: Some(cases.store.add(received)), ..trial.clone() });
        }
    }
    Ok(fed)
}

/// The same trial in an earlier run. Another agent's will do if that run had only one.
fn counterpart<'a>(run: &'a Run, trial: &Trial) -> Option<&'a Trial> {
    let any_agent_will_do = run.manifest.plan.suite.agents.len() <= 1;
    run.trials().iter().find(|old| {
        let agent = if any_agent_will_do { &old.arm.agent } else { &trial.arm.agent };
        old.cases == trial.cases
            && old.repeat == trial.repeat
            && old.arm == Arm { agent: agent.clone(), ..trial.arm.clone() }
    })
}
