//! The part of a suite that can be run with no agent.

use crate::experiment::cases::Case;
use crate::experiment::operation::FileStore;
use crate::experiment::skills::Skill;
use crate::experiment::skills::commands::{command_for_an_input, commands_that_run_programs};
use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::load::LoadedCases;
use crate::util::error::{Error, Result};

/// Cuts an author's suite down to what a machine can run: packagings, and cases that are an input and its answer.
/// Returns how many cases were left out.
pub fn narrow(suite: &mut Suite, loaded: &mut LoadedCases) -> Result<usize> {
    refuse_flow(&loaded.store)?;
    let is_built_in = loaded.store.definitions.is_empty();
    if is_built_in {
        require_packagings(&suite.modes)?;
        return Ok(0);
    }

    if !has_packaged_program(suite) {
        return Err(Error::input(
            "the suite has no packaging that holds a program; give its `skills` by mode, or make them with `pack`. \
             `run` does not need `bench`, which tests only programs",
        ));
    }
    suite.modes.retain(|variant| variant.is_packaging());

    let count_before = loaded.cases.len();
    loaded.cases.retain(is_input_and_answer);
    if loaded.cases.is_empty() {
        return Err(Error::input(
            "no case is an input and its answer alone; give `input`, with `expected` or a `reference`",
        ));
    }
    Ok(count_before - loaded.cases.len())
}

/// Whether an author's programs are to be run by commands in the sandbox, and not given their input directly.
pub fn needs_commands(suite: &Suite, loaded: &LoadedCases) -> bool {
    let skills: Vec<_> = skills_to_run(suite, &loaded.store).collect();
    let takes_file_names =
        |skill: &Skill| command_for_an_input(&skill.text()).is_some_and(|command| !command.reads_standard_input());
    if !loaded.bench_commands.is_empty() || skills.iter().any(takes_file_names) {
        return true;
    }
    let can_be_narrowed = has_packaged_program(suite) && loaded.cases.iter().any(is_input_and_answer);
    !can_be_narrowed && skills.iter().any(|skill| !commands_that_run_programs(skill).is_empty())
}

fn has_packaged_program(suite: &Suite) -> bool {
    suite.modes.iter().any(|variant| variant.is_packaging() && *variant != Variant::DOC_ONLY)
}

fn is_input_and_answer(case: &Case) -> bool {
    case.has_answer() && case.has_input() && case.files.is_none()
}

fn skills_to_run<'a>(suite: &'a Suite, store: &'a FileStore) -> impl Iterator<Item = Skill> {
    let of_definition =
        move |definition| suite.modes.iter().filter_map(move |&variant| store.skill(definition, variant));
    store.definitions.values().flat_map(of_definition)
}

pub(super) fn refuse_flow(store: &FileStore) -> Result<()> {
    if store.definitions.values().any(|definition| definition.step.is_some()) {
        return Err(Error::input(
            "a flow needs an agent between its steps; use `run` or `dispatch`, or bench each step's own suite",
        ));
    }
    Ok(())
}

fn require_packagings(variants: &[Variant]) -> Result<()> {
    let Some(variant) = variants.iter().find(|variant| !variant.is_packaging()) else { return Ok(()) };
    let what = if variant.has_skill() { "no packaging" } else { "a baseline with nothing to run" };
    Err(Error::input(format!("{variant} is {what}; use it with `dispatch`")))
}
