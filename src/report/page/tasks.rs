//! The tasks that a page carries, each once, since many trials share one.

use std::collections::HashMap;

use serde::Serialize;

use super::work::ShownTask;

#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Tasks {
    tasks: Vec<ShownTask>,
    /// By a task's JSON.
    #[serde(skip)]
    places: HashMap<String, usize>,
    #[serde(skip)]
    bytes: usize,
}

impl Tasks {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The task's place.
    pub fn add(&mut self, task: ShownTask) -> usize {
        let json = serde_json::to_string(&task).expect("a task is JSON");
        *self.places.entry(json).or_insert_with_key(|json| {
            self.bytes += json.len();
            self.tasks.push(task);
            self.tasks.len() - 1
        })
    }
}
