//! Cases: where they come from and what they hold.

pub mod dataset;
pub mod generate;
mod traps;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::reference::{ContractError, Operation, reference};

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
        let records: Vec<&RawValue> = serde_json::from_str(&text).expect("a planned input is an array");
        // JSON has line breaks only between tokens, where they and the indentation mean nothing.
        let one_line = |raw: &&RawValue| raw.get().split(['\r', '\n']).map(str::trim_ascii).collect::<String>();
        let lines: Vec<_> = records.iter().map(one_line).collect();
        if lines.is_empty() { "[]\n".to_owned() } else { format!("[\n{}\n]\n", lines.join(",\n")) }
    }

    /// The case as a dataset row, without its answer. It panics where `staged_input` does.
    pub fn to_row(&self) -> String {
        #[derive(Serialize)]
        struct Row<'a> {
            id: &'a str,
            operation: Operation,
            #[serde(skip_serializing_if = "Option::is_none")]
            size: Option<usize>,
            traps: &'a [String],
            input: Box<RawValue>,
        }
        let input = RawValue::from_string(self.staged_input().replace('\n', "")).expect("staged input is JSON");
        let row = Row { id: &self.id, operation: self.operation, size: self.size, traps: &self.traps, input };
        serde_json::to_string(&row).expect("a row is JSON")
    }
}
