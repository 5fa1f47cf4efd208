//! The largest plan, case and fixture. `docs/reference.md` lists the same figures.
//!
//! Each is checked by counting, or by the sizes of files, before anything is made or read.

use crate::util::error::{Error, Result};

/// The trials of a plan, all its shards together.
pub const MAX_TRIALS: usize = 2_000_000;
/// The cases that the built-in generators make for one suite.
pub const MAX_GENERATED_CASES: usize = 2_000_000;
/// The cases that are generated for an author's suite, each of which takes several processes.
pub const MAX_GENERATED_FOR_AUTHOR: usize = 100_000;
/// The most records that always keep one case within the contract's size limit.
pub const MAX_RECORDS_IN_CASE: usize = 1_000_000;
/// The records of all of a suite's generated cases, which are in memory together.
pub const MAX_RECORDS: usize = 100_000_000;
/// A skill, a fixture or any other folder. Every trial gets a copy, and so does the run.
pub const MAX_FOLDER_BYTES: u64 = 512 << 20;
/// The files, links and folders within such a folder.
pub const MAX_FOLDER_ENTRIES: usize = 200_000;
/// A suite, a file of cases, or all the `files` that one case lists.
pub const MAX_FILE_BYTES: u64 = 2 << 30;

pub fn check_trials(trials: usize) -> Result<()> {
    if trials > MAX_TRIALS {
        return Err(Error::input(format!(
            "the plan has over {MAX_TRIALS} trials; use fewer levels, cases or --trials"
        )));
    }
    Ok(())
}

pub fn check_case_sizes(sizes: &[usize]) -> Result<()> {
    match sizes.iter().find(|size| **size > MAX_RECORDS_IN_CASE) {
        Some(size) => Err(Error::input(format!(
            "size {size} could pass the contract's 256 MiB; use at most {MAX_RECORDS_IN_CASE}"
        ))),
        None => Ok(()),
    }
}

/// Refuses to have the built-in generators make `cases` cases of each of `sizes`.
pub fn check_generated(sizes: &[usize], cases: usize) -> Result<()> {
    check_case_sizes(sizes)?;
    if sizes.len().saturating_mul(cases) > MAX_GENERATED_CASES {
        return Err(Error::input(format!("the suite would generate over {MAX_GENERATED_CASES} cases; lower --cases")));
    }
    if sizes.iter().sum::<usize>().saturating_mul(cases) > MAX_RECORDS {
        return Err(Error::input(format!(
            "the generated cases would have over {MAX_RECORDS} records in all; lower --size or --cases"
        )));
    }
    Ok(())
}
