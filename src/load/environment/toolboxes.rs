//! Reads the `toolboxes` of a suite, a step or a case.

use std::collections::BTreeMap;

use super::{EnvironmentReader, Written, canned};
use crate::experiment::environment::{Toolbox, Toolboxes};
use crate::load::commands::IN_SANDBOX;
use crate::load::fields::Fields;
use crate::load::node::Node;
use crate::load::scope::Scope;
use crate::util::error::Result;
use crate::util::named::unknown;
use crate::util::tree::Tree;

const LONGEST_NAME: usize = 32;

impl EnvironmentReader<'_, '_> {
    /// Each of `tables` has toolboxes by name. What a later one says of a toolbox adds to what the earlier ones did.
    pub fn toolboxes(&mut self, tables: &[Written]) -> Result<Toolboxes> {
        let mut toolboxes = Toolboxes::new();
        let mut last_mentions = BTreeMap::new();
        for Written { node, scope } in tables {
            for table in Fields::of(node)?.iter() {
                check_name(table)?;
                self.add_to_toolbox(toolboxes.entry(table.key.clone()).or_default(), table, scope)?;
                last_mentions.insert(table.key.clone(), table.clone());
            }
        }
        for (name, toolbox) in &toolboxes {
            check_toolbox(toolbox, &last_mentions[name])?;
        }
        Ok(toolboxes)
    }

    /// A step has toolboxes of its own, or lists those of the suite's that it is to have.
    pub fn toolboxes_of_step(&mut self, node: &Node) -> Result<Toolboxes> {
        if node.is_table() {
            return self.toolboxes(&[Written { node: node.clone(), scope: self.scope.clone() }]);
        }
        let of_suite = &self.store.environment.toolboxes;
        let mut chosen = Toolboxes::new();
        for item in node.items() {
            let name = item.text()?;
            let Some(toolbox) = of_suite.get(&name) else {
                let known: Vec<_> = of_suite.keys().map(String::as_str).collect();
                return Err(item.error(format!("has an {}", unknown("toolbox", &name, &known))));
            };
            chosen.insert(name, toolbox.clone());
        }
        Ok(chosen)
    }

    fn add_to_toolbox(&mut self, toolbox: &mut Toolbox, table: &Node, scope: &Scope) -> Result<()> {
        let fields = Fields::strict(table, &["command", "results", "confirm"])?;
        let name = &table.key;
        if let Some(command) = fields.get("command") {
            let manner = format!("{IN_SANDBOX}, as the MCP server {name}");
            toolbox.server = Some(self.server_script(&command.renamed("toolboxes"), scope, &manner)?);
        }
        if let Some(results) = fields.get("results") {
            // A later folder's files take the place of an earlier one's.
            let mut files = Tree::default();
            for folder in results.items() {
                files.lay_over(self.folders.secret(&folder, scope)?);
            }
            toolbox.canned = canned::tools(&mut files).map_err(|error| error.placed(results.place.clone()))?;
            toolbox.fixtures = self.keep(files);
            let tools: Vec<_> = toolbox.canned.iter().map(|canned| canned.tool.name.as_str()).collect();
            let manner = format!("gives the MCP server {name} canned results for these tools");
            self.commands.mention(&results.renamed("toolboxes"), &manner, &tools.join(", "));
        }
        for tool in fields.items("confirm") {
            toolbox.confirm.push(tool.text()?);
        }
        Ok(())
    }
}

/// It becomes a part of each of its tools' names, and a key in the settings of agent CLIs.
fn check_name(table: &Node) -> Result<()> {
    let name = &table.key;
    let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-' || letter == '_');
    if is_plain && !name.contains("__") && (1..=LONGEST_NAME).contains(&name.len()) {
        return Ok(());
    }
    Err(table.error(format!("cannot name a toolbox; use up to {LONGEST_NAME} letters, digits, `-` and single `_`s")))
}

/// The tools of a real server are known only once it has been started.
fn check_toolbox(toolbox: &Toolbox, table: &Node) -> Result<()> {
    if toolbox.server.is_some() {
        return Ok(());
    }
    let tools: Vec<_> = toolbox.canned.iter().map(|canned| canned.tool.name.as_str()).collect();
    if tools.is_empty() {
        return Err(table.error("has no tools; give it a `command`, or `results` with a file for each tool"));
    }
    match toolbox.confirm.iter().find(|tool| !tools.contains(&tool.as_str())) {
        Some(tool) => Err(table.error(format!("is to confirm an {}", unknown("tool", tool, &tools)))),
        None => Ok(()),
    }
}

/// The tools that a case's `approve` names, each as `TOOLBOX.TOOL`. `toolboxes` are all that the case can have.
pub fn approved<'a>(items: &[Node], toolboxes: impl Iterator<Item = (&'a String, &'a Toolbox)>) -> Result<Vec<String>> {
    let mut to_confirm = Vec::new();
    for (name, toolbox) in toolboxes {
        to_confirm.extend(toolbox.confirm.iter().map(|tool| (format!("{name}.{tool}"), tool)));
    }
    let mut approved = Vec::new();
    for item in items {
        let written = item.text()?;
        let mut meant = to_confirm.iter().filter(|(full, tool)| *full == written || **tool == written).peekable();
        if to_confirm.is_empty() {
            return Err(
                item.error(format!("has {written}, but no tool needs approval; list it under a toolbox's `confirm`"))
            );
        }
        if meant.peek().is_none() {
            let known: Vec<_> = to_confirm.iter().map(|(full, _)| full.as_str()).collect();
            return Err(item.error(format!("has an {}", unknown("tool to confirm", &written, &known))));
        }
        approved.extend(meant.map(|(full, _)| full.clone()));
    }
    approved.sort();
    approved.dedup();
    Ok(approved)
}
