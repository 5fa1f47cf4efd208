//! Tells a built-in suite or dataset from a path of the same name.

use std::path::Path;

use crate::util::error::{Error, Result};
use crate::util::named::unknown;

/// With this before it, a name is never taken for a path.
const PREFIX: &str = "built-in:";

/// A built-in's name and text.
type BuiltIn = (&'static str, &'static str);

/// The one of `built_ins` that the user means by `written`, or `None` for a path. `noun` is what they are, and
/// `could_be_meant` says whether a path holds such a thing.
pub fn choose(
    written: &str,
    noun: &str,
    built_ins: &[BuiltIn],
    could_be_meant: impl Fn(&Path) -> bool,
) -> Result<Option<BuiltIn>> {
    let find = |name: &str| built_ins.iter().copied().find(|(known, _)| *known == name);
    if let Some(name) = written.strip_prefix(PREFIX) {
        let names: Vec<_> = built_ins.iter().map(|(name, _)| *name).collect();
        return find(name).map(Some).ok_or_else(|| Error::input(unknown(&format!("built-in {noun}"), name, &names)));
    }
    let built_in = find(written);
    if built_in.is_some() && could_be_meant(Path::new(written)) {
        return Err(Error::input(format!(
            "{written} is ambiguous; write ./{written} for yours, or {PREFIX}{written} for the built-in {noun}"
        )));
    }
    Ok(built_in)
}
