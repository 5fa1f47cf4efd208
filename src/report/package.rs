//! What each packaging asks of its users.

use std::collections::BTreeSet;

use serde::Serialize;

use super::data::Data;
use crate::experiment::operation::OperationName;
use crate::experiment::variant::Variant;

#[derive(Debug, Serialize)]
pub struct Package {
    pub operation: OperationName,
    pub mode: Variant,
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
            Variant::DOC_ONLY => Some(("nothing", "any")),
            Variant::INLINE_CODE | Variant::SCRIPT => Some(("a shell, Python 3.9", "any with Python")),
            Variant::COMPILED_BINARY => Some(("a shell", "the one it was built for")),
            Variant::WASM => Some(("a shell, a WASI host", "any with such a host")),
            Variant::Named(_) => None,
            Variant::Baseline(_) => return None,
        }
        .unzip();
        let definition = data.definitions_of(operation).find(|definition| !definition.skill_name.is_empty())?;
        let name = format!("{mode}/{}", definition.skill_name);
        let bytes = data.runs.iter().filter_map(|run| run.manifest.package_bytes.get(&name).copied()).max();
        Some(Package { operation, mode, needs, platforms, bytes })
    };
    used.into_iter().filter_map(package).collect()
}
