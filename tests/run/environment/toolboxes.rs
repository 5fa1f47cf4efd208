//! MCP servers, real and canned.

use serde_json::json;

use super::greeter;
use crate::harness::{Harness, in_turn};
use crate::server::{Request, done};
use crate::support::project;

fn add_tracker(harness: &Harness) {
    let server = std::fs::read(project("examples/ticket-cleanup/evals/tracker.py")).unwrap();
    harness.scratch.write("greeter/evals/tracker.py", server);
}

fn toolbox_tools(request: &Request) -> Vec<&str> {
    let names = request.json["tools"].as_array().unwrap().iter().filter_map(|tool| tool["function"]["name"].as_str());
    names.filter(|name| name.starts_with("mcp__")).collect()
}

#[test]
fn a_tool_to_confirm_does_not_reach_its_server_unless_the_case_approves() {
    let calls = vec![("mcp__tracker__delete_ticket", json!({"number": 2})), ("mcp__tracker__list_tickets", json!({}))];
    for (approval, is_deleted) in [("", false), ("approve = ['delete_ticket']", true)] {
        for sandbox in ["bubblewrap", "landlock"] {
            let suite = format!(
                "[environment.toolboxes.tracker]\ncommand = 'python3 tracker.py'\nconfirm = ['delete_ticket']\n\
                 [[case]]\nprompt = 'Tidy.'\n{approval}\nassertions = [{{ type = 'tool_used', tool = 'mcp__tracker__delete_ticket' }}]"
            );
            let harness = greeter(&suite, in_turn(calls.clone()));
            add_tracker(&harness);
            harness.greet(&format!("--sandbox {sandbox}")).exits(0).says(if is_deleted { "1/1" } else { "0/1" });
            assert_eq!(harness.results()[1].contains("WATCHES"), !is_deleted);
            let row = harness.only_row();
            assert_eq!(row["refused_tools"][0].as_str(), (!is_deleted).then_some("tracker.delete_ticket"));
            let trajectory =
                harness.scratch.read(&format!("run/trials/{}/trajectory.json", row["trial"].as_str().unwrap()));
            assert_eq!(trajectory.contains("did not approve"), !is_deleted);
            assert_eq!(harness.scratch.run("report run").stdout.contains("does not approve"), !is_deleted);
        }
    }
}

#[test]
fn canned_results_come_from_files_that_the_agent_cannot_read() {
    let calls = vec![
        ("mcp__weather__forecast", json!({"city": "Oslo"})),
        ("mcp__weather__alerts", json!({})),
        ("bash", json!({"command": "grep -rl Sleet . $TMPDIR; echo searched"})),
    ];
    let harness = greeter("", in_turn(calls));
    harness
        .scratch
        .write("canned/forecast.md", "---\ndescription: Gives the forecast.\n---\nSleet in {{input.city}}.\n");
    harness.scratch.write("canned/alerts.json", "[]");
    harness.greet("--toolbox-results weather=canned --confirm weather.alerts").exits(0);
    let results = harness.results();
    assert_eq!([&results[0], &results[2]], ["Sleet in Oslo.", "searched\n"]);
    assert!(results[1].contains("did not approve"));
    assert!(harness.server.requests()[0].text.contains("Gives the forecast."));
}

#[test]
fn a_step_has_the_toolboxes_that_it_lists_or_its_own() {
    let harness = greeter("", |_| done());
    harness.scratch.write("canned/forecast.txt", "Sleet.");
    harness.scratch.write(
        "flow.toml",
        "format_version = 1\nskills = 'greeter'\n[environment.toolboxes.weather]\nresults = 'canned'\n\
         [[flow]]\nname = 'look'\nprompt = 'Look.'\ntoolboxes = ['weather']\nrequired = false\n\
         [[flow]]\nname = 'write'\nprompt = 'Write.'\ntoolboxes = []\nrequired = false\n\
         [[flow]]\nname = 'file'\nprompt = 'File.'\ntoolboxes.tracker.command = 'python3 tracker.py'\n[[case]]\nid = 'one'\n",
    );
    std::fs::copy(project("examples/ticket-cleanup/evals/tracker.py"), harness.scratch.path("tracker.py")).unwrap();
    harness.go("run flow.toml --mode skill").exits(0);
    let requests = harness.server.requests();
    let first_tools: Vec<_> = requests.iter().map(|request| toolbox_tools(request).first().copied()).collect();
    assert_eq!(first_tools, [Some("mcp__weather__forecast"), None, Some("mcp__tracker__list_tickets")]);
}

#[test]
fn a_server_that_does_not_start_or_lacks_a_tool_to_confirm_stops_the_run() {
    let harness = greeter("", |_| done());
    add_tracker(&harness);
    harness
        .greet("--toolbox 'tracker=echo no database >&2'")
        .exits(2)
        .says("did not list its tools")
        .says("no database");
    let tracker = "--toolbox 'tracker=python3 greeter/evals/tracker.py'";
    harness.greet(&format!("{tracker} --confirm tracker.delete_tickets")).exits(2).says("delete_ticket");
    harness.assert_nothing_spent();
}

#[test]
fn a_server_that_dies_or_hangs_makes_a_fault_and_no_score() {
    for after_the_list in ["echo out of order >&2", "echo out of order >&2; sleep 60"] {
        let command = format!("sed -u '/tools.call/Q' | python3 tracker.py; {after_the_list}");
        let suite = format!("[limits]\ncommand_seconds = 2\n[environment]\ntoolboxes.tracker.command = {command:?}");
        let harness = greeter(&suite, in_turn(vec![("mcp__tracker__list_tickets", json!({})); 2]));
        add_tracker(&harness);
        let ran = harness.greet("--max-tokens 1").exits(3);
        ran.says("the toolbox tracker stopped answering, at a call of list_tickets").says("out of order");
        assert_eq!(harness.only_row()["outcome"], "fault");
    }
}

#[test]
fn a_call_that_is_not_valid_is_no_use_and_a_cases_own_toolbox_keeps_the_suites_confirmations() {
    let suite = r#"
        [environment.toolboxes.weather]
        results = "canned"
        confirm = ["alerts"]
        [[case]]
        prompt = "Look."
        toolboxes.weather.results = "canned"
        assertions = [{ type = "tool_used", tool = "weather.forecast" }, { type = "tool_not_used", tool = "weather.alert" }]
    "#;
    let harness =
        greeter(suite, in_turn(vec![("mcp__weather__forecast", json!({})), ("mcp__weather__alerts", json!({}))]));
    harness.scratch.write("greeter/evals/canned/forecast.md", "---\nexpect: {city: string}\n---\nSleet.");
    harness.scratch.write("greeter/evals/canned/alerts.txt", "None.");
    harness.greet("").exits(0).says("0/1").says("tools that their toolboxes do not have: weather.alert.");
    assert_eq!(harness.only_row()["refused_tools"], json!(["weather.alerts"]));
}
