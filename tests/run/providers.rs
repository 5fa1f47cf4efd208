//! How agents reach a provider or a gateway. Every server here is on loopback.

mod keys;
mod skills;

use std::path::Path;

use serde_json::json;

use crate::harness::{ANSWER, Harness, answer};
use crate::profiles::{RUN, with_profile};
use crate::server::Reply;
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
    run_with(&harness.scratch, &harness.line("anthropic", ""), &variables).exits(0);
    let headers = harness.server.requests().pop().unwrap().headers;
    assert_eq!([&headers["anthropic-workspace-id"], &headers["x-team"]], ["mine", "red"]);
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
            ("opencode:small", format!("\"baseURL\": \"{root}\"")),
            ("codex", format!("base_url=\"{root}\"")),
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
