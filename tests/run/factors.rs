use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use skillgauge::internal::experiment::skills::markdown::code_blocks;
use skillgauge::{Operation, reference};

use crate::harness::{Harness, answer, bash};
use crate::server::{Reply, Request, done};
use crate::support::{Ran, Scratch, tool};

fn message(request: &Request, index: usize) -> &str {
    request.json["messages"][index]["content"].as_str().unwrap()
}

fn planned(scratch: &Scratch) -> Vec<Value> {
    scratch.json("run/run.json")["plan"]["trials"].as_array().unwrap().clone()
}

#[test]
fn factors_are_crossed_and_paired_on_the_same_cases() {
    let harness = Harness::new(|_| done());
    let flags = "--agent anthropic:other --mode doc-only,none --prompting default,forced --request plain,goal --batch 1,2 --size 3 --cases 2";
    harness.run("openai", flags).exits(0);
    let mut arms: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for trial in planned(&harness.scratch) {
        let arm = ["agent", "mode", "prompting", "request", "batch"].map(|key| trial[key].to_string()).join(" ");
        arms.entry(arm).or_default().extend(trial["cases"].as_array().unwrap().iter().map(Value::to_string));
    }
    // A baseline has no skill to be forced to use.
    assert_eq!((arms.len(), arms.values().collect::<BTreeSet<_>>().len()), (2 * 3 * 2 * 2, 1));
    let requests = harness.server.requests();
    let count = |text| requests.iter().filter(|request| request.text.contains(text)).count();
    assert_eq!(
        [
            requests.len(),
            count("\"other\""),
            count("Use the toposort-tasks skill"),
            count("one worker"),
            count("input-2.json")
        ],
        [36, 18, 12, 18, 12]
    );
}

#[test]
fn a_batch_is_graded_case_by_case_in_files_or_in_the_conversation() {
    let harness = Harness::new(|request| {
        let inputs = code_blocks(message(request, 1), "json");
        let block =
            |input: &String| format!("```json\n{}```", reference(Operation::Toposort, input.as_bytes()).unwrap());
        match &inputs[..] {
            [first, _, third] => {
                Reply::Say(format!("```\nscratch work\n```\n{}\n```\n[]\n```\n{}", block(first), block(third)))
            }
            _ if request.results.is_empty() => bash(
                "for i in 1 3; do .agents/skills/*/bin/* < input-$i.json > answer-$i.json; done; echo [] > answer-2.json",
            ),
            _ => done(),
        }
    });
    harness.run("openai", "--mode compiled-binary --delivery files,conversation --batch 3 --size 5 --cases 3").exits(0);
    assert_eq!(harness.rows().len(), 2);
    for row in harness.rows() {
        assert_eq!([0, 1, 2].map(|index| &row["cases"][index]["grade"]), ["exact", "wrong", "exact"], "{row}");
    }
    harness.scratch.run("regrade run").exits(0).says("0 trials changed");
}

#[test]
fn paired_trials_see_the_same_library() {
    let harness = Harness::new(|_| done());
    harness.run("openai", "--mode doc-only,compiled-binary --library alone,among-12,near-duplicates,merged").exits(0);
    let catalogs: BTreeSet<_> =
        harness.server.requests().iter().map(|request| message(request, 0).to_owned()).collect();
    assert_eq!(
        catalogs.iter().map(|catalog| catalog.matches("<skill>").count()).collect::<BTreeSet<_>>(),
        [1, 4, 10, 13].into()
    );
    assert!(catalogs.len() == 4 && catalogs.iter().all(|catalog| catalog.contains("<name>toposort-tasks</name>")));
}

#[test]
fn any_folder_of_skills_can_be_the_library() {
    let harness = Harness::new(|_| done());
    harness
        .scratch
        .write("mine/a/SKILL.md", "\u{FEFF}---\r\nname: a\r\ndescription: >\r\n  Folded <b>\r\n  text\r\n---\r\nBody");
    harness.scratch.write("mine/b/skill.md", "---\nname: b\ndescription: Use when: asked\n---\nBody");
    harness.run("openai", "--library among-3 --library-folder mine").exits(2).says("the library's 2 skills");
    harness.run("openai", "--library among-2 --library-folder mine").exits(0);
    let system = message(&harness.server.requests()[0], 0).to_owned();
    assert!(system.contains(">Folded &lt;b&gt; text<") && system.contains(">Use when: asked<"), "{system}");
}

#[test]
fn the_built_in_library_is_made_of_valid_skills() {
    let Some(validator) = tool("agentskills") else { return };
    let scratch = Scratch::new();
    scratch.run("dispatch --mode doc-only --cases 1 --library among-32,near-duplicates,merged --out run").exits(0);
    let folders = scratch
        .rows("run/dispatch.jsonl")
        .into_iter()
        .flat_map(|row| std::fs::read_dir(format!("{}/.agents/skills", row["workspace"].as_str().unwrap())).unwrap());
    let skills: BTreeMap<_, _> = folders.map(Result::unwrap).map(|entry| (entry.file_name(), entry.path())).collect();
    assert_eq!(skills.len(), 32 + 2 * (9 + 3 + 1));
    let check = "import sys, pathlib, skills_ref; sys.exit(sum((skills_ref.validate(pathlib.Path(p)) for p in sys.argv[1:]), []) or 0)";
    Ran::of(scratch.program(validator.with_file_name("python3")).args(["-c", check]).args(skills.values())).exits(0);
}

#[test]
fn negative_requests_have_nothing_to_grade() {
    let harness = Harness::new(answer);
    harness.run("openai", "--negatives --mode doc-only,none").exits(0);
    let negatives: Vec<_> = harness.rows().into_iter().filter(|row| row["negative"] == true).collect();
    assert!(negatives.len() == 4 && negatives.iter().all(|row| row["cases"] == json!([]) && row["mode"] == "doc-only"));
    assert!(harness.server.requests().iter().any(|request| message(request, 1) == "Give one antonym of 'scarce'."));
}

#[test]
fn the_ladder_can_stop_for_an_arm_that_has_broken() {
    let harness = Harness::new(|request| {
        if request.results.is_empty() { bash(".agents/skills/*/bin/* < input.json > answer.json") } else { done() }
    });
    let run =
        || harness.run("openai", "--mode doc-only,compiled-binary --size 4,8,16 --cases 2 --stop-when-broken --jobs 1");
    run().exits(0);
    let sizes = |mode| {
        harness
            .rows()
            .iter()
            .filter(|row| row["mode"] == mode)
            .map(|row| row["size"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!((sizes("doc-only"), sizes("compiled-binary")), (vec![4, 4], vec![4, 4, 8, 8, 16, 16]));
    run().exits(0).says("Running 0 of 12");
}

#[test]
fn every_built_in_suite_can_be_run_or_dispatched() {
    for (suite, trials) in [("quick", 20), ("upstream", 120), ("ladder", 320), ("discovery", 160)] {
        let scratch = Scratch::new();
        scratch.run(&format!("run {suite} --agent openai:m --dry-run")).exits(0).says(&format!("{trials} trials"));
        scratch.run(&format!("dispatch {suite} --dry-run")).exits(0).says(&format!("{trials} trials"));
    }
}

#[test]
fn a_dispatched_conversation_is_graded_from_the_reply() {
    let scratch = Harness::new(answer).scratch;
    scratch.run("dispatch upstream --operation toposort --mode doc-only --dataset cases.jsonl --out run").exits(0);
    let handed = &scratch.rows("run/dispatch.jsonl")[0];
    assert!(
        ["Do not write or run any program", "{\"id\":1,\"deps\":[2]}"]
            .iter()
            .all(|text| handed["prompt"].as_str().unwrap().contains(text))
    );
    let ended = format!("collect run --ended {}", handed["trial"]);
    scratch.run(&ended).exits(2).says("--reply");
    scratch.write("reply.md", "Here:\r\n```json\r\n[\"2\",\"1\"]\r\n```\r\nI ran:\n```sh\nls\n```");
    scratch.run(&format!("{ended} --reply reply.md")).exits(0).says("1/1");
}
