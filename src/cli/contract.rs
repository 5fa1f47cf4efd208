//! Commands that hand out parts of the benchmark: `reference`, `generate` and `export`.

use std::io::Read;
use std::path::PathBuf;

use crate::Status;
use crate::factors::{Generated, one_of, replace};
use crate::output;
use clap::Args;
use skillgauge::internal::author::export::export;
use skillgauge::internal::contract::MAX_BYTES;
use skillgauge::internal::experiment::size_limits::check_case_sizes;
use skillgauge::internal::experiment::suite::Suite;
use skillgauge::internal::experiment::variant::Packaging;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::wire;
use skillgauge::internal::util::error::{IoContext, Result};
use skillgauge::internal::util::text::count;
use skillgauge::{Operation, reference};

/// Run the reference on standard input
#[derive(Args)]
#[command(after_help = "Example:\n  echo '[{\"id\":\" 2 \",\"status\":\"WIP\"}]' | skillgauge reference normalize")]
pub struct Reference {
    #[arg(value_name = "OP", value_parser = one_of(Operation::ALL))]
    operation: Operation,
}

impl Reference {
    pub fn run(self) -> Result<Status> {
        // One byte over the limit is enough for the reference to refuse the input.
        let mut stdin = std::io::stdin().take(MAX_BYTES as u64 + 1);
        let mut input = Vec::new();
        stdin.read_to_end(&mut input).cannot("read", "standard input".as_ref())?;
        match reference(self.operation, &input) {
            Ok(answer) => {
                output::write(&answer)?;
                Ok(Status::Done)
            }
            Err(error) => {
                output::note(format!("error: {error}"));
                Ok(Status::CheckFailed)
            }
        }
    }
}

/// Write seeded cases as JSON Lines
#[derive(Args)]
#[command(
    after_help = "Example:\n  skillgauge generate toposort --size 64 --cases 5 --seed 7 --shape layered > graphs.jsonl"
)]
pub struct Generate {
    #[arg(value_name = "OP", value_parser = one_of(Operation::ALL))]
    operation: Operation,
    #[command(flatten)]
    generated: Generated,
}

impl Generate {
    pub fn run(self) -> Result<Status> {
        let defaults = Suite { sizes: vec![16], ..Suite::default() };
        let suite = self.generated.apply(defaults.into())?.settings;
        check_case_sizes(&suite.sizes)?;
        for &size in &suite.sizes {
            for index in 0..suite.cases {
                let case = suite.generator().case(self.operation, size, index)?;
                output::line(wire::cases::row(&case))?;
            }
        }
        Ok(Status::Done)
    }
}

/// Write the ten skills, ready to use, as DIR/MODE/NAME/
#[derive(Args)]
#[command(after_help = "Example:\n  skillgauge export my-skills && cp -r my-skills/script/* .agents/skills/")]
pub struct Export {
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Only this operation (repeatable)
    #[arg(long, value_name = "OP", value_delimiter = ',', value_parser = one_of(Operation::ALL))]
    operation: Vec<Operation>,
    /// Only this packaging (repeatable)
    #[arg(long, value_delimiter = ',', value_parser = one_of(Packaging::ALL))]
    mode: Vec<Packaging>,
    /// Replace files that differ
    #[arg(long)]
    force: bool,
}

impl Export {
    pub fn run(self) -> Result<Status> {
        let mut operations = Operation::ALL.to_vec();
        replace(&mut operations, &self.operation);
        let mut packagings = Packaging::ALL.to_vec();
        replace(&mut packagings, &self.mode);
        let programs = Programs::beside_this_program()?;
        let written = export(&self.folder, &operations, &packagings, self.force, &programs)?;
        output::note(format!("Wrote {} under {}", count(written, "skill"), self.folder.display()));
        Ok(Status::Done)
    }
}
