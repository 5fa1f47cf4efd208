//! Turns the event streams of agent CLIs into trajectories.
//!
//! Each CLI has a file with one function, `read_event`. To add one, write such a file, give it a variant of `Format`,
//! and list it in `read` and in `format_of_event`.

mod claude_code;
mod codex;
mod gemini;
mod letta;
mod opencode;

use std::collections::HashMap;

use serde_json::{Value, json};

use super::ending::{Signal, TurnEnd};
use super::json::text;
use crate::record::Usage;
use crate::record::trajectory::{Speaker, Step, ToolCall, Trajectory};
use crate::util::named::named_enum;

named_enum! {
    pub enum Format {
        Atif,
        ClaudeCode,
        Codex,
        Gemini,
        #[strum(serialize = "opencode")]
        OpenCode,
        Letta,
    }
}

pub struct Transcript {
    pub trajectory: Trajectory,
    pub usage: Usage,
    /// What the last event that matters said.
    pub end: Option<TurnEnd>,
    /// The skills that the agent found, if it says.
    pub skills: Option<Vec<String>>,
    pub retries: u32,
    /// Names the model reply that the last step belongs to.
    reply_id: Option<String>,
    /// The input tokens that each reply is known to have had, by its id.
    input_of_replies: HashMap<String, u64>,
    /// Whether there has been an error that no later event undoes.
    has_final_error: bool,
}

/// Whether a reader understood an event.
type Reading = Result<(), Unrecognized>;

/// The event has no place among the steps, so it is kept as it came.
struct Unrecognized;

/// Tells the format from the events themselves.
pub fn detect(log: &str) -> Option<Format> {
    if serde_json::from_str::<Value>(log).is_ok_and(|document| document["steps"].is_array()) {
        return Some(Format::Atif);
    }
    parse_events(log).iter().find_map(format_of_event)
}

/// `None` if the event could be from more than one CLI, or from none.
fn format_of_event(event: &Value) -> Option<Format> {
    let event_type = event["type"].as_str()?;
    if event.get("message_type").is_some() {
        return Some(Format::Letta);
    }
    if event.get("sessionID").is_some() {
        return Some(Format::OpenCode);
    }
    match event_type {
        "assistant" | "user" if event["message"].is_object() => Some(Format::ClaudeCode),
        "thread.started" | "item.completed" => Some(Format::Codex),
        "init" | "message" if event.get("timestamp").is_some() => Some(Format::Gemini),
        _ => None,
    }
}

/// A log is one array, or JSON Lines. A line that is not JSON becomes a string.
fn parse_events(log: &str) -> Vec<Value> {
    if let Ok(events) = serde_json::from_str(log) {
        return events;
    }
    let lines = log.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
    lines.map(parse_line).collect()
}

fn parse_line(line: &str) -> Value {
    serde_json::from_str(line.trim_start_matches('\u{FEFF}')).unwrap_or_else(|_| json!(line))
}

/// An event for what only the log file of a program says, if its format has such a file.
pub fn event_from_log_file(format: Format, contents: &[u8]) -> Option<Value> {
    if format == Format::Gemini { gemini::event_from_log(contents) } else { None }
}

/// Adds the events in `log`. A line that is not understood is kept under `extra.other_events`.
pub fn read(format: Format, log: &str, transcript: &mut Transcript) {
    let read_event = match format {
        Format::Atif => return transcript.replace_with_atif(log),
        Format::ClaudeCode => claude_code::read_event,
        Format::Codex => codex::read_event,
        Format::Gemini => gemini::read_event,
        Format::OpenCode => opencode::read_event,
        Format::Letta => letta::read_event,
    };
    let mut other_events = Vec::new();
    for event in parse_events(log) {
        if read_event(&event, transcript).is_err() {
            other_events.push(event);
        }
    }
    if other_events.iter().any(is_broken_event) {
        transcript.trajectory.mark_damaged();
    }
    if !other_events.is_empty() {
        transcript.trajectory.set_extra("other_events", other_events.into());
    }

    let counted = transcript.trajectory.usage();
    transcript.usage.tool_calls = counted.tool_calls;
    // Codex's events do not show where one model call ends.
    transcript.usage.turns = if format == Format::Codex { None } else { counted.turns };
}

/// Whether this is a line that starts as an event does, but could not be parsed.
fn is_broken_event(event: &Value) -> bool {
    text(event).trim_start().starts_with('{')
}

impl Transcript {
    pub fn new(trajectory: Trajectory) -> Self {
        Self {
            trajectory,
            usage: Usage::default(),
            end: None,
            skills: None,
            retries: 0,
            reply_id: None,
            input_of_replies: HashMap::new(),
            has_final_error: false,
        }
    }

    /// This is for a program that reports no events. Its trajectory says so, and is not audited.
    pub fn add_only_reply(&mut self, reply: &str) {
        self.trajectory.push(Speaker::Agent, reply);
        self.trajectory.mark_partial();
        self.note_success();
    }

    fn replace_with_atif(&mut self, document: &str) {
        match serde_json::from_str::<Trajectory>(document) {
            Ok(trajectory) => {
                self.usage = trajectory.usage();
                self.trajectory = trajectory;
                self.note_success();
            }
            Err(error) => self.end = Some(TurnEnd::fault(format!("this is not ATIF: {error}"))),
        }
    }

    fn add_text(&mut self, reply_id: Option<&str>, words: &str) {
        let step = self.step_for_reply(reply_id);
        step.message = [text(&step.message), words].concat().into();
    }

    fn add_reasoning(&mut self, reply_id: Option<&str>, words: &str) {
        self.step_for_reply(reply_id).reasoning_content.get_or_insert_default().push_str(words);
    }

    /// A call that is reported again before its result replaces the first report.
    fn add_call(&mut self, reply_id: Option<&str>, call: ToolCall) {
        match self.unanswered_report_of(&call) {
            Some(earlier) => *earlier = call,
            None => self.step_for_reply(reply_id).add_call(call),
        }
    }

    /// A result is not recognized if there was no such call.
    fn add_result(&mut self, call_id: &str, content: &str, is_error: Option<bool>) -> Reading {
        let step = self.step_of_call(call_id).ok_or(Unrecognized)?;
        step.add_result(call_id, content, is_error);
        Ok(())
    }

    fn add_usage(&mut self, usage: Usage) {
        // The usage is unknown until its first report, and a sum that starts from the unknown would stay so.
        if self.usage == Usage::default() {
            self.usage = Usage::nothing_yet();
        }
        self.usage.add(&usage);
    }

    /// The first name counts. A later one may be a sub-agent's.
    fn note_model(&mut self, model: &Value) {
        if self.trajectory.agent.model_name.is_none()
            && let Some(name) = model.as_str()
            && !name.starts_with('<')
        {
            self.trajectory.agent.model_name = Some(name.into());
        }
    }

    /// Notes the model that the server named in the last reply.
    fn note_model_of_reply(&mut self, model: &Value) {
        if let Some(step) = self.trajectory.steps.last_mut().filter(|step| step.source == Speaker::Agent)
            && let Some(name) = model.as_str()
        {
            step.set_model(name);
        }
    }

    fn note_end(&mut self, signal: &Signal) {
        self.end = Some(TurnEnd::of(signal));
    }

    /// The program says that all went well. That does not undo an ending which it has just reported.
    fn note_success(&mut self) {
        self.end.get_or_insert_with(TurnEnd::finished);
    }

    /// Whether the agent's last act was to say something, and not to call a tool.
    pub fn ends_with_reply(&self) -> bool {
        self.trajectory.steps.last().is_some_and(|step| step.source == Speaker::Agent && step.calls().is_empty())
    }

    /// The step of a model reply, which is added if the reply is a new one.
    fn step_for_reply(&mut self, reply_id: Option<&str>) -> &mut Step {
        if !self.continues_last_step(reply_id) {
            self.trajectory.push(Speaker::Agent, "");
            self.reply_id = reply_id.map(Into::into);
        }
        // The agent is acting again, so an earlier error has passed.
        self.end = None;
        let last = self.trajectory.steps.len() - 1;
        &mut self.trajectory.steps[last]
    }

    /// Without an id, a reply lasts until a tool has answered.
    fn continues_last_step(&self, reply_id: Option<&str>) -> bool {
        let Some(last) = self.trajectory.steps.last() else { return false };
        if last.source != Speaker::Agent {
            return false;
        }
        if reply_id.is_some() { self.reply_id.as_deref() == reply_id } else { last.observation.is_none() }
    }

    fn step_of_call(&mut self, call_id: &str) -> Option<&mut Step> {
        self.trajectory.steps.iter_mut().rfind(|step| step.calls().iter().any(|call| call.tool_call_id == call_id))
    }

    fn unanswered_report_of(&mut self, call: &ToolCall) -> Option<&mut ToolCall> {
        let step = self.step_of_call(&call.tool_call_id)?;
        if step.result_of(call).is_some() {
            return None;
        }
        step.tool_calls.as_mut()?.iter_mut().find(|earlier| earlier.tool_call_id == call.tool_call_id)
    }
}
