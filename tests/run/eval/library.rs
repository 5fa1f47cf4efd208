//! A folder of skills.

use serde_json::{Value, json};

use super::{Author, GOOD, offers, poet};
use crate::server::{Reply, Request, Server, call};

/// `poet` helps. `bard` has the same kind of cases, but its requests go to `poet`. `idle` has no cases.
fn library() -> Author {
    let author = Author::new(poet);
    for (name, body) in [("poet", GOOD), ("bard", "Sing."), ("idle", "Rest.")] {
        let text = format!("---\nname: {name}\ndescription: Is a {name}.\n---\n{body}\n");
        author.scratch.write(&format!("lib/skills/{name}/SKILL.md"), text);
    }
    for name in ["poet", "bard"] {
        let roses = json!([{"type": "contains", "value": "roses"}]);
        let cases: Vec<_> =
            (0..3).map(|id| json!({"prompt": format!("Write {name} {id}."), "assertions": roses})).collect();
        author.scratch.write(&format!("lib/skills/{name}/evals/evals.json"), json!({"evals": cases}).to_string());
    }
    author
}

#[test]
fn each_skill_has_a_row_and_is_not_credited_with_a_rivals_work() {
    let author = library();
    let ran = author.command("eval lib --out out --require helps --sandbox none").exits(1).says("only rivals: idle");
    insta::assert_snapshot!("text", ran.stdout);

    // Alone, two rounds would have decided it.
    let report = author.scratch.run("report out --format json").exits(0).json();
    let figures =
        |effect: &Value| json!([effect["operation"], effect["effect"], effect["rounds"], effect["comparisons"]]);
    let effects: Vec<_> = report["effects"].as_array().unwrap().iter().map(figures).collect();
    assert_eq!(effects, [json!(["bard", "undecided", 5, 2]), json!(["poet", "helps", 3, 2])]);
    let alone = author.scratch.run("report out/skills/poet --format json").json();
    assert_eq!(alone["effects"][0], report["effects"][1]);
    assert!(author.server.requests().iter().all(|request| offers(request, "idle")));

    author.scratch.run("regrade out").exits(2).says("holds several skills; give one, such as out/skills/bard");
    author.eval("").exits(2).says("holds the results of a library");
}

#[test]
fn an_edit_that_takes_another_skills_requests_fails_the_gate() {
    let author = Author {
        server: Server::start(|request| match request.text.contains("Takes any request.") {
            true if request.results.is_empty() => call("load_skill", json!({"name": "idle"})),
            _ => poet(request),
        }),
        ..library()
    };
    std::fs::remove_dir_all(author.scratch.path("lib/skills/bard")).unwrap();
    let eval = |description: &str| {
        let text = format!("---\nname: idle\ndescription: {description}\n---\nRest.\n");
        author.scratch.write("lib/skills/idle/SKILL.md", text);
        author.command("eval lib --out out --require no-regression --trials 3")
    };
    eval("Rests.").exits(0);
    eval("Rests well.").exits(0).says("not shown to do worse than the library as it was (version-1)");
    for _ in 0..2 {
        eval("Takes any request.").exits(1).says("poet does worse than the library as it was (version-2)");
    }
    eval("Takes any request. Really.").exits(1).says("(version-2)");
    assert!(!author.scratch.path("out/skills/poet/version-5").exists());
}

#[test]
fn a_skill_whose_cases_are_all_skipped_is_only_a_rival() {
    let author = library();
    let needs_set_up = json!([{"prompt": "Sing.", "setup": {"commands": ["make"]}}]).to_string();
    author.scratch.write("lib/skills/bard/evals/evals.json", &needs_set_up);
    let ran = author.command("eval lib --out out").exits(0).says("Only a rival: every case of bard is skipped");
    ran.says("poet: The skill helps");

    author.scratch.write("lib/skills/poet/evals/evals.json", &needs_set_up);
    author.command("eval lib --out out --require helps").exits(3).says("every case of poet is skipped");
}

#[test]
fn a_broken_skill_stops_the_library_unless_it_may_be_skipped() {
    let author = library();
    author.scratch.write("lib/skills/bard/evals/evals.json", "{\"evals\": [");
    author.command("eval lib --out out").exits(2).says("1 skill cannot be read").says("bard/evals/evals.json:1");
    assert!(author.server.requests().is_empty());
    author
        .command("eval lib --out out --skip-bad-cases")
        .exits(0)
        .says("Skipped 1 skill")
        .says("poet: The skill helps");
}

#[test]
fn a_trigger_that_a_rival_takes_is_counted_and_ends_soon() {
    let endless = |request: &Request| -> Reply {
        if request.results.is_empty() {
            call("load_skill", json!({"name": "idle"}))
        } else {
            crate::harness::bash("true")
        }
    };
    let author = Author { server: Server::start(endless), ..library() };
    for name in ["poet", "bard"] {
        let cases = json!([{"query": format!("Be a {name}."), "should_trigger": true}]);
        author.scratch.write(&format!("lib/skills/{name}/evals/evals.json"), cases.to_string());
    }
    author.command("eval lib --out out").exits(0).says("bard 1 0 0 idle 1");
    assert!(author.server.requests().len() <= 4);
}
