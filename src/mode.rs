//! The ways in which an operation's logic can reach an agent.

use crate::named::named_enum;

named_enum! {
    /// Listed from the most portable packaging to the least, then the baselines.
    pub enum Mode {
        DocOnly = "doc-only",
        InlineCode = "inline-code",
        Script = "script",
        CompiledBinary = "compiled-binary",
        Wasm = "wasm",
        InPrompt = "in-prompt",
        None = "none",
    }
}

impl Mode {
    /// The modes that are skills. The others are baselines.
    pub const PACKAGINGS: [Self; 5] = [Self::DocOnly, Self::InlineCode, Self::Script, Self::CompiledBinary, Self::Wasm];

    pub fn is_packaging(self) -> bool {
        Self::PACKAGINGS.contains(&self)
    }

    /// Where in its skill's folder this mode keeps the program for `operation`.
    pub fn program_path(self, operation: impl std::fmt::Display) -> Option<String> {
        match self {
            Self::Script => Some(format!("scripts/{operation}.py")),
            Self::CompiledBinary => Some(format!("bin/{operation}")),
            Self::Wasm => Some(format!("bin/{operation}.wasm")),
            _ => None,
        }
    }
}
