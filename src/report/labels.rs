//! The names of settings and arms in tables and sentences.

use std::collections::{BTreeMap, BTreeSet};

use super::key::{Factor, Key, Level, Setting};
use crate::experiment::arm::{Delivery, Library, Prompting, Shell};
use crate::experiment::request::{PLAIN_REQUEST, Role};
use crate::util::text::count;

/// Names settings by their operation and by whichever other factors vary.
pub struct Labels {
    shown: BTreeSet<Factor>,
}

impl Labels {
    pub fn new<'a>(settings: impl IntoIterator<Item = &'a Setting>) -> Self {
        let mut shown = BTreeSet::from([Factor::Operation]);
        let mut first_names = BTreeMap::new();
        for level in settings.into_iter().flat_map(Setting::levels) {
            let first_name = first_names.entry(level.factor).or_insert_with(|| level.name.clone());
            if *first_name != level.name {
                shown.insert(level.factor);
            }
        }
        Self { shown }
    }

    /// The factors' columns, then `rest`.
    pub fn header<'a>(&self, rest: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let mut header: Vec<&str> = self.shown.iter().map(|factor| factor.name()).collect();
        header.extend(rest);
        header
    }

    /// The setting's cells for the factors' columns, then `rest`.
    pub fn row(&self, setting: &Setting, rest: impl IntoIterator<Item = String>) -> Vec<String> {
        self.shown_levels(setting).map(|level| level.name).chain(rest).collect()
    }

    /// The header of a table whose rows come from `arm_row`.
    pub fn arm_header<'a>(&self, rest: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        self.header(["size", "mode"].into_iter().chain(rest))
    }

    /// The arm's setting, size and mode, then `rest`.
    pub fn arm_row(&self, key: &Key, rest: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut row = self.row(&key.setting, [size_name(key.size), key.mode.to_string()]);
        row.extend(rest);
        row
    }

    pub fn name(&self, setting: &Setting) -> String {
        let mut parts = Vec::new();
        for level in self.shown_levels(setting) {
            parts.push(match level.factor {
                Factor::Agent | Factor::Operation => level.name,
                factor => format!("{factor} {}", level.name),
            });
        }
        parts.join(", ")
    }

    /// As `name`, for a reader who does not know the factors' names.
    pub fn plain_name(&self, setting: &Setting) -> String {
        let mut parts = Vec::new();
        for Level { factor, name } in self.shown_levels(setting) {
            parts.push(match factor {
                Factor::Agent | Factor::Operation | Factor::Mode => name,
                Factor::Prompting if setting.prompting == Prompting::Forced => "told to use the skill".into(),
                Factor::Prompting => "not told to use a skill".into(),
                Factor::Library if setting.library == Library::Alone => "with no other skill".into(),
                Factor::Library => format!("beside {}", count(setting.library.others(), "other skill")),
                Factor::Request if setting.request.has_role(Role::Negative) => format!("should not load it ({name})"),
                Factor::Request if setting.request.has_role(Role::Trigger) => "only to load it".into(),
                Factor::Request if name == PLAIN_REQUEST => continue,
                Factor::Request => format!("in the wording {name:?}"),
                Factor::Delivery if setting.delivery == Delivery::Files => "input in files".into(),
                Factor::Delivery => "input in the message".into(),
                Factor::Batch => format!("{} at a time", count(setting.batch, "case")),
                Factor::Shell if setting.shell == Shell::Everywhere => "with a shell".into(),
                Factor::Shell => "no shell for doc-only".into(),
                Factor::Host => format!("on the {name} host"),
            });
        }
        parts.join(", ")
    }

    pub fn arm_name(&self, key: &Key) -> String {
        let size = key.size.map(|size| format!(", size {size}")).unwrap_or_default();
        format!("{}, {}{size}", self.name(&key.setting), key.mode)
    }

    fn shown_levels(&self, setting: &Setting) -> impl Iterator<Item = Level> {
        setting.levels().into_iter().filter(|level| self.shown.contains(&level.factor))
    }
}

pub fn size_name(size: Option<usize>) -> String {
    size.map_or("fixed".into(), |size| size.to_string())
}
