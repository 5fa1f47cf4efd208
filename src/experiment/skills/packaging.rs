//! The one template that turns prose and a program into a packaging, for our skills and for authors'.

use minijinja::context;

use crate::experiment::names::SKILL_FILE;
use crate::experiment::variant::Packaging;
use crate::util::template::render;
use crate::util::tree::{File, Tree};

/// The heading of the only section in which packagings differ.
pub const HOW_TO_RUN: &str = "How to run";

/// What every packaging of a skill says.
pub struct Prose {
    /// Without its `---` lines.
    pub front_matter: String,
    pub title: String,
    pub rules: String,
}

impl Prose {
    /// SKILL.md and the program, which is given with its path in the skill. `inline-code` takes the script's.
    pub fn package(&self, mode: Packaging, program: Option<(String, File)>) -> Tree {
        let how_to_run = match &program {
            None => render(include_str!("../../../templates/skill/run-doc-only.md"), context! {}),
            Some((path, script)) if mode == Packaging::InlineCode => {
                let script = String::from_utf8_lossy(&script.bytes).replace("\r\n", "\n");
                let longest = script.split(|character| character != '`').map(str::len).max().unwrap_or(0);
                let values = context! {
                    file => path.rsplit('/').next(),
                    fence => "`".repeat(longest.max(2) + 1),
                    program => script.trim_start_matches('\u{FEFF}').trim_end(),
                };
                render(include_str!("../../../templates/skill/run-inline-code.md"), values)
            }
            Some((path, _)) => {
                let runner = mode.runner();
                render(include_str!("../../../templates/skill/run-program.md"), context! { path, runner })
            }
        };
        let Self { front_matter, title, rules } = self;
        let values = context! { front_matter, title, how_to_run, rules };
        let text = render(include_str!("../../../templates/skill/SKILL.md"), values) + "\n";
        let shipped = program.filter(|_| mode != Packaging::InlineCode);
        let shipped =
            shipped.map(|(path, file)| (path, File { executable: mode == Packaging::CompiledBinary, ..file }));
        shipped.into_iter().chain([(SKILL_FILE.to_owned(), File::plain(text))]).collect()
    }
}
