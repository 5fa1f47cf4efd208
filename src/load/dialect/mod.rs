//! The forms that a file of cases can take: how each is recognised, and what follows from it.
//!
//! `document.rs` cuts a file into rows, and `import.rs` gives another tool's row the keys of a native one. The rest of
//! the loader asks only for a dialect's rules, and never which dialect it has.

mod assertions;
mod case_folder;
pub mod document;
mod files;
pub mod import;
mod keys;
mod load_test;
mod loading;
mod mocks;
mod needs;
pub mod owner;
mod wording;

use std::path::Path;

use super::fields::Fields;
use crate::grading::kinds::case_kinds;
pub use case_folder::{is_case_folder, parts as case_folder_parts};
use document::{Document, Form};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// skillgauge's rows, and a suite's `[[case]]` tables.
    Native,
    /// The `evals.json` that other tools write, and its kin.
    Evals,
    /// Another tool's list of queries, which say whether the skill should load.
    TriggerSet,
    /// An `eval.yaml`, or any other list of `scenarios` in YAML.
    Scenarios,
    /// A folder that is one case, as `claude plugin eval` has them.
    CaseFolder,
}

/// All that depends on a case's dialect.
pub struct Rules {
    /// Whether its rows are another tool's, whose keys have to be translated.
    pub is_imported: bool,
    /// Whether a query must say if the skill should load.
    requires_should_trigger: bool,
    /// Whether a stated id is put after the file's name, as a row's number always is.
    prefixes_ids: bool,
    /// Whether `rubric` lists statements. Otherwise it lists questions to score from 1 to 5.
    has_statements_as_rubric: bool,
    /// Whether text is looked for in any case, unless an assertion says otherwise.
    ignores_case: bool,
    /// Whether `^` and `$` match at every line, unless an assertion gives its own flags.
    anchors_at_lines: bool,
    /// Whether the files that a prompt does not name are listed at its end.
    pub lists_files: bool,
    /// Whether a case without a fixture gets the suite's.
    pub uses_suite_fixture: bool,
    /// Whether a case is graded by an answer or a check, be it the suite's. Other tools give `expected` and `check`
    /// other meanings, so their files get no exact answer and no command.
    pub uses_answer_or_check: bool,
    /// Whether a `{NAME}` in a prompt must have a value. Otherwise braces are text.
    pub checks_placeholders: bool,
    /// Whether `expected_output` may be any JSON, and a rubric may have any keys.
    pub has_loose_criteria: bool,
}

const NATIVE: Rules = Rules {
    is_imported: false,
    requires_should_trigger: false,
    prefixes_ids: false,
    has_statements_as_rubric: false,
    ignores_case: false,
    anchors_at_lines: false,
    lists_files: true,
    uses_suite_fixture: true,
    uses_answer_or_check: true,
    checks_placeholders: true,
    has_loose_criteria: false,
};

const EVALS: Rules = Rules {
    is_imported: true,
    anchors_at_lines: true,
    uses_suite_fixture: false,
    uses_answer_or_check: false,
    checks_placeholders: false,
    has_loose_criteria: true,
    ..NATIVE
};

const TRIGGER_SET: Rules = Rules {
    requires_should_trigger: true,
    // Trigger sets number their rows just as evals.json does, so the ids would clash.
    prefixes_ids: true,
    ..EVALS
};

const SCENARIOS: Rules =
    Rules { has_statements_as_rubric: true, ignores_case: true, anchors_at_lines: false, lists_files: false, ..EVALS };

const CASE_FOLDER: Rules = Rules { anchors_at_lines: false, ..EVALS };

const NATIVE_KEYS: [&str; 25] = [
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
    "check_passes_untouched",
    "solution",
    "bench",
    "expected_output",
    "assertions",
    "expectations",
    "rubric",
    "should_trigger",
    "prepare",
    "variables",
    "toolboxes",
    "approve",
    "replies",
    "user",
];

/// Every key that a native case may have.
pub fn native_keys() -> Vec<&'static str> {
    NATIVE_KEYS.into_iter().chain(case_kinds().map(|kind| kind.key)).collect()
}

/// What a file's dialect is told by.
pub struct Clues<'a> {
    pub path: &'a Path,
    pub document: &'a Document,
    /// Whether it was found beside the skill, and not listed by the suite or a flag.
    pub is_found: bool,
    /// Whether the suite has a prompt, a fixture or a grader, which only native rows get.
    pub suite_completes_rows: bool,
}

impl Dialect {
    pub fn recognise(clues: &Clues) -> Self {
        let document = clues.document;
        let stem = clues.path.file_stem().unwrap_or_default();
        let is_named_evals = stem == "evals";
        // A JSON file that is found, or has that name, is taken to be another tool's, whatever its rows look like.
        let is_foreign_file = match document.form {
            Form::CaseFolder => return Self::CaseFolder,
            Form::Yaml if stem == "eval" || document.list_key.as_deref() == Some("scenarios") => {
                return Self::Scenarios;
            }
            Form::Yaml => true,
            Form::Json => clues.is_found || is_named_evals,
            Form::JsonLines => false,
        };
        if !is_foreign_file && document.list_key.is_none() && !has_foreign_rows(clues) {
            Self::Native
        } else if !is_named_evals && document.is_trigger_set() {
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
            Self::Scenarios => &SCENARIOS,
            Self::CaseFolder => &CASE_FOLDER,
        }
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

/// Whether the rows have keys that only other tools write, and none that only skillgauge reads.
fn has_foreign_rows(clues: &Clues) -> bool {
    let rows = || clues.document.tables();
    if rows().any(is_query) {
        return true;
    }
    let is_native = |row: &Fields| {
        let has_data = row.has("prompt") && row.has("input");
        has_data || row.has_any(&["parameters", "repository", "check", "check_files", "solution"])
    };
    if clues.suite_completes_rows || rows().any(is_native) {
        return false;
    }
    let native_keys = native_keys();
    let is_foreign_key = |key: &str| !native_keys.contains(&key) && keys::says_what_is_expected(key);
    let has_no_prompt = rows().all(|row| !row.has("prompt")) && rows().any(|row| row.has_any(keys::REQUEST));
    let has_foreign_key = rows().any(|row| row.keys_with_nulls().any(is_foreign_key));
    has_no_prompt || (has_foreign_key && !rows().any(|row| row.has("expected")))
}

fn is_query(row: &Fields) -> bool {
    row.has("query") && !row.has_any(&["prompt", "input"])
}
