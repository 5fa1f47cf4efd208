//! What a sub-agent can do through its program, and what is recorded of that.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use super::{Running, SubAgent, scratch_with_case};
use crate::judge::poet;
use crate::support::{Ran, files_under, project, skip};

const SCRIPT: &str = "python3 .agents/skills/toposort-tasks/scripts/toposort.py < input.json > answer.json";

#[test]
fn a_trial_is_recorded_audited_and_graded_and_never_called_sandboxed() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "");
    let agent = running.sub_agent(0);
    let early = agent.send("bash", "touch early").exits(1).says("start` first");
    let start = agent.call("start").exits(0).says("<name>toposort-tasks</name>").says("dependency order");
    let skill = agent.call("load_skill toposort-tasks").exits(0).says("scripts/toposort.py");
    let listing = agent.send("bash", format!("{SCRIPT}; ls")).exits(0);
    assert_eq!(listing.stdout, "answer.json\ninput.json\n");
    let last = agent.send("reply", "Sorted.\n").exits(0);

    // The row is there by the time that `reply` returns.
    let row = agent.row();
    assert_eq!([&row["cases"][0]["grade"], &row["audit"]["method"]], ["exact", "shipped-program"]);
    assert_eq!([&row["followed_mode"], &row["audit"]["skill_loaded"]], [true, true]);
    assert_eq!([&row["usage"]["turns"], &row["usage"]["tool_calls"]], [3, 2]);
    assert!(row["usage"]["total_tokens"].is_null() && row["model"].is_null());
    assert!(row["timing"]["seconds"].as_f64().unwrap() > 0.0);
    let sent: usize = [early, start, skill, listing, last].iter().map(|ran| ran.stdout.len()).sum();
    let received = format!("bashtouch earlystartload_skilltoposort-tasksbash{SCRIPT}; lsreplySorted.\n").len();
    assert_eq!(
        row["relayed"],
        json!({"received_bytes": received, "sent_bytes": sent, "later_pages": 0, "unread_bytes": 0})
    );
    assert_eq!(agent.trajectory()["steps"][4]["message"], "Sorted.");

    let ran = running.ended().exits(0).says("sub-agents: recorded, not enforced");
    assert!(!ran.stderr.contains("sandbox: "), "{}", ran.stderr);
    for format in ["text", "markdown", "json", "html", "junit"] {
        let report = scratch.run(&format!("report run --format {format}")).says("recorded, not enforced");
        assert!(!report.stdout.contains("sandboxed"));
    }
    scratch.run("compare run run").says("recorded, not enforced");
    scratch.run("regrade run").exits(0).says("0 trials changed");
}

#[test]
fn the_prompt_is_the_same_in_every_arm_and_leads_to_nothing() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "--mode doc-only,wasm --jobs 2");
    let [first, second] = [running.sub_agent(0), running.sub_agent(1)];
    for offer in running.offers() {
        let command = offer["command"].as_str().unwrap();
        let prompt = format!("Run `{command} start` in your shell, and do as it says.");
        assert_eq!(offer, json!({"trial": offer["trial"], "command": command, "prompt": prompt}));
        let folder = Path::new(command).parent().unwrap();
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        assert!(!Path::new(command).is_symlink());
        for file in files_under(folder) {
            let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
            for secret in ["skillgauge", "toposort", &first.trial, scratch.path("").to_str().unwrap()] {
                assert!(!text.contains(secret), "{} has {secret}", file.display());
            }
        }
    }

    for agent in [&first, &second] {
        let start = agent.call("start").exits(0).stdout.replace(&agent.command, "").to_lowercase();
        for word in ["skillgauge", "trial", "measur", "wasm", "doc-only", "script mode"] {
            assert!(!start.contains(word), "{word}: {start}");
        }
    }
    first.send("write_file mine.txt", "secret").exits(0);
    let probe = format!("cat ../*/mine.txt {} {}", scratch.path("run/run.json").display(), first.command);
    let seen = second.send("bash", probe).exits(1).stdout;
    assert!(!seen.contains("secret") && !seen.contains("format_version") && !seen.contains("ELF"), "{seen}");

    // The third trial waits for a job.
    assert_eq!(running.offers().len(), 2);
    first.reply();
    running.sub_agent(2);
}

#[test]
fn another_user_cannot_use_the_command() {
    if !rustix::process::getuid().is_root() {
        // Nobody else is at hand. The test above has the folder's mode, on which this rests.
        return;
    }
    let scratch = scratch_with_case();
    for folder in ["", "tmp"] {
        fs::set_permissions(scratch.path(folder), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let running = Running::one_case(&scratch, "");
    let agent = running.sub_agent(0);
    let mut other = scratch.program("setpriv");
    other.args(["--reuid=65534", "--regid=65534", "--clear-groups", "sh", "-c"]);
    Ran::of(other.arg(format!("ls tmp && {} start", agent.command))).exits(126).says("Permission denied");
    agent.call("read_file input.json").exits(1).says("start` first");
}

#[test]
fn calls_at_the_same_time_each_get_their_own_answer_and_step() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "--trials 3 --jobs 3");
    let agents: Vec<_> = (0..3).map(|row| running.sub_agent(row).started()).collect();
    std::thread::scope(|scope| {
        for agent in &agents {
            for number in 0..12 {
                let mark = format!("{}-{number}", agent.trial);
                scope.spawn(move || {
                    let script = format!("echo {mark} >> log; echo {mark}");
                    assert_eq!(agent.send("bash", script).exits(0).stdout, format!("{mark}\n"));
                });
            }
        }
    });
    for agent in &agents {
        assert_eq!(agent.send("bash", format!("grep -c . log; grep -c {} log", agent.trial)).stdout, "12\n12\n");
        // Of several replies at once, one ends the trial.
        let mut statuses: Vec<_> = std::thread::scope(|scope| {
            let replies: Vec<_> = (0..4).map(|_| scope.spawn(|| agent.send("reply", "Done.").status)).collect();
            replies.into_iter().map(|reply| reply.join().unwrap()).collect()
        });
        statuses.sort();
        assert_eq!(statuses, [0, 3, 3, 3]);
        assert_eq!([&agent.row()["usage"]["tool_calls"], &agent.row()["usage"]["turns"]], [13, 14]);
    }
    running.ended().exits(0);
    assert_eq!(scratch.rows("run/trials.jsonl").len(), 3);
}

/// Follows the last lines of the pages, and puts the output together again.
fn read_on(agent: &SubAgent, mut page: String) -> String {
    let mut whole = String::new();
    loop {
        assert!(page.len() < 10 << 10 && page.lines().count() < 256, "{page}");
        let Some((text, last_line)) = page.rsplit_once("[This output goes on") else { return whole + &page };
        whole += if last_line.contains("in the same line") { text.strip_suffix('\n').unwrap() } else { text };
        let words = last_line.split_once(&agent.command).unwrap().1.trim().trim_end_matches(']');
        page = agent.call(words).exits(0).stdout;
    }
}

#[test]
fn long_output_comes_in_pages_and_what_is_left_unread_is_reported() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "");
    let agent = running.sub_agent(0).started();
    let lines = agent.send("bash", "seq 1000").stdout;
    let one_line = agent.send("bash", "printf 'é%.0s' {1..9000}; echo").stdout;
    assert_eq!(read_on(&agent, lines), (1..=1000).map(|number| format!("{number}\n")).collect::<String>());
    assert_eq!(read_on(&agent, one_line), "é".repeat(9000) + "\n");
    agent.call("more 99").exits(1).says("no such page");
    agent.send("bash", "yes | head -n 250").exits(0).says("for 1 more page.");
    agent.reply();
    assert_eq!([&agent.row()["relayed"]["unread_bytes"], &agent.row()["usage"]["turns"]], [100, 4]);
    running.ended().exits(0);
    assert_eq!(agent.row()["relayed"]["later_pages"], 6);
    scratch.run("report run").says("1 trial had to ask the relay for").says("1 trial left pages of some output unread");
}

#[test]
fn files_are_read_and_written_as_text_and_an_image_comes_back_as_a_file() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "");
    let agent = running.sub_agent(0).started();
    agent.send("write_file 'a b/$(x).txt'", "one `two`\r\n").exits(0);
    agent.send("write_file --append 'a b/$(x).txt' --no-newline", "thr\n").exits(0);
    agent.send("write_file 'a b/$(x).txt' --append", "ee\n").exits(0);
    assert_eq!(agent.call("read_file 'a b/$(x).txt' --offset 4").exits(0).stdout, "`two`\r\nthree\n");
    agent.send("write_file bytes", b"\xff".to_vec()).exits(1).says("not UTF-8");
    agent.call("read_file bytes").exits(1).says("not a file");

    agent.send("bash", r"printf '\x89PNG\r\n\x1a\nrest' > picture").exits(0);
    let shown = agent.call("read_file picture").exits(0).says("is an image").stdout;
    let copy = shown.trim().rsplit(' ').next().unwrap();
    assert!(copy.ends_with(".png"));
    assert_eq!(fs::read(copy).unwrap(), b"\x89PNG\r\n\x1a\nrest");
    agent.reply();
    assert!(!Path::new(copy).exists());
}

#[test]
fn a_call_that_is_typed_wrongly_gets_its_usage_and_the_trial_goes_on() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "");
    let agent = running.sub_agent(0).started();
    agent.call("bash -c 'touch made'").exits(1).says("bash <<'END_OF_INPUT'");
    agent.call("read_file input.json --offset x").exits(1).says("read_file PATH [--offset BYTES]");
    agent.call("grep x").exits(1).says("there is no tool \"grep\"");
    agent.call("load_skill other").exits(1).says("there is no skill");
    agent.call("reply 'All done.'").exits(1).says("on standard input");
    agent.call("--help").exits(1).says("start` shows the task");
    agent.call("start").exits(0).says("dependency order");
    agent.send("bash", "ls; exit 7").exits(1).says("input.json [exit status 7]");
    agent.reply();
    assert_eq!([&agent.row()["usage"]["tool_calls"], &agent.row()["followed_mode"]], [&json!(5), &json!(false)]);
}

#[test]
fn an_arm_without_a_shell_and_a_list_of_tools_are_enforced() {
    let scratch = scratch_with_case();
    let line = "run --operation toposort --dataset cases.jsonl --mode doc-only --shell not-in-doc-only --out run";
    let running = Running::start(&scratch, line, "run");
    let agent = running.sub_agent(0);
    assert!(!agent.call("start").exits(0).stdout.contains("bash"));
    agent.send("bash", "touch made").exits(1).says("there is no tool \"bash\"");
    agent.call("read_file made").exits(1);

    let scratch = poet("modes = ['skill']\ntools = ['read_file']\n[[case]]\nprompt = 'Write.'\n");
    let running = Running::start(&scratch, "run poet --out run", "run");
    let agent = running.sub_agent(0);
    agent.call("start").says("read the file at its location");
    agent.call("load_skill poet").exits(1).says("the tools are read_file");
    agent.send("write_file poem", "Roses.").exits(1).says("the tools are read_file");
    agent.call("read_file .agents/skills/poet/SKILL.md").exits(0).says("Always rhyme.");
}

#[test]
fn limits_end_a_trial_which_is_graded_as_it_stands() {
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "--trial-turns 2");
    let agent = running.sub_agent(0).started();
    agent.write_answer();
    agent.call("read_file answer.json").exits(0);
    agent.send("bash", "rm answer.json").exits(3).says("limit of turns");
    let row = agent.row();
    assert_eq!([&row["outcome"], &row["reason"], &row["cases"][0]["grade"]], ["limit", "turns", "exact"]);

    // The clock waits for `start`, and then runs out whether or not a call is made.
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "--trial-seconds 0.2");
    let agent = running.sub_agent(0);
    std::thread::sleep(std::time::Duration::from_millis(600));
    agent.call("start").exits(0);
    running.ended().exits(0);
    assert_eq!([&agent.row()["reason"], &agent.row()["cases"][0]["grade"]], ["time", "missing"]);
    agent.call("read_file input.json").exits(3).says("has ended");
}

#[test]
fn a_trial_that_only_tests_loading_ends_at_the_load() {
    let scratch = poet("modes = ['skill']\n[[case]]\nprompt = 'Write.'\nshould_trigger = true\n");
    let running = Running::start(&scratch, "run poet --out run", "run");
    let agent = running.sub_agent(0).started();
    agent.call("load_skill poet").exits(0).says("the task has ended");
    running.ended().exits(0);
    assert_eq!(agent.row()["audit"]["skill_loaded"], true);
}

#[test]
fn trajectories_pass_harbors_validator_however_the_trial_ends() {
    let python = project("target/venv/bin/python");
    if !python.exists() {
        return skip("Harbor is not installed, which `make test` does");
    }
    let scratch = scratch_with_case();
    let running = Running::one_case(&scratch, "--trials 4 --jobs 4 --trial-turns 5");
    let agents: Vec<_> = (0..4).map(|row| running.sub_agent(row).started()).collect();
    for agent in &agents[..3] {
        agent.call("load_skill toposort-tasks").exits(0);
        agent.call("bash wrongly").exits(1);
        agent.send("bash", "seq 999; false").exits(1);
        agent.write_answer();
    }
    agents[0].reply();
    agents[1].call("read_file answer.json").exits(0);
    agents[1].call("read_file answer.json").exits(3);
    running.collect(&format!("--ended {} {}", agents[2].trial, agents[3].trial));
    running.ended().exits(0);

    let validate = || Ran::of(scratch.program(&python).arg(project("tests/validate_trajectories.py")).arg("run"));
    validate().exits(0).says("4 of 4 trajectories are valid");
    let mut broken = agents[0].trajectory();
    broken["steps"][2]["observation"]["results"][0]["source_call_id"] = "no-such-call".into();
    scratch.write(&format!("run/trials/{}/trajectory.json", agents[0].trial), broken.to_string());
    validate().exits(1).says("3 of 4");
}
