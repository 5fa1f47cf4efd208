//! Tells a command that worked from one that failed, and a failure that a user would notice from one that nobody would.

use std::collections::BTreeSet;

use crate::process::Finished;
use crate::record::CaseResult;
use crate::trials::run::CommandResult;
use crate::util::diff::first_difference;
use crate::util::named::named_enum;
use crate::util::text::clip;

/// What Python, Node and shells say when a program cannot start, or dies.
const SIGNS_OF_A_CRASH: [&str; 7] = [
    "traceback (most recent call last)",
    "syntaxerror:",
    "can't open file",
    "\nnode.js v",
    "command not found",
    "syntax error near",
    ": cannot execute",
];
const SIGNS_OF_AN_ERROR: [&str; 8] =
    ["error", "not found", "no such", "denied", "cannot", "invalid", "read-only", "fail"];

named_enum! {
    /// From the best to the worst.
    pub enum Outcome {
        Survives,
        /// It ended well, and what it gives cannot be checked.
        Runs,
        /// It ended with an error, or gave something wrong and complained.
        FailsLoudly,
        SilentlyWrong,
    }
}

impl Outcome {
    pub fn is_pass(self) -> bool {
        self <= Self::Runs
    }
}

/// What a case that no program grades is held to.
pub struct Yardstick<'a> {
    result: &'a CommandResult,
    varies: bool,
}

impl<'a> Yardstick<'a> {
    /// From two runs of the same trial.
    pub fn of(first: &'a CommandResult, second: &CommandResult) -> Self {
        Self { result: first, varies: difference(first, second).is_some() }
    }

    pub fn varies(&self) -> bool {
        self.varies
    }
}

/// The outcome, and what went wrong. Without a `yardstick`, the case's graders decide. `usual_stderr` is what the
/// command says where all is well.
pub fn judge(result: &CommandResult, yardstick: Option<&Yardstick>, usual_stderr: &[u8]) -> (Outcome, Option<String>) {
    let finished = &result.finished;
    let is_shown_right = yardstick.is_none() && finished.has_succeeded() && result.graded.grade().is_pass();
    if is_shown_right {
        return (Outcome::Survives, None);
    }
    if has_crashed(finished) {
        return (Outcome::FailsLoudly, Some(complaint(finished)));
    }

    // Many programs report their progress on standard error, in words such as "0 errors".
    let is_new = |sign: &&str| says(&finished.stderr, sign) && !says(usual_stderr, sign);
    let has_complained = SIGNS_OF_AN_ERROR.iter().any(is_new);
    let wrong = match yardstick {
        Some(yardstick) if yardstick.varies && has_complained => {
            return (Outcome::FailsLoudly, Some(complaint(finished)));
        }
        Some(yardstick) if yardstick.varies => return (Outcome::Runs, None),
        Some(yardstick) => difference(yardstick.result, result),
        None => Some(why_not_passed(&result.graded)),
    };
    match wrong {
        None => (Outcome::Survives, None),
        Some(wrong) if has_complained => (Outcome::FailsLoudly, Some(format!("{}; {wrong}", complaint(finished)))),
        Some(wrong) => (Outcome::SilentlyWrong, Some(wrong)),
    }
}

/// A shell goes on after one of its commands has failed, and a pipeline has the status of its last.
pub fn has_crashed(finished: &Finished) -> bool {
    !finished.has_succeeded() || SIGNS_OF_A_CRASH.iter().any(|sign| says(&finished.stderr, sign))
}

fn says(stderr: &[u8], words: &str) -> bool {
    String::from_utf8_lossy(stderr).to_lowercase().contains(words)
}

/// How it ended, and the last thing that it said on either stream.
pub fn complaint(finished: &Finished) -> String {
    let printed = String::from_utf8_lossy(&finished.stdout);
    match printed.trim().lines().next_back() {
        Some(last_line) if finished.stderr.trim_ascii().is_empty() => {
            format!("{}: {}", finished.end, clip(last_line, 300))
        }
        _ => finished.complaint(),
    }
}

fn why_not_passed(graded: &CaseResult) -> String {
    let of_check = graded.check().filter(|check| !check.passed()).map(|check| {
        format!("the check fails: {}", clip(check.output.trim().lines().next_back().unwrap_or_default(), 300))
    });
    graded.difference().map(String::from).or(of_check).unwrap_or(format!("the answer is {}", graded.grade()))
}

/// The first way in which `got` differs from `wanted`, in what it printed or in the files that it wrote.
fn difference(wanted: &CommandResult, got: &CommandResult) -> Option<String> {
    if wanted.finished.stdout != got.finished.stdout {
        return Some(format!("in what it prints, {}", first_difference(&wanted.finished.stdout, &got.finished.stdout)));
    }
    let paths: BTreeSet<_> = wanted.files.keys().chain(got.files.keys()).collect();
    paths.into_iter().find_map(|path| match (wanted.files.get(path), got.files.get(path)) {
        (Some(wanted), Some(got)) if wanted == got => None,
        (Some(wanted), Some(got)) => Some(format!("in {}, {}", path.display(), first_difference(wanted, got))),
        (Some(_), None) => Some(format!("it does not write {}", path.display())),
        (None, _) => Some(format!("it writes {} too", path.display())),
    })
}
