//! The HTML report of packagings in a real browser. `tests/run/page.rs` has that of an author's skill.

use serde_json::json;
use skillgauge::internal::experiment::arm::Arm;
use skillgauge::internal::experiment::variant::Variant;

use crate::browser::{Browser, DESKTOP, HEIGHT, PHONE};
use crate::formats::{AWKWARD, awkward};
use crate::made_up::{MadeUp, arm, timing};
use crate::support::Scratch;

const STUDY: &str = "upstream ladder";

fn study() -> Scratch {
    Scratch::copy_of("outputs/study/first")
}

#[test]
fn the_studys_first_screen_has_one_answer_and_explains_its_words() {
    let scratch = study();
    let Some(mut page) = Browser::on_report(&scratch, STUDY, DESKTOP) else { return };
    assert_eq!(page.texts(".answer"), ["So far, script is the best choice."]);
    page.shows(
        "#how-sure",
        "Not sure Each set-up has to be shown by itself. In normalize on 16 items, script passed 3 of 3, so its true pass rate could be as low as 43%",
    );
    page.shows(
        "#reasons",
        "doc-only grew slow as the inputs grew, and then failed. On 512 items it took 13 to 20 times as long as script. \
         On 2048 items it passed 0 of 6, and script 6 of 6.",
    );
    let first_screen = page.get(&format!(
        "all('main :is(p, li, h1, h2, dl div)').filter((one) => box(one).bottom < {HEIGHT}).map((one) => one.innerText).join(' ')"
    ));
    let first_screen = first_screen.as_str().unwrap();
    assert!(first_screen.contains("doc-only") && first_screen.contains("prose alone, with no code"), "{first_screen}");
    assert!(
        !["prompting", "batch", "Not enough evidence"].iter().any(|word| first_screen.contains(word)),
        "{first_screen}"
    );
    page.click(".bar a", "Tables");
    page.click("summary", "What its words mean");
    page.shows("[id='tables/rates'] .terms", "forced if the agent was told to use the skill");
}

#[test]
fn the_main_chart_has_values_and_intervals_that_nothing_hides() {
    let scratch = study();
    let Some(mut page) = Browser::on_report(&scratch, STUDY, DESKTOP) else { return };
    assert_eq!(page.texts("#answer .panel h2"), ["normalize, told to use the skill, 1 case at a time"]);
    assert_eq!(page.texts("#answer figcaption"), ["Passed", "Time, in seconds"]);
    page.shows("#answer a.line", "doc-only 0 of 3 0-57%");
    page.shows("#answer a.line", "doc-only 175.9 range 174.2 to 178.2");
    assert_eq!(page.get("find('a.line', '0 of 3').title"), "doc-only: 0 of 3 (0-57%). Choose it to see the trials.");
    // The dot is where the value is, and the line is as long as the interval.
    let drawn = "const [track, span, dot] = ['.track', '.span', '.dot'].map((part) => box(find('a.line', '0 of 3').querySelector(part)));
        [Math.round(dot.x + dot.width / 2 - track.x), Math.round(100 * span.width / track.width)]";
    assert_eq!(page.get(drawn), json!([0, 56]));

    page.click(".bar a", "Charts");
    page.shows("a.line", "doc-only 21.2 19.0 to 31.1");
    for width in [DESKTOP, PHONE] {
        page.resize(width);
        let parts = "all('.chart :is(.dot, .label, .value, figcaption, .axis .track span)').map(box)";
        let hidden = format!(
            "const parts = {parts}; parts.filter((a, at) => parts.slice(0, at).some((b) => overlap(a, b))).length"
        );
        assert_eq!(page.get(&hidden), 0, "at {width}");
    }
}

#[test]
fn the_time_of_one_trial_that_gave_up_is_not_drawn_as_the_cost_of_the_work() {
    let mut run = MadeUp::default();
    for row in run.cell(&arm(Variant::DOC_ONLY, Some(16)), 3, 3) {
        row.timing = timing(10.0);
    }
    run.cell(&arm(Variant::DOC_ONLY, Some(512)), 3, 3)[0].timing = timing(7.0);
    for row in run.cell(&arm(Variant::DOC_ONLY, Some(4096)), 0, 3) {
        row.timing = timing(3.0);
    }
    let scratch = run.saved();
    let Some(mut page) = Browser::on_report(&scratch, "run", DESKTOP) else { return };
    assert_eq!(page.texts("a.line:has(.hollow) b"), ["7.0", "3.0"]);
    page.shows(".chart .note", "A hollow mark is not the cost of the work");
}

#[test]
fn every_figure_leads_to_its_own_trials_in_one_list_that_can_be_filtered() {
    let scratch = study();
    let Some(mut page) = Browser::on_report(&scratch, STUDY, DESKTOP) else { return };
    page.click("a.line", "0 of 3");
    assert_eq!(page.text("#found"), "3 of 168 trials.");
    assert_eq!(page.texts("#list .result"), ["✗ failed"; 3]);

    // Each count in these tables is the number of trials or answers that its link finds.
    for table in ["failures", "causes", "endings"] {
        page.open(&format!("report.html#tables/{table}"));
        let links = page.get("all('td a').map((one) => [one.innerText, one.getAttribute('href')])");
        assert!(links.as_array().unwrap().len() > 1, "{table}");
        for link in links.as_array().unwrap() {
            page.get(&format!("go({})", link[1]));
            assert_eq!(page.text("#found").split(' ').next(), link[0].as_str(), "{link}");
        }
    }

    page.click(".filters a", "Clear");
    page.choose("result", "✗ failed");
    assert_eq!(page.text("#found"), "6 of 168 trials.");
    page.choose("cause", "no-answer");
    assert_eq!(page.text("#found"), "3 of 168 trials.");
    page.choose("arm", "script, everywhere");
    assert_eq!(page.text("#found"), "0 of 168 trials.");
    page.click(".filters a", "Clear");
    let case = page.texts("#list td:nth-child(4)").remove(0);
    page.choose("case", &case);
    assert_eq!(page.texts("#list .result"), ["✗ failed", "✓ passed"]);
}

#[test]
fn back_forward_and_reload_show_what_the_address_says() {
    let mut run = MadeUp::default();
    for (agent, passed) in [("first", 5), ("second", 1)] {
        run.cell(&Arm { agent: Some(agent.into()), ..arm(Variant::SCRIPT, None) }, passed, 5);
    }
    let scratch = run.saved();
    let Some(mut page) = Browser::on_report(&scratch, "run", DESKTOP) else { return };
    let view = |page: &mut Browser| (page.hash(), page.text("main"), page.get("all('select').map((one) => one.value)"));
    let mut views = vec![view(&mut page)];
    page.click(".bar a", "Trials");
    views.push(view(&mut page));
    for agent in ["script, first", "script, second"] {
        page.choose("arm", agent);
        assert_eq!(page.texts("#list td:nth-child(3)"), vec![format!("{agent}, toposort"); 5]);
        views.push(view(&mut page));
    }
    for (selector, text) in [("#list a", "t6"), ("main a", "c0-1"), (".bar a", "Tables"), (".contents a", "Failures")] {
        page.click(selector, text);
        views.push(view(&mut page));
    }

    for expected in views.iter().rev().skip(1) {
        page.travel(-1);
        assert_eq!(&view(&mut page), expected);
    }
    for expected in &views[1..] {
        page.travel(1);
        assert_eq!(&view(&mut page), expected);
        page.reload();
        assert_eq!(&view(&mut page), expected);
    }
    for expected in &views {
        page.open(&format!("report.html{}", expected.0));
        assert_eq!(&view(&mut page), expected);
    }
    for mistyped in ["#trial/t99", "#case/%zz", "#constructor", "#picture/7"] {
        page.open(&format!("report.html{mistyped}"));
        assert_eq!(page.text("h1"), "This report has no such page");
    }
}

#[test]
fn a_trial_keeps_the_readers_place_and_shows_both_sides_of_a_diff() {
    let scratch = study();
    let Some(mut page) = Browser::on_report(&scratch, STUDY, DESKTOP) else { return };
    page.click(".bar a", "Trials");
    let trial = page.texts("#list td:first-child").remove(40);
    page.click("#list a", &trial);
    assert_eq!((page.hash(), page.get("scrollY")), (format!("#trial/{trial}"), json!(0)));
    assert_eq!(page.get("all('#list').length"), 0);
    page.get("scrollTo(0, 1e6)");
    assert_eq!(page.get("scrollY > 0 && box(find('#close')).top >= 0"), true);
    page.click("#close", "Close");
    page.wait_for("location.hash === '#trials'");
    assert_eq!(page.get("document.activeElement.innerText"), trial);
    assert_eq!(page.get("scrollY > 500 && box(document.activeElement).bottom <= innerHeight + 1"), true);

    // This answer lacks over 2,000 records, which would fill any number of lines.
    page.open("report.html#trial/t94e632e0");
    page.shows(".diff .expected", r#"- {"id":"100","title":"Document API","status":"done"},"#);
    page.shows(".diff .answered", r#"+ {"id":"98","title":"Draft invoice","status":"done","owner":"Web"}]"#);
    page.shows(".diff", "(not shown: 2013 more with -, and 0 more with +)");
}

#[test]
fn a_keyboard_reaches_every_trial_in_few_stops() {
    let scratch = study();
    let Some(mut page) = Browser::on_report(&scratch, STUDY, DESKTOP) else { return };
    for view in ["answer", "charts", "cases", "trials", "tables"] {
        page.open(&format!("report.html#{view}"));
        let stops = page.get("all('a, select, summary, button, [tabindex]').filter((one) => one.tabIndex >= 0).length");
        assert!(stops.as_u64().unwrap() <= 14, "{stops} stops in {view}");
    }

    page.open("report.html#trials");
    let trials = page.texts("#list td:first-child");
    // The four filters and the link that clears them come before the list.
    for key in ["Tab", "Tab", "Tab", "Tab", "Tab", "Tab", "ArrowDown", "ArrowDown", "Enter"] {
        page.press(key);
    }
    assert_eq!(page.hash(), format!("#trial/{}", trials[2]));
    page.press("Escape");
    page.wait_for("location.hash === '#trials'");
    page.press("ArrowDown");
    assert_eq!(page.get("document.activeElement.innerText"), trials[3]);
    page.press("Tab");
    assert_eq!(page.get("document.activeElement.innerText"), "Next");
}

#[test]
fn every_view_fits_a_phone_in_the_dark() {
    let scratch = study();
    let Some(mut page) = Browser::on_report(&scratch, STUDY, PHONE) else { return };
    assert_eq!(page.get("getComputedStyle(document.body).backgroundColor"), "rgb(255, 255, 255)");
    page.call(
        "Emulation.setEmulatedMedia",
        json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] }),
    );
    assert_eq!(page.get("getComputedStyle(document.body).backgroundColor"), "rgb(20, 23, 28)");
    assert_eq!(page.get(&format!("box(find('#how-sure')).bottom < {HEIGHT}")), true);
    page.fits_the_screen();
    page.click(".bar a", "Tables");
    for table in page.texts("#tables .contents a") {
        page.click("#tables .contents a", &table);
        page.fits_the_screen();
    }
    for (selector, text) in
        [(".bar a", "Charts"), (".bar a", "Cases"), ("#grid a", ""), (".bar a", "Trials"), ("#list a", "")]
    {
        page.click(selector, text);
        page.fits_the_screen();
    }
}

#[test]
fn ten_thousand_trials_are_all_listed_and_the_page_says_what_it_left_out() {
    let run = MadeUp::ladder(286);
    let scratch = run.saved();
    for trial in &run.trials {
        scratch.write(&format!("run/trials/{}/files/answer.json", trial.id), format!("[{:?}]", "x".repeat(3000)));
    }
    let Some(mut page) = Browser::on_report(&scratch, "run", PHONE) else { return };
    assert!(scratch.read("report.html").len() < 20 << 20);
    page.shows(".answer", "Ship doc-only up to size 16");
    page.shows(".left-out", "For size, this page leaves out the work, scores and transcripts of");

    page.click(".bar a", "Trials");
    assert_eq!((page.text("#found"), page.texts("#list tbody tr").len()), ("10,010 of 10,010 trials.".into(), 50));
    page.click("#list a", "");
    page.shows(".diff .answered", "xxx");
    page.open("report.html#trials?arm=10&page=999");
    page.click("#list tr:last-child a", "");
    page.shows(".notice", "For size, this page leaves out the rest of this trial");
    page.click(".bar a", "Cases");
    page.shows(".pager", "Page 1 of 29");
    assert!(page.get("document.querySelectorAll('*').length").as_u64().unwrap() < 15_000);
}

#[test]
fn a_runs_text_stays_text_in_every_view() {
    let scratch = awkward();
    let call =
        json!({"tool_call_id": "c", "function_name": "bash", "arguments": {"command": "echo \"a\" >b\n\tcat b"}});
    let step = json!({"step_id": 1, "source": "agent", "message": format!("said {AWKWARD}"), "tool_calls": [call],
        "observation": {"results": [{"content": [{"type": "text", "text": "the output"}]}]}});
    let trajectory = json!({"agent": {"name": "a", "version": "1"}, "steps": [step]});
    scratch.write("run/trials/t1/trajectory.json", trajectory.to_string());
    scratch.write("run/trials/t1/files/answer.json", r#"["<img src=y>"]"#);
    let Some(mut page) = Browser::on_report(&scratch, "run", PHONE) else { return };
    for (selector, text) in
        [("h1", ""), (".bar a", "Cases"), ("#grid a", "=1+1"), (".bar a", "Trials"), ("#list a", "t1")]
    {
        page.click(selector, text);
        page.shows("main", "</script><img src=x");
        assert_eq!(page.get("document.querySelectorAll('img').length"), 0);
        page.fits_the_screen();
    }
    page.shows(".diff", r#"+ ["<img src=y>"]"#);
    page.shows("#transcript", "said =1+1");
    page.shows("#transcript .output", "the output");
    assert_eq!(page.get("find('.command pre').textContent"), "echo \"a\" >b\n\tcat b");
    page.shows(".facts", "self-reported");
}

#[test]
fn a_transcript_that_is_a_link_or_too_large_is_not_shown() {
    let scratch = awkward();
    let step = json!({"step_id": 1, "source": "agent", "message": "words from elsewhere"});
    let trajectory = json!({"agent": {"name": "a", "version": "1"}, "steps": [step]});
    let own = "run/trials/t1/trajectory.json";
    let page = || scratch.run("report run --format html").stdout;
    scratch.write(own, trajectory.to_string());
    assert!(page().contains("words from elsewhere"));

    std::fs::rename(scratch.path(own), scratch.path("elsewhere.json")).unwrap();
    std::os::unix::fs::symlink(scratch.path("elsewhere.json"), scratch.path(own)).unwrap();
    assert!(!page().contains("words from elsewhere"));
    assert!(page().contains("RUN/trials/t1/trajectory.json is a symbolic link"));

    std::fs::remove_file(scratch.path(own)).unwrap();
    std::fs::File::create(scratch.path(own)).unwrap().set_len((64 << 20) + 1).unwrap();
    assert!(page().contains("over the limit of 67108864"));
}
