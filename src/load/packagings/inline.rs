//! Whether a script can be put inside SKILL.md.

use std::path::Path;

use super::programs::Program;
use super::{OrWhyNot, code_paths};
use crate::experiment::skills::Skill;
use crate::experiment::skills::markdown::code_blocks;
use crate::experiment::skills::packaging::Prose;

/// Refuses a script that would not work when it is cut out of SKILL.md and saved somewhere else.
pub fn check(script: &Program, skill: &Skill, prose: &Prose) -> OrWhyNot<()> {
    let path = &script.path;
    let text = String::from_utf8_lossy(&script.file.bytes);
    if let Some(module) = text.lines().flat_map(imported_modules).find(|module| is_bundled(module, path, skill)) {
        return Err(format!("{path} imports the skill's `{module}`; merge them into one file"));
    }
    if text.contains("__file__") {
        return Err(format!(
            "{path} uses `__file__` to find files, which a copy could not; put their data in the script"
        ));
    }
    if !code_blocks(&prose.rules, "python").is_empty() {
        return Err("the prose has a `python` block, and the program must be the only one; mark it as `text`".into());
    }
    Ok(())
}

/// The top-level modules that a line of Python imports.
fn imported_modules(line: &str) -> Vec<&str> {
    let list = match line.trim().split_once(' ') {
        Some(("from", rest)) if rest.contains(" import ") => rest.split(' ').next().unwrap_or_default(),
        Some(("import", rest)) => rest,
        _ => return Vec::new(),
    };
    let modules = list.split(',').filter_map(|name| name.trim().split([' ', '.']).next());
    modules.filter(|module| !module.is_empty()).collect()
}

/// Whether the skill has `module` beside the script, as a file or as a package.
fn is_bundled(module: &str, script_path: &str, skill: &Skill) -> bool {
    let package = Path::new(script_path).with_file_name(module);
    let file = package.with_extension("py");
    let mut other_code = code_paths(skill).filter(|path| *path != script_path).map(Path::new);
    other_code.any(|path| path == file || path.starts_with(&package))
}
