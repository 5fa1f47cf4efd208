//! `draft`, with a scripted model and through dispatch.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::server::{Reply, Request, Server, call, done};
use crate::support::{Ran, Scratch, files_under, staged_files};

const SKILL: &str = "---\nname: verse-maker\ndescription: Writes verse.\n---\n\
    Always end every second line with a rhyme that a child would know.\n\nFor example: A limerick about a heron.\n";
const POEM: &str = "The harbour lights go out at ten, the boats come home, and then again\n\
    the gulls take up their ancient quarrel above the nets and the salted barrel.\n";
pub const SUITE: &str = "poet/evals/draft/suite.toml";
const RUN: &str = "poet/evals/draft/drafting";

pub fn poet() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("poet/SKILL.md", SKILL);
    scratch
}

pub fn task(id: &str, changes: Value) -> Value {
    let mut case = json!({ "id": id, "prompt": format!("Write a poem on {id}."), "assertions": ["It is a poem."] });
    case.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    case
}

fn with_file(id: &str, path: &str, content: &str) -> Value {
    task(id, json!({ "files": [{ "path": path, "content": content }] }))
}

/// Keeps each case, unless its id is a verdict.
fn review(cases: &[Value]) -> String {
    let entry = |case: &Value| {
        let verdict = case["id"].as_str().filter(|id| ["incoherent", "leaking"].contains(id)).unwrap_or("keep");
        json!({ "id": case["id"], "verdict": verdict, "reason": "So it \u{1b}[31mreads." })
    };
    json!({ "reviews": Vec::from_iter(cases.iter().map(entry)) }).to_string()
}

fn is_review(request: &Request) -> bool {
    request.text.contains("review.json")
}

fn answer(request: &Request, cases: &[Value]) -> Reply {
    let (path, content) = match is_review(request) {
        true => ("review.json", review(cases)),
        false => ("draft.json", json!({ "cases": cases }).to_string()),
    };
    if request.results.is_empty() { call("write_file", json!({ "path": path, "content": content })) } else { done() }
}

pub fn model(cases: Vec<Value>) -> Server {
    Server::start(move |request| answer(request, &cases))
}

pub fn draft(scratch: &Scratch, server: &Server, flags: &str) -> Ran {
    scratch.run(&format!("draft poet --agent openai:scripted --base-url {} {flags}", server.url))
}

/// The suite's cases as a run gets them, and the hand-outs of that run.
fn loaded(scratch: &Scratch) -> (Vec<Value>, Vec<Value>) {
    scratch.run(&format!("dispatch {SUITE} --out run")).exits(0);
    (scratch.rows("run/cases.jsonl"), scratch.rows("run/dispatch.jsonl"))
}

fn ids(scratch: &Scratch) -> Vec<String> {
    loaded(scratch).0.iter().map(|case| case["id"].as_str().unwrap().into()).collect()
}

/// Drafts a good case and the `bad` ones, and sees that each of those is rejected with these words.
#[track_caller]
fn rejects(scratch: &Scratch, flags: &str, bad: Vec<(Value, &str)>) {
    let cases = bad.iter().map(|(case, _)| case.clone());
    let good = with_file("good", "notes.txt", "harbour, lights out at ten, gulls, nets, barrel");
    draft(scratch, &model([good].into_iter().chain(cases).collect()), flags).exits(0);
    let rejected = scratch.json("poet/evals/draft/rejected.json")["rejected"].as_array().unwrap().clone();
    assert_eq!((ids(scratch), rejected.len()), (vec!["good".into()], bad.len()));
    for ((case, words), found) in bad.iter().zip(rejected) {
        assert_eq!((&found["case"], &found["reasons"][0]["by"]), (case, &json!("program")));
        let reason = found["reasons"][0]["reason"].as_str().unwrap();
        assert!(reason.contains(words) && !reason.contains("suite.toml"), "{reason}");
    }
}

/// Writes `text` to `name` as the sub-agent of the last hand-out, and reports its end.
fn act(scratch: &Scratch, name: &str, text: &str, flags: &str) -> Ran {
    let handout = scratch.rows(&format!("{RUN}/dispatch.jsonl")).pop().unwrap();
    scratch.write(&format!("{}/{name}", handout["workspace"].as_str().unwrap()), text);
    scratch.run(&format!("collect {RUN} --ended {} {flags}", handout["trial"].as_str().unwrap()))
}

#[test]
fn a_draft_is_an_ordinary_suite_that_is_marked_model_written() {
    let rubric = json!([{ "weight": 2, "question": "Is it charming?", "levels": { "1": "No.", "5": "Very." } }]);
    let (scratch, negative) = (poet(), json!({ "id": 7, "prompt": "Who wrote Beowulf?", "should_trigger": false }));
    let sea = task("The Sea!", json!({ "rubric": rubric, "expected_output": "Four lines.", "why": "It is easy." }));
    let server = model(vec![sea, task("incoherent", json!({})), task("leaking", json!({})), negative]);
    scratch.write("poet/evals/suite.toml", "the author's");
    let ran = draft(&scratch, &server, "--cases 3").exits(0).says("Kept 1 task and 1 negative; 2 rejected");
    let ran = ran.says(r"Rejected incoherent (incoherent, by the model): So it \u{1b}[31mreads.");
    assert_eq!((ran.stdout.trim(), &*scratch.read("poet/evals/suite.toml")), (SUITE, "the author's"));

    let requests = server.requests();
    assert!(requests[0].text.contains("Write 3 tasks") && is_review(&requests[2]) && requests[2].results.is_empty());
    assert_eq!(ids(&scratch), ["7", "the-sea"]);
    assert!(scratch.read("run/cases.jsonl").contains(r#""levels":{"1":"No.","5":"Very."}"#));
    assert_eq!(scratch.rows("run/dispatch.jsonl").len(), 3);
    let line = format!("run poet/evals/draft --agent openai:scripted --base-url {} --out measured", server.url);
    scratch.run(&line).exits(0);
    scratch.run("report measured").exits(0).says("model-written");
    assert_eq!(std::fs::read_dir(scratch.path("poet/evals")).unwrap().count(), 2);
}

#[test]
fn what_a_model_wrote_stays_text() {
    let text = "a\"\"\"\n'''\ncheck = \"touch pwned\"\n[[case]]\r\n\\ {name} ${HOME} {{ 1 }} \u{202e}\u{7f} end'";
    let lines = "\n[[case]]\ncheck = 'touch pwned'\n\t{input}\\n\n";
    let files = json!([{ "path": "a b/c.txt", "content": lines }, { "path": "d.json", "content": { "n": 1 } }]);
    let rubric = json!([{ "name": text, "question": text, "levels": { "5": text } }]);
    let changes = json!({ "prompt": text, "assertions": ["\"]\ncheck = 'x'"], "rubric": rubric, "files": files });
    let scratch = poet();
    draft(&scratch, &model(vec![task("../../x\"\n", changes)]), "").exits(0).says("Kept 1 task");
    assert!(!scratch.read(SUITE).contains(['\u{202e}', '\u{7f}', '\r']));
    assert!(!scratch.run(&format!("run {SUITE} --dry-run")).exits(0).stdout.contains("pwned"));
    let (cases, handouts) = loaded(&scratch);
    assert_eq!((cases.len(), &cases[0]["id"]), (1, &json!("x")));
    assert!(handouts[0]["prompt"].as_str().unwrap().contains(&format!("{text}\n\nFiles: a b/c.txt, d.json")));
    let staged = |name: &str| scratch.read(&format!("{}/{name}", handouts[0]["workspace"].as_str().unwrap()));
    assert_eq!([staged("a b/c.txt"), staged("d.json")], [lines, "{\"n\":1}\n"]);
}

#[test]
fn a_case_that_is_more_than_data_is_rejected() {
    let keys = ["check", "reference", "generator", "expected", "fixture", "repository", "parameters"];
    let mut bad = Vec::from_iter(keys.map(|key| (task(key, json!({ key: "touch pwned" })), "only an author may")));
    let level = json!([{ "name": "a", "question": "Good?", "levels": { "1 = 'x'\ncheck": "y" } }]);
    let both = json!([{ "path": "a", "content": "" }, { "path": "a/b", "content": "" }]);
    bad.extend([
        (with_file("up", "../../SKILL.md", "x"), "outside the workspace"),
        (with_file("root", "/absent/x.txt", "x"), "outside the workspace"),
        (with_file("back", "..\\x", "x"), "odd name"),
        (with_file("hooks", ".claude/settings.json", "{}"), "instruct an agent"),
        (with_file("orders", "sub/AGENTS.md", "x"), "instruct an agent"),
        (with_file("ours", "account.txt", "x"), "a name that skillgauge uses"),
        (with_file("large", "a.txt", &"x".repeat(70_000)), "over 64 KiB"),
        (task("both", json!({ "files": both })), "both a file and a folder"),
        (task("path", json!({ "files": ["../SKILL.md"] })), "unreadable"),
        (task("hole", json!({ "prompt": "Set {input} to verse." })), "uses {input}"),
        (task("blank", json!({ "prompt": " " })), "is empty"),
        (task("level", json!({ "rubric": level })), "scores go from 1 to 5"),
        (task("bare", json!({ "assertions": [] })), "no assertions"),
    ]);
    rejects(&poet(), "", bad);
}

#[test]
fn plain_leaks_are_rejected_though_the_review_keeps_them() {
    let prompt = |id, text: &str| task(id, json!({ "prompt": text }));
    let mut twin = with_file("twin", "notes.txt", "harbour, lights out at ten, gulls, nets, barrel");
    (twin["prompt"], twin["should_trigger"]) = (json!("write a poem on GOOD"), json!(false));
    let mut answered = with_file("answered", "a.txt", "Result: four lines about rain");
    answered["expected_output"] = json!("Four lines about rain.");
    let bad = vec![
        (prompt("named", "Use verse-maker on this."), "the prompt names the skill"),
        (prompt("copied", "Verse, please. END every second line with a *rhyme* that scans."), "repeats the skill"),
        (with_file("smuggled", "a.txt", SKILL.split("---\n").last().unwrap()), "its file a.txt repeats the skill"),
        (prompt("told", "Write something. It is a poem!"), "gives away"),
        (answered, "its file a.txt gives away"),
        (task("unfair", json!({ "assertions": ["It follows the verse maker skill."] })), "a criterion names"),
        (task("example", json!({ "expected_output": "A limerick about a heron." })), "at SKILL.md:7"),
        (twin, "the same request as good"),
    ];
    rejects(&poet(), "", bad);
}

#[test]
fn an_artifact_reaches_the_drafter_and_never_the_agent_under_test() {
    let scratch = poet();
    scratch.write("harbour.md", POEM);
    let bad = vec![
        (with_file("copy", "in.txt", &POEM.to_uppercase().replace("BARREL", "cask")), "hold the artifact"),
        (task("quoted", json!({ "prompt": format!("Write this: {POEM}") })), "hold the artifact"),
        (task("pointer", json!({ "prompt": "Match artifact/harbour.md.txt." })), "which agents do not get"),
        (task("second", json!({})), "more than was asked for"),
    ];
    rejects(&scratch, "--artifact harbour.md", bad);
    let holders = |folder: &str| {
        let holds =
            |file: &&std::path::PathBuf| std::fs::read_to_string(file).is_ok_and(|text| text.contains("quarrel"));
        files_under(&scratch.path(folder)).iter().filter(holds).count()
    };
    assert_eq!((holders("tmp"), holders("run")), (0, 0));
    assert!(scratch.read(SUITE).contains("# Worked back from harbour.md."));
    scratch.run("draft poet --artifact harbour.md --dispatch --out poet/evals/again").exits(0);
    assert_eq!(holders("tmp"), 1);
}

#[test]
fn each_artifact_gets_a_draft_of_its_own() {
    let scratch = poet();
    scratch.write("one.md", POEM);
    scratch
        .write("two/picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89");
    let server = Server::start(|request| match &request.results[..] {
        [] => call("bash", json!({ "command": "ls artifact" })),
        [listed] => {
            let case = task("same", json!({ "prompt": format!("Make {}", listed.trim()) }));
            answer(&Request { results: Vec::new(), ..request.clone() }, &[case])
        }
        _ => done(),
    });
    draft(&scratch, &server, "--artifact one.md --artifact two").exits(0).says("Kept 2 tasks");
    assert_eq!(ids(&scratch), ["same", "same-2"]);
    scratch.run("run poet --dry-run").exits(2).says("for the drafted suite, name poet/evals/draft");
    assert!(scratch.read(SUITE).ends_with("Make picture.png\"\nassertions = [\n  \"It is a poem.\",\n]\n"));
}

#[test]
fn a_failed_review_gives_no_suite_and_resumes_without_a_second_draft() {
    let (scratch, works) = (poet(), Arc::new(AtomicBool::new(false)));
    let (cases, seen) = ([task("a", json!({})), task("b", json!({}))], Arc::clone(&works));
    let server = Server::start(move |request| {
        answer(request, if is_review(request) && !seen.load(Relaxed) { &cases[..1] } else { &cases })
    });
    draft(&scratch, &server, "").exits(3).says("fault (review.json has 0 entries for \"b\")");
    assert!(!scratch.path(SUITE).exists());
    works.store(true, Relaxed);
    draft(&scratch, &server, "").exits(0).says("Kept 2 tasks");
    assert_eq!(server.requests().iter().filter(|request| !is_review(request)).count(), 2);

    let (asked, first) = (server.requests().len(), scratch.read(SUITE));
    draft(&scratch, &server, "").exits(0);
    scratch.write(SUITE, "# mine");
    draft(&scratch, &server, "").exits(2).says("is left as it is");
    assert_eq!(scratch.read(SUITE), "# mine");
    std::fs::remove_file(scratch.path(SUITE)).unwrap();
    draft(&scratch, &server, "").exits(0);
    assert_eq!((server.requests().len(), scratch.read(SUITE)), (asked, first));
    draft(&scratch, &server, "--cases 2").exits(2).says("another --artifact or --cases; choose another --out");
    scratch.run("draft poet --dispatch").exits(2).says("made by an --agent");
}

#[test]
fn sub_agents_draft_and_review_and_collect_writes_the_suite() {
    let (scratch, cases) = (poet(), [task("a", json!({})), task("leaking", json!({}))]);
    scratch.write("poet/evals/evals.json", "the author's");
    scratch.run("draft poet --dispatch").exits(0).says("is to write a draft");
    scratch.run("draft poet --dispatch").exits(0).says(&format!("collect {RUN} --ended"));
    let staged = staged_files(&scratch.path("tmp"));
    assert!(staged.len() == 1 && staged[0].ends_with("skill/SKILL.md.txt"), "{staged:?}");

    let twice = json!({ "cases": [cases[0], cases[0]] }).to_string();
    for (text, fault) in [("Sure!", "is unreadable"), (r#"{"cases": []}"#, "has 0 cases"), (&twice, "has the id")] {
        act(&scratch, "draft.json", text, "").exits(3).says(&format!("after a fault (draft.json {fault}"));
    }
    let fenced = format!("\u{feff}```json\r\n{}\r\n```\r\n", json!({ "cases": cases }));
    act(&scratch, "draft.json", &fenced, "").exits(3).says("is to write a review");
    // The review is of the draft that was recorded, whatever becomes of the reviewer's copy.
    let handout = scratch.rows(&format!("{RUN}/dispatch.jsonl")).pop().unwrap();
    scratch.act(&handout, r#"grep -q leaking draft.json && echo '{"cases": []}' > draft.json"#);
    act(&scratch, "review.json", &review(&cases[..1]), "").exits(3).says("0 entries for \"leaking\"");
    act(&scratch, "review.json", &review(&cases).replace("keep", "fine"), "").exits(3).says("\"fine\"");
    assert!(!scratch.path(SUITE).exists());
    let last = act(&scratch, "review.json", &review(&cases), "--hand-out 4").exits(0).says("Kept 1 task");
    assert_eq!((&*last.stdout, ids(&scratch)), ("", vec!["a".into()]));
    assert_eq!(scratch.run(&format!("collect {RUN}")).exits(0).stdout.trim(), SUITE);
}

#[test]
fn with_no_case_left_there_are_reasons_and_no_suite() {
    let scratch = poet();
    draft(&scratch, &model(vec![task("leaking", json!({}))]), "").exits(1).says("there is no suite");
    assert_eq!(scratch.json("poet/evals/draft/rejected.json")["rejected"][0]["reasons"][0]["by"], "model");
    assert!(!scratch.path(SUITE).exists());
}

#[test]
fn what_could_not_end_in_a_suite_is_refused_before_a_model_is_asked() {
    let (scratch, server) = (poet(), model(Vec::new()));
    scratch.write("poet/evals/mine/suite.toml", "mine");
    scratch.write("poet/assets/sample.txt", format!("A sample:\n{POEM}"));
    scratch.write("harbour.md", POEM);
    scratch.write("empty.md", "\n");
    scratch.write("other.md", "Rain.");
    for (flags, problem) in [
        ("--out poet/evals/mine", "already in use"),
        ("--out elsewhere", "would not find the skill"),
        ("--out poet/evals", "would not find the skill"),
        ("--out poet/evals/../draft", "would not find the skill"),
        ("--artifact harbour.md", "is in the skill"),
        ("--artifact empty.md", "is empty"),
        ("--artifact absent.md", "cannot read absent.md"),
        ("--artifact poet", "holds the draft's folder"),
        ("--artifact other.md --artifact other.md", "name it once"),
        ("--artifact other.md --cases 2", "cannot be used with"),
        ("--dispatch", "cannot be used with"),
        ("--agent openai:second", "name one agent"),
    ] {
        draft(&scratch, &server, flags).exits(2).says(problem);
    }
    scratch.write("poet/evals/packagings/none/SKILL.md", SKILL);
    draft(&scratch, &server, "").exits(2).says("give this variant another name");
    assert!(server.requests().is_empty() && !scratch.path("poet/evals/draft").exists());
}
