//! The packages that a skill's scripts import, and the programs that they start.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::names::{debian_package, is_in_node, is_in_python, known_package};
use super::{Kind, Need};
use crate::experiment::skills::{is_program, module_names};
use crate::util::encoding::decode;
use crate::util::tree::Tree;

/// Code in these is for the skill's author, or is copied into the user's project. The skill does not run it.
const NOT_RUN: [&str; 10] =
    ["test", "tests", "__tests__", "fixtures", "example", "examples", "template", "templates", "assets", "references"];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static LONG_STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?s)""".*?"""|'''.*?'''"#));
static PYTHON_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^[ \t]*(?:from +(\w[\w.]*) +import\b|import +(\w[\w.]*(?: +as +\w+)?(?: *, *\w[\w.]*(?: +as +\w+)?)*) *(?:[#;].*)?\r?$)",
    )
});
static NODE_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?m)(?:^(?:import|export|\})[^'"\n]*\bfrom +|^import +|^[^'"`*/\n]*\b(?:require|import)\( *)"#,
        r#"['"](@[\w.-]+/[\w.-]+|\w[\w.-]*)[/'"]"#
    ))
});
/// The first word of a list or of a call, as in `run(["ffmpeg", …])` and `which("ffmpeg")`.
static STARTED_BY_CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:(?:run|Popen|call|check_output|cmd *=|command *=|return)\(?\s*\[\s*|(?:which|system|spawn|spawnSync|execSync|execFile|execFileSync)\(\s*)f?['"`]([\w.+-]+)[ '"`]"#,
    )
});
static STARTED_BY_SHELL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)(?:^[ \t]*|\| *|&& *|\$\( *|\bcommand -v +|\bwhich +)([\w.+-]+)(?:[ \t]|\r?$)"));

pub(super) fn is_for_tests(path: &str) -> bool {
    let is_test = |name: &str| name.starts_with("test_") || name.contains("_test.") || name.contains(".test.");
    path.split('/').any(|name| NOT_RUN.contains(&name) || is_test(name) || name == "conftest.py")
}

pub(super) fn used(files: &Tree) -> Vec<Need> {
    let own_modules: BTreeSet<_> = files.keys().flat_map(|path| module_names(path)).collect();
    let mut needs = Vec::new();
    for (path, file) in files.iter().filter(|(path, file)| is_program(path, file) && !is_for_tests(path)) {
        let Some(text) = decode(&file.bytes) else { continue };
        let Some(interpreter) = interpreter_of(path, &text) else { continue };
        let mut starts = &STARTED_BY_CODE;
        match interpreter {
            "python" => {
                let modules = python_imports(&text);
                let of_others = modules.iter().filter(|module| !own_modules.contains(top_of(module)));
                needs.extend(of_others.map(|module| python_need(module, path)));
            }
            "node" => {
                let packages = NODE_IMPORT.captures_iter(&text).map(|found| found[1].to_owned());
                needs.extend(packages.filter(|name| !is_in_node(name)).map(|name| Need::new(Kind::Node, &name, path)));
            }
            "sh" => starts = &STARTED_BY_SHELL,
            _ => {}
        }
        // Any word can start a line of a script, so only programs that are known by name count.
        let started = starts.captures_iter(&text).map(|found| found[1].to_owned());
        for program in [interpreter.to_owned()].into_iter().chain(started) {
            if debian_package(&program).is_some() {
                needs.push(Need::new(Kind::Program, &program, path));
            }
        }
    }
    needs
}

fn interpreter_of(path: &str, text: &str) -> Option<&'static str> {
    let first_line = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    match path.rsplit_once('.').map_or("", |(_, extension)| extension) {
        "py" => Some("python"),
        "js" | "mjs" | "cjs" | "ts" => Some("node"),
        "sh" | "bash" => Some("sh"),
        "rb" => Some("ruby"),
        "php" => Some("php"),
        "R" => Some("Rscript"),
        _ => ["python", "node", "ruby", "sh"].into_iter().find(|name| first_line.contains(name)),
    }
}

fn top_of(module: &str) -> &str {
    module.split('.').next().unwrap_or_default()
}

/// The modules from outside Python's own library, with their dots.
fn python_imports(script: &str) -> Vec<String> {
    let code = LONG_STRING.replace_all(script, "");
    let mut modules = Vec::new();
    for found in PYTHON_IMPORT.captures_iter(&code) {
        let list = found.get(1).or(found.get(2)).map_or("", |list| list.as_str());
        modules.extend(list.split(',').filter_map(|item| item.split_whitespace().next()).map(String::from));
    }
    modules.retain(|module| !is_in_python(top_of(module)));
    modules
}

/// Several packages can share the first part of a module's name, as Google's and Azure's do.
fn python_need(module: &str, file: &str) -> Need {
    let two_parts = module.splitn(3, '.').take(2).collect::<Vec<_>>().join(".");
    let module = if known_package(&two_parts).is_some() { &two_parts } else { top_of(module) };
    Need { module: Some(module.into()), ..Need::new(Kind::Python, known_package(module).unwrap_or(module), file) }
}
