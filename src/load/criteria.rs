//! Reads what a judge is to score.

use super::node::{Fields, Node};
use crate::grading::kinds::criteria::{Criteria, Rubric};
use crate::util::error::Result;

pub const KEYS: [&str; 4] = ["expected_output", "assertions", "expectations", "rubric"];

/// The criteria in all of `tables`, each text passed through `fill`. Other tools' files are `lenient`.
pub fn read(tables: &[&Fields], lenient: bool, fill: impl Fn(String) -> String) -> Result<Criteria> {
    let mut criteria = Criteria::default();
    for fields in tables {
        if let Some(node) = fields.get("expected_output") {
            let text = |item: &Node| if lenient { item.text_or_json() } else { item.text() };
            let lines: Vec<_> = node.items().iter().map(text).collect::<Result<_>>()?;
            criteria.expected_output = (!lines.is_empty()).then(|| fill(lines.join("\n")));
        }
        for item in [fields.items("assertions"), fields.items("expectations")].concat() {
            let text = fill(assertion(&item)?);
            // A repeat would count twice in a score.
            if !criteria.assertions.contains(&text) {
                criteria.assertions.push(text);
            }
        }
        for item in fields.items("rubric") {
            let Rubric { name, question, levels } = rubric(&item, lenient)?;
            if criteria.rubric.iter().any(|other| other.name == name) {
                return Err(item.error(format!("has two questions named {name:?}; rename one")));
            }
            let levels = levels.into_iter().map(|(score, text)| (score, fill(text))).collect();
            criteria.rubric.push(Rubric { name, question: fill(question), levels });
        }
    }
    Ok(criteria)
}

fn assertion(item: &Node) -> Result<String> {
    if !item.is_table() {
        return item.text();
    }
    let fields = Fields::of(item)?;
    let prose = fields.first_of(&["text", "description", "assertion", "check"]).filter(|node| node.is_text());
    // With a value to look for, the prose alone would lose the point.
    prose.filter(|_| fields.first_of(&["value", "values", "pattern"]).is_none()).map_or(Ok(item.json()), Node::text)
}

fn rubric(item: &Node, lenient: bool) -> Result<Rubric> {
    if !item.is_table() {
        return item.text().map(|question| Rubric { name: question.clone(), question, levels: Default::default() });
    }
    let mut fields = if lenient { Fields::of(item)? } else { super::table(item, &["name", "question", "levels"])? };
    fields.alias("question", &["description", "criterion", "text"]);
    let question = fields.need("question", "the rubric")?.text()?;
    let level = |member: &Node| match &*member.key {
        "1" | "2" | "3" | "4" | "5" => Ok((member.key.clone(), member.text()?)),
        other => Err(member.place.error(format!("the rubric has a level {other:?}; scores go from 1 to 5"))),
    };
    let levels =
        fields.get("levels").map_or(Ok(Vec::new()), Node::members)?.iter().map(level).collect::<Result<_>>()?;
    Ok(Rubric { name: fields.text("name")?.unwrap_or(question.clone()), question, levels })
}
