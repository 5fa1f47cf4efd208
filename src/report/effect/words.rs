//! An effect in sentences that need no manual.

use super::Effect;
use super::loads::LoadCount;
use crate::experiment::arm::Prompting;
use crate::experiment::variant::Variant;
use crate::report::cost::Cost;
use crate::report::stats::small_suite::Decision;
use crate::report::table::{bounds_text, points, points_interval};
use crate::util::text::count;

impl Effect {
    /// What it is held against.
    pub fn other_side(&self) -> String {
        let number = self.version.map(|number| format!(" (version-{number})")).unwrap_or_default();
        match self.against {
            Variant::NONE => "no skill".into(),
            Variant::IN_PROMPT => "its rules in the prompt".into(),
            Variant::SKILL => "the skill as it is".into(),
            Variant::PREVIOUS => format!("the previous version{number}"),
            Variant::OLD_LIBRARY => format!("the library as it was{number}"),
            _ => format!("the last good version{number}"),
        }
    }

    /// The whole answer: what was found, what it rests on, and what to do if nothing was.
    pub fn text(&self) -> String {
        if self.missing.is_some() {
            return self.finding();
        }
        [vec![self.finding()], self.grounds(), Vec::from_iter(self.way_to_decide())].concat().join(" ")
    }

    /// Sentences on what the finding rests on.
    pub fn grounds(&self) -> Vec<String> {
        self.never_loaded().into_iter().chain(self.basis()).chain(self.cautions()).collect()
    }

    /// The answer in one sentence.
    pub fn finding(&self) -> String {
        let (lead, subject) = match self.against {
            Variant::NONE => (String::new(), "The skill"),
            against if against.is_older_version() => (format!("Against {}, ", self.other_side()), "the edit"),
            _ => (format!("Against {}, ", self.other_side()), "the skill"),
        };
        let subject = if self.series.mode == Variant::SKILL {
            subject.into()
        } else {
            format!("{subject} as {}", self.series.mode)
        };
        if let Some(missing) = &self.missing {
            return format!("{lead}{subject} gets no verdict, for want of {}.", missing.list());
        }
        let of_effect = if self.decision == Decision::Undecided { "'s effect" } else { "" };
        let finding = format!("{subject}{of_effect} {}", self.decision.words(1));
        let Some(lift) = self.lift else { return format!("{lead}{finding}: nothing has been scored.") };
        let label = if self.judge.is_some() { ", model-labelled" } else { "" };
        let has_gaps = self.score_bounds.iter().flatten().any(|bounds| bounds.worst < bounds.best);
        let scope = if has_gaps { ", on what is known" } else { "" };
        format!("{lead}{finding}: {} points (95% interval {}{label}){scope}.", points(lift), self.interval_text())
    }

    /// An end that only just clears zero would otherwise look as if it did not.
    pub fn interval_text(&self) -> String {
        let text = points_interval(self.interval);
        match self.interval {
            [low, _] if low > 0.0 => text.replace("+0 to", "just over 0 to"),
            [_, high] if high < 0.0 => text.replace("to +0", "to just under 0"),
            _ => text,
        }
    }

    fn never_loaded(&self) -> Option<String> {
        if !self.was_never_loaded() || self.against.is_older_version() {
            return None;
        }
        let remedy = if self.series.setting.prompting == Prompting::Forced {
            "even when the agent was told to use it"
        } else if self.loads.on_tasks.total == 0 {
            "so reword its description"
        } else {
            "so only its description was tested; reword that, or pass --prompting forced"
        };
        let when = if self.loads.on_triggers.loaded > 0 { " for a task" } else { "" };
        Some(format!("It was never loaded{when}, {remedy}."))
    }

    fn basis(&self) -> Option<String> {
        self.lift?;
        let [own, other] = self.score_bounds?.map(bounds_text);
        let cases =
            if self.basis.cases == 1 { "this case".into() } else { format!("these {} cases", self.basis.cases) };
        let scores = match self.against {
            Variant::NONE => format!("{own} with it and {other} without"),
            against if against.is_older_version() => format!("{own} after it and {other} before"),
            _ => format!("{own} against {other}"),
        };
        let mut basis =
            format!("On {cases} the score was {scores}, in {} on each side", count(self.basis.trials, "trial"));
        if self.decision == Decision::NoDifference {
            basis +=
                &format!(", and the whole interval is within {} points of zero", margin_in_points(self.rule.margin));
        }
        Some(basis + ".")
    }

    fn cautions(&self) -> Vec<String> {
        let mut cautions = Vec::new();
        if self.basis.unknown > 0 {
            let times = count(self.basis.unknown, "time");
            cautions.push(format!("It could not be told {times} whether an assertion held."));
        }
        if self.basis.of_two_models > 0 {
            let pairs = count(self.basis.of_two_models, "pair");
            cautions.push(format!("In {pairs} of trials another model answered each side, so those count as unknown."));
        }
        if let Some(endings) = &self.unfinished_against {
            cautions.push(format!("The trials with {} did not always finish ({endings}).", self.other_side()));
        }
        if self.basis.lacks_judge && self.lift.is_some() {
            cautions.push("This leaves out the assertions and rubrics, which `skillgauge judge` scores.".into());
        }
        cautions
    }

    pub fn way_to_decide(&self) -> Option<String> {
        let has_other_advice = self.never_loaded().is_some() && self.basis.awaited == 0 && self.lift.is_some();
        if self.decision != Decision::Undecided || has_other_advice {
            return None;
        }
        let advice = if !self.confounded_by.is_empty() {
            format!("The two sides differ in {} too; run them together.", self.confounded_by.join(", "))
        } else if self.basis.awaited > 0 {
            let judging = if self.judge.is_some() { " and its judging" } else { "" };
            format!("There is no score yet for {}; finish the run{judging}.", count(self.basis.awaited, "trial"))
        } else if self.basis.of_two_models > 0 && self.rounds_needed.is_none() {
            "Run both sides on one model; --fresh starts again.".into()
        } else if self.lift.is_some() {
            self.more_evidence()
        } else if self.basis.lacks_judge {
            "Its assertions and rubrics need a judge; run `skillgauge judge`.".into()
        } else if self.basis.unknown > 0 {
            "Reword the assertions so that the work shows whether they hold.".into()
        } else if self.has_skipped_cases {
            "No case that could be run has anything to score; mend those that were skipped, or add others.".into()
        } else {
            "No case has anything that both sides could be scored on; give the cases assertions.".into()
        };
        Some(advice)
    }

    fn more_evidence(&self) -> String {
        let is_at_ceiling = self.scores.is_some_and(|scores| scores.iter().all(|score| *score >= 1.0));
        let cases = if is_at_ceiling { "harder cases" } else { "more cases" };
        let Some(rounds) = self.rounds_needed else {
            return format!("More repeats would hardly decide it; add {cases}, or widen --lift-margin.");
        };
        let trials = 2 * self.basis.trials.div_ceil(self.basis.rounds) * (rounds - self.basis.rounds);
        let or_else = if is_at_ceiling { format!(" Or add {cases}.") } else { String::new() };
        format!("If the scores hold, {trials} more trials would decide it: `eval --trials {rounds}`.{or_else}")
    }

    /// The lift on cases like these, which is a wider claim than the finding.
    pub fn wider_claim(&self) -> Option<String> {
        if self.decision == Decision::Undecided {
            return None;
        }
        let claim = self.on_other_cases?;
        let interval = points_interval(claim.interval);
        Some(if claim.shown {
            format!("That holds of other cases like these too ({interval}).")
        } else {
            format!("Whether that holds of other cases like these is open ({interval}); `draft` writes more of them.")
        })
    }

    pub fn extra_costs(&self) -> Option<String> {
        if self.extra.values().all(Option::is_none) {
            return None;
        }
        let parts = [Cost::Tokens, Cost::Seconds, Cost::Usd].map(|cost| match self.extra[&cost] {
            Some(extra) => format!("{} {}", cost.show_change(extra), cost.unit()),
            None if cost == Cost::Usd => "money unknown (see --price)".into(),
            None => format!("{} unknown", cost.unit()),
        });
        Some(format!("Extra for each task: {}.", parts.join(", ")))
    }

    pub fn loading(&self) -> String {
        let times = |LoadCount { loaded, total }| format!("{loaded} of {total} times");
        let wanted = self.loads.when_wanted();
        let unwanted = self.loads.on_negatives;
        let known = match (wanted.total, unwanted.total) {
            (0, 0) => return "Whether it was loaded is unknown; that takes a whole transcript.".into(),
            (0, _) => format!("Loaded {} when it should not be.", times(unwanted)),
            (_, 0) => {
                format!("Loaded {} when it should be. Whether it loads when it should not is untested.", times(wanted))
            }
            _ => format!("Loaded {} when it should be, and {} when it should not.", times(wanted), times(unwanted)),
        };
        match self.loads.unknown {
            0 => known,
            unknown => format!("{known} Of {} it is unknown.", count(unknown, "more trial")),
        }
    }

    pub fn judged_by(&self) -> Option<String> {
        let judge = self.judge.as_ref()?;
        let agent = self.series.setting.agent.name.as_deref();
        let is_the_agent = agent.is_some() && judge.name.split(", effort ").next() == agent;
        let who = if is_the_agent { ", the agent itself; --judge names another" } else { "" };
        let blindness = if !self.basis.saw_transcripts {
            ""
        } else {
            " It saw transcripts for some assertions, and was then not blind."
        };
        Some(format!("The judge was {}{who}.{blindness}", judge.label))
    }
}

fn margin_in_points(margin: f64) -> f64 {
    (margin * 1e4).round() / 100.0
}

impl Decision {
    /// What follows this many skills in a sentence.
    pub fn words(self, skills: usize) -> &'static str {
        let (one, several) = match self {
            Self::Helps => ("helps", "help"),
            Self::Hurts => ("hurts", "hurt"),
            Self::NoDifference => ("makes no difference worth having", "make no difference worth having"),
            Self::Undecided => ("is undecided", "are undecided"),
        };
        if skills == 1 { one } else { several }
    }
}
