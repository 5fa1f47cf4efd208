//! Lays a cell out: its folders, and the variables that its commands start with.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::{Cell, MAX_OUTPUT};
use crate::experiment::names::{BIN_FOLDER, RUNTIME_FOLDER};
use crate::process::Job;
use crate::sandbox::gate::{self, Refusals};
use crate::sandbox::mounts::{Mount, Mounts};
use crate::sandbox::{Grant, Prefix, Sandbox, SandboxKind, Walling, bubblewrap, starters};
use crate::util::error::{IoContext, Result};
use crate::util::files::remove_folder;

/// What container engines give an image that sets no `PATH`.
const IMAGE_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

impl Sandbox {
    /// The cell for the workspace `name` under `root`. Dropping it removes the workspace.
    pub fn cell(&self, root: &Path, name: &str, grant: Grant) -> Result<Cell<'_>> {
        let mounts = self.mounts(root, name, &grant);
        remove_folder(&mounts.temporary.outside)?;
        let mut folders = vec![mounts.workspace.outside.clone(), mounts.home().outside];
        folders.extend(mounts.hatch.iter().map(|hatch| hatch.outside.clone()));
        if grant.image.is_some() {
            folders.extend([mounts.changes(), mounts.layer_scratch()]);
        }
        for folder in &folders {
            std::fs::create_dir_all(folder).cannot("create", folder)?;
        }

        if let Walling::Landlock(_) = self.walling {
            starters::write(&mounts.starters()).cannot("write to", &mounts.starters())?;
        }
        if let Some(prefix) = &grant.prefix
            && self.kind != SandboxKind::Bubblewrap
        {
            // Node's `import` looks for packages only in the folders above a script. An earlier trial may have made it.
            let _ = symlink(prefix.mount.outside.join(Prefix::NODE_FOLDER), root.join(Prefix::NODE_FOLDER));
        }

        let bash = if grant.image.is_some() { Path::new("/bin/bash") } else { &self.bash };
        // Given a socket or no terminal, bash may read start-up files from the home that the trial writes.
        let mut job = Job::new(bash).arg("--norc").arg("-c");
        job.request.environment = self.variables(&mounts, &grant, bash);
        job.request.folder = mounts.workspace.inside.clone();
        job.max_output = MAX_OUTPUT;
        job.cancel = grant.cancel.clone();
        Ok(Cell { sandbox: self, mounts, grant, running: RefCell::default(), refusals: Refusals::default(), job })
    }

    fn mounts(&self, root: &Path, name: &str, grant: &Grant) -> Mounts {
        let inside = match self.walling {
            Walling::Bubblewrap => Path::new(bubblewrap::WORKSPACES),
            Walling::Landlock(_) | Walling::None => root,
        };
        let root = Mount { outside: root.to_owned(), inside: inside.to_owned() };
        let mut mounts = Mounts {
            workspace: root.join(name),
            temporary: root.join(&format!("{name}.tmp")),
            runtime: grant.runtime.then(|| root.join(RUNTIME_FOLDER)),
            hatch: grant.takes_files.then(|| root.join(&format!("{name}.in"))),
            layer: root.outside.join(format!("{name}.layer")),
            root: root.outside,
        };
        // Then the workspace on this machine holds just what has been added to the image's folder, or changed there.
        if let Some(folder) = grant.image.as_ref().and_then(|image| image.workspace.as_ref()) {
            let outside = mounts.changes().join(folder.strip_prefix("/").unwrap_or(folder));
            mounts.workspace = Mount { outside, inside: folder.clone() };
        }
        mounts
    }

    /// All the variables that a command starts with.
    fn variables(&self, mounts: &Mounts, grant: &Grant, bash: &Path) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::from([
            ("PATH".into(), self.search_path.clone()),
            ("HOME".into(), mounts.home().inside.display().to_string()),
            ("TMPDIR".into(), mounts.temporary.inside.display().to_string()),
            ("SHELL".into(), bash.display().to_string()),
            ("LANG".into(), "C.UTF-8".into()),
            ("TERM".into(), "dumb".into()),
        ]);
        if let Some(image) = &grant.image {
            variables.extend([("HOME".into(), "/root".into()), ("PATH".into(), IMAGE_PATH.into())]);
            variables.extend(image.variables.clone());
        } else if let Some(user_base) = self.python.as_ref().and_then(|python| python.user_base.as_ref()) {
            variables.insert("PYTHONUSERBASE".into(), user_base.clone());
        }
        variables.extend(grant.prefix.iter().flat_map(Prefix::variables));
        if grant.has_gate() {
            variables.extend(gate::variables());
        }
        variables.extend(grant.variables.clone());

        let mut folders = vec![mounts.workspace.inside.join(BIN_FOLDER).display().to_string()];
        folders.extend(grant.prefix.iter().map(Prefix::search_path));
        if let Walling::Landlock(_) = self.walling {
            folders.push(mounts.starters().display().to_string());
        }
        folders.extend(variables.remove("PATH"));
        variables.insert("PATH".into(), folders.join(":"));
        variables
    }
}
