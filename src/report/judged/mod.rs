//! Judged scores. They are model-labelled, and enter no pass rate.

mod agreement;
pub mod preference;
pub mod reviewed;
mod tally;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::comparison::{Comparison, MeasuredArms, compare};
use super::data::{Data, Entry};
use super::key::{Factor, Key, Series};
use super::measure::Scale;
use crate::experiment::operation::HarnessJob;
use crate::grading::Measure;
use crate::grading::judgment::Finding;
use crate::judge::round::Round;
use crate::judge::{Extras, Item, JudgingStatus, State};
use crate::record::Run;
use crate::record::relay::NOT_ENFORCED;
use crate::record::reviews::Reviews;
use crate::util::error::Result;
pub use agreement::{Agreement, Disagreement};
use preference::PairResult;
pub use tally::Counts;
use tally::Tally;

pub struct Judged {
    /// Any that `eval` was given comes first.
    pub judges: Vec<JudgeName>,
    pub scores: Vec<ArmScore>,
    pub comparisons: Vec<Comparison>,
    pub judgments: Vec<Judgment>,
    pub faults: Vec<Fault>,
    pub pairs: Vec<PairResult>,
    /// The folders of the judgments that were edited on the disk, and so do not count.
    pub edited: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JudgeName {
    pub name: String,
    /// What the report calls it.
    pub label: String,
}

/// What one judge gave one arm on one measure.
pub struct ArmScore {
    pub judge: String,
    pub measure: Measure,
    pub arm: Series,
    /// On the measure's `Scale`, as is the interval. Each case weighs the same.
    pub mean: Option<f64>,
    pub interval: Option<[f64; 2]>,
    /// False if the judge saw a transcript, which shows the arm, for any of this measure's findings in any arm.
    pub blind: bool,
    pub cases: usize,
    pub trials: Counts,
}

/// What one judge said of one trial's work, or of its adherence.
#[derive(Serialize)]
pub struct Judgment {
    pub judge: String,
    /// The number of the trial's entry.
    #[serde(skip)]
    pub entry: usize,
    pub trial: String,
    pub case: String,
    pub arm: Series,
    pub findings: Vec<Finding>,
    /// False if the trial produced nothing, so that its scores are no one's opinion.
    #[serde(skip)]
    pub was_asked: bool,
}

impl Judgment {
    /// Whether it holds the trial to the skill's steps, and not to its case's criteria.
    pub fn is_of_adherence(&self) -> bool {
        self.findings.iter().any(|finding| finding.question.measure() == Measure::Adherence)
    }
}

/// The attempts at a judgment that failed for one reason.
#[derive(Serialize)]
pub struct Fault {
    pub judge: String,
    pub reason: String,
    pub times: usize,
}

impl Judged {
    /// Whether the judge could not tell the two arms apart. It has to read the request.
    pub fn is_blind_to(&self, comparison: &Comparison) -> bool {
        let is_of_it =
            |score: &&ArmScore| score.measure == comparison.measure && Some(&score.judge) == comparison.judge.as_ref();
        self.scores.iter().filter(is_of_it).all(|score| score.blind)
            && !matches!(comparison.factor, Factor::Request | Factor::Operation)
    }

    /// `None` if no run has been judged.
    pub fn of(data: &Data) -> Result<Option<Self>> {
        let rounds_by_run: Vec<_> = data.runs.iter().map(|run| Round::all(&run.folder)).collect::<Result<_>>()?;
        let of_eval = data.runs.iter().filter_map(|run| run.manifest.plan.evaluation.as_ref()?.judge.as_deref());
        let judges = Judge::all(of_eval.collect(), rounds_by_run.iter().flatten());
        if judges.is_empty() {
            return Ok(None);
        }
        let mut gathered = Gathered::default();
        let mut pairs = Vec::new();
        for (run, rounds) in data.runs.iter().zip(&rounds_by_run) {
            let cases = run.cases()?;
            let entries = entries_by_trial_id(data, run);
            let reviews = Reviews::read(&run.folder)?;
            for judge in &judges {
                let mut status = JudgingStatus::new(run, &cases, rounds, judge.name, judge.extras())?;
                for item in &mut status.items {
                    item.apply_overrides(&reviews);
                    gathered.add(&judge.label, item, &entries);
                }
                pairs.extend(status.pairs.iter().filter_map(|pair| PairResult::of_judge(&judge.label, pair, &entries)));
            }
        }
        let names =
            judges.iter().map(|judge| JudgeName { name: judge.name.into(), label: judge.label.clone() }).collect();
        let faults = judges.iter().flat_map(Judge::faults).collect();
        let edited = rounds_by_run.iter().flatten().flat_map(Round::edited).collect();
        let Scored { scores, family, judgments } = gathered.finish();
        Ok(Some(Self { judges: names, scores, comparisons: compare(&family, data), judgments, faults, pairs, edited }))
    }
}

/// The entries that a run added, each with its arm, by the ids of their trials.
type Entries<'a> = HashMap<&'a str, (&'a Key, &'a Entry<'a>)>;

fn entries_by_trial_id<'a>(data: &'a Data, run: &Run) -> Entries<'a> {
    let mut by_id = HashMap::new();
    for (key, entries) in &data.arms {
        for entry in entries.iter().filter(|entry| std::ptr::eq(entry.run, run)) {
            by_id.insert(entry.trial.id.as_str(), (key, entry));
        }
    }
    by_id
}

/// A judge, with its rounds in all the runs.
struct Judge<'a> {
    name: &'a str,
    /// What the report calls it.
    label: String,
    rounds: Vec<&'a Round>,
}

impl<'a> Judge<'a> {
    /// Those that `eval` was given, which may have had nothing to judge, and then the others of these rounds.
    fn all(of_eval: BTreeSet<&'a str>, rounds: impl Iterator<Item = &'a Round>) -> Vec<Self> {
        let mut by_name: BTreeMap<&str, Vec<&Round>> = of_eval.iter().map(|name| (*name, Vec::new())).collect();
        for round in rounds {
            by_name.entry(round.judge()).or_default().push(round);
        }
        let judges = by_name.into_iter().map(|(name, rounds)| Self { name, label: label(name, &rounds), rounds });
        let mut judges = Vec::from_iter(judges);
        judges.sort_by_key(|judge| !of_eval.contains(judge.name));
        judges
    }

    /// What it was asked for in any of the runs.
    fn extras(&self) -> Extras {
        let has = |job| self.rounds.iter().any(|round| round.has(job));
        Extras { adherence: has(HarnessJob::DeriveSteps), pairwise: has(HarnessJob::JudgePair) }
    }

    fn faults(&self) -> Vec<Fault> {
        let mut counts: BTreeMap<&String, usize> = BTreeMap::new();
        for round in &self.rounds {
            for reason in round.run.trials().iter().flat_map(|trial| round.run.fault_reasons(trial)) {
                *counts.entry(reason).or_default() += 1;
            }
        }
        let mut faults = Vec::new();
        for (reason, times) in counts {
            faults.push(Fault { judge: self.label.clone(), reason: reason.clone(), times });
        }
        faults
    }
}

/// A judge's name, with the models that its verdicts came from where the name does not say. A judge on the relay was
/// only asked to keep to what it was shown.
fn label(name: &str, rounds: &[&Round]) -> String {
    let rows: Vec<_> = rounds.iter().flat_map(|round| round.run.scored_rows()).collect();
    let models: BTreeSet<_> = rows.iter().filter_map(|row| row.model.as_deref()).collect();
    let models = Vec::from_iter(models).join(", ");
    // In a name, the model follows a colon, and is last or followed by a comma.
    let is_in_name = format!("{name},").contains(&format!(":{models},"));
    let mut remarks = Vec::new();
    if !models.is_empty() && !is_in_name {
        remarks.push(models.as_str());
    }
    if rows.iter().any(|row| row.relayed.is_some()) {
        remarks.push(NOT_ENFORCED);
    }
    if remarks.is_empty() { name.into() } else { format!("{name} ({})", remarks.join("; ")) }
}

/// What the judges have said so far.
#[derive(Default)]
struct Gathered {
    /// By the judge's label and the measure, and then by arm.
    tallies: BTreeMap<(String, Measure), BTreeMap<Series, Tally>>,
    judgments: Vec<Judgment>,
}

/// What that comes to.
struct Scored {
    scores: Vec<ArmScore>,
    family: Vec<MeasuredArms>,
    judgments: Vec<Judgment>,
}

impl Gathered {
    fn add(&mut self, judge: &str, item: &Item, entries: &Entries) {
        let Some((key, entry)) = entries.get(item.trial.id.as_str()) else { return };
        let arm = key.series();
        for measure in measures_of(item) {
            let arms = self.tallies.entry((judge.to_owned(), measure.clone())).or_default();
            arms.entry(arm.clone()).or_default().add(&measure, entry, item);
        }
        if let Some(scores) = item.scores() {
            self.judgments.push(Judgment {
                judge: judge.to_owned(),
                was_asked: matches!(item.state, State::Judged(_)),
                entry: entry.number,
                trial: item.trial.id.clone(),
                case: item.trial.cases[0].clone(),
                arm: arm.clone(),
                findings: scores.iter().filter_map(|score| score.evidence.judgment().cloned()).collect(),
            });
        }
    }

    fn finish(self) -> Scored {
        let mut scores = Vec::new();
        let mut family = Vec::new();
        for ((judge, measure), tallies) in self.tallies {
            let blind = measure != Measure::Adherence && !tallies.values().any(|tally| tally.saw_transcript);
            let mut samples = BTreeMap::new();
            for (arm, tally) in tallies {
                scores.push(ArmScore::new(&judge, &measure, &arm, &tally, blind));
                samples.insert(arm, tally.into_sample());
            }
            family.push(MeasuredArms { measure, judge: Some(judge), samples });
        }
        let mut judgments = self.judgments;
        judgments.sort_by(|a, b| (&a.judge, &a.case, &a.arm, &a.trial).cmp(&(&b.judge, &b.case, &b.arm, &b.trial)));
        Scored { scores, family, judgments }
    }
}

fn measures_of(item: &Item) -> BTreeSet<Measure> {
    let scored =
        item.questions.questions.iter().zip(&item.criteria).filter(|(_, criterion)| !criterion.with_skill_only);
    let mut measures: BTreeSet<_> = scored.map(|(question, _)| question.measure()).collect();
    // Adherence has no questions until the steps are derived, and its trials are counted all the same.
    if item.job == HarnessJob::JudgeAdherence {
        measures.insert(Measure::Adherence);
    }
    measures
}

impl ArmScore {
    fn new(judge: &str, measure: &Measure, arm: &Series, tally: &Tally, blind: bool) -> Self {
        let scale = Scale::of(measure);
        Self {
            judge: judge.to_owned(),
            measure: measure.clone(),
            arm: arm.clone(),
            mean: tally.mean().map(|mean| scale.value(mean)),
            interval: tally.interval().map(|ends| ends.map(|end| scale.value(end))),
            blind,
            cases: tally.cases(),
            trials: tally.counts,
        }
    }
}
