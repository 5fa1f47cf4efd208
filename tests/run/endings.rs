//! Every way in which a turn can end, and who is blamed for it. This file has the built-in agent's.

pub mod clis;
mod others;

use serde_json::{Value, json};

use crate::harness::{Harness, PROTOCOLS, answer, bash};
use crate::server::{Reply, call, done};
use Expected::{Fatal, Fault, Finished, Limit, ModelError, OtherModel, Refused};

/// What a row is to say. The text of a fault is part of its reason, and that of a scored ending part of its raw reason.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    Finished,
    OtherModel(&'static str),
    ModelError(&'static str),
    Refused(&'static str),
    Limit(&'static str),
    Fault(&'static str),
    Fatal(&'static str),
}

#[track_caller]
pub fn assert_ending(row: &Value, expected: Expected, what: &str) {
    let has = |key: &str, words: &str| row[key].as_str().is_some_and(|text| text.contains(words));
    let is = |outcome: &str, reason: Option<&str>| row["outcome"] == outcome && row["reason"].as_str() == reason;
    let is_right = match expected {
        Finished => is("finished", None) && row["other_models"].is_null(),
        OtherModel(name) => is("finished", None) && row["model"] == "scripted" && row["other_models"] == json!([name]),
        ModelError(words) => is("finished", Some("model-error")) && has("raw_reason", words),
        Refused(words) => is("finished", Some("refused")) && has("raw_reason", words),
        Limit(name) => is("limit", Some(name)) && row["raw_reason"].is_string(),
        Fault(words) => row["outcome"] == "fault" && row["fatal"].is_null() && has("reason", words),
        Fatal(words) => row["outcome"] == "fault" && row["fatal"] == true && has("reason", words),
    };
    assert!(is_right, "{what} should be {expected:?}: {row}");
    assert_eq!(row["cases"][0].is_null(), row["outcome"] == "fault", "only a fault is not scored: {row}");
}

fn error(status: u16, error: Value) -> Reply {
    let headers = "content-type: application/json\r\nretry-after-ms: 1\r\n";
    Reply::Http(status, headers, json!({ "error": error }).to_string())
}

fn bad_request(message: &str) -> Reply {
    error(400, json!({"type": "invalid_request_error", "message": message}))
}

fn proxy_413() -> Reply {
    Reply::Http(413, "", "<html><h1>413 Request Entity Too Large</h1></html>".into())
}

fn broken_call() -> Reply {
    let generation = "<function=bash>{\"command\": \"echo prompt is too long, or unauthorized\"";
    error(
        400,
        json!({"code": "tool_use_failed", "message": "Failed to call a function.", "failed_generation": generation}),
    )
}

fn azure_filter() -> Reply {
    error(400, json!({"code": "content_filter", "param": "prompt", "message": "The response was filtered."}))
}

fn moderation() -> Reply {
    let metadata = json!({"reasons": ["violence"], "flagged_input": "Put the tasks"});
    error(403, json!({"code": 403, "message": "Your input was flagged.", "metadata": metadata}))
}

fn google_quota(id: &str) -> Reply {
    let failure = json!({"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": id}]});
    let message = "You exceeded your current quota. Quota exceeded for metric: requests";
    error(429, json!({"code": 429, "status": "RESOURCE_EXHAUSTED", "message": message, "details": [failure]}))
}

fn google_overflow() -> Reply {
    let message = "The input token count (9) exceeds the maximum number of tokens allowed (8).";
    error(400, json!({"code": 400, "status": "INVALID_ARGUMENT", "message": message}))
}

fn chat(choice: Value, usage: Value) -> Reply {
    Reply::Http(200, "", json!({"model": "scripted", "choices": [choice], "usage": usage}).to_string())
}

/// The answer is written first, so a scored ending leaves an exact one.
#[track_caller]
fn check(protocol: &str, reply: impl Fn() -> Reply + Send + Sync + 'static, expected: Expected) -> Harness {
    let harness = Harness::new(move |request| if request.results.is_empty() { answer(request) } else { reply() });
    let is_fault = matches!(expected, Fault(_) | Fatal(_));
    harness.run(protocol, "--retries 0 --max-tokens 1").exits(if is_fault { 3 } else { 0 });
    let row = harness.only_row();
    assert_ending(&row, expected, protocol);
    assert!(is_fault || row["cases"][0]["grade"] == "exact", "{row}");
    harness
}

#[test]
fn an_empty_reply_that_counts_no_tokens_is_a_fault() {
    for protocol in PROTOCOLS {
        check(protocol, || Reply::Empty, Fault("empty"));
        // A model that was asked, and chose to say nothing, has finished.
        check(protocol, || Reply::Say(String::new()), Finished);

        let harness = Harness::new(|request| if request.number == 0 { Reply::Empty } else { answer(request) });
        harness.run(protocol, "").exits(0).says("1/1");
        assert_eq!(harness.only_row()["retries"], 1);
    }
}

#[test]
fn an_empty_reply_is_judged_by_the_tokens_that_it_counts() {
    for (finish_reason, read, expected) in [
        ("length", 0, Fault("empty")),
        ("length", 9, Limit("output-tokens")),
        ("stop", 9, ModelError("stop, after no token was written")),
    ] {
        let reply = json!({"message": {"content": ""}, "finish_reason": finish_reason});
        let usage = json!({"prompt_tokens": read, "completion_tokens": 0});
        check("openai", move || chat(reply.clone(), usage.clone()), expected);
    }
    let uncounted = json!({"message": {"content": ""}, "finish_reason": "length"});
    check("openai", move || chat(uncounted.clone(), json!({})), Limit("output-tokens"));
}

#[test]
fn errors_whose_status_misleads_are_known_by_their_words() {
    for (status, message, expected) in [
        (500, "The model produced output that does not match the expected peg-native format", ModelError("peg")),
        (500, "Failed to parse input at pos 395: <tool_call>", ModelError("pos 395")),
        (424, "Model produced invalid sequence as part of ToolUse.", ModelError("ToolUse")),
        (403, "Content violates usage guidelines. Failed check: SAFETY_CHECK_TYPE_BIO", Refused("guidelines")),
        (400, "Invalid prompt: we've limited access to this content for safety reasons.", Refused("safety")),
        (400, "max_tokens must be at least 1, got -186.", Limit("context")),
        (400, "However, the model's context length is only 8 tokens", Limit("context")),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 32768.", Limit("context")),
        (400, "Your request exceeded model token limit: 8", Limit("context")),
        (404, "No endpoints found that support image input", Fault("image input")),
        (402, "This would exceed your available credits given your current in-flight requests.", Fault("in-flight")),
        (400, "[{'msg': 'Not a string', 'input': 'Make a best effort; the context window is small.'}]", Fault("400")),
        (400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", Fatal("leave out --token-field")),
    ] {
        check("openai", move || error(status, json!({ "message": message })), expected);
    }
    let throttle = json!({"code": "insufficient_quota", "message": "See error-code#token-limit"});
    check("openai", move || error(429, throttle.clone()), Fault("HTTP 429"));
    check("openai", || error(429, json!({"type": "budget_exceeded", "message": "Over."})), Fatal("add credit"));
}

#[test]
fn the_reason_for_each_retry_is_saved_and_reported() {
    let unheard_of = || error(500, json!({"message": "The grammar gave up."}));
    let harness = Harness::new(move |request| if request.number < 2 { unheard_of() } else { answer(request) });
    harness.run("openai", "").exits(0);
    assert_eq!(harness.only_row()["retry_reasons"], json!({"HTTP 500: The grammar gave up.": 2}));
    let scratch = &harness.scratch;
    scratch.run("report run").says("1 trial had a request sent again").says("retried request 2 HTTP 500: The grammar");
    assert_eq!(scratch.run("report run --format json").json()["cells"][0]["endings"]["retried_requests"], 2);
}

#[test]
fn a_trial_that_stopped_the_run_does_not_keep_the_others_from_running() {
    let blocked = || error(403, json!({"message": "Blocked."}));
    let harness = Harness::new(move |request| if request.number == 0 { blocked() } else { answer(request) });
    for status in [3, 0] {
        harness.run("openai", "--trials 3 --jobs 1").exits(status);
    }
    let rows = harness.rows();
    assert_eq!(rows[0]["trial"], rows[3]["trial"], "{rows:?}");
}

#[test]
fn a_413_is_the_models_limit_only_if_the_model_says_so() {
    let per_minute =
        || error(413, json!({"code": "rate_limit_exceeded", "message": "Request too large: lower the context size"}));
    let harness = Harness::new(move |request| if request.number == 1 { per_minute() } else { answer(request) });
    harness.run("openai", "").exits(0);
    assert_ending(&harness.only_row(), Finished, "a rate limit");
    assert_eq!(harness.only_row()["retries"], 1);

    check("openai", proxy_413, Fault("413 Request Entity Too Large"));
    check("anthropic", || error(413, json!({"type": "request_too_large", "message": "Too large"})), Limit("context"));
}

#[test]
fn a_reply_that_broke_off_or_ended_for_an_unknown_reason_is_a_fault() {
    for reason in ["insufficient_system_resource", "aborted"] {
        check("openai", move || Reply::Ended("Half", reason), Fault(reason));
    }
    for protocol in PROTOCOLS {
        let harness = check(protocol, || Reply::Ended("Half", "from_the_future"), Fault("from_the_future"));
        assert_eq!(harness.only_row()["usage"]["total_tokens"], 240, "it was paid for");
    }
    check("openai", || error(400, json!({"code": "from_the_future", "message": "No."})), Fault("HTTP 400: No."));
}

#[test]
fn the_models_own_words_beside_an_error_decide_nothing() {
    let said = json!({"type": "message", "content": [{"type": "output_text", "text": "The context window is large."}]});
    let body = json!({"status": "failed", "error": {"code": "server_error"}, "output": [said]});
    check("openai-responses", move || Reply::Http(200, "", body.to_string()), Fault("server_error"));
}

#[test]
fn a_whole_reply_keeps_its_raw_reason_too() {
    for (protocol, reason) in PROTOCOLS.into_iter().zip(["stop", "completed", "end_turn"]) {
        assert_eq!(check(protocol, done, Finished).only_row()["raw_reason"], reason);
    }
    check("openai", || Reply::Ended("Done.", "eos"), Finished);
}

#[test]
fn a_full_context_is_a_limit_in_every_providers_words() {
    check("openai", || Reply::Ended("Half", "model_length"), Limit("context"));
    check("openai", google_overflow, Limit("context"));
    for message in [
        "The input (9 tokens) is longer than the model's context length (8 tokens).",
        "Input is too long for requested model.",
        "'max_tokens' or 'max_completion_tokens' is too large: 9. This model's maximum context length is 8 tokens",
    ] {
        check("openai", move || bad_request(message), Limit("context"));
    }
    // A gateway wraps the provider's error, and gives its status inside a 200.
    let raw = json!({"error": {"code": "context_length_exceeded", "message": "No."}}).to_string();
    let wrapped = json!({"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}});
    check("openai", move || error(200, wrapped.clone()), Limit("context"));
}

#[test]
fn a_broken_tool_call_is_the_models_own_error_and_is_not_rolled_again() {
    let harness = check("openai", broken_call, ModelError("tool_use_failed"));
    assert_eq!(harness.server.requests().len(), 2);
    for reason in ["MALFORMED_FUNCTION_CALL", "function_call_filter: MALFORMED_FUNCTION_CALL"] {
        check("openai", move || Reply::Ended("", reason), ModelError(reason));
    }
    let translated =
        json!({"message": {}, "finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL"});
    check("openai", move || chat(translated.clone(), json!({})), ModelError("MALFORMED_FUNCTION_CALL"));
}

#[test]
fn every_refusal_is_scored_as_refused_with_its_raw_reason() {
    for (protocol, reason) in PROTOCOLS.into_iter().zip(["content_filter", "content_filter", "refusal"]) {
        check(protocol, move || Reply::Ended("", reason), Refused(reason));
    }
    check("openai", azure_filter, Refused("content_filter"));
    check("openai", moderation, Refused("Your input was flagged"));
    check(
        "openai",
        || chat(json!({"finish_reason": "content_filter: PROHIBITED_CONTENT"}), json!({})),
        Refused("PROHIBITED"),
    );
    let declined = json!({"message": {"content": null, "refusal": "I cannot."}, "finish_reason": "stop"});
    check("openai", move || chat(declined.clone(), json!({})), Refused("refusal"));
    let declined = json!({"status": "completed", "output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]});
    check("openai-responses", move || Reply::Http(200, "", declined.to_string()), Refused("refusal"));
    for status in [200, 400, 403] {
        let violation = move || error(status, json!({"code": "misalignment_policy_violation", "message": "Stopped."}));
        check("openai-responses", violation, Refused("misalignment_policy_violation"));
    }
    check("openai", || error(403, json!({"message": "This key may not use that model"})), Fatal("check the key"));
}

#[test]
fn a_daily_quota_stops_the_run_and_a_quota_for_the_minute_does_not() {
    check("openai", || google_quota("GenerateRequestsPerDayPerProjectPerModel"), Fatal("raise the quota"));
    check("openai", || google_quota("GenerateRequestsPerMinutePerProjectPerModel"), Fault("HTTP 429"));
    check("openai", || bad_request("API key not valid. Please pass a valid API key."), Fatal("check the key"));
}

#[test]
fn a_setting_that_the_server_refuses_stops_the_run_and_names_the_flag() {
    let unknown_field = json!({"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"], "msg": "Extra inputs are not permitted"});
    let mistral = json!({"object": "error", "message": {"detail": [unknown_field]}, "type": "invalid_request_error"});
    check("openai", move || Reply::Http(422, "", mistral.to_string()), Fatal("--token-field max_tokens"));
    for (protocol, message, flag) in [
        ("anthropic", "adaptive thinking is not supported on this model", "--effort"),
        ("anthropic", "This model does not support the effort parameter.", "--effort"),
        ("openai", "Unrecognized request argument supplied: reasoning_effort", "--effort"),
        ("openai-responses", "Unsupported parameter: 'reasoning.effort' is not supported with this model.", "--effort"),
        ("anthropic", "max_tokens: 16384 > 8192, which is the maximum allowed", "--reply-tokens"),
        ("anthropic", "anthropic-workspace-id is required for this key", "--header"),
    ] {
        check(protocol, move || bad_request(message), Fatal(flag));
    }
}

#[test]
fn thinking_that_shows_only_in_the_total_is_counted_and_priced() {
    let usage_after = |usage: Value| {
        let reply = json!({"message": {"content": "No."}, "finish_reason": "stop"});
        let harness = Harness::new(move |_| chat(reply.clone(), usage.clone()));
        harness.run("openai", "--price input=1000000,output=2000000,cached=0").exits(0);
        let keys = ["input_tokens", "output_tokens", "reasoning_tokens", "total_tokens", "cost_usd"];
        keys.map(|key| harness.only_row()["usage"][key].as_f64().unwrap_or(-1.0))
    };
    let google = json!({"prompt_tokens": 20, "completion_tokens": 424, "total_tokens": 1016});
    assert_eq!(usage_after(google), [20.0, 996.0, 572.0, 1016.0, 2012.0]);
    let cache_apart = json!({"prompt_tokens": 20, "completion_tokens": 4, "total_tokens": 124, "prompt_tokens_details": {"cached_tokens": 100}});
    assert_eq!(usage_after(cache_apart), [120.0, 4.0, -1.0, 124.0, 28.0]);
}

#[test]
fn a_model_that_the_server_names_in_mid_trial_is_recorded() {
    for protocol in PROTOCOLS {
        check(protocol, || Reply::SayAs("Done.", "smaller"), OtherModel("smaller"));
    }
}

#[test]
fn an_image_that_a_server_would_refuse_is_an_error_for_the_model() {
    let harness = Harness::new(|request| {
        let png =
            |size: &str, name: &str| format!(r"printf '\211PNG\r\n\032\n\0\0\0\rIHDR{size}\10\6\0\0\0' > {name}.png;");
        match request.results.len() {
            0 => bash(&(png(r"\0\0\0\1\0\0\37\101", "tall") + &png(r"\0\0\37\100\0\0\37\100", "largest"))),
            1 => call("read_file", json!({"path": "tall.png"})),
            2 => call("read_file", json!({"path": "largest.png"})),
            _ => done(),
        }
    });
    harness.run("anthropic", "").exits(0);
    let results = harness.results();
    assert!(results[1].starts_with("Error: the image is 1 by 8001 pixels"), "{}", results[1]);
    assert!(results[2].contains("base64"), "{}", results[2]);
}
