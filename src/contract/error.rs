//! The contract's errors.

use crate::util::named::named_enum;
use crate::util::text::line_after;

named_enum! {
    /// Why the contract refuses an input.
    #[non_exhaustive]
    pub enum ErrorCode {
        /// More than 256 MiB.
        TooLarge,
        /// More than 100 levels of nesting.
        TooDeep,
        /// Bad encoding or syntax.
        InvalidJson,
        /// The top level is not an array.
        NotAnArray,
        /// A record is not an object.
        NotAnObject,
        /// An id is neither string nor number, or toposort finds none.
        BadId,
        /// `deps` is not an array of ids.
        BadDeps,
        /// Two tasks have one id.
        DuplicateId,
        /// A dependency is no task's id.
        UnknownDependency,
        /// Some tasks never become ready.
        Cycle,
    }
}

/// A refusal, displayed as `CODE: detail`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {detail}")]
pub struct ContractError {
    code: ErrorCode,
    detail: String,
}

impl ContractError {
    /// The part that all implementations agree on.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    pub(super) fn new(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into() }
    }

    pub(super) fn in_record(code: ErrorCode, index: usize, problem: &str) -> Self {
        Self::new(code, format!("record {} {problem}", index + 1))
    }

    /// An error at the place that follows the text `before`.
    pub(super) fn after(code: ErrorCode, before: &str, problem: &str) -> Self {
        let line = line_after(before);
        let start_of_line = before.rsplit('\n').next().unwrap_or_default();
        let column = 1 + start_of_line.chars().count();
        Self::new(code, format!("{problem} at line {line} column {column}"))
    }
}
