//! The largest plan, case and fixture, and the refusal of larger ones.

use std::fs;

use skillgauge::internal::experiment::size_limits::*;

use crate::judge::poet;
use crate::support::{Ran, SKILLGAUGE, Scratch, project};

/// Runs `line` with too little memory to make or read what it is to refuse.
fn in_little_memory(scratch: &Scratch, line: &str) -> Ran {
    let script = format!("ulimit -d 100000; exec \"$0\" {line}");
    Ran::of(scratch.program("sh").args(["-c", &script, SKILLGAUGE]))
}

/// `run`, `dispatch` and a dry run all refuse, and leave nothing behind.
#[track_caller]
fn assert_refused(scratch: &Scratch, arguments: &str, words: &str) {
    for command in ["run --dry-run", "dispatch", "run --agent openai:scripted --base-url http://127.0.0.1:9"] {
        in_little_memory(scratch, &format!("{command} {arguments} --out run")).exits(2).says(words);
        assert!(!scratch.path("run").exists());
    }
}

/// Makes a file of this size, which takes no room.
fn sparse(scratch: &Scratch, path: &str, bytes: u64) {
    scratch.write(path, "");
    fs::File::create(scratch.path(path)).unwrap().set_len(bytes).unwrap();
}

#[test]
fn too_large_a_plan_is_counted_and_refused_before_any_of_it_is_made() {
    let scratch = Scratch::new();
    let levels = (1..=300).map(|level| level.to_string()).collect::<Vec<_>>().join(",");
    for (arguments, words) in [
        ("--size 8 --cases 100000000", "over 2000000 cases"),
        ("--size 8 --cases 18446744073709551615", "over 2000000 cases"),
        ("--size 8 --cases 200001", "over 2000000 trials"),
        ("--size 1000000 --trials 1000000", "over 2000000 trials"),
        ("--size 1000000 --cases 51", "over 100000000 records"),
        ("--size 1000000,1000001", "use at most 1000000"),
        ("--dataset basic --trials 100000", "over 2000000 trials"),
        ("--size 8 --cases 1 --negatives --trials 100000", "over 2000000 trials"),
        (&format!("--size {levels} --batch {levels} --request plain,casual,goal"), "over 2000000 trials"),
    ] {
        assert_refused(&scratch, arguments, words);
    }
    in_little_memory(&scratch, "bench --size 8 --cases 100000000").exits(2).says("over 2000000 cases");
    let ran = in_little_memory(&scratch, "generate normalize --size 1,1000001").exits(2).says("use at most 1000000");
    assert_eq!(ran.stdout, "");
}

#[test]
fn a_dry_run_makes_no_cases() {
    let scratch = Scratch::new();
    in_little_memory(&scratch, "run --size 1000000 --cases 50 --dry-run").exits(0).says("500 trials");
    in_little_memory(&scratch, "bench --size 1000000 --dry-run").exits(0).says("8 cases");
    scratch.write("flow/suite.toml", "modes = ['script']\n[[flow]]\noperation = 'normalize'");
    in_little_memory(&scratch, "run flow --size 1000000 --dry-run").exits(0).says("3 trials");
}

#[test]
fn a_dry_run_refuses_the_libraries_that_a_run_does() {
    let scratch = poet("[[case]]\nprompt = 'Write.'");
    scratch.write("twin/verse/SKILL.md", scratch.read("poet/SKILL.md"));
    scratch.write("broken/other/SKILL.md", "No front matter.");
    for (arguments, words) in [
        ("--library among-500", "among-500 needs more than the library's 32 skills"),
        ("--library among-1 --library-folder absent", "cannot read the library"),
        ("--library among-1 --library-folder broken", "broken/other/SKILL.md:1"),
        ("poet --library among-1 --library-folder twin", "a second packaging of a measured skill"),
        ("poet --library merged", "only for the built-in operations"),
    ] {
        assert_refused(&scratch, arguments, words);
    }
}

#[test]
fn too_large_files_are_refused_by_their_sizes() {
    let case = |keys: &str| poet(&format!("[[case]]\nprompt = 'Write.'\n{keys}"));
    for (keys, folder) in [("", "poet"), ("fixture = 'start'", "poet/evals/start")] {
        let scratch = case(keys);
        for number in 0..3 {
            sparse(&scratch, &format!("{folder}/{number}"), MAX_FOLDER_BYTES / 2);
        }
        assert_refused(&scratch, "poet", "brings its folder over 512 MiB");
    }

    let scratch = case("files = ['a', 'b']");
    sparse(&scratch, "poet/evals/a", MAX_FILE_BYTES);
    sparse(&scratch, "poet/evals/b", 1);
    assert_refused(&scratch, "poet", "suite.toml:3: `files` come to over 2 GiB");

    for (path, arguments) in [
        ("cases.jsonl", "--dataset cases.jsonl"),
        ("cases.jsonl", "poet --dataset cases.jsonl"),
        ("poet/evals/suite.toml", "poet"),
        ("poet/evals/triggers.json", "poet"),
    ] {
        let scratch = case("");
        sparse(&scratch, path, MAX_FILE_BYTES + 1);
        assert_refused(&scratch, arguments, &format!("{path} is over 2 GiB"));
    }
}

#[test]
fn a_fixture_of_too_many_files_is_refused() {
    let scratch = poet("[[case]]\nprompt = 'Write.'\nfixture = 'start'");
    // More names for one file are the quickest entries to make, and a file system allows some thousands.
    for number in 0..=MAX_FOLDER_ENTRIES {
        let first = format!("poet/evals/start/{}/first", number / 10_000);
        if number % 10_000 == 0 {
            scratch.write(&first, "");
        } else {
            fs::hard_link(scratch.path(&first), scratch.path(&format!("{first}{number}"))).unwrap();
        }
    }
    in_little_memory(&scratch, "run poet --dry-run").exits(2).says("start has over 200000 files and folders");
}

#[test]
fn the_manual_states_the_limits_that_the_code_has() {
    let manual = fs::read_to_string(project("docs/reference.md")).unwrap();
    let (_, section) = manual.split_once("## Size limits").unwrap();
    let rows = section.lines().take_while(|line| !line.starts_with('#')).filter(|line| line.starts_with("| ")).skip(1);
    let stated: Vec<_> = rows.map(|row| row.split('|').nth(2).unwrap().trim().replace(',', "")).collect();
    let counts = [MAX_TRIALS, MAX_GENERATED_CASES, MAX_GENERATED_FOR_AUTHOR, MAX_RECORDS_IN_CASE, MAX_RECORDS];
    let mut limits = counts.map(|count| count.to_string()).to_vec();
    limits.push(format!("{} MiB", MAX_FOLDER_BYTES >> 20));
    limits.push(MAX_FOLDER_ENTRIES.to_string());
    limits.push(format!("{} GiB", MAX_FILE_BYTES >> 30));
    assert_eq!(stated, limits);
}
