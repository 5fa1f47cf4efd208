//! `skillgauge bench`.

use std::path::PathBuf;

use crate::Status;
use crate::factors::Factors;
use crate::output;
use clap::Args;
use skillgauge::internal::author::bench::{TRACES_FILE, bench, narrow, summary};
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::util::error::{Error, Result};
use skillgauge::internal::util::text::{count, visible_lines};

/// Check every packaging against the reference, with no agent
#[derive(Args)]
#[command(after_help = "Example:\n  skillgauge bench --operation toposort --dataset my-graphs.jsonl")]
pub struct Bench {
    /// A suite whose skills and cases to check [default: the built-in ones]
    #[arg(default_value = "bench", hide_default_value = true)]
    suite: String,
    /// Test this copy of the skills, laid out as DIR/MODE/NAME/
    #[arg(long, value_name = "DIR")]
    skills: Option<PathBuf>,
    /// New folder for the traces [default: under outputs/]
    #[arg(long, value_name = "RUN")]
    out: Option<PathBuf>,
    /// Check the cases and show how many there are
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    factors: Factors,
}

impl Bench {
    pub fn run(self) -> Result<Status> {
        let suite = self.factors.suite(&self.suite)?;
        if let Some(skills) = self.skills.as_ref().filter(|skills| !skills.is_dir()) {
            return Err(Error::input(format!(
                "{} is not a folder; `skillgauge export DIR` makes one",
                skills.display()
            )));
        }
        let mut inputs = crate::trials::gather(&suite, self.dry_run)?;
        let mut suite = suite.settings;
        let left_out = narrow(&mut suite, &mut inputs)?;
        if left_out > 0 {
            output::note(format!(
                "Left out {}: only an agent can do more than answer an input.",
                count(left_out, "case")
            ));
        }
        let cases = &inputs.cases;
        if self.dry_run {
            output::line(format!("{} in {}", count(cases.len(), "case"), count(suite.modes.len(), "mode")))?;
            return Ok(Status::Done);
        }

        let out = output::run_folder(self.out, "bench");
        let bar = output::progress(cases.len(), "cases");
        let result =
            bench(&suite, &inputs, self.skills.as_deref(), &out, &Programs::beside_this_program()?, || bar.inc(1));
        bar.finish_and_clear();
        let result = result?;

        output::line(summary::table(&result).to_text())?;
        for failure in summary::failures(&result) {
            output::line(format!("\nFAILED {}", visible_lines(&failure)))?;
        }
        output::note(format!("\nTraces: {}", out.join(TRACES_FILE).display()));
        Ok(if result.passed() { Status::Done } else { Status::CheckFailed })
    }
}
