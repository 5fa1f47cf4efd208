//! The keys that a suite's TOML may have, and what to say of one that is in the wrong place.

use super::dialect::native_keys;
use super::environment;
use super::fields::Fields;
use super::node::Node;
use crate::experiment::suite::Suite;
use crate::util::error::Result;
use crate::util::named::nearest;

/// A suite that has any of these defines its own operations. All its other keys are the settings in `Suite`.
pub const AUTHOR_KEYS: [&str; 20] = [
    "prompt",
    "system",
    "tools",
    "skills",
    "contract",
    "input_file",
    "answer_file",
    "reference",
    "generator",
    "fixture",
    "check",
    "check_files",
    "check_passes_untouched",
    "parameters",
    "assertions",
    "rubric",
    "bench",
    "case",
    "flow",
    "environment",
];

/// Every key that the top of a suite may have.
fn top_keys() -> Vec<String> {
    // These two are serialized only when they are not the defaults.
    let settings = serde_json::json!(Suite { model_written: true, hosts: Vec::new(), ..Suite::default() });
    let settings = settings.as_object().expect("a struct is serialized as an object");
    settings.keys().cloned().chain(AUTHOR_KEYS.map(String::from)).collect()
}

/// Refuses the first key that does not belong at the top of a suite.
pub fn check_top_keys(top: &Node) -> Result<()> {
    let keys = top_keys();
    let known: Vec<_> = keys.iter().map(String::as_str).collect();
    for member in top.members()? {
        if let Some(problem) = top_key_problem(&member, &known) {
            return Err(member.place.error(problem));
        }
    }
    Ok(())
}

fn top_key_problem(member: &Node, known: &[&str]) -> Option<String> {
    let key = member.key.as_str();
    if key == "cases" && member.is_list() {
        return Some("`cases` is a number; start each case with [[case]]".into());
    }
    if key == "steps" && member.json().contains("\"prompt\":") {
        return Some("[[steps]] are for the audit; start each step of a flow with [[flow]]".into());
    }
    let has_hosts_on_the_network = key == "hosts" && member.json().contains(['.', ':']);
    if known.contains(&key) && !has_hosts_on_the_network {
        return None;
    }
    if environment::KEYS.contains(&key) && key != "files" {
        return Some(format!("`{key}` is a key of the environment; put a line [environment] above it"));
    }
    if native_keys().contains(&key) {
        return Some(format!("`{key}` is a key of a case; put a line [[case]] above it"));
    }
    match nearest(key, known) {
        Some(near) => Some(format!("unknown key `{key}`; did you mean `{near}`?")),
        None => Some(format!("unknown key `{key}`; use one of: {}", known.join(", "))),
    }
}

/// Reads a table below the top, which may have only the `known` keys. TOML gives it every key that follows its
/// heading, which catches many out, so a key of the top gets a message of its own.
pub fn inner_table(table: &Node, known: &[&str]) -> Result<Fields> {
    if !table.is_table() {
        return Err(table.error(format!("must be tables, each under a line [[{}]]", table.key)));
    }
    for member in table.members()? {
        if !known.contains(&member.key.as_str()) && top_keys().contains(&member.key) {
            return Err(member.error(format!("is not a key of a {}; move it above the first table", table.key)));
        }
    }
    Fields::strict(table, known)
}
