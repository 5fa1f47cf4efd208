//! The one template that turns prose and a program into a packaging, for our skills and for authors'.

use minijinja::context;

use super::markdown::fence_around;
use crate::experiment::names::SKILL_FILE;
use crate::experiment::variant::Packaging;
use crate::util::named::named_enum;
use crate::util::template::render;
use crate::util::tree::{File, Mode, Tree};

/// The heading of the only section in which packagings differ.
pub const HOW_TO_RUN: &str = "How to run";

named_enum! {
    /// The editions of the template. A run goes on with the one that it started with, and `pack` accepts either.
    #[derive(Default)]
    pub enum Wording {
        /// Its command fails where the path has a space, or the program has lost its executable bit.
        #[default]
        First,
        Second,
    }
}

impl Wording {
    pub const LATEST: Self = Self::Second;

    pub fn is_first(&self) -> bool {
        *self == Self::First
    }

    fn how_to_run_a_program(self) -> &'static str {
        match self {
            Self::First => include_str!("../../../templates/skill/run-program-first.md"),
            Self::Second => include_str!("../../../templates/skill/run-program.md"),
        }
    }
}

/// What every packaging of a skill says.
pub struct Prose {
    /// The YAML, without its `---` lines.
    pub front_matter: String,
    pub title: String,
    pub rules: String,
}

impl Prose {
    /// SKILL.md and the program, which is given with its path in the skill. `inline-code` takes the script's.
    pub fn package(&self, packaging: Packaging, program: Option<(String, File)>, wording: Wording) -> Tree {
        let mut files = Tree::default();
        let how_to_run = match program {
            None => render(include_str!("../../../templates/skill/run-doc-only.md"), context! {}),
            Some((path, script)) if packaging == Packaging::InlineCode => how_to_run_inline(&path, &script),
            Some((path, file)) => {
                let values = context! { path, runner => packaging.runner() };
                files.insert(path, File { mode: Mode::usual(packaging == Packaging::CompiledBinary), ..file });
                render(wording.how_to_run_a_program(), values)
            }
        };
        let Self { front_matter, title, rules } = self;
        let values = context! { front_matter, title, how_to_run, rules };
        let text = render(include_str!("../../../templates/skill/SKILL.md"), values) + "\n";
        files.insert(SKILL_FILE.to_owned(), File::plain(text));
        files
    }
}

/// Whether the template wrote how to run a program into `page`, in any wording.
pub fn is_from_template(page: &str) -> bool {
    page.contains("Its output is the result, ready as it is.")
}

/// The instructions of `inline-code`, which hold the script itself.
fn how_to_run_inline(path: &str, script: &File) -> String {
    let script = String::from_utf8_lossy(&script.bytes).replace("\r\n", "\n");
    let values = context! {
        file => path.rsplit('/').next(),
        fence => fence_around(&script),
        program => script.trim_start_matches('\u{FEFF}').trim_end(),
    };
    render(include_str!("../../../templates/skill/run-inline-code.md"), values)
}
