//! The HTML report of an author's skill, in a real browser.

use serde_json::json;

use crate::browser::{Browser, DESKTOP, PHONE};
use crate::harness::Harness;
use crate::server::{Reply, call};
use crate::signs;
use crate::support::Scratch;

#[test]
fn a_reader_goes_from_the_answer_to_the_work_and_the_verdicts_on_it() {
    let Some(harness) = signs::judged(2, "--pairwise") else { return };
    let Some(mut page) = Browser::on_report(&harness.scratch, "run", DESKTOP) else { return };
    opens_on_the_answer(&mut page);
    leads_from_a_count_to_the_trials_that_it_counted(&mut page);
    shows_the_arms_side_by_side(&mut page);
    shows_failed_assertions_beside_what_they_cite(&mut page);
    shows_an_agents_page_only_as_pictures_and_text(&mut page);

    page.resize(PHONE);
    for view in ["answer", "charts", "cases", "case/bakery", "trials", "tables/grid", "tables/preferences"] {
        page.open(&format!("report.html#{view}"));
        page.fits_the_screen();
    }
}

fn opens_on_the_answer(page: &mut Browser) {
    assert_eq!(page.text("h1"), "Does the skill “sign-writer” help?");
    assert_eq!(page.text(".answer"), "It is not yet known whether the skill helps.");
    page.shows("#how-sure", "Not sure The difference was +58 points");
    page.shows("#how-sure", "A model gave the scores");
    assert_eq!(page.texts("#answer .chart:first-child a.line"), ["skill 100% 2 trials", "no skill 42% 2 trials"]);
    page.click("#answer a", "See the 2 that failed, all without the skill");
    assert_eq!(page.texts("#list td:nth-child(7)"), ["failed: It gives the hours.; failed: looks"; 2]);
}

fn leads_from_a_count_to_the_trials_that_it_counted(page: &mut Browser) {
    for (table, heading, case) in [
        ("preferences", "better", "bakery"),
        ("preferences", "tied", "chat"),
        ("discovery", "false activation", "sums"),
    ] {
        page.open(&format!("report.html#tables/{table}"));
        page.click(&format!("td[data-heading='{heading}'] a"), "");
        assert_eq!(page.texts("#list td:nth-child(4)"), [case; 2], "{heading}");
    }
}

fn shows_the_arms_side_by_side(page: &mut Browser) {
    page.click(".bar a", "Cases");
    assert_eq!(
        page.texts("#grid tbody tr"),
        [
            "bakery ✓ 2 of 2 ✗ 0 of 2",
            "chat nothing to grade nothing to grade",
            "sums should not load the skill ✓ 2 of 2"
        ]
    );
    for case in ["chat", "sums"] {
        page.click("#grid a", case);
        page.shows(".side", "Reply Words.");
        page.travel(-1);
    }

    page.click("#grid a", "bakery");
    let placed = "const [a, b] = all('.side').map(box); [a.top === b.top, a.right <= b.left]";
    assert_eq!(page.get(placed), json!([true, true]));
    page.shows("main", "openai:judge (scripted): skill is better");
    for (side, texts) in [
        ("first", ["It has the hours.", "7 to 3", "Score 100%"]),
        ("last", ["Here it is.", "to be decided", "✗ false"]),
    ] {
        let side = format!(".side:{side}-child");
        page.click(&format!("{side} summary"), "Show it");
        for text in texts.into_iter().chain(["sign.html", "> NOTES.md"]) {
            page.shows(&side, text);
        }
    }

    let shown = page.texts(".side .contents a:last-child");
    page.click(".side:last-child a", "2: ✗ failed");
    page.reload();
    let now = page.texts(".side .contents a:last-child");
    assert!(now[0] == shown[0] && now[1] != shown[1], "{now:?}");
}

fn shows_failed_assertions_beside_what_they_cite(page: &mut Browser) {
    page.click(".side:last-child a", "Open");
    let whole = page.text("main");
    assert!(!whole.contains("ungraded") && !whole.contains(".md.txt"), "{whole}");
    assert_eq!(page.texts(".score .result"), ["✗ false", "✗ 2 of 5", "✓ true"]);
    page.shows(".score.failed", "So <b>it</b> seems to me. NOTES.md Opening times: to be decided");
    assert_eq!(page.text(".score.failed mark"), "Opening times");
    page.shows(".score.failed .cited:has(img)", "sign.html, phone");
    let colours = "new Set(all('.score').map((one) => getComputedStyle(one).backgroundColor)).size";
    assert_eq!(page.get(colours), 2);
    assert_eq!(page.get("box(find('.score')).right <= box(find('.file')).left"), true);
    page.shows(".command", "echo \"Opening times: to be decided, in $PWD\" > NOTES.md");
}

fn shows_an_agents_page_only_as_pictures_and_text(page: &mut Browser) {
    assert_eq!(page.get("all('.file img').map((image) => image.naturalWidth)"), json!([1280, 390]));
    page.click(".file summary", "Its text");
    page.click(".file summary", "Its source");
    page.shows(".file pre", "Bakery Drawn by a script");
    page.shows(".file pre", "<script>top.document.title");
    assert_eq!(
        page.get("[document.title === 'ran', document.querySelectorAll('iframe, object, svg').length]"),
        json!([false, 0])
    );

    page.click(".file a:has(img)", "");
    assert_eq!(page.text("h1"), "sign.html, desktop");
    page.travel(-1);
    page.shows(".file pre", "<script>top.document.title");
}

#[test]
fn a_skill_that_helps_is_not_praised_without_what_speaks_against_it() {
    let tasks = (0..8).map(|number| {
        format!("[[case]]\nprompt = 'Tell me {number}.'\nassertions = [{{ type = 'contains', value = 'hours' }}]\n")
    });
    let others = "[[case]]\nprompt = 'Sign?'\nshould_trigger = true\n[[case]]\nprompt = 'Tell me a sum.'\nshould_trigger = false\n";
    let harness = Harness::in_scratch(signs::skill(&(tasks.collect::<String>() + others)), |request| {
        match (request.text.contains("Tell me") && request.text.contains("sign-writer"), request.results.len()) {
            (true, 0) => call("load_skill", json!({ "name": "sign-writer" })),
            (true, _) => Reply::Say("The hours.".into()),
            (false, _) => Reply::Say("No.".into()),
        }
    });
    harness.run_suite("sign-writer", "--trials 2").exits(0);
    let page = harness.scratch.run("report run --format html").without_tags();
    page.says("Yes, the skill helps, but it was loaded when it should not be and it was often not loaded when it should be. Sure");
}

#[test]
fn a_released_run_shows_its_checks() {
    let scratch = Scratch::copy_of("tests/samples/v1");
    let Some(mut page) = Browser::on_report(&scratch, "run-own", DESKTOP) else { return };
    page.open("report.html#trials?result=passed");
    let mut said = String::new();
    for trial in page.texts("#list td:first-child") {
        page.open(&format!("report.html#trial/{trial}"));
        page.get("all('details').forEach(openDisclosure)");
        said += &page.text(".score");
    }
    assert!(said.contains("A program: exit status 0"), "{said}");
}
