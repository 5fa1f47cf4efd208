use crate::author::{SUITE, author};
use crate::support::Ran;

#[test]
fn case_text_reaches_a_command_only_on_standard_input() {
    let scratch = author();
    let text = "$(touch ran) `touch ran` '; touch ran; ' \"é\"";
    let case = format!("[[case]]\nid = '''{text}!'''\ninput = '''{text}!'''\nparameters.unit = '''{text}!'''");
    scratch.write(SUITE, format!("prompt = 'Echo.'\nreference = 'cat; cat suffix; env > seen'\n{case}"));
    scratch.write("adder/evals/suffix", "?");
    Ran::of(scratch.command("dispatch adder --out run").env("SOME_API_KEY", "made-up")).exits(0);
    assert_eq!(scratch.rows("run/cases.jsonl")[0]["expected"], format!("{text}!?"));
    let seen = scratch.read("adder/evals/seen");
    assert!(seen.contains("PATH=") && !seen.contains("made-up") && !seen.contains("touch"), "{seen}");
    assert!(!scratch.path("adder/evals/ran").exists());
}

#[test]
fn a_dry_run_lists_each_command_once_and_runs_none() {
    let scratch = author();
    let suite = "prompt = 'Add.'\nreference = 'touch ran; cat'\ngenerator = \"touch ran\\necho \\u001b[2K$SEED\"\nsizes = [2, 3]\n";
    scratch.write(SUITE, format!("{suite}[[case]]\ncheck = 'touch ran; false'"));
    for command in ["dispatch", "run --agent openai:none"] {
        let ran = scratch.run(&format!("{command} adder --dry-run")).exits(0).says("14 trials");
        assert_eq!(ran.stdout.matches("touch ran").count(), 3);
        ran.says("suite.toml:2: `reference` runs outside the sandbox: touch ran; cat")
            .says("suite.toml:3: `generator` runs outside the sandbox: touch ran echo \\u{1b}[2K$SEED")
            .says("suite.toml:6: `check` runs in the sandbox: touch ran; false");
    }
    // Nor does any run while a later case is at fault.
    scratch.write(SUITE, format!("{suite}[[case]]\ninput = 1\n[[case]]\nfixture = 'absent'"));
    scratch.run("dispatch adder").exits(2).says("suite.toml:8");
    assert!(!scratch.path("adder/evals/ran").exists() && !scratch.path("outputs").exists());
}

#[test]
fn a_generated_case_depends_on_the_seed_and_its_place_alone() {
    let scratch = author();
    scratch.write(
        SUITE,
        "prompt = 'Echo.'\nreference = 'cut -d: -f1'\ngenerator = 'echo $SIZE:$SEED'\n[[case]]\ninput = 1",
    );
    let few = scratch.stage("adder --size 5 --cases 2");
    assert_eq!(few.ids(), "n5-s1-1 n5-s1-2");
    assert_eq!(few.cases[0]["expected"], "5\n");
    assert_eq!(few.cases[0]["size"], 5);
    assert_ne!(few.cases[0]["input"], few.cases[1]["input"]);
    assert_eq!(scratch.stage("adder --size 4,5 --cases 3").case("n5-s1-2"), &few.cases[1]);
    assert_ne!(scratch.stage("adder --size 5 --seed 2").cases[0]["input"], few.cases[0]["input"]);

    scratch.write(SUITE, "prompt = 'Echo.'\ngenerator = 'echo $SIZE'\nsizes = [5]");
    scratch.stage("adder").ran.says("The 3 cases of size 5 have 1 distinct input");
}

#[test]
fn the_reference_gives_the_bytes_of_a_value_that_agrees() {
    let scratch = author();
    scratch.write(SUITE, "prompt = 'Echo.'\nreference = 'cat'\n[[case]]\ninput = '[1, 2]'\nexpected = [1, 2]");
    assert_eq!(scratch.stage("adder").cases[0]["expected"], "[1, 2]");
}

#[test]
fn a_command_that_cannot_be_trusted_is_refused() {
    let with_case = |keys: &str| format!("prompt = 'a'|{keys}|[[case]]|id = 'x'|input = '[1, 2]'");
    let rows = [
        (
            with_case("reference = 'echo no way >&2; exit 3'"),
            2,
            "\"x\" (adder/evals/suite.toml:3) (exit status 3: no way)",
        ),
        (with_case("reference = 'no-such-program'"), 2, "exit status 127"),
        (with_case("reference = 'echo . >> count; cat count'"), 2, "two different things"),
        (with_case("reference = 'true'"), 2, "printed nothing"),
        (with_case(r"reference = 'printf \\377'"), 2, "not UTF-8"),
        (with_case("reference = 'sleep 600'|limits.command_seconds = 0.1"), 2, "raise `command_seconds`"),
        (with_case("reference = 'cat {input}'"), 2, "never put into a command"),
        (with_case("check = 'test {unit}'|parameters.unit = 'm'"), 2, "never put into a command"),
        (with_case("reference = ['cat']"), 2, "must be a string"),
        (with_case("reference = 'cat'") + "|expected = [1, 3]", 6, "disagrees with the reference"),
        (with_case("reference = 'cat'") + "|expected = '[1,2]'", 6, "disagrees with the reference"),
        (with_case("reference = 'cat'") + "|[[case]]", 2, "needs an `input`"),
        (with_case("generator = 'echo . >> count; cat count'|sizes = [2]"), 2, "two different things for SIZE=2 SEED="),
        (with_case("generator = 'true'|sizes = [2]"), 2, "printed nothing"),
        (with_case("generator = 'false'|sizes = [2]"), 2, "failed on SIZE=2"),
        (with_case("generator = 'true'|sizes = [2]|cases = 9000000000"), 2, "lower `cases`"),
        (with_case("check = 'true'"), 3, "passes before any work"),
    ];
    author().refuses(SUITE, &rows);
}
