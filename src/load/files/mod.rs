//! What is staged and what is kept. `policy.rs` decides, for every folder that is read and every workspace.

mod credentials;
mod history;
mod links;
pub mod policy;
mod read;
mod results;

use std::collections::BTreeMap;
use std::path::Path;

use crate::experiment::size_limits::MAX_FILE_BYTES;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Result};
use crate::util::text::some_of;
use crate::util::tree::Tree;
pub use history::{git_exclusions, is_in_history};
pub use policy::Origin;
use policy::Reason;
pub use read::{Listing, read_folder};

/// A sentence that names what was left out of `tree`, unless nothing was. `source` says where it was read from.
pub fn left_out_note(source: impl std::fmt::Display, tree: &Tree) -> Option<String> {
    let mut by_reason: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for (path, &reason) in &tree.left_out {
        // The suite is what the user asked to have run, so nobody takes it for a part of the skill.
        if reason != Reason::Suite.words() {
            by_reason.entry(reason).or_default().push(path);
        }
    }
    if by_reason.is_empty() {
        return None;
    }
    let groups: Vec<_> = by_reason.iter().map(|(reason, paths)| format!("{} ({reason})", some_of(paths))).collect();
    Some(format!("Left out of {source}: {}.", groups.join("; ")))
}

/// Refuses a suite or a file of cases that is too large to read.
pub fn check_size(path: &Path) -> Result<()> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
        let problem = format!("is over {} GiB; split it, and run the parts one by one", MAX_FILE_BYTES >> 30);
        return Err(Error::input(format!("{} {problem}", path.display())));
    }
    Ok(())
}

/// The text of a suite or a file of cases.
pub fn read_cases_text(path: &Path) -> Result<String> {
    check_size(path)?;
    read_text(path)
}

/// The text of a page that holds part of a case. A checkout's line ends must not change a prompt or a pattern.
pub fn read_case_page(path: &Path) -> Result<String> {
    Ok(read_cases_text(path)?.replace("\r\n", "\n").replace('\r', "\n"))
}
