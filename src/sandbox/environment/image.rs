//! Has the user's podman or docker build or find an image, and keeps its root as a plain folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::cache::Entry;
use super::{Builder, LONGEST_BUILD_SECONDS};
use crate::experiment::environment::ImageSource;
use crate::experiment::names::SKILL_FILE;
use crate::process::programs::on_path;
use crate::process::{End, Finished, Job};
use crate::sandbox::{bubblewrap, loader};
use crate::util::error::{Error, IoContext, Result};
use crate::util::tree::{File, Mode, Tree};

const ENGINE_VARIABLE: &str = "SKILLGAUGE_ENGINE";

/// What is known of an image whose root is in the cache.
#[derive(Clone, Serialize, Deserialize)]
pub struct ImageRecord {
    pub digest: String,
    pub variables: BTreeMap<String, String>,
    pub working_folder: String,
    /// The folders in it that are skills.
    pub skills: BTreeSet<PathBuf>,
}

impl Builder<'_> {
    /// The image's root, with what is known of it.
    pub(super) fn image(&self, source: &ImageSource) -> Result<(PathBuf, ImageRecord)> {
        let (entry, found) = match source {
            ImageSource::Built { .. } => (Entry::of("images", &json!(source))?, None),
            // A name may stand for another image than it did last time.
            ImageSource::Named(name) => {
                let found = Engine::find(self)?.inspect_or_pull(name)?;
                (Entry::of("images", &json!(found.digest))?, Some(found))
            }
        };
        let root = entry.folder.join("root");
        if let Some(record) = entry.record() {
            return Ok((root, record));
        }

        let engine = Engine::find(self)?;
        self.require_leave(&match source {
            ImageSource::Named(name) => format!("`image` would give agents all that is in {name}"),
            ImageSource::Built { .. } => {
                "the Dockerfile would be built by your container engine, with the network".into()
            }
        })?;
        (self.announce)(&format!("Making the image once, into {}", entry.folder.display()));
        let record = entry.make(self.cancel, |folder| {
            let record = match found {
                Some(record) => record,
                None => engine.build(source, folder)?,
            };
            engine.export(&record.digest, &root)?;
            Ok(ImageRecord { skills: skills_in(&root), ..record })
        })?;
        Ok((root, record))
    }
}

struct Engine<'a> {
    program: PathBuf,
    builder: &'a Builder<'a>,
}

impl<'a> Engine<'a> {
    /// The first that is installed and answers. Docker's client is often there without its engine.
    fn find(builder: &'a Builder<'a>) -> Result<Self> {
        let names = std::env::var(ENGINE_VARIABLE).map_or(vec!["podman".into(), "docker".into()], |name| vec![name]);
        let mut problems = Vec::new();
        for name in names {
            let Some(program) = on_path(&name) else {
                problems.push(format!("{name} is not installed"));
                continue;
            };
            let engine = Self { program, builder };
            let answer = engine.run(&["info"])?;
            if answer.has_succeeded() {
                return Ok(engine);
            }
            problems.push(format!("`{name} info` failed ({})", answer.complaint()));
        }
        Err(Error::environment(format!(
            "an image needs a container engine, and there is none: {}. Install podman, or name an engine in \
             {ENGINE_VARIABLE}",
            problems.join("; ")
        )))
    }

    fn run(&self, arguments: &[&str]) -> Result<Finished> {
        self.run_job(Job::new(&self.program).args(arguments))
    }

    fn run_job(&self, job: Job) -> Result<Finished> {
        let mut job = job.as_the_user_would_run_it();
        job.request.max_seconds = LONGEST_BUILD_SECONDS;
        job.cancel = self.builder.cancel.clone();
        let finished = self.builder.sandbox.programs.run(&job, b"")?;
        if finished.end == End::Cancelled {
            return Err(Error::stopped());
        }
        Ok(finished)
    }

    /// Runs a command that must succeed, and returns what it printed. `failure` says what it means if it does not.
    fn output(&self, arguments: &[&str], failure: &str) -> Result<String> {
        let finished = self.run(arguments)?;
        if !finished.has_succeeded() {
            return Err(Error::input(format!("{failure} ({})\n{}", finished.end, finished.last_lines())));
        }
        Ok(String::from_utf8_lossy(&finished.stdout).trim().to_owned())
    }

    fn inspect_or_pull(&self, name: &str) -> Result<ImageRecord> {
        if !self.run(&["image", "inspect", name])?.has_succeeded() {
            self.builder.require_leave(&format!("`image` would pull {name}"))?;
            (self.builder.announce)(&format!("Pulling {name}"));
            self.output(&["pull", name], &format!("the image {name} could not be pulled; mend its name"))?;
        }
        self.inspect(name)
    }

    fn inspect(&self, name: &str) -> Result<ImageRecord> {
        let text = self.output(&["image", "inspect", name], "the engine could not describe the image")?;
        let image = &serde_json::from_str::<Value>(&text).unwrap_or_default()[0];
        let Some(id) = image["Id"].as_str() else {
            return Err(Error::environment(format!("the engine gave no digest for {name}; use podman or docker")));
        };
        let assignments = image["Config"]["Env"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let variables = assignments.filter_map(|assignment| assignment.split_once('='));
        Ok(ImageRecord {
            digest: format!("sha256:{}", id.trim_start_matches("sha256:")),
            variables: variables.map(|(name, value)| (name.into(), value.into())).collect(),
            working_folder: image["Config"]["WorkingDir"].as_str().unwrap_or_default().into(),
            skills: BTreeSet::new(),
        })
    }

    /// The context is a copy that has only what the run has, and so neither a skill nor an answer.
    fn build(&self, source: &ImageSource, scratch: &Path) -> Result<ImageRecord> {
        let ImageSource::Built { dockerfile, context } = source else { unreachable!("a named image has been found") };
        let scratch = tempfile::tempdir_in(scratch).cannot("write to", scratch)?;
        let mut files = self.builder.store.tree(context).clone().moved_into("context");
        files.folders.insert("context".into(), Mode::FOLDER);
        files.insert("Dockerfile".into(), File::plain(dockerfile.as_str()));
        files.write(scratch.path())?;

        let [id, file, context] = ["id", "Dockerfile", "context"].map(|name| scratch.path().join(name));
        let [id_text, file, context] = [&id, &file, &context].map(|path| path.to_string_lossy());
        self.output(&["build", "--iidfile", &id_text, "--file", &file, &context], "the Dockerfile could not be built")?;
        self.inspect(fs::read_to_string(&id).cannot("read", &id)?.trim())
    }

    fn export(&self, digest: &str, root: &Path) -> Result<()> {
        let archive = root.with_extension("tar");
        // The container is never started, but an image without a command of its own needs one.
        let container = self.output(&["create", digest, "true"], "the engine could not open the image")?;
        let failure = "the engine could not export the image";
        let exported = self.output(&["export", "--output", &archive.to_string_lossy(), &container], failure);
        self.run(&["rm", "--volumes", &container])?;
        exported?;

        fs::create_dir(root).cannot("create", root)?;
        let Some(tar) = on_path("tar") else { return Err(Error::environment("an image needs tar; install it")) };
        let job = Job::new(tar).args(["-x", "--no-same-owner", "--anchored", "--exclude=dev/*", "-f"]);
        let unpacked = self.run_job(job.arg(&archive).arg("-C").arg(root))?;
        if !unpacked.has_succeeded() {
            return Err(Error::environment(format!("the image could not be unpacked\n{}", unpacked.last_lines())));
        }
        fs::remove_file(&archive).cannot("remove", &archive)?;
        what_an_engine_adds().write(root)
    }
}

/// What a container gets when it starts. Were the folders made then, they would be among the agent's work.
fn what_an_engine_adds() -> Tree {
    let mut tree = Tree::default();
    tree.insert("etc/hosts".into(), File::plain("127.0.0.1 localhost\n::1 localhost\n"));
    for folder in ["/proc", "/dev", "/tmp", bubblewrap::WORKSPACES, loader::FOLDER] {
        tree.folders.insert(folder[1..].into(), Mode::FOLDER);
    }
    tree
}

fn skills_in(root: &Path) -> BTreeSet<PathBuf> {
    let files = WalkDir::new(root).into_iter().flatten().filter(|entry| entry.file_name() == SKILL_FILE);
    files.filter_map(|file| Some(Path::new("/").join(file.path().parent()?.strip_prefix(root).ok()?))).collect()
}
