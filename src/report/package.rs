//! What each packaging asks of its users.

use std::collections::BTreeSet;

use serde::Serialize;

use super::data::Data;
use crate::experiment::operation::OperationName;
use crate::experiment::skills::context::ContextCost;
use crate::experiment::variant::{Packaging, Variant};

#[derive(Debug, Serialize)]
pub struct Package {
    pub operation: OperationName,
    pub mode: Variant,
    /// `None` for an author's skill as it is, as are the platforms.
    pub needs: Option<&'static str>,
    pub platforms: Option<&'static str>,
    /// The largest that any of the runs recorded.
    pub bytes: Option<u64>,
    /// In estimated tokens. A run that the first release made has none.
    #[serde(rename = "estimated_context", skip_serializing_if = "Option::is_none")]
    pub context: Option<ContextCost>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub model_written: bool,
}

pub fn packages(data: &Data) -> Vec<Package> {
    let with_skills = data.arms.keys().filter(|key| key.mode.has_skill() && !key.mode.is_ablated());
    let used: BTreeSet<_> = with_skills.map(|key| (key.setting.operation, key.mode)).collect();
    used.into_iter().filter_map(|(operation, mode)| Package::of(operation, mode, data)).collect()
}

impl Package {
    /// `None` if the operation has no skill.
    fn of(operation: OperationName, mode: Variant, data: &Data) -> Option<Self> {
        let definition = data.definitions_of(operation).find(|definition| !definition.skill_name.is_empty())?;
        let name = format!("{mode}/{}", definition.skill_name);
        let demands = mode.packaging().map(|packaging| demands(packaging, operation.built_in().is_some()));
        let (needs, platforms) = demands.unzip();
        Some(Self {
            operation,
            mode,
            needs,
            platforms,
            bytes: data.runs.iter().filter_map(|run| run.manifest.package_bytes.get(&name).copied()).max(),
            context: data.runs.iter().find_map(|run| run.manifest.context.get(&name).cloned()),
            model_written: definition.model_written.contains(&mode),
        })
    }
}

/// What it needs, and its platforms. An author's scripts may be in any language.
fn demands(packaging: Packaging, is_built_in: bool) -> (&'static str, &'static str) {
    match packaging {
        Packaging::DocOnly => ("nothing", "any"),
        Packaging::InlineCode | Packaging::Script if is_built_in => ("a shell, Python 3.9", "any with Python"),
        Packaging::InlineCode | Packaging::Script => ("a shell, and what its scripts need", "any that has that"),
        Packaging::CompiledBinary => ("a shell", "the one it was built for"),
        Packaging::Wasm => ("a shell, a WASI host", "any with such a host"),
    }
}
