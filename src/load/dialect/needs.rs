//! Gives what another tool's case needs the keys of a native case, and finds what a trial cannot be given.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::keys::snake_case;
use crate::experiment::names::SUITE_FOLDER_VARIABLE;
use crate::load::environment::{is_variable_name, variables};
use crate::load::fields::Fields;
use crate::load::node::Node;
use crate::load::remarks::{Remark, Remarks};
use crate::load::scope::Scope;
use crate::load::skipped::Obstacle;
use crate::util::error::Result;
use crate::util::text::shell_word;

const SET_UP: [&str; 8] = [
    "prepare",
    "setup",
    "setup_commands",
    "setup_command",
    "setup_script",
    "setup_steps",
    "scaffold_script",
    "setup.commands",
];
const VARIABLES: [&str; 3] = ["env", "env_vars", "environment_variables"];
/// Most often these fill in a template.
const VALUES: [&str; 2] = ["vars", "variables"];
const NEEDS: [(Obstacle, &[&str]); 5] = [
    (Obstacle::SetUp, &SET_UP),
    (Obstacle::Variables, &VARIABLES),
    (Obstacle::Variables, &VALUES),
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

/// Takes out what the flattened object around the rows says that all of them need.
pub fn take_shared(wrapper: &mut Fields) -> Vec<Node> {
    wrapper.take_if(|node| obstacle_in(node).is_some())
}

pub struct NeedTranslator<'a> {
    pub scope: &'a Scope,
    /// Whether the suite or a flag has a `prepare`, which then stands for any set-up that is only described.
    pub suite_prepares: bool,
    pub remarks: &'a mut Remarks,
}

impl NeedTranslator<'_> {
    /// Moves all that can be given from a flattened `row` to a `native` one, which has its prompt and its files.
    pub fn translate(&mut self, row: &mut Fields, native: &mut Fields, id: &str) -> Result<()> {
        row.take_if(|node| is_need(&node.key) && node.key != "turns" && !says_something(node));
        fill_templates(row, native);
        self.translate_variables(row, native, id)?;
        self.translate_set_up(row, native);
        let is_all_text = |node: &Node| node.items().iter().all(Node::is_text);
        for node in row.take_if(|node| ["replies", "approve"].contains(&node.key.as_str()) && is_all_text(node)) {
            native.put(node);
        }
        // Other tools' `user` may be a name or an id.
        for node in row.take_if(|node| node.key == "user" && node.text().is_ok_and(|text| describes_situation(&text))) {
            native.put(node);
        }
        Ok(())
    }

    fn translate_variables(&mut self, row: &mut Fields, native: &mut Fields, id: &str) -> Result<()> {
        let mut all = Map::new();
        for node in row.take_if(|node| VARIABLES.contains(&node.key.as_str()) || VALUES.contains(&node.key.as_str())) {
            let is_for_a_shell = |name: &String| VARIABLES.contains(&node.key.as_str()) || *name == name.to_uppercase();
            if let Some(found) = assignments(&node).filter(|found| found.keys().all(is_for_a_shell)) {
                all.extend(found);
            } else if let Ok(description) = node.text()
                && describes_situation(&description)
                && let Some(prompt) = native.take_first(&["prompt"])
            {
                self.remarks.add(Remark::MachineDescribed, id);
                let told = format!("{}\n\nAbout the environment: {description}", prompt.text()?.trim_end());
                native.put(Node::made(&prompt.place, "prompt", &told.into()));
            } else {
                row.put(node);
            }
        }
        if !all.is_empty() {
            native.put(Node::made(&row.place, "variables", &all.into()));
        }
        Ok(())
    }

    fn translate_set_up(&mut self, row: &mut Fields, native: &mut Fields) {
        let mut commands = Vec::new();
        let mut place = None;
        for node in row.take_if(|node| SET_UP.contains(&node.key.as_str()) || is_list_of_commands(node)) {
            let steps: Option<Vec<_>> = node.items().iter().map(|step| self.command_for(step, &node, native)).collect();
            match steps {
                Some(steps) => {
                    commands.extend(steps);
                    place.get_or_insert(node);
                }
                None if self.suite_prepares => {}
                None => row.put(node),
            }
        }
        if let Some(first) = place {
            let mut prepare = Node::made(&first.place, "prepare", &commands.into());
            prepare.written_key = Some(first.shown_key().into());
            native.put(prepare);
        }
    }

    /// The command for one `step` of the set-up under `key`. `None` if that only describes it.
    fn command_for(&self, step: &Node, key: &Node, native: &Fields) -> Option<String> {
        // A `fixture` or an attachment that is not there has been given the key `setup`.
        let written_key = snake_case(key.shown_key().rsplit('.').next()?);
        if !SET_UP.contains(&written_key.as_str()) && !is_list_of_commands(key) {
            return None;
        }
        if step.is_table() {
            return Fields::of(step).ok()?.first_text(&["command", "run", "cmd"]);
        }
        let text = step.text().ok()?;
        if let Some(script) = self.script_at(&text, native) {
            return Some(script);
        }
        let may_be_prose = ["setup", "setup_steps"].contains(&key.key.as_str());
        (!may_be_prose || reads_like_command(&text)).then_some(text)
    }

    /// The command that runs the script at `path`, if there is one among the cases or in this one's fixture.
    fn script_at(&self, path: &str, native: &Fields) -> Option<String> {
        let in_fixture = native.first_text(&["fixture"]).map(|fixture| format!("{fixture}/{path}"));
        let found =
            in_fixture.iter().map(String::as_str).chain([path]).find_map(|path| self.scope.resolve(path).ok())?;
        let within = found.strip_prefix(self.scope.cases_folder()).ok().filter(|_| found.is_file())?;
        let runner = match Path::new(path).extension().and_then(|extension| extension.to_str()) {
            Some("py") => "python3",
            Some("js" | "mjs" | "cjs") => "node",
            _ => "bash",
        };
        Some(format!("{runner} \"${SUITE_FOLDER_VARIABLE}\"/{}", shell_word(within)))
    }
}

fn is_list_of_commands(node: &Node) -> bool {
    node.key == "commands" && ["setup.", "environment."].iter().any(|group| node.shown_key().starts_with(group))
}

/// A sentence starts with a capital or ends with a full stop, and a command does neither.
fn reads_like_command(text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    let starts_so = first_word.contains('=')
        || first_word.starts_with(|first: char| first.is_ascii_lowercase() || "./#$".contains(first));
    let last_word = text.split_whitespace().next_back().unwrap_or_default();
    starts_so && !(last_word.ends_with('.') && last_word.contains(char::is_alphabetic) && !last_word.contains('/'))
}

/// The variables in a table, or in a list of `NAME=VALUE`s.
fn assignments(node: &Node) -> Option<Map<String, Value>> {
    if node.is_table() {
        return Some(variables(node).ok()?.into_iter().map(|(name, value)| (name, value.into())).collect());
    }
    let assignment = |item: &Node| {
        let text = item.text().ok()?;
        let (name, value) = text.split_once('=').filter(|(name, _)| is_variable_name(name))?;
        Some((name.to_owned(), json!(value)))
    };
    node.items().iter().map(assignment).collect()
}

/// Puts a row's values in for each `{{NAME}}` in its request and its criteria. Those that nothing uses stay in the row.
fn fill_templates(row: &mut Fields, native: &mut Fields) {
    let is_in_group =
        |node: &Node| node.shown_key().starts_with("vars.") && !super::keys::says_what_is_expected(&node.key);
    for node in row.take_if(|node| is_in_group(node) || (VALUES.contains(&node.key.as_str()) && node.is_table())) {
        let values = if is_in_group(&node) { vec![node.clone()] } else { node.members().unwrap_or_default() };
        let mut are_all_used = true;
        for value in values {
            let name = value.shown_key().trim_start_matches("vars.");
            let text = value.text_or_json().unwrap_or_default();
            are_all_used &= fill(row, name, &text) | fill(native, name, &text);
        }
        if !are_all_used {
            row.put(node);
        }
    }
}

/// Returns whether anything in `table` had the placeholder.
fn fill(table: &mut Fields, name: &str, value: &str) -> bool {
    let placeholders = [format!("{{{{{name}}}}}"), format!("{{{{ {name} }}}}")];
    let quoted = json!(value).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    let templates = table.take_if(|node| placeholders.iter().any(|placeholder| node.json().contains(placeholder)));
    for template in &templates {
        let filled = placeholders.iter().fold(template.json(), |json, placeholder| json.replace(placeholder, in_json));
        let mut node = Node::from_json(template.place.clone(), &template.key, &filled);
        node.written_key = template.written_key.clone();
        table.put(node);
    }
    !templates.is_empty()
}

/// What keeps a flattened row from being run, once all that can be given is gone from it.
pub fn obstacle(row: &Fields) -> Option<Obstacle> {
    row.iter().find_map(obstacle_in)
}

fn obstacle_in(node: &Node) -> Option<Obstacle> {
    if !says_something(node) {
        return None;
    }
    if is_list_of_commands(node) {
        return Some(Obstacle::SetUp);
    }
    // Whatever is left of a group that was read in part is not done.
    let group = node.shown_key().split_once('.').map(|(group, _)| group);
    let is_among =
        |keys: &[&str]| keys.contains(&node.key.as_str()) || group.is_some_and(|group| keys.contains(&group));
    NEEDS.iter().find(|(_, keys)| is_among(keys)).map(|(obstacle, _)| *obstacle)
}

/// Whether it is more than empty, false or a limit on turns.
fn says_something(node: &Node) -> bool {
    let is_limit = node.key == "turns" && node.number().is_some();
    !is_limit && !["[]", "{}", "false", "\"none\""].contains(&node.json().as_str())
}

pub fn describes_situation(fixture: &str) -> bool {
    fixture.split_whitespace().count() >= FEWEST_WORDS_OF_PROSE
}
