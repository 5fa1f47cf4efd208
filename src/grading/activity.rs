//! What a whole transcript shows of how an agent worked, in the form that assertions need.

#[derive(Debug, Default)]
pub struct Activity {
    /// Every call, in order.
    pub calls: Vec<Call>,
    /// The first load of each skill, however it was done.
    pub loads: Vec<SkillLoad>,
    /// What the agent said, its calls and their results. The text of a skill that it loaded is left out.
    pub text: String,
    /// The part of that text which is calls of toolboxes and their results.
    pub toolbox_text: String,
    /// Whether a sub-agent may have made calls that are not listed.
    pub may_hide_calls: bool,
    /// Whether a skill may have been loaded out of sight.
    pub may_hide_loads: bool,
}

#[derive(Debug)]
pub struct Call {
    pub tool: String,
    /// Its place among all of the trial's calls.
    pub position: usize,
    /// The ways in which its input can be written. A pattern need match only one.
    pub inputs: Vec<String>,
    /// Whether the tool turned the call down, so that it was only an attempt.
    pub was_refused: bool,
}

#[derive(Debug)]
pub struct SkillLoad {
    pub skill: String,
    /// The place of the call that loaded it.
    pub position: usize,
}
