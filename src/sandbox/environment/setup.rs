//! Runs a suite's `setup` into a cached prefix, and lists what it installed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::cache::Entry;
use super::package_settings::{MACHINES_NPMRC, PackageSettings};
use super::{Builder, LONGEST_BUILD_SECONDS};
use crate::experiment::environment::Script;
use crate::process::End;
use crate::sandbox::mounts::Mount;
use crate::sandbox::{Cell, Grant, Image, Prefix, SandboxKind};
use crate::util::error::{Error, IoContext, Result};
use crate::util::files::{new_root, read_within};
use crate::util::hash::{digest, hex};
use crate::util::secret::Secrets;
use crate::util::text::clip;

/// Where bubblewrap shows the prefix. Its real path would tell an agent that it is being measured.
const INSIDE: &str = "/opt/dependencies";
const LARGEST_MANIFEST: u64 = 16 << 20;

/// Runs the command on standard input in the prefix. `$1` is the Python from which to make a virtual environment, and
/// the other arguments are the command's files, which no trial is to find there.
const SCRIPT: &str = r#"
IFS= read -r -d '' command; exec </dev/null 2>&1
mkdir -p bin node_modules || exit
if command -v "$1" >/dev/null; then
  "$1" -m venv .venv || { echo "Python could not make a virtual environment; on Debian, install python3-venv."; exit 1; }
fi
"$BASH" -e -c "$command" || exit
if compgen -G '.venv/lib/*/site-packages/__editable__*' >/dev/null; then
  echo "An editable package would point at files that no trial has; install it without -e."; exit 1
fi
shift; rm -f -- "$@"
find . -mindepth 1 -type d -empty -not -path './.venv/*' -not -path '*/node_modules/*' -delete
# What `npm install --global` brought is to be found by `require` too.
shopt -s nullglob
for package in lib/node_modules/[!@]* lib/node_modules/@*/*; do
  link=${package#lib/}
  [ -e "$link" ] || { mkdir -p "${link%/*}" && ln -s "$PWD/$package" "$link"; } || exit
done"#;

#[derive(Serialize, Deserialize)]
struct Record {
    /// The version of each package, or the hash of each program, by a name such as `pip:pillow`.
    installed: BTreeMap<String, String>,
}

pub struct Installed {
    pub prefix: Prefix,
    pub versions: BTreeMap<String, String>,
}

impl Builder<'_> {
    /// `image` is the root in which the prefix is to be used, with its digest.
    pub(super) fn install(&self, setup: &Script, image: Option<(&Image, &str)>) -> Result<Installed> {
        let is_at_own_path = self.sandbox.kind != SandboxKind::Bubblewrap;
        let base = match image {
            Some((_, digest)) => json!(digest),
            None => json!([self.python.map(|python| (&python.prefix, python.version)), std::env::consts::ARCH]),
        };
        let entry = Entry::of("prefixes", &json!([SCRIPT, setup, base, is_at_own_path]))?;
        let inside = if is_at_own_path { entry.folder.clone() } else { INSIDE.into() };
        let mount = Mount { outside: entry.folder.clone(), inside };

        let record = match entry.record() {
            Some(record) => record,
            None => {
                let command = clip(setup.command.trim(), 200);
                self.require_leave(&format!(
                    "`setup` would run `{command}`, with the network and your package settings"
                ))?;
                (self.announce)(&format!("Running `setup` once, into {}", entry.folder.display()));
                entry.make(self.cancel, |_| self.run_setup(setup, &mount, image.map(|(image, _)| image)))?
            }
        };
        let Record { installed } = record;
        Ok(Installed { prefix: Prefix { mount, is_writable: false }, versions: installed })
    }

    fn run_setup(&self, setup: &Script, mount: &Mount, image: Option<&Image>) -> Result<Record> {
        let settings = PackageSettings::of_user();
        let files = self.store.tree(&setup.files);
        files.write(&mount.outside)?;
        let root = new_root(self.scratch)?;
        let mut cell = self.setup_cell(root.path(), &settings, mount, image)?;

        let python = self.python.filter(|_| image.is_none()).map(|python| python.program.to_string_lossy());
        let mut arguments = vec![python.as_deref().unwrap_or("python3")];
        arguments.extend(files.keys().chain(files.links.keys()).map(String::as_str));
        let finished = cell.run(SCRIPT, &arguments, setup.command.as_bytes(), LONGEST_BUILD_SECONDS)?;
        cell.end();
        match finished.end {
            End::Exit(0) => {}
            End::Cancelled => return Err(Error::stopped()),
            end => {
                let mut output = finished.last_lines();
                settings.credentials.redact_excerpt(&mut output);
                return Err(Error::input(format!("`setup` failed ({end}); mend it\n{output}")));
            }
        }
        refuse_credentials(&mount.outside, &settings.credentials)?;
        Ok(Record { installed: installed_in(&mount.outside) })
    }

    /// A cell that starts in the prefix, and can write there.
    fn setup_cell(
        &self,
        root: &Path,
        settings: &PackageSettings,
        mount: &Mount,
        image: Option<&Image>,
    ) -> Result<Cell<'_>> {
        let mut read = settings.shown.clone();
        if image.is_none() {
            // A package without a wheel is compiled against these.
            read.extend(self.python.map(|python| python.prefix.join("include")));
        }
        let grant = Grant {
            network: true,
            read,
            image: image.map(|image| Image { workspace: None, ..image.clone() }),
            prefix: Some(Prefix { mount: mount.clone(), is_writable: true }),
            variables: settings.variables.clone(),
            cancel: self.cancel.clone(),
            ..Grant::default()
        };
        let mut cell = self.sandbox.cell(root, "setup", grant)?;
        let home = cell.home();
        settings.home.write(&home.outside)?;
        cell.job.request.folder = mount.inside.clone();

        // Whatever the user's settings say of where things go, they go into the prefix, and caches into the home.
        let variables = &mut cell.job.request.environment;
        for (name, path) in [
            ("HOME", home.inside.clone()),
            ("PREFIX", mount.inside.clone()),
            ("npm_config_prefix", mount.inside.clone()),
            ("npm_config_globalconfig", home.inside.join(MACHINES_NPMRC)),
            ("npm_config_cache", home.inside.join(".npm")),
            ("PIP_CACHE_DIR", home.inside.join(".cache/pip")),
            ("UV_CACHE_DIR", home.inside.join(".cache/uv")),
        ] {
            variables.retain(|other, _| !other.eq_ignore_ascii_case(name));
            variables.insert(name.into(), path.display().to_string());
        }
        variables.retain(|name, _| !["PIP_TARGET", "PIP_PREFIX", "PIP_ROOT"].contains(&name.as_str()));
        // npm would otherwise link a local package, whose files are removed afterwards.
        variables.insert("npm_config_install_links".into(), "true".into());
        variables.insert("PIP_USER".into(), "0".into());
        Ok(cell)
    }
}

/// Every trial can read the prefix, and may send what it reads to a model.
fn refuse_credentials(prefix: &Path, credentials: &Secrets) -> Result<()> {
    if credentials.is_empty() {
        return Ok(());
    }
    for entry in WalkDir::new(prefix) {
        let entry = entry.cannot("read", prefix)?;
        let path = entry.path();
        if entry.file_type().is_file() && credentials.redact_bytes(&fs::read(path).cannot("read", path)?).is_some() {
            let name = path.strip_prefix(prefix).unwrap_or(path).display();
            return Err(Error::input(format!(
                "`setup` left a credential from your package settings in {name}, so all that it installed has been \
                 removed; have it delete that file"
            )));
        }
    }
    Ok(())
}

fn installed_in(prefix: &Path) -> BTreeMap<String, String> {
    let mut installed = BTreeMap::new();
    for python in entries(prefix, format!("{}/lib", Prefix::PYTHON_FOLDER)) {
        for record in entries(prefix, python.join("site-packages")) {
            let name = record.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if let Some((package, version)) = name.strip_suffix(".dist-info").and_then(|stem| stem.split_once('-')) {
                installed.insert(format!("pip:{package}"), version.to_owned());
            }
        }
    }

    let mut packages = [Prefix::NODE_FOLDER, "lib/node_modules"].map(|folder| entries(prefix, folder)).concat();
    while let Some(package) = packages.pop() {
        match read_within(prefix, &package.join("package.json"), LARGEST_MANIFEST) {
            Ok(Some(manifest)) => {
                let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
                if let (Some(name), Some(version)) = (manifest["name"].as_str(), manifest["version"].as_str()) {
                    installed.insert(format!("npm:{name}"), version.to_owned());
                }
            }
            // A scope holds packages of its own.
            Ok(None) if package.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@")) => {
                packages.extend(entries(prefix, package));
            }
            _ => {}
        }
    }

    for program in entries(prefix, "bin") {
        if let Ok(Some(bytes)) = read_within(prefix, &program, u64::MAX) {
            installed.insert(program.display().to_string(), hex(&digest([bytes])[..8]));
        }
    }
    installed
}

/// What is in a folder of the prefix, in order, by its path within the prefix.
fn entries(prefix: &Path, folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let found = fs::read_dir(prefix.join(&folder)).into_iter().flatten().flatten();
    let mut paths: Vec<_> = found.map(|entry| folder.as_ref().join(entry.file_name())).collect();
    paths.sort();
    paths
}
