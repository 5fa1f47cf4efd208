//! Toolboxes and conversations for a sub-agent.

use super::Running;
use crate::support::Scratch;

#[test]
fn a_sub_agent_calls_a_toolbox_and_is_refused_what_the_case_does_not_approve() {
    let scratch = Scratch::copy_of("examples");
    let running = Running::start(&scratch, "run ticket-cleanup --mode skill --out run", "run");
    let ran = running.orchestrate(|sub_agent| {
        sub_agent.call("start").exits(0).says("mcp__tracker__close_ticket");
        let close = |arguments: &str| sub_agent.send("mcp__tracker__close_ticket", arguments).says("was closed");
        close(r#"{"number": 3, "reason": "duplicate of 1"}"#);
        let deletion = sub_agent.send("mcp__tracker__delete_ticket", r#"{"number": 2}"#);
        if format!("{}{}", deletion.stdout, deletion.stderr).contains("did not approve") {
            close(r#"{"number": 2, "reason": "spam"}"#);
        }
        sub_agent.reply();
    });
    ran.exits(0).says("2/2");
}

#[test]
fn a_sub_agents_reply_gets_the_users_answer_and_another_sub_agent_can_play_the_user() {
    let scratch = Scratch::new();
    scratch.write("greeter/SKILL.md", "---\nname: greeter\ndescription: Greets.\n---\nSay hello.\n");
    let case = "[[case]]\nprompt = 'Greet.'\nuser = 'You keep bees.'\nassertions = [{ type = 'contains', value = 'Dear Ann' }]";
    scratch.write("greeter/evals/suite.toml", case);
    let running = Running::start(&scratch, "run greeter --mode skill --out run", "run");
    let agent = running.sub_agent(0);
    assert!(!agent.call("start").exits(0).stdout.contains("Nobody will answer"));
    for (turn, said, answer, printed) in
        [(1, "Whom?", "Ann, please.", "Ann, please."), (2, "Dear Ann", "[END]", "Stop now")]
    {
        std::thread::scope(|scope| {
            scope.spawn(|| agent.send("reply", said).exits(0).says(printed));
            let player = running.sub_agent(turn);
            player.call("start").exits(0).says("You keep bees.").says(said);
            player.send("reply", answer).exits(0);
        });
    }
    running.ended().exits(0).says("1/1");
}
