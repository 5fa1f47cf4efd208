//! The headline on whether an author's skill helps, or each of several.

use super::{Headline, Sureness, in_words};
use crate::experiment::variant::Variant;
use crate::report::Report;
use crate::report::cost::Cost;
use crate::report::effect::Effect;
use crate::report::stats::small_suite::Decision;
use crate::report::table::{points, points_interval};
use crate::report::verdict::USE_BAR;
use crate::util::text::count;

const BY_A_MODEL: &str = " A model gave the scores, and the interval does not allow for its mistakes.";

pub fn headline(report: &Report) -> Headline {
    let deciding = report.deciding_effects();
    let Some(against) = deciding.iter().map(|effect| effect.against).max() else {
        return Headline::no_answer(report.verdicts.iter().map(|verdict| verdict.text.clone()).collect());
    };
    // No skill is the last of the variants.
    let main: Vec<_> = deciding.into_iter().filter(|effect| effect.against == against).collect();
    if main.iter().all(|effect| effect.lift.is_none()) {
        return Headline::no_answer(main.iter().map(|effect| effect.text()).collect());
    }
    let others: Vec<_> =
        report.effects.list.iter().filter(|effect| !effect.is_deciding || effect.against != against).collect();
    let mut headline =
        if let [only] = main[..] { of_one(only, &others, report) } else { of_several(&main, &others, report) };

    let mut drawbacks = Vec::new();
    if others.iter().any(|effect| effect.against.is_older_version() && effect.decision == Decision::Hurts) {
        drawbacks.push("an edit has made it worse");
    }
    if main.iter().any(|effect| effect.loads.on_negatives.loaded > 0) {
        drawbacks.push("it was loaded when it should not be");
    }
    if main.iter().any(|effect| is_often_missed(effect) && effect.decision == Decision::Helps) {
        drawbacks.push("it was often not loaded when it should be");
    }
    if !drawbacks.is_empty() {
        let is_good_news = main.iter().any(|effect| effect.decision == Decision::Helps);
        let drawbacks =
            if main.len() > 1 { format!("in one or more, {}", in_words(drawbacks)) } else { in_words(drawbacks) };
        headline.answer += &format!(", {} {drawbacks}", if is_good_news { "but" } else { "and" });
    }
    headline.answer.push('.');

    let is_disputed = |other: &&Effect| {
        main.iter()
            .any(|own| own.series == other.series && own.against == other.against && own.decision != other.decision)
    };
    if headline.sureness == Sureness::Sure && others.iter().any(is_disputed) {
        headline.sureness = Sureness::Partly;
        headline.how_sure += " Another judge's scores do not give the same answer.";
    }
    if main.iter().any(|effect| effect.judge.is_some()) {
        headline.how_sure += BY_A_MODEL;
        if report.has_overrides() {
            headline.how_sure += " Some are a reviewer's in its place.";
        }
    }
    headline
}

fn is_often_missed(effect: &Effect) -> bool {
    [effect.loads.on_triggers, effect.loads.when_wanted()]
        .iter()
        .any(|loads| (loads.loaded as f64) < USE_BAR * loads.total as f64)
}

/// Its answer has no full stop yet.
fn of_one(effect: &Effect, others: &[&Effect], report: &Report) -> Headline {
    let other = effect.other_side();
    let is_opposed = others.iter().any(|other| {
        let decisions = [effect.decision, other.decision];
        other.against == effect.against && decisions.contains(&Decision::Helps) && decisions.contains(&Decision::Hurts)
    });
    let answer = match (effect.decision, effect.against == Variant::NONE) {
        _ if is_opposed => "The judges disagree: by one the skill helps, and by another it hurts".into(),
        (Decision::Helps, true) => "Yes, the skill helps".into(),
        (Decision::Hurts, true) => "No, the skill makes the results worse".into(),
        (Decision::NoDifference, true) => "No, the skill makes no difference worth having".into(),
        (Decision::Undecided, true) => "It is not yet known whether the skill helps".into(),
        (Decision::Helps, false) => format!("The skill does better than {other}"),
        (Decision::Hurts, false) => format!("The skill does worse than {other}"),
        (Decision::NoDifference, false) => format!("The skill does about as well as {other}"),
        (Decision::Undecided, false) => format!("It is not yet known whether the skill does better than {other}"),
    };

    let lift = points(effect.lift.unwrap_or_default());
    let interval = effect.interval_text();
    let cases =
        if effect.basis.cases == 1 { "this case".into() } else { format!("these {} cases", effect.basis.cases) };
    let is_decided = effect.decision != Decision::Undecided;
    let how_sure = if !is_decided {
        let next = effect.way_to_decide().map(|advice| format!(" {advice}")).unwrap_or_default();
        format!(
            "The difference was {lift} points, but it could truly be anything from {interval} (95% interval).{next}"
        )
    } else {
        let beyond = match effect.on_other_cases {
            Some(claim) if claim.shown => {
                format!("On other cases of the same kind it would be {}.", points_interval(claim.interval))
            }
            _ => "Whether it holds for other cases is not shown.".into(),
        };
        format!("That is for {cases}, where the difference is {lift} points (95% interval {interval}). {beyond}")
    };

    let mut reasons = effect.grounds();
    let overrides = if report.has_overrides() { ", with reviewers' labels in place of its verdicts" } else { "" };
    for other in others {
        let judge = other.judge.as_ref().filter(|_| !other.is_deciding);
        let by = judge.map(|judge| format!("By the judge {}{overrides}: ", judge.label)).unwrap_or_default();
        reasons.push(by + &other.finding());
    }
    if effect.loads.on_negatives.loaded > 0 || is_often_missed(effect) {
        reasons.push(effect.loading());
    }
    let known = |cost: Cost| Some(format!("{} {}", cost.show_change(effect.extra[&cost]?), cost.unit()));
    let costs: Vec<_> = Cost::DECIDING.into_iter().filter_map(known).collect();
    if !costs.is_empty() {
        reasons.push(format!("The skill changed the cost of a task by {}.", in_words(costs)));
    }
    Headline { answer, sureness: Sureness::of(usize::from(is_decided && !is_opposed), 1), how_sure, reasons }
}

fn of_several(effects: &[&Effect], others: &[&Effect], report: &Report) -> Headline {
    let is_of_skills =
        effects.iter().any(|effect| effect.series.setting.operation != effects[0].series.setting.operation);
    let mut parts = Vec::new();
    for decision in Decision::ALL {
        match effects.iter().filter(|effect| effect.decision == *decision).count() {
            0 => {}
            number if is_of_skills && report.is_of_a_library() => {
                parts.push(format!("{number} {}", decision.words(number)))
            }
            number => parts.push(format!("{} in {number}", decision.words(1))),
        }
    }
    let against = if effects[0].against == Variant::NONE {
        String::new()
    } else {
        format!(" against {}", effects[0].other_side())
    };
    let answer = if is_of_skills && report.is_of_a_library() {
        format!("Of {}, {}", count(effects.len(), "skill"), in_words(parts))
    } else if effects.iter().all(|effect| effect.decision == Decision::Undecided) {
        format!("It is not yet known whether the skill helps{against}")
    } else if parts.len() == 1 {
        format!("The skill {} in each of {}{against}", effects[0].decision.words(1), count(effects.len(), "comparison"))
    } else {
        format!("Of {}{against}, the skill {}", count(effects.len(), "comparison"), in_words(parts))
    };

    let decided = effects.iter().filter(|effect| effect.decision != Decision::Undecided).count();
    let how_sure = match decided {
        0 => "None is decided. Each could be a gain or a loss, until it has more trials or more cases.".into(),
        _ => format!("{decided} of the {} are decided with 95% confidence, on their own cases only.", effects.len()),
    };

    // Harm comes first, so that it is never among the findings for which there is no room.
    let mut listed = effects.to_vec();
    listed.extend(others.iter().filter(|effect| effect.decision == Decision::Hurts));
    listed.sort_by_key(|effect| (effect.decision != Decision::Hurts, effect.decision));
    let labels = report.effects.labels();
    let line = |effect: &&Effect| format!("{}: {}", labels.plain_name(&effect.series.setting), effect.finding());
    Headline {
        answer,
        sureness: Sureness::of(decided, effects.len()),
        how_sure,
        reasons: listed.iter().map(line).collect(),
    }
}
