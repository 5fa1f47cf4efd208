//! Companions, a plugin's shared folders, and `prepare`.

use serde_json::json;

use super::greeter;
use crate::harness::{commands, in_turn};
use crate::server::done;
use crate::support::tool;

#[test]
fn a_companion_is_in_both_arms_and_to_load_it_is_no_error() {
    let suite = "[environment]\ncompanions = ['names']\n[[case]]\nprompt = 'Greet.'\n\
                 [[case]]\nid = 'other'\nprompt = 'Spell.'\nshould_trigger = false";
    let harness = greeter(suite, in_turn(vec![("load_skill", json!({"name": "names"}))]));
    harness.scratch.write("names/SKILL.md", "---\nname: names\ndescription: Spells names.\n---\nAnn has no e.\n");
    harness.scratch.write("names/evals/answers.txt", "not for agents");
    harness.go("run greeter").exits(0);
    assert!(harness.results_by_trial().iter().all(|results| results[0].contains("Ann has no e.")));
    for row in harness.rows() {
        assert!(
            row["audit"]["wrong_skills"].as_array().is_none_or(Vec::is_empty) && row["followed_mode"] != false,
            "{row}"
        );
    }
    harness.assert_not_saved("run", "not for agents");
    harness.greet("--companion greeter --out other").exits(2).says("which the baseline must not have");
}

#[test]
fn a_plugins_shared_folders_are_where_its_skill_looks_and_not_in_the_baseline() {
    let harness = greeter(
        "",
        commands(&["sh $CLAUDE_PLUGIN_ROOT/tools/greet.sh; cat .agents/skills/hello/../../shared/style.md"]),
    );
    let page = "---\nname: hello\ndescription: Greets.\n---\nRun ${CLAUDE_PLUGIN_ROOT}/tools/greet.sh. See ../../shared/style.md.\n";
    for (path, text) in [
        (".claude-plugin/plugin.json", "{}"),
        ("skills/hello/SKILL.md", page),
        ("skills/hello/evals/suite.toml", super::CASE),
        ("tools/greet.sh", ". \"$(dirname \"$0\")/words.sh\"; echo $WORD"),
        ("tools/words.sh", "WORD=howdy"),
        ("shared/style.md", "Be brief."),
        ("private/notes.md", "nothing names this"),
    ] {
        harness.scratch.write(&format!("plugin/{path}"), text);
    }
    harness.go("run plugin/skills/hello --mode skill").exits(0);
    assert_eq!(harness.results(), ["howdy\nBe brief."]);
    harness.assert_not_saved("run", "nothing names this");
    harness.go("run plugin/skills/hello --mode none --out baseline").exits(0);
    assert!(!harness.results()[0].contains("howdy") && !harness.results()[0].contains("Be brief"));
}

#[test]
fn prepare_makes_history_that_the_agent_and_the_check_see_and_that_is_not_the_agents_work() {
    let Some(_) = tool("git") else { return };
    let suite = r#"
        [[case]]
        prompt = "Undo it."
        prepare = ["git init -q", "bash $SUITE_DIR/history.sh"]
        check = "test $(git rev-list --count HEAD) = 3 && test ! -e second"
        assertions = [{ type = "contains", path = "first", value = "first" }]
    "#;
    let harness = greeter(
        suite,
        commands(&[
            "git status --short; git revert --no-edit HEAD >/dev/null; find / -name history.sh -path '/tmp/*' 2>/dev/null; true",
        ]),
    );
    harness.scratch.write(
        "greeter/evals/history.sh",
        "for name in first second; do echo $name > $name; git add .; git commit -qm $name; done",
    );
    harness.greet("").exits(0).says("1/1");
    assert!(
        !harness.results()[0].contains("history.sh") && !harness.results()[0].contains("??"),
        "{:?}",
        harness.results()
    );
    let trial = harness.only_row()["trial"].as_str().unwrap().to_owned();
    assert!(!harness.scratch.path(&format!("run/trials/{trial}/files/first")).exists());
    harness.scratch.run("regrade run").exits(0).says("0 trials changed");
}

#[test]
fn a_prepare_that_fails_stops_the_run_or_with_the_flag_skips_its_case() {
    let harness = greeter(
        &format!("{}[[case]]\nid = 'bad'\nprompt = 'Go.'\nprepare = 'echo no remote; false'", super::CASE),
        |_| done(),
    );
    harness.greet("").exits(2).says("`prepare` failed for the case \"bad\"").says("no remote");
    harness.assert_nothing_spent();
    harness.go("eval greeter --skip-bad-cases --trials 2 --out versions").exits(0).says("leave out 1 case");
}
