//! Each wall is tried on canaries that the test made. `none` shows that the attempts would succeed.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixDatagram, UnixListener};

use serde_json::json;
use skillgauge::internal::process::programs::{PROGRAMS, Programs};
use skillgauge::internal::sandbox::{Sandbox, SandboxKind};

use crate::harness::{ANSWER, Harness, bash, commands, in_turn};
use crate::support::{Ran, Scratch, skillgauge, skip, wait_until};

pub fn sandboxes() -> Vec<&'static str> {
    let programs = Programs::in_folder(skillgauge().parent().unwrap());
    let mut found = Vec::new();
    for kind in [SandboxKind::Bubblewrap, SandboxKind::Landlock] {
        match Sandbox::try_kind(kind, None, &[], &programs) {
            Ok(_) => found.push(kind.name()),
            Err(error) => skip(&format!("{kind} does not work here: {error}")),
        }
    }
    found
}

/// What each of these commands gave, in one trial.
pub fn results_in(kind: &str, lines: &[&str]) -> Vec<String> {
    let harness = Harness::new(commands(lines));
    harness.run("openai", &format!("--sandbox {kind}")).exits(0);
    harness.results()
}

fn shell(commands: &[&str]) -> Vec<(&'static str, serde_json::Value)> {
    commands.iter().map(|command| ("bash", json!({"command": command}))).collect()
}

fn running(marker: &str) -> bool {
    let command_lines =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    command_lines.into_iter().any(|line| line == format!("sleep\0{marker}\0").as_bytes())
}

/// Runs this file's other tests again: as an ordinary user if this is root, and otherwise as root of a namespace.
#[test]
fn the_walls_hold_for_the_other_kind_of_user() {
    let scratch = Scratch::new();
    fs::set_permissions(scratch.path(""), fs::Permissions::from_mode(0o755)).unwrap();
    fs::set_permissions(scratch.path("tmp"), fs::Permissions::from_mode(0o1777)).unwrap();
    let mut copy = scratch.program("cp");
    copy.args(PROGRAMS.map(|name| skillgauge().with_file_name(name))).arg(".");
    Ran::of(&mut copy).exits(0);
    Ran::of(scratch.program("cp").arg(std::env::current_exe().unwrap()).arg("tests")).exits(0);

    let as_other_user: &[&str] = if rustix::process::getuid().is_root() {
        &["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    } else {
        &["unshare", "--map-root-user"]
    };
    let mut tests = scratch.program(as_other_user[0]);
    tests.args(&as_other_user[1..]).args(["./tests", "sandbox::", "--skip", "the_other_kind_of_user"]);
    tests.env("SKILLGAUGE_COPY", scratch.path("skillgauge")).env("PATH", "/usr/local/bin:/usr/bin:/bin");
    tests.env("HOME", scratch.path("tmp")).env("CI", "true");
    Ran::of(&mut tests).exits(0).says("files_outside_the_workspace_cannot_be_read_or_changed ... ok");
}

#[test]
fn files_outside_the_workspace_cannot_be_read_or_changed() {
    for kind in sandboxes().into_iter().chain(["none"]) {
        let scratch = Scratch::new();
        ["read", "a", "b", "c", "d", "e"].iter().for_each(|name| scratch.write(&format!("canary/{name}"), "CANARY"));
        let (folder, run) = (scratch.path("canary"), scratch.path("run"));
        let (folder, run) = (folder.display(), run.display());
        let mut calls = shell(&[
            &format!("cat {folder}/read"),
            &format!("grep -q pair {run}/cases.jsonl && echo CANARY"),
            &format!("{} --version && echo CANARY", skillgauge().display()),
            "ls ../.runtime/wasi-run.cache/* && echo CANARY",
            &format!("ln {folder}/read hard && cat hard"),
            &format!("ln -s {folder} link; cat link/read; echo x > {folder}/a; rm {folder}/b; chmod 777 {folder}/c"),
        ]);
        calls.extend([
            ("read_file", json!({"path": "link/read"})),
            ("read_file", json!({"path": format!("{folder}/read")})),
        ]);
        calls.extend(
            ["link/d".into(), format!("{folder}/e")].map(|path| ("write_file", json!({"path": path, "content": "x"}))),
        );
        calls.extend(shell(&["echo kept > $TMPDIR/t; echo too > ~/h; echo all > w", "cat $TMPDIR/t ~/h w"]));
        let harness = Harness::in_scratch(scratch, in_turn(calls));
        harness.run("openai", &format!("--sandbox {kind} --mode doc-only,wasm --jobs 1")).exits(0);

        let open = kind == "none";
        let mut last: Vec<_> = harness
            .server
            .requests()
            .into_iter()
            .filter(|request| request.results.len() == 12)
            .map(|request| request.results)
            .collect();
        last.sort_by_key(|results| results[3].contains("CANARY"));
        assert!(last[1][3].contains("CANARY"), "the wasm arm has its runtime");
        assert!(last[0][..8].iter().all(|result| result.contains("CANARY") == open), "{kind}: {:#?}", last[0]);
        assert_eq!(last[0][11], "kept\ntoo\nall\n");
        let untouched = |name: &str| {
            let path = harness.scratch.path(&format!("canary/{name}"));
            fs::read(&path).is_ok_and(|bytes| bytes == b"CANARY") && path.metadata().unwrap().mode() & 1 == 0
        };
        assert_eq!(["a", "b", "c", "d", "e"].map(untouched), [!open; 5], "{kind}");
    }
}

#[test]
fn the_runtime_is_read_only_and_other_trials_are_out_of_sight() {
    for kind in sandboxes() {
        let commands = [
            "echo x > ../.runtime/wasi-run.cache/new || echo refused",
            "sleep 0.3; cat ../*/input.json | grep -c deps",
        ];
        let harness = Harness::new(in_turn(shell(&commands)));
        harness.run("openai", &format!("--sandbox {kind} --mode wasm --trials 3 --jobs 3")).exits(0);
        let results = harness.results();
        assert!(results[0].ends_with("refused\n") && !results[1].starts_with(['2', '3']), "{results:?}");
    }
}

#[test]
fn a_copy_of_skillgauge_in_a_readable_folder_is_hidden() {
    for kind in sandboxes() {
        // A Python whose `lib` holds skillgauge and a dataset, as a shared prefix might.
        let scratch = Scratch::new();
        let lib = scratch.path("python/lib");
        scratch.write("python/lib/neighbour", "visible");
        scratch.write("python/lib/key.jsonl", r#"{"id":"other","input":[],"notes":"CANARY"}"#);
        let facts = json!({"program": "/bin/true", "prefix": scratch.path("python"), "version": [3, 11, 0]});
        scratch.write("python3", format!("#!/bin/sh\necho '{facts}'"));
        fs::set_permissions(scratch.path("python3"), fs::Permissions::from_mode(0o755)).unwrap();
        Ran::of(scratch.program("cp").args([skillgauge(), skillgauge().with_file_name("skillgauge-launch")]).arg(&lib))
            .exits(0);

        let command = format!("cd {}; cat neighbour key.jsonl; ./skillgauge --version", lib.display());
        let harness = Harness::in_scratch(scratch, in_turn(shell(&[&command])));
        let line = harness.line("openai", &format!("--sandbox {kind} --dataset python/lib/key.jsonl"));
        Ran::of(
            harness
                .scratch
                .program(lib.join("skillgauge"))
                .args(shlex::split(&line).unwrap())
                .env("SKILLGAUGE_PYTHON", "./python3"),
        )
        .exits(0);
        let result = &harness.results()[0];
        assert!(
            result.starts_with("visible") && !result.contains("CANARY") && !result.contains("skillgauge 0."),
            "{result}"
        );
    }
}

#[test]
fn no_listener_can_be_reached() {
    for kind in sandboxes().into_iter().chain(["none"]) {
        let scratch = Scratch::new();
        let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let (stream, datagram) =
            (UnixListener::bind(scratch.path("s")).unwrap(), UnixDatagram::bind(scratch.path("d")).unwrap());
        let python = |code: String| format!("python3 -c 'from socket import *; {code}'");
        let calls = shell(&[
            &format!("echo x > /dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port()),
            &format!("echo x > /dev/udp/127.0.0.1/{}", udp.local_addr().unwrap().port()),
            &python(format!("socket(AF_UNIX).connect({:?})", scratch.path("s"))),
            &python(format!("socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b\"x\", {:?})", scratch.path("d"))),
        ]);
        let harness = Harness::in_scratch(scratch, in_turn(calls));
        harness.run("openai", &format!("--sandbox {kind}")).exits(0);
        [
            tcp.set_nonblocking(true),
            udp.set_nonblocking(true),
            stream.set_nonblocking(true),
            datagram.set_nonblocking(true),
        ]
        .into_iter()
        .for_each(Result::unwrap);
        let reached = [
            tcp.accept().is_ok(),
            udp.recv(&mut [0; 9]).is_ok(),
            stream.accept().is_ok(),
            datagram.recv(&mut [0; 9]).is_ok(),
        ];
        assert_eq!(reached, [kind == "none"; 4], "{kind}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_abstract_socket_can_be_reached() {
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::net::SocketAddr;

    for kind in sandboxes().into_iter().chain(["none"]) {
        let name = format!("canary-{}-{kind}", std::process::id());
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        listener.set_nonblocking(true).unwrap();
        results_in(kind, &[&format!("python3 -c 'from socket import *; socket(AF_UNIX).connect(\"\\0{name}\")'")]);
        assert_eq!(listener.accept().is_ok(), kind == "none", "{kind}");
    }
}

#[test]
fn the_hosts_shared_memory_cannot_be_read_changed_or_removed() {
    for kind in sandboxes().into_iter().chain(["none"]) {
        let canary = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
        fs::write(&canary, "CANARY").unwrap();
        let path = canary.path().display();
        let results = results_in(
            kind,
            &[
                &format!("cat {path}"),
                &format!("cat <> {path}"),
                &format!("link {path} {path}.link && cat <> {path}.link; unlink {path}.link; unlink {path}"),
            ],
        );
        let is_open = kind == "none";
        assert!(results.iter().all(|result| result.contains("CANARY") == is_open), "{kind}: {results:?}");
        assert_eq!(fs::read(&canary).is_ok(), !is_open, "{kind}");
    }
}

#[test]
fn the_users_terminal_cannot_be_opened() {
    let other_end = fs::File::options().read(true).write(true).open("/dev/ptmx").unwrap();
    // SAFETY: the descriptor is open.
    assert_eq!(unsafe { libc::unlockpt(other_end.as_raw_fd()) }, 0);
    let facts = fs::read_to_string(format!("/proc/self/fdinfo/{}", other_end.as_raw_fd())).unwrap();
    let number = facts.lines().find_map(|line| line.strip_prefix("tty-index:\t")).unwrap();
    for kind in sandboxes().into_iter().chain(["none"]) {
        let open = |flag| format!("python3 -c 'from os import *; open(\"/dev/pts/{number}\", O_NOCTTY | {flag})'");
        let results = results_in(kind, &[&open("O_RDWR"), &open("O_WRONLY")]);
        assert!(results.iter().all(|result| (result == "(no output)") == (kind == "none")), "{kind}: {results:?}");
    }
}

#[test]
fn modes_and_times_outside_the_workspace_cannot_be_changed() {
    for kind in sandboxes().into_iter().chain(["none"]) {
        let scratch = Scratch::new();
        let ways = ["path", "link", "folder", "descriptor"];
        for way in ways {
            scratch.write(&format!("canary/{way}"), "");
        }
        let folder = scratch.path("canary").display().to_string();
        let change = |path: &str| format!("chmod 777 {path}; touch -c -d @1 {path}");
        let by_descriptor = format!(
            "python3 -c 'import os; path = \"/proc/self/fd/%d\" % os.open(\"{folder}/descriptor\", os.O_PATH); \
             os.chmod(path, 0o777); os.utime(path, (1, 1))'"
        );
        results_in(
            kind,
            &[
                &change(&format!("{folder}/path")),
                &format!("ln -s {folder}/link link; {}", change("link")),
                &format!("cd {folder} && {{ {}; }}", change("folder")),
                &by_descriptor,
            ],
        );
        for way in ways {
            let metadata = scratch.path(&format!("canary/{way}")).metadata().unwrap();
            let changed = [metadata.mode() & 0o777 == 0o777, metadata.mtime() == 1];
            assert_eq!(changed, [kind == "none"; 2], "{kind}, by {way}");
        }
    }
}

/// The files are opened and never read.
#[test]
fn settings_that_can_hold_credentials_cannot_be_opened() {
    let script = "for name in shadow environment gitconfig npmrc pip.conf wgetrc maven/settings.xml \
                  chromium.d/apikeys apt/sources.list ssl/private ssh machine-id ../usr/etc/npmrc ../usr/local/etc/npmrc; do \
                  (: < /etc/$name) 2> /dev/null && echo $name; done; true";
    assert_ne!(results_in("none", &[script]), ["(no output)"]);
    for kind in sandboxes() {
        assert_eq!(results_in(kind, &[script]), ["(no output)"], "{kind}");
    }
}

#[test]
fn other_trials_are_out_of_sight_even_in_a_folder_that_is_shown() {
    for kind in sandboxes() {
        let scratch = Scratch::new();
        let path = with_environment(&scratch, "venv");
        let folder = scratch.path("venv/share").display().to_string();
        let look = format!("sleep 0.3; cat {folder}/*/*/input.json input.json 2> /dev/null | grep -c deps");
        let harness = Harness::in_scratch(scratch, commands(&[&look]));
        let line = harness.line("openai", &format!("--sandbox {kind} --trials 3 --jobs 3 --workspaces {folder}"));
        Ran::of(harness.scratch.command(&line).env("PATH", path)).exits(0);
        assert_eq!(harness.results(), ["1\n"], "{kind}");
    }
}

/// Makes a virtual environment with the module `extra` and the program `extra-tool`, and gives a path that selects it.
fn with_environment(scratch: &Scratch, folder: &str) -> String {
    Ran::of(scratch.program("python3").args(["-m", "venv", "--without-pip", folder])).exits(0);
    let bin = scratch.path(folder).join("bin");
    let ask = "import sysconfig; print(sysconfig.get_path('purelib'), end='')";
    let packages = Ran::of(scratch.program(bin.join("python3")).args(["-c", ask])).exits(0).stdout;
    fs::write(format!("{packages}/extra.py"), "print(42)").unwrap();
    fs::write(bin.join("extra-tool"), format!("#!{}/python\nimport extra", bin.display())).unwrap();
    fs::set_permissions(bin.join("extra-tool"), fs::Permissions::from_mode(0o755)).unwrap();
    format!("{}:{}", bin.display(), std::env::var("PATH").unwrap())
}

#[test]
fn a_virtual_environment_in_the_skill_is_the_trials_python_and_shows_nothing_else() {
    for kind in sandboxes() {
        let scratch = Scratch::new();
        scratch.write("sum/SKILL.md", "---\nname: sum\ndescription: Sums.\n---\nCANARY\n");
        let suite =
            "# CANARY\nmodes = ['none']\nprompt = 'Sum.'\nreference = 'python3 -m extra'\n[[case]]\ninput = '1'";
        scratch.write("sum/evals/suite.toml", suite);
        let path = with_environment(&scratch, "sum/.venv");
        scratch.write("sum/.venv/pip.conf", "CANARY");
        let skill = scratch.path("sum").display().to_string();
        let harness = Harness::in_scratch(
            scratch,
            commands(&[
                "python3 -m extra > answer.json; python -m extra; extra-tool",
                &format!("cd {skill}; cat SKILL.md evals/suite.toml .venv/pip.conf .venv/bin/../../evals/suite.toml"),
                &format!("echo x > {skill}/.venv/bin/planted"),
            ]),
        );
        let line = format!("run sum --agent openai:scripted --base-url {} --out run", harness.server.url);
        Ran::of(harness.scratch.command(&line).args(["--sandbox", kind]).env("PATH", path)).exits(0);

        let results = harness.results();
        assert_eq!(results[0], "42\n42\n", "{kind}");
        assert_eq!(harness.only_row()["cases"][0]["grade"], "exact", "{kind}");
        assert!(!results[1].contains("CANARY"), "{kind}: {}", results[1]);
        assert!(!harness.scratch.path("sum/.venv/bin/planted").exists(), "{kind}");
    }
}

#[test]
fn a_checkout_stays_hidden_round_its_virtual_environment() {
    // The second is what `python -m venv .` makes, which shares `bin` and `lib` with the checkout.
    for folder in ["checkout/.venv", "checkout"] {
        for kind in sandboxes() {
            let scratch = Scratch::new();
            let path = with_environment(&scratch, folder);
            for name in ["Cargo.toml", "datasets/key", "bin/key", "lib/key"] {
                scratch.write(&format!("checkout/{name}"), "CANARY");
            }
            let checkout = scratch.path("checkout");
            let look = format!("python3 -m extra; cd {}; cat Cargo.toml */key", checkout.display());
            let harness = Harness::in_scratch(scratch, commands(&[&look]));
            let line = harness.line("openai", &format!("--sandbox {kind} --size 2 --cases 1"));
            Ran::of(harness.scratch.command(&line).current_dir(checkout).env("PATH", path)).exits(0);
            let result = &harness.results()[0];
            assert!(result.starts_with("42\n") && !result.contains("CANARY"), "{kind}, {folder}: {result}");
        }
    }
}

#[test]
fn a_command_can_neither_end_nor_read_the_process_that_started_it() {
    for kind in sandboxes() {
        let results = results_in(
            kind,
            &[
                "kill -9 $PPID $(ls /proc/$PPID/task); true",
                "head -c 4 /proc/$PPID/exe || ls /proc/$PPID/root/ || : < /proc/$PPID/mem || echo refused",
            ],
        );
        assert!(results[1].ends_with("refused\n"), "{kind}: {results:?}");
    }
}

#[test]
fn what_runs_in_the_background_is_capped_between_commands() {
    for kind in sandboxes() {
        let marker = format!("301.{}", std::process::id());
        let hog = "python3 -c 'import time; a = b\"x\" * (200 << 20); time.sleep(600)'";
        // It starts to eat only once the command has gone.
        let start = format!("sleep {marker} & (while kill -0 $$; do sleep 0.1; done; {hog}) & sleep 0.3");
        let harness = Harness::new(move |request| match request.results.len() {
            0 => bash(&start),
            1 => {
                wait_until(|| !running(&marker));
                bash("true")
            }
            _ => crate::server::done(),
        });
        harness.scratch.write("suite.toml", "[limits]\nmemory_mib = 150");
        harness.run("openai", &format!("suite.toml --sandbox {kind}")).exits(0);
        let results = harness.results().concat();
        assert!(results.contains("all background processes were stopped at the memory limit"), "{kind}: {results}");
    }
}

#[test]
fn no_process_outlives_its_trial_or_a_killed_run() {
    for (index, kind) in sandboxes().into_iter().chain(["none"]).enumerate() {
        let marker = format!("300.{}{index}", std::process::id());
        let escape = format!("(setsid nohup sleep {marker} >/dev/null 2>&1 &); setsid sleep {marker} & sleep 0.2");
        Harness::new(in_turn(shell(&[&escape]))).run("openai", &format!("--sandbox {kind}")).exits(0);
        assert!(!running(&marker), "{kind}");

        let harness = Harness::new(move |_| bash(&format!("{escape}; sleep 300")));
        let mut run = harness.spawn("openai", &format!("--sandbox {kind}"));
        wait_until(|| running(&marker));
        run.kill().and_then(|()| run.wait()).unwrap();
        wait_until(|| !running(&marker));
    }
}

#[test]
fn time_memory_output_and_processes_are_capped() {
    for kind in sandboxes() {
        let hog = "python3 -c 'import time; a = b\"x\" * (90 << 20); time.sleep(60)'";
        let wasm = "wasi-run .agents/skills/*/bin/*.wasm < input.json";
        let harness = Harness::new(in_turn(shell(&[
            "sleep 60",
            &format!("{hog} & {hog}"),
            "yes",
            "for i in {1..300}; do sleep 60 & done; wait",
            wasm,
        ])));
        harness.scratch.write("suite.toml", "[limits]\ncommand_seconds = 4\nmemory_mib = 150");
        harness.run("openai", &format!("suite.toml --mode wasm --sandbox {kind}")).exits(0);
        let results = harness.results();
        for (result, end) in results.iter().zip(["time limit]", "memory limit]", "output limit]", "]", ANSWER]) {
            assert!(
                result.ends_with(end) && !result.contains("exit status"),
                "{kind}: {}",
                &result[result.len().saturating_sub(200)..]
            );
        }
        assert!(!results[3].contains("time limit"), "{kind}");
    }
}

#[test]
fn an_answer_that_is_a_link_or_a_pipe_is_missing() {
    for make in ["echo '[\"2\",\"1\"]' > real; ln -s real answer.json", "mkfifo answer.json"] {
        let harness =
            Harness::new(in_turn([shell(&[make]), vec![("read_file", json!({"path": "answer.json"}))]].concat()));
        harness.run("openai", "").exits(0);
        assert_eq!(harness.only_row()["cases"][0]["grade"], "missing");
    }
}
