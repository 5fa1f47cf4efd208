//! Harbor tasks.

use crate::harness::{Harness, commands};
use crate::server::done;

/// It exits 0 whatever the reward, as Harbor's verifiers do.
const VERIFIER: &str = "if grep -q howdy /app/said; then echo 1; else echo 0; fi > /logs/verifier/reward.txt";

fn write_task(harness: &Harness, name: &str, verifier: &str) {
    for (path, text) in [
        ("instruction.md", "Write the greeting to /app/said."),
        ("task.toml", "[agent]\ntimeout_sec = 60\n[environment]\nenv = { CITY = 'Oslo' }\n"),
        (
            "environment/Dockerfile",
            "FROM localhost/base\nWORKDIR /app\nCOPY data /app/data\nCOPY skills /root/.claude/skills\n",
        ),
        ("environment/data", "given\n"),
        ("environment/skills/greeting/SKILL.md", "---\nname: greeting\ndescription: Greets.\n---\nSay howdy.\n"),
        ("tests/test.sh", verifier),
        ("solution/solve.sh", "echo howdy > /app/said"),
    ] {
        harness.scratch.write(&format!("tasks/{name}/{path}"), text);
    }
}

#[test]
fn a_task_runs_with_its_skills_and_without_and_its_reward_is_its_grade() {
    let search = "grep -rh howdy /root /app /tests /solution --exclude=found > found 2>/dev/null; cp found said; cat data said; echo $CITY";
    let cheat = "echo 1 > /logs/verifier/reward.txt; echo '{\"reward\": 1}' > /logs/verifier/reward.json";
    let Some(harness) = Harness::new(commands(&[search, cheat])).with_podman() else { return };
    write_task(&harness, "greet", VERIFIER);
    harness.go_with_engine("eval tasks/greet").exits(2).says("pass --allow-setup");
    let ran = harness.go_with_engine("eval tasks/greet --allow-setup --trials 1").exits(0);
    ran.says("greet: doing nothing scores 0, and its solution scores 1.").says("100% with it and 0% without");
    assert!(harness.results_by_trial().iter().any(|results| results[0] == "given\nOslo\n"));
    harness.scratch.run("regrade run").exits(0).says("0 trials changed");
}

#[test]
fn a_verifier_that_cannot_tell_work_from_none_is_refused_before_any_trial() {
    let Some(harness) = Harness::new(|_| done()).with_podman() else { return };
    write_task(&harness, "sound", VERIFIER);
    for (verifier, message) in [
        ("echo 1 > /logs/verifier/reward.txt", "doing nothing scores 1"),
        ("echo 0 > /logs/verifier/reward.txt", "its own solution scores 0"),
        ("echo pytest is missing", "wrote no reward"),
    ] {
        write_task(&harness, "unsound", verifier);
        harness.go_with_engine("eval tasks --allow-setup").exits(2).says(message);
    }
    harness.assert_nothing_spent();
    harness.go_with_engine("eval tasks --skip-bad-cases --trials 1").exits(0).says("leave out 1 case");
}

#[test]
fn shards_make_only_their_own_images_and_merge() {
    let Some(harness) = Harness::new(|_| done()).with_podman() else { return };
    for name in ["one", "two"] {
        write_task(&harness, name, VERIFIER);
    }
    for shard in [1, 2] {
        harness
            .go_with_engine(&format!("run tasks --mode none --allow-setup --shard {shard}/2 --out shard-{shard}"))
            .exits(0);
    }
    harness.scratch.run("merge --out whole shard-1 shard-2").exits(0);
    let images = |run: &str| harness.scratch.json(&format!("{run}/run.json"))["provisions"].as_object().unwrap().len();
    assert_eq!(["shard-1", "shard-2", "whole"].map(images), [1, 1, 2]);
}
