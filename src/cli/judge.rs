//! `skillgauge judge`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Status;
use crate::agents::AgentFlags;
use crate::output;
use crate::relay::with_relay;
use crate::render::renderer;
use crate::running::Running;
use crate::trials::Workspaces;
use clap::Args;
use indicatif::ProgressBar;
use skillgauge::internal::experiment::operation::HarnessJob;
use skillgauge::internal::experiment::plan::Cases;
use skillgauge::internal::judge::judging::{self, Judging, Progress};
use skillgauge::internal::judge::round::Round;
use skillgauge::internal::judge::{Extras, Item, JudgingStatus, State, wants_second_pass};
use skillgauge::internal::load::LoadedSuite;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::history::run_meant_by;
use skillgauge::internal::record::relay::Relay;
use skillgauge::internal::record::{Row, Run, Spent};
use skillgauge::internal::report::{Options, Report};
use skillgauge::internal::trials::dispatch::DISPATCH_FILE;
use skillgauge::internal::trials::render::Renderer;
use skillgauge::internal::trials::run::RunOptions;
use skillgauge::internal::util::error::{Error, Result};
use skillgauge::internal::util::text::{count, shell_word, visible};
use skillgauge::internal::workspace::check_apart;

/// Have a model score a run's assertions and rubrics; the same command again judges what is left
#[derive(Args)]
#[command(after_help = "\
Examples:\n  skillgauge judge outputs/first --agent anthropic:MODEL\n  skillgauge judge outputs/first --dispatch")]
pub struct Judge {
    run: PathBuf,
    /// Prepare the judgments for an orchestrator's sub-agents. NAME tells a second such judge from the first
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "sub-agents")]
    #[arg(conflicts_with_all = ["AgentFlags", "Running"], value_parser = clap::builder::NonEmptyStringValueParser::new())]
    dispatch: Option<String>,
    /// Also derive steps from the skill, and judge each transcript against them
    #[arg(long)]
    adherence: bool,
    /// Also show it two arms' work on each case, in both orders, and ask which is better
    #[arg(long)]
    pairwise: bool,
    #[command(flatten)]
    workspaces: Workspaces,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    agents: AgentFlags,
}

impl Judge {
    pub fn run(self) -> Result<Status> {
        with_relay(&self.run, |relay| self.judge_run(relay))
    }

    fn judge_run(&self, relay: &Arc<Relay>) -> Result<Status> {
        let run = Run::open(&run_meant_by(&self.run)?)?;
        let cases = run.cases()?;
        let programs = Programs::beside_this_program()?;
        check_apart(&self.workspaces.folder(), &self.run)?;
        let extras = Extras { adherence: self.adherence, pairwise: self.pairwise };
        let judging = Judging { run: &run, cases: &cases, extras, programs: &programs };
        let JudgingStatus { items, pairs, .. } = judging.status(&[], "")?;
        if self.pairwise && pairs.is_empty() {
            return Err(Error::input(format!(
                "--pairwise needs ended trials of your own cases in two modes, and {} has none; run the suite with a \
                 baseline, as `eval` does",
                self.run.display()
            )));
        }
        if items.is_empty() && pairs.is_empty() && Round::all(&run.folder)?.is_empty() {
            let remedy = if self.adherence {
                "and it records no skill to derive steps from"
            } else {
                "so add some and run it again, or pass --adherence or --pairwise"
            };
            let run = self.run.display();
            return Err(Error::input(format!(
                "no case of {run} has assertions, an expected_output or a rubric, {remedy}"
            )));
        }
        let renderer = renderer(self.running.sandbox, &programs);
        Renderer { scratch: self.workspaces.folder(), ..renderer }.render(&run, &cases)?;
        let judge = match &self.dispatch {
            Some(name) => {
                self.hand_over(&judging, name)?;
                name.clone()
            }
            None => self.work(&judging, relay)?,
        };
        let rounds = Round::all(&run.folder)?;
        let status = judging.status(&rounds, &judge)?;
        let is_handed_over = self.dispatch.is_some() && !status.wanted().is_empty();
        if !is_handed_over && !rounds.is_empty() {
            output::line(Report::new(std::slice::from_ref(&run), Options::default())?.judged_text())?;
        }
        Ok(note_what_is_left(&status, is_handed_over))
    }

    fn hand_over(&self, judging: &Judging, judge: &str) -> Result<()> {
        for round in judging.dispatch(judge, &self.workspaces.folder())? {
            output::line(round.folder.join(DISPATCH_FILE).display())?;
            output::note(format!(
                "{} to make. Give each row's `prompt` to a fresh sub-agent. When one returns:\n  \
                 skillgauge collect {} --ended TRIAL --model MODEL",
                count(round.pending, "judgment"),
                shell_word(&round.folder)
            ));
        }
        Ok(())
    }

    /// Has the agent judge, and returns the judge's name.
    fn work(&self, judging: &Judging, relay: &Arc<Relay>) -> Result<String> {
        let suite = self.agents.apply(LoadedSuite::default())?;
        if suite.settings.agents.len() != 1 {
            return Err(Error::input("name one judge, such as --agent anthropic:MODEL, or pass --dispatch"));
        }
        let options = self.running.options(&self.agents, &suite, &self.workspaces, relay)?;
        // Even if nothing is left to judge, the orchestrator is to learn that this command has ended.
        options.open_relay()?;
        let bar = output::progress(0, "judgments");
        let copying = output::file_progress(&options.cancel);
        let options = RunOptions { secrets: vec![self.run.clone()], ..options };
        let judge = judging::Judge::new(suite.settings, options, copying, judging.programs)?;
        let ended = judging.run_rounds(&judge, Spent::default(), &|progress| show_progress(&bar, progress));
        bar.finish_and_clear();
        ended.map(|_| judge.name)
    }
}

/// Says which trials have no judge's score, and why. `is_handed_over` means that sub-agents are yet to judge.
fn note_what_is_left(status: &JudgingStatus, is_handed_over: bool) -> Status {
    let trials_where = |holds: fn(&Item) -> bool| {
        let ids: HashSet<_> = status.items.iter().filter(|item| holds(item)).map(|item| &item.trial.id).collect();
        ids.len()
    };
    let produced_nothing = trials_where(|item| matches!(item.state, State::Nothing(_)));
    let lack_transcript = trials_where(|item| matches!(item.state, State::Unknown));
    let await_steps = trials_where(|item| matches!(item.state, State::AwaitingSteps));
    let pending = trials_where(|item| matches!(item.state, State::Pending));
    let unjudged = if is_handed_over { 0 } else { trials_where(|item| item.is_unjudged()) };
    for (number, note) in [
        (produced_nothing, "produced nothing, which has the lowest scores"),
        (lack_transcript, "left no whole transcript, so adherence is unknown"),
        (await_steps, "must wait for the steps; then judge again"),
        (pending, "of the run had not ended; finish the run, then judge again"),
        (unjudged, "went unjudged; the same command tries again"),
    ] {
        if number > 0 {
            output::note(format!("{} {note}.", count(number, "trial")));
        }
    }
    let open_pairs = status.pairs.iter().filter(|pair| !is_handed_over && !pair.wanted().is_empty()).count();
    if open_pairs > 0 {
        output::note(format!("{} went unjudged; the same command tries again.", count(open_pairs, "pair")));
    }
    if is_handed_over || pending + unjudged + open_pairs == 0 { Status::Done } else { Status::Incomplete }
}

fn show_progress(bar: &ProgressBar, progress: Progress) {
    match progress {
        Progress::RoundStarted { folder, judgments, isolation } => {
            output::note(format!("Making {} in {}; {isolation}", count(judgments, "judgment"), folder.display()));
            bar.reset();
            bar.set_length(judgments as u64);
        }
        Progress::Recorded(row) => show_fault_or_count(bar, row),
        Progress::RoundEnded { stopped } => {
            bar.finish_and_clear();
            if let Some(why) = stopped {
                output::note(format!("Judging stopped: {}.", visible(why)));
            }
        }
    }
}

pub fn show_fault_or_count(bar: &ProgressBar, row: &Row) {
    match row.ending.fault_reason() {
        Some(reason) => bar.suspend(|| output::note(format!("{}: fault ({})", row.trial, visible(reason)))),
        None => bar.inc(1),
    }
}

/// What `collect` prints for a round, which has no grades.
pub fn show_round(round: &Run) -> Result<Status> {
    let pending = round.pending();
    let all = round.trials();
    output::line(format!("{} of {} made.", all.len() - pending.len(), count(all.len(), "judgment")))?;
    for trial in &pending {
        if let Some(reason) = round.fault_reasons(trial).last() {
            output::line(format!("{}: fault ({}). Give its prompt to a fresh sub-agent.", trial.id, visible(reason)))?;
        }
    }
    if !pending.is_empty() {
        output::note("When a sub-agent returns, say so with --ended TRIAL.");
        return Ok(Status::Incomplete);
    }
    if all.iter().any(|trial| trial.arm.operation == HarnessJob::DeriveSteps.into()) {
        output::note("The steps are derived. Repeat the `judge` command to hand out the transcripts.");
    } else if wants_second_pass(&judged_run(&round.folder), round).unwrap_or_default() {
        output::note("Some questions need the transcript. Repeat the `judge` command to hand them out.");
    } else {
        output::note(format!("For the scores:\n  skillgauge report {}", shell_word(&judged_run(&round.folder))));
    }
    Ok(Status::Done)
}

/// The folder above a round's, spelt as the user spelt the round's.
fn judged_run(round: &Path) -> PathBuf {
    match round.parent() {
        Some(parent) if round.components().count() > 1 => parent.to_owned(),
        _ => round.join(".."),
    }
}

/// Points to `judge` after a run that has something for one.
pub fn suggest(run: &Run) {
    let has_criteria = |cases: Cases| cases.all().any(|case| case.criteria().is_some());
    let is_for_eval_to_judge = run.manifest.plan.evaluation.is_some();
    if !is_for_eval_to_judge && run.manifest.hashes.operations.is_some() && run.cases().is_ok_and(has_criteria) {
        let run = shell_word(&run.folder);
        output::note(format!(
            "\nTo score its assertions and rubrics:\n  skillgauge judge {run} --agent AGENT (or --dispatch)"
        ));
    }
}
