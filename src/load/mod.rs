//! The files that an author writes. A `AuthorSuite` is read with the suite and runs nothing; `gather` makes the cases.

mod case;
mod commands;
mod criteria;
pub mod dataset;
mod files;
mod gather;
pub mod left_out;
mod locate;
mod node;
pub mod other_skills;
pub mod packagings;
mod placeholders;
mod repository;
mod rows;
mod scope;
pub mod skill_folder;
mod skills;
mod step;
mod suite;
mod suite_file;

use std::path::{Path, PathBuf};

use crate::experiment::arm::Delivery;
use crate::experiment::names::{EVALS_FILE, SUITE_FILE};
use crate::experiment::operation::OperationName;
use crate::experiment::request::PLAIN_REQUEST;
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::load::skill_folder::read_skill;
use crate::util::error::{Error, Result};
use crate::util::named::unknown;
pub use commands::Command;
use locate::Located;

use node::{Fields, Node};
pub use rows::is_trigger_set;
use scope::Scope;

use skills::{Skills, folder_name};
use step::Step;
pub use suite::{LoadedCases, LoadedSuite};
pub use suite_file::read_unsaved_suite;

/// A suite that has any of these is an author's own.
const KEYS: [&str; 17] = [
    "prompt",
    "system",
    "tools",
    "skills",
    "contract",
    "input_file",
    "answer_file",
    "reference",
    "generator",
    "fixture",
    "check",
    "check_files",
    "parameters",
    "assertions",
    "rubric",
    "case",
    "flow",
];
const ONE_GRADER: &str = "cannot go with `expected` or `reference`: a case is graded in one way; remove one";

#[derive(Clone, Debug, PartialEq)]
pub struct AuthorSuite {
    file: PathBuf,
    scope: Scope,
    /// The suite's own keys.
    top: Fields,
    steps: Vec<Step>,
    /// Its `[[case]]` tables.
    cases: Vec<Node>,
    /// The datasets that it does not list itself.
    found: Vec<String>,
    notes: Vec<String>,
}

impl AuthorSuite {
    /// Reads the suite's top table, and gives `suite` the settings that follow from it.
    fn read(located: &Located, top: Fields, scope: Scope, suite: &mut Suite) -> Result<Self> {
        if let Some(node) = top.get("operations") {
            return Err(node.error("is for the built-in operations, and this suite has its own; remove it"));
        } else if let Some(node) = top.get("check").filter(|_| top.get("reference").is_some()) {
            return Err(node.error(ONE_GRADER));
        }
        let stated = top.get("name").map(name_in).transpose()?;
        let skills = match top.get("skills") {
            Some(node) => Skills::named(node, &scope, stated.as_deref())?,
            None => Skills::around(&scope, &top.place)?,
        };
        let stem =
            located.file.file_stem().filter(|stem| *stem != "suite").map(|stem| stem.to_string_lossy().into_owned());
        let name = stated.or(skills.name().map(Into::into)).or(stem).unwrap_or_else(|| folder_name(&scope.root));
        let steps = if top.get("flow").is_some() {
            Step::flow(&name, &top, &skills, &scope)?
        } else {
            // Its results must never be pooled with those of a built-in operation.
            let suffix = if OperationName::new(&name).built_in().is_some() { "-own" } else { "" };
            vec![Step::only(&format!("{name}{suffix}"), &top, skills, &scope)?]
        };

        (suite.name, suite.operations) = (name, steps.iter().map(|step| step.name).collect());
        if top.get("modes").is_none() {
            let skilled = || steps.iter().filter(|step| step.uses_skill());
            let in_all =
                |mode: &&Variant| skilled().next().is_some() && skilled().all(|step| step.has_skill_in(**mode));
            suite.modes = Variant::KNOWN.iter().filter(in_all).copied().chain([Variant::NONE]).collect();
            if suite.modes.len() == 1 {
                return Err(top.place.error(match skilled().next() {
                    Some(_) => "no mode has a skill for every step; give the steps' `skills` the same modes",
                    None => {
                        "there is no skill to measure; put this file in a skill's evals/, or set `skills` in a suite"
                    }
                }));
            }
        }
        let phrased = steps.iter().find(|step| step.fields.get("prompt").is_some_and(Node::is_table));
        if let Some(step) = phrased.filter(|_| top.get("requests").is_none()) {
            suite.requests = step.definition.requests.keys().cloned().collect();
        }
        let listed = |name: &str| suite.datasets.iter().any(|known| scope.resolve(known) == scope.resolve(name));
        // A query is for one skill, and a flow may have several.
        let unlisted = located.datasets.iter().filter(|name| !listed(name)).cloned();
        let (found, unfit): (Vec<_>, Vec<_>) = unlisted.partition(|_| top.get("flow").is_none());
        let note = |name: &String| match &**name {
            _ if top.get("flow").is_some() => format!("{name} is not read, since a flow's steps have the prompts."),
            EVALS_FILE => format!("{name} is not read; to add its cases, list it under `datasets` in {SUITE_FILE}."),
            _ => format!("{name} is not read; a trigger set is a list of rows with `query` and `should_trigger`."),
        };
        let notes = located.passed_over.iter().filter(|name| !listed(name)).chain(&unfit).map(note).collect();
        suite.datasets.extend(found.clone());
        Ok(Self { file: located.file.clone(), scope, cases: top.items("case"), top, steps, found, notes })
    }

    /// Makes an older version of the skill the mode `previous`.
    pub fn add_previous(&mut self, folder: &Path) -> Result<()> {
        let name = read_skill(folder)?.name;
        let known: Vec<_> = self.steps.iter().filter_map(|step| step.skills.name()).collect();
        if !known.contains(&name.as_str()) {
            let (folder, known) = (folder.display(), known.first().unwrap_or(&"your own skill"));
            return Err(Error::input(format!(
                "--previous {folder} is named {name:?}; give an older version of {known}, under that name"
            )));
        }
        let mut steps = self.steps.iter_mut().filter(|step| step.skills.name() == Some(&name));
        steps.try_for_each(|step| step.skills.add(Variant::PREVIOUS, folder))
    }

    /// Leaves out the `[[case]]` tables, when a flag names other cases.
    pub fn drop_cases(&mut self) {
        self.cases.clear();
    }

    /// The folders that hold answers and skills, which a sandbox must hide.
    pub fn folders(&self) -> Vec<PathBuf> {
        let skills = self.steps.iter().flat_map(|step| step.skills.0.values()).map(|(folder, _)| folder.clone());
        skills.chain([self.scope.root.clone()]).collect()
    }

    /// The first of the suite's settings that this source cannot serve, and why.
    pub fn problem(&self, suite: &Suite) -> Option<(&'static str, String)> {
        let (usual, is_flow) = (Suite::default(), self.top.get("flow").is_some());
        let has_generator = self.top.get("generator").is_some();
        let uses_ours = !has_generator && self.steps[0].definition.built_in.is_some();
        let not_ours = "is for the built-in operations; remove it";
        let problems = [
            ("operations", !suite.operations.iter().eq(self.steps.iter().map(|step| &step.name)), not_ours),
            ("negatives", suite.negatives, "is for the built-in operations; add cases with `should_trigger = false`"),
            ("shapes", !uses_ours && suite.shapes != usual.shapes, not_ours),
            ("trap_density", !uses_ours && suite.trap_density != usual.trap_density, not_ours),
            (
                "sizes",
                !suite.sizes.is_empty() && !has_generator && !uses_ours,
                "needs a `generator` in the suite; add one",
            ),
            ("batches", is_flow && suite.batches != [1], "cannot be used in a flow; remove it"),
            ("deliveries", is_flow && suite.deliveries != [Delivery::Files], "must be `files` in a flow"),
        ];
        let found = problems.into_iter().find(|(_, found, _)| *found).map(|(key, _, problem)| (key, problem.into()));
        let modes =
            || self.steps.iter().find_map(|step| suite.modes.iter().find_map(|&mode| self.mode_problem(step, mode)));
        found.or_else(|| Some(("modes", modes()?))).or_else(|| Some(("requests", self.request_problem(suite)?)))
    }

    fn mode_problem(&self, step: &Step, mode: Variant) -> Option<String> {
        // A step without a skill is the same in every mode, but some step must have one.
        let matters = step.uses_skill() || !self.steps.iter().any(Step::uses_skill);
        let remedy = match mode {
            Variant::IN_PROMPT if step.definition.contract.is_none() => {
                "no `contract`; name a file with the specification"
            }
            _ if !mode.has_skill() || step.has_skill_in(mode) => return None,
            Variant::PREVIOUS => "no older version; give --previous DIR",
            _ => "no such skill; add it to `skills`",
        };
        matters.then(|| format!("has {mode}, but {} has {remedy}", step.name))
    }

    fn request_problem(&self, suite: &Suite) -> Option<String> {
        let phrased = self.steps.iter().filter(|step| step.has_phrasings());
        let mut lists: Vec<Vec<_>> =
            phrased.map(|step| step.definition.requests.keys().map(String::as_str).collect()).collect();
        lists.extend(lists.is_empty().then(|| vec![PLAIN_REQUEST]));
        lists.iter().find_map(|known| {
            let stray = suite.requests.iter().find(|name| !known.contains(&name.as_str()))?;
            Some(format!("has an {}", unknown("phrasing", stray, known)))
        })
    }
}

/// A TOML table below the top. TOML gives it every key that follows, which catches many out.
fn table(node: &Node, known: &[&str]) -> Result<Fields> {
    if !node.is_table() {
        return Err(node.error(format!("must be tables, each under a line [[{}]]", node.key)));
    }
    let is_misplaced = |member: &Node| !known.contains(&&*member.key) && suite_file::keys().contains(&member.key);
    match node.members()?.into_iter().find(is_misplaced) {
        Some(stray) => Err(stray.error(format!("is not a key of a {}; move it above the first table", node.key))),
        None => Fields::strict(node, known),
    }
}

fn name_in(node: &Node) -> Result<String> {
    let name = node.text()?;
    let is_usable = name.len() <= 100 && !name.contains(|character: char| character == '/' || character.is_control());
    if is_usable { Ok(name) } else { Err(node.error("must be one short line without a `/`")) }
}
