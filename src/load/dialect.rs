//! The forms that a file of cases can take: how each is recognised, what its keys are, and what follows from it.
//!
//! To add one, give `Dialect` a variant and its `Rules`, and teach `Dialect::recognise` to tell it from the others.
//! The rest of the loader asks only for the rules, and never which dialect it has.

use std::path::Path;

use serde::de::IgnoredAny;
use strum::VariantArray;

use super::fields::Fields;
use super::node::Node;
use super::skill_folder::last_name;
use crate::grading::kinds::case_kinds;
use crate::util::encoding::decode_lossy;
use crate::util::error::Result;
use crate::util::raw_json;
use crate::util::user_file::check_version;

#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum Dialect {
    /// skillgauge's rows, and a suite's `[[case]]` tables.
    Native,
    /// The `evals.json` that other tools write.
    Evals,
    /// Another tool's list of queries, which say whether the skill should load.
    TriggerSet,
}

/// All that depends on a case's dialect.
pub struct Rules {
    /// The keys under which an object may list the rows of its file.
    list_keys: &'static [&'static str],
    /// The keys that a row may have, as a native row spells them.
    keys: &'static [&'static str],
    /// Whether a row may also have the key of a registered kind of grader.
    has_grader_keys: bool,
    aliases: &'static [Alias],
    /// Whether a blank string counts as absent.
    ignores_blanks: bool,
    /// Whether a row's `format_version` is skillgauge's.
    checks_version: bool,
    /// Whether a row needs a prompt even if the suite has one.
    requires_prompt: bool,
    /// Whether a query must have `should_trigger`.
    requires_should_trigger: bool,
    /// Whether a stated id is put after the file's name, as a row's number always is.
    prefixes_ids: bool,
    /// The folders beside the file in which a path is looked for last.
    pub extra_folders: &'static [&'static str],
    /// Whether a case without a fixture gets the suite's.
    pub uses_suite_fixture: bool,
    /// Whether a case is graded by an answer or a check, be it the suite's. Otherwise it is left to a judge.
    pub uses_answer_or_check: bool,
    /// Whether a `{NAME}` in a prompt must have a value. Otherwise braces are text.
    pub checks_placeholders: bool,
    /// Whether `expected_output` may be any JSON, and a rubric may have any keys.
    pub has_loose_criteria: bool,
}

/// Other spellings of a key. The first that a row has is read, unless it has the key itself.
struct Alias {
    key: &'static str,
    spellings: &'static [&'static str],
}

const NATIVE: Rules = Rules {
    list_keys: &[],
    keys: &[
        "id",
        "prompt",
        "parameters",
        "input",
        "files",
        "fixture",
        "repository",
        "commit",
        "expected",
        "check",
        "check_files",
        "solution",
        "expected_output",
        "assertions",
        "expectations",
        "rubric",
        "should_trigger",
    ],
    has_grader_keys: true,
    aliases: &[],
    ignores_blanks: false,
    checks_version: true,
    requires_prompt: false,
    requires_should_trigger: false,
    prefixes_ids: false,
    extra_folders: &[],
    uses_suite_fixture: true,
    uses_answer_or_check: true,
    checks_placeholders: true,
    has_loose_criteria: false,
};

const EVALS: Rules = Rules {
    list_keys: &["evals", "queries"],
    // Other tools give `expected` and `check` other meanings, so their files get no exact answer and no command.
    keys: &[
        "id",
        "prompt",
        "files",
        "fixture",
        "expected_output",
        "assertions",
        "expectations",
        "rubric",
        "should_trigger",
    ],
    has_grader_keys: false,
    aliases: &[
        Alias { key: "id", spellings: &["eval_id", "name"] },
        Alias { key: "prompt", spellings: &["query"] },
        Alias { key: "files", spellings: &["input_files"] },
        Alias { key: "expected_output", spellings: &["expected", "expected_behavior"] },
    ],
    ignores_blanks: true,
    checks_version: false,
    requires_prompt: true,
    requires_should_trigger: false,
    prefixes_ids: false,
    extra_folders: &["files", "fixtures"],
    uses_suite_fixture: false,
    uses_answer_or_check: false,
    checks_placeholders: false,
    has_loose_criteria: true,
};

const TRIGGER_SET: Rules = Rules {
    requires_should_trigger: true,
    // Trigger sets number their rows just as evals.json does, so the ids would clash.
    prefixes_ids: true,
    ..EVALS
};

/// The keys that are read in the object around a file's rows. Its list is read as `evals`, whatever its key.
pub const WRAPPER_KEYS: [&str; 3] = ["evals", "skill_name", "rubric"];

/// What a file's dialect is told by.
pub struct Clues<'a> {
    pub path: &'a Path,
    /// Whether it was found beside the skill, and not listed by the suite or a flag.
    pub is_found: bool,
    /// The key of its rows, if they are in a list within an object.
    pub list_key: Option<&'a str>,
    pub rows: &'a [Fields],
}

impl Dialect {
    pub fn recognise(clues: &Clues) -> Self {
        let is_named_evals = clues.path.file_stem().is_some_and(|stem| stem == "evals");
        // A JSON file that is found, or has that name, is taken to be another tool's, whatever its rows look like.
        let is_foreign_file = (clues.is_found || is_named_evals) && !is_json_lines(clues.path);
        let is_foreign = clues.list_key.is_some() || is_foreign_file || clues.rows.iter().any(is_query);
        if !is_foreign {
            Self::Native
        } else if !is_named_evals && clues.rows.iter().any(|row| row.has("should_trigger")) {
            Self::TriggerSet
        } else {
            Self::Evals
        }
    }

    pub fn rules(self) -> &'static Rules {
        match self {
            Self::Native => &NATIVE,
            Self::Evals => &EVALS,
            Self::TriggerSet => &TRIGGER_SET,
        }
    }

    /// Every key that a case may have, once its aliases are read.
    pub fn keys(self) -> Vec<&'static str> {
        let mut keys = self.rules().keys.to_vec();
        if self.rules().has_grader_keys {
            keys.extend(case_kinds().map(|kind| kind.key));
        }
        keys
    }

    /// Leaves a row with only keys that a native row could have, and returns those that are ignored.
    pub fn translate(self, row: &mut Fields) -> Result<Vec<String>> {
        let rules = self.rules();
        // Once `query` is read as `prompt`, a query looks like any other row.
        let needs_should_trigger = rules.requires_should_trigger && is_query(row);
        let is_meant_as_query = self == Self::TriggerSet || is_query(row);
        let prompt_key = if is_meant_as_query && !row.has("prompt") { "query" } else { "prompt" };
        if rules.checks_version {
            let version = row.get("format_version").and_then(|node| node.json().parse().ok());
            check_version(version).map_err(|problem| row.place.error(problem))?;
        }
        if rules.ignores_blanks {
            row.remove_blanks();
        }
        for alias in rules.aliases {
            row.alias(alias.key, alias.spellings);
        }
        let ignored = row.remove_unknown(&self.keys())?;
        if rules.requires_prompt && !row.has("prompt") {
            return Err(row.place.error(format!("the case has no `{prompt_key}`; add one")));
        }
        if needs_should_trigger {
            row.require("should_trigger", "the query")?;
        }
        Ok(ignored)
    }

    /// The id of the case in row `number` of a file, counting from 1.
    pub fn case_id(self, stated: Option<String>, file_stem: &str, number: usize) -> String {
        match stated {
            Some(id) if self.rules().prefixes_ids => format!("{file_stem}-{id}"),
            Some(id) => id,
            None => format!("{file_stem}-{number}"),
        }
    }
}

fn is_query(row: &Fields) -> bool {
    row.has("query") && !row.has_any(&["prompt", "input"])
}

pub fn is_json_lines(path: &Path) -> bool {
    path.to_string_lossy().ends_with(".jsonl")
}

/// A file's rows, before their dialect is known.
pub struct RawRows {
    pub rows: Vec<Node>,
    /// The object around them, if there is one.
    pub wrapper: Option<Fields>,
    /// The key under which that object lists them.
    pub list_key: Option<&'static str>,
}

impl RawRows {
    pub fn without_wrapper(rows: Vec<Node>) -> Self {
        Self { rows, wrapper: None, list_key: None }
    }
}

/// The keys under which a file of any dialect may list its rows.
fn list_keys() -> impl Iterator<Item = &'static str> {
    Dialect::VARIANTS.iter().flat_map(|dialect| dialect.rules().list_keys).copied()
}

/// The rows of a file that is one object. The object either lists them or is the only row.
pub fn rows_in_object(object: &Node) -> Result<RawRows> {
    let mut fields = Fields::of(object)?;
    let list_key = list_keys().find(|key| fields.has(key));
    fields.alias("evals", list_key.as_slice());
    match fields.get("evals") {
        Some(list) if list.is_list() => Ok(RawRows { rows: list.items(), wrapper: Some(fields), list_key }),
        Some(other) => Err(other.error("must be a list of cases")),
        None if fields.has_any(&["prompt", "query", "input"]) => Ok(RawRows::without_wrapper(vec![object.clone()])),
        None => Err(fields.place.error("the file has no `evals`; put its cases in a list under that key")),
    }
}

/// Whether a file in `evals/` is meant as a trigger set. A broken one must be refused, not passed over.
pub fn is_trigger_set(path: &Path) -> bool {
    let text = lossy_text(path);
    if !mentions_triggers(&text) {
        return false;
    }
    // The results of a trigger test repeat its queries, under another key.
    let is_object = text.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(&text).is_ok();
    !is_object || list_keys().any(|key| raw_json::member(&text, key).is_some())
}

/// Whether a file is not a trigger set, though its author may have taken it for one.
pub fn is_near_trigger_set(path: &Path) -> bool {
    let is_named_so = last_name(path).to_lowercase().contains("trigger");
    (is_named_so || mentions_triggers(&lossy_text(path))) && !is_trigger_set(path)
}

fn mentions_triggers(text: &str) -> bool {
    text.contains("\"should_trigger\"")
}

/// A file that cannot be read has no text.
fn lossy_text(path: &Path) -> String {
    decode_lossy(&std::fs::read(path).unwrap_or_default())
}
