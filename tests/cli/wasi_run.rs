use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::support::{Ran, Scratch, files_under};

/// Writes a module whose `_start` is `body`. `$call` is the WASI function `name`.
fn module(scratch: &Scratch, name: &str, parameters: &str, body: &str) {
    let text = format!(
        r#"(module
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (import "wasi_snapshot_preview1" "{name}" (func $call (param {parameters}) (result i32)))
            (memory (export "memory") 1)
            (func (export "_start") {body}))"#
    );
    scratch.write("m.wasm", wat::parse_str(text).unwrap());
}

fn exits_with(scratch: &Scratch, status: i32) {
    module(scratch, "sched_yield", "", &format!("(call $exit (i32.const {status}))"));
}

fn run(scratch: &Scratch, flags: &str) -> Ran {
    Ran::of(scratch.program(env!("CARGO_BIN_EXE_wasi-run")).args(flags.split_whitespace()).arg("m.wasm"))
}

#[test]
fn only_the_standard_streams_are_granted() {
    let scratch = Scratch::new();
    let zeros = |types: &str| types.split(' ').map(|kind| format!("({kind}.const 0)")).collect::<String>();
    for (name, first, rest, errno) in [
        ("path_open", 3, "i32 i32 i32 i32 i64 i64 i32 i32", 76),
        ("sock_accept", 3, "i32 i32", 76),
        ("fd_prestat_get", 3, "i32", 8),
        ("fd_read", 3, "i32 i32 i32", 8),
        ("fd_write", 3, "i32 i32 i32", 8),
        ("fd_write", 1, "i32 i32 i32", 0),
        ("args_get", -1, "i32", 21),
    ] {
        module(
            &scratch,
            name,
            &format!("i32 {rest}"),
            &format!("(call $exit (call $call (i32.const {first}) {}))", zeros(rest)),
        );
        run(&scratch, "").exits(errno);
    }
    let count = "(i32.store (i32.const 0) (i32.const 9)) (drop (call $call (i32.const 0) (i32.const 4)))";
    module(&scratch, "environ_sizes_get", "i32 i32", &format!("{count} (call $exit (i32.load (i32.const 0)))"));
    run(&scratch, "").exits(0);
}

/// The module asks for two timers, and exits with the tag of the event that it gets plus ten for each event.
#[test]
fn a_module_can_sleep_until_its_first_timer() {
    let scratch = Scratch::new();
    let timer = |address: u32, tag: u32, nanoseconds: u64| {
        format!(
            "(i64.store (i32.const {address}) (i64.const {tag}))
             (i32.store offset=16 (i32.const {address}) (i32.const 1))
             (i64.store offset=24 (i32.const {address}) (i64.const {nanoseconds}))"
        )
    };
    let poll = "(drop (call $call (i32.const 0) (i32.const 200) (i32.const 2) (i32.const 400)))
        (call $exit (i32.add (i32.load (i32.const 200)) (i32.mul (i32.load (i32.const 400)) (i32.const 10))))";
    let hour = 3_600_000_000_000;
    module(&scratch, "poll_oneoff", "i32 i32 i32 i32", &format!("{} {} {poll}", timer(0, 1, hour), timer(48, 2, 1000)));
    run(&scratch, "").exits(12);
    module(&scratch, "poll_oneoff", "i32 i32 i32 i32", &format!("{} {} {poll}", timer(0, 1, hour), timer(48, 2, hour)));
    run(&scratch, "--timeout 1").exits(124);
}

#[test]
fn time_and_memory_are_capped() {
    let scratch = Scratch::new();
    module(&scratch, "sched_yield", "", "(loop (br 0))");
    run(&scratch, "--timeout 1").exits(124).says("raise --timeout");
    module(&scratch, "sched_yield", "", "(drop (memory.grow (i32.const 100)))");
    run(&scratch, "--max-memory 4").exits(134).says("raise --max-memory");
    run(&scratch, "--max-memory 8").exits(0);
    scratch.write("m.wasm", "not a module");
    run(&scratch, "").exits(125).says("m.wasm is not a module");
}

fn with_empty_cache() -> Scratch {
    let scratch = Scratch::new();
    fs::remove_file(scratch.path("cache/wasi-run")).unwrap();
    scratch
}

#[test]
fn another_folder_is_warmed_by_way_of_the_users_cache() {
    let scratch = with_empty_cache();
    exits_with(&scratch, 7);
    let entry = |folder: &str| files_under(&scratch.path(folder)).pop().unwrap();
    run(&scratch, "--warm --cache first").exits(0);
    let compiled = fs::metadata(entry("cache/wasi-run")).unwrap().ino();
    run(&scratch, "--warm --cache second").exits(0);
    assert_eq!(fs::metadata(entry("cache/wasi-run")).unwrap().ino(), compiled, "it was compiled again");
    assert_eq!(entry("second").file_name(), entry("first").file_name());
    run(&scratch, "--cache second").exits(7);
}

#[test]
fn the_cache_is_private_reused_and_rebuilt_when_damaged() {
    let scratch = with_empty_cache();
    exits_with(&scratch, 7);
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| run(&scratch, "").exits(7)))));
    let folder = scratch.path("cache/wasi-run");
    let [entry] = &files_under(&folder)[..] else { panic!("one entry is expected") };
    assert_eq!([folder.metadata().unwrap().mode() & 0o777, entry.metadata().unwrap().mode() & 0o777], [0o700, 0o600]);

    let (good, inode) = (fs::read(entry).unwrap(), entry.metadata().unwrap().ino());
    run(&scratch, "").exits(7);
    assert_eq!(entry.metadata().unwrap().ino(), inode);

    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    for damaged in [&flipped[..], &good[..good.len() / 2], b""] {
        fs::write(entry, damaged).unwrap();
        run(&scratch, "").exits(7);
        assert!(fs::read(entry).unwrap() == good);
    }

    exits_with(&scratch, 8);
    run(&scratch, "").exits(8);
    files_under(&folder).iter().for_each(|entry| fs::write(entry, &good).unwrap());
    run(&scratch, "").exits(8);
}

#[test]
fn a_cache_that_others_can_write_is_not_used() {
    let scratch = Scratch::new();
    exits_with(&scratch, 7);
    run(&scratch, "--warm --cache open").exits(0);
    fs::set_permissions(scratch.path("open"), fs::Permissions::from_mode(0o777)).unwrap();
    run(&scratch, "--warm --cache open").exits(125).says("other users can write");
    run(&scratch, "--cache open").exits(7);
}
