//! The relay on the command line: what `eval`, `run`, `judge` and `draft` do for it, and its part of `collect`.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use skillgauge::internal::author::orchestrator::installed_copies;
use skillgauge::internal::experiment::plan::Planned;
use skillgauge::internal::record::relay::{CommandState, RELAY_FILE, Relay};
use skillgauge::internal::record::{EndingReport, Manifest, Run, RunKind};
use skillgauge::internal::trials::relay::{
    HandedOut, close, hand_out, is_about_the_relay, take_reports, wait_for_command,
};
use skillgauge::internal::trials::run::RunOptions;
use skillgauge::internal::util::error::{Error, Result};
use skillgauge::internal::util::text::{count, shell_word, visible};

use crate::Status;
use crate::output;

/// How long a request for prompts allows for a command that was started just before it.
const START_UP: Duration = Duration::from_secs(10);
/// The same for a dispatched run that has ended. Only `judge` can have been started on it, which has little to load.
const JUDGES_START_UP: Duration = Duration::from_secs(2);

/// Does a command's `work` with a relay in `out`, which is opened only if an agent needs it. The orchestrator is then
/// told how the command ended.
pub fn with_relay(out: &Path, work: impl FnOnce(&Arc<Relay>) -> Result<Status>) -> Result<Status> {
    let relay = Arc::new(Relay::at(out));
    let result = work(&relay);
    let closed = close(&relay, *result.as_ref().unwrap_or(&Status::Incomplete) as u8);
    let status = result?;
    closed?;
    Ok(status)
}

pub fn introduce(relay: &Relay, jobs: usize) {
    output::note(format!(
        "Prompts for sub-agents will appear in {}. Give each to a fresh one. To be handed the next:\n  \
         skillgauge collect {} --hand-out {jobs}",
        visible(&relay.folder.join(RELAY_FILE).to_string_lossy()),
        shell_word(&relay.folder)
    ));
}

/// Sub-agents inherit their orchestrator's skills, in the arm that is to have none too.
pub fn warn_of_installed_skills(options: &RunOptions, planned: &Planned) {
    let definitions = planned.plan.suite.operations.iter().flat_map(|name| planned.cases.store.definition(*name));
    let skills: BTreeSet<_> = definitions.map(|definition| &definition.skill_name).collect();
    skills.into_iter().for_each(|skill| warn_of_installed_skill(options, skill));
}

pub fn warn_of_installed_skill(options: &RunOptions, skill: &str) {
    if !options.uses_relay() {
        return;
    }
    for copy in installed_copies(skill) {
        output::note(visible(&format!(
            "warning: the skill is installed at {}, so sub-agents may have it in every arm, and use it unseen. Move it \
             while it is measured, and start your coding agent again.",
            copy.display()
        )));
    }
}

/// What `collect` is asked to do.
pub struct Request<'a> {
    pub folder: &'a Path,
    pub reports: &'a [EndingReport],
    pub hand_out: Option<usize>,
    pub wait: Duration,
}

impl Request<'_> {
    /// `None` if the request is not for a relay, but for a dispatched run.
    pub fn answer(&self) -> Result<Option<Status>> {
        let relay = Relay::at(self.folder);
        let now = Instant::now();
        let deadline = now + self.wait;
        let is_dispatched = Manifest::read(self.folder).is_ok_and(|manifest| manifest.kind == RunKind::Dispatch);
        if is_dispatched && !self.may_be_for_a_judge(&relay)? {
            return Ok(None);
        }
        if self.reports.is_empty() && self.hand_out.is_some() {
            let start_up = if is_dispatched { JUDGES_START_UP } else { START_UP };
            wait_for_command(&relay, deadline.min(now + start_up))?;
        }
        if !relay.exists() {
            return Ok(None);
        }

        for warning in take_reports(&relay, self.reports, deadline)? {
            output::note(format!("warning: {}", visible(&warning)));
        }
        let handed = match self.hand_out {
            Some(most) => hand_out(&relay, most, deadline)?,
            None => hand_out(&relay, 0, now)?,
        };
        for offer in &handed.offers {
            output::line(serde_json::json!(offer))?;
        }
        self.conclude(&handed).map(Some)
    }

    /// A dispatched run has a relay if it is judged through one.
    fn may_be_for_a_judge(&self, relay: &Relay) -> Result<bool> {
        match self.reports.first() {
            Some(report) => Ok(relay.exists() && is_about_the_relay(relay, &report.trial)?),
            None => Ok(self.hand_out.is_some() && Run::open(self.folder)?.pending().is_empty()),
        }
    }

    fn conclude(&self, handed: &HandedOut) -> Result<Status> {
        let folder = self.folder.display();
        let status = match handed.command {
            CommandState::Running => {
                note_what_is_out(handed);
                return Ok(Status::Incomplete);
            }
            CommandState::Exited(status) if status == Status::Done as u8 => Status::Done,
            CommandState::Exited(status) if status == Status::CheckFailed as u8 => Status::CheckFailed,
            CommandState::Exited(_) => {
                return Err(Error::input(format!(
                    "the command that worked on {folder} stopped before its end, and its output says why. Repeat it \
                     to resume"
                )));
            }
            CommandState::Died => {
                return Err(Error::input(format!(
                    "the command that worked on {folder} has died. No trial that had ended is lost; repeat the \
                     command to resume"
                )));
            }
        };
        // A command that fails before its first trial leaves the status of the one before it.
        output::note(format!(
            "No command is running in {folder}. The last that ran trials there ended with status {}. Read the output \
             of the one that you started: it has the result, or says why there is none.",
            status as u8
        ));
        Ok(status)
    }
}

fn note_what_is_out(handed: &HandedOut) {
    let commands: Vec<_> = handed.still_out.iter().map(|offer| visible(&offer.command)).collect();
    let out = count(commands.len() + handed.offers.len(), "trial");
    if handed.offers.is_empty() && !commands.is_empty() {
        output::note(format!(
            "No new prompt; {out} out: {}. Report each sub-agent that returns, and with --fault any command that has none.",
            commands.join(", ")
        ));
    } else {
        output::note(format!("The command is running; {out} out."));
    }
}
