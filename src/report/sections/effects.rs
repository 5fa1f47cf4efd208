//! The tables that go with the answer to whether a skill helps.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Section;
use crate::experiment::arm::Library;
use crate::experiment::request::Role;
use crate::experiment::variant::Variant;
use crate::load::other_skills::LIBRARY_LABEL;
use crate::report::Report;
use crate::report::cost::Cost;
use crate::report::effect::Effect;
use crate::report::effect::grid::{GridRow, Marks, Remark};
use crate::report::effect::loads::LoadCount;
use crate::report::selection::{Narrowing, Selection};
use crate::report::stats::small_suite::Decision;
use crate::report::table::{Table, UNKNOWN, known, points, whole_percent};
use crate::util::text::{clip, count, single_spaced};

/// How much of the grid is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    /// What fits a terminal's screen or a comment.
    Short,
    Whole,
}

/// The rows of a short grid.
const MOST_ROWS: usize = 30;
/// The other skills that a short row names.
const MOST_RIVALS: usize = 3;

pub fn grid(report: &Report, length: Length) -> Section {
    let all_rows = report.effects.grid.rows.as_slice();
    let has_marks = all_rows.iter().flat_map(|row| row.arms.values()).any(|marks| marks.known + marks.unknown > 0);
    // Marks that were made without a dependency would read as a verdict.
    let lacks_dependency =
        !report.effects.list.is_empty() && report.effects.list.iter().all(|one| one.missing.is_some());
    let rows = if has_marks && !(lacks_dependency && length == Length::Short) { all_rows } else { &[] };
    let labels = report.effects.labels();
    let has_several_settings = rows.iter().any(|row| row.setting != rows[0].setting);
    let modes: BTreeSet<Variant> = rows.iter().flat_map(|row| row.arms.keys().copied()).collect();
    let mut columns = vec!["case", "assertion"];
    columns.extend(modes.iter().map(|mode| mode.name()));
    columns.push("");
    let mut table = Table::new(if has_several_settings { labels.header(columns) } else { columns });
    for mode in &modes {
        table.narrow(mode.name(), Narrowing::Mode(*mode));
    }
    let mut add = |first: &GridRow, case: &str, assertion: String, marks: &dyn Fn(Variant) -> Option<Marks>, remark| {
        let mut cells = vec![case.to_owned(), assertion];
        cells.extend(modes.iter().map(|&mode| known(marks(mode), marks_text)));
        cells.push(remark);
        let trials = Selection { case: Some(first.case.clone()), ..Selection::from(&first.setting) };
        table.row_of(trials, if has_several_settings { labels.row(&first.setting, cells) } else { cells });
    };

    let (case_length, text_length) = if length == Length::Short { (16, 44) } else { (60, 160) };
    let case_length = length_that_tells_cases_apart(rows, case_length);
    let cases: Vec<_> = rows.chunk_by(|a, b| a.case == b.case && a.setting == b.setting).collect();
    if length == Length::Whole || rows.len() <= MOST_ROWS {
        for row in rows {
            let text = clip(&single_spaced(&row.assertion), text_length);
            add(row, &clip(&row.case, case_length), text, &|mode| row.arms.get(&mode).copied(), remark(row));
        }
        let note = "Trials that passed, of those that could be told. A part score is a mean, and ? counts the rest.";
        return Section { id: "grid", title: "Cases and assertions", note, table };
    }

    for of_case in cases.iter().take(MOST_ROWS) {
        let idle = of_case.iter().filter(|row| row.remark == Some(Remark::TestsNothing)).count();
        let remark = if idle > 0 { format!("{idle} testing nothing") } else { String::new() };
        let case = clip(&of_case[0].case, text_length.max(case_length));
        add(&of_case[0], &case, count(of_case.len(), "assertion"), &|mode| sum(of_case, mode), remark);
    }
    let note = if cases.len() > MOST_ROWS {
        "These are only the first cases. `skillgauge report` has all, and each assertion."
    } else {
        "Marks that passed, over all of a case's assertions. `skillgauge report` has each."
    };
    Section { id: "grid", title: "Cases", note, table }
}

/// Ids such as `positive-trigger-1` may differ only at their ends.
fn length_that_tells_cases_apart(rows: &[GridRow], least: usize) -> usize {
    let names_at = |length| rows.iter().map(|row| clip(&row.case, length)).collect::<BTreeSet<_>>().len();
    let cases = names_at(usize::MAX);
    (least..).find(|&length| names_at(length) == cases).unwrap_or(least)
}

fn sum(rows: &[GridRow], mode: Variant) -> Option<Marks> {
    let scored = rows.iter().filter(|row| row.remark != Some(Remark::NeedsTheSkill));
    scored.filter_map(|row| row.arms.get(&mode).copied()).reduce(|sum, marks| Marks {
        score: sum.score + marks.score,
        known: sum.known + marks.known,
        unknown: sum.unknown + marks.unknown,
        has_part_scores: sum.has_part_scores || marks.has_part_scores,
    })
}

fn marks_text(marks: Marks) -> String {
    let mut parts = Vec::new();
    if marks.has_part_scores {
        parts.push(whole_percent(marks.score / marks.known as f64));
    } else if marks.known > 0 {
        parts.push(format!("{}/{}", marks.score, marks.known));
    }
    if marks.unknown > 0 {
        parts.push(format!("{}?", marks.unknown));
    }
    if parts.is_empty() { UNKNOWN.into() } else { parts.join(" ") }
}

fn remark(row: &GridRow) -> String {
    let mut remarks = Vec::from_iter(row.remark.map(|remark| match remark {
        Remark::TestsNothing => "tests nothing",
        Remark::NeverPasses => "never passes",
        Remark::NeedsTheSkill => "not scored: needs the skill",
        Remark::NotJudged => "not judged",
    }));
    if !row.blind {
        remarks.push("not blind");
    }
    remarks.join("; ")
}

/// A row for each skill of a library.
pub fn skills(report: &Report) -> Section {
    let effects = if report.is_of_a_library() { report.deciding_effects() } else { Vec::new() };
    let figures =
        ["points", "95% interval", "with", "without", "cases", "loaded", "loaded wrongly", "extra tokens", "the edit"];
    let mut table = Table::new(["skill", "answer"].into_iter().chain(figures));
    for of_arm in effects.chunk_by(|a, b| a.series == b.series) {
        let effect = of_arm[0];
        let edit = of_arm.iter().filter(|effect| effect.against.is_older_version());
        let edit = edit.min_by_key(|effect| effect.decision != Decision::Hurts);
        table.row_of(
            &effect.series.setting,
            [
                effect.subject.clone(),
                match effect.missing {
                    Some(_) => "lacks a dependency".into(),
                    None => effect.decision.words(1).trim_start_matches("is ").to_owned(),
                },
                known(effect.lift, points),
                known(effect.lift, |_| effect.interval_text()),
                known(effect.scores, |[own, _]| whole_percent(own)),
                known(effect.scores, |[_, other]| whole_percent(other)),
                effect.basis.cases.to_string(),
                load_text(effect.loads.when_wanted()),
                load_text(effect.loads.on_negatives),
                known(effect.extra[&Cost::Tokens], |extra| Cost::Tokens.show_change(extra)),
                known(edit, |edit| edit.decision.words(1).into()),
            ],
        );
        table.cell_of("with", Selection::from(&effect.series));
        table.cell_of("without", Selection { mode: Some(effect.against), ..Selection::from(&effect.series) });
        table.cell_of("loaded wrongly", Selection { role: Some(Role::Negative), ..Selection::from(&effect.series) });
    }
    if !effects.is_empty() {
        for name in unmeasured_rivals(report) {
            table.row([name.into(), "not measured".into()].into_iter().chain(figures.map(|_| UNKNOWN.into())));
        }
    }
    let note = if effects.iter().any(|effect| effect.judge.is_some()) {
        "The scores with each skill and without it, on its own cases. Those of a judge are model-labelled."
    } else {
        "The scores with each skill and without it, on its own cases."
    };
    Section { id: "skills", title: "Skills", note, table }
}

fn unmeasured_rivals<'a>(report: &'a Report) -> BTreeSet<&'a str> {
    let labels = report.data.runs.iter().flat_map(|run| run.manifest.hashes.skills.keys());
    let mut names: BTreeSet<_> = labels.filter_map(|label| label.strip_prefix(LIBRARY_LABEL)).collect();
    for definition in report.data.definitions.values().flatten() {
        names.remove(definition.skill_name.as_str());
    }
    names
}

fn load_text(LoadCount { loaded, total }: LoadCount) -> String {
    if total == 0 { UNKNOWN.into() } else { format!("{loaded}/{total}") }
}

/// Which skills were loaded on each one's requests.
pub fn rivals(report: &Report, length: Length) -> Section {
    let labels = report.effects.labels();
    let has_rivals =
        |effect: &&Effect| effect.against == Variant::NONE && effect.series.setting.library != Library::Alone;
    let mut table = Table::new(["requests of", "trials", "took them itself", "no skill took", "others took"]);
    for effect in report.deciding_effects().into_iter().filter(has_rivals) {
        let loads = &effect.loads;
        let mut others = Vec::from_iter(&loads.of_other_skills);
        others.sort_by_key(|(_, times)| Reverse(**times));
        let mut others: Vec<_> = others.iter().map(|(name, times)| format!("{} {times}", clip(name, 64))).collect();
        if length == Length::Short && others.len() > MOST_RIVALS {
            let rest = others.split_off(MOST_RIVALS);
            others.push(format!("{} more", rest.len()));
        }
        table.row_of(
            &effect.series,
            [
                labels.name(&effect.series.setting),
                loads.when_wanted().total.to_string(),
                loads.when_wanted().loaded.to_string(),
                loads.of_no_skill.to_string(),
                if others.is_empty() { "0".into() } else { others.join(", ") },
            ],
        );
    }
    let note = "Of the trials that had the skill and should have loaded it. A trial may load several.";
    Section { id: "rivals", title: "Which skill took whose requests", note, table }
}
