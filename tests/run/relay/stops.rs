//! The running command is killed or stopped, or a sub-agent's call is.

use rustix::process::Signal;

use super::{ONE_CASE, Running, scratch_with_case};
use crate::support::files_under;

#[test]
fn after_a_kill_calls_fail_no_ended_trial_is_lost_and_the_same_command_resumes() {
    let scratch = scratch_with_case();
    let flags = "--trials 3 --jobs 3";
    let running = Running::one_case(&scratch, flags);
    let [done, busy, idle] = [0, 1, 2].map(|row| running.sub_agent(row));
    busy.call("start").exits(0);
    std::thread::scope(|scope| {
        let call = scope.spawn(|| busy.send("bash", "touch begun; sleep 600"));
        running.wait_for_file("begun");
        done.solve();
        running.signal(Signal::KILL);
        call.join().unwrap().exits(3).says("The program that runs this task has stopped");
    });
    idle.call("start").exits(3).says("has stopped");
    // What the orchestrator knows of an ended trial is taken all the same.
    running.collect(&format!("--hand-out 3 --ended {} --tokens 7", done.trial)).exits(2).says("has died");
    assert_eq!(done.row()["usage"]["total_tokens"], 7);
    running.ended();

    let running = Running::one_case(&scratch, flags);
    let again = [3, 4].map(|row| running.sub_agent(row).started());
    assert!(again.iter().all(|agent| agent.trial != done.trial));
    // Neither an old command nor a report on its sub-agent touches the trial's new attempt.
    busy.send("write_file stale", "x").exits(3);
    busy.send("reply", "Done.").exits(3);
    running.collect(&format!("--ended {}", busy.trial)).exits(2).says("offered more than once").says(&busy.command);
    running.collect(&format!("--ended {} {}", busy.command, idle.command)).exits(3);
    for agent in &again {
        assert_eq!(agent.send("bash", "ls").exits(0).stdout, "input.json\n");
        agent.solve();
    }
    running.ended().exits(0).says("Running 2 of 3 trials").says("3/3");
}

#[test]
fn an_interrupt_tells_the_sub_agent_and_the_orchestrator_and_scores_nothing() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "");
    let agent = running.sub_agent(0).started();
    agent.write_answer();
    running.signal(Signal::TERM);
    running.ended().exits(3).says("The same command resumes it");
    assert_eq!(agent.row()["outcome"], "fault");
    agent.send("reply", "Done.").exits(3).says("has ended");
    scratch.run("collect run --hand-out 1 --wait 0").exits(2).says("stopped before its end");
}

#[test]
fn a_call_that_is_killed_is_still_recorded_and_the_trial_goes_on() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "");
    let agent = running.sub_agent(0).started();
    scratch.write("script", "touch begun; sleep 1; echo late > begun");
    let script = std::fs::File::open(scratch.path("script")).unwrap();
    let mut call = std::process::Command::new(&agent.command).arg("bash").stdin(script).spawn().unwrap();
    running.wait_for_file("begun");
    call.kill().unwrap();
    call.wait().unwrap();
    assert_eq!(agent.call("read_file begun").exits(0).stdout, "late\n");
    agent.reply();
    assert_eq!(agent.row()["usage"]["tool_calls"], 2);
}

#[test]
fn an_ended_command_changes_nothing() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "");
    let agent = running.sub_agent(0);
    agent.solve();
    running.ended().exits(0);
    let contents = || Vec::from_iter(files_under(&scratch.path("run")).iter().map(|file| std::fs::read(file).unwrap()));
    let before = contents();
    for words in ["start", "bash", "write_file answer.json", "reply"] {
        agent.send(words, "rm answer.json").exits(3).says("This task has ended");
    }
    assert!(before == contents());
}

#[test]
fn a_second_command_is_refused_and_does_not_disturb_the_first() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "");
    let agent = running.sub_agent(0);
    scratch.run(&format!("{ONE_CASE} --agent relay")).exits(2).says("another process is offering trials in run");
    running.collect("--hand-out 1").exits(3).says(&agent.command);
    agent.solve();
    running.ended().exits(0);
}

#[test]
fn what_the_relay_cannot_keep_to_is_refused_before_anything_is_written() {
    let scratch = scratch_with_case();
    scratch.run(&format!("{ONE_CASE} --agent relay --max-tokens 9")).exits(2).says("the relay sees no tokens");
    scratch.run(&format!("{ONE_CASE} --agent relay --effort high")).exits(2).says("the orchestrator's to set");
    assert!(!scratch.path("run").exists());
}
