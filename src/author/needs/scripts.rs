//! The packages that a skill's scripts import, and the programs that they start.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::names::{debian_package, is_in_node, is_in_python, known_package};
use super::{Kind, Need};
use crate::experiment::skills::imports::{interpreter_of, is_for_tests, node_imports, python_imports, top_of};
use crate::experiment::skills::{is_program, module_names};
use crate::util::encoding::decode;
use crate::util::pattern::pattern;
use crate::util::tree::Tree;

/// The first word of a list or of a call, as in `run(["ffmpeg", …])` and `which("ffmpeg")`.
static STARTED_BY_CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:(?:run|Popen|call|check_output|cmd *=|command *=|return)\(?\s*\[\s*|(?:which|system|spawn|spawnSync|execSync|execFile|execFileSync)\(\s*)f?['"`]([\w.+-]+)[ '"`]"#,
    )
});
static STARTED_BY_SHELL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)(?:^[ \t]*|\| *|&& *|\$\( *|\bcommand -v +|\bwhich +)([\w.+-]+)(?:[ \t]|\r?$)"));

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
                let of_others = modules
                    .iter()
                    .filter(|module| !own_modules.contains(top_of(module)) && !is_in_python(top_of(module)));
                needs.extend(of_others.map(|module| python_need(module, path)));
            }
            "node" => {
                let packages = node_imports(&text).into_iter();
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

/// Several packages can share the first part of a module's name, as Google's and Azure's do.
fn python_need(module: &str, file: &str) -> Need {
    let two_parts = module.splitn(3, '.').take(2).collect::<Vec<_>>().join(".");
    let module = if known_package(&two_parts).is_some() { &two_parts } else { top_of(module) };
    Need { module: Some(module.into()), ..Need::new(Kind::Python, known_package(module).unwrap_or(module), file) }
}
