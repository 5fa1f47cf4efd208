//! Reads what a judge is to score.

use std::collections::BTreeMap;

use super::dialect::Dialect;
use super::fields::Fields;
use super::node::Node;
use super::suite_keys::inner_table;
use crate::grading::kinds::criteria::{Criteria, Rubric};
use crate::util::error::Result;

pub const KEYS: [&str; 4] = ["expected_output", "assertions", "expectations", "rubric"];

/// The criteria in all of `tables`, for a case in `dialect`. Each text is passed through `fill`.
pub fn read(tables: &[&Fields], dialect: Dialect, fill: impl Fn(&str) -> String) -> Result<Criteria> {
    let mut criteria = Criteria::default();
    for table in tables {
        if let Some(node) = table.get("expected_output") {
            criteria.expected_output = expected_output(node, dialect)?.map(|text| fill(&text));
        }
        for item in [table.items("assertions"), table.items("expectations")].concat() {
            let text = fill(&assertion(&item)?);
            // A repeat would count twice in a score.
            if !criteria.assertions.contains(&text) {
                criteria.assertions.push(text);
            }
        }
        for item in table.items("rubric") {
            let Rubric { name, question, levels } = rubric(&item, dialect)?;
            if criteria.rubric.iter().any(|other| other.name == name) {
                return Err(item.error(format!("has two questions named {name:?}; rename one")));
            }
            let levels = levels.into_iter().map(|(score, text)| (score, fill(&text))).collect();
            criteria.rubric.push(Rubric { name, question: fill(&question), levels });
        }
    }
    Ok(criteria)
}

/// A list is read as lines, and an empty one says nothing.
fn expected_output(node: &Node, dialect: Dialect) -> Result<Option<String>> {
    let mut lines = Vec::new();
    for item in node.items() {
        let line = if dialect.rules().has_loose_criteria { item.text_or_json()? } else { item.text()? };
        lines.push(line);
    }
    if lines.is_empty() { Ok(None) } else { Ok(Some(lines.join("\n"))) }
}

fn assertion(item: &Node) -> Result<String> {
    if !item.is_table() {
        return item.text();
    }
    let fields = Fields::of(item)?;
    // With a value to look for, the prose alone would lose the point.
    if !fields.has_any(&["value", "values", "pattern"])
        && let Some(prose) = fields.first_of(&["text", "description", "assertion", "check"])
        && prose.is_text()
    {
        return prose.text();
    }
    Ok(item.json())
}

fn rubric(item: &Node, dialect: Dialect) -> Result<Rubric> {
    if !item.is_table() {
        let question = item.text()?;
        return Ok(Rubric { name: question.clone(), question, levels: BTreeMap::new() });
    }
    let mut fields = if dialect.rules().has_loose_criteria {
        Fields::of(item)?
    } else {
        inner_table(item, &["name", "question", "levels"])?
    };
    fields.alias("question", &["description", "criterion", "text"]);
    let question = fields.require("question", "the rubric")?.text()?;
    let mut levels = BTreeMap::new();
    for level in fields.members("levels")? {
        if !["1", "2", "3", "4", "5"].contains(&level.key.as_str()) {
            return Err(level.place.error(format!("the rubric has a level {:?}; scores go from 1 to 5", level.key)));
        }
        levels.insert(level.key.clone(), level.text()?);
    }
    let name = fields.text("name")?.unwrap_or_else(|| question.clone());
    Ok(Rubric { name, question, levels })
}
