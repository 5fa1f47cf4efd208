//! Cases as they were written, in a suite's `[[case]]` tables or in a file of cases.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::dialect::document::{Document, Form};
use super::dialect::import::{Imported, Importer, import_wrapper};
use super::dialect::owner::{Owner, TestedSkill};
use super::dialect::{Clues, Dialect, native_keys};
use super::fields::Fields;
use super::node::Node;
use super::remarks::{Remark, Remarks};
use super::scope::Scope;
use super::skipped::{Obstacle, Skipped};
use super::suite_keys::inner_table;
use crate::util::error::{Error, ErrorKind, Place, Result};
use crate::util::text::count;
use crate::util::user_file::check_version;

/// These keys describe a file and not its cases, so nobody needs to be told that they are ignored.
const SILENTLY_IGNORED: [&str; 3] = ["$schema", "format_version", "schema_version"];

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
}

/// All the cases that an author wrote, and what there is to say of them.
#[derive(Default)]
pub struct WrittenRows {
    pub rows: Vec<Row>,
    /// The id and the error of each row that cannot be read.
    pub broken: Vec<(String, Error)>,
    pub skipped: Skipped,
    pub remarks: Remarks,
    /// The files that hold a request or a description for one of the rows.
    pub pages: Vec<PathBuf>,
    notes: Vec<String>,
    ignored_keys: BTreeSet<String>,
    files_with_ignored_keys: Vec<String>,
}

/// A file of cases that an author's suite uses, or a folder that is one case.
pub struct CaseFile<'a> {
    pub path: &'a Path,
    /// Whether it was found beside the skill, and not listed by the suite or a flag.
    pub is_found: bool,
    /// Whether it serves several skills, so that only the rows which name this one are read.
    pub is_shared: bool,
    pub suite_scope: &'a Scope,
    /// Whether the suite has a prompt, a fixture or a grader for its rows.
    pub suite_completes_rows: bool,
    /// Whether the suite or a flag has a `prepare`.
    pub suite_prepares: bool,
    /// The skill that its cases are run with.
    pub skill: &'a TestedSkill,
}

impl WrittenRows {
    /// Adds the `[[case]]` table at `index` in a suite.
    pub fn add_table(&mut self, table: &Node, index: usize, scope: &Scope) {
        let id = |stated| Dialect::Native.case_id(stated, "case", index + 1);
        let row = inner_table(table, &native_keys())
            .and_then(|fields| Ok(Row::native(id(stated_id(fields.get("id"))?), fields, scope)));
        match row {
            Ok(row) => self.rows.push(row),
            Err(error) => {
                let stated = Fields::of(table).and_then(|fields| stated_id(fields.get("id")));
                self.broken.push((id(stated.unwrap_or_default()), error));
            }
        }
    }

    /// The error is for a file that cannot be cut into rows.
    pub fn add_file(&mut self, file: &CaseFile) -> Result<()> {
        let document = Document::read(file.path)?;
        if document.lacks_list() {
            return Err(Error::at(
                file.path.display(),
                1,
                "the file has no `evals`; put its cases in a list under that key",
            ));
        }
        if document.rows.is_empty() {
            return Err(empty_file_error(file.path));
        }
        let dialect = Dialect::recognise(&Clues {
            path: file.path,
            document: &document,
            is_found: file.is_found,
            suite_completes_rows: file.suite_completes_rows,
        });
        let mut scope = file.suite_scope.of_dataset(file.path)?;
        if dialect.rules().is_imported {
            scope = scope.for_other_tools(&file.skill.folder);
        }
        let mut reader = FileReader {
            file,
            dialect,
            scope: &scope,
            importer: Importer::new(file.path, &document, dialect, &scope, file.skill, file.suite_prepares),
            wrapper: document.wrapper.clone(),
            taken_ids: self.rows.iter().map(|row| row.id.clone()).collect(),
            ignored: Vec::new(),
        };
        if let Some(wrapper) = &mut reader.wrapper {
            if let Ok(Some(named)) = wrapper.text("skill_name")
                && !file.skill.is_named(&named)
            {
                let path = file.path.display();
                self.notes.push(format!("{path} is for {named:?}, but the skill is {:?}.", file.skill.name));
            }
            reader.ignored = import_wrapper(wrapper, dialect, &mut self.remarks);
        }
        for (index, row) in document.rows.iter().enumerate() {
            reader.add_row(row, index + 1, document.form, self);
        }

        reader.ignored.retain(|key| !SILENTLY_IGNORED.contains(&key.as_str()));
        if !reader.ignored.is_empty() {
            self.files_with_ignored_keys.push(file.path.display().to_string());
            self.ignored_keys.extend(reader.ignored);
        }
        Ok(())
    }

    /// What is said of whole files.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        if let Some((first, others)) = self.files_with_ignored_keys.split_first() {
            let others =
                if others.is_empty() { String::new() } else { format!(" and {}", count(others.len(), "other")) };
            let keys: Vec<_> = self.ignored_keys.iter().map(String::as_str).collect();
            notes.push(format!("Ignored in {first}{others}: {}.", keys.join(", ")));
        }
        notes
    }
}

pub fn empty_file_error(path: &Path) -> Error {
    let problem = "there are no cases here; add one, such as {\"prompt\": \"...\"}";
    Error::new(ErrorKind::NoCases, problem).placed(Place::new(path.display(), 1))
}

/// Reads the rows of one file.
struct FileReader<'a> {
    file: &'a CaseFile<'a>,
    dialect: Dialect,
    scope: &'a Scope,
    importer: Importer<'a>,
    wrapper: Option<Fields>,
    /// The ids of the earlier files' cases.
    taken_ids: BTreeSet<String>,
    ignored: Vec<String>,
}

impl FileReader<'_> {
    /// `number` counts from 1.
    fn add_row(&mut self, row: &Result<Fields>, number: usize, form: Form, written: &mut WrittenRows) {
        let stated = row.clone().and_then(|row| match self.dialect.rules().is_imported {
            true => stated_id(Importer::id_of(&row).as_ref()),
            false => stated_id(row.get("id")),
        });
        let id = self.id(stated.clone().unwrap_or_default(), number, form);
        let added = stated.and(row.clone()).and_then(|row| self.add_fields(row, &id, written));
        if let Err(error) = added {
            written.broken.push((id, error));
        }
    }

    fn id(&self, stated: Option<String>, number: usize, form: Form) -> String {
        let path = self.file.path;
        let name = if form == Form::CaseFolder { path.file_name() } else { path.file_stem() };
        let name = name.unwrap_or_default().to_string_lossy();
        let id = self.dialect.case_id(stated, &name, number);
        if !self.dialect.rules().is_imported || !self.taken_ids.contains(&id) {
            return id;
        }
        // Other tools read each file by itself, so two of them may well have the same ids.
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        format!("{}-{id}", if id.starts_with(&*name) { folder } else { name })
    }

    fn add_fields(&mut self, mut fields: Fields, id: &str, written: &mut WrittenRows) -> Result<()> {
        if self.file.is_shared && !self.is_for_this_skill(&fields, id, &mut written.remarks) {
            return Ok(());
        }
        if self.dialect.rules().is_imported {
            match self.importer.import(&fields, id)? {
                Imported::Skipped(obstacle) => {
                    written.skipped.add(id.into(), obstacle);
                    return Ok(());
                }
                Imported::Case(case) => {
                    fields = case.fields;
                    self.ignored.extend(case.ignored);
                    written.remarks.extend(case.remarks);
                    written.pages.extend(case.pages);
                }
            }
        } else if self.importer.has_foreign_negative(&fields) {
            written.skipped.add(id.into(), Obstacle::MayBeNegative);
            return Ok(());
        } else {
            let version = fields.get("format_version").and_then(|node| node.json().parse().ok());
            check_version(version).map_err(|problem| fields.place.error(problem))?;
            self.ignored.extend(fields.remove_unknown(&native_keys())?);
        }
        let wrapper = self.wrapper.clone();
        written.rows.push(Row { dialect: self.dialect, wrapper, ..Row::native(id.into(), fields, self.scope) });
        Ok(())
    }

    fn is_for_this_skill(&self, row: &Fields, id: &str, remarks: &mut Remarks) -> bool {
        match self.file.skill.owner_of_row(row) {
            Owner::This => return true,
            // A request that should load no skill at all is a negative for each of them.
            Owner::Unknown if row.is_null("expected_skill") => return true,
            Owner::Another => remarks.add(Remark::ForOtherSkills, id),
            Owner::Unknown => remarks.add(Remark::ForNoSkill, id),
        }
        false
    }
}

fn stated_id(node: Option<&Node>) -> Result<Option<String>> {
    let Some(node) = node else { return Ok(None) };
    if let Some(number) = node.number() {
        return Ok(Some(number));
    }
    if !node.is_text() {
        return Err(node.error("must be a string or a number"));
    }
    node.text().map(Some)
}
