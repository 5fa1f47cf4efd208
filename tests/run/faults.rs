use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::harness::{Harness, PROTOCOLS, answer};
use crate::server::Reply;

const NOW: &str = "retry-after-ms: 1\r\n";

fn passing_fault(kind: usize) -> Reply {
    let http = |status, body: &str| Reply::Http(status, NOW, body.into());
    match kind {
        0 => http(429, r#"{"error":{"type":"rate_limit_error","message":"slow"}}"#),
        1 => http(500, "oops"),
        2 => http(529, r#"{"type":"error","error":{"type":"overloaded_error"}}"#),
        3 => http(200, r#"{"error":{"code":502,"message":"provider down"},"choices":[{"message":{"content":""}}]}"#),
        4 => http(200, "<html>Sign in to the network</html>"),
        5 => http(200, r#"{"status":"failed","output":[],"choices":[{"message":{},"finish_reason":"error"}]}"#),
        6 => http(200, r#"{"choices":[{"message":{"content":"half"},"finish_reason":"abort"}]}"#),
        7 => Reply::Http(400, "x-should-retry: true\r\nretry-after-ms: 1\r\n", "{}".into()),
        _ => Reply::Cut,
    }
}

#[test]
fn passing_errors_are_retried_without_losing_the_conversation() {
    for protocol in PROTOCOLS {
        let harness = Harness::new(|request| {
            if (1..=9).contains(&request.number) { passing_fault(9 - request.number) } else { answer(request) }
        });
        harness.run(protocol, "--retries 9").exits(0);
        let row = harness.only_row();
        assert_eq!(row["cases"][0]["grade"], "exact");
        assert_eq!([&row["retries"], &row["usage"]["turns"], &row["usage"]["total_tokens"]], [9, 2, 240]);
    }
}

#[test]
fn a_lasting_error_is_a_fault_and_never_an_answer() {
    for (protocol, kind) in PROTOCOLS.iter().flat_map(|protocol| (0..9).map(move |kind| (protocol, kind))) {
        let harness =
            Harness::new(move |request| if request.number < 3 { passing_fault(kind) } else { answer(request) });
        harness.run(protocol, "--retries 0").exits(3).says("0/0").says("a fault on every attempt");
        assert!(
            harness.rows().len() == 3
                && harness.rows().iter().all(|row| row["outcome"] == "fault" && row["cases"][0].is_null())
        );
        harness.run(protocol, "--retries 0").exits(0).says("1/1");
    }
}

#[test]
fn a_server_that_never_answers_is_a_fault_not_a_limit() {
    let harness = Harness::new(|request| if request.number == 0 { Reply::Hang } else { answer(request) });
    harness.run("openai", "--retries 0 --trial-seconds 3").exits(0);
    assert_eq!(harness.rows().iter().map(|row| &row["outcome"]).collect::<Vec<_>>(), ["fault", "finished"]);
}

#[test]
fn a_server_that_is_down_does_not_use_up_the_plan() {
    let harness = Harness::new(|_| passing_fault(1));
    harness.run("openai", "--retries 0 --trials 100 --jobs 1").exits(3).says("in a row were faults");
    assert!(harness.server.requests().len() < 10);
}

#[test]
fn a_bad_key_model_or_quota_stops_the_run_at_once() {
    for (status, body, remedy) in [
        (401, r#"{"error":{"message":"invalid x-api-key"}}"#, "check the key"),
        (404, r#"{"error":{"message":"model: scripted"}}"#, "check the model's name"),
        (402, r#"{"error":{"message":"no credit"}}"#, "add credit"),
        (429, r#"{"error":{"type":"insufficient_quota","message":"spent"}}"#, "add credit"),
        (429, r#"{"error":{"message":"cap","details":{"error_code":"enforced_spend_limit_reached"}}}"#, "add credit"),
        (200, r#"{"error":{"code":402,"message":"no credit"}}"#, "add credit"),
    ] {
        for protocol in PROTOCOLS {
            let harness = Harness::new(move |_| Reply::Http(status, NOW, body.into()));
            harness.run(protocol, "--trials 20 --jobs 1").exits(3).says(remedy).says(&format!("HTTP {status}"));
            assert_eq!((harness.server.requests().len(), &harness.only_row()["outcome"]), (1, &"fault".into()));
        }
    }
}

#[test]
fn retry_after_is_obeyed_and_is_not_the_agents_time() {
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&arrivals);
    let harness = Harness::new(move |request| {
        log.lock().unwrap().push(Instant::now());
        if request.number == 0 { Reply::Http(429, "retry-after: 3.5\r\n", "{}".into()) } else { answer(request) }
    });
    // The wait is longer than the trial's limit, so counting it would end the trial.
    harness.run("anthropic", "--trial-seconds 3").exits(0);
    assert_eq!(harness.only_row()["outcome"], "finished");
    let arrivals = arrivals.lock().unwrap();
    assert!(arrivals[1] - arrivals[0] >= Duration::from_millis(3500));

    Harness::new(|_| Reply::Http(429, "retry-after: 86400\r\n", "{}".into()))
        .run("openai", "")
        .exits(3)
        .says("a wait of 86400 s");
}

#[test]
fn rate_limits_lower_the_number_of_open_requests() {
    let open = AtomicUsize::new(0);
    let harness = Harness::new(move |request| {
        let crowded = open.fetch_add(1, SeqCst) >= 2;
        std::thread::sleep(Duration::from_millis(if crowded { 0 } else { 40 }));
        open.fetch_sub(1, SeqCst);
        if crowded { passing_fault(0) } else { answer(request) }
    });
    harness.run("openai", "--trials 32 --jobs 16 --retries 1000").exits(0).says("32/32");
    // Fourteen jobs that retried every millisecond would send thousands.
    assert!((65..200).contains(&harness.server.requests().len()), "{}", harness.server.requests().len());
}

#[test]
fn a_slow_reply_is_the_models_limit_only_while_the_server_is_answering() {
    let harness = Harness::new(|request| if request.number < 2 { answer(request) } else { Reply::Hang });
    harness.run("openai", "--trials 3 --jobs 1 --request-seconds 1 --max-tokens 1000").exits(3).says("1/2");
    let rows = harness.rows();
    assert_eq!(
        rows.iter().map(|row| &row["outcome"]).collect::<Vec<_>>(),
        ["finished", "limit", "fault", "fault", "fault"]
    );
    assert!(rows[1]["usage"]["total_tokens"].is_null() && harness.server.requests().len() == 2 + 4 * 2);
}
