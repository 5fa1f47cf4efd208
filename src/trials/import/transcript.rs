//! Reads another tool's transcript: as a trial of its own, or as the record of a dispatched trial.

use std::path::Path;

use super::{Imported, Options, answer_path};
use crate::agent::transcript::{self, Format, Transcript};
use crate::experiment::arm::Arm;
use crate::experiment::cases::Case;
use crate::experiment::skills::markdown::answer_blocks;
use crate::experiment::suite::Suite;
use crate::record::trajectory::{Speaker, Trajectory};
use crate::record::{EndedBy, Ending, Row, Run, Writer};
use crate::trials::dispatch::handouts;
use crate::trials::regrade::reassess;
use crate::util::encoding::read_text;
use crate::util::error::{Error, Result};
use crate::util::json_rows;

/// Reads an ATIF file or a CLI's log.
pub fn read_transcript(path: &Path, format: Option<Format>) -> Result<Transcript> {
    let text = read_text(path)?;
    let refusal = |problem: &str| Error::input(format!("{}: {problem}", path.display()));
    let Some(format) = format.or_else(|| transcript::detect(&text)) else {
        // Broken JSON gets the more exact message.
        json_rows::split(&path.display().to_string(), &text)?;
        return Err(refusal("this is neither ATIF nor a known CLI's log; check the file, or pass --format"));
    };

    let mut transcript = Transcript::new(Trajectory::new(format.name(), "unknown", None));
    transcript::read(format, &text, &mut transcript);
    if transcript.trajectory.steps.is_empty() {
        match &transcript.end {
            Some(end) if end.stop().ending().is_fault() => return Err(refusal(&end.reason)),
            // A model can refuse the first request, which is as much a trial as any other.
            Some(end) if !end.is_whole() => {
                transcript.trajectory.push(Speaker::System, &end.reason);
            }
            _ => return Err(refusal(&format!("it has no {format} steps; check --format"))),
        }
    }
    if format != Format::Atif {
        transcript.trajectory.set_usage(&transcript.usage);
    }
    Ok(transcript)
}

/// Gives a dispatched trial its transcript, so that it can be audited and its assertions about tools scored.
pub fn attach(folder: &Path, id: &str, mut transcript: Transcript) -> Result<Run> {
    let mut writer = Writer::open(folder)?;
    let run = &writer.run;
    let trial = run.trial(id)?;
    let Some(old) = run.scored(trial).filter(|row| row.ended_by == EndedBy::Orchestrator) else {
        let remedy = "report it first with `collect --ended`";
        return Err(Error::input(format!("trial {id} is not a dispatched trial that has ended; {remedy}")));
    };
    let workspace = handouts(run)?.remove(id).map(|handout| handout.workspace).unwrap_or_default();

    // A trial's id is in the path of its workspace, which its transcript usually shows.
    let text = serde_json::to_string(&transcript.trajectory).unwrap_or_default();
    if !text.contains(id)
        && let Some(other) = run.trials().iter().find(|other| text.contains(&other.id))
    {
        return Err(Error::input(format!("trial {id} is not in this transcript, but {} is; check --trial", other.id)));
    }
    transcript.trajectory.set_workspace(&workspace.to_string_lossy());
    run.trial_folder(trial).keep_trajectory(&transcript.trajectory)?;

    let with_usage = Row { usage: transcript.usage.or(old.usage), ..old.clone() };
    let mut row = reassess(run, &run.cases()?, trial, &with_usage)?;
    row.other_models = transcript.trajectory.other_models();
    row.model = row.model.or(transcript.trajectory.agent.model_name);
    writer.append(row)?;
    Ok(writer.run)
}

/// A trial of all of `cases`, in the suite's one operation and mode.
pub(super) fn read_trial(path: &Path, options: Options, suite: &Suite, cases: &[Case]) -> Result<Imported> {
    let transcript = read_transcript(path, options.format)?;
    let &[mode] = &suite.modes[..] else {
        return Err(Error::input(format!("say which mode {} is of, with one --mode", path.display())));
    };
    let agent = &transcript.trajectory.agent;
    let agent_name = match &agent.model_name {
        Some(model) => format!("{}:{model}", agent.name),
        None => agent.name.clone(),
    };
    let mut imported = Imported::new(Arm { agent: Some(agent_name), ..Arm::new(suite.operations[0], mode) }, cases);
    imported.row.model = agent.model_name.clone();
    imported.row.usage = transcript.usage;
    imported.row.other_models = transcript.trajectory.other_models();
    imported.row.ending = ending(&transcript);
    imported.row.raw_reason = transcript.end.as_ref().and_then(|end| end.raw_reason.clone());
    imported.answers = answers(path, &transcript.trajectory.last_reply(), cases.len());

    // An answer that was not kept is unknown, which is not the same as missing.
    if imported.row.ending == Ending::Finished
        && !options.allow_missing
        && let Some(index) = imported.answers.iter().position(Option::is_none)
    {
        let beside = answer_path(path, index, cases.len());
        let remedy = "put it there, or pass --allow-missing if the agent gave none";
        return Err(Error::input(format!("there is no answer in the last reply or at {}; {remedy}", beside.display())));
    }
    imported.trajectory = Some(transcript.trajectory);
    Ok(imported)
}

fn ending(transcript: &Transcript) -> Ending {
    match &transcript.end {
        Some(end) => end.stop().ending(),
        // A saved conversation has no final event, but it does end with a reply.
        None if transcript.ends_with_reply() => Ending::Finished,
        None => Ending::Fault("the log stops in mid-trial".into()),
    }
}

/// The answers are the files beside the transcript, or else the last fenced blocks of its reply.
fn answers(transcript: &Path, reply: &str, count: usize) -> Vec<Option<Vec<u8>>> {
    let blocks = answer_blocks(reply);
    let first_block = blocks.len().checked_sub(count);
    let mut answers = Vec::new();
    for index in 0..count {
        let beside = std::fs::read(answer_path(transcript, index, count)).ok();
        let in_reply = first_block.map(|first| blocks[first + index].clone().into_bytes());
        answers.push(beside.or(in_reply));
    }
    answers
}
