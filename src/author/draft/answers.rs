//! What the two agents write. A file that cannot be read is a fault; a case that cannot is only rejected.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::grading::kinds::criteria::{Criteria, Rubric};
use crate::trials::answer_schema;
use crate::util::error::json_problem;
use crate::util::named::named_enum;
use crate::util::text::clip;
use crate::util::tree::{File, Tree, is_plain_path};
use crate::workspace::Task;

pub const DRAFT_FILE: &str = "draft.json";
pub const REVIEW_FILE: &str = "review.json";

const MOST_CASES: usize = 200;
const MOST_FILES: usize = 20;
const LARGEST_FILE: usize = 64 << 10;
/// A case that has one of these counts on something that a model may not put in a suite.
const FORBIDDEN_KEYS: [&str; 11] = [
    "check",
    "check_files",
    "solution",
    "reference",
    "generator",
    "expected",
    "input",
    "parameters",
    "fixture",
    "repository",
    "commit",
];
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

/// A case as the model wrote it, with what could be made of it.
pub struct Written {
    pub id: String,
    pub json: Box<RawValue>,
    pub case: Result<Drafted, String>,
}

/// All that a model can put in a suite.
#[derive(Clone, Default)]
pub struct Drafted {
    pub prompt: String,
    pub files: BTreeMap<String, String>,
    pub criteria: Criteria,
    pub is_negative: bool,
}

pub fn read_draft(answer: &[u8]) -> Result<Vec<Written>, String> {
    #[derive(Deserialize)]
    struct Draft {
        cases: Vec<Box<RawValue>>,
    }
    let (Draft { cases }, mut all) = (answer_schema::json(answer)?, Vec::<Written>::new());
    if !(1..=MOST_CASES).contains(&cases.len()) {
        return Err(format!("has {} cases", cases.len()));
    }
    for (number, json) in (1..).zip(cases) {
        let keys: BTreeMap<String, &RawValue> = serde_json::from_str(json.get()).unwrap_or_default();
        let id = keys.get("id").and_then(|id| id_in(id)).ok_or_else(|| format!("has no `id` in case {number}"))?;
        if all.iter().any(|other| other.id == id) {
            return Err(format!("has the id {id:?} twice"));
        }
        let case = match FORBIDDEN_KEYS.iter().find(|key| keys.get(**key).is_some_and(|value| value.get() != "null")) {
            Some(key) => Err(format!("it has `{key}`, which only an author may write")),
            None => Drafted::read(json.get()),
        };
        all.push(Written { id, case, json });
    }
    match &all[0].case {
        Err(problem) if all.iter().all(|one| one.case.is_err()) => {
            Err(format!("has no usable case; the first is refused because {problem}"))
        }
        _ => Ok(all),
    }
}

fn id_in(json: &RawValue) -> Option<String> {
    let number = || json.get().parse::<u64>().ok().map(|number| number.to_string());
    serde_json::from_str::<String>(json.get()).ok().or_else(number).filter(|id| !id.trim().is_empty())
}

impl Drafted {
    fn read(json: &str) -> Result<Self, String> {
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
        let fields: Fields =
            serde_json::from_str(json).map_err(|error| format!("it is unreadable: {}", json_problem(&error)))?;
        let (mut assertions, mut seen) = (fields.assertions.unwrap_or_default(), HashSet::new());
        assertions.retain(|text| seen.insert(text.clone()));
        let expected_output = fields.expected_output.filter(|text| !text.trim().is_empty());
        let rubric = fields.rubric.into_iter().flatten().map(|Question { name, question, levels }| Rubric {
            name: name.unwrap_or_else(|| question.clone()),
            question,
            levels: levels.unwrap_or_default(),
        });
        let criteria = Criteria { expected_output, assertions, rubric: rubric.collect() };
        let is_negative = fields.should_trigger == Some(false);
        if !is_negative && criteria.assertions.is_empty() && criteria.rubric.is_empty() {
            return Err("it is a task with no assertions and no rubric".into());
        }

        let mut files = BTreeMap::<String, String>::new();
        for Attached { path, content } in fields.files.unwrap_or_default() {
            let path = path.trim_start_matches("./");
            let content = match serde_json::from_str(content.get()) {
                // Models often give a JSON file's content as JSON.
                Err(_) if content.get().starts_with(['{', '[']) => format!("{}\n", content.get()),
                text => text.map_err(|_| format!("the content of {:?} is not text", clip(path, 80)))?,
            };
            let is_repeat = files.keys().any(|other| other.to_lowercase() == path.to_lowercase());
            let problem = path_problem(path).or(is_repeat.then_some("is there twice"));
            if let Some(problem) = problem.or((content.len() > LARGEST_FILE).then_some("is over 64 KiB")) {
                return Err(format!("its file {:?} {problem}", clip(path, 80)));
            } else if files.len() == MOST_FILES {
                return Err(format!("it has over {MOST_FILES} files"));
            }
            files.insert(path.into(), content);
        }
        // Only a transcript bears on a near miss.
        let criteria = if is_negative { Criteria::default() } else { criteria };
        Ok(Self { prompt: fields.prompt.trim().into(), files, criteria, is_negative })
    }

    pub fn tree(&self) -> Tree {
        self.files.iter().map(|(path, content)| (path.clone(), File::plain(content.as_str()))).collect()
    }
}

fn path_problem(path: &str) -> Option<&'static str> {
    let is_usual = |one: char| one.is_alphanumeric() || "/._-+@() ".contains(one);
    if !is_plain_path(path) {
        Some("is outside the workspace")
    } else if path.len() > 200 || !path.chars().all(is_usual) || path.split('/').any(|part| part.starts_with('-')) {
        Some("has an odd name")
    } else if path.split('/').any(|part| part.starts_with('.') || AGENTS_FILES.contains(&&*part.to_lowercase())) {
        Some("could set up or instruct an agent")
    } else {
        None
    }
}

named_enum! {
    pub enum Verdict {
        Keep,
        Incoherent,
        Leaking,
    }
}

/// A verdict and its reason for each case of `draft`, in its order.
pub fn read_review(answer: &[u8], draft: &[u8]) -> Result<Vec<(Verdict, String)>, String> {
    #[derive(Deserialize)]
    struct Review {
        reviews: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        id: Box<RawValue>,
        verdict: String,
        reason: Option<String>,
    }
    let cases = read_draft(draft).map_err(|problem| format!("is of a {DRAFT_FILE} that {problem}"))?;
    let Review { reviews } = answer_schema::json(answer)?;
    let of_case = |Written { id, .. }: &Written| {
        let entries: Vec<_> = reviews.iter().filter(|entry| id_in(&entry.id).as_ref() == Some(id)).collect();
        let [entry] = entries[..] else { return Err(format!("has {} entries for {id:?}", entries.len())) };
        let verdict = entry.verdict.trim().to_lowercase().parse().map_err(|problem| format!("has an {problem}"))?;
        match entry.reason.as_deref().unwrap_or_default().trim() {
            "" => Err(format!("has no reason for {id:?}")),
            reason => Ok((verdict, clip(reason, 1000))),
        }
    };
    let verdicts: Vec<_> = cases.iter().map(of_case).collect::<Result<_, _>>()?;
    if reviews.len() == verdicts.len() { Ok(verdicts) } else { Err("has an entry for an unknown case".into()) }
}

/// The validator for a run that drafts a suite.
pub fn validate(task: &Task, answer: &[u8]) -> Result<(), String> {
    if super::is_review(&task.trial.arm) {
        let draft = task.received.get(DRAFT_FILE).map_or(&[][..], |file| &file.bytes);
        read_review(answer, draft).map(drop)
    } else {
        read_draft(answer).map(drop)
    }
}
