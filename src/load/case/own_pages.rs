//! Keeps the skill's own pages out of a case's files, which the baseline gets too.

use std::collections::BTreeMap;
use std::path::Path;

use crate::experiment::names::SKILL_FILE;
use crate::experiment::skills::Skill;
use crate::load::step::Step;
use crate::util::tree::{File, Tree};

/// Where a skill keeps its instructions and its programs.
const PAGE_FOLDERS: [&str; 5] = ["references", "reference", "rules", "scripts", "bin"];
/// Where it keeps things to work on, which a case may well use. These are the starts of the folders' names.
const SAMPLE_FOLDERS: [&str; 7] = ["asset", "example", "sample", "fixture", "test", "data", "template"];
/// A shorter file can be the same as a page by chance, so it must have the page's name too.
const SHORTEST_TELLING_PAGE: usize = 64;

/// The pages of every variant of the skill.
pub struct OwnPages<'a> {
    /// The name of each page, by its content.
    names: BTreeMap<&'a [u8], &'a str>,
    skill_names: Vec<&'a str>,
}

impl<'a> OwnPages<'a> {
    pub fn of(steps: &'a [Step]) -> Self {
        let mut pages = Self { names: BTreeMap::new(), skill_names: Vec::new() };
        for (_, skill) in steps.iter().flat_map(|step| step.skills.iter()) {
            pages.skill_names.push(&skill.name);
            pages.add_pages_of(skill);
        }
        pages
    }

    fn add_pages_of(&mut self, skill: &'a Skill) {
        let main_page = skill.text();
        for (path, file) in skill.files.iter().filter(|(_, file)| !file.bytes.trim_ascii().is_empty()) {
            let mut folders = path.split('/');
            let name = folders.next_back().unwrap_or_default();
            let is_sample = folders.clone().any(|folder| SAMPLE_FOLDERS.iter().any(|start| folder.starts_with(start)));
            let is_in_page_folder = folders.next().is_some_and(|top| PAGE_FOLDERS.contains(&top));
            let is_text_or_script = [".md", ".py", ".sh", ".js"].iter().any(|extension| name.ends_with(extension));
            let is_page = is_in_page_folder || (is_text_or_script && main_page.contains(path.as_str()));
            if path == SKILL_FILE || (is_page && !is_sample) {
                self.names.insert(&file.bytes, name);
            }
        }
    }

    /// Takes the pages out of `files`, and returns their paths. A folder that is some version of the skill goes whole.
    pub fn take_from(&self, files: &mut Tree) -> Vec<String> {
        let mut taken: Vec<_> = files.keys().filter_map(|path| self.skill_folder_of(path)).map(str::to_owned).collect();
        for (path, file) in files.iter() {
            if self.is_page(path, file) && !is_within_any(path, &taken) {
                taken.push(path.clone());
            }
        }
        if !taken.is_empty() {
            files.retain_paths(|path| !is_within_any(path, &taken));
        }
        taken
    }

    fn is_page(&self, path: &str, file: &File) -> bool {
        let Some(&page_name) = self.names.get(&*file.bytes) else { return false };
        file.bytes.len() >= SHORTEST_TELLING_PAGE
            || page_name == SKILL_FILE
            || path.rsplit('/').next() == Some(page_name)
    }

    /// The folder of `path`, if that is a SKILL.md in a folder with the skill's name.
    pub fn skill_folder_of<'p>(&self, path: &'p str) -> Option<&'p str> {
        let (folder, name) = path.rsplit_once('/')?;
        let has_skill_name = self.skill_names.contains(&folder.rsplit('/').next()?);
        (has_skill_name && name.eq_ignore_ascii_case(SKILL_FILE)).then_some(folder)
    }
}

fn is_within_any(path: &str, tops: &[String]) -> bool {
    tops.iter().any(|top| Path::new(path).starts_with(top))
}
