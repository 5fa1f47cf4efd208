//! An orchestrator's sub-agent as an agent. It does the thinking, and uses the built-in agent's tools through a program
//! that is made for its trial alone. `docs/internals/sub-agents.md` describes it.
//!
//! This file offers a trial and waits for its end. `endpoint.rs` keeps the program, `wire.rs` is what the two say to
//! each other, and `session.rs` answers the calls.

mod endpoint;
mod pages;
mod session;
mod usage;
pub mod wire;

use std::path::PathBuf;
use std::sync::Arc;

use super::{Assignment, Attempt, Secrets, Stop};
use crate::process::programs::Programs;
use crate::record::AgentSettings;
use crate::record::relay::{Offer, Relay, TicketState};
use crate::sandbox::Cell;
use crate::util::error::{Error, Result};
use crate::util::text::shell_word;
pub use endpoint::remove_command;
use endpoint::{Caller, Endpoint};
use session::{Next, Session, mistake};
use wire::Answer;

#[derive(Default)]
pub struct RelayAgent {
    /// What each trial gets a copy of. `find_program` sets it.
    program: PathBuf,
    /// It has none.
    pub secrets: Secrets,
}

impl RelayAgent {
    pub fn new(settings: &AgentSettings) -> Result<Self> {
        if settings.effort.is_some() {
            return Err(Error::input(
                "a sub-agent's effort is the orchestrator's to set; leave out --effort, or write --effort AGENT=VALUE \
                 for another agent",
            ));
        }
        Ok(Self::default())
    }

    pub fn find_program(&mut self, programs: &Programs) -> Result<()> {
        self.program = programs.companion("skillgauge-relay")?;
        Ok(())
    }

    /// The error is for a trial that could not be offered.
    pub fn attempt(&self, assignment: &Assignment, cell: &Cell) -> Result<Attempt> {
        let mut line = Line::open(Endpoint::create(&self.program)?, assignment)?;
        let mut session = Session::new(assignment, cell, shell_word(&line.endpoint.command()));
        let stop = line.serve(&mut session, assignment).unwrap_or_else(|error| Stop::Fault(error.to_string()));
        Ok(Attempt { line: Some(line), ..session.into_attempt(stop) })
    }
}

/// The line to one sub-agent. Only when it is dropped do the sub-agent and the orchestrator learn that the trial has
/// ended. So it is kept until the trial is saved, and a trial that is said to have ended cannot be lost.
pub struct Line {
    endpoint: Endpoint,
    relay: Arc<Relay>,
    ticket: usize,
    is_ended_by_report: bool,
    /// The call that ended the trial, with its answer.
    last_call: Option<(Caller, Answer)>,
}

impl Line {
    fn open(endpoint: Endpoint, assignment: &Assignment) -> Result<Self> {
        let command = endpoint.command();
        let offer = Offer {
            trial: assignment.task.trial.id.clone(),
            command: command.to_string_lossy().into_owned(),
            prompt: format!("Run `{} start` in your shell, and do as it says.", shell_word(&command)),
        };
        let ticket = assignment.relay.offer(offer, assignment.run).inspect_err(|_| remove_command(&command))?;
        Ok(Self { endpoint, relay: assignment.relay.clone(), ticket, is_ended_by_report: false, last_call: None })
    }

    /// Answers the sub-agent's calls, one at a time, until its trial ends.
    fn serve(&mut self, session: &mut Session, assignment: &Assignment) -> Result<Stop> {
        loop {
            if assignment.cancel.is_set() {
                return Ok(Stop::Cancelled);
            }
            if let Some(report) = self.relay.ticket(self.ticket)?.report {
                self.is_ended_by_report = true;
                return Ok(session.stop_as_reported(&report));
            }
            if let Some(stop) = session.stop_at_time_limit() {
                return Ok(stop);
            }
            let Some((caller, call)) = self.endpoint.next_call()? else {
                std::thread::sleep(wire::POLL);
                continue;
            };
            let next = match call {
                Ok(call) => session.serve(&call, &mut self.endpoint)?,
                Err(problem) => mistake(problem),
            };
            match next {
                Next::GoOn(answer) => caller.answer(&answer)?,
                Next::End(stop, answer) => {
                    self.last_call = Some((caller, answer));
                    // A fault may have been reported while the call ran on into the time limit.
                    if matches!(stop, Stop::Limit(_))
                        && let Some(reason) = self.relay.ticket(self.ticket)?.report.and_then(|report| report.fault)
                    {
                        self.is_ended_by_report = true;
                        return Ok(Stop::Fault(reason));
                    }
                    return Ok(stop);
                }
            }
        }
    }
}

impl Drop for Line {
    /// If any of this fails, a caller still finds that nothing holds the endpoint's lock.
    fn drop(&mut self) {
        let _ = self.endpoint.close();
        let state = if self.is_ended_by_report { TicketState::EndedByReport } else { TicketState::Ended };
        let _ = self.relay.end_ticket(self.ticket, state);
        if let Some((caller, answer)) = &self.last_call {
            let _ = caller.answer(answer);
        }
        if self.is_ended_by_report {
            remove_command(&self.endpoint.command());
        }
    }
}
