//! `skillgauge eval`.

mod dry_run;
mod packagings;
mod progress;
mod subjects;

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::Resettable;
use skillgauge::internal::agent::Agents;
use skillgauge::internal::author::eval::gate::{self, Requirement, Standing};
use skillgauge::internal::author::eval::library::{Library, is_library};
use skillgauge::internal::author::eval::{Aim, Evaluated, Means, Subject};
use skillgauge::internal::judge::judging::Judge;
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::history::claim_for_eval;
use skillgauge::internal::record::{Run, Spent};
use skillgauge::internal::report::{DEFAULT_LIFT_MARGIN, Format, Options, Report};
use skillgauge::internal::trials::run::RunOptions;
use skillgauge::internal::util::error::{Error, Result};
use skillgauge::internal::util::text::{shell_word, visible};
use skillgauge::internal::workspace::check_apart;

use crate::Status;
use crate::agents::AgentFlags;
use crate::environment::EnvironmentFlags;
use crate::factors::one_of;
use crate::output;
use crate::relay::{warn_of_installed_skills, with_relay};
use crate::report::{lift_margin, share};
use crate::running::{Running, Runtime, introduce};
use crate::trials::Trials;
use progress::Display;
use subjects::Loaded;

/// Say whether a skill helps: run its cases with it and without, judge them, and answer
#[derive(Args)]
#[command(
    after_help = "\
The same command again resumes. After an edit it measures the new version, and compares it with the last.

Exit status: 0 done, and any gate is met; 1 a gate is not met; 3 faults, a stop or a missing dependency keep it from telling.

Examples:\n  skillgauge eval my-skill --agent anthropic:MODEL\n  \
skillgauge eval my-skill --packagings --agent anthropic:MODEL\n  \
skillgauge eval skills/ --agent claude-code --judge anthropic:MODEL --require no-regression --format markdown",
    mut_arg("suite", |arg| arg.required(true).default_value(Resettable::Reset).value_name("PATH")
        .help("A skill's folder, a folder of skills, a suite of your own, or Harbor tasks")),
    mut_arg("out", |arg| arg.value_name("DIR").help("Folder for every version's run [default: outputs/eval-NAME]")),
    mut_arg("trials", |arg| arg.help("The most rounds, each of which tries every case once in each arm [default: 5]")),
    mut_arg("dry_run", |arg| arg.help("Show the least and most trials and the commands; run and write nothing")),
    mut_arg("previous", |arg| arg.help("An older version to compare with [default: the last one measured]")),
    mut_arg("shard", |arg| arg.hide(true)),
    mut_arg("stop_when_broken", |arg| arg.hide(true)),
    mut_arg("operation", |arg| arg.hide(true)),
    mut_arg("negatives", |arg| arg.hide(true)),
)]
pub struct Eval {
    /// The agent that scores prose assertions and rubrics [default: the first --agent]
    #[arg(long, value_name = "AGENT")]
    judge: Option<String>,
    /// Exit 1 unless this holds (repeatable)
    #[arg(long, value_delimiter = ',', value_parser = one_of(Requirement::ALL))]
    require: Vec<Requirement>,
    /// Exit 1 unless the skill scores at least this, such as 0.8 or 80
    #[arg(long, value_name = "P", value_parser = share)]
    min_score: Option<f64>,
    /// A lift within this many points of zero is not worth having [default: 15]
    #[arg(long, value_name = "POINTS", value_parser = lift_margin)]
    lift_margin: Option<f64>,
    /// Make the skill's packagings, measure them all, and say which to ship
    #[arg(long, conflicts_with = "previous")]
    packagings: bool,
    /// Remove the skill's sections and files in turn, and say what each costs and earns
    #[arg(long, conflicts_with_all = ["packagings", "previous", "mode", "require", "min_score"])]
    ablate: bool,
    /// Reuse no trial of an earlier version
    #[arg(long)]
    fresh: bool,
    /// Text and markdown give the answer alone, and the others the whole report
    #[arg(long, default_value = "text", value_parser = one_of(Format::ALL))]
    format: Format,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    pub trials: Trials,
    #[command(flatten)]
    agents: AgentFlags,
    #[command(flatten)]
    environment: EnvironmentFlags,
}

impl Eval {
    pub fn run(self) -> Result<Status> {
        let path = Path::new(&self.trials.suite);
        let library = if is_library(path) { Some(Library::find(path)?) } else { None };
        if library.is_some() && self.aim() != Aim::WhetherItHelps {
            return Err(Error::input("--packagings and --ablate are for one skill; give its own folder"));
        }
        if self.packagings {
            return self.run_with_packagings();
        }
        let loaded = self.load(library.as_ref())?;
        if self.trials.dry_run {
            return self.show_estimates(loaded);
        }
        let out = loaded.out.clone();
        check_apart(&self.trials.workspaces.folder(), &out)?;
        with_relay(&out, |relay| self.measure(loaded, &Runtime::start(relay)?, Spent::default()))
    }

    /// `spent` is what the command has used of its budget already.
    fn measure(&self, loaded: Loaded, runtime: &Runtime, spent: Spent) -> Result<Status> {
        let Loaded { out, subjects, names_in_library } = self.try_environments(loaded, runtime)?;
        let skills = subjects.len();
        let evaluated = self.evaluate_all(subjects, runtime, &out, names_in_library, spent)?;
        self.answer(&evaluated, skills, &out)
    }

    fn aim(&self) -> Aim {
        if self.packagings {
            Aim::WhichPackaging
        } else if self.ablate {
            Aim::WhatToCut
        } else {
            Aim::WhetherItHelps
        }
    }

    fn margin(&self) -> f64 {
        self.lift_margin.unwrap_or(DEFAULT_LIFT_MARGIN)
    }

    /// The settings of the judge's own runs. A limit that is tight for a task would only make it fail.
    fn judge_suite(&self, suite: &LoadedSuite) -> LoadedSuite {
        let mut judging = LoadedSuite::default();
        judging.settings.limits.reply_tokens = suite.settings.limits.reply_tokens;
        match &self.judge {
            Some(judge) => judging.settings.agents.push(judge.clone()),
            None => {
                judging.settings.agents.extend(suite.settings.agents.first().cloned());
                judging.folder = suite.folder.clone();
            }
        }
        judging
    }

    /// The agents, the judge and the player, any of which a flag's value may be for.
    fn all_agents(&self, suite: &LoadedSuite) -> Vec<String> {
        suite.settings.agents.iter().chain(&self.judge).chain(&self.environment.played_by).cloned().collect()
    }

    /// For the trials of `suite`. A judge is granted nothing.
    fn trial_options(&self, runtime: &Runtime, suite: &LoadedSuite, out: &Path) -> Result<RunOptions> {
        let player = self.environment.player(&self.agents, &self.all_agents(suite), self.running.jobs, runtime)?;
        let options = self.run_options(runtime, suite, suite, player, out)?;
        let old_python = self.trials.factors.old_python.clone();
        Ok(RunOptions { permissions: self.environment.permissions()?, old_python, ..options })
    }

    fn run_options(
        &self,
        runtime: &Runtime,
        suite: &LoadedSuite,
        of: &LoadedSuite,
        player: Agents,
        out: &Path,
    ) -> Result<RunOptions> {
        let agents = self.agents.agents(of, &self.all_agents(suite), self.running.jobs.into(), &runtime.handle)?;
        let mut options = self.running.options_for(agents, player, runtime, &self.trials.workspaces)?;
        options.secrets = [suite.secrets(), vec![out.into(), self.trials.suite.clone().into()]].concat();
        Ok(options)
    }

    /// Every agent is set up before any trial, so that a missing key costs nothing.
    fn evaluate_all(
        &self,
        subjects: Vec<Subject>,
        runtime: &Runtime,
        out: &Path,
        library: Option<Vec<String>>,
        spent: Spent,
    ) -> Result<Vec<Evaluated>> {
        let programs = Programs::beside_this_program()?;
        let first = subjects[0].suite();
        let options = self.trial_options(runtime, first, out)?;
        introduce(&options);
        let mut uses_relay = options.uses_relay();
        let mut judge = None;
        if let Some(suite) = subjects.iter().find(|subject| subject.needs_judge()).map(Subject::suite) {
            let judging = self.judge_suite(suite);
            let options = self.run_options(runtime, suite, &judging, Agents::new(), out)?;
            if self.judge.is_some() {
                introduce(&options);
            }
            uses_relay |= options.uses_relay();
            judge = Some(Judge::new(judging.settings, options, output::file_progress(&runtime.cancel), &programs)?);
        }

        let _lock = claim_for_eval(out, library)?;
        if uses_relay {
            runtime.relay.open()?;
        }
        let mut evaluated: Vec<Evaluated> = Vec::new();
        for subject in subjects {
            let display = Display::new(subject.name());
            let options = self.trial_options(runtime, subject.suite(), out)?;
            warn_of_installed_skills(&options, subject.planned());
            let means = Means {
                options,
                judge: judge.as_ref(),
                programs: &programs,
                copying: output::file_progress(&runtime.cancel),
                spent_elsewhere: evaluated.iter().map(|done| done.spent).fold(spent, Spent::and),
                report: &|event| display.show(event),
            };
            evaluated.push(subject.evaluate(means)?);
            if runtime.cancel.is_set() {
                break;
            }
        }
        Ok(evaluated)
    }

    /// `skills` is how many were to be evaluated.
    fn answer(&self, evaluated: &[Evaluated], skills: usize, out: &Path) -> Result<Status> {
        let runs: Vec<_> = evaluated.iter().map(|done| Run::open(&done.folder)).collect::<Result<_>>()?;
        let report = Report::new(&runs, Options::default())?;
        let mut findings = gate::check(&report.deciding_effects(), &self.require, self.min_score);
        let stopped = evaluated.iter().rev().find_map(|done| done.stopped.as_deref());
        let stopped = stopped.or((evaluated.len() < skills).then_some("it was interrupted"));
        if stopped.is_some() {
            findings.iter_mut().for_each(gate::Finding::allow_for_missing_trials);
        }

        let gates: Vec<_> = findings.iter().map(gate::Finding::sentence).collect();
        match self.format {
            Format::Text => output::write(&report.answer_as_text(&gates))?,
            Format::Markdown => output::write(&report.answer_as_markdown(&gates))?,
            format => {
                output::write(&report.render(format)?)?;
                gates.iter().for_each(|gate| output::note(visible(gate)));
            }
        }
        match stopped {
            Some(why) => output::note(format!("\nThe run stopped: {}. The same command resumes it.", visible(why))),
            None => output::note(format!(
                "\nFor all the figures: skillgauge report {0}\nTo see the work: skillgauge report {0} --format html --out report.html",
                shell_word(out)
            )),
        }
        Ok(match findings.iter().map(|finding| finding.standing).max() {
            Some(Standing::NotMet) => Status::CheckFailed,
            Some(Standing::CannotTell) => Status::Incomplete,
            _ if stopped.is_some() => Status::Incomplete,
            _ => Status::Done,
        })
    }

    /// It is named by the skill alone, so that the same command finds the earlier versions after an edit.
    fn out(&self, name: &str) -> PathBuf {
        self.trials.out.clone().unwrap_or_else(|| Path::new(output::RUNS_FOLDER).join(format!("eval-{name}")))
    }
}
