//! Turns the event streams of agent CLIs into trajectories.

mod claude_code;
mod codex;
mod gemini;
mod letta;
mod opencode;

use serde_json::{Value, json};

use crate::record::trajectory::{Speaker, Step, ToolCall, Trajectory};
use crate::record::{Limit, Usage};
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

/// What the last event that matters said.
#[derive(Clone, Debug, PartialEq)]
pub enum Close {
    Finished,
    Limit(Limit),
    Failed(String),
}

pub struct Transcript {
    pub trajectory: Trajectory,
    pub usage: Usage,
    pub close: Option<Close>,
    /// The skills that the agent found, if it says.
    pub skills: Option<Vec<String>>,
    pub retries: u32,
    /// Names the model reply that the last step belongs to.
    reply: Option<String>,
}

/// Tells the format from the events themselves.
pub fn detect(text: &str) -> Option<Format> {
    if serde_json::from_str::<Value>(text).is_ok_and(|whole| whole["steps"].is_array()) {
        return Some(Format::Atif);
    }
    events(text).iter().find_map(|event| match event["type"].as_str()? {
        _ if event.get("message_type").is_some() => Some(Format::Letta),
        _ if event.get("sessionID").is_some() => Some(Format::OpenCode),
        "assistant" | "user" if event["message"].is_object() => Some(Format::ClaudeCode),
        "thread.started" | "item.completed" => Some(Format::Codex),
        "init" | "message" if event.get("timestamp").is_some() => Some(Format::Gemini),
        _ => None,
    })
}

/// JSON Lines, or one array. A line that is not JSON becomes a string.
fn events(text: &str) -> Vec<Value> {
    let lines = || text.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
    let event = |line: &str| serde_json::from_str(line.trim_start_matches('\u{FEFF}')).unwrap_or_else(|_| json!(line));
    serde_json::from_str(text).unwrap_or_else(|_| lines().map(event).collect())
}

/// Adds the events in `text`. A line that is not understood is kept under `extra.other_events`.
pub fn read(format: Format, text: &str, transcript: &mut Transcript) {
    let take = match format {
        Format::Atif => return transcript.take_atif(text),
        Format::ClaudeCode => claude_code::take,
        Format::Codex => codex::take,
        Format::Gemini => gemini::take,
        Format::OpenCode => opencode::take,
        Format::Letta => letta::take,
    };
    let other: Vec<Value> = events(text).into_iter().filter(|event| take(event, transcript).is_none()).collect();
    if other.iter().any(|event| event.as_str().is_some_and(|line| line.trim_start().starts_with('{'))) {
        transcript.trajectory.mark_damaged();
    }
    if !other.is_empty() {
        transcript.trajectory.set_extra("other_events", other.into());
    }
    if let Some(Close::Failed(message)) = &transcript.close
        && let Some(limit) = crate::agent::limit_in(message)
    {
        transcript.close = Some(Close::Limit(limit));
    }
    let Usage { turns, tool_calls, .. } = transcript.trajectory.usage();
    // Codex's events do not show where one model call ends.
    transcript.usage = Usage { turns: turns.filter(|_| format != Format::Codex), tool_calls, ..transcript.usage };
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Transcript {
    pub fn new(trajectory: Trajectory) -> Self {
        Self { trajectory, usage: Usage::default(), close: None, skills: None, retries: 0, reply: None }
    }

    /// For a program that reports no events. Its trajectory says so, and is not audited.
    pub fn only_reply(&mut self, reply: &str) {
        self.trajectory.push(Speaker::Agent, reply);
        self.trajectory.mark_partial();
        self.close = Some(Close::Finished);
    }

    fn take_atif(&mut self, text: &str) {
        match serde_json::from_str::<Trajectory>(text) {
            Ok(trajectory) => {
                (self.usage, self.trajectory, self.close) = (trajectory.usage(), trajectory, Some(Close::Finished))
            }
            Err(error) => self.close = Some(Close::Failed(format!("this is not ATIF: {error}"))),
        }
    }

    /// The step of the model reply `id`. Without an id, a reply lasts until a tool has answered.
    fn step(&mut self, id: Option<&str>) -> &mut Step {
        let last = self.trajectory.steps.last().filter(|step| step.source == Speaker::Agent);
        let goes_on = last
            .is_some_and(|step| if id.is_some() { self.reply.as_deref() == id } else { step.observation.is_none() });
        if !goes_on {
            self.trajectory.push(Speaker::Agent, "");
            self.reply = id.map(Into::into);
        }
        // The agent is acting again, so an earlier error has passed.
        self.close = None;
        let last = self.trajectory.steps.len() - 1;
        &mut self.trajectory.steps[last]
    }

    fn say(&mut self, reply: Option<&str>, words: &str) {
        let step = self.step(reply);
        step.message = [text(&step.message), words].concat().into();
    }

    fn think(&mut self, reply: Option<&str>, words: &str) {
        self.step(reply).reasoning_content.get_or_insert_default().push_str(words);
    }

    fn step_of_call(&mut self, id: &str) -> Option<&mut Step> {
        self.trajectory.steps.iter_mut().rfind(|step| step.calls().iter().any(|call| call.tool_call_id == id))
    }

    /// A call that is reported again before its result replaces the first report.
    fn call(&mut self, reply: Option<&str>, call: ToolCall) {
        let earlier = self.step_of_call(&call.tool_call_id).and_then(|step| {
            let unanswered = step.result_of(&call).is_none();
            step.tool_calls.iter_mut().flatten().find(|earlier| unanswered && earlier.tool_call_id == call.tool_call_id)
        });
        match earlier {
            Some(earlier) => *earlier = call,
            None => self.step(reply).add_call(call),
        }
    }

    /// `None` if there was no such call.
    fn result(&mut self, id: &str, content: &str, is_error: Option<bool>) -> Option<()> {
        self.step_of_call(id).map(|step| step.add_result(id, content, is_error))
    }

    fn add_usage(&mut self, usage: Usage) {
        if self.usage == Usage::default() {
            self.usage = Usage::nothing_yet();
        }
        self.usage.add(&usage);
    }

    /// The first name counts. A later one may be a sub-agent's.
    fn note_model(&mut self, model: &Value) {
        let model = model.as_str().filter(|model| !model.starts_with('<'));
        self.trajectory.agent.model_name = self.trajectory.agent.model_name.take().or(model.map(Into::into));
    }
}
