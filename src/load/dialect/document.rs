//! Cuts a file of cases into rows, before its dialect is known.

use std::path::Path;

use super::case_folder;
use super::keys::{self, LISTS, NEGATIVE_LISTS, POSITIVE_LISTS, REQUEST, flattened, snake_case};
use crate::load::fields::Fields;
use crate::load::files::read_cases_text;
use crate::load::node::Node;
use crate::load::yaml;
use crate::util::error::{Error, Result, json_problem};
use crate::util::raw_json;
use crate::util::text::line_after;

/// An object that has one of these lists is never a case by itself.
const PLAIN_LISTS: [&str; 2] = ["evals", "queries"];
/// A list whose key has one of these in it repeats the cases of a run.
const RESULT_WORDS: [&str; 5] = ["result", "run", "history", "prediction", "output"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Json,
    JsonLines,
    Yaml,
    CaseFolder,
}

impl Form {
    /// The form that a file's extension stands for.
    pub fn by_extension(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "json" => Some(Self::Json),
            "jsonl" => Some(Self::JsonLines),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }

    /// The text of a file in this form as JSON, with every value on the line that it had.
    pub fn to_json(self, file: &str, text: String) -> Result<String> {
        if self == Self::Yaml {
            return yaml::to_json(file, &text, 1);
        }
        check_json(file, &text, self)?;
        Ok(text)
    }
}

pub struct Document {
    pub form: Form,
    /// A row that is not a table has its error here, so that the others can be read without it.
    pub rows: Vec<Result<Fields>>,
    /// The object around the rows, without them.
    pub wrapper: Option<Fields>,
    /// The key of the first list of rows in that object.
    pub list_key: Option<String>,
}

impl Document {
    /// Reads a file, or a folder that is one case.
    pub fn read(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::of_rows(Form::CaseFolder, vec![case_folder::read(path)]));
        }
        let form = Form::by_extension(path).unwrap_or(Form::Json);
        let file = path.display().to_string();
        let text = form.to_json(&file, read_cases_text(path)?)?;
        let nodes = Node::from_json_rows(&file, &text)?;
        let is_one_object = text.trim_start().starts_with('{') && form != Form::JsonLines;
        match nodes.as_slice() {
            [object] if is_one_object => Self::of_object(form, object),
            _ => Ok(Self::of_rows(form, nodes.iter().map(row).collect())),
        }
    }

    fn of_rows(form: Form, rows: Vec<Result<Fields>>) -> Self {
        Self { form, rows, wrapper: None, list_key: None }
    }

    /// The object either lists the rows or is the only one.
    fn of_object(form: Form, object: &Node) -> Result<Self> {
        let fields = Fields::of(object)?;
        let has_list =
            fields.has_any(&PLAIN_LISTS) || fields.iter().any(|member| lists_requests(member) && is_list_key(member));
        if !has_list && flattened(&fields).has_any(REQUEST) {
            return Ok(Self::of_rows(form, vec![Ok(fields)]));
        }
        let mut wrapper = fields.respelt(snake_case);
        let mut document = Self::of_rows(form, Vec::new());
        document.take_lists(&mut wrapper)?;
        document.wrapper = Some(wrapper);
        Ok(document)
    }

    fn take_lists(&mut self, wrapper: &mut Fields) -> Result<()> {
        if let Some(list) = wrapper.first_of(&PLAIN_LISTS)
            && !list.is_list()
            && !holds_labelled_lists(list)
        {
            return Err(list.error("must be a list of cases"));
        }
        let known = LISTS.iter().filter_map(|key| wrapper.get(key)).filter(|list| list.is_list());
        let is_main =
            |list: &&Node| PLAIN_LISTS.contains(&list.key.as_str()) || !list.items().iter().any(Node::is_text);
        let mut main_keys: Vec<_> = known.filter(is_main).take(1).map(|list| list.key.clone()).collect();
        let has_main = !main_keys.is_empty();
        for list in wrapper.iter().filter(|list| is_further_list(list, has_main)) {
            if !main_keys.contains(&list.key) {
                main_keys.push(list.key.clone());
            }
        }
        for key in main_keys {
            let list = wrapper.take_first(&[&key]).expect("the key is the wrapper's");
            self.rows.extend(list.items().iter().map(|item| row(item).map(|row| with_list_name(row, &list))));
            self.list_key.get_or_insert(key);
        }

        let groups: Vec<_> = wrapper.iter().filter(|member| holds_labelled_lists(member)).cloned().collect();
        for group in groups {
            wrapper.take_first(&[&group.key]);
            wrapper.add_group(&group.key, Fields::of(&group)?.respelt(snake_case));
        }
        let mut labelled: Vec<_> = wrapper.iter().filter(|member| is_labelled_list(member)).cloned().collect();
        // Rows are numbered, so their ids must not depend on the order of the keys.
        labelled.sort_by_key(|list| label_of(&list.key) != Some(true));
        for list in labelled {
            wrapper.take_first(&[&list.key]);
            let should_load = label_of(&list.key) == Some(true);
            self.rows.extend(list.items().iter().map(|item| labelled_row(item, should_load)));
            self.list_key.get_or_insert(list.key);
        }
        Ok(())
    }

    /// Whether it is an object that neither is a case nor lists any, as a file of settings is.
    pub fn lacks_list(&self) -> bool {
        self.wrapper.is_some() && self.list_key.is_none()
    }

    /// The rows that are tables.
    pub fn tables(&self) -> impl Iterator<Item = &Fields> {
        self.rows.iter().flatten()
    }

    pub fn has_requests(&self) -> bool {
        self.tables().any(|row| flattened(row).has_any(REQUEST))
    }

    pub fn has_criteria(&self) -> bool {
        self.tables().any(|row| flattened(row).iter().any(|member| keys::holds_criteria(&member.key)))
    }

    /// Whether it is there to say which requests should load the skill.
    pub fn is_trigger_set(&self) -> bool {
        let is_plain_list = self.list_key.as_deref().is_none_or(|key| PLAIN_LISTS.contains(&key));
        if self.form == Form::Json && is_plain_list && self.tables().any(|row| row.has("should_trigger")) {
            return true;
        }
        let says_so = |row: &Fields| flattened(row).keys_with_nulls().any(keys::says_whether_skill_loads);
        self.tables().any(says_so) && !self.has_criteria()
    }
}

fn row(node: &Node) -> Result<Fields> {
    if !node.is_table() {
        return Err(node.place.error("a case must be an object, such as {\"prompt\": \"...\"}"));
    }
    Fields::of(node)
}

/// Whether a list whose key is not a usual one holds cases. Beside a file's main list, only one that is about loading
/// the skill does, such as `trigger_evals`. The questions of a rubric are no requests.
fn is_further_list(list: &Node, has_main: bool) -> bool {
    let key = list.key.as_str();
    let is_other_kind = keys::holds_criteria(key) || label_of(key).is_some();
    let is_about_loading = ["trigger", "activation", "negative", "near_miss"].iter().any(|word| key.contains(word));
    let is_wanted = (is_about_loading || !has_main) && !RESULT_WORDS.iter().any(|word| key.contains(word));
    is_wanted && !is_other_kind && lists_requests(list)
}

/// The name of a list such as `near_miss_cases` says what its rows are, just as a row's category does.
fn with_list_name(mut row: Fields, list: &Node) -> Fields {
    if !LISTS.contains(&list.key.as_str()) {
        row.put(Node::made(&list.place, super::loading::LIST_NAME, &list.key.as_str().into()));
    }
    row
}

/// A row of a list whose key says whether the skill should load. It may be a bare request.
fn labelled_row(item: &Node, should_load: bool) -> Result<Fields> {
    let mut row = if item.is_text() { Fields::of_one(item.renamed("query")) } else { row(item)? };
    if !flattened(&row).keys_with_nulls().any(keys::says_whether_skill_loads) {
        row.put(Node::made(&item.place, "should_trigger", &should_load.into()));
    }
    Ok(row)
}

/// Whether the requests in a list with this key should load the skill, if the key says.
fn label_of(key: &str) -> Option<bool> {
    if POSITIVE_LISTS.contains(&key) {
        Some(true)
    } else if NEGATIVE_LISTS.contains(&key) {
        Some(false)
    } else {
        None
    }
}

fn is_labelled_list(node: &Node) -> bool {
    node.is_list() && label_of(&snake_case(&node.key)).is_some()
}

fn holds_labelled_lists(node: &Node) -> bool {
    node.members().is_ok_and(|members| members.iter().any(is_labelled_list))
}

fn is_list_key(node: &Node) -> bool {
    LISTS.contains(&snake_case(&node.key).as_str())
}

/// Whether it is a list in which some row has a request.
fn lists_requests(node: &Node) -> bool {
    let has_request = |item: &Node| Fields::of(item).is_ok_and(|row| flattened(&row).has_any(REQUEST));
    node.is_list() && node.items().iter().any(has_request)
}

/// Refuses what is not JSON, where the splitting of rows would give a poorer message.
fn check_json(file: &str, text: &str, form: Form) -> Result<()> {
    let body = text.trim_start();
    let first_line = line_after(&text[..text.len() - body.len()]);
    if let Some(start) = ["```", "//", "/*", "#"].into_iter().find(|start| body.starts_with(start)) {
        let problem = format!("JSON has no comments or fences; remove the lines with {start}");
        return Err(Error::at(file, first_line, problem));
    }
    // An object may fill the whole file, so the error names the line of the fault and not that of the row.
    if body.starts_with('{')
        && form != Form::JsonLines
        && let Some(Err(error)) = raw_json::first_value(body)
    {
        let problem = format!(
            "broken JSON at column {}: {}; mend it, with no comments or trailing commas",
            error.column(),
            json_problem(&error)
        );
        return Err(Error::at(file, first_line + error.line() - 1, problem));
    }
    Ok(())
}
