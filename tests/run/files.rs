//! What is staged for an agent, and what is kept of its work.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Harness, answer, commands};
use crate::judge::poet;
use crate::server::Reply;
use crate::support::{Ran, SKILLGAUGE, Scratch, files_under, tool, wait_until};

const CASE: &str =
    "modes = ['skill']\n[[case]]\nid = 'a'\nprompt = 'Work.'\nfixture = 'start'\nassertions = ['Done.']\n";
const GIT: &str = "git -c user.name=test -c user.email=test@example.com";

/// A skill with one case, which has the further `keys`, after `script` has been run in its fixture.
fn with_fixture(script: &str, keys: &str) -> Scratch {
    let scratch = poet(&format!("{CASE}{keys}"));
    scratch.write("poet/evals/start/notes.txt", "first\n");
    shell(&scratch, "poet/evals/start", script);
    scratch
}

#[track_caller]
fn shell(scratch: &Scratch, folder: &str, script: &str) {
    Ran::of(scratch.program("sh").args(["-ec", script]).current_dir(scratch.path(folder))).exits(0);
}

/// The same work, done by an agent that `run` drives and by a dispatched one. Each leaves its run in `run`.
fn run_and_dispatched(make: impl Fn() -> Scratch, work: &str) -> [Scratch; 2] {
    let harness = Harness::in_scratch(make(), commands(&[work]));
    harness.run_suite("poet", "").exits(0);

    let scratch = make();
    scratch.run("dispatch poet --out run").exits(0);
    let handout = &scratch.rows("run/dispatch.jsonl")[0];
    scratch.act(handout, &format!("touch started; {work}\nprintf Done. > final-reply.txt; echo So. > account.txt"));
    scratch.run(&format!("collect run --ended {}", handout["trial"].as_str().unwrap())).exits(0);
    [harness.scratch, scratch]
}

fn row(scratch: &Scratch, run: &str) -> Value {
    scratch.rows(&format!("{run}/trials.jsonl")).pop().unwrap()
}

fn kept(scratch: &Scratch, run: &str) -> PathBuf {
    scratch.path(&format!("{run}/trials/{}/files", row(scratch, run)["trial"].as_str().unwrap()))
}

/// A line for each file, link and empty folder, with its target or any mode but 644.
fn listing(folder: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(folder).unwrap().display();
        if let Ok(target) = path.read_link() {
            lines.push(format!("{name} -> {}", target.display()));
        } else if path.is_file() {
            let mode = path.metadata().unwrap().permissions().mode() & 0o777;
            lines.push(if mode == 0o644 { name.to_string() } else { format!("{name} {mode:o}") });
        } else if path.read_dir().unwrap().next().is_none() {
            lines.push(format!("{name}/"));
        }
    }
    lines
}

/// The workspace that a judge of `run` gets.
fn judges_workspace(scratch: &Scratch, run: &str) -> PathBuf {
    scratch.run(&format!("judge {run} --dispatch")).exits(0);
    scratch.rows(&format!("{run}/judging/dispatch.jsonl"))[0]["workspace"].as_str().unwrap().into()
}

fn contents(judges_workspace: &Path) -> Value {
    serde_json::from_slice(&fs::read(judges_workspace.join("answer/contents.json")).unwrap()).unwrap()
}

const LAYOUT: &str = "umask 022; mkdir -p .github/workflows logs bin; echo 'on: push' > .github/workflows/ci.yml
    echo 'exit 0' > bin/go; chmod 755 bin/go; chmod 600 notes.txt; ln -s bin/go go; ln -s \"$PWD/bin\" tools";
const LAYOUT_KEPT: [&str; 7] = [
    ".github/workflows/ci.yml",
    "bin/go 755",
    "final-reply.txt",
    "go -> bin/go",
    "logs/",
    "notes.txt 600",
    "tools -> bin",
];

#[test]
fn hidden_files_links_folders_and_modes_are_kept_and_reach_the_judge() {
    let fixture = || with_fixture("mkdir empty; echo a > README.md; ln -s README.md CLAUDE.md", "");
    for scratch in run_and_dispatched(fixture, LAYOUT) {
        assert_eq!(listing(&kept(&scratch, "run")), LAYOUT_KEPT);
        let judge = judges_workspace(&scratch, "run");
        assert_eq!(
            listing(&judge.join("answer/files")),
            ["_.github/workflows/ci.yml", "bin/go", "go -> bin/go", "logs/", "notes.txt", "tools -> bin"]
        );
        assert_eq!(
            listing(&judge.join("task/files")),
            ["CLAUDE.md.txt -> README.md.txt", "README.md.txt", "empty/", "notes.txt"]
        );
        let contents = contents(&judge);
        assert_eq!(
            contents["files_written"][1],
            json!({"name": "bin/go", "read_at": "answer/files/bin/go", "mode": "755"})
        );
        assert_eq!(contents["links_made"][0], json!({"name": "go", "to": "bin/go"}));
        assert_eq!(contents["folders_made"], json!([{"name": "logs", "mode": "755"}]));
    }
}

#[test]
fn a_merge_keeps_them_too_and_refuses_a_link_that_leads_out() {
    let harness = Harness::in_scratch(with_fixture("true", ""), commands(&[LAYOUT]));
    harness.run_suite("poet", "--shard 1/1").exits(0);
    let scratch = harness.scratch;
    scratch.run("merge --out merged run").exits(0);
    assert_eq!(listing(&kept(&scratch, "merged")), LAYOUT_KEPT);

    symlink("../../../cases.jsonl", kept(&scratch, "run").join("key")).unwrap();
    scratch.run("merge --out again run").exits(2).says("key is not a plain file");
    scratch.run("judge run --dispatch").exits(2).says("key is a link that leads out");
}

#[test]
fn an_agents_link_that_may_lead_out_is_only_described() {
    let work = "ln -s /etc/passwd host; ln -s ../../../cases.jsonl key; ln -s . here; ln -s here/../trajectory.json up";
    for scratch in run_and_dispatched(|| with_fixture("true", ""), work) {
        assert_eq!(listing(&kept(&scratch, "run")), ["final-reply.txt", "here -> ."]);
        let notes = contents(&judges_workspace(&scratch, "run"))["notes"].take();
        assert_eq!(notes[0], "the agent linked host to /etc/passwd, which may be outside its workspace");
        assert_eq!(notes.as_array().unwrap().len(), 3);
    }
}

#[test]
fn the_work_is_kept_before_a_crowd_of_other_files_and_a_loss_is_named() {
    for crowded in ["build", "a", "src/made", "."] {
        let work = format!(
            "mkdir -p {crowded} src/web out; echo work > src/app.py; echo work > src/web/page.js; echo more >> z/y/x/given
            (cd {crowded}; seq 1100 | xargs touch); truncate -s 67108860 out/big; truncate -s 5000000 out/deck"
        );
        for scratch in run_and_dispatched(|| with_fixture("mkdir -p z/y/x; touch z/y/x/given", ""), &work) {
            let kept = kept(&scratch, "run");
            for path in ["src/app.py", "src/web/page.js", "z/y/x/given", "out/deck", "final-reply.txt"] {
                assert!(kept.join(path).exists(), "{crowded}: {path}");
            }
            let row = row(&scratch, "run");
            assert_eq!((files_under(&kept).len(), &row["lost_files"]), (1000, &json!(106)), "{crowded}");
            let note = row["notes"][0].as_str().unwrap();
            assert!(note.starts_with("106 of the agent's files could not be kept"), "{note}");
            assert!(crowded == "." || note.contains(crowded), "{note}");
            scratch.run("report run --format json").says(r#""code": "files-lost""#);
        }
    }
}

#[test]
fn what_is_not_kept_is_named_and_the_judge_is_not_told_the_arm() {
    let work = "mkdir -p node_modules/x __pycache__ .agents/skills/new; touch node_modules/x/a __pycache__/a
        echo mine > .agents/skills/new/SKILL.md; echo misplaced > .agents/skills/poet/out.txt";
    for scratch in run_and_dispatched(|| with_fixture("true", ""), work) {
        assert_eq!(listing(&kept(&scratch, "run")), [".agents/skills/new/SKILL.md", "final-reply.txt"]);
        assert_eq!(
            row(&scratch, "run")["left_out"],
            json!([".agents/skills/poet/out.txt (in the skill's folder)", "__pycache__ (a cache)"])
        );
        assert_eq!(
            contents(&judges_workspace(&scratch, "run"))["notes"],
            json!(["the agent made node_modules, which the run does not keep (installed packages)"])
        );
    }
}

#[test]
fn a_profiles_skills_folder_is_kept_from_the_judge_and_the_check_whatever_its_name() {
    for (skills_folder, fixture) in [("skills", "true"), (".mine/skills", "mkdir .mine; ln -s ../skills .mine/skills")]
    {
        let check = "check = 'test ! -e skills/poet && grep -q new skills/other/SKILL.md'";
        let scratch = with_fixture(&format!("mkdir -p skills/other; touch skills/other/SKILL.md; {fixture}"), check);
        let script = json!(format!("test -f {skills_folder}/poet/SKILL.md && echo new > skills/other/SKILL.md"));
        let profile = format!(
            "program = 'sh'\narguments = ['-c', {script}]\nversion_arguments = ['-c', 'echo 1']\n\
             skills_folder = '{skills_folder}'"
        );
        scratch.write("mine/agent.toml", profile);
        scratch.run("run poet --agent mine/agent.toml:small --out run").exits(0);
        assert_eq!(row(&scratch, "run")["cases"][0]["grade"], "passed");
        assert_eq!(listing(&judges_workspace(&scratch, "run").join("answer/files")), ["skills/other/SKILL.md.txt"]);
    }
}

#[test]
fn a_check_gets_the_links_folders_and_modes_of_the_case_and_of_the_agent() {
    let check = "check_files = 'hidden'\ncheck = '''test -L later && test -L spec && test -d empty && test -d logs &&
        test \"$(ls -ld private | cut -c1-10)\" = drwx------ && sh tools/go && sh spec/hidden.sh'''";
    let fixture = || {
        let script = "mkdir empty tests ../hidden ../hidden/spec; ln -s tests spec; ln -s unbuilt later
            echo 'exit 0' > tests/helper.sh; echo 'sh spec/helper.sh' > ../hidden/spec/hidden.sh";
        with_fixture(script, check)
    };
    for scratch in run_and_dispatched(fixture, &format!("{LAYOUT}; mkdir -m 700 private")) {
        assert_eq!(row(&scratch, "run")["cases"][0]["grade"], "passed", "{}", row(&scratch, "run"));
    }
}

#[test]
fn a_commit_is_seen_by_the_check_and_by_the_judge() {
    if tool("git").is_none() {
        return;
    }
    let check = "check = 'test -z \"$(git status --porcelain)\" && git log --format=%s | grep -q second'";
    let fixture = || with_fixture(&format!("git init -q; git add .; {GIT} commit -qm first"), check);
    let work = format!("echo more >> notes.txt; git add -A; {GIT} commit -qm second");
    for scratch in run_and_dispatched(fixture, &work) {
        assert_eq!(row(&scratch, "run")["cases"][0]["grade"], "passed");
        let judge = judges_workspace(&scratch, "run");
        assert_eq!(listing(&judge.join("task/files")), ["notes.txt"]);
        assert_eq!(listing(&judge.join("answer/files")), ["_.git/logs/HEAD", "notes.txt"]);
        assert!(fs::read_to_string(judge.join("answer/files/_.git/logs/HEAD")).unwrap().contains("commit: second"));
    }
}

#[test]
fn a_later_step_can_run_the_program_that_an_earlier_one_wrote() {
    let suite = "modes = ['skill']\n[[flow]]\nname = 'write'\nprompt = 'Write.'\noutputs = ['go']\n\
        [[flow]]\nname = 'use'\nprompt = 'Use.'\n[[case]]\nexpected = 'ran'";
    let work = "if [ -e go ]; then ./go > answer.json; else echo 'echo ran' > go; chmod +x go; fi";
    let harness = Harness::in_scratch(poet(suite), commands(&[work]));
    harness.run_suite("poet", "").exits(0);
    assert_eq!(row(&harness.scratch, "run")["cases"][0]["grade"], "exact");
}

/// Runs one of two trials into the default folder, and returns the command that resumes the run and its folder.
fn half_finished(harness: &Harness) -> (String, String) {
    let line = format!("run poet --agent openai:scripted --base-url {} --trials 2 --jobs 1", harness.server.url);
    harness.scratch.run(&format!("{line} --max-tokens 1")).exits(3);
    (line, harness.scratch.runs().remove(0))
}

#[test]
fn a_released_run_resumes_though_its_folders_now_read_differently() {
    // With only plain files, and without its marker, this is a run as the release saved it.
    let scratch = with_fixture("cp notes.txt copy.txt; echo A=1 > ../../.env", "");
    let harness = Harness::in_scratch(scratch, commands(&["ls -A . .agents/skills/poet"]));
    let (line, run) = half_finished(&harness);
    let scratch = &harness.scratch;
    let _ = fs::remove_file(scratch.path(&format!("{run}/.skillgauge-run")));
    // The release would have read these as the same files.
    let script = "ln -sf notes.txt copy.txt; chmod 600 notes.txt; mkdir empty .git; touch .git/HEAD";
    shell(scratch, "poet/evals/start", script);
    shell(scratch, "", "mkdir .git; echo .env > .gitignore");

    scratch.run(&line).exits(0).says("Running 1 of 2");
    let seen: Vec<_> = harness.server.requests().into_iter().flat_map(|request| request.results).collect();
    assert_eq!(seen[0], seen[1]);
    scratch.write("poet/evals/start/notes.txt", "edited");
    scratch.run(&format!("{line} --out {run}")).exits(2).says("holds another plan");
}

#[test]
fn a_released_run_resumes_though_its_library_now_reads_differently() {
    let harness = Harness::new(answer);
    let scratch = &harness.scratch;
    scratch.write("library/other/SKILL.md", "---\nname: other\ndescription: Other.\n---\n");
    shell(scratch, "library/other", "mkdir docs; echo a > docs/a; cp -R docs pages");
    let flags = "--library among-1 --library-folder library --trials 2 --jobs 1";
    harness.run("openai", &format!("{flags} --max-tokens 1")).exits(3);
    // The release would have read these as the same files.
    shell(scratch, "library/other", "rm -r pages; ln -s docs pages; chmod 600 docs/a; mkdir empty");
    harness.run("openai", flags).exits(0).says("Running 1 of 2");
    scratch.write("library/other/docs/a", "edited");
    harness.run("openai", flags).exits(2).says("library/other");
}

#[test]
fn a_run_resumes_after_git_has_rewritten_a_fixtures_index() {
    let scratch = with_fixture("mkdir .git; echo before > .git/index", "");
    let harness = Harness::in_scratch(scratch, commands(&["true"]));
    let (line, run) = half_finished(&harness);
    harness.scratch.write("poet/evals/start/.git/index", "after");
    harness.scratch.run(&line).exits(0).says("Running 1 of 2");
    harness.scratch.write("poet/evals/start/.git/HEAD", "another commit");
    harness.scratch.run(&format!("{line} --out {run}")).exits(2).says("holds another plan");
}

fn spawn(scratch: &Scratch, line: &str) -> Child {
    let mut command = Command::new(SKILLGAUGE);
    command.args(line.split(' ')).current_dir(scratch.path("")).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("TMPDIR", scratch.path("tmp"));
    command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn a_large_fixture_is_copied_with_progress_and_ctrl_c_stops_that() {
    let harness = Harness::in_scratch(with_fixture("seq 5000 | split -l 1 -a 4", ""), commands(&[]));
    let scratch = &harness.scratch;
    let run = format!("run poet --agent openai:scripted --base-url {} --out run", harness.server.url);
    for (line, out) in [(run.as_str(), "run"), ("dispatch poet --out sent", "sent")] {
        let child = spawn(scratch, line);
        wait_until(|| scratch.path(&format!("{out}/materials")).exists());
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(stderr.contains("Saving the suite's files in the run: 5002 files."), "{stderr}");
        assert_eq!(output.status.code(), Some(3), "{stderr}");
        assert!(!scratch.path(&format!("{out}/run.json")).exists());
        assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
    }
    scratch.run(&run).exits(0);
    scratch.run("regrade run").exits(0).says("0 trials changed");
}

#[test]
fn a_resume_that_is_killed_while_it_clears_up_leaves_that_to_the_next() {
    let harness = Harness::new(|request| if request.number == 0 { Reply::Hang } else { answer(request) });
    let kill_when = |is_time: &dyn Fn() -> bool| {
        let mut child = harness.spawn("openai", "");
        wait_until(is_time);
        child.kill().unwrap();
        child.wait().unwrap();
    };
    kill_when(&|| harness.server.requests().len() == 1);
    let root = PathBuf::from(harness.scratch.read("run/.workspaces"));
    for number in 0..5000 {
        fs::create_dir(root.join(number.to_string())).unwrap();
    }
    // The link is all that proves the folder to be this run's.
    kill_when(&|| !root.join(".run").is_symlink());
    harness.run("openai", "").exits(0);
    assert!(!root.exists());
}

#[test]
fn work_beside_the_harnesss_files_or_a_virtual_environment_is_kept() {
    let work = "mkdir -p .agents/rules project/bin project/lib; echo a > .agents/rules/style.md
        touch project/pyvenv.cfg project/bin/pip project/lib/site.py project/main.py";
    for scratch in run_and_dispatched(|| with_fixture("true", ""), work) {
        assert_eq!(listing(&kept(&scratch, "run")), [".agents/rules/style.md", "final-reply.txt", "project/main.py"]);
    }
}

#[test]
fn a_fixture_with_other_modes_links_and_git_files_makes_no_fresh_case() {
    let scratch = with_fixture("cp notes.txt copy.txt", "expected = '1'");
    let harness = Harness::in_scratch(scratch, commands(&["echo 1 > answer.json"]));
    harness.run_suite("poet", "").exits(0);
    let scratch = &harness.scratch;
    shell(scratch, "", "mv run first; mkdir poet/empty");
    shell(
        scratch,
        "poet/evals/start",
        "chmod 600 notes.txt; ln -sf notes.txt copy.txt; mkdir e .git; touch .git/index",
    );
    harness.run_suite("poet", "").exits(0);
    let report = scratch.run("report first run --format json").exits(0).json();
    assert_eq!(report["cells"][0]["repeats"]["k"], 2, "{}", report["cells"][0]);
    assert!(!scratch.run("compare first run").stdout.contains("not comparable"));
}
