//! What an author's edits and leftovers between two runs must not do.

use skillgauge::internal::report::Format;

use crate::support::{Scratch, staged_files};
use crate::ungraded::with_suite;

const SECRET: &str = "quatorzain";

fn cases(count: usize, rest: &str) -> String {
    (0..count).map(|index| format!("[[case]]\nid = 'c{index}'\nprompt = 'Name form {index}.'\n{rest}\n")).collect()
}

/// Makes a run in which every trial gives `answer`.
fn answered(scratch: &Scratch, out: &str, answer: &str) {
    scratch.run(&format!("dispatch poet --mode skill --out {out}")).exits(0);
    for handout in scratch.rows(&format!("{out}/dispatch.jsonl")) {
        scratch.act(&handout, &format!("printf {answer} > answer.json"));
        scratch.run(&format!("collect {out} --ended {}", handout["trial"]));
    }
}

#[test]
fn two_versions_of_a_skill_are_compared_and_never_pooled() {
    let scratch = with_suite(&cases(5, "expected = 'ode'"));
    answered(&scratch, "old", "ode");
    answered(&scratch, "again", "ode");
    scratch.write("poet/SKILL.md", scratch.read("poet/SKILL.md") + "Never an ode.\n");
    answered(&scratch, "new", "lay");
    scratch.run("report old again").exits(0).says("10/10");
    scratch.run("report old again new").exits(2).says("old and new gave poet different skills in the mode skill");
    scratch.run("compare old new").exits(1);
}

#[test]
fn a_changed_answer_cannot_hide_a_regression() {
    let scratch = with_suite(&cases(5, "expected = 'ode'"));
    answered(&scratch, "old", "ode");
    scratch.run("compare old old").exits(0);
    scratch.write("poet/evals/suite.toml", cases(5, "expected = 'lay'"));
    answered(&scratch, "new", "lay");
    scratch.run("compare old new").exits(3).says("5 cases (such as").says("different expected answers or checks");
    let report = scratch.run("report old new").exits(0).says("different expected answers or checks, which are pooled");
    assert!(!report.stdout.contains("criteria"));
}

#[test]
fn changed_criteria_are_named_where_runs_are_pooled() {
    let scratch = with_suite(&cases(1, "assertions = ['It rhymes.']"));
    answered(&scratch, "old", "ode");
    scratch.write("poet/evals/suite.toml", cases(1, "assertions = ['It has words.']"));
    answered(&scratch, "new", "ode");
    let report = scratch.run("report old new").exits(0).says("1 case (\"c0\") different criteria");
    assert!(!report.stdout.contains("different expected"));
}

#[test]
fn no_saved_run_or_report_reaches_a_workspace() {
    let scratch = with_suite(&cases(1, &format!("expected = '{SECRET}'\nfixture = 'project'\nfiles = ['more']")));
    let quote = "# Which packaging to ship\n\nIt must pass at its lower bound; costs within 10% are a tie.\n";
    let folders = ["poet", "poet/evals/project", "poet/evals/more"];
    folders.iter().for_each(|folder| scratch.write(&format!("{folder}/notes.md"), quote));
    for folder in folders {
        answered(&scratch, &format!("{folder}/saved"), "ode");
        for format in Format::ALL {
            scratch.run(&format!("report {folder}/saved --format {format} --out {folder}/figures.{format}")).exits(0);
        }
    }
    assert!(scratch.read("poet/figures.html").contains(SECRET));
    scratch.run("dispatch poet --mode skill --out run").exits(0);
    let mut files = staged_files(scratch.rows("run/dispatch.jsonl")[0]["workspace"].as_str().unwrap().as_ref());
    files.retain(|path| !path.ends_with("SKILL.md"));
    assert!(files.len() == 3 && files.iter().all(|path| path.ends_with("notes.md")), "{files:?}");
}

#[test]
fn a_library_may_not_hold_the_skill_in_a_folder_of_another_name() {
    let scratch = with_suite(&format!("libraries = ['among-1']\nlibrary_folder = 'others'\n{}", cases(1, "")));
    let dispatch = |out: &str| scratch.run(&format!("dispatch poet --out {out}"));
    scratch.write("poet/evals/others/old/SKILL.md", scratch.read("poet/SKILL.md"));
    dispatch("refused").exits(2).says("a second packaging of a measured skill");
    scratch.write("poet/evals/others/old/SKILL.md", "---\nname: cook\ndescription: Cooks.\n---\nStir.\n");
    dispatch("run").exits(0);
}

#[test]
fn removing_a_case_cannot_hide_a_regression() {
    let scratch = with_suite(&cases(7, "expected = 'ode'"));
    answered(&scratch, "old", "ode");
    scratch.write("poet/evals/suite.toml", cases(6, "expected = 'ode'"));
    answered(&scratch, "new", "ode");
    scratch.run("compare old new").exits(3).says("the new run has no score for 1 case (\"c6\")");
    scratch.run("compare new old").exits(0);
}

#[test]
fn a_copy_of_the_suite_stays_out_of_the_workspace() {
    let scratch = with_suite(&cases(1, "expected = 'ode'"));
    scratch.write("poet/evals.bak/suite.toml", scratch.read("poet/evals/suite.toml"));
    scratch.write("poet/evals-guide/notes.md", "How to write evals.\n");
    scratch.run("dispatch poet --mode skill --out run").exits(0);
    let files = staged_files(scratch.rows("run/dispatch.jsonl")[0]["workspace"].as_str().unwrap().as_ref());
    let has = |name: &str| files.iter().any(|path| path.ends_with(name));
    assert!(has("evals-guide/notes.md") && !has("suite.toml"), "{files:?}");
}
