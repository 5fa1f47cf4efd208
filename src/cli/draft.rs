//! `skillgauge draft`.

use std::path::PathBuf;

use crate::Status;
use crate::agents::AgentFlags;
use crate::output;
use crate::run::Running;
use crate::trials::Workspaces;
use clap::Args;
use skillgauge::internal::author::draft::{Finished, Order, answers, finish, is_review};
use skillgauge::internal::experiment::arm::Arm;
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::{Run, RunKind, Spent};
use skillgauge::internal::trials::dispatch::{DISPATCH_FILE, dispatch};
use skillgauge::internal::trials::run::{Event, RunOptions, Runner};
use skillgauge::internal::util::error::{Error, Result};
use skillgauge::internal::util::text::{clip, count, shell_word, visible};
use skillgauge::internal::workspace::Stager;

/// Have a model write a suite for a skill, and a fresh one review it; the same command resumes
#[derive(Args)]
#[command(after_help = "\
Examples:\n  skillgauge draft my-skill --agent anthropic:MODEL\n  skillgauge draft my-skill --artifact report.md --dispatch")]
pub struct Draft {
    /// A skill's folder
    skill: PathBuf,
    /// Work back from this finished file or folder to the request behind it (repeatable)
    #[arg(long, value_name = "PATH")]
    artifact: Vec<PathBuf>,
    /// Ask for this many tasks, and as many near misses
    #[arg(long, value_name = "K", default_value_t = 6, conflicts_with = "artifact")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=50))]
    cases: u8,
    /// The suite's folder, within the skill's evals/ [default: SKILL/evals/draft]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Prepare the two passes for an orchestrator's sub-agents
    #[arg(long, conflicts_with_all = ["AgentFlags", "Running"])]
    dispatch: bool,
    #[command(flatten)]
    workspaces: Workspaces,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    agents: AgentFlags,
}

impl Draft {
    pub fn run(self) -> Result<Status> {
        let suite = self.agents.apply(LoadedSuite::default())?;
        if !self.dispatch && suite.settings.agents.len() != 1 {
            return Err(Error::input("name one agent, such as --agent anthropic:MODEL, or pass --dispatch"));
        }
        let order = Order::new(&self.skill, &self.artifact, self.cases.into(), self.out)?;
        let (planned, out, programs) =
            (&order.plan(&suite.settings), &order.run_folder(), Programs::beside_this_program()?);
        let stager = Stager::new(&planned.plan.suite, &planned.cases.store, &programs)?;
        let workspaces = self.workspaces.folder();
        let started = order.started(if self.dispatch { RunKind::Dispatch } else { RunKind::Run }, planned, &stager)?;
        if self.dispatch {
            if started.is_none() {
                dispatch(planned, &stager, out, &workspaces, None)?;
            }
            let run = Run::open(out)?;
            if run.pending().is_empty() {
                return show(&run);
            }
            output::line(out.join(DISPATCH_FILE).display())?;
            return show(&run).map(|_| Status::Done);
        }

        let options = RunOptions {
            // The author's own cases would only be copied.
            secrets: vec![order.skill_folder.clone()],
            validator: Some(answers::validate),
            ..self.running.options(&self.agents, &suite, &self.workspaces)?
        };
        let runner = Runner::new(planned, stager, options)?;
        let ended = runner.run(planned, out, Spent::default(), &|event| match event {
            Event::Started { pending: 0 } => {}
            Event::Started { .. } => {
                output::note(format!("Drafting in {}; sandbox: {}", out.display(), runner.sandbox_kind()))
            }
            Event::Recorded(row) if row.ending.is_fault() => {
                output::note(format!("{}: fault ({})", row.trial, visible(&row.ending.reason().unwrap_or_default())));
            }
            Event::Recorded(row) => output::note(format!("{}: {} is done", row.trial, job(&row.arm))),
        })?;
        match ended.stopped {
            Some(why) => {
                output::note(format!("Drafting stopped: {}. The same command resumes.", visible(&why)));
                Ok(Status::Incomplete)
            }
            None => show(&ended.run),
        }
    }
}

fn job(arm: &Arm) -> &'static str {
    if is_review(arm) { "a review" } else { "a draft" }
}

/// Says what a draft waits for, or else writes its suite and prints the path.
pub fn show(run: &Run) -> Result<Status> {
    let pending = run.pending();
    if pending.is_empty() {
        let suite = conclude(run)?;
        return suite.map_or(Ok(Status::CheckFailed), |suite| output::line(suite.display()).map(|()| Status::Done));
    } else if run.manifest.kind != RunKind::Dispatch {
        output::note("The draft is not finished; repeat the `draft` command.");
        return Ok(Status::Incomplete);
    }
    for trial in pending.iter().filter(|trial| pending.iter().all(|other| trial.after.as_ref() != Some(&other.id))) {
        let fault =
            run.fault_reasons(trial).last().map(|reason| format!(", again after a fault ({})", visible(reason)));
        output::note(format!("{} is to write {}{}.", trial.id, job(&trial.arm), fault.unwrap_or_default()));
    }
    output::note(format!(
        "Give each one's `prompt` in {} to a fresh sub-agent. When it returns:\n  \
         skillgauge collect {} --ended TRIAL --model MODEL",
        run.folder.join(DISPATCH_FILE).display(),
        shell_word(&run.folder)
    ));
    Ok(Status::Incomplete)
}

/// Writes the suite of a draft that has ended, if it has a case, and says what was rejected.
pub fn conclude(run: &Run) -> Result<Option<PathBuf>> {
    let Finished { suite, tasks, negatives, rejected, rejected_file } = finish(run)?;
    for (id, one) in rejected.iter().flat_map(|case| case.reasons.iter().map(|reason| (&case.id, reason))) {
        output::note(visible(&format!("Rejected {} ({}, by the {}): {}", clip(id, 60), one.kind, one.by, one.reason)));
    }
    let (tasks, negatives, list) = (count(tasks, "task"), count(negatives, "negative"), rejected_file.display());
    output::note(format!("Kept {tasks} and {negatives}; {} rejected, in {list}.", rejected.len()));
    output::note(match &suite {
        Some(suite) => {
            format!("Read the model-written cases, then:\n  skillgauge run {} --agent AGENT", shell_word(suite))
        }
        None => "No case is left, so there is no suite. To draft again, choose another --out.".into(),
    });
    Ok(suite)
}
