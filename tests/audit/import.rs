use serde_json::{Value, json};

use crate::support::{Scratch, project};

const CASES: &str = r#"{"id":"pair","input":[{"id":1,"deps":[2]},{"id":2}]}"#;
const CLIS: [&str; 5] = ["claude-code", "codex", "gemini", "opencode", "letta"];

fn with_stream(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("cases.jsonl", CASES);
    scratch.write("log/events", std::fs::read(project(&format!("tests/samples/streams/{name}.jsonl"))).unwrap());
    scratch
}

#[test]
fn each_clis_log_becomes_atif_which_imports_again() {
    for cli in CLIS {
        let scratch = with_stream(&format!("{cli}-script"));
        let windows = scratch.read("log/events").replace('\n', "\r\n");
        scratch.write(
            "log/events",
            format!("\u{FEFF}a warning\r\n{{\"type\":\"from-the-future\"}}\r\n{windows}{{\"type\":\"to"),
        );
        let atif = scratch.run("import log/events").exits(0).says("from-the-future").says("a warning").stdout;
        assert_eq!(serde_json::from_str::<Value>(&atif).unwrap()["agent"]["name"], cli);
        scratch.write("log/atif.json", &atif);
        assert_eq!(scratch.run("import log/atif.json").exits(0).stdout, atif);

        let line = "import log/events log/atif.json --operation toposort --mode script --dataset cases.jsonl --out run";
        scratch.run(line).exits(2).says("there is no answer");
        scratch.write("log/answer.json", "[\"2\",\"1\"]");
        scratch.run(line).exits(2).says("would share its answer file");
        scratch.write("other/answer.json", "[\"2\",\"1\"]");
        scratch.write("other/atif.json", &atif);
        scratch.run(&line.replace("log/atif", "other/atif")).exits(0).says("2/2");
        for row in scratch.rows("run/trials.jsonl") {
            assert_eq!([&row["followed_mode"], &row["audit"]["skill_loaded"]], [true; 2], "{cli}");
            assert_eq!(
                ["input_tokens", "cached_tokens", "output_tokens", "tool_calls"].map(|key| row["usage"][key].clone()),
                [300, 180, 60, 2],
                "{cli}"
            );
        }
        scratch.run("regrade run").exits(0).says("0 trials changed");
        scratch.run("import log/events --operation toposort --mode doc-only --out audit").exits(0);
        assert_eq!(scratch.rows("audit/trials.jsonl")[0]["followed_mode"], false);
    }
}

#[test]
fn a_log_may_be_an_array_and_a_damaged_one_proves_nothing() {
    let scratch = with_stream("gemini-script");
    let log = scratch.read("log/events");
    scratch.write("array.json", format!("[{}]", log.trim().replace('\n', ",\n")));
    assert_eq!(scratch.run("import array.json").exits(0).stdout, scratch.run("import log/events").exits(0).stdout);

    scratch.write("damaged", log.replace("\"command\":", "\"command\""));
    scratch.run("import damaged --operation toposort --mode script --out run").exits(0);
    assert_eq!(scratch.rows("run/trials.jsonl")[0]["followed_mode"], Value::Null);
}

#[test]
fn an_imported_log_is_scored_as_a_live_one_would_be() {
    let scratch = with_stream("claude-code-script");
    let log = scratch.read("log/events");
    let cut = &log[..log.rfind("{\"type\":\"user\"").unwrap()];
    scratch.write("cut", cut);
    scratch
        .write("long", format!("{cut}{}", json!({"type": "result", "is_error": true, "result": "Prompt is too long"})));
    scratch.run("import cut long log/events --operation toposort --mode script --dataset cases.jsonl --allow-missing --out run").exits(0);
    let rows = scratch.rows("run/trials.jsonl");
    assert_eq!([0, 1, 2].map(|index| &rows[index]["outcome"]), ["fault", "limit", "finished"]);
    assert_eq!(rows[2]["cases"][0]["grade"], "missing");
}

#[test]
fn a_transcript_makes_a_dispatched_trial_auditable() {
    let scratch = with_stream("claude-code-script");
    scratch.run("dispatch --operation toposort --mode script --dataset cases.jsonl --trials 2 --out run").exits(0);
    let ids: Vec<_> =
        scratch.rows("run/dispatch.jsonl").iter().map(|row| row["trial"].as_str().unwrap().to_owned()).collect();
    let attach = format!("import log/events --into run --trial {}", ids[0]);
    scratch.run(&attach).exits(2).says("collect --ended");
    scratch.run(&format!("collect run --ended {}", ids[0])).exits(3);
    scratch.run(&attach).exits(0);
    scratch.run("collect run").exits(3);
    let row = scratch.rows("run/trials.jsonl").pop().unwrap();
    assert_eq!(
        [&row["followed_mode"], &row["cases"][0]["grade"], &row["usage"]["total_tokens"]],
        [&json!(true), &json!("missing"), &json!(360)]
    );

    scratch.write("log/events", scratch.read("log/events").replace("Done.", &ids[1]));
    scratch.run(&attach).exits(2).says("check --trial");
    scratch.write("log/events", "{}");
    scratch.run(&attach).exits(2).says("neither ATIF nor");
}

#[test]
fn upstreams_values_are_equivalent_at_best() {
    let scratch = Scratch::new();
    scratch.write("cases.jsonl", [CASES, &CASES.replace("pair", "b"), &CASES.replace("pair", "c")].join("\n"));
    let outputs = json!({"pair": ["2", "1"], "b": ["1", "2"]});
    scratch.write(
        "1.json",
        json!({"mode": "go-binary", "trial": 1, "model": "m", "outputs": outputs, "duration_ms": 1500, "tokens": 7})
            .to_string(),
    );
    scratch.write(
        "2.json",
        format!("{:#}", json!({"mode": "python-script", "trial": 2, "model": "m", "outputs": outputs})),
    );
    scratch.run("import 1.json --operation toposort --out run").exits(2).says("--dataset");
    scratch
        .run("import 1.json ./1.json --operation toposort --dataset cases.jsonl --out run")
        .exits(2)
        .says("given twice");
    scratch.run("import 1.json 2.json --operation toposort --dataset cases.jsonl --out run").exits(0);
    scratch.run("regrade run").exits(0).says("0 trials changed");
    let rows = scratch.rows("run/trials.jsonl");
    assert_eq!([0, 1, 2].map(|index| &rows[0]["cases"][index]["grade"]), ["equivalent", "wrong", "missing"]);
    assert_eq!(
        [&rows[0]["mode"], &rows[1]["mode"], &rows[0]["timing"]["source"]],
        ["compiled-binary", "script", "imported"]
    );
    assert_eq!([&rows[1]["timing"], &rows[1]["usage"]["total_tokens"], &rows[1]["followed_mode"]], [&Value::Null; 3]);
}
