//! `pack --agent` and `eval --packagings`, with a scripted writer and a scripted clerk.

use serde_json::{Value, json};

use super::Author;
use crate::server::{Reply, Request, Server, call, done};
use crate::support::{Ran, Scratch};

const PAGE: &str =
    "---\nname: doubler\ndescription: Doubles numbers.\n---\n# Doubler\n\nRun `python3 scripts/double.py NUMBER`.\n";
const PROSE: &str = "---\ndescription: Something else.\n---\n# Doubler\n\nMultiply the number by two.\n";

fn is_for_the_writer(request: &Request) -> bool {
    request.text.contains("page.md")
}

fn write(request: &Request, page: &str) -> Reply {
    if request.results.is_empty() { call("write_file", json!({"path": "page.md", "content": page})) } else { done() }
}

/// It is right with a skill that `works`, and takes `turns` more with it.
fn clerk(works: fn(&str) -> bool, turns: fn(&str) -> usize) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| match request.results.first() {
        _ if is_for_the_writer(request) => write(request, PROSE),
        None if request.text.contains("<name>doubler</name>") => call("load_skill", json!({"name": "doubler"})),
        Some(skill) if request.results.len() <= turns(skill) => call("bash", json!({"command": "true"})),
        Some(skill) if works(skill) => Reply::Say("Doubled.".into()),
        _ => Reply::Say("No idea.".into()),
    }
}

fn is_prose(skill: &str) -> bool {
    skill.contains("Multiply")
}

fn is_inline(skill: &str) -> bool {
    skill.contains("sys.argv")
}

fn doubler(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Author {
    let scratch = Scratch::new();
    scratch.write("doubler/SKILL.md", PAGE);
    scratch.write("doubler/scripts/double.py", "import sys\nprint(2 * int(sys.argv[1]))\n");
    let case = |number| {
        format!(
            "[[case]]\nprompt = 'Double {number}.'\nassertions = [{{ type = 'contains', value = 'Doubled' }}]\nbench = 'python3 scripts/double.py {number}'\n"
        )
    };
    scratch.write("doubler/evals/suite.toml", (1..=4).map(case).collect::<String>());
    Author { scratch, server: Server::start(script) }
}

fn eval(author: &Author) -> Ran {
    author.command("eval doubler --packagings --out out")
}

fn choice(author: &Author) -> Value {
    author.scratch.run("report out --format json").json()["choices"][0].clone()
}

fn pages_asked_for(author: &Author) -> usize {
    author.server.requests().iter().filter(|request| is_for_the_writer(request) && request.results.is_empty()).count()
}

#[test]
fn a_model_writes_doc_only_once_and_it_is_marked() {
    let author = doubler(|request| write(request, PROSE));
    author.scratch.write("doubler/references/tips.md", "See double.py.\n");
    author.scratch.write("doubler/references/other.md", "No program here.\n");
    author.command("pack doubler").exits(0).says("doc-only wrote").says("(model-written by openai:scripted");
    let folder = "doubler/evals/packagings/doc-only/doubler";
    let page = author.scratch.read(&format!("{folder}/SKILL.md"));
    assert_eq!(page, PAGE.replace("Run `python3 scripts/double.py NUMBER`.", "Multiply the number by two."));
    assert!(!author.scratch.path(&format!("{folder}/scripts")).exists());
    assert!(author.scratch.read(&format!("{folder}/references/tips.md")).contains("Multiply"));
    assert_eq!(author.scratch.read(&format!("{folder}/references/other.md")), "No program here.\n");

    author.command("pack doubler").exits(0).says("doc-only up to date");
    author.scratch.run("pack doubler").exits(0).says("doc-only up to date").says("model-written");
    assert_eq!(pages_asked_for(&author), 2);

    author.scratch.write("doubler/scripts/double.py", "import sys\nprint(3 * int(sys.argv[1]))\n");
    author
        .scratch
        .run("run doubler --dry-run")
        .exits(0)
        .says("the packagings for doc-only, inline-code, script are not");
    author.command("pack doubler").exits(2).says("--force");
    assert_eq!(pages_asked_for(&author), 2, "a refusal costs nothing");
    author.command("pack doubler --force").exits(0).says("doc-only wrote");
    author
        .scratch
        .write(&format!("{folder}.model-written.json"), r#"{"format_version":2,"model_written_by":"x","source":""}"#);
    author.scratch.run("pack doubler").exits(2).says("a newer skillgauge wrote this");
}

#[test]
fn a_page_with_leftover_code_is_never_a_packaging() {
    let author = doubler(|request| write(request, "Do this:\n\n```python\nprint(2 * n)\n```\n"));
    author
        .command("pack doubler")
        .exits(3)
        .says("doc-only not made: for SKILL.md, page.md has new code")
        .says("script wrote");
    assert!(!author.scratch.path("doubler/evals/packagings/doc-only").exists());
}

#[test]
fn the_cheapest_that_is_not_shown_worse_is_chosen() {
    // Prose is the cheapest, and is wrong. Inline code is right, and takes longer than the script.
    let turns = |skill: &str| if is_prose(skill) { 0 } else { 1 + 3 * usize::from(is_inline(skill)) };
    let author = doubler(clerk(|skill| !is_prose(skill), turns));
    let ran =
        eval(&author).exits(0).says("doubler: Ship script, provisionally. Of the 2 that are not shown to be worse");
    let ran = ran.says("corrected for 3 comparisons").says("doc-only (model-written) 0% -100");
    assert!(ran.stderr.contains("standard  survives"), "{}", ran.stderr);
    assert!(!author.scratch.path("doubler/evals/packagings").exists(), "the skill's folder is left alone");

    let choice = choice(&author);
    assert_eq!((&choice["ship"], &choice["cost"]), (&json!("script"), &json!("tokens")));
    let loss = choice["largest_loss"].as_f64().unwrap();
    assert!(loss > 0.15 && loss < 0.5, "{loss}");
    ran.says(&format!("The largest loss that the data still allows is {} points", (loss * 100.0).ceil()));

    let requests = author.server.requests().len();
    eval(&author).exits(0).says("Ship script");
    assert_eq!(author.server.requests().len(), requests, "the same command runs nothing again");
    author.command("eval doubler --packagings --out out --lift-margin 40").exits(0).says("doubler: Ship script. Of");
}

#[test]
fn prose_that_does_as_well_for_less_is_chosen_and_its_origin_is_said() {
    let author = doubler(clerk(|_| true, |skill| usize::from(!is_prose(skill))));
    eval(&author).exits(0).says("Ship doc-only").says("A model wrote it");
}

#[test]
fn a_packaging_that_always_failed_is_not_shipped_for_want_of_trials() {
    let author = doubler(clerk(|skill| !is_prose(skill), |skill| usize::from(!is_prose(skill))));
    author.command("eval doubler --packagings --out out --trials 1").exits(0).says("It is too early to choose.");
    let choice = choice(&author);
    assert_eq!((&choice["chosen"], &choice["ship"]), (&json!("doc-only"), &json!(null)));
}

#[test]
fn nothing_is_chosen_from_trials_that_all_failed_or_have_not_been_run() {
    let author = doubler(clerk(|_| false, |_| 0));
    author.command("eval doubler --packagings --out out --trials 1").exits(0).says("Ship none.").says("scored nothing");

    let author = doubler(clerk(|_| true, |_| 0));
    author.command("eval doubler --packagings --out out --trials 1").exits(0).says("doubler: Ship");
    let stopped = author.command("eval doubler --packagings --out out --trials 2 --jobs 1 --max-tokens 1");
    stopped.exits(3).says("some trials have no score yet").says("scored from 50% to 100%");
}

#[test]
fn nothing_is_chosen_without_the_prose_or_among_stale_packagings() {
    let author = doubler(|request| write(request, PAGE));
    eval(&author).exits(3).says("doc-only not made").says("--mode can leave it out");

    let author = doubler(clerk(|_| true, |_| 0));
    author.command("pack doubler").exits(0);
    author.scratch.write("doubler/scripts/double.py", "raise SystemExit(1)\n");
    eval(&author).exits(2).says("are not what the skill now gives");
    author.scratch.run("pack doubler").exits(2).says("pass --force and --agent");
}

#[test]
fn nothing_is_to_be_shipped_if_all_do_worse_than_no_skill() {
    let spoilt = clerk(|_| false, |_| 0);
    let has_no_skill = |request: &Request| !request.text.contains("<name>") && !is_for_the_writer(request);
    let author =
        doubler(move |request| if has_no_skill(request) { Reply::Say("Doubled.".into()) } else { spoilt(request) });
    eval(&author).exits(0).says("Ship none.");
    assert!(choice(&author)["ship"].is_null());
}

#[test]
fn a_skill_with_no_script_has_nothing_to_choose_from() {
    let author = doubler(|_| done());
    author.scratch.write("doubler/SKILL.md", "---\nname: doubler\ndescription: Doubles.\n---\nMultiply by two.\n");
    std::fs::remove_dir_all(author.scratch.path("doubler/scripts")).unwrap();
    eval(&author).exits(2).says("script not made: the skill has no script").says("there are not two packagings");
    assert!(author.server.requests().is_empty());
}
