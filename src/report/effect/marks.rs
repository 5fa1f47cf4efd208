//! What each trial of an author's case got on each of its criteria, from programs and from one judge.

use std::collections::{BTreeMap, HashMap};

use crate::experiment::cases::Case;
use crate::experiment::operation::OperationName;
use crate::experiment::plan::Cases;
use crate::grading::judgment::Finding;
use crate::grading::{Criterion, Source};
use crate::report::data::{Data, Entry};
use crate::report::judged::Judged;
use crate::report::key::Series;
use crate::util::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// From 0, the worst, to 1.
    Known(f64),
    /// A judge or a program could not tell, and never will.
    Unknown,
    /// The trial has still to be run or judged.
    Awaited,
}

impl Mark {
    fn of(value: Option<f64>) -> Self {
        value.map_or(Self::Unknown, Self::Known)
    }

    pub fn known(self) -> Option<f64> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }
}

/// One criterion of one case.
pub struct Line {
    pub case: String,
    pub criterion: Criterion,
    pub source: Source,
    /// Whether a judge saw a transcript for it, and so could tell the arm.
    pub saw_transcript: bool,
    names_the_skill: bool,
    /// Whether it is for a judge, and the run has had none.
    pub lacks_judge: bool,
}

impl Line {
    /// To ask whether the agent used the skill, or one of its files, would make any skill seem to help.
    pub fn needs_the_skill(&self) -> bool {
        let is_about_how_it_worked = self.saw_transcript || self.criterion.sought_in_transcript.is_some();
        self.criterion.with_skill_only || (is_about_how_it_worked && self.names_the_skill)
    }

    pub fn is_scored(&self) -> bool {
        !self.needs_the_skill() && !self.lacks_judge
    }
}

pub struct MarkedTrial<'a> {
    pub entry: &'a Entry<'a>,
    /// As `Data::whole_arm` gives it.
    pub series: Series,
    /// One for each line.
    pub marks: Vec<Mark>,
}

/// A case, or a batch of them, with its trials in every arm. Each arm's are in the order of their rounds.
pub struct MarkedCase<'a> {
    pub lines: Vec<Line>,
    pub trials: Vec<MarkedTrial<'a>>,
}

pub type MarkedCases<'a> = BTreeMap<OperationName, Vec<MarkedCase<'a>>>;

/// `judge` is the label of one of those in `judged`. Without one, only programs' scores count.
pub fn mark<'a>(data: &'a Data<'a>, judged: Option<&Judged>, judge: Option<&str>) -> Result<MarkedCases<'a>> {
    let mut findings: HashMap<usize, &[Finding]> = HashMap::new();
    for judgment in judged.iter().flat_map(|judged| &judged.judgments) {
        if Some(judgment.judge.as_str()) == judge && !judgment.is_of_adherence() {
            findings.insert(judgment.entry, &judgment.findings);
        }
    }

    let mut tasks = Vec::new();
    for (key, entries) in &data.arms {
        if key.setting.operation.built_in().is_none() {
            let wanted = entries.iter().filter(|entry| entry.trial.arm.is_task() && !entry.skipped);
            tasks.extend(wanted.map(|entry| (key, entry)));
        }
    }
    tasks.sort_by_key(|(_, entry)| (entry.run_index, entry.trial.repeat, in_counting_order(&entry.trial.cases[0])));

    let mut marked = MarkedCases::new();
    // Trials are of one case only if they were given the same and held to the same.
    let mut places = HashMap::new();
    for of_run in tasks.chunk_by(|(_, a), (_, b)| a.run_index == b.run_index) {
        let cases = of_run[0].1.run.cases()?;
        for (key, entry) in of_run {
            let its_cases = cases.of(entry.trial)?;
            let graders: Vec<_> = its_cases.iter().map(|case| &case.graders).collect();
            let of_operation = marked.entry(key.setting.operation).or_default();
            let place = *places.entry((&entry.cases, serde_json::json!(graders).to_string())).or_insert_with(|| {
                let lines = its_cases.iter().flat_map(|case| lines(case, &cases, judge.is_none())).collect();
                of_operation.push(MarkedCase { lines, trials: Vec::new() });
                of_operation.len() - 1
            });
            of_operation[place].add(entry, data.whole_arm(key), findings.get(&entry.number).copied());
        }
    }
    Ok(marked)
}

/// By this key, `case-2` comes before `case-10`.
fn in_counting_order(id: &str) -> (&str, usize, &str) {
    (id.trim_end_matches(|letter: char| letter.is_ascii_digit()), id.len(), id)
}

fn lines(case: &Case, cases: &Cases, has_no_judge: bool) -> Vec<Line> {
    let mut lines = Vec::new();
    for source in [Source::Program, Source::Model] {
        for criterion in case.criteria_by(source) {
            let words = criterion.sought_in_transcript.as_ref().unwrap_or(&criterion.text);
            let could_be_about_how = source == Source::Model || criterion.sought_in_transcript.is_some();
            lines.push(Line {
                case: case.id.clone(),
                names_the_skill: could_be_about_how && names_the_skill(words, case.operation, cases),
                criterion,
                source,
                saw_transcript: false,
                lacks_judge: source == Source::Model && has_no_judge,
            });
        }
    }
    lines
}

/// Whether `text` speaks of a skill, or has the name of this one or of a file of its own.
fn names_the_skill(text: &str, operation: OperationName, cases: &Cases) -> bool {
    let Some(definition) = cases.store.definitions.get(&operation) else { return false };
    // A pattern has a backslash before each dot.
    let text = text.to_lowercase().replace("\\b", " ").replace('\\', "");
    let is_in_a_name = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    let words: Vec<_> = text.split(|letter| !is_in_a_name(letter)).map(|word| word.trim_end_matches('.')).collect();
    let has = |name: &str| words.contains(&name.to_lowercase().as_str());
    // A name such as `pdf` is an ordinary word too, and so is that of a file such as README.md at the top.
    let name = &definition.skill_name;
    let is_sought_alone = [format!("\"{name}\""), format!("/{name}/")].iter().any(|quoted| text.contains(quoted));
    let has_its_name = is_sought_alone || (name.contains('-') && has(name));
    let mut paths = definition.skills.values().flat_map(|id| cases.store.tree(id).keys());
    let has_a_file = paths.any(|path| path.rsplit_once('/').is_some_and(|(_, name)| name.contains('.') && has(name)));
    ["skill", "skills", "skill.md", "load_skill"].into_iter().any(has) || has_its_name || has_a_file
}

impl<'a> MarkedCase<'a> {
    fn add(&mut self, entry: &'a Entry<'a>, series: Series, findings: Option<&[Finding]>) {
        let mut by_programs = entry.results().iter().flat_map(|result| &result.scores);
        let mut by_judge = findings.into_iter().flatten();
        let mut marks = Vec::new();
        for line in &mut self.lines {
            let mark = match line.source {
                _ if entry.was_not_reached() => Some(Mark::Known(0.0)),
                Source::Program => by_programs.next().map(|score| Mark::of(score.value)),
                Source::Model | Source::Person => by_judge.next().map(|finding| {
                    line.saw_transcript |= !finding.blind;
                    Mark::of(finding.share())
                }),
            };
            marks.push(mark.unwrap_or(Mark::Awaited));
        }
        self.trials.push(MarkedTrial { entry, series, marks });
    }
}
