//! What only the person who runs a suite can grant. Every host here is the test's own server on loopback.

use super::greeter;
use crate::harness::commands;
use crate::server::{Reply, Server, done};
use crate::support::Ran;

const TOKEN: &str = "made-up-secret-0123456789";

fn host_of(server: &Server) -> &str {
    server.url.trim_start_matches("http://")
}

/// `proxies` is Python for the proxies to use.
fn fetch(server: &Server, proxies: &str) -> String {
    let opener = format!("u.build_opener(u.ProxyHandler({proxies}))");
    format!(
        "no_proxy= NO_PROXY= python3 -c 'import os, urllib.request as u; print({opener}.open(\"{}\", b\"{{}}\").read())' 2>&1 | tail -1",
        server.url
    )
}

#[test]
fn a_suite_can_ask_for_a_host_and_only_the_flag_opens_it_and_no_other() {
    let [wanted, other] = [(); 2].map(|()| Server::start(|_| Reply::Http(200, "", "reached".into())));
    let by_proxy = "{\"http\": os.environ.get(\"http_proxy\", \"\")}";
    let tries = [fetch(&wanted, "{}"), fetch(&wanted, by_proxy), fetch(&other, "{}"), fetch(&other, by_proxy)];
    let suite = format!("[environment]\nhosts = ['{}']", host_of(&wanted));
    let harness = greeter(&suite, commands(&tries.each_ref().map(String::as_str)));

    let flag = format!("--allow-host {}", host_of(&wanted));
    harness.greet("--out closed").exits(0).says(&format!("only `{flag}` grants that"));
    harness.scratch.run("report closed").says("which was not granted");
    assert_eq!(wanted.requests().len(), 0);

    harness.greet(&flag).exits(0);
    let reached: Vec<_> = harness.results().iter().map(|result| result.contains("reached")).collect();
    assert_eq!(reached, [true, true, false, false], "{:?}", harness.results());
    assert_eq!(other.requests().len(), 0);
    harness.scratch.run("report run").says(&format!("asked for a host that was closed: {}", host_of(&other)));
}

#[test]
fn a_secret_comes_only_by_its_flag_and_is_in_nothing_that_is_saved() {
    let suite = "[environment]\nsecrets = ['API_TOKEN']\nprepare = 'env > prepared'\n\
                 [[case]]\nprompt = 'Go.'\ncheck = 'echo $API_TOKEN; test -e copy'";
    let harness = greeter(suite, commands(&["echo \"<$API_TOKEN>\" | tee copy"]));
    let run =
        |flags: &str| Ran::of(harness.with_agent(&format!("run greeter --mode skill {flags}")).env("API_TOKEN", TOKEN));
    run("--out withheld").exits(0).says("only `--secret API_TOKEN` grants that");
    assert_eq!(harness.results(), ["<>\n"]);

    run("--secret API_TOKEN").exits(0).says("1/1");
    let trial = harness.only_row()["trial"].as_str().unwrap().to_owned();
    assert_eq!(harness.scratch.read(&format!("run/trials/{trial}/files/copy")), "<[key]>\n");
    harness.assert_not_saved("run", TOKEN);
    let failed = run("--secret API_TOKEN --out failed --service '8080=echo got $API_TOKEN; false'").exits(2);
    assert!(!failed.says("got [key]").stderr.contains(TOKEN));
}

#[test]
fn a_secret_that_is_unset_or_too_short_is_refused_and_not_shown() {
    let harness = greeter("", |_| done());
    for flag in [TOKEN.to_owned(), format!("API_TOKEN={TOKEN}"), "UNSET".into()] {
        assert!(
            !harness.greet(&format!("--secret {flag}")).exits(2).says("a variable that is set").stderr.contains(TOKEN)
        );
    }
    Ran::of(harness.with_agent("run greeter --secret PIN").env("PIN", "1234")).exits(2).says("use --variable");
    harness.assert_nothing_spent();
}

#[test]
fn a_secret_that_a_long_output_cuts_in_two_is_not_saved_in_part() {
    let harness = greeter("", commands(&["printf '%15980s%s%40000s%s%15980s' '' $API_TOKEN '' $API_TOKEN ''"]));
    Ran::of(harness.with_agent("run greeter --mode skill --secret API_TOKEN").env("API_TOKEN", TOKEN)).exits(0);
    for part in [&TOKEN[..20], &TOKEN[TOKEN.len() - 20..]] {
        assert!(harness.results()[0].contains(part) && !harness.results()[0].contains(TOKEN));
        harness.assert_not_saved("run", part);
    }
}
