//! What each shell command does, as far as the audit cares.

use super::invocation::{Invocation, ProgramKind};
use super::{Content, Outcome, Replay};
use crate::audit::code::Code;
use crate::audit::paths::file_name;
use crate::audit::shell::{Command, Script, WriteMode};
use crate::experiment::names::SKILL_FILE;

/// How deeply scripts that start scripts are followed.
const MAX_NESTING: usize = 4;

/// What a command prints, with an item for each file that it shows. It is empty where that is not known.
type Printed = Vec<Content>;

impl Replay<'_> {
    pub(super) fn run_script(&mut self, text: &str, nesting: usize) {
        if nesting > MAX_NESTING {
            self.note_run(Code::Unknown, Outcome::Unknown);
            return;
        }
        let script = Script::parse(text);
        if script.is_opaque {
            self.note_run(Code::Unknown, Outcome::Unknown);
        }

        let mut pipe = None;
        for (index, command) in script.commands.iter().enumerate() {
            let next = script.commands.get(index + 1);
            let stdin = self.stdin_of(command, &mut pipe);
            let mut printed = match Invocation::new(command, stdin, next.is_none(), nesting) {
                Some(invocation) => self.run_command(&invocation),
                None => Printed::new(),
            };
            if let Some(path) = &command.stdout_file {
                self.write(path, printed.pop().unwrap_or(Content::UNKNOWN), command.write_mode);
            } else if next.is_some_and(|next| next.reads_pipe) {
                pipe = printed.pop();
            } else if !command.is_captured {
                self.note_skills_printed(&printed);
            }
        }
    }

    fn stdin_of(&mut self, command: &Command, pipe: &mut Option<Content>) -> Option<Content> {
        if let Some(text) = &command.stdin_text {
            return Some(Content::Text(text.clone()));
        }
        if let Some(path) = &command.stdin_file {
            return Some(self.read(path));
        }
        let piped = pipe.take();
        if command.reads_pipe { piped } else { None }
    }

    /// A SKILL.md that is printed for the agent to see is a load, unless the result is lost or complains of the file.
    fn note_skills_printed(&mut self, printed: &[Content]) {
        if self.result.output.is_none() || self.result.complains_of(SKILL_FILE) {
            return;
        }
        for content in printed {
            if let Content::Skill(name) = content {
                self.note_load(name);
            }
        }
    }

    fn run_command(&mut self, invocation: &Invocation) -> Printed {
        // A path to a file that the audit knows is the agent's or the skill's. Any other program is the system's.
        if invocation.program.contains('/') {
            let content = self.content_at(invocation.program);
            if content != Content::UNKNOWN {
                self.run_known_file(&content, invocation);
                return Printed::new();
            }
        }

        let operands = &invocation.operands;
        match invocation.kind() {
            ProgramKind::Echo => return vec![Content::Text(operands.join(" "))],
            ProgramKind::Printf => return vec![Content::Text(operands.last().copied().unwrap_or_default().into())],
            ProgramKind::Tee => return self.run_tee(invocation),
            ProgramKind::Viewer => return self.read_inputs(invocation),
            ProgramKind::Inspector => return self.run_inspector(invocation),
            ProgramKind::Filter => return self.run_filter(invocation),
            ProgramKind::Inert => {}
            ProgramKind::ChangeFolder => self.folder = self.resolve(operands.first().unwrap_or(&"~")),
            ProgramKind::Copy => self.copy(operands),
            ProgramKind::Shell => self.run_shell(invocation),
            ProgramKind::Interpreter => self.run_interpreter(invocation),
            ProgramKind::Compiler => self.note_command_run(Code::Improvised, invocation),
            ProgramKind::Unknown => self.note_command_run(Code::Unknown, invocation),
        }
        Printed::new()
    }

    fn note_command_run(&mut self, code: Code, invocation: &Invocation) {
        self.note_run(code, self.result.outcome_of(invocation, None));
    }

    fn run_known_file(&mut self, content: &Content, invocation: &Invocation) {
        let asks_for_usage = invocation.command.words.iter().any(|word| word == "--help");
        if let Content::Text(text) = content
            && is_shell_script(text)
        {
            self.run_script(text, invocation.nesting + 1);
        } else if !asks_for_usage {
            self.note_command_run(self.code_in(content), invocation);
        }
    }

    fn run_tee(&mut self, invocation: &Invocation) -> Printed {
        let content = invocation.stdin_or_unknown();
        let write_mode = if invocation.has_argument("-a") { WriteMode::Append } else { WriteMode::Replace };
        for path in &invocation.operands {
            self.write(path, content.clone(), write_mode);
        }
        vec![content]
    }

    /// The files that a command names, or else its standard input.
    fn read_inputs(&mut self, invocation: &Invocation) -> Vec<Content> {
        let paths = invocation.input_paths();
        if paths.is_empty() {
            return Vec::from_iter(invocation.stdin.clone());
        }
        paths.iter().map(|path| self.read(path)).collect()
    }

    fn copy(&mut self, operands: &[&str]) {
        let Some((destination, originals)) = operands.split_last() else { return };
        for original in originals {
            let content = self.read(original);
            // The destination may be a folder or a file, so the copy is noted under both names.
            self.write(&format!("{destination}/{}", file_name(original)), content.clone(), WriteMode::Replace);
            self.write(destination, content, WriteMode::Replace);
        }
    }

    fn run_inspector(&mut self, invocation: &Invocation) -> Printed {
        for path in invocation.input_paths() {
            self.note_read(path);
        }
        if invocation.has_argument("-exec") {
            self.note_command_run(Code::Unknown, invocation);
            return Printed::new();
        }
        match invocation.name {
            "ls" | "find" | "tree" | "du" => vec![Content::Listing],
            _ => Printed::new(),
        }
    }

    /// Paging through a file and cutting the block out of SKILL.md are reading. The rest is code.
    fn run_filter(&mut self, invocation: &Invocation) -> Printed {
        if edits_in_place(invocation) {
            // A change to a JSON file is work on the task, and so may count as code below.
            let mut changes_json = false;
            for path in invocation.input_paths() {
                if path.ends_with(".json") {
                    changes_json = true;
                } else {
                    self.edit(path);
                }
            }
            if !changes_json {
                return Printed::new();
            }
        }

        let inputs = self.read_inputs(invocation);
        match inputs.last() {
            Some(input @ (Content::Skill(_) | Content::Code(Code::Shipped))) if substitutes(invocation) => {
                vec![Content::Code(self.code_in(input).edited())]
            }
            Some(Content::Skill(_) | Content::Code(Code::Shipped) | Content::Listing) => inputs,
            _ if only_selects_lines(invocation) => inputs,
            _ => {
                self.note_command_run(Code::Improvised, invocation);
                Printed::new()
            }
        }
    }

    fn run_shell(&mut self, invocation: &Invocation) {
        match self.read_program(invocation) {
            Content::Text(script) => self.run_script(&script, invocation.nesting + 1),
            _ => self.note_command_run(Code::Unknown, invocation),
        }
    }

    fn run_interpreter(&mut self, invocation: &Invocation) {
        let program = self.read_program(invocation);
        if let Content::Text(text) = &program
            && self.recognizer.cuts_out_block(text)
        {
            // Each Python file that such a program names in quotes is taken to get the block.
            for path in text.split(['"', '\'']).filter(|literal| literal.ends_with(".py")) {
                self.write(path, Content::Code(Code::Block { verbatim: true }), WriteMode::Replace);
            }
        }

        // Asking a program for its usage, or only compiling it, is not running it.
        if invocation.has_argument("--help") || invocation.has_argument("--warm") {
            return;
        }
        // Where the skill has no program, whatever an interpreter runs was written by the agent.
        let code = if self.recognizer.has_program() { self.code_in(&program) } else { Code::Improvised };
        let program_path = invocation.arguments.iter().copied().find(|word| looks_like_file(word));
        self.note_run(code, self.result.outcome_of(invocation, program_path.map(file_name)));
    }

    /// The program that a shell or an interpreter is given: an argument, a file or its standard input.
    fn read_program(&mut self, invocation: &Invocation) -> Content {
        let mut arguments = invocation.arguments.iter().copied();
        while let Some(argument) = arguments.next() {
            match argument {
                "-c" | "-lc" | "-e" => return Content::Text(arguments.next().unwrap_or_default().into()),
                "-m" => return Content::Text(format!("import {}", arguments.next().unwrap_or_default())),
                "-" => break,
                // Each of these options takes a value, which is not the program.
                "--timeout" | "--max-memory" | "--cache" | "-W" | "-X" => {
                    arguments.next();
                }
                "run" => {}
                option if option.starts_with('-') => {}
                path => return self.read(path),
            }
        }
        invocation.stdin_or_unknown()
    }
}

/// A file is run by the shell unless its first line names another interpreter.
fn is_shell_script(text: &str) -> bool {
    text.lines().next().is_some_and(|line| !line.starts_with("#!") || line.ends_with("sh"))
}

fn looks_like_file(word: &str) -> bool {
    word.contains('.') && !word.contains([' ', '\n', '('])
}

fn edits_in_place(filter: &Invocation) -> bool {
    filter.name == "sed" && filter.arguments.iter().any(|word| word.starts_with("-i"))
}

fn substitutes(filter: &Invocation) -> bool {
    filter.name == "sed" && filter.filter_program().split(';').any(|part| part.trim().starts_with('s'))
}

/// Whether a filter picks lines by their numbers, as `sed -n 1,40p` and `awk 'NR<=40'` do.
fn only_selects_lines(filter: &Invocation) -> bool {
    let program = filter.filter_program();
    let is_awk_range = program.contains("NR") && has_only_digits_and(&program.replace("NR", ""), "<>=&, ");
    let is_sed_range = filter.name == "sed" && has_only_digits_and(program, ",;$pdq");
    is_awk_range || is_sed_range
}

fn has_only_digits_and(text: &str, others: &str) -> bool {
    text.chars().all(|character| character.is_ascii_digit() || others.contains(character))
}
