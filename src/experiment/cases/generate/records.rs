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
const PADDING: [(&str, &str); 5] = [(" ", ""), ("", " "), (" ", " "), ("  ", "  "), ("\t", "")];

pub fn records(random: &mut Random, size: usize, density: f64) -> Vec<String> {
    let mut ids = distinct_ids(random, size);
    let mut maker = Maker { random, density };
    for index in 1..size {
        if maker.rare_trap() {
            ids[index] = ids[maker.random.below(index)];
        }
    }
    ids.into_iter().map(|id| maker.record(id)).collect()
}

struct Maker<'a> {
    random: &'a mut Random,
    density: f64,
}

impl Maker<'_> {
    fn trap(&mut self) -> bool {
        self.random.chance(self.density)
    }

    /// For traps that would crowd out the rest.
    fn rare_trap(&mut self) -> bool {
        self.random.chance(self.density / 4.0)
    }

    fn padded(&mut self, text: &str) -> String {
        let (before, after) = if self.trap() { self.random.pick(&PADDING) } else { ("", "") };
        quote(&[before, text, after].concat())
    }

    fn record(&mut self, id: usize) -> String {
        let id = if self.rare_trap() { id.to_string() } else { self.padded(&id.to_string()) };
        let mut fields = vec![("id", id), ("title", self.title()), ("status", self.status())];
        if self.trap() {
            let owner = self.random.pick(&["ops", "Web", "data team", "QA"]);
            fields.push(("owner", self.padded(owner)));
        }
        if self.trap() {
            fields.push(("estimate", self.random.pick(&["1", "3", "8", "0.5", "2.0", "1.50"]).to_owned()));
        }
        if self.rare_trap() {
            fields.push(("tags", format!("[{},{}]", self.padded("ui"), self.padded("bug"))));
        }
        if self.trap() {
            self.random.shuffle(&mut fields);
        }
        let members: Vec<_> = fields.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
        format!("{{{}}}", members.join(","))
    }

    fn title(&mut self) -> String {
        if self.rare_trap() {
            return self.padded("");
        }
        let gap = if self.rare_trap() { "  " } else { " " };
        let title = [self.random.pick(&VERBS), gap, self.random.pick(&NOUNS)].concat();
        self.padded(&title)
    }

    fn status(&mut self) -> String {
        let labels: &[&str] = match (self.trap(), self.trap()) {
            (false, false) => &PLAIN_LABELS,
            (true, _) if self.random.chance(0.5) => &UNMAPPED_LABELS,
            _ => &VARIANT_LABELS,
        };
        let label = self.random.pick(labels);
        self.padded(label)
    }
}
