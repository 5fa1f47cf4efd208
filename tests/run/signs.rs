//! A judged run with a baseline, failed assertions and artifacts, which several tests look at. Its agent and its judge
//! are scripts.

use serde_json::{Value, json};

use crate::harness::{Harness, bash};
use crate::server::{Reply, Request, call, done};
use crate::support::{Ran, Scratch};

pub const SUITE: &str = r#"
[[case]]
id = "bakery"
prompt = "Make a sign for the bakery."
assertions = ["It gives the hours.", "It has a heading."]
rubric = [{ name = "looks", question = "Does it look good?" }]

[[case]]
id = "chat"
prompt = "Tell me about signs."

[[case]]
id = "sums"
prompt = "What is 2 and 2?"
should_trigger = false
"#;

/// It would show in the report's title, were it ever to run there.
const SCRIPT: &str = "<script>top.document.title = `ran`; document.write(`Drawn by a script`)</script>";

/// Work that has the hours gets every point, and wins its pairs. The rest has a heading, and gets a 2.
const JUDGE: &str = r#"python3 - <<'END'
import json, pathlib
def is_good(folder): return "hours" in pathlib.Path(folder, "reply.txt").read_text()
answers = []
for one in json.load(open("questions.json"))["questions"]:
    if one["kind"] == "preference":
        a, b = is_good("answer/A"), is_good("answer/B")
        verdict, evidence = "tie" if a == b else "A" if a else "B", [{"file": f"answer/{side}/reply.txt"} for side in "AB"]
    elif one["kind"] == "rubric":
        verdict, evidence = 5 if is_good("answer") else 2, [{"file": "answer/rendered/sign.html/phone.png"}]
    elif one["id"] == "q1":
        verdict, evidence = is_good("answer"), [{"file": "answer/files/NOTES.md.txt", "quote": "Opening  times"}]
    else:
        verdict, evidence = True, [{"file": "answer/files/sign.html", "quote": "Bakery Drawn by a script"}]
    answers.append({"id": one["id"], "verdict": verdict, "reason": "So <b>it</b> seems to me.", "evidence": evidence})
pathlib.Path("verdict.json").write_text(json.dumps({"answers": answers}))
END"#;

pub fn script(request: &Request) -> Reply {
    if request.text.contains("verdict.json") {
        return if request.results.is_empty() { bash(JUDGE) } else { done() };
    }
    let has_skill = request.text.contains("sign-writer");
    let (times, reply) = if has_skill { ("7 to 3", "It has the hours.") } else { ("to be decided", "Here it is.") };
    let make =
        format!("echo '<h1>Bakery</h1>{SCRIPT}' > sign.html\necho \"Opening times: {times}, in $PWD\" > NOTES.md");
    match request.results.len() {
        _ if !request.text.contains("bakery") => Reply::Say("Words.".into()),
        0 if has_skill => call("load_skill", json!({ "name": "sign-writer" })),
        made if made == usize::from(has_skill) => bash(&make),
        _ => Reply::Say(reply.into()),
    }
}

pub fn skill(suite: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("sign-writer/SKILL.md", "---\nname: sign-writer\ndescription: Makes signs.\n---\nGive the hours.\n");
    scratch.write("sign-writer/evals/suite.toml", suite);
    scratch
}

pub fn judge(harness: &Harness, flags: &str) -> Ran {
    harness.scratch.run(&format!("judge run --agent openai:judge --base-url {} {flags}", harness.server.url))
}

/// `None` if Chromium is not installed.
pub fn judged(trials: usize, flags: &str) -> Option<Harness> {
    crate::support::tool("chromium")?;
    let harness = Harness::in_scratch(skill(SUITE), script);
    harness.run_suite("sign-writer", &format!("--trials {trials}")).exits(0);
    judge(&harness, flags).exits(0);
    Some(harness)
}

pub fn report(scratch: &Scratch) -> Value {
    scratch.run("report run --format json").json()
}

/// The text of the report's warning with this code.
pub fn warning(scratch: &Scratch, code: &str) -> Option<String> {
    let report = report(scratch);
    let found = report["warnings"].as_array().unwrap().iter().find(|warning| warning["code"] == code)?;
    Some(found["text"].as_str().unwrap().into())
}
