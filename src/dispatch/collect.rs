//! Grades what dispatched sub-agents left. It can be repeated as answers arrive.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use super::{DISPATCH_FILE, Handout};
use crate::arm::Delivery;
use crate::assess::assess;
use crate::error::{Error, Result, json_problem};
use crate::plan::{Cases, Trial};
use crate::record::{EndedBy, Outcome, Row, Run, Timing, TimingSource, Writer, journal};
use crate::suite::Suite;
use crate::tools::Tools;
use crate::workspace::{self, ACCOUNT_FILE, Leftovers, Materials, START_MARKER, Task, file_names};

/// The orchestrator's word that a sub-agent has ended, with whatever it knows about it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ending {
    pub trial: String,
    pub model: Option<String>,
    pub tokens: Option<u64>,
    pub tool_calls: Option<u64>,
    pub seconds: Option<f64>,
    /// The sub-agent's own account of its method.
    pub account: Option<String>,
    /// Its last message, where that is to hold the answers.
    pub reply: Option<String>,
    /// What ran out.
    pub limit: Option<String>,
    /// What failed, through no act of the sub-agent.
    pub fault: Option<String>,
}

impl Ending {
    /// Reads a file of endings, one a row.
    pub fn parse_all(file: &str, text: &str) -> Result<Vec<Self>> {
        let parse = |(line, row): (usize, &str)| {
            serde_json::from_str(row).map_err(|error| Error::at(file, line, json_problem(&error)))
        };
        crate::json_rows::split(file, text)?.into_iter().map(parse).collect()
    }

    fn check(&self, run: &Run, workspace: &Path) -> Result<()> {
        let trial = run.trial(&self.trial)?;
        let unanswered = self.reply.is_none() && self.fault.is_none() && self.limit.is_none();
        let settled = run.scored(trial).filter(|row| row.ended_by == EndedBy::Orchestrator);
        let problem = if self.seconds.is_some_and(|seconds| !(seconds.is_finite() && seconds >= 0.0)) {
            "seconds must be a number that is not negative"
        } else if self.fault.is_some() && self.limit.is_some() {
            "it is a fault or a limit, not both"
        } else if self.fault.is_some() && settled.is_some() {
            "it has already ended and been scored, so it cannot be run again"
        } else if self.fault.as_ref().is_some_and(|reason| run.fault_reasons(trial).contains(reason)) {
            "that fault is already recorded, and repeating it would wipe the retry; give a new one a reason of its own"
        } else if self.fault.is_none() && settled.is_none() && !workspace.is_dir() {
            "its workspace is gone, which is not the agent's failure; report it with --fault to get a new one"
        } else if trial.arm.delivery == Delivery::Conversation && settled.is_none() && unanswered {
            "its answers are in the sub-agent's last message; give that with --reply FILE"
        } else {
            return Ok(());
        };
        Err(Error::new(format!("trial {}: {problem}", self.trial)))
    }

    fn attach_to(&self, row: &mut Row) {
        row.ended_by = EndedBy::Orchestrator;
        row.model = self.model.clone().or(row.model.take());
        row.usage.total_tokens = self.tokens.or(row.usage.total_tokens);
        row.usage.tool_calls = self.tool_calls.or(row.usage.tool_calls);
        row.timing = self.seconds.map(|seconds| Timing { seconds, source: TimingSource::Orchestrator }).or(row.timing);
        row.self_reported = self.account.clone().or(row.self_reported.take());
        if self.limit.is_some() {
            (row.outcome, row.reason) = (Outcome::Limit, self.limit.clone());
        }
    }
}

pub fn handouts(run: &Run) -> Result<HashMap<String, Handout>> {
    let path = run.folder.join(DISPATCH_FILE);
    let rows = journal::read::<Handout>(&path)?;
    // Workspaces get removed, so each must be one that `dispatch` made.
    if let Some((line, _)) =
        rows.iter().find(|(_, row)| !row.workspace.ends_with(&row.trial) || run.trial(&row.trial).is_err())
    {
        return Err(Error::at(path.display(), *line, "this is not a planned trial's workspace; restore the line"));
    }
    let handouts: HashMap<_, _> = rows.into_iter().map(|(_, row)| (row.trial.clone(), row)).collect();
    match run.trials().iter().find(|trial| !handouts.contains_key(&trial.id)) {
        Some(trial) => Err(Error::new(format!("{} lacks trial {}; restore the file", path.display(), trial.id))),
        None => Ok(handouts),
    }
}

/// Records every trial that has an answer or an ending. A bad ending is refused before anything changes.
pub fn collect(folder: &Path, endings: &[Ending], tools: &Tools) -> Result<Run> {
    let mut writer = Writer::open(folder)?;
    let (cases, handouts) = (writer.run.cases()?, handouts(&writer.run)?);
    let mut ending_of = HashMap::new();
    for ending in endings {
        ending.check(&writer.run, &handouts[&writer.run.trial(&ending.trial)?.id].workspace)?;
        if ending_of.insert(&ending.trial, ending).is_some() {
            return Err(Error::new(format!("trial {} is reported twice; report it once", ending.trial)));
        }
    }
    for trial in writer.run.trials().to_vec() {
        let workspace = &handouts[&trial.id].workspace;
        match ending_of.get(&trial.id).copied() {
            Some(ending) if ending.fault.is_some() => {
                retry(&mut writer, &trial, &cases, &handouts[&trial.id], ending, tools)?
            }
            ending => record(
                &mut writer,
                &Task { trial: &trial, cases: cases.of(&trial)?, skills: Vec::new() },
                workspace,
                ending,
            )?,
        }
    }
    let run = writer.run;
    if run.trials().iter().all(|trial| run.scored(trial).is_some_and(|row| row.ended_by == EndedBy::Orchestrator)) {
        handouts
            .values()
            .take(1)
            .filter_map(|handout| handout.workspace.parent())
            .try_for_each(workspace::remove_root)?;
    }
    Ok(run)
}

fn record(writer: &mut Writer, task: &Task, workspace: &Path, ending: Option<&Ending>) -> Result<()> {
    let (trial, cases) = (task.trial, &task.cases);
    let earlier = writer.run.scored(trial).cloned();
    let mut row = match &earlier {
        Some(settled) if settled.ended_by == EndedBy::Orchestrator => settled.clone(),
        _ => {
            let answered = |index| workspace.join(file_names(index, cases.len()).1).symlink_metadata().is_ok();
            let in_files = trial.arm.delivery == Delivery::Files && !trial.arm.negative;
            if ending.is_none() && !(in_files && (0..cases.len()).all(answered)) {
                return Ok(());
            }
            let mut leftovers =
                Leftovers::take(workspace, task, ending.and_then(|ending| ending.reply.as_deref()).unwrap_or_default());
            leftovers.files.remove(Path::new(START_MARKER));
            let account = leftovers.files.remove(Path::new(ACCOUNT_FILE));
            writer.run.trial_folder(trial).keep_files(&leftovers)?;
            let mut row = Row::new(trial, Outcome::Finished, EndedBy::Answer);
            assess(&mut row, &writer.run.manifest.plan.suite, cases, &leftovers.answers(cases.len()), None);
            row.timing = first_act_timing(workspace, cases.len()).filter(|_| in_files);
            row.self_reported = account.map(|text| crate::text::clip(String::from_utf8_lossy(&text).trim(), 4000));
            row.notes = leftovers.notes;
            row
        }
    };
    ending.iter().for_each(|ending| ending.attach_to(&mut row));
    if earlier.as_ref() != Some(&row) {
        writer.append(row)?;
    }
    // An answer left lying about could be seen by a later sub-agent.
    if ending.is_some() { workspace::remove(workspace) } else { Ok(()) }
}

/// Counts a fault, and makes the trial pending again with a fresh workspace.
fn retry(
    writer: &mut Writer,
    trial: &Trial,
    cases: &Cases,
    handout: &Handout,
    ending: &Ending,
    tools: &Tools,
) -> Result<()> {
    let suite = Suite { library_folder: handout.library_folder.clone(), ..writer.run.manifest.plan.suite.clone() };
    let (materials, workspace) = (Materials::gather(&suite, tools)?, &handout.workspace);
    if materials.hashes() != writer.run.manifest.hashes.skills {
        return Err(Error::new(
            "the skills have changed since `dispatch`; use the same build of skillgauge to retry a trial",
        ));
    }
    let root = workspace.parent().unwrap_or(workspace);
    materials.stage(root, &materials.task(trial, cases)?)?;
    materials.install_runtime(root)?;
    writer.run.trial_folder(trial).keep_files(&Leftovers::default())?;
    let mut row = Row::new(trial, Outcome::Fault, EndedBy::Orchestrator);
    ending.attach_to(&mut row);
    writer.append(Row { reason: ending.fault.clone(), ..row })
}

/// From the start marker to the last answer. Unknown if either is absent, or the marker came late.
fn first_act_timing(workspace: &Path, count: usize) -> Option<Timing> {
    let marker = workspace.join(START_MARKER).symlink_metadata().ok()?;
    // Touching the marker again moves its modification time, but not its creation time.
    let started = marker.created().into_iter().chain(marker.modified()).min()?;
    let written =
        |index| workspace.join(file_names(index, count).1).symlink_metadata().and_then(|file| file.modified()).ok();
    let answered = (0..count).map(written).collect::<Option<Vec<_>>>()?.into_iter().max()?;
    let milliseconds = answered.duration_since(started).ok()?.as_millis();
    // No model reads a task and answers it this fast: the marker was made together with the answer.
    (milliseconds >= 500).then(|| Timing { seconds: milliseconds as f64 / 1000.0, source: TimingSource::FirstAct })
}
