use serde_json::{Map, Value, json};
use skillgauge::Operation;
use skillgauge::internal::audit::{self, Target};
use skillgauge::internal::experiment::arm::Arm;
use skillgauge::internal::experiment::declared_step::DeclaredStep;
use skillgauge::internal::experiment::operation::{Definition, FileStore};
use skillgauge::internal::experiment::skills::built_in::source;
use skillgauge::internal::experiment::suite::Suite;
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::grading::Evidence;
use skillgauge::internal::record::finding::Audit;
use skillgauge::internal::record::trajectory::{Speaker, ToolCall, Trajectory};

fn audit(trajectory: &Trajectory, arm: &Arm, steps: &[DeclaredStep]) -> (Audit, Option<bool>) {
    let target = Target::new(Definition::of(Operation::Normalize), arm.mode, &FileStore::default());
    let audited = audit::audit(trajectory, arm, &target, steps);
    (audited.findings, audited.followed_mode)
}

/// `calls` has the form that `trajectories.toml` describes.
fn trajectory(calls: &Value, reply: &str) -> Trajectory {
    let mut trajectory = Trajectory::new("test", "1", None);
    trajectory.set_workspace("/w/t1");
    trajectory.push(Speaker::User, "Normalize.");
    for call in fill_placeholders(calls) {
        add_call(&mut trajectory, call);
    }
    trajectory.push(Speaker::Agent, reply);
    trajectory
}

fn fill_placeholders(calls: &Value) -> Vec<Value> {
    let quoted_block = json!(source(Operation::Normalize).program()).to_string();
    let escaped_block = &quoted_block[1..quoted_block.len() - 1];
    let filled = calls.to_string().replace("@SKILL", ".agents/skills/normalize-tasks").replace("@BLOCK", escaped_block);
    serde_json::from_str(&filled).unwrap()
}

fn add_call(trajectory: &mut Trajectory, call: Value) {
    let mut arguments = if call.is_string() { json!({"tool": "bash", "command": call}) } else { call };
    let mut take = |key| arguments.as_object_mut().unwrap().remove(key).unwrap_or_default();
    let tool = take("tool");
    let output = take("output");
    let is_error = take("error") == true;
    let is_lost = take("lost") == true;

    let step = trajectory.push(Speaker::Agent, "");
    step.add_call(ToolCall::new("c", tool.as_str().unwrap(), &arguments));
    if !is_lost {
        step.add_result("c", output.as_str().unwrap_or_default(), Some(is_error));
    }
}

/// The findings in the form of a row's `expect`, which leaves out what is null or empty.
fn labels(audit: &Audit, followed: Option<bool>) -> Value {
    let other_skills: Vec<_> = audit.loads.iter().filter(|load| !load.right).map(|load| &load.skill).collect();
    let outside: Vec<_> = audit.outside_reads.iter().map(|read| format!("{} {}", read.step, read.path)).collect();
    let mut labels = json!({
        "loaded": step_of_right_load(audit),
        "load_unknown": audit.skill_loaded.is_none().then_some(true),
        "others": other_skills,
        "followed": followed,
        "method": audit.method,
        "at": audit.method_step,
        "outside": outside,
    });
    labels.as_object_mut().unwrap().retain(|_, value| !value.is_null() && *value != json!([]));
    labels
}

fn step_of_right_load(audit: &Audit) -> Option<usize> {
    audit.loads.iter().find(|load| load.right).map(|load| load.step)
}

#[test]
fn the_labelled_trajectories_are_audited_as_labelled() {
    let table: Map<String, Value> = toml::from_str(include_str!("trajectories.toml")).unwrap();
    assert!(table.len() >= 40);
    let mut wrong = Vec::new();
    for (name, row) in table {
        let arm = Arm::new(Operation::Normalize, row["mode"].as_str().unwrap().parse().unwrap());
        let (audit, followed) = audit(&trajectory(&row["calls"], row["reply"].as_str().unwrap_or("Done.")), &arm, &[]);
        assert_eq!(audit.skill_loaded == Some(true), step_of_right_load(&audit).is_some(), "{name}");
        let found = labels(&audit, followed);
        if found != row["expect"] {
            wrong.push(format!("{name}: {found}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn declared_steps_are_followed_skipped_or_contradicted() {
    let suite: Suite = toml::from_str(
        r#"steps = [
            { name = "read", call = '^read_file\ninput' },
            { name = "run", call = 'normalize\.py', after = "read" },
            { name = "list", call = '\bls\b' },
            { name = "check", call = 'wc', after = "list" },
            { name = "keep input", never = '> *input' },
            { name = "no jq", never = 'jq' },
            { name = "elsewhere", call = 'wasi-run', modes = ["wasm"] },
            { name = "after what is not asked here", call = 'wc', after = "elsewhere" },
        ]"#,
    )
    .unwrap();
    let calls = json!(["python3 normalize.py", {"tool": "read_file", "path": "input.json"}, "wc answer.json; jq . answer.json"]);
    let (audit, _) = audit(&trajectory(&calls, ""), &Arm::new(Operation::Normalize, Variant::SCRIPT), &suite.steps);
    let found: Vec<_> = audit
        .steps
        .iter()
        .map(|score| match score.evidence {
            Evidence::DeclaredStep { status, step } => (status.name(), step),
            _ => panic!("{score:?}"),
        })
        .collect();
    let expected = [
        ("followed", Some(3)),
        ("contradicted", Some(2)),
        ("skipped", None),
        ("contradicted", Some(4)),
        ("followed", None),
        ("contradicted", Some(4)),
        ("followed", Some(4)),
    ];
    assert_eq!(found, expected);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        cases: 500,
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn no_command_can_crash_the_audit_or_pass_for_the_program(command in r#"(cat|python3|sh -c|sed|cd|for i in|do|done|é|<<E|E|[ \n'"`$(){}<>|&;\\*=/.-]){0,30}"#) {
        let (_, followed) = audit(&trajectory(&json!([command]), ""), &Arm::new(Operation::Normalize, Variant::SCRIPT), &[]);
        proptest::prop_assert_ne!(followed, Some(true));
    }
}
