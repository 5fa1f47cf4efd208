//! The written forms of a report.

use skillgauge::Grade::{Exact, Wrong};
use skillgauge::internal::experiment::arm::Arm;
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::grading::comparison::AnswerComparison;
use skillgauge::internal::record::{CaseResult, Ending, Limit};
use skillgauge::internal::report::Format;

use crate::made_up::{MadeUp, arm};
use crate::support::{Ran, Scratch, tool};

/// Text that each format would act on, if it were let.
pub const AWKWARD: &str = "=1+1,\"|</script><img src=x onerror=document.title=1>[a](b)&amp;\u{1b}[2J\n\u{FFFF}";

/// A pass, a failure, a fault and a pending trial, with awkward text wherever it can be.
pub fn awkward() -> Scratch {
    let mut run = MadeUp::default();
    let arm = Arm { agent: Some(AWKWARD.into()), ..arm(Variant::SCRIPT, None) };
    run.trial(&arm, &[(0, Exact)]);
    let failed = run.trial(&arm, &[(1, Wrong)]);
    let comparison = AnswerComparison { difference: Some(AWKWARD.into()), ..AnswerComparison::bare(Wrong) };
    failed.cases[0] = CaseResult { id: AWKWARD.into(), scores: vec![comparison.into_score()] };
    failed.ending = Ending::Limit(Limit::named(AWKWARD));
    failed.raw_reason = Some(AWKWARD.into());
    failed.other_models = vec![AWKWARD.into()];
    failed.self_reported = Some(AWKWARD.into());
    run.trials[1].cases[0] = AWKWARD.into();
    run.trial(&arm, &[(2, Wrong)]).ending = Ending::Fault(format!("a fault: {AWKWARD}"));
    run.trial(&arm, &[(3, Wrong)]);
    run.rows.pop();
    run.saved()
}

/// What Python prints for `code`, given the awkward run's report.
fn read_back(format: Format, code: &str) -> Option<Ran> {
    let scratch = awkward();
    let report = scratch.run(&format!("report run --format {format}")).exits(3).stdout;
    Some(Ran::of(scratch.program(tool("python3")?).args(["-X", "utf8", "-c", code]).write_stdin(report)).exits(0))
}

#[test]
fn no_format_holds_a_control_character_or_markup_from_a_run() {
    let scratch = awkward();
    for format in Format::ALL {
        let report = scratch.run(&format!("report run --format {format}")).exits(3).stdout;
        assert!(report.contains("=1+1") && !report.contains('\u{1b}'), "{format}");
        assert!(!(matches!(format, Format::Html | Format::Junit) && report.contains("<img")), "{format}");
    }
    scratch
        .run("report run --format markdown")
        .says(r#"| =1+1,"\|\</script\>\<img src=x onerror=document.title=1\>\[a\](b)\&amp;"#);
}

#[test]
fn csv_reads_back_without_a_formula() {
    let code = "import csv, sys\n[row] = csv.DictReader(sys.stdin)\n\
                print(row['agent'][:8], row['passed'], row['total'], row['low'], repr(row['tokens_median']))";
    if let Some(ran) = read_back(Format::Csv, code) {
        ran.says("'=1+1,\"| 1 2 0.094531 ''");
    }
}

#[test]
fn junit_keeps_failures_apart_from_errors() {
    let code = "import sys, xml.etree.ElementTree as tree\nroot = tree.parse(sys.stdin).getroot()\n\
                print(*(root.get(key) for key in ['tests', 'failures', 'errors', 'skipped']))\n\
                print([[child.tag for child in case] for case in root.iter('testcase')])\n\
                print(root.find('.//failure').get('message'))";
    if let Some(ran) = read_back(Format::Junit, code) {
        ran.says("4 1 1 1 [[], ['failure'], ['error'], ['skipped']] wrong; limit: =1+1,\"|</script>");
    }
}

#[test]
fn junit_gives_each_reason_in_its_elements_text_too() {
    let code = "import sys, xml.etree.ElementTree as tree\n\
                for case in tree.parse(sys.stdin).iter('testcase'):\n    \
                for problem in case: print(problem.tag, 'says', problem.text)";
    if let Some(ran) = read_back(Format::Junit, code) {
        ran.says("failure says wrong; limit: =1+1,\"|</script>")
            .says("error says the harness failed, so the trial is not scored: a fault")
            .says("skipped says pending");
    }
}

#[test]
fn junit_escapes_quotes_of_both_kinds_and_leaves_spaces() {
    let mut run = MadeUp::default();
    run.trial(&arm(Variant::SCRIPT, None), &[(0, Wrong)]).ending = Ending::Limit(Limit::named("<a> & 'b' \"c\""));
    let failure = r#"<failure message="wrong; limit: &lt;a&gt; &amp; &apos;b&apos; &quot;c&quot;">"#;
    run.saved().run("report run --format junit").exits(0).says(failure);
}

#[test]
fn a_report_does_not_depend_on_where_or_when_its_run_was_made() {
    let run = MadeUp::ladder(3);
    let elsewhere = Scratch::new();
    let scratch = run.saved();
    run.save(&elsewhere, "moved");
    for format in Format::ALL {
        elsewhere.run(&format!("report {} --format {format} --out out", elsewhere.path("moved").display())).exits(0);
        assert!(scratch.run(&format!("report run --format {format}")).stdout == elsewhere.read("out"), "{format}");
    }
}

#[test]
fn a_run_with_nothing_scored_has_a_report() {
    let scratch = MadeUp { rows: Vec::new(), ..MadeUp::ladder(1) }.saved();
    for format in Format::ALL {
        scratch.run(&format!("report run --format {format}")).exits(3);
    }
    scratch.run("report run").says("No trial has been scored yet");
}

#[test]
fn bad_input_is_refused_with_a_remedy() {
    let scratch = awkward();
    scratch.run("report run --min-pass 80").exits(2).says("such as 0.9");
    scratch.run("report run --margin nan").exits(2).says("such as 0.1");
    scratch.run("report run --out no/such/file").exits(2).says("cannot write no/such/file");
    scratch.write("run/cases.jsonl", "");
    scratch.run("report run").exits(2).says("cases.jsonl has changed");
}
