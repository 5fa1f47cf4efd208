//! What a plan has beyond its suite, when `eval` makes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::experiment::skills::parts::Part;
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
    #[serde(default, skip_serializing_if = "Question::is_whether_it_helps")]
    pub question: Question,
}

/// What an evaluation is to find out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Question {
    #[default]
    WhetherItHelps,
    WhichPackaging,
    WhatToCut(Screening),
}

impl Question {
    pub fn is_whether_it_helps(&self) -> bool {
        *self == Self::WhetherItHelps
    }

    /// However far either has come.
    pub fn is_same_as(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

/// How far the search for the parts that matter has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Screening {
    pub parts: Vec<Part>,
    /// The variants that now stand for the parts. Each part is removed in just one of them.
    pub groups: Vec<Variant>,
    /// Whether the groups that showed nothing have been joined into one.
    pub has_pooled: bool,
}
