//! Skills that use what one client adds to the format.

use serde_json::json;

use crate::harness::{Harness, in_turn};
use crate::profiles::with_profile;
use crate::support::Scratch;

const GREETING: &str = "[[case]]\nprompt = 'Greet {input}.'\ninput = 'Ann'\nexpected = 'hi'\n";

fn greeter(fields: &str, body: &str, suite: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("greeter/SKILL.md", format!("---\n{fields}\ndescription: Greets.\n---\n{body}\n"));
    scratch.write("greeter/evals/suite.toml", format!("modes = ['skill']\n{suite}"));
    scratch
}

#[test]
fn a_skill_that_claude_code_leaves_out_of_its_list_still_runs() {
    let events = [
        json!({"type": "system", "subtype": "init", "skills": []}),
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}}),
        json!({"type": "result", "subtype": "success"}),
    ];
    let script: String = events.iter().map(|event| format!("echo '{event:#}' | tr -d '\\n'; echo; ")).collect();
    let profile = with_profile(&script, "events = 'claude-code'").read("mine/agent.toml");
    for (fields, status) in [
        ("name: greeter\nuser-invocable: false", 0),
        ("name: greeter\npaths: ['*.py']", 0),
        ("name: Greeter Skill", 0),
        ("name: greeter", 3),
    ] {
        let scratch = greeter(fields, "Say hello.", GREETING);
        scratch.write("agent.toml", &profile);
        let ran = scratch.run("run greeter --agent agent.toml --out run").exits(status);
        assert_eq!(ran.stderr.contains("did not find the skill"), status == 3);
    }
}

#[test]
fn the_built_in_agent_fills_in_a_skills_placeholders() {
    let body = r"A ${CLAUDE_SKILL_DIR}/a {baseDir}/b | $ARGUMENTS | $ARGUMENTS[1] | $0 | $9 | \$ARGUMENTS Z";
    let script = in_turn(vec![
        ("bash", json!({"command": "pwd"})),
        ("load_skill", json!({"name": "greeter", "args": "{baseDir} 'b c'"})),
        ("load_skill", json!({"name": "greeter"})),
    ]);
    let harness = Harness::in_scratch(greeter("name: greeter", body, GREETING), script);
    harness.run_suite("greeter", "").exits(0);
    let results = harness.results();
    let folder = format!("{}/.agents/skills/greeter", results[0].trim());
    let filled = format!("A {folder}/a {folder}/b | {{baseDir}} 'b c' | b c | {{baseDir}} | $9 | $ARGUMENTS Z");
    assert!(results[1].contains(&filled), "{}", results[1]);
    assert!(results[2].contains("/b |  | $ARGUMENTS[1] | $0 |"), "{}", results[2]);
    assert!(harness.server.requests()[0].text.contains("\"args\""));
}

#[test]
fn the_catalog_has_when_to_use_and_lacks_a_skill_that_only_a_user_may_call() {
    let first_request_and_load = |fields: &str, suite: &str, flags: &str| {
        let script = in_turn(vec![("load_skill", json!({"name": "greeter"}))]);
        let harness = Harness::in_scratch(greeter(&format!("name: greeter\n{fields}"), "Say hello.", suite), script);
        let ran = harness.run_suite("greeter", flags).exits(0);
        (harness.server.requests().remove(0).text, harness.results()[0].contains("Say hello."), ran.stderr)
    };
    let (request, ..) = first_request_and_load("when_to_use: At the door.", GREETING, "");
    assert!(request.contains("<description>Greets. - At the door.</description>") && !request.contains("\"args\""));

    const MANUAL: &str = "disable-model-invocation: true";
    let (request, is_loaded, stderr) = first_request_and_load(MANUAL, GREETING, "");
    assert!(!request.contains("greeter") && !request.contains("load_skill") && !is_loaded);
    assert!(stderr.contains("greeter has `disable-model-invocation`"), "{stderr}");
    assert!(first_request_and_load(MANUAL, GREETING, "--prompting forced").1);
    assert!(first_request_and_load(MANUAL, &GREETING.replace("Greet", "/greeter"), "").1);
}
