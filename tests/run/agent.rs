use serde_json::{Value, json};

use crate::harness::{ANSWER, Harness, PROTOCOLS, answer, bash, in_turn};
use crate::server::{Reply, call, done};
use crate::support::{Ran, files_under};
use crate::wire::REASONING;

const RUN_SCRIPT: &str = "python3 .agents/skills/toposort-tasks/scripts/toposort.py < input.json > answer.json";

fn tool_names(request: &Value) -> Vec<&str> {
    request["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap())
        .collect()
}

#[test]
fn a_trial_is_run_and_counted_alike_in_every_protocol() {
    for protocol in PROTOCOLS {
        let harness = Harness::new(in_turn(vec![
            ("load_skill", json!({"name": "toposort-tasks"})),
            ("bash", json!({"command": RUN_SCRIPT})),
        ]));
        harness.run(protocol, "--mode script --price input=10,output=50,cached=1").exits(0).says("1/1");
        let row = harness.only_row();
        assert_eq!(
            [&row["outcome"], &row["cases"][0]["grade"], &row["timing"]["source"], &row["model"]],
            ["finished", "exact", "runner", "scripted"]
        );
        let counts = [
            "turns",
            "tool_calls",
            "input_tokens",
            "cached_tokens",
            "output_tokens",
            "reasoning_tokens",
            "total_tokens",
        ];
        assert_eq!(counts.map(|key| row["usage"][key].as_u64().unwrap()), [3, 2, 300, 180, 60, 15, 360], "{protocol}");
        assert!(
            (row["usage"]["cost_usd"].as_f64().unwrap() - (120.0 * 10.0 + 180.0 + 60.0 * 50.0) / 1e6).abs() < 1e-12
        );

        let requests = harness.server.requests();
        assert!(
            requests[0].text.contains("Use when asked for a dependency order")
                && !requests[0].text.contains("How to run")
        );
        assert!(requests[1].results[0].contains("How to run") && !requests[1].results[0].contains("description:"));
        assert_eq!(tool_names(&requests[0].json), ["bash", "read_file", "write_file", "load_skill"]);
        assert!(
            requests
                .iter()
                .all(|request| !request.headers.contains_key("authorization") && !request.text.contains("skillgauge"))
        );

        let key = if protocol == "openai-responses" { "input" } else { "messages" };
        for (turns, pair) in (1..).zip(requests.windows(2)) {
            let [mut before, mut after] = [0, 1].map(|index| pair[index].json.clone());
            assert!(after[key].take().as_array().unwrap().starts_with(before[key].take().as_array().unwrap()));
            assert_eq!(before, after);
            assert_eq!(pair[1].text.matches(REASONING).count(), turns, "{protocol}");
        }
        let caching = match protocol {
            "anthropic" => &requests[0].json["cache_control"],
            "openai-responses" => &requests[0].json["prompt_cache_key"],
            _ => continue,
        };
        assert!(!caching.is_null());
    }
}

#[test]
fn a_malformed_call_goes_back_as_an_error() {
    for protocol in PROTOCOLS {
        let harness = Harness::new(|request| match request.results.len() {
            0 => Reply::Call(
                [
                    ("bash", json!("{\"command\": ")),
                    ("bash", json!({"cmd": "ls"})),
                    ("python", json!({})),
                    ("load_skill", json!({"name": "x"})),
                    ("read_file", json!({"path": "a", "offset": -1})),
                ]
                .map(|(name, arguments)| (name.into(), arguments))
                .into(),
            ),
            _ => done(),
        });
        harness.run(protocol, "").exits(0);
        let expected = [
            "not a valid JSON object",
            "`command` must be given",
            "no tool \"python\"",
            "no skill \"x\"",
            "`offset` must be",
        ];
        let results = harness.results();
        assert!(
            results.len() == 5 && results.iter().zip(expected).all(|(result, text)| result.contains(text)),
            "{results:?}"
        );
        assert_eq!([&harness.only_row()["outcome"], &harness.only_row()["cases"][0]["grade"]], ["finished", "missing"]);
    }
}

#[test]
fn the_shell_can_be_taken_from_doc_only_alone() {
    let harness = Harness::new(in_turn(vec![("bash", json!({"command": "echo ran"}))]));
    harness.run("openai", "--mode doc-only,script --shell not-in-doc-only").exits(0);
    let last: Vec<_> = harness.server.requests().into_iter().filter(|request| !request.results.is_empty()).collect();
    let mut seen: Vec<_> = last
        .iter()
        .map(|request| (tool_names(&request.json).contains(&"bash"), request.results[0] == "ran\n"))
        .collect();
    seen.sort();
    assert_eq!(seen, [(false, false), (true, true)]);
}

#[test]
fn pages_give_the_whole_of_a_large_file_and_clipping_says_so() {
    let text = format!("{}{}\nend", "a line of text\n".repeat(4000), "é検".repeat(30_000));
    let content = text.clone();
    let harness = Harness::new(move |request| match request.results.last().map(String::as_str) {
        None => call("write_file", json!({"path": "-a/b $(c)", "content": content[..100]})),
        Some("Wrote 100 bytes.\n") => {
            call("write_file", json!({"path": "-a/b $(c)", "content": content[100..], "append": true}))
        }
        Some(last) if last.starts_with("Wrote") => call("read_file", json!({"path": "-a/b $(c)"})),
        Some(last) => match last.rsplit_once("Read on with offset ") {
            Some((_, next)) => call(
                "read_file",
                json!({"path": "-a/b $(c)", "offset": next.trim_end_matches(".]").parse::<u64>().unwrap()}),
            ),
            None if last.contains("left out") => done(),
            None => bash(&format!("cat -- -a/* # {}", "x".repeat(200_000))),
        },
    });
    harness.run("anthropic", "").exits(0);
    let results = harness.results();
    let (clipped, pages) = results[2..].split_last().unwrap();
    assert!(pages.iter().map(|page| page.split("\n[Bytes ").next().unwrap()).collect::<String>() == text);
    assert!(
        clipped.len() < 33_000
            && clipped.ends_with("end")
            && clipped.contains(&format!("of {} bytes are left out", text.len()))
    );
}

#[test]
fn a_limit_is_scored_and_not_retried() {
    for (flags, command, reason) in [
        ("--trial-turns 2", "true", "turns"),
        ("--trial-tokens 200", "true", "tokens"),
        ("--trial-seconds 3", "sleep 100", "time"),
    ] {
        let harness =
            Harness::new(move |request| if request.results.is_empty() { answer(request) } else { bash(command) });
        harness.run("openai", flags).exits(0);
        let row = harness.only_row();
        assert_eq!([&row["outcome"], &row["reason"], &row["cases"][0]["grade"]], ["limit", reason, "exact"]);
        assert_eq!(harness.server.requests().len(), 2);
    }
    for protocol in PROTOCOLS {
        let harness =
            Harness::new(|_| Reply::CutOff("write_file".into(), json!({"path": "answer.json", "content": ANSWER})));
        harness.run(protocol, "").exits(0);
        assert_eq!(
            [&harness.only_row()["reason"], &harness.only_row()["cases"][0]["grade"]],
            ["output-tokens", "missing"]
        );

        let harness = Harness::new(|request| if request.number == 0 { answer(request) } else { too_long() });
        harness.run(protocol, "").exits(0);
        assert_eq!([&harness.only_row()["outcome"], &harness.only_row()["reason"]], ["limit", "context"]);
    }
}

#[test]
fn unknown_counts_and_prices_stay_null() {
    let harness = Harness::new(|_| Reply::Http(200, "", r#"{"choices":[{"message":{"content":"no"}}]}"#.into()));
    harness
        .run("openai", "--price input=1,output=1 --max-tokens 5 --trials 2 --jobs 1")
        .exits(3)
        .says("reports no tokens");
    assert_eq!(
        ["total_tokens", "cached_tokens", "cost_usd"].map(|key| harness.only_row()["usage"][key].is_null()),
        [true; 3]
    );

    let harness = Harness::new(answer);
    harness.run("openai", "--max-cost 1").exits(2).says("never guessed");
    harness.run("openai", "--price input=1,output=1").exits(0);
    assert!(harness.only_row()["usage"]["cost_usd"].is_null(), "cached tokens had no price");
}

#[test]
fn a_key_is_sent_to_the_server_and_nowhere_else() {
    const KEY: &str = "made-up-key-0123456789";
    for protocol in PROTOCOLS {
        let harness = Harness::new(|request| match request.results.len() {
            0 => bash("env; cat /proc/*/environ; env > seen"),
            _ => Reply::Http(401, "", json!({"error": {"message": format!("bad key {KEY}")}}).to_string()),
        });
        let mut command = harness.scratch.command(&harness.line(protocol, "--key-variable MY_KEY"));
        let ran = Ran::of(command.env("MY_KEY", KEY)).exits(3).says("bad key [key]");
        let request = harness.server.requests().pop().unwrap();
        assert!(request.headers.values().any(|value| value.ends_with(KEY)) && request.results[0].contains("PATH="));
        let files =
            files_under(&harness.scratch.path("run")).into_iter().map(|path| std::fs::read_to_string(path).unwrap());
        assert!(files.chain([ran.stdout, ran.stderr, request.text]).all(|text| !text.contains(KEY)));
    }
}

#[test]
fn nothing_is_sent_or_written_on_a_dry_run_or_a_bad_agent() {
    let harness = Harness::new(answer);
    harness.run("openai", "--dry-run --trials 7").exits(0).says("7 trials");
    assert!(!harness.run("openai", "--key-variable sk-made-up-1").exits(2).stderr.contains("sk-made"));
    harness.run("antropic", "").exits(2).says("did you mean `anthropic`?");
    assert!(harness.server.requests().is_empty() && !harness.scratch.path("run").exists());
}

#[test]
fn regrade_needs_only_the_saved_run() {
    let harness = Harness::new(answer);
    harness.run("openai", "").exits(0);
    let scratch = &harness.scratch;
    std::fs::remove_file(scratch.path("cases.jsonl")).unwrap();
    std::fs::rename(scratch.path("run"), scratch.path("moved")).unwrap();
    scratch.run("regrade moved").exits(0).says("0 trials changed");
    scratch.write("moved/trials.jsonl", scratch.read("moved/trials.jsonl").replace("\"exact\"", "\"wrong\""));
    scratch.run("regrade moved").exits(0).says("1 trial changed").says("1/1");
    std::fs::remove_dir_all(scratch.path("moved/trials")).unwrap();
    scratch.run("regrade moved").exits(2).says("is gone");
}

#[test]
fn a_trial_that_got_no_reply_stays_in_its_arm() {
    let harness = Harness::new(|request| if request.number == 0 { too_long() } else { done() });
    let line = harness.line("openai", "--delivery conversation --size 400 --cases 2 --jobs 1");
    harness.scratch.run(&line.replace(":scripted", ":an-alias")).exits(0).says("0/2");
}

#[test]
fn a_context_too_small_for_any_trial_stops_the_run() {
    let harness = Harness::new(|_| too_long());
    harness.run("openai", "").exits(3).says("lower --reply-tokens");
    assert_eq!(harness.only_row()["outcome"], "fault");
}

#[test]
fn a_report_says_when_the_program_was_not_used_or_settings_differ() {
    // Two rows that agree in everything, their times included, count as one trial. So the second takes a turn more.
    let harness = Harness::new(|request| match request.results.len() {
        1 if request.json["reasoning_effort"] == "low" => call("bash", json!({"command": "true"})),
        _ => answer(request),
    });
    harness.run("openai", "--mode compiled-binary").exits(0);
    harness.scratch.run("report run").says("Only 0 of 1 compiled-binary answers");
    std::fs::rename(harness.scratch.path("run"), harness.scratch.path("first")).unwrap();
    harness.run("openai", "--mode compiled-binary --effort low").exits(0);
    harness.scratch.run("report first run").says("trials that differ in effort");
}

fn too_long() -> Reply {
    Reply::Http(400, "", r#"{"error":{"message":"prompt is too long: 9 tokens > 8 maximum"}}"#.into())
}
