//! `judge --pairwise`, and verdicts that were edited on the disk.

use serde_json::{Value, json};

use crate::harness::{Harness, bash};
use crate::server::{Reply, Request, done};
use crate::signs::{judge, report, skill, warning};
use crate::support::files_under;

const SUITE: &str = "[[case]]\nprompt = 'Name a colour.'\n[[case]]\nprompt = 'Name a fruit.'\n";

/// `choice` is Python for the verdict, in which `a` and `b` are the two replies. `sides` are those that it cites.
fn ran(baseline_says: &'static str, choice: &'static str, sides: &'static str) -> Harness {
    let harness = Harness::in_scratch(skill(SUITE), move |request: &Request| {
        if !request.text.contains("verdict.json") {
            return if request.text.contains("sign-writer") {
                Reply::Say("Good.".into())
            } else {
                Reply::Say(baseline_says.into())
            };
        }
        let write = format!(
            "python3 -c 'import json; a, b = (open(f\"answer/{{side}}/reply.txt\").read() for side in \"AB\")\n\
             evidence = [dict(file=f\"answer/{{side}}/reply.txt\") for side in \"{sides}\"]\n\
             print(json.dumps(dict(answers=[dict(id=\"q1\", reason=\"So.\", evidence=evidence, verdict={choice})])))' > verdict.json"
        );
        if request.results.is_empty() { bash(&write) } else { done() }
    });
    harness.run_suite("sign-writer", "--trials 1 --prompting forced").exits(0);
    harness
}

const FAIR: &str = r#""a" if "Good" in a else "b""#;

fn counts(harness: &Harness) -> Value {
    let preference = &report(&harness.scratch)["judged"]["preferences"][0];
    json!(["better", "tied", "worse", "depend_on_order", "unknown", "share"].map(|key| &preference[key]))
}

#[test]
fn each_pair_is_judged_blind_in_both_orders() {
    let harness = ran("Poor.", FAIR, "AB");
    let before = harness.server.requests().len();
    judge(&harness, "").exits(2).says("or pass --adherence or --pairwise");
    judge(&harness, "--pairwise").exits(0).says("Making 4 judgments").says("skill none 100% 34-100% 2 2 0 0");
    assert_eq!(counts(&harness), json!([2, 0, 0, 0, 0, 1.0]));
    assert_eq!(report(&harness.scratch)["judged"]["pairs"][0]["findings"][1]["verdict"], "B");

    let materials = files_under(&harness.scratch.path("run/judging/materials"));
    let mut seen: String = materials.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    seen.extend(harness.server.requests()[before..].iter().map(|request| request.text.as_str()));
    for row in harness.rows() {
        assert!(!seen.contains(row["trial"].as_str().unwrap()) && !seen.contains("sign-writer"));
    }
    let asked = harness.server.requests().len();
    judge(&harness, "--pairwise").exits(0);
    assert_eq!(harness.server.requests().len(), asked);
}

#[test]
fn a_judge_that_always_picks_the_first_prefers_neither() {
    let harness = ran("Poor.", r#""A""#, "AB");
    judge(&harness, "--pairwise").exits(0).says("tied by order");
    assert_eq!(counts(&harness), json!([0, 2, 0, 2, 0, 0.5]));

    // It never said that they tie, so it does not agree with a reviewer who does.
    let scratch = &harness.scratch;
    scratch.write("ties.json", crate::review::labels(scratch, "run", "compare", "tie".into()).to_string());
    scratch.run("review run --import ties.json").exits(0).says("reviewer alone");
    let agreement = &report(scratch)["reviewed"]["agreements"][0];
    assert_eq!([&agreement["same"]["total"], &agreement["reviewer_alone"]], [0, 2]);
}

#[test]
fn a_choice_that_cites_one_side_is_a_fault_and_is_not_scored() {
    let harness = ran("Poor.", FAIR, "A");
    judge(&harness, "--pairwise").exits(3).says("with no evidence from answer/B").says("2 pairs went unjudged");
    assert_eq!(counts(&harness), json!([0, 0, 0, 0, 2, null]));
}

#[test]
fn a_run_of_one_mode_has_no_pairs() {
    let harness = Harness::in_scratch(skill(SUITE), |_| done());
    harness.run_suite("sign-writer", "--mode skill").exits(0);
    judge(&harness, "--pairwise").exits(2).says("needs ended trials of your own cases in two modes");
}

#[test]
fn a_verdict_that_was_edited_on_the_disk_is_noticed_and_does_not_count() {
    let harness = ran("Poor.", FAIR, "AB");
    judge(&harness, "--pairwise").exits(0);
    let files = files_under(&harness.scratch.path("run/judging/trials"));
    let verdict = files.iter().find(|file| file.ends_with("verdict.json")).unwrap();
    let written = std::fs::read_to_string(verdict).unwrap();

    std::fs::write(verdict, written.replace('\n', "\r\n")).unwrap();
    assert_eq!(warning(&harness.scratch, "judgments-edited"), None);

    std::fs::write(verdict, written.replace("\"a\"", "\"tie\"").replace("\"b\"", "\"tie\"")).unwrap();
    let folder = verdict.ancestors().nth(2).unwrap().strip_prefix(harness.scratch.path("run")).unwrap();
    assert!(warning(&harness.scratch, "judgments-edited").unwrap().contains(folder.to_str().unwrap()));
    assert_eq!(counts(&harness), json!([1, 0, 0, 0, 1, 1.0]));

    // To judge again mends the score, and does not hide that a verdict was set aside.
    judge(&harness, "").exits(0).says("Making 1 judgment").says("has been edited or removed");
    assert_eq!(counts(&harness), json!([2, 0, 0, 0, 0, 1.0]));
}
