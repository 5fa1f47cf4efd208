//! Rendering, with the real poppler, LibreOffice and Chromium.

use serde_json::{Value, json};

use crate::harness::{Harness, bash};
use crate::server::{Request, done};
use crate::signs::{judge, report, skill, warning};
use crate::support::{Ran, Scratch, files_under, project, tool};

const SUITE: &str = "modes = ['skill']\n[[case]]\nprompt = 'Make them.'\nassertions = ['The total is right.']\n";

/// An agent that runs `make`, and a judge that gives this verdict on this evidence.
fn harness(scratch: Scratch, make: &'static str, verdict: bool, evidence: Value) -> Option<Harness> {
    for program in ["chromium", "soffice", "pdftoppm"] {
        tool(program)?;
    }
    let answer = json!({ "answers": [{ "id": "q1", "verdict": verdict, "reason": "So.", "evidence": evidence }] });
    Some(Harness::in_scratch(scratch, move |request: &Request| match request.text.contains("verdict.json") {
        _ if !request.results.is_empty() => done(),
        true => bash(&format!("echo '{answer}' > verdict.json; cat answer/contents.json")),
        false => bash(make),
    }))
}

fn index_file(harness: &Harness) -> String {
    format!("run/trials/{}/rendered/index.json", harness.only_row()["trial"].as_str().unwrap())
}

fn labels(rendering: &Value) -> Vec<&str> {
    rendering["pictures"].as_array().unwrap().iter().map(|picture| picture["label"].as_str().unwrap()).collect()
}

const MAKE_ALL: &str = r#"
mkdir -p /tmp/from site; cd /tmp/from
printf 'item,cost\nflour,1200.5\nsalt,34\ntotal,=SUM(B2:B3)\n' > book.csv; echo 'Dear baker' > letter.txt; echo 'A notice' > notice.txt
slide() { echo "<draw:page><draw:frame svg:width='9cm' svg:height='2cm'><draw:text-box><text:p>$1</text:p></draw:text-box></draw:frame></draw:page>"; }
spaces=; for name in office:office draw:drawing text:text svg:svg-compatible; do spaces+=" xmlns:${name%:*}='urn:oasis:names:tc:opendocument:xmlns:${name#*:}:1.0'"; done
echo "<?xml version='1.0'?><office:document $spaces office:mimetype=\"application/vnd.oasis.opendocument.presentation\"><office:body><office:presentation>$(slide One; slide Two)</office:presentation></office:body></office:document>" > deck.fodp
cd - ; for pair in xlsx:book.csv docx:letter.txt pdf:notice.txt pptx:deck.fodp; do soffice --headless --convert-to ${pair%:*} /tmp/from/${pair#*:}; done
echo '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 20"><text y="9">Logo</text></svg>' > logo.svg
echo 'document.body.append("From a module")' > site/app.js
echo '<meta name="viewport" content="width=device-width"><body><script type="module" src="/app.js"></script><img src="gone.png">
  <link rel="stylesheet" href="https://cdn.example/a.css"><div style="width: 900px; height: 2000px"></div>' > site/index.html
"#;

#[test]
fn every_kind_becomes_pictures_and_text_and_a_judge_can_quote_a_cell() {
    let evidence = json!([{ "file": "answer/files/book.xlsx", "quote": "total | 1234.5" }, { "file": "answer/rendered/deck.pptx/slide-2.png" }]);
    let Some(harness) = harness(skill(SUITE), MAKE_ALL, true, evidence) else { return };
    harness.run_suite("sign-writer", "--trials 1").exits(0).says("Rendering");
    let made = &harness.scratch.json(&index_file(&harness))["made"];
    for (name, pictures, text) in [
        ("book.xlsx", &["page 1"][..], "formula in B4: =SUM(B2:B3)"),
        ("letter.docx", &["page 1"], "Dear baker"),
        ("notice.pdf", &["page 1"], "A notice"),
        ("deck.pptx", &["slide 1", "slide 2"], "Two"),
        ("logo.svg", &["picture"], "Logo"),
        ("site/index.html", &["desktop 1", "desktop 2", "phone"], "From a module"),
    ] {
        assert_eq!(labels(&made[name]), pictures, "{name}: {made}");
        assert!(made[name]["text"].as_str().unwrap().contains(text), "{}", made[name]);
    }
    let notes = made["site/index.html"]["notes"].to_string();
    for text in ["On a phone that is 390 pixels wide, the page is 908", "not there: site/gone.png", "from cdn.example"]
    {
        assert!(notes.contains(text), "{notes}");
    }

    assert!(!judge(&harness, "").exits(0).stderr.contains("Rendering"));
    let finding = &report(&harness.scratch)["judged"]["judgments"][0]["findings"][0];
    assert_eq!(
        json!([finding["verdict"], finding["rejected"], finding["evidence"][0]["quote"]]),
        json!([true, [], "total | 1234.5"])
    );
    assert!(harness.results()[0].contains("answer/rendered/site/index.html/phone.png"));
}

#[test]
fn a_sound_page_is_shown_as_a_browser_would_show_it() {
    let make = r#"
        printf '<meta charset="iso-8859-1">Caf\xe9' > latin.html; echo 'Café' > plain.html
        echo '<script>setTimeout(() => location = "plain.html", 200)</script>' > moved.html
        sed s/200/900/ moved.html > late.html
        echo '<!doctype html><body style="margin: 0; height: 100vh; overflow: hidden"><main style="height: 100%; overflow: auto">
          <div style="height: 3000px"></div>Café' > app.html
        printf '<?xml version="1.0" encoding="ISO-8859-1"?><svg xmlns="http://www.w3.org/2000/svg" width="90" height="40">
          <text><tspan>Caf\xe9</tspan><tspan>20</tspan></text></svg>' > latin.svg"#;
    let Some(harness) = harness(skill(SUITE), make, true, json!([])) else { return };
    harness.run_suite("sign-writer", "--trials 1").exits(0);
    let made = &harness.scratch.json(&index_file(&harness))["made"];
    for page in ["latin.html", "plain.html", "moved.html", "late.html", "app.html"] {
        assert_eq!(made[page]["text"], "Café", "{page} in {made}");
    }
    assert_eq!(made["latin.svg"]["text"], "Café 20");
    assert_eq!(labels(&made["app.html"])[..2], ["desktop 1", "desktop 2"]);
}

#[test]
fn a_broken_file_is_named_and_counts_against_the_agent() {
    // The agent's own `json.py` and `python3` must have no part in the rendering.
    let make = "echo text | tee a.pdf b.pptx c.png d.svg; python3 -m zipfile -c e.docx a.pdf; echo 'exit(1)' > json.py\n\
        cd /tmp; mkdir xl; echo '<sheet>R&D</sheet>' > xl/sheet.xml; python3 -m zipfile -c $OLDPWD/f.xlsx xl";
    let Some(harness) = harness(skill(SUITE), make, false, json!([{ "file": "answer/files/a.pdf" }])) else { return };
    harness.run_suite("sign-writer", "--trials 1").exits(0);
    let rendered = harness.scratch.run("render run").exits(0);
    let named = [
        "a.pdf cannot be opened as a PDF",
        "b.pptx is not a .pptx",
        "c.png is not a whole image",
        "d.svg cannot be drawn",
        "e.docx is not a .docx file",
        "f.xlsx has damaged XML in xl/sheet.xml",
    ];
    named.into_iter().fold(rendered, Ran::says);

    judge(&harness, "").exits(0);
    assert!(harness.results()[0].contains("\"broken\": \"It is not a whole image.\""));
    assert_eq!(report(&harness.scratch)["judged"]["scores"][0]["mean"], 0.0);
    assert!(warning(&harness.scratch, "broken-files").unwrap().contains("6 files"));
}

#[test]
fn a_missing_renderer_is_named_and_costs_the_agent_nothing() {
    let make = "echo 'a,b' > /tmp/book.csv; soffice --headless --convert-to xlsx /tmp/book.csv";
    let Some(harness) = harness(skill(SUITE), make, false, json!([{ "file": "answer/files/book.xlsx" }])) else {
        return;
    };
    harness.run_suite("sign-writer", "--trials 1").exits(0);
    let scratch = &harness.scratch;
    std::fs::remove_file(scratch.path(&index_file(&harness))).unwrap();

    // A virtual environment's programs come first in the sandbox. This one opens no file, as LibreOffice without Calc.
    Ran::of(scratch.program("python3").args(["-m", "venv", "--without-pip", "lacking"])).exits(0);
    Ran::of(scratch.program("ln").args(["-s", "/bin/true", "lacking/bin/soffice"])).exits(0);
    let lacking = |line: &str| {
        Ran::of(scratch.command(line).env("PATH", format!("{}:/usr/bin:/bin", scratch.path("lacking/bin").display())))
    };
    lacking("render run").exits(3).says("LibreOffice Calc is not installed, or does not work");
    lacking(&format!("judge run --agent openai:judge --base-url {}", harness.server.url)).exits(0);
    let verdict = || report(scratch)["judged"]["judgments"][0]["findings"][0]["verdict"].take();
    assert_eq!(verdict(), "cannot-tell");
    assert!(warning(scratch, "not-rendered").unwrap().contains("LibreOffice Calc"));
    assert_eq!(warning(scratch, "broken-files"), None);

    judge(&harness, "").exits(0).says("Rendering");
    assert_eq!((verdict(), warning(scratch, "not-rendered")), (json!(false), None));
}

#[test]
fn a_judge_can_quote_a_document_that_the_agent_was_given() {
    let scratch = skill(&format!("{SUITE}files = ['prices.xlsx']\n"));
    scratch.write("prices.csv", "flour,1200.5\n");
    let evidence =
        json!([{ "file": "task/files/prices.xlsx", "quote": "flour | 1200.5" }, { "file": "answer/reply.txt" }]);
    let Some(harness) = harness(scratch, "true", true, evidence) else { return };
    let mut convert = harness.scratch.program("soffice");
    convert
        .env("HOME", harness.scratch.path("home"))
        .args("--headless --convert-to xlsx --outdir sign-writer/evals prices.csv".split(' '));
    Ran::of(&mut convert).exits(0);
    harness.run_suite("sign-writer", "--trials 1").exits(0);
    judge(&harness, "").exits(0);
    assert_eq!(report(&harness.scratch)["judged"]["judgments"][0]["findings"][0]["rejected"], json!([]));
}

#[test]
fn each_category_has_a_rubric_and_an_example_with_two_tasks() {
    for (category, questions) in [("charts", 4), ("posters", 3), ("slides", 4), ("reports", 5), ("websites", 7)] {
        let example = project(&format!("examples/artifacts/{category}"));
        assert_eq!(files_under(&example).len(), 2);
        let suite = skillgauge::internal::load::LoadedSuite::read(example.to_str().unwrap()).unwrap();
        let planned = suite.cases(None).unwrap().plan(&suite.settings).unwrap();
        let sizes: Vec<_> = planned.cases.all().map(|case| case.criteria().unwrap().rubric.len()).collect();
        assert_eq!((sizes, suite.settings.model_written), (vec![questions; 2], true), "{category}");
    }
    let scratch = skill("[[case]]\nprompt = 'Make it.'\nrubric = [{ built_in = 'slide' }]\n");
    scratch.run("dispatch sign-writer --out run").exits(2).says("suite.toml:3").says("slides");
}
