//! `skillgauge import`.

use std::path::PathBuf;

use crate::Status;
use crate::factors::one_of;
use crate::output;
use crate::trials::show_run;
use clap::Args;
use skillgauge::Operation;
use skillgauge::internal::agent::transcript::Format;
use skillgauge::internal::experiment::suite::Suite;
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::trials::import::{Options, attach, import, read_transcript};
use skillgauge::internal::util::error::{Error, Result};

/// Bring in ATIF files, agent CLIs' logs or upstream's result files
///
/// With neither --out nor --into, it prints one transcript as ATIF.
#[derive(Args)]
#[command(after_help = "Examples:
  skillgauge import agent.jsonl --into outputs/first --trial t1f2e3d4c
  skillgauge import results/*.json --operation normalize --dataset tasks-hard.jsonl --out outputs/upstream")]
pub struct Import {
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The transcripts' format [default: told from the contents]
    #[arg(long, value_parser = one_of(Format::ALL))]
    format: Option<Format>,
    /// Attach the transcript to a trial of this dispatched run
    #[arg(long, value_name = "RUN", requires = "trial", conflicts_with = "out")]
    into: Option<PathBuf>,
    /// That trial
    #[arg(long, requires = "into")]
    trial: Option<String>,
    /// Make a new run, with a trial for each file
    #[arg(long, value_name = "RUN", requires = "operation")]
    out: Option<PathBuf>,
    /// The operation of the new run
    #[arg(long, value_name = "OP", requires = "out", value_parser = one_of(Operation::ALL))]
    operation: Option<Operation>,
    /// The mode of its transcripts
    #[arg(long, requires = "out", value_parser = one_of(Variant::KNOWN))]
    mode: Option<Variant>,
    /// The cases that each of its trials was given
    #[arg(long, value_name = "FILE", requires = "out")]
    dataset: Option<String>,
    /// Grade a transcript without an answer as missing, instead of refusing it
    #[arg(long, requires = "dataset")]
    allow_missing: bool,
}

impl Import {
    pub fn run(self) -> Result<Status> {
        if let Some(out) = &self.out {
            let suite = Suite {
                operations: self.operation.into_iter().map(Into::into).collect(),
                modes: self.mode.into_iter().collect(),
                datasets: self.dataset.into_iter().collect(),
                ..Suite::default()
            };
            let options = Options { format: self.format, allow_missing: self.allow_missing };
            show_run(&import(&self.files, options, &suite, out)?, "They were faults.")?;
            return Ok(Status::Done);
        }
        let [file] = &self.files[..] else { return Err(Error::input("several files need --out; --into takes one")) };
        let transcript = read_transcript(file, self.format)?;
        if let Some(run) = &self.into
            && let Some(trial) = &self.trial
        {
            show_run(&attach(run, trial, transcript)?, "Use `collect` for them.")?;
        } else {
            output::line(format!("{:#}", serde_json::json!(transcript.trajectory)))?;
        }
        Ok(Status::Done)
    }
}
