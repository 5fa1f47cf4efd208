//! What `tune` says at its end.

use super::results::Scores;
use super::{HeldOut, Queries, TuneEnding, Tuned};
use crate::experiment::skills::context::estimate_tokens;
use crate::report::stats::small_suite::Decision;
use crate::report::table::{Table, fraction_with_interval, known, points, points_interval, shown_if};
use crate::util::text::{count, visible};

pub fn text(tuned: &Tuned, queries: &Queries) -> String {
    let name = |place: usize| if place == 0 { "original".to_owned() } else { format!("candidate {place}") };
    let mut table = Table::new([
        "queries",
        "description",
        "loaded when it should be",
        "loaded when it should not",
        "unknown",
        "estimated tokens",
    ]);
    let mut answer = match &tuned.ending {
        TuneEnding::Stopped(_) => "There is no answer yet.".to_owned(),
        TuneEnding::NoFailures if tuned.training[0].unknown() > 0 => {
            "No training query is known to have gone wrong, but not every trial shows whether the skill was loaded."
                .into()
        }
        TuneEnding::NoFailures => {
            "The description was right on every training query, so there is nothing to tune. Add harder ones.".into()
        }
        TuneEnding::NoBetterCandidate => {
            "No candidate did better than the original on the training queries, so none was tried on those held out."
                .into()
        }
        TuneEnding::Tried(winner, held_out) => {
            table.row(row("held out", name(0), &held_out.original));
            table.row(row("held out", name(*winner), &held_out.winner));
            finding(&name(*winner), held_out)
        }
    };
    for (place, scores) in tuned.training.iter().enumerate() {
        table.row(row("training", name(place), scores));
    }
    answer += &match queries.rivals.len() {
        0 => " The skill had no rivals; --library-folder gives it some.".into(),
        rivals => format!(" It was measured among {}.", count(rivals, "rival")),
    };

    let mut blocks = vec![visible(&format!("{}: {answer}", queries.skill.name))];
    if !table.is_empty() {
        let mut note = String::from("Ranges are 95% intervals.");
        if matches!(tuned.ending, TuneEnding::Tried(..)) {
            note += " The winner was chosen on the training queries, so its figures there flatter it.";
        }
        blocks.push(format!("{}\n{note}", table.without_unknown_columns().to_text()));
    }
    blocks.join("\n\n")
}

fn finding(winner: &str, held_out: &HeldOut) -> String {
    let verdict = match held_out.look.decision {
        Decision::Helps => "is better than the original",
        Decision::Hurts => "is worse than the original",
        Decision::NoDifference | Decision::Undecided => "is not shown to be better than the original",
    };
    let mut text = format!(
        "The best on the training queries, {winner}, {verdict} on the {} held out: {} points in right decisions (95% interval {}).",
        held_out.winner.queries.len(),
        known(held_out.gain, points),
        points_interval(held_out.look.interval)
    );
    if !held_out.is_better() {
        text += if held_out.gain.is_some_and(|gain| gain > 0.0) {
            " On so few trials that could be chance; add queries, and tune again in a new --out."
        } else {
            " Keep the original."
        };
    } else if let Some(interval) = held_out.on_other_queries {
        let claim = if interval[0] > 0.0 {
            "That holds of other requests like these too"
        } else {
            "Whether that holds of other requests like these is open"
        };
        text += &format!(" {claim} ({}).", points_interval(interval));
    }
    text
}

fn row(queries: &str, name: String, scores: &Scores) -> [String; 6] {
    [
        queries.into(),
        name,
        fraction_with_interval(scores.load_rate(true)),
        fraction_with_interval(scores.load_rate(false)),
        shown_if(scores.unknown() > 0, scores.unknown()),
        estimate_tokens(&scores.description).to_string(),
    ]
}
