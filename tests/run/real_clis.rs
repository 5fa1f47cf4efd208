//! The real agent CLIs against the scripted server. `make live-agents` installs them and runs this.

use serde_json::{Value, json};

use crate::harness::Harness;
use crate::server::{Reply, Request, call, done};
use crate::support::{Ran, project};

const KEY: &str = "made-up-key-0123456789";

/// The calls that load the skill and run its script, in each CLI's own tools.
fn calls(agent: &str) -> [(&'static str, Value); 2] {
    let run = |folder| format!("python3 {folder}/skills/toposort-tasks/scripts/toposort.py < input.json > answer.json");
    let shell = |folder| json!({"command": run(folder), "description": "Run the script"});
    let (by_name, by_skill) = (json!({"name": "toposort-tasks"}), json!({"skill": "toposort-tasks"}));
    match agent {
        "claude-code" => [("Skill", by_skill), ("Bash", shell(".claude"))],
        "codex" => ["cat .agents/skills/toposort-tasks/SKILL.md".into(), run(".agents")]
            .map(|cmd| ("exec_command", json!({"cmd": cmd}))),
        "gemini" => [("activate_skill", by_name), ("run_shell_command", shell(".agents"))],
        "opencode" => [("skill", by_name), ("bash", shell(".opencode"))],
        _ => [("Skill", by_skill), ("Bash", shell(".agents"))],
    }
}

fn trial(
    agent: &str,
    flags: &str,
    name: Option<&str>,
    script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> (Harness, Ran) {
    let devices = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(
        devices.lines().count() <= 1,
        "agent CLIs run only where there is nothing but loopback; use `make live-agents`"
    );
    let harness = Harness::new(script);
    let line = harness.line(agent, &format!("--key-variable MADE_UP --trial-seconds 90 {flags}"));
    let ran = Ran::of(harness.scratch.command(&line).env("MADE_UP", KEY));
    if let Some(name) = name.filter(|_| std::env::var("CAPTURE").is_ok_and(|value| !value.is_empty())) {
        let id = harness.rows()[0]["trial"].as_str().unwrap().to_owned();
        let events = harness.scratch.read(&format!("run/trials/{id}/events.jsonl"));
        std::fs::write(project(&format!("tests/samples/streams/{agent}-{name}.jsonl")), events).unwrap();
    }
    (harness, ran)
}

fn check(agent: &'static str) {
    let script = move |request: &Request| {
        calls(agent).get(request.results.len()).map_or_else(done, |(name, arguments)| call(name, arguments.clone()))
    };
    for (sandbox, name) in [("bubblewrap", Some("script")), ("landlock", None)] {
        let (harness, ran) = trial(agent, &format!("--mode script --sandbox {sandbox}"), name, script);
        ran.exits(0).says("1/1");
        let row = harness.only_row();
        assert_eq!([&row["followed_mode"], &row["audit"]["skill_loaded"]], [true; 2], "{row}");
        let requests =
            harness.server.requests().into_iter().filter(|request| request.text.contains("dependency order")).count()
                as u64;
        let counts = ["input_tokens", "cached_tokens", "output_tokens"].map(|key| row["usage"][key].as_u64());
        assert_eq!(counts, [100, 60, 20].map(|each| Some(each * requests)), "{row}");
        assert!(
            harness.scratch.json("run/run.json")["agents"][format!("{agent}:scripted")]["version"]
                .as_str()
                .unwrap()
                .contains('.')
        );
        let first = harness
            .server
            .requests()
            .into_iter()
            .find(|request| request.text.contains("Use when asked for a dependency order"))
            .unwrap();
        for built_in in
            ["plugin-authoring", "skill-creator", "customize-opencode", "antigravity-support", "skill-installer"]
        {
            assert!(!first.text.contains(built_in), "{agent} still offers {built_in}");
        }
    }

    let refusal = json!({"type": "error", "error": {"type": "authentication_error", "code": 401, "message": format!("invalid api key {KEY}")}});
    let (harness, ran) = trial(agent, "--mode script", Some("bad-key"), move |_| {
        Reply::Http(401, "x-should-retry: false\r\n", refusal.to_string())
    });
    assert!(!ran.exits(3).says("check the key").stderr.contains(KEY));
    assert_eq!(harness.only_row()["outcome"], "fault");

    if agent != "codex" {
        let (harness, ran) = trial(agent, "--shell not-in-doc-only", None, |_| done());
        ran.exits(0);
        let offered = harness.server.requests().pop().unwrap().json["tools"].to_string();
        assert!(
            offered.contains("\"name\"") && !offered.contains(&format!("\"name\":\"{}\"", calls(agent)[1].0)),
            "{offered}"
        );
    }
}

macro_rules! real {
    ($($test:ident = $agent:literal),+) => { $(
        #[test]
        #[ignore = "needs the CLI; run `make live-agents`"]
        fn $test() {
            check($agent);
        }
    )+ };
}
real!(claude_code = "claude-code", codex = "codex", gemini = "gemini", opencode = "opencode", letta = "letta");
