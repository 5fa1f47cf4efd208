//! Brings in what other tools recorded.

mod transcript;
mod upstream;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::agent::transcript::Format;
use crate::experiment::arm::Arm;
use crate::experiment::cases::Case;
use crate::experiment::operation::{Definition, OperationName};
use crate::experiment::plan::{Plan, Planned, Trial, name_trials};
use crate::experiment::suite::Suite;
use crate::load::LoadedSuite;
use crate::record::trajectory::Trajectory;
use crate::record::{EndedBy, Ending, Manifest, Row, Run, RunKind, Writer};
use crate::trials::assess::{Observed, assess};
use crate::util::error::{Error, Result};
use crate::util::tree::File;
use crate::workspace::{Task, TrialOutputs};

pub use transcript::{attach, read_transcript};

#[derive(Clone, Copy)]
pub struct Options {
    pub format: Option<Format>,
    /// Grade a transcript that has no answer as `missing`, instead of refusing it.
    pub allow_missing: bool,
}

/// One trial that was run elsewhere. Its id is given when the run is made.
struct Imported {
    trial: Trial,
    row: Row,
    /// One for each case.
    answers: Vec<Option<Vec<u8>>>,
    trajectory: Option<Trajectory>,
}

impl Imported {
    fn new(arm: Arm, cases: &[Case]) -> Self {
        let ids = cases.iter().map(|case| case.id.clone()).collect();
        let trial = Trial::new(Arm { batch: cases.len().max(1), ..arm }, 1, ids);
        let row = Row::new(&trial, Ending::Finished, EndedBy::Import);
        Self { trial, row, answers: Vec::new(), trajectory: None }
    }

    /// Grades it as the planned `trial`, and adds it to the run.
    fn save(self, trial: &Trial, planned: &Planned, writer: &mut Writer) -> Result<()> {
        let mut row = Row { trial: trial.id.clone(), ..self.row };
        let mut outputs = TrialOutputs::default();
        for (index, answer) in self.answers.into_iter().enumerate() {
            if let Some(answer) = answer {
                outputs.files.insert(answer_name(index, trial.cases.len()).into(), File::plain(answer));
            }
        }
        if !row.ending.is_fault() {
            let task = Task::bare(trial, &planned.cases)?;
            let observed = Observed {
                read_file: &|path| outputs.read_file(path),
                trajectory: self.trajectory.as_ref(),
                check: None,
            };
            assess(&mut row, &task, &planned.plan.suite.steps, &observed);
        }

        let folder = writer.run.trial_folder(trial);
        folder.keep_files(&outputs)?;
        if let Some(trajectory) = &self.trajectory {
            folder.keep_trajectory(trajectory)?;
        }
        writer.append(row)
    }
}

/// Makes a run of upstream's result files and of transcripts, a trial from each file.
///
/// `suite` gives the one operation and the cases; for transcripts, also the one mode.
pub fn import(files: &[PathBuf], options: Options, suite: &Suite, out: &Path) -> Result<Run> {
    let &[OperationName::BuiltIn(operation)] = &suite.operations[..] else {
        return Err(Error::input("say which operation the files are of, with one --operation"));
    };
    let mut cases = Vec::new();
    if !suite.datasets.is_empty() {
        cases = LoadedSuite::from(suite.clone()).cases(None)?.cases;
        cases.retain(|case| !case.expects_error());
    }

    let mut all = Vec::new();
    for (index, path) in files.iter().enumerate() {
        let earlier_files = &files[..index];
        check_given_once(path, earlier_files)?;
        match upstream::read(path, operation, &cases)? {
            Some(imported) if options.format.is_none() => all.push(imported),
            _ => {
                check_own_answers(path, earlier_files, cases.len())?;
                all.push(transcript::read_trial(path, options, suite, &cases)?);
            }
        }
    }

    let mut trials: Vec<_> = all.iter().map(|imported| imported.trial.clone()).collect();
    name_trials(&mut trials, suite.seed);
    let modes: BTreeSet<_> = trials.iter().map(|trial| trial.arm.mode).collect();
    let suite = Suite { name: "import".into(), modes: modes.into_iter().collect(), ..suite.portable() };
    let planned = Planned::new(Plan::new(suite, trials), cases.into_iter().collect());

    let mut writer = Writer::create(out, Manifest::bare(RunKind::Import, &planned), &planned.cases, &[])?;
    for (trial, imported) in planned.plan.trials.iter().zip(all) {
        imported.save(trial, &planned, &mut writer)?;
    }
    Ok(writer.run)
}

fn check_given_once(path: &Path, earlier_files: &[PathBuf]) -> Result<()> {
    let Ok(real) = path.canonicalize() else { return Ok(()) };
    if earlier_files.iter().any(|earlier| earlier.canonicalize().is_ok_and(|earlier| earlier == real)) {
        return Err(Error::input(format!("{} is given twice, and would count twice; give it once", path.display())));
    }
    Ok(())
}

/// Two transcripts in one folder would both be graded on the answer file that lies beside them.
fn check_own_answers(transcript: &Path, earlier_files: &[PathBuf], count: usize) -> Result<()> {
    let first_answer = |path: &Path| (0..count).find_map(|index| answer_path(path, index, count).canonicalize().ok());
    let answer = first_answer(transcript);
    if answer.is_some() && earlier_files.iter().any(|earlier| first_answer(earlier) == answer) {
        return Err(Error::input(format!(
            "{} would share its answer file with another transcript; give each a folder",
            transcript.display()
        )));
    }
    Ok(())
}

fn answer_name(index: usize, count: usize) -> String {
    Definition::default().answer_name(index, count)
}

/// Where the answer to case `index` of `count` would lie beside a transcript.
fn answer_path(transcript: &Path, index: usize, count: usize) -> PathBuf {
    transcript.with_file_name(answer_name(index, count))
}
