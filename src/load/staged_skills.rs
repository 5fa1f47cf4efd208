//! Stores the skills as agents are to get them, which is without the cases.

use std::collections::BTreeSet;
use std::path::Path;

use super::files::left_out_note;
use super::files::policy::Reason;
use super::gather::Gatherer;
use super::locate::{EVAL_FOLDERS, TEST_FOLDERS};
use super::passages::copied_criteria;
use super::skill_folder::is_staged;
use crate::experiment::variant::Variant;
use crate::util::text::some_of;
use crate::util::tree::Tree;

impl Gatherer<'_> {
    /// Stores each step's definition, with its skill in the variants that are to be run.
    pub(super) fn define_operations(&mut self) {
        self.loaded.case_paths_in_skills = self.case_paths_in_skills();
        for step in &self.author.steps {
            let mut definition = step.definition.clone();
            for (variant, skill) in step.skills.iter() {
                if self.settings.modes.contains(&variant) {
                    let mut files = skill.files.clone();
                    leave_out_cases(&mut files, &self.loaded.case_paths_in_skills);
                    let source =
                        if variant == Variant::SKILL { "the skill".into() } else { format!("the {variant} skill") };
                    self.loaded.notes.extend(left_out_note(format!("{source} {}", skill.name), &files));
                    definition.skills.insert(variant, self.loaded.store.add(files));
                    if step.skills.is_model_written(variant) {
                        definition.model_written.insert(variant);
                    }
                }
            }
            if !step.has_phrasings()
                && let Some(request) = step.definition.requests.values().next()
            {
                definition.requests =
                    self.settings.requests.iter().map(|name| (name.clone(), request.clone())).collect();
            }
            self.loaded.store.definitions.insert(step.name, definition);
            self.loaded.notes.extend(step.skills.doubts(&self.settings.modes));
        }
    }

    /// Where the skills hold files of cases outside `evals/`. A folder for tests goes whole, since the right answers are
    /// often beside the cases.
    fn case_paths_in_skills(&self) -> BTreeSet<String> {
        let mut paths = BTreeSet::new();
        for skill in self.author.skill_folders() {
            let named = self.folders.case_files().chain(self.author.located.passed_over.iter().map(AsRef::as_ref));
            for file in named.filter(|file| is_staged(file, skill)) {
                let path = file.strip_prefix(skill).unwrap_or(file).to_string_lossy();
                let top = path.split('/').next().unwrap_or_default();
                let is_for_tests = EVAL_FOLDERS.contains(&top) || TEST_FOLDERS.contains(&top);
                paths.insert(if is_for_tests { top.to_owned() } else { path.into_owned() });
            }
        }
        paths
    }

    /// A warning if an agent with the skill could read what its work is judged by.
    pub(super) fn leak_warnings(&self) -> Option<String> {
        let store = &self.loaded.store;
        let mut places = BTreeSet::new();
        for skill in store.definitions.values().flat_map(|definition| definition.skills.values()) {
            let copies = copied_criteria(store.tree(skill), &self.loaded.cases);
            places.extend(copies.into_iter().map(|(path, copy)| format!("{path}:{}", copy.line)));
        }
        let places = Vec::from_iter(places);
        (!places.is_empty()).then(|| {
            format!("warning: the skill holds its cases' criteria, which flatters it; see {}.", some_of(&places))
        })
    }
}

/// Takes the files and folders at `paths` out of a skill's `files`.
pub fn leave_out_cases(files: &mut Tree, paths: &BTreeSet<String>) {
    for path in paths {
        if files.has(path) {
            files.retain_paths(|other| !Path::new(other).starts_with(path));
            files.left_out.retain(|other, _| !Path::new(other).starts_with(path));
            files.left_out.insert(path.clone(), Reason::Cases.words());
        } else if let Some(reason) = files.left_out.get_mut(path) {
            *reason = Reason::Cases.words();
        }
    }
}
