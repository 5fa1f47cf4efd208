//! What each shell command does, as far as the audit cares.

use super::code::Code;
use super::paths::file_name;
use super::replay::{Content, Ran, Replay};
use super::shell::{Command, Script};

/// They start the command that follows their own options.
const WRAPPERS: [&str; 7] = ["env", "time", "timeout", "exec", "nice", "nohup", "stdbuf"];
const VIEWERS: [&str; 7] = ["cat", "head", "tail", "nl", "less", "more", "bat"];
/// They look at files without showing them whole or working anything out.
const INSPECTORS: [&str; 19] = [
    "ls",
    "find",
    "tree",
    "wc",
    "file",
    "stat",
    "grep",
    "rg",
    "od",
    "xxd",
    "hexdump",
    "strings",
    "diff",
    "cmp",
    "du",
    "md5sum",
    "sha256sum",
    "readlink",
    "realpath",
];
const INERT: [&str; 23] = [
    "pwd", "touch", "mkdir", "rm", "chmod", "true", "false", ":", "test", "which", "command", "type", "set", "export",
    "sleep", "date", "exit", "uname", "id", "whoami", "basename", "dirname", "mktemp",
];
/// Their arguments are a program, or they do the task's own work.
const FILTERS: [&str; 12] = ["sed", "awk", "gawk", "jq", "sort", "tsort", "tr", "cut", "uniq", "paste", "join", "bc"];
const INTERPRETERS: [&str; 10] =
    ["python", "node", "perl", "ruby", "php", "lua", "deno", "bun", "wasi-run", "wasmtime"];
const COMPILERS: [&str; 5] = ["gcc", "cc", "g++", "rustc", "go"];
const MAX_NESTING: usize = 4;

impl Replay<'_> {
    pub(super) fn script(&mut self, source: &str, nesting: usize) {
        let script = Script::parse(source);
        if script.opaque || nesting > MAX_NESTING {
            self.runs.push(Ran { code: Code::Unknown, step: self.call.step, succeeded: None });
        }
        let mut piped = None;
        for (index, command) in script.commands.iter().enumerate().filter(|_| nesting <= MAX_NESTING) {
            let stdin = match (&command.stdin_text, &command.stdin_file) {
                (Some(text), _) => Some(Content::Text(text.clone())),
                (_, Some(path)) => Some(self.read(path)),
                _ => piped.take().filter(|_| command.piped),
            };
            let context = Context { command, stdin, is_last: index + 1 == script.commands.len(), nesting };
            let output = self.command(&context);
            let feeds_next = script.commands.get(index + 1).is_some_and(|next| next.piped);
            if let Some(path) = &command.stdout_file {
                self.write(path, output.last().cloned().unwrap_or(Content::Code(Code::Unknown)), command.appends);
            } else if feeds_next {
                piped = output.last().cloned();
            } else if !command.captured && !self.complains_of("SKILL.md") && self.call.output.is_some() {
                output
                    .iter()
                    .filter_map(|shown| if let Content::Skill(name) = shown { Some(name) } else { None })
                    .for_each(|name| self.load(name));
            }
        }
    }

    /// Returns what the command prints, where that is known.
    fn command(&mut self, context: &Context) -> Vec<Content> {
        let is_prefix = |word: &&String| {
            WRAPPERS.contains(&file_name(word))
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                || word.contains('=')
        };
        let words: Vec<&str> = context.command.words.iter().skip_while(is_prefix).map(String::as_str).collect();
        let Some((&program, arguments)) = words.split_first() else { return Vec::new() };
        let operands: Vec<&str> =
            arguments.iter().copied().filter(|word| !word.starts_with('-') && word.parse::<u64>().is_err()).collect();
        let name = file_name(program);
        let is_system = !program.contains('/') || self.content(program) == Content::Code(Code::Unknown);
        match name {
            _ if !is_system => self.execute(self.content(program), name, context),
            _ if matches!(arguments, ["--version" | "-V" | "--help"]) || INERT.contains(&name) => {}
            "cd" | "pushd" => {
                let folder = operands.first().unwrap_or(&"~");
                self.folder = self.resolve(folder);
            }
            "echo" => return vec![Content::Text(operands.join(" "))],
            "printf" => return vec![Content::Text(operands.last().copied().unwrap_or_default().into())],
            "tee" => {
                let content = context.stdin.clone().unwrap_or(Content::Code(Code::Unknown));
                operands.iter().for_each(|path| self.write(path, content.clone(), arguments.contains(&"-a")));
                return vec![content];
            }
            "cp" | "mv" | "ln" | "install" => self.copy(&operands),
            _ if VIEWERS.contains(&name) => return self.inputs(&operands, context),
            "grep" if arguments.contains(&"-v") => return self.inputs(operands.get(1..).unwrap_or_default(), context),
            _ if INSPECTORS.contains(&name) => {
                // A search's first operand is its pattern, and all but the first of `find`'s are tests.
                let paths = operands.iter().skip(usize::from(["grep", "rg"].contains(&name))).take(if name == "find" {
                    1
                } else {
                    usize::MAX
                });
                paths.for_each(|path| drop(self.read(path)));
                if arguments.contains(&"-exec") {
                    self.ran(Code::Unknown, name, context);
                } else if ["ls", "find", "tree", "du"].contains(&name) {
                    return vec![Content::Listing];
                }
            }
            _ if FILTERS.contains(&name) => return self.filter(name, arguments, &operands, context),
            "bash" | "sh" | "zsh" | "source" | "." => match self.program(arguments, context) {
                Content::Text(script) => self.script(&script, context.nesting + 1),
                _ => self.ran(Code::Unknown, name, context),
            },
            _ if INTERPRETERS.contains(&name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit())) => {
                self.interpret(name, arguments, context)
            }
            _ if COMPILERS.contains(&name) => self.ran(Code::Own, name, context),
            _ => self.ran(Code::Unknown, name, context),
        }
        Vec::new()
    }

    fn inputs(&mut self, paths: &[&str], context: &Context) -> Vec<Content> {
        if paths.is_empty() {
            context.stdin.iter().cloned().collect()
        } else {
            paths.iter().map(|path| self.read(path)).collect()
        }
    }

    fn copy(&mut self, operands: &[&str]) {
        let Some((target, sources)) = operands.split_last() else { return };
        for source in sources {
            // The target may be a file or a folder.
            let content = self.read(source);
            self.write(&format!("{target}/{}", file_name(source)), content.clone(), false);
            self.write(target, content, false);
        }
    }

    /// Paging through a file and cutting the block out of SKILL.md are reading. The rest is code.
    fn filter(&mut self, name: &str, arguments: &[&str], operands: &[&str], context: &Context) -> Vec<Content> {
        let has_program = ["sed", "awk", "gawk", "jq"].contains(&name);
        let (program, paths) =
            operands.split_first().filter(|_| has_program).map_or(("", operands), |(first, rest)| (*first, rest));
        if arguments.iter().any(|word| word.starts_with("-i")) && name == "sed" {
            paths.iter().filter(|path| !path.ends_with(".json")).for_each(|path| self.edit(path));
            if !paths.iter().any(|path| path.ends_with(".json")) {
                return Vec::new();
            }
        }
        let inputs = self.inputs(if name == "tr" { &[] } else { paths }, context);
        let lines_by_number = program.contains("NR")
            && program.replace("NR", "").chars().all(|c| c.is_ascii_digit() || "<>=&, ".contains(c));
        let pages = lines_by_number
            || name == "sed"
                && program.chars().all(|character| character.is_ascii_digit() || ",;$pdq".contains(character));
        let substitutes = name == "sed" && program.split(';').any(|part| part.trim().starts_with('s'));
        match inputs.last() {
            Some(input @ (Content::Skill(_) | Content::Code(Code::Shipped))) if substitutes => {
                vec![Content::Code(self.code(input).edited())]
            }
            Some(Content::Skill(_) | Content::Code(Code::Shipped) | Content::Listing) => inputs,
            _ if pages => inputs,
            _ => {
                self.ran(Code::Own, name, context);
                Vec::new()
            }
        }
    }

    /// The program that an interpreter is given: an argument, a file or its standard input.
    fn program(&mut self, arguments: &[&str], context: &Context) -> Content {
        let mut arguments = arguments.iter().copied();
        while let Some(argument) = arguments.next() {
            match argument {
                "-c" | "-lc" | "-e" => return Content::Text(arguments.next().unwrap_or_default().into()),
                "-m" => return Content::Text(format!("import {}", arguments.next().unwrap_or_default())),
                "-" => break,
                "--timeout" | "--max-memory" | "--cache" | "-W" | "-X" => drop(arguments.next()),
                _ if argument.starts_with('-') || argument == "run" => {}
                path => return self.read(path),
            }
        }
        context.stdin.clone().unwrap_or(Content::Code(Code::Unknown))
    }

    fn interpret(&mut self, name: &str, arguments: &[&str], context: &Context) {
        let program = self.program(arguments, context);
        if let Content::Text(text) = &program
            && self.recognizer.cuts_out_block(text)
        {
            for file in text.split(['"', '\'']).filter(|literal| literal.ends_with(".py")) {
                self.write(file, Content::Code(Code::Block { verbatim: true }), false);
            }
        }
        let file = arguments
            .iter()
            .find(|word| word.contains('.') && !word.contains([' ', '\n', '(']))
            .map(|path| file_name(path));
        // Where the skill has no program, whatever an interpreter runs is the agent's own.
        let code = if self.recognizer.has_program() { self.code(&program) } else { Code::Own };
        // Asking a program for its usage is not running it.
        if !arguments.iter().any(|word| ["--help", "--warm"].contains(word)) {
            self.ran_as(code, &[name, file.unwrap_or(name)], context);
        }
    }

    fn execute(&mut self, content: Content, name: &str, context: &Context) {
        match content {
            Content::Text(script)
                if script.lines().next().is_some_and(|line| !line.starts_with("#!") || line.ends_with("sh")) =>
            {
                self.script(&script, context.nesting + 1);
            }
            _ if context.command.words.iter().any(|word| word == "--help") => {}
            other => self.ran(self.code(&other), name, context),
        }
    }

    fn ran(&mut self, code: Code, name: &str, context: &Context) {
        self.ran_as(code, &[name], context);
    }

    /// A call has one status and one output for all its commands, so each one's success is inferred.
    fn ran_as(&mut self, code: Code, names: &[&str], context: &Context) {
        const CRASHES: [&str; 4] = ["Traceback (most", "SyntaxError", "error: ", "wasi-run: "];
        let (command, output) = (context.command, self.call.output.as_deref().unwrap_or_default());
        let crashed = output.lines().any(|line| CRASHES.iter().any(|sign| line.starts_with(sign)));
        // The shell names a redirection that fails, and then does not start the command.
        let redirected =
            [&command.stdin_file, &command.stdout_file].into_iter().flatten().map(|path| format!(": {path}: "));
        let blamed = names.iter().map(|name| name.to_string()).chain(redirected).any(|name| self.complains_of(&name));
        let succeeded = match self.call.is_error {
            _ if self.call.output.is_none() || command.uncertain => None,
            Some(true) if context.is_last => Some(false),
            Some(true) if !blamed => None,
            _ if blamed || crashed => Some(false),
            _ if command.guarded
                && !(context.is_last && self.call.is_error == Some(false))
                && self.complains_of("") =>
            {
                None
            }
            _ => Some(true),
        };
        self.runs.push(Ran { code, step: self.call.step, succeeded });
    }

    fn complains_of(&self, name: &str) -> bool {
        const SIGNS: [&str; 5] = ["No such file", "not found", "Permission denied", "cannot execute", "can't open"];
        let mut lines = self.call.output.iter().flat_map(|output| output.lines());
        lines.any(|line| line.contains(name) && SIGNS.iter().any(|sign| line.contains(sign)))
    }
}

struct Context<'a> {
    command: &'a Command,
    stdin: Option<Content>,
    is_last: bool,
    nesting: usize,
}
