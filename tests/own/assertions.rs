use crate::author::{SUITE, author};

fn suite(assertions: &str) -> String {
    format!("[[case]]\nid = 'a'\nprompt = 'Add.'\nparameters = {{ sum = 3 }}\nassertions = [\n{assertions}\n]")
}

#[test]
fn a_suite_has_assertions_for_a_program_beside_those_for_a_judge() {
    let scratch = author();
    let assertions = r#"
        'Is polite.',
        { text = 'Checks its work.', weight = 2, needs_transcript = true },
        { type = 'contains', value = '{sum}', weight = 3 },
        { type = 'contains', text = 'three', path = 'sum.txt' },
        { type = 'not_contains', values = ['4', '5'] },
        { type = 'regex', pattern = '\d{2}', description = 'Two digits' },
        { type = 'not_regex', value = 'sorry', ignore_case = true },
        { type = 'file_exists', path = 'sum.txt' },
        { type = 'file_absent', value = '*.tmp' },
        { type = 'tool_used', name = 'Bash', min = 2, max = 3 },
        { type = 'tool_not_used', tool = 'Write' },
        { type = 'tool_order', order = ['Read', 'Bash', 'Edit'] },
        { type = 'tool_order', before = 'Read', after = 'Write' },
        { type = 'max_turns', value = 4 },
    "#;
    scratch.write(SUITE, suite(assertions));
    let staged = scratch.stage("adder");
    assert_eq!(staged.statements("a"), ["Is polite.", "Checks its work."]);
    assert_eq!(
        staged.checks("a"),
        [
            r#"the reply contains "3""#,
            r#"sum.txt contains "three""#,
            r#"the reply does not contain "4""#,
            r#"the reply does not contain "5""#,
            "Two digits",
            "the reply does not match /sorry/i",
            "sum.txt exists",
            "*.tmp does not exist",
            "the agent uses Bash 2 to 3 times",
            "the agent does not use Write",
            "the agent uses Read before Bash before Edit",
            "the agent uses Read before Write",
            "the agent takes at most 4 turns",
        ]
    );
    let case = staged.case("a");
    assert!(case["assertions"][0]["weight"] == 3.0 && case["assertions"][2]["weight"] == 0.5);
    assert_eq!(case["criteria"]["assertions"][1]["needs_transcript"], true);
}

#[test]
fn a_table_that_only_a_judge_can_read_still_goes_to_one() {
    let scratch = author();
    scratch.write(SUITE, suite("{ type = 'contains', description = 'Has a sum.' }, { type = 'tone', value = 'warm' }"));
    let staged = scratch.stage("adder");
    assert_eq!(staged.statements("a"), ["Has a sum.", r#"{"type":"tone","value":"warm"}"#]);
    assert!(staged.checks("a").is_empty());
    staged.ran.says("go to the judge: type `tone`.");
}

#[test]
fn a_wrong_assertion_is_refused_with_its_line() {
    let rows = [
        ("{ type = 'contians', value = 'a' }", "did you mean `contains`"),
        ("{ type = 'contains' }", "has no `value`"),
        ("{ type = 'contains', vaule = 'a' }", "did you mean `value`"),
        ("{ type = 'contains', value = '' }", "is empty"),
        ("{ type = 'contains', value = 'a', min = 2 }", "`min` has no use"),
        ("{ type = 'contains', value = 'a', weight = 0 }", "above 0"),
        ("{ type = 'contains', value = 'a', target = 'replay' }", "did you mean `reply`"),
        ("{ type = 'regex', pattern = '(' }", "not a regular expression"),
        ("{ type = 'file_exists', path = '../a' }", "within the workspace"),
        ("{ type = 'tool_used', tool = 'Bash', min = 2, max = 1 }", "below `min`"),
        ("{ type = 'tool_used', tool = 'Bash', min = 0 }", "always holds"),
        ("{ type = 'tool_order', tools = ['Bash'] }", "needs two"),
        ("{ type = 'tool_order', before = 'Bash' }", "has no `after`"),
        ("{ type = 'max_turns', max = '3' }", "whole number"),
    ];
    author().refuses(SUITE, &rows.map(|(assertion, words)| (suite(assertion), 6, words)));
}
