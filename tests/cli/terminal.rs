//! Completions and colour.

use crate::support::{Ran, SKILLGAUGE, Scratch};

#[test]
fn completions_are_written_for_each_shell_and_work_in_bash() {
    let scratch = Scratch::new();
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        scratch.run(&format!("completions {shell}")).exits(0).says("shard");
    }
    scratch.run("completions csh").exits(2).says("possible values");
    scratch.write("script", scratch.run("completions bash").exits(0).stdout);
    let complete = ". ./script; COMP_WORDS=(skillgauge run --shar); COMP_CWORD=2; \
        _skillgauge skillgauge --shar run; echo ${COMPREPLY[*]}";
    assert_eq!(Ran::of(scratch.program("bash").args(["-c", complete])).exits(0).stdout, "--shard\n");
}

#[test]
fn no_color_leaves_a_terminal_unstyled() {
    let scratch = Scratch::new();
    let on_terminal = |line: &str, no_color: &str| {
        let mut command = scratch.program("python3");
        command.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", SKILLGAUGE]).args(line.split(' '));
        command.env_remove("CLICOLOR").env_remove("CLICOLOR_FORCE");
        Ran::of(command.env("TERM", "xterm-256color").env("NO_COLOR", no_color)).exits(0)
    };
    let style = regex_lite::Regex::new("\x1b\\[[0-9;]*m").unwrap();
    assert!(style.is_match(&on_terminal("--help", "").stdout));
    for (line, shown) in [
        ("--help", "Usage:"),
        ("run --help", "--shard"),
        ("run --no-such-flag", "error:"),
        ("report no-such-run", "error:"),
        ("bench --mode script --dataset basic --out run", "left"),
    ] {
        assert!(!style.is_match(&on_terminal(line, "1").says(shown).stdout), "{line}");
    }
}
