//! Records for normalize.

use super::distinct_ids;
use crate::contract::json::quote;
use crate::util::random::Random;

const VERBS: [&str; 12] =
    ["Fix", "Review", "Ship", "Draft", "Test", "Merge", "Profile", "Remove", "Rename", "Document", "Index", "Back up"];
const NOUNS: [&str; 12] =
    ["login", "cache", "invoice", "search", "API", "backlog", "parser", "queue", "schema", "export", "café menu", "CI"];
const PLAIN_LABELS: [&str; 3] = ["todo", "doing", "done"];
const VARIANT_LABELS: [&str; 10] =
    ["To Do", "TODO", "Pending", "In Progress", "WIP", "wip", "Doing", "Complete", "COMPLETED", "Done"];
const UNMAPPED_LABELS: [&str; 8] =
    ["Blocked", "In Review", "ON HOLD", "to-do", "in_progress", "Finished", "in  progress", "Started"];
const OWNERS: [&str; 4] = ["ops", "Web", "data team", "QA"];
const ESTIMATES: [&str; 6] = ["1", "3", "8", "0.5", "2.0", "1.50"];
/// The space that goes before a text and after it.
const PADDING: [(&str, &str); 5] = [(" ", ""), ("", " "), (" ", " "), ("  ", "  "), ("\t", "")];

/// The JSON text of each record. `density` is the chance of each trap.
pub fn records(random: &mut Random, size: usize, density: f64) -> Vec<String> {
    let mut ids = distinct_ids(random, size);
    let mut maker = RecordMaker { random, density };
    for index in 1..size {
        if maker.sets_rare_trap() {
            ids[index] = ids[maker.random.below(index)];
        }
    }
    ids.into_iter().map(|id| maker.record(id)).collect()
}

struct RecordMaker<'a> {
    random: &'a mut Random,
    density: f64,
}

impl RecordMaker<'_> {
    /// Draws whether to set a trap.
    fn sets_trap(&mut self) -> bool {
        self.random.chance(self.density)
    }

    /// Draws whether to set a trap that would crowd out the rest if it were as common as they are.
    fn sets_rare_trap(&mut self) -> bool {
        self.random.chance(self.density / 4.0)
    }

    /// `text` as a JSON string, which may have space round it.
    fn padded(&mut self, text: &str) -> String {
        let (before, after) = if self.sets_trap() { self.random.pick(&PADDING) } else { ("", "") };
        quote(&[before, text, after].concat())
    }

    fn record(&mut self, id: usize) -> String {
        let id = if self.sets_rare_trap() { id.to_string() } else { self.padded(&id.to_string()) };
        let mut fields = vec![("id", id), ("title", self.title()), ("status", self.status())];
        if self.sets_trap() {
            let owner = self.random.pick(&OWNERS);
            fields.push(("owner", self.padded(owner)));
        }
        if self.sets_trap() {
            fields.push(("estimate", self.random.pick(&ESTIMATES).to_owned()));
        }
        if self.sets_rare_trap() {
            fields.push(("tags", format!("[{},{}]", self.padded("ui"), self.padded("bug"))));
        }
        if self.sets_trap() {
            self.random.shuffle(&mut fields);
        }
        let members: Vec<_> = fields.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
        format!("{{{}}}", members.join(","))
    }

    fn title(&mut self) -> String {
        if self.sets_rare_trap() {
            return self.padded("");
        }
        let gap = if self.sets_rare_trap() { "  " } else { " " };
        let title = [self.random.pick(&VERBS), gap, self.random.pick(&NOUNS)].concat();
        self.padded(&title)
    }

    fn status(&mut self) -> String {
        // Both draws are made, whatever the first one gives.
        let may_be_unmapped = self.sets_trap();
        let is_variant = self.sets_trap();
        let labels: &[&str] = if may_be_unmapped && self.random.chance(0.5) {
            &UNMAPPED_LABELS
        } else if may_be_unmapped || is_variant {
            &VARIANT_LABELS
        } else {
            &PLAIN_LABELS
        };
        let label = self.random.pick(labels);
        self.padded(label)
    }
}
