//! Which charts the page has. The first panel is the main comparison, and stands under the answer.

use std::collections::{BTreeMap, BTreeSet};

use super::chart::{Axis, Chart, Panel, Row};
use super::links::Links;
use super::terms::mode_label;
use crate::experiment::request::Role;
use crate::experiment::variant::Variant;
use crate::report::Report;
use crate::report::cell::Cell;
use crate::report::cost::Cost;
use crate::report::effect::Effect;
use crate::report::effect::ablation::PartFinding;
use crate::report::headline::Topic;
use crate::report::key::{Series, Setting};
use crate::report::measure::Scale;
use crate::report::sections::judged::{interval_text, mean_text, measure_name};
use crate::report::stats::small_suite::Bounds;
use crate::report::table::{bounds_text, percent, percent_interval, points, points_interval};
use crate::util::text::{clip, count, visible};

pub fn all(report: &Report, links: &Links) -> Vec<Panel> {
    let mut panels = Vec::from_iter(of_ablation(report, links));
    let by_scores = report.topic() == Topic::WhetherItHelps || !report.effects.choices.is_empty();
    let of_scores = of_effects(report, links).into_iter().chain(of_judge(report, links));
    let of_settings = of_settings(report, links);
    if by_scores || !report.cells.iter().any(Cell::is_graded) {
        panels.extend(of_scores.chain(of_settings));
    } else {
        panels.extend(of_settings.into_iter().chain(of_scores));
    }
    panels.retain(|panel| !panel.charts.is_empty());
    panels
}

fn of_ablation(report: &Report, links: &Links) -> Option<Panel> {
    let ablation = report.ablation()?;
    let mut rows = Vec::new();
    for part in ablation.parts.iter().filter(|part| part.finding != PartFinding::NotMeasured) {
        let removal = &ablation.removals[&part.removed_in];
        let company =
            if removal.parts > 1 { format!(", with {}", count(removal.parts - 1, "other")) } else { String::new() };
        let link = links.to(&Series { mode: part.removed_in, ..ablation.series.clone() });
        rows.push(Row {
            label: clip(&part.part.name, 40),
            value: removal.earns,
            interval: Some(removal.interval),
            text: removal.earns.map(points).unwrap_or_default(),
            detail: points_interval(removal.interval) + &company,
            ..Row::new(String::new(), Variant::SKILL, link)
        });
    }
    let note = "The whole skill's score less that without the part, in points. Lines are 95% intervals.";
    let charts = vec![Chart::new("What each part earns", note, &Axis::differences(), &rows)];
    (!rows.is_empty()).then(|| Panel { title: "Parts of the skill".into(), charts })
}

fn of_effects(report: &Report, links: &Links) -> Option<Panel> {
    let effects: Vec<_> = report.deciding_effects().into_iter().filter(|effect| effect.lift.is_some()).collect();
    let labels = report.effects.labels();
    let mut scores = Vec::new();
    let mut lifts = Vec::new();
    for of_setting in effects.chunk_by(|a, b| a.series.setting == b.series.setting) {
        let setting = &of_setting[0].series.setting;
        let group = labels.plain_name(setting);
        let mut by_mode: BTreeMap<Variant, (Bounds, &Effect)> = BTreeMap::new();
        for effect in of_setting {
            for (mode, score) in [effect.series.mode, effect.against].into_iter().zip(effect.score_bounds?) {
                by_mode.entry(mode).or_insert((score, effect));
            }
            lifts.push(Row {
                label: format!("{} − {}", mode_label(effect.series.mode), mode_label(effect.against)),
                value: effect.lift,
                interval: Some(effect.interval),
                text: format!("{} points", points(effect.lift?)),
                detail: effect.interval_text(),
                ..Row::new(group.clone(), effect.series.mode, links.to(setting))
            });
        }
        for (mode, (score, effect)) in by_mode {
            scores.push(Row {
                value: Some((score.worst + score.best) / 2.0),
                interval: (score.worst < score.best).then_some([score.worst, score.best]),
                is_hollow: score.worst < score.best,
                text: bounds_text(score),
                detail: count(effect.basis.trials, "trial"),
                ..Row::new(group.clone(), mode, links.to(&Series { setting: setting.clone(), mode }))
            });
        }
    }
    let label = if effects.iter().any(|effect| effect.judge.is_some()) { " It is model-labelled." } else { "" };
    let unknown = if scores.iter().any(|row| row.is_hollow) { " A line spans what could not be told." } else { "" };
    let charts = vec![
        Chart::new(
            "Score",
            &format!("The share of the checks that were met.{label}{unknown}"),
            &Axis::shares(),
            &scores,
        ),
        Chart::new(
            "Difference",
            "Lines are 95% intervals. One that takes in 0 leaves open whether there is any difference.",
            &Axis::differences(),
            &lifts,
        ),
    ];
    (!effects.is_empty()).then(|| Panel { title: "On these cases".into(), charts })
}

fn of_judge(report: &Report, links: &Links) -> Option<Panel> {
    let judge = report.first_judge()?;
    let labels = report.effects.labels();
    let mut scores: Vec<_> = report.judged.as_ref()?.scores.iter().filter(|score| score.judge == judge).collect();
    scores.sort_by_key(|score| score.arm.setting.operation);
    let has_several = scores.iter().any(|score| score.arm.setting != scores[0].arm.setting);
    let mut charts = Vec::new();
    for (scale, title, axis) in
        [(Scale::Share, "Assertions and steps", Axis::shares()), (Scale::OneToFive, "Rubrics", Axis::one_to_five())]
    {
        let mut rows = Vec::new();
        for score in scores.iter().filter(|score| Scale::of(&score.measure) == scale) {
            let mut group = measure_name(&score.measure);
            if has_several {
                group = format!("{}: {group}", labels.plain_name(&score.arm.setting));
            }
            let row = Row::new(group, score.arm.mode, links.to(&score.arm));
            rows.push(Row {
                value: score.mean,
                interval: score.interval,
                text: mean_text(score),
                detail: interval_text(score),
                ..row
            });
        }
        if !rows.is_empty() {
            charts.push(Chart::new(title, "Lines are 95% intervals for other cases like these.", &axis, &rows));
        }
    }
    Some(Panel { title: visible(&format!("Scores from the judge {judge} (model-labelled)")), charts })
}

/// One for each setting, with its baselines. Those in which the arms differ most come first.
fn of_settings(report: &Report, links: &Links) -> Vec<Panel> {
    let is_shown = |cell: &&Cell| cell.key.setting.request.has_role(Role::Task) && cell.trials.scored > 0;
    let (with_skill, baselines): (Vec<_>, Vec<_>) =
        report.cells.iter().filter(is_shown).partition(|cell| cell.key.mode.has_skill());
    let mut groups: BTreeMap<&Setting, Vec<&Cell>> = BTreeMap::new();
    for cell in with_skill {
        groups.entry(&cell.key.setting).or_default().push(cell);
    }
    for baseline in baselines {
        let mut is_placed = false;
        for (setting, cells) in &mut groups {
            if **setting == baseline.key.setting || setting.of_baselines().contains(&baseline.key.setting) {
                cells.push(baseline);
                is_placed = true;
            }
        }
        if !is_placed {
            groups.insert(&baseline.key.setting, vec![baseline]);
        }
    }

    let mut groups = Vec::from_iter(groups);
    groups.sort_by(|(_, a), (_, b)| interest(b).partial_cmp(&interest(a)).expect("rates are numbers"));
    let labels = report.data.labels();
    let mut panels = Vec::new();
    for (setting, mut cells) in groups {
        cells.sort_by_key(|cell| (cell.key.size, cell.key.mode));
        let costs = [Cost::Seconds, Cost::Tokens, Cost::Usd].map(|cost| of_cost(cost, &cells, report, links));
        let charts = of_pass_rates(&cells, report, links).into_iter().chain(costs.into_iter().flatten()).collect();
        panels.push(Panel { title: visible(&labels.plain_name(setting)), charts });
    }
    panels
}

/// Whether they have modes to compare, how far apart their pass rates are, and how many they are.
fn interest(cells: &[&Cell]) -> (bool, f64, usize) {
    let modes: BTreeSet<_> = cells.iter().map(|cell| cell.key.mode).collect();
    let rates = || cells.iter().filter_map(|cell| cell.pass_rate().value());
    (modes.len() > 1, rates().fold(0.0, f64::max) - rates().fold(1.0, f64::min), cells.len())
}

fn row_for(cell: &Cell, links: &Links) -> Row {
    let group = cell.key.size.map_or("Fixed cases".into(), |size| format!("Inputs of {}", count(size, "item")));
    Row::new(group, cell.key.mode, links.to(&cell.key))
}

fn of_pass_rates(cells: &[&Cell], report: &Report, links: &Links) -> Option<Chart> {
    let mut rows = Vec::new();
    for cell in cells {
        let row = row_for(cell, links);
        rows.push(match cell.pass_rate().known() {
            Some(rate) => Row {
                value: rate.value(),
                interval: Some(rate.interval),
                text: format!("{} of {}", rate.passed, rate.total),
                detail: percent_interval(rate.interval),
                ..row
            },
            None => Row { text: "not graded".into(), ..row },
        });
    }
    let mut axis = Axis::shares();
    axis.rule = Some(report.options.min_pass);
    let note = format!("Lines are 95% intervals, and the dashes mark the bar of {}.", percent(report.options.min_pass));
    cells.iter().any(|cell| cell.is_graded()).then(|| Chart::new("Passed", &note, &axis, &rows))
}

fn of_cost(cost: Cost, cells: &[&Cell], report: &Report, links: &Links) -> Option<Chart> {
    let mut rows = Vec::new();
    for cell in cells {
        let row = row_for(cell, links);
        let Some(spread) = cell.cost(cost) else {
            rows.push(Row { text: "not reported".into(), ..row });
            continue;
        };
        let entries = &report.data.arms[&cell.key];
        let spent = || entries.iter().filter_map(|entry| cost.of(entry.attempt()?));
        let range = [spent().fold(f64::INFINITY, f64::min), spent().fold(0.0, f64::max)];
        let [low, high] = spread.median_interval.unwrap_or(range).map(|end| cost.show(end));
        let detail = match spread.median_interval {
            Some(_) => format!("{low} to {high}"),
            None if spread.reported == 1 => "one trial".into(),
            None => format!("range {low} to {high}"),
        };
        rows.push(Row {
            value: Some(spread.median),
            interval: Some(spread.median_interval.unwrap_or(range)),
            text: cost.show(spread.median),
            detail,
            is_hollow: !cost.is_typical_of_solving(entries),
            ..row
        });
    }
    let mut note =
        "A mark is the median trial. Its line is a 95% interval, or the whole range if there were under six trials."
            .to_owned();
    if rows.iter().any(|row| row.is_hollow) {
        note += " A hollow mark is not the cost of the work: half or more of its trials failed or reported none.";
    }
    rows.iter()
        .any(|row| row.value.is_some())
        .then(|| Chart::new(cost.heading(), &note, &Axis::for_costs(&rows), &rows))
}
