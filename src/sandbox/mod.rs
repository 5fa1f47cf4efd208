//! The walls round a trial. `docs/internals/trials.md` says what each kind guarantees.

mod bubblewrap;
mod cell;
mod disk;
mod door;
pub mod environment;
mod etc;
mod gate;
mod grant;
mod hosts;
mod landlock;
mod loader;
mod mounts;
mod servers;
mod starters;
mod view;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::process::programs::{Programs, Python};
use crate::process::{End, Finished};
use crate::util::error::{Error, Result};
use crate::util::files::new_root;
use crate::util::named::named_enum;
pub use cell::Cell;
use disk::Disk;
pub use door::Door;
use etc::Settings;
pub use grant::{Grant, Image, Prefix};
pub use hosts::{Hosts, stand_in_condition};
use landlock::{Landlock, Shortcoming};
pub use view::system_program;
use view::{SYSTEM_PATH, View};

const PROBE_SECONDS: f64 = 30.0;

named_enum! {
    /// The kinds of sandbox, from the most preferred to the least.
    pub enum SandboxKind {
        Bubblewrap,
        Landlock,
        None,
    }
}

/// A kind of sandbox, with what has been found out about it on this machine.
enum Walling {
    Bubblewrap,
    Landlock(Landlock),
    None,
}

pub struct Sandbox {
    pub kind: SandboxKind,
    /// Why each better kind does not work here, with the remedy.
    pub passed_over: Vec<String>,
    walling: Walling,
    view: View,
    settings: Settings,
    /// A command's `PATH`, after its workspace's own folder.
    search_path: String,
    /// The Python that trials have, unless they have one of their own.
    python: Option<Python>,
    bash: PathBuf,
    programs: Programs,
    disk: Disk,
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
                Ok(sandbox) => return Ok(Self { passed_over: problems, ..sandbox }),
                Err(error) => problems.push(format!("{kind}: {error}")),
            }
        }
        let remedy = if cfg!(target_os = "linux") { "Mend that" } else { "Use Linux" };
        Err(Error::environment(format!(
            "no sandbox works here.\n  {}\n{remedy}, or pass --sandbox none to let agents run commands as you",
            problems.join("\n  ")
        )))
    }

    /// A sandbox of this kind, which has just been seen to run a command.
    pub fn try_kind(
        kind: SandboxKind,
        python: Option<&Python>,
        secrets: &[PathBuf],
        programs: &Programs,
    ) -> Result<Self> {
        if kind != SandboxKind::None && !cfg!(target_os = "linux") {
            return Err(Error::environment("it needs Linux"));
        }
        let Some(bash) = system_program("bash") else {
            return Err(Error::environment("bash is not in a system folder; install it"));
        };
        let mut view = View::new(python, secrets, programs);
        for folder in etc::LARGE_FOLDERS {
            view.show(Path::new(folder));
        }
        for file in etc::CREDENTIALS_ELSEWHERE {
            view.hide(Path::new(file));
        }
        let mut sandbox = Self {
            kind,
            passed_over: Vec::new(),
            walling: Walling::None,
            search_path: search_path(python, &view),
            python: python.cloned(),
            view,
            settings: Settings::default(),
            bash,
            programs: programs.clone(),
            disk: Disk::default(),
        };
        match kind {
            SandboxKind::Bubblewrap => sandbox.use_bubblewrap()?,
            SandboxKind::Landlock => sandbox.use_landlock()?,
            SandboxKind::None => drop(sandbox.probe("true")?),
        }
        Ok(sandbox)
    }

    fn use_bubblewrap(&mut self) -> Result<()> {
        bubblewrap::find()?;
        self.walling = Walling::Bubblewrap;
        self.probe("true").map_err(bubblewrap::with_remedy)?;
        // The probe needs none of them, and would have had to wait for a copy of its own.
        self.settings = Settings::find();
        Ok(())
    }

    fn use_landlock(&mut self) -> Result<()> {
        self.settings = Settings::find();
        for path in &self.settings.private {
            self.view.hide(path);
        }
        for place in &self.settings.places {
            self.view.show(place);
        }
        let mut landlock = Landlock::find()?;
        self.walling = Walling::Landlock(landlock);
        landlock.has_broker = self.probe("echo true > program; chmod +x program; ./program")?.end == End::Exit(0);
        self.walling = Walling::Landlock(landlock);
        Ok(())
    }

    fn probe(&self, command: &str) -> Result<Finished> {
        self.probe_in(&std::env::temp_dir(), Grant::default(), command)
    }

    /// Runs one short command in an empty workspace, which is made in `scratch`.
    pub fn probe_in(&self, scratch: &Path, grant: Grant, command: &str) -> Result<Finished> {
        let root = new_root(scratch)?;
        self.cell(root.path(), "probe", grant)?.shell(command, PROBE_SECONDS)
    }

    /// What a run records of it beyond its kind, because a result can depend on that.
    pub fn facts(&self) -> BTreeMap<String, String> {
        let names: Vec<_> = self.cannot_allow().iter().map(|shortcoming| shortcoming.name).collect();
        let lacks = if names.is_empty() { "nothing".to_owned() } else { names.join(", ") };
        BTreeMap::from([("sandbox lacks".to_owned(), lacks)])
    }

    /// Sentences on what ordinary programs cannot do in it, with the remedy.
    pub fn shortcomings(&self) -> Vec<String> {
        let effects: Vec<_> = self.cannot_allow().iter().map(|shortcoming| shortcoming.effect).collect();
        if effects.is_empty() {
            return Vec::new();
        }
        vec![format!(
            "Under Landlock a command cannot: {}. A trial that needs one of these fails through no fault of its \
             agent; bubblewrap allows them all.",
            effects.join("; ")
        )]
    }

    fn cannot_allow(&self) -> Vec<Shortcoming> {
        match self.walling {
            Walling::Landlock(landlock) => landlock.shortcomings(),
            Walling::Bubblewrap | Walling::None => Vec::new(),
        }
    }
}

/// The system's folders, after that of the programs which Python's environment has installed.
fn search_path(python: Option<&Python>, view: &View) -> String {
    let mut folders = SYSTEM_PATH.join(":");
    if let Some(environment) = python.and_then(|python| python.environment.as_ref())
        && view.shows(&environment.join("bin"))
    {
        folders = format!("{}:{folders}", environment.join("bin").display());
    }
    folders
}
