//! The tutorial's commands work as they are printed.

use std::path::Path;

use crate::support::{Ran, SKILLGAUGE, Scratch, project};

#[test]
fn every_block_that_needs_no_model_runs() {
    let page = std::fs::read_to_string(project("docs/tutorial.md")).unwrap();
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let script: String = blocks.filter(|block| !block.contains("MODEL")).collect();
    let path = format!("{}:{}", Path::new(SKILLGAUGE).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let scratch = Scratch::new();
    Ran::of(scratch.program("sh").args(["-ec", &script]).env("PATH", path)).exits(0).says("word-count script 3/3");

    let handouts = scratch.rows("outputs/by-sub-agents/dispatch.jsonl");
    for handout in handouts.iter().filter(|handout| handout["mode"] == "script") {
        scratch.act(handout, "python3 .agents/skills/word-count/scripts/*.py < text.txt > counts.txt");
    }
    scratch.run("collect outputs/by-sub-agents").exits(3).says("500 script 2/2").says("6 of 9 trials pending");
}
