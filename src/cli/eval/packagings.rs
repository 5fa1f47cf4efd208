//! What `eval --packagings` does before its trials: it makes the packagings that the suite lacks, and benches them.

use std::path::Path;

use skillgauge::internal::agent::Agents;
use skillgauge::internal::author::bench::by_commands::{Exercises, summary};
use skillgauge::internal::author::pack::{Outcome, Request, pack};
use skillgauge::internal::author::run_series::RunSeries;
use skillgauge::internal::experiment::host::Host;
use skillgauge::internal::experiment::names::PACKAGINGS_FOLDER;
use skillgauge::internal::experiment::suite::Suite;
use skillgauge::internal::experiment::variant::{Packaging, Variant};
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::load::packagings::GivenPrograms;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::history::claim_for_eval;
use skillgauge::internal::trials::run::RunOptions;
use skillgauge::internal::util::error::{Error, Result};
use skillgauge::internal::util::files::new_root;
use skillgauge::internal::util::text::visible;
use skillgauge::internal::workspace::check_apart;

use super::Eval;
use crate::Status;
use crate::bench::run_exercises;
use crate::output;
use crate::pack::describe;
use crate::relay::with_relay;
use crate::running::{Runtime, introduce, new_series};

impl Eval {
    pub(super) fn run_with_packagings(&self) -> Result<Status> {
        let mut suite = self.read(&self.trials.suite)?;
        if self.trials.dry_run {
            let scratch = new_root(&self.trials.workspaces.folder())?;
            let outcomes = self.make_packagings(&suite, scratch.path(), None)?;
            output::note(
                "A dry run asks no model to write doc-only. If one can, that is an arm more than is counted here.",
            );
            self.add_packagings(&mut suite, outcomes)?;
            return self.show_estimates(self.load_one(suite)?);
        }

        // Whatever is wrong with the cases comes out before a model is paid to write.
        suite.outline()?;
        let out = self.out(&suite.settings.name);
        check_apart(&self.trials.workspaces.folder(), &out)?;
        with_relay(&out, |relay| {
            let runtime = Runtime::start(relay)?;
            let lock = claim_for_eval(&out, None)?;
            let options = || {
                let options = self.run_options(&runtime, &suite, &suite, Agents::new(), &out)?;
                introduce(&options);
                Ok(options)
            };
            let mut writer = new_series(&suite.settings, &options)?;
            let outcomes = self.make_packagings(&suite, &out.join(PACKAGINGS_FOLDER), Some(&mut writer))?;
            let spent = writer.spent;
            if runtime.cancel.is_set() {
                output::note("The run stopped: it was interrupted. The same command resumes it.");
                return Ok(Status::Incomplete);
            }
            if let Some((packaging, outcome)) = outcomes.iter().find(|(_, outcome)| outcome.is_unfinished()) {
                output::note(format!("{}, and --mode can leave it out.", describe(*packaging, outcome)?));
                return Ok(Status::Incomplete);
            }
            self.add_packagings(&mut suite, outcomes)?;
            self.bench_packagings(&suite, &runtime)?;
            drop(lock);
            self.measure(self.load_one(suite)?, &runtime, spent)
        })
    }

    /// Those that the suite has already are the author's, and are taken as they are.
    fn make_packagings(
        &self,
        suite: &LoadedSuite,
        out: &Path,
        writer: Option<&mut RunSeries>,
    ) -> Result<Vec<(Packaging, Outcome)>> {
        let skill = suite.folder_of_the_skill("--packagings")?;
        let modes: Vec<_> = self.wanted_packagings().map(Variant::from).collect();
        if suite.author.as_ref().is_some_and(|author| author.has_stale_packagings(&modes)) {
            return Err(Error::input(
                "some packagings in evals/packagings/ are not what the skill now gives; run `skillgauge pack --force`, \
                 or if they are your own work, move them to another folder and name them in the suite's `skills`",
            ));
        }
        let has = |packaging: Packaging| {
            suite.author.as_ref().is_some_and(|author| author.folder_of(packaging.into()).is_some())
        };
        let wanted: Vec<_> = self.wanted_packagings().filter(|packaging| !has(*packaging)).collect();
        pack(&Request { skill, given: &GivenPrograms::default(), wanted: &wanted, out, force: true }, writer)
    }

    fn wanted_packagings(&self) -> impl Iterator<Item = Packaging> {
        let modes = &self.trials.factors.mode;
        Packaging::ALL.iter().copied().filter(|packaging| modes.is_empty() || modes.contains(&(*packaging).into()))
    }

    /// Makes the packagings the suite's modes.
    fn add_packagings(&self, suite: &mut LoadedSuite, outcomes: Vec<(Packaging, Outcome)>) -> Result<()> {
        let author = suite.author.as_mut().expect("it has a skill");
        for (packaging, outcome) in outcomes {
            // What a dry run writes is gone when it ends.
            if !self.trials.dry_run || matches!(outcome, Outcome::NotMade(_)) {
                output::note(describe(packaging, &outcome)?);
            }
            if let Outcome::Written(folder) | Outcome::UpToDate(folder) = outcome {
                author.add_variant(packaging.into(), &folder)?;
            }
        }
        let modes = self.wanted_packagings().map(Variant::from);
        suite.settings.modes = modes.filter(|mode| author.folder_of(*mode).is_some()).collect();
        if suite.settings.modes.len() < 2 {
            return Err(Error::input(
                "there are not two packagings to choose from; without --packagings, `eval` says whether the skill helps",
            ));
        }
        Ok(())
    }

    /// Runs the cases' `bench` commands, if they have any. A packaging that fails is measured all the same.
    fn bench_packagings(&self, suite: &LoadedSuite, runtime: &Runtime) -> Result<()> {
        if suite.outline()?.bench_commands.is_empty() {
            return Ok(());
        }
        let settings = Suite { hosts: vec![Host::Standard], ..suite.settings.clone() };
        let exercises = Exercises::of(&settings, suite.cases(Some(&Programs::beside_this_program()?))?, None)?;
        let options = RunOptions {
            permissions: self.environment.permissions()?,
            sandbox: self.running.sandbox,
            secrets: suite.secrets(),
            ..runtime.options_without_agents(&self.trials.workspaces)
        };
        let traces = new_root(&self.trials.workspaces.folder())?;
        let results = run_exercises(exercises, options, &traces.path().join("bench"))?;
        output::note("With no agent, the cases' `bench` commands give:");
        summary::text(&results).lines().for_each(|line| output::note(visible(&format!("  {line}"))));
        Ok(())
    }
}
