//! Makes a suite's environment real: its images, what its `setup` installs, and what the person running it allows.

mod cache;
mod image;
mod package_settings;
mod setup;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Grant, Image, Prefix, Sandbox, SandboxKind};
use crate::experiment::cases::Case;
use crate::experiment::environment::{CaseSetting, Container, Environment, ImageSource, NetworkHost};
use crate::experiment::operation::FileStore;
use crate::process::programs::Python;
use crate::util::cancel::Cancel;
use crate::util::error::{Error, Result};
use crate::util::hash::hash_text;
use crate::util::secret::Secrets;
use crate::util::tree::is_plain_path;
use image::ImageRecord;

const LONGEST_BUILD_SECONDS: f64 = 2.0 * 3600.0;
/// The conditions whose names start so are about what was installed, and not about what was asked for.
pub const INSTALLED: &str = "installed ";
/// It is in the name of a condition of one case's own image, which only a run that has that case knows.
pub const FOR_A_CASE: &str = " for the case ";

/// What only the person who runs a suite can allow.
#[derive(Clone, Default)]
pub struct Permissions {
    pub setup: bool,
    pub hosts: Vec<NetworkHost>,
    /// Their values, by name.
    pub secrets: BTreeMap<String, String>,
}

/// What making an environment takes.
pub struct Builder<'a> {
    pub sandbox: &'a Sandbox,
    pub store: &'a FileStore,
    pub python: Option<&'a Python>,
    pub permissions: &'a Permissions,
    /// Where a sandbox for `setup` can be made.
    pub scratch: &'a Path,
    pub cancel: &'a Cancel,
    /// Is told of each thing that will take a while.
    pub announce: &'a dyn Fn(&str),
}

/// An environment that is ready for trials. The default gives them nothing.
#[derive(Default)]
pub struct Provisions {
    pub environment: Environment,
    permissions: Permissions,
    has_own_network: bool,
    /// One for the suite, or for each case's own container.
    bases: Vec<Base>,
    /// What a run records of it, by name.
    pub conditions: BTreeMap<String, String>,
}

/// What a trial's programs come from.
struct Base {
    container: Option<Container>,
    image: Option<Image>,
    prefix: Option<Prefix>,
}

impl Provisions {
    /// It is ready for a case once `add` has been called for that.
    pub fn new(builder: &Builder) -> Result<Self> {
        let environment = builder.store.environment.clone();
        let permissions = builder.permissions.clone();
        if !environment.services.is_empty() && builder.sandbox.kind != SandboxKind::None {
            builder.require_bubblewrap("`services` need a network of their own")?;
        }
        if !permissions.hosts.is_empty() {
            builder.require_bubblewrap("--allow-host needs a network whose other hosts are closed")?;
        }
        let conditions = settings_as_conditions(&environment, &permissions);
        let speaks_of_hosts = !permissions.hosts.is_empty() || !environment.hosts.is_empty();
        let has_own_network = builder.sandbox.kind == SandboxKind::Bubblewrap
            && (speaks_of_hosts || !permissions.secrets.is_empty() || !environment.services.is_empty());
        let mut provisions = Self { environment, permissions, has_own_network, bases: Vec::new(), conditions };
        // A `setup` without an image of the suite's is for the cases' own.
        if !builder.store.definitions.values().any(|definition| definition.has_skills_by_case) {
            provisions.add_base(builder, None)?;
        }
        Ok(provisions)
    }

    /// Makes the case's own image, if it has one.
    pub fn add(&mut self, builder: &Builder, case: &Case) -> Result<()> {
        if case.setting.container.is_some() { self.add_base(builder, Some(case)) } else { Ok(()) }
    }

    fn add_base(&mut self, builder: &Builder, case: Option<&Case>) -> Result<()> {
        let container = case.and_then(|case| case.setting.container.clone());
        let owner = case.map(|case| format!("{FOR_A_CASE}{}", case.id)).unwrap_or_default();
        let source = container.as_ref().map(|container| &container.image).or(self.environment.image.as_ref());
        let mut image = None;
        if let Some(source) = source {
            let (made, digest) = builder.checked_image(source, case)?;
            self.conditions.insert(format!("{INSTALLED}image{owner}"), digest.clone());
            image = Some((made, digest));
        }
        let mut prefix = None;
        if let Some(setup) = &self.environment.setup {
            let installed = builder.install(setup, image.as_ref().map(|(image, digest)| (image, digest.as_str())))?;
            for (name, version) in installed.versions {
                self.conditions.insert(format!("{INSTALLED}{name}{owner}"), version);
            }
            prefix = Some(installed.prefix);
        }
        self.bases.push(Base { container, image: image.map(|(image, _)| image), prefix });
        Ok(())
    }

    /// What a case's agent and its check are given.
    pub fn grant(&self, setting: &CaseSetting) -> Grant {
        let Permissions { hosts, secrets, .. } = &self.permissions;
        let base = self.bases.iter().find(|base| base.container == setting.container);
        let mut variables = self.environment.variables.clone();
        variables.extend(setting.variables.clone());
        variables.extend(secrets.clone());
        Grant {
            hosts: hosts.clone(),
            needs_own_network: self.has_own_network,
            image: base.and_then(|base| base.image.clone()),
            prefix: base.and_then(|base| base.prefix.clone()),
            variables,
            secrets: secrets.keys().cloned().collect(),
            takes_files: !self.environment.services.is_empty() || setting.container.is_some(),
            ..Grant::default()
        }
    }

    /// The values of the secrets that trials are given.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        self.permissions.secrets.values().for_each(|value| secrets.add(value));
        secrets
    }

    /// A sentence for each kind of thing that the suite asks for, and that has not been granted.
    pub fn withheld(&self) -> Vec<String> {
        let Permissions { hosts, secrets, .. } = &self.permissions;
        let closed = self.environment.hosts.iter().filter(|asked| !hosts.iter().any(|host| host.covers(asked)));
        let unset = self.environment.secrets.iter().filter(|name| !secrets.contains_key(*name));
        let mut sentences = Vec::new();
        for (flag, names) in [
            ("--allow-host", Vec::from_iter(closed.map(NetworkHost::to_string))),
            ("--secret", unset.cloned().collect()),
        ] {
            if !names.is_empty() {
                let flags: Vec<_> = names.iter().map(|name| format!("{flag} {name}")).collect();
                sentences.push(format!(
                    "The suite asks for {}, which was not granted; only `{}` grants that.",
                    names.join(", "),
                    flags.join(" ")
                ));
            }
        }
        sentences
    }
}

impl Builder<'_> {
    fn require_leave(&self, deed: &str) -> Result<()> {
        if self.permissions.setup {
            return Ok(());
        }
        Err(Error::environment(format!(
            "{deed}; if you trust the suite, pass --allow-setup (--dry-run lists all that it runs)"
        )))
    }

    fn require_bubblewrap(&self, need: &str) -> Result<()> {
        if self.sandbox.kind == SandboxKind::Bubblewrap {
            return Ok(());
        }
        let kind = self.sandbox.kind;
        Err(Error::environment(format!("{need}, which the sandbox {kind} cannot give; install bubblewrap, and use it")))
    }

    /// The image of the suite, or of one case, with its digest. A command has been seen to run in it.
    fn checked_image(&self, source: &ImageSource, case: Option<&Case>) -> Result<(Image, String)> {
        self.require_bubblewrap("an image needs a root of its own")?;
        let (root, record) = self.image(source)?;
        self.refuse_measured_skill(&record, case)?;
        let container = case.and_then(|case| case.setting.container.as_ref());
        let workspace = container.map(|container| working_folder(container, &record, &root)).transpose()?;
        let image = Image { root, variables: record.variables, workspace };

        let grant = Grant { image: Some(image.clone()), ..Grant::default() };
        let remedy = "; an image needs /bin/bash, bubblewrap 0.11 or later, and --workspaces on a disk that can hold an \
                      overlay's upper layer";
        self.sandbox.probe_in(self.scratch, grant, "true").map_err(|error| error.followed_by(remedy))?;
        Ok((image, record.digest))
    }

    fn refuse_measured_skill(&self, record: &ImageRecord, case: Option<&Case>) -> Result<()> {
        let case_id = case.map_or("", |case| &case.id);
        for definition in self.store.definitions.values() {
            for name in definition.skills.keys().flat_map(|&mode| self.store.skill_names(definition, mode, case_id)) {
                if let Some(folder) = record.skills.iter().find(|folder| folder.ends_with(name)) {
                    return Err(Error::input(format!(
                        "the image holds the skill, at {}, so the baseline would have it too; build it without",
                        folder.display()
                    )));
                }
            }
        }
        Ok(())
    }
}

/// The folder in the image that is the workspace.
fn working_folder(container: &Container, record: &ImageRecord, root: &Path) -> Result<PathBuf> {
    let written = container.working_folder.as_ref().unwrap_or(&record.working_folder);
    let within = written.trim_matches('/');
    let is_plain = within.is_empty() || is_plain_path(within);
    if !is_plain || Path::new(within).ancestors().any(|folder| root.join(folder).is_symlink()) {
        return Err(Error::input(format!("the working folder {written} has `..` or a link in it; give its real path")));
    }
    Ok(Path::new("/").join(within))
}

/// Each setting that is not the default. Files are known by their hashes, and secrets by their names alone.
fn settings_as_conditions(environment: &Environment, permissions: &Permissions) -> BTreeMap<String, String> {
    // Every field is named, so that a new one cannot be overlooked. What a suite only asks for changes no trial.
    let Environment { setup, image, services, variables, hosts: _, secrets: _, toolboxes, companions } = environment;
    let short_hash = |value: serde_json::Value| hash_text(&value.to_string())[..12].to_owned();
    let mut conditions = BTreeMap::new();
    let mut add = |name: &str, value: String| conditions.insert(format!("environment.{name}"), value);
    if let Some(setup) = setup {
        add("setup", format!("{} ({})", setup.command.trim(), short_hash(json!(setup))));
    }
    match image {
        Some(ImageSource::Named(name)) => add("image", name.clone()),
        Some(built) => add("dockerfile", short_hash(json!(built))),
        None => None,
    };
    for service in services {
        add(&format!("services.{}", service.port), short_hash(json!(service)));
    }
    for (name, value) in variables {
        add(&format!("variables.{name}"), value.clone());
    }
    for (name, toolbox) in toolboxes {
        add(&format!("toolboxes.{name}"), short_hash(json!(toolbox)));
    }
    for (name, files) in companions {
        add(&format!("companions.{name}"), short_hash(json!(files)));
    }
    for host in &permissions.hosts {
        add(&format!("hosts.{host}"), "allowed".into());
    }
    for name in permissions.secrets.keys() {
        add(&format!("secrets.{name}"), "granted".into());
    }
    conditions
}
