//! `skillgauge bench`.

use std::path::PathBuf;

use crate::Status;
use crate::factors::Factors;
use crate::output;
use crate::trials::gather;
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
    #[arg(default_value = "built-in:bench", hide_default_value = true)]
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
        let loaded_suite = self.factors.suite(&self.suite)?;
        if let Some(folder) = &self.skills
            && !folder.is_dir()
        {
            let remedy = "`skillgauge export DIR` makes one";
            return Err(Error::input(format!("{} is not a folder; {remedy}", folder.display())));
        }
        let mut loaded = gather(&loaded_suite, self.dry_run)?;
        let mut suite = loaded_suite.settings;
        let left_out = narrow(&mut suite, &mut loaded)?;
        if left_out > 0 {
            let left_out = count(left_out, "case");
            output::note(format!("Left out {left_out}: only an agent can do more than answer an input."));
        }
        if self.dry_run {
            output::line(format!("{} in {}", count(loaded.cases.len(), "case"), count(suite.modes.len(), "mode")))?;
            return Ok(Status::Done);
        }

        let out = output::run_folder(self.out, "bench");
        let bar = output::progress(loaded.cases.len(), "cases");
        let programs = Programs::beside_this_program()?;
        let results = bench(&suite, &loaded, self.skills.as_deref(), &out, &programs, || bar.inc(1));
        bar.finish_and_clear();
        let results = results?;

        output::line(summary::table(&results).to_text())?;
        for failure in summary::failures(&results) {
            output::line(format!("\nFAILED {}", visible_lines(&failure)))?;
        }
        output::note(format!("\nTraces: {}", out.join(TRACES_FILE).display()));
        Ok(if results.passed() { Status::Done } else { Status::CheckFailed })
    }
}
