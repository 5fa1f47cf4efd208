//! What a skill's scripts import, going by their text.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::util::pattern::pattern;

/// Code in these is for the skill's author, or is copied into the user's project. The skill does not run it.
const NOT_RUN: [&str; 10] =
    ["test", "tests", "__tests__", "fixtures", "example", "examples", "template", "templates", "assets", "references"];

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

pub fn is_for_tests(path: &str) -> bool {
    let is_test = |name: &str| name.starts_with("test_") || name.contains("_test.") || name.contains(".test.");
    path.split('/').any(|name| NOT_RUN.contains(&name) || is_test(name) || name == "conftest.py")
}

pub fn interpreter_of(path: &str, text: &str) -> Option<&'static str> {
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

/// The first part of a Python module's name.
pub fn top_of(module: &str) -> &str {
    module.split('.').next().unwrap_or_default()
}

/// The modules, with their dots, those of Python's own library included.
pub fn python_imports(script: &str) -> Vec<String> {
    let code = LONG_STRING.replace_all(script, "");
    let mut modules = Vec::new();
    for found in PYTHON_IMPORT.captures_iter(&code) {
        let list = found.get(1).or(found.get(2)).map_or("", |list| list.as_str());
        modules.extend(list.split(',').filter_map(|item| item.split_whitespace().next()).map(String::from));
    }
    modules
}

/// The packages, those of Node itself included.
pub fn node_imports(script: &str) -> Vec<String> {
    NODE_IMPORT.captures_iter(script).map(|found| found[1].to_owned()).collect()
}

/// The names by which an error would call what the script at `path` imports. A test or an example imports nothing.
pub fn imported_names(path: &str, script: &str) -> Vec<String> {
    match interpreter_of(path, script).filter(|_| !is_for_tests(path)) {
        Some("python") => python_imports(script).iter().map(|module| top_of(module).to_owned()).collect(),
        Some("node") => node_imports(script),
        _ => Vec::new(),
    }
}
