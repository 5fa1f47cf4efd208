//! Flattens a shell script into its simple commands, with variables and `for` loops expanded.

use std::collections::HashMap;

use tree_sitter::{Node, Parser};

/// Stands in a word for text that only running the script would give.
pub const UNKNOWN: char = '\u{1}';

const MAX_DEPTH: usize = 60;
const MAX_COMMANDS: usize = 5000;

#[derive(Clone, Debug, Default)]
pub struct Command {
    pub words: Vec<String>,
    pub stdin_file: Option<String>,
    /// A here-document or here-string.
    pub stdin_text: Option<String>,
    pub stdout_file: Option<String>,
    pub appends: bool,
    /// Whether the command before it feeds it.
    pub piped: bool,
    /// Whether a command substitution takes its output.
    pub captured: bool,
    /// Whether it may have been passed over: it follows `||`, or lies in a branch or a function.
    pub uncertain: bool,
    /// Whether it follows `&&`, and so ran only if the command before it worked.
    pub guarded: bool,
}

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// Whether it has logic of its own, or could not be parsed.
    pub opaque: bool,
    variables: HashMap<String, String>,
}

impl Script {
    pub fn parse(source: &str) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar matches the parser");
        let variables =
            [("PWD", "."), ("HOME", "~"), ("TMPDIR", "$TMPDIR")].map(|(name, value)| (name.into(), value.into()));
        let mut script = Self { variables: variables.into(), ..Self::default() };
        let source = format!("{source}\n");
        match parser.parse(&source, None) {
            Some(tree) => Walk { source: &source, script: &mut script }.statement(tree.root_node(), 0),
            None => script.opaque = true,
        }
        script
    }
}

struct Walk<'a> {
    source: &'a str,
    script: &'a mut Script,
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn fields<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

impl<'a> Walk<'a> {
    fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }

    /// Walks `node`, then marks the commands that it added.
    fn marked(&mut self, node: Node, depth: usize, mark: impl FnOnce(&mut [Command])) {
        let start = self.script.commands.len();
        self.statement(node, depth + 1);
        mark(&mut self.script.commands[start..]);
    }

    fn statement(&mut self, node: Node, depth: usize) {
        if depth > MAX_DEPTH || self.script.commands.len() > MAX_COMMANDS {
            self.script.opaque = true;
            return;
        }
        let kind = node.kind();
        self.script.opaque |= node.is_error() || matches!(kind, "while_statement" | "c_style_for_statement");
        let uncertain = |commands: &mut [Command]| commands.iter_mut().for_each(|command| command.uncertain = true);
        match kind {
            "command" => {
                let words = fields(node, "name")
                    .into_iter()
                    .chain(fields(node, "argument"))
                    .map(|word| self.word(word, depth))
                    .collect();
                self.script.commands.push(Command { words, ..Command::default() });
                self.redirects(node, depth);
            }
            "redirected_statement" => {
                match node.child_by_field_name("body") {
                    Some(body) => self.statement(body, depth + 1),
                    None => self.script.commands.push(Command::default()),
                }
                self.redirects(node, depth);
            }
            "variable_assignment" => {
                let value = node.child_by_field_name("value").map(|value| self.word(value, depth)).unwrap_or_default();
                let name = node.child_by_field_name("name").map(|name| self.text(name)).unwrap_or_default();
                self.script.variables.insert(name.into(), value);
            }
            "for_statement" => {
                let name = node.child_by_field_name("variable").map(|name| self.text(name)).unwrap_or_default();
                for value in fields(node, "value") {
                    let value = self.word(value, depth);
                    self.script.variables.insert(name.into(), value);
                    fields(node, "body").into_iter().for_each(|body| self.statement(body, depth + 1));
                }
            }
            "pipeline" => {
                // After a here-document, the pipeline starts with its bar.
                let fed = usize::from(self.text(node).starts_with('|'));
                for (index, part) in children(node).into_iter().enumerate() {
                    self.marked(part, depth, |commands| {
                        commands.iter_mut().take(1).for_each(|command| command.piped |= index + fed > 0)
                    });
                }
            }
            "list" => {
                let or = node.child(1).is_some_and(|operator| operator.kind() == "||");
                let after = |command: &mut Command| if or { command.uncertain = true } else { command.guarded = true };
                for (index, part) in children(node).into_iter().enumerate() {
                    self.marked(part, depth, |commands| commands.iter_mut().filter(|_| index > 0).for_each(after));
                }
            }
            "if_statement" | "case_statement" | "function_definition" => {
                children(node).into_iter().for_each(|part| self.marked(part, depth, uncertain))
            }
            _ => children(node).into_iter().for_each(|part| self.statement(part, depth + 1)),
        }
    }

    /// Applies a node's redirections to the last command.
    fn redirects(&mut self, node: Node, depth: usize) {
        let Some(index) = self.script.commands.len().checked_sub(1) else { return };
        for part in children(node) {
            match part.kind() {
                "file_redirect" => {
                    let mut targets = fields(part, "destination")
                        .into_iter()
                        .map(|word| self.word(word, depth))
                        .collect::<Vec<_>>()
                        .into_iter();
                    let operator: String =
                        self.text(part).chars().take_while(|character| "012&<>".contains(*character)).collect();
                    let command = &mut self.script.commands[index];
                    match (operator.trim_start_matches(['1', '&']), targets.next()) {
                        ("<", target) => command.stdin_file = target,
                        (operator @ (">" | ">>"), target) => {
                            (command.stdout_file, command.appends) = (target, operator == ">>")
                        }
                        _ => {}
                    }
                    command.words.extend(targets);
                }
                "herestring_redirect" => {
                    self.script.commands[index].stdin_text = children(part).pop().map(|word| self.word(word, depth))
                }
                "heredoc_body" => self.script.commands[index].stdin_text = Some(self.text(part).into()),
                // The rest of a here-document's first line is inside its node.
                "heredoc_redirect" => {
                    self.redirects(part, depth);
                    let rest = children(part)
                        .into_iter()
                        .filter(|inner| inner.kind() == "pipeline")
                        .chain(fields(part, "right"));
                    rest.for_each(|inner| self.statement(inner, depth + 1));
                }
                _ => {}
            }
        }
    }

    fn word(&mut self, node: Node, depth: usize) -> String {
        let text = self.text(node);
        match node.kind() {
            "raw_string" => text.get(1..text.len() - 1).unwrap_or_default().into(),
            "string" => {
                let (mut word, mut at) = (String::new(), node.start_byte() + 1);
                let literal =
                    |range: std::ops::Range<usize>| unescape(self.source.get(range).unwrap_or_default(), "$`\"\\");
                let expansions: Vec<_> =
                    children(node).into_iter().filter(|part| part.kind() != "string_content").collect();
                let mut pieces = Vec::new();
                for part in &expansions {
                    pieces.push(literal(at..part.start_byte()));
                    at = part.end_byte();
                }
                let last = literal(at..node.end_byte() - 1);
                for (piece, part) in pieces.iter().zip(expansions) {
                    word += &(piece.clone() + &self.word(part, depth + 1));
                }
                word + &last
            }
            "concatenation" | "command_name" => {
                children(node).into_iter().map(|part| self.word(part, depth + 1)).collect()
            }
            "simple_expansion" | "expansion" => {
                let name = text.trim().trim_matches(['$', '{', '}']);
                // Doubling a variable in a loop must not fill the memory.
                self.script.variables.get(name).filter(|value| value.len() < 1 << 16).cloned().unwrap_or(UNKNOWN.into())
            }
            "command_substitution" | "process_substitution" => {
                self.marked(node, depth, |commands| commands.iter_mut().for_each(|command| command.captured = true));
                UNKNOWN.into()
            }
            _ => unescape(text, " '$`\"\\"),
        }
    }
}

/// Drops the backslash before any of `special`.
fn unescape(text: &str, special: &str) -> String {
    let mut characters = text.chars().peekable();
    std::iter::from_fn(|| {
        let character = characters.next()?;
        Some(characters.next_if(|next| character == '\\' && special.contains(*next)).unwrap_or(character))
    })
    .collect()
}
