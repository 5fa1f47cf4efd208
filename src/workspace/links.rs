//! The links that an agent made, as a copy of its workspace can have them.

use std::path::Path;

use crate::util::tree::{is_plain_path, link};

/// The target with which the link at `path` means the same in a copy of `workspace`. It is `None` if the link may lead
/// out of the workspace.
pub fn target_in_copy(workspace: &Path, path: &str, written: &str) -> Option<String> {
    if link::stays_within(path, written) {
        return Some(written.to_owned());
    }
    // A sandbox may show the workspace at another path, but always under its own name.
    let own_name = format!("/{}/", workspace.file_name()?.to_str()?);
    let (_, destination) = written.strip_suffix('/').unwrap_or(written).split_once(&own_name)?;
    (written.starts_with('/') && is_plain_path(destination)).then(|| link::target_for(path, destination))
}
