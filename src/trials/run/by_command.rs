//! A trial that commands do in place of an agent. It is set up and graded like any other, and is not recorded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Runner;
use super::scene::Scene;
use crate::experiment::names::SKILLS_FOLDER;
use crate::experiment::plan::{Planned, Trial};
use crate::process::Finished;
use crate::record::{CaseResult, EndedBy, Ending, Row};
use crate::sandbox::Cell;
use crate::trials::end::{Grading, StoppedTrial, end_trial};
use crate::util::error::Result;
use crate::workspace::Task;

/// What the commands came to. In all of it, a dot stands for the workspace's path, and the skill's folder has one
/// name wherever it lay.
pub struct CommandResult {
    pub finished: Finished,
    /// Those that they made or changed.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub graded: CaseResult,
}

/// Where the commands may put a copy of a skill whose folder cannot be written to.
pub fn place_for_a_copy(cell: &Cell, skill_name: &str) -> PathBuf {
    cell.temporary().inside.join(skill_name)
}

impl Runner {
    /// Has `work` do a trial of one case, whose reply is what that printed.
    pub fn run_by_command(
        &self,
        planned: &Planned,
        trial: &Trial,
        root: &Path,
        work: impl FnOnce(&Cell, &Task) -> Result<Finished>,
    ) -> Result<CommandResult> {
        let limits = &planned.plan.suite.limits;
        let mut task = self.stager.task(trial, &planned.cases)?;
        let Scene { mut cell, harness_paths } =
            self.set_scene(root, &mut task, limits).map_err(|error| self.redacted(error))?;
        let _servers = self.start_servers(&cell, &task, limits).map_err(|error| self.redacted(error))?;
        let mut finished = work(&cell, &task)?;
        cell.end();

        let stopped = StoppedTrial {
            task: &task,
            workspace: cell.workspace_on_disk(),
            reply: &String::from_utf8_lossy(&finished.stdout),
            trajectory: None,
            harness_paths: &harness_paths.iter().map(String::as_str).collect::<Vec<_>>(),
            cell: Some(&cell),
            verified: None,
        };
        let checker = self.checker(limits, root);
        let grading = Grading { validator: None, checker: Some(&checker), declared_steps: &[] };
        let mut row = Row::new(trial, Ending::Finished, EndedBy::Runner);
        let outputs = end_trial(&grading, &stopped, &mut row)?;

        let secrets = self.provisions.secrets();
        let skill_name = &task.definition.skill_name;
        let skill_folder = task.skill_folder(SKILLS_FOLDER, skill_name);
        let short_names = [
            (place_for_a_copy(&cell, skill_name), skill_folder.as_str()),
            (cell.workspace().join(&skill_folder), skill_folder.as_str()),
            (cell.workspace().to_owned(), "."),
        ];
        let cleaned = |bytes: &[u8]| {
            let mut bytes = bytes.to_vec();
            for (path, short_name) in &short_names {
                bytes = bstr::ByteSlice::replace(&bytes[..], path.as_os_str().as_encoded_bytes(), short_name);
            }
            secrets.redact_bytes(&bytes).unwrap_or(bytes)
        };
        finished.stdout = cleaned(&finished.stdout);
        finished.stderr = cleaned(&finished.stderr);
        let files = outputs.files.into_iter().map(|(path, file)| (path, cleaned(&file.bytes))).collect();
        super::trial::redact_row(&mut row, &secrets);
        Ok(CommandResult { finished, files, graded: row.cases.remove(0) })
    }
}
