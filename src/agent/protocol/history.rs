//! What has been said in a conversation, and how a skill's instructions are taken out of it.
//!
//! A provider may sign a model's reasoning together with all that came before it, and refuse a history in which any of
//! that has changed. It may also refuse a turn whose reasoning has been cut off. So if any turn after an unloaded skill
//! is signed, none of the turns after it is sent as the model's again. They are retold in a message of the user's.
//! What comes before the skill stays byte for byte, with its signatures and its cache.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{AnsweredCall, Protocol, Reply};
use crate::experiment::operation::Tool;
use crate::experiment::skills::context::estimate_tokens;

/// The keys under which providers and gateways return reasoning that only they can check.
const SIGNS_OF_A_SIGNATURE: [&str; 4] =
    ["signature\"", "\"redacted_thinking\"", "\"encrypted_content\"", "\"reasoning_details\""];
const UNLOADED: &str = "(This skill has been unloaded. Load it again if you need its instructions.)";
const RETELLING: &str = "This is a record of what happened next. Go on from its end.";

pub struct History {
    protocol: Protocol,
    entries: Vec<Entry>,
    /// An estimate of the tokens that unloading has taken out.
    pub unloaded_tokens: u64,
}

struct Entry {
    content: Content,
    /// The JSON texts that stand for it in a request. Those from the model are kept as they came.
    items: Vec<String>,
    is_retold: bool,
}

enum Content {
    User(String),
    /// The words of the model's reply. Its calls are with their results.
    Model(String),
    Results(Vec<AnsweredCall>),
}

impl History {
    pub fn new(protocol: Protocol) -> Self {
        Self { protocol, entries: Vec::new(), unloaded_tokens: 0 }
    }

    pub fn add_user(&mut self, text: &str) {
        self.add(Content::User(text.into()), vec![user_message(text)]);
    }

    pub fn add_reply(&mut self, reply: &mut Reply) {
        self.add(Content::Model(reply.text.clone()), std::mem::take(&mut reply.history_items));
    }

    /// Adds the results of a reply's calls, and carries out those that unload a skill.
    pub fn add_results(&mut self, calls: Vec<AnsweredCall>) {
        let unloads = calls
            .iter()
            .enumerate()
            .filter_map(|(position, call)| Some((position, call.skill_given_to(Tool::UnloadSkill)?.to_owned())));
        let unloads: Vec<_> = unloads.collect();
        let items = result_items(self.protocol, &calls);
        self.add(Content::Results(calls), items);
        for (position, name) in unloads {
            self.unload(&name, position);
        }
    }

    fn add(&mut self, content: Content, items: Vec<String>) {
        self.entries.push(Entry { content, items, is_retold: false });
    }

    /// Takes out each load of the skill that came before the call at `position` among the latest results.
    fn unload(&mut self, name: &str, position: usize) {
        let latest = self.entries.len() - 1;
        let mut first_changed = latest;
        for (index, entry) in self.entries.iter_mut().enumerate() {
            let Content::Results(calls) = &mut entry.content else { continue };
            let earlier = if index == latest { position } else { calls.len() };
            for call in &mut calls[..earlier] {
                if call.skill_given_to(Tool::LoadSkill) == Some(name) && call.output.text != UNLOADED {
                    let instructions = std::mem::replace(&mut call.output.text, UNLOADED.into());
                    self.unloaded_tokens += estimate_tokens(&instructions).saturating_sub(estimate_tokens(UNLOADED));
                    first_changed = first_changed.min(index);
                }
            }
            entry.items = result_items(self.protocol, calls);
        }

        let later = &mut self.entries[first_changed + 1..];
        if later.iter().any(Entry::is_signed) {
            later.iter_mut().for_each(|entry| entry.is_retold = true);
        }
    }

    /// The items of a request, with commas between them.
    pub fn joined(&self) -> String {
        let mut items: Vec<Cow<str>> = Vec::new();
        for entries in self.entries.chunk_by(|one, next| one.is_retold == next.is_retold) {
            if entries[0].is_retold {
                let told: Vec<_> = entries.iter().filter_map(|entry| entry.content.retold()).collect();
                items.push(user_message(&format!("{RETELLING}\n\n{}", told.join("\n\n"))).into());
            } else {
                items.extend(entries.iter().flat_map(|entry| &entry.items).map(Cow::from));
            }
        }
        items.join(",")
    }
}

impl Entry {
    fn is_signed(&self) -> bool {
        let has_signature = |item: &String| SIGNS_OF_A_SIGNATURE.iter().any(|sign| item.contains(sign));
        matches!(self.content, Content::Model(_)) && self.items.iter().any(has_signature)
    }
}

impl Content {
    fn retold(&self) -> Option<String> {
        match self {
            Self::User(text) => Some(format!("The user said:\n{text}")),
            Self::Model(text) if text.trim().is_empty() => None,
            Self::Model(text) => Some(format!("You said:\n{text}")),
            Self::Results(calls) => Some(calls.iter().map(AnsweredCall::retold).collect::<Vec<_>>().join("\n\n")),
        }
    }
}

impl AnsweredCall {
    /// The skill that it names, if it is a call of `tool` that succeeded.
    fn skill_given_to(&self, tool: Tool) -> Option<&str> {
        if self.call.function_name == tool.name() && !self.output.is_error { self.call.text("name") } else { None }
    }

    fn retold(&self) -> String {
        let image = if self.output.image.is_some() { "\n(Read the image again to see it.)" } else { "" };
        let arguments = json!(self.call.arguments);
        format!("You called {} with {arguments}, and it gave:\n{}{image}", self.call.function_name, self.output.text)
    }
}

fn user_message(text: &str) -> String {
    json!({ "role": "user", "content": text }).to_string()
}

fn result_items(protocol: Protocol, calls: &[AnsweredCall]) -> Vec<String> {
    protocol.result_items(calls).iter().map(Value::to_string).collect()
}
