//! A drafted case, and the limits on what a model may put in one.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::grading::kinds::criteria::{Criteria, Rubric, Statement};
use crate::util::error::json_problem;
use crate::util::text::clip;
use crate::util::tree::{File, Tree, is_plain_path};

const MOST_FILES: usize = 20;
const LARGEST_FILE: usize = 64 << 10;
const LONGEST_PATH: usize = 200;
/// Agents take these for their own instructions or settings, as they do hidden files.
const AGENTS_FILES: [&str; 8] = [
    "agents.md",
    "agents.override.md",
    "claude.md",
    "claude.local.md",
    "gemini.md",
    "skill.md",
    "opencode.json",
    "opencode.jsonc",
];

/// All that a model can put in a suite.
#[derive(Clone, Default)]
pub struct DraftedCase {
    pub prompt: String,
    /// Each file's text, by its path.
    pub files: BTreeMap<String, String>,
    pub criteria: Criteria,
    /// Whether it is a near miss, on which the skill should stay unloaded.
    pub is_negative: bool,
}

// serde names these three types in its messages, which `rejected.json` keeps, so their names must not change.

#[derive(Deserialize)]
struct Fields {
    prompt: String,
    files: Option<Vec<Attached>>,
    expected_output: Option<String>,
    #[serde(alias = "expectations")]
    assertions: Option<Vec<String>>,
    rubric: Option<Vec<Question>>,
    should_trigger: Option<bool>,
}

#[derive(Deserialize)]
struct Question {
    name: Option<String>,
    question: String,
    levels: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct Attached {
    path: String,
    content: Box<RawValue>,
}

impl DraftedCase {
    /// The error is why the case cannot be used.
    pub fn read(json: &str) -> Result<Self, String> {
        let fields: Fields =
            serde_json::from_str(json).map_err(|error| format!("it is unreadable: {}", json_problem(&error)))?;
        let is_negative = fields.should_trigger == Some(false);

        // Only a transcript bears on a near miss, so it has no criteria.
        let mut criteria = Criteria::default();
        if !is_negative {
            criteria = Criteria {
                expected_output: fields.expected_output.filter(|text| !text.trim().is_empty()),
                assertions: without_repeats(fields.assertions.unwrap_or_default())
                    .into_iter()
                    .map(Statement::new)
                    .collect(),
                rubric: fields.rubric.unwrap_or_default().into_iter().map(Question::into_rubric).collect(),
            };
            if criteria.assertions.is_empty() && criteria.rubric.is_empty() {
                return Err("it is a task with no assertions and no rubric".into());
            }
        }

        let files = read_files(fields.files.unwrap_or_default())?;
        Ok(Self { prompt: fields.prompt.trim().into(), files, criteria, is_negative })
    }

    pub fn tree(&self) -> Tree {
        self.files.iter().map(|(path, content)| (path.clone(), File::plain(content.as_str()))).collect()
    }
}

impl Question {
    fn into_rubric(self) -> Rubric {
        let name = self.name.unwrap_or_else(|| self.question.clone());
        Rubric::new(name, self.question, self.levels.unwrap_or_default())
    }
}

fn without_repeats(mut texts: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    texts.retain(|text| seen.insert(text.clone()));
    texts
}

fn read_files(attached: Vec<Attached>) -> Result<BTreeMap<String, String>, String> {
    let mut files: BTreeMap<String, String> = BTreeMap::new();
    for Attached { path, content } in attached {
        let path = path.trim_start_matches("./");
        let shown = clip(path, 80);
        let Some(text) = text_of(&content) else {
            return Err(format!("the content of {shown:?} is not text"));
        };
        if let Some(problem) = path_problem(path) {
            return Err(format!("its file {shown:?} {problem}"));
        }
        if files.keys().any(|earlier| earlier.to_lowercase() == path.to_lowercase()) {
            return Err(format!("its file {shown:?} is there twice"));
        }
        if text.len() > LARGEST_FILE {
            return Err(format!("its file {shown:?} is over 64 KiB"));
        }
        if files.len() == MOST_FILES {
            return Err(format!("it has over {MOST_FILES} files"));
        }
        files.insert(path.into(), text);
    }
    Ok(files)
}

fn text_of(content: &RawValue) -> Option<String> {
    let json = content.get();
    // Models often give a JSON file's content as JSON.
    if json.starts_with(['{', '[']) {
        return Some(format!("{json}\n"));
    }
    serde_json::from_str(json).ok()
}

fn path_problem(path: &str) -> Option<&'static str> {
    if !is_plain_path(path) {
        return Some("is outside the workspace");
    }
    let is_usual = |character: char| character.is_alphanumeric() || "/._-+@() ".contains(character);
    if path.len() > LONGEST_PATH || !path.chars().all(is_usual) || path.split('/').any(|part| part.starts_with('-')) {
        return Some("has an odd name");
    }
    if path.split('/').any(|part| part.starts_with('.') || AGENTS_FILES.contains(&part.to_lowercase().as_str())) {
        return Some("could set up or instruct an agent");
    }
    None
}
