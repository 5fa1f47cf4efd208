//! Cases as they were written, in a suite's `[[case]]` tables or in a file of JSON.

use std::collections::BTreeSet;
use std::path::Path;

use super::dialect::{Clues, Dialect, RawRows, WRAPPER_KEYS, is_json_lines, rows_in_object};
use super::fields::Fields;
use super::files::read_cases_text;
use super::node::Node;
use super::scope::Scope;
use super::suite_keys::inner_table;
use crate::util::error::{Error, Result, json_problem};
use crate::util::raw_json;
use crate::util::text::{line_after, visible};

/// These keys describe a file and not its cases, so nobody needs to be told that they are ignored.
const SILENTLY_IGNORED: [&str; 2] = ["$schema", "format_version"];

pub struct Row {
    pub id: String,
    /// Its keys, as a native row spells them.
    pub fields: Fields,
    /// Where its paths are looked for.
    pub scope: Scope,
    pub dialect: Dialect,
    /// The object around its file's rows, which speaks for all of them.
    pub wrapper: Option<Fields>,
    /// The size for which it was generated, if it was.
    pub size: Option<usize>,
}

impl Row {
    pub fn native(id: String, fields: Fields, scope: &Scope) -> Self {
        Self { id, fields, scope: scope.clone(), dialect: Dialect::Native, wrapper: None, size: None }
    }

    /// Reads the `[[case]]` table at `index` in a suite.
    pub fn from_table(table: &Node, index: usize, scope: &Scope) -> Result<Self> {
        let fields = inner_table(table, &Dialect::Native.keys())?;
        let id = Dialect::Native.case_id(stated_id(&fields)?, "case", index + 1);
        Ok(Self::native(id, fields, scope))
    }
}

/// A file of cases that an author's suite uses.
pub struct CaseFile<'a> {
    pub path: &'a Path,
    /// Whether it was found beside the skill, and not listed by the suite or a flag.
    pub is_found: bool,
    pub suite_scope: &'a Scope,
    /// The skill that its cases are run with.
    pub skill_name: &'a str,
}

impl CaseFile<'_> {
    /// Its rows. What its author should know is added to `notes`.
    pub fn read(&self, notes: &mut Vec<String>) -> Result<Vec<Row>> {
        let file = self.path.display();
        let RawRows { rows: objects, mut wrapper, list_key } = split(self.path, &read_cases_text(self.path)?)?;
        if objects.is_empty() {
            return Err(Error::at(&file, 1, "there are no cases here; add one, such as {\"prompt\": \"...\"}"));
        }
        let mut ignored = BTreeSet::new();
        if let Some(wrapper) = &mut wrapper {
            ignored.extend(wrapper.remove_unknown(&WRAPPER_KEYS)?);
            if let Ok(Some(named)) = wrapper.text("skill_name")
                && named != self.skill_name
            {
                notes.push(format!("{file} is for {named:?}, but the skill is {:?}.", self.skill_name));
            }
        }

        let scope = self.suite_scope.of_dataset(self.path)?;
        let tables: Vec<_> = objects.iter().map(row_fields).collect::<Result<_>>()?;
        let clues = Clues { path: self.path, is_found: self.is_found, list_key, rows: &tables };
        let dialect = Dialect::recognise(&clues);
        let scope = scope.or_under(dialect.rules().extra_folders);
        let file_stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let mut rows = Vec::new();
        for (index, mut fields) in tables.into_iter().enumerate() {
            ignored.extend(dialect.translate(&mut fields)?);
            let id = dialect.case_id(stated_id(&fields)?, &file_stem, index + 1);
            rows.push(Row { id, fields, scope: scope.clone(), dialect, wrapper: wrapper.clone(), size: None });
        }

        let ignored: Vec<_> = ignored.into_iter().filter(|key| !SILENTLY_IGNORED.contains(&key.as_str())).collect();
        if !ignored.is_empty() {
            notes.push(format!("Ignored in {file}: {}.", visible(&ignored.join(", "))));
        }
        Ok(rows)
    }
}

fn row_fields(row: &Node) -> Result<Fields> {
    if !row.is_table() {
        return Err(row.place.error("a case must be an object, such as {\"prompt\": \"...\"}"));
    }
    Fields::of(row)
}

fn stated_id(fields: &Fields) -> Result<Option<String>> {
    let Some(node) = fields.get("id") else { return Ok(None) };
    if let Some(number) = node.number() {
        return Ok(Some(number));
    }
    if !node.is_text() {
        return Err(node.error("must be a string or a number"));
    }
    node.text().map(Some)
}

/// Cuts the `text` of the file at `path` into rows, or refuses it if it is not JSON.
fn split(path: &Path, text: &str) -> Result<RawRows> {
    let file = path.display().to_string();
    let body = text.trim_start();
    let first_line = line_after(&text[..text.len() - body.len()]);
    if let Some(start) = ["```", "//", "/*", "#"].into_iter().find(|start| body.starts_with(start)) {
        let problem = format!("JSON has no comments or fences; remove the lines with {start}");
        return Err(Error::at(file, first_line, problem));
    }

    let may_be_one_object = body.starts_with('{') && !is_json_lines(path);
    // An object may fill the whole file, so the error names the line of the fault and not that of the row.
    if may_be_one_object && let Some(Err(error)) = raw_json::first_value(body) {
        let problem = format!(
            "broken JSON at column {}: {}; mend it, with no comments or trailing commas",
            error.column(),
            json_problem(&error)
        );
        return Err(Error::at(file, first_line + error.line() - 1, problem));
    }
    let rows = Node::from_json_rows(&file, text, "case")?;
    if may_be_one_object && let [object] = rows.as_slice() {
        return rows_in_object(object);
    }
    Ok(RawRows::without_wrapper(rows))
}
