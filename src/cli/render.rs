//! `skillgauge render`.

use std::path::PathBuf;

use clap::Args;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::Run;
use skillgauge::internal::record::history::runs_meant_by;
use skillgauge::internal::sandbox::SandboxKind;
use skillgauge::internal::trials::render::Renderer;
use skillgauge::internal::util::cancel::Cancel;
use skillgauge::internal::util::error::Result;
use skillgauge::internal::util::text::{count, visible};

use crate::Status;
use crate::factors::one_of;
use crate::output;

/// Make the pictures and text that a run's PDFs, office files and pages still lack
#[derive(Args)]
#[command(after_help = "\
`run`, `eval`, `collect`, `judge` and `review` do this too. If a renderer is missing, the exit status is 3.

Example:\n  skillgauge render outputs/first")]
pub struct Render {
    run: PathBuf,
    /// The sandbox [default: the first of these that works, but never none]
    #[arg(long, value_parser = one_of(SandboxKind::ALL))]
    sandbox: Option<SandboxKind>,
}

impl Render {
    pub fn run(self) -> Result<Status> {
        let programs = Programs::beside_this_program()?;
        let mut status = Status::Done;
        let mut rendered = 0;
        for folder in runs_meant_by(&self.run)? {
            let run = Run::open(&folder)?;
            if !renderer(self.sandbox, &programs).render(&run, &run.cases()?)? {
                status = Status::Incomplete;
            }
            for trial in run.trials() {
                for (name, rendering) in run.trial_folder(trial).renderings()?.made {
                    rendered += usize::from(rendering.problem.is_none());
                    if let Some(how) = rendering.how_broken() {
                        output::line(visible(&format!("{}: {name} {how}.", trial.id)))?;
                    }
                }
            }
        }
        output::line(format!(
            "Of what agents made, {} needed rendering and now {} pictures.",
            count(rendered, "file"),
            if rendered == 1 { "has" } else { "have" }
        ))?;
        Ok(status)
    }
}

/// For a command that drives no agent.
pub fn renderer(sandbox: Option<SandboxKind>, programs: &Programs) -> Renderer<'_> {
    let announce = |text: &str| output::note(visible(text));
    Renderer { sandbox, programs, scratch: std::env::temp_dir(), cancel: Cancel::default(), announce }
}
