//! Whether the files that a skill points to are there, and can be run as it says.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::Warning;
use crate::experiment::names::{EVALS_FOLDER, SKILL_FILE};
use crate::experiment::skills::Skill;
use crate::experiment::skills::markdown::split_front_matter;
use crate::util::text::line_after;
use crate::util::tree::Tree;

/// Where skills keep their files by convention.
const FOLDERS: [&str; 4] = ["scripts/", "references/", "assets/", "bin/"];
const SHELLS: [&str; 5] = ["sh", "bash", "shell", "zsh", "console"];

enum Mention {
    Link(String),
    /// A code span, or a line of a block that could hold commands.
    Code {
        text: String,
        in_shell: bool,
    },
}

pub fn check(skill: &Skill, folder: &Path) -> Vec<Warning> {
    let files = &skill.files;
    let (mut warnings, mut told, mut supposed) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    // Only pages that links lead to. Others are often templates, whose links are for where they will be put.
    let (mut pages, mut seen) = (vec![SKILL_FILE.to_owned()], BTreeSet::from([SKILL_FILE.to_owned()]));
    while let Some(page) = pages.pop() {
        let source = String::from_utf8_lossy(&files[&page].bytes);
        let lines: Vec<_> = source.lines().collect();
        for (line, mention) in mentions(&source) {
            // Each is a path, and what is wrong with it.
            let mut problems = Vec::new();
            match mention {
                Mention::Link(link) => {
                    let Some(target) = local(&link) else { continue };
                    let beside = resolve(page.rsplit_once('/').map_or("", |(parent, _)| parent), &target);
                    let mut places = beside.iter().cloned().chain(resolve("", &target));
                    match (places.find(|path| exists(files, folder, path)), beside) {
                        (Some(path), _) if is_page(files, &path) && seen.insert(path.clone()) => pages.push(path),
                        (Some(_), _) => {}
                        (None, Some(path)) => problems.push((absent(files, &path), path)),
                        (None, None) => problems.push((
                            "is outside the skill, so it is not installed with it; copy it in, or drop the link".into(),
                            target,
                        )),
                    }
                }
                Mention::Code { text, in_shell } => {
                    problems.extend(cannot_run(files, &text, in_shell));
                    let paths = text.split(is_separator).filter_map(|word| bundled(files, word));
                    for path in paths.filter(|path| page == SKILL_FILE && !exists(files, folder, path)) {
                        if lines.get(line - 1).is_some_and(|line| is_supposed(line)) {
                            supposed.insert(path.to_owned());
                        } else if !supposed.contains(path) {
                            problems.push((absent(files, path), path.to_owned()));
                        }
                    }
                }
            }
            for (problem, path) in problems.into_iter().filter(|(_, path)| told.insert(path.clone())) {
                warnings.push(Warning::new(&page, line, format!("`{path}` {problem}")));
            }
        }
    }
    for (path, file) in files.iter().filter(|(path, file)| !file.executable && !told.contains(*path)) {
        if is_native(&file.bytes) && !path.rsplit('/').next().is_some_and(|name| name.contains('.')) {
            warnings.push(Warning::new(path, 1, "this program is not executable; use `chmod +x` on it"));
        }
    }
    warnings
}

fn mentions(text: &str) -> Vec<(usize, Mention)> {
    let body = split_front_matter(text).1;
    let breaks: Vec<_> = body.match_indices('\n').map(|(offset, _)| offset).collect();
    let first_line = line_after(&text[..text.len() - body.len()]);
    // Within a block, whether it is marked as shell. Blocks in other languages are passed over.
    let (mut found, mut block) = (Vec::new(), None);
    for (event, range) in Parser::new_ext(body, Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES).into_offset_iter() {
        let line = first_line + breaks.partition_point(|offset| *offset < range.start);
        match (event, block) {
            (Event::Start(Tag::Link { link_type: LinkType::Email, .. }), _) => {}
            (Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }), _) => {
                found.push((line, Mention::Link(dest_url.to_string())));
            }
            (Event::Code(text), _) => found.push((line, Mention::Code { text: text.to_string(), in_shell: false })),
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) if !info.is_empty() => {
                block = SHELLS.contains(&info.split(' ').next().unwrap_or_default()).then_some(true);
            }
            (Event::Start(Tag::CodeBlock(_)), _) => block = Some(false),
            (Event::End(TagEnd::CodeBlock), _) => block = None,
            (Event::Text(text), Some(in_shell)) => {
                found.extend((line..).zip(text.lines().map(|text| Mention::Code { text: text.into(), in_shell })));
            }
            _ => {}
        }
    }
    found
}

/// The relative path that a link names, unless it is an address, an anchor or a placeholder such as `url`.
fn local(link: &str) -> Option<String> {
    let path = percent_decode_str(link.split(['#', '?']).next()?).decode_utf8_lossy();
    let is_other = path.starts_with(['/', '~']) || path.starts_with("www.") || path.starts_with("path/to/");
    let is_pattern = path.contains([':', '{', '<', '$', '*', '[', '…']) || path.contains("...");
    (path.contains(['.', '/']) && !is_other && !is_pattern).then(|| path.into_owned())
}

/// `target` as seen from the folder `from`, unless that is outside the skill.
fn resolve(from: &str, target: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in from.split('/').chain(target.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

fn exists(files: &Tree, folder: &Path, path: &str) -> bool {
    let is_folder = !Path::new(path).starts_with(EVALS_FOLDER) && folder.join(path).is_dir();
    files.contains_key(path) || is_folder || (path == "skill.md" && folder.join(path).is_file())
}

fn is_page(files: &Tree, path: &str) -> bool {
    path.ends_with(".md") && files.contains_key(path) && !path.starts_with("assets/") && !path.contains("template")
}

fn absent(files: &Tree, path: &str) -> String {
    let name = |path: &str| path.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
    let alike: Vec<_> = files.keys().filter(|known| name(known) == name(path) && *known != SKILL_FILE).collect();
    match alike[..] {
        _ if Path::new(path).starts_with(EVALS_FOLDER) => {
            "is in evals/, which agents are never given; move it out".into()
        }
        [only] => format!("is not in the skill; did you mean `{only}`?"),
        _ => "is not in the skill; add the file, or correct the path".into(),
    }
}

/// Whether a line speaks of a file as an example, or as one that is yet to be made.
fn is_supposed(line: &str) -> bool {
    const SIGNS: &str = "example examples e.g. such like create creates write writes save saves > -o --out --output";
    let line = line.to_lowercase();
    let before = FOLDERS.iter().filter_map(|folder| line.find(folder)).min().map_or("", |end| &line[..end]);
    let mut words =
        before.trim_start_matches(['>', ' ']).split(|one: char| one.is_whitespace() || "*(,:`".contains(one));
    words.any(|word| SIGNS.split(' ').any(|sign| sign == word))
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "=(),;|&`".contains(character)
}

/// A word as a path from the skill's folder, and whether a prefix such as `$SKILL_DIR/` says that it is one.
fn from_root(word: &str) -> (&str, bool) {
    let word = word.trim_matches(['"', '\'']);
    let stands_for_root = |first: &str| {
        let is_variable = first.starts_with(['$', '{', '<']) || !first.contains(char::is_lowercase);
        is_variable && ["skill", "basedir"].iter().any(|name| first.to_lowercase().contains(name))
    };
    match word.split_once('/') {
        Some((first, rest)) if stands_for_root(first) => (rest, true),
        _ => (word.strip_prefix("./").unwrap_or(word), false),
    }
}

/// The skill's own file that a word of code names. A bare `scripts/x.py` could be in the user's project, so it counts
/// only if the skill has such a folder.
fn bundled<'a>(files: &Tree, word: &'a str) -> Option<&'a str> {
    let (path, is_rooted) = from_root(word);
    let folder = FOLDERS.iter().find(|folder| path.starts_with(**folder))?;
    let is_file = path.chars().all(|one| one.is_alphanumeric() || "/._-".contains(one))
        && !path.contains("..")
        && !path.ends_with(['.', '/'])
        && (path.contains('.') || *folder == "bin/");
    (is_file && (is_rooted || files.keys().any(|known| known.starts_with(folder)))).then_some(path)
}

/// The problem, and the path, of each of the skill's programs that `code` starts by its name alone and that would fail.
fn cannot_run(files: &Tree, code: &str, in_shell: bool) -> Vec<(String, String)> {
    let problem = |command: &str| {
        let mut words = command.split_whitespace().skip_while(|word| *word == "$" || word.contains('='));
        let first = words.next().filter(|word| word.contains('/'))?;
        let (path, file) = files.get_key_value(from_root(first).0)?;
        // Anything less is a file's name in a sentence or a listing.
        let has_arguments = words.next().is_some_and(|word| word.starts_with(['<', '"']) || word.starts_with("--"));
        let is_run = in_shell || first.starts_with("./") || has_arguments;
        let first_line = file.bytes.split(|byte| *byte == b'\n').next()?;
        let problem = match first_line {
            _ if !is_run => return None,
            [b'#', b'!', .., b'\r'] => "is run directly, and its `#!` line ends in CRLF; save it with LF line ends",
            _ if !file.executable && (first_line.starts_with(b"#!") || is_native(&file.bytes)) => {
                "is run directly, and is not executable; use `chmod +x` on it"
            }
            _ => return None,
        };
        Some((problem.to_owned(), path.clone()))
    };
    code.split(['|', ';', '&', '(']).filter_map(problem).collect()
}

/// An ELF or 64-bit Mach-O file.
fn is_native(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7FELF") || bytes.starts_with(b"\xCF\xFA\xED\xFE")
}
