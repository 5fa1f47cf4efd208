//! What is reused and what is compared as a skill changes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;

use super::{Author, BROKEN, GOOD, is_for_the_judge, poet, prose_cases};
use crate::server::Reply;

const GATE: &str = "--require no-regression --trials 2";

#[test]
fn the_same_command_again_runs_nothing() {
    let author = Author::new(poet);
    let first = author.eval("").exits(0).stdout;
    assert_eq!(author.eval("").exits(0).stdout, first);
    author.command("run poet --out out").exits(2).says("holds the results of `eval`");
    assert_eq!(author.begun(), [6, 6, 12]);
}

#[test]
fn a_failed_version_never_becomes_the_yardstick() {
    let author = Author::new(poet);
    author.eval("--trials 2").exits(0);
    author.write_skill(BROKEN);
    author.eval("--trials 2").exits(0);
    author.write_skill("Still never rhyme.");
    author.eval(GATE).exits(1).says("poet does worse than the last good version (version-1)");
    assert_eq!(
        [author.effect("previous")["effect"].clone(), author.effect("last-good")["effect"].clone()],
        ["undecided", "hurts"]
    );
    author.eval(GATE).exits(1);

    author.write_skill(&format!("{GOOD} Be brief."));
    author.eval(GATE).exits(0).says("Against the previous version (version-3), the edit helps");
    // To go back to the first files takes no trial.
    author.write_skill(GOOD);
    author.eval(GATE).exits(0);
    assert_eq!(author.begun(), [4 * 6, 6, 5 * 6]);
}

#[test]
fn a_quick_look_at_a_broken_version_does_not_displace_the_good_one() {
    let author = Author::new(poet);
    author.eval("--trials 2").exits(0);
    author.write_skill(BROKEN);
    author.eval("--trials 1 --require no-regression").exits(0).says("had too few trials to be shown worse");
    author.write_skill("Still never rhyme.");
    let text = author.eval(GATE).exits(1).says("poet does worse than the last good version (version-1)").stdout;
    assert!(!text.contains("never passes"), "{text}");
}

#[test]
fn only_a_case_that_has_changed_is_run_again() {
    let author = Author::new(poet);
    author.eval("").exits(0);
    let mut cases = prose_cases(4);
    cases[0]["prompt"] = json!("Write an ode.");
    author.write_cases(cases);
    author.eval("").exits(0).says("Reused 4 trials of the baseline, 4 trials of `skill`");
    assert_eq!(author.begun(), [6 + 4, 6 + 4, 12 + 8]);
    author.scratch.run("report out/version-1 out/version-2").says("8 trials given more than once");
}

#[test]
fn other_conditions_and_fresh_reuse_nothing() {
    let author = Author::new(poet);
    author.eval("").exits(0);
    for (flags, total) in [("--trial-turns 9", 12), ("--effort high", 18), ("--fresh", 24), ("--fresh", 30), ("", 30)] {
        assert!(!author.eval(flags).exits(0).stdout.contains("Reused"), "{flags}");
        assert_eq!(author.begun()[..2], [total; 2], "{flags}");
    }
    author.eval("--price input=1,output=2,cached=1,cache-write=1").exits(0).says("Reused").says("USD");
    assert_eq!(author.begun()[..2], [30; 2]);
}

#[test]
fn a_baseline_from_another_model_is_not_reused() {
    let upgraded = Arc::new(AtomicBool::new(false));
    let is_upgraded = Arc::clone(&upgraded);
    let author = Author::new(move |request| {
        let is_new = is_upgraded.load(Relaxed) && !is_for_the_judge(request);
        if is_new { Reply::SayAs("Red roses.", "newer") } else { poet(request) }
    });
    author.eval("--trials 2").exits(0);
    author.write_skill(BROKEN);
    author.eval("--trials 1").exits(0);
    upgraded.store(true, Relaxed);
    author.eval("--trials 2").exits(0).says("Another model answers").says("undecided: +0 points");
    assert_eq!(author.effect("none")["reused"], json!(null));
}

#[test]
fn an_older_folder_can_stand_for_the_history() {
    let author = Author::new(poet);
    author.scratch.write("old/SKILL.md", author.scratch.read("poet/SKILL.md"));
    author.write_skill(BROKEN);
    author.eval(&format!("{GATE} --previous old")).exits(1).says("poet does worse than the previous version.");
}

#[test]
fn a_dry_run_gives_the_least_and_the_most() {
    let author = Author::new(poet);
    let dry_run = |flags: &str| author.eval(&format!("--dry-run {flags}")).exits(0);
    dry_run("--price input=3,output=15,cached=1,cache-write=1")
        .says("At least 12 and at most 30 trials")
        .says("The cost is unknown");
    dry_run("--agent openai:second").says("At least 36 and at most 60 trials");
    dry_run("--trials 1").says("too few cases can be scored to decide in these rounds (poet)");
    assert!(!author.scratch.path("out").exists() && author.begun() == [0; 3]);

    author.eval("").exits(0);
    author.write_skill(BROKEN);
    dry_run("").says("At least 6 and at most 33 trials").says("The cost is unknown");
    dry_run("--price input=3,output=15,cached=1,cache-write=1").says("Going by earlier runs, that costs about $0.");
    dry_run("--fresh").says("At least 18 and at most 45 trials");
    assert!(!author.scratch.path("out/version-2").exists());
}

#[test]
fn results_within_the_skill_are_no_edit_of_it() {
    let author = Author::new(poet);
    let eval = || {
        let line = format!("eval . --agent openai:scripted --base-url {}", author.server.url);
        crate::support::Ran::of(author.scratch.command(&line).current_dir(author.scratch.path("poet"))).exits(0)
    };
    author.scratch.write("poet/answer.txt", eval().stdout);
    let comment = author.command("eval poet --out poet/outputs/eval-poet --format markdown").exits(0);
    author.scratch.write("poet/comment.md", comment.stdout);
    eval();
    assert!(!author.scratch.path("poet/outputs/eval-poet/version-2").exists());
}

#[test]
fn a_flow_is_reused_with_all_its_steps() {
    let author = Author::new(|request| match poet(request) {
        Reply::Say(text) if !is_for_the_judge(request) && !request.text.contains("echo") => {
            crate::harness::bash(&format!("echo {text} > draft.txt; cat draft.txt > poem.txt"))
        }
        reply => reply,
    });
    let steps = "[[flow]]\nname = 'draft'\nprompt = 'Write of {topic}.'\noutputs = ['draft.txt']\n\
                 [[flow]]\nname = 'polish'\nprompt = 'Write it out.'\ninputs = ['draft.txt']\noutputs = ['poem.txt']\n\
                 check = 'grep roses poem.txt'\n";
    let case = |topic| format!("[[case]]\nparameters = {{ topic = '{topic}' }}\n");
    author.scratch.write("poet/evals/suite.toml", steps.to_owned() + &["love", "war", "tea"].map(case).concat());
    author.eval(GATE).exits(0).says("poet/polish: The skill helps");
    author.write_skill(BROKEN);
    author.eval(GATE).exits(1);
    assert_eq!(author.begun(), [24, 12, 0]);
}
