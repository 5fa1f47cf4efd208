//! Cases of several steps, through `run` and through `dispatch`.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Harness, bash, grades};
use crate::server::{Reply, Request, call, done};
use crate::support::{Ran, Scratch, project};

const SUITE: &str = r#"
name = "words"
modes = ["none"]
input_file = "raw.txt"
system = "You work for {team}."
parameters = { team = "sales" }

[[flow]]
name = "upper"
prompt = "Capitalize {input}."
outputs = ["upper.txt", "log.txt"]
reference = "tr a-z A-Z"

[[flow]]
name = "sort"
prompt = "Sort {input}."
system = "You sort for {team}."
inputs = ["upper.txt"]
outputs = ["sorted.txt"]
reference = "sort"

[[flow]]
name = "first"
prompt = "Take the first line of {input}."
inputs = ["sorted.txt", "log.txt"]
outputs = ["first.txt"]
reference = "head -1"

[[case]]
id = "fruit"
input = "pear\nfig\n"
"#;
const UPPER: &str = "tr a-z A-Z < raw.txt > upper.txt; echo logged > log.txt; echo private > scratch.txt";
const SORT: &str = "sort upper.txt > sorted.txt";
const FIRST: &str = "head -1 sorted.txt > first.txt";
const ALL_EXACT: [&str; 3] = ["words/upper exact", "words/sort exact", "words/first exact"];

fn with_suite(suite: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("words/suite.toml", suite);
    scratch
}

fn step_of(prompt: &str) -> usize {
    ["Capitalize", "Sort ", "Take the"].iter().position(|words| prompt.contains(words)).unwrap()
}

/// Lists its workspace, and then runs its step's command.
fn worker(commands: [&'static str; 3]) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| match request.results.len() {
        0 => bash(&format!("find * -type f | sort | xargs; {}", commands[step_of(&request.text)])),
        _ => done(),
    }
}

fn ran(suite: &str, commands: [&'static str; 3]) -> Harness {
    let harness = Harness::in_scratch(with_suite(suite), worker(commands));
    harness.run_suite("words", "").exits(0);
    harness
}

fn listings(harness: &Harness) -> Vec<String> {
    harness.server.requests().into_iter().flat_map(|request| request.results).map(|text| text.trim().into()).collect()
}

#[test]
fn each_step_starts_afresh_with_only_the_outputs_that_it_names() {
    let harness = ran(SUITE, [UPPER, SORT, FIRST]);
    assert_eq!(grades(&harness.scratch), ALL_EXACT);
    assert_eq!(listings(&harness), ["raw.txt", "upper.txt", "log.txt sorted.txt"]);
    let table = harness.scratch.run("report run --format csv").stdout;
    let steps = Vec::from_iter(table.lines().skip(1).map(|line| line.split(',').nth(2).unwrap()));
    assert_eq!(steps, ["words/upper", "words/sort", "words/first"]);
    let requests = harness.server.requests();
    let texts = |index: usize| -> Vec<_> {
        requests[index].json["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one["content"].as_str().unwrap())
            .collect()
    };
    assert!(texts(0)[0].ends_with("\n\nYou work for sales.") && texts(2)[0].ends_with("\n\nYou sort for sales."));
    assert!(texts(0)[1].ends_with("to upper.txt.\n\nLeave this file when you are done: log.txt."), "{:?}", texts(0));
    assert_eq!(texts(2)[1..], ["Sort upper.txt.\n\nWrite the result to sorted.txt."]);
}

#[test]
fn parallel_flows_keep_their_own_outputs() {
    let cases: String = (0..8).map(|index| format!("[[case]]\ninput = \"z\\ncase{index}\\n\"\n")).collect();
    let harness = Harness::in_scratch(with_suite(&format!("{SUITE}{cases}")), worker([UPPER, SORT, FIRST]));
    harness.run_suite("words", "--jobs 6 --trials 2").exits(0).says("words/first fixed none 18/18");
    assert_eq!(harness.rows().len(), 54);
}

#[test]
fn a_failed_required_step_ends_the_case_and_counts_against_the_later_ones() {
    let wrong = "cp raw.txt upper.txt; touch log.txt";
    let no_log = "tr a-z A-Z < raw.txt > upper.txt";
    let linked = "tr a-z A-Z < raw.txt > upper.txt; ln -s raw.txt log.txt";
    for (command, grade) in [(wrong, "wrong"), (no_log, "exact"), (linked, "exact")] {
        let harness = ran(SUITE, [command, SORT, FIRST]);
        assert_eq!(
            grades(&harness.scratch),
            [&format!("words/upper {grade}"), "words/sort missing", "words/first missing"]
        );
        assert_eq!(harness.server.requests().len(), 2);
        let last = &harness.rows()[2];
        assert_eq!([&last["ended_by"], &last["reason"]], ["flow", "the required step words/upper failed"]);
        harness.scratch.run("regrade run").exits(0).says("0 trials changed");
        harness.scratch.run("report run").exits(0).says("words/first fixed none 0/1").says("2 trials never started");
    }
}

#[test]
fn a_step_that_never_started_has_no_cost_and_does_not_stop_a_budget() {
    let harness = Harness::in_scratch(with_suite(SUITE), worker(["true"; 3]));
    harness.run_suite("words", "--trials 2 --jobs 1 --max-tokens 1000000").exits(0);
    let report: Value = harness.scratch.run("report run --format json").json();
    let cell = report["cells"].as_array().unwrap().iter().find(|cell| cell["operation"] == "words/sort").unwrap();
    assert_eq!([&cell["tokens"], &cell["trials"]["not_reached"]], [&Value::Null, &json!(2)]);
}

#[test]
fn an_optional_step_hands_on_what_it_wrote_even_if_that_is_wrong() {
    let suite = SUITE.replace("name = \"sort\"", "name = \"sort\"\nrequired = false");
    let harness = ran(&suite, [UPPER, "cp upper.txt sorted.txt", FIRST]);
    assert_eq!(grades(&harness.scratch), ["words/upper exact", "words/sort wrong", "words/first wrong"]);
    assert!(harness.rows()[2]["cases"][0]["difference"].as_str().unwrap().contains("got `PEAR"));
}

#[test]
fn a_steps_check_sees_what_it_received_and_can_end_the_flow() {
    let suite = SUITE.replace("reference = \"sort\"", "check = 'sort upper.txt | cmp - sorted.txt'");
    let suite = suite.replace("reference = \"head -1\"", "");
    for (command, expected) in [(SORT, "words/sort passed"), ("cp upper.txt sorted.txt", "words/sort failed")] {
        let harness = ran(&suite, [UPPER, command, FIRST]);
        assert_eq!(grades(&harness.scratch), ["words/upper exact", expected, "words/first ungraded"]);
        assert_eq!(harness.rows()[2]["ended_by"] == "runner", command == SORT);
    }
}

#[test]
fn a_step_has_only_its_declared_tools() {
    let suite = SUITE.replace("name = \"sort\"", "name = \"sort\"\ntools = [\"write_file\"]");
    let others = worker([UPPER, SORT, FIRST]);
    let harness = Harness::in_scratch(with_suite(&suite), move |request| match step_of(&request.text) {
        1 if request.results.len() == 1 => call("write_file", json!({"path": "sorted.txt", "content": "FIG\nPEAR\n"})),
        _ => others(request),
    });
    harness.run_suite("words", "").exits(0);
    assert_eq!(grades(&harness.scratch), ALL_EXACT);
    let requests = harness.server.requests();
    assert_eq!([0, 2].map(|index| requests[index].json["tools"].as_array().unwrap().len()), [3, 1]);
    assert_eq!(requests[3].results, ["Error: there is no tool \"bash\"; the tools are write_file"]);

    let scratch = &harness.scratch;
    scratch.write("agent.toml", "program = 'echo'\nsupports = ['no-shell']");
    scratch.run("run words --agent agent.toml --out cli").exits(2).says("words/sort is to run without read_file");
    scratch.run("dispatch words --out sent").exits(0);
    for command in [UPPER, SORT] {
        let handout = scratch.rows("sent/dispatch.jsonl").pop().unwrap();
        assert_eq!(handout["prompt"].as_str().unwrap().contains("Do not write or run any program"), command == SORT);
        scratch.act(&handout, command);
        scratch.run(&format!("collect sent --ended {}", handout["trial"])).exits(3);
    }
    scratch.run("report sent").exits(3).says("1 trial had a list of tools, which cannot be enforced");
}

#[test]
fn a_stopped_flow_resumes_at_its_next_step() {
    let harness = Harness::in_scratch(with_suite(SUITE), worker([UPPER, SORT, FIRST]));
    harness.run_suite("words", "--max-tokens 1").exits(3).says("2 of 3 trials pending");
    let output = format!("run/trials/{}/files/upper.txt", harness.only_row()["trial"].as_str().unwrap());
    fs::rename(harness.scratch.path(&output), harness.scratch.path("aside")).unwrap();
    harness.run_suite("words", "").exits(3).says("a step's output is gone");
    fs::rename(harness.scratch.path("aside"), harness.scratch.path(&output)).unwrap();
    harness.run_suite("words", "").exits(0).says("Running 2 of 3");
    assert_eq!(grades(&harness.scratch), ALL_EXACT);
    assert_eq!(harness.server.requests().len(), 6);
}

#[test]
fn a_fault_in_a_step_is_retried_and_never_ends_the_flow() {
    let work = worker([UPPER, SORT, FIRST]);
    let script =
        move |request: &Request| if request.number == 2 { Reply::Http(500, "", "down".into()) } else { work(request) };
    let harness = Harness::in_scratch(with_suite(SUITE), script);
    harness.run_suite("words", "--retries 0").exits(0);
    assert_eq!(harness.rows()[1]["outcome"], "fault");
    assert_eq!(grades(&harness.scratch), ALL_EXACT);
}

#[test]
fn one_step_runs_again_alone_on_an_earlier_runs_outputs() {
    let scratch = ran(SUITE, [UPPER, "true", FIRST]).scratch;
    fs::rename(scratch.path("run"), scratch.path("before")).unwrap();
    scratch.write("words/suite.toml", SUITE.replace("Sort {input}.", "Sort {input} with care."));
    let harness = Harness::in_scratch(scratch, worker(["false", SORT, "false"]));
    harness.run_suite("words", "--step sort").exits(2).says("--from RUN");
    harness.run_suite("words", "--step srot --from before").exits(2).says("did you mean `sort`");
    harness.run_suite("words", "--step first --from before").exits(2).says("reached words/first");
    harness.run_suite("words", "--step sort --from before").exits(0);
    assert_eq!(grades(&harness.scratch), ["words/sort exact"]);
    assert_eq!(listings(&harness), ["upper.txt"]);
    harness
        .scratch
        .run("report run before")
        .exits(0)
        .says("gave words/sort different prompts")
        .says("1 trial ran as one step alone");

    harness.scratch.run("dispatch words --step sort --from before --out sent").exits(0);
    harness.scratch.act(&harness.scratch.rows("sent/dispatch.jsonl")[0], "grep -q PEAR upper.txt");
    harness.scratch.write("words/suite.toml", SUITE.replace("pear", "plum"));
    harness.scratch.run("dispatch words --step sort --from before --out other").exits(2).says("has changed since");
}

#[test]
fn a_ladder_that_breaks_skips_the_later_steps_of_what_it_skips() {
    let suite = SUITE.replace("input_file", "generator = 'seq $SIZE'\nsizes = [2, 4]\ncases = 1\ninput_file");
    let harness = Harness::in_scratch(with_suite(&suite), worker(["true"; 3]));
    harness.run_suite("words", "--size 2,4 --stop-when-broken --jobs 1").exits(0);
    assert_eq!(harness.rows().len(), 3);
    harness.scratch.run("report run").exits(0).says("3 trials skipped");
}

#[test]
fn collect_hands_out_a_step_only_when_the_one_before_has_ended() {
    let scratch = with_suite(SUITE);
    scratch.run("dispatch words --out run").exits(0).says("Prepared 1 trial").says("2 later steps");
    fs::remove_dir_all(scratch.path("words")).unwrap();
    let plan = scratch.json("run/run.json")["plan"]["trials"].clone();
    let later = plan.as_array().unwrap().iter().find(|trial| trial["after"].is_string()).unwrap();
    scratch.run(&format!("collect run --ended {}", later["trial"])).exits(2).says("has not been handed out");

    let mut next = scratch.run("collect run --hand-out 9").exits(3).stdout;
    for (step, (command, files)) in
        [(UPPER, "raw.txt"), (SORT, "upper.txt"), (FIRST, "log.txt sorted.txt")].into_iter().enumerate()
    {
        let handout = scratch.rows("run/dispatch.jsonl").pop().unwrap();
        let (id, prompt) = (&handout["trial"], handout["prompt"].as_str().unwrap());
        assert_eq!(serde_json::from_str::<Value>(&next).unwrap()["trial"], *id);
        assert!(step_of(prompt) == step && prompt.contains(" for sales."), "{prompt}");
        scratch.act(&handout, "rm -r *");
        scratch.run(&format!("collect run --ended {id} --fault outage --hand-out 9")).exits(3).says(&id.to_string());
        scratch.act(&handout, &format!("[ \"$(echo *)\" = '{files}' ] || exit; {command}"));
        assert_eq!(scratch.run("collect run --hand-out 9").stdout, "");
        next =
            scratch.run(&format!("collect run --ended {id} --hand-out 9")).exits(if step == 2 { 0 } else { 3 }).stdout;
    }
    assert_eq!(grades(&scratch), ALL_EXACT);
    assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_dispatched_flow_ends_with_its_failed_step_and_stays_with_its_model() {
    let scratch = with_suite(SUITE);
    scratch.run("dispatch words --trials 2 --out run").exits(0);
    for (handout, (model, status)) in scratch.rows("run/dispatch.jsonl").iter().zip([("small", 3), ("large", 0)]) {
        scratch.run(&format!("collect run --ended {} --model {model}", handout["trial"])).exits(status);
    }
    assert_eq!(scratch.rows("run/dispatch.jsonl").len(), 2);
    scratch
        .run("report run")
        .exits(0)
        .says("small words/first fixed none 0/1")
        .says("large words/first fixed none 0/1");
    assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
}

#[test]
fn the_flow_example_passes_with_the_shipped_scripts() {
    let harness = Harness::new(|request| match (request.results.len(), request.text.contains("normalize-tasks")) {
        (0, true) => bash("python3 .agents/skills/normalize-tasks/scripts/normalize.py < input.json > tasks.json"),
        (0, false) => bash("python3 .agents/skills/toposort-tasks/scripts/toposort.py < tasks.json > order.json"),
        _ => done(),
    });
    let example = project("examples/flow").to_string_lossy().into_owned();
    harness.run_suite(&example, "--mode script").exits(0).says("plan/toposort fixed script 3/3");
    assert!(harness.rows().iter().all(|row| row["followed_mode"] == true));
    let scratch = harness.scratch;
    Ran::of(scratch.command("dispatch --out sent").arg(&example)).exits(0).says("Prepared 9 trials");
    Ran::of(scratch.command("bench").arg(&example)).exits(2).says("a flow needs an agent");
}
