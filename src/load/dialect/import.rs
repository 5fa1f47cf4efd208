//! Gives another tool's row the keys of a native one.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::assertions::{Translator, is_named_as_test};
use super::document::Document;
use super::files::FileTranslator;
use super::keys::{
    self, ASSERTIONS, EXPECTED_OUTPUT, EXPECTED_SKILL, FORBIDDEN, ID, REQUEST, SETTINGS, SKILL, flattened,
};
use super::loading::{self, Loading, Naming};
use super::needs::{self, NeedTranslator};
use super::owner::{TestedSkill, names_under};
use super::{Dialect, is_query, mocks};
use crate::load::criteria;
use crate::load::fields::Fields;
use crate::load::files::read_case_page;
use crate::load::node::Node;
use crate::load::remarks::{Remark, Remarks};
use crate::load::scope::Scope;
use crate::load::skipped::Obstacle;
use crate::util::error::{Error, Result};

/// The keys of which a misspelling is refused.
const MAIN_KEYS: [&str; 8] =
    ["prompt", "files", "fixture", "expected_output", "assertions", "expectations", "rubric", "should_trigger"];

/// Reads the rows of one file.
pub struct Importer<'a> {
    file: &'a Path,
    dialect: Dialect,
    scope: &'a Scope,
    naming: Naming<'a>,
    /// What the file says that all of its rows need.
    shared_needs: Vec<Node>,
    suite_prepares: bool,
}

pub enum Imported {
    Case(ImportedCase),
    Skipped(Obstacle),
}

pub struct ImportedCase {
    pub fields: Fields,
    /// The keys that mean nothing here.
    pub ignored: Vec<String>,
    pub remarks: Remarks,
    /// The files from which its request or its description was read.
    pub pages: Vec<PathBuf>,
}

impl<'a> Importer<'a> {
    pub fn new(
        file: &'a Path,
        document: &Document,
        dialect: Dialect,
        scope: &'a Scope,
        skill: &'a TestedSkill,
        suite_prepares: bool,
    ) -> Self {
        let wrapper = document.wrapper.as_ref();
        let mut stated_names =
            wrapper.map(|wrapper| names_under(wrapper, &["skill_name", "skill"])).unwrap_or_default();
        stated_names.retain(|name| !skill.has_neighbour(name));
        let mut expected = document.tables().flat_map(|row| names_under(&flattened(row), EXPECTED_SKILL));
        let is_expected_somewhere = expected.any(|name| skill.answers_to(&name) || stated_names.contains(&name));
        let naming = Naming { skill, stated_names, is_expected_somewhere };
        let shared_needs = wrapper.map(|wrapper| needs::take_shared(&mut flattened(wrapper))).unwrap_or_default();
        Self { file, dialect, scope, naming, shared_needs, suite_prepares }
    }

    /// The node that has a row's id.
    pub fn id_of(row: &Fields) -> Option<Node> {
        let row = row.respelt(keys::snake_case);
        ID.iter().filter_map(|key| row.get(key)).find(|node| !node.is_blank()).cloned()
    }

    /// Whether a native row has another tool's key for a negative, in place of `should_trigger`.
    pub fn has_foreign_negative(&self, row: &Fields) -> bool {
        let has_key = !row.has("should_trigger") && row.keys_with_nulls().any(keys::says_whether_skill_loads);
        has_key && matches!(loading::read(&mut row.clone(), &self.naming), Ok(Loading::ShouldNot | Loading::Unclear))
    }

    /// `id` is what remarks call the case.
    pub fn import(&self, written: &Fields, id: &str) -> Result<Imported> {
        let mut row = Fields::empty(&written.place);
        self.shared_needs.iter().for_each(|need| row.put(need.clone()));
        row.append(flattened(written));
        let has_blank_request = row.first_of(REQUEST).is_some_and(Node::is_blank);
        let mut unused_keys: Vec<_> = MAIN_KEYS.into_iter().filter(|key| !row.has(key)).collect();
        let loading = loading::read(&mut row, &self.naming)?;
        row.remove_blanks();

        let mut remarks = Remarks::default();
        let mut pages = Vec::new();
        let mut native = Fields::empty(&written.place);
        row.take_first(ID);
        if let Some(request) = row.take_first(REQUEST) {
            native.put(self.text_or_file(&request, &mut pages)?.renamed("prompt"));
        }
        let mut files =
            FileTranslator { file: self.file, scope: self.scope, skill: self.naming.skill, remarks: &mut remarks };
        files.translate(&mut row, &mut native)?;
        let mut needs =
            NeedTranslator { scope: self.scope, suite_prepares: self.suite_prepares, remarks: &mut remarks };
        needs.translate(&mut row, &mut native, id)?;
        let is_folder = self.dialect == Dialect::CaseFolder;
        let in_mocks = mocks::translate(&mut row, &mut native, self.scope, is_folder, &mut remarks)?;
        if let Some(obstacle) = in_mocks.or(needs::obstacle(&row)) {
            return Ok(Imported::Skipped(obstacle));
        }
        if let Some(description) = take_description(&mut row) {
            native.put(self.text_or_file(&description, &mut pages)?.renamed("expected_output"));
        }
        self.translate_criteria(&mut row, &mut native, &mut remarks)?;

        // Both keys of assertions are read as one.
        unused_keys.retain(|&key| !native.has(if key == "expectations" { "assertions" } else { key }));
        row.check_spelling(&unused_keys)?;
        if !native.has("prompt") {
            if has_blank_request {
                return Ok(Imported::Skipped(Obstacle::EmptyRequest));
            }
            let key = if self.dialect == Dialect::TriggerSet { "query" } else { "prompt" };
            return Err(written.place.error(format!("the case has no `{key}`; add one")));
        }
        match loading {
            Loading::Unclear => return Ok(Imported::Skipped(Obstacle::MayBeNegative)),
            Loading::ShouldNotByWording => remarks.add(Remark::NegativeByWording, id),
            Loading::NamedLikeNegative => remarks.add(Remark::NamedLikeNegative, id),
            Loading::Should | Loading::ShouldNot | Loading::Unstated => {}
        }
        if let Some(flag) = self.should_trigger(loading, written, &native)? {
            native.put(Node::made(&written.place, "should_trigger", &flag.into()));
        }
        let ignored = sort_leftovers(row, &mut remarks);
        Ok(Imported::Case(ImportedCase { fields: native, ignored, remarks, pages }))
    }

    /// The value for the key `should_trigger` of a `native` row, if it needs one.
    fn should_trigger(&self, loading: Loading, written: &Fields, native: &Fields) -> Result<Option<bool>> {
        match loading {
            Loading::ShouldNot | Loading::ShouldNotByWording => Ok(Some(false)),
            // A task should load the skill in any case.
            Loading::Should if native.has_any(&criteria::KEYS) && !written.has("should_trigger") => Ok(None),
            Loading::Should => Ok(Some(true)),
            _ if self.dialect.rules().requires_should_trigger && is_query(written) => {
                Err(written.place.error("the query has no `should_trigger`; add one"))
            }
            _ => Ok(None),
        }
    }

    /// The text in `node`, or that of the page whose path it is. Such a page is added to `pages`.
    fn text_or_file(&self, node: &Node, pages: &mut Vec<PathBuf>) -> Result<Node> {
        let written = node.text().unwrap_or_default();
        let path = written.strip_prefix("file://").unwrap_or(&written);
        let is_page = [".md", ".txt"].iter().any(|extension| path.ends_with(extension));
        let is_path = is_page && path.contains('/') && !path.contains(char::is_whitespace);
        let is_surely_path = ["prompt_file", "expected_page"].contains(&node.key.as_str());
        // A description may just as well be the name of the file that the agent is to write.
        let page = match self.scope.resolve(path) {
            Ok(page) if is_surely_path || (is_path && page.starts_with(self.scope.folder())) => page,
            Err(problem) if is_surely_path => return Err(node.error(problem)),
            _ => return Ok(node.clone()),
        };
        let text = read_case_page(&page)?;
        if text.trim().is_empty() {
            return Err(Error::at(page.display(), 1, "this page of a case is empty; fill it in"));
        }
        pages.push(page);
        Ok(Node::made(&node.place, &node.key, &text.trim().into()))
    }

    fn translate_criteria(&self, row: &mut Fields, native: &mut Fields, remarks: &mut Remarks) -> Result<()> {
        let rules = self.dialect.rules();
        let mut translator = Translator { rules, skill: self.naming.skill, remarks, assertions: Vec::new() };
        for key in ASSERTIONS {
            for list in row.take(&[key]) {
                translator.add_list(&list)?;
            }
        }
        for rubric in row.take(&["rubric"]) {
            if rules.has_statements_as_rubric || !is_list_of_questions(&rubric, self.dialect) {
                translator.add_list(&rubric)?;
            } else {
                native.put(rubric);
            }
        }
        for list in row.take(FORBIDDEN) {
            translator.add_forbidden(&list)?;
        }
        for list in row.take_if(|node| is_named_as_test(&node.key)) {
            translator.add_named_list(&list)?;
        }
        for assertion in translator.assertions {
            native.put(assertion);
        }
        Ok(())
    }
}

/// What describes a good result. `expected_behavior` does where nothing else does, and is otherwise a list of statements.
fn take_description(row: &mut Fields) -> Option<Node> {
    let description = row.take_first(EXPECTED_OUTPUT).or_else(|| rest_of_expected(row));
    if description.is_some() || row.get("expected_behavior")?.flag().is_ok() {
        return description;
    }
    row.take_first(&["expected_behavior"])
}

/// What is left of a table `expected`, once the keys that are understood are set aside. It describes the result.
fn rest_of_expected(row: &mut Fields) -> Option<Node> {
    let rest = row.take_if(|node| node.shown_key().starts_with("expected.") && !keys::holds_criteria(&node.key));
    let table: Map<String, Value> = rest.iter().map(|node| (node.key.clone(), node.value())).collect();
    Some(Node::made(&rest.first()?.place, "expected", &table.into()))
}

fn is_list_of_questions(rubric: &Node, dialect: Dialect) -> bool {
    rubric.items().iter().all(|item| criteria::rubric(item, dialect).is_ok())
}

/// Takes what is not for every row out of the object around them, and returns the keys that are ignored.
pub fn import_wrapper(wrapper: &mut Fields, dialect: Dialect, remarks: &mut Remarks) -> Vec<String> {
    let mut rest = wrapper.clone();
    rest.take_if(|node| needs::is_need(&keys::snake_case(&node.key)) && node.key != "commands");
    wrapper.take_if(|node| node.key != "rubric" || !is_list_of_questions(node, dialect));
    if wrapper.has("rubric") {
        rest.take(&["rubric"]);
    }
    sort_leftovers(rest, remarks)
}

/// Makes a remark of each setting and of all that seems to be a criterion, and returns the other keys.
fn sort_leftovers(mut rest: Fields, remarks: &mut Remarks) -> Vec<String> {
    rest.take(SKILL);
    let mut ignored = Vec::new();
    for node in rest.iter().filter(|node| !["[]", "{}"].contains(&node.json().as_str())) {
        let key = node.shown_key();
        if SETTINGS.contains(&node.key.as_str()) {
            remarks.add(Remark::NotApplied, format!("`{}`", node.key));
        } else if keys::sounds_like_criteria(&keys::snake_case(key)) || keys::holds_criteria(&node.key) {
            remarks.add(Remark::NotScored, format!("`{key}`"));
        } else {
            ignored.push(key.to_owned());
        }
    }
    ignored
}
