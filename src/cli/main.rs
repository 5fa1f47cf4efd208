//! The `skillgauge` command: arguments, display and exit status.

mod agents;
mod author;
mod bench;
mod completions;
mod contract;
mod dispatch;
mod draft;
mod environment;
mod eval;
#[cfg(test)]
mod examples;
mod factors;
mod help;
mod import;
mod install_skill;
mod judge;
mod merge;
mod output;
mod pack;
mod relay;
mod render;
mod report;
mod review;
mod run;
mod running;
mod trials;
mod tune;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use skillgauge::internal::util::error::{ErrorKind, Result};
use skillgauge::internal::util::text::visible_lines;

/// Measures whether an Agent Skill helps, and which packaging of it works best: prose, inline code, script, binary or WASM.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
`skillgauge help COMMAND` gives a command's flags and an example.
Exit status: 0 done; 1 a check failed; 2 bad usage or unreadable input; 3 the run is incomplete."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Eval(Box<eval::Eval>),
    Bench(Box<bench::Bench>),
    Reference(contract::Reference),
    Generate(contract::Generate),
    Export(contract::Export),
    Lint(author::Lint),
    Init(author::Init),
    Draft(Box<draft::Draft>),
    Pack(Box<pack::Pack>),
    Tune(Box<tune::Tune>),
    Run(Box<run::Run>),
    Regrade(run::Regrade),
    Doctor(run::Doctor),
    Import(import::Import),
    Dispatch(Box<dispatch::Dispatch>),
    Collect(dispatch::Collect),
    InstallSkill(install_skill::InstallSkill),
    Judge(Box<judge::Judge>),
    Render(render::Render),
    Review(review::Review),
    Merge(merge::Merge),
    Report(report::Report),
    Compare(report::Compare),
    Completions(completions::Completions),
}

impl Command {
    fn only_shows_plan(&self) -> bool {
        match self {
            Self::Eval(command) => command.trials.dry_run,
            Self::Run(command) => command.trials.dry_run,
            Self::Dispatch(command) => command.trials.dry_run,
            _ => false,
        }
    }
}

#[derive(Clone, Copy)]
enum Status {
    Done = 0,
    CheckFailed = 1,
    BadInput = 2,
    Incomplete = 3,
}

fn main() -> ExitCode {
    let matches = help::with_commands_grouped(Cli::command()).get_matches();
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    let only_shows_plan = command.only_shows_plan();
    let result: Result<Status> = match command {
        Command::Eval(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::Reference(command) => command.run(),
        Command::Generate(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Lint(command) => command.run(),
        Command::Init(command) => command.run(),
        Command::Draft(command) => command.run(),
        Command::Pack(command) => command.run(),
        Command::Tune(command) => command.run(),
        Command::Run(command) => command.run(),
        Command::Regrade(command) => command.run(),
        Command::Doctor(command) => command.run(),
        Command::Import(command) => command.run(),
        Command::Dispatch(command) => command.run(),
        Command::Collect(command) => command.run(),
        Command::InstallSkill(command) => command.run(),
        Command::Judge(command) => command.run(),
        Command::Render(command) => command.run(),
        Command::Review(command) => command.run(),
        Command::Merge(command) => command.run(),
        Command::Report(command) => command.run(),
        Command::Compare(command) => command.run(),
        Command::Completions(command) => command.run(),
    };
    let status = result.unwrap_or_else(|error| {
        let (heading, status) = match error.kind() {
            ErrorKind::AllSkipped if only_shows_plan => ("0 trials", Status::Done),
            ErrorKind::AllSkipped | ErrorKind::Cancelled => ("error", Status::Incomplete),
            _ => ("error", Status::BadInput),
        };
        output::note(format!("{heading}: {}", visible_lines(&error.to_string())));
        status
    });
    ExitCode::from(status as u8)
}
