//! Reads an assertion that a skill is loaded, or that it is not. It says whose a case is and what its role is.

use regex_lite::Regex;
use serde_json::json;

use super::keys::{ASSERTIONS, snake_case};
use super::loading::{Loading, has_phrase};
use super::owner::{Owner, TestedSkill};
use crate::load::fields::Fields;
use crate::load::node::Node;

pub struct LoadTest {
    should_load: bool,
    skill: SkillInTest,
}

enum SkillInTest {
    Any,
    Named(String),
    /// A pattern for the input of the tool that loads it.
    Matched(String),
}

/// The tests of loading among a flattened row's assertions.
pub fn load_tests(row: &Fields) -> Vec<LoadTest> {
    let items = ASSERTIONS.iter().flat_map(|key| row.items(key));
    items.filter_map(|item| LoadTest::of(&Fields::of(&item).ok()?)).collect()
}

impl LoadTest {
    pub fn of(assertion: &Fields) -> Option<Self> {
        let kind = snake_case(&assertion.first_text(&["type"])?);
        let is_denied = has_phrase(&kind, &["not"]);
        match kind.replace("not_", "").as_str() {
            "skill_used" | "skill_invoked" | "skill_triggered" | "skill_activated" | "skill_loaded" => {
                let skill = assertion.first_text(&["value", "skill"]).map_or(SkillInTest::Any, SkillInTest::Named);
                Some(Self { should_load: !is_denied, skill })
            }
            "tool_used" if assertion.first_text(&["tool", "value", "name"])?.eq_ignore_ascii_case("skill") => {
                let is_zero = |key: &str| assertion.get(key).and_then(Node::number).is_some_and(|number| number == "0");
                // A limit on the number of loads says nothing of whether there should be one.
                if is_zero("min") && !is_zero("max") {
                    return None;
                }
                let skill =
                    assertion.first_text(&["input_match", "input"]).map_or(SkillInTest::Any, SkillInTest::Matched);
                Some(Self { should_load: !is_denied && !is_zero("max"), skill })
            }
            _ => None,
        }
    }

    pub fn owner(&self, skill: &TestedSkill) -> Owner {
        let is_this = match &self.skill {
            SkillInTest::Any => return Owner::Unknown,
            SkillInTest::Named(name) => skill.answers_to(name),
            SkillInTest::Matched(source) => is_in_pattern(source, skill),
        };
        if is_this { Owner::This } else { Owner::Another }
    }

    /// What it says of this skill, if anything.
    pub fn loading(&self, skill: &TestedSkill) -> Option<Loading> {
        match self.owner(skill) {
            Owner::Another => None,
            _ if self.should_load => Some(Loading::Should),
            _ => Some(Loading::ShouldNot),
        }
    }
}

/// Whether a pattern for the input of Claude Code's `Skill` tool names this skill, or would match its call.
fn is_in_pattern(source: &str, skill: &TestedSkill) -> bool {
    let plain = source.replace("\\-", "-").replace("\\b", " ");
    let words: Vec<_> =
        plain.split(|character: char| !character.is_alphanumeric() && !"-_".contains(character)).collect();
    if words.iter().any(|word| *word != "skill" && skill.is_named(word)) {
        return true;
    }
    let call = json!({ "skill": skill.name }).to_string();
    !words.iter().any(|word| skill.has_neighbour(word)) && Regex::new(source).is_ok_and(|regex| regex.is_match(&call))
}
