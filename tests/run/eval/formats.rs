//! Judged scores in the formats for programs, and in `compare`.

use super::{Author, BROKEN, poet};

fn judged_run(author: &Author, name: &str) {
    author.command(&format!("run poet --trials 2 --out {name}")).exits(0);
    author.scratch.run(&format!("report {name}")).exits(0).says("need a judge; run `skillgauge judge`");
    author.command(&format!("judge {name}")).exits(0);
}

#[test]
fn judged_scores_are_in_csv_and_junit_and_are_marked() {
    let author = Author::new(poet);
    let csv = author.eval("--format csv").exits(0).stdout;
    let ends: Vec<_> = csv.lines().map(|line| line.split(',').rev().skip(3).take(7).collect::<Vec<_>>()).collect();
    assert_eq!(ends[0], ["lift_high", "lift_low", "lift", "effect", "judged_label", "judged_by", "judged_score"]);
    assert_eq!(ends[1][2..], ["1.0", "helps", "model-labelled", "openai:scripted", "1.0"]);
    assert_eq!(ends[2][2..], ["", "", "model-labelled", "openai:scripted", "0.0"]);
    let counted = r#"tests="12" failures="6" errors="0" skipped="0""#;
    author.eval("--format junit").exits(0).says(counted).says("model-labelled: 0 of 1 passed; failed: It has flowers.");

    judged_run(&author, "run");
    author
        .scratch
        .run("report run --format junit")
        .says(r#"failures="0" errors="0" skipped="12""#)
        .says("model-labelled");
    author.scratch.run("report run --format junit --judged").says(counted);
    let verdict = &author.scratch.run("report run --format json").json()["verdicts"][0];
    assert!(verdict["text"].as_str().unwrap().contains("The skill helps: +100 points"), "{verdict}");
}

#[test]
fn compare_counts_judged_scores_only_where_no_released_gate_would_change() {
    let author = Author::new(poet);
    judged_run(&author, "old");
    author.eval("--trials 2").exits(0);
    author.write_skill(BROKEN);
    judged_run(&author, "new");
    author.eval("--trials 2").exits(0);

    assert!(
        author.scratch.run("report out --format csv").stdout.lines().nth(1).unwrap().ends_with(",hurts,-1.0,standard")
    );
    author.scratch.run("compare old new").exits(3).says("these count only with --judged");
    author.scratch.run("compare old new --judged").exits(1).says("model-labelled").says("skill 100% 0% 3 2 -100");
    author.scratch.run("compare new old --judged").exits(0);
    author.scratch.run("compare out/version-1 out").exits(1);

    author.command("run poet --trials 2 --out unjudged").exits(0);
    author.scratch.run("compare old unjudged --judged").exits(3).says("have one judge finish both runs");
    author.write_cases(super::prose_cases(2));
    judged_run(&author, "fewer");
    author.scratch.run("compare new fewer --judged").exits(3).says("the new run lacks 1 case");
}

#[test]
fn a_skill_that_a_judge_finds_worse_is_not_shipped_for_its_passes() {
    let author = Author::new(|request| {
        let is_baseline = !super::is_for_the_judge(request) && !super::offers(request, "poet");
        if is_baseline { crate::server::Reply::Say("Red roses.".into()) } else { poet(request) }
    });
    author.write_skill(BROKEN);
    let mut cases = super::prose_cases(16);
    for case in &mut cases {
        case["assertions"] = serde_json::json!(["It has flowers.", {"type": "contains", "value": "."}]);
    }
    author.write_cases(cases);
    let report = author.eval("--format json").exits(0).json();
    assert_eq!([&report["effects"][0]["effect"], &report["verdicts"][0]["finding"]], ["hurts", "not-recommended"]);
}
