//! Translates the assertions that a program can check.

use serde_json::{Map, Value, json};

use super::names::{Subject, TestName};
use super::{Translator, number_in, scoring};
use crate::load::assertion;
use crate::load::criteria::PROSE_KEYS;
use crate::load::fields::Fields;
use crate::load::node::Node;
use crate::load::remarks::Remark;
use crate::util::error::Result;

const VALUE_KEYS: [&str; 10] =
    ["value", "values", "pattern", "patterns", "regex", "phrase", "phrases", "substring", "needle", "expected"];
/// Keys that the native reader takes as they are.
const SHARED_KEYS: [&str; 14] = [
    "path",
    "file",
    "tool",
    "tools",
    "order",
    "before",
    "after",
    "min",
    "max",
    "count",
    "flags",
    "ignore_case",
    "input",
    "input_match",
];
/// Words to look for are seldom longer than this. A longer text describes what the answer should have.
const MOST_WORDS_IN_PHRASE: usize = 5;

impl Translator<'_> {
    /// Adds a list whose key says what to do with its items, such as `must_include`.
    pub fn add_named_list(&mut self, list: &Node) -> Result<()> {
        let name = TestName::of(&list.key).expect("the caller knows the key");
        // A table such as `{all: [...], any: [...], not: [...]}` has several lists.
        if list.is_table() {
            for part in list.members()? {
                match part.key.as_str() {
                    "all" => self.add_values(name, &part),
                    "any" => self.add_values(TestName { is_any: true, ..name }, &part),
                    "not" | "none" => self.add_values(TestName { is_denied: !name.is_denied, ..name }, &part),
                    other => self.remarks.add(Remark::NotScored, format!("`{}.{other}`", list.shown_key())),
                }
            }
        } else {
            self.add_values(name, list);
        }
        Ok(())
    }

    fn add_values(&mut self, name: TestName, list: &Node) {
        let is_text = matches!(name.subject, Subject::Phrase | Subject::Pattern);
        // The list does not say where to look, and the work may be a file.
        let mut settings = Map::new();
        if is_text && !name.is_about_reply {
            settings.insert("target".into(), "output".into());
        }
        let is_one_test = name.is_any || name.subject == Subject::ToolOrder;
        let values = if is_one_test { vec![list.clone()] } else { list.items() };
        for value in values.iter().filter(|value| !value.is_blank()) {
            if is_text && let Some(text) = description_in(value, name.subject) {
                self.remarks.add(Remark::LeftToJudge, format!("sentences in `{}`", list.shown_key()));
                let verb = if name.is_denied { "does not have" } else { "has" };
                self.push(value, json!(format!("The result {verb} this, in these words or others: {text}")));
            } else if let Err(problem) = self.add_test(name, Some(value), settings.clone(), value) {
                self.remarks.add(Remark::NotScored, format!("{} in `{}` ({problem})", value.json(), list.shown_key()));
            }
        }
    }

    pub(super) fn add_typed(&mut self, mut name: TestName, item: &Node, fields: &Fields) -> Result<()> {
        let is_text = matches!(name.subject, Subject::Phrase | Subject::Pattern);
        let mut value = fields.first_of(&VALUE_KEYS).filter(|node| node.flag().is_err());
        if value.is_none() && is_text {
            value = fields.get("text").filter(|node| description_in(node, name.subject).is_none());
        }
        let mut settings = Map::new();
        for node in SHARED_KEYS.iter().filter_map(|key| fields.get(key)) {
            let is_number = ["min", "max", "count"].contains(&node.key.as_str());
            settings.insert(node.key.clone(), if is_number { number_in(node) } else { node.value() });
        }
        if name.subject == Subject::Tool {
            if !fields.has_any(&["tool", "tools"]) {
                value = value.or(fields.get("name"));
            } else if let Some(pattern) = value.take_if(|node| ["pattern", "regex"].contains(&node.key.as_str())) {
                // Beside a tool's name, a pattern is for the tool's input.
                settings.insert("pattern".into(), pattern.value());
            }
        }
        // With nothing to look for, the type is only a label on a statement.
        let has_operand = value.is_some() || name.subject == Subject::Ending || (!is_text && !settings.is_empty());
        if !has_operand && let Some(text) = fields.first_text(&PROSE_KEYS) {
            self.add_statement(text, fields, item);
            return Ok(());
        }

        let understood = read_options(fields, &mut name, &mut settings);
        if name.subject == Subject::Phrase
            && value.is_some_and(|node| node.key.starts_with("pattern") || node.key == "regex")
        {
            name.subject = Subject::Pattern;
        }
        if is_text {
            settings.extend(target(fields));
        }
        settings.extend(scoring(fields));
        let is_operand = |node: &&Node| value.is_some_and(|value| value.key == node.key);
        let label =
            ["description", "text", "name"].iter().filter_map(|key| fields.get(key)).find(|node| !is_operand(node));
        if let Some(label) = label {
            settings.insert("description".into(), label.value());
        }

        if let Err(problem) = understood.and_then(|()| self.add_test(name, value, settings, item)) {
            self.leave_to_judge(item, fields, Some(problem));
        }
        Ok(())
    }

    /// Adds an assertion for a program, if the native reader accepts it. The error says why it does not.
    fn add_test(
        &mut self,
        name: TestName,
        value: Option<&Node>,
        mut table: Map<String, Value>,
        written: &Node,
    ) -> std::result::Result<(), String> {
        let mut subject = name.subject;
        if let Some(value) = value {
            table.insert("value".into(), value.value());
            // One of several is enough, which only a pattern can say.
            if name.is_any && !name.is_denied && value.is_list() {
                table.insert("value".into(), alternatives(value, subject)?.into());
                subject = Subject::Pattern;
            }
        }
        if matches!(subject, Subject::Phrase | Subject::Pattern) && (name.ignores_case || self.rules.ignores_case) {
            table.entry("ignore_case").or_insert(true.into());
        }
        let has_anchor = value.is_some_and(|value| value.json().contains(['^', '$']));
        if name.subject == Subject::Pattern && self.rules.anchors_at_lines && has_anchor {
            table.entry("flags").or_insert("m".into());
        }
        let kind = match (subject, name.is_denied) {
            (Subject::Phrase, false) => "contains",
            (Subject::Phrase, true) => "not_contains",
            (Subject::Pattern, false) => "regex",
            (Subject::Pattern, true) => "not_regex",
            (Subject::File, false) => "file_exists",
            (Subject::File, true) => "file_absent",
            (Subject::Tool, false) => "tool_used",
            (Subject::Tool, true) => "tool_not_used",
            (Subject::ToolOrder, false) => "tool_order",
            (Subject::Turns, false) => "max_turns",
            (Subject::Ending, false) => "finished",
            (Subject::ToolOrder | Subject::Turns | Subject::Ending, true) => return Err("it has no opposite".into()),
        };
        table.insert("type".into(), kind.into());
        let node = Node::made(&written.place, "assertions", &table.into());
        let read = Fields::of(&node).and_then(|fields| assertion::read(fields, &str::to_owned));
        read.map_err(|error| error.message().split(';').next().unwrap_or_default().to_owned())?;
        self.assertions.push(node);
        Ok(())
    }
}

/// Reads the keys that change what a type means into its `name` and the native `settings`. The error says which of them
/// is not understood.
fn read_options(
    fields: &Fields,
    name: &mut TestName,
    settings: &mut Map<String, Value>,
) -> std::result::Result<(), String> {
    let flag = |key: &str| fields.get(key).and_then(|node| node.flag().ok());
    name.is_denied ^= flag("exists") == Some(false) || flag("expected") == Some(false) || flag("negate") == Some(true);
    if let Some(ignores_case) = flag("case_insensitive").or(flag("case_sensitive").map(|is_sensitive| !is_sensitive)) {
        settings.insert("ignore_case".into(), ignores_case.into());
    }
    match fields.first_text(&["match"]).as_deref() {
        None | Some("contains" | "all") => {}
        Some("not_contains") => name.is_denied = !name.is_denied,
        Some("any") => name.is_any = true,
        Some(mode) => {
            let count = mode.strip_prefix("count:").and_then(|count| count.trim().parse::<u64>().ok());
            settings.insert("count".into(), count.ok_or(format!("`match` is {mode:?}"))?.into());
        }
    }
    Ok(())
}

/// Where an assertion looks, in native keys. A place that is not understood is passed on, to be refused.
fn target(fields: &Fields) -> Option<(String, Value)> {
    let Some(node) = fields.get("target") else {
        let is_about_work = fields.first_text(&["type"]).is_some_and(|kind| kind.starts_with("content"));
        return (is_about_work && !fields.has_any(&["path", "file"])).then(|| ("target".into(), "output".into()));
    };
    if let Some(path) = Fields::of(node).ok().and_then(|target| target.first_text(&["path"])) {
        return Some(("path".into(), path.into()));
    }
    let native = match node.text().unwrap_or_default().as_str() {
        "last_message" | "response" | "stdout" => "reply".into(),
        "trace" => "transcript".into(),
        "mock_calls" => "toolbox_calls".into(),
        "files" => "new_paths".into(),
        name if name.contains('.') => return Some(("path".into(), node.value())),
        _ => node.value(),
    };
    Some(("target".into(), native))
}

/// A pattern that matches any item of `list`.
fn alternatives(list: &Node, subject: Subject) -> std::result::Result<String, String> {
    let mut patterns = Vec::new();
    for item in list.items() {
        let text = item.text_or_json().map_err(|error| error.message().to_owned())?;
        match subject {
            Subject::Phrase => patterns.push(regex_lite::escape(&text)),
            Subject::Pattern => patterns.push(format!("(?:{text})")),
            _ => return Err("only text can be one of several".into()),
        }
    }
    Ok(patterns.join("|"))
}

/// The text of an item that is a sentence about the result, which would never be found in it word for word.
fn description_in(item: &Node, subject: Subject) -> Option<String> {
    let text = item.text().ok()?;
    let is_pattern = subject == Subject::Pattern && text.contains(['\\', '|', '[', '*', '^', '?']);
    let words = text.split_whitespace().filter(|word| word.starts_with(char::is_alphabetic)).count();
    (words > MOST_WORDS_IN_PHRASE && !is_pattern).then_some(text)
}
