//! Which cases `bench` can do with a command, and in which modes.

use std::collections::BTreeMap;
use std::path::Path;

use crate::author::bench::narrow::refuse_flow;
use crate::experiment::cases::Case;
use crate::experiment::host::Host;
use crate::experiment::names::{SKILL_FILE, SKILLS_FOLDER};
use crate::experiment::operation::FileStore;
use crate::experiment::plan::{Planned, Trial, plan};
use crate::experiment::request::Role;
use crate::experiment::skills::commands::{
    Location, command_for_an_input, commands_that_run_programs, has_placeholder, located,
};
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::grading::Grader;
use crate::load::LoadedCases;
use crate::load::skill_folder::read_skill_files;
use crate::util::error::{Error, Result};
use crate::util::text::{clip, count, some_of};
use crate::util::tree::Tree;

pub struct Exercises {
    /// It has a trial for each case, mode and host.
    pub planned: Planned,
    /// By the case's id. A case that has none is done by the command that each SKILL.md gives for an input.
    pub commands: BTreeMap<String, String>,
    /// Whether the suite had no case to run, so that the cases are the commands of SKILL.md.
    pub are_from_the_page: bool,
    /// What is left out, and why.
    pub notes: Vec<String>,
}

impl Exercises {
    /// The skills in `skills_folder`, which is laid out as `MODE/NAME/`, take the place of the suite's.
    pub fn of(settings: &Suite, loaded: LoadedCases, skills_folder: Option<&Path>) -> Result<Self> {
        let LoadedCases { cases, mut store, mut proofs, bench_commands: mut commands, .. } = loaded;
        refuse_flow(&store)?;
        let suite = mechanical(settings)?;
        if let Some(folder) = skills_folder {
            replace_skills(&suite, &mut store, folder)?;
        }

        let mut notes = Vec::new();
        let takes_input = pages_take_input(&suite, &store);
        let can_run = |case: &Case| {
            case.role() == Role::Task && (commands.contains_key(&case.id) || (takes_input && case.has_input()))
        };
        let (mut cases, others): (Vec<_>, Vec<_>) = cases.into_iter().partition(can_run);
        let are_from_the_page = cases.is_empty();
        if are_from_the_page {
            cases = cases_from_the_page(&suite, &store, &mut notes)?;
            commands = cases.iter().map(|case| (case.id.clone(), case.id.clone())).collect();
        } else if !others.is_empty() {
            notes.push(format!("Left out {} for which there is no command.", count(others.len(), "case")));
        }
        cases.iter_mut().for_each(leave_out_the_agent);
        proofs.retain(|proof| cases.iter().any(|case| case.id == proof.case_id));

        let planned = plan(&suite, cases, store, proofs)?;
        if planned.left_out > 0 {
            notes.push(format!("Left out {} that expect an error.", count(planned.left_out, "case")));
        }
        Ok(Self { planned, commands, are_from_the_page, notes })
    }

    pub fn trials(&self) -> Vec<&Trial> {
        self.planned.plan.trials.iter().collect()
    }

    /// Whether it runs the author's own scripts on the standard host.
    pub(super) fn is_leading(&self, trial: &Trial) -> bool {
        trial.arm.mode == leading_mode(&self.planned.plan.suite) && trial.arm.host.is_standard()
    }

    /// For each case that no program grades, the trial whose result the others must equal.
    pub(super) fn yardstick_trials(&self) -> Vec<&Trial> {
        let is_ungraded = |trial: &Trial| self.planned.cases.of(trial).is_ok_and(|cases| !cases[0].is_graded());
        let mut trials = self.trials();
        trials.retain(|trial| self.is_leading(trial) && is_ungraded(trial));
        trials
    }
}

/// The suite with the modes that have a program, the standard host, and no factor that takes an agent.
fn mechanical(settings: &Suite) -> Result<Suite> {
    let mut modes = settings.modes.clone();
    modes.retain(|mode| mode.is_contender() && *mode != Variant::DOC_ONLY);
    if modes.is_empty() {
        return Err(Error::input("no mode holds a program, and only an agent can follow prose; choose another --mode"));
    }
    let mut hosts = settings.hosts.clone();
    hosts.retain(|host| !host.is_standard());
    hosts.insert(0, Host::Standard);
    let Suite { name, operations, limits, seed, .. } = settings.clone();
    Ok(Suite { name, operations, modes, hosts, limits, seed, ..Suite::default() })
}

fn leading_mode(suite: &Suite) -> Variant {
    let preferred = [Variant::SKILL, Variant::SCRIPT].into_iter().find(|mode| suite.modes.contains(mode));
    preferred.unwrap_or(suite.modes[0])
}

fn replace_skills(suite: &Suite, store: &mut FileStore, folder: &Path) -> Result<()> {
    for &operation in &suite.operations {
        let mut definition = store.definition(operation)?.clone();
        for &mode in &suite.modes {
            let skill = read_skill_files(&folder.join(mode.name()).join(&definition.skill_name))?;
            definition.skills.insert(mode, store.add(skill.files));
        }
        store.definitions.insert(operation, definition);
    }
    Ok(())
}

/// Whether any SKILL.md gives a command for an input. The built-in ones all do.
fn pages_take_input(suite: &Suite, store: &FileStore) -> bool {
    let mut skills = store.definitions.values().flat_map(|definition| definition.skills.values());
    suite.operations.iter().all(|operation| operation.built_in().is_some())
        || skills.any(|id| command_for_an_input(&store.tree(id).text_of(SKILL_FILE)).is_some())
}

/// A case for each command of SKILL.md that can be typed as it stands. The command is its id.
fn cases_from_the_page(suite: &Suite, store: &FileStore, notes: &mut Vec<String>) -> Result<Vec<Case>> {
    let operation = suite.operations[0];
    let skill = store.skill(store.definition(operation)?, leading_mode(suite));
    let location = Location { relative: SKILLS_FOLDER, absolute: SKILLS_FOLDER };
    let mut cases = Vec::new();
    let mut unfinished = Vec::new();
    if let Some(skill) = &skill {
        for command in commands_that_run_programs(skill) {
            if has_placeholder(&located(&command, &skill.files, &Tree::default(), &location)) {
                unfinished.push(format!("`{}`", clip(&command, 80)));
            } else {
                cases.push(Case::new(command, operation));
            }
        }
    }
    if !unfinished.is_empty() {
        notes.push(format!("Left out what a reader has to fill in: {}.", some_of(&unfinished)));
    }
    if cases.is_empty() {
        notes.insert(
            0,
            "there is no command to run; give a [[case]] its `files`, and a command such as \
                         bench = 'python3 scripts/sum.py data.csv --out totals.csv'."
                .into(),
        );
        return Err(Error::input(notes.join(" ")));
    }
    Ok(cases)
}

/// Takes out whatever is about an agent: its words, its tools and its user.
fn leave_out_the_agent(case: &mut Case) {
    case.graders.retain(|grader| grader.kind().expects_answer || matches!(grader, Grader::Check(_)));
    case.should_trigger = None;
    case.setting.user = None;
}
