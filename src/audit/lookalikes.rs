//! Documents that look like a skill and are none, such as a case's page with a `name` and a `description`.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::paths::skill_name_in;
use crate::util::pattern::pattern;

/// Front matter with a body after it. The first group is its opening lines, and the second its name.
static FRONT_MATTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^(name: *(\S+)\r?\ndescription:.*)\n(?:.+\n)*?---\s+[^\s-]"));
/// Looking for this first spares most texts the slower search.
const DESCRIPTION: &str = "\ndescription:";

#[derive(Clone, Default)]
pub struct Lookalikes {
    /// Those that are called SKILL.md, by their paths in the workspace.
    paths: HashSet<String>,
    /// The lines with which their front matter opens.
    openings: HashSet<String>,
}

impl Lookalikes {
    /// Takes note of a file that the case gives the agent.
    pub fn add_file(&mut self, path: &str, bytes: &[u8]) {
        // A project's own skills, as in `.claude/skills/`, are real ones.
        if path.starts_with('.') && path.contains("/skills/") {
            return;
        }
        if skill_name_in(path).is_some() {
            self.paths.insert(path.to_owned());
        }
        if memchr::memmem::find(bytes, DESCRIPTION.as_bytes()).is_some() {
            self.add_text(&String::from_utf8_lossy(bytes));
        }
    }

    pub fn add_text(&mut self, text: &str) {
        if text.contains(DESCRIPTION) {
            self.openings.extend(FRONT_MATTER.captures_iter(text).map(|found| found[1].trim_end().to_owned()));
        }
    }

    pub fn has_path(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// The name in each front matter that `output` shows, unless that is a lookalike's.
    pub fn other_names_in(&self, output: &str) -> Vec<String> {
        if !output.contains(DESCRIPTION) {
            return Vec::new();
        }
        let others = FRONT_MATTER.captures_iter(output).filter(|found| !self.openings.contains(found[1].trim_end()));
        others.map(|found| found[2].to_owned()).collect()
    }
}
