//! `skillgauge pack`.

use std::path::PathBuf;

use clap::Args;
use skillgauge::internal::author::pack::{Outcome, Request, WRITING_FOLDER, pack};
use skillgauge::internal::experiment::variant::Packaging;
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::load::files::left_out_note;
use skillgauge::internal::load::packagings::{GivenPrograms, Provenance};
use skillgauge::internal::load::skill_folder::{folder_of, packagings_folder, read_skill};
use skillgauge::internal::trials::run::RunOptions;
use skillgauge::internal::util::error::{Error, Result};
use skillgauge::internal::util::text::visible;

use crate::Status;
use crate::agents::AgentFlags;
use crate::output;
use crate::relay::with_relay;
use crate::running::{Running, new_series};
use crate::trials::Workspaces;

/// Make a skill's other packagings from its prose and programs, as DIR/MODE/NAME/
#[derive(Args)]
#[command(after_help = "With --agent, a model writes doc-only by putting what each script does into prose.\n\n\
Examples:\n  skillgauge pack my-skill --agent anthropic:MODEL\n  \
skillgauge pack my-skill --binary target/release/my-tool && skillgauge bench my-skill")]
pub struct Pack {
    /// A skill's folder
    skill: PathBuf,
    /// A Python program that reads standard input [default: the skill's own scripts]
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// A compiled program that reads standard input [default: the one in the skill's bin/]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// A WASI preview 1 command that reads standard input [default: the skill's .wasm file]
    #[arg(long, value_name = "FILE")]
    module: Option<PathBuf>,
    /// Where to write them [default: SKILL/evals/packagings]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace packagings that differ
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    workspaces: Workspaces,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    agents: AgentFlags,
}

impl Pack {
    pub fn run(self) -> Result<Status> {
        if let Some(note) = left_out_note("the packagings", &read_skill(folder_of(&self.skill))?.files) {
            output::note(visible(&note));
        }
        let given =
            GivenPrograms { script: self.script.clone(), binary: self.binary.clone(), module: self.module.clone() };
        let out = self.out.clone().unwrap_or_else(|| packagings_folder(folder_of(&self.skill)));
        let request =
            Request { skill: &self.skill, given: &given, wanted: Packaging::ALL, out: &out, force: self.force };
        let suite = self.agents.apply(LoadedSuite::default())?;
        match suite.settings.agents.len() {
            0 => show(&pack(&request, None)?),
            1 => self.pack_with_writer(&request, &suite),
            _ => Err(Error::input("name one agent to write doc-only")),
        }
    }

    fn pack_with_writer(&self, request: &Request, suite: &LoadedSuite) -> Result<Status> {
        with_relay(&request.out.join(WRITING_FOLDER), |relay| {
            let options = || {
                let options = self.running.options(&self.agents, suite, &self.workspaces, relay)?;
                // The writer must not see the cases, or it could write their answers into the skill.
                Ok(RunOptions { secrets: vec![folder_of(&self.skill).into()], ..options })
            };
            let mut writer = new_series(&suite.settings, &options)?;
            show(&pack(request, Some(&mut writer))?)
        })
    }
}

fn show(outcomes: &[(Packaging, Outcome)]) -> Result<Status> {
    for (packaging, outcome) in outcomes {
        output::line(describe(*packaging, outcome)?)?;
    }
    let is_unfinished = outcomes.iter().any(|(_, outcome)| outcome.is_unfinished());
    Ok(if is_unfinished { Status::Incomplete } else { Status::Done })
}

/// The line that says what became of a packaging.
pub fn describe(packaging: Packaging, outcome: &Outcome) -> Result<String> {
    let mut message = match outcome {
        Outcome::Written(folder) => format!("wrote {}", folder.display()),
        Outcome::UpToDate(folder) => format!("up to date in {}", folder.display()),
        Outcome::NotMade(reason) => format!("not made: {reason}"),
        Outcome::Unfinished(reason) => format!("not made: {reason}. The same command asks the model again"),
    };
    if let Outcome::Written(folder) | Outcome::UpToDate(folder) = outcome
        && let Some(provenance) = Provenance::beside(folder)?
    {
        message += &format!(" (model-written by {}; read it before you ship it)", provenance.model_written_by);
    }
    Ok(format!("{packaging:15}  {}", visible(&message)))
}
