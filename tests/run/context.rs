//! What a skill costs in context, and `unload_skill`.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use crate::harness::PROTOCOLS;
use crate::server::{Reply, Request, Server, call, done};
use crate::support::{Ran, Scratch};

const BODY: &str = "Mind the gap. ";
const ALL_TOOLS: &str = "tools = ['bash', 'load_skill', 'unload_skill']\n";

fn skill(tools: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("guide/SKILL.md", format!("---\nname: guide\ndescription: Guides you.\n---\n{}", BODY.repeat(200)));
    scratch.write("guide/references/map.md", "地図".repeat(50));
    scratch.write("guide/scripts/go.py", "pass\n");
    scratch.write(
        "guide/evals/suite.toml",
        format!("{tools}modes = ['skill']\n[[case]]\nprompt = 'Go.'\nassertions = [{{ type = 'contains', value = 'Done' }}]\n"),
    );
    scratch
}

fn run(scratch: &Scratch, protocol: &str, server: &Server) -> Ran {
    scratch.run(&format!("run guide --out run --agent {protocol}:scripted --base-url {}", server.url))
}

/// The call of each turn.
fn turn(number: usize) -> Option<(&'static str, Value)> {
    match number {
        0 => Some(("load_skill", json!({"name": "guide"}))),
        1 => Some(("bash", json!({"command": "echo $((40 + 2))"}))),
        2 | 3 => Some(("unload_skill", json!({"name": "guide"}))),
        4 => Some(("bash", json!({"command": "printf %01000d 0"}))),
        _ => None,
    }
}

#[test]
fn lint_and_reports_give_the_cost_of_each_text_as_an_estimate() {
    let scratch = skill("");
    let ran = scratch.run("lint guide --strict").exits(0).says("an estimated 5 tokens of context in every request");
    assert!(!ran.says("700 more when it is loaded").says("100 if references/map.md is read").stderr.contains("go.py"));

    let server = Server::start(|_| done());
    run(&scratch, "openai", &server).exits(0);
    assert!(!server.requests()[0].text.contains("unload_skill"), "it is off by default");
    let ran = scratch.run("report run").exits(0).says("estimated tokens guide skill description always 5");
    ran.says("body once loaded 700").says("references/map.md if read 100");
}

#[test]
fn an_unloaded_body_is_in_no_later_request() {
    for protocol in PROTOCOLS {
        let scratch = skill(ALL_TOOLS);
        let server =
            Server::start(|request| turn(request.number).map_or_else(done, |(name, arguments)| call(name, arguments)));
        run(&scratch, protocol, &server).exits(0);
        let requests = server.requests();
        let has_body: Vec<_> = requests.iter().map(|request| request.text.contains(BODY)).collect();
        assert_eq!(has_body, [false, true, true, false, false, false], "{protocol}");
        assert!(requests[5].text.contains("42") && requests[5].text.contains("is not loaded"), "{protocol}");
        assert_eq!(scratch.rows("run/trials.jsonl")[0]["audit"]["skill_loaded"], true);
    }
}

fn signature(system: &Value, earlier_messages: &[Value]) -> String {
    let mut hasher = DefaultHasher::new();
    json!([system, earlier_messages]).to_string().hash(&mut hasher);
    hasher.finish().to_string()
}

/// A server that signs all that came before each of its turns, wants every turn signed, and counts a token for 4 bytes.
fn strict_anthropic(request: &Request) -> Reply {
    let system = &request.json["system"];
    let messages = request.json["messages"].as_array().unwrap();
    for (index, message) in messages.iter().enumerate().filter(|(_, message)| message["role"] == "assistant") {
        if message["content"][0]["signature"] != signature(system, &messages[..index]) {
            let error =
                json!({"type": "error", "error": {"type": "invalid_request_error", "message": "Invalid signature"}});
            return Reply::Http(400, "", error.to_string());
        }
    }
    let mut content = vec![json!({"type": "thinking", "thinking": "", "signature": signature(system, messages)})];
    let call = turn(request.number);
    content.push(match &call {
        Some((name, input)) => {
            json!({"type": "tool_use", "id": format!("t{}", request.number), "name": name, "input": input})
        }
        None => json!({"type": "text", "text": "Done."}),
    });
    let usage = json!({"input_tokens": request.text.len() / 4, "output_tokens": 1});
    let stop_reason = if call.is_some() { "tool_use" } else { "end_turn" };
    Reply::Http(200, "", json!({"content": content, "stop_reason": stop_reason, "usage": usage}).to_string())
}

#[test]
fn no_history_is_sent_whose_signatures_unloading_has_broken_and_reports_give_both_peaks() {
    let scratch = skill(ALL_TOOLS);
    let server = Server::start(strict_anthropic);
    run(&scratch, "anthropic", &server).exits(0);
    let requests = server.requests();
    let last = &requests[5].text;
    assert!(requests.len() == 6 && !last.contains(BODY), "{last}");
    assert!(last.contains("You called bash with") && last.contains("42"), "the work since the load is retold: {last}");

    let peak = &scratch.run("report run --format json").json()["peak_context"][0];
    let largest = requests.iter().map(|request| request.text.len() / 4).max().unwrap() as f64;
    let without = peak["unloading"]["estimated_median_without"].as_f64().unwrap();
    assert_eq!(peak["median"], largest);
    assert!((without - (last.len() / 4 + 700) as f64).abs() < 40.0 && without > largest, "{peak}");
    scratch.run("report run").says(&format!("without unloading (estimate) guide fixed skill {largest} 1/1 {without}"));
}

#[test]
fn an_agent_that_keeps_its_own_context_is_refused_the_tool() {
    let scratch = skill(ALL_TOOLS);
    scratch.run("run guide --agent relay").exits(2).says("offers unload_skill, which a sub-agent cannot be given");
    scratch.run("dispatch guide").exits(2).says("offers unload_skill");
}
