//! What a skill's own programs lacked. Scores from such trials say how the environment is, and not how the skill is.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::data::Entry;
use crate::record::Row;
use crate::util::text::{clip, count, some_of};

#[derive(Clone, Debug, Serialize)]
pub struct Missing {
    /// The trials that lacked anything.
    pub trials: usize,
    /// The trials that lacked each module or command.
    pub names: BTreeMap<String, usize>,
}

impl Missing {
    /// `None` if none of the rows lacked anything.
    pub fn in_rows<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Option<Self> {
        let mut missing = Self { trials: 0, names: BTreeMap::new() };
        for row in rows.into_iter().filter(|row| !row.missing().is_empty()) {
            missing.trials += 1;
            for name in row.missing() {
                *missing.names.entry(name.clone()).or_default() += 1;
            }
        }
        (missing.trials > 0).then_some(missing)
    }

    pub(super) fn in_entries<'a>(entries: impl IntoIterator<Item = &'a Entry<'a>>) -> Option<Self> {
        Self::in_rows(entries.into_iter().filter_map(|entry| entry.row))
    }

    /// Such as `PIL (10 trials), soffice (2 trials)`.
    pub fn list(&self) -> String {
        let mut names = Vec::from_iter(&self.names);
        names.sort_by_key(|(_, trials)| Reverse(**trials));
        let counted = names.iter().map(|(name, trials)| format!("{} ({})", clip(name, 60), count(**trials, "trial")));
        some_of(&Vec::from_iter(counted))
    }

    pub fn text(&self) -> String {
        format!(
            "A dependency is missing, so there is no verdict either way: the skill's own programs failed for want of {}. \
             Supply it with --setup or an image, and run again; `skillgauge lint` gives the line.",
            self.list()
        )
    }
}
