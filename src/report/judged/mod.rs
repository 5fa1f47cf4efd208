//! Judged scores. They are model-labelled, and no other figure is made from them.

mod show;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::comparison::factor;
use super::data::{Data, Entry};
use super::key::Series;
use crate::experiment::operation::HarnessJob;
use crate::grading::Measure;
use crate::grading::judgment::{Finding, Question};
use crate::judge::round::Round;
use crate::judge::{Item, JudgingStatus, State};
use crate::report::stats::paired::{self, holm};
use crate::report::stats::{ALPHA, mean, wilson};
use crate::util::error::Result;

#[derive(Serialize)]
pub struct Judged {
    label: &'static str,
    scores: Vec<Score>,
    differences: Vec<Difference>,
    judgments: Vec<Judgment>,
    faults: Vec<Fault>,
}

#[derive(Serialize)]
struct Fault {
    judge: String,
    reason: String,
    times: usize,
}

/// The JSON report names a measure in `measure`, and a rubric's question in `rubric`.
fn measure_fields<S: serde::Serializer>(measure: &Measure, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    match measure {
        Measure::Rubric(name) => serde_json::json!({ "measure": "rubric", "rubric": name }),
        other => serde_json::json!({ "measure": other }),
    }
    .serialize(serializer)
}

/// The worst score, and how far the best is above it.
fn scale(measure: &Measure) -> (f64, f64) {
    if let Measure::Rubric(_) = measure { (1.0, 4.0) } else { (0.0, 1.0) }
}

#[derive(Serialize)]
struct Score {
    judge: String,
    #[serde(flatten, serialize_with = "measure_fields")]
    measure: Measure,
    #[serde(flatten)]
    arm: Series,
    blind: bool,
    /// Each case weighs the same.
    mean: Option<f64>,
    interval: Option<[f64; 2]>,
    cases: usize,
    trials: Counts,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Counts {
    scored: usize,
    /// Among the scored.
    produced_nothing: usize,
    names_skill: usize,
    unjudged: usize,
    /// Among the unjudged.
    changed: usize,
    no_transcript: usize,
    pending: usize,
    faults: usize,
}

#[derive(Serialize)]
struct Difference {
    judge: String,
    #[serde(flatten, serialize_with = "measure_fields")]
    measure: Measure,
    arm: Series,
    against: Series,
    factor: &'static str,
    blind: bool,
    cases: usize,
    difference: f64,
    interval: [f64; 2],
    p_adjusted: f64,
    /// Whether every trial of both arms that has ended is scored. If not, nothing is significant.
    complete: bool,
    significant: bool,
}

#[derive(Serialize)]
struct Judgment {
    judge: String,
    trial: String,
    case: String,
    arm: Series,
    findings: Vec<Finding>,
}

/// One arm's trials on one measure.
#[derive(Default)]
struct Tally {
    /// By case, from 0 to 1. A trial that has ended without a score is `None`.
    shares: BTreeMap<usize, Vec<Option<f64>>>,
    /// By case. Arms are paired only where they were asked the same.
    asked: BTreeMap<usize, BTreeSet<String>>,
    counts: Counts,
}

impl Tally {
    fn add(&mut self, case: usize, item: &Item, measure: &Measure) {
        let counts = &mut self.counts;
        counts.faults += item.faults;
        counts.names_skill += usize::from(item.names_skill);
        counts.scored += usize::from(item.scores().is_some());
        counts.unjudged += usize::from(item.is_unjudged());
        match item.state {
            State::Pending => return counts.pending += 1,
            State::Unknown => counts.no_transcript += 1,
            State::Nothing(_) => counts.produced_nothing += 1,
            State::Wanted { changed, .. } => counts.changed += usize::from(changed),
            State::AwaitingSteps | State::Judged(_) => {}
        }
        let share = item.scores().map(|scores| {
            mean(scores.iter().filter(|score| score.measure == *measure).filter_map(|score| score.value))
        });
        self.shares.entry(case).or_default().push(share);
        self.asked.entry(case).or_default().insert(item.questions.to_json());
    }

    /// Each case's mean, with `missing` for the trials that have no score.
    fn means(&self, missing: Option<f64>) -> BTreeMap<usize, f64> {
        let of_case = |shares: &[Option<f64>]| mean(shares.iter().filter_map(|share| share.or(missing)));
        self.shares.iter().map(|(case, shares)| (*case, of_case(shares))).filter(|(_, mean)| !mean.is_nan()).collect()
    }

    /// No score from 0 to 1 varies more than a yes or no with the same mean, so Wilson's interval over the cases
    /// is wide enough. Its ends take the missing scores to be the worst and the best.
    fn interval(&self) -> [f64; 2] {
        let bounds = |missing| wilson(mean(self.means(Some(missing)).into_values()), self.shares.len() as f64);
        [bounds(0.0)[0], bounds(1.0)[1]]
    }

    fn less(&self, other: &Self) -> Option<paired::Difference> {
        let others = other.means(None);
        let shared = self.means(None).into_iter().filter(|(case, _)| self.asked.get(case) == other.asked.get(case));
        paired::Difference::of_cases(shared.filter_map(|(case, own)| Some(own - others.get(&case)?)))
    }
}

type Tallies = BTreeMap<(String, Measure), BTreeMap<Series, Tally>>;

impl Judged {
    /// `None` if no run has been judged.
    pub fn of(data: &Data) -> Result<Option<Self>> {
        let rounds: Vec<_> = data.runs.iter().map(|run| Round::all(&run.folder)).collect::<Result<_>>()?;
        let mut judges: BTreeMap<&str, Vec<&Round>> = BTreeMap::new();
        rounds.iter().flatten().for_each(|round| judges.entry(round.judge()).or_default().push(round));
        if judges.is_empty() {
            return Ok(None);
        }
        let (mut tallies, mut judgments, series) = (Tallies::new(), Vec::new(), data.series());
        for (run, rounds) in data.runs.iter().zip(&rounds) {
            let cases = run.cases()?;
            let entries = series.iter().flat_map(|(arm, entries)| entries.iter().map(move |entry| (arm, *entry)));
            let entries: HashMap<&str, (&Series, &Entry)> =
                entries.filter(|(_, entry)| std::ptr::eq(entry.run, *run)).map(|one| (&*one.1.trial.id, one)).collect();
            for (name, own) in &judges {
                let (judge, adherence) =
                    (full_name(name, own), own.iter().any(|round| round.has(HarnessJob::DeriveSteps)));
                for item in JudgingStatus::new(run, &cases, rounds, name, adherence)?.items {
                    let Some(&(arm, entry)) = entries.get(&*item.trial.id) else { continue };
                    let measures = item.questions.questions.iter().map(Question::measure);
                    let measures =
                        measures.chain((item.job == HarnessJob::JudgeAdherence).then_some(Measure::Adherence));
                    for measure in measures.collect::<BTreeSet<_>>() {
                        let arms = tallies.entry((judge.clone(), measure.clone())).or_default();
                        arms.entry(arm.clone()).or_default().add(entry.cases[0], &item, &measure);
                    }
                    if let Some(scores) = item.scores() {
                        let (trial, case) = (item.trial.id.clone(), item.trial.cases[0].clone());
                        let (judge, arm, findings) = (
                            judge.clone(),
                            arm.clone(),
                            scores.iter().filter_map(|score| score.evidence.judgment().cloned()).collect(),
                        );
                        judgments.push(Judgment { judge, trial, case, arm, findings });
                    }
                }
            }
        }
        judgments.sort_by(|a, b| (&a.judge, &a.case, &a.arm, &a.trial).cmp(&(&b.judge, &b.case, &b.arm, &b.trial)));
        let (scores, differences) = (scores(&tallies), differences(&tallies));
        Ok(Some(Self { label: "model-labelled", scores, differences, judgments, faults: faults(&judges) }))
    }
}

/// With the models that its verdicts came from, where its name does not say.
fn full_name(name: &str, rounds: &[&Round]) -> String {
    let rows = rounds.iter().flat_map(|round| round.run.trials().iter().filter_map(|trial| round.run.scored(trial)));
    let models = Vec::from_iter(rows.filter_map(|row| row.model.as_deref()).collect::<BTreeSet<_>>()).join(", ");
    if models.is_empty() || format!("{name},").contains(&format!(":{models},")) {
        name.into()
    } else {
        format!("{name} ({models})")
    }
}

fn faults(judges: &BTreeMap<&str, Vec<&Round>>) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (name, rounds) in judges {
        let runs = rounds.iter().map(|round| &round.run);
        let mut reasons: Vec<_> =
            runs.flat_map(|run| run.trials().iter().flat_map(|one| run.fault_reasons(one))).collect();
        reasons.sort();
        let judge = full_name(name, rounds);
        let fault = |same: &[&String]| Fault { judge: judge.clone(), reason: same[0].clone(), times: same.len() };
        faults.extend(reasons.chunk_by(|a, b| a == b).map(fault));
    }
    faults
}

fn scores(tallies: &Tallies) -> Vec<Score> {
    let mut scores = Vec::new();
    for ((judge, measure), arms) in tallies {
        let (worst, range) = scale(measure);
        for (arm, tally) in arms {
            let means = tally.means(None);
            let known = (!means.is_empty()).then_some(());
            scores.push(Score {
                judge: judge.clone(),
                measure: measure.clone(),
                arm: arm.clone(),
                blind: *measure != Measure::Adherence,
                mean: known.map(|()| worst + range * mean(means.values().copied())),
                interval: known.map(|()| tally.interval().map(|end| worst + range * end)),
                cases: means.len(),
                trials: tally.counts,
            });
        }
    }
    scores
}

fn differences(tallies: &Tallies) -> Vec<Difference> {
    let mut all = Vec::new();
    for ((judge, measure), arms) in tallies {
        let (_, range) = scale(measure);
        for ((arm, own), (against, other)) in arms.iter().flat_map(|one| arms.iter().map(move |other| (one, other))) {
            let factor = factor((arm, &arm.setting.levels()), (against, &against.setting.levels()));
            let Some((factor, paired)) = factor.and_then(|factor| Some((factor, own.less(other)?))) else { continue };
            all.push(Difference {
                judge: judge.clone(),
                measure: measure.clone(),
                arm: arm.clone(),
                against: against.clone(),
                factor,
                // The judge has to read the request.
                blind: *measure != Measure::Adherence && !["request", "operation"].contains(&factor),
                cases: paired.cases,
                difference: range * paired.value,
                interval: paired.interval().map(|end| range * end),
                p_adjusted: paired.p_value(),
                complete: [own, other].iter().all(|tally| tally.shares.values().flatten().all(Option::is_some)),
                significant: false,
            });
        }
    }
    let adjusted = holm(&all.iter().map(|one| one.p_adjusted).collect::<Vec<_>>());
    let adjust = |(one, p_adjusted): (Difference, f64)| Difference {
        p_adjusted,
        significant: one.complete && p_adjusted <= ALPHA,
        ..one
    };
    all.into_iter().zip(adjusted).map(adjust).collect()
}
