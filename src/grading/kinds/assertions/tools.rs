//! Which tools the agent used, how often and in what order.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::text_pattern::GaveUp;
use super::{Outcome, TextPattern};
use crate::grading::Work;
use crate::grading::activity::Activity;
use crate::grading::tool_kind::ToolKind;
use crate::util::text::count;

const OUT_OF_SIGHT: &str = "the agent used a tool whose own work the transcript does not show";

/// The calls of one tool, or those of them with a certain input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallPattern {
    /// Any agent's name for it.
    pub tool: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<TextPattern>,
}

/// The calls that a pattern matches.
#[derive(Default)]
struct Uses {
    /// The positions of those that were carried out.
    done: Vec<usize>,
    /// The positions of all, with those that the tool refused.
    tried: Vec<usize>,
}

impl CallPattern {
    /// Any call of the tool.
    pub fn any(tool: impl Into<String>) -> Self {
        Self { tool: tool.into(), input: None }
    }

    pub(super) fn is_load(&self) -> bool {
        ToolKind::of(&self.tool) == ToolKind::LoadSkill
    }

    fn may_be_hidden(&self, activity: &Activity) -> bool {
        if self.is_load() { activity.may_hide_loads } else { activity.may_hide_calls }
    }

    fn uses(&self, activity: &Activity) -> Result<Uses, GaveUp> {
        let mut uses = Uses::default();
        if self.is_load() {
            for load in &activity.loads {
                if self.accepts(&self.load_inputs(&load.skill))? {
                    uses.done.push(load.position);
                    uses.tried.push(load.position);
                }
            }
            return Ok(uses);
        }
        for call in &activity.calls {
            if ToolKind::is_same_tool(&self.tool, &call.tool) && self.accepts(&call.inputs)? {
                uses.tried.push(call.position);
                if !call.was_refused {
                    uses.done.push(call.position);
                }
            }
        }
        Ok(uses)
    }

    fn accepts(&self, inputs: &[String]) -> Result<bool, GaveUp> {
        let Some(pattern) = &self.input else { return Ok(true) };
        for input in inputs {
            if pattern.count_in(input, 1)? > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The inputs with which a tool could have loaded `skill`. Claude Code sends a plugin's skill as `PLUGIN:SKILL`.
    /// No skill is in a plugin here, so it is tried in the one that the pattern names just before it.
    fn load_inputs(&self, skill: &str) -> Vec<String> {
        let source = self.input.as_ref().map_or("", TextPattern::source).replace("\\-", "-");
        let mut names = vec![skill.to_owned()];
        for (colon, _) in source.match_indices(':') {
            let is_in_name = |character: char| character.is_alphanumeric() || "-_".contains(character);
            let before = &source[..colon];
            let plugin = &before[before.trim_end_matches(is_in_name).len()..];
            // A pattern for every skill of a plugin, such as `PLUGIN:`, would otherwise match any skill at all.
            if !plugin.is_empty() && source[colon..].contains(skill) {
                names.push(format!("{plugin}:{skill}"));
            }
        }
        if source.contains(&format!(":{skill}")) {
            names.push(format!("plugin:{skill}"));
        }
        let mut inputs = vec![json!({ "name": skill }).to_string()];
        inputs.extend(names.iter().map(|name| json!({ "skill": name }).to_string()));
        inputs.extend(names);
        inputs
    }
}

impl fmt::Display for CallPattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.input {
            Some(pattern) => write!(out, "{} with {pattern}", self.tool),
            None => out.write_str(&self.tool),
        }
    }
}

/// A call that was refused does not count towards `min`, since it did nothing. It counts against `max`, since the
/// agent meant it.
pub(super) fn use_within(call: &CallPattern, min: usize, max: Option<usize>, work: &Work) -> Outcome {
    let Some(activity) = work.activity else { return Outcome::without_transcript() };
    let uses = match call.uses(activity) {
        Ok(uses) => uses,
        Err(gave_up) => return Outcome::unknown(gave_up.to_string()),
    };
    let mut note = match uses.tried.len() {
        0 => format!("the agent did not use {call}"),
        tried => format!("the agent used {call} {}", count(tried, "time")),
    };
    if uses.done.len() < uses.tried.len() {
        note += &format!(" ({} refused)", uses.tried.len() - uses.done.len());
    }

    if max.is_some_and(|max| uses.tried.len() > max) {
        return Outcome::known(false, note);
    }
    let has_enough = uses.done.len() >= min;
    if call.may_be_hidden(activity) && (!has_enough || max.is_some()) {
        return Outcome::unknown(OUT_OF_SIGHT);
    }
    Outcome::known(has_enough, note)
}

pub(super) fn order(calls: &[CallPattern], work: &Work) -> Outcome {
    let Some(activity) = work.activity else { return Outcome::without_transcript() };
    let mut previous: Option<(&CallPattern, usize)> = None;
    for (index, call) in calls.iter().enumerate() {
        let positions = match call.uses(activity) {
            Ok(uses) => uses.done,
            Err(gave_up) => return Outcome::unknown(gave_up.to_string()),
        };
        // A tool that the list names again, as in read, edit, read, means a later use.
        let is_named_again = calls[..index].contains(call);
        let is_later = |position: usize| previous.is_none_or(|(_, earlier)| position > earlier);
        let position = positions.into_iter().find(|&position| !is_named_again || is_later(position));
        match (position, previous) {
            (Some(position), _) if is_later(position) => previous = Some((call, position)),
            (Some(_), Some((earlier, _))) => {
                return Outcome::known(false, format!("the agent did not use {earlier} before {call}"));
            }
            _ if call.may_be_hidden(activity) => return Outcome::unknown(OUT_OF_SIGHT),
            _ if is_named_again => return Outcome::known(false, format!("the agent did not use {call} again")),
            _ => return Outcome::known(false, format!("the agent did not use {call}")),
        }
    }
    let calls: Vec<_> = calls.iter().map(ToString::to_string).collect();
    Outcome::known(true, format!("the agent used {}", calls.join(" before ")))
}

/// Such as `the agent uses Bash`.
pub(super) fn statement(call: &CallPattern, min: usize, max: Option<usize>) -> String {
    let times = |number| count(number, "time");
    match (min, max) {
        (0, Some(0)) => format!("the agent does not use {call}"),
        (1, None) => format!("the agent uses {call}"),
        (_, None) => format!("the agent uses {call} at least {}", times(min)),
        (0, Some(max)) => format!("the agent uses {call} at most {}", times(max)),
        (_, Some(max)) if min == max => format!("the agent uses {call} exactly {}", times(max)),
        (_, Some(max)) => format!("the agent uses {call} {min} to {}", times(max)),
    }
}
