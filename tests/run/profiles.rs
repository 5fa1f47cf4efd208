//! Agents that are programs. Shell scripts stand in for them, and replay what the real CLIs printed.

use serde_json::json;

use crate::harness::{ANSWER, Harness, answer, bash};
use crate::server::done;
use crate::support::{Ran, Scratch, files_under, project};

pub fn with_profile(script: &str, settings: &str) -> Scratch {
    let scratch = Harness::new(answer).scratch;
    let script = json!(script);
    scratch.write(
        "mine/agent.toml",
        format!("program = 'sh'\narguments = ['-c', {script}]\nversion_arguments = ['-c', 'echo 1.2.3']\n{settings}"),
    );
    scratch
}

pub const RUN: &str =
    "run --agent mine/agent.toml:small --operation toposort --mode script --dataset cases.jsonl --out run";

pub fn replay(cli: &str, name: &str, then: &str) -> Scratch {
    let stream = project(&format!("tests/samples/streams/{cli}-{name}.jsonl"));
    with_profile(&format!("cat {}; {then}", stream.display()), &format!("events = '{cli}'\nreadable = [{stream:?}]"))
}

#[test]
fn captured_streams_are_scored_audited_and_counted_alike() {
    for cli in ["claude-code", "codex", "gemini", "opencode", "letta"] {
        let scratch = replay(cli, "script", &format!("printf %s '{ANSWER}' > answer.json"));
        scratch.run(RUN).exits(0).says("1/1");
        let row = &scratch.rows("run/trials.jsonl")[0];
        assert_eq!([&row["followed_mode"], &row["usage"]["total_tokens"]], [&json!(true), &json!(360)], "{cli}");

        let scratch = replay(cli, "bad-key", "exit 1");
        scratch.run(&format!("{RUN} --trials 5 --jobs 1")).exits(3).says("check the key");
        assert_eq!(
            scratch.rows("run/trials.jsonl").iter().map(|row| &row["outcome"]).collect::<Vec<_>>(),
            ["fault"],
            "{cli}"
        );

        replay(cli, "script", "kill -SEGV $$").run(RUN).exits(3).says("0/0");
    }
}

#[test]
fn any_command_can_be_an_agent_and_gets_only_its_own_credential() {
    let script = format!(
        "cat > prompt; env > env; ls -A ~ ~/.config > home; ls own/skills > skills; printf %s '{ANSWER}' > answer.json; echo {{{{ model }}}} $MINE"
    );
    let scratch = with_profile(
        &script,
        "key_variables = ['MINE']\nskills_folder = 'own/skills'\n[files]\n'.config/x' = '{{ max_turns }}'",
    );
    scratch.run(RUN).exits(2).says("MINE is not set");
    Ran::of(scratch.command(RUN).env("MINE", "made-up-key-0123").env("OTHER", "another-secret")).exits(0).says("1/1");

    let row = &scratch.rows("run/trials.jsonl")[0];
    assert_eq!(
        [&row["followed_mode"], &row["audit"], &row["usage"]["total_tokens"]].map(|value| value.is_null()),
        [true; 3]
    );
    assert_eq!(scratch.json("run/run.json")["agents"]["agent.toml:small"]["version"], "1.2.3");
    let file = |name| scratch.read(&format!("run/trials/{}/{name}", row["trial"].as_str().unwrap()));
    assert!(file("files/prompt").starts_with("Put the tasks") && file("files/env").contains("MINE=[key]"));
    assert_eq!([file("files/skills"), file("events.jsonl")], ["toposort-tasks\n", "small [key]\n"]);
    for text in files_under(&scratch.path("run")).iter().map(|path| std::fs::read_to_string(path).unwrap()) {
        assert!(!text.contains("made-up-key") && !text.contains("another-secret"));
    }
}

#[test]
fn a_timeout_is_a_limit_once_the_agent_has_acted_and_a_fault_before() {
    let acted = r#"echo '{"type":"item.completed","item":{"id":"1","type":"agent_message","text":"hm"}}'"#;
    let scratch = with_profile(&format!("{acted}; setsid sleep 100 & sleep 100"), "events = 'codex'");
    scratch.run(&format!("{RUN} --trial-seconds 2")).exits(0);
    assert_eq!(scratch.rows("run/trials.jsonl")[0]["reason"], "time");
    with_profile("sleep 100", "events = 'codex'").run(&format!("{RUN} --trial-seconds 0.2")).exits(3).says("0/0");
}

#[test]
fn a_crash_is_a_fault_whatever_its_message_resembles() {
    let scratch = with_profile(
        "echo 'cli.js:14012: no option --max_output_tokens for context window' >&2; exit 1",
        "events = 'codex'",
    );
    scratch.run(RUN).exits(3).says("a fault on every attempt");
}

#[test]
fn a_profile_that_cannot_do_what_is_asked_is_refused_before_any_trial() {
    for (script, settings, flags, message) in [
        ("true", "", "--mode doc-only --shell not-in-doc-only", "`no-shell`"),
        ("true", "", "--effort high", "`effort`"),
        ("true", "evnts = 'codex'", "", "did you mean `events`?"),
        ("true", "needs = ['no-such-program']", "", "needs the program `no-such-program`"),
        ("true", "skills_folder = '../x'", "", "without `..`"),
        ("{{ modle }}", "", "", "bad template"),
    ] {
        let scratch = with_profile(script, settings);
        scratch.run(&format!("{RUN} {flags}")).exits(2).says(message);
        assert!(!scratch.path("run/run.json").exists());
    }
}

#[test]
fn a_pass_without_the_script_stays_in_its_arm_and_a_miscopy_is_named() {
    let harness = Harness::new(answer);
    harness.run("openai", "--mode script").exits(0).says("1/1");
    assert_eq!(
        [&harness.only_row()["followed_mode"], &harness.only_row()["audit"]["method"]],
        [&json!(false), &json!("by-hand")]
    );

    let harness = Harness::new(|request| match request.results.len() {
        0 => bash(".agents/skills/toposort-tasks/bin/toposort < input.json"),
        1 => bash("echo '[\"2\"]' > answer.json"),
        _ => done(),
    });
    harness.run("openai", "--mode compiled-binary").exits(0);
    let case = &harness.only_row()["cases"][0];
    assert_eq!(case["causes"], json!(["program-output-miscopied", "record-dropped"]));
    assert!(case["difference"].as_str().unwrap().contains("byte 4"));
}

#[test]
fn the_help_names_every_agent() {
    let scratch = Scratch::new();
    let help = scratch.run("run --help").exits(0).stdout;
    let refusal = scratch.run("run --agent zzzzzzzz --sandbox none --out run").exits(2).stderr;
    let (_, list) = refusal.split_once("one of").unwrap();
    let (list, _) = list.split_once('(').unwrap();
    for name in list.split(',').map(|name| name.trim_matches([' ', ':'])) {
        assert!(help.contains(&format!(" {name}:MODEL")) || help.split([' ', ',']).any(|word| word == name), "{name}");
    }
}
