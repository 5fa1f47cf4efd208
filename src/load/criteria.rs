//! Reads a case's criteria: what a judge is to score, and the assertions that a program checks.

use std::collections::BTreeMap;

use super::assertion::{self, OPERAND_KEYS, TYPES};
use super::dialect::Dialect;
use super::fields::Fields;
use super::node::Node;
use super::remarks::{Remark, Remarks};
use super::suite_keys::inner_table;
use crate::grading::kinds::assertions::Assertions;
use crate::grading::kinds::criteria::{Criteria, Rubric, Statement};
use crate::grading::rubrics::Category;
use crate::util::error::Result;
use crate::util::named::nearest;

pub const KEYS: [&str; 4] = ["expected_output", "assertions", "expectations", "rubric"];
/// The keys under which an assertion's table may have its statement.
pub const PROSE_KEYS: [&str; 4] = ["text", "description", "assertion", "check"];
/// In a rubric, it names one of those that come with the program.
const BUILT_IN_KEY: &str = "built_in";

#[derive(Default)]
pub struct CaseCriteria {
    pub judged: Criteria,
    pub checked: Assertions,
    pub remarks: Remarks,
}

/// The criteria in all of `tables`, for a case in `dialect`. Each text is passed through `fill`.
pub fn read(tables: &[&Fields], dialect: Dialect, fill: impl Fn(&str) -> String) -> Result<CaseCriteria> {
    let mut criteria = CaseCriteria::default();
    for table in tables {
        if let Some(node) = table.get("expected_output") {
            criteria.judged.expected_output = expected_output(node, dialect)?.map(|text| fill(&text));
        }
        for item in [table.items("assertions"), table.items("expectations")].concat() {
            criteria.add_assertion(&item, &fill)?;
        }
        for item in table.items("rubric") {
            for Rubric { name, question, levels, .. } in rubric(&item, dialect)? {
                if criteria.judged.rubric.iter().any(|other| other.name == name) {
                    return Err(item.error(format!("has two questions named {name:?}; rename one")));
                }
                let levels = levels.into_iter().map(|(score, text)| (score, fill(&text))).collect();
                criteria.judged.rubric.push(Rubric::new(name, fill(&question), levels));
            }
        }
    }
    Ok(criteria)
}

impl CaseCriteria {
    fn add_assertion(&mut self, item: &Node, fill: &dyn Fn(&str) -> String) -> Result<()> {
        if !item.is_table() {
            self.add_statement(Statement::new(fill(&item.text()?)));
            return Ok(());
        }
        let fields = Fields::of(item)?;
        if !is_for_a_program(&fields) {
            let mut statement = self.statement(item, &fields)?;
            statement.text = fill(&statement.text);
            self.add_statement(statement);
            return Ok(());
        }
        let checked = assertion::read(fields, fill)?;
        for key in checked.ignored {
            self.remarks.add(Remark::NotScored, format!("an assertion's `{key}`"));
        }
        for assertion in checked.assertions {
            if !self.checked.0.iter().any(|earlier| earlier.test == assertion.test) {
                self.checked.0.push(assertion);
            }
        }
        Ok(())
    }

    /// A repeat would count twice in a score.
    fn add_statement(&mut self, statement: Statement) {
        if !self.judged.assertion_texts().any(|earlier| *earlier == statement.text) {
            self.judged.assertions.push(statement);
        }
    }

    fn statement(&mut self, item: &Node, fields: &Fields) -> Result<Statement> {
        let mut statement = match prose(fields) {
            Some(prose) => Statement::new(prose.text()?),
            None => {
                let kind = fields.first_text(&["type"]);
                self.remarks.add(Remark::LeftToJudge, kind.map_or(item.json(), |kind| format!("type `{kind}`")));
                Statement::new(item.json())
            }
        };
        match fields.get("weight").map(assertion::weight) {
            Some(Ok(weight)) => statement.weight = weight,
            Some(Err(_)) => self.remarks.add(Remark::NotApplied, "a `weight` that is not a number above 0"),
            None => {}
        }
        statement.with_skill_only = fields.flag("with_skill_only")?.unwrap_or_default();
        statement.needs_transcript = fields.flag("needs_transcript")?.unwrap_or_default();
        Ok(statement)
    }
}

/// The statement in an assertion's table. With a value to look for, the prose alone would lose the point.
fn prose(fields: &Fields) -> Option<&Node> {
    if fields.has_any(&["value", "values", "pattern"]) {
        return None;
    }
    fields.first_of(&PROSE_KEYS).filter(|node| node.is_text())
}

/// Whether it has one of the types that a program checks, or a misspelling of one. A table that has such a type and
/// only describes what to look for is a statement.
fn is_for_a_program(fields: &Fields) -> bool {
    let Some(kind) = fields.first_text(&["type"]) else { return false };
    let Some(known) = nearest(&kind, &TYPES) else { return false };
    if strsim::damerau_levenshtein(&kind, known) > 1 {
        return false;
    }
    let has_operand = match known {
        "finished" => true,
        "contains" | "not_contains" | "regex" | "not_regex" => fields.has("text"),
        "tool_used" | "tool_not_used" => fields.has("name"),
        _ => false,
    };
    has_operand || fields.has_any(&OPERAND_KEYS) || prose(fields).is_none()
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

/// The questions that one entry of a `rubric` stands for.
pub fn rubric(item: &Node, dialect: Dialect) -> Result<Vec<Rubric>> {
    if item.is_table()
        && let Some(name) = Fields::of(item)?.get(BUILT_IN_KEY)
    {
        inner_table(item, &[BUILT_IN_KEY])?;
        let category: Category = name.text()?.parse().map_err(|problem| name.place.error(problem))?;
        return Ok(category.rubric());
    }
    Ok(vec![question(item, dialect)?])
}

fn question(item: &Node, dialect: Dialect) -> Result<Rubric> {
    if !item.is_table() {
        let question = item.text()?;
        return Ok(Rubric::new(question.clone(), question, BTreeMap::new()));
    }
    let mut fields = if dialect.rules().has_loose_criteria {
        Fields::of(item)?
    } else {
        inner_table(item, &["name", "question", "levels", BUILT_IN_KEY])?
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
    Ok(Rubric::new(name, question, levels))
}
