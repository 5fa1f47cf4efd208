use std::os::unix::fs::symlink;

use crate::author::{SKILL, SUITE, author};
use crate::support::{Ran, Scratch, tool};

#[test]
fn no_path_leaves_the_skill() {
    let scratch = author();
    scratch.write("outside/private.txt", "private");
    scratch.write("outside/SKILL.md", SKILL);
    scratch.write("adder/evals/leaky/a.txt", "");
    symlink(scratch.path("outside"), scratch.path("adder/evals/link")).unwrap();
    symlink(scratch.path("outside/private.txt"), scratch.path("adder/evals/leaky/b.txt")).unwrap();
    for path in ["../../outside", "../outside", "link", scratch.path("outside").to_str().unwrap()] {
        let in_case = ["fixture", "files", "check_files", "solution", "repository"]
            .map(|key| format!("[[case]]|{key} = '{path}'|prompt = 'a'|check = 'false'|{}", commit_for(key)));
        let at_top = ["skills", "library_folder", "contract"].map(|key| format!("|{key} = '{path}'"));
        let dataset = format!("|datasets = ['{path}/private.txt']");
        let texts = in_case.iter().chain(&at_top).chain([&dataset]);
        scratch.refuses(SUITE, &texts.map(|text| (text.as_str(), 2, "leaves the skill's folder")).collect::<Vec<_>>());
    }
    scratch.refuses(
        SUITE,
        &[
            ("[[case]]|prompt = 'a'|fixture = 'leaky'", 3, "b.txt is a link that leads out"),
            ("|library_folder = '.'", 2, "a link out of"),
            ("[[case]]|prompt = 'a'|fixture = 'absent'", 3, "mend the path"),
            ("[[case]]|prompt = 'a'|fixture = 'leaky/a.txt'", 3, "give a folder"),
            ("[[case]]|prompt = 'a'|files = [{ path = '../a', content = '' }]", 3, "leaves the workspace"),
        ],
    );
    std::fs::create_dir_all(scratch.path("adder/evals/packagings/script")).unwrap();
    symlink(scratch.path("outside"), scratch.path("adder/evals/packagings/script/adder")).unwrap();
    scratch.refuses(SUITE, &[("[[case]]|prompt = 'a'", 1, "copy the skill in")]);

    scratch.write("ours/suite.toml", "datasets = ['../outside/private.txt']");
    scratch.run("dispatch ours").exits(2).says("suite.toml:1").says("leaves the suite's folder");
}

fn commit_for(key: &str) -> String {
    if key == "repository" { format!("commit = '{}'", "a".repeat(40)) } else { String::new() }
}

#[test]
fn a_file_that_is_found_is_kept_within_the_skill_too() {
    let scratch = author();
    scratch.write("outside.json", r#"[{"query": "a", "should_trigger": true}]"#);
    std::fs::create_dir(scratch.path("adder/evals")).unwrap();
    symlink(scratch.path("outside.json"), scratch.path("adder/evals/evals.json")).unwrap();
    scratch.run("dispatch adder").exits(2).says("leaves the skill's folder");
}

#[test]
fn agents_are_given_no_answers() {
    let scratch = author();
    for path in
        ["app/tests/right.txt", "answered/answer.json", "fed/input.json", "ours/.agents/a", "old/a.txt", "../tests/a"]
    {
        scratch.write(&format!("adder/evals/{path}"), path);
    }
    scratch.write("adder/evals/new/a.txt", "");
    std::fs::create_dir(scratch.path("adder/evals/empty")).unwrap();
    scratch.refuses(
        SUITE,
        &[
            ("[[case]]|prompt = 'a'|files = ['suite.toml']", 3, "would show agents the suite"),
            ("[[case]]|prompt = 'a'|fixture = 'app'|check = 'false'|check_files = 'app/tests'", 3, "`check_files`"),
            ("[[case]]|prompt = 'a'|fixture = 'app'|check = 'false'|solution = 'app'", 3, "`solution`"),
            ("[[case]]|prompt = 'a'|check = 'false'|check_files = '../tests'", 1, "the skill would show agents"),
            ("[[case]]|prompt = 'a'|check = 'false'|check_files = 'empty'", 4, "empty folder"),
            ("[[case]]|prompt = 'a'|fixture = 'answered'|expected = 1", 1, "which the agent is to write"),
            ("[[case]]|prompt = 'a'|fixture = 'fed'|input = 1", 1, "another `input_file`"),
            ("[[case]]|prompt = 'a'|fixture = 'ours'", 3, "skillgauge uses"),
            ("[[case]]|prompt = 'a'|fixture = 'old'|files = ['new/a.txt']", 4, "two files at a.txt"),
            ("[[case]]|prompt = 'a'|fixture = 'app'|files = [{ path = 'tests', content = '' }]", 3, "both a file and"),
        ],
    );
    std::fs::remove_dir_all(scratch.path("adder/evals")).unwrap();
    scratch.run("dispatch adder").exits(2).says("`skillgauge init adder`");
    scratch.run("dispatch tmp").exits(2).says("neither a SKILL.md nor a suite.toml");
    scratch.write("adder/suite.toml", "skills = '.'\n[[case]]\nprompt = 'a'");
    scratch.run("dispatch adder").exits(2).says("move it to adder/evals/suite.toml");
    scratch.run("dispatch adder/suite.toml").exits(2).says("the skill would show agents the suite");
}

#[test]
fn a_run_saved_within_the_skill_is_no_part_of_it() {
    let scratch = author();
    scratch.write(SUITE, "[[case]]\nid = 'a'\nprompt = 'Count.'\nexpected = 42");
    scratch.write("adder/assets/run.json", "{}");
    Ran::of(scratch.command("dispatch .").current_dir(scratch.path("adder"))).exits(0);
    assert!(scratch.path("adder/outputs").exists());
    let files = scratch.stage("adder").files("a", "skill");
    assert_eq!(files, ".agents/skills/adder/SKILL.md .agents/skills/adder/assets/run.json");
}

fn git(scratch: &Scratch, line: &str) -> String {
    let mut command = scratch.program("git");
    command.args(["-C", "adder/evals/origin", "-c", "user.name=test", "-c", "user.email=test@example.com"]);
    Ran::of(command.env("GIT_CONFIG_GLOBAL", "/dev/null").args(line.split(' '))).exits(0).stdout.trim().into()
}

#[test]
fn a_repository_gives_the_files_of_its_commit_and_no_history() {
    if tool("git").is_none() {
        return;
    }
    let scratch = author();
    scratch.write("adder/evals/origin/src/a.py", "broken\n");
    scratch.write("adder/evals/origin/.agents/skills/other/SKILL.md", "");
    scratch.write("adder/evals/extra/notes.txt", "");
    // A run that was committed holds answers.
    scratch.run("dispatch --operation toposort --mode doc-only --size 4 --out adder/evals/origin/saved").exits(0);
    for line in ["init -q", "add .", "commit -qm one"] {
        git(&scratch, line);
    }
    let commit = git(&scratch, "rev-parse HEAD");
    scratch.write("adder/evals/origin/src/a.py", "fixed\n");
    git(&scratch, "commit -qam two");
    git(&scratch, "bundle create -q ../origin.bundle --all");
    let suite = |repository: &str, commit: &str| {
        format!(
            "[[case]]\nid = 'a'\nrepository = '{repository}'\ncommit = '{commit}'\nprompt = 'Fix.'\nfixture = 'extra'"
        )
    };
    for repository in ["origin", "origin.bundle"] {
        scratch.write(SUITE, suite(repository, &commit));
        let staged = scratch.stage("adder");
        assert_eq!(staged.files("a", "none"), "notes.txt src/a.py");
        assert_eq!(staged.read("a", "none", "src/a.py"), "broken\n");
    }
    let absent = "b".repeat(40);
    scratch.write(SUITE, suite("origin", &absent));
    scratch.run("dispatch adder --dry-run").exits(0).says("git fetch").says(&absent);
    scratch.refuses(
        SUITE,
        &[
            (suite("origin", &absent), 3, "check `repository` and `commit`"),
            (suite("extra", &commit), 3, "cannot get"),
            (suite("origin", "main"), 4, "full hash"),
            (suite("origin", &commit[..7]), 4, "full hash"),
            (
                suite(&format!("file://{}", scratch.path("adder/evals/origin").display()), &commit),
                3,
                "must be an https",
            ),
            (suite("ext::true", &commit), 3, "must be an https"),
            ("[[case]]|prompt = 'a'|repository = 'origin'".into(), 1, "no `commit`"),
            ("[[case]]|prompt = 'a'|commit = 'abc'".into(), 3, "needs a `repository`"),
        ],
    );
}
