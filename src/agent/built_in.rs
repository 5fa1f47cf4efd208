//! The built-in agent: ask the model, run its tool calls, and repeat.

use std::time::Instant;

use minijinja::context;

use super::client::Client;
use super::protocol::{Conversation, Finish, Protocol};
use super::toolbox::Toolbox;
use super::{Assignment, Attempt, Connection, Stop};
use crate::experiment::operation::Tool;
use crate::record::trajectory::{Speaker, Trajectory};
use crate::record::{Limit, Usage};
use crate::sandbox::Cell;
use crate::util::error::Result;
use crate::util::template::render;

/// A prompt under this many bytes cannot be what overflows a context.
const SHORT_PROMPT: usize = 8000;

pub struct BuiltIn {
    protocol: Protocol,
    model: String,
    effort: Option<String>,
    token_field: Option<String>,
    client: Client,
}

impl BuiltIn {
    pub fn new(
        protocol: Protocol,
        model: &str,
        effort: Option<String>,
        connection: Connection,
        runtime: &tokio::runtime::Handle,
    ) -> Result<Self> {
        let client = Client::new(protocol, &connection, runtime)?;
        Ok(Self { protocol, model: model.into(), effort, token_field: connection.token_field, client })
    }

    pub fn attempt(&self, assignment: &Assignment, cell: &Cell) -> Attempt {
        let task = assignment.task;
        let toolbox = Toolbox { cell, task, command_seconds: assignment.limits.command_seconds };
        let catalog = task.catalog(if task.allows(Tool::LoadSkill) {
            "call `load_skill` with its name"
        } else {
            "read the file at its location"
        });
        let system = render(
            include_str!("../../templates/prompt/system.md"),
            context! { catalog, system => task.system().as_deref().map(str::trim) },
        );
        let mut conversation = Conversation {
            protocol: self.protocol,
            model: &self.model,
            effort: self.effort.as_deref(),
            token_field: self.token_field.as_deref(),
            reply_tokens: assignment.limits.reply_tokens,
            system: &system,
            tools: toolbox.definitions(),
            history: Vec::new(),
        };
        let prompt = task.prompt();
        conversation.add_user(&prompt);

        // Only the server names the model. Its name and the one asked for can differ, and reports keep
        // models apart, so a trial that got no reply would otherwise leave its arm.
        let mut trajectory = Trajectory::new("skillgauge", env!("CARGO_PKG_VERSION"), None);
        trajectory.push(Speaker::System, &system);
        trajectory.push(Speaker::User, &prompt);
        let mut attempt = Attempt {
            stop: Stop::Finished,
            trajectory,
            usage: Usage::nothing_yet(),
            seconds: 0.0,
            retries: 0,
            events: None,
        };
        attempt.stop = loop {
            if let Err(stop) = self.turn(assignment, &mut conversation, &toolbox, &mut attempt) {
                break stop;
            }
        };
        if attempt.stop == Stop::Limit(Limit::Context) && attempt.usage.turns == Some(0) && prompt.len() < SHORT_PROMPT
        {
            let remedy = "lower --reply-tokens, or give the server a larger context";
            attempt.stop = Stop::Fatal(format!("even the first request does not fit the model's context; {remedy}"));
        }
        attempt
    }

    /// One reply and its tool calls. The error is why there is no next turn.
    fn turn(
        &self,
        assignment: &Assignment,
        conversation: &mut Conversation,
        toolbox: &Toolbox,
        attempt: &mut Attempt,
    ) -> std::result::Result<(), Stop> {
        let limits = assignment.limits;
        let passed = [
            (Limit::Turns, attempt.usage.turns >= Some(limits.turns)),
            (Limit::Tokens, attempt.usage.total_tokens >= Some(limits.tokens)),
            (Limit::Time, attempt.seconds >= limits.seconds),
        ];
        passed.into_iter().find(|(_, passed)| *passed).map_or(Ok(()), |(limit, _)| Err(Stop::Limit(limit)))?;

        let reply = self.client.ask(conversation, limits.seconds - attempt.seconds, assignment.cancel, attempt)?;
        attempt.usage.add(&Usage { turns: Some(1), tool_calls: Some(reply.calls.len() as u64), ..reply.usage });
        attempt.trajectory.agent.model_name = attempt.trajectory.agent.model_name.take().or(reply.model);
        let step = attempt.trajectory.push(Speaker::Agent, &reply.text);
        step.set_usage(&reply.usage);
        step.reasoning_content = Some(reply.reasoning).filter(|text| !text.is_empty());
        reply.calls.iter().for_each(|call| step.add_call(call.clone()));
        match reply.finish {
            Finish::CutOff => return Err(Stop::Limit(Limit::OutputTokens)),
            Finish::ContextFull => return Err(Stop::Limit(Limit::Context)),
            Finish::Refused => return Err(Stop::Finished),
            Finish::Done if reply.calls.is_empty() => return Err(Stop::Finished),
            Finish::Done | Finish::Paused => conversation.history.extend(reply.items),
        }

        let mut results = Vec::new();
        for call in &reply.calls {
            let started = Instant::now();
            let result = toolbox.call(call, limits.seconds - attempt.seconds);
            attempt.seconds += started.elapsed().as_secs_f64();
            let result = result.map_err(|error| Stop::Fault(error.to_string()))?;
            step.add_result(&call.tool_call_id, &result.text, Some(result.is_error));
            results.push((call.tool_call_id.as_str(), result));
            if attempt.seconds >= limits.seconds {
                return Err(Stop::Limit(Limit::Time));
            }
        }
        conversation.add_results(&results);
        Ok(())
    }
}
