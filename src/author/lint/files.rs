//! Whether the files that a skill points to are there, and can be run as it says.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::percent_decode_str;

use super::Warning;
use crate::experiment::names::{EVALS_FOLDER, SKILL_FILE};
use crate::experiment::skills::Skill;
use crate::experiment::skills::mentions::{Mention, MentionKind, mentions};
use crate::util::tree::{File, Tree};

/// Where skills keep their files by convention.
const USUAL_FOLDERS: [&str; 4] = ["scripts/", "references/", "assets/", "bin/"];

pub fn check(skill: &Skill, folder: &Path) -> Vec<Warning> {
    let mut checker = FileChecker {
        files: &skill.files,
        folder,
        pages_to_read: vec![SKILL_FILE.to_owned()],
        pages_found: BTreeSet::from([SKILL_FILE.to_owned()]),
        example_paths: BTreeSet::new(),
        reported_paths: BTreeSet::new(),
        warnings: Vec::new(),
    };
    while let Some(page) = checker.pages_to_read.pop() {
        checker.check_page(&page);
    }
    checker.check_native_programs();
    checker.warnings
}

struct FileChecker<'a> {
    files: &'a Tree,
    folder: &'a Path,
    /// Only pages that links lead to are read. Others are often templates, whose links are for where they will be put.
    pages_to_read: Vec<String>,
    pages_found: BTreeSet<String>,
    /// Paths that the skill has spoken of as examples, or as files that are yet to be made.
    example_paths: BTreeSet<String>,
    /// A path gets one warning, however often it is named.
    reported_paths: BTreeSet<String>,
    warnings: Vec<Warning>,
}

impl FileChecker<'_> {
    fn check_page(&mut self, page: &str) {
        let Some(file) = self.files.open(page) else { return };
        let text = String::from_utf8_lossy(&file.bytes);
        let lines: Vec<_> = text.lines().collect();
        for mention in mentions(&text) {
            if mention.kind == MentionKind::Link {
                self.check_link(page, &mention);
                continue;
            }
            self.check_commands(page, &mention);
            if page == SKILL_FILE {
                let whole_line = lines.get(mention.line - 1).copied().unwrap_or_default();
                self.check_paths_in_code(&mention, whole_line);
            }
        }
    }

    /// A link may start from its page's folder or from the skill's.
    fn check_link(&mut self, page: &str, link: &Mention) {
        let Some(target) = relative_path_in(&link.text) else { return };
        let page_folder = page.rsplit_once('/').map_or("", |(parent, _)| parent);
        let from_page = resolve(page_folder, &target);
        let from_root = resolve("", &target);

        if let Some(path) = from_page.iter().chain(&from_root).find(|path| self.exists(path)) {
            if self.is_page(path) && self.pages_found.insert(path.clone()) {
                self.pages_to_read.push(path.clone());
            }
        } else if let Some(path) = from_page {
            self.report(page, link.line, &path, &self.missing_file_problem(&path));
        } else {
            let problem = "is outside the skill, so it is not installed with it; copy it in, or drop the link";
            self.report(page, link.line, &target, problem);
        }
    }

    /// Reports each of the skill's programs that the code starts by its name alone, and that would fail to start.
    fn check_commands(&mut self, page: &str, code: &Mention) {
        for command in code.text.split(['|', ';', '&', '(']) {
            if let Some(path) = program_started_by(command, code.kind)
                && let Some(file) = self.files.open(path)
                && let Some(problem) = why_it_cannot_start(file)
            {
                self.report(page, code.line, path, problem);
            }
        }
    }

    fn check_paths_in_code(&mut self, code: &Mention, whole_line: &str) {
        for word in code.text.split(is_separator) {
            let Some(path) = self.skill_file_named_by(word) else { continue };
            if self.exists(path) {
                continue;
            }
            if speaks_of_example(whole_line) {
                self.example_paths.insert(path.to_owned());
            } else if !self.example_paths.contains(path) {
                self.report(SKILL_FILE, code.line, path, &self.missing_file_problem(path));
            }
        }
    }

    fn check_native_programs(&mut self) {
        for (path, file) in self.files.iter() {
            let has_extension = path.rsplit('/').next().is_some_and(|name| name.contains('.'));
            if is_native(file) && !file.mode.is_executable() && !has_extension && !self.reported_paths.contains(path) {
                self.warnings.push(Warning::new(path, 1, "this program is not executable; use `chmod +x` on it"));
            }
        }
    }

    fn report(&mut self, page: &str, line: usize, path: &str, problem: &str) {
        if self.reported_paths.insert(path.to_owned()) {
            self.warnings.push(Warning::new(page, line, format!("`{path}` {problem}")));
        }
    }

    fn exists(&self, path: &str) -> bool {
        let on_disk = self.folder.join(path);
        let is_folder = !is_in_evals(path) && on_disk.is_dir();
        // A main file in lowercase is loaded under the name SKILL.md.
        let is_main_file = path == "skill.md" && on_disk.is_file();
        self.files.open(path).is_some() || is_folder || is_main_file
    }

    fn is_page(&self, path: &str) -> bool {
        let may_be_template = path.starts_with("assets/") || path.contains("template");
        path.ends_with(".md") && self.files.open(path).is_some() && !may_be_template
    }

    fn missing_file_problem(&self, path: &str) -> String {
        if is_in_evals(path) {
            return "is in evals/, which agents are never given; move it out".into();
        }
        if let Some(reason) = self.files.why_left_out(path) {
            return format!("is never given to agents ({reason}); move it, or do without it");
        }
        let name = lowercase_file_name(path);
        let namesakes: Vec<_> =
            self.files.keys().filter(|known| lowercase_file_name(known) == name && *known != SKILL_FILE).collect();
        match namesakes[..] {
            [only] => format!("is not in the skill; did you mean `{only}`?"),
            _ => "is not in the skill; add the file, or correct the path".into(),
        }
    }

    /// The path in the skill that a word of code names. A bare `scripts/x.py` could be in the user's project, so it
    /// counts only if the skill has such a folder.
    fn skill_file_named_by<'w>(&self, word: &'w str) -> Option<&'w str> {
        let PathInCode { path, has_skill_prefix } = PathInCode::of(word);
        let folder = USUAL_FOLDERS.into_iter().find(|folder| path.starts_with(folder))?;
        let is_file = path.chars().all(|character| character.is_alphanumeric() || "/._-".contains(character))
            && !path.contains("..")
            && !path.ends_with(['.', '/'])
            && (path.contains('.') || folder == "bin/");
        let is_in_skill = has_skill_prefix || self.files.has(folder.trim_end_matches('/'));
        if is_file && is_in_skill { Some(path) } else { None }
    }
}

/// A word of code, read as a path from the skill's folder.
struct PathInCode<'a> {
    path: &'a str,
    /// Whether a prefix such as `$SKILL_DIR/` says that it is one.
    has_skill_prefix: bool,
}

impl<'a> PathInCode<'a> {
    fn of(word: &'a str) -> Self {
        let word = word.trim_matches(['"', '\'']);
        match word.split_once('/') {
            Some((first, rest)) if stands_for_skill_folder(first) => Self { path: rest, has_skill_prefix: true },
            _ => Self { path: word.strip_prefix("./").unwrap_or(word), has_skill_prefix: false },
        }
    }
}

fn stands_for_skill_folder(part: &str) -> bool {
    let is_variable = part.starts_with(['$', '{', '<']) || !part.contains(char::is_lowercase);
    is_variable && ["skill", "basedir"].iter().any(|name| part.to_lowercase().contains(name))
}

/// The relative path that a link names, unless it is an address, an anchor or a placeholder such as `url`.
fn relative_path_in(link: &str) -> Option<String> {
    let path = percent_decode_str(link.split(['#', '?']).next()?).decode_utf8_lossy();
    let is_elsewhere = path.starts_with(['/', '~']) || path.starts_with("www.") || path.starts_with("path/to/");
    let is_pattern = path.contains([':', '{', '<', '$', '*', '[', '…']) || path.contains("...");
    if path.contains(['.', '/']) && !is_elsewhere && !is_pattern { Some(path.into_owned()) } else { None }
}

/// The path in the skill of `target` as seen from the folder `from`, or `None` if that is outside the skill.
fn resolve(from: &str, target: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in from.split('/').chain(target.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

fn is_in_evals(path: &str) -> bool {
    Path::new(path).starts_with(EVALS_FOLDER)
}

fn lowercase_file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase()
}

/// Whether a line speaks of a file as an example, or as one that is yet to be made.
fn speaks_of_example(line: &str) -> bool {
    const SIGNS: &str = "example examples e.g. such like create creates write writes save saves > -o --out --output";
    let line = line.to_lowercase();
    let Some(path_start) = USUAL_FOLDERS.iter().filter_map(|folder| line.find(folder)).min() else { return false };
    // A `>` that starts the line marks a quotation, and is no redirection.
    let before_path = line[..path_start].trim_start_matches(['>', ' ']);
    let mut words = before_path.split(|character: char| character.is_whitespace() || "*(,:`".contains(character));
    words.any(|word| SIGNS.split(' ').any(|sign| sign == word))
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "=(),;|&`".contains(character)
}

/// The path of the program that `command` starts directly, if it does.
fn program_started_by(command: &str, kind: MentionKind) -> Option<&str> {
    // A path within a variable's quoted value, as in `RUN="python3 scripts/a.py"`, starts nothing.
    let mut is_in_value = false;
    let mut words = command.split_whitespace().skip_while(|word| {
        let is_assignment = is_in_value || word.contains('=');
        is_in_value ^= is_assignment && word.matches(['"', '\'']).count() % 2 == 1;
        is_assignment || *word == "$"
    });
    let program = words.next().filter(|word| word.contains('/'))?;
    let has_arguments = words.next().is_some_and(|word| word.starts_with(['<', '"']) || word.starts_with("--"));
    // With none of these signs, it is only a file's name in a sentence or a listing.
    let is_run = kind == MentionKind::Shell || program.starts_with("./") || has_arguments;
    if is_run { Some(PathInCode::of(program).path) } else { None }
}

fn why_it_cannot_start(file: &File) -> Option<&'static str> {
    let first_line = file.bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let is_script = first_line.starts_with(b"#!");
    if is_script && first_line.ends_with(b"\r") {
        Some("is run directly, and its `#!` line ends in CRLF; save it with LF line ends")
    } else if !file.mode.is_executable() && (is_script || is_native(file)) {
        Some("is run directly, and is not executable; use `chmod +x` on it")
    } else {
        None
    }
}

/// Whether it is an ELF or 64-bit Mach-O file.
fn is_native(file: &File) -> bool {
    file.bytes.starts_with(b"\x7FELF") || file.bytes.starts_with(b"\xCF\xFA\xED\xFE")
}
