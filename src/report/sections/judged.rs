//! The tables of judged scores.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Section, comparisons};
use crate::grading::Measure;
use crate::report::judged::preference::{PairResult, Preference, pair_cause};
use crate::report::judged::{ArmScore, Counts, Judged};
use crate::report::labels::Labels;
use crate::report::measure::Scale;
use crate::report::selection::Selection;
use crate::report::table::{Table, known, percent_interval, shown_if, tenths, whole_percent};
use crate::util::text::clip;

/// A column of trials that were out of the ordinary. It is shown only if some arm has such a trial.
struct Exception {
    heading: &'static str,
    count: fn(&Counts) -> usize,
}

const EXCEPTIONS: [Exception; 8] = [
    Exception { heading: "produced nothing", count: |counts| counts.produced_nothing },
    Exception { heading: "cannot tell", count: |counts| counts.cannot_tell },
    Exception { heading: "name the skill", count: |counts| counts.names_skill },
    Exception { heading: "unjudged", count: |counts| counts.unjudged },
    Exception { heading: "changed", count: |counts| counts.changed },
    Exception { heading: "no transcript", count: |counts| counts.no_transcript },
    Exception { heading: "pending", count: |counts| counts.pending },
    Exception { heading: "faults", count: |counts| counts.faults },
];

/// `who` heads the column of those who gave the scores.
pub fn table_of_scores(scores: &[ArmScore], who: &str, labels: &Labels) -> Table {
    let mut exceptions = Vec::from(EXCEPTIONS);
    exceptions.retain(|exception| scores.iter().any(|score| (exception.count)(&score.trials) > 0));

    let mut columns = vec![who, "question", "mode", "score", "95% interval", "blind", "cases", "trials"];
    columns.extend(exceptions.iter().map(|exception| exception.heading));
    let mut table = Table::new(labels.header(columns));
    for score in scores {
        let mut row = vec![
            score.judge.clone(),
            measure_name(&score.measure),
            score.arm.mode.to_string(),
            mean_text(score),
            interval_text(score),
            yes_or_no(score.blind),
            score.cases.to_string(),
            score.trials.scored.to_string(),
        ];
        row.extend(exceptions.iter().map(|exception| (exception.count)(&score.trials).to_string()));
        table.row_of(&score.arm, labels.row(&score.arm.setting, row));
    }
    table
}

pub fn scores(judged: &Judged, labels: &Labels) -> Section {
    let table = table_of_scores(&judged.scores, "judge", labels);
    let note = "A model's opinion, which is in no pass rate. A blind judge is not told the arm, though an \
                answer may name the skill itself. A judge that reads a transcript, which shows the skill, is not \
                blind. A trial that produced nothing has the lowest score, and a missing score or a \"cannot tell\" \
                widens the interval.";
    Section { id: "judged", title: "Judged scores (model-labelled)", note, table }
}

pub fn differences(judged: &Judged, labels: &Labels) -> Section {
    let mut columns = vec!["judge", "question"];
    columns.extend(comparisons::COLUMNS);
    columns.extend(["blind", "finding", "but"]);
    let mut table = Table::new(labels.header(columns));
    for comparison in &judged.comparisons {
        let mut row = vec![known(comparison.judge.as_deref(), String::from), measure_name(&comparison.measure)];
        row.extend(comparisons::figures(comparison));
        row.extend([yes_or_no(judged.is_blind_to(comparison)), comparison.finding()]);
        row.push(known(comparison.caution(), String::from));
        table.row_of(&comparison.arm, labels.row(&comparison.arm.setting, row));
    }
    let note = "What holds of other cases like these. Paired on shared cases, in percentage points or a rubric's own. The p-values are corrected for every \
                row of this table, and the intervals are not.";
    Section { id: "judged-differences", title: "Judged differences (model-labelled)", note, table }
}

/// `who` heads the column of those who chose.
pub fn table_of_preferences(pairs: &[PairResult], who: &str, labels: &Labels) -> Table {
    let counts = ["better", "tied", "worse", "tied by order", "unknown"];
    let columns = [who, "mode", "against", "preferred", "95% interval", "cases"].into_iter().chain(counts);
    let mut table = Table::new(labels.header(columns));
    let preferences = Preference::all(pairs);
    let has_reversals = preferences.iter().any(|preference| preference.depend_on_order > 0);
    let has_unknown = preferences.iter().any(|preference| preference.unknown > 0);
    for preference in &preferences {
        let row = [
            preference.by.clone(),
            preference.arm.mode.to_string(),
            preference.against.to_string(),
            known(preference.share, whole_percent),
            percent_interval(preference.interval),
            preference.cases.to_string(),
            preference.better.to_string(),
            preference.tied.to_string(),
            preference.worse.to_string(),
            shown_if(has_reversals, preference.depend_on_order),
            shown_if(has_unknown, preference.unknown),
        ];
        table.row_of(&preference.arm, labels.row(&preference.arm.setting, row));
        for heading in counts {
            let cause = pair_cause(heading, preference.against, &preference.by);
            table.cell_of(heading, Selection::from(&preference.arm).with_cause(cause));
        }
    }
    table
}

pub fn preferences(judged: &Judged, labels: &Labels) -> Section {
    let table = table_of_preferences(&judged.pairs, "judge", labels);
    let note = "Each pair was judged blind, in both orders, and is a tie unless both verdicts agree. A tie counts as \
                half, so 50% is no preference. This is no part of the answer.";
    Section { id: "preferences", title: "Which work the judge preferred (model-labelled)", note, table }
}

pub fn faults(judged: &Judged) -> Section {
    let mut times_by_problem: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    for fault in &judged.faults {
        times_by_problem.insert((&fault.judge, &fault.reason), fault.times);
    }
    for judgment in &judged.judgments {
        let rejected: usize = judgment.findings.iter().map(|finding| finding.rejected.len()).sum();
        if rejected > 0 {
            let problem = "a citation was not in its file, and was set aside";
            *times_by_problem.entry((&judgment.judge, problem)).or_default() += rejected;
        }
    }
    let mut table = Table::new(["judge", "times", "problem"]);
    for ((judge, problem), times) in times_by_problem {
        table.row([judge.into(), times.to_string(), clip(problem, 160)]);
    }
    let note = "A judgment that met a fault is made again. The failed attempt is never scored.";
    Section { id: "judge-faults", title: "Faults of the judge", note, table }
}

pub fn measure_name(measure: &Measure) -> String {
    match measure {
        Measure::Rubric(name) => format!("{} (1-5)", clip(name, 40)),
        other => json!(other).as_str().unwrap_or_default().to_owned(),
    }
}

pub fn mean_text(score: &ArmScore) -> String {
    let Some(mean) = score.mean else { return "unknown".into() };
    match Scale::of(&score.measure) {
        Scale::Share => format!("{:.0}%", mean * 100.0),
        Scale::OneToFive => format!("{mean:.2}"),
    }
}

pub fn interval_text(score: &ArmScore) -> String {
    known(score.interval, |interval| match Scale::of(&score.measure) {
        Scale::Share => percent_interval(interval),
        Scale::OneToFive => tenths(interval).map(|end| format!("{end:.1}")).join("-"),
    })
}

fn yes_or_no(fact: bool) -> String {
    if fact { "yes".into() } else { "no".into() }
}
