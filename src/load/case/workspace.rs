//! The files that a case starts with: its repository, then its fixture, then the files that it lists.

use super::OwnPages;
use crate::experiment::names::{RESERVED_IN_WORKSPACE, SKILL_FILE};
use crate::load::attachments::attach;
use crate::load::gather::Gatherer;
use crate::load::remarks::Remark;
use crate::load::rows::Row;
use crate::load::step::Step;
use crate::util::error::Result;
use crate::util::tree::Tree;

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
        let mut unmentioned = attach(&row.fields.items("files"), &row.scope, &request, &mut self.folders, &mut files)?;
        for page in self.own_pages.take_from(&mut files) {
            self.remarks.add(Remark::SkillPages, page);
        }
        unmentioned.retain(|name| files.has(name));
        if !unmentioned.is_empty()
            && row.dialect.rules().lists_files
            && let Some(prompt) = &mut prompt
        {
            *prompt = format!("{}\n\nFiles: {}", prompt.trim_end(), unmentioned.join(", "));
        }

        if let Some(problem) = problem_with(&files, &self.own_pages) {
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
fn problem_with(files: &Tree, own_pages: &OwnPages) -> Option<String> {
    // A link can give a folder the skill's name, and then it is not plain what to leave out.
    let mut linked = files.links.keys().flat_map(|link| [link.clone(), format!("{link}/{SKILL_FILE}")]);
    if let Some(path) = linked.find(|path| files.open(path).is_some() && own_pages.skill_folder_of(path).is_some()) {
        return Some(format!("the case's files hold the skill, at {path}, so every arm would have it; leave it out"));
    }
    if let Some(path) = files.paths().find(|path| RESERVED_IN_WORKSPACE.contains(&top_name(path))) {
        return Some(format!("the case's files have {path}, a name that skillgauge uses in workspaces; rename it"));
    }
    if let Some(path) = both_file_and_folder(files) {
        return Some(format!("the case's files have {path} as both a file and a folder; rename one"));
    }
    None
}

/// The file or folder at the top of the workspace that is or holds `path`.
pub fn top_name(path: &str) -> &str {
    path.split_once('/').map_or(path, |(top, _)| top)
}

/// A path that `files` has both as a file or a link, and as a folder.
fn both_file_and_folder(files: &Tree) -> Option<&str> {
    files.all_folders().into_iter().find(|&folder| files.contains_key(folder) || files.links.contains_key(folder))
}
