//! `collect`, for an orchestrator whose sub-agents use the relay.

use serde_json::{Value, json};

use super::{Running, SubAgent, scratch_with_case};
use crate::judge::poet;
use crate::support::Ran;

fn commands_in(ran: &Ran) -> Vec<String> {
    let command = |line| serde_json::from_str::<Value>(line).unwrap()["command"].as_str().unwrap().to_owned();
    ran.stdout.lines().map(command).collect()
}

#[test]
fn each_prompt_is_handed_out_once_and_a_request_waits_for_the_next() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "--trials 2 --jobs 1");
    // The command has only just been started, and has no folder yet.
    let first = SubAgent::of(&scratch, &running.collect("--hand-out 4").exits(3).json());
    let nothing = running.collect("--hand-out 4 --wait 0").exits(3).says("No new prompt").says(&first.command);
    assert_eq!(nothing.stdout, "");
    let second = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| scratch.run("collect run --hand-out 4 --wait 500"));
        first.solve();
        SubAgent::of(&scratch, &waiting.join().unwrap().exits(3).json())
    });
    assert_ne!(first.trial, second.trial);
    second.solve();
    running.collect(&format!("--hand-out 4 --ended {} {}", first.trial, second.command)).exits(0);
    running.ended().exits(0);
    assert_eq!(std::fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

#[test]
fn requests_at_the_same_time_share_the_prompts_and_keep_to_the_number() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "--trials 6 --jobs 6");
    running.sub_agent(5);
    let mut commands: Vec<_> = std::thread::scope(|scope| {
        let request = || commands_in(&scratch.run("collect run --hand-out 5 --wait 0").exits(3));
        let requests: Vec<_> = (0..4).map(|_| scope.spawn(request)).collect();
        requests.into_iter().flat_map(|request| request.join().unwrap()).collect()
    });
    assert_eq!(commands.len(), 5);
    commands.sort();
    commands.dedup();
    assert_eq!(commands.len(), 5);
}

#[test]
fn a_sub_agent_that_returns_without_a_reply_is_graded_as_it_stands() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "--trials 4 --jobs 4");
    let agents = [0, 1, 2, 3].map(|row| running.sub_agent(row).started());
    agents[0].write_answer();
    agents[2].write_answer();
    for (agent, flags, expected) in [
        (&agents[0], "", json!(["finished", null, "exact"])),
        (&agents[1], "", json!(["finished", null, "missing"])),
        (&agents[2], "--limit context", json!(["limit", "context", "exact"])),
        (&agents[3], "--refused No.", json!(["finished", "refused", "missing"])),
    ] {
        running.collect(&format!("--ended {} {flags}", agent.trial));
        let row = agent.row();
        assert_eq!(json!([row["outcome"], row["reason"], row["cases"][0]["grade"]]), expected);
    }
    assert_eq!(agents[0].row()["raw_reason"], "the sub-agent returned without `reply`");
    running.ended().exits(0);
}

#[test]
fn a_last_message_that_went_to_the_orchestrator_can_stand_for_the_reply() {
    let scratch =
        poet("modes = ['skill']\n[[case]]\nprompt = 'Write.'\nassertions = [{ type = 'contains', value = 'roses' }]\n");
    let running = Running::start(&scratch, "run poet --out run", "run");
    let agent = running.sub_agent(0).started();
    scratch.write("last.txt", "Red roses.");
    running.collect(&format!("--ended {} --reply last.txt", agent.trial));
    assert_eq!(agent.row()["cases"][0]["grade"], "passed");
}

#[test]
fn a_fault_is_not_scored_and_the_trial_comes_again_in_a_fresh_workspace() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "");
    let next = |flags: &str| SubAgent::of(&scratch, &running.collect(&format!("--hand-out 1 {flags}")).exits(3).json());
    let first = next("").started();
    first.write_answer();
    let fault = format!("--ended {} --fault overloaded --tokens 5", first.trial);
    let second = next(&fault);
    assert_eq!(second.trial, first.trial);
    running.collect(&fault).exits(2).says("offered more than once");
    running.collect(&format!("--ended {} --tokens 6", first.trial)).exits(2).says(&second.command);

    // One that never saw its task says nothing of its arm.
    let third = next(&format!("--ended {}", second.command)).started();
    third.call("read_file answer.json").exits(1);
    third.solve();
    running.ended().exits(0);
    let rows = scratch.rows("run/trials.jsonl");
    assert_eq!(rows[0]["reason"], "overloaded");
    assert!(rows[1]["reason"].as_str().unwrap().contains("without running `start`"));
    assert_eq!((rows.len(), &rows[2]["usage"]["total_tokens"]), (3, &Value::Null));
    // Once it has ended, its id can do no harm.
    scratch.run(&format!("collect run --ended {} --tokens 9", third.trial)).exits(0);
    assert_eq!(third.row()["usage"]["total_tokens"], 9);
}

#[test]
fn a_fault_stands_though_the_last_call_runs_on_into_the_time_limit() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "--trial-seconds 8");
    let agent = running.sub_agent(0).started();
    std::thread::scope(|scope| {
        scope.spawn(|| agent.send("bash", "touch begun; sleep 600"));
        running.wait_for_file("begun");
        running.collect(&format!("--ended {} --fault crashed", agent.trial)).exits(3);
    });
    assert_eq!([&agent.row()["outcome"], &agent.row()["reason"]], ["fault", "crashed"]);
}

#[test]
fn a_command_that_is_still_proving_its_checks_counts_as_running() {
    for command in ["run", "eval"] {
        let scratch = poet("[[case]]\nprompt = 'Write.'\ncheck = 'touch begun; sleep 600'\n");
        let running = Running::start(&scratch, &format!("{command} poet --out run"), "run");
        running.wait_for_file("begun");
        running.collect("--hand-out 1 --wait 0").exits(3).says("The command is running");
    }
}

#[test]
fn figures_that_come_after_the_reply_reach_the_row_and_nothing_else_changes() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "--trials 2 --jobs 2");
    let [first, second] = [0, 1].map(|row| running.sub_agent(row));
    first.solve();
    let mut expected = first.row();
    let report = format!("--ended {} --model small --tokens 50 --seconds 999 --fault late", first.trial);
    running.collect(&report).exits(3).says("had already ended").says("the relay measures seconds");
    second.solve();
    running.ended().exits(0);
    expected["model"] = "small".into();
    expected["usage"]["total_tokens"] = 50.into();
    assert_eq!(first.row(), expected);

    scratch.run(&format!("collect run --ended {} --tokens 60", second.trial)).exits(0);
    scratch.run(&format!("collect run --ended {} --tokens 70", first.trial)).exits(0).says("from 50 to 70");
    assert_eq!([&first.row()["usage"]["total_tokens"], &second.row()["usage"]["total_tokens"]], [70, 60]);
    assert_eq!(first.row()["model"], "small");
}

#[test]
fn a_bad_report_is_refused_and_the_good_ones_beside_it_are_not_taken() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "");
    let agent = running.sub_agent(0).started();
    let trial = &agent.trial;
    running.collect(&format!("--ended {trial} t0")).exits(2).says("no row of run/relay.jsonl has");
    running.collect(&format!("--ended {trial} {}", agent.command)).exits(2).says("reported twice");
    running.collect(&format!("--ended {trial} --fault a --limit b")).exits(2).says("only one of");
    agent.solve();
}
