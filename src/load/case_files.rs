//! Reads the rows of a suite and of its files of cases, and says which files were not read.

use std::path::{Path, PathBuf};

use super::dataset;
use super::dialect::case_folder_parts;
use super::gather::Gatherer;
use super::locate::{cases_in_folder, unclaimed_note};
use super::remarks::Remark;
use super::rows::{CaseFile, WrittenRows};
use super::skill_folder::last_name;
use super::unread::{others_note, passed_over_note};
use crate::experiment::names::SUITE_FILE;
use crate::util::error::Result;

const NAME_WITH_FLAG: &str = "give --dataset";

impl Gatherer<'_> {
    /// The suite's tables, and then its datasets' rows.
    pub(super) fn written_rows(&mut self) -> Result<WrittenRows> {
        let author = self.author;
        let mut written = WrittenRows::default();
        if author.located.is_toml {
            self.folders.hide(&author.located.file, "the suite");
        }
        for (index, table) in author.case_tables.iter().enumerate() {
            written.add_table(table, index, &author.scope);
        }

        let skill = author.tested_skill();
        for name in &self.settings.datasets {
            let path = self.dataset_path(name)?;
            let mut paths = vec![path.clone()];
            if path.is_dir() {
                let cases = cases_in_folder(&path, &skill)?;
                for other in &cases.of_others {
                    self.remarks.add(Remark::ForOtherSkills, last_name(other));
                }
                self.loaded.notes.extend(passed_over_note(&cases.passed_over, &[], &[path], NAME_WITH_FLAG));
                paths = cases.paths;
            }
            for path in &paths {
                let parts = if path.is_dir() { case_folder_parts(path) } else { vec![path.clone()] };
                for part in parts {
                    self.folders.hide_cases(&part);
                }
                let file = CaseFile {
                    path,
                    is_found: author.found_datasets.contains(name),
                    is_shared: author.located.shared.contains(name),
                    suite_scope: &author.scope,
                    suite_completes_rows: author.top.has_any(&["prompt", "flow", "fixture", "check", "reference"]),
                    suite_prepares: self.environment.has("prepare"),
                    skill: &skill,
                };
                if let Err(error) = written.add_file(&file) {
                    author.bad_cases.allow_skipping(&error, paths.len() + self.settings.datasets.len() > 2)?;
                    written.skipped.add_broken(last_name(path), error);
                }
            }
        }
        for page in &written.pages {
            self.folders.hide_cases(page);
        }
        Ok(written)
    }

    fn dataset_path(&self, name: &str) -> Result<PathBuf> {
        // Only a flag or the search for cases can give an absolute path, and its file may be anywhere.
        if Path::new(name).is_absolute() {
            return Ok(name.into());
        }
        let place = self.author.top.place_of("datasets");
        let resolved = match self.author.scope.resolve(name) {
            Ok(resolved) => resolved,
            Err(_) if dataset::is_built_in(name) => {
                let problem = format!("the dataset {name} is for the built-in operations; give a file of your own");
                return Err(place.error(problem));
            }
            Err(problem) => return Err(place.error(format!("`datasets` {problem}"))),
        };
        // Messages show the path, so it is spelt as the user spelt the suite's wherever that is the same file.
        let beside_suite = self.author.located.folder.join(name);
        if beside_suite.canonicalize().is_ok_and(|path| path == resolved) { Ok(beside_suite) } else { Ok(resolved) }
    }

    /// Says where the cases are, if they were found outside the skill.
    fn origin_note(&self) -> Option<String> {
        let skill = &self.author.scope.root;
        let paths = self.author.found_datasets.iter().map(Path::new);
        let outside: Vec<_> = paths.filter(|path| path.is_absolute() && !path.starts_with(skill)).collect();
        let common = outside.first()?.ancestors().find(|above| outside.iter().all(|path| path.starts_with(above)))?;
        Some(format!("The cases are from {}.", common.display()))
    }

    /// Names all that lies among the skill's cases and that no case has used.
    pub(super) fn unread_notes(&self) -> Vec<String> {
        let located = &self.author.located;
        let remedy = if self.author.is_flow() {
            "write a suite without a flow, whose steps have the prompts".into()
        } else if located.is_toml {
            format!("list the file under `datasets` in {SUITE_FILE}")
        } else {
            NAME_WITH_FLAG.into()
        };
        let mut used = self.folders.used();
        let mut notes = Vec::from_iter(self.origin_note());
        notes.extend(passed_over_note(&located.passed_over, &used, &located.case_folders, &remedy));
        notes.extend(unclaimed_note(&located.unclaimed));
        used.extend(located.passed_over.iter().filter_map(|path| path.canonicalize().ok()));
        notes.extend(located.case_folders.iter().filter_map(|folder| others_note(folder, &used, located.is_toml)));
        notes
    }
}
