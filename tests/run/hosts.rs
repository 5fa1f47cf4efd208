//! Trials on other hosts.

use serde_json::json;

use crate::server::{Reply, Request, Server, call, done};
use crate::support::{Ran, Scratch};

fn skill() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("six/SKILL.md", "---\nname: six\ndescription: Gives six.\n---\nRun `python3 scripts/six.py`.\n");
    scratch.write("six/scripts/six.py", "print(6)\n");
    let case = "[[case]]\nprompt = 'Give six.'\nprepare = 'python3 -c pass'\ncheck = \"python3 -c 'assert int(open(\\\"out\\\").read()) == 6'\"\n";
    scratch.write("six/evals/suite.toml", case);
    scratch
}

/// It runs the script, and if that fails does the work itself only if it `recovers`.
fn agent(recovers: bool) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| match &request.results[..] {
        [] => call("bash", json!({"command": "python3 .agents/skills/six/scripts/six.py > out"})),
        [result] if recovers && result.contains("python3: command not found") => {
            call("bash", json!({"command": "echo 6 > out"}))
        }
        _ => done(),
    }
}

fn run(scratch: &Scratch, server: &Server, line: &str) -> Ran {
    scratch.run(&format!("{line} --agent openai:scripted --base-url {}", server.url))
}

#[test]
fn a_missing_program_is_the_result_and_is_not_excused() {
    let scratch = skill();
    let server = Server::start(agent(false));
    let ran = run(&scratch, &server, "eval six --host standard,no-python,crlf --trials 1 --out out").exits(0);
    assert!(!ran.stdout.contains("no verdict"), "{}", ran.stdout);
    ran.says("skill no-python 0/1").says("skill standard 1/1").says("skill crlf 1/1");

    // A baseline has no skill to check out, so the standard host's serves for CRLF too.
    let rows = scratch.rows("out/version-1/trials.jsonl");
    assert_eq!(rows.iter().filter(|row| row["mode"] == "none").count(), 2);
    let report = scratch.run("report out --format json").json();
    assert_eq!(report["effects"].as_array().unwrap().len(), 3);
}

#[test]
fn a_report_shows_that_an_agent_recovers_and_what_that_costs() {
    let scratch = skill();
    let server = Server::start(agent(true));
    run(&scratch, &server, "run six --mode skill --host standard,no-python,other-processor --out run").exits(0);
    let ran = scratch.run("report run").exits(0).says("skill no-python 1/1 (20-100%) +1.0");
    ran.says("other-processor (stand-in) 1/1 (20-100%) +0.0");
}

#[test]
fn a_host_is_refused_where_it_cannot_be_set_up() {
    let scratch = skill();
    scratch.run("dispatch six --host crlf").exits(2).says("a host other than the standard one needs more than files");
    scratch.write("six/evals/suite.toml", "hosts = ['api.example.com']\n[[case]]\nprompt = 'Go.'\n");
    scratch.run("run six --dry-run").exits(2).says("put a line [environment] above it");
    scratch.write("six/evals/suite.toml", "hosts = ['no-pyton']\n[[case]]\nprompt = 'Go.'\n");
    scratch.run("run six --dry-run").exits(2).says("did you mean `no-python`?");
}
