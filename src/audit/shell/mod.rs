//! Flattens a shell script into its simple commands, with variables and `for` loops expanded.

mod words;

use std::collections::HashMap;

use tree_sitter::{Node, Parser};

/// Stands in a word for text that only running the script would give.
pub const UNKNOWN: char = '\u{1}';

const MAX_DEPTH: usize = 60;
const MAX_COMMANDS: usize = 5000;

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// Whether it has logic that is not followed here, or could not be parsed.
    pub is_opaque: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Command {
    pub words: Vec<String>,
    pub stdin_file: Option<String>,
    /// A here-document or here-string.
    pub stdin_text: Option<String>,
    pub stdout_file: Option<String>,
    /// How `stdout_file` is written.
    pub write_mode: WriteMode,
    /// Whether the command before it feeds it.
    pub reads_pipe: bool,
    /// Whether a command substitution takes its output.
    pub is_captured: bool,
    /// Whether it follows `||`, or lies in a branch or a function.
    pub may_be_skipped: bool,
    /// Whether it follows `&&`, and so ran only if the command before it worked.
    pub needs_earlier_success: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum WriteMode {
    #[default]
    Replace,
    Append,
}

impl Script {
    pub fn parse(text: &str) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar matches the parser");
        let text = format!("{text}\n");
        let Some(tree) = parser.parse(&text, None) else { return Self { commands: Vec::new(), is_opaque: true } };

        let variables = HashMap::from([("PWD", ".".into()), ("HOME", "~".into()), ("TMPDIR", "$TMPDIR".into())]);
        let mut walker = Walker { script_text: &text, variables, script: Self::default() };
        walker.walk(tree.root_node(), 0);
        walker.script
    }
}

/// Goes through a syntax tree in the order in which the shell would run it, and adds each command to `script`.
struct Walker<'a> {
    script_text: &'a str,
    variables: HashMap<&'a str, String>,
    script: Script,
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn children_in_field<'a>(node: Node<'a>, field: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(field, &mut node.walk()).collect()
}

impl<'a> Walker<'a> {
    fn text_of(&self, node: Node) -> &'a str {
        &self.script_text[node.byte_range()]
    }

    fn text_of_field(&self, node: Node, field: &str) -> &'a str {
        node.child_by_field_name(field).map_or("", |child| self.text_of(child))
    }

    fn walk(&mut self, node: Node, depth: usize) {
        if depth > MAX_DEPTH || self.script.commands.len() > MAX_COMMANDS {
            self.script.is_opaque = true;
            return;
        }
        if node.is_error() || matches!(node.kind(), "while_statement" | "c_style_for_statement") {
            self.script.is_opaque = true;
        }
        match node.kind() {
            "command" => self.walk_command(node, depth),
            "redirected_statement" => self.walk_redirected_statement(node, depth),
            "variable_assignment" => self.walk_assignment(node, depth),
            "for_statement" => self.walk_for_loop(node, depth),
            "pipeline" => self.walk_pipeline(node, depth),
            "list" => self.walk_list(node, depth),
            "if_statement" | "case_statement" | "function_definition" => self.walk_branches(node, depth),
            _ => {
                for child in children(node) {
                    self.walk(child, depth + 1);
                }
            }
        }
    }

    /// Walks `node`, and returns the commands that this added.
    fn commands_from(&mut self, node: Node, depth: usize) -> &mut [Command] {
        let start = self.script.commands.len();
        self.walk(node, depth);
        &mut self.script.commands[start..]
    }

    fn walk_command(&mut self, node: Node, depth: usize) {
        let mut words = self.expand_field(node, "name", depth);
        words.extend(self.expand_field(node, "argument", depth));
        self.script.commands.push(Command { words, ..Command::default() });
        self.apply_redirections(node, depth);
    }

    fn walk_redirected_statement(&mut self, node: Node, depth: usize) {
        match node.child_by_field_name("body") {
            Some(body) => self.walk(body, depth + 1),
            None => self.script.commands.push(Command::default()),
        }
        self.apply_redirections(node, depth);
    }

    fn walk_assignment(&mut self, node: Node, depth: usize) {
        let name = self.text_of_field(node, "name");
        let value = match node.child_by_field_name("value") {
            Some(word) => self.expand(word, depth),
            None => String::new(),
        };
        self.variables.insert(name, value);
    }

    fn walk_for_loop(&mut self, node: Node, depth: usize) {
        let name = self.text_of_field(node, "variable");
        for word in children_in_field(node, "value") {
            let value = self.expand(word, depth);
            self.variables.insert(name, value);
            for body in children_in_field(node, "body") {
                self.walk(body, depth + 1);
            }
        }
    }

    fn walk_pipeline(&mut self, node: Node, depth: usize) {
        // After a here-document, the pipeline starts with its bar.
        let starts_with_bar = self.text_of(node).starts_with('|');
        for (index, stage) in children(node).into_iter().enumerate() {
            let commands = self.commands_from(stage, depth + 1);
            let follows_bar = index > 0 || starts_with_bar;
            if follows_bar && let Some(first) = commands.first_mut() {
                first.reads_pipe = true;
            }
        }
    }

    /// A list is statements that `&&` or `||` joins.
    fn walk_list(&mut self, node: Node, depth: usize) {
        let is_or = node.child(1).is_some_and(|operator| operator.kind() == "||");
        let statements = children(node);
        let Some((first, rest)) = statements.split_first() else { return };
        self.walk(*first, depth + 1);
        for statement in rest {
            for command in self.commands_from(*statement, depth + 1) {
                if is_or {
                    command.may_be_skipped = true;
                } else {
                    command.needs_earlier_success = true;
                }
            }
        }
    }

    fn walk_branches(&mut self, node: Node, depth: usize) {
        for branch in children(node) {
            for command in self.commands_from(branch, depth + 1) {
                command.may_be_skipped = true;
            }
        }
    }

    /// Applies a node's redirections to the last command.
    fn apply_redirections(&mut self, node: Node, depth: usize) {
        // Expanding a word can add commands, so the one that is last now is remembered by its index.
        let Some(index) = self.script.commands.len().checked_sub(1) else { return };
        for child in children(node) {
            match child.kind() {
                "file_redirect" => self.apply_file_redirection(child, index, depth),
                "herestring_redirect" => {
                    let text = children(child).pop().map(|word| self.expand(word, depth));
                    self.script.commands[index].stdin_text = text;
                }
                "heredoc_body" => self.script.commands[index].stdin_text = Some(self.text_of(child).into()),
                "heredoc_redirect" => self.walk_here_document(child, depth),
                _ => {}
            }
        }
    }

    fn apply_file_redirection(&mut self, node: Node, command_index: usize, depth: usize) {
        let mut words = self.expand_field(node, "destination", depth).into_iter();
        let path = words.next();
        let operator: String = self.text_of(node).chars().take_while(|symbol| "012&<>".contains(*symbol)).collect();
        let command = &mut self.script.commands[command_index];
        // Both `1>` and `&>` take standard output, as `>` does.
        match operator.trim_start_matches(['1', '&']) {
            "<" => command.stdin_file = path,
            ">" => {
                command.stdout_file = path;
                command.write_mode = WriteMode::Replace;
            }
            ">>" => {
                command.stdout_file = path;
                command.write_mode = WriteMode::Append;
            }
            _ => {}
        }
        // The grammar gives the redirection any arguments that follow its path.
        command.words.extend(words);
    }

    /// The rest of a here-document's first line is inside its node.
    fn walk_here_document(&mut self, node: Node, depth: usize) {
        self.apply_redirections(node, depth);
        for child in children(node) {
            if child.kind() == "pipeline" {
                self.walk(child, depth + 1);
            }
        }
        for statement in children_in_field(node, "right") {
            self.walk(statement, depth + 1);
        }
    }
}
