//! How agents reach a provider or a gateway, and what becomes of their keys. Every server here is on loopback.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::harness::{ANSWER, Harness, answer, bash, grades, in_turn};
use crate::profiles::{RUN, with_profile};
use crate::server::{Reply, Request, call, done};
use crate::support::{Ran, Scratch, files_under, project};

const KEY: &str = "made-up/key-0123456789";
const TASK: &str = "--operation toposort --mode doc-only --dataset cases.jsonl --out run";

fn run_with(scratch: &Scratch, line: &str, variables: &[(&str, &str)]) -> Ran {
    Ran::of(scratch.command(line).envs(variables.iter().copied()))
}

#[track_caller]
fn assert_nowhere(secret: &str, scratch: &Scratch, ran: &Ran) {
    for path in files_under(&scratch.path("run")) {
        let contents = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        assert!(!contents.contains(secret) && !path.to_string_lossy().contains(secret), "{}", path.display());
    }
    assert!(!ran.stdout.contains(secret) && !ran.stderr.contains(secret), "{}{}", ran.stdout, ran.stderr);
}

fn saved_file(scratch: &Scratch, name: &str) -> Vec<u8> {
    let rows = scratch.rows("run/trials.jsonl");
    std::fs::read(scratch.path(&format!("run/trials/{}/{name}", rows[0]["trial"].as_str().unwrap()))).unwrap()
}

/// Fills `folder` with links to the system's programs, so that it can be the whole of a path that has no Node.
pub fn link_programs_but_node(folder: &Path) {
    for entry in std::fs::read_dir("/usr/bin").unwrap().map(Result::unwrap) {
        let link = folder.join(entry.file_name());
        if entry.file_name() != "node" && !link.exists() {
            std::os::unix::fs::symlink(entry.path(), link).unwrap();
        }
    }
}

/// Runs a built-in profile over a script that only notes how it was started. Returns its arguments and variables.
fn started(agent: &str, flags: &str, variables: &[(&str, &str)]) -> (Scratch, Ran, String) {
    let scratch = Harness::new(answer).scratch;
    let cli = agent.split(':').next().unwrap();
    let stream = std::fs::read_to_string(project(&format!("tests/samples/streams/{cli}-script.jsonl"))).unwrap();
    let script = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] && exec echo 1.0\n\
         {{ echo \"$@\"; env; cat $SSL_CERT_FILE $NODE_EXTRA_CA_CERTS; }} >> started < /dev/null\n\
         printf %s '{ANSWER}' > answer.json\ncat <<'END'\n{stream}END\n"
    );
    let programs = if cli == "codex" { vec![cli] } else { vec![cli.trim_end_matches("-code"), "node", "rg"] };
    for name in programs {
        scratch.write(&format!("programs/{name}"), &script);
        Ran::of(scratch.program("chmod").arg("+x").arg(format!("programs/{name}"))).exits(0);
    }
    link_programs_but_node(&scratch.path("programs"));
    scratch.write("certificates/company.pem", "the company's certificate\n");
    let mut command = scratch.command(&format!("run --agent {agent} {TASK} {flags}"));
    let ran = Ran::of(command.env("PATH", scratch.path("programs")).envs(variables.iter().copied()));
    let noted =
        if ran.status == 0 { String::from_utf8(saved_file(&scratch, "files/started")).unwrap() } else { String::new() };
    (scratch, ran, noted)
}

#[test]
fn headers_are_sent_and_their_secrets_are_neither_saved_nor_shown() {
    let harness = Harness::new(|request| match request.number {
        0 => Reply::Http(400, "", json!({"error": {"message": format!("not for {KEY}")}}).to_string()),
        _ => answer(request),
    });
    let flags = "--header 'api-key: $AZURE' --header 'openai:scripted=X-Team: red ${TEAM}'";
    let variables = [("AZURE", KEY), ("TEAM", "7"), ("OPENAI_API_KEY", "another-providers-key-1")];
    let ran = run_with(&harness.scratch, &harness.line("openai", flags), &variables).exits(0).says("not for [key]");
    let headers = harness.server.requests().pop().unwrap().headers;
    assert_eq!([&headers["api-key"], &headers["x-team"]], [KEY, "red 7"]);
    assert!(!headers.contains_key("authorization"));
    assert_nowhere(KEY, &harness.scratch, &ran);
}

#[test]
fn a_bad_header_is_refused_without_showing_its_value() {
    let harness = Harness::new(answer);
    for (header, message) in [
        ("api-key: $UNSET", "the variable UNSET, which is not set"),
        ("made-up-key-0123", "takes NAME: VALUE"),
        ("api-key:", "a value that is empty"),
        ("api-key: $TWO_LINES", "cannot be sent"),
    ] {
        let line = harness.line("openai", &format!("--header '{header}'"));
        let ran = run_with(&harness.scratch, &line, &[("TWO_LINES", "made-up\nx: y")]).exits(2).says(message);
        assert!(!ran.stderr.contains("made-up"), "{}", ran.stderr);
    }
    started("letta", "--header 'x-team: red'", &[("OPENAI_API_KEY", KEY)]).1.exits(2).says("`headers`");
}

#[test]
fn anthropics_variables_give_a_bearer_token_and_headers() {
    let harness = Harness::new(answer);
    let variables =
        [("ANTHROPIC_AUTH_TOKEN", KEY), ("ANTHROPIC_CUSTOM_HEADERS", "anthropic-workspace-id: mine\nx-team: red")];
    run_with(&harness.scratch, &harness.line("anthropic", "--header 'x-team: blue'"), &variables).exits(0);
    let headers = harness.server.requests().pop().unwrap().headers;
    assert_eq!([&headers["anthropic-workspace-id"], &headers["x-team"]], ["mine", "blue"]);
    assert_eq!((&headers["authorization"], headers.get("x-api-key")), (&format!("Bearer {KEY}"), None));

    let (_, ran, noted) = started("claude-code", "", &variables);
    ran.exits(0);
    assert!(noted.contains("ANTHROPIC_AUTH_TOKEN=[key]\n") && !noted.contains("ANTHROPIC_API_KEY"), "{noted}");
    assert!(noted.contains("ANTHROPIC_CUSTOM_HEADERS=anthropic-workspace-id: mine\nx-team: red\n"), "{noted}");
}

/// No key is set, so a program that ignored the variable would stop before it sent anything.
#[test]
fn a_base_url_in_the_environment_is_used_and_shown_without_its_secrets() {
    for (protocol, variable) in
        [("openai", "OPENAI_BASE_URL"), ("openai-responses", "OPENAI_BASE_URL"), ("anthropic", "ANTHROPIC_BASE_URL")]
    {
        let harness = Harness::new(answer);
        let url = format!("{}/v1", harness.server.url);
        let line = format!("run --agent {protocol}:scripted {TASK}");
        let ran = run_with(&harness.scratch, &line, &[(variable, &format!("{url}?key=made-up-0123"))]).exits(0);
        assert!(
            ran.stderr.starts_with(&format!("Server for {protocol}:scripted: {url} ({variable})\n")),
            "{}",
            ran.stderr
        );
        assert_nowhere("made-up-0123", &harness.scratch, &ran);

        run_with(&harness.scratch, &line, &[(variable, "nonsense")]).exits(2).says(&format!("{variable} must be"));
        run_with(&harness.scratch, &harness.line(protocol, ""), &[(variable, "nonsense")])
            .exits(0)
            .says("(--base-url)");
    }
}

#[test]
fn a_cli_gets_the_base_url_in_the_environment() {
    let server = Harness::new(answer).server;
    let url = format!("{}/gateway", server.url);
    for (agent, variable, expected) in [
        ("claude-code", "ANTHROPIC_BASE_URL", format!("ANTHROPIC_BASE_URL={url}\n")),
        ("codex", "OPENAI_BASE_URL", format!("base_url=\"{url}/v1\"")),
        ("letta", "OPENAI_BASE_URL", format!("--base-url {url}/v1 ")),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", format!("GOOGLE_GEMINI_BASE_URL={url}\n")),
        ("opencode", "ANTHROPIC_BASE_URL", format!("ANTHROPIC_BASE_URL={url}\n")),
    ] {
        let (_, ran, noted) = started(agent, "--key-variable MINE", &[(variable, &url), ("MINE", KEY)]);
        ran.exits(0).says(&format!("Server for {agent}: {url} ({variable})"));
        assert!(noted.contains(&expected), "{noted}");
    }
}

#[test]
fn a_base_url_keeps_its_version_endpoint_and_query() {
    for (protocol, given, asked) in [
        ("openai", "/v1beta/openai/", "/v1beta/openai/chat/completions"),
        ("openai", "/v1/chat/completions", "/v1/chat/completions"),
        ("openai", "/chat/completions", "/chat/completions"),
        ("openai", "/deployments/a/chat/completions?api-version=1", "/deployments/a/chat/completions?api-version=1"),
        ("openai-responses", "/openai/responses?api-version=1", "/openai/responses?api-version=1"),
        ("anthropic", "/anthropic/v1/messages", "/anthropic/v1/messages"),
        ("anthropic", "/anthropic", "/anthropic/v1/messages"),
    ] {
        let harness = Harness::new(answer);
        let url = &harness.server.url;
        harness.scratch.run(&harness.line(protocol, "").replace(url, &format!("{url}{given}"))).exits(0);
        assert_eq!(harness.server.requests()[0].path, asked);
    }
}

#[test]
fn a_cli_is_given_a_base_url_that_keeps_its_version_and_query() {
    let server = Harness::new(answer).server;
    for (given, root) in [("/v1beta/openai", "/v1beta/openai"), ("/v1/chat/completions", "/v1"), ("/api", "/api/v1")] {
        let root = format!("{}{root}", server.url);
        for (agent, expected) in [
            ("codex", format!("base_url=\"{root}\"")),
            ("opencode:small", format!("\"baseURL\": \"{root}\"")),
            ("letta", format!("--base-url {root} ")),
        ] {
            let (_, _, noted) = started(agent, &format!("--base-url {}{given}", server.url), &[]);
            assert!(noted.contains(&expected), "{agent} {given}: {noted}");
        }
    }
    let flags = format!("--base-url {}/openai?api-version=1", server.url);
    assert!(started("codex", &flags, &[]).2.contains(r#"/openai",query_params={ "api-version"="1" }"#));
    assert!(started("opencode:small", &flags, &[]).2.contains(r#""queryParams": { "api-version": "1" }"#));
    started("letta", &flags, &[]).1.exits(2).says("cannot send the query in --base-url");
}

#[test]
fn a_users_profile_gets_the_base_url_and_key_that_it_always_did() {
    let server = Harness::new(answer).server;
    let scratch = with_profile("echo {{ base_url }}/v1 $MINE", "key_variables = ['MINE']\nsupports = ['base-url']");
    let line = format!("{RUN} --base-url {}/api/v1/ --key-variable OTHER_API_KEY", server.url);
    run_with(&scratch, &line, &[("OTHER_API_KEY", KEY), ("OPENAI_BASE_URL", "nonsense")]).exits(0);
    assert_eq!(saved_file(&scratch, "events.jsonl"), format!("{}/api/v1 [key]\n", server.url).as_bytes());
}

/// The hashes are those that version 0.1.0 recorded. A run resumes only with the same.
#[test]
fn a_built_in_profile_is_recorded_as_it_was_released() {
    for (agent, hash) in [
        ("claude-code", "4fef640f20ab8e4fa876006ae1d2e2320de6fb9d4e284f83a443c03883e6a517"),
        ("codex", "1b4cd57e961dcf65a7daf5feb297524805a87c0037a1f4bcc62a695e2146e428"),
        ("gemini", "a53cf5b61866b42e16952ec047a970157cb9ae1d5b8bdaa8af098c88cf4c1217"),
        ("opencode", "bbb178c360fd4b6ac36ff46003dfbf5b506658523a9aa87a0f88ec85c1f935ef"),
        ("letta", "a3dd97985e8f4c501ae4897a31684db7ea1092a2fce9b08984d96e3ea162d89a"),
    ] {
        let (scratch, ..) = started(agent, "--key-variable MINE", &[("MINE", KEY)]);
        assert_eq!(scratch.json("run/run.json")["agents"][agent]["profile"], hash, "see SAME_AS_EARLIER");
    }
}

#[test]
fn a_cli_gets_the_proxy_and_can_read_the_certificates() {
    let proxy = Harness::new(answer).server.url.replace("://", "://ann:made-up-password@");
    let variables = [
        ("ANTHROPIC_API_KEY", KEY),
        ("HTTPS_PROXY", &proxy),
        ("NO_PROXY", "inner.example"),
        ("SSL_CERT_FILE", "certificates/company.pem"),
        ("NODE_EXTRA_CA_CERTS", "certificates/company.pem"),
    ];
    for sandbox in ["bubblewrap", "landlock"] {
        let (scratch, ran, noted) = started("claude-code", &format!("--sandbox {sandbox}"), &variables);
        assert!(
            noted.contains("HTTPS_PROXY=http://[key]127.0.0.1:") && noted.contains("NO_PROXY=inner.example\n"),
            "{noted}"
        );
        assert_eq!(noted.matches("the company's certificate").count(), 2, "{noted}");
        assert_nowhere("made-up-password", &scratch, &ran);
    }
    let local = format!("--base-url {}", Harness::new(answer).server.url);
    assert!(started("claude-code", &local, &variables).2.contains("NO_PROXY=inner.example,localhost,127.0.0.1,::1\n"));
}

#[test]
fn opencode_gets_a_providers_key_under_its_own_name() {
    let keys_given = |model: &str, variable: &str| {
        let (_, _, noted) =
            started(&format!("opencode:{model}"), &format!("--key-variable {variable}"), &[(variable, KEY)]);
        let mut names: Vec<_> = noted.lines().filter_map(|line| line.strip_suffix("=[key]")).collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(keys_given("deepseek/small", "DEEPSEEK_API_KEY"), "DEEPSEEK_API_KEY");
    assert_eq!(keys_given("opencode/small", "MINE"), "OPENCODE_API_KEY");
    assert_eq!(keys_given("opencode/small", "MY_API_KEY"), "MY_API_KEY OPENCODE_API_KEY");
}

#[test]
fn codex_needs_no_node_unless_it_is_a_node_program() {
    started("codex", "", &[("CODEX_API_KEY", KEY)]).1.exits(0).says("1/1");
}

const GREETING: &str = "[[case]]\nprompt = 'Greet {input}.'\ninput = 'Ann'\nexpected = 'hi'\n";

fn greeter(fields: &str, body: &str, suite: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("greeter/SKILL.md", format!("---\n{fields}\ndescription: Greets.\n---\n{body}\n"));
    scratch.write("greeter/evals/suite.toml", format!("modes = ['skill']\n{suite}"));
    scratch
}

#[test]
fn a_skill_that_claude_code_leaves_out_of_its_list_still_runs() {
    let events = [
        json!({"type": "system", "subtype": "init", "skills": []}),
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}}),
        json!({"type": "result", "subtype": "success"}),
    ];
    let script: String = events.iter().map(|event| format!("echo '{event:#}' | tr -d '\\n'; echo; ")).collect();
    let profile = with_profile(&script, "events = 'claude-code'").read("mine/agent.toml");
    for (fields, status) in [
        ("name: greeter\nuser-invocable: false", 0),
        ("name: greeter\npaths: ['*.py']", 0),
        ("name: Greeter Skill", 0),
        ("name: greeter", 3),
    ] {
        let scratch = greeter(fields, "Say hello.", GREETING);
        scratch.write("agent.toml", &profile);
        let ran = scratch.run("run greeter --agent agent.toml --out run").exits(status);
        assert_eq!(ran.stderr.contains("did not find the skill"), status == 3);
    }
}

#[test]
fn the_built_in_agent_fills_in_a_skills_placeholders() {
    let body = r"A ${CLAUDE_SKILL_DIR}/a {baseDir}/b | $ARGUMENTS | $ARGUMENTS[1] | $0 | $9 | \$ARGUMENTS Z";
    let script = in_turn(vec![
        ("bash", json!({"command": "pwd"})),
        ("load_skill", json!({"name": "greeter", "args": "{baseDir} 'b c'"})),
        ("load_skill", json!({"name": "greeter"})),
    ]);
    let harness = Harness::in_scratch(greeter("name: greeter", body, GREETING), script);
    harness.run_suite("greeter", "").exits(0);
    let results = harness.results();
    let folder = format!("{}/.agents/skills/greeter", results[0].trim());
    let filled = format!("A {folder}/a {folder}/b | {{baseDir}} 'b c' | b c | {{baseDir}} | $9 | $ARGUMENTS Z");
    assert!(results[1].contains(&filled), "{}", results[1]);
    assert!(results[2].contains("/b |  | $ARGUMENTS[1] | $0 |"), "{}", results[2]);
    assert!(harness.server.requests()[0].text.contains("\"args\""));
}

#[test]
fn the_catalog_has_when_to_use_and_lacks_a_skill_that_only_a_user_may_call() {
    let first_request_and_load = |fields: &str, suite: &str, flags: &str| {
        let script = in_turn(vec![("load_skill", json!({"name": "greeter"}))]);
        let harness = Harness::in_scratch(greeter(&format!("name: greeter\n{fields}"), "Say hello.", suite), script);
        let ran = harness.run_suite("greeter", flags).exits(0);
        (harness.server.requests().remove(0).text, harness.results()[0].contains("Say hello."), ran.stderr)
    };
    let (request, ..) = first_request_and_load("when_to_use: At the door.", GREETING, "");
    assert!(request.contains("<description>Greets. - At the door.</description>") && !request.contains("\"args\""));

    const MANUAL: &str = "disable-model-invocation: true";
    let (request, is_loaded, stderr) = first_request_and_load(MANUAL, GREETING, "");
    assert!(!request.contains("greeter") && !request.contains("load_skill") && !is_loaded);
    assert!(stderr.contains("greeter has `disable-model-invocation`"), "{stderr}");
    assert!(first_request_and_load(MANUAL, GREETING, "--prompting forced").1);
    assert!(first_request_and_load(MANUAL, &GREETING.replace("Greet", "/greeter"), "").1);
}

/// Two steps, each of whose right answers holds the word that is also the key.
const FLOW: &str = r#"
name = "words"
modes = ["none"]
input_file = "raw.txt"
flow = [
    { name = "lower", prompt = "Lower {input}.", outputs = ["lower.txt"], reference = "tr A-Z a-z" },
    { name = "upper", prompt = "Raise {input}.", inputs = ["lower.txt"], outputs = ["upper.txt"], reference = "tr a-z A-Z" },
]
case = [{ id = "word", input = "A PLACEHOLDER\n" }]
"#;

fn flow_worker(request: &Request) -> Reply {
    match request.results.len() {
        0 if request.text.contains("Lower ") => {
            call("write_file", json!({"path": "lower.txt", "content": "a placeholder\n"}))
        }
        0 => bash("tr a-z A-Z < lower.txt > upper.txt"),
        _ => done(),
    }
}

fn run_flow(harness: &Harness, flags: &str) -> Ran {
    harness.scratch.write("words/suite.toml", FLOW);
    let line = format!("run words --agent openai:scripted --base-url {} {flags}", harness.server.url);
    run_with(&harness.scratch, &line, &[("OPENAI_API_KEY", "placeholder")])
}

#[test]
fn work_that_holds_the_key_is_graded_and_passed_on_as_it_was_written() {
    let harness = Harness::new(flow_worker);
    run_flow(&harness, "--out run").exits(0).says("looks like ordinary text");
    assert_eq!(grades(&harness.scratch), ["words/lower exact", "words/upper exact"]);
    assert!(harness.server.requests()[1].text.contains("a placeholder"), "the model's history is as it wrote it");

    assert_eq!(saved_file(&harness.scratch, "files/lower.txt"), b"a [key]\n");
    assert_eq!(harness.rows()[0]["redacted"], json!(["files/lower.txt", "trajectory.json"]));
    harness.scratch.run("regrade run").exits(0).says("0 trials changed").says("Not graded again: 1 trial");
    run_flow(&harness, "--step upper --from run --out step").exits(2).says("with a key taken out");
}

#[test]
fn a_step_whose_input_was_saved_without_the_key_is_not_scored_after_a_resume() {
    let is_first_time = AtomicBool::new(true);
    let harness = Harness::new(move |request| {
        if request.text.contains("Raise ") && is_first_time.swap(false, Relaxed) {
            return Reply::Http(402, "", "{}".into());
        }
        flow_worker(request)
    });
    run_flow(&harness, "--out run").exits(3);
    run_flow(&harness, "--out run").exits(3).says("its input lower.txt held the API key");
    assert_eq!(grades(&harness.scratch), ["words/lower exact"]);
}

#[test]
fn a_clis_key_is_taken_out_of_all_that_is_saved_and_no_other_byte_changes() {
    let script = r#"
        printf '\377\0%s\376' "$MINE" > binary
        echo "$MINE" | sed 's|/|\\/|' | tee escaped
        touch "${MINE%/*}" && mkdir -p "in-${MINE%/*}" && touch "in-$MINE"
        ln -s "$MINE" link
        echo "$MINE" > answer.json"#;
    let scratch = with_profile(script, "key_variables = ['MINE']");
    // The check passes only on the file as it was written, and prints it.
    let check = "cat answer.json; grep -q 0123 answer.json";
    scratch.write("task/suite.toml", format!("modes = ['none']\n[[case]]\nprompt = 'Work.'\ncheck = '{check}'\n"));
    let ran = run_with(&scratch, "run task --agent mine/agent.toml --out run", &[("MINE", KEY)]).exits(0).says("1/1");
    assert_eq!(saved_file(&scratch, "files/binary"), b"\xFF\0[key]\xFE");
    assert_eq!(saved_file(&scratch, "files/escaped"), b"[key]\n");
    assert_eq!(scratch.rows("run/trials.jsonl")[0]["cases"][0]["check"]["output"], "[key]\n");
    assert_nowhere("key-0123456789", &scratch, &ran);
    for entry in walkdir::WalkDir::new(scratch.path("run")).into_iter().map(Result::unwrap) {
        assert!(std::fs::read_link(entry.path()).ok().is_none_or(|target| target != Path::new(KEY)));
    }
}

#[test]
fn a_key_is_taken_out_of_a_message_that_is_cut_in_the_middle_of_it() {
    let message: Value = json!({"error": {"message": format!("{} {KEY}", "x".repeat(372))}});
    let harness = Harness::new(move |_| Reply::Http(401, "", message.to_string()));
    let ran = run_with(&harness.scratch, &harness.line("openai", ""), &[("OPENAI_API_KEY", KEY)]).exits(3);
    assert_nowhere("made-up/", &harness.scratch, &ran.says("x [key]…"));

    let scratch = with_profile("echo \"$MINE\" > answer.json", "key_variables = ['MINE']");
    let ran = run_with(&scratch, RUN, &[("MINE", &KEY.repeat(5))]).exits(0);
    assert_nowhere("made-up/", &scratch, &ran);
}
