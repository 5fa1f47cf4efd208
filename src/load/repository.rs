//! The files of a Git repository at a pinned commit.

use std::collections::HashMap;
use std::path::Path;

use super::commands::Commands;
use super::node::{Fields, Node};
use super::scope::Scope;
use crate::process::programs::on_path;
use crate::process::{End, Job};
use crate::util::error::{IoContext, Result};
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
const MAX_SECONDS: f64 = 900.0;

/// Each commit is fetched once.
#[derive(Default)]
pub struct Repositories(HashMap<(String, String), Tree>);

impl Repositories {
    /// The files of a case's `repository`, of which a dry run has none.
    pub fn files(&mut self, case: &Fields, scope: &Scope, commands: &mut Commands) -> Result<Tree> {
        let Some(node) = case.get("repository") else {
            return case
                .get("commit")
                .map_or(Ok(Tree::default()), |node| Err(node.error("needs a `repository`; add one")));
        };
        let pinned = case.need("commit", "a case with a repository")?;
        let commit = pinned.text()?.to_lowercase();
        if !matches!(commit.len(), 40 | 64) || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(pinned.error("must be a full hash, since a name can move; `git rev-parse` gives it"));
        }
        let key = (source(node, scope)?, commit);
        if !self.0.contains_key(&key) {
            commands.list(node, &format!("git fetch {} {}", shell_word(Path::new(&key.0)), key.1));
            let mut tree = fetch(&key.0, &key.1, commands).map_err(|error| error.placed(node.place.clone()))?;
            crate::load::left_out::leave_out_results(&mut tree);
            self.0.insert(key.clone(), super::files::shared(tree));
        }
        Ok(self.0[&key].clone())
    }
}

fn source(node: &Node, scope: &Scope) -> Result<String> {
    let text = node.text()?;
    if ["https://", "http://", "ssh://", "git@"].iter().any(|start| text.starts_with(start)) {
        Ok(text)
    } else if text.contains(':') {
        Err(node.error("must be an https, http or ssh URL, or a path within the suite's folder"))
    } else {
        Ok(scope.find(node)?.to_string_lossy().into_owned())
    }
}

fn fetch(source: &str, commit: &str, commands: &Commands) -> Result<Tree> {
    let Some(programs) = commands.programs else { return Ok(Tree::default()) };
    let error = crate::util::error::Error::environment;
    let program = on_path("git").ok_or_else(|| error("`repository` needs git; install it".into()))?;
    let folder = tempfile::tempdir().cannot("write to", &std::env::temp_dir())?;
    let git = |arguments: &[&str]| {
        // The user's settings must not change line ends or links, or run a hook.
        let settings = ["core.autocrlf=false", "core.eol=lf", "core.hooksPath=/dev/null", "core.symlinks=true"];
        let job = settings.iter().fold(Job::new(&program), |job, setting| job.arg("-c").arg(setting));
        let mut job = arguments.iter().fold(job, Job::arg).inherit(&INHERITED);
        let variables = [("GIT_TERMINAL_PROMPT", "0"), ("GIT_ALLOW_PROTOCOL", "file:http:https:ssh")];
        job.request.environment.extend(variables.map(|(name, value)| (name.into(), value.into())));
        (job.request.folder, job.request.max_seconds) = (folder.path().into(), MAX_SECONDS);
        let finished = programs.run(&job, b"")?;
        if finished.end == End::Exit(0) {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&finished.stderr);
        let said = said.lines().find(|line| line.starts_with("fatal:")).map_or(finished.complaint(), Into::into);
        Err(error(format!("cannot get {commit} from {source} ({said}); check `repository` and `commit`")))
    };
    git(if commit.len() == 64 { &["init", "-q", "--object-format=sha256"] } else { &["init", "-q"] })?;
    // Bundles and some servers give only what has a name.
    git(&["fetch", "-q", "--depth=1", "--", source, commit])
        .or_else(|_| git(&["fetch", "-q", "--", source, "+refs/*:refs/all/*"]))?;
    git(&["checkout", "-q", "--detach", &format!("{commit}^{{commit}}")])?;
    Tree::read(folder.path(), &[])
}
