//! Finds what another tool's case needs that a trial cannot be given.

use std::path::Path;

use super::keys::ASSERTIONS;
use crate::load::fields::Fields;
use crate::load::node::Node;
use crate::load::skipped::Obstacle;

const NEEDS: [(Obstacle, &[&str]); 4] = [
    (
        Obstacle::SetUp,
        &[
            "setup",
            "setup_commands",
            "setup_command",
            "setup_script",
            "setup_steps",
            "scaffold_script",
            "setup.commands",
        ],
    ),
    (Obstacle::Variables, &["env", "env_vars", "environment_variables", "vars", "variables"]),
    (Obstacle::Mocks, &["mocks", "mock", "mock_tools", "mcp_mocks", "mock_responses"]),
    (
        Obstacle::EarlierTurns,
        &["history_file", "history", "messages", "turns", "conversation", "conversation_history", "prior_turns"],
    ),
];
/// A `fixture` of so many words describes a situation, and is no path.
const FEWEST_WORDS_OF_PROSE: usize = 4;

/// Whether a key in a group, such as `setup`, says what the case needs.
pub fn is_need(key: &str) -> bool {
    ["commands", "copy_test_files"].contains(&key) || NEEDS.iter().any(|(_, keys)| keys.contains(&key))
}

/// What keeps a flattened row, or all the rows in a wrapper, from being run. Its files and its request are gone from it.
pub fn obstacle(table: &Fields) -> Option<Obstacle> {
    for node in table.iter().filter(|node| says_something(node)) {
        // Whatever is left of a group that was read in part is not done.
        let group = node.shown_key().split_once('.').map(|(group, _)| group);
        let is_environment_command = group == Some("environment") && node.key == "commands";
        if is_environment_command {
            return Some(Obstacle::SetUp);
        }
        for (obstacle, keys) in NEEDS {
            if keys.contains(&node.key.as_str()) || group.is_some_and(|group| keys.contains(&group)) {
                return Some(obstacle);
            }
        }
    }
    None
}

/// Whether it is more than empty, false or a limit on turns.
fn says_something(node: &Node) -> bool {
    let is_limit = node.key == "turns" && node.number().is_some();
    !is_limit && !["[]", "{}", "false", "\"none\""].contains(&node.json().as_str())
}

pub fn describes_situation(fixture: &str) -> bool {
    fixture.split_whitespace().count() >= FEWEST_WORDS_OF_PROSE
}

/// Whether a case in `folder` uses the mocks that the cases around it share.
pub fn uses_shared_mocks(row: &Fields, folder: &Path) -> bool {
    let mut parts = row.iter().filter(|node| node.key == "allowed_tools" || ASSERTIONS.contains(&node.key.as_str()));
    let names_server_tool = parts.any(|node| node.json().contains("mcp__") || node.json().contains("\"mock_calls\""));
    names_server_tool && folder.ancestors().take(3).any(|above| above.join("mocks").is_dir())
}
