//! `skillgauge tune`.

use std::path::{Path, PathBuf};
use std::sync::Once;

use clap::Args;
use clap::builder::RangedU64ValueParser;
use skillgauge::internal::author::tune::{Edit, Effort, Queries, TuneEnding, Tuned, Tuner, find_rivals, summary};
use skillgauge::internal::experiment::variant::Variant;
use skillgauge::internal::load::skill_folder::{folder_of, read_skill};
use skillgauge::internal::load::{BadCases, LoadedSuite};
use skillgauge::internal::record::claim;
use skillgauge::internal::trials::run::RunOptions;
use skillgauge::internal::util::error::{Error, Result};
use skillgauge::internal::util::text::{count, visible, visible_lines};
use skillgauge::internal::workspace::check_apart;

use crate::Status;
use crate::agents::AgentFlags;
use crate::environment::EnvironmentFlags;
use crate::factors::replace_cases;
use crate::output;
use crate::relay::{warn_of_installed_skill, with_relay};
use crate::running::{Running, Runtime, introduce, new_series};
use crate::trials::{Workspaces, gather};

/// Improve a description that does not trigger, and test that on queries held out; the same command resumes
#[derive(Args)]
#[command(after_help = "\
Exit status: 0 done; 1 --write was given, and no description is shown to be better; 3 it was stopped.

Examples:\n  skillgauge tune my-skill --agent anthropic:MODEL\n  skillgauge tune my-skill --agent anthropic:MODEL --write")]
pub struct Tune {
    /// A skill's folder, or a suite in its evals/
    skill: PathBuf,
    /// Put the new description into SKILL.md, if it is shown to be better
    #[arg(long)]
    write: bool,
    /// Take the queries from this file or folder, and not from the skill's own cases (repeatable)
    #[arg(long, value_name = "FILE")]
    dataset: Vec<String>,
    /// Its rivals are the skills under this folder [default: those beside it]
    #[arg(long, value_name = "DIR")]
    library_folder: Option<PathBuf>,
    /// The most times that the model is asked for descriptions
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = up_to(20))]
    rounds: usize,
    /// Descriptions to ask for each time
    #[arg(long, value_name = "K", default_value_t = 3, value_parser = up_to(20))]
    candidates: usize,
    /// Repeats of each training query with each description
    #[arg(long, value_name = "R", default_value_t = 2, value_parser = up_to(100))]
    training_trials: usize,
    /// Repeats of each held-out query with the original and with the winner
    #[arg(long, value_name = "R", default_value_t = 3, value_parser = up_to(100))]
    trials: usize,
    /// Seed for which queries are held out
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Go on without any case that is broken, and name it
    #[arg(long)]
    skip_bad_cases: bool,
    /// Folder for its runs [default: under outputs/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Show the queries' numbers and the most trials; run and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    workspaces: Workspaces,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    environment: EnvironmentFlags,
}

fn up_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

impl Tune {
    pub fn run(self) -> Result<Status> {
        let suite = self.suite()?;
        let folder = suite.folder_of_the_skill("`tune`")?;
        let (rivals, notes) = find_rivals(folder, &read_skill(folder)?.name, self.library_folder.as_deref())?;
        notes.iter().for_each(|note| output::note(visible(note)));
        let queries = Queries::new(&suite.settings, gather(&suite, self.dry_run)?, rivals, suite.bad_cases())?;
        // A page that cannot be edited is refused before anything is spent.
        Edit::new(folder, &queries.skill.description, "A description.")?;
        output::note(format!(
            "{} to train on and {} held out, among {}.",
            count(queries.training.len(), "request"),
            queries.held_out.len(),
            count(queries.rivals.len(), "rival")
        ));
        if self.dry_run {
            return self.show_estimate(&queries);
        }

        let default_name = format!("tune-{}-{}", suite.settings.name, queries.fingerprint());
        let out = self.out.clone().unwrap_or_else(|| Path::new(output::RUNS_FOLDER).join(default_name));
        check_apart(&self.workspaces.folder(), &out)?;
        with_relay(&out, |relay| {
            let tuned = self.tune(&suite, &queries, &Runtime::start(relay)?, &out)?;
            output::line(summary::text(&tuned, &queries))?;
            self.conclude(&tuned, folder)
        })
    }

    fn suite(&self) -> Result<LoadedSuite> {
        let path = folder_of(&self.skill).to_string_lossy();
        let mut suite;
        if self.dataset.is_empty() {
            suite = LoadedSuite::read(&path)?;
        } else {
            suite = LoadedSuite::read_for_other_cases(&path)?;
            replace_cases(&mut suite, &self.dataset)?;
        }
        suite.folder_of_the_skill("`tune`")?;
        suite.set_bad_cases(if self.skip_bad_cases { BadCases::Skip } else { BadCases::OfferToSkip });
        suite.expect_run_in(self.out.as_deref().unwrap_or(output::RUNS_FOLDER.as_ref()));
        suite.settings.modes = vec![Variant::SKILL];
        suite.settings.seed = self.seed.unwrap_or(suite.settings.seed);
        let suite = self.agents.apply(self.environment.apply(suite))?;
        if suite.settings.agents.len() != 1 && !self.dry_run {
            return Err(Error::input("name one agent, such as --agent anthropic:MODEL"));
        }
        Ok(suite)
    }

    fn show_estimate(&self, queries: &Queries) -> Result<Status> {
        self.environment.list_grants()?;
        let of_a_description = queries.training.len() * self.training_trials;
        let most = of_a_description * (1 + self.rounds * self.candidates) + 2 * queries.held_out.len() * self.trials;
        let proposals = count(self.rounds, "request");
        output::line(format!(
            "At least {of_a_description} and at most {most} trials, and at most {proposals} for descriptions."
        ))?;
        Ok(Status::Done)
    }

    fn tune(&self, suite: &LoadedSuite, queries: &Queries, runtime: &Runtime, out: &Path) -> Result<Tuned> {
        let introduction = Once::new();
        let options = || {
            let options =
                self.running.options_for_suite(&self.agents, &self.environment, suite, runtime, &self.workspaces)?;
            introduction.call_once(|| {
                introduce(&options);
                warn_of_installed_skill(&options, &queries.skill.name);
            });
            // The held-out queries are in the suite and in the runs, and the proposer must not find them.
            Ok(RunOptions { secrets: [suite.secrets(), vec![out.into()]].concat(), ..options })
        };
        let series = new_series(&suite.settings, &options)?;
        let effort = Effort {
            rounds: self.rounds,
            candidates: self.candidates,
            training_trials: self.training_trials,
            held_out_trials: self.trials,
        };
        let _lock = claim(out)?;
        Tuner { queries, effort, series, out }.tune()
    }

    /// Shows the winner as a diff, and writes it if it is better and that was asked for.
    fn conclude(&self, tuned: &Tuned, folder: &Path) -> Result<Status> {
        if let TuneEnding::Stopped(reason) = &tuned.ending {
            output::note(format!("\nThe run stopped: {}. The same command resumes it.", visible(reason)));
            return Ok(Status::Incomplete);
        }
        if let TuneEnding::Tried(winner, held_out) = &tuned.ending {
            let edit = Edit::new(folder, &tuned.training[0].description, &tuned.training[*winner].description)?;
            let heading =
                if held_out.is_better() { "The model-written description" } else { "What was tried, and is not taken" };
            output::line(format!("\n{heading}:\n{}", visible_lines(&edit.diff())))?;
            if held_out.is_better() && self.write {
                edit.write()?;
                output::note(format!("\nWrote {}.", visible(&edit.path.to_string_lossy())));
                return Ok(Status::Done);
            }
            if held_out.is_better() {
                output::note("\nTo make that edit, repeat the command with --write. It runs nothing again.");
            }
        }
        if self.write {
            output::note("\nThe skill is left as it was.");
            return Ok(Status::CheckFailed);
        }
        Ok(Status::Done)
    }
}
