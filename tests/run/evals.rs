use serde_json::{Value, json};

use crate::harness::{Harness, bash};
use crate::server::{call, done};
use crate::support::project;

#[test]
fn the_prose_example_runs_with_its_skill_and_without() {
    // It loads the skill wherever there is one, except for one near miss, and in a task reads all that it can see.
    let harness = Harness::new(|request| {
        let loads =
            request.text.contains("<name>release-notes</name>") && !request.text.contains("semantic versioning");
        match request.results.len() {
            0 if loads => call("load_skill", json!({"name": "release-notes"})),
            turn if turn == usize::from(loads) && request.text.contains("Tally") => {
                bash("cat *-release.txt > RELEASE_NOTES.md; find . -type f | xargs cat")
            }
            _ => done(),
        }
    });
    let (scratch, example) = (&harness.scratch, project("examples/release-notes"));
    scratch.run(&format!("lint --strict {}", example.display())).exits(0);
    let line = format!("run {} --agent openai:scripted --base-url {} --out run", example.display(), harness.server.url);
    scratch.run(&line).exits(0);

    let rows = harness.rows();
    assert_eq!(rows.len(), 3 * 2 + 4);
    for row in rows.iter().filter(|row| row["cases"][0]["id"] == "security") {
        assert_eq!(row["cases"][0]["grade"], "ungraded");
        let notes = scratch.read(&format!("run/trials/{}/files/RELEASE_NOTES.md", row["trial"].as_str().unwrap()));
        assert!(notes.contains("bank token") && !notes.contains("dark theme"));
    }
    let sent: Vec<_> = harness.server.requests().into_iter().map(|request| request.text).collect();
    assert!(sent.iter().any(|text| text.contains("Files: patch-release.txt")));
    for secret in ["should_trigger", "Three entries", "plain at a glance"] {
        assert!(!sent.iter().any(|text| text.contains(secret)), "{secret}");
    }
    let case = scratch.rows("run/cases.jsonl").into_iter().find(|case| case["id"] == "feature").unwrap();
    assert_eq!(case["criteria"]["assertions"].as_array().unwrap().len(), 4);
    assert_eq!(case["criteria"]["rubric"][0]["name"], "clarity");

    let report: Value = scratch.run("report run --format json").exits(0).json();
    assert!(report["cells"].as_array().unwrap().iter().all(|cell| cell["total"] == 0));
    let triggers = report["discovery"].as_array().unwrap().iter().find(|row| row["request"] == "trigger").unwrap();
    let counts = ["recall", "false_activation"].map(|rate| json!([triggers[rate]["passed"], triggers[rate]["total"]]));
    assert_eq!(counts, [json!([2, 2]), json!([1, 2])]);
}
