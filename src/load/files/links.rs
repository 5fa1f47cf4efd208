//! Reads the links of an author's folder, so that none leads out of what agents are given.

use std::path::Path;

use super::history::is_in_history;
use super::policy::{Origin, Reason};
use crate::util::error::{Error, Result};
use crate::util::tree::{Tree, link};

/// Adds the links at `paths` within `root` to `tree`, which has the rest of the folder. `shown` is what messages call
/// the folder.
pub fn add_links(tree: &mut Tree, paths: &[&str], root: &Path, shown: &Path, origin: Origin) -> Result<()> {
    let mut leading_out = Vec::new();
    for &path in paths {
        match target_within(root, path) {
            Some(target) => {
                tree.links.insert(path.to_owned(), target);
            }
            None => leading_out.push(path),
        }
    }

    let mut broken = Vec::new();
    for &path in paths {
        // A link that goes round in a circle leads nowhere, here as on the author's disk.
        let Some(destination) = tree.resolve(path) else { continue };
        match tree.why_left_out(&destination) {
            Some(reason) if reason == Reason::Suite.words() => leading_out.push(path),
            Some(_) => broken.push(path),
            None => {}
        }
    }

    // Nobody can mend what a pinned commit holds, and a hook that a tool has linked in is no part of a case.
    if origin != Origin::Repository
        && let Some(path) = leading_out.iter().find(|path| !is_in_history(path))
    {
        let problem = "is a link that leads out of what agents are given; copy the file in, or remove it";
        return Err(Error::input(format!("{} {problem}", shown.join(path).display())));
    }
    for (paths, reason) in [(leading_out, Reason::LinkOut), (broken, Reason::LinkToLeftOut)] {
        for path in paths {
            tree.links.remove(path);
            tree.left_out.insert(path.to_owned(), reason.words());
        }
    }
    Ok(())
}

/// The link's target as it is written. One that reaches its place in `root` by way of the folders around it gets the
/// direct way, which holds in any copy.
fn target_within(root: &Path, path: &str) -> Option<String> {
    let on_disk = root.join(path);
    let written = on_disk.read_link().ok()?;
    if let Some(target) = written.to_str()
        && link::stays_within(path, target)
    {
        return Some(target.to_owned());
    }
    let destination = on_disk.canonicalize().ok()?;
    Some(link::target_for(path, destination.strip_prefix(root).ok()?.to_str()?))
}
