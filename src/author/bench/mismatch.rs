//! Compares what a program did on a case with what it should have done.

use crate::contract::ContractError;
use crate::contract::grade::{Grade, grade};
use crate::experiment::cases::Case;
use crate::process::{End, Finished};
use crate::util::diff::diff;
use crate::util::text::{clip, visible};

/// How the program departed from the `expected` answer or refusal, if it did.
pub fn mismatch(case: &Case, expected: &Result<String, ContractError>, got: &Finished) -> Option<String> {
    match expected {
        Ok(answer) => answer_mismatch(case, answer, got),
        Err(refusal) => refusal_mismatch(refusal, got),
    }
}

fn answer_mismatch(case: &Case, answer: &str, got: &Finished) -> Option<String> {
    if got.end != End::Exit(0) {
        return Some(format!("expected an answer, got {}", visible(&got.complaint())));
    }
    if answer.as_bytes() == got.stdout {
        return None;
    }
    // An author's answer is held to what an agent's would be, so a final line end is free.
    if !case.is_built_in() && grade(answer, Some(&got.stdout)) == Grade::Exact {
        return None;
    }
    Some(diff(answer.as_bytes(), &got.stdout))
}

fn refusal_mismatch(refusal: &ContractError, got: &Finished) -> Option<String> {
    let prefix = format!("error: {}: ", refusal.code());
    let stderr = String::from_utf8_lossy(&got.stderr);
    let is_error_line = stderr.strip_suffix('\n').is_some_and(|line| line.starts_with(&prefix) && !line.contains('\n'));
    if got.end == End::Exit(1) && got.stdout.is_empty() && is_error_line {
        return None;
    }
    Some(format!(
        "expected exit status 1 and one line `{prefix}…`\ngot {}, output `{}`, error `{}`",
        got.end,
        excerpt(&got.stdout),
        excerpt(&got.stderr)
    ))
}

fn excerpt(output: &[u8]) -> String {
    visible(&clip(&String::from_utf8_lossy(output), 200))
}
