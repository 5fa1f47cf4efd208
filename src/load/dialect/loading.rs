//! Reads whether another tool's case should load the skill. A negative that is taken for a task counts against the
//! skill and hides a wrong load, so a case that may be one is never run as a task.

use super::keys::{self, ASSERTIONS, EXPECTED_OUTPUT, EXPECTED_SKILL, SHOULD_LOAD, SHOULD_NOT_LOAD, snake_case};
use super::load_test::load_tests;
use super::owner::{TestedSkill, names_under};
use super::wording::{affirms_load, denies_load, may_deny_load};
use crate::load::fields::Fields;
use crate::load::node::Node;
use crate::util::error::Result;

/// The key under which a row gets the name of the list that it was in.
pub const LIST_NAME: &str = "list_name";
/// Keys that say what kind of case a row is.
const LABEL_KEYS: [&str; 11] = [
    "type",
    "kind",
    "category",
    "tags",
    "group",
    "label",
    "case_type",
    "test_type",
    "eval_type",
    "polarity",
    LIST_NAME,
];
/// Labels that can only mean that the skill should not load.
const NEGATIVE_LABELS: [&str; 11] = [
    "not_trigger",
    "not_activate",
    "no_trigger",
    "non_trigger",
    "anti_trigger",
    "no_activation",
    "non_activation",
    "negative_trigger",
    "trigger_negative",
    "negative_activation",
    "activation_negative",
];
/// Labels that often mean so, but may be for bad input that the skill is to handle.
const DOUBTFUL_LABELS: [&str; 9] =
    ["negative", "neg", "false_positive", "near_miss", "out_of_scope", "off_topic", "unrelated", "decoy", "distractor"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loading {
    Unstated,
    Should,
    ShouldNot,
    /// No key says so, but a label or the description of the result does.
    ShouldNotByWording,
    /// Only its id looks like that of a negative.
    NamedLikeNegative,
    /// A key or a label looks like that of a negative, and nothing settles it.
    Unclear,
}

/// What a whole file says about the names of skills.
pub struct Naming<'a> {
    pub skill: &'a TestedSkill,
    /// What the file's wrapper calls the skill.
    pub stated_names: Vec<String>,
    /// Whether any row expects this skill, so that any other name is that of another.
    pub is_expected_somewhere: bool,
}

/// Takes the keys that say whether the skill should load out of a flattened `row`, and reads them.
pub fn read(row: &mut Fields, naming: &Naming) -> Result<Loading> {
    let by_flag = take_flag(row)?;
    let by_name = take_expected_skill(row, naming);
    let by_test = load_tests(row).iter().find_map(|test| test.loading(naming.skill));
    let loading = by_flag.or(by_name).or(by_test).unwrap_or_else(|| by_wording(row, naming.skill));
    row.take(&[LIST_NAME]);
    Ok(loading)
}

fn take_flag(row: &mut Fields) -> Result<Option<Loading>> {
    let mut answers = Vec::new();
    for (keys, means_load) in [(SHOULD_LOAD, true), (SHOULD_NOT_LOAD, false)] {
        for &key in keys {
            let Some(node) = row.get(key) else { continue };
            // Only `should_trigger` has one meaning everywhere. A `trigger`, say, may be a phrase.
            let flag = if key == "should_trigger" { Some(node.flag()?) } else { node.flag().ok() };
            if let Some(flag) = flag {
                answers.push(flag == means_load);
                row.take_first(&[key]);
            }
        }
    }
    // In a trigger set, `expected: false` is about the load.
    if answers.is_empty()
        && let Some(Ok(flag)) = row.get("expected").map(Node::flag)
        && row.has("query")
    {
        answers.push(flag);
        row.take_first(&["expected"]);
    }
    Ok(match answers.first() {
        None => None,
        Some(first) if answers.iter().any(|answer| answer != first) => Some(Loading::Unclear),
        Some(true) => Some(Loading::Should),
        Some(false) => Some(Loading::ShouldNot),
    })
}

fn take_expected_skill(row: &mut Fields, naming: &Naming) -> Option<Loading> {
    let is_stated = row.keys_with_nulls().any(|key| EXPECTED_SKILL.contains(&key));
    let mut names = names_under(row, EXPECTED_SKILL);
    let is_flag = row.first_of(EXPECTED_SKILL).and_then(|node| node.flag().ok());
    if !is_stated {
        return None;
    }
    names.retain(|name| !["none", "null", "n/a"].contains(&name.to_lowercase().as_str()));
    let acceptable = names_under(row, &["acceptable_skills"]);
    row.take(EXPECTED_SKILL);
    row.take(&["acceptable_skills"]);

    let is_this = |name: &String| naming.skill.answers_to(name) || naming.stated_names.contains(name);
    Some(if is_flag == Some(true) || names.iter().chain(&acceptable).any(is_this) {
        Loading::Should
    } else if naming.is_expected_somewhere || names.iter().all(|name| naming.skill.has_neighbour(name)) {
        Loading::ShouldNot
    } else {
        // The name may be one that the skill once had.
        Loading::Unclear
    })
}

fn by_wording(row: &Fields, skill: &TestedSkill) -> Loading {
    let labels: Vec<_> = names_under(row, &LABEL_KEYS).iter().map(|label| snake_case(label)).collect();
    let ids: Vec<_> = names_under(row, keys::ID).iter().map(|id| snake_case(id)).collect();
    let described = [names_under(row, EXPECTED_OUTPUT), names_under(row, ASSERTIONS)].concat();
    let has = |texts: &[String], phrases: &[&str]| texts.iter().any(|text| has_phrase(text, phrases));

    let has_doubtful_label = has(&labels, &DOUBTFUL_LABELS) || has_negative_key(row);
    let has_doubtful_id = has(&ids, &DOUBTFUL_LABELS) || has(&ids, &NEGATIVE_LABELS);
    let is_doubted = has_doubtful_label || has_doubtful_id;
    let is_described_so = described.iter().any(|text| denies_load(text, skill) || (is_doubted && may_deny_load(text)));
    if has(&labels, &NEGATIVE_LABELS) || is_described_so {
        Loading::ShouldNotByWording
    } else if !is_doubted || described.iter().any(|text| affirms_load(text)) {
        Loading::Unstated
    } else if has_doubtful_label || ids.iter().any(|id| is_tagged_as_negative(id)) {
        Loading::Unclear
    } else {
        Loading::NamedLikeNegative
    }
}

/// Whether an id has a negative's label as a tag, as `pdf_negative_003` does and `negative_numbers` does not.
fn is_tagged_as_negative(id: &str) -> bool {
    let words: Vec<_> = id.split(|character: char| !character.is_alphabetic()).filter(|word| word.len() > 1).collect();
    let name = words.join("_");
    let ends_with_label = DOUBTFUL_LABELS.iter().any(|label| name.ends_with(label) && has_phrase(&name, &[label]));
    ends_with_label || has_phrase(&name, &NEGATIVE_LABELS) || has_phrase(&name, &["neg"])
}

/// Whether a label in snake case has one of `phrases` as whole words. A false negative is a load that was missed.
pub fn has_phrase(label: &str, phrases: &[&str]) -> bool {
    let words = format!("_{}_", label.replace(|character: char| !character.is_alphanumeric(), "_"));
    let words = words.replace("_false_negative_", "_").replace("_non_negative_", "_");
    phrases.iter().any(|phrase| words.contains(&format!("_{phrase}_")))
}

/// Whether a key that is not understood speaks of loading and says no, or speaks of a negative and says yes.
fn has_negative_key(row: &Fields) -> bool {
    let is_about_loading = |key: &str| ["trigger", "activat", "invo", "skill"].iter().any(|part| key.contains(part));
    let says_no = |node: &Node| {
        let word = snake_case(&node.text_or_json().unwrap_or_default());
        ["false", "no", "none", "0"].contains(&word.as_str()) || has_phrase(&word, &["should_not", "not_trigger"])
    };
    let is_negative_flag = |node: &Node| {
        let is_denial = is_about_loading(&node.key) && has_phrase(&node.key, &["not", "no"]);
        node.flag().is_ok_and(|flag| flag) && (is_denial || has_phrase(&node.key, &DOUBTFUL_LABELS))
    };
    let is_negative_value = |node: &Node| {
        let word = snake_case(&node.text().unwrap_or_default());
        NEGATIVE_LABELS.iter().any(|label| word == *label || word == format!("should_{label}"))
    };
    row.iter()
        .any(|node| (is_about_loading(&node.key) && says_no(node)) || is_negative_flag(node) || is_negative_value(node))
}
