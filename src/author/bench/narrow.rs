//! The part of a suite that can be run with no agent.

use crate::experiment::suite::Suite;
use crate::experiment::variant::Variant;
use crate::load::LoadedCases;
use crate::util::error::{Error, Result};

/// Cuts an author's suite down to what a machine can run: packagings, and cases that are an input and its answer.
/// Returns how many cases were left out.
pub fn narrow(suite: &mut Suite, loaded: &mut LoadedCases) -> Result<usize> {
    if loaded.store.definitions.values().any(|definition| definition.step.is_some()) {
        return Err(Error::input(
            "a flow needs an agent between its steps; use `run` or `dispatch`, or bench each step's own suite",
        ));
    }
    let is_built_in = loaded.store.definitions.is_empty();
    if is_built_in {
        require_packagings(&suite.modes)?;
        return Ok(0);
    }

    suite.modes.retain(|variant| variant.is_packaging());
    if suite.modes.iter().all(|variant| *variant == Variant::DOC_ONLY) {
        return Err(Error::input(
            "the suite has no packaging that holds a program; give its `skills` by mode, or make them with `pack`. \
             `run` does not need `bench`, which tests only programs that read standard input",
        ));
    }

    let count_before = loaded.cases.len();
    loaded.cases.retain(|case| case.has_answer() && case.has_input() && case.files.is_none());
    if loaded.cases.is_empty() {
        return Err(Error::input(
            "no case is an input and its answer alone; give `input`, with `expected` or a `reference`",
        ));
    }
    Ok(count_before - loaded.cases.len())
}

fn require_packagings(variants: &[Variant]) -> Result<()> {
    let Some(variant) = variants.iter().find(|variant| !variant.is_packaging()) else { return Ok(()) };
    let what = if variant.has_skill() { "no packaging" } else { "a baseline with nothing to run" };
    Err(Error::input(format!("{variant} is {what}; use it with `dispatch`")))
}
