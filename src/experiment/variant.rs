//! The ways in which an operation's logic can reach an agent.

use crate::util::named::named_enum;

named_enum! {
    /// Listed from the most portable packaging to the least, then an author's skill as it is, then the baselines.
    pub enum Mode {
        DocOnly,
        InlineCode,
        Script,
        CompiledBinary,
        Wasm,
        Skill,
        /// An older version of that skill.
        Previous,
        InPrompt,
        None,
    }
}

impl Mode {
    /// What a command has before the path of this mode's program.
    pub(crate) fn runner(self) -> &'static str {
        match self {
            Self::Script => "python3 ",
            Self::Wasm => "wasi-run ",
            _ => "",
        }
    }

    /// The modes that say where a skill keeps its logic.
    pub const PACKAGINGS: [Self; 5] = [Self::DocOnly, Self::InlineCode, Self::Script, Self::CompiledBinary, Self::Wasm];

    pub fn is_packaging(self) -> bool {
        Self::PACKAGINGS.contains(&self)
    }

    /// The others are baselines.
    pub fn has_skill(self) -> bool {
        !matches!(self, Self::InPrompt | Self::None)
    }

    /// Where in its skill's folder this mode keeps the program for a built-in `operation`.
    pub fn program_path(self, operation: impl std::fmt::Display) -> Option<String> {
        match self {
            Self::Script => Some(format!("scripts/{operation}.py")),
            Self::CompiledBinary => Some(format!("bin/{operation}")),
            Self::Wasm => Some(format!("bin/{operation}.wasm")),
            _ => None,
        }
    }
}
