//! `skillgauge eval`, with a scripted poet and a scripted judge that likes roses.

mod ablation;
mod action;
mod answers;
mod edits;
mod formats;
mod library;
mod packagings;
mod stops;

use serde_json::{Value, json};

use crate::judge::judging;
use crate::server::{Reply, Request, Server, call};
use crate::support::{Ran, Scratch};

const GOOD: &str = "Always rhyme.";
const BROKEN: &str = "Never rhyme.";

fn is_for_the_judge(request: &Request) -> bool {
    request.text.contains("verdict.json")
}

fn offers(request: &Request, skill: &str) -> bool {
    request.text.contains(&format!("<name>{skill}</name>"))
}

/// It loads the skill for a request to write, and then has roses only if the skill tells it to rhyme.
fn poet(request: &Request) -> Reply {
    if is_for_the_judge(request) {
        return judging(request);
    }
    if request.results.is_empty() && offers(request, "poet") && request.text.contains("Write ") {
        return call("load_skill", json!({"name": "poet"}));
    }
    Reply::Say(if request.text.contains(GOOD) { "Red roses." } else { "Mud." }.into())
}

struct Author {
    scratch: Scratch,
    server: Server,
}

fn prose_cases(count: usize) -> Vec<Value> {
    let case = |id| json!({"id": id, "prompt": format!("Write verse {id}."), "assertions": ["It has flowers."]});
    (1..=count).map(case).collect()
}

impl Author {
    /// The skill `poet`, with three prose cases.
    fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let author = Self { scratch: Scratch::new(), server: Server::start(script) };
        author.write_skill(GOOD);
        author.write_cases(prose_cases(3));
        author
    }

    fn write_skill(&self, body: &str) {
        self.scratch.write("poet/SKILL.md", format!("---\nname: poet\ndescription: Writes verse.\n---\n{body}\n"));
    }

    fn write_cases(&self, cases: Vec<Value>) {
        self.scratch.write("poet/evals/evals.json", json!({"evals": cases}).to_string());
    }

    fn command(&self, line: &str) -> Ran {
        self.scratch.run(&format!("{line} --agent openai:scripted --base-url {}", self.server.url))
    }

    fn eval(&self, flags: &str) -> Ran {
        self.command(&format!("eval poet --out out {flags}"))
    }

    /// The latest version's effect against this mode.
    #[track_caller]
    fn effect(&self, against: &str) -> Value {
        let report = self.scratch.run("report out --format json").json();
        report["effects"].as_array().unwrap().iter().find(|effect| effect["against"] == against).unwrap().clone()
    }

    /// How many trials the server has seen begin: with the skill, without it, and for the judge.
    fn begun(&self) -> [usize; 3] {
        let mut counts = [0; 3];
        for request in self.server.requests().iter().filter(|request| request.results.is_empty()) {
            let kind = if is_for_the_judge(request) { 2 } else { usize::from(!offers(request, "poet")) };
            counts[kind] += 1;
        }
        counts
    }
}

#[test]
fn three_prose_cases_get_an_answer_and_the_gate_catches_a_broken_edit() {
    let author = Author::new(poet);
    let gate = "--require no-regression";
    let first = author.eval(&format!("{gate} --require helps")).exits(0);
    assert!(first.stdout.starts_with("poet: The skill helps: +100 points"), "{}", first.stdout);
    assert_eq!(author.begun(), [6, 6, 12]);
    let saved = crate::support::files_under(&author.scratch.path("out"));
    let contents = || saved.iter().map(|path| std::fs::read(path).unwrap()).collect::<Vec<_>>();
    let before = contents();

    author.write_skill(BROKEN);
    author
        .eval(gate)
        .exits(1)
        .says("Against the previous version (version-1), the edit hurts: -100 points")
        .says("The gate --require no-regression is not met: poet does worse than the previous version")
        .says("Reused 6 trials of the baseline, 6 trials of `previous`.");

    // The broken skill ties with the baseline, which is then run for the three rounds that it had not had.
    assert_eq!(author.begun(), [6 + 15, 6 + 9, 12 + 15 + 9]);
    let rows = author.scratch.rows("out/version-2/trials.jsonl");
    let reused = rows.iter().filter(|row| row["mode"] == "none" && row["reused_from"].is_string());
    assert_eq!(reused.count(), 6);
    assert!(contents() == before, "the first version's files have changed");
}
