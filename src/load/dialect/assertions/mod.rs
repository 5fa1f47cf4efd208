//! Brings other tools' criteria into the form of a native case's `assertions`.

mod checked;
mod names;

use serde_json::{Map, Value, json};

use super::Rules;
use super::keys::snake_case;
use super::load_test::LoadTest;
use super::owner::TestedSkill;
use super::wording::requires_load;
use crate::load::criteria::PROSE_KEYS;
use crate::load::fields::Fields;
use crate::load::node::Node;
use crate::load::remarks::{Remark, Remarks};
use crate::util::error::Result;
use crate::util::text::clip;
use names::TestName;
pub use names::is_named_as_test;

/// Types whose value is a statement for a judge.
const JUDGED_TYPES: [&str; 8] =
    ["llm", "llm_rubric", "llm_judge", "agent_judge", "rubric", "judge", "g_eval", "prompt"];
/// Types that need a program of the author's, a recorded run or a measurement. A judge could only guess at them.
const UNSCORED_TYPES: [&str; 12] = [
    "javascript",
    "python",
    "script",
    "command",
    "run_command_and_assert",
    "program",
    "webhook",
    "baseline",
    "cost",
    "latency",
    "perplexity",
    "exit_code",
];
/// Collects one case's assertions.
pub struct Translator<'a> {
    pub rules: &'a Rules,
    pub skill: &'a TestedSkill,
    pub remarks: &'a mut Remarks,
    pub assertions: Vec<Node>,
}

impl Translator<'_> {
    /// Adds a list of statements and tables, or one of either.
    pub fn add_list(&mut self, list: &Node) -> Result<()> {
        for item in list.items().iter().filter(|item| !item.is_blank()) {
            if item.is_table() {
                self.add_table(item)?;
            } else if item.is_text() {
                self.add_statement(item.text()?, &Fields::empty(&item.place), item);
            } else {
                self.remarks.add(Remark::NotScored, format!("`{}: {}`", item.shown_key(), item.json()));
            }
        }
        Ok(())
    }

    /// Adds a list of what the agent must not do.
    pub fn add_forbidden(&mut self, list: &Node) -> Result<()> {
        for item in list.items().iter().filter(|item| !item.is_blank()) {
            let prose = Fields::of(item).ok().and_then(|fields| fields.first_of(&PROSE_KEYS).cloned());
            match prose.as_ref().unwrap_or(item).text() {
                Ok(text) => self.push(item, json!(negated(&text))),
                Err(_) => self.remarks.add(Remark::NotScored, format!("`{}`", list.shown_key())),
            }
        }
        Ok(())
    }

    fn add_table(&mut self, item: &Node) -> Result<()> {
        let fields = Fields::of(item)?.respelt(snake_case);
        if let Some(test) = LoadTest::of(&fields) {
            // One about this skill has been read as `should_trigger`.
            if test.loading(self.skill).is_none() {
                self.remarks.add(Remark::NotScored, "whether another skill loads");
            }
            return Ok(());
        }
        let kind = fields.first_text(&["type", "kind"]).unwrap_or_default();
        let plain_kind = snake_case(&kind);
        if let Some(name) = TestName::of(&kind) {
            return self.add_typed(name, item, &fields);
        }
        if UNSCORED_TYPES.contains(&plain_kind.trim_start_matches("not_")) {
            self.remarks.add(Remark::NotScored, format!("type `{kind}`"));
            return Ok(());
        }
        if JUDGED_TYPES.contains(&plain_kind.as_str())
            && let Some(criteria) = fields.first_of(&["criteria", "value", "rubric", "prompt"])
        {
            for statement in criteria.items() {
                self.add_statement(statement.text_or_json()?, &fields, item);
            }
            return Ok(());
        }
        self.add_untyped(item, &fields)
    }

    /// Adds a table that has no type, or one that says nothing of how to score it.
    fn add_untyped(&mut self, item: &Node, fields: &Fields) -> Result<()> {
        let has_value = fields.has_any(&["value", "values", "pattern", "patterns"]);
        let prose = fields
            .first_text(&PROSE_KEYS)
            .or_else(|| fields.first_text(&["criterion", "statement", "expectation", "criteria"]));
        if let Some(text) = prose
            && !has_value
        {
            let is_denied = fields.get("expected").is_some_and(|node| node.json() == "false");
            self.add_statement(if is_denied { format!("This is false: {text}") } else { text }, fields, item);
            return Ok(());
        }

        let config = fields.get("config").and_then(|node| Fields::of(node).ok());
        let inner = config.as_ref().unwrap_or(fields);
        let is_part = |node: &&Node| {
            node.key == "success"
                || is_named_as_test(&node.key)
                || (config.is_some() && TestName::of(&node.key).is_some())
        };
        let parts: Vec<_> = inner.iter().filter(is_part).collect();
        let is_map_of_statements =
            !has_value && !fields.has_any(&["type", "kind", "name", "id"]) && fields.iter().all(Node::is_text);
        if !parts.is_empty() {
            for part in parts {
                if part.key == "success" { self.add_list(part)? } else { self.add_named_list(part)? }
            }
            let is_label = |key: &str| ["type", "kind", "name", "id", "success"].contains(&key);
            for other in inner.iter().filter(|node| !is_label(&node.key) && TestName::of(&node.key).is_none()) {
                self.remarks.add(Remark::NotScored, format!("an assertion's `{}`", other.shown_key()));
            }
        } else if is_map_of_statements {
            for member in fields.iter() {
                self.push(member, json!(format!("{}: {}", member.shown_key(), member.text_or_json()?)));
            }
        } else if config.is_some() {
            self.remarks.add(Remark::NotScored, format!("type `{}`", fields.first_text(&["type"]).unwrap_or_default()));
        } else {
            self.leave_to_judge(item, fields, None);
        }
        Ok(())
    }

    fn add_statement(&mut self, text: String, fields: &Fields, written: &Node) {
        let mut table = scoring(fields);
        // The baseline could never meet it, so it would make any skill that loads seem to help.
        if !table.contains_key("with_skill_only") && requires_load(&text, self.skill) {
            table.insert("with_skill_only".into(), true.into());
            self.remarks.add(Remark::AboutLoading, format!("{:?}", clip(&text, 50)));
        }
        let focus = fields.get("focus");
        let file = focus.and_then(|node| Fields::of(node).ok()?.first_text(&["path"]));
        table.insert("text".into(), file.map_or(text.clone(), |path| format!("About the file {path}: {text}")).into());
        let is_about_trace = focus.is_some_and(|node| ["\"trace\"", "\"mock_calls\""].contains(&node.json().as_str()));
        if is_about_trace || fields.get("needs_transcript").is_some_and(|node| node.json() == "true") {
            table.insert("needs_transcript".into(), true.into());
        }
        self.push(written, table.into());
    }

    /// The judge is shown the table as it was written.
    fn leave_to_judge(&mut self, item: &Node, fields: &Fields, problem: Option<String>) {
        let mut subject = fields.first_text(&["type", "kind"]).map_or(item.json(), |kind| format!("type `{kind}`"));
        if let Some(problem) = problem {
            subject += &format!(" ({problem})");
        }
        self.remarks.add(Remark::LeftToJudge, subject);
        self.add_statement(item.json(), fields, item);
    }

    fn push(&mut self, written: &Node, assertion: Value) {
        self.assertions.push(Node::made(&written.place, "assertions", &assertion));
    }
}

/// The value of a key that takes a number, which may be in quotes.
fn number_in(node: &Node) -> Value {
    let number = node.text().ok().and_then(|text| text.trim().parse().ok());
    number.map_or(node.value(), Value::Number)
}

/// How much an assertion counts, in native keys.
fn scoring(fields: &Fields) -> Map<String, Value> {
    let mut table = Map::new();
    if let Some(weight) = fields.first_of(&["weight", "max_score"]) {
        table.insert("weight".into(), number_in(weight));
    }
    if let Some(Ok(is_marked)) = fields.get("with_skill_only").map(Node::flag) {
        table.insert("with_skill_only".into(), is_marked.into());
    } else if fields.first_text(&["arm"]).is_some_and(|arm| snake_case(&arm) == "with_only") {
        table.insert("with_skill_only".into(), true.into());
    }
    table
}

/// A statement that holds if the agent keeps from `behaviour`. Some authors write the denial themselves.
fn negated(behaviour: &str) -> String {
    const DENIED: [&str; 9] =
        ["does not ", "doesn't ", "do not ", "don't ", "did not ", "must not ", "should not ", "shouldn't ", "never "];
    let lowercase = behaviour.trim().to_lowercase();
    if DENIED.iter().any(|start| lowercase.starts_with(start)) {
        return behaviour.into();
    }
    format!("The agent does not do, and its result does not show, this: {behaviour}")
}
