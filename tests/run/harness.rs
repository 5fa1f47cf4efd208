use serde_json::{Value, json};

use crate::server::{Reply, Request, Server, call, done};
use crate::support::{Ran, Scratch};

pub const PROTOCOLS: [&str; 3] = ["openai", "openai-responses", "anthropic"];
pub const ANSWER: &str = "[\"2\",\"1\"]\n";

pub struct Harness {
    pub scratch: Scratch,
    pub server: Server,
}

/// Writes the one case, whose answer is `ANSWER`.
pub fn write_case(scratch: &Scratch) {
    scratch.write(
        "cases.jsonl",
        r#"{"id":"pair","operation":"toposort","input":[{"id":1,"deps":[2]},{"id":2}],"expected":["2","1"]}"#,
    );
}

/// A command that is to be started without waiting for it.
pub fn in_background(scratch: &Scratch, line: &str) -> std::process::Command {
    let mut command = std::process::Command::new(crate::support::skillgauge());
    command.args(shlex::split(line).unwrap()).current_dir(scratch.path(""));
    // With another path it could choose another sandbox than the command that resumes it.
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("TMPDIR", scratch.path("tmp"));
    command
}

pub fn bash(command: &str) -> Reply {
    call("bash", json!({"command": command}))
}

/// Writes the answer to the harness's one case, and ends.
pub fn answer(request: &Request) -> Reply {
    if request.results.is_empty() {
        call("write_file", json!({"path": "answer.json", "content": ANSWER}))
    } else {
        done()
    }
}

/// Makes these calls, one a turn, and ends.
pub fn in_turn(calls: Vec<(&'static str, Value)>) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| calls.get(request.results.len()).map_or_else(done, |(name, arguments)| call(name, arguments.clone()))
}

/// Runs these shell commands, one a turn, and ends.
pub fn commands(lines: &[&str]) -> impl Fn(&Request) -> Reply + Send + Sync + use<> {
    in_turn(lines.iter().map(|line| ("bash", json!({"command": line}))).collect())
}

/// The operation and grade of each trial of `run` that is known to have ended, in the order of their endings.
pub fn grades(scratch: &Scratch) -> Vec<String> {
    let rows = scratch.rows("run/trials.jsonl");
    let ended = rows.iter().filter(|row| row["outcome"] != "fault" && row["ended_by"] != "answer");
    ended
        .map(|row| format!("{} {}", row["operation"].as_str().unwrap(), row["cases"][0]["grade"].as_str().unwrap()))
        .collect()
}

impl Harness {
    pub fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::in_scratch(Scratch::new(), script)
    }

    pub fn in_scratch(scratch: Scratch, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        write_case(&scratch);
        Self { scratch, server: Server::start(script) }
    }

    /// One case, in doc-only unless `flags` name modes.
    pub fn line(&self, protocol: &str, flags: &str) -> String {
        let mode = if flags.contains("--mode") { "" } else { "--mode doc-only" };
        let cases = if flags.contains("--size") { "" } else { "--dataset cases.jsonl" };
        format!(
            "run --agent {protocol}:scripted --base-url {} --operation toposort --out run {mode} {cases} {flags}",
            self.server.url
        )
    }

    pub fn run(&self, protocol: &str, flags: &str) -> Ran {
        self.scratch.run(&self.line(protocol, flags))
    }

    /// Runs an author's suite into `run`.
    pub fn run_suite(&self, suite: &str, flags: &str) -> Ran {
        let line = format!("run --agent openai:scripted --base-url {} --out run {flags}", self.server.url);
        Ran::of(self.scratch.command(&line).arg(suite))
    }

    /// Starts a run without waiting for it.
    pub fn spawn(&self, protocol: &str, flags: &str) -> std::process::Child {
        let mut command = in_background(&self.scratch, &self.line(protocol, flags));
        command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap()
    }

    pub fn rows(&self) -> Vec<Value> {
        self.scratch.rows("run/trials.jsonl")
    }

    pub fn only_row(&self) -> Value {
        let [row] = <[Value; 1]>::try_from(self.rows()).unwrap();
        row
    }

    /// What the tools returned, as the last request shows it.
    pub fn results(&self) -> Vec<String> {
        self.server.requests().pop().unwrap().results
    }
}
