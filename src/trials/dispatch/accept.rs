//! Whether an orchestrator's report can be taken for a dispatched trial.

use std::path::Path;

use super::Handout;
use crate::experiment::arm::Delivery;
use crate::experiment::plan::{Cases, Trial};
use crate::record::{EndingReport, Run};
use crate::trials::answer_schema::{Validator, validate};
use crate::trials::flow::task_as_given;
use crate::util::error::{Error, Result};

const REPEATED_FAULT: &str =
    "that fault is already recorded, and repeating it would wipe the retry; give a new one a reason of its own";

impl EndingReport {
    /// Refuses a report that cannot be true of its trial, or that would lose a result.
    pub(super) fn check(&self, run: &Run, trial: &Trial, handout: &Handout) -> Result<()> {
        self.check_alone()?;
        let is_settled = run.settled(trial).is_some();
        let is_fault = self.fault.is_some();
        let lacks_answers = self.reply.is_none() && self.endings() == 0;
        let problem = if is_fault && is_settled {
            "it has already ended and been scored, so it cannot be run again"
        } else if self.fault.as_ref().is_some_and(|reason| run.fault_reasons(trial).contains(&reason)) {
            REPEATED_FAULT
        } else if !is_fault && !is_settled && !handout.workspace.is_dir() {
            "its workspace is gone, which is not the agent's failure; report it with --fault to get a new one"
        } else if trial.arm.delivery == Delivery::Conversation && !is_settled && lacks_answers {
            "its answers are in the sub-agent's last message; give that with --reply FILE"
        } else {
            return Ok(());
        };
        Err(Error::input(format!("trial {}: {problem}", self.trial)))
    }

    /// The same report, made into a fault if the validator refuses the answer in `workspace`.
    pub(super) fn validated(
        &self,
        run: &Run,
        cases: &Cases,
        workspace: &Path,
        validator: Option<Validator>,
    ) -> Result<Self> {
        let trial = run.trial(&self.trial)?;
        if self.fault.is_some() || run.settled(trial).is_some() {
            return Ok(self.clone());
        }
        // What a judge or a drafter wrote before it refused is no answer.
        if let Some(words) = self.refused.as_ref().filter(|_| validator.is_some()) {
            let reason = format!("the model refused: {words}");
            if run.fault_reasons(trial).contains(&&reason) {
                return Err(Error::input(format!("trial {}: {REPEATED_FAULT}", trial.id)));
            }
            return Ok(self.as_fault(reason));
        }
        let task = task_as_given(run, cases, trial)?;
        let reply = self.reply.as_deref().unwrap_or_default();
        let Err(unusable) = validate(validator, &task, workspace, reply) else { return Ok(self.clone()) };
        if run.faults(trial) > 0 && reply.is_empty() && !workspace.join(task.answer_name(0)).exists() {
            return Err(Error::input(format!(
                "trial {} has no answer since its last fault; give its prompt to a fresh sub-agent. \
                 If one has had it and wrote nothing, say so with --fault REASON",
                trial.id
            )));
        }
        Ok(self.as_fault(unusable.to_string()))
    }

    fn as_fault(&self, reason: String) -> Self {
        Self { fault: Some(reason), limit: None, refused: None, model_error: None, ..self.clone() }
    }
}
