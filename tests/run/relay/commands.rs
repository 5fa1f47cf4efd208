//! `eval`, `judge` and `draft` on sub-agents, and the skill that teaches an orchestrator all this.

use std::cell::Cell;

use serde_json::json;

use super::{Running, SubAgent};
use crate::judge::{JUDGE, poet};
use crate::support::{Scratch, project};

const THREE_CASES: &str = "\
    [[case]]\nid = 'love'\nprompt = 'Write of love.'\nassertions = ['It has flowers.']\n\
    [[case]]\nid = 'war'\nprompt = 'Write of war.'\nassertions = ['It has flowers.']\n\
    [[case]]\nid = 'sea'\nprompt = 'Write of the sea.'\nassertions = ['It has flowers.']\n";

/// It judges if it is asked to. Otherwise it writes, with roses if it has the skill.
fn write_or_judge(agent: &SubAgent) {
    let task = agent.call("start").exits(0).stdout;
    let mut reply = "Mud.";
    if task.contains("verdict.json") {
        agent.send("bash", JUDGE).exits(0);
    } else if task.contains("<name>poet</name>") {
        agent.call("load_skill poet").exits(0);
        reply = "Red roses.";
    }
    agent.send("reply", reply).exits(0);
}

#[test]
fn eval_reaches_an_answer_with_its_rounds_and_judgments_in_one_file() {
    let scratch = poet(THREE_CASES);
    let ran = Running::start(&scratch, "eval poet --out out", "out").orchestrate(write_or_judge).exits(0);
    let ran = ran.says("helps").says("12 trials ran on sub-agents, through the relay: recorded, not enforced");
    let ran = ran.says("The judge was relay (scripted; recorded, not enforced)").says("+0 tokens");
    assert!(!ran.stderr.contains("is installed at"));
    assert_eq!(scratch.rows("out/relay.jsonl").len(), 24);
    for run in ["out/version-1", "out/version-1/judging", "out/version-1/judging-2"] {
        let rows = scratch.rows(&format!("{run}/trials.jsonl"));
        assert_eq!(2 * rows.iter().filter(|row| row["usage"]["total_tokens"] == 100).count(), rows.len(), "{run}");
    }

    // After an edit, the end of the first command is not taken for that of the second, which reuses the baseline.
    scratch.write("poet/SKILL.md", "---\nname: poet\ndescription: Writes verse.\n---\nAlways scan.\n");
    scratch.write(".claude/skills/poet/SKILL.md", "");
    let ran = Running::start(&scratch, "eval poet --out out --trials 2", "out").orchestrate(write_or_judge).exits(0);
    ran.says("6 trials of the baseline").says("warning: the skill is installed at");
    assert_eq!(scratch.rows("out/relay.jsonl").len(), 36);
}

#[test]
fn a_better_model_is_not_taken_for_a_better_skill_though_it_is_reported_after_the_last_reply() {
    let scratch = poet("[[case]]\nprompt = 'Write.'\nassertions = [{ type = 'contains', value = 'roses' }]\n");
    let line = "eval poet --out out --trials 1";
    // Each of these rows' sub-agents replies, and only then are they all reported.
    let in_one_batch = |running: &Running, rows: std::ops::Range<usize>, reply: &str, flags: &str| {
        let agents: Vec<_> = rows.map(|row| running.sub_agent(row).started()).collect();
        for agent in &agents {
            agent.send("reply", reply).exits(0);
        }
        let commands: Vec<_> = agents.iter().map(|agent| agent.command.as_str()).collect();
        running.collect(&format!("--ended {} {flags}", commands.join(" ")));
    };
    let edit =
        |body: &str| scratch.write("poet/SKILL.md", format!("---\nname: poet\ndescription: Verse.\n---\n{body}"));
    let running = Running::start(&scratch, line, "out");
    in_one_batch(&running, 0..2, "Mud.", "--model weak");
    running.ended().exits(0);

    edit("Second.");
    let running = Running::start(&scratch, line, "out");
    in_one_batch(&running, 2..3, "Red roses.", "--model strong");
    // The skill, no skill, and the earlier version.
    in_one_batch(&running, 3..6, "Red roses.", "--model strong");
    let ran = running.ended().exits(0).says("Another model answers").says("100% with it and 100% without");
    assert!(!ran.stdout.contains("Nothing shows that the same model"));

    edit("Third.");
    let running = Running::start(&scratch, line, "out");
    in_one_batch(&running, 6..7, "Red roses.", "");
    running.ended().exits(0).says("Nothing shows that the same model made the");
}

#[test]
fn a_gate_that_is_not_met_reaches_the_orchestrator() {
    let scratch = poet("[[case]]\nprompt = 'Write.'\nassertions = [{ type = 'contains', value = 'lilies' }]\n");
    let running = Running::start(&scratch, "eval poet --out out --min-score 50 --trials 1", "out");
    running.orchestrate(write_or_judge).exits(1);
    scratch.run("collect out").exits(1).says("ended with status 1");
}

#[test]
fn judge_scores_a_dispatched_run_and_an_unusable_verdict_goes_to_a_fresh_sub_agent() {
    let scratch = poet(THREE_CASES);
    scratch.run("dispatch poet --mode skill --out run").exits(0);
    let mut trials = Vec::new();
    for handout in scratch.rows("run/dispatch.jsonl") {
        scratch.act(&handout, "echo Red roses. > final-reply.txt");
        trials.push(handout["trial"].as_str().unwrap().to_owned());
    }
    scratch.run(&format!("collect run --ended {}", trials.join(" "))).exits(0);

    let running = Running::start(&scratch, "judge run", "run");
    let is_first = Cell::new(true);
    let ran = running.orchestrate(|agent| {
        if is_first.replace(false) {
            agent.call("start").exits(0);
            agent.reply();
        } else {
            write_or_judge(agent);
        }
    });
    ran.exits(0).says("fault (verdict.json was not written)").says("sub-agents: recorded, not enforced");
    assert_eq!(scratch.rows("run/relay.jsonl").len(), 4);
    scratch.run("report run").says("relay (scripted; recorded, not enforced)");
    // The run's own trials are still the business of `dispatch`.
    scratch.run(&format!("collect run --ended {} --seconds 4", trials[0])).exits(0);
    assert_eq!(scratch.rows("run/trials.jsonl").pop().unwrap()["timing"]["seconds"], 4.0);
}

#[test]
fn draft_writes_a_suite_that_then_runs() {
    let scratch = Scratch::new();
    scratch.write("poet/SKILL.md", "---\nname: poet\ndescription: Writes verse.\n---\nAlways rhyme.\n");
    let running = Running::start(&scratch, "draft poet", "poet/evals/draft");
    let ran = running.orchestrate(|agent| {
        let (file, answer) = if agent.call("start").exits(0).stdout.contains("review.json") {
            agent.call("read_file draft.json").exits(0).says("herons");
            ("review.json", json!({"reviews": [{"id": "birds", "verdict": "keep", "reason": "It is fair."}]}))
        } else {
            let case = json!({"id": "birds", "prompt": "Write a poem on herons.", "assertions": ["It is a poem."]});
            ("draft.json", json!({"cases": [case]}))
        };
        agent.send(&format!("write_file {file}"), answer.to_string()).exits(0);
        agent.reply();
    });
    ran.exits(0).says("Kept 1 task");
    let plan =
        scratch.run("eval poet/evals/draft/suite.toml --agent relay --dry-run").exits(0).says("at most 10 trials");
    assert!(!plan.stderr.contains("relay.jsonl"), "{}", plan.stderr);
}

#[test]
fn install_skill_writes_it_where_coding_agents_look_and_keeps_an_edited_copy() {
    let scratch = Scratch::new();
    let source = std::fs::read_to_string(project("runners/orchestrate-trials/SKILL.md")).unwrap();
    let copies = [".agents/skills", ".claude/skills"].map(|folder| format!("{folder}/orchestrate-trials/SKILL.md"));
    scratch.run("install-skill").exits(0).says(".claude/skills/orchestrate-trials");
    assert!(copies.iter().all(|copy| scratch.read(copy) == source));

    scratch.write(&copies[1], "mine");
    scratch.run("install-skill").exits(2).says("--force");
    assert_eq!(scratch.read(&copies[1]), "mine");
    scratch.run("install-skill .claude/skills --force").exits(0);
    assert_eq!(scratch.read(&copies[1]), source);
}
