//! Turns one written case into a case for each step.

mod graders;
mod own_pages;
mod refusals;
mod setting;
mod workspace;

use std::collections::BTreeMap;

use super::criteria;
use super::fields::Fields;
use super::gather::Gatherer;
use super::node::Node;
use super::placeholders::is_parameter_name;
use super::rows::Row;
use crate::experiment::cases::{Case, one_item_a_line};
use crate::util::error::Result;
use crate::util::tree::{Tree, TreeId};
use graders::grading_keys;
pub use own_pages::OwnPages;
use workspace::Workspace;

/// A case on its way through the steps.
struct PendingCase<'a> {
    row: &'a Row,
    /// The case, as messages name it.
    subject: String,
    /// What its workspace starts with.
    files: Tree,
    /// What the input and the outputs so far should be, by file name.
    right_contents: BTreeMap<String, String>,
}

impl Gatherer<'_> {
    pub fn add_case(&mut self, row: &Row) -> Result<()> {
        let author = self.author;
        let should_trigger = row.fields.flag("should_trigger")?;
        let is_task = is_task(&row.fields, should_trigger);
        self.check_keys_suit_role(&row.fields, should_trigger, is_task)?;
        let input = row.fields.get("input").map(input_text).transpose()?;
        let parameters = parameters(&author.top, &row.fields)?;
        let Workspace { files, prompt } = self.workspace(row)?;
        let mut named_graders = self.named_graders(row, is_task, &parameters)?;

        let mut base = Case {
            prompt,
            parameters,
            input: input.clone().map(String::into_bytes),
            setting: self.case_setting(row)?,
            should_trigger,
            size: row.size,
            ..Case::new(row.id.clone(), author.first_step().name)
        };
        if !files.is_empty() {
            base.files = Some(self.store_files(&files));
        }
        let is_native_task = is_task && row.dialect.rules().uses_answer_or_check;
        if is_native_task && let Some(command) = row.fields.get("bench").or(author.top.get("bench")) {
            self.placeholders.check_command(command)?;
            self.loaded.bench_commands.insert(row.id.clone(), command.text()?);
        }
        let subject = format!("the case {:?}{}", row.id, row.fields.place.aside());
        let mut pending = PendingCase { row, subject, files, right_contents: BTreeMap::new() };
        if let Some(input) = input {
            pending.right_contents.insert(author.first_step().definition.input_file.clone(), input);
        }

        for (index, step) in author.steps.iter().enumerate() {
            let mut case = Case { operation: step.name, ..base.clone() };
            self.check_placeholders(&pending, step, &case)?;
            // What the case itself says of its grading is for the end of the flow.
            let is_last = index + 1 == author.steps.len();
            if is_native_task {
                let case_fields = is_last.then_some(&row.fields);
                let named_graders = if is_last { &named_graders[..] } else { &[] };
                case.graders = self.answer_and_check(&mut pending, step, case_fields, named_graders)?;
            }
            if is_last {
                case.graders.append(&mut named_graders);
            }
            self.check_can_be_run(&pending, step, &case)?;
            self.loaded.cases.push(case);
        }
        Ok(())
    }

    /// Cases that follow each other often share a fixture, which is quicker to compare than to hash again.
    fn store_files(&mut self, files: &Tree) -> TreeId {
        match self.loaded.cases.last().and_then(|case| case.files.as_ref()) {
            Some(id) if self.loaded.store.tree(id) == files => id.clone(),
            _ => self.loaded.store.add(files.clone()),
        }
    }
}

/// Whether a case asks for work, and not only whether the skill loads.
fn is_task(case: &Fields, should_trigger: Option<bool>) -> bool {
    match should_trigger {
        None => true,
        Some(false) => false,
        Some(true) => {
            let has_criteria = criteria::KEYS.iter().any(|key| !case.items(key).is_empty());
            has_criteria || case.has_any(&grading_keys()) || case.has_any(&["input", "fixture", "repository"])
        }
    }
}

/// A list is laid out so that file tools can page it.
fn input_text(node: &Node) -> Result<String> {
    let text = node.text_or_json()?;
    if node.is_text() {
        Ok(text)
    } else if node.is_list() {
        Ok(one_item_a_line(&text))
    } else {
        Ok(text + "\n")
    }
}

/// A case's value for a parameter replaces the suite's.
fn parameters(top: &Fields, case: &Fields) -> Result<BTreeMap<String, String>> {
    let mut parameters = BTreeMap::new();
    for table in [top, case] {
        for member in table.members("parameters")? {
            if !is_parameter_name(&member.key) {
                return Err(member.error("cannot name a parameter; use letters, digits, `_` and `-`, and not `input`"));
            }
            parameters.insert(member.key.clone(), member.text_or_json()?);
        }
    }
    Ok(parameters)
}
