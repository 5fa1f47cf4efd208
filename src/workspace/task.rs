//! What an agent is given in one trial. `prompt.rs` has what it is told.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::experiment::arm::Delivery;
use crate::experiment::cases::Case;
use crate::experiment::environment::{CaseSetting, Toolboxes};
use crate::experiment::host::Host;
use crate::experiment::operation::{Definition, FileStore, Tool};
use crate::experiment::plan::{Cases, Trial};
use crate::experiment::skills::Skill;
use crate::experiment::variant::Variant;
use crate::grading::kinds::check::Check;
use crate::util::error::Result;
use crate::util::tree::{File, Tree};

pub struct Task<'a> {
    pub trial: &'a Trial,
    pub definition: &'a Definition,
    pub cases: Vec<&'a Case>,
    pub store: &'a FileStore,
    /// The skills that it can load, in the order of the catalog.
    pub skills: Vec<Cow<'a, Skill>>,
    /// What a flow's earlier steps wrote for it.
    pub received: Tree,
    /// The workspace as its case's `prepare` left it, which takes the place of the case's files.
    pub prepared: Option<Tree>,
}

impl<'a> Task<'a> {
    /// A task without skills, which is enough to grade a trial. `Stager::task` adds them.
    pub fn bare(trial: &'a Trial, cases: &'a Cases) -> Result<Self> {
        let store = &cases.store;
        let definition = store.definition(trial.arm.operation)?;
        let received = store.tree(&trial.given).clone();
        Ok(Self { trial, definition, cases: cases.of(trial)?, store, skills: Vec::new(), received, prepared: None })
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
    pub fn fixture(&self) -> &Tree {
        self.prepared.as_ref().unwrap_or(self.unprepared_files())
    }

    pub fn unprepared_files(&self) -> &'a Tree {
        self.store.tree(self.case().and_then(|case| case.files.as_ref()))
    }

    /// What its case adds to the environment.
    pub fn setting(&self) -> &'a CaseSetting {
        static PLAIN: LazyLock<CaseSetting> = LazyLock::new(CaseSetting::default);
        self.case().map_or(&PLAIN, |case| &case.setting)
    }

    /// Its step's toolboxes or else the suite's, with those of its case.
    pub fn toolboxes(&self) -> Toolboxes {
        let mut toolboxes = self.definition.toolboxes.as_ref().unwrap_or(&self.store.environment.toolboxes).clone();
        toolboxes.extend(self.setting().toolboxes.clone());
        toolboxes
    }

    /// The names of the skills that are being measured in it. A baseline has none.
    pub fn measured_skills(&self) -> Vec<&'a str> {
        let mode = self.trial.arm.mode;
        if self.definition.built_in.is_some() && mode.has_skill() {
            return vec![&self.definition.skill_name];
        }
        self.store.skill_names(self.definition, mode, self.case().map_or("", |case| &case.id))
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
    pub fn starting_files(&self) -> Cow<'_, Tree> {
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

    /// What its skills use of their plugins, by its paths in the workspace.
    pub fn shared_files(&self, skills_folder: &str) -> Tree {
        let mut files = Tree::default();
        self.skills.iter().for_each(|skill| files.lay_over(skill.shared_files()));
        match plugin_root(skills_folder) {
            "" => files,
            root => files.moved_into(root),
        }
    }

    /// The paths in the workspace that are there for its skills: the `skill_folder` of each, and what they share.
    pub fn skill_folders(&self, skills_folder: &str) -> Vec<String> {
        let mut paths: Vec<_> = self.skills.iter().map(|skill| self.skill_folder(skills_folder, &skill.name)).collect();
        paths.extend(self.shared_files(skills_folder).paths().cloned());
        paths
    }

    /// How many files its fixture and its skills have.
    pub fn file_count(&self) -> usize {
        self.fixture().len() + self.skills.iter().map(|skill| skill.files.len()).sum::<usize>()
    }

    pub fn has_wasm_runtime(&self) -> bool {
        self.trial.arm.mode == Variant::WASM && self.trial.arm.host != Host::NoWasmRuntime
    }

    pub fn check(&self) -> Option<&'a Check> {
        self.case()?.check()
    }

    pub fn allows(&self, tool: Tool) -> bool {
        self.definition.allows(tool) && (tool != Tool::Bash || self.trial.arm.has_shell())
    }
}

/// The folder in a workspace that stands for a plugin's root, for an agent that looks in `skills_folder`.
pub fn plugin_root(skills_folder: &str) -> &str {
    skills_folder.rsplit_once('/').map_or("", |(above, _)| above)
}
