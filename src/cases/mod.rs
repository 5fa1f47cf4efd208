//! Cases: where they come from and what they hold.

pub mod dataset;
pub mod generate;
mod traps;

use serde_json::json;

use crate::reference::{ContractError, Operation, raw, reference};

/// One input. Its answer is never stored: the reference gives it when it is needed.
#[derive(Clone, Debug)]
pub struct Case {
    /// Any text, unique within its operation. Never used as a path.
    pub id: String,
    pub operation: Operation,
    /// The bytes for standard input, as they were written.
    pub input: Vec<u8>,
    pub traps: Vec<String>,
    /// The rung of a generated case.
    pub size: Option<usize>,
}

impl Case {
    pub fn expected(&self) -> Result<String, ContractError> {
        reference(self.operation, &self.input)
    }

    /// The input as an agent gets it: UTF-8, one record a line, otherwise as written.
    ///
    /// # Panics
    ///
    /// If the reference refuses the input. Plans hold no such case.
    pub fn staged_input(&self) -> String {
        let text = crate::text::decode(&self.input).expect("a planned input is text");
        // JSON has line breaks only between tokens, where they and the indentation mean nothing.
        let one_line = |record: &str| record.split(['\r', '\n']).map(str::trim_ascii).collect::<String>();
        let lines: Vec<_> = raw::parts(&text).into_iter().map(one_line).collect();
        if lines.is_empty() { "[]\n".to_owned() } else { format!("[\n{}\n]\n", lines.join(",\n")) }
    }

    /// The case as a dataset row, without its answer. It panics where `staged_input` does.
    pub fn to_row(&self) -> String {
        let (id, operation, traps) = (json!(self.id), self.operation, json!(self.traps));
        let size = self.size.map(|size| format!(r#","size":{size}"#)).unwrap_or_default();
        let input = self.staged_input().replace('\n', "");
        format!(r#"{{"id":{id},"operation":"{operation}"{size},"traps":{traps},"input":{input}}}"#)
    }
}
