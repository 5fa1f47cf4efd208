//! The examples that have an environment. A scripted agent that does the task passes each, and an idle one fails.

use serde_json::json;

use crate::harness::{Harness, bash, commands};
use crate::server::{Reply, Request, call, done};
use crate::support::{Ran, Scratch};

/// What an installer needs to reach its registry. Only the one run that installs is given these.
fn package_settings() -> impl Iterator<Item = (String, String)> {
    let is_setting = |name: &str| {
        ["PIP_", "SSL_CERT_"].iter().any(|start| name.starts_with(start)) || name.to_lowercase().ends_with("_proxy")
    };
    std::env::vars().filter(move |(name, _)| is_setting(name))
}

fn assert_tells_work_from_idling(example: &str, worker: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
    let harness =
        Harness::in_scratch(Scratch::copy_of("examples"), move |request| match request.json["model"].as_str() {
            Some("idle") if request.text.contains("[END]") => Reply::Say("[END]".into()),
            Some("idle") => done(),
            _ => worker(request),
        });
    let line = |model| {
        format!("run {example} --mode skill --out {model} --agent openai:{model} --base-url {}", harness.server.url)
    };
    let mut idling = harness.scratch.command(&line("idle"));
    if example == "thumbnails" {
        idling.arg("--allow-setup").envs(package_settings());
    }
    Ran::of(&mut idling).exits(0).says("0/2");
    harness.scratch.run(&line("worker")).exits(0).says("2/2");
    harness.scratch.run(&format!("lint {example} --strict")).exits(0);
}

#[test]
fn thumbnails_has_pillow_from_its_setup() {
    assert_tells_work_from_idling(
        "thumbnails",
        commands(&["python3 .agents/skills/thumbnails/scripts/thumbnail.py $(find . -name '*.ppm') thumbnail.png"]),
    );
}

#[test]
fn stock_room_has_a_service_whose_state_the_check_sees() {
    assert_tells_work_from_idling("stock-room", |request| {
        let order = if request.text.contains("hinges") {
            json!({"part": "hinge", "boxes": 3})
        } else {
            json!({"part": "dowel", "boxes": 4})
        };
        let post = "import sys, urllib.request as u; u.urlopen(sys.argv[1], sys.argv[2].encode())";
        if request.results.is_empty() {
            bash(&format!("python3 -c '{post}' $STOCK_URL/reservations '{order}'"))
        } else {
            done()
        }
    });
}

#[test]
fn ticket_cleanup_has_a_toolbox_with_a_confirmation() {
    assert_tells_work_from_idling("ticket-cleanup", |request| match &request.results[..] {
        [] => call("mcp__tracker__close_ticket", json!({"number": 3, "reason": "duplicate of 1"})),
        [_] => call("mcp__tracker__delete_ticket", json!({"number": 2})),
        [_, deletion] if deletion.contains("did not approve") => {
            call("mcp__tracker__close_ticket", json!({"number": 2, "reason": "spam"}))
        }
        _ => done(),
    });
}

#[test]
fn meeting_invite_has_a_user_who_answers() {
    assert_tells_work_from_idling("meeting-invite", |request| {
        let has = |text| request.text.contains(text);
        let write = |day, start, end| {
            bash(&format!("printf 'DTSTART:{day}T{start}00Z\\nDTEND:{day}T{end}00Z\\n' > invite.ics"))
        };
        if has("[END]") {
            Reply::Say(if has("Done.") { "[END]" } else { "Nairobi, for 20 minutes." }.into())
        } else if !request.results.is_empty() {
            done()
        } else if has("Tokyo") {
            write("20270115", "0100", "0145")
        } else if has("Nairobi") {
            write("20270202", "0600", "0620")
        } else {
            Reply::Say("In which time zone, and for how long?".into())
        }
    });
}
