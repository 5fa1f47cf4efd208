use serde_json::json;

use crate::author::{SKILL, SUITE, author};
use crate::support::{Scratch, project};

const ONE_CASE: &str = "[[case]]\nid = 'a'\nprompt = 'Go.'\n";

#[test]
fn values_keep_their_order_and_spelling() {
    let scratch = author();
    let suite = r#"prompt = "Add {input} as {unit}; reply {like} this."
parameters = { unit = "metres" }
[[case]]
id = 7
input = [{ z = 1.50, a = 0x10 }, 1_000, 2024-01-02]
expected = { total = 1e3, by = "é \"x\"" }
[[case]]
input = """
two
lines"""
expected = ""
parameters = { unit = "{input}" }
"#;
    scratch.write(SUITE, format!("\u{FEFF}{}", suite.replace('\n', "\r\n")));
    let staged = scratch.stage("adder");
    assert_eq!(staged.read("7", "none", "input.json"), "[\n{\"z\":1.50,\"a\":16},\n1000,\n\"2024-01-02\"\n]\n");
    assert_eq!(staged.case("7")["expected"], r#"{"total":1e3,"by":"é \"x\""}"#);
    assert!(staged.prompt("7", "none").contains("Add input.json as metres; reply {like} this."));
    assert_eq!(staged.read("case-2", "none", "input.json"), "two\nlines");
    assert!(staged.prompt("case-2", "none").contains("Add input.json as {input};"));
    assert_eq!(staged.files("7", "skill"), ".agents/skills/adder/SKILL.md input.json");
    assert_eq!(staged.files("7", "none"), "input.json");
}

#[test]
fn what_a_suite_shares_goes_to_tasks_alone() {
    let scratch = author();
    scratch.write("adder/evals/app/total.txt", "0");
    scratch.write(
        SUITE,
        r#"prompt = "Fix it."
fixture = "app"
check = "test -e done"
assertions = ["It is in {unit}.", "It is kind."]
parameters = { unit = "metres" }
case = [
  { id = "checked", assertions = "It is kind." },
  { id = "exact", prompt = "Count.", expected = 1, should_trigger = true },
  { id = "loads", prompt = "Add.", should_trigger = true },
  { id = "stays", prompt = "Sing.", should_trigger = false },
]"#,
    );
    let staged = scratch.stage("adder");
    assert_eq!(staged.case("checked")["check"]["command"], "test -e done");
    assert_eq!(staged.case("checked")["criteria"]["assertions"], json!(["It is kind.", "It is in metres."]));
    assert_eq!(staged.case("exact")["expected"], "1");
    assert!(staged.case("exact")["check"].is_null());
    assert_eq!(staged.levels("exact", "mode"), "none skill");
    for id in ["loads", "stays"] {
        assert!(staged.case(id)["check"].is_null() && staged.case(id)["criteria"].is_null());
        assert_eq!(staged.levels(id, "mode"), "skill");
    }
}

#[test]
fn each_phrasing_is_an_arm() {
    let scratch = author();
    scratch
        .write(SUITE, "[prompt]\nterse = 'Sum {input}.'\nkind = 'Please sum {input}.'\n[[case]]\nid = 'a'\ninput = 1");
    assert_eq!(scratch.stage("adder").levels("a", "request"), "kind terse");
    assert!(scratch.stage("adder --request kind").prompt("a", "none").contains("Please sum input.json."));
    scratch.run("dispatch adder --request plain").exits(2).says("--request has an unknown phrasing \"plain\"");
}

#[test]
fn skills_are_found_by_mode() {
    let scratch = author();
    scratch.write(SUITE, ONE_CASE);
    scratch.write("adder/evals/packagings/script/adder/SKILL.md", SKILL.replace("Adds up", "Sums"));
    let staged = scratch.stage("adder");
    assert_eq!(staged.levels("a", "mode"), "none script skill");
    assert!(staged.read("a", "script", ".agents/skills/adder/SKILL.md").contains("Sums"));
    staged.ran.says("differ in their descriptions");

    for name in ["adder", "other"] {
        scratch.write(&format!("all/doc-only/{name}/SKILL.md"), SKILL.replace("adder", name));
    }
    for (keys, modes) in [
        ("skills = 'adder'", "none skill"),
        ("skills = 'all'\nname = 'other'", "doc-only none"),
        ("skills = { skill = 'adder', previous = 'all/doc-only/adder' }", "none previous skill"),
        ("contract = 'adder/SKILL.md'\nmodes = ['in-prompt', 'none']", "in-prompt none"),
    ] {
        scratch.write("suite.toml", format!("{keys}\n{ONE_CASE}"));
        assert_eq!(scratch.stage(".").levels("a", "mode"), modes);
    }
    scratch.write("suite.toml", format!("skills = 'all'\n{ONE_CASE}"));
    scratch.run("dispatch suite.toml").exits(2).says("suite.toml:1").says("several skills");
    scratch.write("suite.toml", ONE_CASE);
    scratch.run("dispatch suite.toml").exits(2).says("no skill to measure");
}

#[test]
fn an_older_version_is_staged_under_the_same_name() {
    let scratch = author();
    scratch.write(SUITE, ONE_CASE);
    scratch.write("snapshot/SKILL.md", SKILL.replace("Add them", "Guess"));
    scratch.write("snapshot/evals/evals.json", "{}");
    let staged = scratch.stage("adder --previous snapshot");
    assert_eq!(staged.levels("a", "mode"), "none previous skill");
    assert_eq!(staged.files("a", "previous"), ".agents/skills/adder/SKILL.md");
    assert!(staged.read("a", "previous", ".agents/skills/adder/SKILL.md").contains("Guess"));
    scratch.stage("adder --previous adder").ran.says("are the same files");

    scratch.write("snapshot/SKILL.md", SKILL.replace("adder", "other"));
    scratch.write("adder/old/SKILL.md", SKILL);
    for (arguments, words) in [
        ("adder --previous snapshot", "is named \"other\""),
        ("adder --previous adder/old", "another version of it"),
        ("adder --previous tmp", "is not a skill"),
        ("--previous adder", "--previous is for your own skill"),
        ("--mode skill", "--mode has skill, which is for your own"),
        ("adder --mode previous", "give --previous DIR"),
        ("adder --operation toposort", "--operation is for the built-in operations"),
        ("adder --size 3", "--size needs a `generator`"),
        ("adder --dataset basic", "is for the built-in operations"),
        ("adder --step one", "[[flow]]"),
    ] {
        scratch.run(&format!("dispatch {arguments} --dry-run")).exits(2).says(words);
    }
}

#[test]
fn a_skill_never_takes_a_built_in_operations_name() {
    let scratch = author();
    scratch.write("adder/SKILL.md", SKILL.replace("adder", "toposort"));
    scratch.write(SUITE, ONE_CASE);
    assert_eq!(scratch.stage("adder").levels("a", "operation"), "toposort-own");
}

#[test]
fn datasets_hold_cases_and_a_flag_replaces_them_all() {
    let scratch = author();
    scratch.write(SUITE, "prompt = 'Add.'\ndatasets = ['data/rows.jsonl']\n[[case]]\nid = 'a'");
    scratch.write("adder/evals/data/app/main.py", "");
    let rows = "{\"id\":1,\"input\":{\"b\": 1E5, \"a\": \"x \\\\\"},\"expected\":[1, 2],\"notes\":\"\"}\n\n{\"fixture\":\"app\"}";
    scratch.write("adder/evals/data/rows.jsonl", rows);
    let staged = scratch.stage("adder");
    assert_eq!(staged.ids(), "1 a rows-2");
    assert_eq!(staged.read("1", "none", "input.json"), "{\"b\":1E5,\"a\":\"x \\\\\"}\n");
    assert_eq!(staged.case("1")["expected"], "[1,2]");
    assert_eq!(staged.files("rows-2", "none"), "main.py");
    staged.ran.says("Ignored in adder/evals/data/rows.jsonl: notes.");
    scratch.write("more.jsonl", r#"{"id":"z","input":1}"#);
    assert_eq!(scratch.stage("adder --dataset more.jsonl").ids(), "z");

    scratch.refuses(
        "adder/evals/data/rows.jsonl",
        &[
            ("", 1, "no cases"),
            (r#"{"id":1}|{"id":2,}"#, 2, "broken JSON"),
            (r#"{"id":1}|{"id":"a"}"#, 2, "already used at adder/evals/suite.toml:3"),
            (r#"{"id":1}|{"expceted":1}"#, 2, "did you mean `expected`"),
            (r#"{"input":1,"input":2}"#, 1, "appears twice"),
            (r#"{"input":"\ud800"}"#, 1, "mend its escapes"),
            (r#"{"format_version":2}"#, 1, "upgrade"),
            (r#"{"id":1}|"text""#, 2, "must be an object"),
        ],
    );
}

#[test]
fn a_report_says_that_a_model_wrote_the_cases() {
    let scratch = Scratch::new();
    scratch.stage(project("tests/samples/v1/own/adder").to_str().unwrap());
    scratch.run("report run").says("12 trials had model-written cases");
    let scratch = author();
    scratch.write(SUITE, ONE_CASE);
    scratch.stage("adder");
    assert!(!scratch.run("report run").says("2 trials pending").stdout.contains("model-written"));
}

#[test]
fn a_bad_setting_is_refused_with_its_line() {
    author().refuses(
        SUITE,
        &[
            ("", 1, "has no cases; add a [[case]]"),
            ("generator = 'true'", 1, "set `sizes`"),
            ("trials = 1|prompt = 'a", 2, "string"),
            ("|promt = 'a'", 2, "did you mean `prompt`"),
            ("|colour = 1", 2, "use one of"),
            ("|format_version = 2|colour = 1", 1, "upgrade"),
            ("|expected = 1", 2, "put a line [[case]] above it"),
            ("|[[cases]]|id = 1", 2, "[[case]]"),
            ("|[[steps]]|prompt = 'a'", 2, "[[flow]]"),
            ("|case = ['a']", 2, "must be tables"),
            ("|prompt = 3", 2, "must be a string"),
            ("|prompt = ' '", 2, "is empty"),
            ("|prompt = {}", 2, "is empty"),
            ("[prompt]|a = 'A'|reference = 'cat'", 3, "above the first table"),
            ("prompt = '''|trials = 1|'''|trials = 0", 4, "at least 1"),
            ("[limits]|turns = 3|seconds = 0", 3, "above 0"),
            ("|name = 'a/b'", 2, "without a `/`"),
            ("tools = [|'bash',|'bsah']", 3, "did you mean `bash`"),
            ("|tools = []", 2, "no way to load the skill"),
            ("|tools = ['read_file']|[[case]]|prompt = 'a'|expected = 1", 2, "add `write_file`"),
            ("|modes = ['script']", 2, "add it to `skills`"),
            ("|modes = ['in-prompt']", 2, "no `contract`"),
            ("|operations = ['toposort']", 2, "built-in operations"),
            ("|negatives = true", 2, "should_trigger = false"),
            ("|trap_density = 0.5", 2, "built-in operations"),
            ("|sizes = [3]", 2, "needs a `generator`"),
            ("|requests = ['casual']", 2, "unknown phrasing"),
            ("[skills]|none = '..'", 2, "give this variant another name"),
            ("|skills = '.'", 2, "holds no skill"),
            ("|skills = ['..']", 2, "must be a folder"),
            ("|answer_file = 'input.json'", 2, "two names"),
            ("|answer_file = '../a'", 2, "without folders"),
            ("|input_file = 'started'", 2, "skillgauge uses"),
            ("|system = 'Read {input}.'|[[case]]|prompt = 'a'", 2, "cannot use {input}"),
        ],
    );
}

#[test]
fn a_bad_case_is_refused_with_its_line() {
    author().refuses(
        SUITE,
        &[
            ("|[[case]]|id = 'a'", 2, "no `prompt`"),
            ("[[case]]|prompt = 'a'|expceted = 1", 3, "did you mean `expected`"),
            ("[[case]]|prompt = 'a'|reference = 'cat'", 3, "above the first table"),
            ("[[case]]|prompt = 'a'|trials = 3", 3, "above the first table"),
            ("[[case]]|prompt = 'a'|id = true", 3, "a string or a number"),
            ("prompt = 'a'|[[case]]|id = 1|[[case]]|id = '1'", 4, "already used at adder/evals/suite.toml:2"),
            ("[[case]]|prompt = 'a'|input = [nan]", 3, "put it in quotes"),
            ("[[case]]|prompt = 'a'|should_trigger = 'no'", 3, "true or false"),
            ("[[case]]|prompt = 'a'|should_trigger = false|expected = 1", 4, "never used"),
            ("prompt = 'a'|[[case]]|should_trigger = false", 2, "its own `prompt`"),
            ("[[case]]|prompt = 'a'|[[case]]|prompt = 'a'|should_trigger = false", 3, "opposite"),
            ("[[case]]|prompt = 'a'|expected = 1|check_passes_untouched = true", 4, "add `check`"),
            ("[[case]]|prompt = 'a'|solution = 'x'", 3, "add `check`"),
            ("|check_files = '.'|[[case]]|prompt = 'a'", 2, "add `check`"),
            ("|prompt = 'Add {input}.'|[[case]]", 2, "has no `input`"),
            ("|prompt = 'Add {inptu}.'|[[case]]|input = 1", 2, "did you mean `{input}`"),
            ("|prompt = 'In {unit}.'|[[case]]|parameters.unit = 'm'|[[case]]", 2, "\"case-2\""),
            ("[[case]]|prompt = 'a'|parameters.input = 1", 3, "cannot name a parameter"),
            ("[[case]]|prompt = 'a'|parameters = ['b']", 3, "keys and values"),
            ("prompt = { a = 'A', b = 'B' }|[[case]]|prompt = 'c'", 3, "phrasings"),
            ("batches = [2]|[[case]]|prompt = 'a'", 2, "batches of 1"),
            ("[[case]]|prompt = 'a'|assertions = ['b',|3]", 4, "must be a string"),
            ("[[case]]|prompt = 'a'|rubric = [{ name = 'b' }]", 3, "no `question`"),
            ("[[case]]|prompt = 'a'|[[case.rubric]]|question = 'b'|levels.6 = 'c'", 5, "from 1 to 5"),
            ("rubric = ['b']|[[case]]|prompt = 'a'|rubric = ['b']", 1, "two questions"),
        ],
    );
}
