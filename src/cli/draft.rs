//! `skillgauge draft`.

use std::path::PathBuf;
use std::sync::Arc;

use crate::Status;
use crate::agents::AgentFlags;
use crate::output;
use crate::relay::with_relay;
use crate::running::Running;
use crate::running::note_fault;
use crate::trials::{Workspaces, as_started};
use clap::Args;
use skillgauge::internal::author::draft::{DraftSpec, Rejection, answers, finish, is_review};
use skillgauge::internal::experiment::arm::Arm;
use skillgauge::internal::experiment::plan::{Planned, Trial};
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::relay::Relay;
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
        let spec = DraftSpec::new(&self.skill, &self.artifact, self.cases.into(), self.out.as_deref())?;
        for note in spec.left_out_notes() {
            output::note(visible(&note));
        }
        let planned = as_started(spec.plan(&suite.settings), &spec.run_folder());
        let programs = Programs::beside_this_program()?;
        let stager = Stager::new(&planned.plan.suite, &planned.cases.store, &programs)?;
        if self.dispatch {
            self.dispatch_to_sub_agents(&spec, &planned, &stager)
        } else {
            with_relay(&spec.suite_folder, |relay| self.run_agent(&spec, &planned, stager, &suite, relay))
        }
    }

    fn dispatch_to_sub_agents(&self, spec: &DraftSpec, planned: &Planned, stager: &Stager) -> Result<Status> {
        let run_folder = spec.run_folder();
        if spec.started_run(RunKind::Dispatch, planned, stager)?.is_none() {
            dispatch(planned, stager, &run_folder, &self.workspaces.folder(), None)?;
        }
        let run = Run::open(&run_folder)?;
        if run.pending().is_empty() {
            return show(&run);
        }
        // Handing out the work is all that was asked for, so it is no failure that the work is still to be done.
        output::line(run_folder.join(DISPATCH_FILE).display())?;
        show(&run)?;
        Ok(Status::Done)
    }

    fn run_agent(
        &self,
        spec: &DraftSpec,
        planned: &Planned,
        mut stager: Stager,
        suite: &LoadedSuite,
        relay: &Arc<Relay>,
    ) -> Result<Status> {
        // The runner resumes by itself. This refuses a folder that holds another draft.
        spec.started_run(RunKind::Run, planned, &stager)?;
        let options = RunOptions {
            // The author's own cases would only be copied.
            secrets: vec![spec.skill_folder.clone()],
            validator: Some(answers::validate),
            ..self.running.options(&self.agents, suite, &self.workspaces, relay)?
        };
        stager.progress = output::file_progress(&options.cancel);
        let runner = Runner::new(planned, stager, options)?;
        let run_folder = spec.run_folder();
        let ended = runner.run(planned, &run_folder, Spent::default(), &|event| match event {
            Event::Started { pending: 0 } => {}
            Event::Started { .. } => {
                output::note(format!("Drafting in {}; {}", run_folder.display(), runner.isolation()));
            }
            Event::Recorded(row) if row.ending.is_fault() => note_fault(row),
            Event::Recorded(row) => output::note(format!("{}: {} is done", row.trial, what_is_written(&row.arm))),
        })?;
        if let Some(reason) = &ended.stopped {
            output::note(format!("Drafting stopped: {}. The same command resumes.", visible(reason)));
            return Ok(Status::Incomplete);
        }
        show(&ended.run)
    }
}

fn what_is_written(arm: &Arm) -> &'static str {
    if is_review(arm) { "a review" } else { "a draft" }
}

/// Says what a draft waits for, or else writes its suite and prints the path.
pub fn show(run: &Run) -> Result<Status> {
    let pending = run.pending();
    if pending.is_empty() {
        let Some(suite_file) = conclude(run)? else { return Ok(Status::CheckFailed) };
        output::line(suite_file.display())?;
        return Ok(Status::Done);
    }
    if run.manifest.kind == RunKind::Dispatch {
        show_trials_to_hand_out(run, &pending);
    } else {
        output::note("The draft is not finished; repeat the `draft` command.");
    }
    Ok(Status::Incomplete)
}

fn show_trials_to_hand_out(run: &Run, pending: &[&Trial]) {
    for trial in pending {
        let waits_for_another = pending.iter().any(|other| trial.after.as_ref() == Some(&other.id));
        if waits_for_another {
            continue;
        }
        let again = match run.fault_reasons(trial).last() {
            Some(reason) => format!(", again after a fault ({})", visible(reason)),
            None => String::new(),
        };
        output::note(format!("{} is to write {}{again}.", trial.id, what_is_written(&trial.arm)));
    }
    output::note(format!(
        "Give each one's `prompt` in {} to a fresh sub-agent. When it returns:\n  \
         skillgauge collect {} --ended TRIAL --model MODEL",
        run.folder.join(DISPATCH_FILE).display(),
        shell_word(&run.folder)
    ));
}

/// Writes the suite of a draft that has ended, if it has a case, and says what was rejected. Returns the suite's path.
pub fn conclude(run: &Run) -> Result<Option<PathBuf>> {
    let outcome = finish(run)?;
    for case in &outcome.rejected {
        for Rejection { by, reviewer, kind, reason } in &case.reasons {
            let by = reviewer.clone().unwrap_or(format!("the {by}"));
            output::note(visible(&format!("Rejected {} ({kind}, by {by}): {reason}", clip(&case.id, 60))));
        }
    }
    output::note(format!(
        "Kept {} and {}; {} rejected, in {}.",
        count(outcome.tasks, "task"),
        count(outcome.negatives, "negative"),
        outcome.rejected.len(),
        outcome.rejected_file.display()
    ));
    match &outcome.suite_file {
        Some(path) => {
            output::note(format!(
                "Read the model-written cases, there or on the page of `skillgauge review {}`. Then:\n  skillgauge run {} --agent AGENT",
                shell_word(path.parent().unwrap_or(path)),
                shell_word(path)
            ));
        }
        None => output::note("No case is left, so there is no suite. To draft again, choose another --out."),
    }
    Ok(outcome.suite_file)
}
