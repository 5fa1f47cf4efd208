//! Each wall is tried on canaries that the test made. `none` shows that the attempts would succeed.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixDatagram, UnixListener};

use serde_json::json;

use crate::harness::{ANSWER, Harness, bash, in_turn};
use crate::support::{Ran, SKILLGAUGE, Scratch, skip, wait_until};

pub fn sandboxes() -> Vec<&'static str> {
    let doctor = Scratch::new().run("doctor --sandbox none").stdout;
    let works = |kind: &&str| doctor.lines().any(|line| line.split_whitespace().take(2).eq([kind, "ok"]));
    let (found, absent): (Vec<_>, Vec<_>) = ["bubblewrap", "landlock"].into_iter().partition(works);
    assert!(absent.is_empty() || std::env::var_os("CI").is_none(), "CI needs both sandboxes:\n{doctor}");
    absent.iter().for_each(|kind| skip(&format!("{kind} does not work here")));
    found
}

fn shell(commands: &[&str]) -> Vec<(&'static str, serde_json::Value)> {
    commands.iter().map(|command| ("bash", json!({"command": command}))).collect()
}

fn running(marker: &str) -> bool {
    let command_lines =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    command_lines.into_iter().any(|line| line == format!("sleep\0{marker}\0").as_bytes())
}

#[test]
fn doctor_runs_every_packaging_in_each_sandbox() {
    for kind in sandboxes() {
        Scratch::new()
            .run(&format!("doctor --sandbox {kind}"))
            .exits(0)
            .says(&format!("in force ok {kind}"))
            .says("wasm ok gives the reference's bytes");
    }
}

#[test]
fn a_sandbox_that_does_not_work_is_refused_not_skipped() {
    let harness = Harness::new(crate::harness::answer);
    harness.scratch.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: no permission' >&2; exit 1");
    fs::set_permissions(harness.scratch.path("bin/bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
    let run = |flags| {
        Ran::of(harness.scratch.command(&harness.line("openai", flags)).env("PATH", harness.scratch.path("bin")))
    };
    run("--sandbox bubblewrap").exits(2).says("no permission").says("--sandbox none");
    assert!(harness.server.requests().is_empty());
    if sandboxes().contains(&"landlock") {
        run("").exits(0).says("sandbox: landlock");
    }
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
            &format!("{SKILLGAUGE} --version && echo CANARY"),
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
        Ran::of(scratch.program("cp").args([SKILLGAUGE, env!("CARGO_BIN_EXE_skillgauge-launch")]).arg(&lib)).exits(0);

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
