//! Runs a case's `prepare` in the sandbox, on the case's files.

use crate::experiment::cases::Case;
use crate::experiment::names::SUITE_FOLDER_VARIABLE;
use crate::experiment::operation::FileStore;
use crate::process::End;
use crate::process::programs::Python;
use crate::sandbox::Cell;
use crate::util::error::{Error, Result};
use crate::util::files::remove_folder;
use crate::workspace::make_bin;

/// It is removed before the agent starts, since it may hold answers.
const TEMPORARY_FOLDER: &str = ".prepare";

/// Runs the command on standard input. A variable that is not set stops it, since the command may have been written
/// for a tool that sets more of them. Git gets a name for the commits that it and the agent make.
const SCRIPT: &str = r#"
IFS= read -r -d '' command; exec </dev/null 2>&1
export "$1" CASE_ID="$2" PATH="$3:$PATH"
[ -e ~/.gitconfig ] || printf '[user]\nname = Developer\nemail = developer@example.com\n[init]\ndefaultBranch = main\n' > ~/.gitconfig
exec "$BASH" -e -u -c "$command""#;

/// Returns whether the case has a `prepare`. No process is left running, and none may have been before.
pub fn prepare(cell: &mut Cell, case: &Case, store: &FileStore, python: Option<&Python>, seconds: f64) -> Result<bool> {
    let Some(script) = &case.setting.prepare else { return Ok(false) };
    let folder = cell.temporary().join(TEMPORARY_FOLDER);
    let suite = folder.join("suite");
    store.tree(&script.files).write(&suite.outside)?;
    let bin = make_bin(&folder.outside, python.filter(|_| !cell.has_own_python()))?;
    let bin = folder.inside.join(bin.strip_prefix(&folder.outside).unwrap_or(&bin));

    let suite_variable = format!("{SUITE_FOLDER_VARIABLE}={}", suite.inside.display());
    let arguments = [&suite_variable, &case.id, &*bin.to_string_lossy()];
    // What it makes is saved as it is, since the agent's work is told from that.
    let finished = cell.without_secrets(|cell| cell.run(SCRIPT, &arguments, script.command.as_bytes(), seconds))?;
    cell.end();
    remove_folder(&folder.outside)?;
    let remedy = match finished.end {
        End::Exit(0) => return Ok(true),
        End::Cancelled => return Err(Error::stopped()),
        End::OutOfTime => "raise `command_seconds` under [limits]".into(),
        _ => format!(
            "mend it. It starts in the workspace, has the suite's files in ${SUITE_FOLDER_VARIABLE}, and has a trial's \
             programs and hosts, but no secret"
        ),
    };
    let id = &case.id;
    Err(Error::input(format!(
        "`prepare` failed for the case {id:?} ({}); {remedy}\n{}",
        finished.end,
        finished.last_lines()
    )))
}
