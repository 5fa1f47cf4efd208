//! Reads an assertion that a program checks, in skillgauge's own spelling. `dialect/assertions/` brings other
//! tools' assertions into that spelling.

use super::fields::Fields;
use super::node::Node;
use crate::grading::kinds::assertions::{Assertion, CallPattern, Occurrences, PathPattern, Target, Test, TextPattern};
use crate::util::error::Result;
use crate::util::named::unknown;

pub const TYPES: [&str; 11] = [
    "contains",
    "not_contains",
    "regex",
    "not_regex",
    "file_exists",
    "file_absent",
    "tool_used",
    "tool_not_used",
    "tool_order",
    "max_turns",
    "finished",
];
/// The keys that may hold what an assertion looks for. `text` may too, where none of them does.
pub const OPERAND_KEYS: [&str; 11] =
    ["value", "values", "pattern", "phrase", "path", "file", "tool", "tools", "order", "before", "max"];
const OTHER_KEYS: [&str; 13] = [
    "text",
    "description",
    "after",
    "min",
    "count",
    "target",
    "flags",
    "ignore_case",
    "input",
    "input_match",
    "weight",
    "with_skill_only",
    "type",
];
const TARGETS: [&str; 5] = ["reply", "output", "transcript", "toolbox_calls", "new_paths"];

/// An assertion's table, from which each key is taken as it is read.
struct Reader<'a> {
    fields: Fields,
    kind: String,
    /// Puts a case's parameters into a text.
    fill: &'a dyn Fn(&str) -> String,
}

/// What an assertion's table comes to.
pub struct Checked {
    /// There is one for each of its values.
    pub assertions: Vec<Assertion>,
    /// The keys that mean nothing in any assertion.
    pub ignored: Vec<String>,
}

/// `fields` must have a `type`.
pub fn read(mut fields: Fields, fill: &dyn Fn(&str) -> String) -> Result<Checked> {
    let type_node = fields.take_first(&["type"]).expect("the caller saw the type");
    let kind = type_node.text()?;
    if !TYPES.contains(&kind.as_str()) {
        return Err(type_node.error(format!("has an {}", unknown("type of assertion", &kind, &TYPES))));
    }
    let ignored = fields.remove_unknown(&[&OPERAND_KEYS[..], &OTHER_KEYS, &["name", "id"]].concat())?;
    let mut reader = Reader { fields, kind, fill };
    let tests = reader.tests()?;

    let Reader { mut fields, kind, .. } = reader;
    let weight = fields.take_first(&["weight"]).map(|node| weight(&node)).transpose()?;
    let with_skill_only = fields.take_first(&["with_skill_only"]).map(|node| node.flag()).transpose()?;
    let label = fields.take_first(&["description", "text", "name"]).map(|node| node.text_or_json()).transpose()?;
    fields.take(&["text", "name", "id"]);
    if let Some(node) = fields.iter().next() {
        return Err(node.error(format!("has no use in this `{kind}` assertion; remove it")));
    }

    let share = 1.0 / tests.len() as f64;
    let mut assertions = Vec::new();
    for test in &tests {
        let mut assertion = Assertion::new(test.clone());
        // The parts of one assertion count as much together as it would, and each needs a name of its own.
        assertion.weight = weight.unwrap_or(assertion.weight) * share;
        assertion.with_skill_only = with_skill_only.unwrap_or_default();
        assertion.label = match &label {
            Some(label) if tests.len() > 1 => Some(format!("{} ({test})", fill(label))),
            label => label.as_deref().map(fill),
        };
        assertions.push(assertion);
    }
    Ok(Checked { assertions, ignored })
}

pub fn weight(node: &Node) -> Result<f64> {
    match node.number().and_then(|number| number.parse::<f64>().ok()) {
        Some(weight) if weight > 0.0 && weight.is_finite() => Ok(weight),
        _ => Err(node.error("must be a number above 0")),
    }
}

fn whole_number(node: &Node) -> Result<usize> {
    let number = node.number().and_then(|number| number.parse().ok());
    number.ok_or_else(|| node.error("must be a whole number, without quotes"))
}

impl Reader<'_> {
    fn tests(&mut self) -> Result<Vec<Test>> {
        match self.kind.as_str() {
            "file_exists" | "file_absent" => self.file_tests(),
            "tool_used" | "tool_not_used" => self.tool_tests(),
            "tool_order" => Ok(vec![self.order_test()?]),
            "max_turns" => match whole_number(&self.require(&["max", "value"])?)? {
                0 => Err(self.fields.place.error("no agent can take 0 turns; give `max` 1 or more")),
                max => Ok(vec![Test::MaxTurns { max }]),
            },
            "finished" => Ok(vec![Test::Finished]),
            _ => self.text_tests(),
        }
    }

    /// The first of `keys` that is there.
    fn require(&mut self, keys: &[&str]) -> Result<Node> {
        let problem = format!("the `{}` assertion has no `{}`; add one", self.kind, keys[0]);
        self.fields.take_first(keys).ok_or_else(|| self.fields.place.error(problem))
    }

    /// The items under the first of `keys` that is there. There is at least one.
    fn require_items(&mut self, keys: &[&str]) -> Result<Vec<Node>> {
        let node = self.require(keys)?;
        let items = node.items();
        if items.is_empty() { Err(node.error("is empty; fill it in")) } else { Ok(items) }
    }

    fn number(&mut self, key: &str) -> Result<Option<usize>> {
        self.fields.take_first(&[key]).map(|node| whole_number(&node)).transpose()
    }

    fn text_tests(&mut self) -> Result<Vec<Test>> {
        let items = self.require_items(&["value", "values", "pattern", "phrase", "text"])?;
        let target = self.target()?;
        let ignore_case = self.fields.take_first(&["ignore_case"]).map(|node| node.flag()).transpose()? == Some(true);
        let wanted = match self.kind.starts_with("not_") {
            true => Occurrences::None,
            false => self.number("count")?.map_or(Occurrences::Some, Occurrences::Exactly),
        };
        let is_regex = self.kind.ends_with("regex");
        let mut flags = String::new();
        if is_regex && let Some(node) = self.fields.take_first(&["flags"]) {
            flags = node.text_or_json()?;
        }
        if ignore_case {
            flags.push('i');
        }

        let mut tests = Vec::new();
        for item in items {
            if item.is_table() || item.is_list() || item.is_null() {
                return Err(item.error("must be a string, or a list of strings"));
            }
            let text = (self.fill)(&item.text_or_json()?);
            let pattern =
                if is_regex { TextPattern::regex(&text, &flags) } else { TextPattern::literal(&text, ignore_case) };
            let pattern = pattern.map_err(|problem| item.error(problem))?;
            tests.push(Test::Text { target: target.clone(), pattern, wanted });
        }
        Ok(tests)
    }

    fn target(&mut self) -> Result<Target> {
        if let Some(node) = self.fields.take_first(&["path", "file"]) {
            return Ok(Target::Files(self.path(&node)?));
        }
        let Some(node) = self.fields.take_first(&["target"]) else { return Ok(Target::Reply) };
        match node.text()?.as_str() {
            "reply" => Ok(Target::Reply),
            "output" => Ok(Target::Output),
            "transcript" => Ok(Target::Transcript),
            "toolbox_calls" => Ok(Target::ToolboxCalls),
            "new_paths" => Ok(Target::NewPaths),
            other => Err(node.error(format!("has an {}, or give a file as `path`", unknown("value", other, &TARGETS)))),
        }
    }

    fn path(&self, node: &Node) -> Result<PathPattern> {
        PathPattern::new(&(self.fill)(&node.text()?)).map_err(|problem| node.error(problem))
    }

    fn file_tests(&mut self) -> Result<Vec<Test>> {
        let mut tests = Vec::new();
        for item in self.require_items(&["path", "file", "value", "values", "pattern"])? {
            let path = self.path(&item)?;
            tests.push(if self.kind == "file_exists" { Test::FileExists { path } } else { Test::FileAbsent { path } });
        }
        Ok(tests)
    }

    fn tool_tests(&mut self) -> Result<Vec<Test>> {
        let tools = self.require_items(&["tool", "tools", "value", "values", "name"])?;
        let input = input_pattern(&mut self.fields)?;
        let mut min = 0;
        let mut max = Some(0);
        if self.kind == "tool_used" {
            max = self.number("max")?;
            // A `max` of 0 alone can only mean that the tool is not to be used.
            min = self.number("min")?.unwrap_or(usize::from(max != Some(0)));
        }
        match max {
            Some(max) if max < min => return Err(self.fields.place.error("`max` is below `min`; mend one of them")),
            None if min == 0 => return Err(self.fields.place.error("a `min` of 0 always holds; add `max`")),
            _ => {}
        }
        let mut tests = Vec::new();
        for tool in tools {
            tests.push(Test::ToolUsed { call: CallPattern { tool: tool.text()?, input: input.clone() }, min, max });
        }
        Ok(tests)
    }

    fn order_test(&mut self) -> Result<Test> {
        let items = if self.fields.has_any(&["before", "after"]) {
            vec![self.require(&["before"])?, self.require(&["after"])?]
        } else {
            self.require_items(&["tools", "order", "value", "values"])?
        };
        if let [only] = items.as_slice() {
            return Err(only.error("names one tool, and an order needs two; add another"));
        }
        Ok(Test::ToolOrder { calls: items.iter().map(call).collect::<Result<_>>()? })
    }
}

/// A tool's name, or a table with `tool` and a pattern for its input.
fn call(node: &Node) -> Result<CallPattern> {
    if !node.is_table() {
        return Ok(CallPattern::any(node.text()?));
    }
    let mut fields = Fields::strict(node, &["tool", "input", "input_match"])?;
    Ok(CallPattern { tool: fields.require("tool", "the call")?.text()?, input: input_pattern(&mut fields)? })
}

fn input_pattern(fields: &mut Fields) -> Result<Option<TextPattern>> {
    let Some(node) = fields.take_first(&["input", "input_match", "pattern"]) else { return Ok(None) };
    TextPattern::regex(&node.text()?, "").map(Some).map_err(|problem| node.error(problem))
}
