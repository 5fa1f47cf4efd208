//! Brings in what other tools recorded.

mod upstream;

use std::path::{Path, PathBuf};

use crate::agent::transcript::{self, Close, Format, Transcript};
use crate::experiment::arm::Arm;
use crate::experiment::cases::Case;
use crate::experiment::operation::Definition;
use crate::experiment::plan::{Plan, Planned, Trial, name_trials};
use crate::experiment::skills::markdown::answer_blocks;
use crate::experiment::suite::Suite;
use crate::load::LoadedSuite;
use crate::record::trajectory::{Speaker, Trajectory};
use crate::record::{EndedBy, Ending, Manifest, Row, Run, RunKind, Writer};
use crate::trials::assess::{Observed, assess};
use crate::trials::regrade::reassess;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Result};
use crate::workspace::{Task, TrialOutputs};

#[derive(Clone, Copy)]
pub struct Options {
    pub format: Option<Format>,
    /// Grade a transcript that has no answer as `missing`, instead of refusing it.
    pub allow_missing: bool,
}

/// Reads an ATIF file or a CLI's log.
pub fn read_transcript(path: &Path, format: Option<Format>) -> Result<Transcript> {
    let text = read_text(path)?;
    let refuse = |problem: &str| Error::input(format!("{}: {problem}", path.display()));
    let unknown = || match crate::util::json_rows::split(&path.display().to_string(), &text) {
        Ok(_) => refuse("this is neither ATIF nor a known CLI's log; check the file, or pass --format"),
        Err(broken) => broken,
    };
    let format = format.or_else(|| transcript::detect(&text)).ok_or_else(unknown)?;
    let mut transcript = Transcript::new(Trajectory::new(format.name(), "unknown", None));
    transcript::read(format, &text, &mut transcript);
    match &transcript.close {
        Some(Close::Failed(problem)) if transcript.trajectory.steps.is_empty() => return Err(refuse(problem)),
        _ if transcript.trajectory.steps.is_empty() => {
            return Err(refuse(&format!("it has no {format} steps; check --format")));
        }
        _ if format != Format::Atif => transcript.trajectory.set_usage(&transcript.usage),
        _ => {}
    }
    Ok(transcript)
}

/// Gives a dispatched trial its transcript, so that it can be audited. Its grades stay as they are.
pub fn attach(folder: &Path, id: &str, mut transcript: Transcript) -> Result<Run> {
    let mut writer = Writer::open(folder)?;
    let run = &writer.run;
    let trial = run.trial(id)?;
    let problem = |problem: &str| Error::input(format!("trial {id} {problem}"));
    let old = run.scored(trial).filter(|row| row.ended_by == EndedBy::Orchestrator);
    let old =
        old.ok_or_else(|| problem("is not a dispatched trial that has ended; report it first with `collect --ended`"))?;
    let workspace = crate::trials::dispatch::collect::handouts(run)?
        .remove(id)
        .map(|handout| handout.workspace)
        .unwrap_or_default();
    let text = serde_json::to_string(&transcript.trajectory).unwrap_or_default();
    if let Some(other) = run.trials().iter().find(|other| !text.contains(id) && text.contains(&other.id)) {
        return Err(problem(&format!("is not in this transcript, but {} is; check --trial", other.id)));
    }
    transcript.trajectory.set_workspace(&workspace.to_string_lossy());
    run.trial_folder(trial).keep_trajectory(&transcript.trajectory)?;

    let mut row = reassess(run, &run.cases()?, trial, old)?;
    row.model = row.model.or(transcript.trajectory.agent.model_name);
    row.usage = transcript.usage.or(row.usage);
    writer.append(row)?;
    Ok(writer.run)
}

/// One trial that was run elsewhere. Its id is given when the run is made.
struct Imported {
    trial: Trial,
    row: Row,
    answers: Vec<Option<Vec<u8>>>,
    trajectory: Option<Trajectory>,
}

impl Imported {
    fn new(arm: Arm, cases: &[&Case]) -> Self {
        let cases: Vec<_> = cases.iter().map(|case| case.id.clone()).collect();
        let trial = Trial::new(Arm { batch: cases.len().max(1), ..arm }, 1, cases);
        Self { row: Row::new(&trial, Ending::Finished, EndedBy::Import), trial, answers: Vec::new(), trajectory: None }
    }
}

/// Makes a run of upstream's result files and of transcripts, a trial from each file.
///
/// `suite` gives the one operation and the cases; for transcripts, also the one mode.
pub fn import(files: &[PathBuf], options: Options, suite: &Suite, out: &Path) -> Result<Run> {
    let &[Some(operation)] = &suite.operations.iter().map(|name| name.built_in()).collect::<Vec<_>>()[..] else {
        return Err(Error::input("say which operation the files are of, with one --operation"));
    };
    let cases =
        if suite.datasets.is_empty() { Vec::new() } else { LoadedSuite::from(suite.clone()).cases(None)?.cases };
    let cases: Vec<_> = cases.into_iter().filter(|case| !case.expects_error()).collect();
    let mut all = Vec::new();
    for (index, path) in files.iter().enumerate() {
        if files[..index].iter().any(|earlier| earlier.canonicalize().ok() == path.canonicalize().ok() && path.exists())
        {
            return Err(Error::input(format!(
                "{} is given twice, and would count twice; give it once",
                path.display()
            )));
        }
        all.push(match upstream::read(path, operation, &cases)?.filter(|_| options.format.is_none()) {
            Some(result) => result,
            None if files[..index].iter().any(|earlier| {
                answer_beside(earlier, &cases).is_some_and(|answer| Some(answer) == answer_beside(path, &cases))
            }) =>
            {
                return Err(Error::input(format!(
                    "{} would share its answer file with another transcript; give each a folder",
                    path.display()
                )));
            }
            None => from_transcript(path, options, suite, &cases)?,
        });
    }

    let mut trials: Vec<_> = all.iter().map(|one| one.trial.clone()).collect();
    name_trials(&mut trials, suite.seed);
    let modes =
        trials.iter().map(|trial| trial.arm.mode).collect::<std::collections::BTreeSet<_>>().into_iter().collect();
    let plan = Plan::new(Suite { name: "import".into(), modes, ..suite.portable() }, trials);
    let planned = Planned { plan, cases: cases.into_iter().collect(), left_out: 0, proofs: Vec::new() };
    let mut writer = Writer::create(out, Manifest::bare(RunKind::Import, &planned), &planned.cases, &[])?;
    for (trial, one) in planned.plan.trials.iter().zip(all) {
        let (mut row, count) = (Row { trial: trial.id.clone(), ..one.row }, trial.cases.len());
        let files = one
            .answers
            .into_iter()
            .enumerate()
            .filter_map(|(index, answer)| Some((answer_name(index, count).into(), answer?)));
        let outputs = TrialOutputs { files: files.collect(), notes: Vec::new() };
        if !row.ending.is_fault() {
            let task = Task::bare(trial, &planned.cases)?;
            let observed = Observed {
                read_file: &|path| outputs.read_file(path),
                trajectory: one.trajectory.as_ref(),
                check: None,
            };
            assess(&mut row, &task, &suite.steps, &observed);
        }
        let folder = writer.run.trial_folder(trial);
        folder.keep_files(&outputs)?;
        one.trajectory.iter().try_for_each(|trajectory| folder.keep_trajectory(trajectory))?;
        writer.append(row)?;
    }
    Ok(writer.run)
}

fn answer_name(index: usize, count: usize) -> String {
    Definition::default().file_names(index, count).1
}

fn answer_beside(transcript: &Path, cases: &[Case]) -> Option<PathBuf> {
    (0..cases.len()).find_map(|index| transcript.with_file_name(answer_name(index, cases.len())).canonicalize().ok())
}

/// The answers are the files beside the transcript, or else the last fenced blocks of its reply.
fn from_transcript(path: &Path, options: Options, suite: &Suite, cases: &[Case]) -> Result<Imported> {
    let transcript = read_transcript(path, options.format)?;
    // A saved conversation has no final event, but it does end with a reply.
    let replied =
        transcript.trajectory.steps.last().is_some_and(|step| step.source == Speaker::Agent && step.calls().is_empty());
    let &[mode] = &suite.modes[..] else {
        return Err(Error::input(format!("say which mode {} is of, with one --mode", path.display())));
    };
    let agent = &transcript.trajectory.agent;
    let name = agent.model_name.as_ref().map_or(agent.name.clone(), |model| format!("{}:{model}", agent.name));
    let mut one = Imported::new(
        Arm { agent: Some(name), ..Arm::new(suite.operations[0], mode) },
        &cases.iter().collect::<Vec<_>>(),
    );
    (one.row.model, one.row.usage) = (agent.model_name.clone(), transcript.usage);
    one.row.ending = match transcript.close {
        Some(Close::Failed(problem)) => Ending::Fault(problem),
        Some(Close::Limit(limit)) => Ending::Limit(limit),
        None if !replied => Ending::Fault("the log stops in mid-trial".into()),
        Some(Close::Finished) | None => Ending::Finished,
    };

    let reply = transcript.trajectory.last_reply();
    let blocks = answer_blocks(&reply);
    for index in 0..cases.len() {
        let beside = path.with_file_name(answer_name(index, cases.len()));
        let in_reply = blocks.len().checked_sub(cases.len()).map(|first| blocks[first + index].clone().into_bytes());
        let answer = std::fs::read(&beside).ok().or(in_reply);
        // An answer that was not kept is unknown, which is not the same as missing.
        if answer.is_none() && one.row.ending == Ending::Finished && !options.allow_missing {
            let remedy = "put it there, or pass --allow-missing if the agent gave none";
            return Err(Error::input(format!(
                "there is no answer in the last reply or at {}; {remedy}",
                beside.display()
            )));
        }
        one.answers.push(answer);
    }
    Ok(Imported { trajectory: Some(transcript.trajectory), ..one })
}
