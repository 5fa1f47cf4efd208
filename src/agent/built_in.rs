//! The built-in agent: ask the model, run its tool calls, and repeat.

use std::time::Instant;

use minijinja::context;

use super::client::Client;
use super::connection::Address;
use super::ending::Meaning;
use super::protocol::{AnsweredCall, Conversation, History, Protocol, Reply};
use super::toolbox::Toolbox;
use super::{Assignment, Attempt, Connection, Secrets, Stop};
use crate::experiment::suite::Limits;
use crate::record::trajectory::{Speaker, Step, Trajectory};
use crate::record::{Limit, Usage};
use crate::sandbox::Cell;
use crate::util::error::Result;
use crate::util::template::render;

/// A prompt under this many bytes cannot be what overflows a context.
const SHORT_PROMPT_BYTES: usize = 8000;

pub struct BuiltInAgent {
    protocol: Protocol,
    model: String,
    effort: Option<String>,
    token_field: Option<String>,
    client: Client,
}

impl BuiltInAgent {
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

    pub fn address(&self) -> &Address {
        &self.client.address
    }

    pub fn secrets(&self) -> &Secrets {
        &self.client.secrets
    }

    pub fn attempt(&self, assignment: &Assignment, cell: &Cell) -> Attempt {
        let toolbox = Toolbox::new(cell, assignment);
        let system = system_prompt(assignment);
        let prompt = assignment.task.prompt();
        let mut conversation = Conversation {
            protocol: self.protocol,
            model: &self.model,
            effort: self.effort.as_deref(),
            token_field: self.token_field.as_deref(),
            reply_tokens: assignment.limits.reply_tokens,
            system: &system,
            tools: toolbox.offered(),
            history: History::new(self.protocol),
        };
        conversation.history.add_user(&prompt);

        let mut attempt = new_attempt(&system, &prompt);
        attempt.trajectory.set_workspace(&cell.workspace().to_string_lossy());
        attempt.stop = loop {
            if let Err(stop) = self.take_turn(assignment, &mut conversation, &toolbox, &mut attempt) {
                break stop;
            }
            if let Some(reason) = assignment.early_end.and_then(|early_end| early_end(&attempt.trajectory)) {
                attempt.raw_reason = Some(reason.into());
                break Stop::Finished;
            }
        };

        let overflowed_at_once = attempt.stop == Stop::Limit(Limit::Context) && attempt.usage.turns == Some(0);
        if overflowed_at_once && prompt.len() < SHORT_PROMPT_BYTES {
            let remedy = "lower --reply-tokens, or give the server a larger context";
            attempt.stop = Stop::Fatal(format!("even the first request does not fit the model's context; {remedy}"));
        }
        attempt
    }

    /// One reply and its tool calls. The error is why there is no next turn.
    fn take_turn(
        &self,
        assignment: &Assignment,
        conversation: &mut Conversation,
        toolbox: &Toolbox,
        attempt: &mut Attempt,
    ) -> std::result::Result<(), Stop> {
        let limits = assignment.limits;
        if let Some(limit) = limit_reached(attempt, limits) {
            return Err(Stop::Limit(limit));
        }

        let mut reply = self.client.ask(conversation, limits.seconds - attempt.seconds, assignment.cancel, attempt)?;
        attempt.usage.add(&Usage { turns: Some(1), tool_calls: Some(reply.calls.len() as u64), ..reply.usage });
        if let Some(tokens) = reply.usage.input_tokens {
            attempt.peak_context.get_or_insert_default().add_request(tokens, conversation.history.unloaded_tokens);
        }
        let step = record_reply(&mut attempt.trajectory, &reply);
        let goes_on = match reply.end.meaning {
            Meaning::Finished => !reply.calls.is_empty(),
            Meaning::Paused => true,
            // No call is run from a reply that is not whole.
            _ => false,
        };
        conversation.history.add_reply(&mut reply);
        if !goes_on {
            if reply.end.meaning == Meaning::Finished
                && let Some(answer) = assignment.hear_user(&mut attempt.trajectory)?
            {
                conversation.history.add_user(&answer);
                return Ok(());
            }
            attempt.raw_reason = reply.end.raw_reason.clone();
            return Err(reply.end.stop());
        }

        let mut answered = Vec::new();
        for call in &reply.calls {
            let started = Instant::now();
            let result = toolbox.call(call, limits.seconds - attempt.seconds);
            attempt.seconds += started.elapsed().as_secs_f64();
            let output = result.map_err(|error| Stop::Fault(error.to_string()))?;
            step.add_result(&call.tool_call_id, &output.text, Some(output.is_error));
            answered.push(AnsweredCall { call: call.clone(), output });
            if attempt.seconds >= limits.seconds {
                return Err(Stop::Limit(Limit::Time));
            }
        }
        conversation.history.add_results(answered);
        Ok(())
    }
}

fn system_prompt(assignment: &Assignment) -> String {
    let task = assignment.task;
    let has_user = assignment.user.is_some();
    let catalog = task.catalog(Some("call `load_skill` with its name"));
    render(
        include_str!("../../templates/prompt/system.md"),
        context! { catalog, has_user, system => task.system().as_deref().map(str::trim) },
    )
}

fn new_attempt(system: &str, prompt: &str) -> Attempt {
    // Only the server names the model. Its name and the one asked for can differ, and reports keep
    // models apart, so a trial that got no reply would otherwise leave its arm.
    let mut trajectory = Trajectory::new("skillgauge", env!("CARGO_PKG_VERSION"), None);
    trajectory.push(Speaker::System, system);
    trajectory.push(Speaker::User, prompt);
    Attempt::new(Stop::Finished, trajectory, Usage::nothing_yet())
}

fn limit_reached(attempt: &Attempt, limits: &Limits) -> Option<Limit> {
    if attempt.usage.turns.is_some_and(|turns| turns >= limits.turns) {
        Some(Limit::Turns)
    } else if attempt.usage.total_tokens.is_some_and(|tokens| tokens >= limits.tokens) {
        Some(Limit::Tokens)
    } else if attempt.seconds >= limits.seconds {
        Some(Limit::Time)
    } else {
        None
    }
}

/// Returns the reply's step, to which the results of its calls are still to be added.
fn record_reply<'a>(trajectory: &'a mut Trajectory, reply: &Reply) -> &'a mut Step {
    if trajectory.agent.model_name.is_none() {
        trajectory.agent.model_name = reply.model.clone();
    }
    let step = trajectory.push(Speaker::Agent, &reply.text);
    step.set_usage(&reply.usage);
    if let Some(model) = &reply.model {
        step.set_model(model);
    }
    if !reply.reasoning.is_empty() {
        step.reasoning_content = Some(reply.reasoning.clone());
    }
    for call in &reply.calls {
        step.add_call(call.clone());
    }
    step
}
