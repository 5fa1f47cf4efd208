//! Each trial's scores, from programs, judges and reviewers, with the evidence that each cites.

use std::collections::HashMap;

use serde::Serialize;

use crate::grading::judgment::{Citation, Finding, share_of, verdict_words};
use crate::grading::{Evidence, Source};
use crate::judge::layout::Cited;
use crate::judge::workspace::original_path;
use crate::report::Report;
use crate::report::data::Entry;
use crate::report::effect::judged::PASS_MARK;
use crate::report::effect::marks::{Line, Mark, MarkedCase, MarkedCases, MarkedTrial};
use crate::report::effect::pairs::score_of_trial;
use crate::report::judged::Judgment;
use crate::report::page::excerpt;
use crate::report::selection::Outcome;
use crate::report::stats::small_suite::Bounds;
use crate::util::text::{clip, single_spaced};

/// The characters of one question, reason or quotation.
const TEXT_LENGTH: usize = 2000;
/// The characters of a criterion, where it stands as the cause of a failure.
const CAUSE_LENGTH: usize = 100;

/// All of them are by the number of an entry.
pub struct Marks<'a> {
    marked: HashMap<usize, (&'a MarkedCase<'a>, &'a MarkedTrial<'a>)>,
    by_judges: HashMap<usize, Vec<&'a Judgment>>,
    by_reviewers: HashMap<usize, Vec<&'a Judgment>>,
    first_judge: Option<&'a str>,
}

/// One criterion of one trial.
#[derive(Serialize)]
pub struct ShownScore {
    criterion: String,
    /// What was asked, if the criterion is only a rubric's name for it.
    question: Option<String>,
    /// Of the score that counts.
    result: Outcome,
    verdict: String,
    /// Why it is not in the trial's score, if it is not.
    remark: Option<&'static str>,
    /// The first is the one that the score comes from, unless that was overridden.
    opinions: Vec<Opinion>,
}

/// What one program, judge or reviewer said.
#[derive(Serialize)]
struct Opinion {
    by: String,
    verdict: String,
    reason: String,
    citations: Vec<ShownCitation>,
    is_overridden: bool,
}

#[derive(Serialize)]
struct ShownCitation {
    /// The file's own name, or words such as `the reply`.
    label: String,
    /// Which part of the page has it: `reply`, `request`, `conversation`, `made` or `given`.
    part: Option<&'static str>,
    file: Option<String>,
    picture: Option<String>,
    quote: Option<String>,
    /// False if the file does not hold the quotation.
    is_found: bool,
}

impl<'a> Marks<'a> {
    pub fn new(report: &'a Report, marked: &'a MarkedCases<'a>) -> Self {
        let by_entry = |judgments: Option<&'a Vec<Judgment>>| {
            let mut by_entry: HashMap<usize, Vec<_>> = HashMap::new();
            for judgment in judgments.into_iter().flatten() {
                by_entry.entry(judgment.entry).or_default().push(judgment);
            }
            by_entry
        };
        let trials = marked.values().flatten().flat_map(|case| case.trials.iter().map(move |trial| (case, trial)));
        Self {
            marked: trials.map(|(case, trial)| (trial.entry.number, (case, trial))).collect(),
            by_judges: by_entry(report.judged.as_ref().map(|judged| &judged.judgments)),
            by_reviewers: by_entry(report.reviewed.as_ref().map(|reviewed| &reviewed.judgments)),
            first_judge: report.first_judge(),
        }
    }

    /// `None` unless it is a scored trial of an author's task.
    pub fn score(&self, entry: &Entry) -> Option<Bounds> {
        let (case, trial) = self.marked.get(&entry.number).filter(|_| entry.is_scored())?;
        score_of_trial(case, trial).filter(|score| score.best - score.worst < 1.0)
    }

    fn lines(&self, entry: &Entry) -> impl Iterator<Item = (&'a Line, Mark)> + use<'a> {
        let marked = self.marked.get(&entry.number).copied();
        marked.into_iter().flat_map(|(case, trial)| case.lines.iter().zip(trial.marks.iter().copied()))
    }

    /// What the criteria of one of the entry's cases come to, unless it has none, and the texts of those that failed.
    pub fn outcome(&self, entry: &Entry, case: &str) -> (Option<Outcome>, Vec<String>) {
        let mut outcomes = Vec::new();
        let mut failed = Vec::new();
        for (line, mark) in self.lines(entry).filter(|(line, _)| entry.cases.len() == 1 || line.case == case) {
            if !line.needs_the_skill() {
                outcomes.push(outcome_of(line, mark));
            }
            if line.is_scored() && outcome_of(line, mark) == Outcome::Failed {
                failed.push(format!("failed: {}", clip(&single_spaced(&line.criterion.text), CAUSE_LENGTH)));
            }
        }
        (outcomes.into_iter().min(), failed)
    }

    /// What else a reader may want to find the trial by.
    pub fn remarks(&self, entry: &Entry) -> Vec<String> {
        let mut findings = self.by_judges.get(&entry.number).into_iter().flatten().flat_map(|one| &one.findings);
        let flags = [
            (findings.any(|finding| finding.overridden.is_some()), "a reviewer overrode the judge"),
            (self.by_reviewers.contains_key(&entry.number), "reviewed"),
            (
                entry.is_scored()
                    && self.lines(entry).any(|(line, mark)| line.source == Source::Model && mark == Mark::Awaited),
                "not judged",
            ),
        ];
        flags.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark.to_owned()).collect()
    }

    /// Its criteria in their order, and then the steps that any judge has held it to.
    pub fn shown(&self, entry: &Entry) -> Vec<ShownScore> {
        let of =
            |judgments: &HashMap<usize, Vec<&'a Judgment>>| judgments.get(&entry.number).cloned().unwrap_or_default();
        let (of_steps, mut judgments): (Vec<_>, Vec<_>) =
            of(&self.by_judges).into_iter().partition(|one| one.is_of_adherence());
        judgments.sort_by_key(|judgment| Some(judgment.judge.as_str()) != self.first_judge);
        let reviews = of(&self.by_reviewers);

        let mut by_programs = entry.results().iter().flat_map(|result| &result.scores);
        let mut next_question = 0;
        let mut shown = Vec::new();
        for (line, mark) in self.lines(entry) {
            let mut score = ShownScore::of_line(line, mark);
            if line.source == Source::Program {
                score.opinions.extend(by_programs.next().and_then(|own| Opinion::of_program(&own.evidence)));
            } else {
                let findings = |judgment: &&'a Judgment| Some((*judgment, judgment.findings.get(next_question)?));
                for (judgment, finding) in judgments.iter().filter_map(findings) {
                    if Some(judgment.judge.as_str()) == self.first_judge {
                        score.verdict = verdict_words(finding.counted_verdict());
                    }
                    score.question =
                        Some(excerpt(&finding.question.text, TEXT_LENGTH)).filter(|text| *text != score.criterion);
                    score.opinions.push(Opinion::of_judge(&judgment.judge, finding));
                }
                let marks = reviews.iter().filter_map(findings);
                let said = marks.filter(|(_, mark)| !mark.verdict.is_null() || !mark.reason.is_empty());
                score.opinions.extend(said.map(|(review, mark)| Opinion::of_reviewer(&review.judge, mark)));
                next_question += 1;
            }
            shown.push(score);
        }
        for judgment in of_steps {
            shown.extend(judgment.findings.iter().map(|finding| ShownScore::of_step(&judgment.judge, finding)));
        }
        shown
    }
}

fn outcome_of(line: &Line, mark: Mark) -> Outcome {
    let pass_mark = if line.source == Source::Program { 1.0 } else { PASS_MARK };
    match mark {
        Mark::Known(value) if value >= pass_mark => Outcome::Passed,
        Mark::Known(_) => Outcome::Failed,
        _ if line.lacks_judge => Outcome::Unjudged,
        Mark::Unknown | Mark::Awaited => Outcome::Unknown,
    }
}

impl ShownScore {
    fn of_line(line: &Line, mark: Mark) -> Self {
        let result = outcome_of(line, mark);
        let verdict = match (result, mark) {
            (_, Mark::Awaited) => "not judged",
            (_, Mark::Unknown) => "cannot tell",
            (Outcome::Passed, _) => "true",
            _ => "false",
        };
        Self {
            criterion: excerpt(&line.criterion.text, TEXT_LENGTH),
            question: None,
            result,
            verdict: verdict.into(),
            remark: line.needs_the_skill().then_some("Not scored, since only an arm with the skill could meet it."),
            opinions: Vec::new(),
        }
    }

    fn of_step(judge: &str, finding: &Finding) -> Self {
        Self {
            criterion: excerpt(&finding.question.text, TEXT_LENGTH),
            question: None,
            result: match share_of(&finding.verdict) {
                Some(share) if share >= PASS_MARK => Outcome::Passed,
                Some(_) => Outcome::Failed,
                None => Outcome::Unknown,
            },
            verdict: verdict_words(&finding.verdict),
            remark: Some("A step of the skill, which is no part of the score."),
            opinions: vec![Opinion::of_judge(judge, finding)],
        }
    }
}

impl Opinion {
    fn new(by: &str, verdict: String, reason: &str) -> Self {
        let reason = excerpt(reason, TEXT_LENGTH);
        Self { by: excerpt(by, TEXT_LENGTH), verdict, reason, citations: Vec::new(), is_overridden: false }
    }

    fn of_program(evidence: &Evidence) -> Option<Self> {
        let reason = match evidence {
            Evidence::Note(note) => note.clone(),
            Evidence::Check(Some(check)) => format!("{}\n{}", check.end, check.output.trim()),
            Evidence::Answer(answer) => format!("the answer is {}", answer.grade),
            _ => return None,
        };
        Some(Self::new("A program", String::new(), &reason))
    }

    fn of_judge(judge: &str, finding: &Finding) -> Self {
        let sight = if finding.blind { "" } else { ", who saw the transcript and so was not blind" };
        let found = finding.evidence.iter().map(|citation| ShownCitation::new(citation, true));
        let rejected = finding.rejected.iter().map(|citation| ShownCitation::new(citation, false));
        Self {
            citations: found.chain(rejected).collect(),
            is_overridden: finding.overridden.is_some(),
            ..Self::new(&format!("The judge {judge}{sight}"), verdict_words(&finding.verdict), &finding.reason)
        }
    }

    fn of_reviewer(reviewer: &str, mark: &Finding) -> Self {
        Self::new(&format!("The reviewer {reviewer}"), verdict_words(&mark.verdict), &mark.reason)
    }
}

impl ShownCitation {
    fn new(citation: &Citation, is_found: bool) -> Self {
        let of_file = |name: &str, part| (original_path(name), Some(part), Some(original_path(name)));
        let mut picture = None;
        let (mut label, part, file) = match Cited::at(&citation.file) {
            Cited::Request => ("the request".into(), Some("request"), None),
            Cited::Reply => ("the reply".into(), Some("reply"), None),
            Cited::Conversation => ("the conversation".into(), Some("conversation"), None),
            Cited::Transcript => ("the transcript".into(), None, None),
            Cited::Contents => ("the list of files".into(), None, None),
            Cited::Made(name) => of_file(name, "made"),
            Cited::Given(name) => of_file(name, "given"),
            Cited::Picture(name, label) => {
                picture = Some(label);
                of_file(name, "made")
            }
            Cited::Other => (citation.file.clone(), None, None),
        };
        if let Some(picture) = &picture {
            label += &format!(", {picture}");
        }
        let text = |text: &str| excerpt(text, TEXT_LENGTH);
        Self {
            label: text(&label),
            part,
            file: file.as_deref().map(text),
            picture,
            quote: citation.quote.as_deref().map(text),
            is_found,
        }
    }
}
