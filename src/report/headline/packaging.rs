//! The headline on which packaging to ship, from the verdicts of all settings.

use std::collections::BTreeSet;

use super::{DEPENDS, Headline, Sureness, first_sentence, in_words, rivals};
use crate::experiment::variant::Variant;
use crate::report::Report;
use crate::report::cell::Cell;
use crate::report::key::Factor;
use crate::report::stats::rate::Rate;
use crate::report::table::percent;
use crate::report::verdict::{Finding, Ground, Verdict};
use crate::report::warning::METHOD_UNVERIFIED;
use crate::util::text::count;

/// `None` if no verdict has a pass rate to go by.
pub fn headline(report: &Report) -> Option<Headline> {
    let verdicts: Vec<_> = report.verdicts.iter().filter(|verdict| verdict.finding != Finding::NoData).collect();
    let first = *verdicts.first()?;
    let all_have = |finding| verdicts.iter().all(|verdict| verdict.finding == finding);
    let advice = first_sentence(&first.text);
    let is_one_advice = verdicts.iter().all(|verdict| first_sentence(&verdict.text) == advice);
    let has_baseline_ahead = verdicts.iter().any(|verdict| verdict.baseline_ahead.is_some());

    let mut common = first.leaders.clone();
    common.retain(|mode| verdicts.iter().all(|verdict| verdict.leaders.contains(mode)));
    // Of those that are level, the one that most verdicts name. The first wins a tie.
    let times_named = |mode: &&Variant| verdicts.iter().filter(|verdict| verdict.mode == Some(**mode)).count();
    let leader = common.iter().rev().max_by_key(times_named).copied();

    let mut headline = match leader {
        Some(leader) if all_have(Finding::Ship) && is_one_advice => {
            let answer =
                if leader == Variant::SKILL && !first.sized { "The skill is reliable enough to ship." } else { advice };
            with_leader(answer.into(), leader, &verdicts, report)
        }
        Some(leader) if all_have(Finding::Ship) => {
            setting_by_setting(format!("Ship {leader}, within limits that depend on the set-up."), &verdicts, report)
        }
        Some(leader) if !has_baseline_ahead => {
            with_leader(lead(leader, &common, &verdicts, report), leader, &verdicts, report)
        }
        _ => {
            let does_harm =
                |verdict: &&Verdict| verdict.objections.values().any(|grounds| grounds.contains(&Ground::Worse));
            let answer = if all_have(Finding::NoneReliable) {
                let harm = if verdicts.iter().all(does_harm) { ", and it can make the results worse" } else { "" };
                format!(
                    "As it was tried, the skill does not pass {} of the time{harm}.",
                    percent(report.options.min_pass)
                )
            } else if all_have(Finding::NotRecommended) {
                "As it was tried, the skill is not fit to ship.".into()
            } else if verdicts.iter().all(|verdict| verdict.baseline_ahead.is_some()) {
                "Agents passed more often without the skill.".into()
            } else {
                DEPENDS.into()
            };
            setting_by_setting(answer, &verdicts, report)
        }
    };
    let unanswered = report.verdicts.len() - verdicts.len();
    if unanswered > 0 {
        headline.how_sure += &format!(" This leaves out {} with no pass rate.", count(unanswered, "set-up"));
    }
    Some(headline)
}

/// The graded cells of packagings in the settings of these verdicts.
fn contenders<'a>(verdicts: &[&Verdict], report: &'a Report) -> Vec<&'a Cell> {
    let is_in_a_verdict = |cell: &&Cell| verdicts.iter().any(|verdict| verdict.setting == cell.key.setting);
    let is_contender = |cell: &&Cell| cell.is_graded() && cell.key.mode.has_skill() && !cell.key.mode.is_ablated();
    report.cells.iter().filter(is_contender).filter(is_in_a_verdict).collect()
}

/// `level` has the leader, and any that did as well everywhere.
fn lead(leader: Variant, level: &[Variant], verdicts: &[&Verdict], report: &Report) -> String {
    if contenders(verdicts, report).iter().all(|cell| cell.key.mode == leader) {
        let scope = if verdicts.len() > 1 { " in every set-up" } else { "" };
        let subject = if leader == Variant::SKILL { "The skill".into() } else { format!("The {leader} packaging") };
        format!("{subject} is not yet shown to pass {} of the time{scope}.", percent(report.options.min_pass))
    } else if level.len() > 1 {
        format!("So far, {} are level.", in_words(BTreeSet::from_iter(level)))
    } else {
        format!("So far, {leader} is the best choice.")
    }
}

fn with_leader(mut answer: String, leader: Variant, verdicts: &[&Verdict], report: &Report) -> Headline {
    let cells = contenders(verdicts, report);
    let shipped = verdicts.iter().filter(|verdict| verdict.finding == Finding::Ship).count();
    let how_sure = how_sure(leader, &cells, verdicts, report);
    let named = verdicts.iter().filter(|verdict| verdict.mode == Some(leader));
    let doubts: BTreeSet<_> = named.flat_map(|verdict| verdict.doubts.clone()).collect();
    let mut reasons: Vec<_> = doubts.into_iter().chain(rivals::sentences(leader, &cells, report)).collect();

    if report.warning(METHOD_UNVERIFIED).is_some() {
        reasons.push("It could not be checked that agents with doc-only really worked without code.".into());
    }

    // A packaging can clear the bar and add nothing.
    let lifts = report.comparisons.iter().filter(|one| one.arm.mode == leader && one.against.mode == Variant::NONE);
    let lifts: Vec<_> = lifts.collect();
    if lifts.iter().any(|lift| !lift.shows_gain()) {
        let scope = if lifts.iter().any(|lift| lift.shows_gain()) { " everywhere" } else { "" };
        reasons.insert(0, format!("{leader} is not shown to do better than no skill{scope}, on cases like these."));
    }
    if !lifts.is_empty() && lifts.iter().all(|lift| lift.difference <= 0.0) {
        answer += " But agents did as well with no skill.";
    }
    Headline { answer, sureness: Sureness::of(shipped, verdicts.len()), how_sure, reasons }
}

/// It goes by the least sure of the leader's cells, among the sizes that the verdicts speak of.
fn how_sure(leader: Variant, cells: &[&Cell], verdicts: &[&Verdict], report: &Report) -> String {
    let is_shipped = verdicts.iter().all(|verdict| verdict.finding == Finding::Ship);
    let is_covered = |cell: &&&Cell| {
        let reaches = |verdict: &&Verdict| verdict.finding != Finding::Ship || cell.key.size <= verdict.up_to_size;
        let of_it =
            |verdict: &&&Verdict| verdict.setting == cell.key.setting && verdict.sized == cell.key.size.is_some();
        cell.key.mode == leader && verdicts.iter().filter(of_it).all(reaches)
    };
    let covered: Vec<_> = cells.iter().filter(is_covered).collect();
    let least_sure = covered.iter().min_by(|a, b| a.pass_rate().interval[0].total_cmp(&b.pass_rate().interval[0]));
    let weakest = least_sure.map_or(Rate::of([]), |cell| cell.pass_rate());
    let lowest = format!("{}%", (weakest.interval[0] * 100.0).floor());
    let bar = percent(report.options.min_pass);

    let mut text = if is_shipped {
        format!(
            "On cases like these, {leader} passes at least {lowest} of the time, with 95% confidence. The bar is {bar}."
        )
    } else if weakest.interval[0] >= report.options.min_pass {
        format!("On the trials that were scored, {leader} clears the bar of {bar}. What follows holds it back.")
    } else {
        let lead = least_sure.filter(|_| covered.len() > 1).map(|cell| {
            let size = cell.key.size.map(|size| format!(" on {}", count(size, "item"))).unwrap_or_default();
            format!("Each set-up has to be shown by itself. In {}{size}, ", cell.key.setting.operation)
        });
        let lead = lead.unwrap_or_default();
        format!(
            "{lead}{leader} passed {} of {}, so its true pass rate could be as low as {lowest} (95% interval). The bar for \
             shipping is {bar}.",
            weakest.passed, weakest.total
        )
    };
    let is_won = report.comparisons.iter().any(|comparison| {
        let winner = comparison
            .loser()
            .map(|loser| if *loser == comparison.arm { &comparison.against } else { &comparison.arm });
        comparison.factor == Factor::Mode && !comparison.is_lift() && winner.is_some_and(|winner| winner.mode == leader)
    });
    if !is_shipped && !is_won && cells.iter().any(|cell| cell.key.mode != leader) {
        text += " Any lead that it has in passes could still be chance.";
    }
    let open = verdicts.iter().filter(|verdict| verdict.finding == Finding::Provisional);
    if let Some(trials @ 1..) = open.map(|verdict| verdict.further_trials).sum::<Option<usize>>() {
        text += &format!(" If its rate holds, {} would clear the bar.", count(trials, "more trial"));
    } else if weakest.value().is_some_and(|rate| rate <= report.options.min_pass) {
        text += " At that rate, no number of trials would clear it.";
    }
    text
}

fn setting_by_setting(answer: String, verdicts: &[&Verdict], report: &Report) -> Headline {
    let settled = verdicts.iter().filter(|verdict| verdict.finding != Finding::Provisional).count();
    let how_sure = match settled {
        0 => "There are too few trials to settle it.".into(),
        _ if settled == verdicts.len() => "That holds with 95% confidence, on cases like these.".into(),
        _ => format!("It is settled for {settled} of the {} set-ups, and the rest need more trials.", verdicts.len()),
    };
    let labels = report.data.labels();
    let line = |verdict: &&Verdict| {
        let opening: String = verdict.text.split_inclusive(". ").take(2).collect();
        let about =
            if verdicts.len() > 1 { format!("{}: ", labels.plain_name(&verdict.setting)) } else { String::new() };
        about + opening.trim_end()
    };
    Headline {
        answer,
        sureness: Sureness::of(settled, verdicts.len()),
        how_sure,
        reasons: verdicts.iter().map(line).collect(),
    }
}
