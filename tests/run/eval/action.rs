//! The GitHub Action's gate, started as `action.yml` starts it.

use super::{Author, BROKEN, poet};
use crate::support::{Ran, path_with_skillgauge, project};

/// Runs the step with these inputs in place of the usual ones. Returns what it did and the job's summary.
fn gate(author: &Author, inputs: &[(&str, &str)]) -> (Ran, String) {
    let scratch = &author.scratch;
    scratch.write("summary", "");
    scratch.write("outputs", "");
    let mut step = scratch.program("python3");
    step.arg(project("runners/action/gate.py"))
        .env("PATH", path_with_skillgauge())
        .env("RUNNER_TEMP", scratch.path("tmp"))
        .envs([("GITHUB_STEP_SUMMARY", "summary"), ("GITHUB_OUTPUT", "outputs")])
        .envs([("SKILL", "poet"), ("AGENT", "openai:scripted"), ("REQUIRE", "no-regression"), ("OUT", "the runs")])
        .envs([("MIN_SCORE", ""), ("PREVIOUS", "")])
        .env("ARGUMENTS", format!("--base-url '{}'\n--jobs 2", author.server.url))
        .envs(inputs.iter().copied());
    (Ran::of(&mut step), scratch.read("summary"))
}

#[test]
fn it_passes_a_good_skill_and_fails_a_broken_edit_and_the_summary_says_why() {
    let author = Author::new(poet);
    let (ran, summary) = gate(&author, &[]);
    ran.exits(0);
    assert!(summary.contains("The skill helps"), "{summary}");
    let outputs = author.scratch.read("outputs");
    let path = outputs.strip_prefix("status=0\nsummary=").unwrap().trim_end();
    assert_eq!(std::fs::read_to_string(path).unwrap(), summary);

    author.scratch.write("base/poet/SKILL.md", author.scratch.read("poet/SKILL.md"));
    author.write_skill(BROKEN);
    let (ran, summary) = gate(&author, &[("PREVIOUS", "base/poet"), ("OUT", "other runs")]);
    ran.exits(1);
    assert!(summary.starts_with("**A gate was not met.**") && summary.contains("the edit hurts"), "{summary}");
    assert!(author.scratch.read("outputs").starts_with("status=1\n"));
}

#[test]
fn an_input_is_never_a_command_and_a_bad_one_fails_the_job() {
    let author = Author::new(poet);
    for input in [("SKILL", "$(touch ran)"), ("MIN_SCORE", "1; touch ran"), ("ARGUMENTS", "`touch ran`")] {
        let (ran, summary) = gate(&author, &[input]);
        ran.exits(2);
        assert!(summary.starts_with("**The skill was not measured."), "{summary}");
    }
    assert!(!author.scratch.path("ran").exists());
    gate(&author, &[("ARGUMENTS", "--header 'open")]).0.exits(2).says("the input `arguments` cannot be read");
}
