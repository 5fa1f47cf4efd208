//! The real agent CLIs against the scripted server. `make live-agents` installs them and runs this.

use serde_json::{Value, json};

use crate::endings::assert_ending;
use crate::endings::clis::CLI_ENDINGS;
use crate::harness::Harness;
use crate::providers::link_programs_but_node;
use crate::server::{Reply, Request, call, done};
use crate::support::{Ran, files_under, project, tool};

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

/// Loads the skill, runs its script, and ends.
fn worker(agent: &'static str) -> impl Fn(&Request) -> Reply + Send + Sync + Copy {
    move |request| {
        calls(agent).get(request.results.len()).map_or_else(done, |(name, arguments)| call(name, arguments.clone()))
    }
}

fn offline(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Harness {
    let devices = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(
        devices.lines().count() <= 1,
        "agent CLIs run only where there is nothing but loopback; use `make live-agents`"
    );
    Harness::new(script)
}

/// With `CAPTURE=1`, the events are kept for CI under `name`, unless there already are some.
fn trial(
    agent: &str,
    flags: &str,
    name: Option<&str>,
    script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> (Harness, Ran) {
    let harness = offline(script);
    let line = harness.line(agent, &format!("--key-variable MADE_UP --trial-seconds 180 {flags}"));
    let ran = Ran::of(harness.scratch.command(&line).env("MADE_UP", KEY));
    if let Some(name) = name.filter(|_| std::env::var("CAPTURE").is_ok_and(|value| !value.is_empty())) {
        let id = harness.rows()[0]["trial"].as_str().unwrap().to_owned();
        let sample = project(&format!("tests/samples/streams/{agent}-{name}.jsonl"));
        if !sample.exists() {
            std::fs::copy(harness.scratch.path(&format!("run/trials/{id}/events.jsonl")), sample).unwrap();
        }
    }
    (harness, ran)
}

fn check(agent: &'static str) {
    let script = worker(agent);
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

/// Each ending comes after the skill has been loaded.
fn check_endings(agent: &'static str) {
    for &(_, name, reply, expected) in CLI_ENDINGS.iter().filter(|(cli, ..)| *cli == agent) {
        let script = move |request: &Request| if request.results.is_empty() { worker(agent)(request) } else { reply() };
        // The budget stops the run after one attempt, if that reports its tokens.
        let (harness, _) = trial(agent, "--mode script --max-tokens 1", Some(name), script);
        assert_ending(&harness.rows()[0], expected, &format!("{agent} {name}"));
    }
}

/// The model would go on for ever after the load.
fn check_trigger(agent: &'static str) {
    let harness = offline(move |request| {
        let [load, (shell, arguments)] = calls(agent);
        let key = if arguments["cmd"].is_string() { "cmd" } else { "command" };
        let wait = json!({key: format!("sleep 1; echo {}", request.number), "description": "Wait"});
        if request.results.is_empty() { call(load.0, load.1) } else { call(shell, wait) }
    });
    let scratch = &harness.scratch;
    scratch.write("skill/SKILL.md", "---\nname: toposort-tasks\ndescription: Orders tasks.\n---\nSort them.\n");
    scratch.write("skill/evals/triggers.json", r#"[{"query": "Order these.", "should_trigger": true}]"#);
    let line = format!("eval skill --agent {agent}:scripted --base-url {} --key-variable MADE_UP", harness.server.url);
    Ran::of(scratch.command(&line).env("MADE_UP", KEY)).exits(0).says("Loaded 1 of 1 times");
    let results = harness.server.requests().iter().map(|request| request.results.len()).max();
    assert!(results <= Some(2), "{results:?}");
}

/// The server is at a URL in a provider's own form, and a header's value is a secret.
fn check_connection(agent: &'static str) {
    const SECRET: &str = "made-up-header-0123456789";
    let (given, asked) = match agent {
        "claude-code" => ("/gateway/v1/messages", "/gateway/v1/messages?beta=true"),
        "codex" => ("/openai/responses?api-version=2026-01-01", "/openai/responses?api-version=2026-01-01"),
        "gemini" => ("/v1beta", "/v1beta/models/scripted:streamGenerateContent?alt=sse"),
        "opencode" => {
            ("/deployments/a?api-version=2026-01-01", "/deployments/a/chat/completions?api-version=2026-01-01")
        }
        _ => ("/gateway/v1/chat/completions", "/gateway/v1/chat/completions"),
    };
    let headers = if agent == "letta" { "" } else { "--header 'x-team: a, b' --header 'x-gateway: $GATEWAY'" };
    let harness = offline(worker(agent));
    let line = harness.line(agent, &format!("--mode script --key-variable MADE_UP {headers}"));
    let line = line.replace(&harness.server.url, &format!("{}{given}", harness.server.url));
    let mut command = harness.scratch.command(&line);
    // This proxy lets nothing through, so the trial works only if it is passed over for a server on this machine.
    let proxy = offline(|_| Reply::Http(403, "", String::new())).server.url;
    command.env("MADE_UP", KEY).env("GATEWAY", SECRET).env("HTTP_PROXY", proxy);
    Ran::of(&mut command).exits(0).says("1/1");

    let request = harness.server.requests().pop().unwrap();
    assert_eq!(request.path, asked);
    if !headers.is_empty() {
        assert_eq!([&request.headers["x-team"], &request.headers["x-gateway"]], ["a, b", SECRET]);
    }
}

fn run_greeter(harness: &Harness, agent: &str, suite: &str, flags: &str) -> Ran {
    harness.scratch.write("greeter/SKILL.md", "---\nname: greeter\ndescription: Greets.\n---\nSay hello.\n");
    harness.scratch.write("greeter/evals/suite.toml", suite);
    let line = format!(
        "run greeter --mode skill --out run --agent {agent}:scripted --base-url {} --key-variable MADE_UP {flags}",
        harness.server.url
    );
    Ran::of(harness.scratch.command(&line).env("MADE_UP", KEY))
}

/// Each later turn has all that came before it, and no turn's tokens are counted twice.
fn check_conversation(agent: &'static str) {
    let harness = offline(|request| {
        let has = |text| request.text.contains(text);
        let reply =
            match (has("Greet my friend") && has("Whom?") && has("Ann, please"), has("Warmly?") && has("Yes, do")) {
                (true, true) => "Dear Ann",
                (true, false) => "Warmly?",
                (false, _) => "Whom?",
            };
        Reply::Say(reply.into())
    });
    let suite = "[[case]]\nprompt = 'Greet my friend.'\nreplies = ['Ann, please.', 'Yes, do.']\n\
                 assertions = [{ type = 'contains', value = 'Dear Ann' }]";
    run_greeter(&harness, agent, suite, "").exits(0).says("1/1");
    let requests = harness.server.requests().iter().filter(|request| request.text.contains("Greet my friend")).count();
    assert_eq!(harness.only_row()["usage"]["output_tokens"], 20 * requests);
}

/// With a service, the CLI has a network of its own, from which it must still reach its model.
fn check_toolbox_and_service(agent: &'static str) {
    let tool = move |name: &str| match agent {
        "gemini" => format!("mcp_tracker_{name}"),
        "opencode" => format!("tracker_{name}"),
        "codex" => format!("mcp__tracker::{name}"),
        _ => format!("mcp__tracker__{name}"),
    };
    let harness = offline(move |request| {
        let (shell, arguments) = calls(agent)[1].clone();
        let key = if arguments["cmd"].is_string() { "cmd" } else { "command" };
        let fetch =
            "python3 -c 'import urllib.request as u; print(u.urlopen(\"http://127.0.0.1:8080\").status)' > status";
        match request.results.len() {
            0 => call(shell, json!({key: fetch, "description": "Fetch"})),
            1 if agent != "letta" => call(&tool("delete_ticket"), json!({"number": 2})),
            2 => call(&tool("list_tickets"), json!({})),
            _ => done(),
        }
    });
    harness.scratch.write("tracker.py", std::fs::read(project("examples/ticket-cleanup/evals/tracker.py")).unwrap());
    let service = "--service '8080=python3 -m http.server 8080'";
    let toolbox = "--toolbox 'tracker=python3 tracker.py' --confirm tracker.delete_ticket";
    let suite = |more| {
        format!(
            "[[case]]\nprompt = 'Tidy.'\nassertions = [{{ type = 'contains', path = 'status', value = '200' }}, {more}]"
        )
    };
    if agent == "letta" {
        run_greeter(&harness, agent, &suite(""), toolbox).exits(2).says("toolbox");
        run_greeter(&harness, agent, &suite(""), service).exits(0).says("1/1");
        return;
    }
    let used = "{ type = 'tool_used', tool = 'mcp__tracker__list_tickets' }, \
                { type = 'tool_used', tool = 'mcp__tracker__delete_ticket', min = 0, max = 1 }, \
                { type = 'contains', target = 'toolbox_calls', value = 'WATCHES' }";
    let ran = run_greeter(&harness, agent, &suite(used), &format!("{service} {toolbox}")).exits(0);
    assert_eq!(harness.only_row()["refused_tools"], json!(["tracker.delete_ticket"]), "{:?}", harness.results());
    ran.says("1/1");
}

macro_rules! real {
    ($($module:ident = $agent:literal),+) => { $(
        mod $module {
            #[test]
            #[ignore = "needs the CLI; run `make live-agents`"]
            fn does_a_trial() {
                super::check($agent);
            }

            #[test]
            #[ignore = "needs the CLI; run `make live-agents`"]
            fn ends_as_the_table_says() {
                super::check_endings($agent);
            }

            #[test]
            #[ignore = "needs the CLI; run `make live-agents`"]
            fn ends_a_trigger_at_the_load() {
                super::check_trigger($agent);
            }

            #[test]
            #[ignore = "needs the CLI; run `make live-agents`"]
            fn takes_a_base_url_and_headers() {
                super::check_connection($agent);
            }

            #[test]
            #[ignore = "needs the CLI; run `make live-agents`"]
            fn with_environment_resumes_for_the_users_replies() {
                super::check_conversation($agent);
            }

            #[test]
            #[ignore = "needs the CLI; run `make live-agents`"]
            fn with_environment_has_a_toolbox_and_a_service() {
                super::check_toolbox_and_service($agent);
            }
        }
    )+ };
}
real!(claude_code = "claude-code", codex = "codex", gemini = "gemini", opencode = "opencode", letta = "letta");

#[test]
#[ignore = "needs the CLI; run `make live-agents`"]
fn claude_code_runs_skills_that_it_does_not_list_through_a_gateway_in_the_environment() {
    for fields in ["name: greeter\nuser-invocable: false", "name: greeter\npaths: '*.py'", "name: Greeter Skill"] {
        let harness = offline(|_| done());
        harness.scratch.write("greeter/SKILL.md", format!("---\n{fields}\ndescription: Greets.\n---\nSay hello.\n"));
        harness
            .scratch
            .write("greeter/evals/suite.toml", "[[case]]\nprompt = 'Greet {input}.'\ninput = 'Ann'\nexpected = 'hi'");
        let mut command = harness.scratch.command("run greeter --mode skill --agent claude-code:scripted --out run");
        command.env("ANTHROPIC_BASE_URL", &harness.server.url).env("ANTHROPIC_AUTH_TOKEN", KEY);
        Ran::of(command.env("ANTHROPIC_CUSTOM_HEADERS", "anthropic-workspace-id: mine")).exits(0);
        assert_eq!(harness.only_row()["outcome"], "finished", "{fields}");
        let headers = harness.server.requests().pop().unwrap().headers;
        assert_eq!([&headers["authorization"], &headers["anthropic-workspace-id"]], [&format!("Bearer {KEY}"), "mine"]);
    }
}

#[test]
#[ignore = "needs the CLI; run `make live-agents`"]
fn opencode_finds_a_providers_key_and_gateway_in_their_own_variables() {
    let harness = offline(worker("opencode"));
    let line = harness.line("opencode", "--mode script --key-variable ANTHROPIC_API_KEY --header 'x-team: red'");
    let line = line.replace(&format!(":scripted --base-url {}", harness.server.url), ":anthropic/claude-haiku-4-5");
    let mut command = harness.scratch.command(&line);
    command.env("ANTHROPIC_API_KEY", KEY).env("ANTHROPIC_BASE_URL", format!("{}/v1", harness.server.url));
    Ran::of(&mut command).exits(0).says("1/1");
    let headers = harness.server.requests().pop().unwrap().headers;
    assert_eq!([&headers["x-api-key"], &headers["x-team"]], [KEY, "red"]);
}

/// The program is copied out of its npm package, with the files that lie round it there.
#[test]
#[ignore = "needs the CLI; run `make live-agents`"]
fn codex_runs_as_a_native_program_without_node() {
    let launcher = tool("codex").unwrap().canonicalize().unwrap();
    let package = files_under(launcher.ancestors().nth(2).unwrap());
    let manifest = package.iter().find(|file| file.ends_with("codex-package.json")).unwrap();
    // For this model the shell is reached through a helper that lies beside the program.
    let harness = offline(|request| {
        if request.text.contains("custom_tool_call_output") {
            return done();
        }
        let input = format!("text(await tools.exec_command({}))", calls("codex")[1].1);
        let item = json!({"type": "custom_tool_call", "call_id": "call_0", "name": "exec", "input": input});
        let events = [
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": "reply_0"}}),
        ];
        Reply::Http(
            200,
            "content-type: text/event-stream\r\n",
            events.map(|event| format!("data: {event}\n\n")).concat(),
        )
    });
    Ran::of(harness.scratch.program("cp").arg("-R").arg(manifest.parent().unwrap()).arg("native")).exits(0);
    link_programs_but_node(&harness.scratch.path("native/bin"));
    let line = harness.line("codex", "--mode script").replace(":scripted", ":gpt-5.6-sol");
    Ran::of(harness.scratch.command(&line).env("PATH", harness.scratch.path("native/bin"))).exits(0).says("1/1");
}
