//! What is staged from an author's folders, and what is left out.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::author::{SKILL, SUITE, Staged, author};
use crate::support::{Ran, Scratch, files_under, project, tool};

const WITH_FIXTURE: &str = "[[case]]\nid = 'a'\nprompt = 'Add.'\nfixture = 'start'\n";
const IN_SKILL: &str = ".agents/skills/adder";
const GIT: &str = "git -c user.name=test -c user.email=test@example.com";

/// The skill with a case whose fixture is `evals/start`, after `script` has been run in the skill's folder.
fn prepared(script: &str) -> Scratch {
    let scratch = author();
    scratch.write(SUITE, WITH_FIXTURE);
    scratch.write("adder/evals/start/a.txt", "one\n");
    shell(&scratch, "adder", script);
    scratch
}

#[track_caller]
fn shell(scratch: &Scratch, folder: impl AsRef<std::path::Path>, script: &str) -> String {
    let mut command = scratch.program("sh");
    command.args(["-ec", script]).current_dir(scratch.path("").join(folder)).env("GIT_CONFIG_GLOBAL", "/dev/null");
    Ran::of(&mut command).exits(0).stdout
}

/// The files of the staged skill, by their paths within it.
fn skill_files(staged: &Staged) -> String {
    let files = staged.files("a", "skill");
    let prefix = format!("{IN_SKILL}/");
    files.split(' ').filter_map(|path| path.strip_prefix(&prefix)).collect::<Vec<_>>().join(" ")
}

fn run_holds(scratch: &Scratch, text: &str) -> bool {
    let holds = |path| String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text);
    files_under(&scratch.path("run")).into_iter().any(holds)
}

#[test]
fn links_empty_folders_and_modes_arrive_as_they_are() {
    let layout = "mkdir -p node_modules/.bin node_modules/x cache/empty private
        printf '#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/data\"' > node_modules/x/cli
        chmod 755 node_modules/x/cli; echo found > node_modules/x/data; ln -s ../x/cli node_modules/.bin/x
        ln -s .. node_modules/x/up; ln -s not-built-yet later; ln -s \"$PWD/node_modules/x\" absolute
        echo a > private/id; chmod 600 private/id; chmod 700 private; echo b > fixed; chmod 444 fixed";
    let scratch = prepared(&format!("{layout}\ncd evals/start\n{layout}"));
    let assert_as_written = |workspace: &std::path::Path| {
        for root in [workspace.to_owned(), workspace.join(IN_SKILL)] {
            assert_eq!(shell(&scratch, &root, "node_modules/.bin/x"), "found\n");
            for (link, target) in
                [("node_modules/x/up", ".."), ("later", "not-built-yet"), ("absolute", "node_modules/x")]
            {
                assert_eq!(root.join(link).read_link().unwrap().to_str(), Some(target));
            }
            assert!(root.join("cache/empty").is_dir());
            let mode = |path| root.join(path).metadata().unwrap().permissions().mode() & 0o777;
            assert_eq!(["private", "private/id", "fixed"].map(mode), [0o700, 0o600, 0o444]);
        }
    };
    let workspace = scratch.stage("adder").workspace("a", "skill");
    assert_as_written(&workspace);

    // After a fault the workspace is made again from what the run saved.
    fs::remove_dir_all(scratch.path("adder")).unwrap();
    fs::remove_dir_all(&workspace).unwrap();
    let trial = workspace.file_name().unwrap().to_str().unwrap();
    scratch.run(&format!("collect run --ended {trial} --fault lost")).exits(3);
    assert_as_written(&workspace);
}

#[test]
fn a_groups_right_to_write_changes_no_hash() {
    let scratch = prepared("chmod -R go=rX .");
    let hashes = || {
        scratch.stage("adder");
        scratch.json("run/run.json")["hashes"].take()
    };
    let before = hashes();
    shell(&scratch, "adder", "chmod -R g+w .");
    assert_eq!(hashes(), before);
}

#[test]
fn a_skills_secrets_results_and_environment_stay_out_and_are_named() {
    let scratch = prepared(
        "printf '/.env\ndist/\n*.pem\ncredentials.json\n' > .gitignore
        mkdir -p dist .venv/bin env/bin adder-workspace old-workspace/iteration-1 notes/iteration-2/eval-0/with_skill
        mkdir -p sample-workspace scripts/__pycache__ .git
        echo MODE=hidden > .env; echo API_KEY=hidden > scripts/.env.local; echo '{\"a\":\"hidden\"}' > credentials.json
        echo 'BEGIN PRIVATE KEY hidden' > mine.pem; echo 'BEGIN CERTIFICATE' > roots.pem
        echo API_KEY=yours > .env.example; echo LEVEL=1 > scripts/.env; echo built > dist/cli.js; ln -s .env settings
        ln -s /usr/bin/python3 .venv/bin/python; touch .venv/pyvenv.cfg env/pyvenv.cfg sample-workspace/a
        for folder in adder-workspace old-workspace/iteration-1 notes/iteration-2/eval-0/with_skill .git; do
            echo hidden > $folder/answer
        done
        mkfifo pipe",
    );
    let staged = scratch.stage("adder");
    assert_eq!(
        skill_files(&staged),
        ".env.example .gitignore SKILL.md dist/cli.js roots.pem sample-workspace/a scripts/.env"
    );
    assert!(!run_holds(&scratch, "hidden"));
    for ran in [staged.ran, scratch.run("run adder --dry-run").exits(0)] {
        ran.says("Left out of the skill adder: .git (Git history);")
            .says(".env, credentials.json, mine.pem, scripts/.env.local (may hold credentials")
            .says("adder-workspace, notes/iteration-2, old-workspace (earlier results)")
            .says(".venv, env (a virtual environment)")
            .says("settings (a link to what is left out)")
            .says("scripts/__pycache__ (a cache)")
            .says("pipe (not a file, a folder or a link)");
    }
}

#[test]
fn the_repository_around_a_skill_says_what_is_ignored_but_not_in_a_fixture() {
    let scratch =
        prepared("mkdir ../.git; echo .env > ../.gitignore; echo A=1 > .env; echo KEY=fake > evals/start/.env");
    let staged = scratch.stage("adder");
    assert_eq!(skill_files(&staged), "SKILL.md");
    assert_eq!(staged.files("a", "none"), ".env a.txt");

    scratch.write("adder/evals/start/.gitignore", ".env\n");
    let staged = scratch.stage("adder");
    assert_eq!(staged.files("a", "none"), ".gitignore a.txt");
    staged.ran.says("Left out of start (adder/evals/suite.toml:4): .env (may hold credentials");
    scratch.write(SUITE, format!("{WITH_FIXTURE}files = ['start/.env']"));
    assert_eq!(scratch.stage("adder").files("a", "none"), ".env .gitignore a.txt");
}

#[test]
fn credentials_are_found_in_an_ignored_folder_but_not_among_build_outputs() {
    let scratch = prepared(
        "mkdir -p config dist .git/info; echo secrets.yml > .git/info/exclude; echo '{}' > dist/tokens.json
        for file in config/credentials.json config/id_rsa config/client_secret secrets.yml; do echo hidden > $file; done",
    );
    // PowerShell writes UTF-16.
    scratch.write(
        "adder/.gitignore",
        Vec::from_iter("\u{feff}config/\r\ndist/\r\n".encode_utf16().flat_map(u16::to_le_bytes)),
    );
    assert_eq!(skill_files(&scratch.stage("adder")), ".gitignore SKILL.md dist/tokens.json");
    assert!(!run_holds(&scratch, "hidden"));
}

#[test]
fn a_file_of_settings_is_staged_only_if_it_gives_no_key_a_value() {
    let scratch = author();
    scratch.write(SUITE, "[[case]]\nid = 'a'\nprompt = 'Add.'\n");
    for line in
        ["SECRET_KEY_BASE=a", "API_KEY_2='a'", "DB_PASS = a", "GITHUB_PAT=a", "# TOKEN=a", "_auth=a", "API_KEY: a"]
    {
        scratch.write("adder/.env", line);
        assert_eq!(skill_files(&scratch.stage("adder")), "SKILL.md", "{line}");
    }
    scratch.write("adder/.env", "AUTHOR=a\nMY_PATH=b\nAPI_KEY=\n_authToken=${NPM_TOKEN}\n");
    assert_eq!(skill_files(&scratch.stage("adder")), ".env SKILL.md");
}

#[test]
fn cases_and_graded_work_outside_evals_stay_out_unless_they_are_examples() {
    let scratch = prepared(
        "mkdir -p benchmark templates old/a/with_skill iteration-2/a/old_skill; echo '{}' > templates/evals.json
        for file in benchmark/evals.json old/a/with_skill/grading.json iteration-2/a/old_skill/out; do
            echo hidden > $file
        done",
    );
    let staged = scratch.stage("adder");
    assert_eq!(skill_files(&staged), "SKILL.md templates/evals.json");
    staged.ran.says("benchmark/evals.json (a copy of the suite)").says("iteration-2, old/a/with_skill (earlier");
}

#[test]
fn a_skill_that_models_are_not_told_of_is_warned_of_before_any_trial() {
    let scratch = prepared("true");
    scratch.write("adder/SKILL.md", SKILL.replacen("---\n", "---\ndisable-model-invocation: true\n", 1));
    for line in ["run adder --dry-run", "dispatch adder"] {
        scratch.run(line).exits(0).says("adder has `disable-model-invocation`");
    }
}

#[test]
fn a_library_goes_by_the_same_policy() {
    let scratch = prepared("true");
    scratch.write("library/other/SKILL.md", SKILL.replace("adder", "other"));
    scratch.write("library/other/.env", "TOKEN=hidden");
    let staged = scratch.stage("adder --library among-1 --library-folder library");
    assert_eq!(staged.files("a", "skill"), format!("{IN_SKILL}/SKILL.md .agents/skills/other/SKILL.md a.txt"));
    staged.ran.says("Left out of the library's other: .env");
}

#[test]
fn a_fixture_keeps_its_history_in_which_the_harness_leaves_no_trace() {
    if tool("git").is_none() {
        return;
    }
    let scratch = prepared(&format!(
        "cd evals/start; git init -q; git add .; {GIT} commit -qm first; echo two > a.txt; {GIT} commit -qam second
        ln -s /bin/true .git/hooks/pre-push; git remote add origin https://me:hidden@example.com/a.git"
    ));
    let staged = scratch.stage("adder");
    let workspace = staged.workspace("a", "skill");
    assert_eq!(shell(&scratch, &workspace, "git log --format=%s"), "second\nfirst\n");
    assert_eq!(shell(&scratch, &workspace, "touch started; git status --porcelain; git clean -fdn"), "");
    assert_eq!(shell(&scratch, &workspace, "git remote get-url origin"), "https://example.com/a.git\n");
    assert!(!run_holds(&scratch, "hidden"));
    staged.ran.says("the login in .git/config");

    shell(&scratch, "adder/evals", "git -C start worktree add -q --detach ../../../yours");
    let staged = scratch.stage("adder");
    assert!(!shell(&scratch, staged.workspace("a", "none"), "git worktree list").contains("yours"));

    // These would lead to the whole of another repository.
    for make in ["git -C start worktree add -q --detach ../other", "git clone -q --shared start other"] {
        shell(&scratch, "adder/evals", &format!("rm -rf other; {make}"));
        scratch.write(SUITE, WITH_FIXTURE.replace("start", "other"));
        let staged = scratch.stage("adder");
        assert_eq!(staged.files("a", "none"), "a.txt");
        staged.ran.says(".git (Git history that is kept in another folder");
    }
}

#[test]
fn a_repository_keeps_its_links_and_names_what_it_loses() {
    if tool("git").is_none() {
        return;
    }
    let scratch = prepared(&format!(
        "cd evals/start; ln -s a.txt near; ln -s ../suite.toml far; git init -q; git add .; {GIT} commit -qm first"
    ));
    let commit = shell(&scratch, "adder/evals/start", "git rev-parse HEAD");
    scratch.write(SUITE, WITH_FIXTURE.replace("fixture", &format!("commit = '{}'\nrepository", commit.trim())));
    let staged = scratch.stage("adder");
    assert_eq!(shell(&scratch, staged.workspace("a", "none"), "ls -A; readlink near"), ".agents\na.txt\nnear\na.txt\n");
    staged.ran.says(".git (Git history); far (a link that leads out)");
}

#[test]
fn a_run_is_known_by_its_marker_or_its_content_and_not_by_its_files_names() {
    let scratch =
        prepared("cd evals/start; mkdir job; echo '{\"id\":1}' > job/run.json; touch job/cases.jsonl job/.lock");
    scratch.run("dispatch --mode doc-only --size 4 --out adder/evals/start/new").exits(0);
    // Only the marker is left to tell it by.
    fs::remove_file(scratch.path("adder/evals/start/new/run.json")).unwrap();
    let samples = project("tests/samples/v1");
    let copy = format!("cp -R {0}/run released; cp -R {0}/run-own cut; rm cut/run.json", samples.display());
    shell(&scratch, "adder/evals/start", &copy);
    let staged = scratch.stage("adder");
    assert_eq!(staged.files("a", "none"), "a.txt job/.lock job/cases.jsonl job/run.json");
    staged.ran.says("cut, new, released (earlier results)");
}

#[test]
fn a_folder_for_runs_is_no_part_of_the_skill_before_or_after_the_first() {
    let scratch = prepared("mkdir -p runs/2");
    for shard in [1, 2] {
        scratch.run(&format!("dispatch adder --trials 2 --shard {shard}/2 --out adder/runs/{shard}")).exits(0);
    }
    assert_eq!(scratch.json("adder/runs/1/run.json")["hashes"], scratch.json("adder/runs/2/run.json")["hashes"]);
}

#[test]
fn no_link_leads_to_the_answers_or_out() {
    for link in [
        "ln -s evals/suite.toml key",
        "ln -s evals/not-yet key",
        "ln -s . here; ln -s here/evals key",
        "ln -s . here; ln -s here/../tmp key",
        "ln -s ../suite.toml evals/start/key",
        "ln -s \"$PWD/evals/suite.toml\" evals/start/key",
        "ln -s ../absent evals/start/key",
    ] {
        prepared(link).run("dispatch adder").exits(2).says("key is a link that leads out");
    }
    let scratch = prepared("cd evals/start; mkdir old; echo older > old/SKILL.md; ln -s old adder");
    scratch.run("dispatch adder").exits(2).says("hold the skill, at adder/SKILL.md");
}

#[test]
fn a_skill_whose_pages_and_scripts_are_links_is_read_linted_and_staged() {
    let scratch = prepared(
        "mkdir lib scripts; echo 'print(1)' > lib/add.py; ln -s ../lib/add.py scripts/add.py; ln -s lib references
        mv SKILL.md README.md; echo 'Run `python3 scripts/add.py`. See [it](references/add.py).' >> README.md
        ln -s README.md SKILL.md",
    );
    scratch.run("lint adder").exits(0).says("0 errors, 0 warnings");
    let staged = scratch.stage("adder");
    assert_eq!(skill_files(&staged), "README.md SKILL.md lib/add.py");
    assert_eq!(staged.read("a", "skill", &format!("{IN_SKILL}/scripts/add.py")), "print(1)\n");
}

#[test]
fn packagings_keep_links_and_empty_folders_and_no_credentials() {
    let scratch = Scratch::copy_of("examples/critical-path");
    shell(&scratch, "", "rm -r cache; mkdir notes; ln -s notes log; ln -s scripts tools; echo API_KEY=hidden > .env");
    scratch.run("pack . --force").exits(0).says("Left out of the packagings: .env");
    let entries = |mode| shell(&scratch, format!("evals/packagings/{mode}/critical-path"), "ls -AF");
    assert!(entries("script").contains("log@\nnotes/\nscripts/\ntmp/\ntools@\n"), "{}", entries("script"));
    assert_eq!(entries("doc-only"), "SKILL.md\nlog@\nnotes/\ntmp/\n");
    assert!(!scratch.run("pack .").exits(0).stdout.contains("wrote"));
}

#[test]
fn a_name_that_is_built_in_and_also_the_users_is_ambiguous() {
    let scratch = prepared("cp -R . ../discovery; cp -R . ../quick; cp -R . ../bench");
    scratch.run("run discovery --dry-run").exits(2).says("discovery is ambiguous; write ./discovery for yours");
    scratch.run("run ./discovery --dry-run").exits(0).says("adder fixed skill");
    scratch.run("run built-in:discovery --dry-run").exits(0).says("160 trials");
    scratch.run("run built-in:discovry --dry-run").exits(2).says("discovery");
    // A default names no folder.
    scratch.run("run --dry-run").exits(0).says("20 trials");
    scratch.run("bench --dry-run").exits(0).says("in 5 modes");

    scratch.write("basic", r#"{"id":"mine","operation":"toposort","input":[]}"#);
    scratch.run("run --dataset basic --dry-run").exits(2).says("basic is ambiguous");
    scratch.run("run --dataset ./basic --dry-run").exits(0).says("5 trials");
    scratch.run("run --dataset built-in:basic --dry-run").exits(0).says("normalize");

    // A run may have its suite's name, and the same command must go on working.
    fs::create_dir(scratch.path("upstream")).unwrap();
    scratch.run("dispatch upstream --mode doc-only --out upstream").exits(0).says("taken for the built-in suite");
    assert!(!scratch.run("run upstream --dry-run").exits(0).stderr.contains("ambiguous"));
}

#[test]
fn a_refusal_names_the_key_that_the_author_wrote() {
    author().refuses(
        "adder/evals/triggers.json",
        &[
            (r#"[{"query": 7, "should_trigger": true}]"#, 1, "`query` must be"),
            (r#"[{"should_trigger": true}]"#, 1, "no `query`"),
            (r#"[{"query": "a", "should_trigger": true, "input_files": ["absent"]}]"#, 1, "`input_files` names"),
            (r#"[{"query": "a", "should_trigger": true, "eval_id": []}]"#, 1, "`eval_id` must be"),
            (r#"{"queries": {"should_trigger": true}}"#, 1, "`queries` must be"),
        ],
    );
}
