//! What a plan has beyond its suite, when `eval` makes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::experiment::variant::Variant;

/// Such a plan grows, a round at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// The judge whose scores decide, if any case needs one.
    pub judge: Option<String>,
    /// A lift within this of zero is not worth having.
    pub lift_margin: f64,
    /// How many skills of a library share the chance of a false finding. It is 1 for a skill on its own.
    pub skills_compared: usize,
    /// The number of the earlier version that each of its older variants is.
    pub earlier_versions: BTreeMap<Variant, usize>,
    /// What the skill must not be shown worse than.
    pub yardsticks: Vec<Variant>,
    /// Whether it reuses no trial of an earlier version. Then no later version does either.
    pub fresh: bool,
}
