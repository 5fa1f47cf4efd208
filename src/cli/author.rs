//! Commands for a skill's author: `lint` and `init`.

use std::path::{Path, PathBuf};

use crate::Status;
use crate::output;
use clap::Args;
use skillgauge::internal::author::init::init;
use skillgauge::internal::author::lint::{Secrets, find_skills, lint};
use skillgauge::internal::author::needs::Needs;
use skillgauge::internal::experiment::skills::context::ContextCost;
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::load::skill_folder::{folder_of, read_skill};
use skillgauge::internal::util::error::{Error, Result};
use skillgauge::internal::util::text::{count, shell_word, visible};

/// Check skills: the Agent Skills rules, links, executable bits and leaked answers; and say what each needs and costs
#[derive(Args)]
#[command(after_help = "Example:\n  skillgauge lint .agents/skills --strict")]
pub struct Lint {
    /// A skill's folder, or a folder with skills below it
    #[arg(value_name = "SKILL", required = true)]
    skills: Vec<PathBuf>,
    /// Exit with 1 on a warning too
    #[arg(long)]
    strict: bool,
    /// Look for this suite's answers [default: those in each skill's evals/]
    #[arg(long)]
    suite: Option<String>,
}

impl Lint {
    pub fn run(self) -> Result<Status> {
        let secrets = self.suite.as_deref().map(Secrets::of_suite).transpose()?;
        let mut tally = LintTally::default();
        for path in &self.skills {
            match find_skills(path) {
                Ok(folders) => {
                    for folder in folders {
                        tally.lint_skill(&folder, secrets.as_ref())?;
                    }
                }
                Err(error) => tally.show_error(&error)?,
            }
        }
        let LintTally { skills, errors, warnings } = tally;
        output::note(format!("{}: {}, {}", count(skills, "skill"), count(errors, "error"), count(warnings, "warning")));
        Ok(if errors > 0 || (self.strict && warnings > 0) { Status::CheckFailed } else { Status::Done })
    }
}

/// Prints what `lint` finds, and counts it.
#[derive(Default)]
struct LintTally {
    skills: usize,
    errors: usize,
    warnings: usize,
}

impl LintTally {
    fn lint_skill(&mut self, folder: &Path, secrets: Option<&Secrets>) -> Result<()> {
        self.skills += 1;
        let warnings = match lint(folder, secrets) {
            Ok(warnings) => warnings,
            Err(error) => return self.show_error(&error),
        };
        self.warnings += warnings.len();
        for warning in warnings {
            output::line(visible(&format!("warning: {warning}")))?;
        }
        // To need something or to be long is no fault, so --strict does not count it.
        let skill = read_skill(folder)?;
        show_context_cost(folder, &ContextCost::of(&skill));
        let needs = Needs::of(&skill, folder);
        if !needs.list.is_empty() {
            output::note(visible(&format!("{} needs {}.", folder.display(), needs.summary())));
            let has_lines =
                LoadedSuite::read(&folder.to_string_lossy()).is_ok_and(|suite| !suite.environment.is_empty());
            let advice = if has_lines { Vec::new() } else { needs.advice() };
            advice.iter().for_each(|line| output::note(visible(&format!("  {line}"))));
        }
        Ok(())
    }

    fn show_error(&mut self, error: &Error) -> Result<()> {
        self.errors += 1;
        output::line(visible(&format!("error: {error}")))
    }
}

fn show_context_cost(folder: &Path, cost: &ContextCost) {
    output::note(visible(&format!(
        "{} takes an estimated {} tokens of context in every request, for its description, and {} more when it is loaded.",
        folder.display(),
        cost.description,
        cost.body
    )));
    for (path, tokens) in &cost.references {
        output::note(visible(&format!("  {tokens:6} if {path} is read")));
    }
}

/// Write a first suite for a skill, as SKILL/evals/suite.toml
#[derive(Args)]
#[command(after_help = "Example:\n  skillgauge init my-skill && skillgauge run my-skill --dry-run")]
pub struct Init {
    /// A skill's folder
    skill: PathBuf,
}

impl Init {
    pub fn run(self) -> Result<Status> {
        let path = init(&self.skill)?;
        let skill = shell_word(folder_of(&self.skill));
        output::note(visible(&format!("Wrote {}. Put your own cases in it, then see the plan:", path.display())));
        output::note(visible(&format!("  skillgauge run {skill} --dry-run")));
        Ok(Status::Done)
    }
}
