//! What a suite's `[environment]` gives a trial.

mod conversation;
mod examples;
mod harbor;
mod hosts;
mod images;
mod imported;
mod missing;
mod neighbours;
mod services;
mod setup;
mod toolboxes;

use assert_cmd::Command;

use crate::harness::Harness;
use crate::server::{Reply, Request};
use crate::support::{Ran, files_under};

const SUITE: &str = "greeter/evals/suite.toml";
const CASE: &str = "[[case]]\nid = 'greet'\nprompt = 'Greet Ann.'\nassertions = [{ type = 'finished' }]\n";

/// The skill `greeter`, whose suite has `text`. That gets `CASE`, unless it has a case of its own.
fn greeter(text: &str, script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Harness {
    let harness = Harness::new(script);
    harness.scratch.write("greeter/SKILL.md", "---\nname: greeter\ndescription: Greets people.\n---\nSay hello.\n");
    harness.write_suite(text);
    harness
}

impl Harness {
    fn write_suite(&self, text: &str) {
        self.scratch.write(SUITE, format!("{text}\n{}", if text.contains("[[case]]") { "" } else { CASE }));
    }

    /// `words` start with `run` or `eval`. The home folder is the test's own, so no package settings are found.
    fn with_agent(&self, words: &str) -> Command {
        let out = if words.contains("--out") { "" } else { "--out run" };
        let mut command =
            self.scratch.command(&format!("{words} {out} --agent openai:scripted --base-url {}", self.server.url));
        command.env("HOME", self.scratch.path("home"));
        command
    }

    fn go(&self, words: &str) -> Ran {
        Ran::of(&mut self.with_agent(words))
    }

    /// Runs `greeter` in the one arm that has it.
    fn greet(&self, flags: &str) -> Ran {
        self.go(&format!("run greeter --mode skill {flags}"))
    }

    /// What the tools returned in each trial that came to its last request, which is its longest.
    fn results_by_trial(&self) -> Vec<Vec<String>> {
        let requests = self.server.requests();
        let most = requests.iter().map(|request| request.results.len()).max();
        requests.into_iter().map(|request| request.results).filter(|results| Some(results.len()) == most).collect()
    }

    #[track_caller]
    fn assert_nothing_spent(&self) {
        assert_eq!(self.server.requests().len(), 0);
    }

    #[track_caller]
    fn assert_not_saved(&self, folder: &str, text: &str) {
        for file in files_under(&self.scratch.path(folder)) {
            assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(text), "{}", file.display());
        }
    }
}

#[test]
fn a_dry_run_lists_all_that_would_be_run_or_reached_and_does_none_of_it() {
    let harness = greeter(
        r#"
        [environment]
        setup = "touch installed"
        dockerfile = "Dockerfile"
        services = [{ command = "serve-it", port = 8080 }]
        hosts = ["api.example.com"]
        secrets = ["API_TOKEN"]
        prepare = "git init"
        toolboxes.tracker.command = "track-it"
        "#,
        |_| unreachable!(),
    );
    harness.scratch.write("greeter/evals/Dockerfile", "FROM scratch\nRUN build-it\n");
    for command in ["run", "eval"] {
        let mut ran =
            harness.go(&format!("{command} greeter --dry-run --allow-host other.example.com --toolbox 'db=query-it'"));
        for text in [
            "touch installed",
            "RUN build-it",
            "serve-it",
            "api.example.com",
            "API_TOKEN",
            "git init",
            "track-it",
            "query-it",
            "other.example.com",
        ] {
            ran = ran.exits(0).says(text);
        }
    }
    assert!(!harness.scratch.path("cache/skillgauge").exists() && !harness.scratch.path("run").exists());
}

#[test]
fn a_mistake_in_an_environment_is_named_with_its_place() {
    let harness = greeter("", |_| unreachable!());
    for (line, message) in [
        ("stup = 'x'", "setup"),
        ("services = ['python3 server.py']", "must list tables"),
        ("services = [{ command = 'x', port = 80 }]", "from 1024 to 65535"),
        ("variables = { 'A B' = 1 }", "cannot name a variable"),
        ("hosts = ['https://example.com']", "is not a host"),
        ("image = '--privileged'", "no image's name"),
        ("companions = ['absent']", "is no skill beside this one"),
        ("toolboxes.empty.confirm = ['x']", "has no tools"),
    ] {
        harness.write_suite(&format!("[environment]\n{line}"));
        harness.greet("").exits(2).says("suite.toml:2: ").says(message);
    }
    harness.write_suite("");
    harness.greet("--service 80=x").exits(2).says("--service").says("from 1024");
    harness.scratch.run("run quick --dry-run --setup true").exits(2).says("is for your own skill");
}

#[test]
fn variables_reach_both_arms_and_the_check_and_are_conditions() {
    let suite = "[environment]\nvariables = { CITY = 'Oslo', LEVEL = 2 }\n[[case]]\nprompt = 'Go.'\n\
                 variables = { LEVEL = 3 }\ncheck = 'test \"$(cat said)\" = \"$CITY 3\"'";
    let harness = greeter(suite, crate::harness::commands(&["echo $CITY $LEVEL | tee said"]));
    harness.go("run greeter").exits(0);
    assert_eq!(harness.results_by_trial(), [["Oslo 3\n"], ["Oslo 3\n"]]);
    assert!(harness.rows().iter().all(|row| row["cases"][0]["grade"] == "passed"));

    harness.go("run greeter --variable CITY=Lima").exits(2).says("holds another plan");
    harness.go("run greeter --variable CITY=Lima --out other").exits(0);
    harness.scratch.run("compare run other").says("environment.variables.CITY").says("Lima");
}
