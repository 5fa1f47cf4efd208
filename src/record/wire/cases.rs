//! `cases.jsonl`: a row for each planned case. A built-in operation's row is a row of a dataset, with no answer.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use super::operations::{self, changed_since_planned};
use crate::contract::Operation;
use crate::experiment::cases::Case;
use crate::experiment::environment::CaseSetting;
use crate::experiment::names::CASES_FILE;
use crate::experiment::operation::OperationName;
use crate::experiment::plan::Cases;
use crate::grading::Grader;
use crate::grading::kinds::KINDS;
use crate::load::dataset::Loader;
use crate::record::Hashes;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Place, Result, json_problem};
use crate::util::hash::hash_text;
use crate::util::tree::TreeId;

/// An author's case. Each grader is a member, with its kind's key and its settings.
#[derive(Serialize, Deserialize)]
struct StoredCase<Graders> {
    id: String,
    operation: OperationName,
    size: Option<usize>,
    input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<String, String>,
    #[serde(default)]
    has_input: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<TreeId>,
    #[serde(default, skip_serializing_if = "CaseSetting::is_plain")]
    setting: CaseSetting,
    #[serde(flatten)]
    graders: Graders,
    #[serde(skip_serializing_if = "Option::is_none")]
    should_trigger: Option<bool>,
}

/// Writes graders as members, in their own order.
struct ByKey<'a>(&'a [Grader]);

impl Serialize for ByKey<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|grader| (grader.key(), grader)))
    }
}

/// The case's row, without a line end. It panics where `Case::staged_input` does.
pub fn row(case: &Case) -> String {
    if case.is_built_in() {
        return dataset_row(case);
    }
    let stored = StoredCase {
        id: case.id.clone(),
        operation: case.operation,
        size: case.size,
        input: case.staged_input(),
        prompt: case.prompt.clone(),
        parameters: case.parameters.clone(),
        has_input: case.has_input(),
        files: case.files.clone(),
        setting: case.setting.clone(),
        graders: ByKey(&case.graders),
        should_trigger: case.should_trigger,
    };
    serde_json::to_string(&stored).expect("a case is JSON")
}

/// The input goes in as it is spelt, since to parse it would erase its traps.
fn dataset_row(case: &Case) -> String {
    let id = json!(case.id);
    let operation = case.operation;
    let size = case.size.map(|size| format!(r#","size":{size}"#)).unwrap_or_default();
    let traps = json!(case.traps);
    let input = case.staged_input().replace('\n', "");
    format!(r#"{{"id":{id},"operation":"{operation}"{size},"traps":{traps},"input":{input}}}"#)
}

/// The text of the whole file.
pub fn rows(cases: &Cases) -> String {
    cases.all().map(|case| row(case) + "\n").collect()
}

/// Reads the cases that were saved in `run`, and refuses them unless they still have these hashes.
pub fn load(run: &Path, hashes: &Hashes) -> Result<Cases> {
    let path = run.join(CASES_FILE);
    let text = read_text(&path)?.replace("\r\n", "\n");
    if hash_text(&text) != hashes.cases {
        return Err(changed_since_planned(&path));
    }

    let Some(operations_hash) = &hashes.operations else {
        let mut loader = Loader::new(Operation::ALL);
        // Imported transcripts may have no cases.
        if !text.is_empty() {
            loader.parse(&path.display().to_string(), &text)?;
        }
        return Ok(loader.cases.into_iter().collect());
    };
    let mut cases = Vec::new();
    for (line, row) in (1..).zip(text.lines()) {
        cases.push(read_row(row).map_err(|error| error.placed(Place::new(path.display(), line)))?);
    }
    Ok(Cases::new(cases, operations::load(run, operations_hash)?))
}

fn read_row(row: &str) -> Result<Case> {
    let unreadable = |error| Error::damaged_run(json_problem(&error));
    let mut stored: StoredCase<BTreeMap<String, Value>> = serde_json::from_str(row).map_err(unreadable)?;
    let mut graders = Vec::new();
    for kind in KINDS {
        if let Some(settings) = stored.graders.remove(kind.key) {
            graders.push((kind.read)(&settings.to_string()).map_err(unreadable)?);
        }
    }
    // To go on without a grader could turn a failure into a pass.
    if let Some(key) = stored.graders.keys().next() {
        return Err(Error::input(format!("this skillgauge does not know the grader `{key}`; upgrade it")));
    }
    Ok(Case {
        prompt: stored.prompt,
        parameters: stored.parameters,
        input: stored.has_input.then(|| stored.input.into_bytes()),
        files: stored.files,
        setting: stored.setting,
        should_trigger: stored.should_trigger,
        graders,
        size: stored.size,
        ..Case::new(stored.id, stored.operation)
    })
}
