//! Answers that the harness itself goes on to read. One that lacks its form is a fault: retried, and never scored.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::author::draft::answers::{DRAFT_FILE, read_draft, read_review};
use crate::experiment::operation::HarnessJob;
use crate::judge::verdict;
use crate::util::encoding::decode;
use crate::util::files::read_within;
use crate::util::text::clip;
use crate::workspace::Task;

const LARGEST: u64 = 4 << 20;

/// Why the answer in `workspace` cannot be used, if its operation has a form.
pub fn fault(task: &Task, workspace: &Path) -> Option<String> {
    let (form, name) = (task.trial.arm.operation.harness_job()?, task.definition.outputs.first()?);
    let check = |answer: Vec<u8>| match form {
        HarnessJob::JudgeCriteria | HarnessJob::JudgeAdherence => verdict::read(&answer, task.fixture()).map(drop),
        HarnessJob::DeriveSteps => verdict::read_steps(&answer, task.fixture()).map(drop),
        HarnessJob::WriteDraft => read_draft(&answer).map(drop),
        HarnessJob::ReviewDraft => {
            read_review(&answer, task.received.get(DRAFT_FILE).map_or(&[], |file| &file.bytes)).map(drop)
        }
    };
    let answer = read_within(workspace, name.as_ref(), LARGEST).and_then(|found| found.ok_or("was not written".into()));
    answer.and_then(check).err().map(|problem| clip(&format!("{name} {problem}"), 400))
}

/// Reads JSON that a model wrote, which may be in a code fence. The error follows the file's name in a sentence.
pub fn json<T: DeserializeOwned>(answer: &[u8]) -> Result<T, String> {
    let text = decode(answer).ok_or("is not text")?;
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    serde_json::from_str(fenced.map_or(&text, |(_, inside)| inside)).map_err(|error| format!("is unreadable: {error}"))
}
