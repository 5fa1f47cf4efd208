//! How other tools spell the parts of a case. Where a row has several of one list, the earliest in the list is read.

use crate::load::fields::Fields;

/// Where a file lists its cases.
pub const LISTS: &[&str] = &[
    "evals",
    "queries",
    "cases",
    "test_cases",
    "eval_cases",
    "eval_queries",
    "scenarios",
    "stimuli",
    "evaluations",
    "tests",
    "tasks",
];
/// Where a file lists the requests that should load the skill.
pub const POSITIVE_LISTS: &[&str] = &[
    "should_trigger",
    "should_activate",
    "should_trigger_queries",
    "should_trigger_prompts",
    "positive",
    "positives",
    "positive_cases",
    "positive_queries",
    "positive_prompts",
    "positive_triggers",
];
/// Where it lists those that should not.
pub const NEGATIVE_LISTS: &[&str] = &[
    "should_not_trigger",
    "shouldnt_trigger",
    "should_not_activate",
    "should_not_trigger_queries",
    "should_not_trigger_prompts",
    "negative",
    "negatives",
    "negative_cases",
    "negative_queries",
    "negative_prompts",
    "negative_triggers",
];

pub const ID: &[&str] = &["id", "eval_id", "name"];
pub const REQUEST: &[&str] = &[
    "prompt",
    "query",
    "question",
    "user_request",
    "user_prompt",
    "user_input",
    "user_message",
    "user_query",
    "request",
    "input",
    "task",
    "instruction",
    "prompt_file",
];
pub const FILES: &[&str] = &["files", "input_files", "add_dirs", "context_files", "attachments"];
pub const FIXTURE: &[&str] = &["fixture", "fixtures", "fixture_dir"];
/// The skill that a file or a row is for.
pub const SKILL: &[&str] = &["skill_name", "skill", "skills", "target_skill"];

/// Tables whose members are read as if the row had them.
pub const GROUPS: &[&str] = &[
    "execution",
    "input",
    "inputs",
    "vars",
    "context",
    "setup",
    "environment",
    "expect",
    "expected",
    "expectations",
    "assertions",
    "grading",
    "evaluation",
    "validation",
];

/// A description of a good result.
pub const EXPECTED_OUTPUT: &[&str] = &[
    "expected_output",
    "expected",
    "ground_truth",
    "expected_outcome",
    "expected_result",
    "expected_response",
    "expected_answer",
    "reference_answer",
    "ideal",
    "expected_page",
];
/// Statements, and assertions for a program.
pub const ASSERTIONS: &[&str] = &[
    "assertions",
    "expectations",
    "expected_behavior",
    "expected_behaviors",
    "expected_behaviour",
    "expected_behaviours",
    "expected_outputs",
    "expected_outcomes",
    "expect",
    "criteria",
    "success_criteria",
    "pass_criteria",
    "acceptance_criteria",
    "evaluation_criteria",
    "grading_criteria",
    "checklist",
    "checks",
    "must",
    "must_do",
    "should",
    "assert",
    "graders",
    "validators",
    "judge",
];
/// Statements of what the agent must not do.
pub const FORBIDDEN: &[&str] = &[
    "must_not",
    "must_not_do",
    "should_not",
    "anti_expectations",
    "anti_patterns",
    "anti_behaviors",
    "forbidden",
    "forbidden_behavior",
    "forbidden_behaviors",
    "forbidden_behaviours",
    "forbidden_outputs",
    "prohibited_behaviors",
    "negative_assertions",
    "negative_expectations",
    "failure_modes",
];

/// True if the skill should load.
pub const SHOULD_LOAD: &[&str] = &[
    "should_trigger",
    "should_activate",
    "should_invoke",
    "should_load",
    "should_fire",
    "should_use_skill",
    "should_trigger_skill",
    "skill_should_trigger",
    "expected_activation",
    "expect_activation",
    "expected_trigger",
    "expect_trigger",
    "trigger_expected",
    "trigger",
    "triggers",
];
/// True if it should not.
pub const SHOULD_NOT_LOAD: &[&str] = &["should_not_trigger", "should_not_activate"];
/// The skill that should load, or null for none.
pub const EXPECTED_SKILL: &[&str] = &["expected_skill", "expected_skills", "expect_skill"];

/// A case's own limits and settings.
pub const SETTINGS: &[&str] = &[
    "max_turns",
    "max_tokens",
    "timeout",
    "timeout_seconds",
    "timeout_ms",
    "runs",
    "trials",
    "allowed_tools",
    "model",
    "append_system_prompt",
    "system_prompt",
    "threshold",
];

/// Whether a row's key holds criteria.
pub fn holds_criteria(key: &str) -> bool {
    let is_prose = [EXPECTED_OUTPUT, ASSERTIONS, FORBIDDEN].iter().any(|keys| keys.contains(&key));
    is_prose || key == "rubric" || super::assertions::is_named_as_test(key)
}

pub fn says_whether_skill_loads(key: &str) -> bool {
    [SHOULD_LOAD, SHOULD_NOT_LOAD, EXPECTED_SKILL].iter().any(|keys| keys.contains(&key))
}

pub fn says_what_is_expected(key: &str) -> bool {
    holds_criteria(key) || says_whether_skill_loads(key)
}

/// Whether a key that is not understood seems to hold criteria all the same.
pub fn sounds_like_criteria(key: &str) -> bool {
    const STARTS: [&str; 11] =
        ["expect", "must", "should", "criteri", "check", "assert", "forbid", "grader", "rubric", "required", "verif"];
    key.split(['_', '.']).any(|word| STARTS.iter().any(|start| word.starts_with(start)))
}

/// `expectedOutput` and `expected-output` are both `expected_output`.
pub fn snake_case(key: &str) -> String {
    let mut snake = String::new();
    let mut follows_lowercase = false;
    for character in key.trim().chars() {
        if character.is_uppercase() && follows_lowercase {
            snake.push('_');
        }
        follows_lowercase = character.is_lowercase();
        match character {
            '-' | ' ' => snake.push('_'),
            _ => snake.extend(character.to_lowercase()),
        }
    }
    snake
}

/// The row with its keys in snake case, and with the members of its groups beside its own.
pub fn flattened(row: &Fields) -> Fields {
    let is_known = |key: &str| {
        let is_part = [REQUEST, FILES, FIXTURE, SETTINGS].iter().any(|keys| keys.contains(&key));
        is_part || says_what_is_expected(key) || super::needs::is_need(key)
    };
    let mut flat = row.respelt(snake_case);
    for &key in GROUPS {
        let Some(Ok(group)) = flat.get(key).map(Fields::of) else { continue };
        let group = group.respelt(snake_case);
        // A table with a `type` is one assertion.
        let is_one_assertion = ASSERTIONS.contains(&key) && group.has("type");
        if group.keys_with_nulls().any(is_known) && !is_one_assertion {
            flat.take_first(&[key]);
            flat.add_group(key, group);
        }
    }
    flat
}
