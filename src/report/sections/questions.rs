//! The tables that go with a choice of packaging, and with an ablation.

use super::{Section, mode_name};
use crate::report::Report;
use crate::report::cost::Cost;
use crate::report::effect::ablation::{PartFinding, Removal};
use crate::report::effect::choice::Standing;
use crate::report::key::Series;
use crate::report::table::{Table, UNKNOWN, bounds_text, known, points, points_interval};
use crate::util::text::{clip, count};

pub fn packagings(report: &Report) -> Section {
    let labels = report.effects.labels();
    let columns = ["mode", "score", "against the best", "against no skill"].into_iter();
    let mut table = Table::new(labels.header(columns.chain(Cost::ALL.iter().map(|cost| cost.unit()))));
    for choice in &report.effects.choices {
        for standing in &choice.packagings {
            let mut row = vec![
                mode_name(standing.mode, standing.model_written),
                bounds_text(standing.score),
                if standing.mode == choice.best { "the best".into() } else { against_best(standing) },
                standing.against_no_skill.words(1).trim_start_matches("is ").into(),
            ];
            row.extend(Cost::ALL.iter().map(|cost| known(standing.costs.get(cost), |spent| cost.show(*spent))));
            table.row_of(
                &Series { setting: choice.setting.clone(), mode: standing.mode },
                labels.row(&choice.setting, row),
            );
        }
    }
    let note = "Differences are in points, with 95% intervals. Costs are means for a task.";
    Section { id: "choice", title: "Which packaging to ship, on these cases", note, table }
}

fn against_best(standing: &Standing) -> String {
    let shown = if standing.is_shown_worse { ", worse" } else { "" };
    known(standing.against_best, |(lead, interval)| format!("{} ({}){shown}", points(lead), points_interval(interval)))
}

pub fn parts(report: &Report) -> Section {
    let mut table = Table::new(["part", "name", "estimated tokens", "earns", "95% interval", "finding", "removed"]);
    if let Some(ablation) = report.ablation() {
        for effect in &ablation.parts {
            let removal = &ablation.removals[&effect.removed_in];
            let earns = removal.earns.filter(|_| effect.finding != PartFinding::NotMeasured);
            let company =
                if removal.parts == 1 { "alone".into() } else { format!("with {}", count(removal.parts - 1, "other")) };
            table.row_of(
                &Series { mode: effect.removed_in, ..ablation.series.clone() },
                [
                    format!("{} {}", effect.number, effect.part.kind),
                    clip(&effect.part.name, 50),
                    effect.part.tokens.map_or(UNKNOWN.into(), |tokens| tokens.to_string()),
                    known(earns, points),
                    known(earns, |_| points_interval(removal.interval)),
                    finding_text(effect.finding, removal),
                    format!("{company}, {}", count(removal.rounds, "round")),
                ],
            );
        }
    }
    let note = "What a part earns is the whole skill's score less that without it, in points. A group's figures are for all of it.";
    Section { id: "parts", title: "Parts of the skill", note, table }
}

fn finding_text(finding: PartFinding, removal: &Removal) -> String {
    match finding {
        PartFinding::Earns => "earns its place".into(),
        PartFinding::Harms => "does harm".into(),
        PartFinding::MayMatter => "may matter".into(),
        PartFinding::NoEffectSeen => format!("no effect seen, at most {}", removal.largest_effect()),
        PartFinding::NotMeasured => "not measured".into(),
    }
}
