//! The one policy on what is left out. Everything else is copied as it is, with its mode, be it a file, a link or an
//! empty folder. `docs/internals/trials.md` has the same rules as a table.

use std::fs::FileType;
use std::path::Path;

use super::{credentials, history, results};
use crate::experiment::names::{BIN_FOLDER, EVALS_FOLDER, GIT_FOLDER, HARNESS_FOLDER, SKILLS_FOLDER};

/// Tools write these by themselves, so they would change a hash for no reason.
const LITTER: [&str; 2] = ["__pycache__", ".DS_Store"];
/// An agent's tools write these as it works. An author's may be there on purpose.
const CACHES: [&str; 3] = [".pytest_cache", ".mypy_cache", ".ruff_cache"];
const ENVIRONMENT_FILE: &str = "pyvenv.cfg";
/// What venv, virtualenv, uv and pip put in a virtual environment.
const ENVIRONMENT_PARTS: [&str; 14] = [
    ENVIRONMENT_FILE,
    "bin",
    "etc",
    "include",
    "lib",
    "lib64",
    "man",
    "share",
    "Include",
    "Lib",
    "Scripts",
    "CACHEDIR.TAG",
    ".gitignore",
    ".lock",
];
const PACKAGES: &str = "node_modules";
/// Where builds put what they make, which is kept only after an agent's other files.
const BUILD_FOLDERS: [&str; 9] =
    ["build", "dist", "target", "coverage", "vendor", PACKAGES, ".cache", ".gradle", ".next"];
/// opencode installs a package of its own beside the skills, and so only in the arms that have one.
const CLIENT_FILES: [&str; 5] = [
    ".opencode/.gitignore",
    ".opencode/bun.lock",
    ".opencode/node_modules",
    ".opencode/package-lock.json",
    ".opencode/package.json",
];

/// What a folder is, which decides what is left out of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Skill,
    /// A case's `fixture`, or a folder among its `files`.
    Fixture,
    /// The commit that a case's `repository` names.
    Repository,
    /// Hidden tests, a solution, or finished work to draft from. No measured agent gets it.
    Answers,
    /// A workspace whose agent has ended.
    Outputs,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Suite,
    OldSuite,
    Cases,
    Results,
    ForRuns,
    Credentials,
    History,
    HistoryElsewhere,
    WorkTrees,
    Environment,
    Packages,
    Litter,
    Harness,
    Client,
    Special,
    LinkToLeftOut,
    LinkOut,
}

impl Reason {
    /// The reason as a note gives it.
    pub fn words(self) -> &'static str {
        match self {
            Self::Suite => "the suite",
            Self::OldSuite => "a copy of the suite",
            Self::Cases => "the cases",
            Self::Results => "earlier results",
            Self::ForRuns => "an empty folder for runs",
            Self::Credentials => "may hold credentials; a case can list a file under `files`",
            Self::History => "Git history",
            Self::HistoryElsewhere => "Git history that is kept in another folder; use a full clone",
            Self::WorkTrees => "the way to your other work trees",
            Self::Environment => "a virtual environment",
            Self::Packages => "installed packages",
            Self::Litter => "a cache",
            Self::Harness => "a name that skillgauge uses",
            Self::Client => "the agent's CLI writes it",
            Self::Special => "not a file, a folder or a link",
            Self::LinkToLeftOut => "a link to what is left out",
            Self::LinkOut => "a link that leads out",
        }
    }
}

/// A file, link or folder on the disk.
pub struct Entry<'a> {
    /// The folder that is being read.
    pub root: &'a Path,
    pub path: &'a Path,
    /// Its path within `root`.
    pub relative: &'a str,
    pub kind: FileType,
}

impl Entry<'_> {
    pub fn name(&self) -> &str {
        self.relative.rsplit('/').next().unwrap_or_default()
    }

    /// Whether it is a folder that has something of this name.
    pub fn holds(&self, name: &str) -> bool {
        self.kind.is_dir() && self.path.join(name).symlink_metadata().is_ok()
    }
}

impl Origin {
    /// Why `entry` is left out, with all that it holds, if it is.
    pub fn leaves_out(self, entry: &Entry) -> Option<Reason> {
        let name = entry.name();
        if !entry.kind.is_file() && !entry.kind.is_dir() && !entry.kind.is_symlink() {
            return Some(Reason::Special);
        }
        if self == Self::Fixture
            && let Some((above, _)) = entry.relative.rsplit_once('/')
            && history::is_in_history(above)
        {
            return history::lists_work_trees(entry).then_some(Reason::WorkTrees);
        }
        if is_litter(name) {
            return Some(Reason::Litter);
        }
        if name == GIT_FOLDER {
            // A skill's history holds its suite, and a repository's the commits that solve the case.
            if self != Self::Fixture {
                return Some(Reason::History);
            }
            return history::is_elsewhere(entry).then_some(Reason::HistoryElsewhere);
        }
        // Its scripts and links name the place and the Python with which it was made.
        if is_environment(entry) || (self == Self::Skill && name == ".venv") {
            return Some(Reason::Environment);
        }
        match self {
            Self::Skill => left_out_of_skill(entry),
            Self::Fixture if results::is_results(entry) => Some(Reason::Results),
            Self::Fixture if credentials::is_ignored_in_fixture(entry) => Some(Reason::Credentials),
            Self::Repository if results::is_results(entry) => Some(Reason::Results),
            // Nobody can rename what a pinned commit holds.
            Self::Repository if entry.relative == HARNESS_FOLDER => Some(Reason::Harness),
            Self::Outputs => left_out_of_outputs(entry),
            Self::Fixture | Self::Repository | Self::Answers => None,
        }
    }

    /// Why a file is left out for what it says, if it is.
    pub(super) fn leaves_out_content(self, bytes: &[u8]) -> Option<Reason> {
        let is_given = matches!(self, Self::Skill | Self::Fixture | Self::Repository);
        (is_given && results::is_report(bytes)).then_some(Reason::Results)
    }
}

/// Whether it is a virtual environment. After `python -m venv .` in a project, only the environment's parts are.
fn is_environment(entry: &Entry) -> bool {
    let is_part = |name: &std::ffi::OsStr| ENVIRONMENT_PARTS.iter().any(|part| name == *part);
    if entry.holds(ENVIRONMENT_FILE) {
        return entry.path.read_dir().into_iter().flatten().flatten().all(|child| is_part(&child.file_name()));
    }
    let is_below_the_top = entry.relative.contains('/');
    is_below_the_top && is_part(entry.name().as_ref()) && entry.path.with_file_name(ENVIRONMENT_FILE).exists()
}

fn left_out_of_skill(entry: &Entry) -> Option<Reason> {
    if entry.relative == EVALS_FOLDER {
        Some(Reason::Suite)
    } else if results::is_old_suite(entry) {
        Some(Reason::OldSuite)
    } else if results::is_results(entry) || results::is_named_as_results(entry) {
        Some(Reason::Results)
    } else if credentials::is_private_in_skill(entry) {
        Some(Reason::Credentials)
    } else {
        None
    }
}

fn left_out_of_outputs(entry: &Entry) -> Option<Reason> {
    if is_harness_own(entry.relative, entry.kind) {
        Some(Reason::Harness)
    } else if CLIENT_FILES.contains(&entry.relative) {
        Some(Reason::Client)
    } else if CACHES.contains(&entry.name()) {
        Some(Reason::Litter)
    } else if entry.name() == PACKAGES {
        Some(Reason::Packages)
    } else {
        None
    }
}

/// Whether a path in a workspace is the harness's. An agent may put work of its own in the same folder.
pub fn is_harness_own(relative: &str, kind: FileType) -> bool {
    if relative == HARNESS_FOLDER || relative == SKILLS_FOLDER {
        return !kind.is_dir();
    }
    relative == BIN_FOLDER
}

pub fn is_litter(name: &str) -> bool {
    LITTER.contains(&name)
}

/// Whether a folder of this name holds what others wrote, so that no skill of the user's is in it.
pub fn is_from_others(name: &str) -> bool {
    name == GIT_FOLDER || name == PACKAGES
}

pub fn is_build_product(path: &Path) -> bool {
    path.parent().into_iter().flatten().any(|folder| BUILD_FOLDERS.iter().any(|name| folder == *name))
}
