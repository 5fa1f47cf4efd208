//! Reads a suite's `[environment]`, and the flags that stand for its keys.

mod canned;
mod companions;
pub mod named_files;
pub mod toolboxes;

use std::collections::BTreeMap;

use serde_json::Value;

use super::commands::{Commands, IN_SANDBOX};
use super::fields::Fields;
use super::folders::Folders;
use super::node::Node;
use super::scope::Scope;
use super::suite_keys::inner_table;
use crate::experiment::environment::{Environment, ImageSource, Script, Service};
use crate::experiment::operation::FileStore;
use crate::load::files::read_case_page;
use crate::util::error::{Place, Result};
use crate::util::tree::{Tree, TreeId};
pub use canned::is_played_by_model;

pub(super) const KEYS: [&str; 11] = [
    "setup",
    "dockerfile",
    "image",
    "services",
    "variables",
    "hosts",
    "secrets",
    "toolboxes",
    "companions",
    "files",
    "prepare",
];
pub const BUILT_BY_ENGINE: &str = "is built by your container engine, with the network, under --allow-setup";
pub const FROM_ENGINE: &str = "is taken from your container engine, or pulled, under --allow-setup";
pub const HOST_ASKED_FOR: &str = "asks for this host, which only --allow-host opens";
pub const SECRET_ASKED_FOR: &str = "asks for this variable of yours, which only --secret grants";

/// An environment as it was written. No file that it names has been looked at yet.
#[derive(Clone, Debug, Default)]
pub struct WrittenEnvironment {
    of_suite: Vec<Node>,
    of_flags: Vec<Node>,
}

/// A value, with the scope in which its paths are looked for.
pub struct Written {
    pub node: Node,
    pub scope: Scope,
}

impl WrittenEnvironment {
    pub(super) fn of_suite(top: &Fields) -> Result<Self> {
        let Some(table) = top.get("environment") else { return Ok(Self::default()) };
        if !table.is_table() {
            return Err(table.error("must be one table, under a line [environment]"));
        }
        Ok(Self { of_suite: inner_table(table, &KEYS)?.iter().cloned().collect(), of_flags: Vec::new() })
    }

    /// Adds what `flag` says, as the value that `key` would have in a suite.
    pub fn add_flag(&mut self, flag: &str, key: &str, value: &Value) {
        self.of_flags.push(Node::made(&Place::flag(flag), key, value));
    }

    pub fn is_empty(&self) -> bool {
        self.of_suite.is_empty() && self.of_flags.is_empty()
    }

    pub fn has(&self, key: &str) -> bool {
        self.of_suite.iter().chain(&self.of_flags).any(|node| node.key == key)
    }

    /// The values of `keys`: the suite's, and then those of the flags.
    pub(super) fn all(&self, keys: &[&str], scope: &Scope) -> Vec<Written> {
        let mut found = Vec::new();
        for (nodes, scope) in [(&self.of_suite, scope.clone()), (&self.of_flags, scope.for_flags())] {
            let wanted = nodes.iter().filter(|node| keys.contains(&node.key.as_str()));
            found.extend(wanted.map(|node| Written { node: node.clone(), scope: scope.clone() }));
        }
        found
    }

    /// The items of the lists under `key`.
    fn items(&self, key: &str, scope: &Scope) -> Vec<Written> {
        let mut items = Vec::new();
        for Written { node, scope } in self.all(&[key], scope) {
            items.extend(node.items().into_iter().map(|node| Written { node, scope: scope.clone() }));
        }
        items
    }
}

/// Stores the files of an environment, and lists what it would run and reach.
pub struct EnvironmentReader<'a, 'b> {
    pub written: &'a WrittenEnvironment,
    /// The suite's.
    pub scope: &'a Scope,
    pub folders: &'a mut Folders,
    pub commands: &'a mut Commands<'b>,
    pub store: &'a mut FileStore,
}

impl EnvironmentReader<'_, '_> {
    pub fn read(&mut self) -> Result<Environment> {
        let mut environment = Environment::default();
        // Of a key that takes one value, a flag's takes the place of the suite's.
        if let Some(Written { node, scope }) = self.written.all(&["setup"], self.scope).pop() {
            environment.setup = Some(self.setup(&node, &scope)?);
        }
        environment.image = self.image()?;
        for Written { node, scope } in self.written.items("services", self.scope) {
            let service = self.service(&node, &scope)?;
            environment.services.retain(|earlier| earlier.port != service.port);
            environment.services.push(service);
        }
        for Written { node, .. } in self.written.all(&["variables"], self.scope) {
            environment.variables.extend(variables(&node)?);
        }
        for Written { node, .. } in self.written.items("hosts", self.scope) {
            self.commands.mention(&node, HOST_ASKED_FOR, &node.text()?);
            environment.hosts.push(node.text()?.parse().map_err(|problem: String| node.place.error(problem))?);
        }
        for Written { node, .. } in self.written.items("secrets", self.scope) {
            self.commands.mention(&node, SECRET_ASKED_FOR, &node.text()?);
            environment.secrets.push(variable_name(&node.text()?, &node)?);
        }
        environment.toolboxes = self.toolboxes(&self.written.all(&["toolboxes"], self.scope))?;
        for Written { node, scope } in self.written.items("companions", self.scope) {
            let (name, files) = self.companion(&node, &scope)?;
            environment.companions.insert(name, files);
        }
        Ok(environment)
    }

    fn setup(&mut self, node: &Node, scope: &Scope) -> Result<Script> {
        let command = command_in(node)?;
        let manner = "runs once behind the sandbox's file walls, with the network and your package settings, under \
                      --allow-setup";
        self.commands.mention(node, manner, &command);
        let mut files = self.manifests(node)?;
        files.lay_over(self.files_for(&command, node, scope)?);
        // `pip install .` installs the skill's own code.
        if command.split_whitespace().any(|word| word == "." || word.trim_start_matches(['"', '\'']).starts_with(".["))
        {
            let mut skills = self.store.definitions.values().flat_map(|definition| definition.skills.values());
            files.lay_over(self.store.tree(skills.next()).clone());
        }
        Ok(Script { command, files: self.keep(files) })
    }

    fn image(&mut self) -> Result<Option<ImageSource>> {
        let mut written = self.written.all(&["dockerfile", "image"], self.scope);
        if let [first, second, ..] = &written[..]
            && self.written.of_suite.iter().any(|node| node.place == second.node.place)
        {
            return Err(second.node.error(format!("cannot go with `{}`; keep one", first.node.key)));
        }
        let Some(Written { node, scope }) = written.pop() else { return Ok(None) };
        if node.key == "image" {
            self.commands.mention(&node, FROM_ENGINE, &node.text()?);
            return image_named(&node.text()?).map(Some).map_err(|problem| node.error(problem));
        }
        let path = scope.find(&node)?;
        let path = if path.is_dir() { path.join("Dockerfile") } else { path };
        let dockerfile = read_case_page(&path).map_err(|error| error.placed(node.place.clone()))?;
        self.folders.mark_used(&path);
        self.commands.mention(&node, BUILT_BY_ENGINE, &dockerfile);
        let context = self.context_of(&dockerfile, path.parent().unwrap_or(&path), &node)?;
        Ok(Some(ImageSource::Built { dockerfile, context: self.keep(context) }))
    }

    fn service(&mut self, table: &Node, scope: &Scope) -> Result<Service> {
        if !table.is_table() {
            return Err(table.error("must list tables, as in [{ command = \"python3 server.py\", port = 8080 }]"));
        }
        let fields = Fields::strict(table, &["command", "port"])?;
        let port_node = fields.require("port", "the service")?;
        let Some(port) = port_node.json().parse().ok().filter(|port| *port >= 1024) else {
            return Err(port_node.error("must be a number from 1024 to 65535, since a trial cannot listen below that"));
        };
        let command = fields.require("command", "the service")?.renamed("services");
        let script = self.server_script(&command, scope, &format!("{IN_SANDBOX}, on port {port}"))?;
        Ok(Service { script, port })
    }

    /// The command of a service or of a toolbox.
    fn server_script(&mut self, node: &Node, scope: &Scope, manner: &str) -> Result<Script> {
        let command = node.text()?;
        self.commands.mention(node, manner, &command);
        let files = self.files_for(&command, node, scope)?;
        Ok(Script { command, files: self.keep(files) })
    }

    fn keep(&mut self, files: Tree) -> Option<TreeId> {
        if files.is_empty() { None } else { Some(self.store.add(files)) }
    }
}

/// One command, or a list of them, as a script.
pub fn command_in(node: &Node) -> Result<String> {
    let lines: Vec<_> = node.items().iter().map(Node::text).collect::<Result<_>>()?;
    if lines.is_empty() {
        return Err(node.error("is empty; fill it in, or leave it out"));
    }
    // A checkout's line ends would become a part of each command.
    Ok(in_sequence(&lines).replace("\r\n", "\n"))
}

/// A script for `bash -e` that stops at the first of `commands` to fail. Bash alone goes on if `a` fails in `a && b`.
pub fn in_sequence(commands: &[String]) -> String {
    let mut script = String::new();
    for (index, command) in commands.iter().enumerate() {
        script += command;
        if index + 1 < commands.len() {
            script += if command.contains("&&") { "\n(exit $?)\n" } else { "\n" };
        }
    }
    script
}

/// The engine must not take a name for one of its own flags.
pub fn image_named(name: &str) -> std::result::Result<ImageSource, String> {
    if name.starts_with('-') || name.contains(char::is_whitespace) {
        return Err(format!("has {name:?}, which is no image's name; write one such as debian:12"));
    }
    Ok(ImageSource::Named(name.into()))
}

pub fn variables(table: &Node) -> Result<BTreeMap<String, String>> {
    let mut variables = BTreeMap::new();
    for member in Fields::of(table)?.iter() {
        let value = member.text_or_json()?;
        if member.is_table() || member.is_list() || value.contains('\0') {
            return Err(member.error("must be text or a number, to be a variable's value"));
        }
        variables.insert(variable_name(&member.key, member)?, value);
    }
    Ok(variables)
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

fn variable_name(name: &str, node: &Node) -> Result<String> {
    if !is_variable_name(name) {
        return Err(node.place.error(format!("{name:?} cannot name a variable; use letters, digits and `_`")));
    }
    Ok(name.into())
}
