//! What each packaging asks of its users.

use std::collections::BTreeSet;

use serde::Serialize;

use super::data::Data;
use crate::mode::Mode;
use crate::reference::Operation;
use crate::skills::built_in::source;

#[derive(Debug, Serialize)]
pub struct Package {
    pub operation: Operation,
    pub mode: Mode,
    pub needs: &'static str,
    pub platforms: &'static str,
    /// The largest that any of the runs recorded.
    pub bytes: Option<u64>,
}

pub fn packages(data: &Data) -> Vec<Package> {
    let used: BTreeSet<_> = data.arms.keys().map(|key| (key.setting.operation, key.mode)).collect();
    let package = |(operation, mode)| {
        let (needs, platforms) = match mode {
            Mode::DocOnly => ("nothing", "any"),
            Mode::InlineCode | Mode::Script => ("a shell, Python 3.9", "any with Python"),
            Mode::CompiledBinary => ("a shell", "the one it was built for"),
            Mode::Wasm => ("a shell, a WASI host", "any with such a host"),
            Mode::InPrompt | Mode::None => return None,
        };
        let name = format!("{mode}/{}", source(operation).name);
        let bytes = data.runs.iter().filter_map(|run| run.manifest.package_bytes.get(&name).copied()).max();
        Some(Package { operation, mode, needs, platforms, bytes })
    };
    used.into_iter().filter_map(package).collect()
}
