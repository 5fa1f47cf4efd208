//! Tells a command that worked from one that failed, and a failure that a user would notice from one that nobody would.

use std::collections::BTreeSet;

use crate::process::Finished;
use crate::record::CaseResult;
use crate::trials::run::CommandResult;
use crate::util::diff::first_difference;
use crate::util::named::named_enum;
use crate::util::text::clip;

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

/// The outcome, and what went wrong. Without a `yardstick`, the case's graders decide.
pub fn judge(result: &CommandResult, yardstick: Option<&Yardstick>) -> (Outcome, Option<String>) {
    let finished = &result.finished;
    if !finished.has_succeeded() {
        return (Outcome::FailsLoudly, Some(complaint(finished)));
    }
    let wrong = match yardstick {
        Some(yardstick) if yardstick.varies => return (Outcome::Runs, None),
        Some(yardstick) => difference(yardstick.result, result),
        None => why_not_passed(&result.graded),
    };
    let Some(wrong) = wrong else { return (Outcome::Survives, None) };

    // A script may go on after one of its commands has failed. What it says on every host is no complaint.
    let usual_words = yardstick.map_or(&[][..], |yardstick| &yardstick.result.finished.stderr);
    if finished.stderr != usual_words && names_an_error(&finished.stderr) {
        return (Outcome::FailsLoudly, Some(format!("{}; {wrong}", complaint(finished))));
    }
    (Outcome::SilentlyWrong, Some(wrong))
}

/// Many programs report their progress on standard error.
fn names_an_error(stderr: &[u8]) -> bool {
    let words = String::from_utf8_lossy(stderr).to_lowercase();
    ["error", "not found", "no such", "denied", "cannot", "invalid", "read-only", "fail"]
        .iter()
        .any(|sign| words.contains(sign))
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

fn why_not_passed(graded: &CaseResult) -> Option<String> {
    if graded.grade().is_pass() {
        return None;
    }
    let of_check = graded.check().filter(|check| !check.passed()).map(|check| {
        format!("the check fails: {}", clip(check.output.trim().lines().next_back().unwrap_or_default(), 300))
    });
    Some(graded.difference().map(String::from).or(of_check).unwrap_or(format!("the answer is {}", graded.grade())))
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
