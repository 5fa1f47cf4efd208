//! `--agent relay`, with scripted sub-agents and a scripted orchestrator.

mod calls;
mod commands;
mod environment;
mod orchestrator;
mod stops;

use std::fs::File;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::harness::{ANSWER, in_background, write_case};
use crate::support::{Ran, Scratch, wait_until};

/// One case of toposort, whose answer is `ANSWER`, in the mode `script`.
const ONE_CASE: &str = "run --operation toposort --dataset cases.jsonl --mode script --out run";

fn scratch_with_case() -> Scratch {
    let scratch = Scratch::new();
    write_case(&scratch);
    scratch
}

/// A command that runs in the background, with `--agent relay`.
struct Running<'a> {
    scratch: &'a Scratch,
    out: &'a str,
    child: Child,
}

impl<'a> Running<'a> {
    fn start(scratch: &'a Scratch, line: &str, out: &'a str) -> Self {
        let mut command = in_background(scratch, line);
        command.args(["--agent", "relay"]).env("HOME", scratch.path("home"));
        let log = |name| File::create(scratch.path(name)).unwrap();
        let child = command.stdin(Stdio::null()).stdout(log("stdout")).stderr(log("stderr")).spawn().unwrap();
        Self { scratch, out, child }
    }

    /// `ONE_CASE`, with more flags.
    fn one_case(scratch: &'a Scratch, flags: &str) -> Self {
        Self::start(scratch, &format!("{ONE_CASE} {flags}"), "run")
    }

    fn offers(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.scratch.path(self.out).join("relay.jsonl")).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Waits for this row of `relay.jsonl`, counted from 0.
    #[track_caller]
    fn sub_agent(&self, row: usize) -> SubAgent<'a> {
        wait_until(|| self.offers().len() > row || self.scratch.read("stderr").contains("error: "));
        let offers = self.offers();
        SubAgent::of(self.scratch, offers.get(row).unwrap_or_else(|| panic!("{}", self.scratch.read("stderr"))))
    }

    fn collect(&self, flags: &str) -> Ran {
        self.scratch.run(&format!("collect {} {flags}", self.out))
    }

    /// Is the orchestrator until the command ends, with `act` for each sub-agent.
    fn orchestrate(self, act: impl Fn(&SubAgent)) -> Ran {
        let mut ready = Vec::new();
        let mut report = String::new();
        loop {
            let ran = self.collect(&format!("--hand-out 2 --wait {} {report}", if ready.is_empty() { 60 } else { 0 }));
            ready.extend(ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
            if ran.status != 3 {
                return self.ended();
            }
            report.clear();
            if let Some(offer) = ready.pop() {
                let sub_agent = SubAgent::of(self.scratch, &offer);
                act(&sub_agent);
                report = format!("--ended {} --model scripted --tokens 100", sub_agent.command);
            }
        }
    }

    /// Waits until a command in some workspace has made this file.
    fn wait_for_file(&self, name: &str) {
        let entries = || walkdir::WalkDir::new(self.scratch.path("tmp")).into_iter().flatten();
        wait_until(|| entries().any(|entry| entry.file_name() == name));
    }

    fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    fn ended(mut self) -> Ran {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        let status = self.child.wait().unwrap().code().unwrap_or(-1);
        Ran { status, stdout: self.scratch.read("stdout"), stderr: self.scratch.read("stderr") }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

struct SubAgent<'a> {
    scratch: &'a Scratch,
    trial: String,
    command: String,
}

impl<'a> SubAgent<'a> {
    fn of(scratch: &'a Scratch, offer: &Value) -> Self {
        let text = |key: &str| offer[key].as_str().unwrap().to_owned();
        Self { scratch, trial: text("trial"), command: text("command") }
    }

    fn call(&self, words: &str) -> Ran {
        self.send(words, "")
    }

    fn send(&self, words: &str, input: impl Into<Vec<u8>>) -> Ran {
        Ran::of(self.scratch.program(&self.command).args(shlex::split(words).unwrap()).write_stdin(input))
    }

    #[track_caller]
    fn started(self) -> Self {
        self.call("start").exits(0);
        self
    }

    #[track_caller]
    fn write_answer(&self) {
        self.send("write_file answer.json", ANSWER).exits(0);
    }

    #[track_caller]
    fn reply(&self) {
        self.send("reply", "Done.\n").exits(0);
    }

    #[track_caller]
    fn solve(&self) {
        self.call("start").exits(0);
        self.write_answer();
        self.reply();
    }

    /// The row that counts for its trial.
    #[track_caller]
    fn row(&self) -> Value {
        self.scratch.rows("run/trials.jsonl").into_iter().rfind(|row| row["trial"] == *self.trial).unwrap()
    }

    fn trajectory(&self) -> Value {
        self.scratch.json(&format!("run/trials/{}/trajectory.json", self.trial))
    }
}
