//! Gives an agent's program one trial, and works out why it stopped.

use super::CliAgent;
use super::launch::{SETUP_SECONDS, TrialValues};
use crate::agent::failure::CliFailure;
use crate::agent::transcript::{self, LastEvent, Transcript};
use crate::agent::{Assignment, Attempt, Stop};
use crate::experiment::operation::Tool;
use crate::process::{End, Finished};
use crate::record::Limit;
use crate::record::trajectory::{Speaker, Trajectory};
use crate::sandbox::Cell;
use crate::workspace::Task;

impl CliAgent {
    pub fn attempt(&self, assignment: &Assignment, cell: &mut Cell) -> Attempt {
        let prompt = assignment.task.prompt_with_system();
        let mut trajectory = Trajectory::new(&self.name, &self.version, None);
        trajectory.push(Speaker::User, &prompt);
        let mut transcript = Transcript::new(trajectory);

        let mut seconds = 0.0;
        let mut events = None;
        let stop = match self.set_up_and_run(assignment, cell, &prompt, &mut transcript) {
            Ok(finished) => {
                let stop = self.why_it_stopped(&finished, &transcript, assignment.task);
                seconds = finished.seconds;
                events = Some(finished.stdout);
                stop
            }
            Err(failure) => failure.into_stop(),
        };
        let Transcript { trajectory, usage, retries, .. } = transcript;
        Attempt { stop, trajectory, usage, seconds, retries, events }
    }

    /// What the program prints is read into `transcript`.
    fn set_up_and_run(
        &self,
        assignment: &Assignment,
        cell: &mut Cell,
        prompt: &str,
        transcript: &mut Transcript,
    ) -> Result<Finished, CliFailure> {
        let limits = assignment.limits;
        let trial = TrialValues { prompt, max_turns: limits.turns, has_shell: assignment.task.allows(Tool::Bash) };
        let values = self.template_values(cell, &trial);
        self.prepare(cell, &values)?;

        if !self.profile.setup.is_empty() {
            let setup = self.run_program(cell, &self.profile.setup, &values, "", SETUP_SECONDS)?;
            match setup.end {
                End::Exit(0) => {}
                End::Cancelled => return Ok(setup),
                _ => return Err(CliFailure::Reported(format!("its set-up failed: {}", setup.complaint()))),
            }
        }

        let finished = self.run_program(cell, &self.profile.arguments, &values, prompt, limits.seconds)?;
        let output = String::from_utf8_lossy(&finished.stdout);
        match self.profile.events {
            Some(format) => transcript::read(format, &output, transcript),
            None => transcript.add_only_reply(&output),
        }
        Ok(finished)
    }

    /// A trial is scored only if both the events and the exit status say that the program worked.
    fn why_it_stopped(&self, finished: &Finished, transcript: &Transcript, task: &Task) -> Stop {
        if let Some(found_skills) = &transcript.skills
            && let Some(missed) = task.skills.iter().find(|skill| !found_skills.contains(&skill.name))
        {
            return Stop::Fatal(format!(
                "{} did not find the skill {}; check `skills_folder` in its profile",
                self.name, missed.name
            ));
        }

        // A program that reports no events is taken to have acted.
        let has_acted = self.profile.events.is_none()
            || transcript.trajectory.steps.iter().any(|step| step.source == Speaker::Agent);
        match (finished.end, &transcript.last_event) {
            (End::Cancelled, _) => Stop::Cancelled,
            (_, Some(LastEvent::Limit(limit))) => Stop::Limit(limit.clone()),
            (_, Some(LastEvent::Failed(message))) => CliFailure::Reported(message.clone()).into_stop(),
            (End::OutOfTime, _) if has_acted => Stop::Limit(Limit::Time),
            (End::OutOfMemory, _) if has_acted => Stop::Limit(Limit::Memory),
            (End::Exit(0), Some(LastEvent::Finished)) if has_acted => Stop::Finished,
            (End::Exit(0), _) => Stop::Fault("it ended without a reply and a final event".into()),
            _ => CliFailure::Reported(finished.complaint()).into_stop(),
        }
    }
}
