//! The endings of agent CLIs, live and imported.

use serde_json::{Value, json};

use super::Expected::{self, Fatal, Fault, Finished, Limit, ModelError, OtherModel, Refused};
use super::{
    assert_ending, azure_filter, bad_request, broken_call, error, google_overflow, google_quota, moderation, proxy_413,
};
use crate::profiles::{RUN, replay, with_profile};
use crate::server::{Reply, call};
use crate::support::project;

/// A CLI, a name for the stream that it printed, what the server replied, and what that is to mean.
type CliEnding = (&'static str, &'static str, fn() -> Reply, Expected);

/// `make live-agents` has the real CLIs end in these ways. Here the streams that they printed are replayed.
pub const CLI_ENDINGS: &[CliEnding] = &[
    ("claude-code", "refused", || Reply::Ended("Half", "refusal"), Refused("refusal")),
    ("claude-code", "cut-off", || Reply::Ended("Half", "max_tokens"), Limit("output-tokens")),
    ("claude-code", "context", || Reply::Ended("Half", "model_context_window_exceeded"), Limit("context")),
    ("claude-code", "unknown-reason", || Reply::Ended("Half", "from_the_future"), Fault("from_the_future")),
    ("claude-code", "empty", || Reply::Empty, Fault("empty")),
    ("claude-code", "proxy", proxy_413, Fault("413")),
    (
        "claude-code",
        "bad-model",
        || error(404, json!({"type": "not_found_error", "message": "model"})),
        Fatal("model's name"),
    ),
    ("claude-code", "other-model", || Reply::SayAs("Done.", "smaller"), OtherModel("smaller")),
    ("codex", "refused", azure_filter, Refused("content_filter")),
    ("codex", "filtered", || Reply::Ended("Half", "content_filter"), Refused("content_filter")),
    ("codex", "cut-off", || Reply::Ended("Half", "max_output_tokens"), Limit("output-tokens")),
    ("codex", "broken-call", broken_call, ModelError("tool_use_failed")),
    ("codex", "empty", || Reply::Empty, Fault("empty")),
    (
        "codex",
        "quota",
        || error(429, json!({"type": "insufficient_quota", "code": "insufficient_quota"})),
        Fatal("quota"),
    ),
    ("gemini", "refused", || Reply::Ended("", "SAFETY"), Refused("safety settings")),
    ("gemini", "cut-off", || Reply::Ended("Half", "MAX_TOKENS"), Limit("output-tokens")),
    ("gemini", "cut-off-empty", || Reply::Ended("", "MAX_TOKENS"), Limit("output-tokens")),
    ("gemini", "broken-call", || Reply::Ended("", "MALFORMED_FUNCTION_CALL"), ModelError("malformed function call")),
    ("gemini", "loop", || call("run_shell_command", json!({"command": "true"})), Limit("loop")),
    ("gemini", "context", google_overflow, Limit("context")),
    ("gemini", "empty", || Reply::Empty, Fault("empty")),
    ("gemini", "quota", || google_quota("GenerateRequestsPerDayPerProjectPerModel"), Fatal("daily quota")),
    ("gemini", "other-model", || Reply::SayAs("Done.", "smaller"), OtherModel("smaller")),
    ("opencode", "refused", moderation, Refused("flagged")),
    ("opencode", "filtered", || Reply::Ended("Half", "content_filter"), Refused("ContentFilterError")),
    ("opencode", "broken-call", broken_call, ModelError("tool_use_failed")),
    ("opencode", "context", || bad_request("prompt is too long: 9 tokens > 8 maximum"), Limit("context")),
    ("opencode", "proxy", proxy_413, Fault("Entity Too Large")),
    ("opencode", "empty", || Reply::Empty, Fault("empty")),
    ("letta", "filtered", || Reply::Ended("Half", "content_filter"), Refused("content_filter")),
    ("letta", "cut-off", || Reply::Ended("Half", "length"), Limit("output-tokens")),
    ("letta", "broken-call", broken_call, ModelError("tool_use_failed")),
    ("letta", "broke-off", || Reply::Ended("Half", "insufficient_system_resource"), Fault("insufficient_system")),
    ("letta", "empty", || Reply::Empty, Fault("empty")),
];

fn check_streams(cli: &str) {
    for &(_, name, _, expected) in CLI_ENDINGS.iter().filter(|(other, ..)| *other == cli) {
        let scratch = replay(cli, name, "true");
        scratch.run(&format!("{RUN} --max-tokens 1"));
        assert_ending(&scratch.rows("run/trials.jsonl")[0], expected, &format!("{cli} {name}"));

        let stream = project(&format!("tests/samples/streams/{cli}-{name}.jsonl"));
        let flags = "--operation toposort --mode script --dataset cases.jsonl --allow-missing --out imported";
        scratch.run(&format!("import {} {flags}", stream.display())).exits(0);
        assert_ending(&scratch.rows("imported/trials.jsonl")[0], expected, &format!("imported {cli} {name}"));
    }
}

#[test]
fn claude_codes_endings_mean_the_same_live_and_imported() {
    check_streams("claude-code");
}

#[test]
fn codexs_endings_mean_the_same_live_and_imported() {
    check_streams("codex");
}

#[test]
fn geminis_endings_mean_the_same_live_and_imported() {
    check_streams("gemini");
}

#[test]
fn opencodes_endings_mean_the_same_live_and_imported() {
    check_streams("opencode");
}

#[test]
fn lettas_endings_mean_the_same_live_and_imported() {
    check_streams("letta");
}

/// The first row of a run whose agent prints `events`, and then runs `then`.
fn row_after(cli: &str, events: &[Value], then: &str) -> Value {
    let scratch = with_profile(&format!("cat ~/events; {then}"), &format!("events = '{cli}'\n[files]\n"));
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    let profile = scratch.read("mine/agent.toml");
    scratch
        .write("mine/agent.toml", format!("{profile}events = {}", json!(format!("{{% raw %}}{lines}{{% endraw %}}"))));
    scratch.run(&format!("{RUN} --trial-seconds 5 --max-tokens 1"));
    scratch.rows("run/trials.jsonl").remove(0)
}

#[test]
fn a_path_in_a_clis_last_words_does_not_stop_the_run() {
    for words in [
        "cannot open src/authentication.py",
        "cannot open unauthorized.html, or pages/login",
        "SyntaxError in line 401",
        "write failed: Disk quota exceeded.",
    ] {
        let row = row_after("codex", &[], &format!("echo '{words}' >&2; exit 1"));
        assert_ending(&row, Fault(words), words);
        assert_eq!(row["reason"], format!("exit status 1: {words}"));
    }
}

#[test]
fn a_clis_words_for_a_spent_quota_a_bad_model_or_a_bad_key_stop_the_run() {
    for (words, remedy) in [
        ("Quota exceeded.", "quota"),
        ("You have exhausted your daily quota on this model.", "quota"),
        ("You've hit your 5-hour limit", "quota"),
        ("There's an issue with the selected model (x).", "model's name"),
        ("API key not valid. Please pass a valid API key.", "check the key"),
        ("Error: 401", "check the key"),
    ] {
        assert_ending(&row_after("codex", &[], &format!("echo \"{words}\" >&2; exit 1")), Fatal(remedy), words);
        let result = json!({"type": "result", "subtype": "success", "is_error": true, "result": words});
        assert_ending(&row_after("claude-code", &[result], "exit 1"), Fatal(remedy), words);
    }
    let limit = json!({"type": "result", "subtype": "success", "is_error": true, "result": "You've hit your 5-hour limit",
        "api_error_status": 429, "api_error_type": "rate_limit_error"});
    assert_ending(&row_after("claude-code", &[limit], "exit 1"), Fatal("quota"), "a subscription's limit");
}

#[test]
fn geminis_error_event_gives_the_reason_and_its_other_warnings_change_nothing() {
    let said = json!({"type": "message", "role": "assistant", "content": "Done."});
    let event = |severity: &str| json!({"type": "error", "severity": severity, "message": "Something new."});
    let result = |status: &str| json!({"type": "result", "status": status});
    let failed = row_after("gemini", &[said.clone(), event("error"), result("error")], "true");
    assert_ending(&failed, Fault("Something new."), "an error");
    assert_ending(&row_after("gemini", &[said, event("warning"), result("success")], "true"), Finished, "a warning");
}

#[test]
fn opencode_running_out_of_time_while_its_replies_break_off_is_a_fault() {
    let said = json!({"type": "text", "part": {"text": "Half"}});
    let broke_off = json!({"type": "step_finish", "part": {"reason": "unknown", "tokens": {"input": 1, "output": 1}}});
    let events = [said.clone(), broke_off, json!({"type": "step_start"}), said];
    assert_ending(&row_after("opencode", &events, "sleep 100"), Fault("unknown"), "a reply that broke off");
}

#[test]
fn a_saved_conversation_that_ends_in_an_error_is_not_imported_as_finished() {
    let said = |extra: Value, message: Value| {
        let mut event = json!({"type": "assistant", "message": message});
        event.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap());
        event
    };
    let text = |words: &str| json!([{"type": "text", "text": words}]);
    let overloaded =
        json!({"model": "<synthetic>", "stop_reason": "stop_sequence", "content": text("API Error: 529 Overloaded")});
    for (event, expected) in [
        (said(json!({"isApiErrorMessage": true}), overloaded), Fault("529")),
        (said(json!({}), json!({"stop_reason": "max_tokens", "content": text("Half")})), Limit("output-tokens")),
    ] {
        let scratch = with_profile("true", "");
        scratch.write("log", event.to_string());
        scratch
            .run("import log --operation toposort --mode script --dataset cases.jsonl --allow-missing --out run")
            .exits(0);
        assert_ending(&scratch.rows("run/trials.jsonl")[0], expected, "a saved conversation");
    }
}

#[test]
fn a_sub_agents_model_is_not_one_that_the_server_switched_to() {
    let said = |model: &str, parent: Option<&str>| {
        let message = json!({"id": model, "model": model, "content": [{"type": "text", "text": "Done."}]});
        json!({"type": "assistant", "parent_tool_use_id": parent, "message": message})
    };
    let events = [said("large", None), said("small", Some("call_0")), json!({"type": "result", "subtype": "success"})];
    assert_ending(&row_after("claude-code", &events, "true"), Finished, "a sub-agent");
}
