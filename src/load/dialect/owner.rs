//! Tells which skill a case is for, where a repository has several.

use std::path::{Path, PathBuf};

use super::document::Document;
use super::keys::{EXPECTED_SKILL, REQUEST, SKILL, flattened};
use super::load_test::load_tests;
use crate::experiment::names::SKILL_FILE;
use crate::load::fields::Fields;
use crate::load::node::Node;
use crate::load::skill_folder::{last_name, skill_file};
use crate::util::tree::is_plain_path;

/// The skill whose cases are being read.
#[derive(Clone, Debug)]
pub struct TestedSkill {
    pub name: String,
    /// The path has no links.
    pub folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    This,
    Another,
    Unknown,
}

impl TestedSkill {
    /// Whether `written` is its name or its folder's.
    pub fn is_named(&self, written: &str) -> bool {
        let name = bare_name(written);
        name.eq_ignore_ascii_case(&self.name) || name.eq_ignore_ascii_case(&last_name(&self.folder))
    }

    /// Whether `written` names another skill in the folder that holds this one.
    pub fn has_neighbour(&self, written: &str) -> bool {
        let name = bare_name(written);
        is_plain_path(name) && !self.is_named(name) && skill_file(&self.folder.with_file_name(name)).is_some()
    }

    /// Whether `written` is its name, or that name with words added or dropped at one end and no other skill's.
    /// Catalogues put a prefix before the names of the skills that they collect, and leave their cases as they were.
    pub fn answers_to(&self, written: &str) -> bool {
        let name = bare_name(written).to_lowercase().replace(['_', ' '], "-");
        let extends =
            |long: &str, short: &str| long.ends_with(&format!("-{short}")) || long == format!("{short}-skill");
        let is_alike = name == self.name || extends(&self.name, &name) || extends(&name, &self.name);
        self.is_named(written) || (is_alike && !self.has_neighbour(written))
    }

    /// Whose a file or folder is by the names in its `path`, which is from a folder of cases.
    pub fn owner_by_path(&self, path: &Path) -> Owner {
        for part in path.iter().map(|part| part.to_string_lossy()) {
            let name = without_eval_words(&part);
            if self.is_named(&part) || self.is_named(name) {
                return Owner::This;
            }
            if self.has_neighbour(&part) || self.has_neighbour(name) {
                return Owner::Another;
            }
        }
        Owner::Unknown
    }

    /// Whose a file is by what its wrapper says, or else by what its rows do. One row makes it this skill's.
    pub fn owner_of_document(&self, document: &Document) -> Owner {
        let stated = self.owner_of_wrapper(document);
        if stated != Owner::Unknown {
            return stated;
        }
        let owners: Vec<_> = document.tables().map(|row| self.owner_of_row(row)).collect();
        if owners.contains(&Owner::This) {
            Owner::This
        } else if !owners.is_empty() && !owners.contains(&Owner::Unknown) {
            Owner::Another
        } else {
            Owner::Unknown
        }
    }

    pub fn owner_of_wrapper(&self, document: &Document) -> Owner {
        self.owner_among(document.wrapper.iter().flat_map(|wrapper| names_under(wrapper, SKILL)).collect())
    }

    pub fn owner_of_row(&self, row: &Fields) -> Owner {
        let row = flattened(row);
        for keys in [SKILL, EXPECTED_SKILL] {
            let stated = self.owner_among(names_under(&row, keys));
            if stated != Owner::Unknown {
                return stated;
            }
        }
        let owners: Vec<_> = load_tests(&row).iter().map(|test| test.owner(self)).collect();
        if let Some(owner) = [Owner::This, Owner::Another].into_iter().find(|owner| owners.contains(owner)) {
            return owner;
        }
        // A tag or a slash command may be anything, so it counts only if it is a skill's name.
        let mut hints = names_under(&row, &["tags"]);
        let request = row.first_text(REQUEST).unwrap_or_default();
        hints.extend(request.split_whitespace().take(1).filter(|word| word.starts_with('/')).map(str::to_owned));
        hints.retain(|hint| self.is_named(hint) || self.has_neighbour(hint));
        self.owner_among(hints)
    }

    fn owner_among(&self, names: Vec<String>) -> Owner {
        if names.is_empty() {
            Owner::Unknown
        } else if names.iter().any(|name| self.answers_to(name)) {
            Owner::This
        } else {
            Owner::Another
        }
    }
}

/// The strings under any of `keys`.
pub fn names_under(table: &Fields, keys: &[&str]) -> Vec<String> {
    keys.iter().flat_map(|key| table.items(key)).filter_map(|item: Node| item.text().ok()).collect()
}

/// A skill's name without its plugin, its folders or the slash that calls it.
fn bare_name(written: &str) -> &str {
    let path = written.trim().trim_end_matches(SKILL_FILE).trim_end_matches('/');
    path.rsplit(['/', ':', '$']).next().unwrap_or(path)
}

/// The skill's name in a file's, such as `pdf` in `pdf-evals.json` or `pdf.trigger-eval.yaml`.
pub fn without_eval_words(file_name: &str) -> &str {
    const WORDS: [&str; 14] = [
        "json",
        "jsonl",
        "yaml",
        "yml",
        "evals",
        "eval",
        "triggers",
        "trigger",
        "queries",
        "cases",
        "tests",
        "test",
        "set",
        "workspace",
    ];
    let mut name = file_name;
    while let Some((start, last)) = name.rsplit_once(['.', '-', '_'])
        && WORDS.contains(&last)
    {
        name = start;
    }
    name
}
