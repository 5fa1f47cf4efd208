//! Servers that start inside each trial.

use super::greeter;
use crate::harness::commands;
use crate::server::done;

const FETCH: &str =
    "python3 -c 'import urllib.request as u; print(u.urlopen(\"http://localhost:8080/page.txt\").read())'";

#[test]
fn trials_at_once_each_have_their_own_on_the_same_port_and_its_files_are_no_part_of_the_work() {
    let harness = greeter("", commands(&[FETCH, "ls"]));
    harness.scratch.write("site/page.txt", "served");
    harness
        .go("run greeter --trials 2 --jobs 4 --service '8080=sleep 0.3; python3 -m http.server 8080 -d site'")
        .exits(0);
    let results = harness.results_by_trial();
    assert_eq!(results.len(), 4);
    assert!(results.iter().all(|results| results[0].contains("served") && !results[1].contains("site")), "{results:?}");
}

#[test]
fn one_that_fails_or_never_listens_stops_the_run_with_its_output() {
    let harness = greeter("[limits]\ncommand_seconds = 1", |_| done());
    harness
        .greet("--service '8080=echo bad settings; exit 4'")
        .exits(2)
        .says("failed before it listened")
        .says("bad settings");
    harness
        .greet("--service '8080=echo starting; sleep 60'")
        .exits(2)
        .says("did not listen on port 8080")
        .says("starting");
    harness.greet("--service 8080=true --sandbox landlock").exits(2).says("install bubblewrap");
    harness.assert_nothing_spent();
}

#[test]
fn one_that_dies_makes_a_fault_and_one_with_the_skills_files_is_warned_of() {
    let harness = greeter("", commands(&[&format!("{FETCH}; sleep 0.5")]));
    let once = "import http.server as h\nh.HTTPServer(('', 8080), h.SimpleHTTPRequestHandler).handle_request()";
    harness.scratch.write("greeter/scripts/once.py", format!("{once}\nprint('out of order')"));
    let ran = harness.greet("--service '8080=python3 greeter/scripts/once.py' --max-tokens 1").exits(3);
    ran.says("stopped during the trial").says("out of order").says("so the baseline can use them too");
    assert_eq!(harness.only_row()["outcome"], "fault");
}
