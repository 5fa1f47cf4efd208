//! A trial's world is like its user's: ordinary programs work, and where they cannot, skillgauge says so.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::{Harness, answer, commands};
use crate::sandbox::{results_in, sandboxes};
use crate::support::{Ran, Scratch, skillgauge, tool};

/// Runs `program`'s commands in each sandbox, and expects the last to print `expected`.
fn works_in_both(program: &str, lines: &[&str], expected: &str) {
    if tool(program).is_none() {
        return;
    }
    for kind in sandboxes() {
        let results = results_in(kind, lines);
        if kind == "landlock" && ["chromium", "soffice"].contains(&program) && lacks_unix_sockets() {
            continue;
        }
        assert_eq!(results.last().unwrap(), expected, "{kind}: {results:?}");
    }
}

/// Before Landlock's ninth version. `an_older_landlock_says_what_else_it_lacks` tests what happens then.
fn lacks_unix_sockets() -> bool {
    // Its number on Linux. Elsewhere there is no sandbox, so nothing asks.
    const CREATE_RULESET: u16 = 444;
    // SAFETY: with this flag the call takes no memory, and gives the version.
    unsafe { libc::syscall(CREATE_RULESET.into(), 0usize, 0usize, 1u32) < 9 }
}

#[test]
fn node_works() {
    works_in_both("node", &["node -e 'console.log(require(\"crypto\").randomBytes(3).length)'"], "3\n");
    works_in_both("npm", &["npm init --yes > /dev/null && ls package.json"], "package.json\n");
}

#[test]
fn java_works() {
    let source = "class A { public static void main(String[] a) throws Exception { \
                  System.out.println(java.nio.file.Files.createTempFile(\"a\", \"b\").toFile().exists()); } }";
    works_in_both("javac", &[&format!("echo '{source}' > A.java; javac A.java && java A")], "true\n");
}

#[test]
fn maven_works() {
    let project = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId>\
                   <version>1</version></project>";
    let command = format!("echo '{project}' > pom.xml; mvn --offline validate 2>&1 | grep -o 'BUILD SUCCESS'");
    works_in_both("mvn", &[&command], "BUILD SUCCESS\n");
}

#[test]
fn a_compiled_program_runs_and_make_sees_a_touched_file() {
    let build = "echo 'int main(void) { return 7; }' > a.c; cc a.c && ./a.out; echo $?";
    works_in_both("cc", &[build], "7\n");
    let touch = "touch -d @5 old; cp -p old copy; chmod 640 copy; stat -c '%Y %a' copy; touch old; [ old -nt copy ]";
    works_in_both("touch", &[touch], "5 640\n");
}

#[test]
fn chromium_works() {
    let show = "chromium --headless --no-sandbox --disable-background-networking --dump-dom page.html 2> /dev/null";
    let lines = ["echo '<script>document.write(6 * 7)</script>' > page.html", &format!("{show} | grep -o 42")];
    works_in_both("chromium", &lines, "42\n");
}

#[test]
fn libreoffice_works_and_fonts_are_found() {
    let convert = "echo text > a.txt; soffice --headless --convert-to pdf a.txt > /dev/null 2>&1; head -c 4 a.pdf";
    works_in_both("soffice", &[convert], "%PDF");
    works_in_both("fc-match", &["fc-match --format '%{file}' serif | cut -c 1-5"], "/usr/\n");
}

#[test]
fn pythons_standard_library_works() {
    let python = |code: &str, expected| works_in_both("python3", &[&format!("python3 -c '{code}'")], expected);
    // This is what `import openpyxl` does.
    python("import mimetypes; mimetypes.init(); print(mimetypes.guess_type(\"a.png\")[0])", "image/png\n");
    for method in ["fork", "spawn"] {
        let pool = format!("multiprocessing.get_context(\"{method}\").Pool(2)");
        python(&format!("import multiprocessing\nwith {pool} as pool: print(pool.map(abs, [-1, -2]))"), "[1, 2]\n");
    }
    python("import os; a, b = os.openpty(); os.write(b, b\"hi\"); print(os.read(a, 9))", "b'hi'\n");
}

#[test]
fn a_background_process_lives_until_the_trial_ends_and_can_be_stopped() {
    for kind in sandboxes().into_iter().chain(["none"]) {
        // It writes more than a pipe holds after its command has ended, and outlives a command that is stopped.
        let server =
            "mkfifo in out; (while read -r word < in; do seq 99999; echo got $word > out; done) & echo $! > id";
        let harness = Harness::new(commands(&[
            server,
            "echo one > in; cat out",
            "yes",
            "echo two > in; cat out",
            "kill $(< id) && echo stopped",
        ]));
        harness.scratch.write("suite.toml", "[limits]\ncommand_seconds = 20");
        harness.run("openai", &format!("suite.toml --sandbox {kind}")).exits(0);
        let results = harness.results();
        assert_eq!([&results[1], &results[3], &results[4]], ["got one\n", "got two\n", "stopped\n"], "{kind}");
    }
}

#[test]
fn a_command_that_runs_out_of_time_takes_only_its_own_processes_with_it() {
    for kind in sandboxes() {
        let is_alive = "for name in old new; do grep -qs . <(kill -0 $(< $name) 2>&1) || echo $name; done";
        let harness = Harness::new(commands(&[
            "sleep 600 & echo $! > old",
            "setsid sleep 600 & echo $! > new; sleep 600",
            "sleep 0.5",
            is_alive,
        ]));
        harness.scratch.write("suite.toml", "[limits]\ncommand_seconds = 3");
        harness.run("openai", &format!("suite.toml --sandbox {kind}")).exits(0);
        assert_eq!(harness.results()[3], "old\n", "{kind}");
    }
}

#[test]
fn a_local_server_works_or_the_report_says_that_it_cannot() {
    let serve = "echo page > index.html; python3 -m http.server 8000 --bind 127.0.0.1 > /dev/null 2>&1 &";
    let fetch = "for try in {1..50}; do python3 -c 'from urllib.request import *; \
                 print(urlopen(\"http://127.0.0.1:8000\").read())' 2> /dev/null && break; \
                 kill -0 $(< id) 2> /dev/null || break; sleep 0.2; done";
    for kind in sandboxes() {
        let harness = Harness::new(commands(&[&format!("{serve} echo $! > id"), fetch]));
        let ran = harness.run("openai", &format!("--sandbox {kind}")).exits(0);
        let report = harness.scratch.run("report run").exits(0);
        let warning = "cannot: serve or connect on 127.0.0.1";
        if kind == "bubblewrap" {
            assert_eq!(harness.results()[1], "b'page\\n'\n");
            assert!(!report.stdout.contains("127.0.0.1") && !ran.stderr.contains(warning));
        } else {
            assert_eq!(harness.results()[1], "(no output)");
            ran.says(warning);
            report.says(warning);
        }
    }
}

#[test]
fn words_about_a_full_disk_are_no_fault() {
    let complain = "echo 'cp: No space left on device'; exit 1";
    let harness = Harness::new(commands(&[complain]));
    harness.scratch.write("log/SKILL.md", "---\nname: log\ndescription: Reads logs.\n---\n");
    harness
        .scratch
        .write("log/evals/suite.toml", format!("modes = ['skill']\n[[case]]\nprompt = 'Go.'\ncheck = \"{complain}\""));
    harness.run_suite("log", "").exits(0);
    let row = harness.only_row();
    assert_eq!([&row["outcome"], &row["cases"][0]["grade"]], ["finished", "failed"]);
}

#[test]
fn doctor_tries_every_packaging_and_ordinary_programs_in_each_sandbox() {
    for kind in sandboxes() {
        let ran = Scratch::new().run(&format!("doctor --sandbox {kind}")).exits(0);
        let ran = ran.says(&format!("in force ok {kind}")).says("wasm ok gives the reference's bytes");
        let ran = ran.says("C compiler ok").says("multiprocessing ok").says("terminals ok").says("python packages ok");
        if kind == "bubblewrap" {
            let failures: Vec<_> = ran.stdout.lines().filter(|line| line.contains("exit status")).collect();
            assert_eq!(failures, [""; 0]);
            ran.says("local servers ok");
        } else {
            ran.says("local servers no").says("Landlock cannot allow what it needs, so use bubblewrap");
        }
    }
}

const APPARMOR_REMEDY: &str = "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0";

#[test]
fn a_bubblewrap_that_is_blocked_is_refused_or_passed_over_with_the_remedy() {
    let harness = Harness::new(answer);
    harness.scratch.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
    fs::set_permissions(harness.scratch.path("bin/bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
    let run = |line: &str| Ran::of(harness.scratch.command(line).env("PATH", harness.scratch.path("bin")));

    let refused = run(&harness.line("openai", "--sandbox bubblewrap")).exits(2);
    refused.says("uid map: Permission denied").says(APPARMOR_REMEDY).says("--sandbox none");
    assert!(harness.server.requests().is_empty());
    run("doctor --sandbox bubblewrap").exits(1).says(APPARMOR_REMEDY);
    if sandboxes().contains(&"landlock") {
        run(&harness.line("openai", "")).exits(0).says("sandbox: landlock").says(APPARMOR_REMEDY);
    }
}

/// Runs `line` on a kernel whose answer to one system call is changed by strace's `--inject`.
fn with_other_kernel(harness: &Harness, strace_flags: &str, line: &str) -> Option<Ran> {
    let mut command = harness.scratch.program(tool("strace")?);
    command.args(["--output", "/dev/null"]).args(strace_flags.split(' ')).arg(skillgauge());
    Some(Ran::of(command.args(shlex::split(line).unwrap())))
}

#[test]
fn a_landlock_that_refuses_renames_is_refused() {
    let harness = Harness::new(answer);
    let first_version = "--inject=landlock_create_ruleset:retval=1";
    for (line, status) in [(harness.line("openai", "--sandbox landlock"), 2), ("doctor --sandbox landlock".into(), 1)] {
        let Some(ran) = with_other_kernel(&harness, first_version, &line) else { return };
        ran.exits(status).says("refuses to move a file between folders").says("needs Linux 5.19 or later");
    }
    assert!(harness.server.requests().is_empty());
}

#[test]
fn an_older_landlock_says_what_else_it_lacks() {
    let harness = Harness::new(commands(&["python3 -c 'from socket import *; socket(AF_UNIX)'"]));
    let line = harness.line("openai", "--sandbox landlock");
    let Some(ran) = with_other_kernel(&harness, "--inject=landlock_create_ruleset:retval=6", &line) else { return };
    ran.exits(0).says("use Unix sockets, as Chromium and LibreOffice do");
    assert!(harness.results()[0].contains("PermissionError"));
}

#[test]
fn where_no_broker_is_allowed_chmod_does_nothing_and_the_run_says_so() {
    let harness = Harness::new(commands(&["echo > a; chmod 777 a && [ ! -x a ] && echo unchanged"]));
    let line = harness.line("openai", "--sandbox landlock");
    let Some(ran) = with_other_kernel(&harness, "-f --inject=seccomp:error=EBUSY:when=2", &line) else { return };
    ran.exits(0).says("make a file executable, as a C compiler does");
    assert_eq!(harness.results(), ["unchanged\n"]);
}
