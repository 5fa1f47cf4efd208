//! The files that a case starts with: its repository, then its fixture, then the files that it lists.

use crate::experiment::names::{RESERVED_IN_WORKSPACE, SKILL_FILE};
use crate::load::attachments::attach;
use crate::load::gather::Gatherer;
use crate::load::rows::Row;
use crate::load::step::Step;
use crate::util::error::Result;
use crate::util::tree::{File, Tree};

pub struct Workspace {
    pub files: Tree,
    /// The case's own prompt, which now names every file that the case lists.
    pub prompt: Option<String>,
}

impl Gatherer<'_> {
    pub(super) fn workspace(&mut self, row: &Row) -> Result<Workspace> {
        let author = self.author;
        let mut files = self.repositories.files(&row.fields, &row.scope, &mut self.commands)?;

        let suite_fixture = if row.dialect.rules().uses_suite_fixture { author.top.get("fixture") } else { None };
        if let Some(node) = row.fields.get("fixture") {
            files.lay_over(self.folders.fixture(node, &row.scope)?.through_links_of(&files));
        } else if let Some(node) = suite_fixture {
            files.lay_over(self.folders.fixture(node, &author.scope)?.through_links_of(&files));
        }

        let mut prompt = row.fields.text("prompt")?;
        let request = prompt.clone().unwrap_or_else(|| all_requests(&author.steps));
        let unmentioned = attach(&row.fields.items("files"), &row.scope, &request, &mut self.folders, &mut files)?;
        if !unmentioned.is_empty()
            && let Some(prompt) = &mut prompt
        {
            *prompt = format!("{}\n\nFiles: {}", prompt.trim_end(), unmentioned.join(", "));
        }

        if let Some(problem) = problem_with(&files, &author.steps) {
            let node = row.fields.first_of(&["fixture", "repository", "files"]).or(suite_fixture);
            return Err(node.map_or(&row.fields.place, |node| &node.place).error(problem));
        }
        Ok(Workspace { files, prompt })
    }
}

/// All that a case without a prompt may be asked.
fn all_requests(steps: &[Step]) -> String {
    let requests: Vec<_> =
        steps.iter().flat_map(|step| step.definition.requests.values()).map(String::as_str).collect();
    requests.join("\n")
}

/// Why `files` cannot be given to an agent.
fn problem_with(files: &Tree, steps: &[Step]) -> Option<String> {
    // A link can give a skill's folder its name.
    let linked = files.links.keys().flat_map(|link| [link.clone(), format!("{link}/{SKILL_FILE}")]);
    let linked: Vec<_> = linked.filter_map(|path| files.open(&path).map(|file| (path, file))).collect();
    for (path, file) in files.iter().chain(linked.iter().map(|(path, file)| (path, *file))) {
        if steps.iter().any(|step| is_copy_of_skill(file, step) || is_named_as_skill(path, step)) {
            return Some(format!(
                "the case's files hold the skill, at {path}, so every arm would have it; leave it out"
            ));
        }
    }
    if let Some(path) = files.paths().find(|path| RESERVED_IN_WORKSPACE.contains(&top_name(path))) {
        return Some(format!("the case's files have {path}, a name that skillgauge uses in workspaces; rename it"));
    }
    if let Some(path) = both_file_and_folder(files) {
        return Some(format!("the case's files have {path} as both a file and a folder; rename one"));
    }
    None
}

/// Whether `file` is the SKILL.md of any variant of the step's skill.
fn is_copy_of_skill(file: &File, step: &Step) -> bool {
    let mut skill_files = step.skills.iter().filter_map(|(_, skill)| skill.files.get(SKILL_FILE));
    skill_files.any(|skill_file| skill_file.bytes == file.bytes)
}

/// Whether `path` is a SKILL.md in a folder that has the name of the step's skill.
fn is_named_as_skill(path: &str, step: &Step) -> bool {
    let mut names = path.rsplit('/');
    let is_skill_file = names.next().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE));
    is_skill_file && step.uses_skill() && names.next() == Some(&step.definition.skill_name)
}

/// The file or folder at the top of the workspace that is or holds `path`.
pub fn top_name(path: &str) -> &str {
    path.split_once('/').map_or(path, |(top, _)| top)
}

/// A path that `files` has both as a file or a link, and as a folder.
fn both_file_and_folder(files: &Tree) -> Option<&str> {
    files.all_folders().into_iter().find(|&folder| files.contains_key(folder) || files.links.contains_key(folder))
}
