//! A user who answers.

use serde_json::json;

use super::greeter;
use crate::harness::{PROTOCOLS, bash};
use crate::server::{Reply, Request, done};
use crate::support::Ran;

const REPLIES: &str = "[[case]]\nprompt = 'Greet.'\nreplies = ['Ann, please.', 'Yes, warmly.']\n\
                       assertions = [{ type = 'contains', value = 'Dear Ann' }]";
const PLAYED: &str = "[[case]]\nprompt = 'Greet.'\nuser = 'You are a keeper of bees, and want Ann greeted.'\n\
                      assertions = [{ type = 'contains', value = 'Dear Ann' }]";

fn say(text: &str) -> Reply {
    Reply::Say(text.into())
}

fn is_for_the_player(request: &Request) -> bool {
    request.text.contains("keeper of bees")
}

fn asker(request: &Request) -> Reply {
    match ["Ann, please.", "Yes, warmly."].map(|reply| request.text.contains(reply)) {
        [false, _] if request.results.is_empty() => bash("echo out of the users sight"),
        [false, _] => say("Whom?"),
        [true, false] => say("Warmly?"),
        [true, true] => say("Dear Ann"),
    }
}

#[test]
fn replies_come_in_order_in_every_protocol_and_the_last_answer_is_graded() {
    for protocol in PROTOCOLS {
        let harness = greeter(REPLIES, asker);
        let line = format!("run greeter --mode skill --out run --agent {protocol}:m --base-url {}", harness.server.url);
        harness.scratch.run(&line).exits(0).says("1/1");
        let last = harness.server.requests().pop().unwrap().text;
        let places = ["Whom?", "Ann, please.", "Warmly?", "Yes, warmly."].map(|text| last.find(text).unwrap());
        assert!(places.is_sorted() && !last.contains("Nobody will answer"), "{last}");
    }
    let alone = greeter("", |_| done());
    alone.greet("").exits(0);
    assert!(alone.server.requests()[0].text.contains("Nobody will answer"));
}

#[test]
fn a_played_user_sees_only_the_conversation_and_its_tokens_are_counted_apart() {
    let harness = greeter(PLAYED, |request| match ["Warmly?", "Dear Ann"].map(|said| request.text.contains(said)) {
        _ if !is_for_the_player(request) => asker(request),
        [false, _] => say("Ann, please."),
        [true, false] => say("Yes, warmly. [END]"),
        [true, true] => say("Thanks. [END]"),
    });
    harness.greet("--played-by openai:player").exits(0).says("1/1");
    let (players, agents): (Vec<_>, Vec<_>) = harness.server.requests().into_iter().partition(is_for_the_player);
    assert_eq!((players.len(), agents.len()), (3, 4));
    for request in &players {
        assert_eq!(request.json["model"], "player");
        assert!(request.json["tools"].as_array().is_none_or(Vec::is_empty), "{}", request.text);
        assert!(!request.text.contains("users sight") && !request.text.contains("Greets people"), "{}", request.text);
    }
    assert_eq!(harness.only_row()["usage"]["total_tokens"], 4 * 120);
    harness.scratch.run("report run").says("A model played the user in 1 trial").says("3 turns and 360 tokens");
}

#[test]
fn a_played_users_failure_is_a_fault_and_never_the_agents_score() {
    let harness = greeter(PLAYED, |request| if is_for_the_player(request) { Reply::Empty } else { say("Whom?") });
    harness.greet("--max-tokens 1").exits(3).says("the played user, not the agent, failed");
    let rows = harness.rows();
    assert!(rows.iter().all(|row| row["outcome"] == "fault" && row["user"]["has_fault"] == true));
    harness.scratch.run("report run").says("and had 1 fault.");
}

#[test]
fn a_judge_reads_the_whole_conversation() {
    let harness =
        greeter(&REPLIES.replace("{ type = 'contains', value = 'Dear Ann' }", "'It asks whom to greet.'"), |request| {
            if !request.text.contains("verdict.json") {
                return asker(request);
            }
            let evidence = json!([{"file": "answer/conversation.txt", "quote": "Whom?"}]);
            let verdict =
                json!({"answers": [{"id": "q1", "evidence": evidence, "reason": "It asks.", "verdict": true}]});
            match request.results.len() {
                0 => bash(&format!("cat task/request.txt answer/conversation.txt; echo '{verdict}' > verdict.json")),
                _ => done(),
            }
        });
    harness.go("eval greeter --trials 1").exits(0).says("100% with it");
    let shown = harness.results().remove(0);
    assert!(shown.contains("answer/conversation.txt") && shown.contains("The user says\n    Ann, please."), "{shown}");
}

#[test]
fn an_agent_that_cannot_resume_is_refused_before_any_trial() {
    let harness = greeter(REPLIES, |_| done());
    harness.scratch.write("once.toml", "program = 'true'\narguments = []\nevents = 'codex'\n");
    Ran::of(&mut harness.scratch.command("run greeter --agent ./once.toml --out run")).exits(2).says("resume");
    assert!(!harness.scratch.path("run/trials.jsonl").exists());
}

#[test]
fn shards_merge_though_only_one_has_a_played_user() {
    let harness = greeter(&format!("{PLAYED}\n{}", super::CASE), |request| {
        say(if is_for_the_player(request) { "[END]" } else { "Dear Ann" })
    });
    for shard in [1, 2] {
        harness.greet(&format!("--shard {shard}/2 --out shard-{shard}")).exits(0);
    }
    harness.scratch.run("merge --out whole shard-1 shard-2").exits(0);
    harness.scratch.run("report whole").says("2/2");
}

#[test]
fn a_cli_is_started_again_for_each_turn_and_reaches_a_toolbox_through_the_harness() {
    let script = r#"
        import json, subprocess, sys
        turn, server = sys.stdin.read(), subprocess.Popen(json.loads(sys.argv[1]), stdin=-1, stdout=-1, text=True)
        def ask(number, method, **params):
            print(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]
        ask(1, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "a", "version": "1"})
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin, flush=True)
        greeting = ask(2, "tools/call", name="greeting", arguments={})["content"][0]["text"]
        print(greeting + " Ann" if sys.argv[2:] == ["again"] and turn.strip() == "Yes, warmly." else "Whom?")
    "#;
    let harness = greeter(REPLIES, |_| unreachable!());
    harness.scratch.write("agent.py", script.replace("\n        ", "\n"));
    harness.scratch.write("canned/greeting.txt", "Dear");
    harness.scratch.write(
        "agent.toml",
        format!(
            "program = '/usr/bin/python3'\nreadable = ['agent.py']\nsupports = ['resume', 'toolboxes']\narguments = [{:?}, \
             '{{% for box in toolboxes %}}{{{{ ([box.command] + box.arguments)|json }}}}{{% endfor %}}', \
             '{{% if resuming %}}again{{% endif %}}']",
            harness.scratch.path("agent.py")
        ),
    );
    let line = "run greeter --mode skill --agent ./agent.toml --toolbox-results words=canned --out run";
    harness.scratch.run(line).exits(0).says("1/1");
}
