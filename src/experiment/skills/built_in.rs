//! The ten skills, made from one source for each operation so that they differ only in how to run.

use std::collections::BTreeSet;

use minijinja::context;

use super::Skill;
use super::packaging::Prose;
use crate::contract::Operation;
use crate::experiment::variant::Packaging;
use crate::process::programs::Programs;
use crate::util::error::Result;
use crate::util::template::render;
use crate::util::tree::File;

/// Everything that belongs to one operation.
pub struct BuiltInSkill {
    pub name: &'static str,
    pub description: &'static str,
    rules: &'static str,
    example: &'static str,
    python: &'static str,
    module: &'static [u8],
}

macro_rules! source {
    ($operation:literal, $description:literal) => {
        BuiltInSkill {
            name: concat!($operation, "-tasks"),
            description: $description,
            rules: include_str!(concat!("../../../templates/skill/", $operation, "-rules.md")),
            example: include_str!(concat!("../../../templates/skill/", $operation, "-example.md")),
            python: include_str!(concat!("../../../runners/python/", $operation, ".py")),
            module: include_bytes!(concat!("../../../skills/wasm/", $operation, "-tasks/bin/", $operation, ".wasm")),
        }
    };
}

static NORMALIZE: BuiltInSkill = source!(
    "normalize",
    "Normalizes a JSON array of task records by trimming text, mapping status labels, ordering keys and sorting \
     by id. Use when asked to normalize, clean up or standardize task records."
);
static TOPOSORT: BuiltInSkill = source!(
    "toposort",
    "Orders a JSON array of tasks so that each comes after its dependencies, with a fixed tie-break. Use when \
     asked for a dependency order, execution order or topological sort of tasks."
);

pub fn source(operation: Operation) -> &'static BuiltInSkill {
    match operation {
        Operation::Normalize => &NORMALIZE,
        Operation::Toposort => &TOPOSORT,
    }
}

impl BuiltInSkill {
    /// The contract's text, as every skill and the `in-prompt` baseline carry it.
    pub fn contract_text(&self) -> String {
        let values = context! { rules => self.rules.trim_end(), example => self.example.trim_end() };
        render(include_str!("../../../templates/skill/rules.md"), values)
    }

    /// One whole Python program: the shared part, then the operation, with their imports merged.
    pub fn program(&self) -> String {
        let shared = include_str!("../../../runners/python/contract.py");
        let (docstring, shared) = shared.split_once('\n').unwrap_or_default();
        let is_import = |line: &&str| line.starts_with("import ") || line.starts_with("from ");
        let lines = || shared.lines().chain(self.python.lines());
        let imports: BTreeSet<_> = lines()
            .filter(is_import)
            .filter(|line| !line.starts_with("from contract ") && !line.starts_with("from __future__ "))
            .map(|line| (line.starts_with("from "), line))
            .collect();
        let imports: Vec<_> = imports.into_iter().map(|(_, line)| line).collect();
        let body = |text: &'static str| {
            text.lines().skip_while(|line| line.is_empty() || is_import(line)).collect::<Vec<_>>().join("\n")
        };
        let (imports, shared, own) = (imports.join("\n"), body(shared), body(self.python));
        format!("{docstring}\n\nfrom __future__ import annotations\n\n{imports}\n\n{shared}\n\n\n{own}\n")
    }
}

/// The skill of a packaging. Only `compiled-binary` can fail: its program is read from beside this one.
pub fn skill(operation: Operation, mode: Packaging, programs: &Programs) -> Result<Skill> {
    let source = source(operation);
    let program = match mode {
        Packaging::DocOnly => None,
        Packaging::InlineCode | Packaging::Script => Some(File::plain(source.program())),
        Packaging::CompiledBinary => Some(File::read(&programs.companion(&format!("skillgauge-{operation}"))?)?),
        Packaging::Wasm => Some(File { bytes: source.module.into(), executable: false }),
    };
    let path = mode.program_path(operation).or(Packaging::Script.program_path(operation));
    let front_matter = format!("name: {}\ndescription: {}", source.name, source.description);
    let prose = Prose { front_matter, title: source.name.into(), rules: source.contract_text() };
    let files = prose.package(mode, path.zip(program));
    Ok(Skill { name: source.name.to_owned(), description: source.description.to_owned(), files })
}
