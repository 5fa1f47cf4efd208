//! The walls round a trial. `docs/sandbox.md` says what each kind guarantees.

mod bubblewrap;
mod cell;
mod landlock;
mod mounts;
mod view;

use std::path::PathBuf;

use crate::process::programs::{Programs, Python};
use crate::util::error::{Error, Result};
use crate::util::files::new_root;
use crate::util::named::named_enum;
pub use cell::{Cell, Grant};
use view::View;

named_enum! {
    /// The kinds of sandbox, from the most preferred to the least.
    pub enum SandboxKind {
        Bubblewrap,
        Landlock,
        None,
    }
}

pub struct Sandbox {
    pub kind: SandboxKind,
    view: View,
    bash: PathBuf,
    programs: Programs,
}

impl Sandbox {
    /// The wanted kind, or else the best that works here. `none` is used only when it is asked for.
    ///
    /// `secrets` are paths that stay hidden even if they lie in a system folder.
    pub fn choose(
        wanted: Option<SandboxKind>,
        python: Option<&Python>,
        secrets: &[PathBuf],
        programs: &Programs,
    ) -> Result<Self> {
        let candidates = match wanted {
            Some(kind) => vec![kind],
            None => vec![SandboxKind::Bubblewrap, SandboxKind::Landlock],
        };
        let mut problems = Vec::new();
        for kind in candidates {
            match Self::try_kind(kind, python, secrets, programs) {
                Ok(sandbox) => return Ok(sandbox),
                Err(error) => problems.push(format!("{kind}: {error}")),
            }
        }
        let remedy = if cfg!(target_os = "linux") { "Install bubblewrap" } else { "Use Linux" };
        Err(Error::environment(format!(
            "no sandbox works here ({}). {remedy}, or pass --sandbox none to let agents run commands as you",
            problems.join("; ")
        )))
    }

    /// A sandbox of this kind, which has just been seen to start a command.
    pub fn try_kind(
        kind: SandboxKind,
        python: Option<&Python>,
        secrets: &[PathBuf],
        programs: &Programs,
    ) -> Result<Self> {
        if kind != SandboxKind::None && !cfg!(target_os = "linux") {
            return Err(Error::environment("it needs Linux"));
        }
        let Some(bash) = view::system_program("bash") else {
            return Err(Error::environment("bash is not in a system folder; install it"));
        };
        let sandbox = Self { kind, view: View::new(python, secrets, programs), bash, programs: programs.clone() };
        let root = new_root(&std::env::temp_dir())?;
        sandbox.cell(root.path(), "probe", Grant::default())?.shell("true", 30.0)?;
        Ok(sandbox)
    }
}
