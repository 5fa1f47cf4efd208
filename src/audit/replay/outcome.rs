//! Whether a command worked. A call has one status and one output for all its commands, so this has to be inferred.

use super::invocation::Invocation;
use crate::process::translator::CallOutcome;
use crate::record::trajectory::{NOT_APPROVED, Step, ToolCall, text_of};

/// How a line starts when a program has crashed.
const CRASH_SIGNS: [&str; 4] = ["Traceback (most", "SyntaxError", "error: ", "wasi-run: "];
/// What a line holds when a file could not be opened or started.
const COMPLAINT_SIGNS: [&str; 5] = ["No such file", "not found", "Permission denied", "cannot execute", "can't open"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Worked,
    Failed,
    Unknown,
}

/// What a tool call returned.
#[derive(Default)]
pub struct CallResult {
    /// `None` if no result was recorded.
    pub output: Option<String>,
    is_error: Option<bool>,
}

impl CallResult {
    pub fn of(step: &Step, call: &ToolCall) -> Self {
        let Some(result) = step.result_of(call) else { return Self::default() };
        Self { output: Some(text_of(&result.content)), is_error: result.extra["is_error"].as_bool() }
    }

    pub fn has_failed(&self) -> bool {
        self.is_error == Some(true)
    }

    /// Whether the tool itself turned the call down.
    pub fn was_refused(&self) -> bool {
        self.has_failed() && (self.text().starts_with("Error: ") || self.text().starts_with("<tool_use_error>"))
    }

    /// Whether it is a toolbox's answer to a call that was not approved, or not valid. Some agents put words before that.
    pub fn was_not_run(&self) -> bool {
        self.text().contains(NOT_APPROVED) || self.text().contains(CallOutcome::TURNED_DOWN)
    }

    pub fn complains_of(&self, name: &str) -> bool {
        self.complaints().any(|line| line.contains(name))
    }

    /// How one of the call's commands ended. `program_file` is the file that it gave to an interpreter, if any.
    pub(super) fn outcome_of(&self, invocation: &Invocation, program_file: Option<&str>) -> Outcome {
        if self.output.is_none() || invocation.command.may_be_skipped {
            return Outcome::Unknown;
        }

        // The call's status is that of its last command.
        let is_blamed = self.blames(invocation, program_file);
        if self.has_failed() {
            return if invocation.is_last || is_blamed { Outcome::Failed } else { Outcome::Unknown };
        }
        if is_blamed || self.shows_crash() {
            return Outcome::Failed;
        }

        // After `&&`, a complaint about anything else may mean that this command was never reached.
        let status_confirms_it = invocation.is_last && self.is_error == Some(false);
        let has_complaint = self.complaints().next().is_some();
        if invocation.command.needs_earlier_success && has_complaint && !status_confirms_it {
            return Outcome::Unknown;
        }
        Outcome::Worked
    }

    /// Whether the output complains of the command, of its program or of a file that it is redirected to or from.
    fn blames(&self, invocation: &Invocation, program_file: Option<&str>) -> bool {
        if self.complains_of(invocation.name) || program_file.is_some_and(|file| self.complains_of(file)) {
            return true;
        }
        // The shell names a redirection that fails, and then does not start the command.
        let redirections = [&invocation.command.stdin_file, &invocation.command.stdout_file];
        redirections.into_iter().flatten().any(|path| self.complains_of(&format!(": {path}: ")))
    }

    fn shows_crash(&self) -> bool {
        self.text().lines().any(|line| CRASH_SIGNS.iter().any(|sign| line.starts_with(sign)))
    }

    fn complaints(&self) -> impl Iterator<Item = &str> {
        self.text().lines().filter(|line| COMPLAINT_SIGNS.iter().any(|sign| line.contains(sign)))
    }

    fn text(&self) -> &str {
        self.output.as_deref().unwrap_or_default()
    }
}
