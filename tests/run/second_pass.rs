//! A judge that cannot tell, the pass with the transcript that follows, and verdicts that come in a reply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::harness::{Harness, bash};
use crate::judge::poet;
use crate::server::{Reply, Request, Server, done};
use crate::support::{Ran, Scratch};

const SUITE: &str = "[[case]]\nprompt = 'Write of love.'\nassertions = ['It is short.', 'It counted the syllables.']\n\
    rubric = [{ name = 'care', question = 'Were they counted well?' }]\n";

/// Run in a judge's workspace. It cannot tell what was counted unless it has the transcript.
const JUDGE: &str = r#"python3 - <<'END'
import json, pathlib
transcript, answers = pathlib.Path("answer/transcript.txt"), []
for one in json.load(open("questions.json"))["questions"]:
    answer = {"id": one["id"], "verdict": True, "reason": "So.", "evidence": [{"file": "answer/reply.txt"}]}
    if "counted" in one["text"] and transcript.exists():
        did = "wc -w" in transcript.read_text()
        answer["verdict"] = (5 if did else 1) if one["kind"] == "rubric" else did
    elif "counted" in one["text"]:
        answer = {"id": one["id"], "reason": "Unseen.", "verdict": "Cannot_Tell" if one["kind"] == "rubric" else "cannot tell"}
    answers.append(answer)
pathlib.Path("verdict.json").write_text(json.dumps({"answers": answers}))
END"#;

fn judging(request: &Request) -> Reply {
    if request.results.is_empty() { bash(JUDGE) } else { done() }
}

fn is_second_pass(request: &Request) -> bool {
    request.json["messages"][1].to_string().contains("answer/transcript.txt")
}

/// A run in which only the arm with the skill counts.
fn ran(suite: &str) -> Scratch {
    ran_with(suite, "")
}

fn ran_with(suite: &str, flags: &str) -> Scratch {
    let harness = Harness::in_scratch(poet(suite), |request| {
        if request.text.contains("poet") && request.results.is_empty() { bash("echo la | wc -w") } else { done() }
    });
    harness.run_suite("poet", flags).exits(0);
    harness.scratch
}

fn judge(scratch: &Scratch, server: &Server, flags: &str) -> Ran {
    scratch.run(&format!("judge run --agent openai:scripted --base-url {} {flags}", server.url))
}

fn judged(scratch: &Scratch) -> Value {
    scratch.run("report run --format json").json()["judged"].take()
}

fn score(scratch: &Scratch, measure: &str, mode: &str) -> Value {
    let scores = judged(scratch)["scores"].take();
    scores.as_array().unwrap().iter().find(|row| row["measure"] == measure && row["mode"] == mode).unwrap().clone()
}

/// The verdict and the blindness of each finding on the arm's one trial.
fn findings(scratch: &Scratch, mode: &str) -> Value {
    let judgments = judged(scratch)["judgments"].take();
    let judgment = judgments.as_array().unwrap().iter().find(|row| row["arm"]["mode"] == mode).unwrap();
    judgment["findings"].as_array().unwrap().iter().map(|one| json!([one["verdict"], one["blind"]])).collect()
}

/// Acts as the sub-agent of each hand-out in `folder`, and reports its end.
fn act(scratch: &Scratch, folder: &str, script: &str) -> Ran {
    let mut line = format!("collect {folder} --ended");
    for handout in scratch.rows(&format!("{folder}/dispatch.jsonl")) {
        scratch.act(&handout, script);
        line += &format!(" {}", handout["trial"]);
    }
    scratch.run(&line)
}

#[test]
fn what_a_blind_judge_cannot_tell_is_judged_with_the_transcript_and_marked() {
    let (scratch, server) = (ran(SUITE), Server::start(judging));
    judge(&scratch, &server, "").exits(0).says("assertions skill 100% 20-100% no");
    assert_eq!(findings(&scratch, "skill"), json!([[true, true], [true, false], [5, false]]));
    assert_eq!(findings(&scratch, "none"), json!([[true, true], [false, false], [1, false]]));
    assert!(judged(&scratch)["differences"].as_array().unwrap().iter().all(|row| row["blind"] == false));
    scratch.run("report run --format html").says("who saw the transcript and so was not blind");

    let passes: Vec<_> = server.requests().iter().filter(|one| one.results.is_empty()).map(is_second_pass).collect();
    assert_eq!(passes, [false, false, true, true]);
    judge(&scratch, &server, "").exits(0);
    assert_eq!(server.requests().len(), 8);
    scratch.run("report run/judging-2").exits(0);
}

#[test]
fn a_trial_has_no_scores_until_its_second_pass_is_done_and_the_first_is_not_repeated() {
    let scratch = ran(SUITE);
    let is_down = Arc::new(AtomicBool::new(true));
    let server = Server::start({
        let is_down = Arc::clone(&is_down);
        move |request| {
            let is_refused = is_second_pass(request) && is_down.load(Relaxed);
            if is_refused { Reply::Http(401, "", "{}".into()) } else { judging(request) }
        }
    });
    judge(&scratch, &server, "").exits(3).says("2 trials went unjudged");
    let unfinished = score(&scratch, "assertions", "skill");
    let trials = &unfinished["trials"];
    assert_eq!(json!([unfinished["mean"], trials["unjudged"], trials["changed"]]), json!([null, 1, 0]));

    is_down.store(false, Relaxed);
    let earlier = server.requests().len();
    judge(&scratch, &server, "").exits(0);
    assert!(server.requests()[earlier..].iter().all(is_second_pass) && !scratch.path("run/judging-3").exists());
    assert_eq!(score(&scratch, "assertions", "none")["mean"], 0.5);
}

#[test]
fn a_dispatched_judge_is_handed_the_second_pass_by_the_same_command() {
    let scratch = ran_with(SUITE, "--shard 1/1");
    scratch.run("judge run --dispatch").exits(0);
    act(&scratch, "run/judging", JUDGE).exits(0).says("Some questions need the transcript");
    scratch.run("judge run --dispatch").exits(0).says("run/judging-2");
    let only_the_open_ones = format!("! grep -q 'It is short' questions.json && {JUDGE}");
    act(&scratch, "run/judging-2", &only_the_open_ones).exits(0).says("For the scores");
    assert_eq!(findings(&scratch, "skill"), json!([[true, true], [true, false], [5, false]]));

    scratch.run("merge run --out merged").exits(0);
    assert_eq!(scratch.run("report merged --format json").json()["judged"]["judgments"], judged(&scratch)["judgments"]);
}

#[test]
fn without_a_transcript_it_stays_unknown_and_widens_the_interval() {
    let scratch = poet(SUITE);
    scratch.run("dispatch poet --out run").exits(0);
    act(&scratch, "run", "echo Roses. > final-reply.txt").exits(0);
    judge(&scratch, &Server::start(judging), "").exits(0).says("cannot tell");
    assert_eq!(findings(&scratch, "skill"), json!([[true, true], ["cannot-tell", true], ["cannot-tell", true]]));

    let assertions = score(&scratch, "assertions", "skill");
    assert_eq!(
        json!([assertions["mean"], assertions["blind"], assertions["trials"]["cannot_tell"]]),
        json!([1.0, true, 1])
    );
    // Wilson's lower end for one case is 0.05 at a half, and 0.21 if both assertions were known to hold.
    assert!((assertions["interval"][0].as_f64().unwrap() - 0.055).abs() < 0.005, "{assertions}");
    assert_eq!(score(&scratch, "rubric", "skill")["mean"], Value::Null);
    assert!(judged(&scratch)["differences"].as_array().unwrap().iter().all(|row| row["complete"] == false));
}

#[test]
fn one_that_needs_the_transcript_skips_the_blind_pass_and_settings_shape_the_score() {
    let counted = "{ text = 'It counted the syllables.', needs_transcript = true, weight = 3 }";
    let suite = |assertions: &str| format!("[[case]]\nprompt = 'Write of love.'\nassertions = [{assertions}]");
    let (scratch, server) = (ran(&suite(counted)), Server::start(judging));
    judge(&scratch, &server, "").exits(0);
    assert!(server.requests().iter().all(is_second_pass));
    assert_eq!(findings(&scratch, "skill"), json!([[true, false]]));

    let scratch = ran(&suite(&format!("{counted}, 'It is short.', {{ text = 'It rhymes.', with_skill_only = true }}")));
    judge(&scratch, &server, "").exits(0);
    assert_eq!(findings(&scratch, "none"), json!([[false, false], [true, true], [true, true]]));
    assert_eq!(score(&scratch, "assertions", "none")["mean"], 0.25);
}

const ONE_ASSERTION: &str = "modes = ['skill']\n[[case]]\nprompt = 'Write of love.'\nassertions = ['It is short.']\n";

fn verdict(holds: bool) -> String {
    let evidence = json!([{"file": "answer/reply.txt", "quote": "Done."}]);
    json!({"answers": [{"id": "q1", "reason": "A } is no end.", "verdict": holds, "evidence": evidence}]}).to_string()
}

#[test]
fn a_verdict_in_the_reply_is_accepted_and_kept() {
    let holds = verdict(true);
    for reply in [holds.clone(), format!("I read {{it}}.\n```json\n{holds}\n```\nSo: {holds} {{\"note\": 1}}")] {
        let (scratch, server) = (ran(ONE_ASSERTION), Server::start(move |_| Reply::Say(reply.clone())));
        judge(&scratch, &server, "").exits(0);
        judge(&scratch, &server, "").exits(0);
        assert_eq!(server.requests().len(), 1);
        assert_eq!(findings(&scratch, "skill"), json!([[true, true]]));
    }

    let scratch = ran(ONE_ASSERTION);
    scratch.run("judge run --dispatch").exits(0);
    scratch.write("reply.txt", format!("Here it is: {}", verdict(false)));
    let trial = &scratch.rows("run/judging/dispatch.jsonl")[0]["trial"];
    scratch.run(&format!("collect run/judging --ended {trial} --reply reply.txt")).exits(0);
    assert_eq!(findings(&scratch, "skill"), json!([[false, true]]));
}

#[test]
fn a_reply_is_held_to_the_same_rules_and_may_not_say_two_things() {
    for (reply, problem) in [
        (format!("It says {}, but {}", verdict(true), verdict(false)), "the reply has several answers that differ"),
        (verdict(true).replace("Done.", "Roses."), "the JSON in the reply rests q1 on evidence that is not in"),
    ] {
        let scratch = ran(ONE_ASSERTION);
        judge(&scratch, &Server::start(move |_| Reply::Say(reply.clone())), "").exits(3).says(problem);
        assert_eq!(judged(&scratch)["judgments"], json!([]));
    }
}
