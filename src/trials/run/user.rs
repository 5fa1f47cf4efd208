//! Answers an agent's replies in the user's place: from a case's `replies`, or by having another agent play the person.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use minijinja::context;

use super::Runner;
use crate::agent::{Agent, Assignment, Attempt, Stop};
use crate::experiment::arm::{Arm, agent_label};
use crate::experiment::cases::Case;
use crate::experiment::environment::User;
use crate::experiment::operation::Definition;
use crate::experiment::plan::Trial;
use crate::experiment::suite::{Limits, Suite};
use crate::experiment::variant::Variant;
use crate::record::PlayedUser;
use crate::record::relay::user_turn_name;
use crate::record::trajectory::{Speaker, Trajectory};
use crate::sandbox::Grant;
use crate::util::error::Result;
use crate::util::template::render;
use crate::util::tree::Tree;
use crate::workspace::Task;

/// A played user says no more than this, so that two models cannot talk for ever.
const MOST_TURNS: usize = 10;
const END: &str = "[END]";

impl Runner {
    /// The agent that plays users, with its name. It is the same for all of a run's agents.
    pub(super) fn player<'a>(&'a self, suite: &Suite) -> (&'a str, &'a Agent) {
        let first = suite.agents.first().and_then(|name| self.options.agents.get_key_value(&agent_label(name)));
        let (name, agent) = self.options.player.iter().next().or(first).expect("a run has an agent");
        (name, agent)
    }
}

pub struct Answerer<'a> {
    pub runner: &'a Runner,
    pub suite: &'a Suite,
    pub task: &'a Task<'a>,
    /// The run's folder, and that of its workspaces.
    pub out: &'a Path,
    pub root: &'a Path,
    pub played: RefCell<Option<PlayedUser>>,
}

impl Answerer<'_> {
    /// What the user says to the agent's latest reply. `None` ends the conversation.
    pub fn answer(&self, trajectory: &Trajectory) -> std::result::Result<Option<String>, Stop> {
        let dialogue = trajectory.dialogue();
        let answers_so_far = dialogue.iter().filter(|(speaker, _)| *speaker == Speaker::User).count();
        match &self.task.setting().user {
            Some(User::Replies(replies)) => Ok(replies.get(answers_so_far).cloned()),
            Some(User::Played(person)) if answers_so_far < MOST_TURNS => self.play(person, &dialogue, answers_so_far),
            _ => Ok(None),
        }
    }

    /// Whatever goes wrong is a fault, since it is not the measured agent's doing.
    fn play(
        &self,
        person: &str,
        dialogue: &[(Speaker, String)],
        turn: usize,
    ) -> std::result::Result<Option<String>, Stop> {
        // The request is the same in every arm, which the whole prompt may not be.
        let values = context! { person => person.trim(), request => self.task.request(), dialogue, end => END };
        let mut prompt = render(include_str!("../../../templates/prompt/user.md"), values);
        // The player may be another provider's model.
        self.runner.provisions.secrets().redact(&mut prompt);
        let attempt = self.ask_player(prompt, turn);
        let was_asked = dialogue.last().is_some_and(|(_, message)| message.contains(['?', '？']));
        let mut played = self.played.borrow_mut();
        let played = played.get_or_insert_default();
        let mut fault = |reason: &str| {
            played.has_fault = true;
            format!("{}: {reason}", PlayedUser::FAULT)
        };
        let attempt = attempt.map_err(|error| Stop::Fault(fault(&error.to_string())))?;
        let message = attempt.trajectory.last_reply().trim().to_owned();
        let answer = match &attempt.stop {
            // Words beside the mark may answer a question. Mere thanks would only have the agent say more.
            Stop::Finished if message.contains(END) => {
                Ok(Some(message.replace(END, "").trim().to_owned()).filter(|words| was_asked && !words.is_empty()))
            }
            Stop::Finished if message.is_empty() => Err(Stop::Fault(fault("it said nothing"))),
            Stop::Finished => Ok(Some(message)),
            Stop::Cancelled => Err(Stop::Cancelled),
            Stop::Fatal(reason) => Err(Stop::Fatal(fault(reason))),
            other => Err(Stop::Fault(fault(&other.ending().reason().unwrap_or_default()))),
        };
        played.turns.push(attempt.usage);
        played.model = played.model.take().or(attempt.trajectory.agent.model_name);
        answer
    }

    /// The player gets an empty workspace and no tool, so that it knows only what the prompt says.
    fn ask_player(&self, prompt: String, turn: usize) -> Result<Attempt> {
        let Self { runner, suite, task, .. } = *self;
        let operation = task.trial.arm.operation;
        let case = Case { prompt: Some(prompt), ..Case::new(String::new(), operation) };
        let id = user_turn_name(&task.trial.id, turn);
        let trial = Trial { id, ..Trial::new(Arm::new(operation, Variant::NONE), 1, Vec::new()) };
        let trial = Trial { arm: Arm { agent: task.trial.arm.agent.clone(), ..trial.arm }, ..trial };
        let definition = Definition { tools: Some(Vec::new()), ..Definition::default() };
        let task = Task {
            trial: &trial,
            definition: &definition,
            cases: vec![&case],
            store: task.store,
            skills: Vec::new(),
            received: Tree::default(),
            prepared: None,
        };

        let (_, player) = runner.player(suite);
        let cancel = &runner.options.cancel;
        let grant = player.extend_grant(Grant { cancel: cancel.clone(), ..Grant::default() });
        let mut cell = runner.sandbox.cell(self.root, &trial.id, grant)?;
        let assignment = Assignment {
            task: &task,
            // A limit that is tight for the task would only make the player fail.
            limits: &Limits { reply_tokens: suite.limits.reply_tokens, ..Limits::default() },
            cancel,
            early_end: None,
            user: None,
            servers: &Arc::default(),
            run: self.out,
            relay: &runner.options.relay,
        };
        player.attempt(&assignment, &mut cell)
    }
}
