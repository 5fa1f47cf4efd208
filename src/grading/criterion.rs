//! What one score is about, and how much it counts among its case's others.

#[derive(Clone, Debug, PartialEq)]
pub struct Criterion {
    /// What is so if the score is 1, such as `the check passes`.
    pub text: String,
    pub weight: f64,
    /// Whether only an arm with the skill could meet it. Then it is shown, and never scored.
    pub with_skill_only: bool,
    /// What a program looks for in the transcript, if it looks there.
    pub sought_in_transcript: Option<String>,
}

impl Criterion {
    /// One that is scored, with the default weight.
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), weight: default_weight(), with_skill_only: false, sought_in_transcript: None }
    }
}

pub fn default_weight() -> f64 {
    1.0
}

pub(super) fn is_default_weight(weight: &f64) -> bool {
    *weight == default_weight()
}
