//! Warnings on what a judge could be shown, and on what has become of its verdicts since.

use std::collections::{BTreeMap, BTreeSet};

use super::Warning;
use crate::grading::judgment::share_of;
use crate::record::renderings::Problem;
use crate::report::data::Data;
use crate::report::judged::Judged;
use crate::report::judged::reviewed::Reviewed;
use crate::util::error::Result;
use crate::util::text::{clip, count, some_of};

pub const NOT_RENDERED: &str = "not-rendered";
pub const EDITED: &str = "judgments-edited";
pub const OVERRIDDEN: &str = "verdicts-overridden";

pub fn warnings(data: &Data, judged: Option<&Judged>, reviewed: Option<&Reviewed>) -> Result<Vec<Warning>> {
    let mut found = on_rendering(data)?;
    let mut add = |code, text: Option<String>| found.extend(text.map(|text| Warning { code, text }));
    add(EDITED, judged.and_then(edited));
    add(OVERRIDDEN, judged.and_then(overridden));
    add("labels-outdated", reviewed.and_then(outdated));
    Ok(found)
}

fn on_rendering(data: &Data) -> Result<Vec<Warning>> {
    let mut broken = Vec::new();
    let mut not_rendered = 0;
    let mut reasons = BTreeSet::new();
    for entry in data.all().filter(|entry| entry.trial.arm.operation.built_in().is_none() && entry.is_scored()) {
        for (name, rendering) in entry.run.trial_folder(entry.trial).renderings()?.made {
            match rendering.problem {
                Some(Problem::Broken(_)) => broken.push(format!("{} in {}", clip(&name, 60), entry.trial.id)),
                Some(Problem::NotRendered(reason)) => {
                    not_rendered += 1;
                    reasons.insert(reason);
                }
                None => {}
            }
        }
    }

    let mut found = Vec::new();
    if not_rendered > 0 {
        let text = format!(
            "{} could not be rendered: {}. That is no agent's fault, so a verdict that rests on such a file is unknown. \
             Once it is mended, `skillgauge judge` renders them and judges again.",
            count(not_rendered, "file"),
            some_of(&Vec::from_iter(reasons))
        );
        found.push(Warning { code: NOT_RENDERED, text });
    }
    if !broken.is_empty() {
        let text = format!(
            "Agents left {} that cannot be opened, which a judge counts against them: {}.",
            count(broken.len(), "file"),
            some_of(&broken)
        );
        found.push(Warning { code: "broken-files", text });
    }
    Ok(found)
}

fn edited(judged: &Judged) -> Option<String> {
    if judged.edited.is_empty() {
        return None;
    }
    Some(format!(
        "The saved answer of {} has been edited or removed, and does not count: {}. Restore it, or judge again. To \
         correct a judge, use `skillgauge review`.",
        count(judged.edited.len(), "judgment"),
        some_of(&judged.edited)
    ))
}

/// It says which arm gained, since whoever overrides a judge may want one to.
fn overridden(judged: &Judged) -> Option<String> {
    let mut changes: BTreeMap<_, usize> = BTreeMap::new();
    let mut reviewers = BTreeSet::new();
    for judgment in &judged.judgments {
        for finding in &judgment.findings {
            let Some(mark) = &finding.overridden else { continue };
            let direction = match share_of(&finding.verdict) {
                None => "decided",
                share if share < finding.share() => "raised",
                _ => "lowered",
            };
            *changes.entry((judgment.arm.mode, direction)).or_default() += 1;
            reviewers.insert(mark.label());
        }
    }
    if changes.is_empty() {
        return None;
    }
    let judges = if judged.judges.len() > 1 { "the judges" } else { "the judge" };
    let parts: Vec<_> =
        changes.iter().map(|((mode, direction), times)| format!("{times} {direction} for {mode}")).collect();
    Some(format!(
        "The labels of {} take the place of {} of {judges} in every figure: {}.",
        some_of(&Vec::from_iter(reviewers)),
        count(changes.values().sum(), "verdict"),
        parts.join(", ")
    ))
}

fn outdated(reviewed: &Reviewed) -> Option<String> {
    let labels = count(reviewed.outdated, "label");
    (reviewed.outdated > 0)
        .then(|| format!("The figures leave out {labels} of reviewers, since the work has changed. Review it again."))
}
