//! What each packaging asks of its users.

use std::collections::BTreeSet;

use serde::Serialize;

use super::data::Data;
use crate::experiment::operation::OperationName;
use crate::experiment::variant::Mode;

#[derive(Debug, Serialize)]
pub struct Package {
    pub operation: OperationName,
    pub mode: Mode,
    /// Null for an author's skill as it is.
    pub needs: Option<&'static str>,
    pub platforms: Option<&'static str>,
    /// The largest that any of the runs recorded.
    pub bytes: Option<u64>,
}

pub fn packages(data: &Data) -> Vec<Package> {
    let used: BTreeSet<_> = data.arms.keys().map(|key| (key.setting.operation, key.mode)).collect();
    let package = |(operation, mode)| {
        let (needs, platforms) = match mode {
            Mode::DocOnly => Some(("nothing", "any")),
            Mode::InlineCode | Mode::Script => Some(("a shell, Python 3.9", "any with Python")),
            Mode::CompiledBinary => Some(("a shell", "the one it was built for")),
            Mode::Wasm => Some(("a shell, a WASI host", "any with such a host")),
            Mode::Skill | Mode::Previous => None,
            Mode::InPrompt | Mode::None => return None,
        }
        .unzip();
        let definition = data.definitions_of(operation).find(|definition| !definition.skill_name.is_empty())?;
        let name = format!("{mode}/{}", definition.skill_name);
        let bytes = data.runs.iter().filter_map(|run| run.manifest.package_bytes.get(&name).copied()).max();
        Some(Package { operation, mode, needs, platforms, bytes })
    };
    used.into_iter().filter_map(package).collect()
}
