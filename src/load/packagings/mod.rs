//! Which packagings an author's prose and programs allow, and the files of each.

mod prose;

use std::path::{Path, PathBuf};

use crate::experiment::names::SKILL_FILE;
use crate::experiment::skills::markdown::code_blocks;
use crate::experiment::skills::packaging::HOW_TO_RUN;
use crate::experiment::skills::{Skill, program};
use crate::experiment::variant::Packaging;
use crate::load::skill_folder::skill_file;
use crate::util::error::{Error, Result};
use crate::util::tree::{File, Tree};
use prose::{Parted, part};

/// Programs to use in place of those that the skill holds.
#[derive(Default)]
pub struct GivenPrograms {
    pub script: Option<PathBuf>,
    pub binary: Option<PathBuf>,
    pub module: Option<PathBuf>,
}

/// The error is why it cannot be had, and the remedy.
type Possible<T> = std::result::Result<T, String>;

/// A program, and its path in the skill or else its file name.
type Program = (String, File);

pub fn packagings(skill: &Skill, folder: &Path, given: &GivenPrograms) -> Result<Vec<(Packaging, Possible<Tree>)>> {
    let parted = part(skill);
    let (code, shared): (Vec<_>, Vec<_>) = (*skill.files).clone().into_iter().partition(|(path, _)| is_code(path));
    check_prose(skill, folder, &parted, &code)?;

    let find = |mode, given: &Option<PathBuf>| find(skill, folder, mode, given.as_deref());
    let mut script = find(Packaging::Script, &given.script)?;
    let (binary, module) = (find(Packaging::CompiledBinary, &given.binary)?, find(Packaging::Wasm, &given.module)?);
    if let (Err(_), [block]) = (&script, &code_blocks(&parted.how_to_run, "python")[..]) {
        let named = parted.how_to_run.split('`').find(|word| word.ends_with(".py") && is_word(word));
        script = Ok((named.unwrap_or_default().to_owned(), File::plain(block.as_str())));
    }
    // One name for all, since even that is a difference between arms.
    let stems = [&script, &binary, &module].into_iter().flatten().filter_map(|(path, _)| Path::new(path).file_stem());
    let stem = stems.filter_map(|stem| stem.to_str()).chain([&*skill.name]).find(|stem| is_word(stem)).unwrap_or("run");
    let placed = |mode: Packaging, program: &Possible<Program>| {
        program.clone().map(|(path, file)| {
            // A script stays where it is, so that it finds what it imports.
            let stays =
                mode == Packaging::Script && skill.files.get(&path) == Some(&file) && path.split('/').all(is_word);
            (if stays { path } else { mode.program_path(stem).unwrap_or_default() }, file)
        })
    };
    let script = placed(Packaging::Script, &script);

    let make = |mode| {
        let program = match mode {
            Packaging::DocOnly => None,
            Packaging::InlineCode => Some(script.clone().and_then(|script| inline(script, &code, &parted))?),
            Packaging::Script => Some(script.clone()?),
            Packaging::CompiledBinary => Some(placed(mode, &binary)?),
            _ => Some(placed(mode, &module)?),
        };
        let mut files: Tree = shared.iter().cloned().collect();
        if mode == Packaging::Script && program.as_ref().is_some_and(|(path, _)| skill.files.contains_key(path)) {
            files
                .extend(code.iter().filter(|(path, _)| !path.starts_with("bin/") && !path.ends_with(".wasm")).cloned());
        }
        files.append(&mut parted.prose.package(mode, program));
        Ok(files)
    };
    Ok(Packaging::ALL.iter().copied().map(|mode| (mode, make(mode))).collect())
}

/// Files that carry logic, and so may not go into every packaging.
fn is_code(path: &str) -> bool {
    ["scripts/", "bin/"].iter().any(|folder| path.starts_with(folder))
        || [".py", ".wasm", ".sh"].iter().any(|extension| path.ends_with(extension))
}

/// Whether it can stand unquoted in a command.
fn is_word(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphanumeric() || first == '_')
        && name.chars().all(|one| one.is_alphanumeric() || "._-".contains(one))
}

/// Refuses prose that would leave some packaging with no rules, or send an agent to a program that is not there.
fn check_prose(skill: &Skill, folder: &Path, parted: &Parted, code: &[Program]) -> Result<()> {
    let file = skill_file(folder).unwrap_or_default();
    if parted.prose.rules.is_empty() {
        let problem =
            format!("there are no rules outside \"{HOW_TO_RUN}\"; write what it takes to do the task by hand");
        return Err(Error::at(file.display(), parted.lines.start, problem));
    }
    let named = |line: &str| {
        let words = line.split(|one: char| !one.is_alphanumeric() && !"/._-".contains(one));
        words.map(|word| Path::new(word.trim_end_matches('.'))).find_map(|word| {
            // A bare name with no extension may be the operation's, as well as the binary's.
            let is_named =
                |path: &str| word.ends_with(path) || (word.extension().is_some() && Path::new(path).ends_with(word));
            code.iter().map(|(path, _)| path).find(|path| is_named(path))
        })
    };
    for (page, contents) in skill.files.iter().filter(|(path, _)| path.ends_with(".md") && !is_code(path)) {
        let is_main = page == SKILL_FILE;
        for (line, text) in (1..).zip(String::from_utf8_lossy(&contents.bytes).lines()) {
            if let Some(path) = named(text).filter(|_| !is_main || !parted.lines.contains(&line)) {
                let problem = format!(
                    "this names {path}, which most packagings will not have; speak of programs only in SKILL.md under \
                     `## {HOW_TO_RUN}`, the section that each packaging replaces"
                );
                return Err(Error::at(if is_main { file } else { folder.join(page) }.display(), line, problem));
            }
        }
    }
    Ok(())
}

fn find(skill: &Skill, folder: &Path, mode: Packaging, given: Option<&Path>) -> Result<Possible<Program>> {
    let (kind, flag) = match mode {
        Packaging::Script => ("Python script", "--script"),
        Packaging::CompiledBinary => ("program in bin/", "--binary"),
        _ => (".wasm module", "--module"),
    };
    let (source, name) = match (given, program(&skill.files, mode)) {
        (Some(path), _) => {
            let inside = path.canonicalize().ok().zip(folder.canonicalize().ok());
            let inside = inside.and_then(|(path, folder)| Some(path.strip_prefix(folder).ok()?.to_str()?.to_owned()));
            let name = || path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            (path.to_owned(), inside.filter(|path| skill.files.contains_key(path)).unwrap_or_else(name))
        }
        (None, Some(path)) => (folder.join(path), path.to_owned()),
        (None, None) => return Ok(Err(format!("the skill has no single {kind}; name one with {flag}"))),
    };
    let file = File::read(&source)?;
    let is_module = file.bytes.starts_with(b"\0asm");
    let problem = match mode {
        _ if file.bytes.is_empty() => "is empty",
        Packaging::Script if !name.ends_with(".py") || str::from_utf8(&file.bytes).is_err() => {
            "is not a .py file in UTF-8"
        }
        Packaging::Script if given.is_none() && !reads_standard_input(skill) => {
            return Ok(Err(format!(
                "{name} does not seem to read standard input, and packagings run it as `< INPUT > OUTPUT`; make it \
                 do so, or if it does, name it with {flag}"
            )));
        }
        Packaging::CompiledBinary if is_module || (given.is_none() && file.bytes.starts_with(b"#!")) => {
            "is not a compiled program"
        }
        Packaging::Wasm if !is_module => "is not a WASM module",
        _ => return Ok(Ok((name, file))),
    };
    let problem = format!("{} {problem}; name another file with {flag}", source.display());
    if given.is_some() { Err(Error::input(problem)) } else { Ok(Err(problem)) }
}

/// Whether any of its Python could. A script that takes only file names would make broken packagings.
fn reads_standard_input(skill: &Skill) -> bool {
    let sources = skill.files.iter().filter(|(path, _)| path.ends_with(".py"));
    sources.map(|(_, file)| String::from_utf8_lossy(&file.bytes)).any(|text| {
        ["stdin", "input(", "fileinput", "open(0", "read(0", "FileType", "click.File"]
            .iter()
            .any(|way| text.contains(way))
    })
}

/// The script, if it would still work when it is cut out of SKILL.md and saved somewhere else.
fn inline(script: Program, code: &[Program], parted: &Parted) -> Possible<Program> {
    let (path, text) = (&script.0, String::from_utf8_lossy(&script.1.bytes));
    let imports = text.lines().filter_map(|line| match line.trim().split_once(' ')? {
        ("from", rest) if rest.contains(" import ") => rest.split(' ').next(),
        ("import", rest) => Some(rest),
        _ => None,
    });
    let mut modules = imports.flat_map(|list| list.split(',')).filter_map(|name| name.trim().split([' ', '.']).next());
    let is_bundled = |module: &&str| {
        let beside = Path::new(path).with_file_name(module);
        let is_it = |other: &Path| other == beside.with_extension("py") || other.starts_with(&beside);
        !module.is_empty() && code.iter().any(|(other, _)| other != path && is_it(Path::new(other)))
    };
    if let Some(module) = modules.find(is_bundled) {
        return Err(format!("{path} imports the skill's `{module}`; merge them into one file"));
    }
    if text.contains("__file__") {
        return Err(format!(
            "{path} uses `__file__` to find files, which a copy could not; put their data in the script"
        ));
    }
    if !code_blocks(&parted.prose.rules, "python").is_empty() {
        return Err("the prose has a `python` block, and the program must be the only one; mark it as `text`".into());
    }
    Ok(script)
}

/// The modes among `packed` for which `pack` would now write something else.
pub fn stale<'a>(skill: &Skill, folder: &Path, packed: impl Iterator<Item = (Packaging, &'a Skill)>) -> Vec<Packaging> {
    let Ok(made) = packagings(skill, folder, &GivenPrograms::default()) else {
        return packed.map(|(mode, _)| mode).collect();
    };
    let differs = |(mode, old): &(Packaging, &Skill)| {
        made.iter().any(|(of, files)| of == mode && files.as_ref().is_ok_and(|files| *files != old.files))
    };
    packed.filter(differs).map(|(mode, _)| mode).collect()
}
