//! Judged scores as tables, and their evidence for the page.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Counts, Judged, Judgment};
use crate::grading::Measure;
use crate::grading::judgment::{Citation, Finding};
use crate::report::key::Labels;
use crate::report::sections::Section;
use crate::report::table::{Table, known, p_value, percent_interval, points, points_interval};
use crate::util::text::{clip, single_spaced, visible};

/// The bytes of evidence in one page.
const BUDGET: usize = 8 << 20;

fn measure_name(measure: &Measure) -> String {
    match measure {
        Measure::Rubric(name) => format!("{} (1-5)", clip(name, 40)),
        other => json!(other).as_str().unwrap_or_default().to_owned(),
    }
}

impl Counts {
    /// The counts whose columns are shown only if they are needed.
    fn exceptions(self) -> [usize; 7] {
        let Self { scored: _, produced_nothing, names_skill, unjudged, changed, no_transcript, pending, faults } = self;
        [produced_nothing, names_skill, unjudged, changed, no_transcript, pending, faults]
    }
}

/// Rounds outwards.
fn tenths([low, high]: [f64; 2]) -> [f64; 2] {
    [(low * 10.0).floor() / 10.0 + 0.0, (high * 10.0).ceil() / 10.0 + 0.0]
}

fn yes_or_no(fact: bool) -> String {
    if fact { "yes" } else { "no" }.into()
}

impl Judged {
    pub fn sections(&self, labels: &Labels) -> Vec<Section> {
        let all = [self.score_section(labels), self.difference_section(labels), self.trouble_section()];
        let shown = all.into_iter().filter(|section| !section.table.is_empty());
        shown.map(|section| Section { table: section.table.without_unknown_columns(), ..section }).collect()
    }

    fn score_section(&self, labels: &Labels) -> Section {
        let columns = ["judge", "question", "mode", "score", "95% interval", "blind", "cases", "trials"];
        let counts =
            ["produced nothing", "name the skill", "unjudged", "changed", "no transcript", "pending", "faults"];
        let mut table = Table::new(labels.header(columns.into_iter().chain(counts)));
        let is_used = |column: usize| self.scores.iter().any(|score| score.trials.exceptions()[column] > 0);
        for score in &self.scores {
            let is_rubric = matches!(score.measure, Measure::Rubric(_));
            let mean = |mean: f64| if is_rubric { format!("{mean:.2}") } else { format!("{:.0}%", mean * 100.0) };
            let interval = |ends| match is_rubric {
                true => tenths(ends).map(|end| format!("{end:.1}")).join("-"),
                false => percent_interval(ends),
            };
            let row = [
                score.judge.clone(),
                measure_name(&score.measure),
                score.arm.mode.to_string(),
                score.mean.map_or("unknown".into(), mean),
                known(score.interval, interval),
                yes_or_no(score.blind),
                score.cases.to_string(),
                score.trials.scored.to_string(),
            ];
            let counts = score.trials.exceptions().into_iter().enumerate();
            let counts =
                counts.map(|(column, count)| known(is_used(column).then_some(count), |count| count.to_string()));
            table.row(labels.row(&score.arm.setting, row.into_iter().chain(counts)));
        }
        let note = "A model's opinion, which is in no pass rate or verdict. A blind judge is not told the arm, though an \
                    answer may name the skill itself. Adherence cannot be blind, as a transcript shows the skill. \
                    A trial that produced nothing has the lowest score, and one with no score widens the interval.";
        Section { id: "judged", title: "Judged scores (model-labelled)", note, table }
    }

    fn difference_section(&self, labels: &Labels) -> Section {
        let columns = ["judge", "question", "mode", "against", "cases", "points", "95% interval", "adjusted p"];
        let mut table = Table::new(labels.header(columns.into_iter().chain(["blind", "finding"])));
        for pair in &self.differences {
            let [difference, interval] = match matches!(pair.measure, Measure::Rubric(_)) {
                true => [
                    format!("{:+.2}", pair.difference),
                    tenths(pair.interval).map(|end| format!("{end:+.1}")).join(" to "),
                ],
                false => [points(pair.difference), points_interval(pair.interval)],
            };
            let finding = match (pair.complete, pair.significant, pair.difference > 0.0) {
                (false, ..) => "incomplete",
                (_, false, _) => "not shown to differ",
                (.., true) => "judged better",
                (.., false) => "judged worse",
            };
            let row = [
                pair.judge.clone(),
                measure_name(&pair.measure),
                pair.arm.mode.to_string(),
                pair.against.level_of(pair.factor),
                pair.cases.to_string(),
                difference,
                interval,
                p_value(pair.p_adjusted),
                yes_or_no(pair.blind),
                finding.into(),
            ];
            table.row(labels.row(&pair.arm.setting, row));
        }
        let note = "Paired on shared cases, in percentage points or a rubric's own. The p-values are corrected for every \
                    row of this table, and the intervals are not.";
        Section { id: "judged-differences", title: "Judged differences (model-labelled)", note, table }
    }

    fn trouble_section(&self) -> Section {
        let mut counts: BTreeMap<(&str, &str), usize> = BTreeMap::new();
        counts.extend(self.faults.iter().map(|fault| ((&*fault.judge, &*fault.reason), fault.times)));
        for judgment in &self.judgments {
            for _ in judgment.findings.iter().flat_map(|finding| &finding.rejected) {
                *counts.entry((&judgment.judge, "a citation was not in its file, and was set aside")).or_default() += 1;
            }
        }
        let mut table = Table::new(["judge", "times", "problem"]);
        for ((judge, problem), count) in counts {
            table.row([judge.into(), count.to_string(), clip(problem, 160)]);
        }
        let note = "A judgment that met a fault is made again. The failed attempt is never scored.";
        Section { id: "judge-faults", title: "Faults of the judge", note, table }
    }

    /// As many judgments as fit a page, and how many did not.
    pub fn evidence(&self, labels: &Labels) -> Value {
        let text = |text: &str| visible(&clip(&single_spaced(text), 1000));
        let citation = |one: &Citation, remark: &str| match &one.quote {
            Some(quote) => format!("{remark}{}: “{}”", text(&one.file), text(quote)),
            None => format!("{remark}{} as a whole", text(&one.file)),
        };
        let finding = |finding: &Finding| {
            let rejected = finding.rejected.iter().map(|one| citation(one, "Not evidence, as it was not found. "));
            json!({
                "verdict": finding.verdict.as_str().map_or(finding.verdict.to_string(), Into::into),
                "question": text(&finding.question.text),
                "reason": text(&finding.reason),
                "citations": Vec::from_iter(finding.evidence.iter().map(|one| citation(one, "")).chain(rejected)),
            })
        };
        let judgment = |Judgment { judge, trial, case, arm, findings }: &Judgment| {
            let is_adherence = findings.iter().any(|one| one.question.measure() == Measure::Adherence);
            let what = if is_adherence { ", adherence" } else { "" };
            let title = format!("{case}{what} · {}, {} · {trial} · by {judge}", labels.name(&arm.setting), arm.mode);
            json!({ "title": text(&title), "findings": Vec::from_iter(findings.iter().map(finding)) })
        };
        let mut spent = 0;
        let fits = |one: &Value| {
            spent += one.to_string().len();
            spent <= BUDGET
        };
        let shown: Vec<_> = self.judgments.iter().map(judgment).take_while(fits).collect();
        json!({ "left_out": self.judgments.len() - shown.len(), "shown": shown })
    }
}
