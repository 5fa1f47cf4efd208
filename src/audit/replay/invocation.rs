//! Takes a shell command apart: which program it starts, what kind of program that is, and with what arguments.

use super::Content;
use crate::audit::paths::file_name;
use crate::audit::shell::Command;

/// These start the command that follows their options.
const WRAPPERS: [&str; 7] = ["env", "time", "timeout", "exec", "nice", "nohup", "stdbuf"];
/// Their names may end in a version, as in `python3.11`.
const INTERPRETERS: [&str; 10] =
    ["python", "node", "perl", "ruby", "php", "lua", "deno", "bun", "wasi-run", "wasmtime"];

/// A command, in its place in a script.
pub(super) struct Invocation<'a> {
    pub command: &'a Command,
    /// The program as it was written, which may be a path.
    pub program: &'a str,
    /// The program's file name.
    pub name: &'a str,
    pub arguments: Vec<&'a str>,
    /// The arguments that are neither options nor numbers.
    pub operands: Vec<&'a str>,
    pub stdin: Option<Content>,
    /// Whether it is its script's last command.
    pub is_last: bool,
    /// How many scripts lie around its script.
    pub nesting: usize,
}

/// What one of the system's programs does, as far as the audit cares.
pub enum ProgramKind {
    /// It neither shows a file nor works anything out.
    Inert,
    ChangeFolder,
    Echo,
    Printf,
    Tee,
    Copy,
    /// It shows files.
    Viewer,
    /// It looks at files without showing them whole or working anything out.
    Inspector,
    /// Its arguments are a program, or it does the task's work.
    Filter,
    Shell,
    Interpreter,
    Compiler,
    Unknown,
}

impl<'a> Invocation<'a> {
    /// `None` if the command starts no program.
    pub fn new(command: &'a Command, stdin: Option<Content>, is_last: bool, nesting: usize) -> Option<Self> {
        let mut words = command.words.iter().map(String::as_str).skip_while(|word| comes_before_program(word));
        let program = words.next()?;
        let arguments: Vec<_> = words.collect();
        let operands = arguments.iter().copied().filter(|word| is_operand(word)).collect();
        Some(Self { command, program, name: file_name(program), arguments, operands, stdin, is_last, nesting })
    }

    pub fn has_argument(&self, argument: &str) -> bool {
        self.arguments.contains(&argument)
    }

    pub fn stdin_or_unknown(&self) -> Content {
        self.stdin.clone().unwrap_or(Content::UNKNOWN)
    }

    pub fn kind(&self) -> ProgramKind {
        if matches!(self.arguments[..], ["--version" | "-V" | "--help"]) {
            return ProgramKind::Inert;
        }
        match self.name {
            "pwd" | "touch" | "mkdir" | "rm" | "chmod" | "true" | "false" | ":" | "test" | "which" | "command"
            | "type" | "set" | "export" | "sleep" | "date" | "exit" | "uname" | "id" | "whoami" | "basename"
            | "dirname" | "mktemp" => ProgramKind::Inert,
            "cd" | "pushd" => ProgramKind::ChangeFolder,
            "echo" => ProgramKind::Echo,
            "printf" => ProgramKind::Printf,
            "tee" => ProgramKind::Tee,
            "cp" | "mv" | "ln" | "install" => ProgramKind::Copy,
            "cat" | "head" | "tail" | "nl" | "less" | "more" | "bat" => ProgramKind::Viewer,
            "grep" if self.has_argument("-v") => ProgramKind::Viewer,
            "ls" | "find" | "tree" | "wc" | "file" | "stat" | "grep" | "rg" | "od" | "xxd" | "hexdump" | "strings"
            | "diff" | "cmp" | "du" | "md5sum" | "sha256sum" | "readlink" | "realpath" => ProgramKind::Inspector,
            "sed" | "awk" | "gawk" | "jq" | "sort" | "tsort" | "tr" | "cut" | "uniq" | "paste" | "join" | "bc" => {
                ProgramKind::Filter
            }
            "bash" | "sh" | "zsh" | "source" | "." => ProgramKind::Shell,
            "gcc" | "cc" | "g++" | "rustc" | "go" => ProgramKind::Compiler,
            name if INTERPRETERS.contains(&without_version(name)) => ProgramKind::Interpreter,
            _ => ProgramKind::Unknown,
        }
    }

    /// The operands that a viewer, an inspector or a filter takes for files.
    pub fn input_paths(&self) -> &[&'a str] {
        match self.name {
            // The first operand is a pattern or a program.
            "grep" | "rg" | "sed" | "awk" | "gawk" | "jq" => self.operands.get(1..).unwrap_or_default(),
            // All but the first are tests.
            "find" => self.operands.get(..1).unwrap_or_default(),
            "tr" => &[],
            _ => &self.operands,
        }
    }

    /// The program of a filter that takes one. It is empty for any other.
    pub fn filter_program(&self) -> &'a str {
        match self.name {
            "sed" | "awk" | "gawk" | "jq" => self.operands.first().copied().unwrap_or_default(),
            _ => "",
        }
    }
}

/// Whether `word` is a wrapper, a wrapper's option or number, or the setting of a variable.
fn comes_before_program(word: &str) -> bool {
    WRAPPERS.contains(&file_name(word))
        || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        || word.contains('=')
}

fn is_operand(word: &str) -> bool {
    !word.starts_with('-') && word.parse::<u64>().is_err()
}

fn without_version(name: &str) -> &str {
    name.trim_end_matches(|last: char| last == '.' || last.is_ascii_digit())
}
