//! Runs the commands that prepare a suite's cases, and lists all that it names.

use std::path::Path;

use super::node::Node;
use crate::process::programs::Programs;
use crate::process::{End, Job};
use crate::util::error::Result;

/// Never a key or a token.
const INHERITED: [&str; 7] = ["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE"];
const MAX_OUTPUT: usize = 256 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// The file and line that first name it.
    pub place: String,
    /// The key that does.
    pub key: String,
    pub text: String,
    pub sandboxed: bool,
}

pub struct Commands<'a> {
    /// Without them, commands are only listed.
    pub programs: Option<&'a Programs>,
    pub folder: &'a Path,
    pub seconds: f64,
    pub listed: Vec<Command>,
}

impl Commands<'_> {
    pub fn list(&mut self, node: &Node, text: &str) {
        if !self.listed.iter().any(|known| known.key == node.key && known.text == text) {
            let (place, key) = (node.place.to_string(), node.key.clone());
            self.listed.push(Command { place, sandboxed: key == "check", key, text: text.into() });
        }
    }

    /// What the command in `node` prints for `subject`, or `None` in a dry run.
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
        let mut job = Job { max_output: MAX_OUTPUT, ..Job::new("/bin/sh") }.arg("-c").arg(text).inherit(&INHERITED);
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.clone()));
        job.request.environment.extend(variables.chain([("PYTHONDONTWRITEBYTECODE".into(), "1".into())]));
        (job.request.folder, job.request.max_seconds) = (self.folder.into(), self.seconds);
        let run = || {
            let finished = programs.run(&job, stdin).map_err(|error| error.placed(node.place.clone()))?;
            let remedy = match finished.end {
                End::Exit(0) => return Ok(finished.stdout),
                End::OutOfTime => "raise `command_seconds` under [limits]".into(),
                _ => format!("try it by hand in {}", self.folder.display()),
            };
            Err(node.error(format!("failed on {subject} ({}); {remedy}", finished.complaint())))
        };
        let (first, second) = (run()?, run()?);
        if first != second {
            let difference = crate::util::diff::first_difference(&first, &second);
            let remedy = "make it depend on nothing but what it is given";
            return Err(node.error(format!("printed two different things for {subject} ({difference}); {remedy}")));
        }
        String::from_utf8(first)
            .map(Some)
            .map_err(|_| node.error(format!("printed bytes for {subject} that are not UTF-8; print text")))
    }
}
