//! One sub-agent's calls, from `start` to the end of its trial, and the transcript that they make.

use std::time::Instant;

use serde_json::json;

use super::endpoint::Endpoint;
use super::pages::Pages;
use super::usage;
use super::wire::{Answer, Call, Status};
use crate::agent::toolbox::{ToolOutput, Toolbox};
use crate::agent::{Assignment, Attempt, Stop};
use crate::record::relay::RELAY_AGENT;
use crate::record::trajectory::{Speaker, ToolCall, Trajectory};
use crate::record::{EndingReport, Limit, Relayed, Usage};
use crate::sandbox::Cell;
use crate::util::error::Result;

const NEVER_STARTED: &str = "the sub-agent returned without running `start`; see that it may run its command";
const ENOUGH: &str =
    "That was all that the user needed, so the task has ended. Nothing went wrong, and no reply is wanted. Stop now.";
const HAS_REPLY: &str = "The user has your reply. Stop now, and do not repeat it.";
const STOPPED: &str = "The task has been stopped. Stop now.";
const NO_REPLY: &str = "the sub-agent returned without `reply`";

pub struct Session<'a> {
    assignment: &'a Assignment<'a>,
    toolbox: Toolbox<'a>,
    /// The program, as it is typed.
    command: String,
    /// What `start` prints.
    opening: String,
    pages: Pages,
    /// What `wait` shows again, since a `reply` that waits for the user may be cut off.
    page_of_users_answer: Option<usize>,
    trajectory: Trajectory,
    started: Option<Instant>,
    /// From `start` to the end of the last call.
    seconds: f64,
    turns: u64,
    tool_calls: u64,
    relayed: Relayed,
    raw_reason: Option<String>,
}

/// What follows from a call.
pub enum Next {
    GoOn(Answer),
    End(Stop, Answer),
}

impl<'a> Session<'a> {
    pub fn new(assignment: &'a Assignment<'a>, cell: &'a Cell<'a>, command: String) -> Self {
        let toolbox = Toolbox::new(cell, assignment);
        let mut trajectory = Trajectory::new(RELAY_AGENT, env!("CARGO_PKG_VERSION"), None);
        trajectory.set_workspace(&cell.workspace().to_string_lossy());
        let instructions = usage::instructions(assignment, toolbox.offered(), &command);
        let prompt = assignment.task.prompt();
        trajectory.push(Speaker::System, &instructions);
        trajectory.push(Speaker::User, &prompt);
        Self {
            assignment,
            toolbox,
            opening: format!("{instructions}\n\nThe user's task:\n\n{prompt}"),
            pages: Pages::new(&command),
            page_of_users_answer: None,
            command,
            trajectory,
            started: None,
            seconds: 0.0,
            turns: 0,
            tool_calls: 0,
            relayed: Relayed::default(),
            raw_reason: None,
        }
    }

    fn elapsed(&self) -> f64 {
        self.started.map_or(0.0, |started| started.elapsed().as_secs_f64())
    }

    /// Ends the trial if its time is up.
    pub fn stop_at_time_limit(&mut self) -> Option<Stop> {
        if self.started.is_none() || self.elapsed() < self.assignment.limits.seconds {
            return None;
        }
        self.seconds = self.elapsed();
        Some(Stop::Limit(Limit::Time))
    }

    /// The error is a fault of the harness.
    pub fn serve(&mut self, call: &Call, endpoint: &mut Endpoint) -> Result<Next> {
        let words: Vec<_> = call.words.iter().map(String::as_str).collect();
        let next = match words[..] {
            ["start"] => Next::GoOn(Answer::new(Status::Done, self.start())),
            _ if self.started.is_none() => mistake(format!("run `{} start` first", self.command)),
            ["more"] => self.more(Some(self.pages.next_number())),
            ["more", number] => self.more(number.parse().ok()),
            ["wait"] if self.assignment.user.is_some() => self.more(self.page_of_users_answer),
            [] | ["start" | "more" | "help" | "--help" | "-h", ..] => {
                mistake(format!("`{} start` shows the task and the commands again", self.command))
            }
            ["reply", _, ..] => mistake("`reply` takes the message on standard input, and no arguments"),
            _ if self.turns >= self.assignment.limits.turns => end_at_limit(Limit::Turns),
            ["reply"] => self.reply(&String::from_utf8_lossy(&call.input)),
            _ => self.use_tool(call, endpoint)?,
        };
        let (Next::GoOn(answer) | Next::End(_, answer)) = &next;
        self.relayed.received_bytes += call.size();
        self.relayed.sent_bytes += answer.text.len();
        self.seconds = self.elapsed();
        Ok(next)
    }

    /// A second `start` shows the first page again, and the clock runs on.
    fn start(&mut self) -> String {
        if let Some(first_page) = self.pages.show(1) {
            return first_page;
        }
        self.started = Some(Instant::now());
        self.pages.add(&self.opening)
    }

    fn more(&mut self, number: Option<usize>) -> Next {
        let Some(page) = number.and_then(|number| self.pages.show(number)) else {
            return mistake("there is no such page");
        };
        self.relayed.later_pages += 1;
        Next::GoOn(Answer::new(Status::Done, page))
    }

    fn reply(&mut self, message: &str) -> Next {
        self.turns += 1;
        // A here-document adds a line end, which a model's own message would not have.
        self.trajectory.push(Speaker::Agent, message.strip_suffix('\n').unwrap_or(message));

        let asked = Instant::now();
        let answer = self.assignment.hear_user(&mut self.trajectory);
        // The user's time is not the agent's.
        self.started = self.started.map(|started| started + asked.elapsed());
        match answer {
            Ok(Some(answer)) => {
                self.page_of_users_answer = Some(self.pages.count() + 1);
                Next::GoOn(Answer::new(Status::Done, self.pages.add(&format!("The user answers:\n\n{answer}"))))
            }
            Ok(None) => Next::End(Stop::Finished, Answer::new(Status::Done, HAS_REPLY)),
            Err(stop) => Next::End(stop, Answer::new(Status::Ended, STOPPED)),
        }
    }

    fn use_tool(&mut self, call: &Call, endpoint: &mut Endpoint) -> Result<Next> {
        self.turns += 1;
        self.tool_calls += 1;
        let as_typed = || json!([call.words[1..].join(" "), String::from_utf8_lossy(&call.input)]);
        let arguments = usage::arguments(call).unwrap_or_else(as_typed);
        let tool_call = ToolCall::new(&format!("call-{}", self.tool_calls), &call.words[0], &arguments);
        let output = self.run(&tool_call, call)?;
        let step = self.trajectory.push(Speaker::Agent, "");
        step.add_result(&tool_call.tool_call_id, &output.text, Some(output.is_error));
        step.add_call(tool_call);

        if self.assignment.cancel.is_set() {
            return Ok(Next::End(Stop::Cancelled, Answer::new(Status::Ended, STOPPED)));
        }
        if self.stop_at_time_limit().is_some() {
            return Ok(end_at_limit(Limit::Time));
        }
        if let Some(reason) = self.assignment.early_end.and_then(|early_end| early_end(&self.trajectory)) {
            self.raw_reason = Some(reason.into());
            return Ok(Next::End(Stop::Finished, Answer::new(Status::Done, ENOUGH)));
        }

        let mut text = output.text;
        if let Some(image) = &output.image {
            self.relayed.sent_bytes += image.bytes.len();
            let copy = endpoint.show(image)?;
            text += &format!("\nTo see it, open this copy with your own tool for viewing images: {}", copy.display());
        }
        let status = if output.is_error { Status::Failed } else { Status::Done };
        Ok(Next::GoOn(Answer::new(status, self.pages.add(&text))))
    }

    /// The toolbox would speak of JSON, so a call that was typed wrongly is answered here.
    fn run(&self, tool_call: &ToolCall, call: &Call) -> Result<ToolOutput> {
        let spec = self.toolbox.offered().iter().find(|spec| spec.name == tool_call.function_name);
        match spec {
            Some(_) if str::from_utf8(&call.input).is_err() => Ok(ToolOutput::error("the input is not UTF-8 text")),
            Some(spec) if tool_call.is_malformed() => {
                Ok(ToolOutput::error(format!("it is used like this:\n{} {}", self.command, usage::usage(spec))))
            }
            _ => self.toolbox.call(tool_call, self.assignment.limits.seconds - self.elapsed()),
        }
    }

    /// How a trial ends whose sub-agent, by the orchestrator's word, has returned or failed.
    pub fn stop_as_reported(&mut self, report: &EndingReport) -> Stop {
        if let Some(reason) = &report.fault {
            return Stop::Fault(reason.clone());
        }
        // Until `start` it has seen only the prompt, which is the same in every arm. So it says nothing of this one.
        if self.started.is_none() {
            return Stop::Fault(NEVER_STARTED.into());
        }
        if let Some(message) = &report.reply {
            self.trajectory.push(Speaker::Agent, message);
        }
        let (stop, raw_reason) = match report {
            EndingReport { limit: Some(limit), .. } => (Stop::Limit(Limit::named(limit)), None),
            EndingReport { refused: Some(words), .. } => (Stop::Refused, Some(words.as_str())),
            EndingReport { model_error: Some(words), .. } => (Stop::ModelError, Some(words.as_str())),
            _ => (Stop::Finished, Some(NO_REPLY)),
        };
        self.raw_reason = raw_reason.map(str::to_owned);
        stop
    }

    pub fn into_attempt(self, stop: Stop) -> Attempt {
        let usage = Usage { turns: Some(self.turns), tool_calls: Some(self.tool_calls), ..Usage::default() };
        Attempt {
            raw_reason: self.raw_reason,
            seconds: self.seconds,
            relayed: Some(Relayed { unread_bytes: self.pages.unread_bytes(), ..self.relayed }),
            ..Attempt::new(stop, self.trajectory, usage)
        }
    }
}

/// For a call that is no use of a tool, and so takes no turn.
pub fn mistake(problem: impl std::fmt::Display) -> Next {
    Next::GoOn(Answer::new(Status::Failed, ToolOutput::error(problem).text))
}

fn end_at_limit(limit: Limit) -> Next {
    let answer = Answer::new(Status::Ended, format!("The task has ended at its limit of {limit}. Stop now."));
    Next::End(Stop::Limit(limit), answer)
}
