use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Ran, Scratch, project, tool};

const HEAD: &str = "---\nname: demo\ndescription: Does a thing.\n---\n";

fn with_skill(text: impl AsRef<[u8]>) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("demo/SKILL.md", text);
    scratch
}

/// `lint` gives these warnings and no others, each known by its place and a part of its message.
#[track_caller]
fn warns(scratch: &Scratch, wanted: &[(&str, &str)]) {
    let stdout = scratch.run("lint demo").exits(0).stdout;
    assert_eq!(stdout.lines().count(), wanted.len(), "{stdout}");
    for (line, (place, part)) in stdout.lines().zip(wanted) {
        assert!(line.starts_with(&format!("warning: demo/{place}: ")) && line.contains(part), "{stdout}");
    }
    scratch.run("lint demo --strict").exits(i32::from(!wanted.is_empty()));
}

#[test]
fn the_rules_agree_with_the_official_validator() {
    let validator = tool("agentskills");
    let text = |yaml: &str| format!("---\n{yaml}\n---\n");
    let and = |yaml: &str| text(&format!("name: demo\ndescription: Does a thing.\n{yaml}"));
    let described = |description: &str| text(&format!("name: demo\ndescription: {description}"));
    let named = |name: &str| text(&format!("name: {name}\ndescription: Does a thing."));
    let cases = [
        (HEAD.replace('\n', "\r\n"), None),
        (described(">-\n  Use when: asked,\n  or told."), None),
        (described(&"é".repeat(1024)), None),
        (described("Formats C# code. # a comment"), None),
        (and("license: MIT\nallowed-tools: Bash(git:*) Read\nmetadata:\n  version: 1.0"), None),
        (and(&format!("compatibility: {}", "x".repeat(500))), None),
        (format!("\u{FEFF}{HEAD}"), Some((1, "byte-order mark"))),
        (described("Use when: asked"), Some((3, "unquoted colon"))),
        (described(&"é".repeat(1025)), Some((3, "1025 characters"))),
        (and(&format!("compatibility: {}", "x".repeat(501))), Some((4, "cut it to 500"))),
        (and("version: 2"), Some((4, "under `metadata`"))),
        (and("allowed_tools: Read"), Some((4, "did you mean `allowed-tools`"))),
        (and("description: Again."), Some((4, "already given on line 3"))),
        (text("description: Does a thing."), Some((1, "add `name: demo`"))),
        (named("other"), Some((2, "the folder is `demo`"))),
        (named("My Demo"), Some((2, "write `name: demo`"))),
        (named("de--mo"), Some((2, "single hyphens"))),
        (named("-demo"), Some((2, "single hyphens"))),
    ];
    for (text, warning) in cases {
        let scratch = with_skill(&text);
        match warning {
            Some((line, part)) => warns(&scratch, &[(&format!("SKILL.md:{line}"), part)]),
            None => warns(&scratch, &[]),
        }
        if let Some(validator) = &validator {
            let status = Ran::of(scratch.program(validator).args(["validate", "demo"])).status;
            assert_eq!(status != 0, warning.is_some(), "{text}");
        }
    }
}

#[test]
fn it_sees_what_the_validator_does_not() {
    let yaml = "name: demo\ndescription: Closes issue #12 --- fast\nallowed-tools:\n  - Read\nmetadata:\n  a: b\n  tags:\n    - c";
    let wanted = [("SKILL.md:3", "drops `#12"), ("SKILL.md:4", "is a list"), ("SKILL.md:8", "`tags`")];
    warns(&with_skill(format!("---\n{yaml}\n---\n")), &wanted);
    warns(&with_skill(HEAD.replace("a thing", "a --- thing")), &[]);
    warns(&with_skill([HEAD.as_bytes(), b"\ncaf\xE9\n"].concat()), &[("SKILL.md:6", "not UTF-8")]);

    let scratch = Scratch::new();
    scratch.write("demo/skill.md", HEAD);
    warns(&scratch, &[("skill.md:1", "rename the file")]);
}

#[test]
fn a_skill_that_cannot_be_loaded_fails_and_the_rest_are_still_checked() {
    let scratch = Scratch::new();
    scratch.write("all/a/SKILL.md", "---\nname: a\ndescription:\n---\n");
    scratch.write("all/deep/b/SKILL.md", HEAD);
    scratch.write("all/deep/b/evals/packagings/script/b/SKILL.md", "not a skill of its own");
    let ran = scratch.run("lint absent all").exits(1).says("absent holds no skill");
    ran.says("error: all/a/SKILL.md:3: `description` is empty")
        .says("all/deep/b/SKILL.md:2:")
        .says("2 skills: 2 errors, 1 warning");
    scratch.run("lint all/deep/b/SKILL.md").exits(0).says("1 skill: 0 errors");
    scratch.write("secret.txt", "outside");
    symlink(scratch.path("secret.txt"), scratch.path("all/deep/b/link")).unwrap();
    scratch.run("lint all/deep").exits(1).says("is a link that leads out");
}

#[test]
fn broken_links_are_found_and_examples_are_not() {
    let body = "\
[ok](references/my%20guide.md#top), [folder](references/), [web](https://example.com/a.md), [top](#top), [text](url)
`[shown](shown.md)`, `scripts/in-the-project.sh`, `references/<topic>.md`, `references/*.md`

```md
[shown](fenced.md)
```

![gone](assets/gone.png)
[case](References/My%20Guide.md)
[out](../other/SKILL.md)
[key](evals/key.txt)
Read `references/gone.md`, then run `python3 $SKILL_DIR/scripts/gone.py`.
Name them like `references/finance.md`.
Run `tool > references/made.md`.
Then read `references/made.md`.
";
    let scratch = with_skill(format!("{HEAD}{body}"));
    scratch.write(
        "demo/references/my guide.md",
        "[back](../SKILL.md), [root](references/my%20guide.md)\n\n[x](next.md)\n",
    );
    scratch.write("demo/assets/template.md", "[filled in later](report.md)\n");
    scratch.write("demo/evals/key.txt", "");
    scratch.write("other/SKILL.md", HEAD);
    let wanted = [
        ("SKILL.md:12", "`assets/gone.png` is not in the skill"),
        ("SKILL.md:13", "did you mean `references/my guide.md`"),
        ("SKILL.md:14", "outside the skill"),
        ("SKILL.md:15", "never given"),
        ("SKILL.md:16", "`references/gone.md`"),
        ("SKILL.md:16", "`scripts/gone.py`"),
        ("references/my guide.md:3", "`references/next.md`"),
    ];
    warns(&scratch, &wanted);
}

#[test]
fn only_programs_that_are_run_directly_need_the_executable_bit() {
    let body =
        "See `scripts/a.py`.\n\n```sh\npython3 scripts/a.py\ncat x | ./scripts/b.sh\n{baseDir}/scripts/c.sh\n```\n";
    let scratch = with_skill(format!("{HEAD}{body}"));
    scratch.write("demo/scripts/a.py", "#!/usr/bin/env python3\n");
    scratch.write("demo/scripts/b.sh", "#!/bin/sh\n");
    scratch.write("demo/scripts/c.sh", "#!/bin/sh\r\n");
    scratch.write("demo/bin/tool", "\x7FELF");
    scratch.write("demo/bin/library.so", "\x7FELF");
    warns(&scratch, &[("SKILL.md:9", "chmod +x"), ("SKILL.md:10", "CRLF"), ("bin/tool:1", "chmod +x")]);
    for path in ["demo/scripts/b.sh", "demo/scripts/c.sh", "demo/bin/tool"] {
        fs::set_permissions(scratch.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }
    warns(&scratch, &[("SKILL.md:10", "CRLF")]);
}

#[test]
fn our_own_skills_are_clean() {
    let scratch = Scratch::new();
    scratch.run("export skills").exits(0);
    scratch.run("lint skills --strict --suite bench").exits(0).says("10 skills");
    let others = ["examples", "examples/critical-path/evals/packagings", "runners"].map(project);
    Ran::of(scratch.command("lint --strict").args(others)).exits(0);
}

#[test]
fn answers_are_found_in_any_layout_and_no_command_runs() {
    let suite = r#"
prompt = "Do {input}."
[[case]]
id = "shown"
input = "a"
expected = ["north", "south", 12]
[[case]]
id = "worked"
input = "the quick brown fox jumps over the lazy dog"
expected = "43"
[[case]]
input = "b"
expected = "needs-more-detail"
[[case]]
input = "c"
expected = "needs-more-detail"
[[case]]
prompt = "Fix it."
fixture = "fixture"
check = "touch ran"
check_files = "tests"
solution = "solution"
"#;
    let (kept, fix) = (
        "def mean(values: list[float]) -> float | None:\n",
        "    return sum(values) / len(values) if values else None\n",
    );
    let test = "assert mean([]) is None and mean([2.0, 4.0]) == 3.0\n";
    let scratch = with_skill(format!("{HEAD}Say 43, or needs-more-detail.\n{kept}"));
    scratch.write("demo/evals/suite.toml", suite);
    scratch.write("demo/evals/fixture/mean.py", format!("{kept}    return 0\n"));
    scratch.write("demo/evals/solution/mean.py", format!("{kept}{fix}"));
    scratch.write("demo/evals/tests/test.py", test);
    warns(&scratch, &[]);

    let body =
        format!("Été.\n[\n  \"north\",\n  \"south\", 12\n]\nthe quick brown fox\njumps over the lazy dog\n{fix}");
    scratch.write("demo/SKILL.md", format!("{HEAD}{body}"));
    scratch.write("demo/assets/copy.txt", test);
    let wanted = [
        ("SKILL.md:6", "the answer of case \"shown\""),
        ("SKILL.md:10", "the input of case \"worked\""),
        ("SKILL.md:12", "the solution in mean.py"),
        ("assets/copy.txt:1", "the hidden file test.py"),
    ];
    warns(&scratch, &wanted);

    let head = "skills = \"demo\"\nprompt = \"Do {input}.\"\nreference = \"touch ran\"\n";
    scratch.write("other.toml", format!("{head}[[case]]\ninput = \"x\"\nexpected = \"the quick brown fox\"\n"));
    scratch
        .run("lint demo --suite other.toml")
        .exits(0)
        .says("demo/SKILL.md:10: this gives away the answer")
        .says("1 warning");
    assert!(!scratch.path("ran").exists() && !scratch.path("demo/evals/ran").exists());
    scratch.run("lint demo --suite absent.toml").exits(2).says("no suite absent.toml");
}

#[test]
fn evals_json_is_checked_too_and_an_unreadable_one_is_no_pass() {
    let scratch = with_skill(format!("{HEAD}The total is 1,204.50 euros.\n"));
    scratch.write(
        "demo/evals/evals.json",
        r#"{"evals": [{"id": 1, "prompt": "Add.", "expected_output": "The total is 1,204.50 euros."}]}"#,
    );
    warns(&scratch, &[("SKILL.md:5", "the answer of case \"1\"")]);
    scratch.write("demo/evals/evals.json", "{");
    warns(&scratch, &[("evals/evals.json:1", "leaks are not checked")]);
}

#[test]
fn the_keys_that_clients_add_are_known_and_their_values_are_checked() {
    let with = |yaml: &str| with_skill(format!("---\nname: demo\ndescription: Does a thing.\n{yaml}\n---\n"));
    let known =
        "argument-hint: [file]\nuser-invocable: true\ndisallowed-tools: Write\nwhen_to_use: Always.\ncontext: fork";
    warns(&with(known), &[]);
    for (yaml, part) in [
        ("disable-model-invocation: yes", "neither `true` nor `false`"),
        ("when_to_use: [Here, There]", "write it as text"),
        ("argument_hint: FILE", "did you mean `argument-hint`"),
        ("disallowed_tools: Write", "did you mean `disallowed-tools`"),
        ("unallowed-tools: Write", "under `metadata`"),
    ] {
        warns(&with(yaml), &[("SKILL.md:4", part)]);
    }
}

#[test]
fn a_script_in_a_variable_is_not_run_directly() {
    for (code, wanted) in
        [("RUN=\"python3 scripts/a.py\"", &[][..]), ("NAME='a b' scripts/a.py", &[("SKILL.md:6", "is run directly")])]
    {
        let scratch = with_skill(format!("{HEAD}```sh\n{code}\n```\n"));
        scratch.write("demo/scripts/a.py", "#!/usr/bin/env python3\n");
        warns(&scratch, wanted);
    }
}

#[test]
fn an_empty_file_of_cases_is_warned_of() {
    let scratch = with_skill(HEAD);
    scratch.write("demo/evals/queries.json", "");
    warns(&scratch, &[("evals/queries.json:1", "this file is empty")]);
}
