//! `skillgauge tune`, with a scripted agent that loads a skill whose description has a word of the request, or all of it.

use serde_json::{Value, json};

use crate::server::{Reply, Request, Server, call, done};
use crate::support::{Ran, Scratch};

const PAGE: &str =
    "---\r\nname: rainfall\r\ndescription: >-\r\n  Helps with\r\n  things.\r\nlicense: MIT\r\n---\r\nLook it up.\r\n";
const GENERAL: &str = "Use when: asked about weather";

fn is_for_the_proposer(request: &Request) -> bool {
    request.text.contains("descriptions.json")
}

fn prompt(request: &Request) -> &str {
    request.json["messages"][1]["content"].as_str().unwrap()
}

fn decide(request: &Request) -> Reply {
    let catalog = request.json["messages"][0]["content"].as_str().unwrap();
    let prompt = prompt(request);
    let fits = catalog.contains(prompt) || (catalog.contains("about weather") && prompt.contains("weather"));
    if fits && request.results.is_empty() { call("load_skill", json!({"name": "rainfall"})) } else { done() }
}

/// `propose` is given the requests that went wrong.
fn agent(propose: fn(Vec<&str>) -> Vec<String>) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| match &request.results[..] {
        _ if !is_for_the_proposer(request) => decide(request),
        [] => call("bash", json!({"command": "cat results.json; grep -r . . > /tmp/all"})),
        [results] => {
            let results: Value = serde_json::from_str(results).unwrap();
            let wrong = results[0]["decided_wrongly"]
                .as_array()
                .unwrap()
                .iter()
                .map(|query| query["request"].as_str().unwrap());
            let answer = json!({"descriptions": propose(wrong.collect())}).to_string();
            Reply::Call(vec![
                ("write_file".into(), json!({"path": "descriptions.json", "content": answer})),
                ("bash".into(), json!({"command": "cat /tmp/all"})),
            ])
        }
        _ => done(),
    }
}

struct Author {
    scratch: Scratch,
    server: Server,
}

impl Author {
    /// Ten requests that should load the skill and ten that should not, and a rival beside it.
    fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let scratch = Scratch::new();
        scratch.write("skills/rainfall/SKILL.md", PAGE);
        scratch.write("skills/recipes/SKILL.md", "---\nname: recipes\ndescription: Finds a dish.\n---\nCook.\n");
        let query = |number: usize| {
            let topic = if number < 10 { "weather" } else { "history" };
            json!({"query": format!("Tell me the {topic} of town {number:02}."), "should_trigger": number < 10})
        };
        scratch.write("skills/rainfall/evals/triggers.json", json!(Vec::from_iter((0..20).map(query))).to_string());
        Self { scratch, server: Server::start(script) }
    }

    fn tune(&self, flags: &str) -> Ran {
        self.scratch
            .run(&format!("tune skills/rainfall --agent openai:scripted --base-url {} {flags}", self.server.url))
    }

    fn page(&self) -> String {
        self.scratch.read("skills/rainfall/SKILL.md")
    }
}

#[test]
fn a_candidate_that_only_memorises_its_training_queries_is_rejected() {
    let author = Author::new(agent(|wrong| vec![format!("Use for: {}", wrong.join(" "))]));
    let ran = author
        .tune("--write")
        .exits(1)
        .says("candidate 1, is not shown to be better than the original on the 8 held out: +0 points");
    let ran = ran.says("training candidate 1 12/12").says("held out candidate 1 0/12").says("Keep the original.");
    ran.says("The skill is left as it was.");
    assert_eq!(author.page(), PAGE);
}

#[test]
fn a_better_description_is_shown_as_a_diff_and_written_only_on_request() {
    let author = Author::new(agent(|_| vec!["Knows a lot.".into(), GENERAL.into()]));
    let ran = author.tune("").exits(0).says("candidate 2, is better than the original on the 8 held out: +50 points");
    let ran = ran.says("among 1 rival");
    let diff = "@@ -1,7 +1,5 @@\n ---\n name: rainfall\n-description: >-\n-  Helps with\n-  things.\n\
                +description: \"Use when: asked about weather\"\n license: MIT\n ---\n";
    assert!(ran.stdout.ends_with(diff), "{}", ran.stdout);
    assert_eq!(author.page(), PAGE);

    let requests = author.server.requests();
    let trials: Vec<_> = requests.iter().filter(|request| !is_for_the_proposer(request)).collect();
    assert!(trials.iter().all(|request| request.text.contains("Finds a dish.")), "the rival is always there");
    let proposer = requests.iter().rfind(|request| is_for_the_proposer(request)).unwrap();
    let (training, held_out): (Vec<&Request>, Vec<_>) =
        trials.iter().partition(|request| proposer.text.contains(prompt(request)));
    assert_eq!((training.len(), held_out.len()), (12 * 2 * 3, 8 * 3 * 2), "the proposer saw no held-out query");
    assert!(held_out.iter().all(|request| request.number > proposer.number && !request.text.contains("Knows a lot.")));

    author.tune("--write").exits(0).says("Wrote");
    assert_eq!(author.server.requests().len(), requests.len(), "nothing is run again");
    assert_eq!(author.page(), PAGE.replace(">-\r\n  Helps with\r\n  things.", &format!("\"{GENERAL}\"")));
}

#[test]
fn the_held_out_queries_are_tried_once() {
    let author = Author::new(agent(|wrong| vec![format!("Use for: {}", wrong[0]), GENERAL.into()]));
    author.tune("--rounds 1 --candidates 1").exits(0).says("is not shown to be better");
    author.tune("--rounds 2 --candidates 1 --trials 9").exits(2).says("held-out queries");
}

#[test]
fn a_budget_covers_every_stage_and_the_same_command_resumes() {
    let author = Author::new(agent(|_| vec![GENERAL.into()]));
    author
        .tune("--max-tokens 4000 --jobs 1 --write")
        .exits(3)
        .says("There is no answer yet")
        .says("The same command resumes");
    assert_eq!(author.page(), PAGE);
    let begun = || author.server.requests().iter().filter(|request| request.results.is_empty()).count();
    assert!(begun() > 24 && begun() < 49, "{}", begun());
    author.tune("").exits(0).says("is better than the original");
    assert_eq!(begun(), 24 + 1 + 24 + 48);
}

#[test]
fn it_says_when_there_is_nothing_to_tune_or_too_little_to_tune_on() {
    let author = Author::new(agent(|_| vec!["Knows a lot.".into()]));
    author.tune("--dry-run").exits(0).says("At least 24 and at most 216 trials");
    author.tune("").exits(0).says("No candidate did better than the original");
    author.scratch.write("skills/rainfall/SKILL.md", PAGE.replace("things", "all about weather"));
    author.tune("").exits(0).says("nothing to tune");
    author.scratch.write(
        "few.json",
        r#"[{"query": "Rain?", "should_trigger": true}, {"query": "rain? ", "should_trigger": true}]"#,
    );
    author.tune("--dataset few.json").exits(2).says("there are 1 different requests that should load the skill and 0");
}

#[test]
fn a_page_that_cannot_be_edited_or_has_changed_is_refused_before_any_trial() {
    let author = Author::new(agent(|_| vec![GENERAL.into()]));
    author.scratch.write("skills/rainfall/SKILL.md", [PAGE.as_bytes(), b"caf\xE9"].concat());
    author.tune("").exits(2).says("is not UTF-8");
    assert!(author.server.requests().is_empty());

    author.scratch.write("skills/rainfall/SKILL.md", PAGE);
    author.tune("--out out").exits(0);
    author.tune("--out out --write").exits(0);
    author.tune("--out out --write").exits(2).says("the skill has changed since it was tuned in out");
    author.scratch.run("report out").exits(2).says("Give one of the runs in it, such as out/held-out");
}
