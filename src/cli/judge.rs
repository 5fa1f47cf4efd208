//! `skillgauge judge`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::Status;
use crate::agents::AgentFlags;
use crate::output;
use crate::run::Running;
use crate::trials::Workspaces;
use clap::Args;
use skillgauge::internal::experiment::operation::HarnessJob;
use skillgauge::internal::experiment::plan::Cases;
use skillgauge::internal::experiment::suite::Suite;
use skillgauge::internal::judge::round::{self, Round};
use skillgauge::internal::judge::{Item, JudgingStatus, State};
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::{Outcome, Run, RunKind, Spent};
use skillgauge::internal::report::{Options, Report};
use skillgauge::internal::sandbox::Sandbox;
use skillgauge::internal::trials::dispatch::{DISPATCH_FILE, dispatch};
use skillgauge::internal::trials::run::{Budget, Event, Runner};
use skillgauge::internal::util::error::{Error, Result};
use skillgauge::internal::util::text::{count, shell_word, visible};
use skillgauge::internal::workspace::{Stager, check_apart};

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
    #[command(flatten)]
    workspaces: Workspaces,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    agents: AgentFlags,
}

impl Judge {
    pub fn run(self) -> Result<Status> {
        let run = Run::open(&self.run)?;
        let (cases, programs) = (run.cases()?, Programs::beside_this_program()?);
        check_apart(&self.workspaces.folder(), &self.run)?;
        if JudgingStatus::new(&run, &cases, &[], "", self.adherence)?.items.is_empty() {
            let remedy = match self.adherence {
                true => "and it records no skill to derive steps from",
                false => "so add some and run it again, or pass --adherence",
            };
            let run = self.run.display();
            return Err(Error::input(format!(
                "no case of {run} has assertions, an expected_output or a rubric, {remedy}"
            )));
        }
        let judge = match &self.dispatch {
            Some(name) => self.hand_over(&run, &cases, name, &programs).map(|()| name.clone())?,
            None => self.work(&run, &cases, &programs)?,
        };
        let rounds = Round::all(&self.run)?;
        let status = JudgingStatus::new(&run, &cases, &rounds, &judge, self.adherence)?;
        let is_handed_over = self.dispatch.is_some() && !status.wanted().is_empty();
        let tally = |is: fn(&Item) -> bool| {
            HashSet::<&str>::from_iter(status.items.iter().filter(|item| is(item)).map(|item| &*item.trial.id)).len()
        };
        let [pending, unjudged] =
            [tally(|item| matches!(item.state, State::Pending)), tally(|item| item.is_unjudged())];
        if !is_handed_over && !rounds.is_empty() {
            output::line(Report::new(std::slice::from_ref(&run), Options::default())?.judged_text())?;
        }
        let notes = [
            (tally(|item| matches!(item.state, State::Nothing(_))), "produced nothing, which has the lowest scores"),
            (tally(|item| matches!(item.state, State::Unknown)), "left no whole transcript, so adherence is unknown"),
            (tally(|item| matches!(item.state, State::AwaitingSteps)), "must wait for the steps; then judge again"),
            (pending, "of the run had not ended; finish the run, then judge again"),
            (if is_handed_over { 0 } else { unjudged }, "went unjudged; the same command tries again"),
        ];
        for (number, note) in notes.into_iter().filter(|(number, _)| *number > 0) {
            output::note(format!("{} {note}.", count(number, "trial")));
        }
        Ok(if is_handed_over || pending + unjudged == 0 { Status::Done } else { Status::Incomplete })
    }

    /// Dispatches what is wanted and not yet out.
    fn hand_over(&self, run: &Run, cases: &Cases, judge: &str, programs: &Programs) -> Result<()> {
        let rounds = Round::all(&self.run)?;
        let own = || rounds.iter().filter(|round| round.judge() == judge);
        if own().any(|round| round.run.manifest.kind != RunKind::Dispatch) {
            return Err(Error::input(format!(
                "{judge} has judged this run as an --agent; give --dispatch another name"
            )));
        }
        let out = own().flat_map(Round::pending).map(String::from).collect();
        let asks = JudgingStatus::new(run, cases, &rounds, judge, self.adherence)?.stage(&out, programs)?;
        let mut open: Vec<_> = own().map(|round| (round.run.folder.clone(), round.pending().len())).collect();
        if !asks.is_empty() {
            let (suite, folder) = (round::suite_for(judge, Suite::default()), round::next_folder(&self.run)?);
            let planned = round::plan(&suite, asks);
            let stager = Stager::new(&suite, &planned.cases.store, programs)?;
            dispatch(&planned, &stager, &folder, &self.workspaces.folder(), None)?;
            open.push((folder, planned.plan.trials.len()));
        }
        for (folder, pending) in open.iter().filter(|(_, pending)| *pending > 0) {
            output::line(folder.join(DISPATCH_FILE).display())?;
            output::note(format!(
                "{} to make. Give each row's `prompt` to a fresh sub-agent. When one returns:\n  \
                 skillgauge collect {} --ended TRIAL --model MODEL",
                count(*pending, "judgment"),
                shell_word(folder)
            ));
        }
        Ok(())
    }

    /// Runs rounds until all that is wanted has had its attempts. Returns the judge's name.
    fn work(&self, run: &Run, cases: &Cases, programs: &Programs) -> Result<String> {
        let suite = self.agents.apply(Suite::default())?;
        if suite.agents.len() != 1 {
            return Err(Error::input("name one judge, such as --agent anthropic:MODEL, or pass --dispatch"));
        }
        let (mut agents, cancel) = self.running.start(&self.agents, &suite)?;
        let (label, effort) =
            agents.iter().map(|(label, agent)| (label.clone(), &agent.settings.effort)).next().unzip();
        let label = label.unwrap_or_default();
        let judge = effort.and_then(Option::as_ref).map_or(label.clone(), |effort| format!("{label}, effort {effort}"));
        let suite = round::suite_for(&judge, suite);
        let blank = round::plan(&suite, Vec::new());
        let stager = &Stager::new(&suite, &blank.cases.store, programs)?;
        let secrets = std::slice::from_ref(&self.run);
        let sandbox = &Sandbox::choose(self.running.sandbox, stager.python.as_ref(), secrets, programs)?;
        agents.values_mut().try_for_each(|agent| agent.check(&blank, sandbox))?;

        let mut tried = HashSet::new();
        loop {
            let mut rounds = Round::all(&self.run)?;
            rounds.retain(|round| round.judge() == judge);
            let status = JudgingStatus::new(run, cases, &rounds, &judge, self.adherence)?;
            let wanted: HashSet<_> =
                status.wanted().into_iter().map(|ask| ask.id).filter(|id| !tried.contains(id)).collect();
            if wanted.is_empty() {
                return Ok(judge);
            }
            // With other limits, or work that has changed since, what a round has left goes into a new one.
            let resumable = rounds.iter().position(|round| {
                let (saved, pending) = (&round.run.manifest, round.pending());
                (&saved.plan.suite, &*saved.sandbox) == (&blank.plan.suite, sandbox.kind.name())
                    && saved.agents.get(&label) == Some(&agents[&label].settings)
                    && !pending.is_empty()
                    && pending.iter().all(|id| wanted.contains(*id))
            });
            let (out, planned) = match resumable {
                Some(index) => {
                    let round = rounds.remove(index);
                    (round.run.folder.clone(), round.into_planned())
                }
                None => (round::next_folder(&self.run)?, round::plan(&suite, status.stage(&tried, programs)?)),
            };
            tried.extend(planned.cases.all().map(|case| case.id.clone()));
            let used = rounds.iter().map(|round| round.run.spent).fold(Spent::default(), Spent::and);
            let (budget, jobs) = (Budget { used, ..self.running.budget() }, self.running.jobs.into());
            let (planned, agents, out, workspaces, cancel) =
                (&planned, &agents, &out, self.workspaces.folder(), cancel.clone());
            if !run_round(&Runner { planned, stager, agents, sandbox, out, workspaces, jobs, budget, cancel })? {
                return Ok(judge);
            }
        }
    }
}

/// Whether another round may follow.
fn run_round(runner: &Runner) -> Result<bool> {
    let bar = output::progress(0, "judgments");
    let ended = runner.run(&|event| match event {
        Event::Started { pending } => {
            let (judgments, out) = (count(pending, "judgment"), runner.out.display());
            output::note(format!("Making {judgments} in {out}; sandbox: {}", runner.sandbox.kind));
            bar.set_length(pending as u64);
        }
        Event::Recorded(row) if row.outcome == Outcome::Fault => {
            let reason = visible(row.reason.as_deref().unwrap_or_default());
            bar.suspend(|| output::note(format!("{}: fault ({reason})", row.trial)));
        }
        Event::Recorded(_) => bar.inc(1),
    });
    bar.finish_and_clear();
    let ended = ended?;
    ended.stopped.iter().for_each(|why| output::note(format!("Judging stopped: {}.", visible(why))));
    Ok(!ended.cut_short)
}

/// What `collect` prints for a round, which has no grades.
pub fn show_round(round: &Run) -> Result<Status> {
    let (pending, all) = (round.pending(), round.trials());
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
    let run = round.folder.parent().filter(|_| round.folder.components().count() > 1);
    let run = shell_word(run.unwrap_or(&Path::new(&round.folder).join("..")));
    output::note(match all.iter().any(|trial| trial.arm.operation == HarnessJob::DeriveSteps.into()) {
        true => "The steps are derived. Repeat the `judge` command to hand out the transcripts.".into(),
        false => format!("For the scores:\n  skillgauge report {run}"),
    });
    Ok(Status::Done)
}

/// Points to `judge` after a run that has something for one.
pub fn suggest(run: &Run) {
    let has_criteria = |cases: Cases| cases.all().flat_map(|case| &case.own).any(|own| !own.criteria.is_empty());
    if run.manifest.hashes.operations.is_some() && run.cases().is_ok_and(has_criteria) {
        let run = shell_word(&run.folder);
        output::note(format!(
            "\nTo score its assertions and rubrics:\n  skillgauge judge {run} --agent AGENT (or --dispatch)"
        ));
    }
}
