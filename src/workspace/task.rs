//! What an agent is given in one trial. `prompt.rs` has what it is told.

use std::borrow::Cow;

use crate::experiment::arm::Delivery;
use crate::experiment::cases::Case;
use crate::experiment::operation::{Definition, FileStore, Tool};
use crate::experiment::plan::{Cases, Trial};
use crate::experiment::skills::Skill;
use crate::grading::kinds::check::Check;
use crate::util::error::Result;
use crate::util::tree::{File, Tree};

pub struct Task<'a> {
    pub trial: &'a Trial,
    pub definition: &'a Definition,
    pub cases: Vec<&'a Case>,
    pub store: &'a FileStore,
    /// The skills that it can load, in the order of the catalog.
    pub skills: Vec<&'a Skill>,
    /// What a flow's earlier steps wrote for it.
    pub received: Tree,
}

impl<'a> Task<'a> {
    /// A task without skills, which is enough to grade a trial. `Stager::task` adds them.
    pub fn bare(trial: &'a Trial, cases: &'a Cases) -> Result<Self> {
        let store = &cases.store;
        let definition = store.definition(trial.arm.operation)?;
        let received = store.tree(&trial.given).clone();
        Ok(Self { trial, definition, cases: cases.of(trial)?, store, skills: Vec::new(), received })
    }

    /// Only plain cases share a trial, so the first speaks for all.
    pub fn case(&self) -> Option<&'a Case> {
        self.cases.first().copied()
    }

    /// Whether its case is anything but an input for a built-in operation. Then any file may be the work, and so
    /// may the reply.
    pub fn is_open_ended(&self) -> bool {
        self.case().is_some_and(|case| !case.is_built_in())
    }

    pub fn parameter(&self, name: &str) -> Option<&'a str> {
        self.case()?.parameters.get(name).map(String::as_str)
    }

    /// The files that the case starts from.
    pub fn fixture(&self) -> &'a Tree {
        self.store.tree(self.case().and_then(|case| case.files.as_ref()))
    }

    /// The name of the input file of the case at `index`.
    pub fn input_name(&self, index: usize) -> String {
        self.definition.input_name(index, self.cases.len())
    }

    /// The name of the answer file of the case at `index`.
    pub fn answer_name(&self, index: usize) -> String {
        self.definition.answer_name(index, self.cases.len())
    }

    /// The cases' inputs that are staged as files, with their names.
    pub fn input_files(&self) -> Vec<(String, &'a Case)> {
        let Definition { inputs, input_file, .. } = self.definition;
        if self.trial.arm.delivery != Delivery::Files || !inputs.contains(input_file) {
            return Vec::new();
        }
        let mut files = Vec::new();
        for (index, &case) in self.cases.iter().enumerate() {
            if case.has_input() {
                let name = if self.cases.len() == 1 { input_file.clone() } else { self.input_name(index) };
                files.push((name, case));
            }
        }
        files
    }

    /// What is laid over the fixture: the inputs, and what earlier steps wrote, which takes an input's place.
    pub fn given_files(&self) -> Tree {
        let mut files = Tree::default();
        for (name, case) in self.input_files() {
            files.insert(name, File::plain(case.staged_input()));
        }
        for (name, file) in self.received.iter() {
            files.insert(name.clone(), file.clone());
        }
        files
    }

    /// The fixture, with the given files laid over it.
    pub fn starting_files(&self) -> Cow<'a, Tree> {
        let mut files = Cow::Borrowed(self.fixture());
        let given = self.given_files();
        if !given.is_empty() {
            files.to_mut().lay_over(given);
        }
        files
    }

    /// Where in the workspace the skill of this name goes, for an agent that looks in `skills_folder`. A fixture may
    /// have made that folder a link.
    pub fn skill_folder(&self, skills_folder: &str, name: &str) -> String {
        let folder = self.fixture().resolve(skills_folder).unwrap_or_else(|| skills_folder.to_owned());
        if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
    }

    /// The `skill_folder` of each of its skills.
    pub fn skill_folders(&self, skills_folder: &str) -> Vec<String> {
        self.skills.iter().map(|skill| self.skill_folder(skills_folder, &skill.name)).collect()
    }

    /// How many files its fixture and its skills have.
    pub fn file_count(&self) -> usize {
        self.fixture().len() + self.skills.iter().map(|skill| skill.files.len()).sum::<usize>()
    }

    pub fn check(&self) -> Option<&'a Check> {
        self.case()?.check()
    }

    pub fn allows(&self, tool: Tool) -> bool {
        self.definition.allows(tool) && (tool != Tool::Bash || self.trial.arm.has_shell())
    }
}
