//! Reads a folder that is one case: `prompt.md`, `case.yaml` and `graders/*.md` as `claude plugin eval` has them, or
//! `task.md` with `criteria.json`.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::document::Form;
use crate::experiment::skills::markdown::split_front_matter;
use crate::load::fields::Fields;
use crate::load::files::{read_case_page, read_cases_text};
use crate::load::node::Node;
use crate::load::skill_folder::{last_name, visible_entries};
use crate::load::yaml;
use crate::util::error::{Error, Place, Result};
use crate::util::text::line_after;

const PROMPT_FILES: [&str; 2] = ["prompt.md", "task.md"];
const SETTINGS_FILES: [&str; 3] = ["case.yaml", "case.yml", "criteria.json"];
const GRADERS_FOLDER: &str = "graders";
/// The workspace starts with what this holds.
const START_FOLDER: &str = "input";
const RUBRIC_FILE: &str = "rubric.md";
/// What a case's folder may hold besides, with the key that it stands for.
const OTHER_PARTS: [(&str, &str); 4] =
    [("mocks", "mocks"), ("setup.sh", "setup_script"), ("inputs", "add_dirs"), (RUBRIC_FILE, "expected_page")];

pub fn is_case_folder(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).is_file();
    has("prompt.md") || has("case.yaml") || has("case.yml") || (has("task.md") && has("criteria.json"))
}

/// The files of a case's folder that hold its request and its criteria.
pub fn parts(folder: &Path) -> Vec<PathBuf> {
    let graders = grader_files(folder).unwrap_or_default();
    PROMPT_FILES.iter().chain(&SETTINGS_FILES).map(|name| folder.join(name)).chain(graders).collect()
}

pub fn read(folder: &Path) -> Result<Fields> {
    let first_file = |names: &[&str]| names.iter().map(|name| folder.join(name)).find(|path| path.is_file());
    let prompt_file = first_file(&PROMPT_FILES);
    let settings_file = first_file(&SETTINGS_FILES);
    let place = Place::new(prompt_file.as_deref().or(settings_file.as_deref()).unwrap_or(folder).display(), 1);

    // What prompt.md says comes before what case.yaml does.
    let mut row = Fields::empty(&place);
    if let Some(path) = prompt_file {
        let page = Page::read(&path)?;
        row = page.front_matter;
        if !page.body.is_empty() {
            row.put(Node::made(&page.body_place, "prompt", &page.body.into()));
        }
    }
    if let Some(path) = settings_file {
        for member in settings(&path)?.iter() {
            if !row.has(&member.key) {
                row.put(member.clone());
            }
        }
    }
    for path in grader_files(folder)? {
        row.put(grader(&path)?);
    }
    for (name, key) in OTHER_PARTS {
        if folder.join(name).exists() && !super::keys::flattened(&row).has(key) {
            row.put(Node::made(&place, key, &name.into()));
        }
    }
    if folder.join(START_FOLDER).is_dir() && !row.has("context") {
        row.put(Node::made(&place, "fixture", &START_FOLDER.into()));
    }
    if !row.has_any(super::keys::ID) {
        row.put(Node::made(&place, "name", &last_name(folder).into()));
    }
    Ok(row)
}

fn settings(path: &Path) -> Result<Fields> {
    let file = path.display().to_string();
    let text = read_cases_text(path)?;
    if text.trim().is_empty() {
        return Err(Error::at(&file, 1, "this file is empty; fill it in, or remove it"));
    }
    let form = Form::by_extension(path).expect("every settings file is JSON or YAML");
    table(&file, &form.to_json(&file, text)?)
}

fn grader_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let graders = folder.join(GRADERS_FOLDER);
    let mut paths = if graders.is_dir() { visible_entries(&graders)? } else { Vec::new() };
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    Ok(paths)
}

/// A grader's file as an item of `graders`. Its body is the pattern or the criteria, unless the front matter has those.
fn grader(path: &Path) -> Result<Node> {
    let Page { front_matter, body, .. } = Page::read(path)?;
    let kind = front_matter.require("type", "the grader")?.text()?;
    let mut grader: Map<String, Value> =
        front_matter.iter().map(|member| (member.key.clone(), member.value())).collect();
    let body_key = match kind.as_str() {
        "regex" if !grader.contains_key("pattern") => Some("pattern"),
        "llm" | "baseline" => Some("criteria"),
        _ => None,
    };
    if let Some(key) = body_key
        && !body.is_empty()
    {
        grader.entry(key).or_insert(body.into());
    }
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    grader.entry("name").or_insert(name.into());
    Ok(Node::made(&Place::new(path.display(), 1), "graders", &grader.into()))
}

/// A Markdown file with YAML at its top.
struct Page {
    front_matter: Fields,
    body: String,
    body_place: Place,
}

impl Page {
    fn read(path: &Path) -> Result<Self> {
        let text = read_case_page(path)?;
        let start = text.trim_start();
        let (yaml, body) = split_front_matter(start);
        if body.len() == start.len() && start.lines().next().is_some_and(|line| line.trim_end() == "---") {
            let problem = "the front matter never ends; close it with a line that is only `---`";
            return Err(Error::at(path.display(), 1, problem));
        }
        let line_of = |rest: &str| line_after(&text[..text.len() - rest.len()]);
        let file = path.display().to_string();
        Ok(Self {
            front_matter: table(&file, &yaml::to_json(&file, yaml, line_of(start) + 1)?)?,
            body: body.trim().to_owned(),
            body_place: Place::new(path.display(), line_of(body.trim_start())),
        })
    }
}

/// The keys of the one object in `json`, which stands for all or part of `file`.
fn table(file: &str, json: &str) -> Result<Fields> {
    let place = Place::new(file, 1);
    if json.is_empty() {
        return Ok(Fields::empty(&place));
    }
    if json.trim_start().starts_with('{')
        && let [object] = Node::from_json_rows(file, json)?.as_slice()
    {
        return Fields::of(object);
    }
    Err(place.error("this must be one set of keys and values; give each value a key"))
}
