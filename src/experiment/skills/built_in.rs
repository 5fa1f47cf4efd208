//! The ten skills, made from one source for each operation so that they differ only in how to run.

use std::collections::BTreeSet;

use minijinja::context;

use super::Skill;
use super::packaging::{Prose, Wording};
use crate::contract::Operation;
use crate::experiment::variant::Packaging;
use crate::process::programs::Programs;
use crate::util::error::Result;
use crate::util::template::render;
use crate::util::tree::{File, Mode};

/// Everything that belongs to one operation.
pub struct BuiltInSkill {
    pub name: &'static str,
    pub description: &'static str,
    rules: &'static str,
    example: &'static str,
    python: &'static str,
    module: &'static [u8],
}

macro_rules! built_in_skill {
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

static NORMALIZE: BuiltInSkill = built_in_skill!(
    "normalize",
    "Normalizes a JSON array of task records by trimming text, mapping status labels, ordering keys and sorting \
     by id. Use when asked to normalize, clean up or standardize task records."
);
static TOPOSORT: BuiltInSkill = built_in_skill!(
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
        let shared_file = include_str!("../../../runners/python/contract.py");
        let (docstring, shared) = shared_file.split_once('\n').unwrap_or_default();
        let imports = merged_imports([shared, self.python]);
        let shared_code = after_imports(shared);
        let operation_code = after_imports(self.python);
        format!(
            "{docstring}\n\nfrom __future__ import annotations\n\n{imports}\n\n{shared_code}\n\n\n{operation_code}\n"
        )
    }
}

/// The imports that the two files need once they are one: the `import` lines in order, then the `from` lines.
fn merged_imports(files: [&str; 2]) -> String {
    let mut import_lines = BTreeSet::new();
    let mut from_lines = BTreeSet::new();
    for line in files.into_iter().flat_map(str::lines) {
        if line.starts_with("from contract ") || line.starts_with("from __future__ ") {
            continue;
        }
        if line.starts_with("import ") {
            import_lines.insert(line);
        } else if line.starts_with("from ") {
            from_lines.insert(line);
        }
    }
    let lines: Vec<&str> = import_lines.into_iter().chain(from_lines).collect();
    lines.join("\n")
}

fn after_imports(python: &str) -> String {
    let is_preamble = |line: &&str| line.is_empty() || line.starts_with("import ") || line.starts_with("from ");
    let lines: Vec<&str> = python.lines().skip_while(is_preamble).collect();
    lines.join("\n")
}

/// The skill of a packaging. Only `compiled-binary` can fail: its program is read from beside this one.
pub fn skill(operation: Operation, packaging: Packaging, wording: Wording, programs: &Programs) -> Result<Skill> {
    let built_in = source(operation);
    let program = match packaging {
        Packaging::DocOnly => None,
        Packaging::InlineCode | Packaging::Script => Some(File::plain(built_in.program())),
        Packaging::CompiledBinary => Some(File::read(&programs.companion(&format!("skillgauge-{operation}"))?)?),
        Packaging::Wasm => Some(File { bytes: built_in.module.into(), mode: Mode::PLAIN }),
    };
    // `inline-code` ships no program, and calls its code by the script's name.
    let path = packaging.program_path(operation).or(Packaging::Script.program_path(operation));
    let front_matter = format!("name: {}\ndescription: {}", built_in.name, built_in.description);
    let prose = Prose { front_matter, title: built_in.name.into(), rules: built_in.contract_text() };
    let files = prose.package(packaging, path.zip(program), wording);
    Ok(Skill { name: built_in.name.to_owned(), description: built_in.description.to_owned(), files })
}
