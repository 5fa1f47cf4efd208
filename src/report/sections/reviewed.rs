//! The tables of what reviewers said, and of how far the judge agrees with them.

use super::Section;
use super::judged::{table_of_preferences, table_of_scores};
use crate::report::judged::reviewed::Reviewed;
use crate::report::labels::Labels;
use crate::report::selection::Selection;
use crate::report::table::{Table, fraction_with_interval, known, shown_if, whole_percent};
use crate::util::text::{clip, single_spaced};

pub fn agreement(reviewed: &Reviewed) -> Section {
    let figures = ["the same", "by chance", "within one", "judge alone", "reviewer alone"];
    let mut table = Table::new(["judge", "reviewer", "on"].into_iter().chain(figures));
    let has_gaps = reviewed.agreements.iter().any(|one| one.judge_alone + one.reviewer_alone > 0);
    for agreement in &reviewed.agreements {
        table.row([
            agreement.judge.clone(),
            agreement.reviewer.clone(),
            format!("{}s", agreement.kind),
            fraction_with_interval(agreement.same),
            known(agreement.by_chance, whole_percent),
            known(agreement.within_one, fraction_with_interval),
            shown_if(has_gaps, agreement.judge_alone),
            shown_if(has_gaps, agreement.reviewer_alone),
        ]);
    }
    let note = "Of the questions that both decided, with 95% intervals in which each case counts once. Two who nearly \
                always say true agree by chance, so read the rate beside that figure. What one alone decided is \
                in no rate.";
    Section { id: "agreement", title: "The judge's agreement with reviewers", note, table }
}

pub fn disagreements(reviewed: &Reviewed) -> Section {
    let has_several_judges = reviewed.agreements.iter().any(|one| one.judge != reviewed.agreements[0].judge);
    let columns =
        ["trial", "case", "mode", "question", "judge", "judge said", "reviewer", "reviewer said", "counts", "note"];
    let mut table = Table::new(columns);
    for one in &reviewed.disagreements {
        let row = [
            one.trial.clone(),
            clip(&one.case, 40),
            one.arm.mode.to_string(),
            clip(&single_spaced(&one.question), 80),
            shown_if(has_several_judges, &one.judge),
            one.judge_said.clone(),
            one.reviewer.clone(),
            one.reviewer_said.clone(),
            if one.overrides { "the reviewer's".into() } else { "the judge's".into() },
            clip(&single_spaced(&one.note), 120),
        ];
        table.row_of(Selection::of_trial(one.entry), row);
    }
    let note = "Both verdicts are kept. A reviewer's counts in the figures only if it was imported with --override.";
    Section { id: "disagreements", title: "Disagreements", note, table }
}

pub fn scores(reviewed: &Reviewed, labels: &Labels) -> Section {
    let table = table_of_scores(&reviewed.scores, "reviewer", labels);
    let note =
        "Each reviewer's own marks, made into scores as a judge's are. What was left unmarked widens the interval.";
    Section { id: "reviewers-scores", title: "Reviewers' scores", note, table }
}

pub fn preferences(reviewed: &Reviewed, labels: &Labels) -> Section {
    let table = table_of_preferences(&reviewed.pairs, "reviewer", labels);
    let note = "Each pair was shown once, in an order chosen by chance. A tie counts as half, so 50% is no preference.";
    Section { id: "reviewers-preferences", title: "Which work reviewers preferred", note, table }
}
