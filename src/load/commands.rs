//! Runs the commands that prepare a suite's cases, and lists all that it names.

use std::path::Path;

use super::node::Node;
use crate::process::programs::Programs;
use crate::process::{End, Job};
use crate::util::diff::first_difference;
use crate::util::error::Result;

/// The variables that a command gets from this process. None may be a key or a token.
const INHERITED: [&str; 7] = ["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE"];
const MAX_OUTPUT: usize = 256 << 20;

pub const IN_SANDBOX: &str = "runs in the sandbox";
/// These commands run on the host, while the cases are made.
const OUTSIDE: &str = "runs outside the sandbox";

/// A command, an image, a server or a host that a suite names, as a dry run shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// The file and line that first name it.
    pub place: String,
    /// The key that first names it.
    pub key: String,
    pub text: String,
    /// What becomes of it, in words that follow its key.
    pub manner: String,
}

impl Command {
    pub fn makes_cases(&self) -> bool {
        self.manner == OUTSIDE
    }
}

pub struct Commands<'a> {
    /// Without them, commands are only listed.
    pub programs: Option<&'a Programs>,
    /// Where commands run.
    pub folder: &'a Path,
    pub max_seconds: f64,
    pub listed: Vec<Command>,
}

impl Commands<'_> {
    /// Lists the command `text`, with which `node` has cases made.
    pub fn list(&mut self, node: &Node, text: &str) {
        self.mention(node, OUTSIDE, text);
    }

    /// Lists `text`, which `node` asks for, unless it is listed already.
    pub fn mention(&mut self, node: &Node, manner: &str, text: &str) {
        if self.listed.iter().any(|command| command.key == node.key && command.text == text && command.manner == manner)
        {
            return;
        }
        let place = node.place.to_string();
        self.listed.push(Command { place, key: node.key.clone(), text: text.into(), manner: manner.into() });
    }

    /// Whether a command that prepares cases has been listed and not run.
    pub fn has_skipped_any(&self) -> bool {
        self.programs.is_none() && self.listed.iter().any(Command::makes_cases)
    }

    /// What the command in `node` prints for `subject`, or `None` in a dry run. It is run twice, and must print the
    /// same both times.
    pub fn output(
        &mut self,
        node: &Node,
        subject: &str,
        variables: &[(&str, String)],
        stdin: &[u8],
    ) -> Result<Option<String>> {
        let text = node.text()?;
        self.list(node, &text);
        let Some(programs) = self.programs else { return Ok(None) };
        let job = self.shell_job(&text, variables);
        let first = self.run(programs, &job, stdin, node, subject)?;
        let second = self.run(programs, &job, stdin, node, subject)?;
        if first != second {
            let difference = first_difference(&first, &second);
            let remedy = "make it depend on nothing but what it is given";
            return Err(node.error(format!("printed two different things for {subject} ({difference}); {remedy}")));
        }
        match String::from_utf8(first) {
            Ok(output) => Ok(Some(output)),
            Err(_) => Err(node.error(format!("printed bytes for {subject} that are not UTF-8; print text"))),
        }
    }

    fn shell_job(&self, command: &str, variables: &[(&str, String)]) -> Job {
        let mut job = Job::new("/bin/sh").arg("-c").arg(command).inherit(&INHERITED);
        job.max_output = MAX_OUTPUT;
        job.request.folder = self.folder.into();
        job.request.max_seconds = self.max_seconds;
        for (name, value) in variables {
            job.request.environment.insert(name.to_string(), value.clone());
        }
        job.request.environment.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
        job
    }

    /// The standard output of `job`, if it succeeds. `node` and `subject` are for the error.
    fn run(&self, programs: &Programs, job: &Job, stdin: &[u8], node: &Node, subject: &str) -> Result<Vec<u8>> {
        let finished = programs.run(job, stdin).map_err(|error| error.placed(node.place.clone()))?;
        let remedy = match finished.end {
            End::Exit(0) => return Ok(finished.stdout),
            End::OutOfTime => "raise `command_seconds` under [limits]".into(),
            _ => format!("try it by hand in {}", self.folder.display()),
        };
        Err(node.error(format!("failed on {subject} ({}); {remedy}", finished.complaint())))
    }
}
