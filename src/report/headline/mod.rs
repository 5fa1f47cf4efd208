//! The whole report as one answer, with how sure it is and why. The page opens with it.
//!
//! It decides nothing. `helps.rs` puts effects into words, `packaging.rs` verdicts, and `rivals.rs` says how the other
//! packagings did.

mod helps;
mod packaging;
mod rivals;

use std::collections::BTreeSet;

use serde::Serialize;

use super::Report;
use super::effect::ablation::{Ablation, PartFinding};
use super::effect::choice::Choice;
use crate::util::text::{count, visible};

/// With more, the chart would be pushed off the first screen.
const MOST_REASONS: usize = 5;

/// What a report is there to answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    WhatToCut,
    WhichPackaging,
    WhetherItHelps,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Sureness {
    #[serde(rename = "Sure")]
    Sure,
    #[serde(rename = "Partly sure")]
    Partly,
    #[serde(rename = "Not sure")]
    Unsure,
}

#[derive(Serialize)]
pub struct Headline {
    /// One short sentence.
    pub answer: String,
    pub sureness: Sureness,
    /// Whole sentences that go with that.
    pub how_sure: String,
    pub reasons: Vec<String>,
}

impl Report<'_> {
    pub(super) fn topic(&self) -> Topic {
        let has_packagings = self.cells.iter().any(|cell| cell.key.mode.is_packaging());
        if self.ablation().is_some() {
            Topic::WhatToCut
        } else if has_packagings || self.effects.list.is_empty() {
            Topic::WhichPackaging
        } else {
            Topic::WhetherItHelps
        }
    }

    /// Its question, with the skill's name if it is about one of an author's.
    pub(super) fn question(&self) -> String {
        let definitions = self.data.definitions.values().flatten().filter(|definition| definition.built_in.is_none());
        let names: BTreeSet<_> = definitions.map(|definition| visible(&definition.skill_name)).collect();
        let only = names.first().filter(|name| names.len() == 1 && !name.is_empty());
        let skill = only.map_or("the skill".into(), |name| format!("the skill “{name}”"));
        match self.topic() {
            Topic::WhatToCut => format!("What can be cut from {skill}?"),
            Topic::WhetherItHelps if names.len() > 1 => "Which of these skills help?".into(),
            Topic::WhetherItHelps => format!("Does {skill} help?"),
            Topic::WhichPackaging if self.cells.iter().any(|cell| cell.key.mode.is_packaging()) => {
                format!("Which packaging should {skill} ship in?")
            }
            Topic::WhichPackaging => format!("How well does {skill} do?"),
        }
    }
}

impl Headline {
    pub fn of(report: &Report) -> Self {
        let mut headline = match (report.ablation(), report.topic()) {
            (Some(ablation), _) => Self::of_ablation(ablation),
            _ if !report.effects.choices.is_empty() => Self::of_choices(&report.effects.choices, report),
            (_, Topic::WhetherItHelps) => helps::headline(report),
            _ => packaging::headline(report).unwrap_or_else(|| helps::headline(report)),
        };
        if headline.reasons.len() > MOST_REASONS {
            let rest = headline.reasons.split_off(MOST_REASONS - 1);
            headline.reasons.push(format!("The full answer, below, has {}.", count(rest.len(), "more finding")));
        }
        if headline.sureness == Sureness::Sure && (report.pending() > 0 || report.part().is_some()) {
            headline.sureness = Sureness::Partly;
            headline.how_sure += " Some trials have still to be run.";
        }
        for text in headline.reasons.iter_mut().chain([&mut headline.answer, &mut headline.how_sure]) {
            *text = visible(text);
        }
        headline
    }

    fn no_answer(reasons: Vec<String>) -> Self {
        let how_sure = "These trials cannot answer the question.".into();
        Self { answer: "There is no answer yet.".into(), sureness: Sureness::Unsure, how_sure, reasons }
    }

    fn of_ablation(ablation: &Ablation) -> Self {
        let [earn, harm, unmeasured] = [PartFinding::Earns, PartFinding::Harms, PartFinding::NotMeasured]
            .map(|finding| ablation.with_finding(finding).len());
        if unmeasured == ablation.parts.len() {
            return Self::no_answer(ablation.text.clone());
        }
        let parts = count(ablation.parts.len(), "part");
        let needed = match earn {
            0 => "none is yet".into(),
            1 => "1 is".into(),
            _ => format!("{earn} are"),
        };
        let mut answer = format!("Of its {parts}, {needed} shown to be needed");
        if harm > 0 {
            answer += &format!(", and {harm} to do harm");
        }
        let open = ablation.parts.iter().filter(|part| !ablation.removals[&part.removed_in].is_decided).count();
        let how_sure = if open == 0 {
            "On these cases, every part is shown either to matter or to make no difference worth having.".into()
        } else {
            format!("There are too few trials to say whether {} can be cut.", count(open, "part"))
        };
        let sureness = Sureness::of(ablation.parts.len() - open, ablation.parts.len());
        Self { answer: answer + ".", sureness, how_sure, reasons: ablation.text.clone() }
    }

    fn of_choices(choices: &[Choice], report: &Report) -> Self {
        let settled = choices.iter().filter(|choice| !choice.is_provisional && choice.ship.is_some()).count();
        let loss = choices.iter().map(|choice| choice.largest_loss).fold(0.0, f64::max);
        let mut how_sure = format!(
            "On these cases, the chosen packaging could score up to {} less than another, with 95% confidence.",
            count((loss * 100.0).ceil() as usize, "point")
        );
        if choices.iter().any(|choice| choice.is_provisional) {
            how_sure += " More trials or more cases would narrow that.";
        }
        let labels = report.effects.labels();
        let (answer, reasons) = match choices {
            [only] => (first_sentence(&only.advice).into(), only.grounds.clone()),
            _ => {
                let is_one_answer = choices.iter().all(|choice| choice.advice == choices[0].advice);
                let answer = if is_one_answer { first_sentence(&choices[0].advice) } else { DEPENDS };
                let line = |choice: &Choice| format!("{}: {}", labels.plain_name(&choice.setting), choice.advice);
                (answer.into(), choices.iter().map(line).collect())
            }
        };
        Self { answer, sureness: Sureness::of(settled, choices.len()), how_sure, reasons }
    }
}

const DEPENDS: &str = "The answer depends on the set-up.";

impl Sureness {
    fn of(settled: usize, all: usize) -> Self {
        match settled {
            0 => Self::Unsure,
            _ if settled == all => Self::Sure,
            _ => Self::Partly,
        }
    }
}

fn first_sentence(text: &str) -> &str {
    text.split_inclusive(". ").next().unwrap_or_default().trim_end()
}

/// Such as `a, b and c`.
fn in_words(names: impl IntoIterator<Item = impl ToString>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    match names.split_last() {
        Some((last, before)) if !before.is_empty() => format!("{} and {last}", before.join(", ")),
        _ => names.concat(),
    }
}
