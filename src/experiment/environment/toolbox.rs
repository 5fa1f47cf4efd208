//! An MCP server that an agent is given: a real command, canned results, or both.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Script;
use crate::process::translator::ToolDescription;
use crate::util::tree::TreeId;

/// By name.
pub type Toolboxes = BTreeMap<String, Toolbox>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Toolbox {
    /// Starts a server that speaks MCP on its standard input and output.
    pub server: Option<Script>,
    /// Each takes the place of the server's tool of the same name.
    pub canned: Vec<CannedTool>,
    /// The files that canned results can insert.
    pub fixtures: Option<TreeId>,
    /// The tools that run only if the case approves them.
    pub confirm: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CannedTool {
    pub tool: ToolDescription,
    /// Its result, which may hold `{{input.FIELD}}` and `{{file:PATH}}`.
    pub result: String,
    pub is_error: bool,
    /// What each argument must be: a type's name, a `/pattern/`, a value, or a list of values.
    pub expect: Map<String, Value>,
}
