//! `review`: from the page, in a real browser, to the report. The labels come from these scripts, and measure nothing.

use serde_json::{Value, json};

use crate::browser::{Browser, DESKTOP, PHONE};
use crate::harness::Harness;
use crate::signs::{self, report, warning};
use crate::support::{Scratch, wait_until};

const NOTE: &str = "<img src=x> =1+1 “The times” are there";

/// Saves the labels from the first page, and waits for the file.
fn save(page: &mut Browser, scratch: &Scratch, file: &str) {
    page.click(".bar a", "Start and save");
    page.click("button", "Save");
    wait_until(|| scratch.path(file).exists());
}

#[test]
fn labels_go_from_a_blind_page_to_the_report() {
    let Some(harness) = signs::judged(1, "--pairwise") else { return };
    let scratch = &harness.scratch;
    scratch.run("review run").exits(0).says("run/review.html").says("4 items");
    let source = scratch.read("run/review.html");
    let data = source.split_once("<script id=\"data\"").unwrap().1.split_once("</script>").unwrap().0;
    let trials = harness.rows();
    for secret in
        trials.iter().map(|row| row["trial"].as_str().unwrap()).chain(["sign-writer", "skill", "none", "seems to me"])
    {
        assert!(!data.replace("data:image", "\n").lines().next().unwrap().contains(secret), "{secret}");
    }

    let Some(mut page) = Browser::start(scratch, DESKTOP) else { return };
    page.open("run/review.html");
    page.type_in("input[type=text]", "Ann Lee");
    mark_everything(&mut page);
    page.reload();
    assert_eq!(page.text("#kinds a"), "Mark 2/2\nCompare 2/2");
    save(&mut page, scratch, "review-ann-lee.json");

    // Someone else at the same browser starts from nothing.
    page.type_in("input[type=text]", "s");
    assert_eq!(page.text("#kinds a"), "Mark 0/2\nCompare 0/2");
    page.shows(".note", "8 labels under “Ann Lee”");

    let before = report(scratch);
    scratch
        .run("review run --import review-ann-lee.json")
        .exits(0)
        .says("8 labels by Ann Lee")
        .says("assertions 3/4 (");
    let imported = report(scratch);
    assert_eq!(imported["effects"], before["effects"]);
    let agreements = imported["reviewed"]["agreements"].as_array().unwrap();
    let agreed: Vec<_> = agreements
        .iter()
        .map(|one| json!([one["kind"], one["same"]["passed"], one["same"]["total"], one["by_chance"]]))
        .collect();
    assert_eq!(json!(agreed), json!([["assertion", 3, 4, 0.75], ["rubric", 1, 2, 0.25], ["preference", 2, 2, 0.5]]));
    assert!(agreements[0]["same"]["interval"][0].as_f64().unwrap() < 0.2, "one case is little evidence");
    assert_eq!(agreements[1]["within_one"]["passed"], 2);
    assert_eq!(imported["reviewed"]["disagreements"][0]["note"], NOTE);

    overrides_are_counted_and_shown(&mut page, scratch);
    scratch.run("review run --reviewer 'Ann Lee'").exits(0).says("0 items");
}

/// It agrees with the judge, but takes the baseline's sign to give the hours, and scores it 3 for its looks.
fn mark_everything(page: &mut Browser) {
    page.click("#kinds a", "Mark 0/2");
    for _ in 0..2 {
        assert_eq!(page.get("all('.file img').length"), 2);
        let is_baseline = page.text("main").contains("to be decided");
        page.click("fieldset:nth-of-type(1) label", "True");
        page.click("fieldset:nth-of-type(2) label", "True");
        page.click("fieldset:nth-of-type(3) label", if is_baseline { "3" } else { "5" });
        if is_baseline {
            page.type_in("textarea", NOTE);
            page.reload();
            assert_eq!(page.get("[find('textarea').value, all('input:checked').length]"), json!([NOTE, 3]));
        }
        page.click(".steps a:last-child", "");
    }
    page.resize(PHONE);
    page.click("#kinds a", "Compare");
    for _ in 0..2 {
        page.fits_the_screen();
        let sides = page.texts("main section");
        let choice = sides
            .iter()
            .position(|side| side.contains("hours"))
            .map_or("A tie", |side| ["A is better", "B is better"][side]);
        page.click("label", choice);
        page.click(".steps a:last-child", "");
    }
    page.resize(DESKTOP);
}

fn overrides_are_counted_and_shown(page: &mut Browser, scratch: &Scratch) {
    let baselines_score = || report(scratch)["effects"][0]["score_against"].as_f64().unwrap();
    assert_eq!(baselines_score(), 0.416667);
    scratch.run("review run --import review-ann-lee.json --override").exits(0).says("2 raised for none");
    assert_eq!(baselines_score(), 0.833333);
    let overridden = report(scratch);
    assert_eq!(overridden["reviewed"]["agreements"][0]["same"]["passed"], 3);
    let judgments = overridden["judged"]["judgments"].as_array().unwrap();
    let finding = &judgments.iter().find(|one| one["arm"]["mode"] == "none").unwrap()["findings"][0];
    assert_eq!(
        json!([finding["verdict"], finding["overridden"]["verdict"], finding["overridden"]["by"]]),
        json!([false, true, "person"])
    );

    scratch.run("report run --format html --out report.html").exits(0);
    page.open("report.html");
    page.shows("#answer .notice", "The labels of Ann Lee take the place of 2 verdicts of the judge");
    page.open("report.html#tables/disagreements");
    page.click("td a", "");
    page.shows(
        ".score",
        "✓ true It gives the hours. The judge openai:judge (scripted) said false (overridden by a reviewer)",
    );
    page.shows(".score", &format!("The reviewer Ann Lee said true: {NOTE}"));

    scratch.run("review run --import review-ann-lee.json").exits(0);
    assert_eq!((baselines_score(), scratch.rows("run/reviews.jsonl").len()), (0.416667, 3));
}

fn all_false(scratch: &Scratch, run: &str) -> Value {
    labels(scratch, run, "mark", false.into())
}

/// A file that gives this verdict on the first question of every item of one kind on the run's page.
pub fn labels(scratch: &Scratch, run: &str, kind: &str, verdict: Value) -> Value {
    scratch.run(&format!("review {run} --out page.html")).exits(0);
    let page = scratch.read("page.html");
    let data: Value =
        serde_json::from_str(page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0)
            .unwrap();
    let marked = data["items"].as_array().unwrap().iter().filter(|item| item["kind"] == kind);
    let labels: Vec<_> =
        marked.map(|item| json!({ "item": item["id"], "question": "q1", "verdict": verdict })).collect();
    json!({ "format_version": 1, "reviewer": "script", "by": "model", "labels": labels })
}

fn poems() -> Harness {
    let suite = "[[case]]\nprompt = 'Write of love.'\nassertions = ['It has flowers.']\n";
    Harness::in_scratch(crate::judge::poet(suite), |request| match request.text.contains("verdict.json") {
        true => crate::judge::judging(request),
        false => crate::server::Reply::Say("Red roses.".into()),
    })
}

#[test]
fn a_bad_file_is_refused_and_labels_on_changed_work_do_not_count() {
    let harness = poems();
    let scratch = &harness.scratch;
    harness.run_suite("poet", "--trials 1").exits(0);
    let good = all_false(scratch, "run");
    for (pointer, value, complaint) in [
        ("/labels/1/verdict", json!(4), "labels.json: label 2 has the verdict 4; make it true or false"),
        ("/labels/0/question", json!("q9"), "label 1 answers \"q9\", which was not asked"),
        ("/labels", json!([{ "item": "abc", "question": "q1" }]), "none of its labels is on this run's work"),
        ("/reviewer", json!(" "), "pass --reviewer NAME"),
        ("/format_version", json!(2), "labels.json:1: this has format version 2"),
        ("/labels", json!(7), "Give the file that the review page saved"),
    ] {
        let mut bad = good.clone();
        *bad.pointer_mut(pointer).unwrap() = value;
        scratch.write("labels.json", bad.to_string());
        scratch.run("review run --import labels.json").exits(2).says(complaint);
        assert!(!scratch.path("run/reviews.jsonl").exists());
    }

    scratch.write("labels.json", format!("\u{FEFF}{good:#}").replace('\n', "\r\n"));
    for _ in 0..2 {
        scratch.run("review run --import labels.json").exits(0).says("has had no judge");
    }
    assert_eq!(scratch.rows("run/reviews.jsonl").len(), 1);
    scratch.write("notes.json", good.to_string().replace("\"verdict\":false", "\"note\":\"Hm.\""));
    scratch.run("review run --import notes.json").exits(0);
    scratch.run("report run").says("script (a model) assertions skill 0%");
    scratch.write(
        &format!("run/trials/{}/files/final-reply.txt", harness.rows()[0]["trial"].as_str().unwrap()),
        "Other words.",
    );
    assert!(warning(scratch, "labels-outdated").unwrap().contains("1 label"));
    scratch.run("review run --import labels.json").exits(0).says("1 label on work that the run does not have");
}

#[test]
fn labels_follow_their_trials_into_the_next_version() {
    let harness = poems();
    let scratch = &harness.scratch;
    let eval = format!("eval poet --agent openai:scripted --base-url {} --trials 1 --out run", harness.server.url);
    scratch.run(&eval).exits(0);
    scratch.write("labels.json", all_false(scratch, "run").to_string());
    scratch.run("review run --import labels.json --override").exits(0);
    scratch.write("poet/SKILL.md", scratch.read("poet/SKILL.md") + "Be brief.\n");
    scratch.run(&eval).exits(0).says("1 lowered for previous, 1 lowered for none");
    assert_eq!(warning(scratch, "labels-outdated"), None);
}

#[test]
fn labels_on_shards_are_merged() {
    let harness = poems();
    let scratch = &harness.scratch;
    harness.run_suite("poet", "--trials 1 --shard 1/1").exits(0);
    scratch.write("labels.json", all_false(scratch, "run").to_string());
    scratch.run("review run --import labels.json").exits(0);
    for _ in 0..2 {
        scratch.run("merge run --out whole").exits(0);
    }
    assert_eq!(scratch.rows("whole/reviews.jsonl"), scratch.rows("run/reviews.jsonl"));
}

#[test]
fn the_same_page_accepts_and_rejects_drafted_cases() {
    use crate::draft::{SUITE, draft, model, poet, task};
    let scratch = poet();
    let server = model(["rain", "incoherent", "snow", "surplus"].map(|id| task(id, json!({}))).into());
    draft(&scratch, &server, "--cases 2").exits(0).says("skillgauge review poet/evals/draft");
    scratch.run("review poet/evals/draft").exits(0).says("4 items");
    assert!(!scratch.read("poet/evals/draft/review.html").contains("So it"));

    let Some(mut page) = Browser::start(&scratch, PHONE) else { return };
    page.open("poet/evals/draft/review.html");
    page.type_in("input[type=text]", "script");
    page.click("label", "I am a model");
    page.click("#kinds a", "Cases");
    for _ in 0..4 {
        page.shows("main", "It is a poem.");
        let request = page.text("pre");
        if request.contains("rain") {
            page.click("label", "Reject");
            page.type_in("textarea", "Too wet.");
        } else if request.contains("incoherent") {
            page.click("label", "Accept");
        }
        page.click(".steps a:last-child", "");
    }
    save(&mut page, &scratch, "review-script.json");

    let import = "review poet/evals/draft --import review-script.json";
    let drafted = scratch.read(SUITE);
    scratch.write(SUITE, format!("{drafted}# Mine.\n"));
    scratch.run(import).exits(2).says("differs from the draft, and is left as it is");
    scratch.write(SUITE, drafted);
    scratch.run(import).exits(0).says("Rejected rain (declined, by script): Too wet.");
    let ids =
        |text: String| Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("id = ")).map(String::from));
    assert_eq!(ids(scratch.read(SUITE)), ["\"incoherent\"", "\"snow\""]);
    assert_eq!(scratch.json("poet/evals/draft/rejected.json")["rejected"][0]["reasons"][0]["by"], "model");
    draft(&scratch, &server, "--cases 2").exits(0).says("Kept 2 tasks");
}
