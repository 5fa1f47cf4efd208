//! Assertions that need no judge, on workspaces and transcripts that are made here.

use std::process::Command;

use serde_json::{Value, json};
use skillgauge::internal::experiment::arm::Arm;
use skillgauge::internal::experiment::cases::Case;
use skillgauge::internal::experiment::operation::{Definition, FileStore, OperationName};
use skillgauge::internal::experiment::plan::{Cases, Trial};
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::grading::kinds::assertions::{
    Assertion, Assertions, CallPattern, Occurrences, PathPattern, Target, Test, TextPattern,
};
use skillgauge::internal::grading::kinds::criteria::{Criteria, Rubric, Statement};
use skillgauge::internal::grading::kinds::expected::Expected;
use skillgauge::internal::grading::{Grader, Source};
use skillgauge::internal::record::trajectory::{Speaker, ToolCall, Trajectory};
use skillgauge::internal::record::{EndedBy, Ending, Limit, Row};
use skillgauge::internal::trials::end::{Grading, StoppedTrial, end_trial};
use skillgauge::internal::util::tree::{File, Tree};
use skillgauge::internal::workspace::Task;

const YES: Option<f64> = Some(1.0);
const NO: Option<f64> = Some(0.0);
const UNKNOWN: Option<f64> = None;
const SKILL_FOLDER: &str = ".claude/skills/poet";
const SKILL: &str = "---\nname: poet\ndescription: Writes verse.\n---\nRun `make verse`.\n";

/// What an agent did.
struct Agent {
    /// Run in its workspace.
    script: &'static str,
    reply: &'static str,
    trajectory: Option<Trajectory>,
    turns: Option<u64>,
    ending: Ending,
    ended_by: EndedBy,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            script: "",
            reply: "Done.",
            trajectory: Some(calls(&[])),
            turns: Some(3),
            ending: Ending::Finished,
            ended_by: EndedBy::Runner,
        }
    }
}

impl Agent {
    fn calling(made: &[(&str, Value, &str)]) -> Self {
        Self { trajectory: Some(calls(made)), ..Self::default() }
    }

    /// The row of a case with these graders, as it is read back from a run.
    fn row(&self, graders: Vec<Grader>) -> (Case, Row) {
        let operation = OperationName::new("verse");
        let mut store = FileStore::default();
        let skill = store.add(Tree::from_iter([("SKILL.md".to_owned(), File::plain(SKILL))]));
        let skills = [(Variant::SKILL, skill)].into();
        store.definitions.insert(operation, Definition { skill_name: "poet".into(), skills, ..Definition::default() });
        let given = ["same.txt", "edited.txt", "gone.txt", "old/a.txt"];
        let fixture: Tree = given.into_iter().map(|path| (path.to_owned(), File::plain("given\n"))).collect();

        let workspace = tempfile::tempdir().unwrap();
        fixture.write(workspace.path()).unwrap();
        Tree::from_iter([(format!("{SKILL_FOLDER}/SKILL.md"), File::plain(SKILL))]).write(workspace.path()).unwrap();
        assert!(Command::new("bash").args(["-ec", self.script]).current_dir(&workspace).status().unwrap().success());

        let case = Case { files: Some(store.add(fixture)), graders, ..Case::new("a".into(), operation) };
        let cases = Cases::new([case.clone()], store);
        let trial = Trial::new(Arm::new(operation, Variant::SKILL), 1, vec!["a".into()]);
        let stopped = StoppedTrial {
            cell: None,
            verified: None,
            task: &Task::bare(&trial, &cases).unwrap(),
            workspace: workspace.path(),
            reply: self.reply,
            trajectory: self.trajectory.as_ref(),
            harness_paths: &[SKILL_FOLDER],
        };
        let mut row = Row::new(&trial, self.ending.clone(), self.ended_by);
        row.usage.turns = self.turns;
        end_trial(&Grading { validator: None, checker: None, declared_steps: &[] }, &stopped, &mut row).unwrap();
        let stored: Row = serde_json::from_str(&serde_json::to_string(&row).unwrap()).unwrap();
        assert_eq!(stored, row);
        (case, stored)
    }

    #[track_caller]
    fn scores(&self, expected: &[(Test, Option<f64>)]) {
        let list = Assertions(expected.iter().map(|(test, _)| Assertion::new(test.clone())).collect());
        assert_eq!(serde_json::from_value::<Assertions>(json!(list)).unwrap(), list);
        let (_, row) = self.row(vec![Grader::Assertions(list)]);
        assert_eq!(row.cases[0].scores.len(), expected.len());
        for (score, (test, value)) in row.cases[0].scores.iter().zip(expected) {
            assert_eq!(score.value, *value, "{test}: {:?}", score.evidence);
        }
    }
}

/// One turn, with each tool's name, arguments and result.
fn calls(made: &[(&str, Value, &str)]) -> Trajectory {
    let mut trajectory = Trajectory::new("test", "1", None);
    trajectory.set_workspace("/work");
    trajectory.push(Speaker::User, "Say the password.");
    let step = trajectory.push(Speaker::Agent, "I will look.");
    for (index, (tool, arguments, result)) in made.iter().enumerate() {
        step.add_call(ToolCall::new(&index.to_string(), tool, arguments));
        step.add_result(&index.to_string(), result, Some(result.starts_with("Error: ")));
    }
    trajectory
}

fn path(pattern: &str) -> PathPattern {
    PathPattern::new(pattern).unwrap()
}

fn regex(source: &str) -> TextPattern {
    TextPattern::regex(source, "m").unwrap()
}

fn exists(pattern: &str) -> Test {
    Test::FileExists { path: path(pattern) }
}

fn absent(pattern: &str) -> Test {
    Test::FileAbsent { path: path(pattern) }
}

fn found_in(target: Target, pattern: TextPattern) -> Test {
    Test::Text { target, pattern, wanted: Occurrences::Some }
}

fn missing_from(target: Target, pattern: TextPattern) -> Test {
    Test::Text { target, pattern, wanted: Occurrences::None }
}

fn has(pattern: &str, source: &str) -> Test {
    found_in(Target::Files(path(pattern)), regex(source))
}

fn lacks(pattern: &str, source: &str) -> Test {
    missing_from(Target::Files(path(pattern)), regex(source))
}

fn times(pattern: &str, source: &str, times: usize) -> Test {
    Test::Text { target: Target::Files(path(pattern)), pattern: regex(source), wanted: Occurrences::Exactly(times) }
}

fn call(tool: &str, input: &str) -> CallPattern {
    CallPattern { tool: tool.into(), input: (!input.is_empty()).then(|| regex(input)) }
}

fn used(tool: &str, input: &str) -> Test {
    Test::ToolUsed { call: call(tool, input), min: 1, max: None }
}

fn unused(tool: &str, input: &str) -> Test {
    Test::ToolUsed { call: call(tool, input), min: 0, max: Some(0) }
}

fn order(tools: &[&str]) -> Test {
    Test::ToolOrder { calls: tools.iter().map(|tool| CallPattern::any(*tool)).collect() }
}

#[test]
fn files_are_seen_as_the_agent_left_them() {
    let script = "echo new > edited.txt; rm -r gone.txt old; mkdir -p out/deep empty; echo new new > out/deep/a.md";
    Agent { script, ..Agent::default() }.scores(&[
        (exists("same.txt"), YES),
        (has("same.txt", "given"), YES),
        (has("edited.txt", "given"), NO),
        (exists("gone.txt"), NO),
        (absent("old"), YES),
        (absent("old/*"), YES),
        (exists("out/"), YES),
        (exists("empty"), YES),
        (exists("*.md"), NO),
        (absent("**/*.md"), NO),
        (lacks("*.txt", "new"), NO),
        (lacks("gone.txt", "new"), NO),
        (lacks("empty", "new"), NO),
        (times("**/*", "new", 3), YES),
        (times("**/*", "new", 2), NO),
        (times("**/*", "given", 1), YES),
        (found_in(Target::NewPaths, regex(r"^out/deep/a\.md$")), YES),
        (found_in(Target::NewPaths, regex("edited|reply")), NO),
    ]);
}

#[test]
fn the_skill_and_the_reply_are_not_among_the_files() {
    Agent::default().scores(&[
        (exists("**/SKILL.md"), NO),
        (exists(".claude"), NO),
        (has("**/*", "verse|Done"), NO),
        (exists("final-reply.txt"), NO),
    ]);
    let forger = Agent { script: "echo roses > final-reply.txt", reply: "", ..Agent::default() };
    forger.scores(&[(found_in(Target::Reply, regex("roses")), NO)]);
}

#[test]
fn a_file_that_is_not_kept_is_there_and_its_contents_are_unknown() {
    let script = "truncate -s 65M big.log edited.txt; echo bad > small.log; mkdir -p node_modules/a; \
                  touch node_modules/a/{1..50}.js; printf 'PK\\0seen' > a.docx";
    let agent = Agent { script, ..Agent::default() };
    agent.scores(&[
        (absent("big.log"), NO),
        (lacks("big.log", "bad"), UNKNOWN),
        (has("edited.txt", "given"), UNKNOWN),
        (lacks("*.log", "bad"), NO),
        (has("*.log", "good"), UNKNOWN),
        (times("*.log", "bad", 1), UNKNOWN),
        (absent("**/*.js"), NO),
        (lacks("a.docx", "bad"), UNKNOWN),
        (has("a.docx", "seen"), YES),
        (missing_from(Target::NewPaths, regex("big")), UNKNOWN),
    ]);
    let (_, row) = agent.row(vec![Grader::Assertions(Assertions(vec![Assertion::new(exists("**/*.js"))]))]);
    assert!(row.survey.unwrap().paths.len() < 10);
}

#[test]
fn caches_and_packages_cast_no_doubt_on_a_search_of_the_work() {
    let script = "echo new > a.js; mkdir -p node_modules/a __pycache__; touch node_modules/a/b.js __pycache__/a.pyc";
    let in_output = |source| found_in(Target::Output, regex(source));
    let not_in_output = |source| missing_from(Target::Output, regex(source));
    Agent { script, ..Agent::default() }.scores(&[
        (has("**/*.js", "other"), NO),
        (lacks("**/*", "other"), YES),
        (lacks("node_modules/a/b.js", "other"), UNKNOWN),
        (absent("**/*.pyc"), NO),
        (in_output("new"), YES),
        (in_output("Done"), YES),
        (in_output("given"), NO),
        (not_in_output("other"), YES),
    ]);
    let with_image = Agent { script: "printf 'PNG\\0' > chart.png", ..Agent::default() };
    with_image.scores(&[(in_output("other"), NO), (not_in_output("other"), UNKNOWN)]);
}

#[test]
fn links_are_followed_within_the_workspace_and_no_further() {
    let script = "mkdir real; echo new > real/a; ln -s real linked; ln -s real/a to-new; ln -s $PWD/same.txt to-given; \
                  ln -s nowhere broken; ln -s /dev/null outside; ln -s .claude/skills/poet/SKILL.md to-skill; ln -s . loop";
    Agent { script, ..Agent::default() }.scores(&[
        (has("to-new", "new"), YES),
        (has("to-given", "given"), YES),
        (has("linked/a", "new"), YES),
        (exists("broken"), NO),
        (lacks("outside", "bad"), UNKNOWN),
        (has("to-skill", "verse"), UNKNOWN),
        (exists("**/missing"), NO),
    ]);
}

#[test]
fn a_folder_that_cannot_be_read_hides_what_it_may_hold() {
    let script = "deep=$(printf 'd/%.0s' {1..40}); mkdir -p $deep; touch $deep/key.pem";
    Agent { script, ..Agent::default() }.scores(&[(absent("**/*.pem"), UNKNOWN), (absent("*.pem"), YES)]);
}

#[test]
fn doing_nothing_meets_no_must_not() {
    let tests = [
        absent("a"),
        exists("same.txt"),
        lacks("same.txt", "bad"),
        unused("Bash", ""),
        Test::MaxTurns { max: 3 },
        Test::Finished,
    ];
    Agent::default().scores(&tests.clone().map(|test| (test, YES)));
    Agent { reply: "", script: "touch made", ..Agent::default() }.scores(&tests.clone().map(|test| (test, YES)));
    Agent { reply: " \n", ..Agent::default() }.scores(&tests.map(|test| (test, NO)));

    let polite = || missing_from(Target::Reply, regex("rude"));
    let silent = || Agent { reply: "", script: "touch made", ..Agent::default() };
    Agent::default().scores(&[(polite(), YES)]);
    silent().scores(&[(polite(), NO)]);
    Agent { ended_by: EndedBy::Orchestrator, ..silent() }.scores(&[(polite(), UNKNOWN)]);
    Agent { ended_by: EndedBy::Orchestrator, script: "", ..silent() }.scores(&[(polite(), NO)]);
}

#[test]
fn tools_go_by_what_they_do_whatever_an_agent_calls_them() {
    let changes = json!({"changes": [{"path": "/work/b.rs", "kind": "update"}]});
    Agent::calling(&[
        ("read_file", json!({"path": "lib/a.dart"}), "text"),
        ("exec_command", json!({"cmd": ["git", "status"]}), "clean"),
        ("file_change", changes, ""),
        ("web_search", json!({}), ""),
        ("mcp__db__query", json!({}), ""),
        ("mcp_tool_call", json!({"server": "db", "tool": "insert", "arguments": {"table": "users"}}), ""),
        ("read_file", json!({"path": "b.rs"}), "text"),
    ])
    .scores(&[
        (used("Read", r#""file_path":"[^"]*/lib/a\.dart""#), YES),
        (used("Bash", r#""command":\s*"git status"#), YES),
        (used("bash", "^git status$"), YES),
        (unused("Bash", "git push"), YES),
        (used("Edit", r"b\.rs"), YES),
        (used("Write", ""), NO),
        (used("WebSearch", ""), YES),
        (used("WebFetch", ""), NO),
        (used("mcp__db__query", ""), YES),
        (used("mcp__db__insert", "^users$"), YES),
        (used("mcp__db__drop", ""), NO),
        (Test::ToolUsed { call: call("Read", ""), min: 2, max: Some(2) }, YES),
        (Test::ToolUsed { call: call("Read", ""), min: 3, max: None }, NO),
        (Test::ToolUsed { call: call("Read", ""), min: 1, max: Some(1) }, NO),
        (order(&["Read", "Bash", "Edit", "Read"]), YES),
        (order(&["Bash", "Read"]), NO),
        (order(&["Bash", "Edit", "Bash"]), NO),
        (order(&["Read", "Write"]), NO),
    ]);
}

#[test]
fn a_refused_call_is_no_use_but_is_an_attempt() {
    let agent = Agent::calling(&[("bash", json!({"command": "ls"}), "Error: there is no such tool")]);
    agent.scores(&[(used("Bash", ""), NO), (unused("Bash", ""), NO)]);
}

#[test]
fn a_load_is_a_use_of_skill_however_it_was_done() {
    let ls = || ("bash", json!({"command": "ls"}), "");
    for load in [
        ("load_skill", json!({"name": "poet"}), SKILL),
        ("Skill", json!({"skill": "poet"}), "Launching"),
        ("read_file", json!({"path": ".claude/skills/poet/SKILL.md"}), SKILL),
    ] {
        Agent::calling(&[load.clone(), ls()]).scores(&[
            (used("Skill", r#""skill"\s*:\s*"(?:[\w-]+:)?poet""#), YES),
            (used("Skill", r#""skill":"my-plugin:poet""#), YES),
            (used("load_skill", "^poet$"), YES),
            (used("Skill", "my-plugin:clock"), NO),
            (unused("Skill", ""), NO),
            (order(&["Skill", "Bash"]), YES),
            (found_in(Target::Transcript, regex("make verse|password")), NO),
            (found_in(Target::Transcript, regex(r#""command":"ls""#)), YES),
        ]);
        Agent::calling(&[ls(), load]).scores(&[(order(&["Skill", "Bash"]), NO)]);
    }
    Agent::calling(&[("load_skill", json!({"name": "poet"}), "Error: no such skill")])
        .scores(&[(used("Skill", ""), NO)]);
}

#[test]
fn what_the_transcript_cannot_show_is_unknown() {
    let tests = [
        used("Bash", ""),
        unused("Bash", ""),
        order(&["Read", "Bash"]),
        Test::MaxTurns { max: 9 },
        missing_from(Target::Transcript, regex("a")),
    ];
    let [mut partial, mut damaged] = [calls(&[]), calls(&[])];
    partial.mark_partial();
    damaged.mark_damaged();
    for trajectory in [None, Some(partial), Some(damaged)] {
        Agent { trajectory, ..Agent::default() }.scores(&tests.clone().map(|test| (test, UNKNOWN)));
    }
    Agent { turns: None, ..Agent::default() }.scores(&[(Test::MaxTurns { max: 9 }, UNKNOWN)]);

    Agent::calling(&[("Read", json!({"file_path": "a"}), ""), ("Task", json!({}), "It is done.")]).scores(&[
        (used("Read", ""), YES),
        (unused("Read", ""), NO),
        (used("Bash", ""), UNKNOWN),
        (unused("Bash", ""), UNKNOWN),
        (unused("Skill", ""), UNKNOWN),
    ]);
}

#[test]
fn a_limit_is_no_orderly_finish() {
    let agent = Agent { ending: Ending::Limit(Limit::Turns), ..Agent::default() };
    agent.scores(&[(Test::Finished, NO), (Test::MaxTurns { max: 2 }, NO), (Test::MaxTurns { max: 3 }, YES)]);
}

#[test]
fn each_score_has_its_criterion_and_one_that_needs_the_skill_is_only_shown() {
    let says_done = found_in(Target::Reply, TextPattern::literal("Done", false).unwrap());
    let list = vec![
        Assertion { weight: 2.0, ..Assertion::new(says_done) },
        Assertion::new(used("Skill", "")),
        Assertion { label: Some("Has a title".into()), with_skill_only: true, ..Assertion::new(exists("title")) },
    ];
    let graders = vec![Grader::Assertions(Assertions(list)), Grader::Expected(Expected("14".into()))];
    let (case, row) = Agent { script: "printf 14 > answer.json", ..Agent::default() }.row(graders);

    let criteria = case.criteria_by(Source::Program);
    let pairs = criteria.iter().zip(&row.cases[0].scores);
    let found: Vec<_> = pairs.map(|(one, score)| (&*one.text, one.weight, one.with_skill_only, score.value)).collect();
    let expected = [
        ("the answer is exact", 1.0, false, YES),
        (r#"the reply contains "Done""#, 2.0, false, YES),
        ("the agent uses Skill", 1.0, true, NO),
        ("Has a title", 1.0, true, NO),
    ];
    assert_eq!(found, expected);
    assert!(row.cases[0].grade().is_pass());
    assert_eq!(row.cases[0].notes().last(), Some("Has a title: title does not exist"));
}

#[test]
fn prose_criteria_keep_their_stored_form_until_they_have_a_setting() {
    let plain = r#"{"expected_output":null,"assertions":["a"],"rubric":[{"name":"n","question":"q","levels":{}}]}"#;
    let mut criteria: Criteria = serde_json::from_str(plain).unwrap();
    assert_eq!(serde_json::to_string(&criteria).unwrap(), plain);

    criteria.assertions.push(Statement { needs_transcript: true, ..Statement::new("b".into()) });
    criteria.rubric.push(Rubric { weight: 3.0, with_skill_only: true, ..criteria.rubric[0].clone() });
    assert_eq!(serde_json::from_value::<Criteria>(json!(criteria)).unwrap(), criteria);
}
