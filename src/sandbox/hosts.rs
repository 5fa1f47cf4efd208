//! Sets a host up in a trial's sandbox. What a host does to the skill's own files is in `experiment/host.rs`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Cell, Grant, Sandbox, SandboxKind, system_program};
use crate::experiment::host::Host;
use crate::process::Job;
use crate::process::programs::Python;
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::new_root;
use crate::util::tree::{File, Tree};

/// With any version after them, these are Python and the programs that start or fetch it.
const PYTHONS: [&str; 8] = ["python", "pypy", "pip", "pipx", "uv", "uvx", "conda", "ipython"];
const WASM_RUNTIMES: [&str; 7] = ["wasi-run", "wasmtime", "wasmer", "wasmedge", "wasm", "iwasm", "wazero"];
const LATIN_1: &str = "en_US.ISO-8859-1";

/// What it takes to set up the hosts of one run. The default can give only the standard one.
#[derive(Default)]
pub struct Hosts {
    old_python: Option<Python>,
    /// The compiled locale `LATIN_1`, if it is wanted and this machine can make it.
    locale: Option<Tree>,
    /// What stands in for each wanted host that cannot really be set up here.
    pub stand_ins: BTreeMap<Host, &'static str>,
}

impl Hosts {
    /// `old_python` is the program that the user gave.
    pub fn new(wanted: &[Host], sandbox: &Sandbox, old_python: Option<&Path>) -> Result<Self> {
        let mut hosts = Self::default();
        if wanted.contains(&Host::OldPython) {
            hosts.old_python = Some(find_old_python(sandbox, old_python)?);
        }
        if wanted.contains(&Host::NotUtf8) {
            hosts.locale = compile_locale(sandbox)?;
        }
        for &host in wanted {
            if let Some(stand_in) = hosts.stand_in(host, sandbox.kind) {
                hosts.stand_ins.insert(host, stand_in);
            }
        }
        Ok(hosts)
    }

    fn stand_in(&self, host: Host, kind: SandboxKind) -> Option<&'static str> {
        match host {
            Host::NoPython | Host::OldPython | Host::NoWasmRuntime if kind == SandboxKind::None => {
                Some("with no sandbox, programs are only taken off the path")
            }
            Host::ReadOnly if kind != SandboxKind::Bubblewrap => {
                Some("without bubblewrap only the permissions are taken away, and root ignores those")
            }
            Host::NotUtf8 if self.locale.is_none() => {
                Some("localedef cannot make Latin-1 here, so the locale is C, with Python's UTF-8 mode off")
            }
            Host::OtherProcessor => Some("each compiled program's header is changed to name another processor"),
            _ => None,
        }
    }

    /// What a run records of them, by name.
    pub fn conditions(&self) -> BTreeMap<String, String> {
        let mut conditions = BTreeMap::new();
        for (host, stand_in) in &self.stand_ins {
            conditions.insert(stand_in_condition(*host), stand_in.to_string());
        }
        conditions.extend(self.old_python.iter().map(|python| ("old python".into(), python.version_text())));
        conditions
    }

    /// The Python that is first on the path of `host`, where the standard host has `usual` there.
    pub fn python_on<'a>(&'a self, host: Host, usual: Option<&'a Python>) -> Option<&'a Python> {
        match host {
            Host::NoPython => None,
            Host::OldPython => self.old_python.as_ref(),
            _ => usual,
        }
    }

    /// Makes `cell` that host for all later commands. `skill_folders` are paths in its workspace, and must be filled.
    pub fn set_up(&self, host: Host, cell: &mut Cell, skill_folders: &[String]) -> Result<()> {
        match host {
            Host::NoPython | Host::OldPython => {
                let shown = self.python_on(host, None).cloned();
                take_away(cell, &PYTHONS, shown.as_ref().map(|python| python.program.as_path()))?;
                cell.change_grant(|grant| grant.python = shown);
            }
            Host::NoWasmRuntime => take_away(cell, &WASM_RUNTIMES, None)?,
            Host::ReadOnly if self.stand_ins.contains_key(&host) => {
                for folder in skill_folders {
                    forbid_writing(&cell.workspace_on_disk().join(folder))?;
                }
            }
            Host::ReadOnly => cell.change_grant(|grant| grant.read_only = skill_folders.to_vec()),
            Host::NotUtf8 => self.set_locale(cell)?,
            Host::Standard | Host::NoExecBits | Host::Crlf | Host::Spaces | Host::OtherProcessor => {}
        }
        Ok(())
    }

    fn set_locale(&self, cell: &mut Cell) -> Result<()> {
        let folder = cell.temporary().join(".locales");
        let folder_inside = folder.inside.display().to_string();
        let variables = match &self.locale {
            Some(files) => {
                files.write(&folder.outside.join(LATIN_1))?;
                [("LANG", LATIN_1), ("LC_ALL", LATIN_1), ("LOCPATH", folder_inside.as_str())]
            }
            None => [("LANG", "C"), ("LC_ALL", "C"), ("PYTHONUTF8", "0")],
        };
        cell.job.request.environment.extend(variables.map(|(name, value)| (name.into(), value.into())));
        Ok(())
    }
}

/// The name under which a run records what stood in for a host.
pub fn stand_in_condition(host: Host) -> String {
    format!("stand-in for the host {host}")
}

fn find_old_python(sandbox: &Sandbox, program: Option<&Path>) -> Result<Python> {
    let Some(program) = program else {
        return Err(Error::input("the host old-python needs an older Python; give one with --old-python PROGRAM"));
    };
    let refuse = |problem: String| Error::input(format!("--old-python: {problem}; give an older Python 3"));
    let old = sandbox.programs.describe_python(&program.to_string_lossy()).map_err(refuse)?;
    match &sandbox.python {
        Some(usual) if usual.version <= old.version => {
            Err(refuse(format!("it is {}, and trials have {} anyway", old.version_text(), usual.version_text())))
        }
        _ => Ok(old),
    }
}

/// `None` if this machine lacks `localedef` or the sources of locales.
fn compile_locale(sandbox: &Sandbox) -> Result<Option<Tree>> {
    let Some(localedef) = system_program("localedef") else { return Ok(None) };
    let scratch = new_root(&std::env::temp_dir())?;
    let folder = scratch.path().join(LATIN_1);
    let mut job = Job::new(localedef).args(["-i", "en_US", "-f", "ISO-8859-1"]).arg(&folder);
    job.request.environment.insert("PATH".into(), sandbox.search_path.clone());
    if !sandbox.programs.run(&job, b"")?.has_succeeded() {
        return Ok(None);
    }
    let mut files = Tree::default();
    for entry in WalkDir::new(&folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let within = entry.path().strip_prefix(&folder).unwrap_or(entry.path());
        files.insert(within.display().to_string(), File::read(entry.path())?);
    }
    Ok(Some(files))
}

/// Hides the programs of these `names`, but for the one at `spared`.
///
/// A shell says "Permission denied" of a file that is hidden. So each folder on the path that has one gives way to a
/// folder of links to its other programs, and the shell says what it would on such a host: "command not found".
fn take_away(cell: &mut Cell, names: &[&str], spared: Option<&Path>) -> Result<()> {
    let is_unwanted = |path: &Path| path.file_name().is_some_and(|name| is_one_of(&name.to_string_lossy(), names));
    let spared = spared.and_then(|path| path.canonicalize().ok());
    let mut hidden = Vec::new();
    let mut search_path = Vec::new();
    for (number, folder) in cell.job.request.environment["PATH"].split(':').map(Path::new).enumerate() {
        let programs = programs_in(cell, folder);
        // The workspace's own folder holds only what the host is to have.
        if folder.starts_with(cell.workspace()) || !programs.iter().any(|program| is_unwanted(program)) {
            search_path.push(folder.display().to_string());
            continue;
        }
        let links = cell.temporary().join(&format!(".path/{number}"));
        fs::create_dir_all(&links.outside).cannot("create", &links.outside)?;
        for program in programs {
            let name = program.file_name().unwrap_or_default();
            if is_unwanted(&program) {
                // A link may lead to a program that serves under many names.
                hidden.extend(program.canonicalize().ok().filter(|real| is_unwanted(real)));
            } else {
                symlink(folder.join(name), links.outside.join(name)).cannot("write to", &links.outside)?;
            }
        }
        search_path.push(links.inside.display().to_string());
    }
    hidden.extend(cell.usual_python().filter(|real| is_unwanted(real)));
    hidden.retain(|path| Some(path) != spared.as_ref());
    cell.job.request.environment.insert("PATH".into(), search_path.join(":"));
    cell.change_grant(|grant: &mut Grant| grant.hidden = hidden);
    Ok(())
}

/// The paths on this machine of what a trial finds in `folder`.
fn programs_in(cell: &Cell, folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(cell.on_disk(folder)).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Whether `name` is one of `names`, with or without a version after it.
fn is_one_of(name: &str, names: &[&str]) -> bool {
    let is_version = |rest: &str| rest.is_empty() || rest.starts_with(|first: char| first.is_ascii_digit());
    names.iter().any(|start| name.strip_prefix(start).is_some_and(is_version))
}

fn forbid_writing(folder: &Path) -> Result<()> {
    for entry in WalkDir::new(folder).into_iter().flatten().filter(|entry| !entry.path_is_symlink()) {
        let path = entry.path();
        let mode = path.metadata().cannot("read", path)?.permissions().mode();
        fs::set_permissions(path, fs::Permissions::from_mode(mode & !0o222)).cannot("change", path)?;
    }
    Ok(())
}
