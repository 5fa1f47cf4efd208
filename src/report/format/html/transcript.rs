//! A trial's transcript, as parts that the page shows in order.

use serde::Serialize;
use serde_json::Value;

use crate::grading::tool_kind::ToolKind;
use crate::record::trajectory::{Speaker, ToolCall, Trajectory, text_of};
use crate::report::page::excerpt;
use crate::util::text::{clip, count, visible};

/// The characters of one message, call or result.
const PART_LENGTH: usize = 4000;
/// A transcript with more parts loses its middle.
const MOST_PARTS: usize = 200;
pub const LARGEST_FILE: u64 = 64 << 20;

#[derive(Serialize)]
pub struct Part {
    kind: Kind,
    heading: String,
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    /// What the agent was told before it began, which is long and much the same in every trial.
    System,
    Message,
    Command,
    Call,
    Output,
    Error,
    Gap,
}

impl Part {
    fn new(kind: Kind, heading: &str, text: &str) -> Self {
        Self { kind, heading: visible(&clip(heading, 200)), text: excerpt(text, PART_LENGTH) }
    }

    pub fn gap(text: &str) -> Self {
        Self::new(Kind::Gap, "", text)
    }
}

pub fn parts(trajectory: &Trajectory) -> Vec<Part> {
    let mut parts = Vec::new();
    for step in &trajectory.steps {
        let (kind, speaker) = match step.source {
            Speaker::System => (Kind::System, "System prompt"),
            Speaker::User => (Kind::Message, "User"),
            Speaker::Agent => (Kind::Message, "Agent"),
        };
        parts.extend(step.reasoning_content.iter().map(|text| Part::new(Kind::Message, "Agent, thinking", text)));
        parts.push(Part::new(kind, speaker, &text_of(&step.message)));
        parts.extend(step.calls().iter().map(call));
        for result in step.observation.iter().flat_map(|observation| &observation.results) {
            let (kind, heading) =
                if result.extra["is_error"] == true { (Kind::Error, "Error") } else { (Kind::Output, "Output") };
            parts.push(Part::new(kind, heading, &text_of(&result.content)));
        }
    }
    parts.retain(|part| !part.text.is_empty() || !matches!(part.kind, Kind::Message | Kind::System));
    if parts.len() > MOST_PARTS {
        let middle = MOST_PARTS / 2..parts.len() - MOST_PARTS / 2;
        let gap = format!(
            "The page leaves out {} here, for size. The trial's trajectory.json has them.",
            count(middle.len(), "part")
        );
        parts.splice(middle, [Part::gap(&gap)]);
    }
    if !trajectory.is_whole() {
        parts.push(Part::gap("Some of the agent's tool calls were not recorded."));
    }
    parts
}

/// A command is shown as it would be typed, and any other call with an argument on each line.
fn call(call: &ToolCall) -> Part {
    if ToolKind::of(&call.function_name) == ToolKind::Shell {
        let command = match call.arguments.get("command").or(call.arguments.get("cmd")) {
            Some(Value::String(command)) => Some(command.clone()),
            Some(Value::Array(words)) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
            _ => None,
        };
        if let Some(command) = command {
            return Part::new(Kind::Command, "Command", &command);
        }
    }
    let mut arguments = call.argument_lines();
    arguments.sort_by_key(|line| line.contains('\n'));
    Part::new(Kind::Call, &call.function_name, &arguments.join("\n"))
}
