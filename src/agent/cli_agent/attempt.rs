//! Gives an agent's program one trial, and works out why it stopped.

use std::cell::OnceCell;

use minijinja::Value;

use super::launch::{MAX_EVENT_BYTES, TrialValues};
use super::watch::EventWatcher;
use super::{CliAgent, toolboxes};
use crate::agent::ending::TurnEnd;
use crate::agent::transcript::{self, Transcript};
use crate::agent::{Assignment, Attempt, Stop};
use crate::experiment::operation::Tool;
use crate::experiment::skills::Skill;
use crate::experiment::skills::front_matter::{self, Field};
use crate::process::{End, Finished};
use crate::record::trajectory::{Speaker, Trajectory};
use crate::record::{Limit, Usage};
use crate::sandbox::Cell;
use crate::util::error::Error;
use crate::util::files::read_within;
use crate::workspace::Task;

/// The fields of a skill's front matter, besides its name, that every client reads alike.
const STANDARD_FIELDS: [&str; 5] = ["description", "license", "compatibility", "metadata", "allowed-tools"];

/// Who saw why the program stopped.
enum Cause {
    Turn(TurnEnd),
    Harness(Stop),
}

/// What the program has done so far, over all the times that it was started.
struct Progress {
    transcript: Transcript,
    seconds: f64,
    events: Option<Vec<u8>>,
}

impl Progress {
    /// The transcript has the tokens that the latest start reported. Any `earlier_usage` is to be added to those.
    fn add(&mut self, finished: Finished, earlier_usage: Option<Usage>) {
        self.seconds += finished.seconds;
        self.events.get_or_insert_default().extend(finished.stdout);
        if let Some(mut usage) = earlier_usage {
            let Usage { turns, tool_calls, .. } = self.transcript.usage;
            usage.add(&self.transcript.usage);
            self.transcript.usage = Usage { turns, tool_calls, ..usage };
        }
    }
}

fn fault(error: Error) -> TurnEnd {
    TurnEnd::fault(error.to_string())
}

impl CliAgent {
    pub fn attempt(&self, assignment: &Assignment, cell: &mut Cell) -> Attempt {
        let prompt = assignment.task.prompt_with_system();
        let mut trajectory = Trajectory::new(&self.name, &self.version, None);
        trajectory.push(Speaker::User, &prompt);
        let transcript = Transcript::new(trajectory);
        let mut progress = Progress { transcript, seconds: 0.0, events: None };
        let cause = self.converse(assignment, cell, prompt, &mut progress).unwrap_or_else(Cause::Turn);
        let (stop, raw_reason) = match cause {
            Cause::Turn(end) => (end.stop(), end.raw_reason),
            Cause::Harness(stop) => (stop, None),
        };
        let Progress { transcript: Transcript { mut trajectory, usage, retries, .. }, seconds, events } = progress;
        toolboxes::use_common_names(&mut trajectory, assignment.servers);
        Attempt { raw_reason, seconds, retries, events, ..Attempt::new(stop, trajectory, usage) }
    }

    /// Sets the program up, and starts it once for the prompt and once for each answer of the user's.
    fn converse(
        &self,
        assignment: &Assignment,
        cell: &mut Cell,
        mut prompt: String,
        progress: &mut Progress,
    ) -> Result<Cause, TurnEnd> {
        let limits = assignment.limits;
        let programs = self.programs.as_ref().expect("the version has been found");
        let served = toolboxes::serve(assignment, cell, programs).map_err(fault)?;
        let first = TrialValues {
            prompt: &prompt.clone(),
            max_turns: limits.turns,
            has_shell: assignment.task.allows(Tool::Bash),
            toolboxes: &served.toolboxes,
            has_conversation: assignment.user.is_some(),
            is_resuming: false,
        };
        let mut values = self.template_values(cell, &first);
        if let Some(cause) = self.set_up(cell, &values)? {
            return Ok(cause);
        }

        loop {
            let earlier_usage = progress.events.is_some().then(|| std::mem::take(&mut progress.transcript.usage));
            let seconds_left = limits.seconds - progress.seconds;
            let finished = self.run_once(assignment, cell, &values, &prompt, seconds_left, &mut progress.transcript)?;
            let cause = self.why_it_stopped(&finished, &progress.transcript, assignment.task);
            progress.add(finished, earlier_usage.filter(|_| !self.profile.resumed_usage_is_total));
            let trajectory = &progress.transcript.trajectory;
            let has_shown_enough = assignment.early_end.is_some_and(|early_end| early_end(trajectory).is_some());
            if has_shown_enough || !matches!(&cause, Cause::Turn(end) if end.stop() == Stop::Finished) {
                return Ok(cause);
            }

            prompt = match assignment.hear_user(&mut progress.transcript.trajectory) {
                Ok(Some(answer)) => answer,
                Ok(None) => return Ok(cause),
                Err(stop) => return Ok(Cause::Harness(stop)),
            };
            let max_turns = limits.turns.saturating_sub(progress.transcript.usage.turns.unwrap_or_default());
            if max_turns == 0 {
                return Ok(Cause::Harness(Stop::Limit(Limit::Turns)));
            }
            progress.transcript.end = None;
            values =
                self.template_values(cell, &TrialValues { prompt: &prompt, max_turns, is_resuming: true, ..first });
        }
    }

    /// Returns a cause if the trial is to end here without a fault.
    fn set_up(&self, cell: &mut Cell, values: &Value) -> Result<Option<Cause>, TurnEnd> {
        let prepared = self.prepare(cell, values);
        if cell.job.cancel.is_set() {
            return Ok(Some(Cause::Harness(Stop::Cancelled)));
        }
        prepared.map_err(fault)?;
        if self.profile.setup.is_empty() {
            return Ok(None);
        }
        let setup = self.run_briefly(cell, &self.profile.setup, values).map_err(fault)?;
        match setup.end {
            End::Exit(0) => Ok(None),
            End::Cancelled => Ok(Some(Cause::Harness(Stop::Cancelled))),
            _ => Err(TurnEnd::of_complaint(&format!("its set-up failed: {}", setup.complaint()))),
        }
    }

    /// What the program prints is read into `transcript`. One that is stopped at an early end counts as having
    /// finished.
    fn run_once(
        &self,
        assignment: &Assignment,
        cell: &Cell,
        values: &Value,
        prompt: &str,
        seconds: f64,
        transcript: &mut Transcript,
    ) -> Result<Finished, TurnEnd> {
        let mut opening = transcript.trajectory.clone();
        opening.set_workspace(&cell.workspace().to_string_lossy());
        let watcher = EventWatcher {
            format: self.profile.events,
            early_end: assignment.early_end,
            opening,
            decision: OnceCell::new(),
        };
        let has_seen_enough = |output: &[u8]| watcher.has_seen_enough(output);
        let mut finished = self
            .run_program(cell, &self.profile.arguments, values, prompt, seconds, &has_seen_enough)
            .map_err(fault)?;
        if finished.end == End::Cancelled
            && let (Some(decision), Some(format)) = (watcher.decision.get(), self.profile.events)
        {
            finished.stdout.truncate(decision.output_length);
            transcript::read(format, &String::from_utf8_lossy(&finished.stdout), transcript);
            // Programs give their totals when they end, and a part of the tokens must not pass for all.
            let Usage { turns, tool_calls, .. } = transcript.usage;
            transcript.usage = Usage { turns, tool_calls, ..Usage::default() };
            transcript.end = Some(TurnEnd { raw_reason: Some(decision.reason.into()), ..TurnEnd::finished() });
            return Ok(Finished { end: End::Exit(0), ..finished });
        }

        if let Some(event) = self.event_from_log_file(cell) {
            let line_break = if finished.stdout.ends_with(b"\n") { "" } else { "\n" };
            finished.stdout.extend(format!("{line_break}{event}\n").into_bytes());
        }
        let output = String::from_utf8_lossy(&finished.stdout);
        match self.profile.events {
            Some(format) => transcript::read(format, &output, transcript),
            None => transcript.add_only_reply(&output),
        }
        Ok(finished)
    }

    /// A program that was stopped may have written no log, and then its own events are all there is.
    fn event_from_log_file(&self, cell: &Cell) -> Option<serde_json::Value> {
        let home = cell.home().outside;
        let contents = read_within(&home, self.profile.log_file.as_ref()?, MAX_EVENT_BYTES as u64).ok()??;
        transcript::event_from_log_file(self.profile.events?, &contents)
    }

    /// A trial counts as finished only if both the events and the exit status say that the program worked.
    fn why_it_stopped(&self, finished: &Finished, transcript: &Transcript, task: &Task) -> Cause {
        if let Some(found_skills) = &transcript.skills
            && let Some(missed) =
                task.skills.iter().find(|skill| is_listed(skill) && !found_skills.contains(&skill.name))
        {
            return Cause::Harness(Stop::Fatal(format!(
                "{} did not find the skill {}; check `skills_folder` in its profile",
                self.name, missed.name
            )));
        }

        // A program that reports no events is taken to have acted.
        let has_acted = self.profile.events.is_none()
            || transcript.trajectory.steps.iter().any(|step| step.source == Speaker::Agent);
        match (finished.end, &transcript.end) {
            (End::Cancelled, _) => Cause::Harness(Stop::Cancelled),
            (_, Some(end)) if !end.is_whole() => Cause::Turn(end.clone()),
            (End::OutOfTime, _) if has_acted => Cause::Harness(Stop::Limit(Limit::Time)),
            (End::OutOfMemory, _) if has_acted => Cause::Harness(Stop::Limit(Limit::Memory)),
            (End::Exit(0), Some(end)) if has_acted => Cause::Turn(end.clone()),
            (End::Exit(0), _) => Cause::Harness(Stop::Fault("it ended without a reply and a final event".into())),
            _ => Cause::Turn(TurnEnd::of_complaint(&finished.complaint())),
        }
    }
}

/// Whether a program that lists the skills it found is sure to list this one. Claude Code lists only those that a
/// user can call by name at the start, which a field of its own or an unusual name can prevent.
fn is_listed(skill: &Skill) -> bool {
    let is_plain =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    let is_standard = |field: &Field| match field.key.as_str() {
        "name" => field.text() == Some(&skill.name),
        key => STANDARD_FIELDS.contains(&key),
    };
    is_plain(&skill.name) && front_matter::fields(&skill.text()).iter().all(is_standard)
}
