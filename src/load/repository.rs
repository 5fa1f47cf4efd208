//! The files of a Git repository at a pinned commit.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::commands::Commands;
use super::fields::Fields;
use super::files::{Origin, left_out_note, read_folder};
use super::folders::cheap_to_clone;
use super::node::Node;
use super::scope::Scope;
use crate::process::programs::{Programs, on_path};
use crate::process::{End, Job};
use crate::util::error::{Error, IoContext, Result};
use crate::util::text::shell_word;
use crate::util::tree::Tree;

/// What Git needs to reach a server as its user would.
const INHERITED: [&str; 12] = [
    "PATH",
    "HOME",
    "XDG_CONFIG_HOME",
    "SSH_AUTH_SOCK",
    "SSL_CERT_FILE",
    "GIT_SSL_CAINFO",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "HTTPS_PROXY",
    "NO_PROXY",
    "LD_LIBRARY_PATH",
];
/// The user's settings must not change line ends or links, or run a hook.
const GIT_SETTINGS: [&str; 4] =
    ["core.autocrlf=false", "core.eol=lf", "core.hooksPath=/dev/null", "core.symlinks=true"];
const MAX_SECONDS: f64 = 900.0;
const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

/// Each commit is fetched once.
#[derive(Default)]
pub struct Repositories {
    trees: HashMap<PinnedCommit, Tree>,
    /// What was left out of them.
    pub notes: Vec<String>,
}

#[derive(PartialEq, Eq, Hash)]
struct PinnedCommit {
    /// A URL, or a path on this machine.
    repository: String,
    hash: String,
}

impl Repositories {
    /// The files of a case's `repository`, of which a dry run has none.
    pub fn files(&mut self, case: &Fields, scope: &Scope, commands: &mut Commands) -> Result<Tree> {
        let Some(node) = case.get("repository") else {
            if let Some(commit) = case.get("commit") {
                return Err(commit.error("needs a `repository`; add one"));
            }
            return Ok(Tree::default());
        };
        let hash = full_hash(case.require("commit", "a case with a repository")?)?;
        let commit = PinnedCommit { repository: url_or_path(node, scope)?, hash };
        if let Some(tree) = self.trees.get(&commit) {
            return Ok(tree.clone());
        }

        commands.list(node, &format!("git fetch {} {}", shell_word(Path::new(&commit.repository)), commit.hash));
        let tree = match commands.programs {
            Some(programs) => fetch(&commit, programs).map_err(|error| error.placed(node.place.clone()))?,
            None => Tree::default(),
        };
        self.notes.extend(left_out_note(format!("the `repository`{}", node.place.aside()), &tree));
        let tree = cheap_to_clone(tree);
        self.trees.insert(commit, tree.clone());
        Ok(tree)
    }
}

fn full_hash(node: &Node) -> Result<String> {
    let hash = node.text()?.to_lowercase();
    if !matches!(hash.len(), SHA1_DIGITS | SHA256_DIGITS) || !hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(node.error("must be a full hash, since a name can move; `git rev-parse` gives it"));
    }
    Ok(hash)
}

fn url_or_path(node: &Node, scope: &Scope) -> Result<String> {
    let text = node.text()?;
    if ["https://", "http://", "ssh://", "git@"].iter().any(|start| text.starts_with(start)) {
        Ok(text)
    } else if text.contains(':') {
        Err(node.error("must be an https, http or ssh URL, or a path within the suite's folder"))
    } else {
        Ok(scope.find(node)?.to_string_lossy().into_owned())
    }
}

fn fetch(commit: &PinnedCommit, programs: &Programs) -> Result<Tree> {
    let program = on_path("git").ok_or_else(|| Error::environment("`repository` needs git; install it"))?;
    let folder = tempfile::tempdir().cannot("write to", &std::env::temp_dir())?;
    let git = Git { programs, program, folder: folder.path(), commit };
    if commit.hash.len() == SHA256_DIGITS {
        git.run(&["init", "-q", "--object-format=sha256"])?;
    } else {
        git.run(&["init", "-q"])?;
    }
    if git.run(&["fetch", "-q", "--depth=1", "--", &commit.repository, &commit.hash]).is_err() {
        // Bundles and some servers give only what has a name.
        git.run(&["fetch", "-q", "--", &commit.repository, "+refs/*:refs/all/*"])?;
    }
    git.run(&["checkout", "-q", "--detach", &format!("{}^{{commit}}", commit.hash)])?;
    read_folder(folder.path(), Origin::Repository)
}

/// Runs Git in a scratch folder, to get one commit.
struct Git<'a> {
    programs: &'a Programs,
    program: PathBuf,
    folder: &'a Path,
    commit: &'a PinnedCommit,
}

impl Git<'_> {
    fn run(&self, arguments: &[&str]) -> Result<()> {
        let mut job = Job::new(&self.program).inherit(&INHERITED);
        for setting in GIT_SETTINGS {
            job = job.arg("-c").arg(setting);
        }
        for argument in arguments {
            job = job.arg(argument);
        }
        job.request.environment.insert("GIT_TERMINAL_PROMPT".into(), "0".into());
        job.request.environment.insert("GIT_ALLOW_PROTOCOL".into(), "file:http:https:ssh".into());
        job.request.folder = self.folder.into();
        job.request.max_seconds = MAX_SECONDS;

        let finished = self.programs.run(&job, b"")?;
        if finished.end == End::Exit(0) {
            return Ok(());
        }
        let stderr = String::from_utf8_lossy(&finished.stderr);
        let reason = match stderr.lines().find(|line| line.starts_with("fatal:")) {
            Some(line) => line.to_owned(),
            None => finished.complaint(),
        };
        let PinnedCommit { repository, hash } = self.commit;
        Err(Error::environment(format!(
            "cannot get {hash} from {repository} ({reason}); check `repository` and `commit`"
        )))
    }
}
