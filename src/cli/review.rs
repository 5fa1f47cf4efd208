//! `skillgauge review`.

use std::path::{Path, PathBuf};

use clap::Args;
use skillgauge::internal::author::review::{self, Imported, Reviewable, Written};
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::report::{Options, Report};
use skillgauge::internal::util::error::{IoContext, Result};
use skillgauge::internal::util::text::{count, shell_word, visible};

use crate::Status;
use crate::output;
use crate::render::renderer;

const PAGE_FILE: &str = "review.html";

/// Write a page on which a person labels a run's work, blind, or accepts drafted cases; then import the labels
#[derive(Args)]
#[command(after_help = "\
Examples:\n  skillgauge review outputs/first\n  skillgauge review outputs/first --import review-ann.json\n  \
skillgauge review my-skill/evals/draft")]
pub struct Review {
    /// A run, a folder of `eval`, or the folder of a drafted suite
    run: PathBuf,
    /// The page to write [default: RUN/review.html]
    #[arg(long, value_name = "FILE", conflicts_with = "import")]
    out: Option<PathBuf>,
    /// Add the labels in this file, which the page saved, to the run
    #[arg(long, value_name = "FILE")]
    import: Option<PathBuf>,
    /// Count the imported labels in place of the judge's verdicts, which are kept
    #[arg(long = "override", requires = "import")]
    overrides: bool,
    /// Whose labels they are [default: the name given on the page]. A page for them leaves out what they have done
    #[arg(long, value_name = "NAME")]
    reviewer: Option<String>,
}

impl Review {
    pub fn run(self) -> Result<Status> {
        let runs = Reviewable::open_all(&self.run)?;
        match &self.import {
            Some(file) => self.import_labels(runs, file),
            None => self.write_page(&runs),
        }
    }

    fn write_page(&self, runs: &[Reviewable]) -> Result<Status> {
        let programs = Programs::beside_this_program()?;
        for Reviewable { run, cases } in runs {
            renderer(None, &programs).render(run, cases)?;
        }
        let Written { html, items, left_out } = review::page(runs, self.reviewer.as_deref())?;
        let path = self.out.clone().unwrap_or_else(|| self.run.join(PAGE_FILE));
        std::fs::write(&path, html).cannot("write", &path)?;
        output::line(path.display())?;
        output::note(format!(
            "It has {} to review. Open it in a browser, before you read the report. When you have saved your labels:\n  \
             skillgauge review {} --import FILE",
            count(items, "item"),
            shell_word(&self.run)
        ));
        if left_out > 0 {
            output::note(format!(
                "For size it leaves out {left_out} more. After an import, --reviewer NAME writes the next."
            ));
        }
        Ok(Status::Done)
    }

    fn import_labels(&self, runs: Vec<Reviewable>, file: &Path) -> Result<Status> {
        let Imported { reviewer, labels, unknown } =
            review::import(&runs, file, self.reviewer.as_deref(), self.overrides)?;
        output::note(visible(&format!("The run has {} by {reviewer} from this file.", count(labels, "label"))));
        if unknown > 0 {
            output::note(format!(
                "warning: {} on work that the run does not have, or that has changed since, stayed out.",
                count(unknown, "label")
            ));
        }
        if let Some(draft) = runs.iter().find(|run| run.is_draft()) {
            return crate::draft::show(&draft.run);
        }
        let runs: Vec<_> = runs.into_iter().map(|of| of.run).collect();
        let report = Report::new(&runs, Options::default())?;
        if report.first_judge().is_none() {
            output::note("The run has had no judge, so the labels override nothing, and are no part of the answer.");
        } else {
            output::line(report.agreement_text())?;
            if self.overrides && !report.has_overrides() {
                output::note(
                    "They override nothing: none differs from a judge's verdict, or else it is \"cannot tell\".",
                );
            }
        }
        let run = shell_word(&self.run);
        output::note(format!(
            "\nOnce you have done reviewing, for the scores and disagreements: skillgauge report {run}"
        ));
        Ok(Status::Done)
    }
}
