//! The phrasings of each operation's request, and the requests for which no skill should load.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::reference::Operation;

#[derive(Deserialize)]
struct Requests {
    requests: BTreeMap<String, String>,
    negatives: BTreeMap<String, String>,
}

static ALL: LazyLock<BTreeMap<Operation, Requests>> =
    LazyLock::new(|| toml::from_str(include_str!("../../templates/prompt/requests.toml")).expect("the file is valid"));

/// The texts by name.
pub fn of(operation: Operation, negative: bool) -> &'static BTreeMap<String, String> {
    if negative { &ALL[&operation].negatives } else { &ALL[&operation].requests }
}
