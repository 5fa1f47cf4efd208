//! Whether the answer is one that lets a change go through.

use std::collections::BTreeMap;

use super::DEFAULT_ROUNDS;
use crate::experiment::variant::Variant;
use crate::record::history::Outcome;
use crate::report::stats::small_suite::Decision;
use crate::report::table::percent;
use crate::report::{Effect, Sensitivity};
use crate::util::named::named_enum;

/// A sentence gives no more reasons than this.
const MOST_REASONS: usize = 6;

named_enum! {
    pub enum Requirement {
        /// The skill is shown to do better than no skill.
        Helps,
        /// It is not shown to do worse than the last version that met this, or else than no skill.
        NoRegression,
    }
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Met,
    /// Scores are missing, and it depends on them; or a dependency was.
    CannotTell,
    NotMet,
}

/// How one requirement stands.
pub struct Finding {
    /// The flag that asks for it.
    flag: String,
    pub standing: Standing,
    /// Why, for each skill or arm that stands so.
    reasons: Vec<String>,
}

impl Finding {
    /// The worst standing that `of_effect` gives any of `effects`, each of which comes with a reason.
    fn of<'a>(
        flag: String,
        effects: impl Iterator<Item = &'a &'a Effect>,
        of_effect: impl Fn(&Effect) -> (Standing, String),
    ) -> Self {
        let mut by_standing: BTreeMap<Standing, Vec<String>> = BTreeMap::new();
        for effect in effects {
            let (standing, reason) = match &effect.missing {
                Some(missing) => (Standing::CannotTell, format!("lacked {}", missing.list())),
                None => of_effect(effect),
            };
            by_standing.entry(standing).or_default().push(format!("{} {reason}", effect.subject));
        }
        let nothing_measured = (Standing::CannotTell, vec!["nothing was compared".into()]);
        let (standing, mut reasons) = by_standing.pop_last().unwrap_or(nothing_measured);
        if reasons.len() > MOST_REASONS {
            let rest = reasons.split_off(MOST_REASONS);
            reasons.push(format!("and {} more", rest.len()));
        }
        Self { flag, standing, reasons }
    }

    pub fn is_met(&self) -> bool {
        self.standing == Standing::Met
    }

    /// What is met so far may not be once the rest has been run.
    pub fn allow_for_missing_trials(&mut self) {
        if self.is_met() {
            self.standing = Standing::CannotTell;
            self.reasons = vec!["it is met so far, but the run is not finished".into()];
        }
    }

    pub fn sentence(&self) -> String {
        let standing = match self.standing {
            Standing::Met => "is met",
            Standing::CannotTell => "cannot be told",
            Standing::NotMet => "is not met",
        };
        format!("The gate {} {standing}: {}.", self.flag, self.reasons.join("; "))
    }
}

/// `effects` are the ones that decide, of one skill or of a library.
pub fn check(effects: &[&Effect], requirements: &[Requirement], min_score: Option<f64>) -> Vec<Finding> {
    let mut findings = Vec::new();
    if requirements.contains(&Requirement::Helps) {
        findings.push(helps(effects));
    }
    if requirements.contains(&Requirement::NoRegression) {
        findings.push(no_regression(effects));
    }
    findings.extend(min_score.map(|least| scores_at_least(effects, least)));
    findings
}

fn against_baseline<'a>(effects: &'a [&'a Effect]) -> impl Iterator<Item = &'a &'a Effect> {
    effects.iter().filter(|effect| effect.against == Variant::NONE)
}

const LACKS_SCORES: &str = "has trials without a score";

fn helps(effects: &[&Effect]) -> Finding {
    Finding::of("--require helps".into(), against_baseline(effects), |effect| match effect.decision {
        Decision::Helps => (Standing::Met, "is shown to do better than no skill".into()),
        Decision::Undecided if effect.basis.awaited > 0 => (Standing::CannotTell, LACKS_SCORES.into()),
        _ => (Standing::NotMet, "is not shown to do better than no skill".into()),
    })
}

fn no_regression(effects: &[&Effect]) -> Finding {
    let against_yardstick = effects.iter().filter(|effect| effect.is_against_yardstick);
    Finding::of("--require no-regression".into(), against_yardstick, |effect| {
        let other = effect.other_side();
        let first = if effect.against == Variant::NONE { " (there is no good version to hold it to)" } else { "" };
        match (effect.decision, effect.sensitivity) {
            (Decision::Hurts, _) => (Standing::NotMet, format!("does worse than {other}")),
            (Decision::Undecided, _) if effect.basis.awaited > 0 => (Standing::CannotTell, LACKS_SCORES.into()),
            (_, Sensitivity::HarmMayBeHidden) => {
                (Standing::CannotTell, format!("has unknown scores that could hide a fall from {other}"))
            }
            (_, Sensitivity::TooFewTrials) => {
                (Standing::Met, format!("had too few trials to be shown worse than {other}, however it did"))
            }
            (_, Sensitivity::Enough) => (Standing::Met, format!("is not shown to do worse than {other}{first}")),
        }
    })
}

/// A quick look meets `no-regression` whatever the skill does, so it must not displace the version that was good.
pub(super) fn outcome(effects: &[&Effect]) -> Outcome {
    let is_weak = |effect: &Effect| {
        let could_go_on = effect.basis.rounds < DEFAULT_ROUNDS && effect.against != Variant::OLD_LIBRARY;
        let is_thin = could_go_on || effect.sensitivity != Sensitivity::Enough;
        let is_not_from_history = effect.version.is_none();
        (effect.decision == Decision::Undecided && is_thin) || is_not_from_history
    };
    let mut against_versions = effects.iter().filter(|one| one.is_against_yardstick && one.against.is_older_version());
    let is_provisional = against_versions.any(|effect| is_weak(effect));
    Outcome { met_no_regression: no_regression(effects).is_met(), is_provisional }
}

/// A score that a judge could not tell counts neither way, so it must not be what the gate turns on.
fn scores_at_least(effects: &[&Effect], least: f64) -> Finding {
    // Sums of fractions can fall a hair short of the number that they stand for.
    let reaches = |score: f64| score >= least - 1e-9;
    Finding::of(format!("--min-score {}", percent(least)), against_baseline(effects), |effect| {
        let Some(bounds) = effect.own_score else { return (Standing::CannotTell, "has no score".into()) };
        let [worst, best] = [bounds.worst, bounds.best].map(|score| percent((score * 1e3 + 1e-6).floor() / 1e3));
        let scored = if worst == best { format!("scored {worst}") } else { format!("scored from {worst} to {best}") };
        match (reaches(bounds.worst), reaches(bounds.best)) {
            (true, _) => (Standing::Met, scored),
            (false, true) => (Standing::CannotTell, format!("{scored}, as some scores are unknown")),
            (false, false) => (Standing::NotMet, scored),
        }
    })
}
