//! `skillgauge dispatch` and `skillgauge collect`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Status;
use crate::factors::one_of;
use crate::output;
use crate::relay::Request;
use crate::render::renderer;
use crate::running::start_runtime;
use crate::trials::{Trials, show_run};
use clap::Args;
use skillgauge::internal::author::draft::answers;
use skillgauge::internal::experiment::plan::Purpose;
use skillgauge::internal::judge::verdict;
use skillgauge::internal::process::programs::Programs;
use skillgauge::internal::record::{EndingReport, Run};
use skillgauge::internal::sandbox::SandboxKind;
use skillgauge::internal::trials::answer_schema::Validator;
use skillgauge::internal::trials::dispatch::collect::{Collected, collect};
use skillgauge::internal::trials::dispatch::hand_out::hand_out;
use skillgauge::internal::trials::dispatch::{DISPATCH_FILE, dispatch, skip_what_needs_a_sandbox};
use skillgauge::internal::util::cancel::Cancel;
use skillgauge::internal::util::encoding::read_text;
use skillgauge::internal::util::error::{Error, IoContext, Result};
use skillgauge::internal::util::text::{count, shell_word, some_of, visible};
use skillgauge::internal::workspace::Stager;

/// Prepare trials for an orchestrator's sub-agents
#[derive(Args)]
#[command(after_help = "Example:\n  skillgauge dispatch --mode doc-only --mode script --size 32 --out outputs/first")]
pub struct Dispatch {
    /// The sandbox for checks [default: the first of these that works, but never none]
    #[arg(long, value_parser = one_of(SandboxKind::ALL))]
    sandbox: Option<SandboxKind>,
    #[command(flatten)]
    pub trials: Trials,
}

impl Dispatch {
    pub fn run(self) -> Result<Status> {
        let suite = self.trials.suite()?;
        if !suite.settings.agents.is_empty() {
            return Err(Error::input(
                "the suite names agents, but a dispatched trial's agent is the orchestrator's; remove `agents`, or use `run`",
            ));
        }
        let mut planned = self.trials.planned(&suite)?;
        let skipped = skip_what_needs_a_sandbox(&mut planned)?;
        if !skipped.is_empty() {
            let ids = visible(&some_of(&skipped));
            output::note(format!("Skipped the cases that need more than files, which --agent relay can run: {ids}."));
        }
        let Some(planned) = self.trials.unless_dry_run(planned)? else { return Ok(Status::Done) };
        let programs = Programs::beside_this_program()?;
        let mut stager = Stager::new(&suite.settings, &planned.cases.store, &programs)?;
        let cancel = Cancel::default();
        start_runtime(&cancel).cannot("start", "the runtime".as_ref())?;
        stager.progress = output::file_progress(&cancel);
        let out = output::run_folder(self.trials.out.clone(), "dispatch");
        dispatch(&planned, &stager, &out, &self.trials.workspaces.folder(), self.sandbox)?;

        let later = planned.plan.trials.iter().filter(|trial| trial.after.is_some()).count();
        let trials = count(planned.plan.trials.len() - later, "trial");
        output::line(out.join(DISPATCH_FILE).display())?;
        output::note(format!(
            "Prepared {trials}. Give each row's `prompt` to a fresh sub-agent. When one returns:\n  \
             skillgauge collect {} --ended TRIAL",
            shell_word(&out)
        ));
        let triggers = planned.plan.trials.iter().filter(|trial| !trial.arm.is_task()).count();
        if triggers > 0 {
            output::note(format!(
                "Whether the skill loads is all that {} can show, and that takes a transcript: `import FILE --into RUN`.",
                count(triggers, "trial")
            ));
        }
        if later > 0 {
            output::note(format!(
                "`collect` adds a row for each of {} when the step before it ends.",
                count(later, "later step")
            ));
        }
        Ok(Status::Done)
    }
}

/// Report sub-agents that have returned, and get the next prompts: for --agent relay, or after `dispatch`
#[derive(Args)]
#[command(after_help = "\
With a relay, exit status 3 means that its command is still running, and 2 that it has stopped or died.

Examples:\n  skillgauge collect outputs/first --hand-out 4\n  \
skillgauge collect outputs/first --ended t1f2e3d4c --model my-model --tokens 5200 --seconds 14")]
pub struct Collect {
    run: PathBuf,
    /// This trial's sub-agent has returned, so its grade is final. With a relay, its command can stand for its id (repeatable)
    #[arg(long, value_name = "TRIAL", value_delimiter = ',', num_args = 1..)]
    ended: Vec<String>,
    /// Ended trials as JSON Lines, with `trial` and the names of the flags below; - is standard input
    #[arg(long, value_name = "FILE")]
    endings: Option<PathBuf>,
    /// In place of the tables, print the next prompts as JSON Lines, until N trials are out
    #[arg(long, value_name = "N")]
    hand_out: Option<usize>,
    /// With a relay, wait this long at most for a prompt, and for a reported trial to be saved
    #[arg(long, value_name = "S", default_value_t = 60)]
    wait: u32,
    /// The sandbox for checks [default: the first of these that works, but never none]
    #[arg(long, value_parser = one_of(SandboxKind::ALL))]
    sandbox: Option<SandboxKind>,
    /// The sub-agents' model
    #[arg(long, requires = "ended", help_heading = ABOUT_ENDED)]
    model: Option<String>,
    /// Tokens that the sub-agent used in all
    #[arg(long, value_name = "N", requires = "ended", help_heading = ABOUT_ENDED)]
    tokens: Option<u64>,
    /// Tool calls that it made
    #[arg(long, value_name = "N", requires = "ended", help_heading = ABOUT_ENDED)]
    tool_calls: Option<u64>,
    /// How long it worked
    #[arg(long, value_name = "S", requires = "ended", help_heading = ABOUT_ENDED)]
    seconds: Option<f64>,
    /// Its own account of its method, kept as self-reported
    #[arg(long, value_name = "TEXT", requires = "ended", help_heading = ABOUT_ENDED)]
    account: Option<String>,
    /// A file with its last message, for trials whose answers are in the conversation
    #[arg(long, value_name = "FILE", requires = "ended", help_heading = ABOUT_ENDED)]
    reply: Option<PathBuf>,
    /// It ran out of this: turns, time, tokens or context. The trial is scored
    #[arg(long, value_name = "WHAT", requires = "ended", help_heading = ABOUT_ENDED)]
    limit: Option<String>,
    /// The harness failed it. The trial is not scored, and gets a fresh workspace
    #[arg(long, value_name = "REASON", requires = "ended", help_heading = ABOUT_ENDED)]
    fault: Option<String>,
    /// The model or its provider declined the work. The trial is scored
    #[arg(long, value_name = "REASON", requires = "ended", help_heading = ABOUT_ENDED)]
    refused: Option<String>,
    /// The model wrote something unusable, such as a broken tool call. The trial is scored
    #[arg(long, value_name = "REASON", requires = "ended", help_heading = ABOUT_ENDED)]
    model_error: Option<String>,
}

const ABOUT_ENDED: &str = "About the --ended trial";

impl Collect {
    pub fn run(self) -> Result<Status> {
        let reports = self.reports()?;
        let wait = Duration::from_secs(self.wait.into());
        let request = Request { folder: &self.run, reports: &reports, hand_out: self.hand_out, wait };
        if let Some(status) = request.answer()? {
            return Ok(status);
        }
        let programs = Programs::beside_this_program()?;
        let Collected { run, new_steps, corrections } =
            collect(&self.run, &reports, self.sandbox, validator_for, &programs)?;
        for correction in &corrections {
            output::note(format!("warning: {}", visible(correction)));
        }
        if run.pending().is_empty() {
            renderer(self.sandbox, &programs).render(&run, &run.cases()?)?;
        }
        if let Some(most) = self.hand_out {
            return show_next_prompts(&run, most);
        }
        if new_steps > 0 {
            let file = self.run.join(DISPATCH_FILE);
            output::note(format!("Added {} to {}.", count(new_steps, "later step"), file.display()));
        }
        show_run(&run, "If a sub-agent returned without an answer, say so with --ended TRIAL.")
    }

    /// Those of `--ended`, and then those of `--endings`.
    fn reports(&self) -> Result<Vec<EndingReport>> {
        let reply = self.reply.as_deref().map(read_text).transpose()?;
        let describes_one_trial = reply.is_some()
            || self.tokens.is_some()
            || self.tool_calls.is_some()
            || self.seconds.is_some()
            || self.account.is_some();
        if self.ended.len() > 1 && describes_one_trial {
            return Err(Error::input(
                "--tokens, --tool-calls, --seconds, --account and --reply describe one trial; use --endings for several",
            ));
        }
        let mut reports = Vec::new();
        for trial in &self.ended {
            reports.push(EndingReport {
                trial: trial.clone(),
                model: self.model.clone(),
                tokens: self.tokens,
                tool_calls: self.tool_calls,
                seconds: self.seconds,
                account: self.account.clone(),
                reply: reply.clone(),
                limit: self.limit.clone(),
                fault: self.fault.clone(),
                refused: self.refused.clone(),
                model_error: self.model_error.clone(),
            });
        }
        if let Some(path) = &self.endings {
            let text = if path == Path::new("-") {
                std::io::read_to_string(std::io::stdin()).cannot("read", "standard input".as_ref())?
            } else {
                read_text(path)?
            };
            reports.extend(EndingReport::parse_all(&path.display().to_string(), &text)?);
        }
        Ok(reports)
    }
}

fn show_next_prompts(run: &Run, most: usize) -> Result<Status> {
    for next in hand_out(&run.folder, most)? {
        output::line(serde_json::json!({ "trial": next.trial, "prompt": next.prompt }))?;
    }
    let pending = run.pending().len();
    output::note(format!("{pending} of {} pending.", count(run.trials().len(), "trial")));
    if pending > 0 {
        return Ok(Status::Incomplete);
    }
    if run.purpose() == Purpose::Drafting && crate::draft::conclude(run)?.is_none() {
        return Ok(Status::CheckFailed);
    }
    Ok(Status::Done)
}

/// What has to accept the answers of a run that is for this purpose.
fn validator_for(purpose: Purpose) -> Option<Validator> {
    match purpose {
        Purpose::Measuring | Purpose::Assisting => None,
        Purpose::Judging => Some(verdict::validate),
        Purpose::Drafting => Some(answers::validate),
    }
}
